"""`wardcell cache`: listing the private caches, and cleaning them."""
import hashlib
import json
import subprocess

import pytest

FILL = "head -c 300000 /dev/urandom > ~/.tool/data; ln ~/.tool/data ~/.tool/same"


@pytest.fixture
def options(box):
    return box.policy('fs { cache ["~/.tool", "~/.other"] }')


def listed(box, *arguments):
    entries = json.loads(box.wardcell("cache", "--json", *arguments, check=True).stdout)
    return {entry["workspace"]: entry for entry in entries}


def folder(box):
    return box.home / ".local/state/wardcell/caches"


def digest(path):
    return hashlib.sha256(bytes(path)).hexdigest()[:32]


def test_caches_are_listed_with_their_sizes(box, options):
    assert listed(box) == {}
    assert box.sh(FILL + "; ln -s /usr ~/.tool/link", *options).returncode == 0
    assert box.run("true", options=options, cwd=box.outside).returncode == 0
    entries = listed(box)
    assert list(entries) == [str(box.workspace), str(box.outside)]
    own = entries[str(box.workspace)]
    assert [cache["path"] for cache in own["caches"]] == [f"{box.home}/.tool", f"{box.home}/.other"]
    assert 300000 <= own["caches"][0]["bytes"] <= own["bytes"] < 400000
    table = box.wardcell("cache", check=True).stdout
    assert own["id"][:12] in table and "KiB" in table and f"{box.home}/.tool" in table
    assert list(listed(box, "-w", box.outside)) == [str(box.outside)]


def test_a_cache_that_both_backends_have_is_listed_once(box, options):
    for backend in "namespaces", "landlock":
        box.sh(FILL, *options, "--backend", backend, check=True)
    caches = listed(box)[str(box.workspace)]["caches"]
    assert [cache["path"] for cache in caches] == [f"{box.home}/.tool", f"{box.home}/.other"]
    assert 600000 <= caches[0]["bytes"] < 700000


@pytest.mark.every_setup
def test_cleaning_takes_this_workspace_and_follows_no_link(box, options):
    kept = box.write(box.outside / "kept/file", "kept")
    awkward = f"cd ~/.tool; ln -s {kept.parent} link; mkdir -p a/b/c; chmod 0 a/b; chmod 555 a ."
    assert box.sh(f"{FILL}; {awkward}", *options).returncode == 0
    assert box.sh(FILL, *options, cwd=box.outside).returncode == 0
    assert box.wardcell("cache", "clean").returncode == 0
    assert [path.name for path in folder(box).iterdir()] == [digest(box.outside)]
    assert kept.read_text() == "kept"
    assert box.sh("ls -A ~/.tool && touch ~/.tool/new", *options, check=True).stdout == ""
    assert box.wardcell("cache", "clean", "--all").returncode == 0 and not any(folder(box).iterdir())


def test_a_cache_in_use_stays(box, options):
    process = box.start_run("sh", "-c", f"{FILL}; echo; read _; wc -c < ~/.tool/data", options=options,
                            stdin=subprocess.PIPE)
    process.stdout.readline()
    refused = box.wardcell("cache", "clean")
    assert refused.returncode == 1 and "running sandbox" in refused.stderr
    assert process.communicate("\n")[0] == "300000\n"
    assert box.wardcell("cache", "clean").returncode == 0


def test_caches_of_removed_workspaces(box, options):
    gone = box.mkdir(box.outside / "gone")
    for workspace in gone, box.workspace:
        assert box.run("true", options=options, cwd=workspace).returncode == 0
    gone.rmdir()
    assert listed(box)[str(gone)]["gone"]
    assert box.wardcell("cache", "clean", "--gone").returncode == 0
    assert list(listed(box)) == [str(box.workspace)]


def test_caches_without_labels(box, options):
    """As Wardcell 0.1.0 left them."""
    approved = box.write(box.outside / "approved/.wardcell.sbx", 'workspace { env { allow "A" } }').parent
    box.wardcell("trust", cwd=approved, check=True)
    for workspace in box.workspace, approved, box.outside / "unknown":
        box.write(folder(box) / digest(workspace) / digest(box.home / ".tool") / "old", "x" * 50000)
    entries = listed(box)
    assert set(entries) == {str(box.workspace), str(approved), None}
    assert all(entry["bytes"] >= 50000 and entry["caches"][0]["path"] is None for entry in entries.values())
    assert box.wardcell("cache", "clean", entries[None]["id"][:12]).returncode == 0
    assert box.sh("ls ~/.tool", *options).stdout == "old\n"
    entries = listed(box)
    assert None not in entries and entries[str(box.workspace)]["caches"][0]["path"] == f"{box.home}/.tool"


def test_misuse_removes_nothing(box, options):
    assert box.run("true", options=options).returncode == 0
    assert box.wardcell("cache", "clear").returncode == 2
    for arguments in [""], [".."], ["--all", "--gone"], ["-w", "absent"]:
        assert box.wardcell("cache", "clean", *arguments).returncode == 2
    assert len(listed(box)) == 1
