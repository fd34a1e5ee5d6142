// The CONVOY_* variables, and the STARPU_* ones that matter most.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "convoy/runtime.hpp"
#include "core/cost_model.hpp"

namespace convoy::detail {

/// The values of CONVOY_CHECK.
enum class Check : std::uint8_t { off, full, once };

struct Settings {
  Device device = Device::automatic;
  bool fuse = true;
  bool learns_costs = true;
  bool is_alone = false;
  Check check = Check::off;
  std::int64_t window_tasks = 0;  // Zero until it is fitted to the machine.
  std::int64_t batch_microseconds = 300;
  std::int64_t cuda_batch_microseconds = 1000;
  std::int64_t slab_kib = 4096;
  std::int64_t temporary_mib = 0;  // Likewise.
  std::string scheduler = "convoy";
  std::string trace;
  std::int64_t traced_tasks = 1000;
  MachineCosts costs;
  bool has_costs = false;  // They were given, or calibrated.

  /// Reads the environment, over which `options` wins. Throws UsageError on a bad value.
  explicit Settings(const Options& options);

  void fit_to(const Machine& machine);
  std::size_t temporary_bytes() const { return static_cast<std::size_t>(temporary_mib) << 20U; }
  double batch_seconds() const { return static_cast<double>(batch_microseconds) * 1e-6; }
  /// Work is not shared among the cores in smaller parts.
  double min_batch_seconds() const { return batch_seconds() / 6; }
  /// A baseline, a trace and a plan that must repeat need every batch to go through StarPU.
  bool lets_caller_run() const {
    return fuse && learns_costs && scheduler == "convoy" && trace.empty();
  }
  std::vector<Setting> describe() const;
};

/// The whole number in variable `name`, if it is set. Throws UsageError if it is out of range.
std::optional<std::int64_t> integer_variable(const char* name, std::int64_t low, std::int64_t high);

/// The most GPU memory that one batch may need. StarPU hangs on a task that cannot fit, and keeps
/// two in flight for each worker.
std::size_t cuda_batch_capacity(const Machine& machine);

}  // namespace convoy::detail
