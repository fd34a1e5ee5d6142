// The oracles are Eigen's own products, and eigenvalues that are known in closed form.
#include "convoy/eigen.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <Eigen/IterativeLinearSolvers>
#include <catch2/catch.hpp>
#include <future>
#include <numbers>

namespace {

using namespace convoy;
using Complex = std::complex<double>;
using Sparse = Eigen::SparseMatrix<double>;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int side = 11;
constexpr int size = side * side;

/// A five-point stencil on a square. It is left uncompressed.
template <class Matrix = Sparse, class Scalar = Matrix::Scalar>
Matrix stencil(std::type_identity_t<Scalar> centre, std::type_identity_t<Scalar> forward = -1,
               std::type_identity_t<Scalar> backward = -1) {
  Matrix a(size, size);
  a.reserve(Eigen::VectorXi::Constant(size, 7));
  for (int row = 0; row < size; ++row) {
    a.insert(row, row) = centre;
    for (const int col : {row % side + 1 < side ? row + 1 : size, row + side}) {
      if (col >= size) continue;
      a.insert(row, col) = forward;
      a.insert(col, row) = backward;
    }
  }
  return a;
}

/// Of the stencil whose forward and backward weights multiply to 1.
Eigen::ArrayXd eigenvalues(double centre) {
  const auto wave = [](int k) { return 2 * std::cos(std::numbers::pi * (k + 1) / (side + 1)); };
  Eigen::ArrayXd all(size);
  for (int mode = 0; mode < size; ++mode)
    all[mode] = centre - wave(mode / side) - wave(mode % side);
  return all;
}

/// Needs no lock, unlike Eigen's Random.
template <class Scalar = double>
Eigen::Matrix<Scalar, Eigen::Dynamic, 1> waves() {
  Eigen::Matrix<Scalar, Eigen::Dynamic, 1> x(size);
  for (int at = 0; at < size; ++at) x[at] = static_cast<Scalar>(std::sin(at * at));
  return x;
}

template <class Solver, class Matrix>
double error_of(const Solver& solver, const Matrix& a) {
  const auto wanted = waves<typename Matrix::Scalar>();
  const auto b = (a * wanted).eval();
  return (solver.solve(b) - wanted).norm();
}

template <class Solver>
void require_failure(const Solver& solver, Eigen::ComputationInfo info, const char* words) {
  REQUIRE(solver.info() == info);
  REQUIRE_THAT(solver.lastErrorMessage(), Catch::Contains(words));
  const VectorXd x = solver.solve(VectorXd::Ones(solver.rows()));
  REQUIRE(x.array().isNaN().all());
  REQUIRE(solver.info() == info);
}

}  // namespace

TEST_CASE("EigenLU solves with any storage, and with the transpose and the adjoint") {
  const Sparse a = stencil(0.5, 2, -0.7);
  REQUIRE_FALSE(a.isCompressed());
  const EigenLU<Sparse> lu(a);
  REQUIRE(lu.info() == Eigen::Success);
  REQUIRE(error_of(lu, a) < 1e-9);
  REQUIRE(error_of(lu.transpose(), Sparse(a.transpose())) < 1e-9);
  REQUIRE(error_of(EigenLU<Sparse>(a.transpose()), Sparse(a.transpose())) < 1e-9);

  using Wide = Eigen::SparseMatrix<Complex, Eigen::RowMajor, std::int64_t>;
  const Wide z = stencil<Wide>({1, 2}, {0.3, 1}, -2);
  const EigenLU<Wide> of_complex(z);
  REQUIRE(error_of(of_complex, z) < 1e-9);
  REQUIRE(error_of(of_complex.adjoint(), Wide(z.adjoint())) < 1e-9);

  using Single = Eigen::SparseMatrix<float>;
  const Single f = stencil<Single>(5, -2);
  REQUIRE(error_of(EigenLU<Single>(f), f) < 1e-4);
}

