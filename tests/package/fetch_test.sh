#!/usr/bin/env bash
# fetch_test.sh CMAKE_OPTION...: a project gets Convoy by FetchContent from a git URL, and solves.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

configure=(cmake -S "$root/tests/package/fetched" -G Ninja "-DCONVOY_URL=$(source_repository)"
  "-DFETCHCONTENT_BASE_DIR=$work/fetched" -DCMAKE_BUILD_TYPE=Release)
quietly "${configure[@]}" -B first -DCONVOY_CUDA=OFF

# With the main build's options, and at its place beside the source, ccache has the objects.
build=fetched/convoy-src/build
quietly "${configure[@]}" -B "$build" "$@"
quietly cmake --build "$build" -j "$(nproc)"
says 0 'x = 1 2 3' "$build/solve"
