#!/usr/bin/env bash
# without_cuda_test.sh CONVOY GPU_TASKS: a build with CUDA runs where CUDA's libraries are missing.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"
convoy=$1
# Without a GPU nothing is worth the time that the large ones take to load.
write_matrix
if "$convoy" solve a.mtx --device cuda >/dev/null 2>&1; then has_gpu=yes; fi
loaded=$(LD_DEBUG=files "$convoy" solve a.mtx 2>&1 | grep -o 'calling init: .*/libcu.*')
[[ $loaded == *libcudart* ]] || fail "the loader does not say what it loads"
[[ -v has_gpu || ! $loaded =~ libcu(blas|solver|sparse) ]] || fail "it has loaded $loaded"

# A folder can be hidden only in a namespace.
unshare --mount --map-root-user true || exit 77

says 0 'libcudart.so.* => /' ldd "$convoy"
cudart=$(awk '$1 ~ /^libcudart/ { print $3 }' said)

# The loader may know of several copies, so hide their folders until it finds none.
folders=()
while library=$(hiding "${folders[@]}" -- ldd "$convoy" | awk '$1 ~ /^libcudart/ && $3 ~ /^\// { print $3 }' | tail -1) &&
  [[ -n $library ]]; do
  folder=$(dirname "$(realpath "$library")")
  [[ ! -e $folder/libc.so.6 ]] || exit 77 # The system's own folder must stay.
  [[ " ${folders[*]} " != *" $folder "* ]] || fail "$library is still there"
  folders+=("$folder")
done
without=(hiding "${folders[@]}" --)
says 0 'libcudart.so.* => not found' "${without[@]}" ldd "$convoy"

says 0 'built for CPU and CUDA' "${without[@]}" "$convoy" info
quietly "${without[@]}" "$convoy" solve a.mtx -o x.csv
[[ $(<x.csv) == $'1\n1' ]] || fail "the solution is wrong"
says 0 '4096 tasks, 0 on a GPU' "${without[@]}" "$2"
says 2 'libcudart.so.* was not found' "${without[@]}" "$convoy" solve a.mtx --device cuda

# A driver that has a GPU, with none of the libraries and then with the first alone.
mkdir some
cc -x c -shared -fPIC -o some/libcuda.so.1 - <<'END'
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
END
export LD_LIBRARY_PATH=$work/some
says 0 'GPU 0 .* is passed over: libcudart.so.* was not found' "${without[@]}" "$convoy" solve a.mtx
cp -L "$cudart" some
says 0 'GPU 0 .* is passed over: libcublas.so.* was not found' "${without[@]}" "$convoy" solve a.mtx
