#!/usr/bin/env python3
"""Times `wardcell diff` on generated policies: bench/diff.py [RULES]. Prints CPU seconds."""
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

from launch import WARDCELL

Maker = Callable[[random.Random], str]


def word(generator: random.Random) -> str:
    return "".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=generator.randint(3, 8)))


def filled(*templates: str) -> Maker:
    """Makes rules from templates, in which @ is a random word and # a random number."""
    def make(generator: random.Random) -> str:
        return "".join(word(generator) if character == "@" else str(generator.randint(1, 250))
                       if character == "#" else character for character in generator.choice(templates))
    return make


FILES = ['fs { allow_read "/srv/@/@" }', 'fs { allow_write "/srv/@/@*" }', 'fs { deny_read "**/*.@" }',
         'fs { deny_write "$WORKSPACE/**/@/*@*" }', 'fs { deny_read "**/@*@" }']
HOSTS = ['net { allow_tcp "@.example.com:#" }', 'net { allow_tcp "*.@.example.com:*" }',
         'net { allow_tcp "10.#.#.0/24:#" }', 'net { deny_tcp "9.#.#.0/24" }',
         'net { deny_tcp "@.example.com" }', 'net { allow_local "10.#.#.0/24" }',
         'net { allow_http "@.example.com" { allow_requests "GET /@/**" } }']
REQUESTS = ['net { allow_http "api.example.com" { allow_requests "GET /@/*/@/**" } }',
            'net { allow_http "*.example.com" { allow_requests "* /@/**" } }',
            'net { deny_http "*" { deny_requests "* /**/@" } }']
VARIABLES = ['env { allow "@_*" }', 'env { deny "*@*" }']
KINDS = {"files": FILES, "hosts": HOSTS, "requests": REQUESTS, "variables": VARIABLES,
         "mixed": FILES + HOSTS + REQUESTS + VARIABLES}


def cpu_seconds(old: list[str], new: list[str]) -> str:
    with tempfile.TemporaryDirectory() as directory:
        for name, rules in (("old.sbx", old), ("new.sbx", new)):
            Path(directory, name).write_text('fragment "bench" {\n' + "\n".join(rules) + "\n}\n")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = subprocess.run([WARDCELL, "diff", "old.sbx", "new.sbx"], cwd=directory, text=True,
                                capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode not in (0, 1):
        sys.exit(f"wardcell diff failed: {result.stderr}")
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.3f}" + (" (limit)" if "work limit" in result.stdout else "")


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"| {count} rules | Reordered | A tenth replaced | All replaced |\n|---|--:|--:|--:|")
    for name, templates in KINDS.items():
        generator = random.Random(1)
        make = filled(*templates)
        old, other = ([make(generator) for _ in range(count)] for _ in range(2))
        versions = [generator.sample(old, count), other[:count // 10] + old[count // 10:], other]
        print(f"| {name} | " + " | ".join(cpu_seconds(old, new) for new in versions) + " |")


if __name__ == "__main__":
    main()
