"""`wardcell learn`: each learned fragment is tried in a real run."""
import json
import os
import re
import shutil
import socket

import pytest

from harness import IS_ROOT, PYTHON, mount, read_log

OUTPUT = "/media/outside/learned.sbx"


def learn(box, script, *options, **settings):
    """Learns from a shell script, and returns the fragment's rules as `field value` or `host request`."""
    result = box.wardcell("learn", *options, "-o", OUTPUT, "--force", "--", "sh", "-ec", script, **settings)
    assert result.returncode == 0, result
    assert "wide access" in result.stderr
    box.wardcell("fmt", "--check", OUTPUT, check=True)
    return rules()


def rules():
    found, field, previous = [], None, None
    for word in re.findall(r'"(?:\\.|[^"\\])*"|#.*|\w+', open(OUTPUT).read()):
        if previous == "allow_http":
            field = json.loads(word)
        elif word.startswith("allow_") and word != "allow_requests":
            field = word
        elif word[0] == '"' and field:
            found.append(f"{field} {json.loads(word)}")
        previous = word
    return found


def needs_the_fragment(box, script, *options, **settings):
    assert box.run("sh", "-ec", script, options=options, **settings).returncode != 0
    again = box.run("sh", "-ec", script, options=[*options, "-f", OUTPUT], **settings)
    assert again.returncode == 0, again


def resolving(*names):
    return [f"--resolve={name}=127.0.0.1" for name in names]


def test_three_hosts_and_one_new_file_in_the_home_directory(box, internet):
    async def greet(reader, writer):
        writer.write(b"hello\n")

    internet.nginx("a.test", "b.test", extra="location / { return 200; }")
    internet.mock("c.test", greet, version=None, secure=False, port=2222)
    box.write(box.home / "private", "dummy")
    script = ("curl -sf https://a.test/v1/items?key=dummy; curl -sf -X PUT http://b.test/upload; "
              "bash -c 'read line < /dev/tcp/c.test/2222'; echo done > ~/new")
    options = resolving("a.test", "b.test", "c.test")
    assert learn(box, script, *options) == [
        "allow_write ~/new", "a.test:443 GET /v1/items", "b.test:80 PUT /upload", "allow_tcp c.test:2222",
        "allow_local 127.0.0.1"]
    assert "look for tokens" in open(OUTPUT).read() and "dummy" not in open(OUTPUT).read()
    needs_the_fragment(box, script, *options)
    for other in ("cat ~/private", "curl -sf -X POST https://a.test/v1/items", "curl -sf https://a.test/v1"):
        assert box.sh(other, *options, "-f", OUTPUT).returncode != 0


def test_one_denied_read_write_lookup_and_connection_give_four_records(box, internet):
    internet.mock("a.test")
    secret, log = box.write("secret", "dummy"), box.outside / "log"
    options = box.policy('fs { deny_read "$WORKSPACE/secret" } net { deny_tcp "a.test:23" }')
    options += internet.policy('allow_tcp "a.test:443"')
    script = ("import contextlib, socket\n"
              "socket.create_connection(('a.test', 443)).close()\n"
              "for attempt in (lambda: open('secret'), lambda: open('/usr/new', 'w'),\n"
              "                lambda: socket.getaddrinfo('b.test', 1, socket.AF_INET),\n"
              "                lambda: socket.create_connection(('a.test', 23))):\n"
              "    with contextlib.suppress(OSError):\n"
              "        print(attempt())\n")
    result = box.run(PYTHON, "-IS", "-c", script, options=[*options, "--log", log])
    assert (result.returncode, result.stdout) == (0, "")
    denials = [(record["kind"], record["target"], record["rule"] and record["rule"]["text"])
               for record in read_log(log) if record["decision"] == "deny"]
    assert denials == [("read", str(secret), 'deny_read "$WORKSPACE/secret"'), ("write", "/usr/new", None),
                       ("dns", "b.test", None), ("tcp", "a.test:23", 'deny_tcp "a.test:23"')]


