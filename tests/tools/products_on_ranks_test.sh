#!/usr/bin/env bash
# products_on_ranks_test.sh MPIEXEC CONVOY [capped]: ranks write the files that one process writes,
# with even shares of the work. With "capped", they also make a product that one process cannot hold.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
# shellcheck source=tools/bench/product_inputs.sh
source "$root/tools/bench/product_inputs.sh"
convoy=$2
launch=("$root/tools/bench/launch" "$1")
export STARPU_NCPU=1 OPENBLAS_NUM_THREADS=1
banner='%%MatrixMarket matrix coordinate real general'

figure() { python3 -c 'import json, sys; print(json.load(open("report"))[sys.argv[1]])' "$1"; }

# agree RANKS OUTPUT ARGUMENT...: leaves the ranks' report.
agree() {
  quietly "$convoy" "${@:3}" --device cpu -o "alone.$2"
  "${launch[@]}" "$1" "$convoy" "${@:3}" --device cpu -o "shared.$2" --json >report
  cmp "alone.$2" "shared.$2" || fail "$1 ranks wrote another file for: ${*:3}"
}

# is_even RANKS KEY: the busiest rank has at most 1.2 times the mean.
is_even() {
  ((10 * $1 * $(figure "$2_on_busiest_rank") <= 12 * $(figure "$2"))) || fail "uneven: $(<report)"
}

print_rmat 9 >graph.mtx
print_rmat 9 symmetric >symmetric.mtx
print_aggregates 8 >aggregates.mtx
print_dense 512 5 >rows.csv
# Row 200 has four fifths of the entries.
awk -v banner="$banner" 'BEGIN { print banner; print 512, 512, 640
  for (i = 512; i > 0; --i) { print 200, i, i / 3; if (i % 4 == 0) print i / 4 * 3 + 1, i, 0.7 } }' >hub.mtx

agree 7 npz spgemm hub.mtx graph.mtx --repeat 2
is_even 7 products
agree 5 mtx spgemm graph.mtx symmetric.mtx --transpose-a --mask graph.mtx
is_even 5 products
agree 3 mtx rap graph.mtx aggregates.mtx
is_even 3 products
agree 5 mtx sddmm symmetric.mtx rows.csv rows.csv --scale --beta 0.5 --plan none
agree 7 npy sddmm hub.mtx rows.csv rows.csv --plan none
is_even 7 nonzeros
agree 3 npy spmm graph.mtx rows.csv --plan none

# More ranks than rows or entries.
write_matrix
print_dense 2 3 >two.csv
agree 5 mtx spgemm a.mtx a.mtx
agree 5 npz sddmm a.mtx two.csv two.csv
agree 3 csv spmm a.mtx two.csv --transpose

# The ranks before the last share row 200.
sed -i '385s/^[^,]*/1e200/' rows.csv
sed '512s/^[^,]*/1e200/' rows.csv >other.csv
says 3 'in row 385, column 512' "${launch[@]}" 3 "$convoy" sddmm hub.mtx rows.csv other.csv -o lost.mtx
[[ ! -e lost.mtx ]] || fail "a product that overflowed was written"

[[ ${3:-} == capped ]] || exit 0
# The square of a star is dense: 6000² entries, or 412 MiB.
awk -v banner="$banner" 'BEGIN { n = 6000; print banner; print n, n, 2 * n - 1
  for (i = 1; i <= n; ++i) { print 1, i, 1; if (i > 1) print i, 1, 1 } }' >star.mtx
capped=(prlimit --data=$((400 << 20)) "$convoy" spgemm star.mtx star.mtx --device cpu -o square.npz)
says 1 '^convoy: out of memory' "${capped[@]}"
says 0 '6000 x 6000, 36000000 entries' "${launch[@]}" 8 "${capped[@]}"
python3 - <<'END' || fail "the square of the star is wrong"
import array, zipfile
with zipfile.ZipFile("square.npz").open("data.npy") as file:
    file.read(int.from_bytes(file.read(10)[8:], "little"))
    assert array.array("d", file.read(8))[0] == 6000
    ones, count = array.array("d", [1]).tobytes() * 2**17, 1
    while chunk := file.read(len(ones)):
        assert chunk == ones[: len(chunk)]
        count += len(chunk) // 8
assert count == 6000**2
END
