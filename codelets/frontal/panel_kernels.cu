#include "convoy/kernels.cuh"
#include "frontal/panel_cuda.cuh"

namespace convoy::frontal {

// Listed apart, since any two of these lists in one kernel would spill.
#define CONVOY_SOLVE_KINDS(T) SolveColumn<T>, SolveRows<T>, SolveTile<T>

CONVOY_CUDA_KINDS(FactorPanel<float>);
CONVOY_CUDA_KINDS(FactorPanel<double>);
CONVOY_CUDA_KINDS(FactorPanel<dense::Complex<float>>);
CONVOY_CUDA_KINDS(FactorPanel<dense::Complex<double>>);
CONVOY_CUDA_KINDS(RedoPanel<float>);
CONVOY_CUDA_KINDS(RedoPanel<double>);
CONVOY_CUDA_KINDS(RedoPanel<dense::Complex<float>>);
CONVOY_CUDA_KINDS(RedoPanel<dense::Complex<double>>);
CONVOY_CUDA_KINDS(FactorSymmetric<float>);
CONVOY_CUDA_KINDS(FactorSymmetric<double>);
CONVOY_CUDA_KINDS(FactorSymmetric<dense::Complex<float>>);
CONVOY_CUDA_KINDS(FactorSymmetric<dense::Complex<double>>);
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(float));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(double));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(dense::Complex<float>));
CONVOY_CUDA_KINDS(CONVOY_SOLVE_KINDS(dense::Complex<double>));

}  // namespace convoy::frontal
