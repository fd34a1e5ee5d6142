#include "convoy/kernels.cuh"
#include "graph/reduction_kinds.hpp"

CONVOY_CUDA_KINDS(convoy::detail::StartPartial, convoy::detail::CombinePartials);
