"""Does seeded random file operations in the current directory, and prints each result and the final tree.

It takes the seed and the number of operations as arguments.
"""
import ctypes
import errno
import fcntl
import os
import random
import socket
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random(int(sys.argv[1]))
NAMES = ["a", "b", "c", "d", "e f", "x (deleted)"]
OPEN_FLAGS = [os.O_CREAT] * 4 + [
    os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_DIRECTORY, os.O_NOFOLLOW, os.O_PATH, os.O_TMPFILE, os.O_CLOEXEC,
    os.O_SYNC, os.O_NOATIME]
root = os.getcwd()
files = [os.dup2(os.open(".", os.O_RDONLY), number) for number in range(100, 106)]


def call(function, *arguments):
    result = getattr(libc, function)(*[a.encode() if isinstance(a, str) else a for a in arguments])
    if result < 0:
        raise OSError(ctypes.get_errno(), function)
    return result


def some(*choices):
    return chance.choice(choices)


def file():
    return some(*files * 4, 999)


def directory():
    return some(-100, -100, -100, file())


def link_text():
    """Never leads upwards, so that no operation leaves the tree."""
    names = [some(*NAMES * 6, ".", "n" * 300) for _ in range(some(1, 1, 1, 1, 2, 2, 3))]
    return some(*[""] * 8, root + "/") + some("/", "/", "//").join(names) + some(*[""] * 9, "/", "/.")


def path():
    return some(*[link_text() for _ in range(20)], "", None, "p" * 5000,
                f"/dev/fd/{file()}/{some(*NAMES)}", f"/proc/self/cwd/{some(*NAMES)}",
                f"{root}/../{os.path.basename(root)}/{some(*NAMES)}", f"{root}/plain/..")


def subject():
    """A path for a call that follows links."""
    return some(*[path() for _ in range(9)], f"/proc/self/fd/{file()}")


def mode():
    return some(0o777, 0o755, 0o700, 0o777, 0o755, 0o1777, 0o2750, 0o644, 0o500)


def at_flags():
    return some(0, 0, 0, 0x100, 0x1000, 0x1100, 0x8000)


def times():
    return some(None, (ctypes.c_long * 4)(1, some(0, 0, (1 << 30) - 2, -1), 2, some(0, (1 << 30) - 2)))


def open_file(*arguments):
    opened = call("openat", *arguments)
    status, flags = os.fstat(opened), fcntl.fcntl(opened, fcntl.F_GETFL)
    facts = oct(status.st_mode), status.st_nlink, oct(flags), os.get_inheritable(opened), opened
    if stat.S_ISREG(status.st_mode) and flags & os.O_ACCMODE in (os.O_WRONLY, os.O_RDWR):
        os.write(opened, b"data")
    os.dup2(opened, some(*files))
    os.close(opened)
    return facts


def bind(name):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name[:100])
        return server.getsockname()


def attribute():
    return some("user.a", "user.a", "user.a", "")


def get_attribute(name):
    value = ctypes.create_string_buffer(8)
    return call("getxattr", name, attribute(), value, some(0, 1, 8)), value.raw


def rename(*arguments):
    """The guard moves no directory that it cannot look into, so all are made searchable first."""
    for parent, names, _ in os.walk(root):
        for name in names:
            status = os.lstat(inner := f"{parent}/{name}")
            if stat.S_ISDIR(status.st_mode):
                os.chmod(inner, status.st_mode | 0o100)
    return call(*arguments)


def choose_open():
    flags = some(0, 1, 2) | os.O_NONBLOCK
    for flag in chance.sample(OPEN_FLAGS, some(0, 1, 1, 2, 3)):
        flags |= flag
    return open_file, directory(), subject(), flags, mode()


OPERATIONS = [choose_open] * 6 + [
    lambda: (call, "mkdirat", directory(), path(), mode()),
    lambda: (call, "mkdir", path(), mode()),
    lambda: (call, "mknodat", directory(), path(), some(0, stat.S_IFIFO, stat.S_IFDIR, 0o170000) | 0o666, 0),
    lambda: (call, "symlinkat", link_text(), directory(), path()),
    lambda: (call, "linkat", directory(), path(), directory(), path(), some(0, 0, 0x400, 0x400, 1)),
    lambda: (call, "linkat", -100, subject(), -100, path(), 0x400),
    lambda: (call, "link", path(), path()),
    lambda: (call, "unlinkat", directory(), path(), some(0, 0, 0x200, 0x200, 1)),
    lambda: (call, "unlink", path()),
    lambda: (call, "rmdir", path()),
    lambda: (rename, "rename", path(), path()),
    lambda: (rename, "renameat2", directory(), path(), directory(), path(), some(0, 1, 2, 2, 3)),
    lambda: (call, "truncate", subject(), ctypes.c_long(some(0, 2, 100, -1))),
    lambda: (call, "chmod", subject(), mode() | 0o700),
    lambda: (call, "fchmod", file(), mode() | 0o700),
    lambda: (call, "fchownat", directory(), path(), some(-1, os.getuid()), -1, at_flags()),
    lambda: (call, "fchown", file(), -1, os.getgid()),
    lambda: (call, "utimensat", directory(), path() or "", times(), at_flags()),
    lambda: (call, "futimens", file(), times()),
    lambda: (call, some("setxattr", "lsetxattr"), path(), attribute(), "abc", 3, some(0, 0, 1, 2, 4)),
    lambda: (call, "fsetxattr", file(), attribute(), "de", 2, 0),
    lambda: (call, "fremovexattr", file(), attribute()),
    lambda: (call, some("removexattr", "lremovexattr"), path(), attribute()),
    lambda: (get_attribute, subject()),
    lambda: (bind, link_text()),
    lambda: (os.umask, some(0, 0o022, 0o027, 0o077)),
    lambda: (os.chdir, some(root, root, root, link_text())),
]


def print_tree(top):
    os.chmod(top, 0o700)
    for entry in sorted(os.scandir(top), key=lambda entry: entry.name):
        status = entry.stat(follow_symlinks=False)
        print(entry.path, oct(status.st_mode), status.st_nlink, status.st_mtime == 2,
              os.readlink(entry) if entry.is_symlink() else os.listxattr(entry),
              entry.is_file(follow_symlinks=False) and status.st_size)
        if entry.is_dir(follow_symlinks=False):
            print_tree(entry.path)


os.mkdir("plain")
for _ in range(int(sys.argv[2])):
    function, *arguments = some(*OPERATIONS)()
    try:
        outcome = function(*arguments)
    except OSError as error:
        outcome = errno.errorcode[error.errno]
    shown = [str(a)[:60] if isinstance(a, (str, int)) or a is None else bytes(a).hex() for a in arguments]
    print(function.__name__, shown, "->", outcome)
print_tree(root)
