#include "accuracy/block_factors.hpp"

#include <limits>
#include <ranges>

#include "accuracy/factorization.hpp"

namespace convoy::solver {
namespace {

std::vector<double> scales_at(const std::vector<Index>& slots, const std::vector<int>& exponents) {
  std::vector<double> scales(slots.size());
  std::ranges::transform(slots, scales.begin(),
                         [&](Index at) { return times_power_of_two(1.0, exponents[at]); });
  return scales;
}

constexpr std::uint32_t no_entry = std::numeric_limits<std::uint32_t>::max();

/// As a constant, a width of one leaves no inner loops.
using One = std::integral_constant<std::size_t, 1>;

/// target -= (that row of the matrix)·x
template <class W, class Width>
[[gnu::always_inline]] inline void subtract_row(const CsrMatrix<W>& a, Index row, const W* x,
                                                W* __restrict target, Width width) {
  for (auto at = a.row_starts[row], end = a.row_starts[row + 1]; at < end; ++at) {
    const W* const known = x + a.columns[at] * width;
    const ForTasks<W> value = for_tasks(a.values[at]);
    for (std::size_t i = 0; i < width; ++i) target[i] -= for_host(value * for_tasks(known[i]));
  }
}

/// b -= (that row of the matrix)ᵀ·known
template <class W, class Width>
[[gnu::always_inline]] inline void spread_row(const CsrMatrix<W>& a, Index row,
                                              const W* __restrict known, W* b, Width width) {
  for (auto at = a.row_starts[row], end = a.row_starts[row + 1]; at < end; ++at) {
    W* const target = b + a.columns[at] * width;
    const ForTasks<W> value = for_tasks(a.values[at]);
    for (std::size_t i = 0; i < width; ++i) target[i] -= for_host(value * for_tasks(known[i]));
  }
}

template <class W, class Width>
[[gnu::always_inline]] inline void divide(const W* dividend, ForTasks<W> divisor, W* result,
                                          Width width) {
  for (std::size_t i = 0; i < width; ++i) {
    if constexpr (is_complex<W>) {
      result[i] = for_host(for_tasks(dividend[i]) * dense::reciprocal(divisor));
    } else {
      result[i] = dividend[i] / divisor;
    }
  }
}

template <class W>
std::vector<W> values_from(const std::vector<Source>& sources, const CsrMatrix<W>& matrix) {
  std::vector<W> values(sources.size());
  std::ranges::transform(sources, values.begin(), [&](Source source) {
    return for_host(source.value(matrix.values.data()));
  });
  return values;
}

}  // namespace

template <class W>
BlockFactors<W>::BlockFactors(Runtime& runtime, const SolverOptions& options,
                              const CsrMatrix<W>& matrix, BlockPlan plan, const Pivoting& pivoting)
    : plan_(std::move(plan)), d_(matrix.rows, T{1}) {
  const auto has = [&](Kind kind) { return std::ranges::count(plan_.runs, kind, &Run::kind) > 0; };
  if (has(Kind::diagonal)) find_singles(matrix, pivoting);
  if (has(Kind::by_columns)) columns_.emplace(matrix, plan_, pivoting);
  if (has(Kind::by_fronts)) nest(runtime, options, matrix, pivoting);
  if (!columns_ && nested_.empty()) return;
  row_scales_ = scales_at(plan_.row_at, pivoting.row_exponents);
  col_scales_ = scales_at(plan_.col_at, pivoting.col_exponents);
  is_coupled_.resize(matrix.rows);
  const std::vector<Index>& block_of = pivoting.blocks.of_col;
  for (Index row = 0; plan_.coupling_entries > 0 && row < matrix.rows; ++row) {
    is_coupled_[row] = std::ranges::any_of(Pattern(matrix).row(row), [&](Index col) {
      return block_of[col] != block_of[pivoting.col_of_row[row]];
    });
  }
}

template <class W>
BlockFactors<W>::~BlockFactors() = default;

template <class W>
void BlockFactors<W>::find_singles(const Pattern& pattern, const Pivoting& pivoting) {
  singles_.reserve(pivoting.blocks.count);
  for (const Run run : plan_.runs) {
    for (Index slot = run.begin; run.kind == Kind::diagonal && slot < run.end; ++slot) {
      const Index row = plan_.row_at[slot];
      const Index col = plan_.col_at[slot];
      const auto at = pattern.row_starts[row] + place_in(pattern.row(row), col);
      const bool is_there = at < pattern.row_starts[row + 1] && pattern.columns[at] == col;
      Source& source = singles_.emplace_back();
      source.at = is_there ? static_cast<std::uint32_t>(at) : no_entry;
      source.exponent = pivoting.row_exponents[row] + pivoting.col_exponents[col];
    }
  }
  divisors_.resize(singles_.size());
}

template <class W>
void BlockFactors<W>::nest(Runtime& runtime, const SolverOptions& options,
                           const CsrMatrix<W>& matrix, const Pivoting& pivoting) {
  const std::vector<Index> slot_of_col = inverse(plan_.col_at);
  const SolverOptions of_blocks{.method = Method::lu,
                                .ordering = options.ordering,
                                .single_precision_factors = options.single_precision_factors,
                                .allow_singular = true};
  for (const Run run : plan_.runs) {
    if (run.kind != Kind::by_fronts) continue;
    std::vector<Source> sources;
    CsrMatrix<W> block{run.end - run.begin, run.end - run.begin, {0}, {}, {}};
    for (Index slot = run.begin; slot < run.end; ++slot) {
      const Index row = plan_.row_at[slot];
      for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at) {
        const Index col = matrix.columns[at];
        if (slot_of_col[col] < run.begin) continue;
        block.columns.push_back(slot_of_col[col] - run.begin);
        sources.push_back({static_cast<std::uint32_t>(at),
                           pivoting.row_exponents[row] + pivoting.col_exponents[col]});
      }
      block.row_starts.push_back(std::ssize(sources));
    }
    block.values = values_from(sources, matrix);
    auto factorization = std::make_unique<Factorization<W>>(
        runtime, of_blocks, std::move(block), RowShare(),
        ScaledBlock{std::move(plan_.amd_orders[nested_.size()])});
    nested_.push_back({run, std::move(sources), std::move(factorization)});
  }
}

