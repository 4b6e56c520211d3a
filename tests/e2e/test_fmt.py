"""`wardcell fmt` on real files."""
import json
import os
import random
import re
import resource
import signal

import pytest

TIDY = '''\
# About the tool
fragment "tool" { # opening
  description "Costs $$5, \\"quoted\\" # not a comment"
  use ["git"]
  fs {
    allow_read  ["/opt/a", "/opt/b"]
    allow_write "$WORKSPACE" # trailing

    # on its own
    deny_read [
      "**/.env", # in a list
      # between values
      "~/.netrc",
    ]
  }
  net {
    deny_http "api.example.com" { deny_requests ["* /admin/**"] }
    allow_inbound [3000]
  }
  native { linux { deny_syscalls ["ptrace"] } }
}

fragment "empty" {}
'''
UNTIDY = ('\ufeff# About the tool  \r\nfragment "tool"{ # opening\r\n\r\n'
          '\tdescription\n"Costs $$5, \\"quoted\\" # not a comment" use["git",]\n'
          'fs{allow_read[\n"/opt/a",\n"/opt/b"]allow_write   "$WORKSPACE"# trailing\n\n\n\n# on its own\n'
          'deny_read["**/.env" # in a list\n,\n# between values\n"~/.netrc"]\n\n}\n'
          'net{deny_http"api.example.com"{\ndeny_requests["* /admin/**"]\n}allow_inbound[3000]}'
          'native{linux{deny_syscalls["ptrace"]}}}fragment "empty" {\n}')


def test_layout_is_canonical_and_check_changes_nothing(box):
    untidy, tidy = box.write("untidy.sbx", UNTIDY), box.write("tidy.sbx", TIDY)
    checked = box.wardcell("fmt", "--check", "untidy.sbx", "tidy.sbx")
    assert (checked.returncode, checked.stdout) == (1, "untidy.sbx\n")
    assert untidy.read_bytes() == UNTIDY.encode()
    inode = tidy.stat().st_ino
    assert box.wardcell("fmt", untidy, tidy).returncode == 0
    assert untidy.read_text() == TIDY
    assert tidy.stat().st_ino == inode
    assert box.wardcell("fmt", "--check", untidy, tidy).returncode == 0


def test_a_long_list_gets_a_line_for_each_value(box):
    values = [f'"/opt/directory-{number}"' for number in range(8)]
    path = box.write("a.sbx", 'fragment "a" { fs { allow_read [%s] } }' % ",".join(values))
    box.wardcell("fmt", path, check=True)
    assert [line.strip() for line in path.read_text().splitlines()[3:11]] == [value + "," for value in values]


@pytest.mark.parametrize("seed", range(10))
def test_any_layout_keeps_its_comments_and_its_meaning(box, seed):
    generator = random.Random(seed)
    tokens = [token for token in re.findall(r'"(?:\\.|[^"\\])*"|#.*|[\w-]+|\S', TIDY) if token[0] != "#"]
    gaps = [generator.choice([" ", " ", "\n", "\n\n", "\t", f" #note{n}\n", f"\n#note{n}\n"])
            for n in range(len(tokens))]
    text = "".join(token + gap for token, gap in zip(tokens, gaps))
    before, after = box.write("before.sbx", text), box.write("after.sbx", text)
    box.wardcell("fmt", after, check=True)
    box.wardcell("fmt", "--check", after, check=True)
    assert re.findall(r"#note\d+", after.read_text()) == re.findall(r"#note\d+", text)
    assert json.loads(box.wardcell("diff", "--json", before, after).stdout) == {"widens": [], "narrows": []}


def test_a_link_and_a_mode_are_kept(box):
    target = box.write("real/a.sbx", UNTIDY, mode=0o640)
    link = box.link("a.sbx", "real/a.sbx")
    box.wardcell("fmt", link, check=True)
    assert link.is_symlink() and target.read_text() == TIDY
    assert target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("content, mode, cause", [
    ('fragment "a" { fs {', 0o644, "line 1"),
    (UNTIDY, 0o444, "Permission denied"),
])
def test_a_failure_leaves_the_file_and_goes_on_to_the_next(box, content, mode, cause):
    bad, good = box.write("bad.sbx", content, mode), box.write("good.sbx", UNTIDY)
    result = box.wardcell("fmt", bad, "missing.sbx", good)
    assert result.returncode == 2 and cause in result.stderr and "missing.sbx" in result.stderr
    assert bad.read_bytes() == content.encode() and good.read_text() == TIDY


def test_a_failed_write_loses_nothing(box):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    path = box.write("a.sbx", UNTIDY)
    result = box.wardcell("fmt", path, preexec_fn=allow_only_small_files)
    assert result.returncode == 2 and "cannot write" in result.stderr
    assert path.read_bytes() == UNTIDY.encode() and os.listdir(box.workspace) == ["a.sbx"]
