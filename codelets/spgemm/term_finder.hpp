// Looks up, on a core, the rows of B that a block of A names.
#pragma once

#include <algorithm>
#include <limits>

#include "spgemm/bundles.hpp"
#include "spgemm/kinds.hpp"

namespace convoy::spgemm {

/// How a pass takes a row.
enum class Visit : std::uint8_t { skip, alone, in_a_bundle };

template <class T, bool HasValues>
class TermFinder {
 public:
  TermFinder(Starts a_starts, Columns a_columns, const T* a_values, Columns first_rows,
             Many<Starts> b_starts, Many<Columns> b_columns, const Many<Read<T>>* b_values)
      : a_starts_(a_starts), a_columns_(a_columns), a_values_(a_values), first_rows_(first_rows) {
    panels_.reserve(first_rows.size());
    for (int index = 0; index < first_rows.size(); ++index) {
      const Starts starts = b_starts[index];
      panels_.push_back({first_rows[index], static_cast<unsigned>(starts.size() - 1), starts[0],
                         starts[0] + b_columns[index].size(), starts.data(),
                         b_columns[index].data(), HasValues ? (*b_values)[index].data() : nullptr});
    }
    latest_ = panels_.data();
  }

  /// A row's terms, which are found as they are visited.
  struct Row {
    TermFinder& finder;
    Extent entries;

    template <class Visitor>
    [[gnu::always_inline]] bool for_each(Visitor visit) const {
      return finder.for_each_term(entries, visit);
    }
    /// Valid until the next call.
    Terms<T> listed() const { return finder.list(entries); }
  };

  /// Calls `visit(number, row, bundle)` for each row that `plan(number)` does not skip, as it must
  /// those with no products. Of a bundle it visits the first row alone.
  template <class Plan, class Visitor>
  void for_each_bundle(Plan plan, Visitor visit) {
    for (int row = 0; row < a_starts_.size(); ++row) {
      const Visit way = plan(row);
      if (way == Visit::skip) continue;
      const Extent entries = extent_of(a_starts_, a_columns_.size(), row);
      Bundle bundle;
      if (way == Visit::in_a_bundle && may_lead(row, entries)) bundle = bundle_from(row, entries);
      visit(row, Row{*this, entries}, bundle);
      row += bundle.rows - 1;
    }
  }

  /// Calls `visit(list)` for a few of the row's terms at a time, so that a hub takes no memory.
  template <class Visitor>
  void for_each_list(int row, Visitor visit) {
    for (Extent left = extent_of(a_starts_, a_columns_.size(), row); left.size() > 0;) {
      const int end = left.begin + std::min(left.size(), 256);
      visit(list({left.begin, end}).list);
      left.begin = end;
    }
  }

 private:
  struct Panel {
    int first_row;
    unsigned last;  // Its last row, from its first. That row's end is not among the starts.
    std::int64_t first_entry;
    std::int64_t end_entry;
    const std::int64_t* starts;
    const std::int32_t* columns;
    const T* values;

    unsigned local(int row) const { return row - first_row; }
  };

  [[gnu::noinline]] const Panel* panel_with(int row, const Panel* near) const {
    if (near->local(row) <= near->last) return near;
    // A's row is sorted, so the next panel in the list is the likely one.
    const Panel* const next = near + 1;
    if (next != panels_.data() + panels_.size() && next->local(row) <= next->last) return next;
    return &panels_[panel_of(first_rows_, row)];
  }

  template <class Visitor>
  [[gnu::always_inline]] bool for_each_term(Extent entries, Visitor visit) {
    const std::int32_t* const named_rows = a_columns_.data();
    const T* const factors = a_values_;
    const Panel* panel = latest_;
    for (std::ptrdiff_t at = entries.begin; at < entries.end; ++at) {
      std::size_t local = panel->local(named_rows[at]);
      std::int64_t end = 0;
      if (local < panel->last) [[likely]] {
        end = panel->starts[local + 1];
      } else {
        panel = latest_ = panel_with(named_rows[at], panel);
        local = panel->local(named_rows[at]);
        end = local < panel->last ? panel->starts[local + 1] : panel->end_entry;
      }
      const std::int64_t size = end - panel->starts[local];
      if (size == 0) [[unlikely]]
        continue;
      const std::int64_t begin = panel->starts[local] - panel->first_entry;
      if (!visit(Term<T>{panel->columns + begin, HasValues ? panel->values + begin : nullptr,
                         HasValues ? factors + at : nullptr, static_cast<int>(size)}))
        return false;
    }
    return true;
  }

  [[gnu::noinline]] Terms<T> list(Extent entries) {
    Term<T>* const first = at_least(listed_, entries.size());
    Term<T>* last = first;
    std::int32_t low = std::numeric_limits<std::int32_t>::max();
    std::int32_t high = 0;
    for_each_term(entries, [&](const Term<T> term) {
      low = std::min(low, term.columns[0]);
      high = std::max(high, term.columns[term.size - 1]);
      *last++ = term;
      return true;
    });
    return {{first, last}, low, high};
  }

  /// A quick look at the next row, which most rows of an irregular matrix fail.
  bool may_lead(int row, Extent entries) const {
    if (row + 2 >= a_starts_.size() || entries.size() <= 2 ||
        a_starts_[row + 2] - a_starts_[row + 1] != entries.size())
      return false;
    const std::int32_t* const next = a_columns_.data() + entries.end;
    const unsigned step = next[0] - a_columns_[entries.begin];
    const unsigned last_step = next[entries.size() - 1] - next[-1];
    return step <= 1 && step == last_step;
  }

  /// It looks further ahead while it succeeds, so that little is compared in vain.
  [[gnu::noinline]] Bundle bundle_from(int row, Extent entries) {
    Bundle bundle{1, a_columns_[entries.end] - a_columns_[entries.begin], entries.size()};
    for (const int ahead : {3, 12, 48}) {
      const int last = row + bundle.rows - 1;
      const int first_entry = entries.begin + (bundle.rows - 1) * entries.size();
      const RowColumns named_rows(a_columns_.data() + first_entry, entries.size());
      int count = count_followers(a_starts_.data() + last, named_rows.data(),
                                  std::min(ahead, a_starts_.size() - 2 - last), bundle.step);
      if (bundle.step == 1) count = count_followers_in_b(named_rows, count);
      if (HasValues && last == row && count > 0 && list(entries).span() > widest_dense_span) break;
      bundle.rows += count;
      if (count < ahead) break;
    }
    return bundle;
  }

  int count_followers_in_b(RowColumns named_rows, int most) const {
    const Panel* panel = latest_;
    for (std::size_t at = 0; at < named_rows.size() && most > 0; ++at) {
      if (panel->local(named_rows[at]) > panel->last) panel = panel_with(named_rows[at], panel);
      const unsigned local = panel->local(named_rows[at]);
      if (local == panel->last) return 0;
      most = count_followers(panel->starts + local,
                             panel->columns + (panel->starts[local] - panel->first_entry),
                             std::min(most, static_cast<int>(panel->last - local) - 1), 1);
    }
    return most;
  }

  Starts a_starts_;
  Columns a_columns_;
  const T* a_values_;
  Columns first_rows_;
  std::vector<Panel> panels_;
  const Panel* latest_;
  std::vector<Term<T>> listed_;
};

}  // namespace convoy::spgemm
