"""A scratch machine for one test: a home, a workspace, and namespaces that nothing leaks out of."""
import contextlib
import ctypes
import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from backends import check_row

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARDCELL_BUILD", SOURCE / "build")).resolve()
# Each test mounts its files here, in its own mount namespace. Under /tmp, a sandbox's private /tmp
# would hide them whatever the policy said.
STAGE = Path("/media")
TESTER = 4242
PYTHON = "/usr/bin/python3"
SLOWDOWN = int(os.environ.get("WARDCELL_TEST_SLOWDOWN", "1"))
PATIENCE = 60 * SLOWDOWN
# With "landlock", Wardcell runs under the system call filter of a Docker container.
DEFAULT_BACKEND = os.environ.get("WARDCELL_TEST_BACKEND", "namespaces")

CLONE_FS, CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x200, 0x20000, 0x10000000, 0x40000000
MS_BIND, MS_REC, MS_PRIVATE, MS_SHARED = 0x1000, 0x4000, 0x40000, 0x100000
PR_CAP_AMBIENT, AMBIENT_RAISE, AMBIENT_CLEAR_ALL = 47, 2, 4

libc = ctypes.CDLL(None, use_errno=True)
LANDLOCK_ABI = libc.syscall(444, None, 0, 1)
IS_ROOT = os.getuid() == 0


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def mount(source, target, kind=None, flags=MS_BIND, options=None):
    """Mounts in the test's own namespace; a bind mount by default."""

    def encode(value):
        return value and os.fsencode(value)

    checked(libc.mount(encode(source), encode(target), encode(kind), ctypes.c_ulong(flags), encode(options)))


def mount_link(link, target):
    """Mounts the link itself, which mount() would follow."""
    open_tree, move_mount, at_fdcwd, clone_unfollowed, from_descriptor = 428, 429, -100, 0x101, 4
    tree = libc.syscall(open_tree, at_fdcwd, bytes(link), clone_unfollowed)
    checked(tree)
    checked(libc.syscall(move_mount, tree, b"", at_fdcwd, bytes(target), from_descriptor))
    os.close(tree)


def gain_capabilities():
    """Lets an ordinary user's test run make namespaces and mounts, and lets its children do so too."""
    if "CapEff:\t0000000000000000" not in Path("/proc/self/status").read_text():
        return
    user, group = os.getuid(), os.getgid()
    checked(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET))
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    checked(libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(*[0xFFFFFFFF] * 3)))
    for capability in range(32):
        checked(libc.prctl(PR_CAP_AMBIENT, AMBIENT_RAISE, capability, 0, 0))


@contextlib.contextmanager
def own_namespaces():
    """Moves this thread, and what it starts, into new mount and network namespaces with only `lo`."""
    earlier = [os.open(f"/proc/thread-self/ns/{name}", os.O_RDONLY) for name in ("mnt", "net")]
    directory = os.getcwd()
    checked(libc.unshare(CLONE_NEWNS | CLONE_NEWNET))
    try:
        mount(None, "/", flags=MS_REC | MS_PRIVATE)
        subprocess.run(["/bin/ip", "link", "set", "lo", "up"], check=True)
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
        yield
    finally:
        checked(libc.unshare(CLONE_FS))
        for namespace in earlier:
            checked(libc.setns(namespace, 0))
            os.close(namespace)
        os.chdir(directory)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.005)
    return result


