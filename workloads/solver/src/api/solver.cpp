#include "convoy/solver.hpp"

#include "accuracy/derived.hpp"
#include "accuracy/task_solver.hpp"
#include "api/entry_places.hpp"
#include "api/host_solve.hpp"
#include "api/row_blocks.hpp"
#include "api/same_on_ranks.hpp"

namespace convoy {

using namespace solver;

namespace {

/// Below this many rows, ranks order a matrix sooner each by itself than together.
constexpr Index min_rows_to_share = 10000;

template <class T>
SegmentedMatrix<T> segmented(const Csr<T>& matrix) {
  const Ragged<int>& pattern = matrix.pattern().lists();
  const int count = pattern.spread().segments();
  return {segments_of<int>(count, [&](int segment) { return pattern.starts(segment); }),
          segments_of<int>(count, [&](int segment) { return pattern.items(segment); }),
          segments_of<T>(count, [&](int segment) { return matrix.values().items(segment); })};
}

template <class T>
Segments<ForTasks<T>> segmented(const Array<T>& array) {
  return segments_of<T>(array.spread().segments(),
                        [&](int segment) { return array.piece(segment); });
}

}  // namespace

template <class T>
struct SparseSolver<T>::State {
  using W = Wide<T>;

  Runtime& runtime;
  SolverOptions options;
  std::unique_ptr<CheckedSolver<W>> analyzed = {};
  std::unique_ptr<TaskSolver<T>> by_tasks = {};
  RowBlock block = {};             // This rank's rows of operands that are not whole.
  bool has_other_pattern = false;  // The last Csr, which tasks therefore could not take.
  bool was_triangle = false;
  std::optional<EntryPlaces> places = {};  // Of the last whole matrix that needed them.

  CheckedSolver<W>& solver() {
    if (!analyzed) throw UsageError("this call needs analyze to have been called first");
    return *analyzed;
  }

  CheckedSolver<W>& factorized() {
    solver().factorization().pivots();
    return solver();
  }

  bool takes_blocks() const { return options.takes_row_blocks && runtime.ranks() > 1; }
  bool holds_whole() { return solver().share().is_whole(); }

  bool can_share_rows(Index rows) const {
    return runtime.ranks() > 1 && rows > 0 && options.schur_unknowns.empty() &&
           (options.ordering == Ordering::dissection ||
            (options.ordering == Ordering::automatic && rows >= min_rows_to_share));
  }

  void adopt(CsrMatrix<W> matrix, RowShare share = {}) {
    const std::vector<Index> starts{0, matrix.rows};
    auto fresh = std::make_unique<CheckedSolver<W>>(runtime, options, std::move(matrix),
                                                    is_single<T>, std::move(share));
    by_tasks = std::make_unique<TaskSolver<T>>(*fresh, starts);
    analyzed = std::move(fresh);
    has_other_pattern = false;
    places.reset();
  }

  /// Returns false, and changes nothing, where the analysis needs the whole matrix.
  bool adopt_block(CsrMatrix<W> own) {
    RowShare share(runtime, own);
    try {
      adopt(std::move(own), std::move(share));
      return true;
    } catch (const NeedsWholeMatrix&) {
      return false;
    }
  }

  void analyze_whole(CsrView<T> matrix) {
    require_same_matrices<T>(runtime, {&matrix, 1});
    bool is_triangle = false;
    const auto completed = [&] {
      CsrMatrix<W> copy = checked(runtime, matrix);
      is_triangle = complete(options, copy);
      return copy;
    };
    CsrMatrix<W> whole = completed();
    check_options(options, whole.rows);
    RowBlock rows = RowBlock::even(runtime, whole.rows);
    if (!can_share_rows(whole.rows)) {
      adopt(std::move(whole));
    } else if (!adopt_block(row_block(std::exchange(whole, {}), rows.range()))) {
      adopt(completed());
    }
    block = std::move(rows);
    was_triangle = is_triangle;
  }