template <class W>
PivotSummary BlockFactors<W>::compute(const CsrMatrix<W>& matrix, Arithmetic arithmetic) {
  const bool raises = arithmetic != Arithmetic::wide_unraised;
  tiny_ = tiny_for(raises ? Arithmetic::wide : arithmetic);
  const W* const values = matrix.values.data();
  std::size_t single = 0;
  for (const Run run : plan_.runs) {
    for (Index slot = run.begin; run.kind == Kind::diagonal && slot < run.end; ++slot) {
      const Source source = singles_[single];
      d_[slot] = dense::raised_if_below(tiny_, source.at == no_entry ? T{0} : source.value(values));
      divisors_[single++] = refinement::times_power_of_two(d_[slot], -source.exponent);
    }
  }
  if (columns_) columns_->compute(values, tiny_, d_);
  for (Nested& block : nested_) {
    block.factorization->set_values(values_from(block.sources, matrix));
    block.factorization->factorize();
    if (!raises) block.factorization->stop_raising_pivots();
  }
  return summarize_pivots();
}

template <class W>
std::optional<PivotSummary> BlockFactors<W>::make_safer(const CsrMatrix<W>& matrix) {
  bool has_changed = columns_ && columns_->pivot_fully();
  if (has_changed) columns_->compute(matrix.values.data(), tiny_, d_);
  for (Nested& block : nested_) has_changed = block.factorization->make_safer() || has_changed;
  return has_changed ? std::optional(summarize_pivots()) : std::nullopt;
}

