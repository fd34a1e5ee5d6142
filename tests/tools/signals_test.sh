#!/usr/bin/env bash
# signals_test.sh CONVOY [MPIEXEC]: a signal ends all ranks, and leaves only whole files, from
# which the run resumes.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
set -m # Or the shell would start its background jobs deaf to SIGINT.

printf '3 0:4000 1:20 2:900\n2 1:3000 3:5000\n' >corpus
train=("$1" lda train "$work/corpus" --topics 3 --device cpu -o model)

# interrupt SIGNAL LAUNCHER...
interrupt() {
  rm -f model.checkpoint
  echo old >model
  "${@:2}" "${train[@]}" --iterations 1000000000 --checkpoint-every 1 >out 2>&1 &
  until [[ -e model.checkpoint ]]; do
    kill -0 $! || fail "it ended by itself: $(<out)"
    sleep 0.02
  done
  sleep "0.0$((RANDOM % 100))"
  if [[ ${2:-} == unshare ]]; then pkill "-$1" -P $!; else kill "-$1" $!; fi
  if wait $! 2>/dev/null; then fail "SIG$1 left the status 0"; fi
  while pgrep -f -- "train $work/corpus" >/dev/null; do sleep 0.05; done
  [[ $(<model) == old ]] || fail "SIG$1 changed the older model"
  # Only a checkpoint that is whole gets as far as this refusal.
  says 2 'the checkpoint is at sweep' "${train[@]}" --iterations 0 --resume
}

# The run goes on from the sweep of its checkpoint, to the model of one that never stopped.
resume() {
  local sweep
  sweep=$(grep -oP 'is at sweep \K\d+' said)
  says 0 "\"resumed_at\": $sweep\\b" "${train[@]}" --iterations $((2 * sweep + 1)) --resume --json
  [[ ! -e model.checkpoint ]] || fail "the checkpoint outlived its training"
  mv model resumed
  quietly "${train[@]}" --iterations $((2 * sweep + 1))
  cmp model resumed
}

for signal in INT KILL; do
  interrupt "$signal"
  resume
done
for signal in TERM KILL KILL; do interrupt "$signal"; done
for signal in ${2:+INT TERM}; do interrupt "$signal" "$root/tools/bench/launch" "$2" 2; done

container=(unshare --map-root-user --pid --fork)
if "${container[@]}" true 2>/dev/null; then interrupt TERM "${container[@]}"; fi