  void analyze_block(CsrView<T> matrix) {
    RowBlock rows = RowBlock::of(runtime, matrix.rows, matrix.cols, matrix.values.size());
    check_options(options, rows.all_rows());
    bool is_triangle = false;
    const auto completed = [&] {
      CsrMatrix<W> copy = checked_block(runtime, matrix, rows.first());
      is_triangle = complete_block(runtime, options, rows.bounds, copy);
      return copy;
    };
    if (!can_share_rows(rows.all_rows()) || !adopt_block(completed())) adopt(joined(completed()));
    block = std::move(rows);
    was_triangle = is_triangle;
  }

  CsrMatrix<W> joined(const CsrMatrix<W>& own) {
    check_size(own.cols, own.cols, reduce_over_ranks(runtime, std::uint64_t{own.values.size()}));
    return join_row_blocks(runtime, own);
  }

  /// Starts again from the present values, with the whole matrix on each rank.
  void factorize_joined() {
    adopt(joined(with_true_columns(solver().factorization().matrix(), solver().share().ghosts())));
    solver().factorize(false);
  }

  template <class Call>
  auto joining_if_needed(Call call) {
    try {
      return call();
    } catch (const NeedsWholeMatrix&) {
      factorize_joined();
      return call();
    }
  }

  /// For a whole matrix in main memory, where this rank holds all of it.
  template <class Given>
  void factorize_placed(CsrView<Given> matrix) {
    const CsrMatrix<W>& known = solver().factorization().pattern();
    if (matrix.rows != known.rows || matrix.cols != known.cols) throw_other_size();
    const Pattern given(matrix);
    if (!places || !places->is_for(given) || matrix.values.size() != matrix.columns.size()) {
      is_canonical(matrix);  // For its checks of the arrays.
      places.emplace(known, given, mirroring_of(options, given));
    }
    check_values(matrix);
    const std::vector<W> values = places->spread(matrix.values);
    // Repeated entries may add up to infinity.
    check_values<W>({known.rows, known.cols, known.row_starts, known.columns, values});
    was_triangle = places->is_triangle();
    solver().factorize(values);
  }

  void factorize_own_rows_of(CsrMatrix<W> whole) {
    if (whole.rows != block.all_rows()) throw_other_size();
    was_triangle = complete(options, whole);
    factorize_shared(row_block(whole, block.range()));
  }

  void factorize_block(CsrMatrix<W> own) {
    const bool fits = own.rows == block.rows() && own.cols == block.all_rows();
    const bool is_joined = holds_whole();
    if (reduce_over_ranks(runtime, fits ? 0 : 1) > 0) throw_other_size();
    if (is_joined) return factorize_placed(CsrView<W>(joined(own)));
    was_triangle = complete_block(runtime, options, block.bounds, own);
    factorize_shared(std::move(own));
  }

  /// For this rank's rows, with both triangles, where it holds no others.
  void factorize_shared(CsrMatrix<W> own) {
    const CsrMatrix<W>& known = solver().factorization().pattern();
    const auto name_of = [&](Index col) { return solver().share().ghosts().name_of(col); };
    const bool is_same = own.row_starts == known.row_starts &&
                         std::ranges::equal(known.columns, own.columns, {}, name_of);
    if (reduce_over_ranks(runtime, is_same ? 0 : 1) > 0) {
      check_on_each_rank(runtime, [&] {
        own.values = EntryPlaces(known, own, Mirroring::nothing, block.first(), name_of)
                         .spread(std::span<const W>(own.values));
      });
    }
    try {
      solver().factorize(own.values);
    } catch (const NeedsWholeMatrix&) {
      factorize_joined();
    }
  }

  /// Replaces this rank's rows of the right-hand sides with those of the solutions.
  SolveReport solve_own_rows(std::vector<T>& vectors, std::int64_t count, Transpose transpose) {
    check_on_each_rank(runtime,
                       [&] { check_right_hand_sides<T>(vectors, block.rows(), block.first()); });
    return joining_if_needed([&] {
      if (!holds_whole()) return solve_on_host<T>(solver(), vectors, vectors, count, transpose);
      std::vector<T> whole = block.join<T>(runtime, vectors);
      const SolveReport report = solve_on_host<T>(solver(), whole, whole, count, transpose);
      vectors = block.slice<T>(whole);
      return report;
    });
  }

