// The solver for a matrix of which each rank has some rows. Either the ranks share the factors, or
// the first gathers the matrix and works alone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "convoy/hosted_solver.hpp"
#include "options.hpp"
#include "waiting_cores.hpp"

namespace convoy::petsc {

/// All calls but the const ones are collective. They throw NoAnswerError, InputError, UsageError or
/// Error, on all ranks alike.
class RowSolver {
 public:
  RowSolver(MPI_Comm communicator, int own_rows, const FactorOptions& options);
  ~RowSolver();
  RowSolver(const RowSolver&) = delete;
  RowSolver& operator=(const RowSolver&) = delete;

  void factorize(const CsrMatrix<Scalar>& own);
  /// Each of the `count` vectors has this rank's rows.
  void solve(std::span<const Scalar> b, std::span<Scalar> x, int count, Transpose transpose);
  Inertia inertia();

  struct Figures {
    FactorSummary summary;
    int analyses = 0;
  };
  /// Of the last factorization that succeeded.
  const Figures& figures() const { return figures_; }
  std::string placement() const;

  /// Ends the factors that ranks share, and so their runtime, which must not outlive MPI.
  static void end_all_distributed();

 private:
  bool try_to_distribute(const FactorOptions& options);
  HostedSolver<Scalar>& solver();
  void run(const std::function<void()>& work);
  template <class T>
  T result_of(const std::function<T()>& work);
  CsrMatrix<Scalar> gather(const CsrMatrix<Scalar>& own) const;

  MPI_Comm communicator_;
  int rank_ = 0;
  std::vector<int> row_counts_;  // By rank.
  std::vector<int> first_rows_;  // And the end.
  bool is_gathered_ = false;
  std::optional<WaitingCores> waiting_cores_;  // If the matrix is on all the ranks that there are.
  std::string placement_ = "on one rank";
  std::unique_ptr<HostedSolver<Scalar>> solver_;  // Null on the ranks that only wait.
  Figures figures_;
};

}  // namespace convoy::petsc
