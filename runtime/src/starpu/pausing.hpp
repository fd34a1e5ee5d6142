// Idle StarPU workers spin, which halves the speed of serial work beside them, so they are paused.
#pragma once

namespace convoy::detail {

void pause_workers();
/// Waking a GPU's worker takes longer than a short kernel. So that worker does the pausing, in
/// `pause_workers_if_due`, unless more work comes first.
void pause_workers_soon();
void pause_workers_if_due();
void resume_workers();
/// For good: `resume_workers` does not undo it.
void halt_workers();

}  // namespace convoy::detail
