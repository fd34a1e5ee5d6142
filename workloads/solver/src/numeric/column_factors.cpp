#include "numeric/column_factors.hpp"

#include <memory>
#include <utility>

namespace convoy::solver {
namespace {

using dense::magnitude;

/// Old pivots stand until a multiplier is this much larger than new ones would allow.
constexpr double replay_slack = 10;
/// Pivots off the diagonal can undo the ordering. Past this multiple of its fill they are given up.
constexpr double max_fill_by_swaps = 8;

template <class T>
[[gnu::always_inline]] inline void subtract_column(T* column, std::span<const Term<T>> terms,
                                                   T factor) {
#pragma GCC unroll 2
  for (const Term<T>& term : terms) column[term.row] -= term.value * factor;
}

}  // namespace

/// Left-looking LU after Gilbert and Peierls (1988): a search through L finds each column's pattern
/// before its values. Eisenstat and Liu's pruning (1992) keeps the search short. Until the end, L's
/// rows are named as they were before any swap.
template <class W>
class ColumnFactors<W>::PivotSearch {
 public:
  PivotSearch(ColumnFactors& factors, const W* values, double tiny, std::span<T> d)
      : factors_(factors),
        lower_(factors.lower_),
        upper_(factors.upper_),
        slot_of_(factors.slot_of_row_ = identity(factors.entries_.size())),
        column_(factors.column_.data()),
        values_(values),
        tiny_(tiny),
        d_(d),
        row_at_(slot_of_),
        seen_in_(slot_of_.size(), none),
        to_search_(slot_of_.size(), none),
        path_(std::make_unique_for_overwrite<Visit[]>(slot_of_.size())),
        found_(std::make_unique_for_overwrite<Index[]>(slot_of_.size())) {
    factors.swaps_.clear();
    for (Columns<Term<T>>* lists : {&lower_, &upper_}) {
      lists->starts.reserve(slot_of_.size() + 1);
      lists->starts.resize(1);
      lists->items.clear();
      lists->items.reserve(static_cast<std::size_t>(1.1 * factors.plan_.below));
    }
  }

  /// Returns false once the factors have more than `max_terms`.
  bool run(double max_terms) {
    const auto skip_to = [&](std::size_t slot) {
      for (Columns<Term<T>>* lists : {&lower_, &upper_})
        lists->starts.resize(slot + 1, lists->starts.back());
    };
    for (const Run block : factors_.runs_) {
      skip_to(block.begin);
      for (slot_ = block.begin; slot_ < block.end; ++slot_) {
        eliminate();
        if (static_cast<double>(lower_.items.size() + upper_.items.size()) > max_terms)
          return false;
      }
    }
    skip_to(slot_of_.size());
    if (factors_.swaps_.empty()) return true;
    for (Term<T>& term : lower_.items) term.row = slot_of_[term.row];
    return true;
  }

 private:
  struct Visit {
    Index row;
    const Term<T>* next;
    const Term<T>* end;
  };

  std::span<Index> candidates() const { return {found_.get(), found_.get() + candidates_}; }
  std::span<Index> pivoted() const {
    return {found_.get() + first_pivoted_, found_.get() + slot_of_.size()};
  }

  void eliminate() {
    candidates_ = 0;
    first_pivoted_ = std::ssize(slot_of_);
    for (const Entry& entry : factors_.entries_[slot_]) {
      column_[entry.row] = entry.source.value(values_);
      if (is_new_pivot_row(entry.row)) search(entry.row);
    }
    for (const Index row : pivoted()) {
      const Index earlier = slot_of_[row];
      const T value = std::exchange(column_[row], T{0});
      append(upper_.items, earlier, value * factors_.reciprocals_[earlier]);
      subtract_column<T>(column_, lower_[earlier], value);
    }
    upper_.end_list();

    const Index pivot_row = choose_pivot();
    d_[slot_] = dense::raised_if_below(tiny_, std::exchange(column_[pivot_row], T{0}));
    const T scale = factors_.reciprocals_[slot_] = dense::reciprocal(d_[slot_]);
    for (const Index row : candidates()) {
      if (row != pivot_row) append(lower_.items, row, std::exchange(column_[row], T{0}) * scale);
    }
    lower_.end_list();
    for (const Term<T>& term : upper_[slot_]) {
      if (to_search_[term.row] == none) prune(term.row, pivot_row);
    }
  }

  /// Notes that the column has that row.
  bool is_new_pivot_row(Index row) {
    if (std::exchange(seen_in_[row], slot_) == slot_) return false;
    if (slot_of_[row] < slot_) return true;
    found_[candidates_++] = row;
    return false;
  }

