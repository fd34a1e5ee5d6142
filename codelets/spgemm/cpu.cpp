#include <array>
#include <limits>

#include "spgemm/kinds.hpp"
#include "spgemm/row_product.hpp"

namespace convoy::spgemm {
namespace {

std::span<const std::int32_t> row_of(Starts starts, View<const std::int32_t> columns, int row) {
  const Extent extent = extent_of(starts, columns.size(), row);
  return {columns.data() + extent.begin, columns.data() + extent.end};
}

/// Looks up the rows of B for one row of A after another.
template <class T, bool HasValues>
class TermFinder {
 public:
  TermFinder(Starts a_starts, Columns a_columns, const T* a_values, Columns first_rows,
             Many<Starts> b_starts, Many<Columns> b_columns, const Many<Read<T>>* b_values)
      : a_starts_(a_starts), a_columns_(a_columns), a_values_(a_values), first_rows_(first_rows) {
    panels_.reserve(first_rows.size());
    for (int index = 0; index < first_rows.size(); ++index) {
      panels_.push_back({first_rows[index], static_cast<unsigned>(b_starts[index].size()),
                         b_starts[index][0], b_columns[index].size(), b_starts[index].data(),
                         b_columns[index].data(), HasValues ? (*b_values)[index].data() : nullptr});
    }
  }

  /// Calls `visit(row, terms, earlier)` for each wanted row with any products. `earlier` are the
  /// terms of the call before, and at first none.
  template <class IsWanted, class Visit>
  void for_each_row(IsWanted is_wanted, Visit visit) const {
    if (panels_.empty()) return;
    std::array<std::vector<Term<T>>, 2> buffers;
    std::size_t turn = 0;
    Terms<T> earlier{};
    // Local copies, which no store can be suspected of changing.
    const Panel* known = panels_.data();
    Panel panel = *known;
    const std::int32_t* const named_rows = a_columns_.data();
    const T* const factors = a_values_;
    for (int row = 0; row < a_starts_.size(); ++row) {
      if (!is_wanted(row)) continue;
      const Extent entries = extent_of(a_starts_, a_columns_.size(), row);
      Term<T>* const first = at_least(buffers[turn], entries.size());
      Term<T>* last = first;
      std::int32_t low = std::numeric_limits<std::int32_t>::max();
      std::int32_t high = 0;
      for (int at = entries.begin; at < entries.end; ++at) {
        const int named = named_rows[at];
        if (static_cast<unsigned>(named - panel.first_row) >= panel.rows) [[unlikely]] {
          // A's row is sorted, so the next panel in the list is the likely one.
          ++known;
          const bool is_next = known != panels_.data() + panels_.size() &&
                               static_cast<unsigned>(named - known->first_row) < known->rows;
          if (!is_next) known = &panels_[panel_of(first_rows_, named)];
          panel = *known;
        }
        const unsigned local = named - panel.first_row;
        const std::int64_t begin = panel.starts[local] - panel.first_entry;
        const std::int64_t end =
            local + 1 < panel.rows ? panel.starts[local + 1] - panel.first_entry : panel.entries;
        if (begin == end) [[unlikely]]
          continue;
        low = std::min(low, panel.columns[begin]);
        high = std::max(high, panel.columns[end - 1]);
        *last++ = {panel.columns + begin, HasValues ? panel.values + begin : nullptr,
                   static_cast<int>(end - begin), HasValues ? factors[at] : T{0}};
      }
      if (last == first) continue;
      const Terms<T> terms{{first, last}, low, high};
      visit(row, terms, earlier);
      earlier = terms;
      turn ^= 1U;
    }
  }

 private:
  struct Panel {
    int first_row;
    unsigned rows;
    std::int64_t first_entry;
    std::int64_t entries;
    const std::int64_t* starts;
    const std::int32_t* columns;
    const T* values;
  };

