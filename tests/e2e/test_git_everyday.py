"""Everyday git commands leave the same state inside a sandbox as outside."""
import os
import re

import pytest

from harness import PYTHON
from repositories import GRANT, URL, inside, outside, served  # noqa: F401

COMMANDS = {
    "push": "git switch -qc work; git commit -q --allow-empty -m work; git push -qu origin work",
    "tracking": "git switch -q topic",
    "rename": "git branch -m trunk; git branch -c copy; git branch -qD copy",
    "identity": "git config user.name 'A \"B\" #C'; git config user.email a@example.com",
    "remote": f"git remote add -f lib {URL}/lib; git branch -q --track other lib/main",
    "worktree": "git worktree add -q tree topic; git -C tree commit -q --allow-empty -m x; "
    "git worktree add -q gone; git worktree move gone moved; git worktree remove moved",
    "submodule": "git submodule -q update --init; git -C lib commit -q --allow-empty -m x; "
    "git mv lib library; git -C library sparse-checkout set none",
    "submodule-add": f"git submodule -q add {URL}/lib deep/er; git submodule -q deinit -f deep/er",
    "init": "git init -q new; git init -q --bare bare.git; git init -q; "
    "git init -q --object-format=sha256 long; "
    "cd long; touch a; git add a; git commit -qm a",
    "clone": f"git clone -q {URL}/app one; git clone -q . two; git clone -q --mirror {URL}/lib three; "
    f"git clone -q {URL}/lib gone; rm -rf gone; mv one moved",
    "remote-rename": f"git clone -q {URL}/app one; git -C one remote rename origin upstream",
    "bundle": "git bundle create -q /tmp/b main HEAD; mkdir objects; cp /tmp/b objects; "
    "git clone -q objects/b one",
    "rerere": "git switch -qc a; echo a >file1; git commit -qam a; git switch -q main; echo b >file1; "
    "git commit -qam b; "
    "git -c rerere.enabled merge -q a || echo c >file1; git commit -qam c; ls .git/rr-cache/*/postimage",
    "sparse": "git sparse-checkout set --sparse-index src",
    "rebase": "GIT_SEQUENCE_EDITOR='sed -i 2s/^pick/fixup/' git rebase -qi HEAD~2",
    "rebase-in-place": "GIT_SEQUENCE_EDITOR='f() { t=$(tac \"$1\"); echo \"$t\" >\"$1\"; }; "
    "f' git rebase -qi HEAD~2",
    "rebase-exec": "git rebase -q -x \"echo 'it ran' >>ran\" -s ort HEAD~2",
    "cherry-pick": "git switch -qc pick HEAD~2; git cherry-pick --strategy=resolve main~ main",
    "am": "git format-patch -1 --stdout >/dev/null; p=$(git format-patch -1); git reset -q --hard HEAD~; "
    "git am -q --whitespace=nowarn $p",
    "stash": "echo more >>file1; git stash -q; echo new >new; git stash -qu; git stash pop -q",
    "index": "git update-index --index-version 4; git -c index.threads=2 add -A; "
    "git update-index --split-index; "
    "echo x >file1; git commit -qam x",
    "gc": "git gc -q --prune=now",
    "copy": "git init -q new; git -C new commit -q --allow-empty -m x; cp -a new copy; cp -a new/.git bare",
}


def state(box, top):
    """Every name with its type, and the content of all that does not depend on time or on inode numbers."""
    found = {}
    for directory, folders, files in os.walk(top):
        for name in folders + files:
            path = os.path.join(directory, name)
            content = None
            if name in files and not re.search(r"/(index|sharedindex.*|objects/.*)$", path):
                with open(path, "rb") as file:
                    content = file.read().replace(bytes(top), b"TOP")
            found[re.sub(r"sharedindex.*", "shared", os.path.relpath(path,
                                                                     top))] = os.lstat(path).st_mode, content
    return found, outside(box, "git ls-files -st; git status -sb; git fsck --no-dangling", cwd=top).stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_the_state_is_as_outside(box, served, name):  # noqa: F811
    twin = box.outside / "twin"
    outside(box, f"git clone -q {URL}/app .; git clone -q {URL}/app {twin}")
    inside(box, COMMANDS[name], *GRANT)
    got = state(box, box.workspace), outside(box, "git show-ref", cwd=served / "app").stdout
    outside(box, "git update-ref -d refs/heads/work", cwd=served / "app")
    outside(box, COMMANDS[name], cwd=twin)
    assert got == (state(box, twin), outside(box, "git show-ref", cwd=served / "app").stdout)


