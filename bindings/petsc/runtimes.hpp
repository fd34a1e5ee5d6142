// Which runtime a matrix gets.
#pragma once

#include <memory>

#include "common.hpp"
#include "convoy/runtime.hpp"

namespace convoy::petsc {

/// Collective. All matrices on the same ranks share it, and it ends with the last of them. Throws
/// on all ranks, with the reason, where there can be none.
std::shared_ptr<Runtime> runtime_on(MPI_Comm communicator);

/// For this rank alone. Unless the other ranks wait for it, they need their cores and GPUs.
std::shared_ptr<Runtime> runtime_alone(bool do_others_wait);

}  // namespace convoy::petsc
