"""The programs of tests/library under sanitizers. `make sanitize` builds and runs these tests."""
import json
import re
import shutil

from harness import BUILD, SOURCE, STAGE
from test_library import tool

SANITIZED = SOURCE / "build-sanitize/tests"


def run(box, program):
    # The sanitizers' memory layout does not survive every kernel's address randomisation.
    result = box.host("setarch", "-R", program, box.build / "wardcell-spawn", timeout=600)
    assert result.stderr == ""
    return result.stdout


def test_spawning_under_the_thread_sanitizer(box):
    """It cannot share a build with the address sanitizer, so this compiles the sources that it needs."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    version = json.loads((BUILD / "meson-info/intro-projectinfo.json").read_text())["version"]
    parts = re.compile(r"src/(base|kernel|policy|repository|lang|host|library)/lib\w+\.a\.p/"
                       r"|src/launch/liblaunch\.a\.p/view_plan\.c")
    sources = [BUILD / command["file"] for command in commands if parts.match(command["output"])]
    defines = [f'-D{name}="unused"' for name in ("INSTALLED_HELPER", "HELPER_IN_PREFIX", "LIBRARY_DIRECTORY")]
    tool("cc", "-fsanitize=thread", "-fno-sanitize-recover=all", "-g1", "-D_GNU_SOURCE", *defines,
         f'-DWARDCELL_VERSION="{version}"', "-I", SOURCE / "src", "-I", SOURCE / "include",
         "-ffunction-sections", "-Wl,--gc-sections", SOURCE / "tests/library/processes.c", *sources, "-lmd",
         "-o", STAGE / "processes")
    run(box, STAGE / "processes")


def test_spawning_and_failed_allocations_under_the_address_sanitizer(box):
    box.write("plain")
    box.write("secret")
    box.write(
        box.home / ".config/wardcell/ceiling.sbx",
        'ceiling "user" { fs { allow_write "/" deny_read "**/secret" } env { inherit "core" } }',
    )
    # Each allocation fails in turn, so the time grows with the square of these long lists.
    for name in ("editor-files", "login-files", "browsers"):
        text = f'fragment "{name}" {{ fs {{ deny_write "~/{{a,b}}" }} }}'
        box.write(box.home / f".config/wardcell/fragments/{name}.sbx", text)
    counts = run(box, shutil.copy(SANITIZED / "allocations", STAGE))
    assert [int(count) > 500 for count in counts.split()] == [True, True]
    run(box, shutil.copy(SANITIZED / "processes", STAGE))
