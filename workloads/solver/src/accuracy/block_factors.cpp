#include "accuracy/block_factors.hpp"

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

/// Calls `visit(slot of the column, source)` for each entry of a row.
template <class Visit>
void for_each_entry(const Pattern& pattern, const Pivoting& pivoting,
                    const std::vector<Index>& slot_of_col, Index row, Visit visit) {
  for (auto at = pattern.row_starts[row], end = pattern.row_starts[row + 1]; at < end; ++at) {
    const Index col = pattern.columns[at];
    visit(slot_of_col[col], Source{static_cast<std::uint32_t>(at),
                                   pivoting.row_exponents[row] + pivoting.col_exponents[col]});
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
    : plan_(std::move(plan)),
      row_scales_(scales_at(plan_.row_at, pivoting.row_exponents)),
      col_scales_(scales_at(plan_.col_at, pivoting.col_exponents)),
      d_(matrix.rows, T{1}) {
  if (std::ranges::count(plan_.runs, Kind::by_columns, &Run::kind) > 0)
    columns_.emplace(matrix, plan_, pivoting);
  if (plan_.runs.size() > 1 || !columns_) sort_entries(matrix, pivoting);
  if (!plan_.amd_orders.empty()) nest(runtime, options, matrix, pivoting);
}

template <class W>
BlockFactors<W>::~BlockFactors() = default;

template <class W>
void BlockFactors<W>::sort_entries(const Pattern& pattern, const Pivoting& pivoting) {
  const std::vector<Index> slot_of_col = inverse(plan_.col_at);
  coupling_.starts.reserve(pattern.size + 1UL);
  reserve_in_huge_pages(coupling_.items, plan_.coupling_entries);
  reserve_in_huge_pages(coupling_sources_, plan_.coupling_entries);
  singles_.reserve(pivoting.blocks.count);
  for (const Run run : plan_.runs) {
    for (Index slot = run.begin; slot < run.end; ++slot) {
      const Index first = run.kind == Kind::diagonal ? slot : run.begin;
      for_each_entry(pattern, pivoting, slot_of_col, plan_.row_at[slot],
                     [&](Index col, Source source) {
                       if (col < first) {
                         append(coupling_.items, slot, col, T{0});
                         coupling_sources_.emplace_back() = source;
                       } else if (run.kind == Kind::diagonal) {
                         singles_.emplace_back(slot, source);
                       }
                     });
      coupling_.end_list();
    }
  }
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
      for_each_entry(matrix, pivoting, slot_of_col, plan_.row_at[slot],
                     [&](Index col, Source source) {
                       if (col < run.begin) return;
                       block.columns.push_back(col - run.begin);
                       sources.push_back(source);
                     });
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
  for (std::size_t at = 0; at < coupling_sources_.size(); ++at)
    coupling_.items[at].value = coupling_sources_[at].value(values);
  for (const Run run : plan_.runs) {
    if (run.kind == Kind::diagonal)
      std::fill(d_.begin() + run.begin, d_.begin() + run.end, T{rule().raised});
  }
  for (const auto& [slot, source] : singles_)
    d_[slot] = dense::raised_if_below(tiny_, source.value(values));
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

template <class W>
template <class Unknowns>
void BlockFactors<W>::substitute(Unknowns x, int width) {
  auto nested = nested_.begin();
  for (const Run run : plan_.runs) {
    for (Index slot = run.begin; coupling_.size() > 0 && slot < run.end; ++slot) {
      x.subtract_sum(slot, coupling_[slot], &Term<T>::col);
      if (run.kind == Kind::diagonal) x.divide(slot, d_[slot]);
    }
    if (run.kind == Kind::by_columns) columns_->solve(run, x);
    if (run.kind == Kind::by_fronts) solve_nested(*nested++, x.x, width, false);
  }
}

template <class W>
template <class Unknowns>
void BlockFactors<W>::substitute_transposed(Unknowns x, int width) {
  auto nested = nested_.end();
  for (const Run run : plan_.runs | std::views::reverse) {
    if (run.kind == Kind::by_columns) columns_->solve_transposed(run, x);
    if (run.kind == Kind::by_fronts) solve_nested(*--nested, x.x, width, true);
    for (Index slot = run.end - 1; coupling_.size() > 0 && slot >= run.begin; --slot) {
      if (run.kind == Kind::diagonal) x.divide(slot, d_[slot]);
      for (const Term<T>& term : coupling_[slot]) x.subtract(term.col, term.value, slot);
    }
  }
}

template <class W>
void BlockFactors<W>::apply(Vectors<W>& b, bool is_transposed) {
  const Index* const in = (is_transposed ? plan_.col_at : plan_.row_at).data();
  const Index* const out = (is_transposed ? plan_.row_at : plan_.col_at).data();
  const double* const in_scales = (is_transposed ? col_scales_ : row_scales_).data();
  const double* const out_scales = (is_transposed ? row_scales_ : col_scales_).data();
  // As a constant, a width of one leaves no inner loops.
  const auto through = [&, values = b.values.data()](auto x, auto width) {
    const std::size_t size = d_.size();
    for (std::size_t slot = 0; slot < size; ++slot) {
      for (std::size_t i = 0; i < width; ++i)
        x.x[slot * width + i] = for_tasks(values[in[slot] * width + i] * in_scales[slot]);
    }
    is_transposed ? substitute_transposed(x, b.width) : substitute(x, b.width);
    for (std::size_t slot = 0; slot < size; ++slot) {
      for (std::size_t i = 0; i < width; ++i)
        values[out[slot] * width + i] = for_host(x.x[slot * width + i]) * out_scales[slot];
    }
  };
  if (b.width == 1) {
    unknowns_.resize(d_.size());
    return through(OneVector<T>{unknowns_.data()}, std::integral_constant<std::size_t, 1>{});
  }
  const auto width = static_cast<std::size_t>(b.width);
  const auto unknowns = std::make_unique_for_overwrite<T[]>(b.values.size());
  prefer_huge_pages(unknowns.get(), b.values.size() * sizeof(T));
  through(ManyVectors<T>{unknowns.get(), width}, width);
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
      .memory_bytes = std::llround(
          (columns_ ? columns_->bytes() : 0) +
          static_cast<double>(matrix.values.size() * (sizeof(Index) + sizeof(W)) +
                              coupling_sources_.size() * (sizeof(Source) + sizeof(Term<T>)) +
                              d_.size() * (64 + 2 * sizeof(T))))};
  summary.own_nonzeros = summary.nonzeros;
  summary.own_flops = summary.flops;
  for (const Nested& block : nested_) {
    const FactorSummary own = block.factorization->summary();
    const Index size = block.run.end - block.run.begin;  // Its diagonal is counted above.
    if (own.ordering != Ordering::amd) summary.ordering = own.ordering;
    summary.single_precision_factors |= own.single_precision_factors;
    summary.fronts += own.fronts;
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