  SolveReport solve_blocks(std::span<const T> b, std::span<T> x, Transpose transpose) {
    factorized();
    const std::int64_t count = block.count_vectors(runtime, b.size(), x.size());
    if (count == 0) return {};
    std::vector<T> vectors;
    runtime.locally([&] {
      OnHost host_b(runtime, b);
      vectors.assign(host_b.span().begin(), host_b.span().end());
    });
    const SolveReport report = solve_own_rows(vectors, count, transpose);
    runtime.locally([&] {
      OnHost host_x(runtime, x);
      std::ranges::copy(vectors, host_x.span().begin());
      host_x.write_back();
    });
    return report;
  }

  SolveReport solve_whole(std::span<const T> b, std::span<T> x, std::int64_t count,
                          Transpose transpose) {
    check_right_hand_sides(b, block.all_rows());
    if (holds_whole()) return solve_on_host(solver(), b, x, count, transpose);
    std::vector<T> vectors = block.slice(b);
    const SolveReport report = solve_own_rows(vectors, count, transpose);
    std::ranges::copy(block.join<T>(runtime, vectors), x.begin());
    return report;
  }

  /// Takes the values as they lie, if the pattern is the analyzed one to the last index.
  bool factorize_directly(CsrView<T> matrix) {
    Factorization<W>& factorization = solver().factorization();
    if (options.storage != Storage::automatic) return false;
    was_triangle = false;
    if (is_on_gpu(runtime, matrix.values)) {
      const std::optional<bool> have_changed = factorization.set_values_on_gpu(matrix);
      if (have_changed) solver().factorize(*have_changed);
      return have_changed.has_value();
    }
    const CsrMatrix<W>& own = factorization.pattern();
    if (is_on_gpu(runtime, matrix.row_starts) || is_on_gpu(runtime, matrix.columns)
            ? factorization.resident() == nullptr ||
                  !factorization.resident()->has_pattern_of(matrix)
            : !have_one_pattern(matrix, own))
      return false;
    check_values<T>({own.rows, own.cols, own.row_starts, own.columns, matrix.values});
    solver().factorize(matrix.values);
    return true;
  }

  /// Returns false where the host must look at the matrix.
  bool factorize_by_tasks(const Csr<T>& matrix) {
    const CsrMatrix<W>& own = solver().factorization().pattern();
    if (has_other_pattern || options.storage != Storage::automatic || matrix.rows() != own.rows ||
        matrix.cols() != own.cols)
      return false;
    was_triangle = false;
    const SegmentedMatrix<T> given = segmented(matrix);
    return size_of(runtime, given.values) == std::ssize(own.values) &&
           solver().factorization().prepare_to_take() &&
           solver().factorize_taken(
               [&](ResidentMatrix<W>& resident, Form form) { resident.start_taking(given, form); });
  }

