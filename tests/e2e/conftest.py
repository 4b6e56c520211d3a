"""Gives each test a `box`, run as an unprivileged user at the machine's own Landlock ABI.

Mark a test `every_abi` to run it at ABI 2 as well, or `every_setup` to also run both as root.
The `backend` mark and backends.py choose the backends.
"""
import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from backends import ENFORCEMENT, check_row
from servers import internet  # noqa: F401
from terminals import terminal  # noqa: F401


def reset_signals():
    """`nohup`, `&` and some CI runners ignore or block signals, and every command would inherit that."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # Python ignores these two itself, and restores them for its children.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


harness.gain_capabilities()
reset_signals()
os.umask(0o022)


def pytest_configure(config):
    config.addinivalue_line("markers", "backend(NAME...): run on these backends")
    config.addinivalue_line("markers", "differs(ROW): holds only with namespaces, as the manual says")
    config.addinivalue_line("markers", "once: not about enforcement, so not repeated on the other backend")
    config.addinivalue_line("markers", "every_abi: also run at Landlock ABI 2")
    config.addinivalue_line("markers", "every_setup: also run as root, and at Landlock ABI 2")


def add_backends(test, setups):
    """Without the `backend` mark, Landlock gets the usual setup, and the least usual that the test itself
    asks for."""
    if mark := test.get_closest_marker("backend"):
        return [(*setup, backend) for setup in setups for backend in mark.args]
    if mark := test.get_closest_marker("differs"):
        check_row(*mark.args)
        return [(*setup, "namespaces") for setup in setups]
    if test.path.name not in ENFORCEMENT or test.get_closest_marker("once"):
        return [(*setup, harness.DEFAULT_BACKEND) for setup in setups]
    asks = any(mark.name.startswith("every_") for mark in test.own_markers)
    repeated = dict.fromkeys([setups[0], setups[-1 if asks else 0]])
    return [(*setup, "namespaces") for setup in setups] + [(*setup, "landlock") for setup in repeated]


def name_setup(setup):
    user, abi, backend = setup
    return f"{user}-abi{abi or harness.LANDLOCK_ABI}" + ("-landlock" if backend == "landlock" else "")


def pytest_generate_tests(metafunc):
    if "box" not in metafunc.fixturenames:
        return
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    users = ["user", "root"] if "every_setup" in marks and harness.IS_ROOT else ["user"]
    abis = [None, 2] if marks & {"every_abi", "every_setup"} and harness.LANDLOCK_ABI > 2 else [None]
    setups = add_backends(metafunc.definition, [(user, abi) for user in users for abi in abis])
    if setups != [("user", None, harness.DEFAULT_BACKEND)]:
        metafunc.parametrize("box", setups, indirect=True, ids=name_setup)


@contextlib.contextmanager
def time_limit(seconds):
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@pytest.fixture
def box(request):
    storage = Path(tempfile.mkdtemp(prefix="wardcell-test-"))
    try:
        with time_limit(5 * harness.PATIENCE), harness.own_namespaces():
            made = harness.Box(storage, *getattr(request, "param", ("user", None)))
            yield made
            made.close()
    finally:
        subprocess.run(["rm", "-rf", "--one-file-system", storage], check=True)
