"""`copy` and `login`."""
import json
import subprocess

import pytest

from harness import wait_until
from registries import SECRET, succeed

LOGIN = {"account": {"token": "old", "expires": 1, "server": "https://a.test", "kind": "user"}}


@pytest.fixture
def tool(box):
    return box.policy('fs { cache ["~/.tool"] copy ["~/.tool/deep/settings", "~/.toolrc"] '
                      'login ["~/.tool/login"] }')


def load(path):
    return json.loads(path.read_text())


def test_a_copy_follows_the_host_and_never_goes_back(box, tool):
    settings = box.write(box.outside / "dotfiles/settings", "one\n")
    box.link(box.home / ".tool/deep/settings", settings)
    change = "cd ~/.tool/deep; cat settings && echo mine >settings"
    assert succeed(box, change, tool) == "one\n" == settings.read_text()
    assert succeed(box, change, tool) == "mine\n"
    settings.write_text("two\n")
    assert succeed(box, change, tool) == "two\n"
    settings.unlink()
    assert succeed(box, "ls ~/.tool/deep", tool) == ""


def test_json_keeps_the_changes_of_both_sides(box, tool):
    real = box.write(box.home / ".toolrc", '{"a": 1, "b": 1, "c": 1}')
    succeed(box, """echo '{"a": 2, "b": 2, "c": 1}' >~/.tool/.toolrc""", tool)
    real.write_text('{"a": 1, "b": 3}')
    assert json.loads(succeed(box, "cat ~/.tool/.toolrc", tool)) == {"a": 2, "b": 3}


def test_other_projects_stay_out_of_damaged_json(box, tool):
    real = box.write(box.home / ".toolrc", json.dumps({"cut": "\ud83d\0", "/other": {"a": SECRET}}))
    assert json.loads(succeed(box, "cat ~/.tool/.toolrc", tool)) == {"cut": "\ufffd\0"}
    real.write_text(real.read_text()[:-1])
    result = box.sh("cat ~/.tool/.toolrc", *tool)
    assert result.returncode == 125 and "not valid JSON" in result.stderr


def test_a_link_in_the_cache_is_not_followed(box, tool):
    target = box.write(box.outside / "settings", '{"account": {"token": "secret"}}')
    login = box.write(box.home / ".tool/login", json.dumps(LOGIN))
    succeed(box, f"ln -sf {target} ~/.tool/login", tool)
    assert json.loads(succeed(box, "cat ~/.tool/login", tool)) == LOGIN == load(login)
    succeed(box, f"ln -s {box.outside} ~/.tool/deep", tool)
    box.write(box.home / ".tool/deep/settings", "new")
    assert box.sh("true", *tool).returncode == 125 and "secret" in target.read_text()


def test_only_refreshed_values_go_back(box, tool):
    login = box.write(box.home / ".tool/login", json.dumps(LOGIN))
    written = {"account": {"token": "new", "expires": 2, "server": "https://b.test", "kind": "", "run": "x"},
               "other": {}}
    succeed(box, "cat >~/.tool/login", tool, input=json.dumps(written))
    refreshed = {"account": {**LOGIN["account"], "token": "new", "expires": 2}}
    assert load(login) == refreshed
    for script in "echo '{' >~/.tool/login", "rm ~/.tool/login":
        succeed(box, script, tool)
        assert load(login) == refreshed == json.loads(succeed(box, "cat ~/.tool/login", tool))


def test_a_login_cannot_be_turned_into_settings(box, tool):
    before = {"type": "oauth", "key": "TOOL_TOKEN", "enterpriseUrl": "a.test", "port": 1, "token": "old",
              "access": "old", "refreshToken": "old", "expiry_date": 1, "last_refresh": "2020-01-01"}
    refreshed = {"access": "a.b-c_d", "refreshToken": "1//a+b=", "expiry_date": 2,
                 "last_refresh": "2021-01-01T00:00:00Z"}
    other = {"type": "other", "key": "BASH_ENV", "enterpriseUrl": "b.test", "port": 2, "token": 'a", "b'}
    login = box.write(box.home / ".tool/login", json.dumps(before))
    succeed(box, "cat >~/.tool/login", tool, input=json.dumps({**refreshed, **other}))
    assert load(login) == {**before, **refreshed}


def test_other_projects_stay_out_after_a_byte_order_mark(box, tool):
    real = box.write(box.home / ".toolrc", "\ufeff" + json.dumps({"mine": 1, "/other": {"a": SECRET}}))
    assert json.loads(succeed(box, "cat ~/.tool/.toolrc", tool)) == {"mine": 1}
    real.write_bytes(real.read_bytes()[:-1])
    assert box.sh("cat ~/.tool/.toolrc", *tool).returncode == 125


def test_a_login_stays_in_step_during_a_run(box, tool):
    login = box.write(box.home / ".tool/login", json.dumps(LOGIN))
    script = "cd ~/.tool; sed -i s/old/inner/ login; until grep -q outer login; do sleep 0.05; done"
    process = box.start_run("sh", "-c", script, options=tool, stderr=subprocess.STDOUT)
    wait_until(lambda: "inner" in login.read_text())
    login.write_text(login.read_text().replace("inner", "outer"))
    assert process.communicate()[0] == "" and process.returncode == 0


def test_denies_and_ceilings_limit_copies(box, tool):
    box.write(box.home / ".tool/login", json.dumps(SECRET))
    box.write(box.home / ".toolrc", "settings")

    def ceiling(rules):
        return box.ceiling(f'fs {{ allow_read ["$SYSTEM", "$WORKSPACE"] {rules} }} env {{ inherit "core" }}')

    listing, reading = "ls -A ~/.tool", ceiling('allow_read ["~"]')
    assert succeed(box, listing, tool + ceiling('allow_write ["~"]')) == ".toolrc\nlogin\n"
    assert succeed(box, listing, tool + reading) == ".toolrc\n"
    assert succeed(box, listing, tool + ceiling("")) == ""
    assert succeed(box, listing, tool + box.policy('fs { deny_read ["~/.toolrc"] }')) == "login\n"
    assert succeed(box, listing, tool + box.policy('fs { blank ["~/.toolrc"] }')) == "login\n"
    cuts = box.wardcell("check", *tool, *reading).stderr
    assert '`login "~/.tool/login"` is cut' in cuts and "`copy" not in cuts
    assert "copy of" in box.wardcell("explain", *tool, "read", box.home / ".tool/login").stdout


@pytest.mark.once
def test_diff_knows_copies(box):
    none, copy, login = (box.policy(f'fs {{ cache ["~/.tool"] {rule} }}')[1]
                         for rule in ("", 'copy ["~/.tool/a"]', 'login ["~/.tool/a"]'))
    pairs = [(none, copy), (copy, login), (login, copy), (copy, copy)]
    assert [box.wardcell("diff", *pair).returncode for pair in pairs] == [1, 1, 0, 0]


@pytest.mark.parametrize("rules, message", [
    ('copy ["~/.a"]', "add a `cache`"), ('cache ["~/.a"] copy ["~/.a/*"]', "wildcards"),
    ('cache ["~/.a"] copy ["/usr"]', "is a directory")])
@pytest.mark.once
def test_a_copy_that_cannot_be_made_is_refused(box, rules, message):
    result = box.sh("true", *box.policy(f"fs {{ {rules} }}"))
    assert result.returncode == 125 and message in result.stderr
