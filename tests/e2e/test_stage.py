"""Staged runs, `changes` and `discard`."""
import os
import shutil
import subprocess

import pytest

from harness import PYTHON, mount
from stages import changes, snapshot, stage_directory, staged, summary


@pytest.mark.every_setup
def test_changes_stay_in_the_stage_until_applied(box):
    for name in ("edit", "gone", "old", "tool", "folder/inner/file"):
        box.write(name, name + "\n")
    box.mkdir("folder/empty")
    before = snapshot(box)
    first = staged(box, "echo more >> edit; rm gone; mv old new; chmod +x tool; echo x > added; "
                   f"ln -s edit link; {PYTHON} -c 'import os; os.rename(\"folder\", \"moved\")'")
    assert "wardcell changes" in first.stderr
    assert snapshot(box) == before
    assert staged(box, "cat edit moved/inner/file; ls").stdout.split() == [
        "edit", "more", "folder/inner/file", "added", "edit", "link", "moved", "new", "tool"]
    assert box.sh("cat edit").stdout == "edit\n"
    assert summary(box) == {
        ("changed", "edit"), ("changed", "tool"), ("removed", "gone"), ("added", "added"), ("added", "link"),
        ("renamed", "old", "new"), ("renamed", "folder", "moved"), ("renamed", "folder/empty", "moved/empty"),
        ("renamed", "folder/inner", "moved/inner"), ("renamed", "folder/inner/file", "moved/inner/file")}
    assert box.wardcell("changes").stdout.splitlines() == [
        "added    added", "changed  edit", "removed  gone", "added    link (link to edit)",
        "renamed  folder/ -> moved/", "renamed  old -> new", "changed  tool (mode 0644 to 0755)"]

    box.wardcell("apply", check=True)
    assert (box.workspace / "moved/inner/file").exists() and not (box.workspace / "folder").exists()
    assert changes(box) == [] and not stage_directory(box).exists()


def test_a_granted_name_conflicts_only_if_the_host_changed_it(box):
    box.write("folder/name-file", "text")
    for name, target in [("link", "name-file"), ("dangling", "absent"), ("changed", "name-file")]:
        box.link(f"folder/name-{name}", target)
    policy = box.policy('fs { allow_write "$WORKSPACE/folder/name-*" }')
    box.sh("cd folder && rm name-link name-dangling name-changed name-file", "--stage", "-p", "none", *policy)
    box.host("ln", "-sfn", "elsewhere", "folder/name-changed")
    lines = box.wardcell("changes").stdout.splitlines()
    assert len(lines) == 4 and ["conflict" in line for line in lines] == [True, False, False, False], lines


def test_discard_drops_whatever_the_command_left(box):
    box.write("file", "mine")
    before = snapshot(box)
    deep = ("import os\nfor i in range(60): "
            "os.makedirs('n'); os.rename('d', 'n/' + 'x' * 100); os.rename('n', 'd')")
    staged(box, f"echo theirs > file; mkdir -p d shut/in; chmod 0 shut/in shut; {PYTHON} -c \"{deep}\"")
    assert "bytes long" in box.wardcell("apply").stderr
    box.wardcell("discard", check=True)
    assert snapshot(box) == before and os.listdir(stage_directory(box).parent) == ["touches"]
    assert staged(box, "cat file").stdout == "mine"


def test_nothing_staged_is_no_error(box):
    for command in ("changes", "apply", "discard"):
        result = box.wardcell(command, check=True)
        assert result.stdout == "" and "Nothing is staged" in result.stderr


def test_folder_renames_fail_as_they_would_outside(box):
    for name in ("a/file", "a/locked/file", "full/file"):
        box.write(name, name)
    box.mkdir("empty")
    (box.workspace / "a/locked").chmod(0o555)
    script = """
import os
for target in ("full", "a/locked/in", "full/file", "empty"):
    try: os.rename("a", target); print("moved")
    except OSError as error: print(error.errno)
print(oct(os.stat("empty/locked").st_mode), os.listdir("empty/locked"), os.path.exists("a"))
"""
    assert box.python(script, "--stage").stdout == box.host(PYTHON, "-c", script).stdout


def test_a_folder_that_cannot_move_whole_stays_whole(box):
    for name in ("a/1", "a/sub/2", "a/z/3", "a/zz"):
        box.write(name, name)
    options = box.policy(f'fs {{ scratch "{box.workspace}/a/z" }}')
    assert box.python("import os; os.rename('a', 'b')", "--stage", *options).returncode == 1
    assert changes(box) == []