template <class W>
PivotSummary BlockFactors<W>::summarize_pivots() const {
  PivotSummary summary;
  const PivotRule by = rule();
  for (Index slot = 0; slot < std::ssize(d_); ++slot)
    summary.add(slot, refinement::Pivot<T>{1, d_[slot], dense::magnitude(d_[slot])}, by);
  for (const Nested& block : nested_) summary.add(block.factorization->pivots());
  return summary;
}

template <class W>
void BlockFactors<W>::solve_nested(Nested& block, T* x, int width, bool is_transposed) {
  Vectors<W> own(block.run.end - block.run.begin, width);
  T* const first = x + std::size_t{1} * block.run.begin * width;
  std::transform(first, first + own.values.size(), own.values.begin(), for_host<T>);
  block.factorization->apply(own, is_transposed);
  std::ranges::transform(own.values, first, for_tasks<W>);
}

/// From those of `b` that are the block's to those of `x`. They may be one array.
template <class W>
template <class Width>
void BlockFactors<W>::solve_block(Run run, const Vectors<W>& b, W* x, T* unknowns, Width width,
                                  bool is_transposed) {
  const Index* const in = (is_transposed ? plan_.col_at : plan_.row_at).data();
  const Index* const out = (is_transposed ? plan_.row_at : plan_.col_at).data();
  const double* const in_scales = (is_transposed ? col_scales_ : row_scales_).data();
  const double* const out_scales = (is_transposed ? row_scales_ : col_scales_).data();
  for (Index slot = run.begin; slot < run.end; ++slot) {
    for (std::size_t i = 0; i < width; ++i)
      unknowns[slot * width + i] = for_tasks(b.values[in[slot] * width + i] * in_scales[slot]);
  }
  const auto by_columns = [&](auto vectors) {
    is_transposed ? columns_->solve_transposed(run, vectors) : columns_->solve(run, vectors);
  };
  if (run.kind == Kind::by_fronts) {
    const auto begin_of = [](const Nested& block) { return block.run.begin; };
    solve_nested(*std::ranges::lower_bound(nested_, run.begin, {}, begin_of), unknowns, b.width,
                 is_transposed);
  } else if constexpr (std::is_same_v<Width, One>) {
    by_columns(OneVector<T>{unknowns});
  } else {
    by_columns(ManyVectors<T>{unknowns, width});
  }
  for (Index slot = run.begin; slot < run.end; ++slot) {
    for (std::size_t i = 0; i < width; ++i)
      x[out[slot] * width + i] = for_host(unknowns[slot * width + i]) * out_scales[slot];
  }
}

/// A row's entries in its own block meet only zeros of x, so it is taken whole, from the matrix.
template <class W>
template <class Width>
void BlockFactors<W>::substitute(const CsrMatrix<W>& matrix, Vectors<W>& b, W* x, T* unknowns,
                                 Width width) {
  const T* divisor = divisors_.data();
  for (const Run run : plan_.runs) {
    const bool is_diagonal = run.kind == Kind::diagonal;
    for (Index slot = run.begin; slot < run.end; ++slot) {
      const Index row = plan_.row_at[slot];
      W* const own = b.values.data() + row * width;
      if (is_diagonal || is_coupled_[row] != 0) subtract_row(matrix, row, x, own, width);
      if (is_diagonal) divide(own, *divisor++, x + plan_.col_at[slot] * width, width);
    }
    if (!is_diagonal) solve_block(run, b, x, unknowns, width, false);
  }
}

/// Here they change only elements of b that have served.
template <class W>
template <class Width>
void BlockFactors<W>::substitute_transposed(const CsrMatrix<W>& matrix, Vectors<W>& b, W* x,
                                            T* unknowns, Width width) {
  const T* divisor = divisors_.data() + divisors_.size();
  for (const Run run : plan_.runs | std::views::reverse) {
    const bool is_diagonal = run.kind == Kind::diagonal;
    if (!is_diagonal) solve_block(run, b, x, unknowns, width, true);
    for (Index slot = run.end - 1; slot >= run.begin; --slot) {
      const Index row = plan_.row_at[slot];
      W* const own = x + row * width;
      if (is_diagonal) divide(b.values.data() + plan_.col_at[slot] * width, *--divisor, own, width);
      if (is_diagonal || is_coupled_[row] != 0)
        spread_row(matrix, row, own, b.values.data(), width);
    }
  }
}