  void note_pattern(const CsrMatrix<T>& given) {
    has_other_pattern = !have_one_pattern(given, solver().factorization().pattern());
  }
};

template <class T>
SparseSolver<T>::SparseSolver(Runtime& runtime, SolverOptions options)
    : state_(std::make_unique<State>(runtime, options_for<T>(std::move(options)))) {}
template <class T>
SparseSolver<T>::~SparseSolver() = default;
template <class T>
SparseSolver<T>::SparseSolver(SparseSolver&&) noexcept = default;
template <class T>
SparseSolver<T>& SparseSolver<T>::operator=(SparseSolver&&) noexcept = default;

template <class T>
void SparseSolver<T>::analyze(CsrView<T> matrix) {
  const Phase phase = state_->runtime.phase("analyze");
  state_->takes_blocks() ? state_->analyze_block(matrix) : state_->analyze_whole(matrix);
}

template <class T>
void SparseSolver<T>::factorize(CsrView<T> matrix) {
  Runtime& runtime = state_->runtime;
  const Phase phase = runtime.phase("factorize");
  if (state_->takes_blocks())
    return state_->factorize_block(checked_block(runtime, matrix, state_->block.first()));
  require_same_matrices<T>(runtime, {&matrix, 1});
  if (!state_->holds_whole()) return state_->factorize_own_rows_of(checked(runtime, matrix));
  if (state_->factorize_directly(matrix)) return;
  OnHost row_starts(runtime, matrix.row_starts);
  OnHost columns(runtime, matrix.columns);
  OnHost values(runtime, matrix.values);
  state_->factorize_placed(
      CsrView<T>(matrix.rows, matrix.cols, row_starts.span(), columns.span(), values.span()));
}

template <class T>
SolveReport SparseSolver<T>::solve(std::span<const T> b, std::span<T> x, Transpose transpose) {
  const Phase phase = state_->runtime.phase("solve");
  if (state_->takes_blocks()) return state_->solve_blocks(b, x, transpose);
  require_same_sides(state_->runtime, b);
  const Index rows = state_->factorized().factorization().all_rows();
  check_vector_sizes(b.size(), x.size(), rows, true);
  if (b.empty()) return {};
  const std::int64_t count = std::ssize(b) / rows;
  if (const auto reports = state_->by_tasks->solve(b, x, block_width(count, rows), transpose);
      !reports.empty())
    return reports.front();

  OnHost host_b(state_->runtime, b);
  OnHost host_x(state_->runtime, x);
  const SolveReport report = state_->solve_whole(host_b.span(), host_x.span(), count, transpose);
  host_x.write_back();
  return report;
}

template <class T>
SolveReport SparseSolver<T>::solve_sparse(CsrView<T> b, std::span<T> x, Transpose transpose) {
  const Index all_rows = state_->factorized().factorization().all_rows();
  const Index rows = state_->takes_blocks() ? state_->block.rows() : all_rows;
  const auto check = [&] {
    is_canonical(b);  // For its checks of the arrays.
    if (b.cols == rows && std::ssize(x) == std::int64_t{b.rows} * rows) return;
    throw InputError(
        fmt::format("the matrix has {} rows, but b has {} right-hand sides of {}, and x has {}",
                    rows, b.rows, b.cols, x.size()));
  };
  state_->takes_blocks() ? check_on_each_rank(state_->runtime, check) : check();
  Vectors<T> dense(rows, b.rows);
  Pattern(b).for_each([&](Index side, Index row, auto at) {
    dense.values[std::int64_t{side} * rows + row] += b.values[at];
  });
  return solve(dense.values, x, transpose);
}

template <class T>
void SparseSolver<T>::analyze(const Csr<T>& matrix) {
  const Phase phase = state_->runtime.phase("analyze");
  const CsrMatrix<T> own = rows_here(state_->runtime, matrix);
  if (state_->runtime.ranks() > 1) return state_->analyze_block(own);
  state_->analyze_whole(own);
  state_->note_pattern(own);
}

template <class T>
void SparseSolver<T>::factorize(const Csr<T>& matrix) {
  Runtime& runtime = state_->runtime;
  {
    const Phase phase = runtime.phase("factorize");
    if (runtime.ranks() > 1) {
      return state_->factorize_block(
          checked_block<T>(runtime, rows_here(runtime, matrix), state_->block.first()));
    }
    if (state_->factorize_by_tasks(matrix)) return;
  }
  const CsrMatrix<T> whole = rows_here(runtime, matrix);
  factorize(whole);
  state_->note_pattern(whole);
}

template <class T>
SolveReport SparseSolver<T>::solve(const Array<T>& b, Array<T>& x, Transpose transpose) {
  Runtime& runtime = state_->runtime;
  const Phase phase = runtime.phase("solve");
  const Index rows = state_->factorized().factorization().all_rows();
  check_vector_sizes(b.size(), x.size(), rows, true);
  if (b.size() == 0) return {};
  const std::int64_t count = b.size() / rows;
  if (runtime.ranks() > 1) {
    const ArrayRoute route(runtime, state_->block, b.spread());
    std::vector<T> vectors = route.take(b);
    const SolveReport report = state_->solve_own_rows(vectors, count, transpose);
    route.give(vectors, x);
    return report;
  }
  const auto reports =
      state_->by_tasks->solve(segmented(b), segmented(x), block_width(count, rows), transpose);
  if (!reports.empty()) return reports.front();
  std::vector<T> whole = b.gather();
  const SolveReport report = state_->solve_whole(whole, whole, count, transpose);
  x.modify([&](std::int64_t index, T& element) { element = whole[index]; });
  return report;
}

template <class T>
LogDeterminant<T> SparseSolver<T>::log_determinant() {
  const auto [sign, log_magnitude] =
      state_->joining_if_needed([&] { return checked_log_determinant(state_->factorized()); });
  return {static_cast<T>(sign), log_magnitude};
}

template <class T>
Inertia SparseSolver<T>::inertia() {
  if (!is_hermitian(state_->factorized().factorization().form())) {
    throw UsageError(
        "inertia needs a real symmetric or Hermitian matrix, factorized by Cholesky or LDLT");
  }
  return state_->joining_if_needed([&] { return checked_inertia(state_->solver()); });
}

template <class T>
double SparseSolver<T>::condition_estimate() {
  return state_->joining_if_needed([&] { return estimate_condition(state_->factorized()); });
}

template <class T>
bool SparseSolver<T>::is_singular() {
  return state_->joining_if_needed([&] { return state_->factorized().is_seen_singular(); });
}

template <class T>
std::int64_t SparseSolver<T>::rank() {
  return state_->joining_if_needed([&] { return checked_rank(state_->factorized()); });
}

template <class T>
std::vector<T> SparseSolver<T>::null_space(Transpose transpose) {
  const std::vector<Wide<T>> wide = state_->joining_if_needed(
      [&] { return checked_null_space(state_->factorized(), transpose != Transpose::none); });
  std::vector<T> basis(wide.size());
  std::ranges::transform(wide, basis.begin(), [&](Wide<T> value) {
    return static_cast<T>(transpose == Transpose::adjoint ? conjugate(value) : value);
  });
  if (!state_->takes_blocks() || basis.empty()) return basis;
  return state_->block.template slice<T>(basis);
}

template <class T>
std::vector<T> SparseSolver<T>::schur_complement() {
  if (state_->options.schur_unknowns.empty())
    throw UsageError("schur_complement needs schur_unknowns in the solver's options");
  const std::vector<Wide<T>> wide = checked_schur_complement(state_->factorized());
  std::vector<T> schur(wide.size());
  std::ranges::transform(wide, schur.begin(), [](Wide<T> value) { return static_cast<T>(value); });
  return schur;
}

template <class T>
CsrMatrix<T> SparseSolver<T>::matrix() const {
  const bool takes_blocks = state_->options.takes_row_blocks;
  CsrMatrix<Wide<T>> wide = state_->solver().factorization().matrix();
  if (!state_->holds_whole()) {
    wide = with_true_columns(std::move(wide), state_->solver().share().ghosts());
    if (!takes_blocks) wide = state_->joined(wide);
  } else if (takes_blocks) {
    wide = row_block(wide, state_->block.range());
  }
  const Index first_row = takes_blocks ? state_->block.first() : 0;
  const bool is_triangle = state_->options.storage != Storage::automatic;
  CsrMatrix<T> given{wide.rows, wide.cols, {0}, {}, {}};
  for (Index row = 0; row < wide.rows; ++row) {
    for (auto at = wide.row_starts[row]; at < wide.row_starts[row + 1]; ++at) {
      if (is_triangle && wide.columns[at] > first_row + row) break;
      given.columns.push_back(wide.columns[at]);
      given.values.push_back(static_cast<T>(wide.values[at]));
    }
    given.row_starts.push_back(std::ssize(given.values));
  }
  return given;
}

template <class T>
FactorSummary SparseSolver<T>::summary() const {
  FactorSummary summary = state_->solver().factorization().summary();
  summary.was_triangle = state_->was_triangle;
  return summary;
}

#define CONVOY_INSTANTIATE(T) template class SparseSolver<T>
CONVOY_FOR_EACH_USER_TYPE(CONVOY_INSTANTIATE);

}  // namespace convoy