def test_requests_keep_every_reading_and_only_fetches_fold(box, internet):
    internet.nginx("a.test", extra="location / { return 200; }")
    options = internet.policy('allow_http "a.test" { allow_requests ["GET /known"] }')
    script = ("get() { curl -sfg --path-as-is \"$@\"; }; get https://a.test/known; "
              "curl -sf 'https://a.test/files/[1-12]'; curl -sf -X PUT 'https://a.test/put/[1-12]'; "
              "get https://a.test/@scope%2fname; get 'https://a.test/a*$\"{b}'; get https://a.test/c%0a%1b")
    learned = [rule.removeprefix("a.test:443 ") for rule in learn(box, script, *options)]
    assert [rule for rule in learned if not rule.startswith("PUT /put/")] == [
        "GET /@scope%2fname", "GET /@scope/name", 'GET /a[*]$$"[{]b[}]', "GET /c%0a%1b",
        "GET /c[!0-9A-Za-z][!0-9A-Za-z]", "GET /files/**"]
    assert len(learned) == 6 + 12
    needs_the_fragment(box, script, *options)
    assert box.sh("curl -sfg 'https://a.test/ax$\"{b}'", *options, "-f", OUTPUT).returncode != 0


def test_what_the_policy_grants_is_not_listed(box):
    box.write("source", "text")
    assert learn(box, "cat source /etc/passwd > copy; mkdir -p a/b; mktemp; test ! -e ~/absent") == []


def test_files_fold_only_if_all_were_used(box):
    for name in "abcd":
        box.write(box.outside / "all/below" / name)
        box.write(box.outside / "most" / name)
        box.write(box.home / name)
    script = "cd /media/outside; cat all/below/a all/below/b all/below/c all/below/d most/a most/b most/c; " \
             "cd; cat a b c d"
    assert learn(box, script) == [f"allow_read {path}" for path in (
        "/media/outside/all/below", "/media/outside/most/a", "/media/outside/most/b", "/media/outside/most/c",
        "~/a", "~/b", "~/c", "~/d")]
    needs_the_fragment(box, script)


@pytest.mark.skipif(not IS_ROOT, reason="needs files of another account")
@pytest.mark.parametrize("other, mode, folds", [("other", 0o644, True), ("key", 0o640, False),
                                                (".hidden", 0o644, False)])
def test_installed_files_fold_unless_something_is_private(box, other, mode, folds):
    tool = box.outside / "tool"
    paths = [box.write(tool / str(number)) for number in range(8)]
    for path in (tool, *paths, box.write(tool / other, mode=mode)):
        os.chown(path, 0, 0)
    learned = learn(box, "cat " + " ".join(map(str, paths)))
    assert learned == [f"allow_read {path}" for path in ([tool] if folds else paths)]


def test_new_entries_take_the_narrowest_directory(box):
    box.mkdir(box.outside / "results")
    script = ("mkdir -p ~/.config/tool/deep; echo > ~/.config/tool/deep/state; "
              "cd /media/outside/results; echo > draft; mv draft final")
    assert learn(box, script) == ["allow_write /media/outside/results", "allow_write ~/.config/tool/"]
    shutil.rmtree(box.home / ".config")
    needs_the_fragment(box, script)


@pytest.mark.parametrize("script, cause", [("ls ~ /", "directory /media/home"),
                                           ("echo > ~/draft; rm ~/draft", "/media/home/draft")])
def test_the_home_directory_is_never_granted(box, script, cause):
    assert learn(box, script) == []
    assert re.search(f"# Left out: .*{cause}", open(OUTPUT).read())


def test_links_and_interpreters_come_along(box):
    shell = box.write(box.outside / "shell", open("/bin/sh", "rb").read(), mode=0o755)
    box.write(box.outside / "real/tool", f"#!{shell}\ntest -f ~/marker\n", mode=0o755)
    box.link(box.home / "tool", box.outside / "real/tool")
    box.link("setting", box.link(box.home / "hop", box.write(box.outside / "real/setting")))
    box.write(box.home / "marker")
    script = "~/tool; cat setting"
    assert learn(box, script) == [f"allow_read {path}" for path in (shell, "~/hop", "~/marker", "~/tool")]
    needs_the_fragment(box, script)


def test_a_link_in_a_granted_directory_needs_its_target_and_no_rule_of_its_own(box):
    box.link(box.outside / "listed/link", box.write(box.outside / "target"))
    script = "ls /media/outside/listed; cat /media/outside/listed/link"
    assert learn(box, script) == ["allow_read /media/outside/listed", "allow_read /media/outside/target"]
    needs_the_fragment(box, script)


def test_a_home_directory_in_scratch_space_is_learned_too(box):
    mount("empty", "/tmp", "tmpfs", 0)
    environment = {"HOME": box.write("/tmp/home/notes").parent}
    assert learn(box, "cat ~/notes", env=environment) == ["allow_read ~/notes"]
    needs_the_fragment(box, "cat ~/notes", env=environment)


