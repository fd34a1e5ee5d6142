// The sampled product on a core. Every entry is summed in one order, so no result depends on the
// plan.
#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <tuple>

#include "sddmm/kinds.hpp"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "sddmm/sample_cpu.cpp"
#include <hwy/foreach_target.h>

#include "sddmm/vectors-inl.hpp"

#ifndef CONVOY_SDDMM_SAMPLING
#define CONVOY_SDDMM_SAMPLING
namespace convoy::sddmm {

template <class T>
struct Sampling {
  const SampleTerms& terms;
  const std::int32_t* columns;
  Places places;
  Rows<Read<T>> a;
  Rows<Read<T>> b;
  Entries<Read<T>> scale;
  Entries<Disjoint<T>> p;
};

}  // namespace convoy::sddmm
#endif

HWY_BEFORE_NAMESPACE();
namespace convoy::sddmm::HWY_NAMESPACE {

/// A `Depth` that is not 0 is that of all rows.
template <class T, int Depth>
struct Dots {
  using Number = Sum<T>;
  // Wider vectors would spend on their horizontal sums what they gain.
  using Tag = hn::CappedTag<Number, 32 / sizeof(Number)>;
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag{}));

  /// The sums of four vectors' lanes, times alpha.
  static HWY_INLINE void sum_lanes(const Vector* vectors, Number alpha, Number* sums) {
    const Tag tag;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (lanes * sizeof(Number) == 32) {
      const hn::Half<Tag> half;
      const auto pair = [](auto of, auto x, auto y) HWY_ATTR {
        return hn::Add(hn::InterleaveLower(of, x, y), hn::InterleaveUpper(of, x, y));
      };
      const auto store = [&](Vector v, Number* to) HWY_ATTR {
        const auto total = hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v));
        hn::StoreU(hn::Mul(total, hn::Set(half, alpha)), half, to);
      };
      if constexpr (sizeof(Number) == 4) {
        store(pair(tag, pair(tag, vectors[0], vectors[2]), pair(tag, vectors[1], vectors[3])),
              sums);
      } else {
        store(pair(tag, vectors[0], vectors[1]), sums);
        store(pair(tag, vectors[2], vectors[3]), sums + 2);
      }
      return;
    }
#endif
    for (int i = 0; i < 4; ++i) sums[i] = alpha * hn::GetLane(hn::SumOfLanes(tag, vectors[i]));
  }

  /// One row by four or eight others.
  template <int Count>
  static HWY_INLINE void of(const T* a, const T* const* b, int depth, Number alpha, Number* dots) {
    const Tag tag;
    if (Depth > 0) depth = Depth;
    if (depth < lanes) {
      for (int i = 0; i < Count; ++i) {
        Number sum = 0;
        for (int k = 0; k < depth; ++k) sum += widen(a[k]) * widen(b[i][k]);
        dots[i] = alpha * sum;
      }
      return;
    }
    Vector sums[Count];
#pragma GCC unroll 8
    for (Vector& sum : sums) sum = hn::Zero(tag);
    const auto step = [&](auto load) HWY_ATTR {
      const Vector row = load(a);
#pragma GCC unroll 8
      for (int i = 0; i < Count; ++i) sums[i] = hn::MulAdd(row, load(b[i]), sums[i]);
    };
    std::ptrdiff_t k = 0;
    for (; k + lanes <= depth; k += lanes)
      step([&](const T* row) HWY_ATTR { return load_widened(tag, row + k); });
    if (k < depth) {
      // The last load steps back over numbers already done, and gives zeros for them.
      const auto done = hn::FirstN(tag, lanes - (depth - k));
      step([&](const T* row) HWY_ATTR {
        return hn::IfThenZeroElse(done, load_widened(tag, row + depth - lanes));
      });
    }
    sum_lanes(sums, alpha, dots);
    if constexpr (Count == 8) sum_lanes(sums + 4, alpha, dots + 4);
  }
};

/// Of some consecutive entries. `row_of_b` takes a column.
template <class T, int Depth, class RowOfB>
HWY_INLINE void dots_along(const T* a, const std::int32_t* columns, int count, RowOfB row_of_b,
                           int depth, Sum<T> alpha, Sum<T>* dots) {
  const T* b[8];
  int at = 0;
  for (; at + 8 <= count; at += 8) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) b[i] = row_of_b(columns[at + i]);
    Dots<T, Depth>::template of<8>(a, b, depth, alpha, dots + at);
  }
  for (; at < count; at += 4) {
    // Past the end the last entry is repeated, which spares a branch for each.
    int entries[4];
    Sum<T> four[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) b[i] = row_of_b(columns[entries[i] = std::min(at + i, count - 1)]);
    Dots<T, Depth>::template of<4>(a, b, depth, alpha, four);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) dots[entries[i]] = four[i];
  }
}

/// The hardware follows a row once it has seen its start.
template <class T>
HWY_INLINE void prefetch_row(const T* row, int depth) {
  constexpr int line = 64 / sizeof(T);
  __builtin_prefetch(row);
  if (depth > line) __builtin_prefetch(row + line);
}

