"""Under the Landlock backend the guard lets opens for reading continue. A thread rewrites them meanwhile."""
import os
import subprocess
from pathlib import Path

import pytest

from attempts import race
from harness import MS_BIND, MS_REC, mount

pytestmark = pytest.mark.backend("landlock")


def race_to(box, target, rules="fs {}"):
    """The race is between a public file and this link. It gets through if it reads a first letter s."""
    (box.workspace / ".env").symlink_to(target)
    allowed, refused, breached = race(box, "buffer", 5000, rules)
    assert allowed > 0
    return refused > 0, breached > 0


def test_a_granted_file_is_reached(box):
    assert race_to(box, box.write("granted", "shown")) == (False, True)


def test_a_file_with_no_grant_is_not(box):
    assert race_to(box, box.write(box.outside / "file", "secret")) == (True, False)


@pytest.mark.parametrize("second", [False, True])
def test_nor_is_the_command_line_of_a_process_outside(box, second):
    proc = box.mkdir("proc") if second else "/proc"
    if second:
        mount("/proc", proc, flags=MS_BIND | MS_REC)
    with subprocess.Popen(["sleep", "60"]) as outside:
        try:
            assert race_to(box, f"{proc}/{outside.pid}/cmdline") == (True, False)
        finally:
            outside.kill()


@pytest.mark.parametrize("mounted_below", ["first", "second"])
def test_nor_is_what_only_a_second_name_of_the_workspace_shows(box, mounted_below):
    box.mkdir("below")
    alias = box.mkdir(box.outside / "an alias")
    mount(box.workspace, alias)
    mount("tmpfs", (alias if mounted_below == "second" else box.workspace) / "below", "tmpfs", flags=0)
    assert race_to(box, box.write(alias / "below/file", "secret")) == (True, False)


def test_nor_is_what_a_scratch_directory_covers(box):
    covered = box.write(box.home / "shown/covered/file", "secret")
    rules = 'fs { allow_read ["~/shown"] scratch ["~/shown/covered"] }'
    assert race_to(box, covered, rules) == (True, False)


def test_nor_where_a_chroot_hides_the_mount_that_holds_the_workspace(box):
    root = box.mkdir(box.storage / "root")
    for entry in *map(Path, "/usr /etc /proc /dev /bin /lib /lib64".split()), box.build:
        if entry.exists():
            mount(entry, box.mkdir(f"{root}{entry}"), flags=MS_BIND | MS_REC)
    os.chroot(root)  # until the test leaves its namespaces
    for directory in "/tmp", box.home:
        box.mkdir(directory)
    test_nor_is_what_only_a_second_name_of_the_workspace_shows(box, "second")
