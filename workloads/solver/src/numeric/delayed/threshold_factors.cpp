#include "numeric/delayed/threshold_factors.hpp"

#include <ranges>

#include "common/parts.hpp"
#include "dense/blas.hpp"
#include "dense/cpu.hpp"

namespace convoy::solver {
namespace {

using dense::Diagonal;
using dense::Half;
using dense::Op;

/// Below this many entries of the factors, the substitutions are over before other cores start.
constexpr double min_entries_to_share = 1e5;

/// A panel, as the substitutions on one side see it.
template <class T>
struct PanelSide {
  PanelSide(const Panel<T>& panel, bool is_of_cols)
      : values(is_of_cols ? panel.upper() : panel.lower()),
        places(is_of_cols ? panel.cols : panel.rows),
        diagonal(is_of_cols ? Diagonal::stored : Diagonal::ones) {}

  int pivots() const { return values.cols(); }
  int rest() const { return values.rows() - pivots(); }
  View<const T> top() const { return values.part(0, 0, pivots(), pivots()); }
  View<const T> below() const { return values.part(pivots(), 0, rest(), pivots()); }
  View<T> own(Vectors<T>& x) const { return {x[places[0]], x.width, pivots()}; }
  View<T> room_for_rest(std::vector<T>& scratch, int width) const {
    scratch.resize(std::max(scratch.size(), std::size_t{1} * width * rest()));
    return {scratch.data(), width, rest()};
  }

  void forward(Vectors<T>& x, std::vector<T>& scratch) const {
    dense::cpu::solve_on_right<T>({{top(), Op::transposed}, Half::upper, diagonal}, own(x));
    const View<T> sums = room_for_rest(scratch, x.width);
    std::fill_n(sums.data(), sums.size(), T{0});
    dense::cpu::subtract_product<T>(own(x), {below(), Op::transposed}, sums);
    const Index* const later = places.data() + pivots();
    if (x.width == 1) {
      for (int j = 0; j < sums.cols(); ++j) x.values[later[j]] += scratch[j];
      return;
    }
    for (int j = 0; j < sums.cols(); ++j) {
      for (int i = 0; i < sums.rows(); ++i) x[later[j]][i] += sums(i, j);
    }
  }

  void backward(Vectors<T>& x, std::vector<T>& scratch) const {
    const View<T> known = room_for_rest(scratch, x.width);
    const Index* const later = places.data() + pivots();
    if (x.width == 1) {
      for (int j = 0; j < known.cols(); ++j) scratch[j] = x.values[later[j]];
    } else {
      for (int j = 0; j < known.cols(); ++j) std::copy_n(x[later[j]], x.width, &known(0, j));
    }
    dense::cpu::subtract_product<T>(known, {below()}, own(x));
    dense::cpu::solve_on_right<T>({{top()}, Half::lower, diagonal}, own(x));
  }