template <class W>
void BlockFactors<W>::apply(const CsrMatrix<W>& matrix, Vectors<W>& b, bool is_transposed) {
  const std::size_t size = row_scales_.size() * b.width;
  const auto unknowns = std::make_unique_for_overwrite<T[]>(size);
  prefer_huge_pages(unknowns.get(), size * sizeof(T));
  const auto solve = [&](auto width) {
    if (plan_.runs.size() == 1 && columns_)
      return solve_block(plan_.runs[0], b, b.values.data(), unknowns.get(), width, is_transposed);
    Vectors<W> x(b.size(), b.width);
    is_transposed ? substitute_transposed(matrix, b, x.values.data(), unknowns.get(), width)
                  : substitute(matrix, b, x.values.data(), unknowns.get(), width);
    b = std::move(x);
  };
  b.width == 1 ? solve(One{}) : solve(static_cast<std::size_t>(b.width));
}

template <class W>
std::vector<Index> BlockFactors<W>::weak_columns(double limit) {
  std::vector<Index> slots = PivotList<W>(d_, rule()).weak_slots(limit);
  for (Nested& block : nested_) {
    for (const Index col : block.factorization->columns_near_zero())
      slots.push_back(block.run.begin + col);
  }
  for (Index& slot : slots) slot = plan_.col_at[slot];
  return slots;
}

template <class W>
LogDeterminant<W> BlockFactors<W>::log_determinant() {
  LogDeterminant<W> product = PivotList<W>(d_, rule()).log_product();
  if (columns_ && columns_->has_odd_swaps()) product.sign = W{0} - product.sign;
  for (Nested& block : nested_) {
    const auto [sign, log_magnitude] = block.factorization->log_determinant();
    product = {product.sign * sign, product.log_magnitude + log_magnitude};
  }
  return product;
}

template <class W>
FactorSummary BlockFactors<W>::summary(const CsrMatrix<W>& matrix) const {
  const bool is_lu = plan_.form == Form::lu;
  const double terms = columns_ ? columns_->terms() : 0;
  FactorSummary summary{
      .method = is_lu ? Method::lu : Method::cholesky,
      .ordering = plan_.ordering,
      .has_inertia = !is_lu,
      .nonzeros = matrix.rows + plan_.coupling_entries + std::llround(is_lu ? terms : terms / 2),
      .flops = plan_.flops * (is_complex<W> ? 4 : 1),
      .memory_bytes =
          std::llround((columns_ ? columns_->bytes() : 0) +
                       static_cast<double>(matrix.values.size() * (sizeof(Index) + sizeof(W)) +
                                           d_.size() * (64 + 2 * sizeof(T))))};
  summary.own_nonzeros = summary.nonzeros;
  summary.own_flops = summary.flops;
  for (const Nested& block : nested_) {
    const FactorSummary own = block.factorization->summary();
    const Index size = block.run.end - block.run.begin;  // Its diagonal is counted above.
    if (own.ordering != Ordering::amd) summary.ordering = own.ordering;
    summary.single_precision_factors |= own.single_precision_factors;
    summary.fronts += own.fronts;
    summary.delayed_pivots += own.delayed_pivots;
    summary.gpu_memory_bytes += own.gpu_memory_bytes;
    summary.nonzeros += own.nonzeros - size;
    summary.own_nonzeros += own.own_nonzeros - size;
    summary.flops += own.flops;
    summary.own_flops += own.own_flops;
    summary.memory_bytes +=
        own.memory_bytes + std::ssize(block.sources) * std::int64_t{sizeof(Source)};
  }
  return summary;
}

#define CONVOY_INSTANTIATE(W) template class BlockFactors<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
