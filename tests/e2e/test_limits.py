"""`limits` bound processes, scratch space and memory. Every fork loop here has a bound of its own."""
import json
import os
import re
from pathlib import Path

import pytest

import harness

CGROUPS = Path("/sys/fs/cgroup")
FORK = """
import os, time
made = 0
try:
    while made < %d:
        if os.fork() == 0:
            time.sleep(60)
        made += 1
except BlockingIOError:
    pass
print(made)
"""


def limits(box, body):
    return box.policy(f"limits {{ {body} }}")


def root_has_a_cgroup():
    given = CGROUPS / "cgroup.subtree_control"
    return os.access(CGROUPS / "pids", os.W_OK) or (os.access(given, os.W_OK) and "pids" in given.read_text())


@pytest.mark.every_setup
@pytest.mark.differs("Limits")
def test_processes_are_counted_in_this_sandbox_alone(box):
    if box.uid == 0 and harness.IS_ROOT and not root_has_a_cgroup():
        pytest.skip("root has no pids cgroup here")
    for _ in range(25):
        box.start("sleep", "60")
    options = limits(box, "processes 20")
    below = box.python(FORK % 10, *options)
    assert (below.stdout, below.stderr) == ("10\n", "")
    over = box.python(FORK % 60, *options)
    assert 15 <= int(over.stdout) <= 20 and "limit `processes 20`" in over.stderr


@pytest.mark.skipif(not harness.IS_ROOT, reason="only root is exempt from RLIMIT_NPROC")
@pytest.mark.parametrize("box", [("root", None)], indirect=True)
@pytest.mark.differs("Limits")
def test_root_without_a_cgroup_is_refused_a_stated_limit(box):
    harness.mount("empty", CGROUPS, "tmpfs", 1)
    result = box.run("true", options=limits(box, "processes 20"))
    assert result.returncode == 125 and "cgroup" in result.stderr and "processes 20" in result.stderr
    assert box.run("true").returncode == 0


@pytest.mark.skipif(os.cpu_count() > 16, reason="the default is too high to reach quickly")
@pytest.mark.skipif(not harness.IS_ROOT, reason="only root is exempt from RLIMIT_NPROC")
@pytest.mark.parametrize("box", [("root", None)], indirect=True)
@pytest.mark.differs("Limits")
def test_without_a_cgroup_roots_run_ends_above_the_default(box):
    harness.mount("empty", CGROUPS, "tmpfs", 1)
    script = """
import ctypes, time
libc = ctypes.CDLL(None)
small = ctypes.create_string_buffer(128)
libc.pthread_attr_init(small), libc.pthread_attr_setstacksize(small, ctypes.c_size_t(1 << 17))
for _ in range(4200):
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), small, libc.pause, None)
time.sleep(50)
"""
    result = box.python(script)
    assert result.returncode == 137 and "limit of 4096, the default" in result.stderr


@pytest.mark.differs("Limits")
def test_scratch_is_one_total(box):
    options = limits(box, 'scratch "16M"')
    fill = "head -c 6M /dev/zero > "
    below = box.sh(f"{fill} /tmp/a && {fill} /var/tmp/a", *options)
    assert (below.returncode, below.stderr) == (0, "")
    over = box.sh(f"{fill} /tmp/a && {fill} /var/tmp/a && {fill} /dev/shm/a", *options)
    assert "No space left" in over.stderr and 'limit `scratch "16M"`' in over.stderr
    files = box.python("for n in range(20000): open(f'/tmp/{n}', 'w')", *options)
    assert "No space left" in files.stderr and 'limit `scratch "16M"`' in files.stderr


@pytest.mark.differs("Limits")
def test_the_defaults_are_generous_and_finite(box):
    script = """
import os, resource
space = os.statvfs("/tmp")
print(space.f_blocks * space.f_bsize, resource.getrlimit(resource.RLIMIT_NPROC)[1])
"""
    scratch, processes = map(int, box.python(script).stdout.split())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert memory // 5 < scratch <= memory // 2 and 4096 <= processes < 17000


