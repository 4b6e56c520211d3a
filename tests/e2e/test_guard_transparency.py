"""Programs cannot tell that the guard performs their calls, and gain nothing from it."""
import contextlib
import itertools
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from attempts import DENY_DOTENV, PRELUDE, expect, inside, race
from harness import PATIENCE, PYTHON, mount

SEEDS = int(os.environ.get("WARDCELL_TEST_SEEDS", "2"))


@pytest.fixture
def guarded(box):
    return box.policy(DENY_DOTENV)


# The verdicts go to a file of their own, since the tests' threads print in between.
CPYTHON_TESTS = """
import sys, unittest
with open(sys.argv[1], "w") as verdicts:
    runner = unittest.TextTestRunner(verdicts, descriptions=False, verbosity=2)
    runner.run(unittest.defaultTestLoader.loadTestsFromNames(["test.test_os", "test.test_posix"]))
"""


@pytest.mark.once
def test_cpython_gives_the_same_verdicts(box):
    def start(name, *options):
        directory = box.mkdir(box.outside / name)
        return box.start_run("env", "-C", directory, PYTHON, "-c", CPYTHON_TESTS, directory / "verdicts",
                             options=["-p", "none", "--write", directory, *options],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def verdicts(name):
        text = (box.outside / name / "verdicts").read_text()
        assert re.search(r"^Ran \d+ tests", text, re.MULTILINE)
        return re.findall(r"\((test\.test_\S+)\).* \.\.\. (ok|skipped|FAIL|ERROR)", text)

    for process in [start("plain"), start("guarded", *box.policy(DENY_DOTENV))]:
        process.wait(PATIENCE * 2)
    assert verdicts("guarded") == verdicts("plain")
    assert [verdict for _, verdict in verdicts("guarded")].count("ok") > 350


@pytest.mark.every_abi
@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_operations_end_as_they_do_outside(box, guarded, seed):
    script = (Path(__file__).parent / "file_operations.py").read_text()
    steps = 2500 if box.backend == "namespaces" else 500
    command = [PYTHON, "-c", script, seed + 1000 * (box.abi == 2), steps]
    native = box.host(*command, cwd=box.mkdir("tree")).stdout
    box.host("rm", "-rf", "tree")
    # Logging takes every open the long way round.
    logging = ["--log", box.outside / "log"] if seed % 2 else []
    # That fragment would keep the working directory from being renamed.
    options = ["-w", box.workspace, "--without", "editor-files", *guarded, *logging]
    result = box.run(*command, options=options, cwd=box.mkdir("tree"))
    assert result.returncode == 0, result.stderr
    for step, lines in enumerate(zip(result.stdout.splitlines(), native.splitlines(), strict=True)):
        assert lines[0] == lines[1], f"step {step}:\n{lines[0]}\n{lines[1]}"
    assert native.count("-> 0") > steps // 17


def test_a_path_goes_on_from_a_directory_only(box, guarded):
    box.write("file", "text")
    box.link("loop", "loop")
    setup = "here, file, loop = (os.open(n, os.O_PATH | os.O_NOFOLLOW) for n in ('.', 'file', 'loop'))"
    expect(box, {
        "os.symlink('file', 'a', dir_fd=here)": "ok",
        "os.symlink('file', 'b', dir_fd=loop)": "ENOTDIR",
        "os.link('file', f'/proc/self/fd/{here}/c')": "ok",
        "os.link('file', f'/proc/self/fd/{file}/d')": "ENOTDIR",
        "os.link('file', f'/proc/self/fd/{loop}/e')": "ENOTDIR",
    }, *guarded, setup=setup)


def test_a_directory_moves_only_if_it_can_be_searched(box, guarded):
    setup = "os.mkdir('open', 0o700); os.mkdir('closed', 0o600)"
    expect(box, {"os.rename('open', 'a')": "ok", "os.rename('closed', 'b')": "EACCES"}, *guarded, setup=setup)


@pytest.mark.every_setup
@pytest.mark.differs("Becoming not dumpable")
def test_program_that_is_not_dumpable(box, guarded):
    expect(box, {
        "write('file'); os.chmod('file', 0o600); os.fchmod(os.open('file', os.O_RDONLY), 0o644)": "ok",
        "os.mkdir('made', dir_fd=os.open('.', os.O_RDONLY))": "ok",
        "assert read('/dev/fd/%d' % os.open('file', os.O_RDONLY)) == 'changed'": "ok",
        "read('/proc/self/maps'); read('/proc/self/cwd/file')": "ok",
        "write('.env')": "EACCES",
    }, *guarded, setup="checked(libc.prctl(4, 0, 0, 0, 0))")
    result = box.sh("ssh-keygen -qt ed25519 -N '' -f key && "
                    "ssh-agent -a agent sh -c 'ssh-add key; ssh-add -l'", *guarded)
    assert "ED25519" in result.stdout, result


@pytest.mark.every_abi
def test_threads_are_served_as_themselves(box, guarded):
    inside(box, """
def work(name, own_state):
    # A container's filter forbids this call.
    if own_state := own_state and libc.unshare(0x200 | 0x400) == 0:
        os.umask(0o077)
    for turn in range(100):
        os.mkdir(f"{name}-{turn}")
        directory = os.open(f"{name}-{turn}", os.O_RDONLY)
        file = os.open("file", os.O_WRONLY | os.O_CREAT, 0o666, dir_fd=directory)
        assert os.stat(f"{name}-{turn}/file").st_mode & 0o777 == (0o600 if own_state else 0o644)
        os.fchmod(file, 0o640)
        assert os.fstat(file).st_mode & 0o777 == 0o640
        os.close(file), os.close(directory)
    assert read("/proc/thread-self/stat").split()[0] == str(threading.get_native_id())
    assert read("/proc/self/stat").split()[0] == str(os.getpid())

from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(8).map(work, range(8), [False] * 7 + [True]))
""", *guarded)


@pytest.mark.every_abi
def test_blocked_opens_hold_up_no_other(box, guarded):
    inside(box, """
heard = []
for number in range(40):
    os.mkfifo(str(number))
readers = [threading.Thread(target=lambda name: heard.append(read(name)), args=[str(n)]) for n in range(40)]
for reader in readers:
    reader.start()
time.sleep(0.1)
write("plain")
assert not heard
for number in reversed(range(40)):
    write(str(number), str(number))
for reader in readers:
    reader.join()
assert sorted(map(int, heard)) == list(range(40))
""", *guarded)


@pytest.mark.parametrize("flags", ["os.O_RDONLY", "os.O_WRONLY"])
def test_signal_interrupts_a_blocked_open(box, guarded, flags):
    inside(box, f"""
os.mkfifo("pipe")
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
assert attempt("checked(libc.open(b'pipe', {flags}))") == "EINTR"

signal.siginterrupt(signal.SIGALRM, False)
peer = subprocess.Popen(["sh", "-c", "sleep 0.2; exec 3<>pipe; exec sleep 60"])
os.close(checked(libc.open(b"pipe", {flags})))
signal.setitimer(signal.ITIMER_REAL, 0)
peer.kill(), peer.wait()
""", *guarded)


def test_blocked_caller_can_be_stopped_and_killed(box, guarded):
    inside(box, """
os.mkfifo("pipe")
def has_reader():
    return attempt("os.close(os.open('pipe', os.O_WRONLY | os.O_NONBLOCK))") == "ok"
for ending in (signal.SIGSTOP, signal.SIGKILL):
    reader = subprocess.Popen(["cat", "pipe"])
    time.sleep(0.1)
    reader.send_signal(ending)
    os.waitpid(reader.pid, os.WUNTRACED)
    time.sleep(0.1)
    wait_until(lambda: not has_reader())
""", *guarded)


def test_call_happens_once_under_signals(box):
    assert race(box, "signals", 1000) == (1000, 0, 0)


def test_stopping_the_guard_only_delays_calls(box, guarded):
    process = box.start_run(PYTHON, "-c", """import os
print(flush=True)
files = (os.open("/dev/null", os.O_RDONLY) for _ in range(3000))
print({os.close(file) or file for file in files})""", options=guarded)
    process.stdout.readline()
    init = os.pidfd_open(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()))
    with contextlib.suppress(ProcessLookupError):
        for turn in itertools.cycle([signal.SIGSTOP, signal.SIGCONT]):
            signal.pidfd_send_signal(init, turn)
            time.sleep(0.0002)
    os.close(init)
    assert process.communicate()[0] == "{3}\n"


