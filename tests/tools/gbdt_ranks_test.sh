#!/usr/bin/env bash
# gbdt_ranks_test.sh MPIEXEC CONVOY: ranks that each read a part of a table write the files, and say
# the errors, that one process does.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
mpiexec=$1
convoy=$2
export STARPU_NCPU=1

on() { "$root/tools/bench/launch" "$mpiexec" "$1" "$convoy" gbdt "${@:2}"; }

# alike RANKS OUTPUT ARGUMENT...
alike() {
  quietly "$convoy" gbdt "${@:3}" -o "$2"
  quietly on "$1" "${@:3}" -o "ranks.$2"
  cmp "$2" "ranks.$2" || fail "$1 ranks differ from one process in: ${*:3}"
}

# Only the last rows have a third class, a third colour, and a gap beside the NA of 'shop'.
awk 'BEGIN {
  print "id,size,colour,shop,weight,kind"
  for (row = 0; row < 900; ++row) {
    size = sin(row * row)
    late = row > 850
    colour = late ? "blue" : row % 3 ? "red" : "green"
    shop = row == 899 ? "" : row % 5 ? "s" row % 7 : "NA"
    kind = late ? "rare" : size + (row % 3 == 0) + (row % 5 == 0) > 0.5 ? "high" : "low"
    print "r" row "," size "," colour "," shop "," row % 4 "," kind
  }
}' >mixed.csv
mixed=(train mixed.csv --targets kind --weights weight --ignore id --rounds 3)
alike 5 mixed.json "${mixed[@]}" --valid mixed.csv --early-stopping 1 --share rows
grep -q '^sharing *by rows' log || fail "$(<log)"
alike 3 more.json "${mixed[@]}" --continue mixed.json --share features
sed '$s/blue/pink/; 2s/green/pink/' mixed.csv >new.csv
alike 3 out.csv predict mixed.json new.csv --id id
grep -q "2 of 900 rows have a 'colour' that is new" log || fail "$(<log)"
alike 3 shap.npy explain mixed.json new.csv
head -n 3 mixed.csv >two.csv
alike 3 out.npy predict mixed.json two.csv

folds=(cv mixed.csv --targets kind --ignore id --rounds 2 --folds 3)
quietly "$convoy" gbdt "${folds[@]}"
says 0 "^$(grep '^log-loss' log)\$" on 2 "${folds[@]}"

# Only the last row has a list of labels, the highest of them, and the highest index.
awk 'BEGIN { for (row = 0; row < 60; ++row) print row % 2, row % 4 + 1 ":" row; print "0,3 9:1" }' >lists.svm
alike 3 lists.json train lists.svm --rounds 2

sed '$s/rare/NA/' mixed.csv >doubtful.csv
says 2 "doubtful.csv:901: the target 'kind' has 'NA'" on 3 train doubtful.csv --targets kind -o none
[[ $(grep -c '^convoy: ' said) == 1 && ! -e none ]] || fail "$(<said)"$'\n'"it was not refused once"