  void search(Index start) {
    const auto enter = [&](Index row) {
      const std::span<const Term<T>> terms = lower_[slot_of_[row]];
      const Index count = to_search_[slot_of_[row]];
      return Visit{row, terms.data(), terms.data() + (count == none ? std::ssize(terms) : count)};
    };
    Index depth = 0;
    for (Visit visit = enter(start);; visit = path_[--depth]) {
      while (visit.next != visit.end) {
        const Index row = (visit.next++)->row;
        if (!is_new_pivot_row(row)) continue;
        path_[depth++] = visit;
        visit = enter(row);
      }
      found_[--first_pivoted_] = visit.row;
      if (depth == 0) return;
    }
  }

  Index choose_pivot() {
    const Index diagonal = row_at_[slot_];
    Index best = diagonal;
    double largest = 0;
    for (const Index row : candidates()) {
      const double size = magnitude(column_[row]);
      best = size > largest ? row : best;
      largest = std::max(largest, size);
    }
    if (best == diagonal || largest < tiny_ ||
        magnitude(column_[diagonal]) >= factors_.threshold_ * largest)
      return diagonal;
    const Index other = slot_of_[best];
    factors_.swaps_.push_back({slot_, other});
    std::swap(row_at_[slot_], row_at_[other]);
    std::swap(slot_of_[best], slot_of_[diagonal]);
    return best;
  }

  /// If an earlier column has the new pivot's row, a search finds its later rows by way of that.
  void prune(Index earlier, Index pivot_row) {
    const std::span<Term<T>> terms = lower_[earlier];
    if (std::ranges::find(terms, pivot_row, &Term<T>::row) == terms.end()) return;
    const auto later = std::ranges::partition(
        terms, [&](const Term<T>& term) { return slot_of_[term.row] <= slot_; });
    to_search_[earlier] = static_cast<Index>(later.begin() - terms.begin());
  }

