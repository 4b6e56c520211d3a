"""`git status` and `git commit` in a large repository. Further arguments name other builds to compare."""
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from launch import BUILD

FILE_COUNT, ROUNDS = 50_000, 21
JOBS = {"git status": "git status", "git commit": "echo more >>0/0.c; git commit -qam more"}


def main(others: list[str]) -> None:
    launchers: dict[str, list[str]] = {"outside": []}
    launchers |= {program: [program, "run", "--"] for program in [str(BUILD / "wardcell"), *others]}
    with tempfile.TemporaryDirectory(prefix="wardcell-bench-", dir="/var/tmp") as directory:
        workspace = Path(directory) / "project"
        for number in range(FILE_COUNT):
            (workspace / str(number // 50)).mkdir(parents=True, exist_ok=True)
            (workspace / f"{number // 50}/{number}.c").write_text(f"{number % 100}\n")
        variables = {"PATH": "/usr/bin:/bin", "HOME": directory}
        (workspace.parent / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")

        def run(*command: str) -> float:
            start = time.perf_counter()
            subprocess.run(command, cwd=workspace, env=variables, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

        run("sh", "-ec", "git init -q; git config gc.auto 0; sleep 1; git add .; git commit -qm first; sync")
        for job, script in JOBS.items():
            times: dict[str, list[float]] = {name: [] for name in launchers}
            for _ in range(ROUNDS):
                for name, launcher in launchers.items():
                    times[name].append(run(*launcher, "sh", "-ec", script))
            for name, values in times.items():
                median = statistics.median(values)
                ratio = median / statistics.median(times["outside"])
                print(f"{job:12}{median * 1e3:8.1f} ms{ratio:6.2f}x  {name}")


if __name__ == "__main__":
    main(sys.argv[1:])
