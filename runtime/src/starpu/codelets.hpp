// A StarPU codelet and performance model for each task kind, and one for its batches with others.
#pragma once

#include <map>
#include <memory>

#include "starpu/job.hpp"

struct starpu_codelet;

namespace convoy::detail {

/// Must outlive the Session, since StarPU saves the models when it shuts down.
class Codelets {
 public:
  Codelets();
  ~Codelets();

  /// Its StarPU task must have a Job as its argument.
  starpu_codelet* of(const Batch& batch);

 private:
  struct Entry;
  std::map<std::pair<const KindInfo*, bool>, std::unique_ptr<Entry>> entries_;
};

/// On the calling thread. `interfaces` are StarPU's, and may be null if the job has no handles.
void run_job_on_core(const Job& job, void** interfaces);

/// Null for a task that is no GPU batch, such as a program's own.
const Job* gpu_job_of(const starpu_task& task);

}  // namespace convoy::detail
