#!/usr/bin/env bash
# lda_ranks_test.sh MPIEXEC CONVOY: ranks that read and write in parts make one process's files.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
convoy=$2
on_ranks=("$root/tools/bench/launch" "$1" 6 "$convoy")

awk 'BEGIN { for (line = 1; line <= 400; ++line) {
  for (at = 0; at < line % 37; ++at) printf "w%d ", (line % 5) * 90 + (line * at * at + at) % (at * 9 + 1)
  print "the" } }' >texts
printf 'w1 w90 w91 nowhere w180\nnothing known\nw0 w0 w270 w271\n' >new

train=(lda train texts --topics 9 --iterations 8 --min-documents 3 --heldout new --device cpu --json)
figures() { grep -E '"(documents|words|tokens|log_likelihood|coherence|known_tokens|unknown_tokens|empty_documents)"' said; }
says 0 '"documents": 400' "$convoy" "${train[@]}" -o alone
expected=$(figures)
says 0 '"unknown_tokens": [1-9]' "${on_ranks[@]}" "${train[@]}" --checkpoint-every 3 -o shared
[[ $(figures) == "$expected" ]] || fail "$(figures)"$'\nwere the figures, and not\n'"$expected"
cmp alone shared
[[ ! -e shared.checkpoint ]] || fail "the checkpoint is still there"

# Three documents leave some ranks empty.
for run in "texts sampling" "new expectation"; do
  infer=(lda infer shared "${run% *}" --inference "${run#* }" --iterations 4 --device cpu)
  quietly "$convoy" "${infer[@]}" -o alone.csv
  quietly "${on_ranks[@]}" "${infer[@]}" -o shared.csv
  cmp alone.csv shared.csv
done

# A folder, its phrases, a model that goes on, and the best documents.
mkdir folder
sed 's/$/ Prime Minister/' texts | split -l 9 - folder/
run_all() {
  quietly "${@:2}" lda train folder --from shared --iterations 4 --device cpu -o "$1.further"
  says 0 '"phrases": [1-9]' "${@:2}" lda train folder --phrases yes --topics 5 --iterations 4 --device cpu --json -o model
  quietly "${@:2}" lda report model folder --device cpu -o "$1.html"
  mv model "$1.model"
}
run_all one "$convoy"
run_all six "${on_ranks[@]}"
for kind in further model html; do cmp "one.$kind" "six.$kind"; done

head -c -9 alone >damaged
says 2 'damaged: the file is damaged' "${on_ranks[@]}" lda infer damaged new -o shared.csv
[[ $(grep -c '^convoy: ' said) == 1 ]] || fail "$(<said)"$'\n'"it was not refused once"
cmp alone.csv shared.csv
