// StarPU, from starpu_init to starpu_shutdown.
#pragma once

#include <memory>
#include <optional>

#include "convoy/aggregation.hpp"
#include "core/settings.hpp"
#include "mpi/binding.hpp"
#include "starpu/home.hpp"

namespace convoy {
class KeptGpu;
}

namespace convoy::detail {

class Session {
 public:
  /// Fills in the settings' costs, if there is a GPU and they were not given.
  Session(Settings& settings, const Binding& binding);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Machine& machine() const { return machine_; }

  /// Pause the workers whenever no batch is in flight, and resume them before anything is asked of
  /// StarPU.
  void pause();
  void resume();

 private:
  void start(const Settings& settings, const Binding& binding);

  std::unique_ptr<KeptGpu> callers_gpu_;
  std::optional<Home> home_;
  Machine machine_;
  bool has_lingering_worker_ = false;
};

}  // namespace convoy::detail
