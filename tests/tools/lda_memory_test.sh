#!/usr/bin/env bash
# lda_memory_test.sh MPIEXEC CONVOY: eight ranks train a topic model with less memory each than one
# process needs.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
export STARPU_NCPU=1 OPENBLAS_NUM_THREADS=1

# 20 million tokens of 50,000 words.
awk 'BEGIN { for (document = 0; document < 20000; ++document) {
  printf "50"; for (at = 0; at < 50; ++at) printf " %d:20", at * 1000 + (document * (at + 1)) % 997
  print "" } }' >corpus.ldac

capped=(prlimit --data=$((620 << 20)) "$2")
train=(lda train corpus.ldac --topics 500 --iterations 1 --device cpu)
says 1 '^convoy: .*memory' "${capped[@]}" "${train[@]}" -o none
quietly "$root/tools/bench/launch" "$1" 8 "${capped[@]}" "${train[@]}" -o ranks
quietly "$2" "${train[@]}" -o alone
cmp alone ranks