def test_the_lowest_wins_and_only_a_fragment_raises_a_default(box):
    def amount(*options):
        return box.explain(*options, "limit", "processes")["target"]

    default = amount()
    assert amount(*limits(box, "processes 300"), *limits(box, "processes 200")) == "processes 200"
    assert amount(*limits(box, "processes 300"), *box.ceiling("limits { processes 100 }")) == "processes 100"
    assert amount(*limits(box, "processes 50000")) == "processes 50000"
    assert amount(*box.ceiling("limits { processes 50000 }")) == default
    box.write(".wardcell.sbx", "workspace { limits { processes 50000 } }")
    assert amount() == default
    box.write(".wardcell.sbx", "workspace { limits { processes 50 } }")
    assert amount() == "processes 50"
    assert box.explain("limit", "processes", "50")["decision"] == "allow"
    assert box.explain("limit", "processes", "51")["rules"][0]["text"] == "processes 50"


@pytest.mark.once
def test_diff_show_and_fmt_know_limits(box):
    text = 'workspace { limits { processes 20 scratch "1m" memory "64M" } }'
    low = box.write(box.outside / "low.sbx", text)
    high = box.write(box.outside / "high.sbx", 'workspace { limits { processes 30 scratch "1024K" } }')
    result = box.wardcell("diff", "--json", low, high)
    queries = [change["query"] for change in json.loads(result.stdout)["widens"]]
    assert result.returncode == 1 and queries == [["limit", "processes", "30"], ["limit", "memory", "65M"]]
    assert box.wardcell("diff", high, low).returncode == 0
    shown = box.wardcell("show", *limits(box, "processes 20")).stdout
    assert re.search(r"processes 20 +#.*RLIMIT_NPROC", shown)
    box.wardcell("fmt", low, check=True)
    assert re.search(r'limits \{\n +processes 20\n +scratch +"1m"\n', low.read_text())


@pytest.mark.parametrize(
    "body", ["processes 0", 'processes "2K"', "scratch 16", 'memory "1.5G"', f'memory "{10**20}T"']
)
@pytest.mark.once
def test_a_bad_amount_is_refused(box, body):
    result = box.run("true", options=limits(box, body))
    assert result.returncode == 125 and re.search("is not a (size|number of processes)", result.stderr)


def test_memory_is_refused_without_a_cgroup(box):
    harness.mount("empty", CGROUPS, "tmpfs", 1)
    result = box.run("touch", "ran", options=limits(box, 'memory "64M"'))
    assert result.returncode == 125 and "cgroup" in result.stderr and not (box.workspace / "ran").exists()


@pytest.fixture
def delegated(box):
    """A group of version 2 that belongs to the box's user."""
    offered = CGROUPS / "cgroup.subtree_control"
    is_ours = harness.IS_ROOT and os.access(offered, os.W_OK)
    if not is_ours or not {"memory", "pids"} <= set(offered.read_text().split()):
        pytest.skip("needs root, and a cgroup v2 hierarchy that delegates memory and pids")
    group = CGROUPS / f"wardcell-test-{os.getpid()}"
    group.mkdir()
    for path in (group, group / "cgroup.procs", group / "cgroup.subtree_control"):
        os.chown(path, box.uid, box.gid)
    yield group
    for path in sorted(group.glob("**/"), reverse=True):
        path.rmdir()


@pytest.mark.every_setup
@pytest.mark.parametrize("place", ["alone", "beside"])
def test_memory_covers_the_whole_tree(box, delegated, place):
    own = delegated
    if place == "beside":
        (delegated / "cgroup.subtree_control").write_text("+memory +pids")
        own = delegated / "shell"
        own.mkdir()
    script = """
import os, time
for _ in range(%d):
    ready, tell = os.pipe()
    if os.fork() == 0:
        held = b"x" * (20 << 20)
        os.close(tell)
        time.sleep(600)
    os.close(tell)
    os.read(ready, 1)
print(os.waitpid(-1, os.WNOHANG)[1] if %d == 1 else os.wait()[1])
"""
    with open(own / "cgroup.procs", "wb", buffering=0) as entrance:
        settings = {"preexec_fn": lambda: entrance.write(b"0")}
        below = box.python(script % (1, 1), *limits(box, 'memory "64M"'), **settings)
        over = box.python(script % (5, 5), *limits(box, 'memory "64M"'), **settings)
    assert (below.stdout, below.stderr) == ("0\n", "")
    assert over.stdout == "9\n" and 'limit `memory "64M"`' in over.stderr
    assert not list(delegated.glob("wardcell-*"))
