#include <limits>

#include "spgemm/accumulators.hpp"
#include "spgemm/kinds.hpp"

namespace convoy::spgemm {
namespace {

template <class T>
struct Workspace {
  DenseAccumulator<T> dense;
  HashAccumulator<T> hash;
  std::vector<Term<T>> terms;
  std::vector<std::int32_t> unmasked_columns;
  std::vector<T> unmasked_values;

  static Workspace& of_this_thread() {
    thread_local Workspace workspace;
    return workspace;
  }

  /// For a row of at most `most` entries. With null values it finds the columns alone.
  int fill(const Terms<T>& row, std::size_t most, std::int32_t* columns, T* values) {
    if (row.list.size() <= 2) return merge(row, columns, values);
    if (row.span() > widest_dense_span) return hash.fill(row, columns, values);
    return values != nullptr ? dense.template fill<true>(row, most, columns, values)
                             : dense.template fill<false>(row, most, columns, values);
  }

  int count(const Terms<T>& row) {
    if (row.list.size() <= 2) return merge<T>(row, nullptr, nullptr);
    return row.span() > widest_dense_span ? hash.fill(row, nullptr, nullptr) : dense.count(row);
  }

  /// Calls `keep(column, value)` for the row's entries that the mask has too.
  template <class Keep>
  void mask(const Terms<T>& row, std::span<const std::int32_t> allowed, bool has_values,
            Keep keep) {
    if (allowed.empty()) return;
    std::size_t products = 0;
    for (const Term<T>& term : row.list) products += term.size;
    const std::size_t most = std::min(products, row.span());
    std::int32_t* columns = at_least(unmasked_columns, most);
    T* values = at_least(unmasked_values, most);
    const int size = fill(row, most, columns, has_values ? values : nullptr);
    auto next = allowed.begin();
    for (int at = 0; at < size; ++at) {
      while (next != allowed.end() && *next < columns[at]) ++next;
      if (next != allowed.end() && *next == columns[at]) keep(columns[at], values[at]);
    }
  }
};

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

  /// Calls `visit(row, terms)` for each row with any products.
  template <class Visit>
  void for_each_row(Workspace<T>& workspace, Visit visit) const {
    if (panels_.empty()) return;
    // Local copies, which no store can be suspected of changing.
    const Panel* known = panels_.data();
    Panel panel = *known;
    const std::int32_t* const named_rows = a_columns_.data();
    const T* const factors = a_values_;
    for (int row = 0; row < a_starts_.size(); ++row) {
      const Extent entries = extent_of(a_starts_, a_columns_.size(), row);
      Term<T>* const first = at_least(workspace.terms, entries.size());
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
      if (last != first) visit(row, Terms<T>{{first, last}, low, high});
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
  auto& workspace = Workspace<float>::of_this_thread();
  const TermFinder<float, false> finder(a_starts, a_columns, nullptr, first_rows, b_starts,
                                        b_columns, nullptr);
  finder.for_each_row(workspace, [&](int row, const Terms<float>& terms) {
    sizes[row] = work.has_mask ? 0 : workspace.count(terms);
    if (!work.has_mask) return;
    workspace.mask(terms, row_of(mask_starts, mask_columns, row), false,
                   [&](int, float) { ++sizes[row]; });
  });
}

template <class T>
void FillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                      Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                      Starts mask_starts, Columns mask_columns, Starts starts,
                      Write<std::int32_t> columns, Write<T> values, Work work) {
  auto& workspace = Workspace<T>::of_this_thread();
  const TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts,
                                   b_columns, &b_values);
  finder.for_each_row(workspace, [&](int row, const Terms<T>& terms) {
    const Extent entries = extent_of(starts, columns.size(), row);
    int next = entries.begin;
    if (!work.has_mask) {
      workspace.fill(terms, entries.size(), &columns[next], &values[next]);
      return;
    }
    workspace.mask(terms, row_of(mask_starts, mask_columns, row), true, [&](int column, T value) {
      columns[next] = column;
      values[next++] = value;
    });
  });
}

template <class T>
void RefillRows<T>::cpu(Starts a_starts, Columns a_columns, Read<T> a_values, Columns first_rows,
                        Many<Starts> b_starts, Many<Columns> b_columns, Many<Read<T>> b_values,
                        Starts starts, Columns columns, Write<T> values, Work work) {
  auto& workspace = Workspace<T>::of_this_thread();
  const TermFinder<T, true> finder(a_starts, a_columns, a_values.data(), first_rows, b_starts,
                                   b_columns, &b_values);
  finder.for_each_row(workspace, [&](int row, const Terms<T>& terms) {
    const auto known = row_of(starts, columns, row);
    T* const target = values.data() + (known.data() - columns.data());
    if (terms.list.size() == 1 && !work.has_mask) {
      merge(terms, nullptr, target);
    } else if (terms.span() > widest_dense_span) {
      workspace.hash.refill(terms, known, target);
    } else {
      workspace.dense.refill(terms, known, target);
    }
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

template struct FillRows<float>;
template struct FillRows<double>;
template struct RefillRows<float>;
template struct RefillRows<double>;
template struct PackRows<std::int32_t>;
template struct PackRows<float>;
template struct PackRows<double>;

}  // namespace convoy::spgemm
