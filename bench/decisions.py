"""Builds and runs decisions.c against the static library."""
import subprocess
import tempfile
from pathlib import Path

from launch import BUILD

SOURCE = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as directory:
    program = Path(directory) / "decisions"
    subprocess.run(["cc", "-O2",  "-o", program, SOURCE / "bench/decisions.c",
                    BUILD / "src/library/libwardcell.a", "-lmd"], check=True)
    subprocess.run([program], check=True)
