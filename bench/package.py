"""What a run costs through the Python package, against the command line started by subprocess."""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from launch import BUILD

SOURCE = Path(__file__).resolve().parents[1]
RUNS = 300


def main() -> None:
    os.environ["WARDCELL_LIBRARY"] = str(BUILD / "src/library/libwardcell.so.0")
    sys.path.insert(0, str(SOURCE / "python"))
    import wardcell

    with tempfile.TemporaryDirectory(prefix="wardcell-bench-", dir="/var/tmp") as directory:
        subprocess.run(["git", "init", "-q", directory], check=True)
        sandbox = wardcell.Sandbox(directory)
        command = [str(BUILD / "wardcell"), "run", "--", "/usr/bin/true"]
        ways: dict[str, Callable[[], object]] = {
            "the command line": lambda: subprocess.run(
                command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, check=True),
            "the Python package": lambda: sandbox.run(["/usr/bin/true"], capture_output=True, check=True),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(RUNS):
            for name, way in ways.items():
                start = time.perf_counter()
                way()
                times[name].append(time.perf_counter() - start)
                time.sleep(0.01)
    for name, values in times.items():
        print(f"{name:32}{statistics.median(values) * 1e3:7.2f} ms")


if __name__ == "__main__":
    main()
