# shellcheck shell=bash disable=SC2034 # the scripts that source this file read its variables
# Starts a test in an empty folder, $work.

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "$*" >&2
  exit 1
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || fail "$(tail -n 60 "$work/log")"$'\n'"this failed: $*"
}

# says STATUS PATTERN COMMAND...: it ends with the status, and a line of its output matches.
says() {
  local status=0
  "${@:3}" >"$work/said" 2>&1 || status=$?
  if ((status != $1)) || ! grep -qE -- "$2" "$work/said"; then
    fail "$(head -n 100 "$work/said" | cut -c -300)"$'\n'"status $status, where $1 and '$2' were wanted of: ${*:3}"
  fi
}

# hiding FOLDER... -- COMMAND...: runs it as if the folders were empty, where the system allows that.
hiding() {
  local folders=()
  while [[ $1 != -- ]]; do
    [[ $1 == /usr ]] || folders+=("$1")
    shift
  done
  shift
  if ! unshare --mount --map-root-user true 2>/dev/null; then
    "$@"
    return
  fi
  # shellcheck disable=SC2016 # the inner shell expands these
  unshare --mount --map-root-user bash -c \
    'for folder in "${@:2:$1}"; do [[ ! -d $folder ]] || mount -t tmpfs none "$folder" || exit; done
     exec "${@:2+$1}"' hiding "${#folders[@]}" "${folders[@]}" "$@"
}

# Makes a git repository of the source as it stands, and prints its URL.
source_repository() {
  mkdir "$work/repository"
  tar -C "$root" --exclude='./build*' --exclude='./.*' --exclude=__pycache__ -c . |
    tar -C "$work/repository" -x
  git -C "$work/repository" init -q -b main
  git -C "$work/repository" add -A
  git -C "$work/repository" -c user.name=test -c user.email=test@localhost commit -qm source
  echo "file://$work/repository"
}

# a.mtx, for which `convoy solve` gives ones.
write_matrix() {
  printf '%%%%MatrixMarket matrix coordinate real general\n2 2 3\n1 2 2\n2 1 4\n2 2 1\n' >a.mtx
}
