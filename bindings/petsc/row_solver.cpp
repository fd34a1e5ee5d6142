#include "row_solver.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdio>
#include <numeric>
#include <thread>

#include "runtimes.hpp"

namespace convoy::petsc {
namespace {

/// Below this, a solve's messages take longer than one rank's work.
constexpr int min_rows_to_distribute = 10000;
/// The same where that rank has all the cores anyway.
constexpr int min_rows_to_distribute_on_one_host = 1000000;

/// In the order of their making, which is the same on all their ranks.
std::vector<RowSolver*> distributed;

/// An exception in a form that can be sent.
struct Outcome {
  enum Kind : std::uint8_t { done, no_answer, bad_input, wrong_call, failed };

  static Outcome of(const std::function<void()>& work) try {
    work();
    return {};
  } catch (const std::exception& error) {
    Outcome outcome{is<NoAnswerError>(error) || is<SingularError>(error) ? no_answer
                    : is<InputError>(error)                              ? bad_input
                    : is<UsageError>(error)                              ? wrong_call
                                                                         : failed};
    std::snprintf(outcome.message.data(), outcome.message.size(), "%s", error.what());
    return outcome;
  }

  template <class Exception>
  static bool is(const std::exception& error) {
    const auto* elsewhere = dynamic_cast<const RankError*>(&error);
    return elsewhere != nullptr ? elsewhere->was<Exception>()
                                : dynamic_cast<const Exception*>(&error) != nullptr;
  }

  void raise() const {
    if (kind == no_answer) throw NoAnswerError(message.data());
    if (kind == bad_input) throw InputError(message.data());
    if (kind == wrong_call) throw UsageError(message.data());
    if (kind == failed) throw Error(message.data());
  }

  Kind kind = done;
  std::array<char, 400> message{};
};

/// A blocking call would spin on the cores that the first rank is working on.
template <class T>
void broadcast_gently(T& value, MPI_Comm communicator) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  static_assert(std::is_trivially_copyable_v<T>);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&value, sizeof value, MPI_BYTE, 0, communicator, &request);
  const Clock::time_point start = Clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > 200us) std::this_thread::sleep_for(std::min<Clock::duration>(waited / 32, 2ms));
  }
}

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

}  // namespace

RowSolver::RowSolver(MPI_Comm communicator, int own_rows, const FactorOptions& options)
    : communicator_(communicator), row_counts_(size_of(communicator)) {
  MPI_Comm_rank(communicator, &rank_);
  MPI_Allgather(&own_rows, 1, MPI_INT, row_counts_.data(), 1, MPI_INT, communicator);
  first_rows_ = starts_of(row_counts_);
  const bool has_ranks = row_counts_.size() > 1;
  const bool do_others_wait = size_of(MPI_COMM_WORLD) == std::ssize(row_counts_);
  if (has_ranks && do_others_wait) waiting_cores_.emplace(communicator);
  if (has_ranks && try_to_distribute(options)) return;
  is_gathered_ = has_ranks;
  run([&] {
    const std::shared_ptr<Runtime> runtime = runtime_alone(do_others_wait);
    solver_ = std::make_unique<HostedSolver<Scalar>>(runtime, options.solver, options.is_symmetric);
    placement_ += "; CPU workers: " + std::to_string(runtime->machine().cpu_workers);
  });
}

RowSolver::~RowSolver() {
  if (row_counts_.size() > 1) std::erase(distributed, this);
}

void RowSolver::end_all_distributed() {
  for (RowSolver* left : std::exchange(distributed, {})) left->solver_.reset();
}

bool RowSolver::try_to_distribute(const FactorOptions& options) {
  placement_ = "gathered on the first rank";
  // While distributed factors live, their runtime has the workers.
  const bool has_all_cores = waiting_cores_ && waiting_cores_->are_all() && distributed.empty();
  int min_rows = has_all_cores ? min_rows_to_distribute_on_one_host : min_rows_to_distribute;
  MPI_Bcast(&min_rows, 1, MPI_INT, 0, communicator_);
  if (!options.is_distributed.value_or(first_rows_.back() >= min_rows)) return false;
  std::shared_ptr<Runtime> runtime;
  const Outcome start = Outcome::of([&] { runtime = runtime_on(communicator_); });
  if (start.kind != Outcome::done) {
    const std::string reason = start.message.data();
    if (options.is_distributed) throw UsageError("the factors cannot be distributed: " + reason);
    placement_ += ", since " + reason;
    return false;
  }
  SolverOptions of_blocks = options.solver;
  of_blocks.takes_row_blocks = true;
  solver_ = std::make_unique<HostedSolver<Scalar>>(runtime, of_blocks, options.is_symmetric);
  placement_ = "distributed over " + std::to_string(row_counts_.size()) + " ranks";
  distributed.push_back(this);
  return true;
}

