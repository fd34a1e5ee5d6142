// GPU memory for the peers, which run outside Convoy.
#pragma once

#include <cuda_runtime_api.h>

#include <span>
#include <string>
#include <vector>

#include "convoy/error.hpp"

namespace convoy::bench {

inline void check_cuda(int status, const char* call) {
  if (status != 0) throw Error(std::string(call) + " failed with status " + std::to_string(status));
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::span<const T> values) : size_(values.size()) {
    check_cuda(cudaMalloc(&data_, values.size_bytes()), "cudaMalloc");
    check_cuda(cudaMemcpy(data_, values.data(), values.size_bytes(), cudaMemcpyHostToDevice),
               "cudaMemcpy");
  }
  ~DeviceArray() { cudaFree(data_); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  T* data() const { return static_cast<T*>(data_); }

  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check_cuda(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost),
               "cudaMemcpy");
    return values;
  }

 private:
  void* data_ = nullptr;
  std::size_t size_;
};

}  // namespace convoy::bench
