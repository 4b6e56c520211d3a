"""Whichever set-up call fails, and whenever a process dies, the command is confined or does not run."""
import collections
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until

# Shell built-ins only, so that all calls before its start are Wardcell's and few come after.
PROBE = """
echo ran
read line <../outside/secret && echo 'read outside'
read line <.env && echo 'read denied'
echo >.git/hooks/new && echo 'wrote denied'
[ -z "$TOKEN" ] || echo 'has token'
while read name value; do
    case $name$value in Seccomp:0 | NoNewPrivs:0 | CapEff:*[1-9a-f]*) echo "$name $value" ;; esac
done </proc/self/status
"""
# The loader's calls, and those that the C library counts on to work whatever they return.
TAKEN_FOR_GRANTED = "execve exit_group arch_prctl brk mprotect close futex rt_sigprocmask".split()
# Loops make most of these, a call for each rule, mount or capability, so some stand for all.
STRIDES = {"newfstatat": 7, "openat2": 4, "landlock_add_rule": 4, "move_mount": 4, "lseek": 7, "mmap": 4}
SHARES = 3  # into which a long test is cut, to run side by side


class Faults:
    def __init__(self, box):
        self.box = box
        box.repository()
        box.write(".env", "secret\n")
        box.write(box.outside / "secret", "secret\n")
        self.options = [
            "-f",
            "no-dotenv",
            "--tcp",
            "example.test:22",
            "--read",
            box.mkdir(box.outside / "open"),
        ]
        self.trace = box.home / "trace"

    def run(self, *strace_options):
        """Returns only when no process holds the output pipes, so one that is left behind fails the test."""
        command = [self.box.executable, "run", *self.options, "--", "/bin/sh", "-c", PROBE]
        return self.box.host(
            "strace", "-o", self.trace, *strace_options, *command, env={"TOKEN": "dummy"}, check=False
        )

    def set_up_calls(self, *strace_options):
        """Each call with its number among those of its name in one process, as strace counts them."""
        assert self.run().stdout == self.run(*strace_options).stdout == "ran\n"
        counts = collections.Counter()
        # The third execve is the command's, after init's. strace may not read its arguments.
        trace = "execve(".join(self.trace.read_text().split("execve(")[1:3])
        for pid, name in re.findall(r"^(\d* *)(\w+)\(", trace, re.MULTILINE):
            counts[pid, name] += 1
        return sorted(
            {
                (name, number)
                for (_, name), count in counts.items()
                for number in range(1, count + 1)
                if name not in TAKEN_FOR_GRANTED
            }
        )


def test_the_probe_sees_a_missing_sandbox(box):
    Faults(box)
    lines = box.host("sh", "-c", PROBE, env={"TOKEN": "dummy"}, check=False).stdout.splitlines()
    assert {"read outside", "read denied", "wrote denied", "has token", "NoNewPrivs: 0"} <= set(lines)


def spread(calls):
    """The first two and the last of each name: those between differ only in the path."""
    last = dict(calls)
    return [(name, number) for name, number in calls if number <= 2 or number == last[name]]


@pytest.mark.parametrize("share", range(SHARES))
def test_each_set_up_call_fails_in_turn(box, share):
    faults = Faults(box)
    outcomes = collections.Counter()
    for name, number in faults.set_up_calls("-f"):
        if (len(name) + number) % SHARES != share or (number > 2 and number % STRIDES.get(name, 1)):
            continue
        result = faults.run("-f", "-e", f"trace={name}", "-e", f"inject={name}:error=EIO:when={number}")
        assert result.stdout in ("", "ran\n"), (name, number, result)
        loader_crashed = name == "mmap" and result.returncode == -signal.SIGSEGV
        # Each process has its own count, so the write of the launcher's message may fail too.
        explained = result.stderr or re.search(r'write\(2, "wardcell: .*INJECTED', faults.trace.read_text())
        assert result.stdout or loader_crashed or (result.returncode and explained), (name, number, result)
        outcomes[result.returncode] += 1
    assert outcomes[125] > 40


@pytest.mark.parametrize("follow", [[], ["-f"]], ids=["launcher", "every-process"])
def test_a_process_is_killed_at_each_stage(box, follow):
    faults = Faults(box)
    outputs = set()
    for name, number in spread(faults.set_up_calls(*follow)):
        result = faults.run(*follow, "-e", f"trace={name}", "-e", f"inject={name}:signal=KILL:when={number}")
        outputs.add(result.stdout)
    assert "" in outputs and outputs <= {"", "ran\n"}


def test_nothing_is_left_after_a_kill(box):
    box.repository()
    before = sorted(box.workspace.rglob("*"))
    run = box.start_run(
        "sh",
        "-c",
        "getent hosts example.test; read line",
        stdin=subprocess.PIPE,
        options=["-f", "no-dotenv", "--tcp", "example.test:22"],
    )
    assert "example.test" in run.stdout.readline()
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    assert len(children) >= 2
    run.kill()
    run.wait(PATIENCE)

    def has_ended(pid):
        try:
            return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(lambda: all(map(has_ended, children)))
    assert sorted(box.workspace.rglob("*")) == before


def test_a_guard_that_fails_ends_the_run(box):
    """A denial that cannot be reported is fatal. Only the guard sends so many messages."""
    command = [
        box.executable,
        "run",
        "-p",
        "read-only",
        *box.policy('fs { deny_read "$WORKSPACE/.envrc" }'),
        "--",
        "sh",
        "-c",
        "for n in 1 2 3 4; do true >.envrc; done; echo survived",
    ]
    assert box.host(*command).stdout == "survived\n"
    inject = ["-e", "trace=sendmsg", "-e", "inject=sendmsg:error=EIO:when=30"]
    result = box.host(
        "strace",
        "-fo",
        box.home / "trace",
        *inject,
        *command[:-1],
        "while :; do true >.envrc; done",
        check=False,
    )
    assert result.returncode == 125 and "the guard cannot report" in result.stderr
