// The Mat that holds the factors.
#include "factor_matrix.hpp"

#include <petsc/private/matimpl.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "own_rows.hpp"
#include "row_solver.hpp"

namespace convoy::petsc {
namespace {

constexpr const char* solver_type_query = "MatFactorGetSolverType_C";
constexpr PetscReal infinity = std::numeric_limits<PetscReal>::infinity();

struct Factor {
  FactorOptions options;
  std::unique_ptr<RowSolver> solver;
  double matrix_entries = 0;  // On all ranks.
  int factorizations = 0;
  bool raises_failures = false;
  std::string failure;
};

Factor& state_of(Mat factor) { return *static_cast<Factor*>(factor->data); }

RowSolver& solver_of(Mat factor) {
  if (!state_of(factor).solver) throw UsageError("the numeric factorization must come first");
  return *state_of(factor).solver;
}

/// Turns an exception into PETSc's kind of error.
template <auto operation, class... Arguments>
PetscErrorCode caught(Mat factor, Arguments... arguments) try {
  return operation(factor, arguments...);
} catch (const InputError& error) {
  SETERRQ(communicator_of(factor), PETSC_ERR_ARG_WRONG, "Convoy: %s", error.what());
} catch (const UsageError& error) {
  SETERRQ(communicator_of(factor), PETSC_ERR_SUP, "Convoy: %s", error.what());
} catch (const NoAnswerError& error) {
  SETERRQ(communicator_of(factor), PETSC_ERR_NOT_CONVERGED, "Convoy: %s", error.what());
} catch (const std::bad_alloc&) {
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_MEM, "Convoy: out of memory");
} catch (const std::exception& error) {
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "Convoy: %s", error.what());
}

/// The solver lets numbers overflow and then looks at them, which -fp_trap would stop.
template <auto operation, class... Arguments>
PetscErrorCode guarded(Mat factor, Arguments... arguments) {
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  const PetscErrorCode code = caught<operation>(factor, arguments...);
  PetscCall(PetscFPTrapPop());
  return code;
}

/// PETSc's status for a matrix that it cannot solve with. It stands until the next factorization.
PetscErrorCode fail(Mat factor, const char* reason) {
  factor->factorerrortype = MAT_FACTOR_NUMERIC_ZEROPIVOT;
  state_of(factor).failure = reason;
  PetscCheck(!state_of(factor).raises_failures, communicator_of(factor),
             factor->factortype == MAT_FACTOR_LU ? PETSC_ERR_MAT_LU_ZRPVT : PETSC_ERR_MAT_CH_ZRPVT,
             "Convoy: %s", reason);
  return PetscInfo(factor, "%s\n", reason);
}

/// Collective.
bool are_finite(Mat factor, std::span<const Scalar> values) {
  int are_all = std::ranges::all_of(values, [](Scalar value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  });
  MPI_Allreduce(MPI_IN_PLACE, &are_all, 1, MPI_INT, MPI_MIN, communicator_of(factor));
  return are_all != 0;
}

/// Convoy's analysis needs the values, which may not be there yet, so it waits for `factorize`.
PetscErrorCode prepare(Mat factor, Mat matrix, const MatFactorInfo* info) {
  PetscCheck(matrix->rmap->N == matrix->cmap->N, communicator_of(factor), PETSC_ERR_ARG_SIZ,
             "Convoy needs a square matrix");
  PetscCheck(matrix->rmap->N < std::numeric_limits<std::int32_t>::max(), communicator_of(factor),
             PETSC_ERR_SUP, "Convoy takes under 2^31 rows");
  PetscBool is_congruent = PETSC_FALSE;
  PetscCall(MatHasCongruentLayouts(matrix, &is_congruent));
  PetscCheck(is_congruent, communicator_of(factor), PETSC_ERR_SUP,
             "Convoy needs each rank to own as many columns as rows");
  state_of(factor) = {};
  factor->factorerrortype = MAT_FACTOR_NOERROR;
  return read_options(factor, matrix, info, state_of(factor).options);
}

PetscErrorCode prepare_lu(Mat factor, Mat matrix, IS, IS, const MatFactorInfo* info) {
  return guarded<prepare>(factor, matrix, info);
}

PetscErrorCode prepare_cholesky(Mat factor, Mat matrix, IS, const MatFactorInfo* info) {
  return guarded<prepare>(factor, matrix, info);
}

