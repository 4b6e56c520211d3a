"""Everyday programs in the default profile, with no extra rule."""
import shutil
import subprocess

import pytest

from harness import BUILD, PATIENCE, SOURCE


@pytest.mark.every_setup
def test_compile_and_run_c(box):
    box.repository()
    box.write("main.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
    assert box.sh("make -s main && ./main").stdout == "built\n"


@pytest.mark.every_setup
def test_python_multiprocessing(box):
    box.write(
        "job.py",
        """
import multiprocessing
if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(sum(pool.map(abs, range(-3, 0))))
""",
    )
    assert box.run("python3", "job.py").stdout == "6\n6\n6\n"


@pytest.mark.every_setup
def test_node(box):
    box.write(
        "job.js",
        """
require("fs").promises.writeFile(require("os").tmpdir() + "/file", "from node")
    .then(() => console.log(require("child_process").execSync("cat /tmp/file").toString()));
""",
    )
    assert box.run("node", "job.js").stdout == "from node\n"


# Stands in for a compiler cache. Meson names the object file third from last.
CACHING_COMPILER = """#!/bin/sh
eval "object=\\${$(($# > 2 ? $# - 2 : 0))}"
[ -f "../cache/$object" ] && exec cp "../cache/$object" "$object"
exec cc "$@"
"""


def test_wardcell_builds_itself(box):
    """Every step runs, but only one folder is compiled. The other objects are the tested build's."""
    shutil.copytree(
        SOURCE, box.workspace, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build", "build-*", ".git")
    )
    for path in [*BUILD.glob("*.p/*.o"), *BUILD.glob("src/**/*.o")]:
        if not path.is_relative_to(BUILD / "src/base"):
            box.write(box.workspace / "cache" / path.relative_to(BUILD), path.read_bytes())
    compiler = box.write("caching-cc", CACHING_COMPILER, 0o755)
    subprocess.run(["chown", "-R", f"{box.uid}:{box.gid}", box.workspace], check=True)
    box.repository()
    result = box.sh(f"CC={compiler} meson setup --buildtype=plain build && make", timeout=5 * PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    assert box.host(box.workspace / "build/wardcell", "run", "--", "echo", "alive").stdout == "alive\n"
