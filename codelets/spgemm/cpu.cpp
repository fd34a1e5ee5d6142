#include "spgemm/kinds.hpp"
#include "spgemm/row_product.hpp"
#include "spgemm/term_finder.hpp"

namespace convoy::spgemm {
namespace {

RowColumns row_of(Starts starts, View<const std::int32_t> columns, int row) {
  const Extent extent = extent_of(starts, columns.size(), row);
  return {columns.data() + extent.begin, columns.data() + extent.end};
}

/// For a pass that makes values, in rows that were counted.
auto plan_sums(Rules rules, Starts starts, int entries) {
  const bool is_plain = rules.masking == Masking::none && rules.algebra == Algebra::plus_times;
  return [=](int row) {
    const int size = extent_of(starts, entries, row).size();
    if (size == 0) return Visit::skip;
    return is_plain && size <= longest_bundled_row ? Visit::in_a_bundle : Visit::alone;
  };
}

/// Returns the accumulator with the row's sums in `wanted`.
template <class T>
const MaskedAccumulator<T>& sum_wanted(RowProduct<T>& product, TermFinder<T, true>& finder, int row,
                                       Algebra algebra, RowColumns wanted) {
  product.masked.start_adding(wanted, algebra);
  finder.for_each_list(row, [&](TermList<T> terms) { product.masked.add(terms); });
  return product.masked;
}

}  // namespace

void CountRows::cpu(Starts a_starts, Columns a_columns, Columns first_rows, Many<Starts> b_starts,
                    Many<Columns> b_columns, Starts mask_starts, Columns mask_columns,
                    ReadWrite<std::int64_t> sizes, Work work) {
  auto& product = RowProduct<float>::of_this_thread();
  TermFinder<float, false> finder(a_starts, a_columns, nullptr, first_rows, b_starts, b_columns,
                                  nullptr);
  if (work.rules.masking == Masking::keep) {
    for (int row = 0; row < sizes.size(); ++row) {
      const RowColumns wanted = row_of(mask_starts, mask_columns, row);
      if (wanted.empty()) sizes[row] = 0;
      if (sizes[row] == 0) continue;
      product.masked.start_marking(wanted);
      finder.for_each_list(row, [&](TermList<float> terms) { product.masked.mark(terms); });
      sizes[row] = product.masked.count();
    }
    return;
  }
  const bool drops = work.rules.masking == Masking::drop;
  const auto plan = [&](int row) {
    if (sizes[row] == 0) return Visit::skip;
    return drops ? Visit::alone : Visit::in_a_bundle;
  };
  finder.for_each_bundle(plan, [&](int row, const auto& terms, Bundle bundle) {
    int size = static_cast<int>(sizes[row]);
    if (drops) {
      size = product.count(terms.listed(), row_of(mask_starts, mask_columns, row));
    } else if (terms.entries.size() > 1) {
      size = product.windowed.count(terms);
      if (size == outside_window) size = product.count_all(terms.listed());
    }
    for (int member = 0; member < bundle.rows; ++member) sizes[row + member] = size;
  });
}

template <class T>
void FillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                      Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                      Starts mask_starts, Columns mask_columns, Starts starts,
                      Write<std::int32_t> columns, Write<T> values, Work work) {
  auto& product = RowProduct<T>::of_this_thread();
  TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts, b_columns,
                             &b_values);
  const Rules rules = work.rules;
  if (rules.masking == Masking::keep) {
    for (int row = 0; row < starts.size(); ++row) {
      const Extent entries = extent_of(starts, columns.size(), row);
      if (entries.size() == 0) continue;
      const RowColumns wanted = row_of(mask_starts, mask_columns, row);
      const MaskedAccumulator<T>& sums = sum_wanted(product, finder, row, rules.algebra, wanted);
      for (int at = 0, place = entries.begin; place < entries.end; ++at) {
        columns[place] = wanted[at];
        values[place] = sums.sum(at);
        place += sums.has(at) ? 1 : 0;
      }
    }
    return;
  }
  const auto fill = [&](int row, const auto& terms, Bundle bundle) {
    const Extent entries = extent_of(starts, columns.size(), row);
    const std::span own(&columns[entries.begin], entries.size());
    T* const sums = &values[entries.begin];
    if (bundle.rows > 1) {
      product.fill_bundle(terms.listed(), bundle, own, sums);
    } else if (rules.masking == Masking::drop) {
      product.fill(terms.listed(), rules.algebra, row_of(mask_starts, mask_columns, row), own,
                   sums);
    } else if (rules.algebra != Algebra::plus_times) {
      product.fill(terms.listed(), rules.algebra, {}, own, sums);
    } else if (terms.entries.size() <= 2 ||
               product.windowed.template fill<true>(terms, own.size(), own.data(), sums) ==
                   outside_window) {
      product.fill_all(terms.listed(), own.size(), own.data(), sums);
    }
  };
  finder.for_each_bundle(plan_sums(rules, starts, columns.size()), fill);
}

template <class T>
void RefillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                        Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                        Starts starts, Columns columns, Write<T> values, Work work) {
  auto& product = RowProduct<T>::of_this_thread();
  TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts, b_columns,
                             &b_values);
  const Rules rules = work.rules;
  const auto values_of = [&](RowColumns row) {
    return values.data() + (row.data() - columns.data());
  };
  if (rules.masking != Masking::none || rules.algebra != Algebra::plus_times) {
    for (int row = 0; row < starts.size(); ++row) {
      const RowColumns known = row_of(starts, columns, row);
      if (known.empty()) continue;
      const MaskedAccumulator<T>& sums = sum_wanted(product, finder, row, rules.algebra, known);
      for (std::size_t at = 0; at < known.size(); ++at) values_of(known)[at] = sums.sum(at);
    }
    return;
  }
  const auto refill = [&](int row, const auto& terms, Bundle bundle) {
    const RowColumns known = row_of(starts, columns, row);
    if (bundle.rows > 1) {
      product.bundled.sum(terms.listed(), bundle, known, values_of(known));
    } else if (terms.entries.size() == 1 ||
               product.windowed.refill(terms, known, values_of(known)) == outside_window) {
      product.refill_all(terms.listed(), known, values_of(known));
    }
  };
  finder.for_each_bundle(plan_sums(rules, starts, columns.size()), refill);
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
