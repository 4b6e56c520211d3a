"""Terminals, signals, exit status and lifetime behave as they do outside."""
import fcntl
import os
import select
import signal
import subprocess
import termios

import pytest

from harness import PATIENCE, PYTHON, find_init, wait_until
from terminals import write_script

pytestmark = pytest.mark.every_setup

# As a job of its own, and sharing a process group with a pipeline or with a calling script.
JOBS = ["$W {}", "$W {} | cat", "bash -c '$W {}; exit $?'"]


@pytest.mark.parametrize("job", JOBS)
def test_size_suspend_and_interrupt(box, terminal, job):
    command = write_script(
        box,
        """
def size(*_): os.write(1, b"size %d %d\\n" % tuple(os.get_terminal_size(0)))
def interrupted(*_): os.write(2, b"interrupted\\n"); time.sleep(0.05); sys.exit()
signal.signal(signal.SIGWINCH, size)
signal.signal(signal.SIGINT, interrupted)
size()
for line in sys.stdin: print("got", line.upper())
""",
    )
    terminal.enter(job.format(command), "size 200 24")
    terminal.wait_until_idle()
    terminal.resize(30, 90)
    terminal.expect("size 90 30")
    for word in ("one", "two"):
        terminal.type("\x1a")
        terminal.expect(r"Stopped[^>]*outer> |Stopped.*\s+outer> ")
        terminal.wait_until_idle()
        terminal.enter("fg", "job.py")
        terminal.enter(word, "got " + word.upper())
        terminal.wait_until_idle()
    terminal.type("\x03")
    assert terminal.expect("outer> ").count("interrupted") == 1


@pytest.mark.parametrize("job", ["{}", "bash -c '{}'"])
def test_interrupt_gives_130_and_ends_a_loop(box, terminal, job):
    box.write("job.sh", "echo $((6*7)); exec sleep 600")
    terminal.enter(job.format("for round in 1 2; do $W sh job.sh; done"), "42")
    terminal.wait_until_idle()
    terminal.type("\x03")
    terminal.expect("outer> ")
    terminal.enter("echo status $?", "status 130")


def test_background_job_stops_for_input(terminal):
    terminal.enter("set -b; $W sh -c 'read line; echo got $line' &", "Stopped")
    terminal.enter("fg", r"fg\s[\s\S]*read line")
    terminal.enter("it", "got it")


@pytest.mark.parametrize("job", [JOBS[0], JOBS[2]])
def test_interactive_shell_with_job_control(terminal, job):
    assert "job control" not in terminal.enter(job.format("bash --norc --noediting -i"), r"bash-[\d.]+[$#] ")
    terminal.enter("PS1=$WARDCELL'inner> '; tty", r"/dev/\w+[\s\S]*1inner> ")
    terminal.enter("sh -c 'echo $((6*7)); read line; echo got $line; exec sleep 600'", "42")
    terminal.type("\x1a")
    terminal.expect(r"Stopped[\s\S]*1inner> ")
    terminal.enter("fg", "read line")
    terminal.enter("it", "got it")
    terminal.type("\x03")
    terminal.expect("1inner> ")
    terminal.enter("exit 7", "outer> ")
    terminal.enter("echo status $?", "status 7")


def test_a_script_gets_its_terminal_back(terminal):
    terminal.enter("sh -c '$W bash --norc -ic true; echo $((6*7)); read line; echo got $line'", "42")
    terminal.enter("it", "got it")


def test_input_cannot_be_pushed(box, terminal):
    for request in (
        termios.TIOCSTI,
        termios.TIOCSTI | 1 << 32,
        termios.TIOCLINUX,
        termios.TIOCLINUX | 7 << 40,
    ):
        assert "EPERM" in terminal.enter(f"$W {box.programs}/call ioctl 0 {request} z", "outer> ")
    assert "ok" in terminal.enter(f"$W {box.programs}/call ioctl 0 {termios.TIOCGPGRP} room", "outer> ")


def test_stopping_does_not_escape_the_timeout(box, terminal):
    terminal.type(
        f"sh -c '{box.executable} run --timeout 0.2 -- sh -c \"kill -STOP \\$\\$\"; echo status $?'\n"
    )
    terminal.expect("status 124")


@pytest.mark.parametrize("name", ["SIGTSTP", "SIGUSR1"])
def test_a_traced_stop_only_stops_the_launcher(box, terminal, name):
    """A command that asks its parent to trace it stops at any signal, which must not reach the launcher."""
    trace_me = "import ctypes; assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0"
    command = write_script(box, f"{trace_me}; os.kill(os.getpid(), signal.{name})")
    stop = signal.SIGTSTP if name == "SIGTSTP" else signal.SIGSTOP
    assert f"status {128 + stop}" in terminal.enter(f"$W {command}; echo status $?", r"status \d+\s")


