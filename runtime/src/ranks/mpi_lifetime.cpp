#include "ranks/mpi_lifetime.hpp"

#include <mpi.h>

#include <atomic>
#include <cstdlib>
#include <limits>
#include <string>
#include <utility>

#include "convoy/error.hpp"
#include "ranks/request.hpp"

namespace convoy::detail {
namespace {

constexpr int nobody = std::numeric_limits<int>::max();

bool is_ours = false;
MPI_Comm roll = {};
int first_exiting = nobody;
std::atomic<const MpiUse*> use = nullptr;

/// A rank that exits answers only once, so the first such answer stands.
void call_roll(bool exits) {
  if (first_exiting != nobody) return;
  if (exits) MPI_Comm_rank(roll, &first_exiting);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first_exiting, 1, MPI_INT, MPI_MIN, roll, &request);
  finish(request);
}

void end_mpi() {
  if (!is_ours) return;
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized != 0) return;
  if (const MpiUse* living = use; living != nullptr && !living->leave()) return;
  call_roll(true);
  MPI_Finalize();
}

/// Runs after the destructors of the program's globals, one of which may end the Runtime.
[[gnu::destructor]] void end_mpi_at_last() { end_mpi(); }

}  // namespace

void start_mpi() {
  // StarPU-MPI's progress thread polls, and would otherwise take half of a core that it shares.
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_dup(MPI_COMM_WORLD, &roll);
  is_ours = true;
  // Where it can, MPI ends before the exit handlers of its own libraries run.
  std::atexit([] {
    if (use == nullptr) end_mpi();
  });
}

void check_no_rank_exits() {
  if (!is_ours) return;
  call_roll(false);
  if (first_exiting == nobody) return;
  throw UsageError("a Runtime needs all ranks, but rank " + std::to_string(first_exiting) +
                   " has exited");
}

MpiUse::MpiUse(std::function<bool()> leave) : leave_(std::move(leave)) { use = this; }
MpiUse::~MpiUse() { use = nullptr; }

}  // namespace convoy::detail
