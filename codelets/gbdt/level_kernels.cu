#include "convoy/kernels.cuh"
#include "gbdt/level_routes_cuda.cuh"
#include "gbdt/level_sums_cuda.cuh"

namespace convoy::gbdt {

CONVOY_CUDA_KINDS(SumLevel, SumAndSearch, SearchLevel, SumLeaves);
CONVOY_CUDA_KINDS(DrawRows, PickSplits, ApplySplits, PartRows, FindLeaves, NoteLeaves, ReportTree);

}  // namespace convoy::gbdt
