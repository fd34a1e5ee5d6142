# shellcheck shell=bash
# Brings build/ up to date, with all that it needs.

# shellcheck source=tools/setup/starpu.sh
source "$(dirname "${BASH_SOURCE[0]}")/starpu.sh"

configure_convoy() {
  local cuda mpicc starpu options=() generator=()
  cuda=$(cuda_home)
  starpu=$(pkg-config --variable=prefix starpu-1.4)
  if [[ -n $cuda ]]; then
    options=(-DCONVOY_CUDA=ON "-DCUDAToolkit_ROOT=$cuda")
  else
    options=(-DCONVOY_CUDA=OFF)
  fi
  # CMake must find the MPI that StarPU was built with.
  mpicc=$(mpi_compiler)
  if [[ -n ${MPICC:-} && -x ${mpicc/mpicc/mpicxx} ]]; then
    options+=("-DMPI_CXX_COMPILER=${mpicc/mpicc/mpicxx}" "-DMPIEXEC_EXECUTABLE=${mpicc/mpicc/mpiexec}")
  fi
  options+=("$@")

  local option is_current=yes
  for option in "${options[@]}" "-DSTARPU_PREFIX=$starpu"; do
    option=${option#-D}
    grep -qsx "${option%%=*}:[A-Z]*=${option#*=}" "$build/CMakeCache.txt" || is_current=no
  done
  [[ $is_current == yes && (-e $build/build.ninja || -e $build/Makefile) ]] && return

  [[ ! -e $build/CMakeCache.txt ]] && command -v ninja >/dev/null && generator=(-G Ninja)
  [[ -n $cuda ]] || say "no CUDA Toolkit is in use, so this build is for CPUs only"
  # CMake would keep the StarPU that it found last time.
  logged "$build/configure.log" cmake -S "$root" -B "$build" "${generator[@]}" \
    -U '*STARPU*' "${options[@]}"
  [[ -z $cuda ]] || grep 'for CPUs only' "$build/configure.log" >&2 || true
}

# build_convoy TARGET CMAKE_OPTION...
build_convoy() {
  local target=$1
  shift
  require_packages "${build_packages[@]}"
  require_starpu
  mkdir -p "$build"
  (
    flock 9
    configure_convoy "$@"
    [[ -x $build/bin/convoy ]] || say "building Convoy (a few minutes)"
    logged "$build/build.log" cmake --build "$build" -j "$jobs" --target "$target"
  ) 9>"$build/.lock"
}

# build_sanitized TARGET SANITIZERS CMAKE_OPTION...: with Clang, which has libFuzzer.
build_sanitized() {
  require_packages "${test_packages[@]}" clang-22 libclang-rt-22-dev llvm-22
  build_convoy "$1" -DCONVOY_TESTS=ON "-DCONVOY_SANITIZE=$2" \
    "-DCMAKE_C_COMPILER=$(command -v clang-22)" "-DCMAKE_CXX_COMPILER=$(command -v clang++-22)" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 -DCMAKE_Fortran_COMPILER=NOTFOUND "${@:3}"
}
