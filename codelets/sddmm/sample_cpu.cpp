// The sampled product on a core. Every entry is summed in one order, so no result depends on the
// plan.
#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <tuple>
#include <utility>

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

/// What later segments will need, fetched a line at a time beside the arithmetic.
template <class T>
struct Upcoming {
  const T* row_of_a;
  const std::int32_t* columns;
  T* p;

  HWY_INLINE void fetch_row(std::ptrdiff_t k) const { __builtin_prefetch(row_of_a + k); }
  HWY_INLINE void fetch_entry(std::ptrdiff_t at) const {
    __builtin_prefetch(columns + at);
    __builtin_prefetch(p + at, 1);
  }
};

struct NothingUpcoming {
  void fetch_row(std::ptrdiff_t) const {}
  void fetch_entry(std::ptrdiff_t) const {}
};

/// A `Depth` that is not 0 is that of all rows, and a multiple of two vectors.
template <class T, int Depth>
struct Dots {
  using Number = Sum<T>;
  // Wider vectors would spend on their horizontal sums what they gain.
  using Tag = hn::CappedTag<Number, 32 / sizeof(Number)>;
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = static_cast<int>(hn::MaxLanes(Tag{}));

  /// The sums of up to four vectors' lanes, times alpha.
  template <int Count>
  static HWY_INLINE void sum_lanes(const Vector* vectors, Number alpha, Number* sums) {
    const Tag tag;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (lanes * sizeof(Number) == 32) {
      const hn::Half<Tag> half;
      const auto at = [&](int i) HWY_ATTR { return vectors[i % Count]; };
      const auto pair = [&](Vector x, Vector y) HWY_ATTR {
        return hn::Add(hn::InterleaveLower(tag, x, y), hn::InterleaveUpper(tag, x, y));
      };
      const auto store = [&](Vector v, Number* to) HWY_ATTR {
        const auto total = hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v));
        hn::StoreU(hn::Mul(total, hn::Set(half, alpha)), half, to);
      };
      Number four[4];
      Number* const to = Count == 4 ? sums : four;
      if constexpr (sizeof(Number) == 4) {
        store(pair(pair(at(0), at(2)), pair(at(1), at(3))), to);
      } else {
        store(pair(at(0), at(1)), to);
        store(pair(at(2), at(3)), to + 2);
      }
      if constexpr (Count < 4) std::memcpy(sums, four, Count * sizeof(Number));
      return;
    }
#endif
    for (int i = 0; i < Count; ++i) sums[i] = alpha * hn::GetLane(hn::SumOfLanes(tag, vectors[i]));
  }

  /// One row by up to eight others.
  template <int Count, class RowOfB, class Later>
  static HWY_INLINE void of(const T* a, RowOfB row_of_b, int depth, Number alpha, Number* dots,
                            Later upcoming) {
    const Tag tag;
    if (Depth > 0) depth = Depth;
    const T* b[Count];
    Vector sums[Count];
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      b[i] = row_of_b(i);
      sums[i] = hn::Zero(tag);
    }
    const auto step = [&](auto load) HWY_ATTR {
      const Vector row = load(a);
#pragma GCC unroll 8
      for (int i = 0; i < Count; ++i) sums[i] = hn::MulAdd(row, load(b[i]), sums[i]);
    };
    const auto step_at = [&](std::ptrdiff_t k) HWY_ATTR {
      step([&](const T* row) HWY_ATTR { return load_widened(tag, row + k); });
    };
    const auto two_steps_at = [&](std::ptrdiff_t k) HWY_ATTR {
      upcoming.fetch_row(k);
      step_at(k);
      step_at(k + lanes);
    };
    std::ptrdiff_t k = 0;
    if constexpr (Depth > 0) {
#pragma GCC unroll 8
      for (; k < Depth; k += 2 * lanes) two_steps_at(k);
    } else {
      for (; k + 2 * lanes <= depth; k += 2 * lanes) two_steps_at(k);
      if (k + lanes <= depth) step_at(std::exchange(k, k + lanes));
    }
    if (k < depth) {
      // The last load steps back over numbers already done, and gives zeros for them.
      const auto done = hn::FirstN(tag, lanes - (depth - k));
      step([&](const T* row) HWY_ATTR {
        return hn::IfThenZeroElse(done, load_widened(tag, row + depth - lanes));
      });
    }
    sum_lanes<std::min(Count, 4)>(sums, alpha, dots);
    if constexpr (Count > 4) sum_lanes<Count - 4>(sums + 4, alpha, dots + 4);
  }

  /// Of one or more entries. `row_of_b` takes an entry's place among them.
  template <class RowOfB, class Later>
  static HWY_INLINE void along(const T* a, RowOfB row_of_b, int count, int depth, Number alpha,
                               Number* dots, Later upcoming) {
    upcoming.fetch_entry(0);
    if (Depth == 0 && depth < lanes) {
      for (int i = 0; i < count; ++i) {
        const T* b = row_of_b(i);
        Number sum = 0;
        for (int k = 0; k < depth; ++k) sum += widen(a[k]) * widen(b[k]);
        dots[i] = alpha * sum;
      }
      return;
    }
    std::ptrdiff_t at = 0;
    const auto next = [&](int i) { return row_of_b(at + i); };
    for (; count - at > 8; at += 8) {
      upcoming.fetch_entry(at + 8);
      of<8>(a, next, depth, alpha, dots + at, NothingUpcoming{});
    }
    switch (count - at) {
      case 1: return of<1>(a, next, depth, alpha, dots + at, upcoming);
      case 2: return of<2>(a, next, depth, alpha, dots + at, upcoming);
      case 3: return of<3>(a, next, depth, alpha, dots + at, upcoming);
      case 4: return of<4>(a, next, depth, alpha, dots + at, upcoming);
      case 5: return of<5>(a, next, depth, alpha, dots + at, upcoming);
      case 6: return of<6>(a, next, depth, alpha, dots + at, upcoming);
      case 7: return of<7>(a, next, depth, alpha, dots + at, upcoming);
      default: return of<8>(a, next, depth, alpha, dots + at, upcoming);
    }
  }
};

