#include "bench/benchmarks.hpp"
#include "bench/tiny_graphs.hpp"

namespace convoy::cli {

void bench_stream(Runtime& runtime, std::int64_t tasks, Report& report) {
  constexpr int stages = 10;
  const bench::TinyGraph graph =
      bench::random_graph(std::min<std::int64_t>(tasks / stages, 250'000));
  const auto runs_in_stage = static_cast<int>(tasks / stages / std::ssize(graph.tasks));
  bench::TinyProgram program(runtime, graph);

  report.line(
      fmt::format("A random graph's tasks, submitted over and over with no wait.\n\n{:>12} {:>9}",
                  "tasks", "peak MiB"));
  const Stopwatch streaming;
  for (int stage = 1; stage <= stages; ++stage) {
    for (int run = 0; run < runs_in_stage; ++run) program.submit();
    if (stage == stages) runtime.wait();
    report.line(
        fmt::format("{:>12} {:>9.1f}", graph.tasks.size() * runs_in_stage * stage, peak_mib()));
    if (stage == 1) report.set("peak_mib/after_a_tenth", peak_mib());
  }
  const double seconds = streaming.seconds();
  report.set("peak_mib/at_the_end", peak_mib());
  report.set("seconds/stream", seconds);
  program.check(runs_in_stage * stages);
  report.line(fmt::format("\n{:.1f} s; the result is checked.", seconds));
}

}  // namespace convoy::cli
