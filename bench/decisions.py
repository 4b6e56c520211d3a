"""Builds and runs decisions.c against the static library."""
import os
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("WARDCELL_BUILD", SOURCE / "build"))

with tempfile.TemporaryDirectory() as directory:
    program = Path(directory) / "decisions"
    subprocess.run(["cc", "-O2",  "-o", program, SOURCE / "bench/decisions.c",
                    BUILD / "src/library/libwardcell.a", "-lmd"], check=True)
    subprocess.run([program], check=True)
