// Work on a stream runs as late as CUDA allows: only when something asks for its result.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace emulator {

/// These need the lock. A null stream is the current device's default one.
void enqueue(cudaStream_t stream, std::function<void()> work);
void finish(cudaStream_t stream);
void finish_all_streams();

/// What a query returns: a fault is sticky.
cudaError_t status();

}  // namespace emulator
