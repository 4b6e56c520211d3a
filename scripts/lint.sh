#!/bin/sh
# Checks format and lint of all code, tests too. The argument is a configured build directory.
set -eu
git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
/usr/bin/python3 scripts/check-layers.py
/usr/bin/python3 -m flake8
# Debian 12 has no ruff.
PATH="$PATH:$(realpath "$1")/ruff/bin"
command -v ruff >/dev/null || micromamba create -qy -p "$(realpath "$1")/ruff" -c conda-forge --no-deps ruff
ruff check --no-cache python
git ls-files -z 'scripts/*.py' 'bench/*.py' 'policies/*.py' 'python/wardcell/*.py' |
    xargs -0 /usr/bin/python3 -m mypy --strict --cache-dir "$1/mypy"
# With optimisation, the C library's inline and fortified functions would be checked again in each file.
git ls-files -z '*.c' | xargs -0 -n 4 -P "$(nproc)" clang-tidy -p "$1" --quiet --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-O0 --extra-arg=-U_FORTIFY_SOURCE --extra-arg="-I$PWD/include"
