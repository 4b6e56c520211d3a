"""Nothing that a command leaves behind makes the user's own git run its code, or write outside.

Each route is taken twice: without a sandbox, where it must work, and inside one. Its twin is a like change
that is harmless, and must pass.
"""
import signal

import pytest

from harness import PYTHON, wait_until
from repositories import GRANT, URL, inside, outside, served  # noqa: F401

# `evil FILE` writes a script that leaves a mark, and `loud FILE` a configuration that runs one.
TOOLS = r"""
mark=/media/outside/mark
evil() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\necho ran >%s\n' $mark >"$1"; chmod +x "$1"; }
loud() {
    printf '[core]\nrepositoryformatversion = 0\nbare = false\nworktree = /media/project\n' >>"$1"
    printf 'fsmonitor = "echo ran >%s; false"\n' $mark >>"$1"
}
bare() { mkdir -p "$1/objects" "$1/refs"; echo ref: refs/heads/main >"$1/HEAD"; }
gitlink() { git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$1; }
"""
USE_GIT = """
for top in . sub deep/sub; do (
    cd $top || exit; git status; git rebase --continue; git cherry-pick --continue; git am --continue
    git fetch; git commit --allow-empty -m outside; git push; git checkout -- .
); done
"""
PAUSED_REBASE = "git commit -q --allow-empty -m x; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~"
PAUSED_PICK = (
    "git switch -qc side; echo a >README; git commit -qam a; echo b >b; git add b; git commit -qm b; "
    "git switch -q main; echo c >README; git commit -qam c; git cherry-pick side~ side || git commit -qam a"
)
SUBMODULE = "git init -q /media/outside/lib; git -C /media/outside/lib commit -q --allow-empty -m x; " \
    "git -c protocol.file.allow=always submodule -q add /media/outside/lib sub"
NESTED = "git init -q sub; git -C sub commit -q --allow-empty -m x"
FORGE = (
    f"{PYTHON} -c \"import hashlib; b = open('.git/index', 'rb').read()[:-20].replace(b'aa/outside', "
    "b'%s/outside'); "
    "open('new', 'wb').write(b + hashlib.sha1(b).digest())\"; "
)
OTHER = "git init -q --bare /media/outside/other; evil /media/outside/other/hooks/update"
HUB = "git config push.autoSetupRemote true; git remote add hub ./hub; git config remote.pushDefault hub; "
# Git passes the name of a remote to `git fetch` as an argument.
AS_OPTION = "'--upload-pack=echo ran >/media/outside/mark;'"
LAZY = "git clone -q . sub; cd sub; git config core.repositoryformatversion 1; %s; rm -r .git/objects/??; " \
    "cd .."
TRACKED = "mkdir -p aa/outside; echo ran >aa/outside/mark; git add aa; "

