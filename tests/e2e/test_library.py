"""libwardcell as it is installed, and its examples."""
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, SOURCE, STAGE, mount

OPTIONS = {
    option["name"]: option["value"]
    for option in json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
}
PREFIX = OPTIONS["prefix"].lstrip("/")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def tool(*command, **settings):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    directory = tmp_path_factory.mktemp("staged")
    tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", directory)
    return directory


@pytest.fixture
def build_example(box, staged):
    """Builds an example against a copy of the installation, at another place than it was made for."""
    root = shutil.copytree(staged, STAGE / "installed", symlinks=True)
    root.chmod(0o755)
    libraries = root / PREFIX / OPTIONS["libdir"]
    search = {**os.environ, "PKG_CONFIG_PATH": libraries / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": root}

    def build(name, static=False):
        flags = tool("pkg-config", "--cflags", "--libs", *["--static"] * static, "wardcell", env=search)
        if static:
            flags = flags.replace("-lwardcell", "-l:libwardcell.a")
        source = SOURCE / "examples" / f"{name}.c"
        tool("cc", *STRICT, source, "-o", STAGE / name, *flags.split(), f"-Wl,-rpath,{libraries}")
        return STAGE / name

    return build


def test_exactly_the_released_symbols_are_exported(staged):
    """A name may join symbols.txt, and none may ever leave it."""
    released = sorted((SOURCE / "tests/library/symbols.txt").read_text().split())
    libraries = staged / PREFIX / OPTIONS["libdir"]
    shared = tool("nm", "-Dj", "--defined-only", libraries / "libwardcell.so").split()
    exported = [name.split("@@WARDCELL_")[0] for name in shared if not name.startswith("WARDCELL_")]
    assert sorted(exported) == released
    assert sorted(tool("nm", "-gj", "--defined-only", libraries / "libwardcell.a").split()) == released
    header = re.sub(r"/\*.*?\*/", "", (staged / PREFIX / "include/wardcell.h").read_text(), flags=re.S)
    assert sorted(re.findall(r"\b(wardcell_\w+)\(", header)) == released
    assert "[libwardcell.so.0]" in tool("readelf", "-d", libraries / "libwardcell.so")


def test_the_library_neither_prints_nor_exits_nor_keeps_state(staged):
    libraries = staged / PREFIX / OPTIONS["libdir"]
    used = set(tool("nm", "-Duj", "--without-symbol-versions", libraries / "libwardcell.so").split())
    assert "posix_spawn" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "exit", "_exit", "signal", "sigaction", "getenv"}
    sections = tool("size", "-A", libraries / "libwardcell.a")
    assert not re.findall(r"^\.(?:t?bss|t?data(?!\.rel\.ro))\S* +[1-9].*", sections, re.M)


def test_the_header_serves_cplusplus(staged, tmp_path):
    (tmp_path / "use.cc").write_text("#include <wardcell.h>\nint main() { wardcell_policy_free(nullptr); }\n")
    places = ["-I", staged / PREFIX / "include", "-L", staged / PREFIX / OPTIONS["libdir"]]
    tool("c++", *STRICT, "use.cc", *places, "-lwardcell", cwd=tmp_path)


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_composing_and_asking(box, build_example, static):
    assert box.host(build_example("ask", static)).stdout.splitlines() == [
        "/srv/projects/shop/src: write agent.sbx:2 company.sbx:3",
        "/srv/projects/shop/deploy: read company.sbx:3 agent.sbx:2 company.sbx:3",
        "/home/agent: deny",
        "api.example.com: HTTP only agent.sbx:3 company.sbx:4",
        "GET: allow agent.sbx:3 company.sbx:4",
        "DELETE: deny",
    ]


def test_one_call_finds_the_policy_that_run_finds(box, build_example):
    start = build_example("start")
    box.write("secret", "dummy")
    rules = 'fs { deny_read "$WORKSPACE/secret" } env { set { MODE "test" } }'
    box.write(".wardcell.sbx", f"workspace {{ {rules} }}")
    refused = box.host(start, "true", check=False)
    assert refused.returncode == 125 and "wardcell trust" in refused.stderr
    box.wardcell("trust", check=True)
    limit = 'ceiling "c" { fs { allow_write "/" deny_write "$WORKSPACE/locked" } env { inherit "all" } }'
    box.write(box.home / ".config/wardcell/ceiling.sbx", limit)
    script = "pwd; echo $MODE; cat ../secret; touch ../locked made; cat /dev/wardcell/policy; exit 7"
    below = box.mkdir("below")
    called = box.host(start, "sh", "-c", script, cwd=below, check=False)
    assert called.returncode == 7 and called.stdout.startswith(f"{below}\ntest\n#")
    assert (below / "made").exists() and not (box.workspace / "locked").exists()
    assert called.stdout == box.sh(script, cwd=below).stdout
    assert "absent" in box.host(start, "absent", check=False).stderr


