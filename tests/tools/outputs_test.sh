#!/usr/bin/env bash
# outputs_test.sh CONVOY: an output that is a pipe, a link or private stays so.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
write_matrix
ones=$'1\n1'

mkfifo pipe.csv
timeout 60 cat pipe.csv >received &
quietly "$1" solve a.mtx -o pipe.csv
[[ -p pipe.csv ]] || fail "the pipe was replaced"
wait $!
[[ $(<received) == "$ones" ]] || fail "the pipe's reader got: $(<received)"

echo old >private.csv
chmod 600 private.csv
ln -s private.csv link.csv
quietly "$1" solve a.mtx -o link.csv
[[ -L link.csv && $(<private.csv) == "$ones" ]] || fail "the link was not followed"
[[ $(stat -c %a private.csv) == 600 ]] || fail "the file is no longer private"