@pytest.mark.every_setup
def test_from_clone_to_push(box, served):  # noqa: F811
    script = f"""
        git clone -q --recurse-submodules {URL}/app .; git switch -qc feature
        echo 'int main(void) {{ return 7; }}' >src/main.c; cc -o /tmp/app src/main.c; /tmp/app || test $? = 7
        git commit -qam seven; git push -qu origin feature
    """
    inside(box, script, *GRANT)
    assert outside(box, "git status -sb").stdout == "## feature...origin/feature\n"
    assert "7" in outside(box, "git show feature:src/main.c", cwd=served / "app").stdout


def test_a_clone_below_the_workspace_has_working_submodules(box, served):  # noqa: F811
    inside(box, f"git clone -q --recurse-submodules {URL}/app a; git -C a worktree add -q tree; mv a b",
           *GRANT)
    assert outside(box, "git -C b/lib log --format=%s; git -C b/tree status -s").stdout == "lib\n"


def test_gc_beside_a_worktree_outside(box):
    box.repository()
    tree = box.outside / "tree"
    record = box.workspace / ".git/worktrees/tree"
    outside(box, f"git worktree add -q {tree}; cd {tree}; echo staged >new; git add new; "
            f"touch -d 2001-01-01 {record}/*")
    result = inside(box, "git gc -q --prune=now; git worktree prune; git reflog expire --all --expire=now")
    assert result.stderr == ""
    assert (record / "logs/HEAD").read_text() == ""
    assert outside(box, "git show :new; git fsck --no-dangling", cwd=tree).stdout == "staged\n"

    assert box.sh(f"rm {record}/index").returncode != 0
    inside(box, f"git -C {tree} commit -qm second", "-w", box.workspace, "-w", tree)


def test_a_sparse_checkout_in_a_worktree_of_a_bare_repository(box):
    box.repository(box.outside / "source")
    outside(box, f"git clone -q --bare source bare; git -C bare worktree add -q {box.workspace}",
            cwd=box.outside)
    inside(box, "git sparse-checkout set src")
    assert outside(box, "git sparse-checkout list; git status -s").stdout == "src\n"
    assert box.sh("rm ../outside/bare/config.worktree").returncode != 0
    assert outside(box, "git config core.bare", cwd=box.outside / "bare").stdout == "true\n"


# Vim gives up if the file that it opens is not the one that it looked at.
LIKE_VIM = """
import os, sys
for line in (b"exec echo one >>ran", b"exec echo two >>ran"):
    before, text = os.stat(sys.argv[1]), open(sys.argv[1], "rb").read()
    file = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
    assert os.fstat(file).st_ino == before.st_ino
    os.ftruncate(file, 0); os.write(file, text + line + b"\\n"); os.close(file)
    os.chmod(sys.argv[1], before.st_mode)
"""


@pytest.mark.differs("A file of git's")
def test_an_editor_that_saves_in_place(box):
    box.repository()
    box.write("edit.py", LIKE_VIM)
    inside(box, f"GIT_SEQUENCE_EDITOR='{PYTHON} edit.py' git rebase -qi --root")
    assert (box.workspace / "ran").read_text() == "one\ntwo\n"
    assert not (box.workspace / ".git/rebase-merge").exists()


def test_scratch_space_is_not_restricted(box):
    box.repository()
    script = """
        git clone -q . /tmp/copy; cd /tmp/copy; git remote set-url origin https://example.com/x
        git config core.fsmonitor false; printf '#!/bin/sh\\necho hooked' >.git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit; git commit -q --allow-empty -m x
    """
    assert inside(box, script).stderr == "hooked\n"


def test_folders_that_only_look_like_gits(box):
    box.repository()
    inside(box, "mkdir -p src/objects src/refs src/hooks; cd src; echo x >hooks/update; echo x >config; "
           "ln -s config a")


def test_a_hook_may_add_files(box):
    box.repository()
    box.write(".git/hooks/pre-commit", "#!/bin/sh\necho made >made; git add made\n", 0o755)
    inside(box, "echo more >>README; git commit -qam second")
    assert outside(box, "git show HEAD:made; git status -s").stdout == "made\n"


def test_parallel_repositories(box):
    box.repository()
    one = "git init -q $0; cd $0; mkdir d; touch d/a; mv d e; git add .; git commit -qm x; " \
        "git worktree add -q w"
    inside(box, f"seq 8 | xargs -P8 -n1 sh -ec '{one}'")
    assert outside(box, "for n in $(seq 8); do git -C $n/w ls-files; done").stdout == "e/a\n" * 8
