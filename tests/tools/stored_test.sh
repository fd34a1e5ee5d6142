#!/usr/bin/env bash
# stored_test.sh CONVOY: the files of each released format still say what they said.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
stored=$root/tests/stored

says 0 ' (cat dog|dog cat)$' "$1" lda topics "$stored/topics/1.lda" --top 2
cp "$stored/checkpoint/1.checkpoint" model.checkpoint
says 0 '"resumed_at": 36' "$1" lda train "$stored/corpus/two.ldac" --topics 3 --iterations 40 --resume -o model --json

printf 'size,colour\n1,green\n9,red\n' >new.csv
quietly "$1" gbdt predict "$stored/trees/1.json" new.csv -o out.csv
says 0 '^a,b,c 0\.[0-2][^ ]*,0\.[5-9][^ ]* 0\.[0-2][^ ]*,0\.[5-9][^,]*$' xargs -a out.csv

says 0 '^diffuse ' "$1" trace summary "$stored/trace/1-ranks.json"
says 0 '^GPU . stream 0 ' "$1" trace summary "$stored/trace/1-gpu.json"
