#!/usr/bin/env bash
# bundle_test.sh BUILD_FOLDER STARPU_PREFIX: the GPU bundle works where neither can be reached.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

"$root/tools/bundle/pack" "$1" bundle.tar.gz
mkdir "some where"
cd "some where"
tar -xf ../bundle.tar.gz

strays=$(ldd convoy-gpu-bundle/bin/* | grep '=> /' | grep -vE "=> $work/|lib(c|m|dl|rt|pthread|cu[a-zA-Z]*|nv[a-zA-Z]*)\.so" || true)
[[ -z $strays ]] || fail "libraries from outside the bundle: $strays"

hiding "$1" "$2" -- convoy-gpu-bundle/run cpu/tests
grep -q '"cpu/tests": {"status": "passed"' results/results.json || fail "results.json lacks the step"

# A step that fails is reported, and the next one still runs.
printf '#!/bin/sh\necho planted failure\nexit 1\n' >convoy-gpu-bundle/bin/convoy-bench
if convoy-gpu-bundle/run cpu/bulk cpu/tests >table; then fail "a failed step left the status 0"; fi
grep -q 'cpu/bulk  *failed.*planted failure' table || fail "the table hides the failure"
grep -q 'cpu/tests  *passed' table || fail "the run stopped at the failure"