  Starts a_starts_;
  Columns a_columns_;
  const T* a_values_;
  Columns first_rows_;
  std::vector<Panel> panels_;
};

}  // namespace

void CountRows::cpu(Starts a_starts, Columns a_columns, Columns first_rows, Many<Starts> b_starts,
                    Many<Columns> b_columns, Starts mask_starts, Columns mask_columns,
                    ReadWrite<std::int64_t> sizes, Work work) {
  auto& product = RowProduct<float>::of_this_thread();
  const TermFinder<float, false> finder(a_starts, a_columns, nullptr, first_rows, b_starts,
                                        b_columns, nullptr);
  const Masking masking = work.rules.masking;
  const auto is_wanted = [&](int row) {
    if (masking == Masking::keep && row_of(mask_starts, mask_columns, row).empty()) sizes[row] = 0;
    return sizes[row] > 0;
  };
  int size = 0;
  finder.for_each_row(is_wanted, [&](int row, const auto& terms, const auto& earlier) {
    if (masking != Masking::none) {
      size = product.count(terms, masking, row_of(mask_starts, mask_columns, row));
    } else if (terms.list.size() == 1 || !terms.are_shifted(earlier)) {
      size = product.count(terms, masking, {});
    }
    sizes[row] = size;
  });
}

template <class T>
void FillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                      Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                      Starts mask_starts, Columns mask_columns, Starts starts,
                      Write<std::int32_t> columns, Write<T> values, Work work) {
  auto& product = RowProduct<T>::of_this_thread();
  const TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts,
                                   b_columns, &b_values);
  const auto is_wanted = [&](int row) { return !row_of(starts, columns, row).empty(); };
  std::span<std::int32_t> before;
  finder.for_each_row(is_wanted, [&](int row, const auto& terms, const auto& earlier) {
    const Extent entries = extent_of(starts, columns.size(), row);
    const std::span own(&columns[entries.begin], entries.size());
    T* const sums = &values[entries.begin];
    if (work.rules.masking != Masking::none) {
      product.fill(terms, work.rules, row_of(mask_starts, mask_columns, row), own, sums);
    } else if (own.size() == before.size() && terms.list.size() > 2 && terms.are_shifted(earlier)) {
      const std::int32_t shift = terms.low - earlier.low;
      std::ranges::transform(before, own.begin(), [=](int column) { return column + shift; });
      product.refill(terms, work.rules, own, sums);
    } else {
      product.fill(terms, work.rules, {}, own, sums);
    }
    before = own;
  });
}

template <class T>
void RefillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                        Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                        Starts starts, Columns columns, Write<T> values, Work work) {
  auto& product = RowProduct<T>::of_this_thread();
  const TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts,
                                   b_columns, &b_values);
  const auto is_wanted = [&](int row) { return !row_of(starts, columns, row).empty(); };
  finder.for_each_row(is_wanted, [&](int row, const auto& terms, const auto&) {
    const RowColumns known = row_of(starts, columns, row);
    product.refill(terms, work.rules, known, values.data() + (known.data() - columns.data()));
  });
}

template <class Element>
void PackRows<Element>::cpu(Columns rows, Starts starts, Columns first_rows, Many<Starts> b_starts,
                            Many<Read<Element>> b_elements, Write<Element> packed) {
  for (int index = 0; index < rows.size(); ++index) {
    const int panel = panel_of(first_rows, rows[index]);
    const Read<Element> elements = b_elements[panel];
    const Extent from =
        extent_of(b_starts[panel], elements.size(), rows[index] - first_rows[panel]);
    std::copy_n(elements.data() + from.begin, from.size(),
                packed.data() + (starts[index] - starts[0]));
  }
}

#define CONVOY_INSTANTIATE(T)    \
  template struct FillRows<T>;   \
  template struct RefillRows<T>; \
  template struct PackRows<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);
template struct PackRows<std::int32_t>;

}  // namespace convoy::spgemm