TEST_CASE("The self-adjoint solvers read only their triangle") {
  const Sparse lower = stencil(4, 77, -1);
  const Sparse upper = stencil(0.3, -1, 77);
  REQUIRE(error_of(EigenLLT<Sparse>(lower), stencil(4)) < 1e-11);
  const EigenLDLT<Sparse, Eigen::Upper> ldlt(upper);
  REQUIRE(error_of(ldlt, stencil(0.3)) < 1e-9);
  REQUIRE(ldlt.inertia().negative == (eigenvalues(0.3) < 0).count());

  using Wide = Eigen::SparseMatrix<Complex, Eigen::RowMajor, std::int64_t>;
  const Complex twist(0.6, 0.8);
  REQUIRE(error_of(EigenLLT<Wide>(stencil<Wide>(4, 77, twist)),
                   stencil<Wide>(4, std::conj(twist), twist)) < 1e-11);
  const Wide symmetric = stencil<Wide>({1, 1}, twist, twist);
  REQUIRE(error_of(EigenLDLT < Wide, Eigen::Lower | Eigen::Upper > (symmetric), symmetric) < 1e-9);
}

TEST_CASE("Right-hand sides may be dense, sparse, strided, or the result itself") {
  const Sparse a = stencil(4, -2, -0.5);
  const EigenLU<Sparse> lu(a);
  const MatrixXd b = MatrixXd::Random(size, 6);
  MatrixXd x = b;
  x = lu.solve(x);
  REQUIRE((a * x - b).norm() < 1e-9);
  MatrixXd frame = MatrixXd::Zero(size + 2, 6);
  frame.block(1, 1, size, 2) = lu.solve(b.middleCols(3, 2));
  REQUIRE((frame.block(1, 1, size, 2) - x.middleCols(3, 2)).norm() < 1e-9);
  REQUIRE(frame.row(0).norm() == 0);

  Sparse identity(size, size);  // More columns than one panel has.
  identity.setIdentity();
  const Sparse inverse = lu.solve(identity);
  REQUIRE((a * MatrixXd(inverse) - MatrixXd(identity)).norm() < 1e-9);
  Eigen::SparseVector<double> unit(size);
  unit.insert(100) = 1;
  const Eigen::SparseVector<double> column = lu.solve(unit);
  REQUIRE((VectorXd(column) - MatrixXd(inverse).col(100)).norm() < 1e-9);
  REQUIRE(MatrixXd(lu.solve(MatrixXd(size, 0))).cols() == 0);
  REQUIRE(lu.info() == Eigen::Success);
}

TEST_CASE("The pattern may come without its values, and may change") {
  EigenLU<Sparse> lu;
  lu.options().ordering = Ordering::dissection;
  REQUIRE(lu.analyzePattern(stencil(0, 0, NAN)).info() == Eigen::Success);
  for (const double centre : {4.0, 0.3, 0.0}) {
    const Sparse a = stencil(centre + 1e-3, -1, centre == 0 ? 0.5 : -1);
    REQUIRE(error_of(lu.factorize(a), a) < 1e-7);
  }
  Sparse other = stencil(5);
  other.insert(0, size - 1) = 1;
  REQUIRE(error_of(lu.factorize(other), other) < 1e-11);
  REQUIRE(lu.summary().ordering == Ordering::dissection);
  REQUIRE(lu.compute(Sparse(0, 0)).info() == Eigen::Success);
  REQUIRE(VectorXd(lu.solve(VectorXd())).size() == 0);
}

TEST_CASE("Determinants are the products of the eigenvalues") {
  for (const double centre : {4.0, 0.3, -0.3}) {
    const EigenLU<Sparse> lu(stencil(centre, -1.25, -0.8));
    const double product = eigenvalues(centre).prod();
    REQUIRE(lu.determinant() == Approx(product).epsilon(1e-8));
    REQUIRE(lu.absDeterminant() == Approx(std::abs(product)).epsilon(1e-8));
    REQUIRE(lu.logAbsDeterminant() == Approx(std::log(std::abs(product))));
    REQUIRE(lu.signDeterminant() == (product > 0 ? 1 : -1));
  }
  REQUIRE(EigenLLT<Sparse>(stencil(4)).determinant() == Approx(eigenvalues(4).prod()));
}

