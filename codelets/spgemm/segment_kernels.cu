// The kernels of segment_kinds.hpp.
#include "convoy/kernels.cuh"
#include "spgemm/segment_kinds.hpp"
#include "spgemm/strips.cuh"

namespace convoy::spgemm {

CONVOY_CUDA_KINDS(FillInSegment<float>);
CONVOY_CUDA_KINDS(FillInSegment<double>);
CONVOY_CUDA_KINDS(FillInSegment<dense::Complex<float>>);
CONVOY_CUDA_KINDS(FillInSegment<dense::Complex<double>>);
CONVOY_CUDA_KINDS(RefillInSegment<float>);
CONVOY_CUDA_KINDS(RefillInSegment<double>);
CONVOY_CUDA_KINDS(RefillInSegment<dense::Complex<float>>);
CONVOY_CUDA_KINDS(RefillInSegment<dense::Complex<double>>);
CONVOY_CUDA_KINDS(GatherValues<float>, GatherValues<double>, GatherValues<dense::Complex<float>>,
                  GatherValues<dense::Complex<double>>);

}  // namespace convoy::spgemm