def test_the_readme_shows_the_one_call_example():
    example = (SOURCE / "examples/start.c").read_text().split("\n", 1)[1]
    assert example in (SOURCE / "README.md").read_text() and len(example.splitlines()) <= 15


@pytest.mark.every_setup
def test_each_tenant_stays_under_its_own_ceiling(box, build_example):
    runner = build_example("tenant")
    own, other = box.write("a[*]/common", "own\n").parent, box.write("a*/common", "other\n").parent
    job = box.mkdir(own / "job")
    greedy = f'fragment "job" {{ fs {{ allow_write "{box.workspace}" }} }}'

    def run(directory, script):
        return box.host(runner, own, directory, greedy, "sh", "-c", script, check=False)

    assert run(job, "cat ../common > copy").returncode == 0
    assert (job / "copy").read_text() == "own\n"
    for script in ["echo changed > ../common", f"cat '{other}/common'"]:
        denied = run(job, script)
        assert denied.returncode in (1, 2) and denied.stdout == ""
        assert "/common: no grant in ceiling 'tenant'" in denied.stderr
    assert (own / "common").read_text() == "own\n"

    link = box.link(own / "way-out", other)
    for directory, cause in [(other, "outside the `workspace_roots`"), (link, "symbolic link")]:
        refused = run(directory, "touch ran")
        assert refused.returncode == 125 and cause in refused.stderr
    assert not (other / "ran").exists()


@pytest.mark.skipif(PREFIX == "usr", reason="the test would hide the system's own files")
def test_the_static_library_runs_the_installed_helper(box, build_example):
    command = [build_example("tenant", static=True), box.workspace, box.workspace, 'fragment "a" {}', "true"]
    mount("empty", f"/{PREFIX}", "tmpfs", 0)
    assert "cannot start the helper" in box.host(*command, check=False).stderr
    mount(STAGE / "installed" / PREFIX, f"/{PREFIX}")
    assert box.host(*command).stderr == ""


def test_a_second_backend_enforces_or_refuses(box, build_example):
    backend = build_example("bubblewrap")
    box.mkdir("out")
    box.write("input", "text\n")
    policy = 'fragment "a" { fs { allow_read "$SYSTEM" allow_write "$WORKSPACE" scratch "/tmp" } %s }'
    ceiling = """ceiling "b" {
        fs { allow_read ["$SYSTEM", "$WORKSPACE"] allow_write "$WORKSPACE/out" }
        env { inherit "core" }
    }"""
    script = "cp input /tmp/a && cp /tmp/a out/copy && ! touch input && ! touch /new && echo $LANG$TOKEN"
    greedy = policy % 'env { inherit "all" }'
    result = box.host(backend, greedy, ceiling, "sh", "-c", script, env={"TOKEN": "x"})
    assert result.stdout == "C.UTF-8\n"
    assert (box.workspace / "out/copy").read_text() == "text\n"

    for rule in ['fs { deny_read "$WORKSPACE/input" }', 'net { allow_tcp "a.test:1" }']:
        refused = box.host(backend, policy % rule, ceiling, "touch", "out/ran", check=False)
        assert refused.returncode == 125 and "(policy:1) cannot be enforced" in refused.stderr
    assert not (box.workspace / "out/ran").exists()


def test_a_request_cannot_lead_the_second_backend_out(box, build_example):
    backend = build_example("bubblewrap")
    box.write("own/file", "own\n")
    box.link("way-out", box.write(box.outside / "file", "dummy\n").parent)
    ceiling = 'ceiling "b" { fs { allow_read ["$SYSTEM", "$WORKSPACE"] } env { inherit "all" } }'
    policy = """fragment "a" {
        fs { allow_read ["$SYSTEM", "$WORKSPACE/{own,way-out}"] }
        env { set { LD_PRELOAD "/missing.so" } }
    }"""
    result = box.host(backend, policy, ceiling, "/bin/cat", "own/file", "way-out/file", check=False)
    assert result.stdout == "own\n"
    assert result.stderr.count("/missing.so") == 1  # from the loader of cat, and not from that of bwrap
