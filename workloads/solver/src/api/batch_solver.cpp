// A batch is one block-diagonal matrix. A system that its factors do not serve is solved again
// alone, so that the fallbacks for it cost the others nothing.
#include "accuracy/task_solver.hpp"
#include "api/entry_places.hpp"
#include "api/same_on_ranks.hpp"

namespace convoy {

using namespace solver;

namespace {

template <class Exception, class Work>
auto naming_system(std::size_t system, Work work) {
  try {
    return work();
  } catch (const Exception& error) {
    throw Exception(fmt::format("system {} (from 1): {}", system + 1, error.what()));
  }
}

template <class T>
CsrMatrix<Wide<T>> completed(Runtime& runtime, const SolverOptions& options, CsrView<T> given) {
  CsrMatrix<Wide<T>> matrix = checked(runtime, given);
  complete(options, matrix);
  return matrix;
}

template <class T>
CsrMatrix<Wide<T>> block_diagonal(Runtime& runtime, const SolverOptions& options,
                                  std::span<const CsrView<T>> matrices,
                                  std::vector<Index>& starts) {
  CsrMatrix<Wide<T>> whole;
  starts = {0};
  for (std::size_t system = 0; system < matrices.size(); ++system) {
    const auto block = naming_system<InputError>(
        system, [&] { return completed(runtime, options, matrices[system]); });
    const std::int64_t rows = std::int64_t{whole.rows} + block.rows;
    check_size(rows, rows, whole.values.size() + block.values.size());
    for (Index row = 1; row <= block.rows; ++row)
      whole.row_starts.push_back(std::ssize(whole.values) + block.row_starts[row]);
    for (const Index col : block.columns) whole.columns.push_back(whole.cols + col);
    whole.values.insert(whole.values.end(), block.values.begin(), block.values.end());
    starts.push_back(whole.rows = whole.cols = static_cast<Index>(rows));
  }
  return whole;
}

template <class W>
CsrMatrix<W> block_of(const CsrMatrix<W>& whole, Index begin, Index end) {
  CsrMatrix<W> block = row_block(whole, {begin, end});
  block.cols = block.rows;
  for (Index& col : block.columns) col -= begin;
  return block;
}

/// System by system, so that an error counts rows as its system does.
template <class W>
std::vector<W> values_in_pattern(const CsrMatrix<W>& known, const CsrMatrix<W>& part,
                                 const std::vector<Index>& starts) {
  std::vector<W> values;
  for (std::size_t system = 0; system + 1 < starts.size(); ++system) {
    const CsrMatrix<W> given = block_of(part, starts[system], starts[system + 1]);
    const std::vector<W> own = naming_system<InputError>(system, [&] {
      return EntryPlaces(block_of(known, starts[system], starts[system + 1]), given,
                         Mirroring::nothing)
          .spread(std::span(given.values));
    });
    values.insert(values.end(), own.begin(), own.end());
  }
  return values;
}

}  // namespace

template <class T>
struct BatchSolver<T>::State {
  using W = Wide<T>;

  Runtime& runtime;
  SolverOptions options;
  std::unique_ptr<CheckedSolver<W>> analyzed = {};
  std::unique_ptr<TaskSolver<T>> by_tasks = {};
  std::vector<Index> starts = {};

  CheckedSolver<W>& solver() {
    if (!analyzed) throw UsageError("this call needs analyze to have been called first");
    return *analyzed;
  }

  /// What `work` throws of the whole matrix, this throws of the first system at fault.
  template <class Work>
  void blaming(std::span<const CsrView<T>> matrices, Work work) {
    try {
      work();
    } catch (const Error&) {
      for (std::size_t system = 0; system < matrices.size(); ++system) {
        naming_system<SingularError>(system, [&] {
          naming_system<InputError>(system, [&] {
            Factorization<W>(runtime, options, completed(runtime, options, matrices[system]))
                .factorize();
          });
        });
      }
      throw;
    }
  }

