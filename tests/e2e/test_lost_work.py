"""Nothing that a command seems to have saved vanishes with its scratch space."""
import os
import shutil
import signal

import pytest
from harness import PYTHON, mount, wait_until

WORK = {"precious": "one\n", "folder/a": "two\n", "folder/deep/b": "three\n"}


@pytest.fixture
def work(box):
    for name, content in WORK.items():
        box.write(name, content)
    return box


@pytest.fixture
def own_tmp(box):
    mount("private", "/tmp", "tmpfs", 0)


def kept(box):
    """What all runs have kept, by its last name inside."""
    return {
        str(path.relative_to(run)): path.read_text()
        for run in (box.home / ".local/state/wardcell/kept").glob("*")
        for path in run.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize("script, expected", [
    ("mv precious /tmp/", {"tmp/precious": "one\n"}),
    ("mv precious /dev/shm/other", {"dev/shm/other": "one\n"}),
    ("mv precious ~/.cache", {"media/home/.cache/precious": "one\n"}),
    ("mkdir /tmp/d; mv folder /tmp/d; echo >/tmp/d/temporary",
     {"tmp/d/folder/a": "two\n", "tmp/d/folder/deep/b": "three\n"}),
    (f"{PYTHON} -c 'import shutil; shutil.move(\"folder/deep\", \"/var/tmp\")'",
     {"var/tmp/deep/b": "three\n"}),
    ("cp precious /tmp/backup && rm precious", {"tmp/backup": "one\n"}),
    ("cp -r folder /tmp && rm -r folder", {"tmp/folder/a": "two\n", "tmp/folder/deep/b": "three\n"}),
    ("mv precious /tmp; sed -i s/one/edited/ /tmp/precious", {"tmp/precious": "edited\n"}),
    ("mv folder /tmp; mv /tmp/folder/a /var/tmp/z; rm -r /tmp/folder", {"var/tmp/z": "two\n"}),
    ("mkdir /tmp/d; mv precious /tmp/d; mv /tmp/d /tmp/e; chmod 0 /tmp/e/* /tmp/e",
     {"tmp/e/precious": "one\n"}),
    ("echo temporary >/tmp/precious; cp -r folder /tmp; rm precious", {}),
    ("mv folder /tmp; mv /tmp/folder .", {}),
    ("mv folder /tmp; cp -r /tmp/folder .", {}),
    ("mv precious /tmp; rm /tmp/precious", {}),
    ("echo built >/tmp/out; cp /tmp/out out; rm out", {}),
])
def test_what_is_moved_into_scratch_is_kept_and_nothing_else(work, script, expected):
    result = work.sh(f"set -e; echo >/tmp/ordinary; {script}")
    assert (result.returncode, kept(work)) == (0, expected), result
    assert (".local/state/wardcell/kept/" in result.stderr) if expected else not result.stderr


@pytest.mark.skipif(not shutil.which("node", path="/usr/bin"), reason="needs Node.js")
def test_a_move_by_node_is_kept(work):
    script = """const fs = require('fs');
    try { fs.renameSync('precious', '/tmp/x') }
    catch { fs.copyFileSync('precious', '/tmp/x'); fs.rmSync('precious') }
    fs.cpSync('folder', '/tmp/y', {recursive: true}); fs.rmSync('folder', {recursive: true})"""
    assert work.run("node", "-e", script).returncode == 0
    assert kept(work) == {"tmp/x": "one\n", "tmp/y/a": "two\n", "tmp/y/deep/b": "three\n"}


def test_a_kept_tree_has_its_modes_links_and_holes(work):
    secret = work.write(work.home / "secret", "dummy")
    work.link("folder/link", secret)
    result = work.sh("chmod 4750 folder/a; truncate -s 1G folder/sparse; mv folder /tmp")
    [folder] = (work.home / ".local/state/wardcell/kept").glob("*/tmp/folder")
    assert f"{work.workspace}/folder" in result.stderr and str(folder) in result.stderr
    assert (folder / "a").stat().st_mode & 0o7777 == 0o750 and os.readlink(folder / "link") == str(secret)
    assert ((folder / "sparse").stat().st_size, (folder / "sparse").stat().st_blocks) == (1 << 30, 0)


def test_it_is_kept_when_the_run_is_killed(work):
    run = work.start_run("sh", "-c", "mv precious /tmp && echo moved && sleep 60", start_new_session=True)
    assert run.stdout.readline() == "moved\n"
    os.killpg(run.pid, signal.SIGKILL)
    assert "is kept as" in run.stderr.read()
    wait_until(lambda: kept(work) == {"tmp/precious": "one\n"})


def test_with_nowhere_to_keep_it_the_move_fails(work):
    state = {"XDG_STATE_HOME": work.mkdir(work.outside / "state")}
    mount("none", state["XDG_STATE_HOME"], "tmpfs", 1)
    for script in ("mv precious /tmp", f"{PYTHON} -c 'import shutil; shutil.move(\"precious\", \"/tmp\")'"):
        result = work.sh(script, env=state)
        assert result.returncode == 1 and "would be lost" in result.stderr
        assert (work.workspace / "precious").read_text() == "one\n"


def test_a_move_from_any_writable_grant_is_kept(box):
    file = box.write(box.outside / "file", "one\n")
    assert box.sh(f"mv {file} /tmp", "-p", "none", "--write", box.outside).returncode == 0
    assert kept(box) == {"tmp/file": "one\n"}


@pytest.mark.parametrize("root", ["/tmp/project", "/tmp/job/project", "/tmp/job/1/project"])
@pytest.mark.differs("Private directories")
def test_a_write_beside_a_workspace_under_tmp_fails(box, own_tmp, root):
    root = box.write(f"{root}/file", "one\n").parent
    for script in ("echo >../out", "mkdir ../out", "mv file ../out", f"echo >{root}/../out", "cp -r . ../x",
                   f"echo >{root.parent}/out", "cp file ..", "cd ..; echo >out", "cp -a . ../backup",
                   "ln -s file ../link", f"mv $(mktemp -p {root.parent}) ../out", "echo >../v1.2"):
        result = box.sh(script, cwd=root)
        assert result.returncode != 0 and "allow_write" in result.stderr, (script, result)
    assert box.sh("echo >../out", "-p", "read-only", cwd=root).returncode != 0
    assert box.explain("write", root.parent / "out", cwd=root)["decision"] == "deny"
    assert (root / "file").exists()
    script = """set -e; mktemp; cd ${TMPDIR:-/tmp}; echo >log; mkdir -p b/c; cd b; echo >../x
        cd $(mktemp -d /tmp/a.XXXXXX); echo >file; mktemp /tmp/a.XXXXXX; echo >/tmp/list.$$; mkfifo /tmp/pipe
        mkdir /tmp/hsperfdata_me /tmp/tool-$(id -u); echo >/tmp/lib-0123456789abcdef.so"""
    assert box.sh(script, cwd=root).returncode == 0
    assert box.sh("mkdir sub; cd sub; echo >../in", cwd=root).returncode == 0
    assert box.sh("echo >/tmp/log", *box.policy('fs { scratch "/tmp" }'), cwd=root).returncode == 0
    assert box.sh("echo kept >../out", "--write", root.parent, cwd=root).returncode == 0
    assert (root.parent / "out").read_text() == "kept\n"


def test_the_hint_for_a_file_beside_the_workspace_keeps_it(box, own_tmp):
    root = box.mkdir("/tmp/project")
    rule = box.sh("echo kept >/tmp/out", cwd=root).stderr.split("`")[1]
    assert box.sh("echo kept >/tmp/out", *box.policy(rule), cwd=root).returncode == 0
    assert (root.parent / "out").read_text() == "kept\n"


def test_a_workspace_in_shared_memory_leaves_room_for_semaphores(box):
    mount("private", "/dev/shm", "tmpfs", 0)
    root = box.mkdir("/dev/shm/project")
    assert box.sh("cd ..; echo >out", cwd=root).returncode != 0
    script = """import multiprocessing, multiprocessing.shared_memory as memory
multiprocessing.Lock(); memory.SharedMemory("named", create=True, size=1).unlink()"""
    assert box.python(script, cwd=root).returncode == 0


def test_directories_that_lead_to_a_grant_under_tmp_are_read_only(box, own_tmp):
    options, env = ["--write", box.mkdir("/tmp/job/out")], {"HOME": box.mkdir("/tmp/home")}
    for path, decision in [("/tmp/job/x", "deny"), ("/tmp/home/x", "deny"), ("/tmp/job/out/x", "allow"),
                           ("/tmp/home/.cache/x", "allow"), ("/tmp/x", "allow")]:
        assert box.explain(*options, "write", path, env=env)["decision"] == decision
        result = box.sh(f"echo >{path} || mkdir {path}", *options, env=env)
        assert (result.returncode == 0) == (decision == "allow") == ("allow_write" not in result.stderr)


def test_granting_an_absent_file_is_refused(box, own_tmp):
    for path in (box.outside / "new", box.home / ".cache/new", "/tmp/new"):
        result = box.sh("echo ran", "--write", path)
        assert (result.returncode, result.stdout) == (125, "") and "create the file first" in result.stderr
    assert box.sh("true", *box.policy('fs { allow_write "/tmp/new" }')).returncode == 125
    assert box.sh("true", *box.policy('fs { allow_write "~/optional" }')).returncode == 0
    assert box.sh("echo >new", "--write", "new").returncode == 0
    assert box.sh("echo >/tmp/made/new", "--write", "/tmp/made/", "--write", "/tmp/made/new").returncode == 0
    assert os.path.exists("/tmp/made/new")


def test_a_grant_above_a_built_in_scratch_reaches_the_real_directory(box):
    box.write(box.home / ".cache/old", "host\n")
    script = "cat ~/.cache/old; mkdir -p ~/.npm; echo | tee ~/.cache/new ~/.npm/new >/dev/null"
    narrow = box.ceiling('fs { allow_read "$SYSTEM" } env { inherit "core" }')
    for options in (narrow, box.policy('fs { scratch ["~/.cache", "~/.npm"] }')):
        result = box.sh(script, "--write", box.home, *options)
        assert (result.returncode, result.stdout) == (0, "") and not list(box.home.glob("*/new"))
    assert box.sh(script, "--write", box.home).stdout == "host\n"
    assert (box.home / ".cache/new").exists() and (box.home / ".npm/new").exists()
