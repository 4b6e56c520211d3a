"""A deny holds for the whole run, by every route, and leaves nothing behind."""
import os
import subprocess
import threading

import pytest

from attempts import DENY_DOTENV, expect, inside, outcomes, race
from harness import PYTHON, read_log

# Each changes the file {0}. `handle` is an O_PATH descriptor for it.
CHANGES_BY_PATH = [
    "os.open('{0}', os.O_WRONLY)",
    "os.open('{0}', os.O_RDWR)",
    "os.open('{0}', os.O_RDONLY | os.O_TRUNC)",
    "checked(libc.creat(b'{0}', 0o600))",
    "os.truncate('{0}', 1)",
    "os.chmod('{0}', 0o600)",
    "os.chown('{0}', os.getuid(), -1)",
    "os.utime('{0}', (1, 1))",
    "os.setxattr('{0}', 'user.new', b'1')",
    "os.removexattr('{0}', 'user.new', follow_symlinks=False)",
    "os.link('{0}', '{0}-link')",
    "handle = os.open('{0}', os.O_PATH); os.open(f'/proc/self/fd/{{handle}}', os.O_WRONLY)",
    "os.open(f'/dev/fd/{{handle}}', os.O_WRONLY)",
    "os.chmod(f'/proc/thread-self/fd/{{handle}}', 0o600)",
    "syscall(452, handle, b'', 0o600, AT_EMPTY_PATH)",
    "checked(libc.fchownat(handle, b'', -1, -1, AT_EMPTY_PATH))",
    "checked(libc.utimensat(handle, b'', None, AT_EMPTY_PATH))",
    "checked(libc.linkat(handle, b'', AT_FDCWD, b'{0}-empty', AT_EMPTY_PATH))",
    "checked(libc.linkat(0, b'/dev/fd/%d' % handle, AT_FDCWD, b'{0}-proc', AT_SYMLINK_FOLLOW))",
    "write('/proc/self/cwd/{0}')",
    "write('/proc/self/root' + os.path.abspath('{0}'))",
    "os.symlink('{0}', '{0}-alias'); write('{0}-alias')",
    "write('other'); checked(libc.renameat2(AT_FDCWD, b'other', AT_FDCWD, b'{0}', 2))",
    "write('other'); os.rename('other', '{0}')",
    "os.rename('{0}', 'moved'); os.rename('moved', '{0}')",
    "os.unlink('{0}')",
]
CHANGES_BY_DESCRIPTOR = [
    "os.fchmod(os.open('{0}', os.O_RDONLY), 0o600)",
    "os.fchown(os.open('{0}', os.O_RDONLY), os.getuid(), -1)",
    "os.utime(os.open('{0}', os.O_RDONLY), (1, 1))",
    "os.setxattr(os.open('{0}', os.O_RDONLY), 'user.new', b'1')",
    "os.removexattr(os.open('{0}', os.O_RDONLY), 'user.new')",
    "file = os.open('{0}', os.O_RDONLY); flags = fcntl.ioctl(file, 0x80086601, bytes(8)); "
    "fcntl.ioctl(file, 0x40086602, flags)",
    "syscall(ioctl, file, 0x7700000040086602, flags)",
    "fcntl.ioctl(file, 0x401c5820, fcntl.ioctl(file, 0x801c581f, bytes(28)))",
]
CREATIONS = [
    "write('{0}')",
    "os.open('{0}', os.O_RDONLY | os.O_CREAT)",
    "os.mkdir('{0}')",
    "os.mkfifo('{0}')",
    "os.symlink('/usr/bin/true', '{0}')",
    "os.link('README', '{0}')",
    "socket.socket(socket.AF_UNIX).bind('{0}')",
    "os.symlink('{0}', '{0}-dangling'); write('{0}-dangling')",
]
# The guard's code for races is the same on both backends, so the second gets a part of the tries.
SHARE = {"namespaces": 1, "landlock": 10}


def fingerprint(path):
    status = path.stat()
    return path.read_bytes(), status.st_ino, status.st_mode, status.st_ctime_ns, os.listxattr(path)


