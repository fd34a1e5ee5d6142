#include "convoy/kernels.cuh"
#include "lda/count_cuda.cuh"
#include "lda/proportions_cuda.cuh"
#include "lda/sample_cuda.cuh"

namespace convoy::lda {

CONVOY_CUDA_KINDS(Sample, SampleManyTopics);
CONVOY_CUDA_KINDS(CountDocuments, CountWords, SumTopics, JoinTopics, GatherTopics, TallyWords,
                  ListWords, AddRows);
CONVOY_CUDA_KINDS(WeighTopics, WeighWords, ClearTotals, SumDocuments, SumWords, AddProportions);

}  // namespace convoy::lda
