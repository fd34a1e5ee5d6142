# shellcheck shell=bash
# The Debian packages that Convoy needs, and their installation.

# shellcheck source=tools/setup/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# shellcheck disable=SC2034 # the lists are read by the scripts that source this file
{
  build_packages=(
    g++ make cmake ninja-build ccache pkgconf libhwloc-dev libopenblas-dev libmetis-dev
    libsuitesparse-dev libhwy-dev libfast-float-dev zlib1g-dev libcli11-dev libfmt-dev
    nlohmann-json3-dev libtbb-dev libzip-dev librandom123-dev libutf8proc-dev libisal-dev
    libicu-dev python3-pip
    libxxhash-dev rapidjson-dev libboost-context-dev libsimgrid-dev
  )
  starpu_packages=(libfxt-dev)
  mpi_packages=(libopenmpi-dev openmpi-bin)
  test_packages=(
    catch2 libmumps-seq-dev libgraphblas-dev patchelf iproute2 procps
    chromium graphviz dpkg-dev file gfortran git python3-dev python3-venv
    libopenblas0-openmp pajeng
    libeigen3-dev coinor-libipopt-dev libpetsc-real-dev libpetsc64-complex-dev
  )
  lint_packages=(clang-format-19 clang-tidy-22 shellcheck git python3-venv)
}

# require_packages NAME...: installs those that are missing, saying so first.
require_packages() {
  if [[ ${CONVOY_INSTALL_PACKAGES:-ON} == OFF ]] || ! command -v dpkg-query >/dev/null; then
    return # CMake names whatever is missing.
  fi
  local name missing=() as_root=() installed
  installed=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for name; do
    grep -qxF "$name installed" <<<"$installed" || missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "these packages are missing, and installing them needs root: ${missing[*]}." \
        "Set CONVOY_INSTALL_PACKAGES=OFF if the libraries are installed some other way."
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  # One unreachable third-party source fails the update, though Debian's own lists arrived.
  "${as_root[@]}" apt-get -qq update >&2 || say "apt-get update failed; trying the lists at hand"
  logged "$cache/logs/apt.log" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}