TEST_CASE("A failure gives Eigen's status and no numbers, and the solver recovers") {
  const Sparse singular = stencil(0);
  EigenLU<Sparse> lu(singular);
  require_failure(lu, Eigen::NumericalIssue, "singular");
  REQUIRE(lu.determinant() == 0);
  REQUIRE(lu.info() == Eigen::NumericalIssue);
  require_failure(lu.compute(Sparse(size, size)), Eigen::NumericalIssue, "singular");
  REQUIRE(lu.determinant() == 0);
  REQUIRE(error_of(lu.factorize(stencil(4)), stencil(4)) < 1e-11);
  const double eigenvalue = eigenvalues(0)[0];
  require_failure(lu.factorize(stencil(-eigenvalue)), Eigen::NumericalIssue, "singular");
  require_failure(lu.factorize(stencil(NAN)), Eigen::InvalidInput, "nan");
  require_failure(lu.compute(Sparse(3, 4)), Eigen::InvalidInput, "3 x 4");
  require_failure(EigenLDLT<Sparse>(stencil(-eigenvalue)), Eigen::NumericalIssue, "singular");

  const EigenLLT<Sparse> indefinite(stencil(1));
  require_failure(indefinite, Eigen::NumericalIssue, "not positive definite");
  REQUIRE(std::isnan(indefinite.determinant()));

  lu.compute(stencil(4));
  REQUIRE(VectorXd(lu.solve(VectorXd::Constant(size, INFINITY))).array().isNaN().all());
  REQUIRE(lu.info() == Eigen::InvalidInput);
  REQUIRE(error_of(lu, stencil(4)) < 1e-11);
  REQUIRE(lu.info() == Eigen::Success);
  lu.analyzePattern(singular);
  REQUIRE(std::isnan(error_of(lu, singular)));
  REQUIRE(lu.info() == Eigen::InvalidInput);

  lu.options().allow_singular = true;
  const VectorXd b = singular * waves();
  REQUIRE((singular * VectorXd(lu.compute(singular).solve(b)) - b).norm() < 1e-9);
}

TEST_CASE("It preconditions Eigen's iterative solvers") {
  const Sparse a = stencil(4);
  const Eigen::ConjugateGradient<Sparse, Eigen::Lower, EigenLLT<Sparse>> iteration(a);
  REQUIRE(error_of(iteration, a) < 1e-11);
  REQUIRE(iteration.iterations() <= 1);
}

TEST_CASE("Threads use their own solvers and a common one at once") {
  const Sparse common = stencil(4.5);
  const EigenLLT<Sparse> shared(common);
  std::vector<std::future<double>> errors;
  for (int thread = 0; thread < 4; ++thread) {
    errors.push_back(std::async(std::launch::async, [&, thread] {
      double sum = 0;
      for (int round = 0; round < 10; ++round) {
        const Sparse a = stencil(5 + thread, -0.1 * round);
        sum += error_of(EigenLU<Sparse>(a), a) + error_of(shared, common);
      }
      return sum;
    }));
  }
  for (std::future<double>& error : errors) REQUIRE(error.get() < 1e-9);
}

TEST_CASE("Solvers work beside a runtime of the program's, and in a forked child") {
  const Sparse a = stencil(0.3);
  const EigenLDLT<Sparse> earlier(a);
  {
    const Runtime own;
    REQUIRE(error_of(earlier, a) + error_of(EigenLDLT<Sparse>(a), a) < 1e-9);
  }
  const pid_t child = fork();
  if (child == 0) _exit(error_of(earlier, a) + error_of(EigenLDLT<Sparse>(a), a) < 1e-9 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  REQUIRE(status == 0);
}

TEST_CASE("Solvers run on the program's own runtime, and keep it") {
  share_runtime(nullptr);
  auto own = std::make_shared<Runtime>();
  const std::weak_ptr<Runtime> watched = own;
  share_runtime(std::move(own));
  {
    const Sparse a = stencil(4);
    EigenLDLT<Sparse> ldlt;
    ldlt.options().ordering = Ordering::dissection;
    ldlt.compute(a);
    REQUIRE(watched.lock()->statistics().tasks > 0);
    share_runtime(nullptr);
    REQUIRE(error_of(ldlt, a) < 1e-11);
  }
  REQUIRE(watched.expired());
}
