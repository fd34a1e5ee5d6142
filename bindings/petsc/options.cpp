#include "options.hpp"

#include <petsc/private/petscimpl.h>

#include <array>

namespace convoy::petsc {
namespace {

// In the order of their enumerations.
constexpr std::array methods{"auto", "lu", "cholesky", "ldlt"};
constexpr std::array orderings{"auto", "amd", "dissection", "metis"};

PetscBool to_petsc(bool value) { return value ? PETSC_TRUE : PETSC_FALSE; }

}  // namespace

const char* name_of(Method method) { return methods.at(static_cast<int>(method)); }
const char* name_of(Ordering ordering) { return orderings.at(static_cast<int>(ordering)); }

PetscErrorCode read_options(Mat factor, Mat matrix, const MatFactorInfo* info,
                            FactorOptions& options) {
  MatFactorType type = MAT_FACTOR_NONE;
  PetscCall(MatGetFactorType(factor, &type));
  MatNullSpace null_space = nullptr;
  PetscCall(MatGetNullSpace(matrix, &null_space));
  // A shift is how PETSc asks to go on past a zero pivot, as for a coarse grid.
  const bool has_shift = info != nullptr && static_cast<int>(info->shifttype) != MAT_SHIFT_NONE;

  PetscInt method = 0;
  PetscInt ordering = 0;
  PetscBool is_single = PETSC_FALSE;
  PetscBool allows_singular = to_petsc(null_space != nullptr || has_shift);
  PetscBool is_distributed = PETSC_FALSE;
  PetscReal backward_error = 0;
  PetscReal residual = 0;
  PetscBool has_distribution = PETSC_FALSE;
  PetscObjectOptionsBegin(reinterpret_cast<PetscObject>(factor));
  PetscCall(PetscOptionsEList("-mat_convoy_method", "The factorization", "None", methods.data(),
                              methods.size(), methods[0], &method, nullptr));
  PetscCall(PetscOptionsEList("-mat_convoy_ordering", "The order of elimination", "None",
                              orderings.data(), orderings.size(), orderings[0], &ordering,
                              nullptr));
  PetscCall(PetscOptionsBool("-mat_convoy_single", "Single-precision factors, refined to double",
                             "None", is_single, &is_single, nullptr));
  PetscCall(PetscOptionsBool("-mat_convoy_allow_singular", "Solve even with a singular matrix",
                             "None", allows_singular, &allows_singular, nullptr));
  PetscCall(PetscOptionsReal("-mat_convoy_max_backward_error",
                             "Refuse a solution above this; 0 for the default", "None",
                             backward_error, &backward_error, nullptr));
  PetscCall(PetscOptionsReal("-mat_convoy_max_residual",
                             "The same for the relative residual; 0 for the default", "None",
                             residual, &residual, nullptr));
  PetscCall(PetscOptionsBool("-mat_convoy_distribute",
                             "Share the factors among the ranks; if unset, where that can help",
                             "None", is_distributed, &is_distributed, &has_distribution));
  PetscOptionsEnd();
  PetscCheck(backward_error >= 0 && residual >= 0, communicator_of(factor),
             PETSC_ERR_ARG_OUTOFRANGE,
             "-mat_convoy_max_backward_error and -mat_convoy_max_residual must not be negative");

  options = {};
  options.solver.method = static_cast<Method>(method);
  options.solver.ordering = static_cast<Ordering>(ordering);
  options.solver.single_precision_factors = is_single == PETSC_TRUE;
  options.solver.allow_singular = allows_singular == PETSC_TRUE;
  if (backward_error > 0) options.solver.max_backward_error = backward_error;
  if (residual > 0) options.solver.max_relative_residual = residual;
  options.is_symmetric = type == MAT_FACTOR_CHOLESKY;
  if (has_distribution == PETSC_TRUE) options.is_distributed = is_distributed == PETSC_TRUE;
  return success;
}

}  // namespace convoy::petsc
