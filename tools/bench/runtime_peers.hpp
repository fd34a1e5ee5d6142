// The tiny graphs on other runtimes. Each checks its result, and returns seconds.
#pragma once

#include <optional>

#include "bench/tiny_graphs.hpp"

namespace convoy::bench {

/// A handle for each piece and a StarPU task for each task, with StarPU's own dependencies, under
/// the faster of its schedulers lws and eager. Registering the handles is not counted.
double run_on_plain_starpu(const TinyGraph& graph, int workers);

struct FlowGraphSeconds {
  double first_run;  // With finding the edges and building the graph.
  double replay;
};

/// Nothing in a build without oneTBB.
std::optional<FlowGraphSeconds> run_on_flow_graph(const TinyGraph& graph, int workers);

/// A kernel launch for each task on one stream, with no runtime at all. Needs a GPU.
double run_as_bare_launches(const TinyGraph& graph);

}  // namespace convoy::bench
