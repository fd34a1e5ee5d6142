#include "dlpack.hpp"

#include <nanobind/ndarray.h>

#include <bit>

#include "gpu_context.hpp"

namespace convoy::python {

namespace devices = nanobind::device;

void wait_for_producer(const Runtime& runtime, int device_type, [[maybe_unused]] int device,
                       [[maybe_unused]] Stream stream) {
  if (device_type == devices::cpu::value || device_type == devices::cuda_host::value) return;
  const bool is_managed = device_type == devices::cuda_managed::value;
  if (!is_managed && device_type != devices::cuda::value)
    throw InputError("an array is on neither the host nor a CUDA GPU");
  if (!is_managed && runtime.machine().gpus == 0)
    throw InputError("an array is on a GPU, and the runtime uses none");
#ifdef CONVOY_WITH_CUDA
  // Each GPU has a default stream. Producers take that of the current one, or of the array's; and
  // managed memory has no GPU of its own.
  const KeptGpu kept;
  cudaError_t status = cudaSuccess;
  auto* const awaited = stream == 0 ? cudaStreamLegacy : std::bit_cast<cudaStream_t>(stream);
  if (is_managed || (stream == 0 && current_gpu_context() != nullptr))
    status = cudaStreamSynchronize(awaited);
  if (!is_managed && status == cudaSuccess) status = cudaSetDevice(device);
  if (!is_managed && status == cudaSuccess) status = cudaStreamSynchronize(awaited);
  if (status != cudaSuccess)
    throw Error(std::string("waiting for an array on a GPU: ") + cudaGetErrorString(status));
#else
  throw InputError("an array is in managed memory, and this build of Convoy has no CUDA support");
#endif
}

}  // namespace convoy::python
