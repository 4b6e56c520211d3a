"""wardcell-init, the one program that the command's system calls reach: what it holds, links and may do."""
import ctypes
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, PYTHON, SOURCE, find_init, libc

PROGRAMS = ["wardcell", "wardcell-init", "wardcell-gateway", "wardcell-spawn"]


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def start_waiting(box, *options, **settings):
    """Returns the launcher's and init's process ids, once the command is running."""
    command = ["sh", "-c", "touch made; echo; read go"]
    run = box.start_run(*command, options=options, stdin=subprocess.PIPE, **settings)
    assert run.stdout.readline() == "\n"
    return run.pid, find_init(run.pid)


def memory_of(pid):
    contents = []
    for start, end in re.findall(r"^(\w+)-(\w+) r", Path(f"/proc/{pid}/maps").read_text(), re.M):
        size = int(end, 16) - int(start, 16)
        if size > 64 << 20:  # a sanitizer's shadow
            continue
        buffer = ctypes.create_string_buffer(size)
        local = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), size)
        remote = (ctypes.c_size_t * 2)(int(start, 16), size)
        libc.process_vm_readv(pid, local, ctypes.c_ulong(1), remote, ctypes.c_ulong(1), ctypes.c_ulong(0))
        contents.append(buffer.raw)
    return b"".join(contents)


@pytest.mark.every_setup
def test_init_holds_only_the_variables_that_the_command_gets(box):
    policy = box.policy("""
env { allow "PASSED" }
net { allow_http "a.test" {
  allow_requests "GET /**"
  inject_headers { Authorization "Bearer ${env.INJECTED}" X-Key "dummy-in-the-policy" }
} }""")
    env = {"PASSED": "dummy-passed", "INJECTED": "dummy-injected", "OTHER_TOKEN": "dummy-withheld"}
    secrets = [*env.values(), "dummy-in-the-policy"]
    launcher, init = map(memory_of, start_waiting(box, *policy, env=env))
    assert [secret for secret in secrets if secret.encode() in launcher] == secrets
    assert [secret for secret in secrets if secret.encode() in init] == ["dummy-passed"]


@pytest.mark.every_abi
@pytest.mark.parametrize("profile", ["workspace", "read-only"])
def test_every_thread_of_init_has_a_filter(box, profile):
    def filters(path):
        return int(re.search(r"Seccomp_filters:\t(\d+)", path.read_text())[1])

    launcher, init = start_waiting(box, *["-p", profile] * (profile == "read-only"))
    inherited = filters(Path(f"/proc/{launcher}/status"))
    assert {filters(status) for status in Path(f"/proc/{init}/task").glob("*/status")} == {inherited + 1}


def test_what_inits_filter_refuses(box):
    attempts = ["execute", "fork", "map code", "open an IP socket", "type into a terminal", "unshare"]
    allowed = ["start a thread", "map data", "open a file"]
    program = box.programs / "init_filter"
    assert box.host(program).stdout.splitlines() == attempts + allowed
    assert box.host(program, "filtered").stdout.splitlines() == allowed


def test_init_links_no_parser_and_only_the_c_library():
    program = BUILD / "wardcell-init"
    libraries = re.findall(r"NEEDED.*\[(.+?)\.so", tool("readelf", "-d", program))
    assert [name for name in libraries if not re.fullmatch("ld-linux.*|lib(a|ub)san", name)] == ["libc"]

    files = tool(SOURCE / "scripts/count-inside.py", BUILD).split()[1::2]
    assert "guard/open.c" in files and "policy/trie.c" in files
    allowed = r"(base|kernel|protocol|repository|guard|inside|backend/\w+/inside)/|backend/backend_inside\.h"
    allowed += r"|policy/(?!parse|pattern_text|rule_text|glob\.c|wire|sandbox|policy)"
    assert [name for name in files[:-1] if not re.match(allowed, name)] == []

    def parsers(name):
        return re.findall(r" (\w*(?:parse|sandbox_decode|getopt|json_|SSL_)\w*)", tool("nm", BUILD / name))

    assert parsers("wardcell-init") == []
    assert {"component_parse", "patterns_parse"} <= set(parsers("wardcell"))


def test_init_is_as_small_as_the_threat_model_says():
    stated = re.search(r"fewer\s+than\s+([\d,]+)\s+lines", (SOURCE / "docs/threat-model.md").read_text())
    total = tool(SOURCE / "scripts/count-inside.py", BUILD).split()[-2]
    assert int(total) < int(stated[1].replace(",", ""))


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.once
def test_programs_are_hardened(name):
    headers = tool("readelf", "-Wdl", "--dyn-syms", BUILD / name)
    assert "GNU_RELRO" in headers and re.search(r"FLAGS_1.* NOW PIE", headers)
    assert "__stack_chk_fail" in headers
    assert re.search(r"__\w*printf_chk|__asan_init", headers)
    assert "-fstack-clash-protection" in tool("readelf", "-p", ".debug_str", BUILD / name)


def test_a_missing_init_is_named(box):
    copy = box.write(box.outside / "bin/wardcell", box.executable.read_bytes(), 0o755)
    result = box.host(copy, "run", "--", "touch", "ran", check=False)
    assert result.returncode == 125 and "cannot find wardcell-init" in result.stderr
    init = box.write(box.outside / "bin/wardcell-init")
    result = box.host(copy, "run", "--", "touch", "ran", check=False)
    assert result.returncode == 125 and f"cannot start {init}" in result.stderr
    assert not (box.workspace / "ran").exists()
    shutil.copy(box.build / "wardcell-init", init)
    box.host(copy, "run", "--", "touch", "ran")


@pytest.mark.parametrize("plan", [b"", b"\1not a plan\0" + bytes(200)])
def test_init_without_a_plan_says_so(box, plan):
    with open(box.write("plan", plan)) as file:
        result = box.host(box.build / "wardcell-init", file.fileno(), pass_fds=[file.fileno()], check=False)
    assert result.returncode == 125 and "wardcell run" in result.stderr


BURN = """
import signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
while time.process_time() < 0.2:
    sum(range(100000))
    print(time.process_time(), file=sys.stderr)
print(flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("options, script", [([], '("$@" &) | read line'), (["--timeout", "1"], 'exec "$@"')])
def test_the_commands_processor_time_reaches_the_caller(box, options, script):
    """Even that of a process which is killed as the run ends."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = box.run("sh", "-c", script, "sh", PYTHON, "-ISc", BURN, options=options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = re.findall(r"^([0-9.]+)\n", result.stderr, re.M)[-1]
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime >= float(used)
