#!/usr/bin/env bash
# launch_test.sh MPIEXEC CONVOY: the command under a launcher, as on a cluster.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
launch=("$root/tools/bench/launch" "$1")
convoy=$2

# expect STATUS RANKS COMMAND...
expect() {
  local status=0
  "${launch[@]}" "${@:2}" >out 2>err || status=$?
  ((status == $1)) || fail "$(cat out err)"$'\n'"not status $1: ${*:2}"
}

once() { [[ $(grep -c "$1" "$2") == 1 ]] || fail "$(<"$2")"$'\n'"not once in $2: $1"; }

write_matrix
banner='%%MatrixMarket matrix coordinate real general'
printf '%s\n2 2 2\n1 1 1\n2 2 0\n' "$banner" >singular.mtx

# The StarPU home is new, so all ranks also want to calibrate at once.
STARPU_HOME=$work expect 0 4 "$convoy" solve a.mtx -o x.csv --json
once '"ranks": 4' out
[[ $(<x.csv) == $'1\n1' ]] || fail "the solution is wrong"

expect 3 3 "$convoy" solve singular.mtx
once '^convoy: .*singular' err

# shellcheck disable=SC2016 # each rank's shell expands these
expect 2 3 bash -c '[[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} == 1 ]] && cd /; exec "$0" solve a.mtx' "$convoy"
once '^convoy: ' err
once '^convoy: a.mtx: No such file' err

cpus=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
STARPU_NCPU='' expect 0 2 taskset -c "${cpus##*[-,]}" "$convoy" info --json
[[ $(grep -c "\"cpus\": \"${cpus##*[-,]}\"" out) == 2 ]] || fail "the ranks left the CPU that they were given"
if (($(lscpu --parse=CORE | grep -v '^#' | sort -u | wc -l) >= 2 && $(nproc) == $(nproc --all))); then
  STARPU_NCPU='' expect 0 2 "$convoy" info --json
  [[ $(grep '"cpus"' out | sort -u | wc -l) == 2 ]] || fail "the ranks share their cores"
fi

# shellcheck disable=SC2016
"${launch[@]}" 2 bash -c 'echo $$ >>pids; exec "$0" bench stream --tasks 100000000000' "$convoy" >out 2>err &
job=$!
until [[ -s pids ]]; do sleep 0.1; done
sleep 2
kill -KILL "$(tail -n 1 pids)"
status=0
wait "$job" || status=$?
((status != 0 && status != 124)) || fail "a killed rank left the status $status"
