#include "waiting_cores.hpp"

#include <cstdlib>

namespace convoy::petsc {
namespace {

cpu_set_t present_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

struct Loan {
  explicit Loan(const cpu_set_t& cores) { sched_setaffinity(0, sizeof cores, &cores); }
  ~Loan() { sched_setaffinity(0, sizeof before, &before); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  cpu_set_t before = present_cores();
};

}  // namespace

WaitingCores::WaitingCores(MPI_Comm communicator) : cores_(present_cores()) {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Allreduce(MPI_IN_PLACE, &cores_, sizeof cores_, MPI_BYTE, MPI_BOR, host);
  const bool is_one_host = size_of(host) == size_of(communicator);
  MPI_Comm_free(&host);

  const Loan loan(cores_);
  const cpu_set_t granted = present_cores();  // A cgroup may hold a rank to its own.
  are_all_ = is_one_host && CPU_EQUAL(&granted, &cores_) &&
             std::getenv("OMP_NUM_THREADS") == nullptr && std::getenv("STARPU_NCPU") == nullptr;
}

void WaitingCores::lend_to(const std::function<void()>& work) const {
  const Loan loan(cores_);
  work();
}

}  // namespace convoy::petsc
