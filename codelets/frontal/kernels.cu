#include "convoy/kernels.cuh"
#include "frontal/solve_cuda.cuh"

namespace convoy::frontal {

using dense::Complex;

CONVOY_CUDA_KINDS(CONVOY_FACTOR_KINDS(float));
CONVOY_CUDA_KINDS(CONVOY_FACTOR_KINDS(double));
CONVOY_CUDA_KINDS(CONVOY_FACTOR_KINDS(Complex<float>));
CONVOY_CUDA_KINDS(CONVOY_FACTOR_KINDS(Complex<double>));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(float));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(double));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(Complex<float>));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(Complex<double>));

}  // namespace convoy::frontal
