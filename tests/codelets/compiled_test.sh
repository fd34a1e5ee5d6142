#!/usr/bin/env bash
# compiled_test.sh NVCC: the sampled product's kernels use tensor cores, and spill nothing.
# shellcheck source=tests/support/testing.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/testing.sh"

"$1" -std=c++20 -O3 -arch=sm_90 --cubin --keep --keep-dir "$work" -Xptxas -v -o "$work/kernels.cubin" \
  -I"$root/runtime/include" -I"$root/codelets" "$root/codelets/sddmm/kernels.cu" 2>&1 | tee "$work/log"

for wanted in 'mma.sync.aligned.m16n8k8.*tf32' 'mma.sync.aligned.m16n8k16.*\.f16' \
  'mma.sync.aligned.m16n8k16.*\.bf16' 'ld\.\(global\.\)\?v\(4\..32\|2\..64\)'; do
  grep -q "$wanted" "$work"/*.ptx || fail "no instruction matches $wanted"
done
grep -q 'spill stores' "$work/log"
if grep 'spill stores' "$work/log" | grep -v ' 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads'; then
  fail "a kernel spills"
fi
