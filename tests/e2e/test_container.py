"""What a container needs, on both backends. The Landlock one runs under Docker's system call filter."""
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from attempts import expect, inside, outcomes
from harness import PYTHON, mount, wait_until
from registries import publish_npm, succeed
from servers import ADDRESS
from wires import Server, net, words

only_landlock = pytest.mark.backend("landlock")
on_both = pytest.mark.backend("namespaces", "landlock")

SOCKETS = """
def serve(host, port=0):
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
def dial(host, port):
    return socket.create_connection((host, port), 5)
def unix(name):
    socket.socket(socket.AF_UNIX).connect(name)
"""


def all_succeed(box, statements, *options, **settings):
    expect(box, dict.fromkeys(statements, "ok"), *options, **settings)


def all_fail(box, statements, *options, **settings):
    results = dict(zip(statements, outcomes(box, statements, *options, **settings)))
    assert all(result.startswith("E") for result in results.values()), results


@only_landlock
def test_the_backend_is_chosen_by_what_works(box):
    unset = {"WARDCELL_BACKEND": None}
    contained = box.wardcell("doctor", env=unset, check=True).stdout
    assert "landlock, because" in contained and "cannot create the sandbox's namespaces" in contained
    assert box.run("true", env=unset).returncode == 0
    assert box.run("true", options=["--backend", "namespaces"]).returncode == 125
    assert "not `docker`" in box.run("true", options=["--backend", "docker"]).stderr
    box.container = []
    assert "namespaces, because" in box.wardcell("doctor", env=unset).stdout


@only_landlock
@pytest.mark.parametrize("rule, text", [
    ('fs { scratch ["$WORKSPACE/build"] }', 'scratch "$WORKSPACE/build"'),
    ("limits { processes 50 }", "processes"),
    ('limits { scratch "1G" }', "scratch"),
])
def test_a_rule_that_cannot_be_enforced_is_named(box, rule, text):
    result = box.run("touch", "ran", options=box.policy(rule))
    assert result.returncode == 125 and f"cannot enforce `{text}" in result.stderr, result
    assert not (box.workspace / "ran").exists()


@only_landlock
def test_staging_is_refused(box):
    result = box.run("touch", "ran", options=["--stage"])
    assert result.returncode == 125 and "--stage" in result.stderr, result


@only_landlock
@pytest.mark.every_setup
def test_everyday_work(box):
    box.repository()
    box.write("main.c", "int main(void) { return 0; }")
    temporary = box.mkdir(box.outside / "temporary")
    output = succeed(box, """set -e; umask 027; cc -o main main.c; ./main; git add main.c; git commit -qm 2
        git log -1 --format=%an; mkdir made; touch made/file; stat -c %a made made/file
        grep CapEff /proc/self/status
        d=$(mktemp -d); mkdir -p $d/$(printf 'a/%.0s' $(seq 150)); chmod 0 $d; echo $d; echo $HOME""",
                     env={"TMPDIR": temporary}).splitlines()
    assert output[:4] == ["Test", "750", "640", "CapEff:\t0000000000000000"]
    assert all(Path(path).is_relative_to(temporary) for path in output[4:])
    assert not list(temporary.iterdir())


@only_landlock
def test_npm_keeps_its_cache_for_the_workspace(box, internet):
    site = internet.nginx("registry.test")
    publish_npm(box, site.root, "https://registry.test", "left", {"index.js": "console.log('left')"})
    box.write("package.json", json.dumps({"dependencies": {"left": "1.0.0"}}))
    box.write("package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {
        "": {"dependencies": {"left": "1.0.0"}},
        "node_modules/left": {"version": "1.0.0", "resolved": "https://registry.test/left.tgz"}}}))
    options = ["-f", "node", *internet.policy('allow_http "registry.test" { allow_requests ["GET /**"] }')]
    script = "npm ci --silent --no-audit --no-update-notifier; node node_modules/left"
    assert succeed(box, script, options) == "left\n"
    assert "_cacache" in succeed(box, "ls ~/.npm", options)
    assert "_cacache" not in succeed(box, "ls ~/.npm", options, cwd=box.mkdir(box.outside / "other"))
    assert not (box.home / ".npm").exists()


