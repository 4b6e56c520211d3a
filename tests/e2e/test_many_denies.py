"""A policy with hundreds of denies has their directories listed, and must mean what a short one does."""
import random

import pytest

from harness import mount, mount_link

pytestmark = pytest.mark.every_setup


def deny(box, names):
    padded = [*names, *(f"padding/{number}" for number in range(300))]
    return box.policy("fs { deny_read [%s] }" % ", ".join(f'"$WORKSPACE/{name}"' for name in padded))


def test_many_denies_in_one_directory_still_follow_links(box):
    for number in range(100):
        box.write(f"secret-{number}", "secret\n")
    box.link("secret-link", box.write("target", "secret\n"))
    box.write("secret-directory/file", "secret\n")
    box.write("public", "public\n")
    names = [f"secret-{name}" for name in [*range(50), "link", "directory", "absent", *range(50, 100)]]
    script = "cat secret-* secret-directory/file target public; touch secret-absent public-absent"
    assert box.sh(script, *deny(box, names)).stdout == "public\n"
    assert not (box.workspace / "secret-absent").exists() and (box.workspace / "public-absent").exists()


@pytest.mark.parametrize("shuffled", [False, True])
def test_denies_in_several_directories(box, shuffled):
    """Each directory has a link under another name, and the last directory is a link itself."""
    box.mkdir("real")
    box.link("linked", "real")
    names = []
    for position, (directory, count) in enumerate([("a", 12), ("b", 3), ("c", 12), ("linked", 12)]):
        box.write(f"{directory}/public", "public\n")
        box.link(f"{directory}/{position}", box.write(f"target-{position}", "secret\n"))
        for number in set(range(count)) - {position}:
            box.write(f"{directory}/{number}", "secret\n")
        names += [f"{directory}/{number}" for number in range(count)]
    if shuffled:
        random.Random(1).shuffle(names)
    assert box.sh("cat a/* b/* c/* real/* target-*", *deny(box, names)).stdout == "public\n" * 4


def test_a_link_deep_in_a_large_directory_is_not_taken_for_missing(box):
    """tmpfs lists by age, so the link is in neither the first part of the listing nor the last."""
    mount("large", box.mkdir("large"), "tmpfs", 0)
    for number in range(2000):
        box.write(f"large/{number}", "public\n")
        if number == 1000:
            box.link("large/link", box.write("target", "secret\n"))
    names = ["large/link", *(f"large/absent-{number}" for number in range(6))]
    assert box.sh("cat target large/0", *deny(box, names)).stdout == "public\n"


def test_a_link_that_is_mounted_over_a_file_is_followed(box):
    mount_link(box.link("link", box.write("target", "secret\n")), box.write("odd name/file"))
    box.write("public", "public\n")
    names = ["odd name/file", *(f"odd name/absent-{number}" for number in range(6))]
    assert box.sh("cat target public", *deny(box, names)).stdout == "public\n"


def test_a_listed_directory_is_mounted_read_only_too(box):
    box.mkdir("some/denied")
    box.mkdir("some/allowed")
    names = ["some/denied", *(f"some/absent-{number}" for number in range(6))]
    mounts = box.sh("cat /proc/self/mountinfo", *deny(box, names)).stdout
    assert f"{box.workspace}/some/denied ro," in mounts and "some/allowed" not in mounts


@pytest.mark.parametrize("mode", [0o444, 0o111])
def test_a_directory_that_may_only_be_listed_or_only_be_entered(box, mode):
    box.mkdir("odd/directory")
    box.link("odd/link", box.write("target", "target\n"))
    box.write("public", "public\n")
    (box.workspace / "odd").chmod(mode)
    names = ["odd/directory", "odd/link", *(f"odd/absent-{number}" for number in range(6))]
    few = box.policy('fs { deny_read ["$WORKSPACE/odd/directory", "$WORKSPACE/odd/link"] }')
    expected = "public\ntarget\n" if mode == 0o444 and box.uid != 0 else "public\n"
    if expected == "public\n":
        expected += "mounted\n"
    script = "cat public target; grep -q odd/directory /proc/self/mountinfo && echo mounted"
    results = [box.sh(script, *policy).stdout for policy in (few, deny(box, names))]
    (box.workspace / "odd").chmod(0o755)
    assert results == [expected, expected]


def test_only_names_in_doubt_are_asked_for(box):
    mount("tree", box.mkdir("tree"), "tmpfs", 0)
    mount("unknown", box.mkdir("unknown"), "ramfs", 0)
    doubtful = ["tree/with-link", "tree/with-directory", "unknown/plain"]
    names = []
    for number in range(6):
        for directory in ("tree/plain", *doubtful):
            box.write(f"{directory}/present-{number}")
            names += [f"{directory}/present-{number}", f"{directory}/absent-{number}"]
    box.link("tree/with-link/link", "nowhere")
    box.mkdir("tree/with-directory/ABSENT-0")
    trace = box.host("strace", box.executable, "run", *deny(box, names), "--", "true").stderr
    asked = {name for name in names if f'{box.workspace}/{name}"' in trace}
    assert asked == {f"{directory}/absent-{number}" for directory in doubtful for number in range(6)}
