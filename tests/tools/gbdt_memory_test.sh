#!/usr/bin/env bash
# gbdt_memory_test.sh MPIEXEC CONVOY: eight ranks train on a table, and predict it, with less memory
# each than one process needs.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
eight=("$root/tools/bench/launch" "$1" 8)
export STARPU_NCPU=1 OPENBLAS_NUM_THREADS=1

python3 - <<'END'
import random
rows, columns = 1_000_000, 41
header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({rows}, {columns})}}".ljust(117) + "\n"
with open("tall.npy", "wb") as file:
    file.write(b"\x93NUMPY\x01\x00\x76\x00" + header.encode())
    file.write(random.Random(1).randbytes(rows * columns))
END

# shellcheck disable=SC2016 # the inner shell expands these
capped=(bash -c 'ulimit -d 330000 && exec "$@"' capped "$2" gbdt)
train=(train tall.npy --targets 41 --rounds 1 --depth 3 --device cpu)
says 1 '^convoy: .*memory' "${capped[@]}" "${train[@]}" -o none
quietly "${eight[@]}" "${capped[@]}" "${train[@]}" -o ranks.json
quietly "${eight[@]}" "${capped[@]}" predict ranks.json tall.npy --device cpu -o ranks.npy
quietly "$2" gbdt "${train[@]}" -o alone.json
quietly "$2" gbdt predict alone.json tall.npy --device cpu -o alone.npy
cmp alone.json ranks.json
cmp alone.npy ranks.npy