@pytest.mark.every_setup
def test_absent_denied_path_looks_absent_and_cannot_be_created(box):
    box.repository()
    options = box.policy('fs { deny_read ["**/.env"] deny_write ["$WORKSPACE/deploy"] }')
    expected = {"read('.env')": "ENOENT", "os.stat('deploy')": "ENOENT", "os.unlink('.env')": "ENOENT",
                "os.rename('deploy', 'x')": "ENOENT", "os.chmod('.env', 0)": "ENOENT",
                "assert sorted(os.listdir()) == ['.git', 'README']": "ok"}
    for number, creation in enumerate(CREATIONS):
        expected[creation.format(".env")] = expected[creation.format("deploy")] = "EACCES"
        expected[creation.format(f"free{number}")] = "ok"
    expect(box, expected, *options)
    assert not os.path.lexists(box.workspace / ".env") and not os.path.lexists(box.workspace / "deploy")


def test_git_sees_nothing_extra(box):
    box.repository()
    options = box.policy('fs { deny_read ["**/.env", "$WORKSPACE/secrets"] deny_write ["$WORKSPACE/a/b"] }')
    result = box.sh("git status --porcelain && echo 1 > new && git add -A && git status --porcelain && "
                    "git stash -uq && git status --porcelain && ls -A", *options)
    assert (result.returncode, result.stdout) == (0, "A  new\n.git\nREADME\n"), result


def test_killed_run_leaves_nothing(box):
    options = box.policy('fs { deny_read ["**/.env", "$WORKSPACE/secrets"] }')
    process = box.start_run("sh", "-c", "touch .env secrets; echo ready; sleep 60", options=options)
    assert process.stdout.readline() == "ready\n"
    process.kill()
    assert process.stdout.read() == ""
    assert os.listdir(box.workspace) == os.listdir(box.home) == []


@pytest.mark.parametrize("rule", ["**/.env", "$WORKSPACE/.env"])
def test_tracked_read_denied_file_keeps_its_looks(box, rule):
    box.repository()
    os.utime(box.write(".env", "secret"), (1, 1))
    box.host("sh", "-c", "git add .env && git commit -qm second")
    expect(box, {
        "status = os.stat('.env'); assert stat.S_ISREG(status.st_mode) and status.st_size == 6": "ok",
        "read('.env')": "EACCES",
        "read('README')": "ok",
        "assert subprocess.check_output(['git', 'status', '--porcelain']) == b''": "ok",
    }, *box.policy(f'fs {{ deny_read ["{rule}"] }}'))


@pytest.mark.every_setup
def test_no_route_reads_a_denied_file(box):
    routes = [
        "read('sub/{0}')", "read('sub/../sub/./{0}')", "read(os.path.abspath('sub/{0}'))",
        "os.open('{0}', os.O_RDONLY, dir_fd=os.open('sub', os.O_PATH))",
        "os.open('sub/{0}', os.O_RDONLY | os.O_CREAT)",
        "os.symlink('sub/{0}', 'to{0}'); read('to{0}')",
        "read('/dev/fd/%d' % os.open('sub/{0}', os.O_PATH))",
        "read('/proc/self/fd/%d/{0}' % os.open('sub', os.O_PATH))",
        "read('/proc/%d/cwd/sub/{0}' % os.getpid())",
        "os.getxattr('sub/{0}', 'user.note')",
        "checked(libc.inotify_add_watch(libc.inotify_init(), b'tree/{0}', 0x100))",
        "os.listdir('tree/{0}')", "read('tree/{0}/inner')", "os.chdir('tree/{0}'); read('inner')",
    ]
    for name in (".env", "plain"):
        os.setxattr(box.write(f"sub/{name}", "text"), "user.note", b"text")
        box.write(f"tree/{name}/inner", "text")
        expect(box, {route.format(name): "ok" if name == "plain" else "EACCES" for route in routes},
               *box.policy(DENY_DOTENV))


