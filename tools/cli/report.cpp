#include "cli/report.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace convoy::cli {

void Report::print_line(const std::string& text) const {
  if (json_) return;
  fmt::print("{}\n", text);
  std::fflush(stdout);
}

void Report::count(const Runtime& runtime) {
  const Statistics statistics = runtime.statistics();
  counts_.tasks += statistics.tasks;
  counts_.batches += statistics.batches;
  counts_.cuda_tasks += statistics.cuda_tasks;
  counts_.launches += statistics.launches;
  ranks_ = runtime.ranks();
}

void Report::finish() const {
  if (json_) {
    using Json = nlohmann::ordered_json;
    Json object{{"tasks", counts_.tasks},
                {"batches", counts_.batches},
                {"cuda_tasks", counts_.cuda_tasks},
                {"launches", counts_.launches},
                {"ranks", ranks_},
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
