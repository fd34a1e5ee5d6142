# shellcheck shell=bash disable=SC2034 # the scripts that source this file read its variables
# Paths and messages that every script under tools/ shares.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/build
cache=${CONVOY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/convoy}
jobs=${CONVOY_BUILD_JOBS:-$(nproc)}

# Standard output belongs to the program being run, so that --json survives a first build.
say() { echo "convoy: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# logged LOG COMMAND...: runs COMMAND quietly and shows the end of its output only if it fails.
logged() {
  local log=$1
  shift
  mkdir -p "$(dirname "$log")"
  "$@" >"$log" 2>&1 && return
  tail -n 40 "$log" >&2
  die "'$1' failed; its whole output is in $log"
}

# Prints the CUDA Toolkit's folder, or nothing where there is none or CONVOY_CUDA=OFF.
cuda_home() {
  [[ ${CONVOY_CUDA:-ON} == OFF ]] && return
  local nvcc
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
    if [[ -x $nvcc ]]; then
      dirname "$(dirname "$(realpath "$nvcc")")"
      return
    fi
  done
}

# Prints the site's MPI compiler, or nothing where there is none.
mpi_compiler() {
  command -v "${MPICC:-mpicc}" || [[ -z ${MPICC:-} ]] || die "MPICC names $MPICC, which was not found"
}
