// Runs on a GPU where there is one and it pays, or with CONVOY_DEVICE=cuda, and otherwise on cores.
#include <cstdio>

#include "scale.hpp"

int main() {
  convoy::Runtime runtime;
  std::vector<float> values(1 << 20, 3);
  {
    const auto x = runtime.wrap("x", std::span(values), convoy::Layout(4096, {256}));
    for (std::size_t i = 0; i < x.size(); ++i) runtime.submit<Scale>(x[i], 2.0F);
    runtime.wait();
  }  // The vector is the program's own again.
  std::printf("%lu tasks, %lu on a GPU\n", runtime.statistics().tasks,
              runtime.statistics().cuda_tasks);
  return values == std::vector<float>(values.size(), 6) ? 0 : 1;
}
