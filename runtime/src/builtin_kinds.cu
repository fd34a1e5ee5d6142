#include "convoy/kernels.cuh"
#include "graph/reduction_kinds.hpp"
#include "ranks/transfer_kinds.hpp"

namespace convoy::detail {

CONVOY_CUDA_KINDS(StartPartial, CombinePartials, CopyPiece, MarkSound);

}  // namespace convoy::detail
