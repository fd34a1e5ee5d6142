#include "streams.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "counts.hpp"
#include "emulator.hpp"

namespace emulator {

/// One recording of an event. A stream that waits for it is not touched by the next.
struct Mark {
  cudaStream_t stream;
  std::uint64_t position;  // Of the operations up to and with its own.
  bool is_reached = false;
  Past past = {};
  std::chrono::steady_clock::time_point time = {};
};

struct Operation {
  std::function<void()> work;
  std::shared_ptr<const Mark> awaited;
};

}  // namespace emulator

struct CUstream_st {
  int device;
  std::deque<emulator::Operation> pending = {};
  std::uint64_t done = 0;
  emulator::Past past = {};
  bool is_dropped = false;

  std::uint64_t end() const { return done + pending.size(); }

  void run_next() {
    const emulator::Operation next = std::move(pending.front());
    pending.pop_front();
    ++done;
    const int caller_device = std::exchange(emulator::current_device(), device);
    emulator::Past* const caller_past = std::exchange(emulator::running_past, &past);
    if (next.awaited) past.insert(next.awaited->past.begin(), next.awaited->past.end());
    try {
      if (next.work) next.work();
    } catch (const emulator::Fault& fault) {
      emulator::note_fault(fault);
    }
    emulator::running_past = caller_past;
    emulator::current_device() = caller_device;
  }
};

struct CUevent_st {
  bool is_timed;
  std::shared_ptr<emulator::Mark> mark = nullptr;
};

namespace emulator {
namespace {

std::vector<cudaStream_t> streams;
std::map<int, cudaStream_t> default_streams;

cudaStream_t new_stream() { return streams.emplace_back(new CUstream_st{current_device()}); }

CUstream_st& resolve(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) {
    cudaStream_t& fallback = default_streams[current_device()];
    stream = fallback = fallback != nullptr ? fallback : new_stream();
  }
  if (stream->is_dropped) note_fault(Fault("a stream was used after its device was reset"));
  return *stream;
}

bool is_pending(const Mark* mark) {
  return mark != nullptr && !mark->is_reached && !resolve(mark->stream).is_dropped;
}

struct Demand {
  cudaStream_t stream;
  std::uint64_t position;
};

/// Runs what is demanded, and what that waits for.
void meet(std::vector<Demand> unread) {
  std::vector<Demand> demands;
  while (!unread.empty()) {
    auto [stream, position] = unread.back();
    unread.pop_back();
    auto known = std::ranges::find(demands, stream, &Demand::stream);
    if (known == demands.end()) known = demands.insert(known, {stream, stream->done});
    for (; known->position < position; ++known->position) {
      const Mark* mark = stream->pending[known->position - stream->done].awaited.get();
      if (is_pending(mark)) unread.push_back({mark->stream, mark->position});
    }
  }
  const auto is_met = [](const Demand& demand) { return demand.stream->done >= demand.position; };
  for (std::erase_if(demands, is_met); !demands.empty(); std::erase_if(demands, is_met)) {
    const Demand& demand = demands[random()() % demands.size()];
    for (auto turns = 1U << random()() % 6; turns > 0 && !is_met(demand); --turns) {
      if (is_pending(demand.stream->pending.front().awaited.get())) break;
      demand.stream->run_next();
    }
  }
}

cudaError_t reach(cudaEvent_t event) {
  if (is_pending(event->mark.get())) meet({{event->mark->stream, event->mark->position}});
  return status();
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const auto unless_faulted = [work = std::move(work)] {
    if (!has_fault()) work();
  };
  resolve(stream).pending.push_back({unless_faulted, nullptr});
}

void finish(cudaStream_t stream) { meet({{&resolve(stream), resolve(stream).end()}}); }

void finish_all_streams() {
  std::vector<Demand> demands;
  for (cudaStream_t stream : streams) {
    if (stream->device == current_device()) demands.push_back({stream, stream->end()});
  }
  meet(std::move(demands));
}

int device_of_stream(cudaStream_t stream) { return resolve(stream).device; }

void drop_streams_of(int device) {
  default_streams.erase(device);
  for (cudaStream_t stream : streams) {
    if (stream->device != device) continue;
    stream->pending.clear();
    stream->is_dropped = true;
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

/// A priority is only a hint, so it changes no order here.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto held = lock();
  emulator::finish(stream);
  if (stream->is_dropped) return cudaErrorInvalidResourceHandle;
  std::erase(emulator::streams, stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto held = lock();
  ++emulator::counts().blocking_calls;
  emulator::finish(stream);
  return emulator::status();
}

cudaError_t cudaDeviceSynchronize() {
  const auto held = lock();
  ++emulator::counts().blocking_calls;
  emulator::finish_all_streams();
  return emulator::status();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  const auto held = lock();
  emulator::resolve(stream).pending.push_back({nullptr, event->mark});
  return emulator::status();
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  const auto held = lock();
  emulator::enqueue(stream, [=] { function(argument); });
  return emulator::status();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{(flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto held = lock();
  CUstream_st& queue = emulator::resolve(stream);
  event->mark = std::make_shared<emulator::Mark>(emulator::Mark{&queue, queue.end() + 1});
  const auto note_reached = [mark = event->mark] {
    mark->is_reached = true;
    mark->past = *emulator::running_past;
    mark->time = std::chrono::steady_clock::now();
  };
  queue.pending.push_back({note_reached, nullptr});
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto held = lock();
  ++emulator::counts().blocking_calls;
  return emulator::reach(event);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto held = lock();
  // Often not yet, so that streams overtake one another.
  if (emulator::is_pending(event->mark.get()) && emulator::random()() % 3 != 0)
    return cudaErrorNotReady;
  return emulator::reach(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t first, cudaEvent_t last) {
  const auto held = lock();
  if (!first->is_timed || !last->is_timed || !first->mark || !last->mark)
    return cudaErrorInvalidResourceHandle;
  if (!first->mark->is_reached || !last->mark->is_reached) return cudaErrorNotReady;
  *milliseconds =
      std::chrono::duration<float, std::milli>(last->mark->time - first->mark->time).count();
  return cudaSuccess;
}