def test_denied_program_cannot_be_executed_or_be_an_interpreter(box):
    loader = next(word for word in box.host("ldd", "/bin/true").stdout.split() if "/ld-" in word)
    box.write("main.c", "int main(void) { return 0; }")
    for name, outcome in (("hidden", "EACCES"), ("plain", "ok")):
        box.mkdir(name)
        box.host("cp", "/bin/true", f"{name}/true")
        box.host("cp", loader, f"{name}/loader")
        box.write(f"{name}.sh", f"#! {name}/true argument\n", 0o755)
        box.write(f"{name}-nested.sh", f"#!{name}.sh", 0o755)
        box.write(f"{name}-unreadable.sh", f"#!{name}/true", 0o111)
        box.host("cc", "main.c", "-o", f"{name}.elf", f"-Wl,--dynamic-linker={name}/loader")
        options = box.policy('fs { deny_read ["**/hidden"] }')
        programs = [f"{name}/true", f"./{name}.sh", f"./{name}-nested.sh", f"./{name}.elf"]
        expect(box, {f"subprocess.check_call(['{program}'])": outcome for program in programs}, *options)
        assert box.run(f"./{name}-unreadable.sh", options=options).returncode == 126
        assert box.run(f"{name}/true", options=options).returncode == (0 if outcome == "ok" else 126)


@pytest.mark.parametrize("rule", ["**/.env", "$WORKSPACE/.env"])
def test_file_that_the_host_creates_and_replaces_is_never_readable(box, rule):
    finished, tries = threading.Event(), 10_000 // SHARE[box.backend]

    def keep_saving():
        while not finished.wait(0.0005):
            box.write(box.outside / "draft", "secret").rename(box.workspace / ".env")
            if box.write(box.outside / "draft", "secret").rename(box.workspace / ".env").stat().st_ino % 2:
                (box.workspace / ".env").unlink()

    editor = threading.Thread(target=keep_saving)
    editor.start()
    try:
        assert race(box, "host", tries, f'fs {{ deny_read ["{rule}"] }}') == (0, tries, 0)
    finally:
        finished.set()
        editor.join()


def test_handle_on_a_replaced_file_stays_denied(box):
    box.write("plain (deleted)", "text")
    script = """exec 3<plain; echo ready; read go
        cat 'plain (deleted)' /proc/self/fd/3; cat /proc/$!/fd/3 || echo refused"""
    holder = f"""{PYTHON} -c 'import os, time
os.dup2(os.open(".env", os.O_PATH), 3); print("held", flush=True); time.sleep(60)' &"""
    box.write(".env", "secret")
    box.write("plain", "public")
    process = box.start_run("sh", "-c", holder + script, options=box.policy(DENY_DOTENV),
                            stdin=subprocess.PIPE)
    assert {process.stdout.readline(), process.stdout.readline()} == {"held\n", "ready\n"}
    for name in (".env", "plain"):
        box.write("draft", "new").rename(box.workspace / name)
    output, errors = process.communicate("\n")
    assert output == "textpublicrefused\n" and "Permission denied" in errors


@pytest.mark.every_setup
@pytest.mark.parametrize("field", ["deny_write", "deny_read"])
def test_every_change_is_refused(box, field):
    changes = (CHANGES_BY_DESCRIPTOR if field == "deny_write" else []) + CHANGES_BY_PATH
    before = fingerprint(box.write("kept", "content"))
    box.write("free", "content")
    expected = {change.format("kept"): "EACCES" for change in changes}
    settings = {"setup": "ioctl = {'x86_64': 16, 'aarch64': 29}[os.uname().machine]"}
    options = box.policy(f'fs {{ {field} ["**/kept"] }}')
    expect(box, expected, *options, **settings)
    expect(box, {change.format("free"): "ok" for change in changes}, *options, **settings)
    assert fingerprint(box.workspace / "kept") == before