def test_denies_hold(box):
    box.write("app/.env", "secret")
    box.write("keep/file", "kept")
    options = box.policy('fs { deny_read "**/.env"\n deny_write "$WORKSPACE/keep" }')
    staged(box, "echo x > free; cat keep/file; mv app moved", *options)
    for attempt in ("cat moved/.env", "echo x > keep/file", "mv keep other", "mv moved/.env plain"):
        assert box.sh(attempt, "--stage", *options).returncode != 0, attempt
    assert {path for *_, path in summary(box)} == {"free", "moved", "moved/.env"}


def test_the_command_cannot_forge_the_overlays_marks(box):
    box.write("folder/file", "mine")
    box.write("other", "mine")
    box.python("""
import contextlib, os, stat
open("folder/new", "w").close()
os.setxattr("folder/new", "user.note", b"kept")
for path, name, value in (("folder", "opaque", b"y"), ("folder", "redirect", b"/"),
                          ("folder/new", "whiteout", b"")):
    with contextlib.suppress(OSError): os.setxattr(path, "user.overlay." + name, value)
with contextlib.suppress(OSError): os.mknod("forged", stat.S_IFCHR, 0)
""", "--stage", check=True)
    assert summary(box) == {("added", "folder/new")}
    box.wardcell("apply", check=True)
    assert os.listxattr(box.workspace / "folder/new") == ["user.note"]
    assert (box.workspace / "folder/file").exists() and os.listxattr(box.workspace / "folder") == []


def test_the_patch_applies(box):
    files = {"edit": "a\r\nb\r\n", "gone": "x\n", "old": "same\n", "tool": "", "kind": "f\n"}
    for name, content in files.items():
        box.write(name, content)
    box.host("cp", "-a", box.workspace, box.outside / "copy")
    staged(box, "printf 'c' >> edit; rm gone kind; ln -s edit kind; mv old 'new name'; chmod +x tool; "
           "mkdir d; echo é > d/é; : > blank")
    patch = box.wardcell("changes", "--patch", check=True, text=False).stdout
    box.host("git", "apply", input=patch, text=False, cwd=box.outside / "copy")
    box.wardcell("apply", check=True)
    assert snapshot(box, box.outside / "copy") == snapshot(box)


def test_output_holds_no_control_sequences(box):
    box.python(r"""
import os
open("a\x1b[2J\n\x9b\u202e", "w").write("text \x1b]0;title\x07 \x9b \rover\n")
open("binary", "wb").write(b"\0\x1b[2J")
os.symlink("\x1b[2J", "link")
os.chmod("binary", 0)
""", "--stage", check=True)
    for options in ([], ["--json"], ["--patch"]):
        output = box.wardcell("changes", *options, check=True).stdout
        assert "binary" in output and "[2J" in output and output.replace("\n", "").isprintable()
    assert r"+text \x1b]0;title\x07 \xc2\x9b \x0dover" in output


def test_one_user_of_a_stage_at_a_time(box):
    running = box.start_run("sh", "-c", "echo x > file; echo ready; read line", options=["--stage"],
                            stdin=subprocess.PIPE)
    assert running.stdout.readline() == "ready\n"
    others = [box.start(box.executable, *command)
              for command in (["run", "--stage", "true"], ["apply"], ["discard"])]
    assert [(other.wait(), "in use" in other.stderr.read()) for other in others] == [
        (125, True), (2, True), (2, True)]
    assert summary(box) == {("added", "file")}
    running.kill()
    running.wait()
    box.wardcell("apply", check=True)
    assert (box.workspace / "file").read_text() == "x\n"


def test_other_grants_are_written_at_once_and_named(box):
    result = staged(box, f"echo x > {box.outside}/file", "--write", box.outside)
    assert f"{box.outside} is not part of the workspace" in result.stderr
    assert (box.outside / "file").exists() and changes(box) == []


def test_a_grant_around_the_workspace_does_not_bypass_the_stage(box):
    project = box.mkdir(box.outside / "project")
    staged(box, "echo x > ../project/file", "--write", box.outside, cwd=project)
    assert os.listdir(project) == [] and summary(box, cwd=project) == {("added", "file")}


def test_every_workspace_is_staged(box):
    staged(box, f"echo x > here; echo x > {box.outside}/there", "-w", ".", "-w", box.outside)
    assert summary(box) == {("added", "here"), ("added", f"{box.outside}/there")}
    assert os.listdir(box.outside) == []
    box.wardcell("apply", "-w", box.workspace, cwd=box.home, check=True)
    assert os.listdir(box.outside) == ["there"]


