#!/bin/sh
# Makes a static library that defines only public names: links what they need of an archive into one object,
# and makes its hidden symbols local. Usage: seal.sh OUTPUT ARCHIVE VERSION-SCRIPT COMPILER...
set -eu
output=$1
archive=$2
wanted=$(sed -n 's/^ *\(wardcell_[a-z_]*\);$/,-u,\1/p' "$3" | tr -d '\n')
shift 3
"$@" -r -nostdlib -o "$output.o" "-Wl,--gc-sections$wanted" "$archive"
"$("$@" -print-prog-name=objcopy)" --localize-hidden "$output.o"
rm -f "$output"
"$("$@" -print-prog-name=ar)" rcsD "$output" "$output.o"
rm "$output.o"
