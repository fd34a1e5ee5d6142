#include "convoy/kernels.cuh"
#include "frontal/one_vector_cuda.cuh"

namespace convoy::frontal {

#define CONVOY_KINDS(T)                                                             \
  ForTree<OfOne<ForwardFront<T>>>, ForTree<OfOne<BackwardFront<T>>>, AddUpdates<T>, \
      StartUpdate<T>, GatherBoundary<T>, TurnBack<T>, OfOne<SolveDiagonal<T>>,      \
      OfOne<UpdateUnknowns<T>>, OfOne<UpdateVector<T>>

CONVOY_CUDA_KINDS(CONVOY_KINDS(float));
CONVOY_CUDA_KINDS(CONVOY_KINDS(double));
CONVOY_CUDA_KINDS(CONVOY_KINDS(dense::Complex<float>));
CONVOY_CUDA_KINDS(CONVOY_KINDS(dense::Complex<double>));

}  // namespace convoy::frontal
