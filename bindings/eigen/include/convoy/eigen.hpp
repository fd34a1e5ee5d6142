// The sparse solver with the interface of Eigen's own: EigenLU, EigenLLT and EigenLDLT.
#pragma once

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <string>

#include "convoy/hosted_solver.hpp"

namespace convoy {

inline constexpr int eigen_whole = int{Eigen::Lower} | int{Eigen::Upper};

namespace detail {

/// The whole matrix. A triangle stands for a self-adjoint one, and the other triangle is ignored.
template <int UpLo, class Stored>
CsrMatrix<typename Stored::Scalar> rows_of_eigen(const Stored& matrix) {
  using Scalar = Stored::Scalar;
  if (matrix.rows() != matrix.cols()) {
    throw InputError("the matrix is " + std::to_string(matrix.rows()) + " x " +
                     std::to_string(matrix.cols()) + "; solving needs a square one");
  }
  if (matrix.rows() >= std::numeric_limits<std::int32_t>::max())
    throw InputError("the solver takes under 2^31 rows");
  // In this order each row's entries come sorted, whatever the storage order and the triangle.
  const auto for_each = [&](auto visit) {
    for (Eigen::Index outer = 0; outer < matrix.outerSize(); ++outer) {
      for (typename Stored::InnerIterator entry(matrix, outer); entry; ++entry) {
        const Eigen::Index row = entry.row();
        const Eigen::Index col = entry.col();
        if constexpr (UpLo == eigen_whole) {
          visit(row, col, entry.value());
        } else if (row == col) {
          visit(row, col, Scalar(Eigen::numext::real(entry.value())));
        } else if ((row > col) == (UpLo == Eigen::Lower)) {
          visit(row, col, entry.value());
          visit(col, row, Eigen::numext::conj(entry.value()));
        }
      }
    }
  };
  const auto size = static_cast<std::int32_t>(matrix.rows());
  CsrMatrix<Scalar> rows{size, size, std::vector<std::int64_t>(matrix.rows() + 2), {}, {}};
  for_each([&](Eigen::Index row, Eigen::Index, Scalar) { ++rows.row_starts[row + 2]; });
  std::partial_sum(rows.row_starts.begin(), rows.row_starts.end(), rows.row_starts.begin());
  rows.columns.resize(rows.row_starts.back());
  rows.values.resize(rows.row_starts.back());
  for_each([&](Eigen::Index row, Eigen::Index col, Scalar value) {
    const std::int64_t at = rows.row_starts[row + 1]++;
    rows.columns[at] = static_cast<std::int32_t>(col);
    rows.values[at] = value;
  });
  rows.row_starts.pop_back();
  return rows;
}

/// What Eigen's `solve` expressions need, for a class that has `solve_in_place`.
template <class Derived, class Matrix>
class EigenSolves : public Eigen::SparseSolverBase<Derived> {
 public:
  using MatrixType = Matrix;
  using Scalar = Matrix::Scalar;
  using RealScalar = Matrix::RealScalar;
  using StorageIndex = Matrix::StorageIndex;
  using Dense = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;
  static constexpr int ColsAtCompileTime = Eigen::Dynamic;
  static constexpr int MaxColsAtCompileTime = Eigen::Dynamic;

  template <class B, class X>
  void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x) const {
    Dense vectors = b;
    this->derived().solve_in_place(vectors);
    x = vectors;
  }

  /// Eigen's own would take four columns at a time.
  template <class B, class X>
  void _solve_impl(const Eigen::SparseMatrixBase<B>& b, Eigen::SparseMatrixBase<X>& x) const {
    constexpr Eigen::Index panel = 192;
    using Columns = Eigen::SparseMatrix<Scalar, Eigen::ColMajor, typename X::StorageIndex>;
    const Columns sides = b;
    Columns solutions(b.rows(), b.cols());
    bool is_solved = true;
    for (Eigen::Index first = 0; first < b.cols(); first += panel) {
      Dense vectors = sides.middleCols(first, std::min(panel, b.cols() - first));
      if (is_solved) is_solved = this->derived().solve_in_place(vectors);
      if (!is_solved) vectors.fill(not_a_number);
      for (Eigen::Index col = 0; col < vectors.cols(); ++col) {
        solutions.startVec(first + col);
        for (Eigen::Index row = 0; row < vectors.rows(); ++row) {
          if (vectors(row, col) != Scalar(0))
            solutions.insertBack(row, first + col) = vectors(row, col);
        }
      }
    }
    solutions.finalize();
    x.derived() = solutions;
  }

