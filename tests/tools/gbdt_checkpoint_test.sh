#!/usr/bin/env bash
# gbdt_checkpoint_test.sh CONVOY: a training that is interrupted, and then killed, goes on from its
# checkpoints to the model of one that never stopped.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
set -m # Or a job in the background would ignore SIGINT.

awk 'BEGIN { print "a,b,y"; for (i = 0; i < 500; ++i) print sin(i) "," cos(i * i) "," sin(i) * cos(i * i) }' >t.csv
train=("$1" gbdt train t.csv --targets y --valid t.csv --depth 2 --row-share 0.8)
trees_in() { grep -c '^{"nodes"' "$1" 2>/dev/null || true; }

kept=0
for signal in INT KILL; do
  "${train[@]}" --rounds 1000000 --checkpoint-every 7 --resume -o model >log 2>&1 &
  until (($(trees_in model.checkpoint) + 0 > kept)); do
    kill -0 $! || fail "$(<log)"
    sleep 0.01
  done
  kill -s "$signal" $!
  wait $! && fail "it outlived SIG$signal"
  [[ ! -e model ]] || fail "SIG$signal left a model"
  kept=$(trees_in model.checkpoint)
done

says 2 'other options' "${train[@]}" --rounds $((kept + 3)) --seed 1 --resume -o model
says 0 "\"resumed_at\": $kept\\b" "${train[@]}" --rounds $((kept + 3)) --resume -o model --json
[[ ! -e model.checkpoint ]] || fail "the checkpoint outlived its training"
quietly "${train[@]}" --rounds $((kept + 3)) -o whole
cmp model whole
