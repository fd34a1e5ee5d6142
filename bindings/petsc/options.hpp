// What -mat_convoy_* and the matrix itself say.
#pragma once

#include <optional>

#include "common.hpp"
#include "convoy/solver.hpp"

namespace convoy::petsc {

struct FactorOptions {
  SolverOptions solver;
  bool is_symmetric = false;
  std::optional<bool> is_distributed;
};

PetscErrorCode read_options(Mat factor, Mat matrix, const MatFactorInfo* info,
                            FactorOptions& options);

const char* name_of(Method method);
const char* name_of(Ordering ordering);

}  // namespace convoy::petsc
