// SpMM on a core. Each row's terms are added in the plan's order, with its sums in registers.
#include <algorithm>
#include <bit>
#include <span>
#include <tuple>
#include <vector>

#include "sddmm/kinds.hpp"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "sddmm/multiply_cpu.cpp"
#include <hwy/foreach_target.h>

#include "sddmm/vectors-inl.hpp"

#ifndef CONVOY_SDDMM_MULTIPLYING
#define CONVOY_SDDMM_MULTIPLYING
namespace convoy::sddmm {

template <class T>
struct Multiplying {
  const MultiplyTerms& terms;
  const std::int32_t* columns;
  Places places;
  Entries<Read<T>> values;
  Rows<Read<T>> b;
  Rows<Disjoint<T>> c;
};

}  // namespace convoy::sddmm
#endif

HWY_BEFORE_NAMESPACE();
namespace convoy::sddmm::HWY_NAMESPACE {

/// Some terms of one row: `values[i]` times `row_of_b(i)`, added to the sums in `earlier`, or to
/// zeros. The sums times `factor` go `to` an array of their own type or of the operands'.
template <class T, class To, class RowOfB>
struct Terms {
  using Number = Sum<T>;
  const Number* values;
  RowOfB row_of_b;
  int count;
  const Number* earlier;
  Number factor;
  To* to;

  template <int Vectors, class Tag>
  HWY_INLINE void add_slice(Tag tag, std::ptrdiff_t k) const {
    constexpr std::ptrdiff_t lanes = hn::MaxLanes(Tag{});
    hn::Vec<Tag> sums[Vectors];
#pragma GCC unroll 8
    for (int j = 0; j < Vectors; ++j)
      sums[j] = earlier != nullptr ? hn::LoadU(tag, earlier + k + j * lanes) : hn::Zero(tag);
    for (int i = 0; i < count; ++i) {
      const auto value = hn::Set(tag, values[i]);
      const T* b = row_of_b(i) + k;
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j)
        sums[j] = hn::MulAdd(value, load_widened(tag, b + j * lanes), sums[j]);
    }
#pragma GCC unroll 8
    for (int j = 0; j < Vectors; ++j)
      store_narrowed(tag, hn::Mul(sums[j], hn::Set(tag, factor)), to + k + j * lanes);
  }

  HWY_INLINE void add(int depth) const {
    const hn::ScalableTag<Number> full;
    const hn::CappedTag<Number, 32 / sizeof(Number)> short_one;
    constexpr int lanes = hn::MaxLanes(hn::ScalableTag<Number>{});
    constexpr int short_lanes = hn::MaxLanes(decltype(short_one){});
    int k = 0;
    for (; k + 8 * lanes <= depth; k += 8 * lanes) add_slice<8>(full, k);
    for (; k + 4 * short_lanes <= depth; k += 4 * short_lanes) add_slice<4>(short_one, k);
    for (; k + short_lanes <= depth; k += short_lanes) add_slice<1>(short_one, k);
    for (; k < depth; ++k) {
      Number sum = earlier != nullptr ? earlier[k] : 0;
      for (int i = 0; i < count; ++i) sum += values[i] * widen(row_of_b(i)[k]);
      to[k] = narrow<To>(factor * sum);
    }
  }
};

/// For one head of single pieces, with values that are consecutive. Long rows take turns, each with
/// a like share of its terms, so that they meet the same rows of B while those are in the cache.
template <class T>
HWY_NOINLINE void multiply_plainly(const Multiplying<T>& task, std::span<const Span> rows) {
  const int depth = task.terms.share.depth;
  const T* const b = task.b.in_one_piece(0);
  const std::int64_t stride = task.terms.b.row;
  constexpr int bytes_per_turn = 1 << 15;
  const int per_turn = std::max(bytes_per_turn / std::max(depth * int{sizeof(T)}, 1), 16);
  int longest = 0;
  for (const Span& row : rows) longest = std::max(longest, row.count);
  const int most_turns = (longest + per_turn - 1) / per_turn;
  const auto alpha = static_cast<T>(task.terms.alpha);
  for (int turn = 0; turn < std::max(most_turns, 1); ++turn) {
    for (const Span& row : rows) {
      // A far shorter row meets few of the others' columns.
      const bool takes_turns = most_turns > 1 && row.count >= longest / 2;
      if (!takes_turns && turn > 0) continue;
      const auto share = [&](std::int64_t done) {
        return static_cast<int>(done * row.count / most_turns);
      };
      const int begin = takes_turns ? share(turn) : 0;
      const int end = takes_turns ? share(turn + 1) : row.count;
      const std::int32_t* columns = task.columns + row.first + begin;
      const auto row_of_b = [=](int i) { return b + columns[i] * stride; };
      T* c = task.c.in_one_piece(row.row);
      Terms<T, T, decltype(row_of_b)>{task.values.in_one_piece(row.first + begin),
                                      row_of_b,
                                      end - begin,
                                      turn > 0 ? c : nullptr,
                                      end == row.count ? alpha : 1,
                                      c}
          .add(depth);
    }
  }
}

