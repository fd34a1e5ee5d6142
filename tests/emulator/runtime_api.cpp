// The CUDA runtime's calls for devices, memory and launches.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "convoy/detail/launch.hpp"
#include "emulator.hpp"
#include "grid.hpp"
#include "memory.hpp"
#include "streams.hpp"

using emulator::current_device;
using emulator::lock;

namespace {

constexpr std::size_t default_shared_bytes = std::size_t{48} << 10U;
constexpr std::size_t raised_shared_bytes = std::size_t{163} << 10U;  // An A100's.
constexpr int host = -1;

std::map<std::pair<const void*, int>, std::size_t> raised_limits;

void require_side(const void* address, std::size_t bytes, int device, const char* what) {
  if (device != host) {
    emulator::require_on_device(address, bytes, device, what);
  } else if (emulator::device_of(address) != host) {
    throw emulator::Fault(std::string(what) + " should be in host memory, and is not");
  }
}

cudaError_t copy(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                 cudaStream_t stream) {
  const auto held = lock();
  // As in CUDA, pageable memory is read or written before the call returns, and pinned is not.
  std::vector<char> staged;
  if (from_device == host && !emulator::is_pinned(from)) {
    staged.assign(static_cast<const char*>(from), static_cast<const char*>(from) + bytes);
  }
  emulator::enqueue(stream, [=, staged = std::move(staged)] {
    require_side(to, bytes, to_device, "a copy's destination");
    if (staged.empty()) require_side(from, bytes, from_device, "a copy's source");
    std::memcpy(to, staged.empty() ? from : staged.data(), bytes);
  });
  if (to_device == host && !emulator::is_pinned(to)) emulator::finish(stream);
  return emulator::status();
}

cudaError_t then_finish(cudaError_t result) {
  return result != cudaSuccess ? result : cudaStreamSynchronize(nullptr);
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  *count = emulator::device_count;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= emulator::device_count) return cudaErrorInvalidDevice;
  current_device() = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::strncpy(properties->name, "Emulated GPU", sizeof properties->name - 1);
  properties->totalGlobalMem = emulator::device_bytes;
  properties->multiProcessorCount = emulator::multiprocessors;
  properties->major = 8;
  properties->concurrentKernels = 1;
  properties->pciBusID = 0xf0 + device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = cudaComputeModeDefault;
  return attribute == cudaDevAttrComputeMode ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) {
  *can = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const auto held = lock();
  *free = emulator::free_device_bytes();
  *total = emulator::device_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  const auto held = lock();
  *address = emulator::allocate_on_device(bytes);
  return *address != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* address) {
  if (address == nullptr) return cudaSuccess;
  const auto held = lock();
  emulator::finish_all_streams();
  return emulator::free_on_device(address) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const auto held = lock();
  *attributes = {};
  attributes->device = emulator::device_of(address);
  attributes->type = attributes->device >= 0 ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned) {
  const auto held = lock();
  return emulator::pin(address, bytes) ? cudaSuccess : cudaErrorHostMemoryAlreadyRegistered;
}

cudaError_t cudaHostUnregister(void* address) {
  const auto held = lock();
  return emulator::unpin(address) ? cudaSuccess : cudaErrorHostMemoryNotRegistered;
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  if (posix_memalign(address, 256, bytes) != 0) return cudaErrorMemoryAllocation;
  std::memset(*address, emulator::poison, bytes);
  return cudaHostRegister(*address, bytes, flags);
}

cudaError_t cudaFreeHost(void* address) {
  const cudaError_t result = cudaHostUnregister(address);
  if (result == cudaSuccess) std::free(address);
  return result;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool to_host = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost;
  const bool from_host = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost;
  return copy(to, to_host ? host : current_device(), from, from_host ? host : current_device(),
              bytes, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return then_finish(cudaMemcpyAsync(to, from, bytes, kind, nullptr));
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  return copy(to, to_device, from, from_device, bytes, stream);
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           std::size_t bytes) {
  return then_finish(copy(to, to_device, from, from_device, bytes, nullptr));
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  const auto held = lock();
  emulator::enqueue(stream, [=] {
    emulator::require_on_device(to, bytes, current_device(), "cudaMemset's destination");
    std::memset(to, value, bytes);
  });
  return emulator::status();
}

cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  return then_finish(cudaMemsetAsync(to, value, bytes, nullptr));
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value < 0 ||
      static_cast<std::size_t>(value) > raised_shared_bytes) {
    return cudaErrorInvalidValue;
  }
  const auto held = lock();
  raised_limits[{kernel, current_device()}] = value;
  return cudaSuccess;
}

/// Every kernel of Convoy's takes one Launch.
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  using convoy::detail::Launch;
  const auto held = lock();
  if (grid.x == 0 || grid.x > 0x7fffffffU || block.x == 0 || block.x > 1024 ||
      grid.y * grid.z * block.y * block.z != 1) {
    return cudaErrorInvalidConfiguration;
  }
  if (shared_bytes > std::max(default_shared_bytes, raised_limits[{kernel, current_device()}])) {
    return cudaErrorInvalidValue;
  }
  const auto function = reinterpret_cast<void (*)(Launch)>(const_cast<void*>(kernel));
  emulator::enqueue(stream, [=, launch = *static_cast<const Launch*>(arguments[0])] {
    for (const void* argument : std::initializer_list<const void*>{
             launch.chains, launch.steps, launch.records, static_cast<const void*>(launch.slabs),
             launch.failure}) {
      emulator::require_on_device(argument, 1, current_device(), "a kernel's argument");
    }
    emulator::run_grid({grid.x, static_cast<int>(block.x), shared_bytes},
                       [&] { function(launch); });
  });
  return emulator::status();
}