def test_the_policy_comes_from_the_real_workspace(box):
    box.write("secret", "dummy")
    box.write(".wardcell.sbx", 'fragment "project" { fs { deny_read "$WORKSPACE/secret" } }')
    staged(box, "rm .wardcell.sbx")
    assert box.sh("cat secret", "--stage").returncode == 1
    assert summary(box) == {("removed", ".wardcell.sbx")}


def test_a_file_moved_to_scratch_is_kept(box):
    box.write("notes", "mine")
    staged(box, "mv notes /tmp/")
    box.wardcell("apply", check=True)
    assert [path.read_text() for path in box.home.glob(".local/state/wardcell/kept/*/tmp/notes")] == ["mine"]


def test_a_staged_copy_of_wardcell_never_runs(box):
    for name in ("wardcell", "wardcell-init"):
        shutil.chown(shutil.copy(box.build / name, box.workspace), box.uid, box.gid)
    box.executable = box.workspace / "wardcell"
    staged(box, "rm wardcell-init; cp /bin/true wardcell-init")
    result = box.sh("true", "--stage")
    assert result.returncode == 125 and "own program" in result.stderr


def test_what_cannot_be_staged_is_refused(box):
    result = box.sh("touch file", "--stage", env={"XDG_STATE_HOME": box.workspace / "state"})
    assert result.returncode == 125 and "XDG_STATE_HOME" in result.stderr
    mount("other", box.mkdir("mounted"), "tmpfs", 0)
    result = box.sh("touch file", "--stage")
    assert result.returncode == 125 and "no mount below" in result.stderr
    assert not (box.workspace / "file").exists()


def test_a_stage_of_another_version_is_only_discarded(box):
    staged(box, "touch file")
    roots = stage_directory(box) / "roots"
    roots.write_bytes(roots.read_bytes().replace(b"stage 1\n", b"stage 2\n"))
    for command, status in ((["run", "--stage", "true"], 125), (["changes"], 2), (["apply"], 2)):
        result = box.wardcell(*command)
        assert result.returncode == status and "another version" in result.stderr
    box.wardcell("discard", check=True)
    assert staged(box, "ls").stdout == ""


def test_the_library_does_the_same(box):
    def call(*arguments):
        return box.host(box.programs / "stage_calls", box.build / "wardcell-spawn", *arguments, check=False)

    old = box.write("old", "text\n")
    assert call("run", "sh", "-c", "mv old new; echo x > added").returncode == 0 and old.exists()
    assert call("changes").stdout == "added file - added 100644 -\nrenamed file old new 100644 -\n"
    assert "+++ b/added\n@@ -0,0 +1 @@\n+x\n" in call("patch").stdout
    box.write("added", "mine")
    refused = call("apply")
    assert refused.returncode == 7 and "added 100644 was created meanwhile" in refused.stdout
    (box.workspace / "added").unlink()
    assert call("apply").returncode == 0 and sorted(os.listdir(box.workspace)) == ["added", "new"]
    call("run", "rm", "new")
    assert call("discard").returncode == 0 and call("changes").stdout == ""


def test_a_stage_that_a_restart_may_have_damaged_needs_force(box):
    staged(box, "touch file")
    unflushed = stage_directory(box) / "unflushed"
    assert not unflushed.exists()
    box.write(unflushed, "the id of another boot\n")
    for command, status in ((["run", "--stage", "true"], 125), (["apply"], 2)):
        result = box.wardcell(*command)
        assert result.returncode == status and "may be incomplete" in result.stderr
    box.wardcell("apply", "--force", check=True)
    assert (box.workspace / "file").exists()


def test_the_network_works(box, internet):
    api = internet.mock("api.example.com")
    staged(box, "curl -sS https://api.example.com/data > answer",
           *internet.policy('allow_http "api.example.com" { allow_requests "GET /**" }'))
    assert api.targets == ["/data"] and summary(box) == {("added", "answer")}


def test_the_next_run_sees_your_edit_of_a_file_that_the_stage_only_opened(box):
    file = box.write("file", "old\n")
    staged(box, ": >> file")
    file.write_text("mine\n")
    staged(box, "echo theirs >> file")
    box.wardcell("apply", check=True)
    assert file.read_text() == "mine\ntheirs\n"


def test_a_backend_without_mounts_refuses(box):
    result = box.sh("touch file", "--stage", "--backend", "landlock")
    assert result.returncode == 125 and "--stage" in result.stderr and os.listdir(box.workspace) == []
    assert box.sh("touch file", "--backend", "landlock").returncode == 0
