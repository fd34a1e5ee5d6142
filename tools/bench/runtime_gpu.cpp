#include "bench/runtime_gpu.hpp"

#include "bench/comparisons.hpp"
#include "bench/runtime_peers.hpp"

namespace convoy::bench {

void compare_with_launches(int tasks, cli::Report& report) {
  constexpr int repeats = 3;
  const TinyGraph graph = random_graph(tasks);
  double first_run = 0;
  double replay = 0;
  {
    Runtime runtime({.device = Device::cuda});
    TinyProgram program(runtime, graph);
    first_run = cli::fastest_of(repeats, [&] {
      program.submit();
      runtime.wait();
    });
    const Graph recorded = runtime.record([&] { program.submit(); });
    replay = cli::fastest_of(repeats, [&] {
      runtime.run(recorded);
      runtime.wait();
    });
    program.check(2 * repeats);
    report.count(runtime);
  }
  const double bare = run_as_bare_launches(graph);
  for (const auto& [name, seconds] :
       {std::pair{"launch_each", bare}, {"planned", first_run}, {"replay", replay}}) {
    report.line(fmt::format("{:<12}{:>8.1f} ns a task", name, seconds * 1e9 / tasks));
    keep(report, fmt::format("nanoseconds_per_task/{}", name), seconds * 1e9 / tasks);
  }
  conclude(report, "planned against a launch each", bare / first_run);
  conclude(report, "replay against a launch each", bare / replay);
}

void time_round_trips(int mib, cli::Report& report) {
  Runtime runtime({.device = Device::cuda});
  report.count(runtime);
  const auto time = [&](const char* name, int in_a_row, const std::function<void()>& trip) {
    const double seconds = cli::fastest_of(5, [&] {
      for (int turn = 0; turn < in_a_row; ++turn) trip();
    });
    report.line(fmt::format("{:<28}{:>10.1f} us", name, 1e6 * seconds / in_a_row));
    keep(report, fmt::format("microseconds/{}", name), 1e6 * seconds / in_a_row);
  };

  const auto word = runtime.collection<Word>("word", Layout(1, {1}));
  Word expected = 0;
  const auto submit = [&] { runtime.submit<Advance>(word[0]); };
  const auto check = [](Word found, Word wanted) {
    if (found != wanted) throw Error("a round trip's result is wrong");
  };
  const Graph recorded = runtime.record(submit);
  time("a task and a wait", 200, [&] {
    submit();
    runtime.wait();
    expected = mix(expected, 0);
  });
  time("a replay and a wait", 200, [&] {
    runtime.run(recorded);
    runtime.wait();
    expected = mix(expected, 0);
  });
  time("a task and inspect", 200, [&] {
    submit();
    expected = mix(expected, 0);
    runtime.inspect(word[0], [&](View<const Word> view) { check(view[0], expected); });
  });
  time("modify, a task and inspect", 200, [&] {
    runtime.modify(word[0], [](View<Word> view) { view[0] = 1; });
    submit();
    runtime.inspect(word[0], [&](View<const Word> view) { check(view[0], mix(1, 0)); });
  });

  std::vector<Word> array((std::size_t{1} << 20U) / sizeof(Word) * mib);
  time("a wrapped array", 1, [&] {
    expected = mix(array[0], 0);
    {
      const auto wrapped = runtime.wrap("array", std::span(array), Layout(1, {std::ssize(array)}));
      runtime.submit<Advance>(wrapped[0]);
    }
    check(array[0], expected);
  });
}

}  // namespace convoy::bench
