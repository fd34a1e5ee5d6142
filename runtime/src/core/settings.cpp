#include "core/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace convoy::detail {
namespace {

struct Knob {
  const char* name;
  std::int64_t Settings::* value;
  std::int64_t high;
  const char* meaning;
};

constexpr std::array knobs{
    Knob{"CONVOY_WINDOW", &Settings::window_tasks, 1 << 22,
         "tasks that are planned together; 8 times that when recording"},
    Knob{"CONVOY_BATCH_US", &Settings::batch_microseconds, 10'000'000,
         "longest batch for a core, in estimated microseconds"},
    Knob{"CONVOY_CUDA_BATCH_US", &Settings::cuda_batch_microseconds, 10'000'000,
         "longest batch for a GPU that keeps others waiting, in estimated microseconds"},
    Knob{"CONVOY_SLAB_KB", &Settings::slab_kib, 1 << 20,
         "KiB of small pieces that move to a GPU as one"},
    Knob{"CONVOY_TEMPORARY_MB", &Settings::temporary_mib, 1 << 24,
         "MiB of temporaries that running ahead may add to a serial run's"},
    Knob{"CONVOY_TRACE_TASKS", &Settings::traced_tasks, 1'000'000,
         "tasks that a trace lists one by one, for the task graph"},
};

struct StarpuVariable {
  const char* name;
  std::int64_t low;
  std::int64_t high;
  const char* meaning;
};

constexpr std::array starpu_variables{
    StarpuVariable{"STARPU_NCPU", -1, 4096, "CPU workers"},
    StarpuVariable{"STARPU_NCUDA", -1, 4096, "GPUs"},
    StarpuVariable{"STARPU_NWORKER_PER_CUDA", 1, 16, "StarPU workers on each GPU"},
    StarpuVariable{"STARPU_LIMIT_CUDA_MEM", 1, 1 << 24, "MiB to use on each GPU"},
    StarpuVariable{"STARPU_CALIBRATE", 0, 2, "1 refines the performance models, 2 restarts them"},
};

constexpr std::array<std::string_view, 3> device_names{"auto", "cpu", "cuda"};
constexpr std::array<std::string_view, 3> check_names{"0", "1", "once"};

std::string_view text_of(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// The first of `names` is the default.
template <class Enum>
Enum choice_variable(const char* name, const std::array<std::string_view, 3>& names) {
  const std::string_view text = text_of(name);
  const auto* found = text.empty() ? names.begin() : std::ranges::find(names, text);
  if (found == names.end()) {
    throw UsageError(std::string(name) + " is '" + std::string(text) + "'; it must be " +
                     std::string(names[0]) + ", " + std::string(names[1]) + " or " +
                     std::string(names[2]));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::optional<std::int64_t> integer_variable(const char* name, std::int64_t low,
                                             std::int64_t high) {
  const std::string text(text_of(name));
  if (text.empty()) return std::nullopt;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < low || value > high) {
    throw UsageError(std::string(name) + " is '" + text + "'; it must be a whole number from " +
                     std::to_string(low) + " to " + std::to_string(high));
  }
  return value;
}

Settings::Settings(const Options& options)
    : device(options.device.value_or(choice_variable<Device>("CONVOY_DEVICE", device_names))),
      fuse(options.fuse.value_or(integer_variable("CONVOY_FUSE", 0, 1).value_or(1) == 1)),
      learns_costs(integer_variable("CONVOY_LEARN", 0, 1).value_or(1) == 1),
      is_alone(options.is_alone),
      check(choice_variable<Check>("CONVOY_CHECK", check_names)),
      trace(options.trace.value_or(std::string(text_of("CONVOY_TRACE")))) {
  for (const Knob& knob : knobs) {
    this->*knob.value = integer_variable(knob.name, 1, knob.high).value_or(this->*knob.value);
  }
  for (const StarpuVariable& variable : starpu_variables) {
    integer_variable(variable.name, variable.low, variable.high);
  }
  if (const auto name = text_of("STARPU_SCHED"); !name.empty()) scheduler = name;
  if (const auto text = text_of("CONVOY_COSTS"); !text.empty()) {
    const std::optional<MachineCosts> given = parse_costs(text);
    if (!given) {
      throw UsageError(
          "CONVOY_COSTS is '" + std::string(text) +
          "'; it must be h100, or any of these with figures above 0: " + detail::describe(costs));
    }
    costs = *given;
    has_costs = true;
  }
}

void Settings::fit_to(const Machine& machine) {
  // Planning is fastest within the cache, but a GPU wants whole levels.
  if (window_tasks == 0) window_tasks = machine.gpus > 0 ? 65536 : 8192;
  if (temporary_mib == 0) {
    temporary_mib = std::max<std::int64_t>(16 + 16LL * machine.cpu_workers,
                                           static_cast<std::int64_t>(machine.gpu_memory >> 24U));
  }
  if (machine.gpus > 0) {
    // A task whose operands lie in a dozen slabs must still fit.
    const auto most = static_cast<std::int64_t>(cuda_batch_capacity(machine) / 32 / 1024);
    slab_kib = std::clamp<std::int64_t>(most, 1, slab_kib);
  }
}

std::vector<Setting> Settings::describe() const {
  std::vector<Setting> all{
      {"CONVOY_DEVICE", std::string(device_names.at(static_cast<std::size_t>(device))),
       "where tasks run: auto, cpu or cuda"},
      {"CONVOY_FUSE", fuse ? "1" : "0", "0 gives each task its own StarPU task"},
      {"CONVOY_LEARN", learns_costs ? "1" : "0",
       "0 plans by the stated costs, never measured ones"},
      {"CONVOY_CHECK", std::string(check_names.at(static_cast<std::size_t>(check))),
       "1 checks that each task keeps to what it declares; once calls no body twice"},
  };
  for (const Knob& knob : knobs) {
    all.push_back({knob.name, std::to_string(this->*knob.value), knob.meaning});
  }
  all.push_back({"CONVOY_COSTS", has_costs ? detail::describe(costs) : "",
                 "what work costs on a core and on a GPU; calibrated if unset"});
  all.push_back({"CONVOY_TRACE", trace, "the file that a trace is written to"});
  all.push_back({"STARPU_SCHED", scheduler, "the scheduling policy: convoy, or one of StarPU's"});
  for (const StarpuVariable& variable : starpu_variables) {
    all.push_back({variable.name, std::string(text_of(variable.name)), variable.meaning});
  }
  return all;
}

std::size_t cuda_batch_capacity(const Machine& machine) {
  if (machine.gpus == 0) return 0;
  return machine.gpu_memory / static_cast<std::size_t>(2 * machine.cuda_workers / machine.gpus);
}

}  // namespace convoy::detail
