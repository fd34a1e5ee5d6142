#include "overflow_check.hpp"

#include <algorithm>

#include "convoy/partition.hpp"
#include "overflow.hpp"
#include "sddmm/array_kinds.hpp"

namespace convoy::sddmm {

template <class T>
bool has_non_finite(Runtime& runtime, std::span<const Piece<T>> p) {
  constexpr int span = FlagNonFinite<T>::span;
  constexpr Load span_load{.cost = {0, sizeof(T) * span}};
  Offsets bounds{0};
  for (const Piece<T> piece : p)
    bounds.push_back(bounds.back() + (runtime.shape(piece).rows + span - 1) / span);
  const auto flags = own_pieces<std::int32_t>(runtime, "flags", bounds);
  bool has_any = false;
  runtime.locally([&] {
    for (std::size_t at = 0; at < p.size(); ++at) {
      const Partition parts =
          Partition::for_tasks(runtime, Units(bounds[at + 1] - bounds[at], span_load));
      for (std::int64_t part = 0; part < parts.size(); ++part) {
        runtime.submit<FlagNonFinite<T>>(p[at], flags[at], static_cast<int>(parts[part].begin),
                                         static_cast<int>(parts[part].size()));
      }
    }
    for (std::size_t at = 0; at < p.size(); ++at) {
      runtime.inspect(flags[at], [&](View<const std::int32_t> set) {
        has_any |= std::ranges::count(set, 1) > 0;
      });
    }
  });
  return is_so_on_any_rank(runtime, has_any);
}

template <class T>
void check_overflow(const Steps& steps, const Operand<T>& a, const Operand<T>& b,
                    const Operand<T>* scale, const Operand<T>& p) {
  Plan& plan = steps.plan();
  Side& side = plan.side();
  const Pattern pattern = side.pattern();
  const Index own_cols = plan.own_columns();
  std::optional<EntryPlace> found;
  b.fetch_halo(steps.table());
  plan.runtime.locally([&] {
    const std::vector<bool> in_scale =
        scale ? scale->finite_rows(0, plan.entries) : std::vector<bool>(plan.entries, true);
    for (int head = 0; head < p.shape().heads && !found; ++head) {
      const std::vector<bool> in_a = a.finite_rows(head, plan.rows);
      const std::vector<bool> in_b = b.finite_rows(head, pattern.cols);
      const std::vector<bool> in_p = p.finite_rows(head, plan.entries);
      for (const Section& section : side.sections()) {
        for (Index row = section.rows.begin; row < section.rows.end && !found; ++row) {
          for (auto at = pattern.starts[row]; at < pattern.starts[row + 1]; ++at) {
            const std::int64_t place = side.place_of(section, at);
            Index col = pattern.columns[at];
            if (in_p[place] || !in_a[row] || !in_b[col] || !in_scale[place]) continue;
            col = col < own_cols ? plan.own_cols.begin + col
                                 : plan.halo.received.items[col - own_cols];
            if (!found || col < found->col) found = {row, col};
          }
        }
      }
    }
  });
  refuse_overflow<T>(plan.runtime, plan.rows, found, plan.options.first_row);
}

#define CONVOY_INSTANTIATE(T)                                                      \
  template bool has_non_finite(Runtime&, std::span<const Piece<T>>);               \
  template void check_overflow(const Steps&, const Operand<T>&, const Operand<T>&, \
                               const Operand<T>*, const Operand<T>&)
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);

}  // namespace convoy::sddmm
