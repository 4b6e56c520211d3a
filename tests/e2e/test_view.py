"""What exists inside a sandbox, and what a command there is left able to do."""
import json
import os
import socket
import stat
import termios
from pathlib import Path

import pytest

from harness import IS_ROOT, mount, read_log, wait_until

pytestmark = pytest.mark.every_abi


def test_only_grants_exist(box):
    box.write(box.outside / "granted/file", "public\n")
    box.write(box.outside / "other", "secret\n")
    result = box.sh(f"cd {box.outside}; ls; cat granted/file other", "--read", box.outside / "granted")
    assert result.stdout == box.differs("A path with no grant", "granted\n", "") + "public\n"


@pytest.mark.every_setup
def test_writes_outside_the_grants_fail(box):
    file = box.write(box.outside / "file", "kept\n")
    attempts = [
        f"echo >{file}",
        f"chmod 0 {file}",
        f"touch {file}",
        f"rm {file}",
        f"touch {box.outside}/new",
        "touch ~/new",
        "touch /new",
        "mkdir /dev/new",
        "touch /etc/new",
        "chmod 600 /dev/full",
    ]
    script = "".join(f"({attempt}) 2>/dev/null && echo '{attempt}'\n" for attempt in attempts)
    assert box.sh(script, "--read", box.outside).stdout == ""
    assert file.read_text() == "kept\n"
    assert box.sh(script, "--write", box.outside).stdout.splitlines() == attempts[:5]


def test_mounts_below_a_grant_are_read_only_too(box):
    mount("inner", box.mkdir(box.outside / "inner"), "tmpfs", 0)
    assert box.run("touch", box.outside / "inner/new", options=["--read", box.outside]).returncode == 1
    assert box.run("touch", box.outside / "inner/new", options=["--write", box.outside]).returncode == 0


def test_a_fifo_in_a_read_only_grant_below_scratch(box):
    pipe = box.mkdir(box.home / "own/shown") / "pipe"
    os.mkfifo(pipe)
    pipe.chmod(0o666)
    scratch = ["-p", "none", *box.policy('fs { scratch "~/own" }')]
    assert box.sh(f"exec 3<>{pipe}", *scratch, "--read", pipe.parent).returncode != 0
    assert box.sh(f"exec 3<>{pipe}", *scratch, "--write", pipe.parent).returncode == 0


@pytest.mark.parametrize("place", ["project", "/tmp/project"])
def test_an_ungranted_working_directory_is_empty_and_read_only(box, place):
    mount("private", "/tmp", "tmpfs", 0)
    directory = box.write(Path(place) / "file").parent
    result = box.sh("pwd; ls -A; touch new", "-p", "none", cwd=directory)
    assert (result.returncode, result.stdout) == (1, f"{directory}\n")
    assert box.explain("-p", "none", "write", "new", cwd=directory)["decision"] == "deny"
    assert box.sh("ls -A && touch new", cwd=directory).stdout == "file\n"


def test_a_grant_cut_by_a_ceiling_does_not_become_scratch(box):
    mount("private", "/tmp", "tmpfs", 0)
    box.mkdir("/tmp/data")
    ceiling = box.ceiling('fs { allow_read "$SYSTEM" }')
    assert box.sh("echo >/tmp/data/lost", "--write", "/tmp/data", *ceiling).returncode != 0
    assert box.sh("echo >/tmp/kept", "--write", "/tmp/data", *ceiling).returncode == 0


def test_allow_patterns_and_single_files(box):
    for name in ("a.txt", "b.txt", "c.key"):
        box.write(box.outside / name, name + "\n")
    policy = box.policy(f'fs {{ allow_read "{box.outside}/*.txt" allow_write "{box.outside}/b.txt" }}')
    result = box.sh(f"cd {box.outside}; echo more >>a.txt; echo more >>b.txt; cat a.txt b.txt c.key", *policy)
    assert result.stdout == "a.txt\nb.txt\nmore\n"


