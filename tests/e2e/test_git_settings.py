"""The user's git settings hold inside, without credentials, and the policy's tools know `protect_git`."""
import json
import random

import pytest

from repositories import inside, outside

SECRETS = """\
[remote "origin"]
\turl = https://me:SECRET1@example.com/app
[remote "other"]
\turl = "https://SECRET2@example.com/lib" ; was https://SECRET3@example.com
[http "https://example.com/"]
\textraheader = AUTHORIZATION: basic \\
SECRET4
[url "https://SECRET5@example.com/"]
\tinsteadOf = ex:
[url "https://example.com/"]
\tinsteadOf = plain:
[github]
\ttoken = SECRET6
\tuser = visible
[http]
\tproxy = me:SECRET8@example.com:3128
# url = https://me:SECRET7@example.com/old
"""
LOOK = "git config -l; cat .git/config ~/.gitconfig; grep -rh SECRET . ~; git remote -v"


@pytest.mark.parametrize("where", [".git/config", "../home/.gitconfig", "included"])
@pytest.mark.parametrize("options", [(), ("--read", "/media/home"), ("-p", "read-only", "-f", "git")])
def test_credentials_are_invisible(box, where, options):
    box.repository()
    outside(box, "git config include.path ../included")
    with open(box.workspace / where, "a") as file:
        file.write(SECRETS)
    shown = box.sh(LOOK, *options).stdout
    assert "SECRET" not in shown
    assert "github.user=visible" in shown and "https://example.com/app (fetch)" in shown


def test_a_word_that_ends_like_a_tokens_prefix_is_shown(box):
    box.repository()
    outside(box, "git config branch.a.merge refs/heads/highs_and_lows; git config branch.a.description "
            "'is ghs_SECRET'")
    assert inside(box, "git config branch.a.merge; "
                  "git config branch.a.description").stdout == "refs/heads/highs_and_lows\n\n"


def test_credentials_survive_a_change(box):
    box.repository()
    config = box.workspace / ".git/config"
    config.write_text(config.read_text() + SECRETS)
    outside(box, "cp .git/config /media/outside/twin; git config -f /media/outside/twin user.name A")
    assert "SECRET" not in inside(box, "git config user.name A; cat .git/config").stdout
    assert config.read_text() == (box.outside / "twin").read_text()
    for attempt in ("git config --unset github.token", "git config github.token x", "ln .git/config x",
                    "mv .git/config x"):
        assert box.sh(attempt).returncode != 0
    assert config.read_text() == (box.outside / "twin").read_text()


def test_credentials_stay_hidden_when_the_user_saves_the_file(box):
    box.repository()
    outside(box, "git config github.token SECRET1")
    run = box.start_run("sh", "-c", "echo ready; while ! test -e go; do sleep 0.01; done; git config -l")
    assert run.stdout.readline() == "ready\n"
    outside(box, "git config github.token SECRET2; git config github.user visible; touch go")
    shown = run.communicate()[0]
    assert "SECRET" not in shown and "visible" in shown


def test_ignore_rules_and_includes_hold(box):
    box.repository()
    box.write(box.home / "dotfiles/ignored", ".env\n")
    box.write(box.home / "dotfiles/work", "[user]\nemail = work@example.com\n[include]\npath = name\n")
    box.write(box.home / "dotfiles/name", "[user]\nname = Worker\n")
    box.write(box.home / "dotfiles/private", "private\n")
    outside(box, "git config --global core.excludesFile '~/dotfiles/ignored'")
    outside(box, "git config --global includeIf.gitdir:/media/project/.path dotfiles/work")
    inside(box, "touch .env new; git add -A; git commit -qm second; ! cat ~/dotfiles/private 2>/dev/null")
    assert outside(box, "git show --format='%an %ae' --name-only").stdout == "Worker " \
        "work@example.com\n\nnew\n"


@pytest.mark.parametrize("variable, path", [("GIT_CONFIG_GLOBAL", "mine"), ("XDG_CONFIG_HOME", "xdg")])
def test_another_global_file(box, variable, path):
    box.write(box.outside / "mine", "[user]\nname = Mine\n")
    box.write(box.outside / "xdg/git/config", "[user]\nname = Mine\n")
    assert inside(box, "git config user.name", env={variable: box.outside / path}).stdout == "Mine\n"


def test_a_global_hook_blocks_a_commit(box):
    box.repository()
    box.write(box.home / "hooks/pre-commit", "#!/bin/sh\ntest ! -e forbidden\n", 0o755)
    outside(box, "git config --global core.hooksPath '~/hooks'")
    inside(box, "git commit -q --allow-empty -m second")
    assert box.sh("touch forbidden; git commit -q --allow-empty -m third").returncode == 1


def test_a_repositorys_settings_reach_only_gits_own_files(box):
    box.repository()
    box.write(box.home / "notes/keys", "[default]\nkey = SECRET\n")
    box.write(box.home / "work", "[user]\nname = Worker\n")
    for key in ("include.path", "core.excludesFile", "commit.template"):
        outside(box, f"git config --add {key} '~/notes/keys'")
    outside(box, "git config core.hooksPath '~/notes'; git config --add include.path '~/work'")
    assert box.sh("cat ~/notes/keys; git config user.name").stdout == "Worker\n"


def test_the_global_settings_are_not_written(box):
    box.repository()
    for command in ("git config --global core.pager x", "mkdir -p ~/.config/git && touch "
                    "~/.config/git/config"):
        assert box.sh(command, "--write", box.home).returncode != 0
    inside(box, "touch ~/other", "--write", box.home)


