#!/usr/bin/env bash
# fetch_test.sh STARPU_PREFIX: a project gets Convoy by FetchContent from a git URL, and solves.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

# Unoptimised and for cores alone, since it is a whole second build of the runtime and the solver.
PKG_CONFIG_PATH=$1/lib/pkgconfig quietly cmake -S "$root/tests/package/fetched" -B build -G Ninja \
  "-DCONVOY_URL=$(source_repository)" -DCMAKE_BUILD_TYPE=None -DCONVOY_CUDA=OFF
quietly cmake --build build -j "$(nproc)"
says 0 'x = 1 2 3' build/solve
