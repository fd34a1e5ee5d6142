#include "cli/report.hpp"

#include <sys/resource.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "rank_pieces.hpp"

namespace convoy::cli {

void Report::set(std::string path, const Value& value) {
  values_.emplace_back(std::move(path), value);
}

void Report::print_line(const std::string& text) {
  if (!json_) waiting_lines_ += text + "\n";
  print_waiting_lines();
}

void Report::print_waiting_lines() {
  if (rank_ != 0) return;
  fmt::print("{}", std::exchange(waiting_lines_, {}));
  std::fflush(stdout);
}

const Statistics& Report::count(Runtime& runtime) {
  for (const Statistics& statistics : from_all_ranks(runtime, runtime.statistics())) {
    counts_.tasks += statistics.tasks;
    counts_.batches += statistics.batches;
    counts_.cuda_tasks += statistics.cuda_tasks;
    counts_.launches += statistics.launches;
    counts_.messages += statistics.messages;
    counts_.bytes_sent += statistics.bytes_sent;
  }
  rank_ = runtime.rank();
  ranks_ = runtime.ranks();
  print_waiting_lines();
  return counts_;
}

std::int64_t sum_over_ranks(Runtime& runtime, std::int64_t own) {
  return offsets_over_ranks(runtime, own).back();
}

void report_runtime(Runtime& runtime, Report& report) {
  const Statistics counts = report.count(runtime);
  report.line("runtime    {} tasks in {} batches, {} on a GPU; {}", counts.tasks, counts.batches,
              counts.cuda_tasks, describe_workers(runtime.machine()));
  if (runtime.ranks() > 1) {
    report.line("ranks      {}, which sent {:.1f} MiB in {} messages", runtime.ranks(),
                static_cast<double>(counts.bytes_sent) / (1 << 20), counts.messages);
  }
}

void compute(const CommonArguments& common, const std::function<void(Runtime&, Report&)>& work) {
  Report report(common.json);
  Runtime runtime(common.runtime);
  runtime.together([&] { work(runtime, report); });
  report_runtime(runtime, report);
  report.finish();
}

std::function<void(const std::string&)> warnings_of(const Runtime& runtime) {
  return [is_first = runtime.rank() == 0](const std::string& message) {
    if (is_first) fmt::print(stderr, "convoy: warning: {}\n", message);
  };
}

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void Report::finish() {
  if (json_ && rank_ == 0) {
    using Json = nlohmann::ordered_json;
    Json object{{"tasks", counts_.tasks},
                {"batches", counts_.batches},
                {"cuda_tasks", counts_.cuda_tasks},
                {"launches", counts_.launches},
                {"ranks", ranks_},
                {"messages", counts_.messages},
                {"bytes_sent", counts_.bytes_sent},
                {"seconds", {{"read", 0.0}, {"total", total_.seconds()}}}};
    for (const auto& [path, value] : values_) {
      Json& place = object[Json::json_pointer("/" + path)];
      std::visit([&](const auto& plain) { place = plain; }, value);
    }
    fmt::print("{}\n", object.dump(2, ' ', false, Json::error_handler_t::replace));
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw Error("cannot write to standard output");
}

std::string describe_workers(const Machine& machine) {
  const auto counted = [](int count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  return counted(machine.cpu_workers, "CPU worker") + ", " + counted(machine.gpus, "GPU");
}

}  // namespace convoy::cli
