"""A policy with hundreds of denies must mean what a short one does."""
import pytest

from harness import mount_link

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


def test_a_link_that_is_mounted_over_a_file_is_followed(box):
    mount_link(box.link("link", box.write("target", "secret\n")), box.write("odd name/file"))
    box.write("public", "public\n")
    names = [*(f"odd name/absent-{number}" for number in range(40)), "odd name/file"]
    assert box.sh("cat target public", *deny(box, names)).stdout == "public\n"


def test_links_are_followed_in_a_directory_that_has_been_listed(box):
    box.link("listed/file-link", box.write("first", "secret\n"))
    box.link("listed/directory/link", box.write("second", "secret\n"))
    box.link("listed/directory-link", box.write("real/third", "secret\n").parent)
    box.link("listed/back-link", "directory/../../fourth")
    box.write("fourth", "secret\n")
    box.write("real/public", "public\n")
    present = ["file-link", "directory/link", "directory-link/third", "back-link"]
    names = [f"listed/{name}" for name in [*range(40), *present]]
    script = "cat first second real/third fourth real/public; touch listed/39 listed/40"
    assert box.sh(script, *deny(box, names)).stdout == "public\n"
    assert not (box.workspace / "listed/39").exists() and (box.workspace / "listed/40").exists()