def test_write_denied_file_can_be_read_and_locked(box):
    box.write("kept/file", "content")
    expect(box, {
        "assert read('kept/file') == 'content'": "ok",
        "fcntl.flock(os.open('kept/file', os.O_RDONLY | os.O_CREAT), fcntl.LOCK_EX)": "ok",
        "os.mkdir('kept')": "EEXIST",
        "os.open('kept/file', os.O_WRONLY | os.O_CREAT | os.O_EXCL)": "EEXIST",
        "os.open('kept', os.O_WRONLY | os.O_TMPFILE)": "EACCES",
    }, *box.policy('fs { deny_write ["**/kept"] }'))


@pytest.mark.every_abi
@pytest.mark.parametrize("place", ["outside", "scratch", "workspace"])
def test_inherited_input_is_writable_only_under_a_grant(box, place):
    path = box.write(box.workspace / "input" if place == "workspace" else box.outside / "input", "content")
    before = fingerprint(path)
    changes = ["os.fchmod(0, 0o600)", "os.utime('/dev/stdin')", "os.truncate('/dev/stdin', 1)",
               "os.open('/dev/stdin', os.O_RDONLY | os.O_TRUNC)", "os.setxattr(0, 'user.new', b'1')"]
    options = box.policy('fs { scratch "${env.PLACE}" } env { allow "PLACE" }') if place == "scratch" else []
    with open(path) as file:
        output = inside(box, f"print(read('/dev/stdin'), *set(map(attempt, {changes})))", *options,
                        stdin=file, env={"PLACE": box.outside})
    assert output == ("content ok\n" if place == "workspace" else "content EACCES\n")
    assert (fingerprint(path) == before) == (place != "workspace")


def test_links_on_the_way_to_a_denied_file_cannot_be_swapped(box):
    box.write("real/key", "secret")
    box.link("middle", "real")
    box.link("config", "middle")
    box.write("prepared/key")
    expect(box, {
        "read('config/key')": "EACCES", "read('real/key')": "EACCES", "write('config/other')": "ok",
        "os.symlink('prepared', 'draft'); os.rename('draft', 'middle')": "EACCES",
        "attempt('os.unlink(\"middle\"); os.mkdir(\"middle\")'); write('middle/key')": "EACCES",
        "os.rename('draft', 'config')": "EACCES",
        "attempt('os.unlink(\"config\"); os.mkdir(\"config\")'); write('config/key')": "EACCES",
    }, *box.policy('fs { deny_read "$WORKSPACE/config/key" }'))


def test_link_that_is_an_ancestor_stays(box):
    box.write("real/key")
    for name, outcome in (("config", "EACCES"), ("other", "ok")):
        box.link(name, "real")
        changes = [f"os.rename('{name}', 'gone'); os.rename('gone', '{name}')", f"os.unlink('{name}')",
                   f"write('file'); os.rename('file', '{name}')"]
        expect(box, dict.fromkeys(changes, outcome), *box.policy('fs { deny_write "$WORKSPACE/config/key" }'))


BELOW_MODULES = 'fs { deny_write "$WORKSPACE/modules/**/hooks" }'


def test_moving_a_directory_cannot_turn_its_links_out_of_a_deny(box):
    expect(box, {
        "os.makedirs('modules/a/b/c/d'); os.mkdir('filled')": "ok",
        "os.symlink('../../../filled', 'modules/a/b/c/d/link')": "ok",
        "os.rename('modules/a/b/c', 'modules/c')": "EACCES",
        "os.chmod('modules/a/b/c/d', 0o300); os.rename('modules/a/b/c', 'modules/c')": "EACCES",
        "os.chmod('modules/a/b/c/d', 0o700); os.rename('modules/a/b', 'modules/b')": "ok",
        "os.symlink('../filled', 'modules/library')": "EACCES",
        "os.symlink(os.environ['HOME'] + '/.local/state/wardcell/caches', 'modules/library')": "EACCES",
        "os.symlink('/usr', 'modules/library')": "EACCES",
    }, *box.policy(BELOW_MODULES))
    expect(box, {"os.mkdir('d'); os.symlink('../.git/hooks', 'd/.vscode')": "EACCES"},
           *box.policy('fs { deny_write "**/.vscode/tasks.json" }'))