def test_a_trailing_slash_creates_the_directory(box):
    policy = box.policy('fs { allow_write ["~/made/here/", "~/missing", "~/denied/"] deny_write "~/denied" }')
    assert box.wardcell("check", *policy).returncode == 0
    assert os.listdir(box.home) == []
    assert box.sh("touch ~/made/here/file", *policy).returncode == 0
    assert sorted(str(path.relative_to(box.home)) for path in box.home.rglob("*")) == [
        "made",
        "made/here",
        "made/here/file",
    ]


def test_scratch_hides_the_host_unless_granted_below(box):
    box.write(box.home / ".cache/old", "host\n")
    box.write(box.home / ".cache/tool/file", "shown\n")
    script = "cd ~/.cache; cat old tool/file; echo private >new; cat new"
    assert box.sh(script, "--read", box.home).stdout == "private\n"
    assert box.sh(script, "--read", box.home / ".cache/tool").stdout == "shown\nprivate\n"
    assert not (box.home / ".cache/new").exists()


def test_absent_scratch_in_a_read_only_grant_leaves_nothing(box):
    box.write(box.home / "notes/file", "shown\n")
    box.link(box.home / "shortcut", "notes")
    result = box.sh(
        "touch ~/.cache/new ~/.npm/new && cat ~/shortcut/file && ! touch ~/new", "--read", box.home
    )
    assert (result.returncode, result.stdout) == (0, "shown\n")
    assert sorted(os.listdir(box.home)) == ["notes", "shortcut"]


def test_a_cache_lasts_for_one_workspace(box):
    box.write(box.home / "store/file", "host\n")
    policy = box.policy('fs { cache "~/store" }')
    script = "echo run >>~/store/file; cat ~/store/file"
    assert box.sh(script, *policy).stdout == "run\n"
    assert box.sh(script, *policy).stdout == "run\nrun\n"
    assert box.sh(script, *policy, cwd=box.outside).stdout == "run\n"
    assert (box.home / "store/file").read_text() == "host\n"


@pytest.mark.parametrize("kind", ["cache", "scratch"])
def test_a_grant_in_a_private_directory_follows_what_the_host_has_there(box, kind):
    for name in ("first", "second"):
        box.write(box.outside / name, name)
    policy = box.policy(f'fs {{ {kind} "~/store" allow_read ["~/store/item", "{box.outside}"] }}')
    box.mkdir(box.home / "store")
    for change, expected in [
        (f"ln -s {box.outside}/first item", "first"),
        (f"ln -s {box.outside}/second item", "second"),
        ("mkdir item; printf inner >item/file", "inner"),
        ("printf plain >item", "plain"),
        (f"ln -s {box.outside}/first item", "first"),
        (f"ln -sr {box.outside}/second item", "second"),
        ("printf again >item", "again"),
        ("mkdir item; printf last >item/file", "last"),
        (f"ln -s {box.outside}/second item", "second"),
    ]:
        box.host("sh", "-ec", f"rm -rf item; {change}", cwd=box.home / "store")
        result = box.sh("cat ~/store/item ~/store/item/file", *policy)
        assert result.stdout == expected, (change, result.stderr)


def test_the_whole_file_system_can_be_granted(box):
    box.write(box.outside / "file", "public\n")
    box.write(box.home / ".ssh/id_ed25519", "secret\n")
    script = f"cat {box.outside}/file ~/.ssh/id_ed25519; touch {box.outside}/new && echo wrote"
    assert box.sh(script, "--read", "/").stdout == "public\n"
    assert box.sh(script, "--write", "/").stdout == "public\nwrote\n"


