"""What one run leaves in a repository neither widens the next run nor harms other worktrees."""
import pytest

PLANTS = [
    "echo x >HEAD; echo $PWD/sub/.git >gitdir; echo 'gitdir: ..' >sub/.git",
    "mkdir -p worktrees/x; echo x >HEAD; cd worktrees/x; echo x >HEAD; echo ../.. >commondir; "
    "echo ../../sub/.git >gitdir; echo gitdir: $PWD >../../sub/.git",
    "echo x >HEAD; echo worktree = sub >config; echo 'gitdir: ..' >sub/.git",
]


@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_pointer_does_not_reach_the_parent(box, plant):
    box.repository()
    assert box.sh("set -e; mkdir sub; " + plant).returncode == 0
    result = box.sh("touch ../.git/hooks/pre-commit; touch own", cwd=box.workspace / "sub")
    assert result.returncode == 0
    assert not (box.workspace / ".git/hooks/pre-commit").exists()


def test_a_worktree_out_of_sight_is_not_pruned(box):
    box.repository()
    for name in ("one", "two"):
        box.host("git", "worktree", "add", "-q", box.outside / name)
    index = box.workspace / ".git/worktrees/one/index"
    for directory in (box.workspace, box.outside / "two"):
        box.sh(f"git worktree prune; rm {index}", cwd=directory)
        assert index.exists()
    commit = f"git -C {box.outside}/one commit -q --allow-empty -m second"
    assert box.sh(commit, "-w", box.workspace, "-w", box.outside / "one").returncode == 0


def test_a_hook_that_links_into_the_tree(box):
    box.repository()
    hook = box.write("hook.sh", "true\n")
    box.link(".git/hooks/pre-push", "../../hook.sh")
    assert box.sh("echo changed >hook.sh; echo changed >other.sh").returncode == 0
    assert hook.read_text() == "true\n"


def test_git_works_around_a_tracked_directory_that_is_denied(box):
    box.repository()
    box.write("secrets/key", "secret\n")
    box.host("sh", "-c", "touch -d yesterday secrets/key && git add -A && git commit -qm second")
    policy = box.policy('fs { deny_read "$WORKSPACE/secrets" }')
    result = box.sh("cat secrets/key; echo more >>README; git stash -q && git stash list", *policy)
    assert result.stdout.startswith("stash@{0}")