/// Finds some terms at a time, for all heads.
template <class T>
HWY_NOINLINE void multiply_generally(const Multiplying<T>& task, std::span<const Span> rows) {
  constexpr int most = 64;
  const MultiplyTerms& terms = task.terms;
  const int depth = terms.share.depth;
  std::vector<Sum<T>> unfinished;
  for (const Span& row : rows) {
    T* c = task.c[row.row];
    if (row.count > most) unfinished.resize(std::size_t{1} * terms.share.heads * depth);
    for (int done = 0; done == 0 || done < row.count; done += most) {
      const int count = std::min(row.count - done, most);
      const T* b[most];
      const T* places[most];
      for (int i = 0, entry = row.first + done; i < count; ++i, ++entry) {
        b[i] = task.b[task.columns[entry]];
        __builtin_prefetch(b[i]);
        places[i] = task.values.exists() ? task.values[task.places[entry]] : nullptr;
      }
      for (std::ptrdiff_t head = 0; head < terms.share.heads; ++head) {
        Sum<T> values[most];
        for (int i = 0; i < count; ++i)
          values[i] = places[i] ? task.values.read(places[i] + head * terms.values.head) : 1;
        const auto row_of_b = [&b, offset = head * terms.b.head](int i) { return b[i] + offset; };
        Sum<T>* sums = row.count > most ? unfinished.data() + head * depth : nullptr;
        const Sum<T>* earlier = done > 0 ? sums : nullptr;
        if (done + count < row.count) {
          Terms<T, Sum<T>, decltype(row_of_b)>{values, row_of_b, count, earlier, 1, sums}.add(
              depth);
          continue;
        }
        const auto alpha = static_cast<Sum<T>>(terms.alpha);
        Terms<T, T, decltype(row_of_b)>{values,  row_of_b, count,
                                        earlier, alpha,    c + head * terms.c.head}
            .add(depth);
      }
    }
  }
}

template <class T>
void multiply(const Multiplying<T>& task, std::span<const Span> rows) {
  if constexpr (sizeof(T) > 2) {
    if (task.b.is_one_piece() && task.c.is_one_piece() && task.values.is_one_piece() &&
        task.terms.values.row == 1 && task.places.are_in_order() && task.terms.share.heads == 1)
      return multiply_plainly(task, rows);
  }
  multiply_generally(task, rows);
}

const auto* multipliers() {
  static constexpr std::tuple all{&multiply<float>, &multiply<double>, &multiply<Half>,
                                  &multiply<Brain>};
  return &all;
}

}  // namespace convoy::sddmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::sddmm {

HWY_EXPORT(multipliers);

namespace {

template <class T>
void multiply_on_core(const Multiplying<T>& task, std::span<const Span> rows) {
  using Multiplier = void (*)(const Multiplying<T>&, std::span<const Span>);
  std::get<Multiplier> (*HWY_DYNAMIC_DISPATCH(multipliers)())(task, rows);
}

template <class T>
Multiplying<T> task_of(const MultiplyTerms& terms, Read<std::int32_t> columns, PlaceList places,
                       ExtentTable table, Many<Read<T>> values, Many<Read<T>> b,
                       Many<Disjoint<T>> c) {
  return {terms,
          columns.data(),
          Places(places),
          {values, table, terms.values},
          {b, table, terms.b},
          {c, table, terms.c}};
}

}  // namespace

template <class T>
void MultiplyRows<T>::cpu(MultiplyTerms terms, Read<Bundle> bundles, Read<Span> rows,
                          Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                          Many<Read<T>> values, Many<Read<T>> b, Many<Disjoint<T>> c) {
  const Multiplying<T> task = task_of(terms, columns, places, table, values, b, c);
  for (const Bundle& bundle : std::span(bundles.data() + terms.share.first, terms.share.count))
    multiply_on_core(task, std::span(rows.data() + bundle.first, bundle.count));
}

template <class T>
void MultiplyPanels<T>::cpu(MultiplyTerms terms, Read<Bundle> bundles, Read<Panel> panels,
                            Read<Tile> tiles, Read<std::int32_t> columns, PlaceList places,
                            ExtentTable table, Many<Read<T>> values, Many<Read<T>> b,
                            Many<Disjoint<T>> c) {
  const Multiplying<T> task = task_of(terms, columns, places, table, values, b, c);
  for (const Bundle& bundle : std::span(bundles.data() + terms.share.first, terms.share.count)) {
    for (const Panel& panel : std::span(panels.data() + bundle.first, bundle.count)) {
      const Tile& first = tiles[panel.first_tile];
      const Tile& last = tiles[panel.first_tile + (panel.width - 1) / tile_width];
      Span rows[panel_height];
      for (int row = 0; row < panel.height; ++row) {
        rows[row] = {first.rows[row], first.firsts[row],
                     last.firsts[row] + std::popcount(last.cells[row]) - first.firsts[row]};
      }
      multiply_on_core(task, std::span<const Span>(rows, panel.height));
    }
  }
}

template struct MultiplyRows<float>;
template struct MultiplyRows<double>;
template struct MultiplyRows<Half>;
template struct MultiplyRows<Brain>;
template struct MultiplyPanels<float>;
template struct MultiplyPanels<Half>;
template struct MultiplyPanels<Brain>;

}  // namespace convoy::sddmm
#endif