def test_processor_affinity_stays_the_callers(box, guarded):
    inside(box, """
everywhere = os.sched_getaffinity(0)
for allowed in (everywhere, {min(everywhere)}, {max(everywhere)}, everywhere):
    os.sched_setaffinity(0, allowed)
    for _ in range(200):
        os.close(os.open("/dev/null", os.O_RDONLY))
        assert os.sched_getaffinity(0) == allowed
""", *guarded)


def test_guard_keeps_no_writer_open(box):
    assert race(box, "close", 3000, "") == (3000, 0, 0)


def test_caller_out_of_descriptors_changes_nothing(box, guarded):
    box.write("file", "content")
    expect(box, {
        "os.open('new', os.O_WRONLY | os.O_CREAT | os.O_EXCL)": "EMFILE",
        "os.open('file', os.O_WRONLY | os.O_TRUNC)": "EMFILE",
        "os.open('file', os.O_RDONLY)": "EMFILE",
        "os.close(5); assert read('file') == 'content' and os.listdir() == ['file']": "ok",
        "assert os.open('new', os.O_WRONLY | os.O_CREAT | os.O_EXCL) == 5": "ok",
    }, *guarded, setup="""import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
while attempt("os.dup(0)") == "ok": pass""")


@pytest.mark.every_abi
def test_state_is_the_callers(box, guarded):
    is_nobody = box.uid == int(Path("/proc/sys/kernel/overflowuid").read_text())
    expect(box, {
        "assert read('/proc/self/stat').split()[0] == str(os.getpid())": "ok",
        "assert read('/proc/mounts') == read('/proc/self/mounts')": "ok",
        "write('/proc/self/comm', 'renamed'); assert read('/proc/self/comm') == 'renamed\\n'":
            "EROFS" if is_nobody else "ok",
        "assert subprocess.check_output(['cat', '/dev/stdin'], input=b'piped') == b'piped'": "ok",
        "assert subprocess.check_output(['bash', '-c', 'cat <(echo 1) > /dev/stdout']) == b'1\\n'": "ok",
        "read('/dev/fd/77')": "ENOENT",
        "file = os.memfd_create('a/.env'); write(f'/dev/fd/{file}'); os.fchmod(file, 0o600)": "ok",
        "os.umask(0o027); write('masked'); assert os.stat('masked').st_mode & 0o777 == 0o640": "ok",
        "os.symlink('nowhere', 'link'); os.open('link', os.O_WRONLY | os.O_CREAT | os.O_EXCL)": "EEXIST",
        "os.open('link', os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW)": "ELOOP",
        "file = os.open('.', os.O_RDWR | os.O_TMPFILE); os.write(file, b'unnamed')": "ok",
        "checked(libc.linkat(0, b'/dev/fd/%d' % file, AT_FDCWD, b'.env', AT_SYMLINK_FOLLOW))": "EACCES",
        "checked(libc.linkat(0, b'/dev/fd/%d' % file, AT_FDCWD, b'named', AT_SYMLINK_FOLLOW))": "ok",
        "assert read('named') == 'unnamed'": "ok",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))": "ok",
        "os.truncate('named', 999)": "ok",
        "os.truncate('named', 1000)": "EFBIG",
    }, *guarded)