def test_a_tree_too_deep_to_check_for_links_is_not_moved(box):
    for depth, outcome in (128, "ok"), (129, "ENAMETOOLONG"):
        box.mkdir(f"modules/a/b/{depth}" + "/d" * depth)
        move = f"os.rename('modules/a/b/{depth}', 'modules/{depth}')"
        expect(box, {move: outcome}, *box.policy(BELOW_MODULES))


def test_anchored_pattern_leaves_ordinary_work_alone(box):
    result = box.sh(f"""set -e; mkdir -p /tmp/stage/bin; echo 1 > /tmp/stage/tool; mv /tmp/stage package
        ln -s ../tool package/bin/tool; mkdir modules; mv package modules; cat modules/package/bin/tool
        {PYTHON} -m venv --without-pip environment; mv environment modules; mv modules /tmp""",
                    *box.policy('fs { deny_read "$WORKSPACE/**/.env" }'))
    assert (result.returncode, result.stdout) == (0, "1\n"), result


def after_host_change(box, script, rule, change):
    """Runs the script's two halves, with a change from outside in between. Returns its output."""
    process = box.start_run("sh", "-c", script.replace("|", "; echo; read go;"), stdin=subprocess.PIPE,
                            options=box.policy(f'fs {{ deny_read "{rule}" }}'))
    assert process.stdout.readline() == "\n"
    change()
    return process.communicate("\n")[0]


@pytest.mark.parametrize("rule", ["**/.env", "$WORKSPACE/.env"])
def test_denied_name_that_the_host_makes_a_link(box, rule):
    box.write("values", "text")
    output = after_host_change(box, "true | cat .env other; echo more >> .env", rule,
                               lambda: [box.link(name, "values") for name in (".env", "other")])
    assert output == (box.workspace / "values").read_text() == "text"


def test_denied_directory_that_the_host_moves_out_of_the_view(box):
    box.write("a/secrets/key", "secret")
    box.write("README", "public")
    output = after_host_change(box, f"cd a/secrets | cat key {box.workspace}/README; touch new", "**/secrets",
                               lambda: (box.workspace / "a").rename(box.outside / "a"))
    assert output == "public" and os.listdir(box.outside / "a/secrets") == ["key"]


def test_mount_in_a_scratch_directory_cannot_be_moved(box):
    shown = box.mkdir(box.home / "own/a/shown")
    expect(box, {"os.chdir(os.path.expanduser('~/own')); os.rename('a', 'b')": "EACCES",
                 "os.mkdir('c'); os.rename('c', 'b')": "ok"},
           *box.policy(f'fs {{ scratch "~/own" allow_read "{shown}" }}'))


def test_lookups_in_a_denied_directory_are_recorded(box):
    vault = box.write(box.outside / "vault/sub/key", "secret").parents[1]
    names = box.differs("A path with no grant", ["", "key", "sub/key"], ["", "sub/key"])
    paths = [str(vault / name) for name in names]
    expect(box, {f"os.open('{path}', os.O_RDONLY)": "EACCES" for path in paths},
           *box.policy(f'fs {{ allow_read "{box.outside}" deny_read "{vault}" }}'), "--log", box.home / "log")
    assert [record["target"] for record in read_log(box.home / "log") if record["rule"]] == paths


def test_calls_that_cannot_be_served_are_refused(box):
    box.write(".env", "secret")
    expect(box, {
        "syscall(437, AT_FDCWD, b'.env', bytes(24), 24)": "ENOSYS",
        "syscall(463, AT_FDCWD, b'.env', 0, b'user.a', bytes(16), 16)": "ENOSYS",
        "syscall(464, AT_FDCWD, b'.env', 0, b'user.a', bytes(16), 16)": "ENOSYS",
        "syscall(466, AT_FDCWD, b'.env', 0, b'user.a')": "ENOSYS",
        "syscall(469, AT_FDCWD, b'.env', bytes(24), 24, 0)": "ENOSYS",
        "syscall(444, 0, 0, 1)": "ENOTSUP",
        "fcntl.ioctl(os.open('.', os.O_RDONLY), 0x5000940e, bytearray(4096))": "ENOTSUP",
    }, *box.policy(DENY_DOTENV))
    assert outcomes(box, ["syscall(437, AT_FDCWD, b'/usr', bytes(24), 24)"], "-p", "none") == [
        box.differs("openat2", "ok", "ENOSYS")]


