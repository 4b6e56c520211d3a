"""Real clients reach allowed hosts and trust inspected ones, with no configuration."""
import hashlib
import io
import json
import tarfile
import zipfile

import pytest

from harness import PYTHON
from wires import Server, net

RULES = 'allow_http "a.test" { allow_requests ["GET /**", "HEAD /**"] } allow_tcp ["b.test:443"]'
URLS = ["https://a.test/page", "https://b.test/page"]  # one inspected, one tunnelled

JAVA = """
import java.net.URI;
import java.net.http.*;

class Fetch {
    public static void main(String[] urls) throws Exception {
        HttpClient client = HttpClient.newHttpClient();
        for (String url : urls) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url)).build();
            System.out.print(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""

CLIENTS = {
    "curl": ["curl", "-sS"],
    "curl-without-variables": ["env", "-i", "curl", "-sS"],
    "python": [
        PYTHON,
        "-c",
        """
import ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
for url in sys.argv[1:]:
    print(urllib.request.urlopen(url, context=context).read().decode(), end="")
""",
    ],
    "node": [
        "node",
        "--input-type=module",
        "-e",
        "for (const url of process.argv.slice(1)) process.stdout.write(await (await fetch(url)).text())",
    ],
    "java": ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "Fetch.java"],
}


@pytest.fixture
def site(box, internet):
    server = internet.nginx("a.test", "b.test")
    box.write(server.root / "page", "content\n")
    server.options = internet.policy(RULES)
    return server


def succeed(box, *command, **settings):
    result = box.run(*command, **settings)
    assert result.returncode == 0, result
    return result.stdout


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


@pytest.mark.parametrize("client", CLIENTS)
def test_an_inspected_and_a_tunnelled_host_both_verify(box, site, client):
    box.write("Fetch.java", JAVA)
    assert succeed(box, *CLIENTS[client], *URLS, options=site.options) == "content\n" * 2


def test_only_the_inspected_host_shows_the_sandboxs_authority(box, site):
    issuers = [
        box.run("curl", "-v", url, options=site.options).stderr.split("issuer:")[1].splitlines()[0]
        for url in URLS
    ]
    assert "Wardcell" in issuers[0] and "Wardcell" not in issuers[1]


def test_certificates_pass_strict_verification(box, site):
    assert (
        succeed(
            box,
            "sh",
            "-c",
            """openssl s_client -connect a.test:443 </dev/null 2>/dev/null >leaf.pem &&
        openssl verify -x509_strict -purpose sslserver -verify_hostname a.test leaf.pem""",
            options=site.options,
        )
        == "leaf.pem: OK\n"
    )


def test_git_clones(box, site):
    box.host(
        "sh",
        "-c",
        f"git clone -q --bare . {site.root}/r.git && git -C {site.root}/r.git update-server-info",
        cwd=box.repository(box.outside / "origin"),
    )
    succeed(box, "git", "clone", "-q", "https://a.test/r.git", "copy", options=site.options)
    assert (box.workspace / "copy/README").read_text() == "hello\n"


def test_pip_installs(box, site):
    wheel = "sample-1.0-py3-none-any.whl"
    box.write(site.root / "simple/sample/index.html", f'<!DOCTYPE html><a href="/{wheel}">{wheel}</a>')
    with zipfile.ZipFile(site.root / wheel, "w") as packed:
        packed.writestr("sample.py", "installed")
        for name, content in (
            ("METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n"),
            ("RECORD", ""),
            ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ):
            packed.writestr(f"sample-1.0.dist-info/{name}", content)
    site.options += box.policy('env { set { PIP_CONFIG_FILE "/dev/null" } }')
    succeed(
        box,
        PYTHON,
        "-m",
        "pip",
        "install",
        "--index-url",
        "https://a.test/simple",
        "--target",
        "packages",
        "--no-compile",
        "--disable-pip-version-check",
        "sample",
        options=site.options,
    )
    assert (box.workspace / "packages/sample.py").read_text() == "installed"


def test_npm_installs_a_scoped_package(box, site):
    package = {"name": "@scope/sample", "version": "1.0.0"}
    box.write(
        site.root / "sample.tgz",
        archive({"package/package.json": json.dumps(package), "package/index.js": "installed"}),
    )
    box.write(
        site.root / "@scope/sample",
        json.dumps(
            {
                "name": package["name"],
                "dist-tags": {"latest": "1.0.0"},
                "versions": {"1.0.0": {**package, "dist": {"tarball": "https://a.test/sample.tgz"}}},
            }
        ),
    )
    box.write("package.json", "{}")
    succeed(
        box,
        "npm",
        "install",
        "--registry=https://a.test/",
        "--no-audit",
        "--no-update-notifier",
        "@scope/sample",
        options=site.options,
    )
    assert (box.workspace / "node_modules/@scope/sample/index.js").read_text() == "installed"
    assert any(line.startswith("GET /@scope%2fsample ") for line in site.requests)


def test_cargo_fetches(box, site):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = archive({"sample-1.0.0/Cargo.toml": manifest.format("sample"), "sample-1.0.0/src/lib.rs": ""})
    box.write(site.root / "crates/sample/1.0.0/download", crate)
    box.write(site.root / "index/config.json", '{"dl": "https://a.test/crates"}')
    box.write(
        site.root / "index/sa/mp/sample",
        json.dumps(
            {
                "name": "sample",
                "vers": "1.0.0",
                "deps": [],
                "features": {},
                "cksum": hashlib.sha256(crate).hexdigest(),
            }
        ),
    )
    box.write(
        "Cargo.toml",
        manifest.format("user") + '[dependencies]\nsample = { version = "1", registry = "own" }\n',
    )
    box.write(".cargo/config.toml", '[registries.own]\nindex = "sparse+https://a.test/index/"\n')
    box.write("src/lib.rs")
    # Debian 12's cargo has the sparse protocol only as an unstable feature.
    settings = ["RUSTC_BOOTSTRAP=1", "CARGO_UNSTABLE_SPARSE_REGISTRY=true"]
    succeed(box, "env", *settings, f"CARGO_HOME={box.workspace}/home", "cargo", "fetch", options=site.options)
    assert list(box.workspace.glob("home/registry/cache/*/sample-1.0.0.crate"))


def test_a_static_binary_connects(box):
    Server("127.0.0.1", 5000)
    source = box.write(
        "static.c",
        """
        #include <netdb.h>
        #include <unistd.h>
        int main(int count, char **names) {
            struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_ADDRCONFIG};
            char reply[16];
            if (getaddrinfo(names[1], "5000", &hints, &found)) return 2;
            int server = socket(found->ai_family, SOCK_STREAM, 0);
            if (connect(server, found->ai_addr, found->ai_addrlen)) return 3;
            return write(1, reply, read(server, reply, sizeof reply)) < 1;
        }""",
    )
    box.host("cc", "-static", "-o", "static", source)
    options = net(box, 'allow_tcp ["a.test:5000"] allow_local ["127.0.0.1/32"]', a="127.0.0.1", b="127.0.0.1")
    assert succeed(box, "./static", "a.test", options=options) == "hello\n"
    assert box.run("./static", "b.test", options=options).returncode == 2


def test_git_fetches_over_ssh(box):
    origin, keys = box.repository(box.outside / "origin"), box.mkdir("keys")
    for name in "host", "user":
        box.host("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
    box.write(keys / "known", f"a.test {(keys / 'host.pub').read_text()}")
    server = box.start(
        "/usr/sbin/sshd",
        "-D",
        "-e",
        "-f",
        "/dev/null",
        "-h",
        keys / "host",
        "-oListenAddress=127.0.0.1",
        f"-oAuthorizedKeysFile={keys}/user.pub",
        "-oStrictModes=no",
        "-oPidFile=none",
    )
    assert "listening" in server.stderr.readline()
    box.host("git", "init", "-q")
    fetch = [
        "git",
        "-c",
        "core.sshCommand=ssh -i keys/user -oUserKnownHostsFile=keys/known -oBatchMode=yes "
        "-oKexAlgorithms=curve25519-sha256",
        "fetch",
        f"a.test:{origin}",
    ]
    rules = 'allow_tcp ["a.test:{}"] allow_local ["127.0.0.1/32"]'
    assert "Connection refused" in box.run(*fetch, options=net(box, rules.format(2222), a="127.0.0.1")).stderr
    succeed(box, *fetch, options=net(box, rules.format(22), a="127.0.0.1"))
    assert box.host("git", "show", "FETCH_HEAD:README").stdout == "hello\n"