class Box:
    """Runs Wardcell and other programs as one user. Relative paths are in the workspace."""

    def __init__(self, storage, user, abi=None, backend=DEFAULT_BACKEND):
        self.storage = storage
        self.backend = backend
        self.abi = min(abi or LANDLOCK_ABI, LANDLOCK_ABI)
        self.uid, self.gid = (TESTER, TESTER) if IS_ROOT and user == "user" else (os.getuid(), os.getgid())
        self.home, self.workspace, self.outside = STAGE / "home", STAGE / "project", STAGE / "outside"
        self.build = STAGE / "build"
        self.programs = self.build / "tests"  # grant it with --read to run tests/programs inside
        self.executable = self.build / "wardcell"
        self.container = [self.programs / "container"] if backend == "landlock" else []
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        if abi:
            self.env["WARDCELL_LANDLOCK_ABI"] = str(abi)
        if backend == "landlock":
            self.env["WARDCELL_BACKEND"] = backend
        self.started = []
        self.policies = 0

        (storage / "stage/build").mkdir(parents=True)
        mount(BUILD, storage / "stage/build")
        mount(storage / "stage", STAGE, flags=MS_BIND | MS_REC)
        for directory in (self.home, self.workspace, self.outside):
            self.mkdir(directory)
        self._add_account()
        if os.path.isdir("/etc/wardcell"):
            mount("empty", "/etc/wardcell", "tmpfs", 0)

    def _add_account(self):
        accounts = [
            line
            for line in Path("/etc/passwd").read_text().splitlines()
            if line.split(":")[2] != str(self.uid)
        ]
        self.user_name = "tester" if self.uid else "root"
        accounts.append(f"{self.user_name}:x:{self.uid}:{self.gid}::{self.home}:/bin/sh")
        (self.storage / "passwd").write_text("\n".join(accounts) + "\n")
        mount(self.storage / "passwd", "/etc/passwd")

    def differs(self, row, with_namespaces, with_landlock):
        """Chooses by the backend. `row` starts the row of the manual's table that gives the reason."""
        check_row(row)
        return with_landlock if self.backend == "landlock" else with_namespaces

    def private_etc(self):
        """Lets the test create files in /etc. They vanish with it."""
        upper, work = self.storage / "etc", self.storage / "etc-work"
        upper.mkdir()
        work.mkdir()
        shutil.copy("/etc/passwd", upper)
        mount("overlay", "/etc", "overlay", 0, f"lowerdir=/etc,upperdir={upper},workdir={work}")

    def add_address(self, address):
        """Gives the test's own network namespace one more local address."""
        subprocess.run(["/bin/ip", "address", "add", address, "dev", "lo"], check=True)

    def mkdir(self, path):
        path = self.workspace / path
        if not path.is_dir():
            self.mkdir(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.gid)
        return path

    def write(self, path, content="", mode=0o644):
        path = self.workspace / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.chown(path, self.uid, self.gid)
        path.chmod(mode)
        return path

    def link(self, path, target):
        path = self.workspace / path
        self.mkdir(path.parent)
        path.symlink_to(target)
        os.lchown(path, self.uid, self.gid)
        return path

    def policy(self, body, block="fragment"):
        """Writes a fragment or a ceiling with this body, and returns the options that select it."""
        self.policies += 1
        name = f"test-{self.policies}"
        path = self.write(STAGE / "policies" / f"{name}.sbx", f'{block} "{name}" {{\n{body}\n}}\n')
        return ["--ceiling" if block == "ceiling" else "-f", str(path)]

    def ceiling(self, body):
        return self.policy(body, "ceiling")

    def repository(self, path="."):
        """Makes a git repository with one commit."""
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        path = self.write(Path(path) / "README", "hello\n").parent
        self.host("sh", "-c", "git init -q -b main && git add README && git commit -qm first", cwd=path)
        return path

    def _as_user(self, settings):
        """Slower than tests/programs/become.c, but the process is the user's as soon as Popen returns."""
        if self.uid != os.getuid():
            settings.update(user=self.uid, group=self.gid, extra_groups=[])
        elif not IS_ROOT:
            wanted = settings.get("preexec_fn", lambda: None)
            settings["preexec_fn"] = lambda: (
                libc.prctl(PR_CAP_AMBIENT, AMBIENT_CLEAR_ALL, 0, 0, 0),
                wanted(),
            )
        return settings

    def _settings(self, env=None, cwd=None, **settings):
        if "input" not in settings:
            settings.setdefault("stdin", subprocess.DEVNULL)
        if settings.setdefault("text", True):
            settings.setdefault("errors", "surrogateescape")
        variables = {
            name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None
        }
        return {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": variables,
            "cwd": cwd or self.workspace,
            **settings,
        }

    def _words(self, command):
        starts_wardcell = any(str(self.executable) in word or "wardcell run" in word
                              for word in map(str, command))
        return list(map(str, [*self.container, *command] if starts_wardcell else command))

    def _become(self, command):
        become = [str(self.programs / "become"), str(self.uid), str(self.gid)] if self.uid else []
        return become + self._words(command)

    def host(self, *command, check=True, timeout=PATIENCE, **settings):
        """Runs a command outside any sandbox. `env` adds variables; None removes one."""
        result = subprocess.run(self._become(command), timeout=timeout, **self._settings(**settings))
        assert not check or result.returncode == 0, result
        return result

    def start(self, *command, **settings):
        """As host(), without waiting. The process is killed when the test ends."""
        if command[0] == self.executable:
            words = self._become(command)
        else:
            words, settings = self._words(command), self._as_user(settings)
        self.started.append(subprocess.Popen(words, **self._settings(**settings)))
        return self.started[-1]

    def wardcell(self, *arguments, check=False, **settings):
        return self.host(self.executable, *arguments, check=check, **settings)

    def without(self, call, code, *arguments):
        """Runs Wardcell where a system call fails, and where clone3 is absent, as it is in Docker."""
        without = self.programs / "without"
        command = [without, "clone3", errno.ENOSYS, without, call, code, self.executable, *arguments]
        return self.host(*command, check=False, env={"WARDCELL_BACKEND": "namespaces"})

    def run(self, *command, options=(), **settings):
        """Runs a command in a sandbox."""
        return self.wardcell("run", *options, "--", *command, **settings)

    def start_run(self, *command, options=(), **settings):
        return self.start(self.executable, "run", *options, "--", *command, **settings)

    def sh(self, script, *options, **settings):
        return self.run("sh", "-c", script, options=options, **settings)

    def python(self, script, *options, **settings):
        return self.run(PYTHON, "-c", script, options=options, **settings)

    def explain(self, *arguments, **settings):
        result = self.wardcell("explain", "--json", *arguments, **settings)
        assert result.returncode in (0, 1), result
        return json.loads(result.stdout)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                with contextlib.suppress(BrokenPipeError):
                    stream.close()


def descendants(pid):
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [found for child in children for found in (child, *descendants(child))]


def find_init(launcher):
    names = {Path(f"/proc/{pid}/comm").read_text(): pid for pid in descendants(launcher)}
    return names["sandbox-init\n"]


def read_log(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
