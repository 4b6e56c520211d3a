"""What the guard costs: real file jobs, outside a sandbox and inside it. Run it on an idle machine."""
import argparse
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from launch import BUILD

SOURCE = Path(__file__).resolve().parents[1]
FILE_COUNT = 8000
PACKAGE_COUNT, PACKAGE_FILES = 300, 28
JOBS = {
    "compile": "for f in src/base/*.c src/kernel/*.c; do cc -O2 -D_GNU_SOURCE -Isrc -c $f -o out/x.o; done",
    "compile -j": "ls src/base/*.c src/kernel/*.c | "
    "xargs -P$(nproc) -I@ sh -c 'cc -O2 -D_GNU_SOURCE -Isrc -c @ -o out/$$.o'",
    "npm ci": "cp app/package*.json out; cd out; npm ci --silent --offline --no-audit --cache ../cache",
    "checkout": "git clone -q . out",
    "grep -r": "grep -r absent-word tree || test $? = 1",
    "tar x": "tar xf tree.tar -C out --no-same-owner --no-same-permissions",  # as for an ordinary user
}
RUN = [f"{BUILD}/wardcell", "run"]
LAUNCHERS: dict[str, list[str]] = {
    "outside": [],
    "default": [*RUN, "--"],
    "**/.env": [*RUN, "-f", "./deny.sbx", "--"],
    "landlock": [*RUN, "--backend", "landlock", "--"],
    "staged": [*RUN, "-q", "--stage", "--"],
    "relay, changes": [f"{BUILD}/bench/relay", "changes"],
    "relay, reads": [f"{BUILD}/bench/relay", "reads"],
}
# The bare relay keeps a job on one processor, which would not be fair to the others.
RELAYED = {"compile", "checkout", "grep -r", "tar x"}


def run(workspace: Path, *command: str) -> None:
    variables = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(workspace.parent / "home")}
    subprocess.run(command, cwd=workspace, check=True, env=variables, stdout=subprocess.DEVNULL)


def write_archive(path: Path, mode: str, files: dict[str, bytes]) -> None:
    with tarfile.open(path, mode, format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.uid, member.gid = len(content), os.getuid(), os.getgid()
            archive.addfile(member, io.BytesIO(content))


def prepare(workspace: Path) -> None:
    """Makes a checkout with C sources. Its archives, packages and tree are cut from the system's headers."""
    shutil.copytree(SOURCE / "src", workspace / "src")
    for folder in (workspace / "app", workspace / "packages", workspace.parent / "home"):
        folder.mkdir()
    (workspace / "deny.sbx").write_text('fragment "deny" { fs { deny_read ["**/.env"] } }\n')
    headers = [path.read_bytes()[:65536] for path in sorted(Path("/usr/include/linux").glob("*.h"))]
    chance = random.Random(1)
    tree = {f"tree/{n // 400}/{n // 20}/{n}.h": chance.choice(headers) for n in range(FILE_COUNT)}
    write_archive(workspace / "tree.tar", "w", tree)
    names = [f"package-{number}" for number in range(PACKAGE_COUNT)]
    for name in names:
        files = {f"package/lib/{n // 10}/{n}.js": chance.choice(headers) for n in range(PACKAGE_FILES)}
        files["package/package.json"] = json.dumps({"name": name, "version": "1.0.0"}).encode()
        write_archive(workspace / f"packages/{name}.tgz", "w:gz", files)
    dependencies = {name: f"file:../packages/{name}.tgz" for name in names}
    (workspace / "app/package.json").write_text(json.dumps({"name": "app", "dependencies": dependencies}))
    run(workspace, "sh", "-ec", """
        (cd app; npm install --silent --offline --no-audit --cache ../cache)
        tar xf tree.tar; git init -q; git add tree
        git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm tree; git gc -q""")


def measure(workspace: Path, command: list[str]) -> float:
    # Earlier output is moved aside. ext4 is slow to allocate inodes next to ones that were just freed.
    if (workspace / "out").exists():
        (workspace / "out").rename(tempfile.mkdtemp(dir=workspace.parent))
    (workspace / "out").mkdir()
    os.sync()
    start = time.perf_counter()
    run(workspace, *command)
    elapsed = time.perf_counter() - start
    if "--stage" in command:
        run(workspace, f"{BUILD}/wardcell", "discard")
    return elapsed


def compare(workspace: Path, job: str, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in LAUNCHERS if job in RELAYED or "relay" not in name}
    for _ in range(rounds):
        for name, values in times.items():
            values.append(measure(workspace, [*LAUNCHERS[name], "sh", "-ec", JOBS[job]]))
    cells = [
        f"{statistics.median(values) * 1000:8.1f} ms {ratio(values, times['outside']):5.2f}x"
        for values in times.values()
    ]
    print(f"{job:10}", *cells, sep="  ", flush=True)
    return times


def ratio(times: list[float], others: list[float]) -> float:
    """The median of each round's own ratio, since the machine's speed drifts between rounds."""
    return statistics.median(own / other for own, other in zip(times, others))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--job", choices=JOBS, action="append")
    options = parser.parse_args(arguments or [])
    with tempfile.TemporaryDirectory(prefix="wardcell-bench-", dir="/var/tmp") as directory:
        workspace = Path(directory) / "project"
        prepare(workspace)
        print(f"{'':10}", *(f"{name:>18}" for name in LAUNCHERS), sep="  ")
        times = {job: compare(workspace, job, options.rounds) for job in options.job or JOBS}
        if "compile" in times and "compile -j" in times:
            gains = [statistics.median(times["compile"][name]) / statistics.median(values)
                     for name, values in times["compile -j"].items()]
            print("gain of -j", *(f"{gain:17.2f}x" for gain in gains), sep="  ")


if __name__ == "__main__":
    main(sys.argv[1:])
