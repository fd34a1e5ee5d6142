#include "bench/device_array.hpp"
#include "bench/runtime_peers.hpp"
#include "cli/stopwatch.hpp"

namespace convoy::bench {
namespace {

__global__ void run_tiny_task(Word* words, Operation operation, std::uint32_t target,
                              uint3 sources) {
  words[target] =
      result_of(operation, words[target], words[sources.x], words[sources.y], words[sources.z]);
}

}  // namespace

double run_as_bare_launches(const TinyGraph& graph) {
  constexpr int runs = 2;
  const DeviceArray<Word> words(graph.initial_words());
  const double seconds = cli::fastest_of(runs, [&] {
    for (const TinyTask& task : graph.tasks) {
      run_tiny_task<<<1, 1>>>(words.data(), task.operation, task.target,
                              make_uint3(task.sources[0], task.sources[1], task.sources[2]));
    }
    check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  });
  if (words.to_host() != graph.words_after(runs)) throw Error("the bare launches' result is wrong");
  return seconds;
}

}  // namespace convoy::bench