def test_terminal_is_the_callers(box, guarded):
    assert inside(box, """
assert attempt("write('/dev/tty')") == "ENXIO"
child, terminal = os.forkpty()
if child == 0:
    write("/dev/tty", "inner")
    os._exit(0)
print(os.read(terminal, 100).decode())
""", *guarded, start_new_session=True) == "inner\n"
    box.write("probe.py", PRELUDE + """
write('/dev/tty', 'outer')
if os.fork() == 0:
    os.setsid()
    print(attempt("write('/dev/tty')"))
else:
    os.wait()""")
    command = f"{box.executable} run {' '.join(guarded)} -- {PYTHON} probe.py"
    assert box.host("script", "-qec", command, "/dev/null").stdout.split() == ["outerENXIO"]


@pytest.mark.every_setup
def test_guard_does_not_open_its_own_entries(box, guarded):
    routes = ["read('/proc/{0}/environ')", "os.open('/proc/{0}/mem', os.O_RDONLY)", "read('/proc/{0}/maps')",
              "os.listdir('/proc/{0}/fd')", "os.open('/proc/{0}/exe', os.O_RDONLY)",
              "os.listdir('/proc/{0}/root/usr')", "os.open('/proc/self/../{0}/task/{0}/mem', os.O_RDONLY)",
              "os.open('mem', os.O_RDONLY, dir_fd=os.open('/proc/{0}', os.O_PATH))",
              "read('/dev/fd/%d' % os.open('/proc/{0}/maps', os.O_PATH))",
              "os.symlink('/proc/{0}/maps', 'link{0}'); read('link{0}')"]
    # Init's threads have entries that a listing of /proc leaves out.
    setup = """
init, own = os.getppid(), os.getpid()
thread = next(n for n in range(init + 1, init + 9999) if os.path.exists(f"/proc/{init}/task/{n}"))"""
    expect(box, {f'exec(f"{route.format(task)}")': outcome for route in routes
                 for task, outcome in (("{init}", "EACCES"), ("{thread}", "EACCES"), ("{own}", "ok"))},
           *guarded, setup=setup)


