"""Init starts while the launcher still loads the policy, and waits for the plan."""
import errno
import os
import signal
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until


@pytest.fixture(autouse=True)
def only_with_namespaces(box):
    box.env["WARDCELL_BACKEND"] = "namespaces"


def child_named(parent, name):
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return next((int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n"), None)


def start_slowly(box, script):
    """Holds the launcher up at the start of loading. Returns strace's process, and the launcher's id."""
    delay = ["-o", "/dev/null", "-e", "trace=getcwd", "-e", "inject=getcwd:delay_enter=700000:when=1"]
    tracer = box.start("strace", *delay, "setsid", box.executable, "run", "--", "sh", "-c", script)
    launcher = wait_until(lambda: child_named(tracer.pid, "wardcell"))
    wait_until(lambda: child_named(launcher, "wardcell-init"))
    return tracer, launcher


def test_init_ends_with_a_launcher_that_is_killed_while_loading(box):
    tracer, launcher = start_slowly(box, "echo ran")
    os.kill(launcher, signal.SIGKILL)
    assert tracer.communicate(timeout=PATIENCE)[0] == ""


def test_a_signal_to_the_group_while_loading_does_not_swallow_the_next(box):
    script = "trap 'echo resized; exit' WINCH; echo ready; while :; do sleep 0.01; done"
    tracer, launcher = start_slowly(box, script)
    os.killpg(launcher, signal.SIGWINCH)
    assert tracer.stdout.readline() == "ready\n"
    os.kill(launcher, signal.SIGWINCH)
    assert tracer.communicate(timeout=PATIENCE)[0] == "resized\n"


def test_a_fault_in_the_policy_is_all_that_is_reported(box):
    arguments = ["run", *box.policy("fs { allow_reed [] }"), "--", "echo", "ran"]
    plain = box.wardcell(*arguments)
    assert (plain.returncode, plain.stdout) == (125, "") and "allow_reed" in plain.stderr
    assert "wardcell-init" not in plain.stderr
    for call in ("clone", "unshare"):
        assert box.without(call, errno.EPERM, *arguments).stderr == plain.stderr
        assert box.without(call, errno.EPERM, "run", "--", "true").stderr.count("--backend landlock") == 1
