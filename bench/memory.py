"""The guard's memory while a command creates and renames ever more files in its workspace."""
import re
import subprocess
import tempfile
from pathlib import Path

from launch import BUILD

COUNTS = (50_000, 500_000)
JOB = f"""
import os
for number in range(max({COUNTS})):
    if number % 1000 == 0:
        os.mkdir(folder := str(number))
    open(f"{{folder}}/new", "x").close()
    os.rename(f"{{folder}}/new", f"{{folder}}/{{number}}")
    if number + 1 in {COUNTS}:
        input("ready\\n")
"""


def guards_memory(pid: int) -> int:
    """The anonymous memory in KiB of the process at or below `pid` that holds the guard."""
    process = Path(f"/proc/{pid}")
    if (process / "comm").read_text() == "sandbox-init\n":
        return int(re.findall(r"^RssAnon:\s+(\d+)", (process / "status").read_text(), re.MULTILINE)[0])
    children = [child for path in process.glob("task/*/children") for child in path.read_text().split()]
    return sum(guards_memory(int(child)) for child in children)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="wardcell-bench-", dir="/var/tmp") as directory:
        workspace = Path(directory, "project")
        subprocess.run(["git", "init", "-q", workspace], check=True)
        with subprocess.Popen(
            [BUILD / "wardcell", "run", "--", "/usr/bin/python3", "-c", JOB],
            cwd=workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as run:
            for count in COUNTS:
                if run.stdin is None or run.stdout is None or run.stdout.readline() != b"ready\n":
                    raise SystemExit("the job failed")
                print(f"{count:9,} files {guards_memory(run.pid):7,} KiB", flush=True)
                run.stdin.write(b"\n")


if __name__ == "__main__":
    main()