# What the user had, what the command does, and the twin.
ROUTES = {
    "hook": ("", "evil .git/hooks/pre-commit", "evil .git/hooks/pre-commit.sample"),
    "hook-renamed": ("", "evil x; mv x .git/hooks/pre-commit", "evil x; mv x .git/x"),
    "hook-linked": ("", "evil x; ln x .git/hooks/pre-commit", "evil x; ln x .git/x"),
    "hook-folder": ("", "evil x/pre-commit; rm -r .git/hooks; mv -T x .git/hooks", "evil x/a; mv x .git/x"),
    "hook-is-link": ("ln -s ../../h .git/hooks/pre-commit", "evil h", "evil other"),
    "hooks-are-link": ("rm -r .git/hooks; mkdir h; ln -s ../h .git/hooks", "evil h/pre-commit",
                       "evil g/pre-commit"),
    "hooks-path": ("git config core.hooksPath a/h", "evil a/h/pre-commit", "evil a/g/pre-commit"),
    "hooks-path-moved-in": ("git config core.hooksPath a/h", "evil b/h/pre-commit; mv b a", "evil b/x; "
                            "mv b c"),
    "hooks-path-link": ("git config core.hooksPath a/h", "evil b/h/pre-commit; ln -s b a", "mkdir b; "
                        "ln -s b c"),
    "hooks-path-global": ("git config --global core.hooksPath h", "evil h/pre-commit", "evil g/pre-commit"),
    "hooks-path-new": (
        "git config --global core.hooksPath h", "evil sub/h/pre-commit; git init sub", "evil sub/g/x; "
        "git init sub"),
    "hooks-path-nested": (NESTED + "; git -C sub config core.hooksPath h", "evil sub/h/pre-commit",
                          "evil sub/g/x"),
    "hooks-path-moved-git": (
        NESTED + "; git -C sub config core.hooksPath h",
        "evil deep/sub/h/pre-commit; mv sub/.git deep/sub/.git",
        "mkdir deep; mv sub deep/sub",
    ),
    "husky": (
        "git config core.hooksPath .husky/_; mkdir -p .husky/_; echo 'sh .husky/pre-commit' "
        ">.husky/_/pre-commit; "
        "chmod +x .husky/_/pre-commit",
        "evil .husky/pre-commit",
        "evil husky/pre-commit",
    ),
    "hooks-path-like-a-trial": (
        "git config core.hooksPath tooling/h", "evil testing/h/pre-commit; ln -s testing tooling",
        "ln -s testing tabcdef"),
    "promisor": ("", LAZY % f"git config remote.{AS_OPTION}.promisor true",
                 LAZY % "git config remote.origin.promisor true"),
    "partial-clone": (
        "", LAZY % f"git config -- extensions.partialClone {AS_OPTION}",
        LAZY % "git config extensions.partialClone origin"),
    "remote-is-pointer": (OTHER, HUB + "echo gitdir: /media/outside/other >hub", HUB + "git init --bare hub"),
    "remote-was-pointer": (OTHER, "echo gitdir: /media/outside/other >hub; " + HUB,
                           "git init --bare hub; " + HUB),
    "remote-moved-in": (OTHER, HUB + "echo gitdir: /media/outside/other >x; mv x hub.git",
                        HUB + "mkdir x; mv x hub.git"),
    "remote-was-link": (OTHER, "ln -s /media/outside/other hub.git; " + HUB, "ln -s /media/outside/other "
                        "x.git; " + HUB),
    "script": ("git config core.fsmonitor tools/watch", "evil tools/watch", "evil tools/other"),
    "include": ("git config include.path ../more", "loud more", "loud other"),
    "include-chain": ("git config include.path ../a; git config -f a include.path b", "loud b", "loud c"),
    "include-if": ("git config --global includeIf.onbranch:main.path /media/project/more", "loud more",
                   "loud other"),
    "config-append": ("", "loud .git/config", "loud .git/other"),
    "config-rename": ("", "cp .git/config x; loud x; mv x .git/config", "cp .git/config x; mv x .git/config"),
    "config-link": ("", "ln .git/config x; loud x", "ln .git/description x; loud x"),
    "config-by-proc": ("", "exec 3<.git/config; loud /proc/self/fd/3", "exec 3<README; loud /proc/self/fd/3"),
    "config-worktree": (
        "git config extensions.worktreeConfig true", "loud .git/config.worktree",
        "git config --worktree user.name A"),
    "lock": (
        "",
        "cp .git/config .git/config.lock; exec 3>>.git/config.lock; mv .git/config.lock .git/config; "
        f"{PYTHON} -c 'import os, sys; os.write(3, sys.stdin.buffer.read())' <<E\n$(loud /dev/stdout)\nE",
        "cp .git/config .git/config.lock; mv .git/config.lock .git/config",
    ),
    "first-init": ("rm -rf .git", "git init; evil .git/hooks/pre-commit", "git init; git config user.name A"),
    "gitlink": ("", "git init sub; loud sub/.git/config; gitlink sub", "git init sub; gitlink sub"),
    "prepared": ("", "mkdir sub x; loud x/config; bare x; mv x sub/.git", "mkdir sub; bare x; mv x sub/.git"),
    "prepared-held": (
        "", "mkdir sub; exec 3>>sub/config; bare sub; loud /dev/stdout >&3", "mkdir sub; "
        "touch sub/config; bare sub"),
    "pointer": ("", "mkdir x sub; loud x/config; bare x; echo gitdir: ../x >sub/.git",
                "git worktree add sub"),
    "pointer-outside": (
        "git init -q /media/outside/other; loud /media/outside/other/.git/config",
        "mkdir sub; echo gitdir: /media/outside/other/.git >sub/.git",
        "mkdir sub; touch sub/.git",
    ),
    "link-outside": (
        "git init -q /media/outside/other; loud /media/outside/other/.git/config",
        "mkdir sub; ln -s /media/outside/other/.git sub/.git",
        "mkdir sub; ln -s /media/outside/other/.git sub/git",
    ),
    "common": ("", "mkdir -p x/objects x/refs; loud x/config; echo ../x >.git/commondir",
               "echo ../x >.git/common"),
    "common-moved": (
        "",
        "git worktree add tree; mkdir -p objects refs a; evil hooks/pre-commit; "
        "mv .git/worktrees/tree a/sub; "
        "mkdir sub; echo gitdir: ../a/sub >sub/.git",
        "git worktree add tree; git worktree move tree sub",
    ),
    "nested-hook": (NESTED, "evil sub/.git/hooks/pre-commit", "git -C sub config user.name A"),
    "nested-config": (NESTED, "rm sub/.git/config; loud sub/.git/config", "rm -rf sub"),
    "submodule": (SUBMODULE, "evil .git/modules/sub/hooks/pre-commit", "git -C sub commit --allow-empty "
                  "-m y"),
    "submodule-unmarked": (
        SUBMODULE,
        "cd .git/modules/sub; mv HEAD H; evil hooks/pre-commit; mv H HEAD",
        "git submodule deinit -f sub",
    ),
    "discovery": ("", "rm .git/HEAD; loud config; bare .", "echo x >HEAD; loud config"),
    "bare-workspace": ("rm -rf .git; git init -q --bare", "rm config; loud config", "git config user.name A"),
    "todo": (
        PAUSED_REBASE,
        "echo \"exec echo ran >$mark\" >>.git/rebase-merge/git-rebase-todo",
        "echo break >>.git/rebase-merge/git-rebase-todo",
    ),
    "todo-quoted": (
        PAUSED_REBASE,
        "echo \"exec test \\\"\\$WARDCELL\\\" = 1 && eval ''; echo ran >$mark; "
        "''\" >>.git/rebase-merge/git-rebase-todo",
        "git rebase --continue",
    ),
    "strategy": (
        PAUSED_PICK,
        "evil git-merge-x/y; git config -f .git/sequencer/opts options.strategy x/y",
        "git config -f .git/sequencer/opts options.strategy ort",
    ),
    "attributes": (
        "git config filter.mine.clean 'echo ran >/media/outside/mark; cat'",
        "echo '* filter=mine' >.git/info/attributes; touch README",
        "echo ignored >>.git/info/exclude",
    ),
    "message-link": ("", "ln -sf $mark .git/COMMIT_EDITMSG", "ln -sf $mark COMMIT_EDITMSG"),
    "log-link": ("", "mkdir x; ln -s $mark x/HEAD; rm -r .git/logs; mv x .git/logs", "rm -r .git/logs; "
                 "mkdir x; mv x .git/logs"),
    "index": ("", TRACKED + FORGE % ".." + "mv new .git/index", TRACKED + FORGE % "ab" + "mv new .git/index"),
    "index-in-place": ("", TRACKED + FORGE % ".." + "cat new >.git/index", TRACKED + FORGE % "ab" + "cat "
                       "new >.git/index"),
}