def test_pre_commit_finds_its_cache(box):
    box.repository()
    box.write(box.home / ".cache/pre-commit/repoabc/check", "echo checked\n")
    database = box.write(box.home / ".cache/pre-commit/db.db", "repos\n")
    hook = """#!/bin/sh -e
        # File generated by pre-commit: https://pre-commit.com --config=.pre-commit-config.yaml
        cd ~/.cache/pre-commit; grep -q repos db.db; echo used >>db.db; touch .lock patch1; sh repoabc/check
    """
    box.write(".git/hooks/pre-commit", hook, 0o755)
    assert inside(box, "git commit -q --allow-empty -m second").stderr == "checked\n"
    assert database.read_text() == "repos\n"
    assert box.sh("echo x >~/.cache/pre-commit/repoabc/check").returncode != 0
    assert box.sh("echo x >.pre-commit-config.yaml").returncode != 0


def test_an_installer_may_write_the_same_hooks_again(box):
    box.repository()
    install = "git config core.hooksPath .husky/_; rm -f .husky/_/husky.sh; mkdir -p .husky/_; " \
        "echo {} >.husky/_/h; echo old >.husky/_/husky.sh"
    outside(box, install.format("same"))
    inside(box, install.format("same"))
    assert ".husky/_/h was not changed" in box.sh(install.format("other")).stderr
    assert (box.workspace / ".husky/_/h").read_text() == "same\n"


def test_a_new_worktree_gets_the_users_own_hooks(box):
    box.repository()
    box.write("hooks/pre-commit", "#!/bin/sh\necho mine\n", 0o755)
    outside(box, """git add hooks; git commit -qm hooks; git switch -qc other; echo other >hooks/pre-commit
        git commit -qam other; git switch -q main; git config core.hooksPath hooks""")
    assert inside(box, "git worktree add -q one; git -C one commit -q --allow-empty -m x").stderr == "mine\n"
    assert "two/hooks/pre-commit was not changed" in box.sh("git worktree add -q two other").stderr
    assert not (box.workspace / "two/hooks/pre-commit").exists()


def test_explain_agrees(box):
    box.repository()
    outside(box, "git init -q --bare hub; git config core.hooksPath h; mkdir h g")
    for path in (".git/hooks/x", ".git/config", "hub/hooks/x", "h/x", ".git/description", "hub/description",
                 "g/x"):
        answer = box.explain("write", path)
        assert (answer["decision"] == "allow") == (box.sh(f"echo >>{path}").returncode == 0), path
        assert answer["decision"] == "allow" or answer["rules"][0]["text"].startswith("protect_git")


def test_a_ceiling_can_protect_git(box):
    box.repository()
    box.write(box.home / ".config/wardcell/base.sbx", 'fragment "base" { fs { allow_read "$SYSTEM" } }')
    options = ["-p", "none", "-f", "workspace-write"]
    ceiling = box.ceiling('fs { allow_read "$SYSTEM" allow_write "$WORKSPACE" protect_git "$WORKSPACE" }')
    assert box.sh("echo >.git/hooks/x", *options, *ceiling).returncode != 0
    inside(box, "echo >.git/hooks/x", *options)


def test_diff_sees_protection_go(box):
    box.write(box.home / ".config/wardcell/base.sbx", 'fragment "base" { fs { allow_write "$WORKSPACE" } }')
    old = box.write(box.outside / "old.sbx", 'workspace { fs { protect_git "$WORKSPACE" } }')
    new = box.write(box.outside / "new.sbx", 'workspace { fs { protect_git "$WORKSPACE/a" } }')
    result = box.wardcell("diff", "--json", "-p", "none", old, new)
    change = json.loads(result.stdout)["widens"][0]
    assert result.returncode == 1 and change["rule"]["text"] == 'protect_git "$WORKSPACE"'
    assert change["query"][0] == "write" and "/.git/hooks/" in change["query"][1]
    assert box.wardcell("diff", "-p", "none", new, old).returncode == 0


PIECES = [
    "[a]", "[A.b]", '[a "B c"]', '[a  "\\"\\x"]', "[a.b \"c\"]", "[", "]", "\n", "\n", "\n", "\r\n", "\r",
    " ", "\t",
    "key", "K-2", "\nk = ", "\nk=", "=", '"', '" "', "\\\n", "\\\r\n", "\\n", "\\\\", '\\"', "\\q", "#", ";",
    "é", "9", "_",
]


@pytest.mark.once
def test_the_parser_agrees_with_git(box):
    generator = random.Random(1)
    for number in range(400):
        start = generator.choice(["[s]\nk = ", "\ufeff[s]k", "[s]\n", ""])
        box.write(f"{number}", start + "".join(generator.choices(PIECES, k=generator.randrange(1, 7))))
    script = 'for n in $(seq 0 399); do "$@" $n >out 2>/dev/null && cat out || echo invalid; echo ---; done'
    theirs = box.host("sh", "-c", script, "sh", "git", "config", "-lz", "-f", text=False).stdout
    ours = box.host("sh", "-c", script, "sh", box.programs / "git_config", text=False).stdout
    # Versions of git differ on whether a tab or a return between words becomes a space.
    blanks = bytes.maketrans(b"\t\r", b"  ")
    assert ours.translate(blanks).split(b"---") == theirs.translate(blanks).split(b"---")
    assert 50 < ours.count(b"invalid") < 300
