// How PETSc comes to know the solver.
#include <dlfcn.h>

#include "factor_matrix.hpp"
#include "row_solver.hpp"
#include "solve_failures.hpp"

namespace convoy::petsc {
namespace {

/// PETSc's variants all export the same names, so this library can be loaded into any of them.
PetscErrorCode check_same_petsc() {
  // With room for the wider type, and read as little-endian.
  std::int64_t major = 0;
  std::int64_t minor = 0;
  std::size_t index_bytes = 0;
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  PetscBool is_found = PETSC_FALSE;
  std::size_t scalar_bytes = 0;
  PetscCall(PetscGetVersionNumber(reinterpret_cast<PetscInt*>(&major),
                                  reinterpret_cast<PetscInt*>(&minor), nullptr, nullptr));
  PetscCall(PetscDataTypeGetSize(PETSC_INT, &index_bytes));
  PetscCall(PetscDataTypeFromString("scalar", &scalar, &is_found));
  PetscCall(PetscDataTypeGetSize(scalar, &scalar_bytes));
  PetscCheck(major == PETSC_VERSION_MAJOR && minor == PETSC_VERSION_MINOR &&
                 index_bytes == sizeof(PetscInt) && scalar == PETSC_SCALAR &&
                 scalar_bytes == sizeof(PetscScalar),
             PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "libconvoy_petsc.so was built for PETSc %d.%d with %s numbers and %zu-bit indices; "
             "build it again for this one",
             PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,
             PetscDefined(USE_COMPLEX) ? "complex" : "real", 8 * sizeof(PetscInt));
  return success;
}

PetscErrorCode finalize() {
  RowSolver::end_all_distributed();
  share_runtime(nullptr);
  return success;
}

/// Under LD_PRELOAD this runs before PetscInitialize, the only time at which MPI's thread level can
/// be chosen. It also has PETSc register the library.
[[gnu::constructor]] void prepare_petsc() {
  int has_mpi_started = 0;
  Dl_info library{};
  MPI_Initialized(&has_mpi_started);
  if (has_mpi_started != 0 || dladdr(reinterpret_cast<void*>(&prepare_petsc), &library) == 0)
    return;
  PETSC_MPI_THREAD_REQUIRED = MPI_THREAD_MULTIPLE;
  static_cast<void>(PetscOptionsSetValue(nullptr, "-dll_prepend", library.dli_fname));
}

}  // namespace
}  // namespace convoy::petsc

/// PETSc derives this name from the file's.
extern "C" [[gnu::visibility("default")]] PetscErrorCode PetscDLLibraryRegister_convoy_petsc() {
  using namespace convoy::petsc;
  PetscCall(check_same_petsc());
  // Where registering is what starts the package, PETSc 3.18 loses all its other solvers.
  PetscCall(MatInitializePackage());
  for (const MatType format :
       {MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ}) {
    PetscCall(MatSolverTypeRegister(solver_type, format, MAT_FACTOR_LU, make_factor));
    PetscCall(MatSolverTypeRegister(solver_type, format, MAT_FACTOR_CHOLESKY, make_factor));
  }
  PetscCall(pass_on_solve_failures());
  return PetscRegisterFinalize(finalize);
}
