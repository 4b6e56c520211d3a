#!/bin/sh
# Makes a static library that defines only public names: links an archive into one object, and makes its
# hidden symbols local. Usage: seal.sh OUTPUT ARCHIVE COMPILER...
set -eu
output=$1
archive=$2
shift 2
"$@" -r -nostdlib -o "$output.o" -Wl,--whole-archive "$archive"
"$("$@" -print-prog-name=objcopy)" --localize-hidden "$output.o"
rm -f "$output"
"$("$@" -print-prog-name=ar)" rcsD "$output" "$output.o"
rm "$output.o"
