#!/usr/bin/env bash
# stored_test.sh CONVOY: the files of each released format still say what they said.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
stored=$root/tests/stored

says 0 ' (cat dog|dog cat)$' "$1" lda topics "$stored/topics/1.lda" --top 2
# Today's rules would find other words here. The figures are those of the release that wrote each file.
printf 'cat_dog tax.wages Wages\nnaïve do\xc2\xadg ｔａｘ\n' >text
says 0 '"unknown_tokens": 2' "$1" lda infer "$stored/topics/1.lda" text -o theta.csv --json
says 0 '^0\.596153846[0-9]*,0\.403846153[0-9]* 0\.5,0\.5$' xargs -a theta.csv
says 0 '"known_tokens": 6' "$1" lda infer "$stored/topics/2.lda" text -o theta.csv --json
says 0 '^0\.976190476[0-9]*,0\.023809523[0-9]* 0\.6272727[0-9]*,0\.3727272[0-9]*$' xargs -a theta.csv

printf 'Guide dog, cat, tax; guide, dog\n' >text
says 0 '"known_tokens": 3' "$1" lda infer "$stored/topics/3.lda" text -o theta.csv --json
says 0 '^0\.65625[0-9]*,0\.34375[0-9]*$' xargs -a theta.csv

for version in 1 2 3; do
  cp "$stored/checkpoint/$version.checkpoint" model.checkpoint
  resume=(--topics 3 --iterations 40 --resume -o model --json)
  printf '3 0:9 1:2 2:4\n2 1:3 3:5\n' >other.ldac
  says 2 "checkpoint's corpus" "$1" lda train other.ldac "${resume[@]}"
  says 0 '"resumed_at": 36' "$1" lda train "$stored/corpus/two.ldac" "${resume[@]}"
done
cp "$stored/text_checkpoint/1.checkpoint" model.checkpoint
says 0 '"resumed_at": 36' "$1" lda train "$stored/text_checkpoint/text.txt" --topics 2 --iterations 40 \
  --stop-words none --resume -o model --json
quietly "$1" lda export model --words words
says 0 '^cat dog tax wages the do and$' xargs -a words

printf 'size,colour\n1,green\n9,red\n' >new.csv
quietly "$1" gbdt predict "$stored/trees/1.json" new.csv -o out.csv
says 0 '^a,b,c 0\.[0-2][^ ]*,0\.[5-9][^ ]* 0\.[0-2][^ ]*,0\.[5-9][^,]*$' xargs -a out.csv

# The price steps at 30 seconds, and the demand is higher in three of 260 stores and for what is new.
printf '%s\n' at,store,is_new 2023-11-14T22:13:{'29Z,s99,false','30Z,s4,true','29Z,other,true'} >new.csv
quietly "$1" gbdt predict "$stored/trees/2.json" new.csv -o out.csv
mapfile -t values < <(tail -n +2 out.csv | tr , '\n')
says 0 '^1000.00 5.00 2000.00 1.00 1000.00 2.00 $' printf '%.2f ' "${values[@]}"

# A checkpoint of two quantiles, which predicts as a model does, and goes on to its last round.
printf 'x\n1\n2\n' >new.csv
quietly "$1" gbdt predict "$stored/trees/3.json" new.csv -o out.csv
says 0 '^y_q0.25,y_q0.75 1.25,7.25 8,27.5$' xargs -a out.csv
printf '%s\n' x,y 1,1 1,2 1,3 2,10 2,20 2,30 >six.csv
cp "$stored/trees/3.json" model.checkpoint
says 0 '"resumed_at": 2' "$1" gbdt train six.csv --targets y --valid six.csv --quantiles 0.25,0.75 \
  --learning-rate 0.5 --rounds 3 --resume -o model --json

says 0 '^diffuse ' "$1" trace summary "$stored/trace/1-ranks.json"
says 0 '^GPU . stream 0 ' "$1" trace summary "$stored/trace/1-gpu.json"