@pytest.mark.every_setup
def test_namespaces_and_capabilities(box):
    names = [f"/proc/self/ns/{name}" for name in ("user", "mnt", "pid", "net", "ipc", "uts")]
    inside, outside = (set(run("readlink", *names).stdout.split()) for run in (box.run, box.host))
    shared = inside & outside
    assert len(shared) == box.differs("Other processes", 0, len(names))
    status = dict(line.split(":\t") for line in box.run("cat", "/proc/self/status").stdout.splitlines())
    # Only in a user namespace can the bounding set be emptied. With no new privileges it gives nothing.
    kept = {name for name in status if name.startswith("Cap") and int(status[name], 16)}
    assert kept <= ({"CapBnd"} if shared else set())
    assert (status["NoNewPrivs"], status["Seccomp"], status["Uid"].split()[0]) == ("1", "2", str(box.uid))


@pytest.mark.every_setup
def test_init_is_out_of_reach(box):
    result = box.sh(
        "cd /proc; cat $PPID/environ; ls $PPID/root/ $PPID/fd/; cd -; kill -9 $PPID; kill -STOP $PPID; "
        "touch alive; wc -c </proc/$$/environ",
        env={"TOKEN": "dummy-secret"},
    )
    assert result.stdout.split()[-1].isdigit()
    assert "dummy-secret" not in result.stdout and "usr" not in result.stdout
    assert (box.workspace / "alive").exists()


@pytest.mark.every_setup
def test_kernel_settings_are_not_writable(box):
    result = box.sh("test -r /proc/sys/kernel/core_pattern && ! test -w /proc/sys/kernel/core_pattern")
    assert result.returncode == 0


def call(box, *arguments, options=()):
    return box.run(box.programs / "call", *arguments, options=["--read", box.build, *options]).stdout.strip()


def test_system_calls(box):
    assert call(box, "getpid") == call(box, "socket", socket.AF_INET.value, 1) == "ok"
    # The container's filter forbids every unshare, with or without Wardcell.
    assert call(box, "unshare", 0x400) == box.host(*box.container, box.programs / "call", "unshare",
                                                   0x400).stdout.strip()
    assert call(box, "unshare", 0x10000000) == call(box, "clone", 0x10000011) == "EPERM"
    assert call(box, "io_uring_setup") == call(box, "keyctl") == call(box, "setpriority", 1, 0, 19) == "EPERM"
    assert call(box, "clone3") == call(box, 1000) == "ENOSYS"
    assert call(box, "socket", socket.AF_VSOCK.value, 1) == "EAFNOSUPPORT"
    assert call(box, "ioctl", 0, termios.TIOCSETD, "room") == "EPERM"


def test_native_system_call_rules(box):
    deny = box.policy('native { linux { deny_syscalls "getppid" } }')
    allow = box.policy('native { linux { allow_syscalls "name_to_handle_at" } }')
    ceiling = box.ceiling('fs { allow_read "/" }')
    assert (call(box, "getppid"), call(box, "getppid", options=deny)) == ("ok", "EPERM")
    assert (
        call(box, "name_to_handle_at") == call(box, "name_to_handle_at", options=allow + ceiling) == "EPERM"
    )
    assert call(box, "name_to_handle_at", options=allow) != "EPERM"


@pytest.mark.skipif(not IS_ROOT, reason="only root can make device nodes")
def test_devices(box):
    (box.storage / "dev/cards").mkdir(parents=True)
    for name in ("null", "zero", "full", "random", "urandom", "tty"):
        os.mknod(box.storage / "dev" / name, stat.S_IFCHR, os.stat(f"/dev/{name}").st_rdev)
        os.chmod(box.storage / "dev" / name, 0o666)
    mount(box.storage / "dev", "/dev")
    os.mknod("/dev/cards/zero", stat.S_IFCHR | 0o644, os.makedev(1, 5))
    box.write("/dev/cards/file", "secret\n")
    script = "head -c3 /dev/cards/zero; cat /dev/cards/file"
    policy = box.policy('native { linux { allow_devices "/dev/cards" } }')
    assert box.sh(script, *policy).stdout == "\0\0\0"
    assert box.sh(script, "--read", "/").stdout == ""
    assert "allow_devices" in box.sh(script, "--read", "/dev/cards/zero").stderr

    os.mknod("/dev/cards/disk", stat.S_IFBLK, os.makedev(240, 0))
    result = box.sh("true", *policy)
    assert result.returncode == 125 and "block device" in result.stderr and "line 2" in result.stderr


