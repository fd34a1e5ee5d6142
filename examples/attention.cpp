// Attention within a sliding window, in bf16 and with four heads, as a graph that is replayed.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "convoy/sparse_plan.hpp"

using namespace convoy;

int main() {
  constexpr int tokens = 512;
  constexpr int window = 64;
  constexpr int heads = 4;
  constexpr int depth = 32;
  CsrMatrix<float> mask{tokens, tokens, {0}, {}, {}};
  for (int token = 0; token < tokens; ++token) {
    for (int seen = std::max(token - window + 1, 0); seen <= token; ++seen)
      mask.columns.push_back(seen);
    mask.row_starts.push_back(std::ssize(mask.columns));
  }
  std::vector<Bf16> x(tokens * heads * depth);
  for (std::size_t at = 0; at < x.size(); ++at) x[at] = to_bf16(std::sin(static_cast<float>(at)));
  std::vector<Bf16> y(x.size());

  Runtime runtime({.is_alone = true});
  const SparsePlan plan(runtime, mask);
  const DenseInput input{x.data(), tokens, depth, heads};
  const DenseOutput output{y.data(), tokens, depth, heads};
  const Attention attention{input, input, input, output, 1 / std::sqrt(depth)};
  plan.run(attention);
  const std::vector<Bf16> once = y;

  {
    const BoundOperation bound = plan.bind(attention);
    const Graph graph = runtime.record([&] { bound.submit(); });
    for (int step = 0; step < 10; ++step) runtime.run(graph);
  }
  // The first token sees only itself.
  std::printf("%g gives %g, and %g in a replay\n", to_float(x[1]), to_float(once[1]),
              to_float(y[1]));
  return once[1] == x[1] && y[1] == x[1] ? 0 : 1;
}
