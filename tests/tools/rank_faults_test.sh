#!/usr/bin/env bash
# rank_faults_test.sh MPIEXEC CONVOY RANK_FAULTS: a rank that is killed, or fails, while it reads,
# computes or writes ends the job with a message, and leaves the older output whole.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
export convoy=$2 faults=$3 OMPI_MCA_odls_base_sigkill_timeout=0
launch=("$root/tools/bench/launch" "$1" 3)

# A column of ones, times its transpose, gives each rank two mebibytes to write.
printf '%%%%MatrixMarket matrix coordinate pattern general\n800 1 800\n' >a.mtx
seq -f '%g 1' 800 >>a.mtx
mkdir out

# multiply RANK FAULT OPTION...
multiply() {
  # shellcheck disable=SC2016 # each rank's shell expands these
  "${launch[@]}" bash -c '[[ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} != "$0" ]] || export LD_PRELOAD=$faults
    RANK_FAULT=$1 exec "$convoy" spgemm a.mtx a.mtx --transpose-b --device cpu -o out/c.mtx "${@:2}"' "$@"
}

# ends MESSAGE RANK FAULT OPTION...
ends() {
  local status=0
  echo older >out/c.mtx
  multiply "${@:2}" >said 2>&1 || status=$?
  # 124 is that of a job that hung.
  ((status != 0 && status != 124)) || fail "$(<said)"$'\n'"rank $2, $3: the status is $status"
  grep -qE -- "$1" said || fail "$(<said)"$'\n'"rank $2, $3: nothing says '$1'"
  (($(grep -c '^convoy: ' said) <= 1)) || fail "$(<said)"$'\n'"rank $2, $3: it is said more than once"
  [[ $(<out/c.mtx) == older && $(ls out) == c.mtx ]] || fail "rank $2, $3: the output was touched"
}

killed='signal 9|EXIT CODE: 9'
ends "$killed" 1 'kill reading'
ends "$killed" 1 'kill collective' --repeat 100000
ends "$killed" 0 'kill writing'
ends "$killed" 2 'kill writing'
ends '^convoy: a.mtx: Input/output error' 2 'fail reading'
ends '^convoy: an MPI call failed' 2 'fail collective' --repeat 100000
ends '^convoy: cannot write out/c.mtx: No space' 0 'fail writing'
ends '^convoy: cannot write out/c.mtx: No space' 1 'fail writing'

quietly multiply 1 none
[[ $(sed -n '2p;$p' out/c.mtx) == $'800 800 640000\n800 800 1' ]] || fail "the product is wrong"