def test_environment_is_filtered(box):
    policy = box.policy('env { allow "APP_*" deny "*_secret" set { MODE "test" } }')
    result = box.run("env", options=policy, env={"APP_NAME": "a", "APP_SECRET": "b", "OTHER": "c"})
    variables = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert {
        "APP_NAME": "a",
        "MODE": "test",
        "WARDCELL": "1",
        "PWD": str(box.workspace),
    }.items() <= variables.items()
    assert not {"APP_SECRET", "OTHER"} & set(variables)


def test_redirected_streams_can_be_opened_again(box):
    source, sink = box.write(box.outside / "in", "text\n"), box.write(box.outside / "out")
    with open(source) as reader, open(sink, "w") as writer:
        script = "cat /dev/stdin >/dev/stdout; echo changed >/dev/stdin; chmod 0 /dev/stdin"
        box.sh(script, "-p", "none", stdin=reader, stdout=writer)
    assert stat.S_IMODE(source.stat().st_mode) == 0o644
    assert (source.read_text(), sink.read_text()) == ("text\n", "text\n")


def test_a_directory_as_a_stream_is_refused(box):
    directory = os.open(box.outside, os.O_RDONLY)
    result = box.sh("true", stdin=directory)
    os.close(directory)
    assert result.returncode == 125 and "directory" in result.stderr


def test_a_program_can_read_its_policy_and_denials(box):
    box.repository()
    policy = box.policy(
        'net { allow_http "api.example.com" {\nallow_requests "GET /"\n'
        'inject_headers { Key "dummy-secret" } } }'
    )
    result = box.sh(
        "cat /dev/wardcell/policy; touch .git/hooks/new; echo >>/dev/wardcell/denials && echo forged; "
        "until grep hooks/new /dev/wardcell/denials; do sleep 0.01; done",
        *policy,
    )
    assert 'allow_write "$WORKSPACE"' in result.stdout and "GET /" in result.stdout
    assert "dummy-secret" not in result.stdout and "forged" not in result.stdout
    assert result.stdout.splitlines()[-1].startswith(f"write {box.workspace}/.git/hooks/new: ")


def test_summary_and_log(box):
    box.repository()
    secret = box.write(box.outside / "file", "secret\n")
    failing = box.sh("touch .envrc")
    assert "editor-files.sbx:" in failing.stderr and "--without" in failing.stderr
    assert "wardcell" not in box.sh("touch .envrc", "--quiet").stderr
    assert "succeeded despite" in box.sh("touch .envrc; true").stderr

    result = box.sh(f"echo forged >>log; cat {box.outside}/absent {secret}", "--log", "log")
    denied = {
        (record["kind"], record["target"]): record["rule"] for record in read_log(box.workspace / "log")
    }
    assert denied["write", f"{box.workspace}/log"]["layer"] == "protected"
    assert denied["read", str(secret)] is None and ("read", f"{box.outside}/absent") not in denied
    assert "allow_read" in result.stderr
    streamed = box.host(
        "sh", "-c", f"{box.executable} run --log /dev/fd/3 cat {secret} 3>&1 >/dev/null | cat"
    )
    assert str(secret) in [json.loads(line)["target"] for line in streamed.stdout.splitlines()]


def test_the_log_is_not_written_through_a_link(box):
    box.link("log", box.write(box.outside / "file", "kept\n"))
    result = box.sh("true", "--log", "log")
    assert result.returncode == 125 and "symbolic link" in result.stderr


def test_a_full_disk_under_the_log_ends_the_run(box):
    mount("small", box.outside, "tmpfs", 0, "size=4k")
    secret = box.write(box.home / "file")
    run = box.start_run(
        "sh", "-c", f"while :; do cat {secret}; done 2>/dev/null", options=["--log", box.outside / "log"]
    )
    wait_until(lambda: run.poll() is not None)
    assert run.returncode == 125 and "No space left" in run.stderr.read()