@pytest.mark.differs("Becoming not dumpable")
def test_guard_does_not_lend_its_right_to_trace(box, guarded):
    setup = """
def start(dumpable):
    ready, announce = os.pipe()
    if (child := os.fork()) == 0:
        libc.prctl(4, dumpable, 0, 0, 0), os.write(announce, b"1"), time.sleep(60)
    os.read(ready, 1)
    return child
closed, opened = start(0), start(1)
def as_sibling(path):
    assert subprocess.run(["sh", "-c", f": <{path}"], stderr=subprocess.DEVNULL).returncode == 0
"""
    routes = ["read(f'/proc/{%s}/maps')", "os.listdir(f'/proc/{%s}/cwd')",
              "os.open(f'/proc/{%s}/mem', os.O_RDONLY)", "os.open(f'/proc/{%s}/exe', os.O_RDONLY)"]
    expected = {route % name: outcome for route in routes
                for name, outcome in (("closed", "EACCES"), ("opened", "ok"))}
    expected |= {"as_sibling(f'/proc/{opened}/mem')": "false", "as_sibling(f'/proc/{opened}/maps')": "ok"}
    expect(box, expected, *guarded, setup=setup)


def test_another_proc_in_a_granted_tree_is_closed(box, guarded):
    mount("/proc", box.mkdir("jail/proc"))
    box.write("jail/file")
    expect(box, {"read('jail/proc/self/maps')": "EACCES", "read('jail/proc/version')": "EACCES",
                 "read('jail/file')": "ok"}, *guarded)


def test_path_longer_than_the_kernel_can_name_is_refused(box, guarded):
    expect(box, {
        "for _ in range(16): os.mkdir('n' * 250); os.chdir('n' * 250)": "ok",
        "write('file'); os.mkdir('n' * 250); os.chdir('n' * 250)": "ok",
        "write('.env')": "ENAMETOOLONG",
        "os.chdir('..'); os.rmdir('n' * 250)": "ok",
    }, *guarded)


@pytest.mark.every_abi
def test_group_signal_reaches_every_member_inside(box):
    assert inside(box, """
member = subprocess.Popen(["sleep", "60"])
stranger = subprocess.Popen(["sleep", "60"], start_new_session=True)
signal.signal(signal.SIGUSR1, lambda *_: print("caught"))
assert attempt("os.kill(0, 1000)") == "EINVAL"
os.kill(0, signal.SIGUSR1)
assert member.wait() == -signal.SIGUSR1 and stranger.poll() is None
""", start_new_session=True) == "caught\n"
