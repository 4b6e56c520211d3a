"""How often a signal makes a guarded call fail with EINTR. Arguments name other builds to compare."""
import subprocess
import sys
import tempfile

from launch import WARDCELL

CALLS = 20000
CHILDREN = 500
PROBE = f"""
import ctypes, errno, os, signal
libc = ctypes.CDLL(None, use_errno=True)
file = os.open("file", os.O_CREAT | os.O_WRONLY)
status = ctypes.create_string_buffer(256)
calls = dict(
    open=lambda: libc.open(b"file", os.O_WRONLY),
    chmod=lambda: libc.chmod(b"file", 0o644),
    fstat=lambda: libc.fstat(file, status),
)
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
for name, call in calls.items():
    interrupted = 0
    for _ in range({CALLS}):
        result = call()
        interrupted += result < 0 and ctypes.get_errno() == errno.EINTR
        if result > 0:
            os.close(result)
    print(name, interrupted, end="  ")
signal.setitimer(signal.ITIMER_REAL, 0)

signal.signal(signal.SIGCHLD, lambda *_: None)
interrupted = 0
for _ in range({CHILDREN}):
    child = os.posix_spawn("/bin/true", ["true"], dict())
    while not os.waitpid(child, os.WNOHANG)[0]:
        interrupted += calls["chmod"]() < 0
print("SIGCHLD", interrupted, end="  ")
"""


def main() -> None:
    print(f"EINTR in {CALLS} calls, under a 1 ms timer whose handler lacks SA_RESTART,")
    print(f"and in a loop of chmod calls while {CHILDREN} children end")
    choices: list[list[str]] = [[], ["--log", "/dev/null"]]
    for options in choices:
        for wardcell in [WARDCELL, *sys.argv[1:]]:
            with tempfile.TemporaryDirectory() as workspace:
                command = [wardcell, "run", "-q", *options, "--", "/usr/bin/python3", "-c", PROBE]
                counts = subprocess.check_output(command, cwd=workspace, text=True)
            print(counts, wardcell, *options)


if __name__ == "__main__":
    main()