@pytest.mark.once
def test_doctor(box):
    healthy = box.wardcell("doctor")
    assert healthy.returncode == 0 and f"ABI {box.abi}" in healthy.stdout
    sick = box.without("clone", 1, "doctor")
    assert sick.returncode == 1 and "FAILED" in sick.stdout and "--security-opt" in sick.stdout


def test_a_write_meant_for_the_host_is_never_left_in_scratch(box):
    mount("private", "/tmp", "tmpfs", 0)
    file = box.write("/tmp/file")
    ceiling = box.ceiling('fs { allow_read "$SYSTEM" }')
    assert box.sh("echo lost >/tmp/absent", "--write", "/tmp/absent").returncode != 0
    assert box.sh("echo lost >/tmp/new/file", "--write", "/tmp/new/", *ceiling).returncode != 0
    assert box.sh("echo lost >/tmp/file", "--write", file, *ceiling).returncode != 0
    assert box.sh("echo kept >/tmp/file", "--write", file).returncode == 0
    inner = box.mkdir("/tmp/tree") / "absent"
    assert box.sh(f"echo kept >{inner}", "--write", inner, "--write", inner.parent).returncode == 0
    assert file.read_text() == inner.read_text() == "kept\n"


def test_rules_that_cannot_be_enforced_name_their_line(box):
    box.write("file")
    box.link("link", box.mkdir("directory"))
    denies = [f'deny_read "{path}"' for path in ("/proc/self/environ", "/proc/mounts", "/dev/ptmx")]
    for rule in [*denies, 'scratch "$WORKSPACE/file"', 'cache "$WORKSPACE/link"']:
        result = box.sh("echo ran", *box.policy(f"fs {{ {rule} }}"))
        assert (result.returncode, result.stdout) == (125, "") and "line 2" in result.stderr
    policy = box.policy('fs { deny_read "/proc/**/environ" scratch "~/directory" }')
    assert box.sh("cat /proc/self/environ /proc/self/comm", *policy).stdout == "cat\n"


def test_a_failure_for_lack_of_a_network_says_so(box):
    for attempt in ("getaddrinfo('example.test', 80)", "create_connection(('192.0.2.1', 80))"):
        assert "the policy grants none" in box.python(f"import socket; socket.{attempt}").stderr
    assert box.sh("false").stderr == ""


def test_the_file_behind_a_log_descriptor_is_protected(box):
    box.host("sh", "-c", f"{box.executable} run --log /dev/fd/3 sh -c 'echo forged >log; true' 3>log")
    assert str(box.workspace / "log") in [record["target"] for record in read_log(box.workspace / "log")]


def test_the_log_has_paths_that_were_only_looked_at(box):
    file = box.write(box.outside / "file")
    missed = box.differs("A path with no grant", True, False)
    for options, expected in ((["--read", file], False), ([], missed)):
        box.sh(f"test -e {file}", "--log", "log", *options)
        assert (str(file) in [record["target"] for record in read_log(box.workspace / "log")]) == expected


def test_the_commands_text_stays_plain_in_the_summary_and_the_log(box):
    box.repository()
    name = ".git/hooks/\x1b[2J\u202e\nforged"
    result = box.run("sh", "-c", 'touch "$0" 2>/dev/null', name, options=["--log", "log"])
    for text in result.stderr, (box.workspace / "log").read_text():
        assert "[2J" in text and "\nforged" not in text and text.replace("\n", "").isprintable()


def test_core_files_are_off_while_writes_are_guarded(box):
    outside = box.host("sh", "-c", "ulimit -Hc").stdout
    for profile, limit in ("default", "0\n"), ("none", box.differs("openat2", outside, "0\n")):
        assert box.sh("ulimit -Hc", "-p", profile).stdout == limit