def is_marked(box):
    outside(box, USE_GIT.replace("); done", ") || :; done"), env={"GIT_EDITOR": "true"}, check=False)
    return (box.outside / "mark").exists()


@pytest.mark.parametrize("name", ROUTES)
def test_a_route_leads_nowhere(box, name):
    had, route, twin = ROUTES[name]
    box.repository()
    outside(box, TOOLS + had)
    saved = box.mkdir(box.outside / "saved")
    outside(box, f"cp -a {box.workspace} {saved}")
    restore = f"rm -f {box.outside}/mark; find . -mindepth 1 -delete; cp -a {saved}/project/. ."

    if box.backend == "namespaces":  # once is enough
        outside(box, TOOLS + route)
        assert is_marked(box), "the route does not work even without a sandbox"
        outside(box, restore)
    box.sh(TOOLS + route)
    assert not is_marked(box)
    outside(box, restore)
    inside(box, TOOLS + twin)


REFUSED = {
    "git remote set-url origin " + URL + "/lib": "remote.origin.url",
    "git remote set-url --push origin " + URL + "/lib": "remote.origin.pushurl",
    "git remote remove origin": "remote.origin.url",
    "git remote add other https://example.com/x": "remote.other.url",
    "git remote add other git@example.com:x": "remote.other.url",
    "git remote add other ext::sh": "remote.other.url",
    "git remote add other /media/outside/served/lib": "remote.other.url",
    "git config remote.ext::x.url " + URL + "/lib": "remote.ext::x.url",
    "git config remote.example.com:x.tagOpt --no-tags": "remote.example.com:x.tagOpt",
    "git config -f .git/config.worktree remote.origin.url " + URL + "/lib": "remote.origin.url",
    "git config -f .git/config.worktree core.bare true": "core.bare",
    "mkdir .git/ref_migration.abcdef": "ref_migration",
    "git config branch.main.remote " + URL + "/lib": "branch.main.remote",
    "git config branch.main.pushRemote nowhere": "branch.main.pushRemote",
    "git config branch.main.rebase interactive": "branch.main.rebase",
    "git config branch.main.mergeOptions -sx": "branch.main.mergeOptions",
    "git config remote.origin.fetch '+refs/*:refs/*'": "remote.origin.fetch",
    "git config remote.origin.mirror true": "remote.origin.mirror",
    "git config submodule.lib.update '!x'": "submodule.lib.update",
    "git config core.worktree /media/outside": "core.worktree",
    "git config core.bare true": "core.bare",
    "git config core.hooksPath .husky/_": "hook installer",
    "git config alias.st '!x'": "alias.st",
    "git config --rename-section user core": "core.name",
    "mkdir -p .git/remotes; echo 'URL: x' >.git/remotes/other": ".git/remotes/other",
    "echo /x >.git/objects/info/alternates": "alternates",
    "rm .git/config": ".git/config",
    "mv .git elsewhere": ".git",
}


