#include "starpu/slab_interface.hpp"

#include <starpu.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <new>

#include "data/pinned_memory.hpp"
#include "gpu_context.hpp"
#include "starpu/copy_watch.hpp"
#include "starpu/device_pool.hpp"
#include "starpu/workers.hpp"
#include "trace/gpu_counts.hpp"

namespace convoy::detail {
namespace {

bool is_gpu(unsigned node) { return starpu_node_get_kind(node) == STARPU_CUDA_RAM; }
bool is_host(unsigned node) { return starpu_node_get_kind(node) == STARPU_CPU_RAM; }
std::size_t bytes_in(void* interface) { return STARPU_VARIABLE_GET_ELEMSIZE(interface); }

Copy describe(void* source, unsigned from, unsigned to) {
  const auto memory = [](unsigned node) {
    return is_gpu(node) ? starpu_memory_node_get_devid(node) : -1;
  };
  return {memory(from), memory(to), bytes_in(source), now(), 0};
}

class PooledSlabs final : public SlabInterface {
 public:
  explicit PooledSlabs(HostPool& host_pool) : host_pool_(host_pool) {
    copy_methods_.any_to_any = copy_and_wait;
    copy_methods_.ram_to_cuda_async = queue_copy<cudaMemcpyHostToDevice>;
    copy_methods_.cuda_to_ram_async = queue_copy<cudaMemcpyDeviceToHost>;
    copy_methods_.cuda_to_cuda_async = queue_copy<cudaMemcpyDeviceToDevice>;
    operations_.copy_methods = &copy_methods_;
    operations_.allocate_data_on_node = allocate;
    operations_.free_data_on_node = free;
    operations_.dontcache = 1;
    operations_.map_data = nullptr;
    // StarPU hands one handle's memory to another of equal footprint, which must be ours too.
    operations_.alloc_footprint = [](starpu_data_handle_t handle) {
      return starpu_hash_crc32c_be(starpu_variable_get_elemsize(handle), 1);
    };
  }

  ~PooledSlabs() override {
    const KeptGpu kept;
    device_pools_.clear();
    // Any call would otherwise give this thread a context on GPU 0.
    if (copying_gpu_ >= 0) cudaSetDevice(copying_gpu_);
    copies_.reset();
    host_pool_.unpin();
  }

  Buffer::Handle new_handle(int home_node, std::byte* address, std::size_t bytes) override {
    if (active_ != this) active_ = this;
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    starpu_variable_interface variable{STARPU_VARIABLE_INTERFACE_ID, number, number, 0, bytes};
    Buffer::Handle handle = nullptr;
    starpu_data_register(&handle, home_node, &variable, &operations_);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    return handle;
  }

 private:
  DevicePool& pool_of(unsigned node) {
    const std::scoped_lock lock(mutex_);
    return device_pools_.try_emplace(node, node).first->second;
  }

  /// Told that there is no room, StarPU would evict and try again for ever.
  std::byte* take_on_host(std::size_t bytes) const try {
    return host_pool_.take(bytes);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "convoy: out of main memory for a copy of %zu bytes\n", bytes);
    std::abort();
  }

  static starpu_ssize_t allocate(void* interface, unsigned node) {
    if (!is_gpu(node) && !is_host(node))
      return starpu_interface_variable_ops.allocate_data_on_node(interface, node);
    const std::size_t bytes = bytes_in(interface);
    std::byte* memory =
        is_gpu(node) ? active_->pool_of(node).take(bytes) : active_->take_on_host(bytes);
    if (memory == nullptr) return -ENOMEM;
    auto& variable = *static_cast<starpu_variable_interface*>(interface);
    variable.ptr = variable.dev_handle = reinterpret_cast<std::uintptr_t>(memory);
    return static_cast<starpu_ssize_t>(bytes);
  }

  static void free(void* interface, unsigned node) {
    if (is_gpu(node)) {
      active_->pool_of(node).give_back(address_in(interface), bytes_in(interface));
    } else if (is_host(node)) {
      active_->host_pool_.give_back(address_in(interface), bytes_in(interface));
    } else {
      starpu_interface_variable_ops.free_data_on_node(interface, node);
    }
    auto& variable = *static_cast<starpu_variable_interface*>(interface);
    variable.ptr = variable.dev_handle = 0;
  }

  template <cudaMemcpyKind Kind>
  static int queue_copy(void* source, unsigned from, void* target, unsigned to,
                        cudaStream_t stream) {
    const std::size_t bytes = bytes_in(source);
    int result = -EAGAIN;
    CopyWatch::time_on_stream(describe(source, from, to), stream, [&] {
      if (Kind == cudaMemcpyDeviceToDevice) {
        result = starpu_cuda_copy_async_sync(address_in(source), from, address_in(target), to,
                                             bytes, stream, Kind);
        return;
      }
      active_->copying_gpu_ = starpu_memory_node_get_devid(is_gpu(to) ? to : from);
      active_->host_pool_.pin_around(address_in(is_gpu(to) ? source : target));
      const cudaError_t status =
          active_->copies_->queue(address_in(target), address_in(source), bytes, Kind, stream);
      if (status != cudaSuccess) STARPU_CUDA_REPORT_ERROR(status);
    });
    starpu_interface_data_copy(from, to, bytes);
    return result;
  }

  /// Within main memory, or where STARPU_DISABLE_ASYNCHRONOUS_COPY is set.
  static int copy_and_wait(void* source, unsigned from, void* target, unsigned to, void* channel) {
    const Copy copy = describe(source, from, to);
    const int result =
        starpu_interface_variable_ops.copy_methods->any_to_any(source, from, target, to, channel);
    if (!is_gpu(from) && !is_gpu(to)) return result;
    CopyWatch::note_ended(copy);
    count_gpu(&GpuCounts::host_waits);
    if (is_gpu(from) && is_gpu(to)) return result;
    count_gpu(is_gpu(to) ? &GpuCounts::bytes_to_device : &GpuCounts::bytes_from_device, copy.bytes);
    if (!is_pinned(address_in(is_gpu(to) ? source : target), copy.bytes))
      count_gpu(&GpuCounts::pageable_bytes, copy.bytes);
    return result;
  }

  /// StarPU's calls take no argument of ours, and one runtime at a time has GPUs.
  static inline PooledSlabs* active_ = nullptr;

  HostPool& host_pool_;
  starpu_data_copy_methods copy_methods_{};
  starpu_data_interface_ops operations_ = starpu_interface_variable_ops;
  std::unique_ptr<StagedCopies> copies_ = std::make_unique<StagedCopies>();
  std::atomic<int> copying_gpu_ = -1;
  std::mutex mutex_;
  std::map<unsigned, DevicePool> device_pools_;
};

}  // namespace

std::unique_ptr<SlabInterface> make_slab_interface(HostPool& host_pool) {
  return std::make_unique<PooledSlabs>(host_pool);
}

}  // namespace convoy::detail
