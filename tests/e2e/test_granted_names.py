"""A pattern such as `~/.tool.json*` grants names that come and go, and nothing else in their directory."""
import os

import pytest

from harness import PYTHON, wait_until

GRANT = 'fs { allow_write ["~/.tool.json*"] }'
SAVE = """
import os
path = os.path.expanduser("~/.tool.json")
os.mkdir(path + ".lock")
os.utime(path + ".lock", (5, 5))
assert os.stat(path + ".lock").st_mtime == 5
with open(path + ".tmp.7", "x") as file:
    file.write("new")
    os.fsync(file.fileno())
os.chmod(path + ".tmp.7", 0o600)
assert os.path.getsize(path + ".tmp.7") == 3 and os.access(path + ".tmp.7", os.W_OK)
os.rename(path + ".tmp.7", path)
os.rmdir(path + ".lock")
assert open(path).read() == "new" and os.stat(path).st_mode & 0o777 == 0o600
assert os.readlink(f"/proc/self/fd/{os.open(path, os.O_PATH)}") == "/media/home/.tool.json"
assert os.path.realpath(path) == path
assert not os.path.exists(path + ".tmp.7") and not os.path.exists(path + ".lock")
"""


def entries(box):
    return sorted(name for name in os.listdir(box.home) if name != ".local")


@pytest.mark.every_setup
@pytest.mark.parametrize("exists", [True, False])
def test_a_file_is_saved_atomically(box, exists):
    if exists:
        box.write(box.home / ".tool.json", "old")
    result = box.python(SAVE, *box.policy(GRANT))
    assert (result.returncode, result.stderr) == (0, "")
    assert entries(box) == [".tool.json"] and (box.home / ".tool.json").read_text() == "new"


def test_a_file_is_saved_in_a_readable_directory(box):
    box.write(box.home / ".tool.json", "old")
    options = [*box.policy(GRANT), "--read", box.home]
    assert box.python(SAVE, *options).returncode == 0
    assert box.sh("echo x > ~/other", *options).returncode != 0
    assert entries(box) == [".tool.json"] and (box.home / ".tool.json").read_text() == "new"


@pytest.mark.every_setup
def test_nothing_else_in_the_directory_is_gained(box):
    box.write(box.home / ".tool.json", "old")
    box.write(box.home / "secret", "dummy")
    script = """
import contextlib, os
os.chdir(os.path.expanduser("~"))
os.mkdir(".tool.json.lock")
lock = os.open(".tool.json.lock", os.O_RDONLY)
handle = os.open(".tool.json.lock", os.O_PATH)
os.close(os.open("pid", os.O_CREAT | os.O_WRONLY, dir_fd=lock))
assert os.listdir(".tool.json.lock") == ["pid"] and os.stat(".tool.json.lock/../.tool.json").st_size == 3
for parent in ".", ".tool.json.lock/..", f"/proc/self/fd/{lock}/..":
    with contextlib.suppress(PermissionError):
        assert "secret" not in os.listdir(parent)
for attempt in '''open("secret")
os.stat("secret")
open(".tool.json.lock/../secret")
os.stat(".tool.json.lock/../secret")
os.stat("../secret", dir_fd=lock)
os.open("../secret", os.O_PATH, dir_fd=handle)
os.open("../secret", os.O_RDONLY, dir_fd=lock)
os.open("../other", os.O_CREAT, dir_fd=lock)
open("other", "w")
os.mkdir("other")
os.unlink("secret")
os.rename(".tool.json", "secret")
os.rename("secret", ".tool.json.x")
os.link(".tool.json", "other")
os.link("secret", ".tool.json.x")
os.link(".tool.json", "/media/project/linked")
os.symlink("secret", ".tool.json.x")
os.symlink("../secret", ".tool.json.lock/x")
os.mkdir(".tool.json.lock/inner")
open(".tool.json.lock/HEAD", "w")'''.splitlines():
    try:
        eval(attempt)
        print(attempt)
    except OSError:
        pass
"""
    result = box.python(script, *box.policy(GRANT))
    shows = box.differs("A path with no grant", (), ("os.stat(", "os.open(\"../secret\", os.O_PATH"))
    assert result.returncode == 0, result.stderr
    assert [line for line in result.stdout.splitlines() if not line.startswith(shows)] == []
    assert entries(box) == [".tool.json", ".tool.json.lock", "secret"]
    assert os.listdir(box.home / ".tool.json.lock") == ["pid"]


