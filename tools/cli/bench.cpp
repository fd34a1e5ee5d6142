#include "bench/benchmarks.hpp"
#include "cli/commands.hpp"

namespace convoy::cli {

void add_bench(Command program) {
  const Command bench = program.add("bench", "Measure the runtime", "convoy bench overhead");
  struct Arguments {
    std::int64_t overhead_tasks = 1 << 20;
    std::int64_t stream_tasks = 100'000'000;
    int side = 50;
    int workload = 0;
    int percent = 100;
  };
  auto& given = bench.keep<Arguments>();

  const Command overhead =
      bench.add("overhead", "The cost of a task, beside plain StarPU and oneTBB",
                "convoy bench overhead --json");
  overhead.option("--tasks", given.overhead_tasks, "Tasks in each graph").within(1e3, 1e8);
  overhead.starts_runtimes([&](const Options& options, Report& report) {
    bench_overhead(options, given.overhead_tasks, report);
  });

  const Command stream = bench.add("stream", "Memory while tasks stream through",
                                   "convoy bench stream --tasks 1000000");
  stream.option("--tasks", given.stream_tasks, "Tasks to submit").within(1e3, 1e12);
  stream.computes(
      [&](Runtime& runtime, Report& report) { bench_stream(runtime, given.stream_tasks, report); });

  const auto add_on_grid = [&](const std::string& name, const char* help,
                               decltype(&bench_ranks) body) {
    const Command command = bench.add(name, help, "mpirun -np 4 convoy bench " + name);
    command.option("--side", given.side, "The grid's side").within(2, 1000);
    command.computes(
        [&given, body](Runtime& runtime, Report& report) { body(runtime, given.side, report); });
  };
  add_on_grid("ranks", "Each rank's share of a 3-D solve", bench_ranks);
  add_on_grid("exchange", "The balance, bytes and time of products on ranks", bench_exchange);

  struct Corpus {
    int documents = 30'000;
    int words = 10'000;
    int topics = 1000;
  };
  auto& corpus = bench.keep<Corpus>();
  const Command sweeps = bench.add("sweeps", "A sweep of a topic model on generated documents",
                                   "mpirun -np 4 convoy bench sweeps");
  sweeps.option("--documents", corpus.documents, "Of 332 tokens on average").within(1, 1e9);
  sweeps.option("--words", corpus.words, "In the vocabulary").within(2, 1e8);
  sweeps.option("--topics", corpus.topics, "Up to 65535");
  sweeps.computes([&](Runtime& runtime, Report& report) {
    bench_topic_sweeps(runtime, corpus.documents, corpus.words, corpus.topics, report);
  });

  const Command shares = bench.add("shares", "Each rank's time, memory and bytes in a workload",
                                   "mpirun -np 4 convoy bench shares sddmm");
  const std::vector<std::string> workloads{"sddmm", "lda", "gbdt"};
  shares.choice<int>("WORKLOAD", given.workload, workloads, "Which one").required();
  shares.option("--percent", given.percent, "Of the standard size").within(1, 1e4);
  shares.computes([&given, workloads](Runtime& runtime, Report& report) {
    bench_shares(runtime, workloads[given.workload], given.percent, report);
  });
}

}  // namespace convoy::cli
