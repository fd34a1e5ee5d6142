#include "stage.hpp"

#include "result_memory.hpp"

namespace convoy::spgemm {

template <class T>
RowPieces<T>::RowPieces(Runtime& runtime, RowPattern pattern, std::span<const T> entries,
                        const Offsets& cuts)
    : PatternPieces(runtime, pattern, cuts),
      values(own_pieces(runtime, "values", stored(entries), entry_bounds(pattern.starts, cuts))),
      size(cuts.size() - 1) {}

template <class T>
Panels<Stored<T>> RowPieces<T>::panels() const {
  Panels<Stored<T>> all;
  for (std::size_t panel = 0; panel < size; ++panel)
    all.add(starts[panel], columns[panel], values[panel]);
  return all;
}

template <class T>
Stage<T>::Stage(Runtime& runtime, RowPlan& plan, CsrView<T> a, const Panels<Stored<T>>& b,
                CsrMatrix<T>& result)
    : runtime_(runtime),
      plan_(plan),
      b_(b),
      result_(result),
      tasks_(runtime, plan, pattern_of(a)),
      a_values_(
          own_pieces(runtime, "values", stored(a.values), entry_bounds(a.row_starts, plan.cuts))) {}

template <class T>
const RowPieces<T>& Stage<T>::wrap_result() {
  return result_pieces_.emplace(runtime_, pattern_of(result_), result_.values, plan_.cuts);
}

template <class T>
const RowPieces<T>& Stage<T>::count_and_fill(const RowPattern* mask) {
  if (mask != nullptr) mask_ = {runtime_, *mask, plan_.cuts};
  tasks_.count(b_, mask != nullptr ? &mask_ : nullptr, result_.row_starts);
  runtime_.together([&] { allocate_entries(runtime_, result_); });
  const PatternPieces& a = tasks_.a();
  const PatternPieces& allowed = mask != nullptr ? mask_ : a;
  const RowPieces<T>& c = wrap_result();
  tasks_.submit_blocks(b_, [&](TaskGroup& group, Index block, const Panels<Stored<T>>& b) {
    group.submit<FillRows<Stored<T>>>(
        a.starts[block], a.columns[block], a_values_[block], tasks_.first_rows(block), b.starts,
        b.columns, b.values, allowed.starts[block], allowed.columns[block], c.starts[block],
        c.columns[block], c.values[block], plan_.work[block]);
  });
  return c;
}

template <class T>
const RowPieces<T>& Stage<T>::refill() {
  const PatternPieces& a = tasks_.a();
  const RowPieces<T>& c = wrap_result();
  tasks_.submit_blocks(b_, [&](TaskGroup& group, Index block, const Panels<Stored<T>>& b) {
    group.submit<RefillRows<Stored<T>>>(
        a.starts[block], a.columns[block], a_values_[block], tasks_.first_rows(block), b.starts,
        b.columns, b.values, c.starts[block], c.columns[block], c.values[block], plan_.work[block]);
  });
  return c;
}

#define CONVOY_INSTANTIATE(T)   \
  template struct RowPieces<T>; \
  template class Stage<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