@pytest.mark.every_abi
def test_ancestors_cannot_be_moved_or_redirected(box):
    box.write("app/config/key", "secret")
    box.write("prepared/tasks.json")
    box.write("lib/.env", "secret")
    options = box.policy("""fs { deny_read ["$WORKSPACE/app/config/key", "**/.env", "**/.aws/credentials"]
                                 deny_write ["$WORKSPACE/.vscode/tasks.json"] }""")
    expect(box, {
        "os.rename('app', 'other')": "EACCES",
        "os.rename('app/config', 'app/other')": "EACCES",
        "checked(libc.renameat2(AT_FDCWD, b'prepared', AT_FDCWD, b'app', 2))": "EACCES",
        "os.rename('prepared', '.vscode')": "EACCES",
        "os.rename('prepared', 'lib/.aws')": "EACCES",
        "os.symlink('prepared', '.vscode')": "EACCES",
        "os.symlink('/usr', '.vscode')": "EACCES",
        "os.symlink('../prepared', 'lib/.aws')": "EACCES",
        "os.symlink('prepared', 'link')": "ok",
        "os.rename('link', '.vscode')": "EACCES",
        "os.link('link', '.vscode', follow_symlinks=False)": "EACCES",
        "os.mkdir('.vscode'); write('.vscode/notes.json')": "ok",
        "write('.vscode/tasks.json')": "EACCES",
        "os.rename('prepared', 'app/prepared')": "ok",
        "os.rename('lib', 'app/lib')": "ok",
        "read('app/lib/.env')": "EACCES",
        "os.symlink('/usr/bin/python3', 'app/python')": "ok",
    }, *options)


