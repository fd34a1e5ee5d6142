#include "starpu/landing.hpp"

#include <dlfcn.h>
#include <starpu.h>

namespace convoy::detail {

Landing::Landing() {
  // As StarPU-MPI decides it. Not every MPI has this call.
  const auto supports_cuda =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  const unsigned gpus = starpu_memory_nodes_get_count_by_kind(STARPU_CUDA_RAM);
  is_gpu_aware_ = gpus > 0 && supports_cuda != nullptr && supports_cuda() != 0 &&
                  starpu_getenv_number("STARPU_MPI_GPUDIRECT") != 0;
  // Of several GPUs, the one that will read a message is not yet known.
  if (!is_gpu_aware_ || gpus > 1) return;
  gpu_node_ = static_cast<int>(
      starpu_worker_get_memory_node(starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0)));
  // The batches being fetched may need half of the GPU, and regions may hold 3/8.
  room_ = starpu_memory_get_total(gpu_node_) / 16;
}

std::optional<int> Landing::reserve(std::size_t bytes, bool is_for_gpu) {
  if (!is_gpu_aware_) return std::nullopt;
  if (!is_for_gpu || gpu_node_ < 0) return STARPU_MAIN_RAM;
  const auto wanted = static_cast<std::ptrdiff_t>(bytes);
  if (room_.fetch_sub(wanted) >= wanted) return gpu_node_;
  leave(gpu_node_, bytes);
  return STARPU_MAIN_RAM;
}

void Landing::leave(int node, std::size_t bytes) {
  if (node == gpu_node_) room_ += static_cast<std::ptrdiff_t>(bytes);
}

}  // namespace convoy::detail
