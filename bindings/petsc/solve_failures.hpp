// PETSc's preconditioners ask a factor for its error only after a factorization. Convoy can also
// refuse a solution, and `-ksp_type preonly` would call that converged.
#pragma once

#include "common.hpp"

namespace convoy::petsc {

/// From now on, new LU and Cholesky preconditioners also ask Convoy's factors after each solve.
PetscErrorCode pass_on_solve_failures();

}  // namespace convoy::petsc
