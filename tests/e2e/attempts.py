"""Tries Python statements inside a sandbox, and tells how each ended."""
import json

from harness import PATIENCE

DENY_DOTENV = 'fs { deny_read ["**/.env"] }'

PRELUDE = """
import ctypes, errno, fcntl, json, os, signal, socket, stat, struct, subprocess, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x400, 0x1000

def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result

def syscall(*arguments):
    return checked(libc.syscall(*[ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]))

def read(path):
    with open(path) as file:
        return file.read()

def write(path, text="changed"):
    with open(path, "w") as file:
        file.write(text)

def wait_until(condition):
    while not condition():
        time.sleep(0.002)

def attempt(statement):
    try:
        exec(statement, globals())
    except OSError as error:
        return errno.errorcode[error.errno]
    except AssertionError:
        return "false"
    return "ok"
"""


def inside(box, script, *options, **settings):
    """Runs a script that must succeed, and returns what it printed."""
    result = box.python(PRELUDE + script, *options, **settings)
    assert result.returncode == 0, result.stderr
    return result.stdout


def outcomes(box, statements, *options, setup="", **settings):
    """Returns "ok", "false" or an errno name for each statement."""
    script = f"{setup}\nprint(json.dumps([attempt(s) for s in json.load(sys.stdin)]))"
    return json.loads(inside(box, script, *options, input=json.dumps(list(statements)), **settings))


def expect(box, expected, *options, **settings):
    """Tries the keys of `expected` in order, and compares the outcomes with its values."""
    results = zip(expected, outcomes(box, expected, *options, **settings))
    surprises = [f"{statement}: {result}" for statement, result in results if result != expected[statement]]
    assert not surprises, "\n".join(surprises)


def race(box, kind, tries, rules=DENY_DOTENV):
    """Returns how many tries of tests/programs/race.c were allowed, refused, and got through."""
    box.write("open", "public")
    result = box.run(box.programs / "race", kind, tries, options=["--read", box.programs, *box.policy(rules)],
                     timeout=3 * PATIENCE)
    assert result.returncode == 0, result
    return tuple(map(int, result.stdout.split()))