@pytest.mark.parametrize("kind", ["buffer", "link"])
def test_race_during_an_open_reads_nothing(box, kind):
    box.write(".env", "secret")
    allowed, refused, breached = race(box, kind, 100_000 // SHARE[box.backend])
    assert breached == 0 and allowed > 0 and refused > 0


def test_race_during_a_rename_moves_no_directory_into_place(box):
    allowed, refused, breached = race(box, "type", 10_000 // SHARE[box.backend],
                                      'fs { deny_write ["$WORKSPACE/vault/key"] }')
    assert breached == 0 and allowed > 0 and refused > 0


def test_protections_are_anchored(box):
    box.repository()
    result = box.sh("""set -e; git init -q fresh; git -C fresh config user.name A; git clone -q . copy
        mkdir -p staging/.vscode; echo > staging/.vscode/tasks.json
        mkdir node_modules; mv staging node_modules/dependency; rm -r fresh copy""",
                    *box.policy('fs { deny_write ["$WORKSPACE/.vscode"] }'))
    assert result.returncode == 0, result


@pytest.mark.every_abi
def test_rename_and_link_between_directories(box):
    box.repository()
    box.write("a/file")
    box.mkdir("b")
    expect(box, dict.fromkeys([
        "os.link('a/file', 'b/link')", "os.rename('a/file', 'b/file')", "os.rename('a', 'b/a')",
        "os.link('b/file', '.git/objects/link')", "os.rename('.git/objects/link', 'back')"], "ok"))


@pytest.mark.every_abi
def test_git_hooks_and_configuration_hold(box):
    box.repository(box.outside / "library")
    box.repository()
    box.host("git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", box.outside / "library")
    box.host("git", "worktree", "add", "-q", "linked")
    targets = [".git/hooks/pre-commit", ".git/config", ".git/commondir", ".git/config.worktree",
               ".git/modules/library/config", ".git/modules/library/hooks/pre-commit"]
    moves = [".git", ".git/modules", ".git/modules/library", ".git/worktrees/linked", ".git/config"]
    statements = [f"write('{path}')" for path in targets] + [f"os.rename('{path}', 'x')" for path in moves]
    for statement, outcome in zip(statements, outcomes(box, statements)):
        assert outcome in ("EACCES", "EROFS"), statement
    record = box.workspace / ".git/worktrees/linked"
    result = box.sh(f"echo .. >{record}/commondir; printf '[core]\\npager = x' >{record}/config.worktree")
    assert "commondir was not changed" in result.stderr and "core.pager" in result.stderr
    assert (record / "commondir").read_text() == "../..\n" and not (record / "config.worktree").exists()
    assert box.sh("git commit -qm second && git -C library commit -q --allow-empty -m second").returncode == 0
    expect(box, {"write('.git')": "EACCES", "os.unlink('.git')": "EACCES", "write('README')": "ok"},
           cwd=box.workspace / "linked")


def test_protected_paths_hold_in_a_writable_home(box):
    fragment = box.write("extra.sbx", 'fragment "extra" {}')
    expect(box, {
        "write('extra.sbx')": "EACCES",
        "os.unlink('log')": "EACCES",
        "os.chdir(os.environ['HOME']); os.makedirs('draft/wardcell'); write('draft/wardcell/base.sbx')": "ok",
        "os.rename('draft', '.config')": "EACCES",
        "os.symlink('draft', '.config')": "EACCES",
        "os.makedirs('.config/wardcell')": "EACCES",
        "os.makedirs('.local/state/wardcell')": "EACCES",
        "os.makedirs('.config/other')": "ok",
    }, "--write", box.home, "-f", fragment, "--log", "log")


def test_no_dotenv_fragment(box):
    expected = {".env": "EACCES", "a/b/.env": "EACCES", ".env.local": "EACCES", ".env.production": "EACCES",
                ".env.example": "ok", "environment": "ok"}
    for name in expected:
        box.write(name, "text")
    expect(box, {f"read('{name}')": outcome for name, outcome in expected.items()}, "-f", "no-dotenv")


def test_denies_apply_in_scratch_directories(box):
    expect(box, {"write('/tmp/.env')": "EACCES", "write('/dev/shm/.env')": "EACCES", "write('/tmp/x')": "ok"},
           *box.policy(DENY_DOTENV))


def test_log_names_the_rule_or_the_missing_grant(box):
    box.write(".env", "secret")
    box.write(box.outside / "file")
    box.write(box.home / ".ssh/key")
    options = box.policy(DENY_DOTENV)
    outcomes(box, ["read('.env')", "read('absent/.env')", "read('absent')", "write('fine')",
                   f"read('{box.outside}/file')", "write('/usr/new')", f"read('{box.home}/.ssh/key')"],
             *options, "--log", box.outside / "log")
    records = [(record["kind"], record["target"], record["rule"] and record["rule"]["text"])
               for record in read_log(box.outside / "log")
               if record["target"].startswith(("/media/", "/usr/new"))]
    assert records == [
        ("read", f"{box.workspace}/.env", 'deny_read "**/.env"'),
        ("read", f"{box.outside}/file", None),
        ("write", "/usr/new", None),
        ("read", f"{box.home}/.ssh/key", 'deny_read "~/.ssh"'),
    ]


def test_summary_names_the_path_the_rule_and_the_next_step(box):
    box.write(".env", "secret")
    options = box.policy(DENY_DOTENV)
    script = f"cat .env 2>/dev/null; touch {box.outside}/new 2>/dev/null"
    summary = box.sh(script, *options).stderr
    assert f"{box.workspace}/.env" in summary and f"{options[1]}:2" in summary
    assert f"{box.outside}/new" in summary and "allow_write" in summary
    notice = box.sh(script + "; true", *options).stderr
    assert f"{box.outside}/new" in notice and ".env" not in notice
