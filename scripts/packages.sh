#!/bin/sh
# Installs those packages of packages.txt that are missing. The arguments name the purposes.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian: install the equivalents of scripts/packages.txt ($*) yourself." >&2
    exit 0
fi

# A name that an installed package provides counts too, as npm does with some builds of Node.
# shellcheck disable=SC2016
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
    sed -n 's/^installed //p' | tr ',' '\n' | awk '{ print $1 }')
missing=
for purpose in "$@"; do
    packages=$(sed -n "s/^$purpose //p" "$(dirname "$0")/packages.txt")
    for package in $packages; do
        echo "$installed" | grep -qxF "$package" || missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
