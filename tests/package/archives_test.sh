#!/usr/bin/env bash
# archives_test.sh BUILD_FOLDER STARPU_PREFIX: the .deb and the tarball solve a matrix on their own.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

quietly cpack --config "$1/CPackConfig.cmake" -B "$work/packages"
says 0 'libopenblas' dpkg-deb --field packages/*.deb Depends
dpkg-deb --extract packages/*.deb deb
tar -xf packages/*.tar.gz
write_matrix
for convoy in deb/usr/bin/convoy convoy-*/bin/convoy; do
  quietly hiding "$1" "$root" "$2" -- "$convoy" solve a.mtx -o x.csv
  [[ $(<x.csv) == $'1\n1' ]] || fail "$convoy's solution is wrong"
  rm x.csv
  if readelf -d "$convoy" | grep -F "$1"; then fail "$convoy names the build folder"; fi
done
