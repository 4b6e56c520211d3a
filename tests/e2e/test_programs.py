"""Everyday programs in the default profile, with no extra rule."""
import shutil
import subprocess

import pytest

from harness import PATIENCE, SOURCE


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


def test_wardcell_builds_itself(box):
    shutil.copytree(
        SOURCE, box.workspace, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build", "build-*", ".git")
    )
    subprocess.run(["chown", "-R", f"{box.uid}:{box.gid}", box.workspace], check=True)
    box.repository()
    result = box.sh("meson setup --buildtype=plain build && make", timeout=5 * PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr
    assert box.host(box.workspace / "build/wardcell", "run", "--", "echo", "alive").stdout == "alive\n"
