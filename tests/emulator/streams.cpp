#include "streams.hpp"

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <utility>

#include "emulator.hpp"

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> pending = {};
  std::uint64_t done = 0;

  std::uint64_t end() const { return done + pending.size(); }

  void run_until(std::uint64_t position) {
    const int caller_device = std::exchange(emulator::current_device(), device);
    for (; done < position; ++done, pending.pop_front()) {
      try {
        if (!emulator::has_fault()) pending.front()();
      } catch (const emulator::Fault& fault) {
        emulator::note_fault(fault);
      }
    }
    emulator::current_device() = caller_device;
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::uint64_t position = 0;
  /// Set when the stream reaches it. Null for an event without timing.
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

namespace emulator {
namespace {

std::set<cudaStream_t> streams;

cudaStream_t new_stream() { return *streams.insert(new CUstream_st{current_device()}).first; }

CUstream_st& resolve(cudaStream_t stream) {
  static std::array<cudaStream_t, device_count> defaults{};
  if (stream != nullptr) return *stream;
  cudaStream_t& fallback = defaults.at(current_device());
  if (fallback == nullptr) fallback = new_stream();
  return *fallback;
}

bool is_pending(cudaEvent_t event) {
  return streams.contains(event->stream) && event->stream->done < event->position &&
         event->position <= event->stream->end();
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  resolve(stream).pending.push_back(std::move(work));
}

void finish(cudaStream_t stream) { resolve(stream).run_until(resolve(stream).end()); }

void finish_all_streams() {
  for (cudaStream_t stream : streams) {
    if (stream->device == current_device()) finish(stream);
  }
}

cudaError_t status() { return has_fault() ? cudaErrorLaunchFailure : cudaSuccess; }

}  // namespace emulator

using emulator::lock;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  const auto held = lock();
  *stream = emulator::new_stream();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto held = lock();
  emulator::finish(stream);
  emulator::streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto held = lock();
  emulator::finish(stream);
  return emulator::status();
}

cudaError_t cudaDeviceSynchronize() {
  const auto held = lock();
  emulator::finish_all_streams();
  return emulator::status();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st;
  if ((flags & cudaEventDisableTiming) == 0)
    (*event)->time = std::make_shared<std::chrono::steady_clock::time_point>();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto held = lock();
  event->stream = &emulator::resolve(stream);
  if (event->time)
    emulator::enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
  event->position = event->stream->end();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto held = lock();
  if (emulator::is_pending(event)) event->stream->run_until(event->position);
  return emulator::status();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto held = lock();
  // Often not yet, so that streams overtake one another.
  if (emulator::is_pending(event) && emulator::random()() % 3 != 0) return cudaErrorNotReady;
  return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t last) {
  const auto held = lock();
  if (!first->time || !last->time || first->stream == nullptr || last->stream == nullptr)
    return cudaErrorInvalidResourceHandle;
  if (emulator::is_pending(first) || emulator::is_pending(last)) return cudaErrorNotReady;
  *milliseconds = std::chrono::duration<float, std::milli>(*last->time - *first->time).count();
  return cudaSuccess;
}
