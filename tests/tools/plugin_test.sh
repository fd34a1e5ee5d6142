#!/usr/bin/env bash
# plugin_test.sh CONVOY PLUGIN [MPIEXEC]: what the plug-in of examples/ gets, and what is refused.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
convoy=$1
halve=("$convoy" --plugin "$2" halve)

says 0 '"result": 12' "${halve[@]}" 96 --times 3 --json
says 0 '"batches": 3' "${halve[@]}" 96 --times 3 --json --no-fuse --trace run.json
says 0 '^scale .* 3 ' "$convoy" trace summary run.json
says 0 'Example: convoy halve' "${halve[@]}" --help
says 2 '^convoy: the number is negative' "${halve[@]}" -- -4
says 2 'not from 0 to 100' "${halve[@]}" 1 --times 101
[[ -z ${3:-} ]] || says 0 '"ranks": 2' "$root/tools/bench/launch" "$3" 2 "${halve[@]}" 96 --json

mkdir plugins
cp "$2" plugins/
echo text >plugins/other.so
CONVOY_PLUGIN_PATH=absent:plugins says 0 '^result +48' "$convoy" halve 96

sed 's/plug-in, interface 0/plug-in, interface 7/' "$2" >later.so
says 2 'later.so was built for Convoy 7\.' "$convoy" --plugin later.so halve 1
says 2 'not a Convoy plug-in' "$convoy" --plugin plugins/other.so info
says 2 'cannot read the plug-in absent.so' "$convoy" --plugin absent.so info
says 2 "command 'halve' already" "$convoy" --plugin "$2" --plugin plugins/halve.so info