@only_landlock
def test_what_is_moved_into_scratch_is_kept(box):
    box.write("folder/one", "1")
    box.write("two", "2")
    succeed(box, 'set -e; mv folder "$TMPDIR"; mv two ~/.cache')
    kept = [path.read_text() for path in box.home.glob(".local/state/wardcell/kept/**/*") if path.is_file()]
    assert sorted(kept) == ["1", "2"]


@on_both
@pytest.mark.every_setup
def test_nothing_outside_the_grants_is_read_or_changed(box):
    secret = box.write(box.home / "notes", "dummy")
    shown = box.write(box.outside / "shown", "dummy")
    before = secret.stat(), shown.stat()
    changes = ["os.chmod('{}', 0o600)", "os.utime('{}', (1, 1))", "os.setxattr('{}', 'user.a', b'1')",
               "os.truncate('{}', 0)", "os.open('{}', os.O_RDONLY | os.O_TRUNC)", "os.link('{}', 'linked')",
               "os.fchmod(os.open('{}', os.O_RDONLY), 0o600)"]
    reads = ["read('{}')", "os.getxattr('{}', 'user.a')",
             "checked(libc.inotify_add_watch(libc.inotify_init(), b'{}', 2))"]
    all_fail(box, [*(change.format(path) for change in changes for path in (secret, shown)),
                   *(attempt.format(secret) for attempt in reads),
                   "os.chmod('/dev/null', 0o666)"], "--read", shown)
    assert [(s.st_mode, s.st_mtime, s.st_size) for s in before] == [
        (s.st_mode, s.st_mtime, s.st_size) for s in (secret.stat(), shown.stat())]
    all_succeed(box, [attempt.format(box.write("own")) for attempt in changes + reads])


@on_both
def test_a_wide_grant_does_not_show_what_is_private(box):
    box.write(box.home / ".cache/old", "dummy")
    box.write(box.home / "notes", "dummy")
    all_fail(box, [f"read('{box.home}/.cache/old')", "read(os.path.expanduser('~/.cache/old'))"],
             "--read", "/")
    all_succeed(box, ["read(os.path.expanduser('~/notes'))", "write(os.path.expanduser('~/.cache/new'))"],
                "--read", "/")


@on_both
@pytest.mark.every_abi
def test_processes_outside_are_out_of_reach(box):
    neighbour = box.start("sleep", "60")
    attempts = ["read(f'/proc/{pid}/environ')", "read(f'/proc/{pid}/cmdline')",
                "os.kill(pid, signal.SIGCONT)", "resource.prlimit(pid, resource.RLIMIT_NOFILE, (64, 64))",
                "os.setpriority(os.PRIO_PROCESS, pid, 19)",
                "os.sched_setaffinity(pid, os.sched_getaffinity(0))"]
    all_fail(box, attempts, setup=f"import resource; pid = {neighbour.pid}")
    all_succeed(box, attempts, setup="import resource; pid = subprocess.Popen(['sleep', '60']).pid")
    assert neighbour.poll() is None


@on_both
def test_terminals_and_shared_memory_are_the_sandboxs_own(box):
    terminals = [os.openpty() for _ in range(2)]
    name = os.ttyname(terminals[-1][1])
    os.chown(name, box.uid, box.gid)
    all_fail(box, [f"os.open('{name}', os.O_RDWR)"])
    for pair in terminals:
        list(map(os.close, pair))
    all_succeed(box, ["os.open(os.ttyname(os.openpty()[1]), os.O_RDWR)",
                      "import multiprocessing as m; m.Lock()",
                      "write('/dev/shm/wardcell-test'); read('/dev/shm/wardcell-test')"])
    assert not os.path.exists("/dev/shm/wardcell-test")


