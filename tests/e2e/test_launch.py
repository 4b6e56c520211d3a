"""Starting a sandbox in the layouts that people have, and refusing to where it cannot be enforced."""
import errno
import os
import resource
import subprocess
from pathlib import Path

import pytest

from harness import MS_SHARED, STAGE, mount, wait_until

pytestmark = pytest.mark.every_setup

COMMIT = "echo more >>README && git commit -qam second && git log --format=%s"


def test_commit_in_a_checkout(box):
    box.repository()
    assert box.sh(COMMIT).stdout == "second\nfirst\n"


def test_commit_in_a_linked_worktree(box):
    box.repository()
    box.host("git", "worktree", "add", "-q", box.outside / "linked")
    assert box.sh(COMMIT, cwd=box.outside / "linked").stdout == "second\nfirst\n"
    assert box.run("cat", box.workspace / "README", cwd=box.outside / "linked").returncode == 1


def test_commit_in_a_submodule(box):
    box.repository()
    library = box.repository(box.outside / "library")
    box.host("git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "library")
    assert box.sh(COMMIT, cwd=box.workspace / "library").stdout == "second\nfirst\n"


def test_no_repository(box):
    assert box.sh("echo made >file").returncode == 0
    assert os.listdir(box.workspace) == ["file"]


def test_read_only_directory_of_repositories(box):
    box.repository("one")
    box.repository("two")
    box.workspace.chmod(0o555)
    assert box.sh("git -C two log --format=%s && cd one && " + COMMIT).stdout == "first\nsecond\nfirst\n"
    assert box.sh("git -C two log --format=%s && ! touch two/new", "-p", "read-only").returncode == 0


def test_granted_dotfile_is_a_chain_of_links(box):
    box.write(box.home / "dotfiles/real", "setting\n")
    box.write(box.home / "dotfiles/other", "private\n")
    box.link(box.home / "stow/rc", "../dotfiles/real")
    box.link(box.home / ".toolrc", box.home / "stow/rc")
    result = box.sh("cat ~/.toolrc ~/dotfiles/other", *box.policy('fs { allow_read "~/.toolrc" }'))
    assert (result.returncode, result.stdout) == (1, "setting\n")


def test_denied_dotfile_is_a_chain_of_links(box):
    box.write(box.home / "dotfiles/real", "secret\n")
    box.write(box.home / "dotfiles/other", "public\n")
    box.link(box.home / "stow/rc", "../dotfiles/real")
    box.link(box.home / ".token", "stow/rc")
    policy = box.policy('fs { allow_write "~" deny_read "~/.token" }')
    result = box.sh("cd; cat .token stow/rc dotfiles/real dotfiles/other; rm .token stow/rc", *policy)
    assert result.stdout == "public\n"
    assert (box.home / ".token").read_text() == "secret\n"


@pytest.mark.parametrize("target", ["../hooks", "/dev/null"])
def test_hooks_are_a_link(box, target):
    box.repository()
    box.mkdir("hooks")
    box.host("rm", "-r", ".git/hooks")
    box.link(".git/hooks", target)
    result = box.sh("touch .git/hooks/pre-push; rm .git/hooks; echo >/dev/null && " + COMMIT)
    assert result.stdout == "second\nfirst\n"
    assert os.readlink(box.workspace / ".git/hooks") == target
    assert os.listdir(box.workspace / "hooks") == []


def test_a_link_in_the_workspace_adds_no_reach(box):
    box.write(box.outside / "file", "secret\n")
    box.link("out", box.outside)
    for rule in ("$WORKSPACE/out", "$WORKSPACE/*", "$WORKSPACE/out/fi?e"):
        assert box.sh("cat out/file", *box.policy(f'fs {{ allow_write "{rule}" }}')).stdout == ""
    assert box.sh("cat out/file", "--read", box.outside).stdout == "secret\n"


@pytest.mark.parametrize("place", ["/tmp/a/work", "/dev/shm/work", STAGE / "outside/my [wörk] {a,b} $HOME *"])
def test_awkward_workspace(box, place):
    mount("private", "/tmp", "tmpfs", 0)
    mount("private", "/dev/shm", "tmpfs", 0)
    workspace = box.repository(place)
    box.write(workspace.parent / "neighbour", "secret\n")
    result = box.sh("cat ../neighbour; touch .git/hooks/x; " + COMMIT, cwd=workspace)
    assert result.stdout == "second\nfirst\n"
    assert not (workspace / ".git/hooks/x").exists()


@pytest.mark.parametrize("directory", [None, STAGE / "outside", STAGE / "outside/absent"])
def test_temporary_files_and_a_fresh_home(box, directory):
    result = box.sh("mktemp && mktemp -d && mkdir -p ~/.cache/a ~/.npm/b", env={"TMPDIR": directory})
    assert result.returncode == 0
    [parent] = {Path(line).parent for line in result.stdout.split()}
    assert box.differs("Private directories", parent == (directory or Path("/tmp")), not parent.exists())
    assert os.listdir(box.outside) == os.listdir(box.home) == []


@pytest.mark.once
def test_many_grants_with_few_descriptors(box):
    names = [f"{box.outside}/{number}" for number in range(10001)]
    for name in names:
        os.mkdir(name)
    policy = box.policy("fs { allow_read [%s] }" % ", ".join(f'"{name}"' for name in names[1:]))
    result = box.sh(
        f"ls {box.outside}",
        *policy,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert sorted(map(int, result.stdout.split())) == list(range(1, 10001))


@pytest.mark.parametrize("end", ["linked/sub", "linked/sub/missing"])
@pytest.mark.parametrize("links", [39, 40])
def test_a_deny_with_too_many_links_spoils_no_other(box, links, end):
    box.mkdir("real/sub")
    box.write("real/secret", "secret\n")
    box.write("real/public", "public\n")
    box.link("linked", "real")
    for number in range(1, links + 1):
        box.link(f"chain-{number}", f"chain-{number + 1}" if number < links else end)
    policy = box.policy('fs { deny_read ["$WORKSPACE/chain-1", "$WORKSPACE/linked/secret"] }')
    assert box.sh("cat real/secret real/public", *policy).stdout == "public\n"


@pytest.mark.once
def test_a_deny_pattern_walks_no_tree(box):
    tree = box.mkdir("tree")
    mount("tree", tree, "tmpfs", 0)
    for number in range(40000):
        os.makedirs(f"{tree}/{number % 200}/{number}")
    box.write("tree/7/7/.env", "secret\n")
    box.write("tree/7/7/file", "public\n")
    policy = box.policy('fs { deny_read "**/.env" }')
    assert box.sh("cat tree/7/7/.env tree/7/7/file", *policy).stdout == "public\n"
    trace = box.host("strace", "-fy", box.executable, "run", *policy, "--", "true").stderr
    assert str(box.workspace) in trace and str(tree) not in trace


@pytest.mark.once
def test_many_launches_at_once(box):
    box.repository()
    before = sorted(STAGE.glob("[!b]*/**/*"))
    runs = [box.start_run("cat", "README", stderr=subprocess.STDOUT) for _ in range(200)]
    assert {(run.communicate()[0], run.returncode) for run in runs} == {("hello\n", 0)}
    assert sorted(STAGE.glob("[!b]*/**/*")) == before


@pytest.mark.differs("What the host mounts")
def test_the_view_has_the_mounts_that_the_policy_was_located_in(box):
    """An automount comes while the policy is read. A later mount would be writable, so it stays out."""
    mount("outside", box.outside, "tmpfs", 0)
    mount(None, box.outside, flags=MS_SHARED)
    early, late = box.mkdir(box.outside / "early"), box.mkdir(box.outside / "late")
    policy, policy_writer = os.pipe()
    os.fchown(policy, box.uid, box.gid)
    script = f"cd {box.outside}; echo $(ls early); until [ -e go ]; do :; done; ls late; touch late/a early/a"
    run = box.start_run("sh", "-c", script, options=["-f", "/dev/stdin"], stdin=policy)
    os.close(policy)

    mount("early", early, "tmpfs", 0)
    box.write(early / "seen")
    with open(policy_writer, "w") as writer:
        writer.write(f'fragment "a" {{ fs {{ allow_read "{box.outside}" }} }}')
    assert run.stdout.readline() == "seen\n"
    mount("late", late, "tmpfs", 0)
    box.write(late / "unseen")
    box.write(box.outside / "go")
    assert run.stdout.read() == ""
    assert (os.listdir(early), os.listdir(late)) == (["seen"], ["unseen"])


@pytest.mark.once
def test_a_descriptor_that_the_caller_left_closed_is_an_error(box):
    for number in range(3, 20):
        for option in ("--log", "-f"):
            result = box.run("true", options=[option, f"/dev/fd/{number}"])
            assert result.returncode == 125 and "No such file" in result.stderr
    box.host("bash", "-c", '"$0" run --log /dev/fd/13 true 13>/dev/null', box.executable)


def assert_nothing_ran(box, result, *words):
    assert result.returncode == 125
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert not (box.workspace / "ran").exists()
    assert box.run("touch", "ran").returncode == 0
    (box.workspace / "ran").unlink()


@pytest.mark.once
def test_bad_policy_files(box):
    cases = {
        box.outside / "absent.sbx": "No such file",
        box.write(box.outside / "bad.sbx", 'fragment "a" {\n fs { alow_read "/" }\n}'): "allow_read",
        box.mkdir(box.outside / "directory.sbx"): "not a regular file",
    }
    if box.uid != 0:
        cases[box.write(box.outside / "locked.sbx", "", mode=0)] = "Permission denied"
    for path, cause in cases.items():
        assert_nothing_ran(box, box.run("touch", "ran", options=["-f", path]), str(path), cause)


def run_without(box, call, code):
    return box.without(call, code, "run", "--", "touch", "ran")


@pytest.mark.once
def test_missing_kernel_features(box):
    for call, code, *words in [
        ("landlock_create_ruleset", errno.ENOSYS, "Landlock", "CONFIG_SECURITY_LANDLOCK"),
        ("landlock_create_ruleset", errno.EOPNOTSUPP, "Landlock", "lsm="),
        ("seccomp", errno.EINVAL, "seccomp", "Linux 6.1"),
        ("mount_setattr", errno.ENOSYS, "mount", "Linux 6.1"),
        ("clone", errno.EPERM, "namespaces", "Docker", "--security-opt"),
        ("clone", errno.ENOSPC, "user.max_user_namespaces"),
        ("listener", 0, "seccomp listener already", "WSL2"),
    ]:
        assert_nothing_ran(box, run_without(box, call, code), *words)
    assert_nothing_ran(box, box.run("touch", "ran", env={"WARDCELL_LANDLOCK_ABI": "1"}), "too old")


@pytest.mark.once
def test_apparmor_strips_capabilities(box):
    mount("settings", "/proc/sys/kernel", "tmpfs", 0)
    Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    result = run_without(box, "mount", errno.EACCES)
    subprocess.run(["umount", "/proc/sys/kernel"], check=True)
    assert_nothing_ran(box, result, "apparmor_restrict_unprivileged_userns", "profile")


@pytest.mark.parametrize("command", [["run"], ["learn", "-o", "learnt.sbx"]], ids=["run", "learn"])
def test_nesting_is_refused(box, command):
    result = box.run(box.executable, *command, "--", "touch", "ran", options=["--read", box.build])
    assert_nothing_ran(box, result, "do not nest")


def test_command_without_a_grant(box):
    tool = box.write(box.outside / "bin/tool", "#!/bin/sh\necho ran\n", mode=0o755)
    script = box.write("script", f"#!{tool}\n", mode=0o755)
    env = {"PATH": f"{tool.parent}:/usr/bin"}
    for command in ("tool", tool, script):
        result = box.run(command, env=env)
        assert result.returncode == 127
        assert f"{tool} is on the host" in result.stderr and "allow_read" in result.stderr
        assert box.run(command, options=["--read", tool.parent], env=env).stdout == "ran\n"


def test_policy_change_during_a_run(box):
    box.write(box.outside / "file", "secret\n")
    policy = box.policy("fs { }")
    run = box.start_run(
        "sh", "-c", f"touch ready; read go; cat {box.outside}/file", options=policy, stdin=subprocess.PIPE
    )
    wait_until((box.workspace / "ready").exists)
    Path(policy[1]).write_text(f'fragment "wider" {{ fs {{ allow_read "{box.outside}" }} }}')
    assert run.communicate("\n")[0] == ""
    assert box.run("cat", box.outside / "file", options=policy).stdout == "secret\n"
