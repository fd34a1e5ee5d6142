#include "mpi/cuda_presence.hpp"

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>

#include <filesystem>

namespace convoy::detail {
namespace {

/// The library that this function's stands in for. Empty if it is NVIDIA's own.
template <class Function>
std::string stood_in_for(Function* function) {
  constexpr std::string_view stand_in = "liboptional-";
  Dl_info place{};
  if (dladdr(reinterpret_cast<const void*>(function), &place) == 0) return "";
  const std::string file = std::filesystem::path(place.dli_fname).filename();
  return file.starts_with(stand_in) ? "lib" + file.substr(stand_in.size()) : "";
}

}  // namespace

std::string missing_cuda_library() {
  std::string name = stood_in_for(cudaGetDeviceCount);
  // These calls load their libraries, which only a GPU is worth.
  if (int version = 0; name.empty() && gpus_of_driver() > 0) {
    if (cublasGetProperty(MAJOR_VERSION, &version) != CUBLAS_STATUS_SUCCESS) {
      name = stood_in_for(cublasGetProperty);
    } else if (cusolverGetProperty(MAJOR_VERSION, &version) != CUSOLVER_STATUS_SUCCESS) {
      name = stood_in_for(cusolverGetProperty);
    }
  }
  return name.empty() ? "" : name + " was not found (see LD_LIBRARY_PATH)";
}

int gpus_of_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return 0;
  const auto start = reinterpret_cast<decltype(&cuInit)>(dlsym(driver, "cuInit"));
  const auto get = reinterpret_cast<decltype(&cuDeviceGetCount)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && get != nullptr && start(0) == CUDA_SUCCESS &&
                 get(&count) == CUDA_SUCCESS
             ? count
             : 0;
}

}  // namespace convoy::detail
