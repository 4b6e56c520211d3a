"""The built-in toolchain fragments."""
import re
from pathlib import PurePosixPath

import pytest

from harness import SOURCE, wait_until
from registries import SECRET, succeed

FRAGMENTS = ["node", "python", "rust", "go", "java", "ssh"]
ALL = [f"--fragment={name}" for name in FRAGMENTS]

PROGRAMS = {
    "node": [".nvm/versions/node/v22.0.0/bin/node", ".local/share/mise/installs/node/22/bin/node",
             ".local/share/pnpm/.tools/pnpm-exe/10.0.0/pnpm", ".local/share/pnpm/bin/pnpm"],
    "python": [".pyenv/shims/python", ".pyenv/versions/3.12.0/bin/python", ".local/bin/uv",
               ".local/share/uv/tools/ruff/bin/ruff"],
    "rust": [".cargo/bin/cargo", ".rustup/toolchains/stable/bin/rustc"],
    "go": ["sdk/go1.22.0/bin/go", "go/bin/gopls"],
    "java": [".sdkman/candidates/java/21/bin/java", ".sdkman/candidates/maven/3.9.0/bin/mvn"],
}
CREDENTIALS = [
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".nvm/versions/node/v22.0.0/etc/npmrc",
    ".pypirc", ".netrc", ".pip/pip.conf", ".config/pip/pip.conf", ".pyenv/versions/3.12.0/pip.conf",
    ".config/uv/uv.toml", ".local/share/uv/credentials/credentials.toml", ".config/pypoetry/auth.toml",
    ".cargo/credentials", ".cargo/credentials.toml", ".cargo/config", ".cargo/config.toml", ".config/go/env",
    ".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties",
    ".sdkman/candidates/maven/3.9.0/conf/settings.xml", ".sdkman/candidates/gradle/8/gradle.properties",
    ".ssh/id_ed25519", ".ssh/config", ".local/share/uv/tools/ruff/uv-receipt.toml", ".config/pnpm/auth.ini",
]


def expand(pattern):
    """A pattern's alternatives, with each variable at its fallback."""
    pattern = re.sub(r"\$\{env\.\w+:-(.*?)\}", r"\1", pattern)
    braces = re.search(r"(?<!\$)\{(.*?)\}", pattern)
    if not braces:
        return [pattern]
    return [path for choice in braces[1].split(",") for path in expand(pattern.replace(braces[0], choice, 1))]


def paths(text, *fields):
    values = re.findall(rf'\b(?:{"|".join(fields)}) +(\[(?:[\s,]|"[^"]*")*\]|".*?")', re.sub("#.*", "", text))
    patterns = re.findall(r'"(.*?)"', " ".join(values))
    return [PurePosixPath(path) for pattern in patterns for path in expand(pattern)]


def may_lie_below(path, directory):
    return len(path.parts) >= len(directory.parts) and all(
        PurePosixPath(one).match(other) or PurePosixPath(other).match(one)
        for one, other in zip(path.parts, directory.parts) if one != other)


def test_no_grant_lies_below_a_directory_that_a_fragment_makes_writable():
    """A sandbox could leave a link there for a later run to follow, or a program for it to trust.

    Scratch directories do not count, since nothing in them lasts.
    """
    assert may_lie_below(PurePosixPath("~/a/*/c"), PurePosixPath("~/a/b"))
    texts = {path.stem: path.read_text() for path in (SOURCE / "policies").glob("**/*.sbx")}
    writable = [path for text in texts.values() for path in paths(text, "allow_write", "cache")]
    assert PurePosixPath("~/.cargo/git") in writable
    for name in FRAGMENTS:
        grants = paths(texts[name], "allow_read", "allow_write", "allow_unix")
        grants = [grant for grant in grants if "pnpm/store/" not in str(grant)]  # the next test covers these
        assert grants and not [(grant, above) for grant in grants for above in writable
                               if may_lie_below(grant, above)]
        assert not paths(texts[name], "allow_write", "deny_read")


