// Stands in for the sources that call MPI, where StarPU has no MPI. One rank calls no collective.
#include "convoy/error.hpp"
#include "mpi/launcher.hpp"
#include "mpi/mpi_lifetime.hpp"
#include "mpi/world.hpp"

namespace convoy::detail {
namespace {

[[noreturn]] void refuse() {
  throw UsageError("this build of Convoy runs on one rank only, because its StarPU has no MPI");
}

}  // namespace

World::World(std::optional<int> communicator, bool is_alone) {
  if (communicator || (launched_ranks() > 1 && !is_alone)) refuse();
}

World::~World() = default;
void World::minimum(std::span<std::int64_t>) const { refuse(); }
World::Meeting World::meet(Meeting) const { refuse(); }
void World::transpose(std::span<std::int64_t>) const { refuse(); }
std::string World::broadcast(std::string, int) const { refuse(); }       // NOLINT(performance-*)
std::vector<std::string> World::gather(std::string) const { refuse(); }  // NOLINT(performance-*)
std::int64_t World::clock_lead(std::int64_t (*)()) const { refuse(); }
World::Share World::share_on_host(const std::string&, unsigned) const { refuse(); }
std::string World::join_on_host(const std::string&) const { refuse(); }

std::vector<std::vector<std::uint64_t>> World::exchange(
    const std::vector<std::vector<std::uint64_t>>&) const {
  refuse();
}

MpiUse::MpiUse(std::function<bool()>) { refuse(); }  // NOLINT(performance-*)
MpiUse::~MpiUse() = default;

}  // namespace convoy::detail
