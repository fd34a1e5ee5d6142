// petsc-problems [-stokes] [-side N] [-dimensions D] [PETSc's options]: solves one, and prints the
// result as JSON. It knows nothing of Convoy.
#include <petscksp.h>

#include <array>
#include <cmath>
#include <vector>

namespace {

using Row = std::vector<std::pair<PetscInt, double>>;

/// The cells of a unit square or cube.
struct Grid {
  PetscInt step(PetscInt axis) const { return axis == 0 ? 1 : side * step(axis - 1); }
  PetscInt place(PetscInt cell, PetscInt axis) const { return cell / step(axis) % side; }
  PetscInt cells() const { return step(dimensions); }

  bool is_in_ball(PetscInt cell) const {
    double square = 0;
    for (PetscInt axis = 0; axis < dimensions; ++axis)
      square += std::pow((static_cast<double>(place(cell, axis)) + 0.5) / side - 0.45, 2);
    return square < 0.04;
  }

  /// Calls `visit(neighbour, weight)` for -∇·(k∇u) with u = 0 outside, and returns the diagonal.
  /// k is 100 in the ball, and 1 around it.
  template <class Visit>
  double diffuse(PetscInt cell, Visit visit) const {
    const auto resistance = [&](PetscInt at) { return is_in_ball(at) ? 0.01 : 1; };
    double diagonal = 0;
    for (PetscInt axis = 0; axis < dimensions; ++axis) {
      for (const PetscInt way : {-1, 1}) {
        const PetscInt next = place(cell, axis) + way;
        const PetscInt neighbour = next >= 0 && next < side ? cell + way * step(axis) : cell;
        const double weight = 2 / (resistance(cell) + resistance(neighbour));
        diagonal += weight;
        if (neighbour != cell) visit(neighbour, -weight);
      }
    }
    return diagonal;
  }

  PetscInt side = 32;
  PetscInt dimensions = 2;
};

/// These two return the row's right-hand side.
double poisson(const Grid& grid, PetscInt cell, Row& row) {
  const double diagonal =
      grid.diffuse(cell, [&](PetscInt other, double weight) { row.emplace_back(other, weight); });
  row.emplace_back(cell, diagonal);
  return 1;
}

/// A stiff ball sinks in a closed box, on a staggered grid. A cell's unknowns are the velocities on
/// its lower faces, and then its pressure. The first pressure is held at zero.
double stokes(const Grid& grid, PetscInt unknown, Row& row) {
  const PetscInt pressure = grid.dimensions;
  const PetscInt cell = unknown / (pressure + 1);
  const PetscInt field = unknown % (pressure + 1);
  const auto is_held = [&](PetscInt at, PetscInt which) {
    return which == pressure ? at == 0 : grid.place(at, which) == 0;
  };
  const auto add = [&](PetscInt at, PetscInt which, double value) {
    if (!is_held(at, which)) row.emplace_back(at * (pressure + 1) + which, value);
  };
  if (is_held(cell, field)) {
    row.emplace_back(unknown, 1);
    return 0;
  }
  if (field == pressure) {
    for (PetscInt axis = 0; axis < grid.dimensions; ++axis) {
      add(cell, axis, 1);
      if (grid.place(cell, axis) + 1 < grid.side) add(cell + grid.step(axis), axis, -1);
    }
    add(cell, pressure, 0);
    return 0;
  }
  add(cell, field, grid.diffuse(cell, [&](PetscInt at, double weight) { add(at, field, weight); }));
  add(cell, pressure, 1);
  add(cell - grid.step(field), pressure, -1);
  return field == 1 && grid.is_in_ball(cell) ? -1 : 0;
}

PetscErrorCode assemble(Mat* a, Vec* b) {
  Grid grid;
  PetscBool is_stokes = PETSC_FALSE;
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-side", &grid.side, nullptr));
  PetscCall(PetscOptionsGetInt(nullptr, nullptr, "-dimensions", &grid.dimensions, nullptr));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-stokes", &is_stokes, nullptr));
  const PetscInt size = grid.cells() * (is_stokes == PETSC_TRUE ? grid.dimensions + 1 : 1);
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, size, size, 9, nullptr, 9,
                         nullptr, a));
  PetscCall(MatCreateVecs(*a, nullptr, b));
  PetscInt first = 0;
  PetscInt end = 0;
  PetscCall(MatGetOwnershipRange(*a, &first, &end));
  Row row;
  for (PetscInt at = first; at < end; ++at, row.clear()) {
    const double side = (is_stokes == PETSC_TRUE ? stokes : poisson)(grid, at, row);
    PetscCall(VecSetValue(*b, at, side, INSERT_VALUES));
    for (const auto& [col, value] : row) PetscCall(MatSetValue(*a, at, col, value, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(*a, MAT_SYMMETRIC, PETSC_TRUE));
  PetscCall(MatSetOption(*a, MAT_SPD, is_stokes == PETSC_TRUE ? PETSC_FALSE : PETSC_TRUE));
  PetscCall(VecAssemblyBegin(*b));
  return VecAssemblyEnd(*b);
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  Mat a = nullptr;
  Vec b = nullptr;
  Vec x = nullptr;
  Vec residual = nullptr;
  KSP ksp = nullptr;
  PetscCall(assemble(&a, &b));
  PetscCall(MatCreateVecs(a, &x, &residual));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetFromOptions(ksp));

  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = MPI_Wtime();
  PetscCall(KSPSolve(ksp, b, x));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double seconds = MPI_Wtime() - start;

  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  PetscInt iterations = 0;
  PetscInt size = 0;
  std::array<PetscReal, 3> norms{};
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecGetSize(x, &size));
  PetscCall(MatResidual(a, b, x, residual));
  PetscCall(VecNorm(x, NORM_1, &norms[0]));
  PetscCall(VecNorm(residual, NORM_2, &norms[1]));
  PetscCall(VecNorm(b, NORM_2, &norms[2]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        R"({"unknowns": %ld, "status": %d, "iterations": %ld, "checksum": %.17e, )"
                        R"("residual": %.2e, "seconds": %.4f})"
                        "\n",
                        static_cast<long>(size), reason > 0 ? 0 : int{reason},
                        static_cast<long>(iterations), norms[0], norms[1] / norms[2], seconds));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&a));
  for (Vec* vector : {&b, &x, &residual}) PetscCall(VecDestroy(vector));
  return PetscFinalize();
}