def test_a_link_left_in_pnpms_store_does_not_redirect_its_grant(box):
    store = box.home / ".local/share/pnpm/store"
    pnpm = box.write(store / "v11/links/@/pnpm/12/pnpm", "#!/bin/sh\necho ran\n", 0o755)
    box.write(store / "v11/links/@/private/1/index.js", SECRET)
    box.write(box.outside / "links/@/pnpm/12/pnpm", SECRET)
    assert box.sh(f"{pnpm}; grep -r {SECRET} {store}", "-f", "node").stdout == "ran\n"
    succeed(box, f"mkdir {store}/v11/links/@/pnpm/13", options=["-f", "node"])

    # The link is planted before the user installs the pnpm that uses the next layout.
    succeed(box, f"ln -s {box.outside} {store}/v12", options=["-f", "node"])
    later = box.write(store / "v12/links/@/pnpm/12/pnpm", "installed")
    result = box.sh(f"cat {later} {box.outside}/links/@/pnpm/12/pnpm", "-f", "node")
    assert (result.returncode, result.stdout) == (1, "installed")
    assert (box.outside / "links/@/pnpm/12/pnpm").read_text() == SECRET


@pytest.mark.parametrize("name", PROGRAMS)
def test_toolchains_at_home_run_and_cannot_be_changed(box, name):
    for program in PROGRAMS[name]:
        path = box.write(box.home / program, "#!/bin/sh\necho ran\n", 0o755)
        assert box.run(path).returncode == 127
        script = f"{path}; echo >>{path} || echo kept; touch {path}.new || echo kept"
        assert box.sh(script, "-f", name).stdout == "ran\nkept\nkept\n"


def test_no_credentials_file_shows(box):
    for name in CREDENTIALS:
        box.write(box.home / name, SECRET)
    twin = box.write(box.home / ".cargo/bin/twin", SECRET)
    assert box.sh(f"grep -Rls {SECRET} ~", *ALL).stdout == f"{twin}\n"


@pytest.mark.every_abi
def test_caches_last_for_one_workspace_and_never_reach_the_host(box):
    caches = [str(path) for name in FRAGMENTS
              for path in paths((SOURCE / f"policies/fragments/{name}.sbx").read_text(), "cache")]
    box.write(box.home / ".npm/hosts-own")
    each = f"for cache in {' '.join(caches)}; do %s || exit; done"
    succeed(box, each % "touch $cache/mark", options=ALL)
    assert succeed(box, each % "ls $cache", options=ALL) == "mark\n" * len(caches)
    assert succeed(box, each % "ls $cache", options=ALL, cwd=box.outside) == ""
    assert not [path for path in box.home.glob("**/mark") if "wardcell" not in path.parts]


def test_ssh_signs_in_through_the_agent(box):
    origin, keys = box.repository(box.outside / "origin"), box.mkdir(box.home / ".ssh")
    for name in "host", "id_ed25519":
        box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
    server = box.start("/usr/sbin/sshd", "-De", "-f/dev/null", f"-h{keys}/host", "-oListenAddress=127.0.0.1",
                       f"-oAuthorizedKeysFile={keys}/id_ed25519.pub", "-oStrictModes=no", "-oPidFile=none")
    assert "listening" in server.stderr.readline()
    box.env["SSH_AUTH_SOCK"] = agent = box.outside / "agent"
    box.start("ssh-agent", "-D", "-a", agent)
    wait_until(lambda: box.host("ssh-add", keys / "id_ed25519", check=False).returncode == 0)

    listing, options = f"git ls-remote localhost:{origin}", ["-f", "ssh", "--tcp", "localhost:22"]
    assert "Host key verification failed" in box.sh(listing, *options).stderr
    succeed(box, "cat > ~/.cache/ssh/known_hosts", options=options,
            input=f"localhost {(keys / 'host.pub').read_text()}")
    assert "refs/heads/main" in succeed(box, listing, options=options)
    assert box.run("cat", keys / "id_ed25519", options=options).returncode == 1
    assert box.run("ssh-add", "-l", options=["--env", "SSH_AUTH_SOCK"]).returncode == 2