  View<const T> values;
  std::span<const Index> places;
  Diagonal diagonal;
};

template <class W>
void scale(Vectors<W>& vectors, const std::vector<int>& exponents) {
  for (Index row = 0; row < std::ssize(exponents); ++row) {
    for (int i = 0; i < vectors.width; ++i)
      vectors[row][i] = times_power_of_two(vectors[row][i], exponents[row]);
  }
}

}  // namespace

template <class W>
ThresholdFactors<W>::ThresholdFactors(Runtime& runtime, std::shared_ptr<const DelayTree> tree,
                                      const CsrMatrix<W>& matrix, const Matching& scaling,
                                      ThresholdRule rule)
    : runtime_(runtime), tree_(std::move(tree)), matrix_(matrix), scaling_(scaling), rule_(rule) {
  const TaskTree& tasks = tree_->tasks;
  std::vector<Index> heights(tasks.subtrees());
  Index count = 0;
  for (Index subtree = 0; subtree < tasks.subtrees(); ++subtree) {
    count = std::max(count, heights[subtree] + 1);
    if (const Index above = tasks.above(subtree); above != none)
      heights[above] = std::max(heights[above], heights[subtree] + 1);
  }
  waves_ = group<Index>(count, [&](auto add) {
    for (Index subtree = 0; subtree < tasks.subtrees(); ++subtree) add(heights[subtree], subtree);
  });
}

template <class W>
PivotSummary ThresholdFactors<W>::compute() {
  elimination_ = {};
  order_ = {};
  elimination_ = eliminate_with_delays(runtime_, *tree_, matrix_, scaling_, rule_, true);
  order_ = order_of(*tree_, elimination_, rule_.form);
  d_.clear();
  nonzeros_ = flops_ = 0;
  for (Index front = 0; front < tree_->fronts.size(); ++front) {
    auto& [panels, d] = elimination_.fronts[front];
    if (front == tree_->kept) d.resize((is_lu() ? 1UL : 2UL) * order_.counts[front], T{0});
    d_.insert(d_.end(), d.begin(), d.end());
    for (const Panel<T>& panel : panels) {
      nonzeros_ += front_entries(rule_.form, panel.pivots, panel.height() - panel.pivots);
      flops_ += front_flops(rule_.form, panel.pivots, panel.height() - panel.pivots);
    }
  }
  number(rows_, elimination_.outer_rows);
  if (is_lu()) number(cols_, elimination_.outer_cols);
  return pivots().summary();
}

template <class W>
void ThresholdFactors<W>::number(Side& side, const std::vector<std::vector<Index>>& outer) {
  const std::vector<Index> slot_of = inverse(side.is_of_cols ? order_.cols : order_.rows);
  side.outer = {};
  for (std::vector<Index> slots : outer) {
    for (Index& unknown : slots) unknown = slot_of[unknown];
    sort_distinct(slots);
    side.outer.add_list(slots);
  }
  for_each_in(waves_.items, [&](Index subtree) {
    const std::span<const Index> later = side.outer[subtree];
    const auto first_copy = size() + static_cast<Index>(side.outer.starts[subtree]);
    for (const Index front : tree_->tasks.nodes_of(subtree)) {
      for (Panel<T>& panel : elimination_.fronts[front].panels) {
        for (Index& place : side.is_of_cols ? panel.cols : panel.rows) {
          place = slot_of[place];
          if (!later.empty() && place >= later.front()) place = first_copy + place_in(later, place);
        }
      }
    }
  });
}

template <class W>
void ThresholdFactors<W>::for_each_in(std::span<const Index> wave,
                                      const std::function<void(Index)>& work) const {
  const bool is_shared = wave.size() > 1 && nonzeros_ >= min_entries_to_share;
  for_each_part(is_shared ? &runtime_ : nullptr, "substitute_with_delays",
                static_cast<int>(wave.size()), [&](int at) { work(wave[at]); });
}

template <class W>
Range ThresholdFactors<W>::kept_slots() const {
  if (tree_->kept == none) return {0, 0};
  const auto counts = order_.counts.begin();
  const Index first = std::accumulate(counts, counts + tree_->kept, 0);
  return {first, first + counts[tree_->kept]};
}

template <class W>
auto ThresholdFactors<W>::workspace(int width) const -> Vectors<T> {
  const std::size_t copies = std::max(rows_.outer.items.size(), cols_.outer.items.size());
  return {size() + static_cast<Index>(copies), width};
}

template <class W>
void ThresholdFactors<W>::forward(Vectors<T>& x, const Side& side) const {
  for (Index wave = 0; wave < waves_.size(); ++wave) {
    for_each_in(waves_[wave], [&](Index subtree) {
      std::vector<T> scratch;
      for (const Index front : tree_->tasks.nodes_of(subtree)) {
        for (const Panel<T>& panel : elimination_.fronts[front].panels)
          PanelSide(panel, side.is_of_cols).forward(x, scratch);
      }
    });
    for (const Index subtree : waves_[wave]) {
      const T* copy = x[size() + static_cast<Index>(side.outer.starts[subtree])];
      for (const Index slot : side.outer[subtree]) {
        for (int i = 0; i < x.width; ++i) x[slot][i] += *copy++;
      }
    }
  }
}

template <class W>
void ThresholdFactors<W>::backward(Vectors<T>& x, const Side& side) const {
  for (Index wave = waves_.size() - 1; wave >= 0; --wave) {
    for_each_in(waves_[wave], [&](Index subtree) {
      T* copy = x[size() + static_cast<Index>(side.outer.starts[subtree])];
      for (const Index slot : side.outer[subtree]) copy = std::copy_n(x[slot], x.width, copy);
      std::vector<T> scratch;
      for (const Index front : tree_->tasks.nodes_of(subtree) | std::views::reverse) {
        for (const Panel<T>& panel : elimination_.fronts[front].panels | std::views::reverse)
          PanelSide(panel, side.is_of_cols).backward(x, scratch);
      }
    });
  }
}

/// The backward sweep. For a Hermitian matrix it is by Lᵀ, and so gives the conjugate.
template <class W>
void ThresholdFactors<W>::finish(Vectors<T>& x, bool is_transposed, Vectors<W>& result) const {
  backward(x, side(!is_transposed));
  const std::vector<Index>& unknowns = is_transposed ? order_.rows : order_.cols;
  const bool conjugates = is_hermitian(rule_.form) && !is_transposed;
  for (Index slot = 0; slot < size(); ++slot) {
    for (int i = 0; i < x.width; ++i)
      result[unknowns[slot]][i] = for_host(dense::conjugate_if(conjugates, x[slot][i]));
  }
}

template <class W>
void ThresholdFactors<W>::apply_scaled(Vectors<W>& b, bool is_transposed,
                                       std::span<const int> dropped) const {
  const dense::blas::OneThread one_thread;
  const bool is_self_adjoint = is_hermitian(rule_.form);
  Vectors<T> x = workspace(b.width);
  const std::vector<Index>& unknowns = is_transposed ? order_.cols : order_.rows;
  for (Index slot = 0; slot < size(); ++slot) {
    for (int i = 0; i < b.width; ++i) {
      x[slot][i] =
          dense::conjugate_if(is_self_adjoint && is_transposed, for_tasks(b[unknowns[slot]][i]));
    }
  }
  forward(x, side(is_transposed));
  const Range kept = kept_slots();
  for (const Range slots : {Range{0, kept.begin}, Range{kept.end, size()}}) {
    if (is_lu()) break;
    // As rows, the vectors' conjugates times D⁻¹ are those of D⁻¹ times the vectors.
    const View<T> rows(x[slots.begin], x.width, slots.size());
    if (is_complex<W> && is_self_adjoint) {
      for (T* at = x[slots.begin]; at != x[slots.end]; ++at) *at = dense::conjugate_if(true, *at);
    }
    dense::cpu::divide<T>(rows,
                          {{d_.data() + 2UL * slots.begin, 2, slots.size()}, is_self_adjoint});
  }
  std::fill(x[kept.begin], x[kept.end], T{0});
  for (const int slot : dropped) std::fill_n(x[slot], x.width, T{0});
  finish(x, is_transposed, b);
}

template <class W>
void ThresholdFactors<W>::apply_without(Vectors<W>& b, bool is_transposed,
                                        std::span<const int> dropped) const {
  scale(b, is_transposed ? scaling_.col_exponents : scaling_.row_exponents);
  apply_scaled(b, is_transposed, dropped);
  scale(b, is_transposed ? scaling_.row_exponents : scaling_.col_exponents);
}

template <class W>
Vectors<W> ThresholdFactors<W>::directions(std::span<const int> slots, bool is_transposed) const {
  const dense::blas::OneThread one_thread;
  Vectors<T> x = workspace(static_cast<int>(slots.size()));
  for (int i = 0; i < x.width; ++i)
    x[slots[i]][i] = is_lu() && !is_transposed ? d_[slots[i]] : T{1};
  Vectors<W> result(size(), x.width);
  finish(x, is_transposed, result);
  return result;
}

template <class W>
PivotList<W> ThresholdFactors<W>::pivots() {
  return {d_, {rule_.form, least_pivot}, kept_slots()};
}

template <class W>
bool ThresholdFactors<W>::is_permutation_odd() {
  return is_odd(order_.rows) != is_odd(order_.cols);
}

#define CONVOY_INSTANTIATE(W) template class ThresholdFactors<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