def test_signalling_the_group_hits_nothing_outside(box):
    inside = "sleep 600 & trap 'echo inside hit' TERM; kill 0; wait $!; echo child $?"
    result = box.host(
        "sh",
        "-c",
        'trap "echo outside hit" TERM; "$0" run -- sh -c "$1"; echo done',
        box.executable,
        inside,
        start_new_session=True,
    )
    assert result.stdout == "inside hit\nchild 143\ndone\n"


def start_counter(box, **settings):
    run = box.start_run(
        PYTHON,
        "-uc",
        """
import signal
wanted = {signal.SIGTERM, signal.SIGHUP, signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready")
while True: print(int(signal.sigwait(wanted)))
""",
        **settings,
    )
    assert run.stdout.readline() == "ready\n"
    return run


def test_signals_are_forwarded_once(box):
    run = start_counter(box, start_new_session=True)
    for send in (os.kill, os.killpg):
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGRTMIN, signal.SIGRTMIN + 1):
            send(run.pid, number)
            assert int(run.stdout.readline()) == number


def test_killing_the_launcher_ends_everything(box):
    run = box.start_run("sh", "-c", "setsid sleep 600 & echo ready; wait")
    assert run.stdout.readline() == "ready\n"
    run.kill()
    assert run.communicate(timeout=PATIENCE)[0] == ""


def test_killing_init_ends_everything(box):
    run = box.start_run("sh", "-c", "setsid sleep 600 & echo ready; wait")
    assert run.stdout.readline() == "ready\n"
    os.kill(find_init(run.pid), signal.SIGKILL)
    assert "first process died" in run.communicate(timeout=PATIENCE)[1]
    assert run.returncode != 0


def test_a_detached_child_ends_with_the_command(box):
    result = box.sh(
        "setsid sh -c 'touch detached; exec sleep 600' & until [ -e detached ]; do :; done; echo bye"
    )
    assert (result.returncode, result.stdout) == (0, "bye\n")


def test_no_zombie_is_left_to_a_containers_first_process(box):
    """That process, here Python, reaps only its own child."""
    script = f"""
import os, subprocess
status = subprocess.call(["{box.executable}", "run", "--", "sh", "-c", "sleep 600 & exit 3"])
os.environ["HTTPS_PROXY"] = "unusable://proxy"
unplanned = subprocess.call(["{box.executable}", "run", "--tcp", "a.test:1", "--", "true"])
print(status, unplanned, [name for name in os.listdir("/proc") if name.isdigit()])
"""
    container = ["unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", *box.container]
    box.container = []
    assert box.host(*container, PYTHON, "-c", script).stdout == "3 125 ['1']\n"


def test_the_command_keeps_the_callers_processors(box):
    every = sorted(os.sched_getaffinity(0))
    for allowed in (every, every[-1:]):
        result = box.python(
            "import os; print(sorted(os.sched_getaffinity(0)))",
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        assert result.stdout == f"{allowed}\n"


def test_closing_output_is_seen_before_the_end(box):
    run = box.start_run("sh", "-c", "echo last; exec >&-; read go", stdin=subprocess.PIPE)
    wait_until(lambda: select.select([run.stdout], [], [], 0)[0])
    assert run.stdout.read() == "last\n"
    assert run.poll() is None


def test_only_standard_descriptors_are_inherited(box):
    with open(box.write(box.outside / "file", "secret\n")) as file:
        command = ["sh", "-c", "ls /proc/$$/fd"]
        assert str(file.fileno()) in box.host(*command, pass_fds=[file.fileno()]).stdout.split()
        assert box.run(*command, pass_fds=[file.fileno()]).stdout.split() == ["0", "1", "2"]
    assert box.run(*command, preexec_fn=lambda: os.close(0)).stdout.split() == ["1", "2"]


def test_a_lock_is_held_for_the_run_and_no_longer(box):
    path = box.write(box.outside / "lock")
    for _ in range(5):
        with open(path) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            run = box.start_run("cat", stdin=subprocess.PIPE, pass_fds=[lock.fileno()])
        with open(path) as lock:
            with pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            run.stdin.close()
            assert run.wait() == 0
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_exit_status(box):
    box.write("plain", "echo no\n")
    assert box.sh("exit 42").returncode == 42
    assert box.sh("kill -SEGV $$").returncode == 128 + signal.SIGSEGV
    assert box.run("./plain").returncode == 126
    assert box.run("no-such-program").returncode == 127
    assert box.sh("sleep 600", "--timeout", "0.05").returncode == 124
    assert box.sh("exit 3", "--timeout", "31536000").returncode == 3
    for bad in ("0", "-1", "soon", "nan", "1e3", "", "31536001"):
        assert box.sh("true", "--timeout", bad).returncode == 125


def test_signal_settings_and_umask_are_kept(box):
    def change():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        os.umask(0o027)

    command = ["grep", "-E", "Sig(Blk|Ign)|Umask", "/proc/self/status"]
    assert box.run(*command, preexec_fn=change).stdout == box.host(*command, preexec_fn=change).stdout
