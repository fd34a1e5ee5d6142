#!/usr/bin/env bash
# bundle_test.sh BUILD_FOLDER STARPU_PREFIX: the GPU bundle works where neither can be reached.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$(dirname "${BASH_SOURCE[0]}")/../../tools/bundle/pack" "$1" "$work/bundle.tar.gz"
mkdir "$work/some where"
cd "$work/some where"
tar -xf ../bundle.tar.gz

fail() {
  echo "$*" >&2
  exit 1
}

strays=$(ldd convoy-gpu-bundle/bin/* | grep '=> /' | grep -vE "=> $work/|lib(c|m|dl|rt|pthread|cu[a-zA-Z]*|nv[a-zA-Z]*)\.so" || true)
[[ -z $strays ]] || fail "libraries from outside the bundle: $strays"

hide=()
if unshare --mount --map-root-user true 2>/dev/null && [[ $2 != /usr ]]; then
  # shellcheck disable=SC2016 # the inner shell expands these
  hide=(unshare --mount --map-root-user bash -c
    'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && exec "${@:3}"' hide "$1" "$2")
  echo "the build folder and StarPU's prefix are hidden"
fi
"${hide[@]}" convoy-gpu-bundle/run cpu/tests
grep -q '"cpu/tests": {"status": "passed"' results/results.json || fail "results.json lacks the step"

# A step that fails is reported, and the next one still runs.
printf '#!/bin/sh\necho planted failure\nexit 1\n' >convoy-gpu-bundle/bin/convoy-bench
if convoy-gpu-bundle/run cpu/bulk cpu/tests >table; then fail "a failed step left the status 0"; fi
grep -q 'cpu/bulk  *failed.*planted failure' table || fail "the table hides the failure"
grep -q 'cpu/tests  *passed' table || fail "the run stopped at the failure"