PetscErrorCode factorize(Mat factor, Mat matrix, const MatFactorInfo*) {
  CsrMatrix<Scalar> rows;
  Storage storage = Storage::automatic;
  PetscCall(read_own_rows(matrix, rows, storage));
  Factor& state = state_of(factor);
  if (std::exchange(state.options.solver.storage, storage) != storage) state.solver.reset();
  if (!state.solver)
    state.solver = std::make_unique<RowSolver>(communicator_of(factor), rows.rows, state.options);
  state.matrix_entries = static_cast<double>(rows.values.size());
  MPI_Allreduce(MPI_IN_PLACE, &state.matrix_entries, 1, MPI_DOUBLE, MPI_SUM,
                communicator_of(factor));
  state.raises_failures = matrix->erroriffailure == PETSC_TRUE;
  state.failure.clear();
  ++state.factorizations;
  factor->factorerrortype = MAT_FACTOR_NOERROR;
  factor->assembled = PETSC_TRUE;
  try {
    solver_of(factor).factorize(rows);
  } catch (const NoAnswerError& error) {
    return fail(factor, error.what());
  } catch (const InputError& error) {
    // SNES and TS recover from a failed factorization, but not from an error.
    if (are_finite(factor, rows.values)) throw;
    return fail(factor, error.what());
  }
  return PetscLogFlops(solver_of(factor).figures().summary.own_flops);
}

/// Where there is no answer, x is infinite, as with PETSc's own solvers.
PetscErrorCode solve_arrays(Mat factor, std::span<const Scalar> b, std::span<Scalar> x, int count,
                            Transpose transpose) {
  try {
    if (factor->factorerrortype == MAT_FACTOR_NOERROR) {
      solver_of(factor).solve(b, x, count, transpose);
      const FactorSummary& summary = solver_of(factor).figures().summary;
      const double passes = summary.method == Method::lu ? 1 : 2;
      return PetscLogFlops(2 * passes * count * static_cast<double>(summary.own_nonzeros));
    }
  } catch (const NoAnswerError& error) {
    std::ranges::fill(x, infinity);
    return fail(factor, error.what());
  } catch (const InputError&) {
    // An infinite b is how one of PETSc's solvers tells the next of a failure.
    if (are_finite(factor, b)) throw;
  }
  std::ranges::fill(x, infinity);
  return success;
}

template <Transpose transpose>
PetscErrorCode solve(Mat factor, Vec b, Vec x) {
  const PetscScalar* from = nullptr;
  PetscScalar* to = nullptr;
  const auto rows = static_cast<std::size_t>(factor->rmap->n);
  PetscCall(VecGetArrayRead(b, &from));
  PetscCall(VecGetArrayWrite(x, &to));
  const PetscErrorCode code =
      guarded<solve_arrays>(factor, std::span(reinterpret_cast<const Scalar*>(from), rows),
                            std::span(reinterpret_cast<Scalar*>(to), rows), 1, transpose);
  PetscCall(VecRestoreArrayWrite(x, &to));
  PetscCall(VecRestoreArrayRead(b, &from));
  return code;
}

PetscErrorCode read_columns(Mat matrix, std::vector<Scalar>& columns) {
  PetscBool is_dense = PETSC_FALSE;
  PetscCall(PetscObjectBaseTypeCompareAny(reinterpret_cast<PetscObject>(matrix), &is_dense,
                                          MATSEQDENSE, MATMPIDENSE, ""));
  Mat dense = matrix;
  if (is_dense == PETSC_FALSE) PetscCall(MatConvert(matrix, MATDENSE, MAT_INITIAL_MATRIX, &dense));
  const PetscScalar* values = nullptr;
  PetscInt stride = 0;
  PetscCall(MatDenseGetLDA(dense, &stride));
  PetscCall(MatDenseGetArrayRead(dense, &values));
  for (std::int64_t col = 0; col < dense->cmap->N; ++col) {
    const Scalar* first = reinterpret_cast<const Scalar*>(values) + col * stride;
    columns.insert(columns.end(), first, first + dense->rmap->n);
  }
  PetscCall(MatDenseRestoreArrayRead(dense, &values));
  return is_dense == PETSC_TRUE ? success : MatDestroy(&dense);
}

template <Transpose transpose>
PetscErrorCode solve_many(Mat factor, Mat b, Mat x) {
  PetscCheck(b->rmap->n == factor->rmap->n && x->rmap->n == factor->rmap->n, PETSC_COMM_SELF,
             PETSC_ERR_ARG_SIZ, "Convoy needs each rank to own the same rows of A, B and X");
  std::vector<Scalar> columns;
  PetscCall(read_columns(b, columns));
  PetscCall(solve_arrays(factor, columns, columns, static_cast<int>(b->cmap->N), transpose));
  PetscScalar* values = nullptr;
  PetscInt stride = 0;
  PetscCall(MatDenseGetLDA(x, &stride));
  PetscCall(MatDenseGetArray(x, &values));
  for (std::int64_t col = 0; col < b->cmap->N; ++col) {
    std::copy_n(columns.begin() + col * x->rmap->n, x->rmap->n,
                reinterpret_cast<Scalar*>(values) + col * stride);
  }
  return MatDenseRestoreArray(x, &values);
}

