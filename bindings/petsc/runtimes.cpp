#include "runtimes.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <thread>

#include "convoy/hosted_solver.hpp"

namespace convoy::petsc {
namespace {

struct OnRanks {
  explicit OnRanks(MPI_Comm communicator) : runtime({.communicator = MPI_Comm_c2f(communicator)}) {
    MPI_Comm_group(communicator, &ranks);
  }
  ~OnRanks() { MPI_Group_free(&ranks); }
  OnRanks(const OnRanks&) = delete;
  OnRanks& operator=(const OnRanks&) = delete;

  bool has_ranks_of(MPI_Comm communicator) const {
    MPI_Group others = MPI_GROUP_NULL;
    int likeness = MPI_UNEQUAL;
    MPI_Comm_group(communicator, &others);
    MPI_Group_compare(ranks, others, &likeness);
    MPI_Group_free(&others);
    return likeness == MPI_IDENT;
  }

  Runtime runtime;
  MPI_Group ranks = MPI_GROUP_NULL;
};

std::weak_ptr<OnRanks> distributed;

/// As the launcher tells it, since asking MPI would involve the other ranks.
long ranks_on_host() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) {
    if (const char* count = std::getenv(name)) return std::max(1L, std::strtol(count, nullptr, 10));
  }
  return size_of(MPI_COMM_WORLD);
}

bool holds_on_any(MPI_Comm communicator, bool condition) {
  int any = condition ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, communicator);
  return any != 0;
}

}  // namespace

std::shared_ptr<Runtime> runtime_on(MPI_Comm communicator) {
  std::shared_ptr<OnRanks> living = distributed.lock();
  if (living && living->has_ranks_of(communicator)) return {living, &living->runtime};
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (holds_on_any(communicator, level < MPI_THREAD_MULTIPLE))
    throw UsageError("MPI lacks MPI_THREAD_MULTIPLE; load libconvoy_petsc.so with LD_PRELOAD");
  if (holds_on_any(communicator, living != nullptr))
    throw UsageError("a factor on another set of ranks is distributed");
  share_runtime(nullptr);  // One with a GPU would not yield its workers.
  distributed = living = std::make_shared<OnRanks>(communicator);
  return {living, &living->runtime};
}

std::shared_ptr<Runtime> runtime_alone(bool do_others_wait) {
  if (do_others_wait) return shared_runtime();
  // It must stay set, since the workers start only when they are needed.
  const long share = std::max(1L, std::thread::hardware_concurrency() / ranks_on_host());
  setenv("OMP_NUM_THREADS", std::to_string(share).c_str(), 0);
  Options options{.is_alone = true};
  if (std::getenv("CONVOY_DEVICE") == nullptr) options.device = Device::cpu;
  return shared_runtime(options);
}

}  // namespace convoy::petsc