@on_both
@pytest.mark.every_abi
def test_own_ports_work_and_a_neighbours_do_not(box):
    with socket.create_server(("127.0.0.1", 8001)), socket.create_server(("", 8002), reuse_port=True), \
            socket.socket(socket.AF_UNIX) as abstract, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        abstract.bind("\0neighbour")
        abstract.listen()
        datagrams.bind(("127.0.0.1", 8003))
        all_fail(box, ["dial('127.0.0.1', 8001)", "dial('localhost', 8002)", "unix('\\0neighbour')",
                       "socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', 8001))",
                       "s = socket.socket(type=socket.SOCK_DGRAM); s.connect(('127.0.0.1', 8003))\n"
                       "s.send(b'x'); s.recv(1)"],
                 setup=SOCKETS)
        all_succeed(box, [
            "s = serve('127.0.0.1', 8001); c = dial('localhost', 8001)",
            "s.accept()[0].send(b'x'); assert c.recv(1)",
            "assert s.getsockname() == c.getpeername() == ('127.0.0.1', 8001)",
            "s = serve('::1'); dial('::1', s.getsockname()[1])",
            "s = socket.socket(); s.listen(); s.listen(5); dial('127.0.0.1', s.getsockname()[1])",
            "s = socket.socket(); s.bind(('', 0)); port = s.getsockname()[1]; s.close()",
            "socket.socket().bind(('', port))",
            "s = socket.socket(socket.AF_UNIX); s.bind('\\0neighbour'); s.listen(); unix('\\0neighbour')",
            "a, b = socket.socketpair(type=socket.SOCK_DGRAM); socket.send_fds(a, [b'x'], [0])",
            "assert b.recv(9) == b'x'",
            "for _ in range(130): os.close(checked(libc.inotify_init()))",
        ], setup=SOCKETS)