def test_a_socket_is_learned(box):
    path = box.outside / "service"
    script = f"{PYTHON} -IS -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{path}\")'"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o777)
        listener.listen()
        assert learn(box, script) == [f"allow_unix {path}"]
        needs_the_fragment(box, script)


def test_denies_and_ceilings_hold_while_learning(box):
    for path in (box.home / ".ssh/id_rsa", box.outside / "denied", box.outside / "open", box.home / "cut"):
        box.write(path, path.name + "\n")
    options = box.policy('fs { deny_read "/media/outside/denied" }')
    options += box.ceiling('fs { allow_read ["$SYSTEM", "/media/outside", "~/.ssh"] } env { inherit "core" }')
    script = "cat ~/.ssh/id_rsa ~/cut /media/outside/denied /media/outside/open"
    result = box.wardcell("learn", *options, "-o", OUTPUT, "--", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (1, "open\n"), result
    assert rules() == ["allow_read /media/outside/open"]


@pytest.mark.parametrize("name, decoy", [
    ('a"]} net { allow_tcp "*:*" } #', None), ("a\n} #\x1b[31m", None), ("$WORKSPACE${env.X}", None),
    ("*", "other"), ("[a]?{b,c}", "axb"), ("back\\slash ", None), ("stray\udcff", None),
])
def test_names_stay_plain_text(box, name, decoy):
    wanted = box.write(box.outside / "data" / name)
    other = box.write(box.outside / "data" / (decoy or "other"))
    program = box.write(name + " program", '#!/bin/sh\ncat "$1" && echo > ~/"$2" && rm ~/"$2"\n', mode=0o755)
    result = box.wardcell("learn", "-o", OUTPUT, "--", program, wanted, name)
    assert result.returncode == 0
    assert all(line.startswith("wardcell: ") for line in result.stderr.splitlines())
    assert (open(OUTPUT).read() + result.stderr).replace("\n", "").isprintable()
    assert len(rules()) == 1
    assert box.run("cat", wanted, options=["-f", OUTPUT]).returncode == 0
    assert box.run("cat", other, options=["-f", OUTPUT]).returncode != 0


@pytest.mark.parametrize("options, cause", [
    (["-o", "kept.sbx"], "--force"),
    (["-o", "kept.sbx", "--force", "-f", "kept.sbx"], "part of the policy"),
    (["-o", "uses.sbx", "--force", "-f", "uses.sbx"], "part of the policy"),
    (["-o", "link.sbx", "--force"], "not a regular file"),
    (["-o", "missing/new.sbx"], "cannot write"),
    ([], "-o FILE"),
])
def test_nothing_runs_unless_the_result_can_be_saved(box, options, cause):
    content = 'fragment "kept" { fs { allow_read "/srv" } }'
    kept = box.write("kept.sbx", content)
    box.link("link.sbx", "kept.sbx")
    box.write("uses.sbx", 'fragment "uses" { use "node" }')
    result = box.wardcell("learn", *options, "--", "touch", "ran")
    assert result.returncode == 125 and cause in result.stderr
    assert kept.read_text() == content and not (box.workspace / "ran").exists()


def test_a_file_that_appears_meanwhile_is_kept_and_the_fragment_shown(box):
    box.write(box.outside / "input")
    process = box.start(box.executable, "learn", "-o", "new.sbx", "--", "sh", "-c",
                        "cat /media/outside/input; echo started; read line", stdin=-1)
    assert process.stdout.readline() == "started\n"
    theirs = box.write("new.sbx", "theirs")
    _, errors = process.communicate("\n")
    assert process.returncode == 125 and '"/media/outside/input"' in errors and theirs.read_text() == "theirs"


@pytest.mark.parametrize("output", ["plain", "~/named.sbx"])
def test_the_option_that_it_suggests_works(box, output):
    data = box.write(box.outside / "input", "text")
    errors = box.wardcell("learn", f"--output={output}", "--", "cat", data, check=True).stderr
    option = re.search("`(-f .*)`", errors)[1]
    assert box.host("sh", "-c", f"{box.executable} run {option} -- cat {data}").stdout == "text"


def test_a_command_that_never_started_leaves_no_file(box):
    assert box.wardcell("learn", "-o", "new.sbx", "--", "no-such-program").returncode == 127
    assert not (box.workspace / "new.sbx").exists()
