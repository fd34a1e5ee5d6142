// petsc-test PLACEMENT [PETSc's options]: a plain PETSc program, into which the solver is loaded.
// PLACEMENT is what MatView must say of a factor on all ranks. PETSc's own products are the oracle.
#include <petscksp.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numbers>
#include <string>
#include <utility>

namespace {

std::string context;
std::string placement;

void require(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "petsc_test.cpp:%d: %s, in: %s\n", line, text, context.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) REQUIRE((call) == 0)

template <class Handle, PetscErrorCode (*destroy)(Handle*)>
struct Owned {
  Owned() = default;
  Owned(Owned&& other) noexcept { std::swap(handle, other.handle); }
  ~Owned() { OK(destroy(&handle)); }
  operator Handle() const { return handle; }
  Handle handle = nullptr;
};
using Matrix = Owned<Mat, MatDestroy>;
using Vector = Owned<Vec, VecDestroy>;
using Solver = Owned<KSP, KSPDestroy>;

#ifdef PETSC_USE_COMPLEX
const PetscScalar twist(0.6, 0.8);
#else
const PetscScalar twist = 0.6;
#endif

constexpr PetscInt side = 12;
constexpr PetscInt size = side * side;

int rank_in(MPI_Comm ranks) {
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  return rank;
}

int size_of(MPI_Comm ranks) {
  int count = 0;
  MPI_Comm_size(ranks, &count);
  return count;
}

/// A five-point stencil on a square.
struct Stencil {
  PetscScalar centre = 4;
  PetscScalar forward = -1;
  PetscScalar backward = -1;
  bool is_floating = false;  // The rows add up to zero.
  MatType format = MATAIJ;
  PetscInt block = 1;
  MPI_Comm ranks = PETSC_COMM_WORLD;
};

void assemble(Mat a) {
  OK(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  OK(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
}

/// Of three or more ranks, the first has no rows.
Matrix matrix_of(const Stencil& stencil) {
  const int idle = size_of(stencil.ranks) > 2 ? 1 : 0;
  const PetscInt rows = rank_in(stencil.ranks) < idle ? 0 : size / (size_of(stencil.ranks) - idle);
  const bool is_triangle = std::string(stencil.format) == MATSBAIJ;
  Matrix a;
  OK(MatCreate(stencil.ranks, &a.handle));
  OK(MatSetSizes(a, rows, rows, size, size));
  OK(MatSetBlockSize(a, stencil.block));
  OK(MatSetType(a, stencil.format));
  OK(MatSetUp(a));
  OK(MatSetOption(a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscInt first = 0;
  OK(MatGetOwnershipRange(a, &first, nullptr));
  for (PetscInt row = first; row < first + rows; ++row) {
    PetscScalar sum = 0;
    const auto link = [&](bool exists, PetscInt col, PetscScalar value) {
      if (exists) sum += value;
      if (exists && !(is_triangle && col < row)) OK(MatSetValue(a, row, col, value, INSERT_VALUES));
    };
    link(row >= side, row - side, stencil.backward);
    link(row % side > 0, row - 1, stencil.backward);
    link(row % side + 1 < side, row + 1, stencil.forward);
    link(row + side < size, row + side, stencil.forward);
    link(true, row, stencil.is_floating ? -sum : stencil.centre);
  }
  assemble(a);
  if (is_triangle && stencil.forward != stencil.backward)
    OK(MatSetOption(a, MAT_HERMITIAN, PETSC_TRUE));
  return a;
}

Vector vector_for(Mat a) {
  Vector vector;
  OK(MatCreateVecs(a, &vector.handle, nullptr));
  OK(VecSetRandom(vector, nullptr));
  return vector;
}

double norm_of(Vec vector) {
  PetscReal norm = 0;
  OK(VecNorm(vector, NORM_INFINITY, &norm));
  return norm;
}

Matrix factor_of(Mat a, MatFactorType type) {
  Matrix factor;
  OK(MatGetFactor(a, "convoy", type, &factor.handle));
  OK(type == MAT_FACTOR_LU ? MatLUFactorSymbolic(factor, a, nullptr, nullptr, nullptr)
                           : MatCholeskyFactorSymbolic(factor, a, nullptr, nullptr));
  return factor;
}

PetscErrorCode factorize(Mat factor, Mat a) {
  MatFactorType type = MAT_FACTOR_NONE;
  OK(MatGetFactorType(factor, &type));
  return (type == MAT_FACTOR_LU ? MatLUFactorNumeric : MatCholeskyFactorNumeric)(factor, a,
                                                                                 nullptr);
}

void require_inverse(Mat a, const std::function<PetscErrorCode(Vec, Vec)>& solve,
                     PetscErrorCode (*multiply)(Mat, Vec, Vec) = MatMult) {
  const Vector wanted = vector_for(a);
  const Vector b = vector_for(a);
  const Vector x = vector_for(a);
  OK(multiply(a, wanted, b));
  OK(VecZeroEntries(x));
  OK(solve(b, x));
  OK(VecAXPY(x, -1, wanted));
  REQUIRE(norm_of(x) < 1e-9);
}

void require_inverse(Mat a, Mat factor) {
  require_inverse(a, [&](Vec b, Vec x) { return MatSolve(factor, b, x); });
}

void require_inverse(Mat a, KSP ksp) {
  require_inverse(a, [&](Vec b, Vec x) { return KSPSolve(ksp, b, x); });
}

void require_in_view(Mat factor, const std::string& words) {
  MPI_Comm ranks = PetscObjectComm(reinterpret_cast<PetscObject>(factor));
  std::array<char, 4096> text{};
  FILE* file = fmemopen(text.data(), text.size(), "w");
  PetscViewer viewer = nullptr;
  OK(PetscViewerASCIIOpenWithFILE(ranks, file, &viewer));
  OK(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  OK(MatView(factor, viewer));
  OK(PetscViewerPopFormat(viewer));
  OK(PetscViewerDestroy(&viewer));
  std::fclose(file);
  const std::string view = text.data();
  require(rank_in(ranks) > 0 || view.find(words) != std::string::npos,
          ("no '" + words + "' in " + view).c_str(), __LINE__);
}

PetscErrorCode error_of(const std::function<PetscErrorCode()>& call) {
  OK(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  const PetscErrorCode code = call();
  OK(PetscPopErrorHandler());
  return code;
}

Solver solver_for(Mat a, const char* prefix, const std::string& options) {
  OK(PetscOptionsPrefixPush(nullptr, prefix));
  OK(PetscOptionsInsertString(nullptr, options.c_str()));
  OK(PetscOptionsPrefixPop(nullptr));
  Solver ksp;
  OK(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(a)), &ksp.handle));
  OK(KSPSetOptionsPrefix(ksp, prefix));
  OK(KSPSetOperators(ksp, a, a));
  OK(KSPSetFromOptions(ksp));
  return ksp;
}

Solver direct_solver_for(Mat a, const char* prefix, const std::string& options = "-pc_type lu") {
  const bool is_distributed = placement.starts_with("distributed");
  return solver_for(a, prefix,
                    "-ksp_type preonly -pc_factor_mat_solver_type convoy " +
                        std::string(is_distributed ? "-mat_convoy_distribute " : "") + options);
}

Mat factor_in(KSP ksp) {
  PC pc = nullptr;
  Mat factor = nullptr;
  OK(KSPGetPC(ksp, &pc));
  OK(PCFactorGetMatrix(pc, &factor));
  return factor;
}

void test_format(const Stencil& stencil, MatFactorType type, const std::string& method) {
  context = std::string(stencil.format) + " in blocks of " + std::to_string(stencil.block) +
            ", by " + method;
  const Matrix a = matrix_of(stencil);
  const Matrix factor = factor_of(a, type);
  OK(factorize(factor, a));
  require_inverse(a, factor);
  require_in_view(factor, placement);
  require_in_view(factor, "method " + method);
  OK(MatScale(a, 2));
  OK(MatShift(a, 0.25));
  OK(factorize(factor, a));
  require_inverse(a, factor);
  require_in_view(factor, "analyses 1, factorizations 2");
  if (std::string(stencil.format) == MATSBAIJ) return;
  require_inverse(
      a, [&](Vec b, Vec x) { return MatSolveTranspose(factor, b, x); }, MatMultTranspose);
}

void test_formats() {
  for (const auto& [format, block] : {std::pair<MatType, PetscInt>(MATAIJ, 1), {MATBAIJ, 2}}) {
    test_format({.centre = 3, .forward = twist, .format = format, .block = block}, MAT_FACTOR_LU,
                "lu");
    test_format({.format = format, .block = block}, MAT_FACTOR_LU, "cholesky");
  }
  for (const auto& [format, block] :
       {std::pair<MatType, PetscInt>(MATAIJ, 1), {MATBAIJ, 3}, {MATSBAIJ, 1}, {MATSBAIJ, 2}}) {
    test_format({.format = format, .block = block}, MAT_FACTOR_CHOLESKY, "cholesky");
    test_format({0.3, twist, twist, false, format, block}, MAT_FACTOR_CHOLESKY, "ldlt");
    if (block == 1)
      test_format({4, twist, PetscConj(twist), false, format}, MAT_FACTOR_CHOLESKY, "cholesky");
  }
}

void test_many_sides() {
  context = "many right-hand sides";
  constexpr PetscInt count = 5;
  const Matrix a = matrix_of({.forward = twist});
  const Matrix factor = factor_of(a, MAT_FACTOR_LU);
  OK(factorize(factor, a));
  PetscInt rows = 0;
  OK(MatGetLocalSize(a, &rows, nullptr));
  const auto dense = [&](PetscInt padding) {
    Matrix made;
    OK(MatCreate(PETSC_COMM_WORLD, &made.handle));
    OK(MatSetSizes(made, rows, PETSC_DECIDE, size, count));
    OK(MatSetType(made, MATDENSE));
    OK(MatDenseSetLDA(made, rows + padding));
    OK(MatSetUp(made));
    OK(MatSetRandom(made, nullptr));
    return made;
  };
  const Matrix b = dense(3);
  Matrix sparse_b;
  OK(MatConvert(b, MATAIJ, MAT_INITIAL_MATRIX, &sparse_b.handle));
  for (const bool is_transposed : {false, true}) {
    const Matrix x = dense(1);
    OK(is_transposed ? MatMatSolveTranspose(factor, b, x) : MatMatSolve(factor, b, x));
    const Matrix x_of_sparse = dense(0);
    if (!is_transposed) OK(MatMatSolve(factor, sparse_b, x_of_sparse));
    const Vector column = vector_for(a);
    const Vector product = vector_for(a);
    for (PetscInt col = 0; col < 2 * count; ++col) {
      OK(MatGetColumnVector(col < count || is_transposed ? x : x_of_sparse, column, col % count));
      OK((is_transposed ? MatMultTranspose : MatMult)(a, column, product));
      OK(MatGetColumnVector(b, column, col % count));
      OK(VecAXPY(product, -1, column));
      REQUIRE(norm_of(product) < 1e-12);
    }
  }
}

void test_inertia() {
  context = "inertia";
  const Matrix a = matrix_of({.format = MATSBAIJ});
  const Matrix factor = factor_of(a, MAT_FACTOR_CHOLESKY);
  const auto wave = [](PetscInt k) {
    return 2 * std::cos(std::numbers::pi * static_cast<double>(k + 1) / (side + 1));
  };
  double last = 4;
  for (const double centre : {4.0, 2.75, -1.25, 0.0, -9.0}) {  // At 0 it is singular.
    OK(MatShift(a, centre - std::exchange(last, centre)));
    std::array<PetscInt, 3> wanted{};
    for (PetscInt mode = 0; mode < size; ++mode) {
      const double eigenvalue = centre - wave(mode / side) - wave(mode % side);
      ++wanted.at(eigenvalue < -1e-9 ? 0 : eigenvalue < 1e-9 ? 1 : 2);
    }
    std::array<PetscInt, 3> counts{};
    OK(factorize(factor, a));
    OK(MatGetInertia(factor, &counts[0], &counts[1], &counts[2]));
    REQUIRE(counts == wanted);
  }
}

void require_failure(Mat a, KSP ksp) {
  const Vector b = vector_for(a);
  const Vector x = vector_for(a);
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  MatFactorError error = MAT_FACTOR_NOERROR;
  OK(KSPSolve(ksp, b, x));
  OK(KSPGetConvergedReason(ksp, &reason));
  OK(MatFactorGetError(factor_in(ksp), &error));
  REQUIRE(reason == KSP_DIVERGED_PC_FAILED && error == MAT_FACTOR_NUMERIC_ZEROPIVOT);
  REQUIRE(!std::isfinite(norm_of(x)));
  require_in_view(factor_in(ksp), "failed: ");
}

void test_singular(const std::string& type) {
  context = "singular, by " + type;
  const Matrix a = matrix_of({.is_floating = true});
  const Solver ksp = direct_solver_for(a, "singular_", "-pc_type " + type);
  require_failure(a, ksp);
  OK(MatShift(a, 1));
  OK(KSPSetOperators(ksp, a, a));
  require_inverse(a, ksp);

  context = "not finite, by " + type;
  OK(MatSetValue(a, size - 1, size - 1, NAN, INSERT_VALUES));
  assemble(a);
  require_failure(a, ksp);

  context = "an empty row, by " + type;
  const PetscInt last = size - 1;
  OK(MatSetValue(a, last, last, 1, INSERT_VALUES));
  assemble(a);
  OK(MatZeroRowsColumns(a, 1, &last, 0, nullptr, nullptr));
  require_failure(a, ksp);
  require_failure(a, direct_solver_for(a, "singular_", ""));

  const Solver strict =
      direct_solver_for(a, "strict_", "-ksp_error_if_not_converged -pc_type " + type);
  REQUIRE(error_of([&] { return KSPSetUp(strict); }) ==
          (type == "lu" ? PETSC_ERR_MAT_LU_ZRPVT : PETSC_ERR_MAT_CH_ZRPVT));
}

void test_null_space() {
  context = "a declared null space";
  const Matrix a = matrix_of({.is_floating = true});
  Owned<MatNullSpace, MatNullSpaceDestroy> constants;
  OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, &constants.handle));
  OK(MatSetNullSpace(a, constants));
  const Vector b = vector_for(a);
  const Vector x = vector_for(a);
  const Vector residual = vector_for(a);
  OK(MatNullSpaceRemove(constants, b));
  OK(KSPSolve(direct_solver_for(a, "floating_"), b, x));
  OK(MatResidual(a, b, x, residual));
  REQUIRE(norm_of(residual) < 1e-10);
  require_failure(a, direct_solver_for(a, "sunk_", "-pc_type lu -mat_convoy_allow_singular false"));
}

void test_bad_input() {
  context = "bad input";
  const Matrix a = matrix_of({.forward = twist});
  const Matrix cholesky = factor_of(a, MAT_FACTOR_CHOLESKY);
  REQUIRE(error_of([&] { return factorize(cholesky, a); }) == PETSC_ERR_ARG_WRONG);

  const Matrix lu = factor_of(a, MAT_FACTOR_LU);
  OK(factorize(lu, a));
  PetscInt count = 0;
  REQUIRE(error_of([&] { return MatGetInertia(lu, &count, nullptr, nullptr); }) == PETSC_ERR_SUP);
  const Vector b = vector_for(a);
  const Vector x = vector_for(a);
  OK(VecSetValue(b, size - 1, INFINITY, INSERT_VALUES));
  OK(VecAssemblyBegin(b));
  OK(VecAssemblyEnd(b));
  OK(MatSolve(lu, b, x));
  REQUIRE(!std::isfinite(norm_of(x)));
  require_inverse(a, lu);
}

void test_refused_solution(const std::string& type) {
  context = "a solution that misses its limit, by " + type;
  const Matrix a = matrix_of({});
  require_failure(
      a, direct_solver_for(a, "exact_", "-mat_convoy_max_residual 1e-30 -pc_type " + type));
}

void test_other_solvers() {
  for (const char* options :
       {"lu", "lu -pc_factor_in_place", "cholesky", "ilu -pc_factor_levels 99"}) {
    context = std::string("PETSc's own ") + options;
    const Matrix a = matrix_of({.ranks = PETSC_COMM_SELF});
    const Matrix operand = matrix_of({.ranks = PETSC_COMM_SELF});
    require_inverse(
        a, solver_for(operand, "own_", "-ksp_type preonly -pc_type " + std::string(options)));
    OK(PetscOptionsClearValue(nullptr, "-own_pc_factor_in_place"));
  }
}

void test_options_and_patterns() {
  context = "options";
  const Matrix a = matrix_of({});
  const Solver ksp = direct_solver_for(
      a, "chosen_",
      "-pc_type lu -mat_convoy_method lu -mat_convoy_ordering dissection -mat_convoy_single");
  require_inverse(a, ksp);
  require_in_view(factor_in(ksp), "method lu, ordering dissection, single precision");
  MatInfo of_matrix;
  MatInfo of_factor;
  OK(MatGetInfo(a, MAT_GLOBAL_SUM, &of_matrix));
  OK(MatGetInfo(factor_in(ksp), MAT_GLOBAL_SUM, &of_factor));
  REQUIRE(of_factor.nz_used > of_matrix.nz_used && of_factor.nz_used <= size * size);

  context = "a new pattern";
  OK(MatSetValue(a, 1, size - 1, 0.5, INSERT_VALUES));
  assemble(a);
  require_inverse(a, ksp);
}

/// Factors on all ranks, on some and on one, all alive at once and made in either order.
void test_communicators(bool is_whole_first) {
  context = "communicators";
  MPI_Comm half = MPI_COMM_NULL;
  const int pair = rank_in(PETSC_COMM_WORLD) / 2;
  MPI_Comm_split(PETSC_COMM_WORLD, pair, 0, &half);
  {
    const Matrix a = matrix_of({.forward = twist});
    const Matrix of_half = matrix_of({.centre = 5.0 + pair, .ranks = half});
    const Solver whole = direct_solver_for(a, "whole_");
    const Solver blocks = solver_for(a, "blocks_",
                                     "-ksp_rtol 1e-14 -pc_type bjacobi -sub_pc_type lu "
                                     "-sub_pc_factor_mat_solver_type convoy");
    const Solver halves = solver_for(
        of_half, "half_", "-ksp_type preonly -pc_type lu -pc_factor_mat_solver_type convoy");
    for (int turn = is_whole_first ? 0 : 1; turn < 4; ++turn) {
      require_inverse(a, turn % 2 == 0 ? whole : blocks);
      require_inverse(of_half, halves);
    }
    require_in_view(factor_in(whole), placement);
  }
  {
    const Matrix of_half = matrix_of({.ranks = half});
    const Solver halves = direct_solver_for(of_half, "apart_");
    require_inverse(of_half, halves);
    require_in_view(factor_in(halves), size_of(half) == 1 ? "one rank" : placement.substr(0, 8));
  }
  MPI_Comm_free(&half);
}

void leave_a_factor_behind() {
  context = "the end";
  const Matrix a = matrix_of({});
  Matrix factor = factor_of(a, MAT_FACTOR_LU);
  OK(factorize(factor, a));
  factor.handle = nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  OK(PetscInitialize(&argc, &argv, nullptr, nullptr));
  placement = argv[1];
  if (placement.starts_with("distributed"))
    OK(PetscOptionsSetValue(nullptr, "-mat_convoy_distribute", nullptr));
  test_formats();
  test_many_sides();
  test_inertia();
  for (const char* type : {"lu", "cholesky"}) {
    test_singular(type);
    test_refused_solution(type);
  }
  test_other_solvers();
  test_null_space();
  test_bad_input();
  test_options_and_patterns();
  test_communicators(true);
  test_communicators(false);
  leave_a_factor_behind();
  return PetscFinalize();
}