/// For one head of single pieces, whose results go straight to their places.
template <class T, int Depth>
HWY_NOINLINE void sample_plainly(const Sampling<T>& task, std::span<const Span> segments) {
  const T* const a = task.a.in_one_piece(0);
  const T* const b = task.b.in_one_piece(0);
  T* const p = task.p.in_one_piece(0);
  const std::int64_t a_stride = task.terms.a.row;
  const std::int64_t b_stride = task.terms.b.row;
  const std::int32_t* const columns = task.columns;
  const int depth = Depth > 0 ? Depth : task.terms.share.depth;
  const auto alpha = static_cast<T>(task.terms.alpha);
  const auto row_of_b = [=](int column) { return b + column * b_stride; };
  const Span* const last = &segments.back();
  for (const Span& segment : segments) {
    const Span& later = *std::min(&segment + 4, last);
    __builtin_prefetch(columns + later.first);
    __builtin_prefetch(p + later.first, 1);
    const Span& next = *std::min(&segment + 2, last);
    prefetch_row(a + next.row * a_stride, depth);
    dots_along<T, Depth>(a + segment.row * a_stride, columns + segment.first, segment.count,
                         row_of_b, depth, alpha, p + segment.first);
  }
}

template <class T>
HWY_NOINLINE void sample_generally(const Sampling<T>& task, std::span<const Span> segments) {
  constexpr int most = 32;
  const SampleTerms& terms = task.terms;
  const auto alpha = static_cast<Sum<T>>(terms.alpha);
  const auto beta = static_cast<Sum<T>>(terms.beta);
  for (const Span& segment : segments) {
    const T* a = task.a[segment.row];
    for (int first = segment.first, left = segment.count; left > 0; first += most, left -= most) {
      const int count = std::min(left, most);
      const T* b[most];
      const T* scale[most];
      T* p[most];
      for (int i = 0; i < count; ++i) {
        const int place = task.places[first + i];
        b[i] = task.b[task.columns[first + i]];
        __builtin_prefetch(b[i]);
        p[i] = task.p[place];
        scale[i] = task.scale.exists() ? task.scale[place] : nullptr;
      }
      static constexpr auto in_order = [] {
        std::array<std::int32_t, most> numbers{};
        for (int i = 0; i < most; ++i) numbers[i] = i;
        return numbers;
      }();
      for (std::ptrdiff_t head = 0; head < terms.share.heads; ++head) {
        Sum<T> dots[most];
        const auto row_of_b = [&](int i) { return b[i] + head * terms.b.head; };
        dots_along<T, 0>(a + head * terms.a.head, in_order.data(), count, row_of_b,
                         terms.share.depth, alpha, dots);
        for (int i = 0; task.scale.exists() && i < count; ++i)
          dots[i] *= task.scale.read(scale[i] + head * terms.scale.head);
        for (int i = 0; i < count; ++i) {
          T* to = p[i] + head * terms.p.head;
          task.p.write(to, beta == 0 ? dots[i] : dots[i] + beta * task.p.read(to));
        }
      }
    }
  }
}

template <class T>
void sample(const Sampling<T>& task, std::span<const Span> segments) {
  if constexpr (sizeof(T) > 2) {
    const SampleTerms& terms = task.terms;
    if (task.a.is_one_piece() && task.b.is_one_piece() && task.p.is_one_piece() &&
        terms.p.row == 1 && task.places.are_in_order() && !task.scale.exists() && terms.beta == 0 &&
        terms.share.heads == 1)
      return (terms.share.depth == 32 ? sample_plainly<T, 32> : sample_plainly<T, 0>)(task,
                                                                                      segments);
  }
  sample_generally(task, segments);
}

const auto* samplers() {
  static constexpr std::tuple all{&sample<float>, &sample<double>, &sample<Half>, &sample<Brain>};
  return &all;
}

}  // namespace convoy::sddmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::sddmm {

HWY_EXPORT(samplers);

namespace {

template <class T>
void sample_on_core(const SampleTerms& terms, std::span<const Span> segments,
                    Read<std::int32_t> columns, PlaceList places, ExtentTable table,
                    Many<Read<T>> a, Many<Read<T>> b, Many<Read<T>> scale, Many<Disjoint<T>> p) {
  if (segments.empty()) return;
  using Sampler = void (*)(const Sampling<T>&, std::span<const Span>);
  std::get<Sampler> (*HWY_DYNAMIC_DISPATCH(samplers)())({terms,
                                                         columns.data(),
                                                         Places(places),
                                                         {a, table, terms.a},
                                                         {b, table, terms.b},
                                                         {scale, table, terms.scale},
                                                         {p, table, terms.p}},
                                                        segments);
}

}  // namespace

template <class T>
void SampleSegments<T>::cpu(SampleTerms terms, Read<Span> segments, Read<std::int32_t> columns,
                            PlaceList places, ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                            Many<Read<T>> scale, Many<Disjoint<T>> p) {
  const std::span own(segments.data() + terms.share.first, terms.share.count);
  sample_on_core(terms, own, columns, places, table, a, b, scale, p);
}

template <class T>
void SampleTiles<T>::cpu(SampleTerms terms, Read<Tile> tiles, Read<std::int32_t> columns,
                         PlaceList places, ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                         Many<Read<T>> scale, Many<Disjoint<T>> p) {
  for (const Tile& tile : std::span(tiles.data() + terms.share.first, terms.share.count)) {
    Span segments[panel_height];
    std::size_t count = 0;
    for (int row = 0; row < panel_height; ++row) {
      if (tile.cells[row] != 0)
        segments[count++] = {tile.rows[row], tile.firsts[row], std::popcount(tile.cells[row])};
    }
    sample_on_core(terms, {segments, count}, columns, places, table, a, b, scale, p);
  }
}

template struct SampleSegments<float>;
template struct SampleSegments<double>;
template struct SampleSegments<Half>;
template struct SampleSegments<Brain>;
template struct SampleTiles<float>;
template struct SampleTiles<Half>;
template struct SampleTiles<Brain>;

}  // namespace convoy::sddmm
#endif
