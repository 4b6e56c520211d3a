"""Runs the benchmarks that the arguments name, or all of them. Each prints medians and ratios."""
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(names: list[str]) -> None:
    known = sorted(path.stem for path in HERE.glob("*.py") if path.stem != "run")
    for name in names:
        if name not in known:
            sys.exit(f"there is no benchmark {name}: choose from {', '.join(known)}")
    for name in names or known:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, HERE / f"{name}.py"], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