  ColumnFactors& factors_;
  Columns<Term<T>>& lower_;
  Columns<Term<T>>& upper_;
  std::vector<Index>& slot_of_;
  T* column_;
  const W* values_;
  double tiny_;
  std::span<T> d_;
  std::vector<Index> row_at_;
  std::vector<Index> seen_in_;
  std::vector<Index> to_search_;  // Of each column of L, once it is pruned.
  std::unique_ptr<Visit[]> path_;
  /// The present column's rows: from the start those with no pivot yet, and at the end the others.
  std::unique_ptr<Index[]> found_;
  std::int64_t candidates_ = 0;
  std::int64_t first_pivoted_ = 0;
  Index slot_ = 0;
};

template <class W>
ColumnFactors<W>::ColumnFactors(const Pattern& pattern, const BlockPlan& plan,
                                const Pivoting& pivoting)
    : plan_(plan), reciprocals_(pattern.size), column_(pattern.size) {
  std::ranges::copy_if(plan.runs, std::back_inserter(runs_),
                       [](Run run) { return run.kind == BlockPlan::Kind::by_columns; });
  const std::vector<Index> slot_of_col = inverse(plan.col_at);
  entries_.starts.reserve(pattern.size + 1UL);
  entries_.items.resize(pattern.columns.size());
  Entry* next = entries_.items.data();
  for (const Run run : runs_) {
    entries_.starts.resize(run.begin + 1UL, entries_.starts.back());
    for (Index slot = run.begin; slot < run.end; ++slot) {
      const Index row = plan.row_at[slot];
      const int exponent = pivoting.row_exponents[row];
      const Index last = plan.form == Form::lu ? run.end - 1 : slot;
      for (auto at = pattern.row_starts[row], end = pattern.row_starts[row + 1]; at < end; ++at) {
        const Index col = pattern.columns[at];
        const Index own = slot_of_col[col];
        *next = {own, {static_cast<std::uint32_t>(at), exponent + pivoting.col_exponents[col]}};
        next += own >= run.begin && own <= last ? 1 : 0;
      }
      entries_.starts.push_back(next - entries_.items.data());
    }
  }
  entries_.starts.resize(pattern.size + 1UL, entries_.starts.back());
  entries_.items.resize(entries_.starts.back());
}

/// Column j of U has the paths of the elimination tree from its entries up to j, and L mirrors U.
template <class W>
void ColumnFactors<W>::lay_out_symmetric() {
  const Index size = entries_.size();
  std::vector<Index> parent(size, none);
  std::vector<Index> seen_in(size, none);
  const auto found = std::make_unique_for_overwrite<Index[]>(size);
  upper_.starts.reserve(size + 1UL);
  upper_.items.reserve(static_cast<std::size_t>(plan_.below));
  for (Index slot = 0; slot < size; ++slot) {
    seen_in[slot] = slot;
    Index first = size;
    for (const Entry& entry : entries_[slot]) {
      if (entry.row >= slot) continue;
      Index length = 0;
      for (Index row = entry.row; seen_in[row] != slot; row = parent[row]) {
        seen_in[row] = slot;
        found[length++] = row;
        parent[row] = parent[row] == none ? slot : parent[row];
      }
      // A later path ends below an earlier one, and so must come before it.
      while (length > 0) found[--first] = found[--length];
    }
    for (; first < size; ++first) append(upper_.items, found[first], T{0});
    upper_.end_list();
  }
  lower_ = group<Term<T>, HugePageAllocator<Term<T>>>(size, [&](auto add) {
    for (Index slot = 0; slot < size; ++slot) {
      for (const Term<T>& term : upper_[slot]) add(term.row, Term<T>{slot, T{0}});
    }
  });
  slot_of_row_ = identity(size);
}

/// Up-looking: each column of U gives a row of L.
template <class W>
void ColumnFactors<W>::replay_cholesky(Run run, const W* values, std::span<T> d) {
  T* const column = column_.data();
  for (Index slot = run.begin; slot < run.end; ++slot) {
    for (const Entry& entry : entries_[slot]) column[entry.row] = entry.source.value(values);
    double pivot = dense::real_part(std::exchange(column[slot], T{0}));
    for (Term<T>& above : upper_[slot]) {
      const T value = std::exchange(column[above.row], T{0});
      Term<T>* below = lower_[above.row].data();
      for (; below->row != slot; ++below) column[below->row] -= below->value * value;
      above.value = value * reciprocals_[above.row];
      below->value = dense::conjugate_if(true, above.value);
      pivot -= dense::real_part(below->value * value);
    }
    d[slot] = pivot;
    reciprocals_[slot] = pivot > 0 ? 1 / pivot : 1;
  }
}

/// Returns the largest multiplier.
template <class W>
double ColumnFactors<W>::replay_lu(Run run, const W* values, double tiny, std::span<T> d) {
  T* const column = column_.data();
  double largest = 0;
  for (Index slot = run.begin; slot < run.end; ++slot) {
    for (const Entry& entry : entries_[slot])
      column[slot_of_row_[entry.row]] = entry.source.value(values);
    for (Term<T>& above : upper_[slot]) {
      const T value = std::exchange(column[above.row], T{0});
      above.value = value * reciprocals_[above.row];
      subtract_column<T>(column, lower_[above.row], value);
    }
    d[slot] = dense::raised_if_below(tiny, std::exchange(column[slot], T{0}));
    const T scale = reciprocals_[slot] = dense::reciprocal(d[slot]);
    for (Term<T>& below : lower_[slot]) {
      below.value = std::exchange(column[below.row], T{0}) * scale;
      largest = std::max<double>(largest, magnitude(below.value));
    }
  }
  return largest;
}

template <class W>
void ColumnFactors<W>::compute(const W* values, double tiny, std::span<T> d) {
  if (!has_terms() && (plan_.form != Form::lu || (plan_.has_symmetric_pattern && threshold_ < 1)))
    lay_out_symmetric();
  if (plan_.form != Form::lu) {
    for (const Run run : runs_) replay_cholesky(run, values, d);
    return;
  }
  const auto is_stable = [&](Run run) {
    return replay_lu(run, values, tiny, d) * threshold_ <= replay_slack;
  };
  if (has_terms() && std::ranges::all_of(runs_, is_stable)) return;
  const double max_terms = max_fill_by_swaps * (2 * plan_.below + entries_.size());
  if (PivotSearch(*this, values, tiny, d).run(threshold_ < 1 ? max_terms : infinity)) return;
  threshold_ = 0;
  PivotSearch(*this, values, tiny, d).run(infinity);
}

template <class W>
bool ColumnFactors<W>::pivot_fully() {
  if (plan_.form != Form::lu || runs_.empty() || std::exchange(threshold_, 1) == 1) return false;
  upper_ = {};
  return true;
}

template <class W>
double ColumnFactors<W>::terms() const {
  return has_terms() ? static_cast<double>(lower_.items.size() + upper_.items.size())
                     : 2 * plan_.below;
}

template <class W>
double ColumnFactors<W>::bytes() const {
  return terms() * sizeof(Term<T>) + static_cast<double>(entries_.items.size() * sizeof(Entry)) +
         entries_.size() * (28.0 + 2 * sizeof(T));
}

#define CONVOY_INSTANTIATE(W) template class ColumnFactors<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