@on_both
def test_a_server_inside_is_not_on_the_hosts_ports(box):
    script = "import socket; s = socket.create_server(('', 8004)); print(); input()"
    run = box.start_run(PYTHON, "-uc", script, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "\n"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", 8004))
    inside(box, SOCKETS + "s = serve('', 8004); dial('localhost', 8004)")


@on_both
def test_clients_reach_only_the_granted_path_and_get_the_credential(box, internet):
    granted, other = internet.mock("a.test"), internet.mock("b.test", port=8443)
    options = internet.policy('allow_http "a.test" { allow_requests ["GET /granted"] '
                              'inject_headers { Authorization "Bearer ${env.TOKEN}" } }')
    output = succeed(box, f"""curl -sS https://a.test/granted
        node -e 'fetch("https://a.test/granted").then(r => r.text()).then(t => process.stdout.write(t))'
        for url in https://a.test/other https://b.test:8443/granted https://{ADDRESS}/granted; do
            curl -ksf $url || echo denied
        done""", options, env={"TOKEN": "dummy"})
    assert output == "GET /granted\n" * 2 + "denied\n" * 3
    assert [head.get("authorization") for head in granted.requests] == ["Bearer dummy"] * 2
    assert other.connections == 0


@on_both
@pytest.mark.parametrize("ending", ["exit", "launcher", "group"])
def test_a_detached_child_ends_with_the_run(box, ending):
    temporary = box.mkdir(box.outside / "temporary")
    run = box.start_run("sh", "-c", "(setsid sh -c 'echo ready; exec sleep 600' &); read line",
                        stdin=subprocess.PIPE, start_new_session=True, env={"TMPDIR": temporary})
    assert run.stdout.readline() == "ready\n"
    if ending == "exit":
        run.stdin.close()
    else:
        os.kill(run.pid if ending == "launcher" else -run.pid, signal.SIGKILL)
    assert run.stdout.read() == ""  # the child held the pipe
    wait_until(lambda: not list(temporary.iterdir()))


@only_landlock
def test_check_and_show_know_the_backend(box):
    options = box.policy("limits { processes 50 }")
    unset = {"WARDCELL_BACKEND": None}
    for backend, status, has_mounts in ("namespaces", 0, True), ("landlock", 2, False):
        assert box.wardcell("check", "--backend", backend, *options, env=unset).returncode == status
        shown = box.wardcell("show", "--backend", backend, *options, env=unset, check=True).stdout
        assert ("mount" in shown, "refused" in shown) == (has_mounts, not has_mounts)


@on_both
def test_tmp_serves_by_its_usual_name(box):
    mount("hosts", "/tmp", "tmpfs", 0)
    box.write("/tmp/old", "#!/bin/sh\necho host\n", 0o755)
    box.write("/tmp/echo", Path("/bin/echo").read_bytes(), 0o755)
    box.write("file", "text\n")
    script = """set -e; test ! -e /tmp/old; mkdir -p /tmp/a/b; cp -a file /tmp/a; cp -a /tmp/a/file /tmp/
        test -r /tmp/file; printf '#!/bin/sh' >/tmp/old; chmod +x /tmp/old; /tmp/old 2>&- || :
        cp /bin/false /tmp/echo; ln -s /tmp/echo link; ./link host 2>&- || :; stat -f /tmp/a >/dev/null
        cd /tmp; echo more >>file; cat "${TMPDIR:-/tmp}/file" """
    assert succeed(box, script, ["--read", "/"]) == "text\nmore\n"
    assert sorted(os.listdir("/tmp")) == ["echo", "old"]


@on_both
def test_a_socket_in_tmp_is_reached_by_the_name_that_it_reports(box):
    mount("hosts", "/tmp", "tmpfs", 0)
    box.link("link", "/tmp")
    serves = "s = socket.socket(socket.AF_UNIX); s.bind({!r}); s.listen(); unix({})"
    long = "/tmp/" + "x" * 100
    all_succeed(box, [serves.format("/tmp/a", "s.getsockname()"), serves.format(long, repr(long)),
                      serves.format("link/b", "'/tmp/b'"),
                      "os.chdir('/tmp'); " + serves.format("c", "'/tmp/c'")], setup=SOCKETS)
    assert os.listdir("/tmp") == []


@on_both
def test_a_search_finds_only_what_has_a_grant(box):
    directories = [box.home / "bin", box.outside / "bin"]
    for directory, granted in zip(directories, ["one", "two"]):
        for name in "cat", granted:
            box.write(directory / name, "#!/bin/sh\necho $0\n", 0o755)
    script = """import os, shutil
print(shutil.which("cat"), *(os.path.realpath(shutil.which(name)) for name in ("one", "two")))
print(os.access("/usr/bin", os.W_OK), os.access(".", os.W_OK))"""
    one, two = directories[0] / "one", directories[1] / "two"
    result = box.python(script, "--read", one, "--read", two,
                        env={"PATH": f"{directories[0]}:{directories[1]}:/usr/bin"})
    assert result.stdout == f"/usr/bin/cat {one} {two}\nFalse True\n"


@on_both
def test_a_hard_link_does_not_join_two_grants(box):
    box.write(box.outside / "file")
    expect(box, {f"os.link('{box.outside}/file', 'linked')": "EXDEV",
                 f"os.link('{box.outside}/file', '{box.outside}/linked')": "ok"}, "--write", box.outside)


@on_both
def test_a_grant_in_a_cache_follows_the_host(box):
    options = box.policy('fs { cache "~/.tool" allow_read "~/.tool/skills" }')
    succeed(box, "mkdir ~/.tool/skills; echo kept | tee ~/.tool/skills/own >~/.tool/session", options)
    host = box.write(box.home / ".tool/skills/host", "host\n")
    assert succeed(box, "cd ~/.tool; cat session skills/*; ! mv skills other 2>&-", options) == "kept\nhost\n"
    host.unlink()
    host.parent.rmdir()
    succeed(box, "mkdir -p ~/.tool/skills; touch ~/.tool/skills/new", options)
    assert [path.read_text() for path in box.home.glob(".local/state/**/own")] == ["kept\n"]
    assert ".tool" in box.wardcell("cache", "list", check=True).stdout


@on_both
def test_scratch_in_a_cache_is_one_runs(box):
    options = box.policy('fs { cache "~/.tool" scratch "~/.tool/work" }')
    script = "cd ~/.tool; ls work; echo >work/file; rm -r work; mkdir -p work; echo >work/new; echo; read go"
    first = box.start_run("sh", "-c", script, options=options, stdin=subprocess.PIPE)
    assert first.stdout.readline() == "\n"
    second = box.sh("ls ~/.tool/work/", *options)
    assert (second.returncode, second.stdout) == (box.differs("Where scratch and cache", 0, 125), "")
    first.communicate("\n")
    assert succeed(box, "ls ~/.tool/work/", options) == ""


@only_landlock
def test_a_name_that_the_policy_spells_out_needs_no_lookup(box):
    """As musl needs, which has only UDP for that."""
    Server("127.0.0.1", 5000)
    options = net(box, 'allow_tcp ["b.test:1", "denied.test:1", "a.test:5000"] deny_tcp "denied.test" '
                       'allow_local "127.0.0.1/32"', a="127.0.0.1")
    assert words(box, """
        hosts = {line.split()[1]: line.split()[0] for line in open("/etc/hosts")}
        print(*sorted(hosts), attempt(hosts["a.test"], 5000), attempt(hosts["b.test"], 5000))
        """, options) == ["a.test", "b.test", "localhost", "hello", "ECONNREFUSED"]


@on_both
def test_a_writable_home_keeps_its_private_directories(box):
    box.write(box.home / ".local/share/tool/old", "dummy")
    box.write(box.home / "gone")
    script = f"""set -e; mkdir -p ~/new/deep ~/.local/share/other; rm ~/gone; cp /bin/true ~/new; ~/new/true
        cd ~/new/deep; touch here; cd; echo top >draft; mv draft file; ls; test ! -e .local/share/tool/old
        mkdir -p ~/.local/share/tool/bin; cd ~/.local/share/tool/bin; cp /bin/true .; ./true
        {PYTHON} -c 'import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ["HOME"] + "/socket")'"""
    options = ["--write", box.home, *box.policy('fs { cache "~/.local/share/tool" }')]
    assert succeed(box, script, options) == "file\nnew\n"
    assert sorted(os.listdir(box.home)) == [".local", "file", "new", "socket"]
    assert (box.home / "new/deep/here").exists() and (box.home / ".local/share/other").is_dir()
    assert os.listdir(box.home / ".local/share/tool") == ["old"]
    assert succeed(box, "ls ~/.local/share/tool/", options) == "bin\n"


@on_both
def test_a_path_that_a_cache_records_serves_the_next_run(box):
    mount("hosts", "/tmp", "tmpfs", 0)
    options = box.policy('fs { cache "~/.tool" }')
    succeed(box, 'cp /bin/echo ~/.tool; echo "#!$HOME/.tool/echo" >script; chmod +x script', options)
    assert succeed(box, "./script", options) == "./script\n"


@only_landlock
def test_a_run_directory_that_exists_is_left_alone(box):
    env = {"TMPDIR": box.mkdir(box.outside / "temporary")}
    usual = Path(succeed(box, "echo $HOME", env=env).strip())
    planted = box.write(usual / "planted")
    assert succeed(box, "test ! -e ~/planted && echo $HOME", env=env).strip() != str(usual)
    assert planted.exists()


@on_both
def test_a_cache_keeps_no_trace_of_a_rule_that_is_gone(box):
    box.write(box.home / ".tool/shown/file", "host\n")
    cache = box.policy('fs { cache "~/.tool" }')
    more = box.policy('fs { allow_read "~/.tool/shown" scratch "~/.tool/work" cache "~/.tool/inner" }')
    first = box.start_run("sh", "-c", "ln -s shown ~/.tool/own; echo; read go; cat ~/.tool/own/file",
                          options=cache + more, stdin=subprocess.PIPE)
    assert first.stdout.readline() == "\n"
    succeed(box, "true", cache)
    assert first.communicate("\n")[0] == "host\n"
    script = "cd ~/.tool; for d in shown work inner; do mkdir -p $d; echo $d >$d/file; done; cat */file"
    assert succeed(box, script, cache).split() == ["inner", "shown", "shown", "work"]


@only_landlock
def test_a_link_left_in_a_cache_takes_no_rules_place(box):
    box.write(box.home / ".tool/a/shown/file", "host\n")
    cache = box.policy('fs { cache "~/.tool" }')
    succeed(box, "cd ~/.tool; mkdir -p z/shown z/work; echo left | tee z/shown/file z/work/file; ln -s z a; "
                 "ln -s z b", cache)
    more = box.policy('fs { allow_read "~/.tool/a/shown" scratch "~/.tool/b/work" }')
    script = "cd ~/.tool; ls b/work/; cat a/shown/file z/shown/file"
    assert succeed(box, script, cache + more) == "host\nleft\n"


@on_both
@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize("linked", ["", ".cache", ".local", ".local/tool"])
def test_private_directories_behind_a_link(box, linked, shown):
    home, disk = box.outside / "home", box.mkdir(box.outside / "disk")
    box.link(home / linked, os.path.relpath(disk, (home / linked).parent))
    for name in ".cache/old", ".local/tool/old", ".local/granted":
        box.write(home / name, "host\n")
    options = box.policy('fs { cache "~/.local/tool" allow_read "~/.local/granted" } '
                         'env { set { TOOL "~/.local/tool" } }') + ["--read", home] * shown
    script = """set -e; cat ~/.local/granted
        for d in ~/.cache ~/.local/tool $TOOL; do ls $d/; cp /bin/true $d/new; $d/new; cd $d; done"""
    assert succeed(box, script, options, env={"HOME": home}).split() == ["host", "new"]
    assert succeed(box, "ls ~/.cache/; ls $TOOL/", options, env={"HOME": home}) == "new\n"
    assert os.listdir(home / ".cache") == os.listdir(home / ".local/tool") == ["old"]


@on_both
@pytest.mark.parametrize("kind", ["empty", "link"])
def test_an_odd_tmpdir_serves(box, kind):
    real = box.write(box.outside / "real/old").parent
    env = {"TMPDIR": box.link(box.outside / "link", real) if kind == "link" else ""}
    succeed(box, 'set -e; cd "$(mktemp -d)"; test ! -e ../old; cp /bin/true .; "$PWD/true"', env=env)
    assert os.listdir(real) == ["old"]


@on_both
def test_a_file_that_cannot_be_opened_is_not_found_either(box):
    """Programs test for their optional settings first, and fail if they then cannot read them."""
    file = box.write(box.outside / "settings")
    tests = f"""for path in {file} {box.link("link", file)} /dev/stdin; do
        for test in -e -f -r; do test $test $path && printf y || printf n; done; echo; done"""
    with open(box.write(box.outside / "input")) as stdin:
        assert succeed(box, tests, stdin=stdin).split() == ["nnn", "nnn", "yyy"]
        assert succeed(box, tests, ["--read", file], stdin=stdin).split() == ["yyy"] * 3


@on_both
def test_a_denied_file_is_blamed_only_if_it_exists(box):
    script = "cat ~/.npmrc; until grep npmrc /dev/wardcell/denials; do sleep 0.01; done; false"
    absent = box.sh(script, "-f", "no-dotenv")
    box.write(box.home / ".npmrc")
    present = box.sh(script, "-f", "no-dotenv")
    assert "denial" not in absent.stderr and "denial" in present.stderr
    assert absent.stdout == present.stdout
