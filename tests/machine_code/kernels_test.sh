#!/usr/bin/env bash
# kernels_test.sh [OPTION...] OBJECT...: every kernel is within the limits of tools/machine-code, and
# the products use the instructions that they were written for.
set -euo pipefail

exec "$(dirname "${BASH_SOURCE[0]}")/../../tools/machine-code" --check \
  --expect 'UpdateTile<double' DMMA --expect 'UpdateTile<double' LDGSTS \
  --expect 'SampleTiles<float>' HMMA.1688.F32.TF32 --expect 'SampleTiles<sddmm::Half' 'HMMA.16816.F32$' \
  --expect 'SampleTiles<sddmm::Brain' HMMA.16816.F32.BF16 \
  --expect MultiplyPanels HMMA.1688.F32.TF32 \
  --expect SampleTiles LDG.E.128 --expect SampleSegments LDG.E.128 --expect MultiplyRows LDG.E.128 \
  --expect AddRows REDG --expect CountRows ATOMS.OR --expect SumTopics REDG "$@"
