#include "convoy/kernels.cuh"
#include "gbdt/histogram_cuda.cuh"
#include "gbdt/nodes_cuda.cuh"
#include "gbdt/prediction_cuda.cuh"
#include "gbdt/rows_cuda.cuh"

namespace convoy::gbdt {

CONVOY_CUDA_KINDS(Clear, Subtract, AddRows<Method::global>, AddRows<Method::shared>,
                  AddRows<Method::sorted>, Decide, Descend, Partition, SetLeaf);
CONVOY_CUDA_KINDS(Search, Choose, TakeCells, Differentiate, Project, TallyMagnitudes, ChooseUnits,
                  Round, WeighErrors, AddLeaves, SumLosses, Predict);
CONVOY_CUDA_KINDS(PrepareRows, FinishScores);

}  // namespace convoy::gbdt
