#!/usr/bin/env bash
# package_test.sh BUILD_FOLDER STARPU_PREFIX HOST...: each adapter works from an installed Convoy, by
# the commands in its page.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
build=$1
alone=(hiding "$build" "$root" "$2" -- env "HOME=$work")
quietly cmake --install "$build" --prefix "$work/first"
mv first convoy
export CMAKE_GENERATOR=Ninja

# block PAGE LANGUAGE: the first of that page.
block() { awk -v fence="\`\`\`$2" 'inside && /^```/ { exit } inside; $0 == fence { inside = 1 }' "$root/docs/$1.md"; }

test_eigen() {
  cp "$work"/convoy/share/doc/*/examples/eigen_heat.cpp .
  printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(Heat CXX)' "$(block eigen cmake)" >CMakeLists.txt
  says 0 '^mean temperature 1$' "${alone[@]}" bash -ec "$(block eigen sh)"
}

test_ipopt() {
  cp "$build/bin/ipopt-problems" .
  printf '#!/bin/sh\necho ma97_print_level 1 >>ipopt.opt\nexec ./ipopt-problems wells 50\n' >app
  chmod +x app
  says 0 '"status": 0' "${alone[@]}" bash -ec "$(block ipopt sh)"
  grep -q '^Convoy .* inertia' "$work/said" || fail "Ipopt has used another solver"
}

# Where it can, this takes a PETSc that is unlike the main build's, and gives it all the tests.
test_petsc() {
  local other=/usr/lib/petscdir/petsc64-complex flags
  if [[ -d $other && $(pkg-config --variable=prefix PETSc) == /usr/lib/petscdir/*-real ]]; then
    export PETSC_DIR=$other PETSC_ARCH='' PKG_CONFIG_PATH=$other/lib/pkgconfig
  fi
  read -ra flags < <(pkg-config --cflags --libs PETSc)
  quietly mpicxx -std=c++20 "$root/tools/bench/hosts/petsc_problems.cpp" -o app "${flags[@]}"
  quietly mpicxx -std=c++20 "$root/tests/hosts/petsc_test.cpp" -o all "${flags[@]}"
  # The page's mpirun needs leave to run as root, and on fewer cores than ranks.
  mkdir bin
  printf '#!/bin/sh\nshift\nexec %q %q "$@"\n' "$PWD/launch" "$(command -v mpirun)" >bin/mpirun
  cp "$root/tools/bench/launch" .
  chmod +x bin/mpirun
  PATH=$PWD/bin:$PATH PETSC_OPTIONS='-ksp_view -side 110' says 0 'Convoy .* distributed over 4 ranks' \
    "${alone[@]}" bash -ec "$(block petsc sh)"
  (($(grep -c '"status": 0, "iterations": 1,' "$work/said") == 2)) || fail "$(cat "$work/said")"

  local plugin=$PWD/convoy-petsc/libconvoy_petsc.so
  quietly bin/mpirun -n 3 ./all "gathered on" -dll_append "$plugin"
  quietly bin/mpirun -n 2 env LD_PRELOAD="$plugin" ./all "distributed over 2 ranks"
  [[ ${PETSC_DIR:-} == "$other" ]] || return 0
  says 75 'built for PETSc .* with complex numbers and 64-bit indices' \
    "$build/bin/petsc-problems" -dll_append "$plugin"
}

for host in "${@:3}"; do
  mkdir "$work/$host"
  cd "$work/$host"
  "test_$host"
done
