// The benchmarks of `convoy bench`, which need no peers but StarPU and oneTBB.
#pragma once

#include "cli/figures.hpp"

namespace convoy::cli {

void bench_overhead(const Options& options, std::int64_t tasks, Report& report);
void bench_stream(Runtime& runtime, std::int64_t tasks, Report& report);
void bench_ranks(Runtime& runtime, int side, Report& report);
void bench_exchange(Runtime& runtime, int side, Report& report);
void bench_shares(Runtime& runtime, const std::string& workload, int percent, Report& report);
void bench_topic_sweeps(Runtime& runtime, int documents, int words, int topics, Report& report);

}  // namespace convoy::cli