  bool solve_alone(Index system, const Vectors<W>& b, Solution<W>& all) {
    const Index begin = starts[system];
    const Index end = starts[system + 1];
    Vectors<W> own_b(end - begin, 1);
    std::copy(b[begin], b[end], own_b[0]);
    try {
      CheckedSolver<W> alone(runtime, options,
                             block_of(solver().factorization().matrix(), begin, end), is_single<T>);
      alone.factorize(false);
      const Solution<W> solution = alone.solve(own_b, false);
      std::ranges::copy(solution.x.values, all.x[begin]);
      all.errors[system] = solution.errors[0];
      return true;
    } catch (const SingularError&) {
      return false;
    }
  }
};

template <class T>
BatchSolver<T>::BatchSolver(Runtime& runtime, SolverOptions options)
    : state_(std::make_unique<State>(runtime, options_for<T>(std::move(options)))) {
  if (state_->options.ordering == Ordering::given || !state_->options.schur_unknowns.empty())
    throw UsageError("a batch takes neither a given order nor schur_unknowns");
  if (state_->options.takes_row_blocks) throw UsageError("a batch takes whole matrices");
  check_options(state_->options, 0);
}
template <class T>
BatchSolver<T>::~BatchSolver() = default;
template <class T>
BatchSolver<T>::BatchSolver(BatchSolver&&) noexcept = default;
template <class T>
BatchSolver<T>& BatchSolver<T>::operator=(BatchSolver&&) noexcept = default;

template <class T>
void BatchSolver<T>::analyze(std::span<const CsrView<T>> matrices) {
  const Phase phase = state_->runtime.phase("analyze");
  require_same_matrices(state_->runtime, matrices);
  std::vector<Index> starts;
  CsrMatrix<Wide<T>> whole = block_diagonal(state_->runtime, state_->options, matrices, starts);
  state_->blaming(matrices, [&] {
    state_->analyzed = std::make_unique<CheckedSolver<Wide<T>>>(state_->runtime, state_->options,
                                                                std::move(whole), is_single<T>);
  });
  state_->by_tasks = std::make_unique<TaskSolver<T>>(*state_->analyzed, starts);
  state_->starts = std::move(starts);
}

template <class T>
void BatchSolver<T>::factorize(std::span<const CsrView<T>> matrices) {
  const Phase phase = state_->runtime.phase("factorize");
  require_same_matrices(state_->runtime, matrices);
  auto& solver = state_->solver();
  std::vector<Index> starts;
  CsrMatrix<Wide<T>> whole = block_diagonal(state_->runtime, state_->options, matrices, starts);
  if (starts != state_->starts) throw_other_size();
  if (const auto& known = solver.factorization().pattern(); !have_one_pattern(whole, known))
    whole.values = values_in_pattern(known, whole, starts);
  state_->blaming(matrices, [&] { solver.factorize(whole.values); });
}

template <class T>
std::vector<std::optional<SolveReport>> BatchSolver<T>::solve(std::span<const T> b,
                                                              std::span<T> x) {
  const Phase phase = state_->runtime.phase("solve");
  require_same_sides(state_->runtime, b);
  auto& solver = state_->solver();
  const std::vector<Index>& starts = state_->starts;
  check_vector_sizes(b.size(), x.size(), starts.back(), false);
  solver.factorization().pivots();
  if (const auto reports = state_->by_tasks->solve(b, x, 1, Transpose::none); !reports.empty())
    return {reports.begin(), reports.end()};

  OnHost host_b(state_->runtime, b);
  OnHost host_x(state_->runtime, x);
  check_right_hand_sides(host_b.span(), starts.back());
  Vectors<Wide<T>> wide_b(starts.back(), 1);
  std::ranges::copy(host_b.span(), wide_b.values.begin());
  Solution<Wide<T>> all = solver.refine(wide_b, starts);

  std::vector<std::optional<SolveReport>> reports(starts.size() - 1);
  std::vector<bool> may_be_singular(reports.size());
  for (const Index col : solver.factorization().columns_near_zero())
    may_be_singular[std::ranges::upper_bound(starts, col) - starts.begin() - 1] = true;
  for (Index system = 0; system < std::ssize(reports); ++system) {
    const bool stands =
        !may_be_singular[system] && solver.needs_no_fallback(all.errors[system], false);
    if (!stands && !state_->solve_alone(system, wide_b, all)) continue;
    reports[system] = report_of({&all.errors[system], 1}, all.steps);
    for (Index row = starts[system]; row < starts[system + 1]; ++row)
      host_x.span()[row] = static_cast<T>(all.x.values[row]);
  }
  host_x.write_back();
  return reports;
}

template <class T>
FactorSummary BatchSolver<T>::summary() const {
  return state_->solver().factorization().summary();
}

#define CONVOY_INSTANTIATE(T) template class BatchSolver<T>
CONVOY_FOR_EACH_USER_TYPE(CONVOY_INSTANTIATE);

}  // namespace convoy
