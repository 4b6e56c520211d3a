#!/usr/bin/python3
"""Checks the shape of src/: who includes whom, and that each file opens with its job.

A module is x.c and x.h together. Two modules that include each other, by any path, cannot be read or
trusted one at a time, so a cycle is a fault even where the headers alone have none.

Usage: check-layers.py [FOLDER...]. With folders of src/, it reports only the faults in those.
"""
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"

# What each folder may include besides itself. A row is the whole list, and a subfolder without a row
# belongs to its parent. A header with a row of its own is all that others may see of its folder.
SHARED = {"base", "kernel", "policy", "protocol"}
INIT = SHARED | {"guard", "guard/traps.h", "backend/backend_inside.h"}
LAUNCHER = SHARED | {"repository", "lang", "host"}
LAYERS: dict[str, set[str]] = {
    # For every program. `policy` does no I/O, and `repository` only asks whether a name exists.
    "base": set(),
    "kernel": {"base"},
    "policy": {"base"},
    "repository": {"base", "policy"},
    "protocol": {"base", "kernel", "policy"},

    # wardcell-init faces the command. It never sees the language, the user's files or the launcher.
    "guard/traps.h": {"protocol"},
    "guard": SHARED | {"repository", "guard/traps.h"},
    "backend/backend_inside.h": SHARED | {"guard"},
    "backend/namespaces/inside": INIT,
    "backend/landlock/inside": INIT,
    "inside": INIT,

    # wardcell-gateway faces the network. Nothing includes it: its parsers belong in its own confined process.
    "gateway": SHARED,

    # The launcher has all the user's rights. `lang` and `compare` do no I/O.
    "lang": {"base", "policy"},
    "compare": {"base", "policy", "repository"},
    "host": SHARED | {"repository", "lang"},
    "stage": LAUNCHER,
    "backend/backend.h": SHARED | {"host"},
    "launch": LAUNCHER | {"stage", "backend/backend.h", "guard/traps.h"},
    "backend/namespaces": LAUNCHER | {"launch", "backend/backend.h"},
    "backend/landlock": LAUNCHER | {"launch", "backend/backend.h"},
    "learn": LAUNCHER | {"compare", "launch"},
    "toolchain": LAUNCHER | {"launch"},
    "library": LAUNCHER | {"stage", "launch"},
    "cli": LAUNCHER | {"compare", "stage", "backend/backend.h", "launch", "learn", "toolchain"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
OPENING_COMMENT = re.compile(r"/\*[\s*]*[^\s*/]")

Graph = dict[str, set[str]]


def layer_of(name: Path) -> str | None:
    return next((str(place) for place in (name, *name.parents) if str(place) in LAYERS), None)


def includes_of(source: Path, name: Path) -> Iterator[tuple[int, Path]]:
    """Yields the line and the name of each file of `source` that is included, however its path is spelt."""
    for number, line in enumerate((source / name).read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            for candidate in (source / name.parent / match[1], source / match[1]):
                if candidate.is_file() and candidate.resolve().is_relative_to(source):
                    yield number, candidate.resolve().relative_to(source)
                    break


def cycles_of(graph: Graph) -> Iterator[list[str]]:
    """Yields cycles, each with its first node again at its end, until none is left without their edges."""
    left = {node: sorted(targets) for node, targets in sorted(graph.items())}
    while True:
        try:
            graphlib.TopologicalSorter(left).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        for node, target in zip(cycle, cycle[1:]):
            left[node].remove(target)
        yield cycle


def faults_of(source: Path) -> Iterator[str]:
    modules: Graph = {}
    for name in sorted(path.relative_to(source) for path in source.rglob("*.[ch]")):
        layer = layer_of(name)
        module = str(name.with_suffix(""))
        if layer is None:
            yield f"{name}: its folder has no row in the table of layers"
        if not OPENING_COMMENT.match((source / name).read_text(encoding="utf-8")):
            yield f"{name}:1: no opening comment gives the file's job"
        for number, target in includes_of(source, name):
            if layer and layer_of(target) not in LAYERS[layer] | {layer}:
                yield f"{name}:{number}: {layer} may not include {target}"
            if target.suffix == ".c" or target == name:
                yield f"{name}:{number}: {target} is not another header"
            elif str(target.with_suffix("")) != module:
                modules.setdefault(module, set()).add(str(target.with_suffix("")))
    for cycle in cycles_of(modules):
        yield f"{cycle[0]}: modules include each other: {' -> '.join(cycle)}"


def main(folders: list[str]) -> int:
    for folder in folders:
        if not (SOURCE / folder).is_dir():
            sys.exit(f"check-layers.py: src/{folder} is not a folder")
    for cycle in cycles_of(LAYERS):
        sys.exit(f"check-layers.py: the table of layers has a cycle: {' -> '.join(cycle)}")
    prefixes = tuple(f"{Path(folder)}/" for folder in folders) or ("",)
    faults = [fault for fault in faults_of(SOURCE) if fault.startswith(prefixes)]
    for fault in faults:
        print(f"src/{fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