 private:
  friend Derived;
  EigenSolves() = default;

  static constexpr RealScalar not_a_number = std::numeric_limits<RealScalar>::quiet_NaN();
};

}  // namespace detail

/// Use it through the three names at the end. A failure sets `info()`, and makes the results NaN.
/// Several threads may call the const members at once.
template <class Matrix, Method DefaultMethod, int UpLo>
class EigenSparseSolver
    : public detail::EigenSolves<EigenSparseSolver<Matrix, DefaultMethod, UpLo>, Matrix> {
  static_assert(UpLo == Eigen::Lower || UpLo == Eigen::Upper || UpLo == eigen_whole,
                "UpLo is Eigen::Lower, Eigen::Upper, or both");
  using Base = detail::EigenSolves<EigenSparseSolver, Matrix>;
  friend Base;

 public:
  using typename Base::Dense;
  using typename Base::RealScalar;
  using typename Base::Scalar;

  /// Solves with Aᵀ or Aᴴ, by the factors of a solver that must outlive it.
  class Turned : public detail::EigenSolves<Turned, Matrix> {
   public:
    Turned(const EigenSparseSolver& solver, Transpose transpose)
        : solver_(solver), transpose_(transpose) {
      this->m_isInitialized = true;
    }
    Eigen::Index rows() const { return solver_.rows(); }
    Eigen::Index cols() const { return solver_.cols(); }

   private:
    friend detail::EigenSolves<Turned, Matrix>;
    bool solve_in_place(Dense& vectors) const {
      return solver_.solve_in_place(vectors, transpose_);
    }

    const EigenSparseSolver& solver_;
    Transpose transpose_;
  };

  EigenSparseSolver() = default;
  template <class Given>
  explicit EigenSparseSolver(const Eigen::SparseMatrixBase<Given>& matrix) {
    compute(matrix);
  }

  /// They apply from the next `compute` or `analyzePattern`.
  SolverOptions& options() { return options_; }

  template <class Given>
  EigenSparseSolver& compute(const Eigen::SparseMatrixBase<Given>& matrix) {
    return analyzePattern(matrix).factorize(matrix);
  }

  /// The values may be anything. Convoy's analysis needs the real ones, so it is left to the next
  /// `factorize`.
  template <class Given>
  EigenSparseSolver& analyzePattern(const Eigen::SparseMatrixBase<Given>& matrix) {
    solver_.reset();
    take_size(matrix);
    factorization_ = {Eigen::InvalidInput, "factorize has not been called"};
    note(rows_ == cols_ ? Status{} : Status{Eigen::InvalidInput, "the matrix is not square"});
    return *this;
  }

  /// Keeps the analysis and the task graph, if the pattern is the same.
  template <class Given>
  EigenSparseSolver& factorize(const Eigen::SparseMatrixBase<Given>& matrix) {
    using Stored =
        Eigen::SparseMatrix<Scalar, Given::IsRowMajor ? Eigen::RowMajor : Eigen::ColMajor,
                            typename Given::StorageIndex>;
    take_size(matrix);
    factorization_ = {Eigen::InvalidInput, "factorize has not finished"};
    factorization_ = attempt([&] {
      const auto rows = detail::rows_of_eigen<UpLo>(Eigen::Ref<const Stored>(matrix.derived()));
      if (!solver_) solver_ = std::make_unique<HostedSolver<Scalar>>(shared_runtime(), options_);
      solver_->factorize(rows);
    });
    return *this;
  }

  Eigen::Index rows() const { return rows_; }
  Eigen::Index cols() const { return cols_; }

  /// Of the last factorization, solve or derived figure. NumericalIssue means that no trustworthy
  /// answer exists, and InvalidInput that the input or the call was wrong.
  Eigen::ComputationInfo info() const { return last().info; }
  std::string lastErrorMessage() const { return last().message; }

  Turned transpose() const { return {*this, Transpose::transposed}; }
  Turned adjoint() const { return {*this, Transpose::adjoint}; }

  /// That of a singular matrix is 0.
  Scalar determinant() const {
    const auto [sign, logarithm] = log_determinant();
    return sign * static_cast<RealScalar>(std::exp(logarithm));
  }
  RealScalar absDeterminant() const { return std::exp(logAbsDeterminant()); }
  RealScalar logAbsDeterminant() const {
    return static_cast<RealScalar>(log_determinant().log_magnitude);
  }
  Scalar signDeterminant() const { return log_determinant().sign; }

  /// These two are those of SparseSolver, and throw as they do.
  Inertia inertia() const { return factorized().inertia(); }
  FactorSummary summary() const { return factorized().summary(); }

 private:
  struct Status {
    Eigen::ComputationInfo info = Eigen::Success;
    std::string message = {};
  };

  template <class Given>
  void take_size(const Given& matrix) {
    rows_ = matrix.rows();
    cols_ = matrix.cols();
    this->m_isInitialized = true;
  }

  Status last() const {
    const std::scoped_lock lock(mutex_);
    return last_;
  }

  Status note(const Status& status) const {
    const std::scoped_lock lock(mutex_);
    return last_ = status;
  }

  template <class Call>
  Status attempt(Call call) const {
    try {
      call();
      return note({});
    } catch (const NoAnswerError& error) {
      return note({Eigen::NumericalIssue, error.what()});
    } catch (const Error& error) {
      return note({Eigen::InvalidInput, error.what()});
    }
  }

  template <class Call>
  bool attempt_with_factors(Call call) const {
    const bool has_factors = factorization_.info == Eigen::Success;
    return (has_factors ? attempt(call) : note(factorization_)).info == Eigen::Success;
  }

  HostedSolver<Scalar>& factorized() const {
    if (!solver_ || factorization_.info == Eigen::InvalidInput)
      throw UsageError(factorization_.message);
    return *solver_;
  }

  bool solve_in_place(Dense& vectors, Transpose transpose = Transpose::none) const {
    const bool is_solved = attempt_with_factors([&] {
      if (vectors.rows() != rows_) throw InputError("b must have as many rows as the matrix");
      const std::span<Scalar> all(vectors.data(), vectors.size());
      solver_->solve(all, all, transpose);
    });
    if (!is_solved) vectors.fill(Base::not_a_number);
    return is_solved;
  }

  LogDeterminant<Scalar> log_determinant() const {
    LogDeterminant<Scalar> result{Base::not_a_number, Base::not_a_number};
    const auto ask = [&] { result = solver_->log_determinant(); };
    if (factorization_.info != Eigen::NumericalIssue) {
      attempt_with_factors(ask);
    } else if (solver_->has_factors()) {
      attempt(ask);
      note(factorization_);
    } else if (options_.method != Method::cholesky) {  // Then the pattern itself is singular.
      result = {0, -std::numeric_limits<double>::infinity()};
    }
    return result;
  }

  SolverOptions options_{.method = DefaultMethod};
  std::unique_ptr<HostedSolver<Scalar>> solver_;
  Eigen::Index rows_ = 0;
  Eigen::Index cols_ = 0;
  Status factorization_{Eigen::InvalidInput, "compute has not been called"};
  mutable std::mutex mutex_;
  mutable Status last_ = factorization_;
};

/// For any square matrix. One that is symmetric gets a symmetric method, for half the work.
template <class Matrix>
using EigenLU = EigenSparseSolver<Matrix, Method::automatic, eigen_whole>;

/// For a self-adjoint matrix that is positive definite.
template <class Matrix, int UpLo = Eigen::Lower>
using EigenLLT = EigenSparseSolver<Matrix, Method::cholesky, UpLo>;

/// For any self-adjoint matrix, since it pivots. With both triangles, also a complex symmetric one.
template <class Matrix, int UpLo = Eigen::Lower>
using EigenLDLT = EigenSparseSolver<Matrix, Method::ldlt, UpLo>;

}  // namespace convoy
