"""A company's package mirror on a private address, and the steps that a new user takes."""
import io
import json
import re
import tarfile
import zipfile
from pathlib import Path

from harness import mount

ADDRESS = "10.0.0.5"
SECRET = "dummy-secret"


def add_names(box, address, *names):
    """Adds names to the test's own /etc/hosts."""
    if not address.startswith("127."):
        box.add_address(f"{address}/32")
    content = f"{Path('/etc/hosts').read_text()}\n{address} {' '.join(names)}\n"
    mount(box.write(box.outside / f"hosts-{address}", content), "/etc/hosts")


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def start_mirror(box, internet, *hosts, extra=""):
    add_names(box, ADDRESS, *hosts)
    return internet.nginx(*hosts, extra=extra)


def publish_npm(box, directory, url, name, files, **fields):
    """Puts a package in the registry that serves `directory` at `url`."""
    package = {"name": name, "version": "1.0.0", **fields}
    files = {f"package/{path}": text for path, text in {**files, "package.json": json.dumps(package)}.items()}
    box.write(directory / f"{name}.tgz", tarball(files))
    versions = {"1.0.0": {**package, "dist": {"tarball": f"{url}/{name}.tgz"}}}
    box.write(directory / name,
              json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}))


def init(box, **settings):
    """Returns the policy, having checked that it is valid and tidy, and that no secret was copied."""
    result = box.wardcell("init", check=True, **settings)
    policy = (box.workspace / ".wardcell.sbx").read_text()
    assert result.stdout == policy
    side_files = [path.read_text() for path in box.home.glob(".local/share/wardcell/**/*") if path.is_file()]
    assert SECRET not in "".join([policy, result.stderr, *side_files])
    box.wardcell("fmt", "--check", ".wardcell.sbx", check=True)
    box.wardcell("trust", check=True)
    return policy


def hosts(policy):
    """Those that a policy allows, and not only in a comment."""
    return set(re.findall(r'^ *allow_http "(.*?)"', policy, re.M))


def succeed(box, script, options=(), **settings):
    result = box.sh(script, *options, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