std::string RowSolver::placement() const {
  const bool is_distributed = row_counts_.size() > 1 && !is_gathered_;
  const bool is_copied =
      is_distributed && figures_.analyses > 0 && figures_.summary.holds_whole_matrix;
  return placement_ + (is_copied ? ", each of which holds the whole matrix" : "");
}

HostedSolver<Scalar>& RowSolver::solver() {
  if (!solver_) throw UsageError("this factor ended at PetscFinalize");
  return *solver_;
}

/// On the ranks that have a solver.
void RowSolver::run(const std::function<void()>& work) {
  if (!is_gathered_) return Outcome::of(work).raise();
  Outcome outcome;
  if (rank_ == 0)
    outcome = Outcome::of([&] { waiting_cores_ ? waiting_cores_->lend_to(work) : work(); });
  broadcast_gently(outcome, communicator_);
  outcome.raise();
}

template <class T>
T RowSolver::result_of(const std::function<T()>& work) {
  T result;
  run([&] { result = work(); });
  if (is_gathered_) broadcast_gently(result, communicator_);
  return result;
}

CsrMatrix<Scalar> RowSolver::gather(const CsrMatrix<Scalar>& own) const {
  const std::int64_t entries = std::ssize(own.values);
  std::vector<std::int64_t> by_rank(row_counts_.size());
  MPI_Allgather(&entries, 1, MPI_INT64_T, by_rank.data(), 1, MPI_INT64_T, communicator_);
  if (std::reduce(by_rank.begin(), by_rank.end()) > INT_MAX)
    throw UsageError("a matrix of 2^31 entries or more must be distributed, but is " + placement_);
  const std::vector<int> counts(by_rank.begin(), by_rank.end());
  const std::vector<int> starts = starts_of(counts);

  CsrMatrix<Scalar> whole{own.cols, own.cols, {}, {}, {}};
  if (rank_ == 0) {
    whole.row_starts.resize(whole.rows + 1);
    whole.columns.resize(starts.back());
    whole.values.resize(starts.back());
  }
  std::vector<std::int64_t> row_ends(own.row_starts.begin() + 1, own.row_starts.end());
  for (std::int64_t& end : row_ends) end += starts[rank_];
  MPI_Gatherv(row_ends.data(), own.rows, MPI_INT64_T,
              rank_ == 0 ? whole.row_starts.data() + 1 : nullptr, row_counts_.data(),
              first_rows_.data(), MPI_INT64_T, 0, communicator_);
  MPI_Gatherv(own.columns.data(), counts[rank_], MPI_INT32_T, whole.columns.data(), counts.data(),
              starts.data(), MPI_INT32_T, 0, communicator_);
  MPI_Gatherv(own.values.data(), counts[rank_], MPIU_SCALAR, whole.values.data(), counts.data(),
              starts.data(), MPIU_SCALAR, 0, communicator_);
  return whole;
}

void RowSolver::factorize(const CsrMatrix<Scalar>& own) {
  const CsrMatrix<Scalar> whole = is_gathered_ ? gather(own) : CsrMatrix<Scalar>{};
  figures_ = result_of<Figures>([&] {
    solver().factorize(is_gathered_ ? whole : own);
    return Figures{solver().summary(), solver().analyses()};
  });
  if (!is_gathered_ || rank_ == 0) return;
  figures_.summary.own_nonzeros = 0;
  figures_.summary.own_flops = 0;
}

void RowSolver::solve(std::span<const Scalar> b, std::span<Scalar> x, int count,
                      Transpose transpose) {
  if (!is_gathered_) return run([&] { solver().solve(b, x, transpose); });
  const int own = row_counts_[rank_];
  const std::size_t rows = rank_ == 0 ? first_rows_.back() : 0;
  std::vector<Scalar> whole(rows * count);
  for (std::size_t at = 0; std::cmp_less(at, count); ++at) {
    MPI_Gatherv(b.data() + at * own, own, MPIU_SCALAR, whole.data() + at * rows, row_counts_.data(),
                first_rows_.data(), MPIU_SCALAR, 0, communicator_);
  }
  run([&] { solver().solve(whole, whole, transpose); });
  for (std::size_t at = 0; std::cmp_less(at, count); ++at) {
    MPI_Scatterv(whole.data() + at * rows, row_counts_.data(), first_rows_.data(), MPIU_SCALAR,
                 x.data() + at * own, own, MPIU_SCALAR, 0, communicator_);
  }
}

Inertia RowSolver::inertia() {
  return result_of<Inertia>([&] { return solver().inertia(); });
}

}  // namespace convoy::petsc
