#pragma once

struct starpu_sched_policy;

namespace convoy::detail {

/// The StarPU scheduling policy named "convoy". Cores share one queue by priority, and sleep when
/// it is empty. A GPU task goes to the worker that would finish it first, by the calibrated
/// models and by where its data lies, and that data is prefetched.
starpu_sched_policy* convoy_scheduler();

/// After a task was submitted for this CPU worker alone, which StarPU keeps from the policy.
void wake_for_own_task(int worker);

}  // namespace convoy::detail
