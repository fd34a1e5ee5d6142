#include "convoy/kernels.cuh"
#include "frontal/small_cuda.cuh"

namespace convoy::frontal {

#define CONVOY_KINDS(T) ForTree<FactorFront<T>>

CONVOY_CUDA_KINDS(CONVOY_KINDS(float));
CONVOY_CUDA_KINDS(CONVOY_KINDS(double));
CONVOY_CUDA_KINDS(CONVOY_KINDS(dense::Complex<float>));
CONVOY_CUDA_KINDS(CONVOY_KINDS(dense::Complex<double>));

}  // namespace convoy::frontal
