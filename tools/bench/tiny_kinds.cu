#include "bench/tiny_kinds.hpp"
#include "convoy/kernels.cuh"

namespace convoy::bench {

CONVOY_CUDA_KINDS(Advance, Combine, Accumulate, Smooth);

}  // namespace convoy::bench