/// For one head of single pieces, whose results go straight to their places.
template <class T, int Depth>
HWY_NOINLINE HWY_FLATTEN void sample_plainly(const Sampling<T>& task,
                                             std::span<const Span> segments) {
  const T* const a = task.a.in_one_piece(0);
  const T* const b = task.b.in_one_piece(0);
  T* const p = task.p.in_one_piece(0);
  const std::int64_t a_stride = task.terms.a.row;
  const std::int64_t b_stride = Depth > 0 ? Depth : task.terms.b.row;
  const std::int32_t* const columns = task.columns;
  const int depth = task.terms.share.depth;
  const auto alpha = static_cast<T>(task.terms.alpha);
  constexpr std::ptrdiff_t lead = 6;
  const Span* const end = segments.data() + segments.size();
  for (const Span* segment = segments.data(); segment != end; ++segment) {
    const bool is_near_end = end - segment <= lead;
    const std::ptrdiff_t later = (is_near_end ? segment : segment + lead)->first;
    const std::int64_t next_row = (is_near_end ? segment : segment + 2)->row;
    const std::int32_t* const own = columns + segment->first;
    Dots<T, Depth>::along(
        a + segment->row * a_stride, [=](std::ptrdiff_t at) { return b + own[at] * b_stride; },
        segment->count, depth, alpha, p + segment->first,
        Upcoming<T>{a + next_row * a_stride, columns + later, p + later});
  }
}

template <class T>
HWY_NOINLINE HWY_FLATTEN void sample_generally(const Sampling<T>& task,
                                               std::span<const Span> segments) {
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
      for (std::ptrdiff_t head = 0; head < terms.share.heads; ++head) {
        Sum<T> dots[most];
        const auto row_of_b = [&](std::ptrdiff_t i) { return b[i] + head * terms.b.head; };
        Dots<T, 0>::along(a + head * terms.a.head, row_of_b, count, terms.share.depth, alpha, dots,
                          NothingUpcoming{});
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

/// The usual depths of floats have loops of their own.
template <class T>
auto plain_sampler(const SampleTerms& terms) {
  if constexpr (sizeof(T) == 4 && Dots<T, 0>::lanes > 1) {
    const int depth = terms.b.row == terms.share.depth ? terms.share.depth : 0;
    if (depth == 32) return &sample_plainly<T, 32>;
    if (depth == 64) return &sample_plainly<T, 64>;
    if (depth == 128) return &sample_plainly<T, 128>;
    if (depth == 256) return &sample_plainly<T, 256>;
  }
  return &sample_plainly<T, 0>;
}

template <class T>
void sample(const Sampling<T>& task, std::span<const Span> segments) {
  if constexpr (sizeof(T) > 2) {
    const SampleTerms& terms = task.terms;
    if (task.a.is_one_piece() && task.b.is_one_piece() && task.p.is_one_piece() &&
        terms.p.row == 1 && task.places.are_in_order() && !task.scale.exists() && terms.beta == 0 &&
        terms.share.heads == 1)
      return plain_sampler<T>(terms)(task, segments);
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
