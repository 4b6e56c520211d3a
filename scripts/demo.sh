#!/bin/sh
# Shows one access allowed and others refused, in a scratch project with a dummy key.
set -eu
wardcell=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/home/.ssh" "$scratch/project"
echo 'dummy key' >"$scratch/home/.ssh/id_ed25519"
cd "$scratch/project"
export HOME="$scratch/home"
unset XDG_CONFIG_HOME XDG_STATE_HOME

show() {
    printf '\n$ wardcell run -- sh -c '\''%s'\''\n' "$1"
    "$wardcell" run -- sh -c "$1"
}

show 'echo "allowed: the project is writable" >notes.txt && cat notes.txt'
if show 'cat ~/.ssh/id_ed25519'; then
    echo 'The key was readable: this is a fault in Wardcell.' >&2
    exit 1
fi
echo 'refused: the key is out of reach'
