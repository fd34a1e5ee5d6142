#!/usr/bin/env bash
# install_test.sh BUILD_FOLDER STARPU_PREFIX: an outside project builds against a prefix that has
# been moved, and its kind and its plug-in run.
# shellcheck source=tools/setup/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/setup/common.sh"
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
alone=(hiding "$1" "$root" "$2" --)

# The main build has compiled the examples for every card, so one is enough here.
export CUDAARCHS=90-real
if command -v ccache >/dev/null; then
  CCACHE_DIR=$(ccache --get-config cache_dir)
  export CCACHE_DIR CMAKE_{C,CXX,CUDA}_COMPILER_LAUNCHER=ccache
  # Generated sources hold whole paths, so ccache needs the same folder in each run.
  mkdir -p "$cache"
  exec 9>"$cache/test-install.lock"
  flock 9
  rm -rf "$cache/test-install"
  mv "$work" "$cache/test-install"
  work=$cache/test-install
  cd "$work"
fi

# tools/run builds the command alone, and an installation must be whole after that.
if [[ -e $1/build.ninja ]]; then
  ninja -C "$1" -t commands convoy >built
  for library in "$1"/lib/libconvoy_*.so; do
    grep -q -- "-o lib/${library##*/}" built || fail "building the command leaves out $library"
  done
fi

quietly cmake --install "$1" --prefix "$work/first"
mv first "moved prefix"
convoy="$work/moved prefix/bin/convoy"
cp -r "moved prefix"/share/doc/*/examples project

# The tutorial's first commands, as it prints them.
mkdir home
ln -s "$work/moved prefix" home/convoy
ln -s project examples
tutorial=$(awk '/^```/ { ++fences; next } fences == 1' "$root/docs/tutorial.md")
HOME=$work/home CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) says 0 '^3500000$' "${alone[@]}" bash -ec "$tutorial"
ln -s my-build outside
says 0 '^result +12' "${alone[@]}" "$convoy" --plugin outside/halve.so halve 96 --times 3
says 0 '^11$' "${alone[@]}" outside/plain_starpu
says 0 'x = 1 2 3' "${alone[@]}" outside/solve_c

quietly cmake -S project -B cores -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved prefix" \
  -DCMAKE_CUDA_COMPILER=NOTFOUND -DCMAKE_Fortran_COMPILER=NOTFOUND
grep -q 'built for cores only' log || fail "a project without nvcc was not told so"
quietly cmake --build cores --target gpu_tasks
says 0 '4096 tasks, 0 on a GPU' "${alone[@]}" cores/gpu_tasks

# One line gives a program its twins, and the emulated one needs no nvcc.
[[ -e $1/lib/libconvoy_emulator.so ]] || exit 0
echo 'convoy_add_gpu_twins(gpu_tasks)' >>project/CMakeLists.txt
if [[ -e outside/gpu_bodies-counted ]]; then
  quietly cmake outside
  quietly cmake --build outside --target gpu_tasks-counted
  says 0 '^in all +[0-9.]+ us' "${alone[@]}" outside/gpu_tasks-counted
fi
# Its body gets two faults, which the factor chooses between.
sed -i 's/x\[i\] \*= a;/x[a == 2 ? i : a == 3 ? i \/ 2 : i + 1] *= a;/' project/scale.hpp
sed -i 's/2\.0F/std::stof(std::getenv("FACTOR"))/' project/gpu_tasks.cpp
quietly cmake cores
if grep -q 'finds no races' log; then exit 0; fi # The compiler is not GCC.
quietly cmake --build cores --target gpu_tasks-emulated
twin=("${alone[@]}" cores/gpu_tasks-emulated)
FACTOR=2 CONVOY_EMULATOR_REPORT=- says 0 '^scale +4096 ' "${twin[@]}"
ulimit -c 0
FACTOR=3 says 134 'a race within a warp: .* at scale.hpp:' "${twin[@]}"
FACTOR=4 says 134 'element \(256, 0\) is outside a view of 256 x 1' "${twin[@]}"
