#!/usr/bin/env bash
# install_test.sh BUILD_FOLDER STARPU_PREFIX: an outside project builds against a prefix that has
# been moved, and its kind and its plug-in run.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
alone=(hiding "$1" "$root" "$2" --)

quietly cmake --install "$1" --prefix "$work/first"
mv first "moved prefix"
convoy="$work/moved prefix/bin/convoy"
cp -r "moved prefix"/share/doc/*/examples project

quietly "${alone[@]}" cmake -S project -B outside -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved prefix" \
  -DCMAKE_CUDA_ARCHITECTURES=80-virtual
quietly "${alone[@]}" cmake --build outside --target halve plain_starpu solve_c
says 0 '^result +12' "${alone[@]}" "$convoy" --plugin outside/halve.so halve 96 --times 3
says 0 '^11$' "${alone[@]}" outside/plain_starpu
says 0 'x = 1 2 3' "${alone[@]}" outside/solve_c

quietly cmake -S project -B cores -G Ninja "-DCMAKE_PREFIX_PATH=$work/moved prefix" \
  -DCMAKE_CUDA_COMPILER=NOTFOUND -DCMAKE_Fortran_COMPILER=NOTFOUND
grep -q 'built for cores only' log || fail "a project without nvcc was not told so"
quietly cmake --build cores --target gpu_tasks
says 0 '4096 tasks, 0 on a GPU' "${alone[@]}" cores/gpu_tasks