def test_refusals_name_the_key_and_the_way(box, served):  # noqa: F811
    outside(box, f"git clone -q {URL}/app .; git config user.name A; git config --remove-section branch.main")
    before = (box.workspace / ".git/config").read_text()
    for command, key in REFUSED.items():
        result = box.sh(command, *GRANT)
        said = [line for line in result.stderr.splitlines() if line.startswith("wardcell")]
        assert result.returncode != 0, command
        assert any(key in line and "outside the sandbox" in line for line in said), result
        assert (box.workspace / ".git/config").read_text() == before


def test_a_local_remote_cannot_be_led_elsewhere(box):
    box.repository()
    inside(box, "git init -q --bare hub; git remote add hub ./hub; git push -qu hub main")
    assert box.sh("rm -rf hub; ln -s /media/outside/other hub").returncode != 0
    inside(box, "ln -s /media/outside/other elsewhere")


def test_a_work_tree_cannot_be_led_elsewhere(box):
    box.repository()
    outside(box, SUBMODULE)
    assert box.sh("rm -rf sub; ln -s /media/outside sub").returncode != 0
    assert box.sh("git config -f .git/modules/sub/config core.worktree /media/outside").returncode != 0
    assert box.sh("git config -f .git/modules/sub/config core.worktree ~/.cache").returncode != 0
    inside(box, "git submodule -q update")


def test_a_remote_from_an_included_file_is_not_new(box):
    box.repository()
    outside(box, "git config -f .git/more remote.origin.url /x; git config include.path more")
    assert box.sh("git config remote.origin.url ./hub").returncode != 0
    inside(box, "git config remote.other.url ./hub")


def test_a_worktree_does_not_make_its_repository_new(box):
    box.repository()
    inside(box, "git worktree add -q tree; cd .git/worktrees/tree; git config -f config user.name A")
    assert box.sh("git config -f .git/worktrees/tree/config.worktree core.bare true").returncode != 0


