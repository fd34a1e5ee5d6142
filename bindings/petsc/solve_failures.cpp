#include "solve_failures.hpp"

#include <petsc/private/pcimpl.h>

#include "factor_matrix.hpp"

namespace convoy::petsc {
namespace {

PetscErrorCode ask_factor(PC pc) {
  Mat factor = nullptr;
  PetscBool is_ours = PETSC_FALSE;
  MatFactorError error = MAT_FACTOR_NOERROR;
  PetscCall(PCFactorGetMatrix(pc, &factor));
  PetscCall(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(factor), solver_type, &is_ours));
  if (is_ours == PETSC_TRUE) PetscCall(MatFactorGetError(factor, &error));
  if (error != MAT_FACTOR_NOERROR) pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  return success;
}

/// PETSc's own preconditioner for that factorization, with `ask_factor` behind its solves.
template <MatFactorType Type>
struct Asking {
  static inline PetscErrorCode (*create_own)(PC) = nullptr;
  static inline _PCOps own{};

  template <auto Operation, class Operand>
  static PetscErrorCode solve(PC pc, Operand b, Operand x) {
    PetscCall((own.*Operation)(pc, b, x));
    return ask_factor(pc);
  }

  template <class Ops>
  static void wrap(Ops& ops) {
    ops.apply = solve<&Ops::apply>;
    ops.applytranspose = solve<&Ops::applytranspose>;
    ops.matapply = solve<&Ops::matapply>;
    if constexpr (requires { ops.matapplytranspose; }) {  // PETSc 3.18 has none.
      if (ops.matapplytranspose != nullptr) ops.matapplytranspose = solve<&Ops::matapplytranspose>;
    }
  }

  static PetscErrorCode create(PC pc) {
    PetscCall(create_own(pc));
    own = *pc->ops;
    wrap(*pc->ops);
    return success;
  }

  static PetscErrorCode take_name(PCType name) {
    PetscErrorCode (*registered)(PC) = nullptr;
    PetscCall(PetscFunctionListFind(PCList, name, &registered));
    if (registered != create) create_own = registered;
    return PCRegister(name, create);
  }
};

}  // namespace

PetscErrorCode pass_on_solve_failures() {
  PetscCall(PCInitializePackage());
  PetscCall(Asking<MAT_FACTOR_LU>::take_name(PCLU));
  return Asking<MAT_FACTOR_CHOLESKY>::take_name(PCCHOLESKY);
}

}  // namespace convoy::petsc
