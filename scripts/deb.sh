#!/bin/sh
# Builds the Debian packages into the given directory, from a copy of the tracked files, and lints them.
set -eu
rm -rf "$1"
mkdir -p "$1/source"
git ls-files -z | xargs -0 cp --parents -t "$1/source"
cd "$1/source"
dpkg-buildpackage --build=binary --no-sign
cd ..
rm -rf source
lintian --fail-on error ./*.changes
ls "$PWD"/*.deb