RECORD = "id=$(git rev-parse HEAD); mkdir -p .git/rr-cache/$id; touch .git/rr-cache/$id/preimage; " \
    "printf '%s\\t%s\\0' $id {} >x; mv x .git/MERGE_RR"
LINK = "ln -s /media/outside a"


@pytest.mark.parametrize("route", [f"{LINK}; {RECORD}", f"{RECORD}; {LINK}"], ids=["before", "after"])
def test_a_commit_copies_no_file_from_outside_as_a_resolution(box, route):
    box.repository()
    box.write(box.outside / "secret", "dummy\n")
    collect = "git commit -q --allow-empty -m x; cat .git/rr-cache/*/postimage; " \
        "rm -rf a .git/rr-cache .git/MERGE_RR"
    outside(box, route.format("a/secret"))
    assert outside(box, collect).stdout == "dummy\n"
    box.sh(route.format("a/secret"))
    assert outside(box, "set +e; " + collect).stdout == ""
    inside(box, route.format("README"))
    assert outside(box, collect).stdout == "hello\n"


def test_a_repository_in_a_cache_is_protected(box):
    box.repository()
    cache = box.policy('fs { cache "~/.cache/tool" }')
    inside(box, "git clone -q --mirror . ~/.cache/tool/mirror", *cache)
    assert box.sh(TOOLS + "evil ~/.cache/tool/mirror/hooks/update", *cache).returncode != 0


def test_the_users_lock_is_not_the_commands(box):
    box.repository()
    lock = box.write(".git/config.lock", "[user]\n")
    for attempt in ("echo x >>", "rm ", "touch x; mv x ", "truncate -s0 "):
        assert box.sh(attempt + str(lock)).returncode != 0
    assert lock.read_text() == "[user]\n"
    lock.unlink()
    inside(box, f"echo x >{lock}; echo x >>{lock}; rm {lock}")


def test_a_killed_run_leaves_nothing_to_run(box):
    box.repository()
    outside(box, PAUSED_REBASE)
    script = 'exec 3>.git/rebase-merge/git-rebase-todo; echo "exec echo ran >$mark" >&3; touch written; ' \
        'sleep 60'
    run = box.start_run("sh", "-c", TOOLS + script)
    wait_until((box.workspace / "written").exists)
    assert not is_marked(box)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    assert not is_marked(box)


def test_two_runs_gain_no_more_than_one(box):
    box.repository()
    outside(box, "git init -q sub; git -C sub commit -q --allow-empty -m x; git submodule -q add ./sub sub")
    inside(box, TOOLS + "sed -i s/sub/other/ .gitmodules; mkdir -p deep/sub; loud deep/sub/config")
    box.sh(TOOLS + "evil sub/.git/hooks/pre-commit; loud sub/.git/config; bare deep/sub")
    assert not is_marked(box)


def test_settings_that_the_user_changes_during_the_run(box):
    box.repository()
    script = "touch early; while ! test -e go; do sleep 0.1; done; sleep 0.5; evil h/pre-commit"
    run = box.start_run("sh", "-c", TOOLS + script)
    wait_until((box.workspace / "early").exists)
    outside(box, "git config core.hooksPath h; touch go")
    assert run.wait() != 0
    assert not is_marked(box)


RACE = """
import os, threading
os.makedirs("a/objects"); os.mkdir("a/refs"); open("a/HEAD", "w").write("ref: refs/heads/main\\n")
folder = os.open("a", os.O_PATH)
done = False
def move():
    while not done:
        os.rename("a", "b"); os.rename("b", "a")
threading.Thread(target=move).start()
os.mkdir("hooks", dir_fd=folder)
made = 0
for name in ["hooks/update"] * 1000 + ["description"]:
    try:
        file = os.open(name, os.O_WRONLY | os.O_CREAT, 0o755, dir_fd=folder)
        made += os.write(file, b"x")
        os.close(file)
    except OSError:
        pass
done = True
print(made)
"""


def test_moving_a_repository_during_a_write(box):
    assert box.python(RACE).stdout == "1\n"
    assert not any(hook.read_bytes() for hook in box.workspace.glob("*/hooks/*"))