PetscErrorCode get_inertia(Mat factor, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  const Inertia inertia = solver_of(factor).inertia();
  if (negative != nullptr) *negative = static_cast<PetscInt>(inertia.negative);
  if (zero != nullptr) *zero = static_cast<PetscInt>(inertia.zero);
  if (positive != nullptr) *positive = static_cast<PetscInt>(inertia.positive);
  return success;
}

PetscErrorCode get_info(Mat factor, MatInfoType type, MatInfo* info) {
  *info = {};
  info->block_size = 1;
  const Factor& state = state_of(factor);
  if (!state.solver || state.matrix_entries == 0) return success;
  const FactorSummary& summary = state.solver->figures().summary;
  info->fill_ratio_needed = static_cast<double>(summary.nonzeros) / state.matrix_entries;
  info->nz_used = static_cast<double>(summary.own_nonzeros);
  if (type != MAT_LOCAL) {
    MPI_Allreduce(MPI_IN_PLACE, &info->nz_used, 1, MPI_DOUBLE,
                  type == MAT_GLOBAL_MAX ? MPI_MAX : MPI_SUM, communicator_of(factor));
  }
  info->nz_allocated = info->nz_used;
  return success;
}

PetscErrorCode view(Mat factor, PetscViewer viewer) {
  PetscBool is_text = PETSC_FALSE;
  PetscCall(
      PetscObjectTypeCompare(reinterpret_cast<PetscObject>(viewer), PETSCVIEWERASCII, &is_text));
  const Factor& state = state_of(factor);
  if (is_text == PETSC_FALSE || !state.solver) return success;
  PetscCall(PetscViewerASCIIPrintf(viewer, "Convoy %s, %s\n", CONVOY_VERSION,
                                   state.solver->placement().c_str()));
  if (!state.failure.empty())
    return PetscViewerASCIIPrintf(viewer, "  failed: %s\n", state.failure.c_str());
  const auto& [summary, analyses] = state.solver->figures();
  if (analyses == 0) return success;
  PetscCall(PetscViewerASCIIPrintf(viewer, "  method %s, ordering %s%s, %.3e flops\n",
                                   name_of(summary.method), name_of(summary.ordering),
                                   summary.single_precision_factors ? ", single precision" : "",
                                   summary.flops));
  return PetscViewerASCIIPrintf(viewer, "  analyses %d, factorizations %d, fallbacks %d\n",
                                analyses, state.factorizations, summary.fallbacks);
}

PetscErrorCode get_solver_type(Mat, MatSolverType* type) {
  *type = solver_type;
  return success;
}

PetscErrorCode destroy(Mat factor) {
  delete &state_of(factor);
  factor->data = nullptr;
  return PetscObjectComposeFunction(reinterpret_cast<PetscObject>(factor), solver_type_query,
                                    nullptr);
}

}  // namespace

PetscErrorCode make_factor(Mat matrix, MatFactorType type, Mat* factor) {
  PetscCall(MatCreate(communicator_of(matrix), factor));
  Mat made = *factor;
  auto* object = reinterpret_cast<PetscObject>(made);
  PetscCall(MatSetSizes(made, matrix->rmap->n, matrix->cmap->n, matrix->rmap->N, matrix->cmap->N));
  PetscCall(PetscObjectChangeTypeName(object, solver_type));
  PetscCall(MatSetUp(made));
  made->data = new (std::nothrow) Factor;
  PetscCheck(made->data, PETSC_COMM_SELF, PETSC_ERR_MEM, "Convoy: out of memory");
  made->factortype = type;
  made->trivialsymbolic = PETSC_TRUE;
  made->canuseordering = PETSC_FALSE;
  PetscCall(PetscFree(made->solvertype));
  PetscCall(PetscStrallocpy(solver_type, &made->solvertype));
  PetscCall(PetscObjectComposeFunction(object, solver_type_query, get_solver_type));

  made->ops->lufactorsymbolic = prepare_lu;
  made->ops->choleskyfactorsymbolic = prepare_cholesky;
  made->ops->lufactornumeric = guarded<factorize>;
  made->ops->choleskyfactornumeric = guarded<factorize>;
  made->ops->solve = solve<Transpose::none>;
  made->ops->solvetranspose = solve<Transpose::transposed>;
  made->ops->matsolve = guarded<solve_many<Transpose::none>>;
  made->ops->matsolvetranspose = guarded<solve_many<Transpose::transposed>>;
  made->ops->getinertia = guarded<get_inertia>;
  made->ops->getinfo = get_info;
  made->ops->view = view;
  made->ops->destroy = destroy;
  return success;
}

}  // namespace convoy::petsc