def test_the_hosts_changes_and_locks_show(box):
    box.write(box.home / ".tool.json", "old")
    script = """cat ~/.tool.json; touch ready
        until [ -d ~/.tool.json.lock ]; do sleep 0.01; done; cat ~/.tool.json"""
    run = box.start_run("sh", "-c", script + "; mkdir ~/.tool.json.lock", options=box.policy(GRANT))
    wait_until((box.workspace / "ready").exists)
    box.write(box.home / "fresh", "new").rename(box.home / ".tool.json")
    box.mkdir(box.home / ".tool.json.lock")
    output, errors = run.communicate()
    assert output == "oldnew" and "File exists" in errors


def test_the_next_run_clears_up_after_a_killed_one(box):
    box.write(box.home / ".tool.json", "old")
    options = box.policy(GRANT)
    script = "cd; mkdir .tool.json.lock; echo 1 > .tool.json.lock/pid; echo half > .tool.json.tmp; sleep 60"
    run = box.start_run("sh", "-c", script, options=options)
    wait_until((box.home / ".tool.json.tmp").exists)
    run.kill()
    assert (box.home / ".tool.json").read_text() == "old"
    result = box.sh("cd && rm -r .tool.json.lock .tool.json.tmp", *options)
    assert result.returncode == 0, result
    assert entries(box) == [".tool.json"]
    remove = """
import os, shutil
path = os.path.expanduser("~/.tool.json.d")
os.mkdir(path)
open(path + "/a", "w")
shutil.rmtree(path)
"""
    assert box.run(PYTHON, "-c", remove, options=options).returncode == 0


def test_a_directory_that_exists_keeps_all_it_can_do(box):
    box.mkdir(box.home / ".tool.json.d")
    assert box.sh("cd ~/.tool.json.d && mkdir -p a/b && ln -s a c", *box.policy(GRANT)).returncode == 0
    assert (box.home / ".tool.json.d/c/b").is_dir()


def test_denies_and_ceilings_hold(box):
    box.write(box.home / ".tool.json.key", "dummy")
    options = [
        *box.policy(GRANT + '\nfs { deny_read "~/.tool.json.key" deny_write "~/.tool.json.bak" }'),
        *box.ceiling('fs { allow_read "/" allow_write "~/.tool.json{,.key,.bak,.tmp}" }\n'
                     'env { inherit "core" }'),
    ]
    script = """cd; echo new > .tool.json.tmp; cat .tool.json.key; mv .tool.json.key .tool.json
        mv .tool.json.tmp .tool.json.bak; touch .tool.json.cut
        mv .tool.json.tmp .tool.json; cat .tool.json"""
    assert box.sh(script, *options).stdout == "new\n"
    assert entries(box) == [".tool.json", ".tool.json.key"]
    answer = box.explain(*options, "write", box.home / ".tool.json.tmp")
    assert (answer["decision"], answer["note"]) == ("allow", None)


def test_a_link_of_the_hosts_leads_only_where_the_view_does(box):
    box.write(box.home / "secret", "dummy")
    box.write(box.home / ".tool.json", "mine")
    script = "touch ready; cd; until [ -L .tool.json.b ]; do sleep 0.01; done; cat .tool.json.a .tool.json.b"
    run = box.start_run("sh", "-c", script, options=box.policy(GRANT))
    wait_until((box.workspace / "ready").exists)
    box.link(box.home / ".tool.json.a", "secret")
    box.link(box.home / ".tool.json.b", ".tool.json")
    assert run.communicate()[0] == "mine"


@pytest.mark.differs("--stage")
def test_a_staged_run_says_that_names_outside_are_not_staged(box):
    options = box.policy(GRANT + '\nfs { allow_write "$WORKSPACE/out*" }')
    result = box.sh("touch ~/.tool.json out", "--stage", *options)
    assert ".tool.json* is not part of the workspace" in result.stderr and "out*" not in result.stderr
    assert (box.home / ".tool.json").exists() and not (box.workspace / "out").exists()
