"""Launch time against bubblewrap, the memory of a running sandbox, and how loading a policy scales."""
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("WARDCELL_BUILD", Path(__file__).parent.parent / "build")).resolve()
WARDCELL = str(BUILD / "wardcell")
LAUNCHES, LOADS = 150, 9
# Namespaces are torn down in the background, which would slow whichever launch came next.
PAUSE = 0.01
HTTPS = ["--http", "GET example.test/**"]


def run_once(command: list[str]) -> float:
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start


def write_fragment(path: Path, field: str, entries: list[str]) -> list[str]:
    quoted = ",\n".join(f'"{entry}"' for entry in entries)
    path.write_text(f'fragment "{path.stem}" {{ fs {{ {field} [{quoted}] }} }}\n')
    return ["-f", str(path)]


def deny_files(scratch: Path, top: str, directories: int, present: bool = True) -> list[str]:
    """Denies 1,000 files, in no order, that are dealt out to directories below `top`."""
    names = [f"{top}/{number % directories}/key-{number}" for number in range(1000)]
    random.Random(1).shuffle(names)
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if present:
            Path(name).write_text("dummy\n")
    return write_fragment(scratch / f"{top}.sbx", "deny_read", [f"$WORKSPACE/{name}" for name in names])


def system_mounts() -> list[str]:
    """Options that make bubblewrap mount what the default profile shows of /etc and /sys."""
    table = subprocess.check_output([WARDCELL, "run", "--", "cat", "/proc/self/mountinfo"], text=True)
    points = [line.split()[4] for line in table.splitlines()]
    shown = [point for point in points if point.startswith(("/etc/", "/sys/"))]
    return [word for point in shown for word in ("--ro-bind", point, point)]


def launches(scratch: Path) -> None:
    here = os.getcwd()
    bubblewrap = [
        *"/usr/bin/bwrap --unshare-all --ro-bind /usr /usr --proc /proc --dev /dev".split(),
        *"--symlink usr/lib /lib --symlink usr/lib64 /lib64".split(),
        *("--bind", here, here),
    ]
    commands = {
        "bubblewrap, four mounts": bubblewrap,
        "the same, with Wardcell's files": [*bubblewrap, *system_mounts()],
        "clone and exec (the floor)": [str(BUILD / "bench/floor")],
        "default profile": [WARDCELL, "run", "--"],
        "the Landlock backend": [WARDCELL, "run", "--backend", "landlock", "--"],
        "with an HTTPS rule": [WARDCELL, "run", *HTTPS, "--"],
        "1,000 denies in one directory": [WARDCELL, "run", *deny_files(scratch, "one", 1), "--"],
        "the same, of absent files": [WARDCELL, "run", *deny_files(scratch, "none", 1, present=False), "--"],
        "in 100 directories": [WARDCELL, "run", *deny_files(scratch, "some", 100), "--"],
        "in 1,000 directories": [WARDCELL, "run", *deny_files(scratch, "all", 1000), "--"],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(LAUNCHES):
        for name, command in commands.items():
            times[name].append(run_once([*command, "/usr/bin/true"]))
            time.sleep(PAUSE)
    medians = {name: statistics.median(values) for name, values in times.items()}
    for name, median in medians.items():
        print(f"{name:32}{median * 1e3:7.2f} ms{median / medians['bubblewrap, four mounts']:7.2f}x")
    ratio = medians["the Landlock backend"] / medians["default profile"]
    print(f"{'Landlock against namespaces':42}{ratio:7.2f}x")


def own_memory(pid: int) -> int:
    """The PSS in KiB of Wardcell's processes at and below `pid`."""
    process = Path(f"/proc/{pid}")
    if (process / "comm").read_text() == "sh\n":
        return 0
    size = int(re.findall(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)[0])
    children = [child for path in process.glob("task/*/children") for child in path.read_text().split()]
    return size + sum(own_memory(int(child)) for child in children)


def memory() -> None:
    # The gateway answers the lookup itself, so nothing leaves the machine.
    cases: list[tuple[str, list[str], str]] = [
        ("default profile", [], "true"),
        ("with an idle gateway", HTTPS, "getent hosts example.test"),
    ]
    for name, options, first in cases:
        script = f"touch file && {first} >/dev/null && echo ready; read line"
        # Wardcell's processes cannot be inspected, except by the owner of the user namespace they started in.
        with subprocess.Popen(
            ["unshare", "--map-current-user", WARDCELL, "run", *options, "--", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as run:
            if run.stdout is None or run.stdout.readline() != b"ready\n":
                raise SystemExit(f"the sandbox {name} did not start")
            print(f"memory, {name:24}{own_memory(run.pid) / 1024:7.2f} MiB")


def loading(scratch: Path) -> None:
    results = []
    for count in (10_000, 100_000):
        rules = [
            f"/data/{number % 97}/{number}/" + ("*.key" if number % 4 else "key") for number in range(count)
        ]
        options = write_fragment(scratch / "large.sbx", "deny_read", rules)
        # GNU time starts the program from a small process, whose size does not hide the program's.
        command = [WARDCELL, "explain", *options, "read", "/usr"]
        seconds = statistics.median(run_once(command) for _ in range(LOADS))
        peak = int(
            subprocess.run(["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True).stderr
        )
        results.append((seconds, peak))
        print(f"loading {count:7,} rules{seconds * 1e3:18.2f} ms{peak / 1024:7.1f} MiB")
    (small_time, small_peak), (large_time, large_peak) = results
    print(f"ten times the rules{large_time / small_time:20.1f}x{large_peak / small_peak:9.1f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "home").mkdir()
        os.environ.clear()
        os.environ.update(HOME=str(scratch / "home"), PATH="/usr/bin:/bin")
        subprocess.run(["git", "init", "-q", "-b", "main", scratch / "project"], check=True)
        os.chdir(scratch / "project")
        launches(scratch)
        memory()
        loading(scratch)


if __name__ == "__main__":
    main()
