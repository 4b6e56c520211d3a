"""Ceilings in the command: where they are found, their limit on workspaces, and what is reported as cut."""
import json

import pytest

OPEN = 'fs { allow_write "/" } env { inherit "all" }'


def ceiling(name, body):
    return f'ceiling "{name}" {{\n{OPEN}\n{body}\n}}\n'


def place(box, where, text):
    """Puts a ceiling where a run finds it, and returns the file and the options that this takes."""
    if where == "machine":
        box.private_etc()
    path = {
        "machine": "/etc/wardcell/ceiling.sbx",
        "user": box.home / ".config/wardcell/ceiling.sbx",
        "option": box.outside / "given.sbx",
    }[where]
    return box.write(path, text), ["--ceiling", path] if where == "option" else []


def test_all_ceilings_apply_together(box):
    options = []
    for where in ("machine", "user", "option"):
        box.write(where, "dummy")
        options += place(box, where, ceiling(where, f'fs {{ deny_read "$WORKSPACE/{where}" }}'))[1]
    box.write("plain", "shown")
    assert box.sh("cat machine user option plain", *options, "--read", ".").stdout == "shown"
    for where in ("machine", "user", "option"):
        (rule,) = box.explain(*options, "read", where)["rules"]
        assert (rule["layer"], rule["fragment"], rule["line"]) == ("ceiling", where, 3)


@pytest.mark.parametrize("where", ["machine", "user", "option"])
def test_a_sandbox_cannot_change_its_ceiling(box, where):
    path, options = place(box, where, ceiling("outer", ""))
    result = box.sh(f"! echo > {path} && ! rm {path} && touch ran", *options, "--write", path.parent)
    assert result.returncode == 0, result
    assert path.read_text() == ceiling("outer", "")


@pytest.mark.parametrize("where", ["machine", "user", "option"])
@pytest.mark.parametrize("text", ["", 'ceiling "outer" { fs { deny_reed "/a" } }'], ids=["empty", "misspelt"])
@pytest.mark.once
def test_a_broken_ceiling_stops_the_run(box, where, text):
    path, options = place(box, where, text)
    result = box.run("touch", "ran", options=options)
    assert result.returncode == 125 and path.name in result.stderr
    assert not (box.workspace / "ran").exists()


def test_a_ceiling_narrows_and_never_grants(box):
    box.write("input", "text")
    box.write(box.outside / "other", "dummy")
    options = box.ceiling(
        f'fs {{ allow_read ["$SYSTEM", "$WORKSPACE"] allow_write ["$WORKSPACE/out", "{box.outside}"] }}\n'
        'env { inherit "core" set { CI "outer" NEW "outer" } }'
    )
    options += box.policy('env { allow "TOKEN" set { CI "inner" } }')
    box.mkdir("out")
    script = f"cp input out && ! touch new && ! cat {box.outside}/other && touch /tmp/a && echo $CI$NEW$TOKEN"
    assert box.sh(script, *options, env={"TOKEN": "dummy"}).stdout == "outer\n"


def test_a_cut_workspace_under_scratch_loses_no_write(box):
    workspace = box.mkdir(box.storage / "project")
    box.storage.chmod(0o755)
    options = box.ceiling('fs { allow_read "$SYSTEM" } env { inherit "core" }')
    assert box.sh("touch /tmp/a && ! touch new", *options, cwd=workspace).returncode == 0
    assert box.explain(*options, "write", "new", cwd=workspace)["decision"] == "deny"


def test_workspace_roots_are_compared_by_real_path(box):
    inside, beside = box.mkdir(box.home / "real/a"), box.mkdir(box.home / "real2")
    box.link(box.home / "projects", "real")
    way_in, way_out = box.link(box.outside / "in", inside), box.link(box.home / "real/out", beside)
    options = box.ceiling(f'workspace_roots "~/projects"\n{OPEN}')
    for root in (inside, way_in):
        assert box.run("true", options=[*options, "-w", root]).returncode == 0
    for root, named in [(beside, beside), (way_out, beside), ("/", "/")]:
        result = box.run("true", options=[*options, "-w", inside, "-w", root])
        assert result.returncode == 125 and f"`{named}` is outside" in result.stderr


def test_an_empty_limit_admits_no_root(box):
    assert box.run("true", options=box.ceiling(OPEN)).returncode == 0
    result = box.run("true", options=box.ceiling(f"workspace_roots []\n{OPEN}"))
    assert result.returncode == 125 and "admits no root" in result.stderr


@pytest.mark.once
def test_check_warns_of_a_workspace_without_a_limit(box):
    grants = 'fs { allow_read "$SYSTEM" allow_write "$WORKSPACE" }'
    for limit, warns in [("", True), (f'workspace_roots "{box.workspace}"', False)]:
        result = box.wardcell("check", *box.ceiling(f"{limit}\n{grants}"), check=True)
        assert ("workspace_roots" in result.stdout + result.stderr) == warns


CORE = 'env { inherit "core" }'
HTTP = 'net { allow_http "a.test" { allow_requests "GET /**" %s } }'
NAMES = 'net { allow_tcp "*.test:1" %s }'


@pytest.mark.parametrize(
    "grant, narrow, wide, witness",
    [
        ('fs { allow_write "/media/outside" }', "", None, "write /media/outside"),
        ('net { allow_tcp "a.test:22" }', "", None, "tcp a.test:22"),
        ('net { allow_tcp "a.test:*" }', 'net { allow_tcp ["*:1-21", "*:23-65535"] }',
         'net { allow_tcp ["*:1-22", "*:23-65535"] }', "tcp a.test:22"),
        ('net { allow_tcp "a.test:1-9" deny_tcp "*:1" }', 'net { allow_tcp "*:1-8" }', None, "tcp a.test:9"),
        ('net { allow_tcp "db.test:1" }', NAMES % "", NAMES % 'allow_local "10.0.0.0/8"', "`allow_local`"),
        ('net { allow_http "a.test" { allow_requests "POST /**" } }', HTTP % "", None, "http POST"),
        (HTTP % 'inject_headers { Key "dummy" }', HTTP % "", None, "same host, header and value"),
        ("net { allow_inbound 3000 }", "", None, "inbound 3000"),
        ('net { allow_local "10.0.0.0/8" }', "", None, "`allow_local`"),
        ('env { allow "TOKEN" }', "", None, "env TOKEN"),
        ('env { inherit "all" }', "", 'env { allow "*" }', "env ANY_NAME"),
        ('env { set { CI "1" } }', 'env { set { CI "2" } }', None, "another value"),
        ('native { linux { allow_syscalls "perf_event_open" } }', "", None, "syscall perf_event_open"),
    ],
)
@pytest.mark.once
def test_check_and_show_report_what_is_cut(box, grant, narrow, wide, witness):
    request = ["-p", "none", "--resolve", "db.test=10.0.0.5", *box.policy(grant)]
    for body, is_cut in [(narrow, True), (wide or grant, False)]:
        options = [*request, *box.ceiling(f'fs {{ allow_read "/" }} {CORE} {body}')]
        checked = box.wardcell("check", *options, check=True)
        assert ("test-1.sbx:2" in checked.stderr, witness in checked.stderr) == (is_cut, is_cut)
        shown = json.loads(box.wardcell("show", "--json", *options, check=True).stdout)
        cuts = [(rule["fragment"], witness in rule["cut"]) for rule in shown["rules"] if rule["cut"]]
        assert cuts == [("test-1", True)] * is_cut
