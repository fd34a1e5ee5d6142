// The sampled product on a GPU. A block's units name few distinct rows, which its cache then holds.
#include <cmath>

#include "convoy/kernels.cuh"
#include "sddmm/lanes.cuh"

namespace convoy::sddmm {

/// One head's arrays.
template <class T>
struct Sampler {
  Rows<Read<T>> a;
  Rows<Read<T>> b;
  Entries<Read<T>> scale;
  Entries<Disjoint<T>> p;
  Places places;
  const std::int32_t* columns;
  Sum<T> alpha;
  Sum<T> beta;
  int depth;

  CONVOY_INLINE_DEVICE void store(int entry, Sum<T> dot) const {
    const int place = places[entry];
    T* to = p[place];
    const Sum<T> product = alpha * dot * scale.factor(place);
    p.write(to, beta == 0 ? product : product + beta * p.read(to));
  }

  /// Lanes past the segment's end repeat its last entry.
  CONVOY_INLINE_DEVICE int column_of_lane(Block block, const Span& segment) const {
    const int own = block.lane() % group_size;
    return columns[segment.first + (own < segment.count ? own : segment.count - 1)];
  }

  /// The product of the group's row with the lane's column. Each lane loads a part of every row, of
  /// so many `Together`.
  template <class Part, int Together = group_size>
  CONVOY_INLINE_DEVICE Sum<T> dot(Block block, int row, int column) const {
    const int lane = block.lane();
    const T* left = a[row];
    const T* rights[group_size];
    share_rows(block, b, column, 0, rights);
    Sum<T> sums[group_size] = {};
    CONVOY_NO_UNROLL
    for (int first = 0; first < depth; first += group_size * Part::size) {
      const int own = first + lane % group_size * Part::size;
      const int k = own < depth ? own : first;
      Part x;
      x.load(left + k);
      CONVOY_UNROLL
      for (int done = 0; done < group_size; done += Together) {
        Part y[Together];
        CONVOY_UNROLL
        for (int i = 0; i < Together; ++i) y[i].load(rights[done + i] + k);
        // Or the compiler would put off some loads until the others have arrived.
        block.sync_warp();
        if (own >= depth) continue;
        CONVOY_UNROLL
        for (int at = 0; at < Part::size; ++at) {
          CONVOY_UNROLL
          for (int i = 0; i < Together; ++i) sums[done + i] += x[at] * y[i][at];
        }
      }
    }
    // Each exchange keeps the half of the sums in which the lane's own is.
    CONVOY_UNROLL
    for (int half = group_size / 2; half > 0; half /= 2) {
      const bool keeps_upper = (lane & half) != 0;
      CONVOY_UNROLL
      for (int i = 0; i < half; ++i) {
        const Sum<T> given = keeps_upper ? sums[i] : sums[i + half];
        sums[i] = (keeps_upper ? sums[i + half] : sums[i]) + block.shuffle(given, lane ^ half);
      }
    }
    return sums[0];
  }
};

struct Range {
  int begin;
  int end;
};

namespace {

template <class T>
CONVOY_INLINE_DEVICE Sampler<T> sampler_of(Block block, const SampleTerms& terms,
                                           Read<std::int32_t> columns, PlaceList places,
                                           ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                                           Many<Read<T>> scale, Many<Disjoint<T>> p) {
  const int head = block.index() % terms.share.heads;
  return {{a, table, terms.a, head},
          {b, table, terms.b, head},
          {scale, table, terms.scale, head},
          {p, table, terms.p, head},
          Places(places),
          columns.data(),
          static_cast<Sum<T>>(terms.alpha),
          static_cast<Sum<T>>(terms.beta),
          terms.share.depth};
}

CONVOY_INLINE_DEVICE Range units_of(Block block, const Share& share) {
  const int each = (share.count + share.blocks - 1) / share.blocks;
  const int begin = block.index() / share.heads * each;
  return {share.first + begin,
          share.first + (begin + each < share.count ? begin + each : share.count)};
}

/// A lane's cells of a tile, as four mma results of 16 x 8 lay them out.
using TileSums = float[tile_width / 8][4];

/// `parts` are two rows of A and four of B. A sum does not care which k is which, so each lane's
/// chunk serves as the k that the fragment layout gives it.
template <class T>
CONVOY_INLINE_DEVICE void add_products(const Chunk<T> (&parts)[6], bool may_round, TileSums& sums) {
  using Input = hardware::MmaInput;
  CONVOY_UNROLL
  for (int k = 0; k < 4; k += 2) {
    const auto multiply = [&](auto convert, auto add) {
      const decltype(convert(parts[0].words[0])) a[4] = {
          convert(parts[0].words[k]), convert(parts[1].words[k]), convert(parts[0].words[k + 1]),
          convert(parts[1].words[k + 1])};
      CONVOY_UNROLL
      for (int j = 0; j < 4; ++j) {
        const decltype(convert(parts[0].words[0])) b[2] = {convert(parts[2 + j].words[k]),
                                                           convert(parts[2 + j].words[k + 1])};
        add(a, b, sums[j]);
      }
    };
    constexpr Input input = sizeof(T) == 4            ? Input::tf32
                            : std::is_same_v<T, Half> ? Input::fp16
                                                      : Input::bf16;
    const auto plainly = [](auto& a, auto& b, float* to) { hardware::mma(input, a, b, to); };
    if constexpr (sizeof(T) == 2) {
      multiply([](std::uint32_t word) { return word; }, plainly);
    } else if (may_round) {
      multiply([](float value) { return hardware::round_to_tf32(value); }, plainly);
    } else {
      multiply([](float value) { return Split(value); },
               [](auto& a, auto& b, float* to) { multiply_split(a, true, b, true, to); });
    }
  }
}

/// Four lanes share a row. A step takes 128 bytes of each.
template <class T>
CONVOY_INLINE_DEVICE void multiply_tile(Block block, const Sampler<T>& sampler, const Tile& tile,
                                        bool may_round, TileSums& sums) {
  constexpr int size = Chunk<T>::size;
  const int quad = block.lane() / 4;
  const T* rows[6];
  if (sampler.a.is_one_piece() && sampler.b.is_one_piece()) {
    CONVOY_UNROLL
    for (int i = 0; i < 2; ++i) rows[i] = sampler.a.in_one_piece(tile.rows[quad + 8 * i]);
    CONVOY_UNROLL
    for (int j = 0; j < 4; ++j) rows[2 + j] = sampler.b.in_one_piece(tile.cols[quad + 8 * j]);
  } else {
    const std::ptrdiff_t to_a = sampler.a.distance_to(tile.rows[block.lane() % panel_height]);
    const std::ptrdiff_t to_b = sampler.b.distance_to(tile.cols[block.lane()]);
    CONVOY_UNROLL
    for (int i = 0; i < 2; ++i) rows[i] = sampler.a.at_distance(block.shuffle(to_a, quad + 8 * i));
    CONVOY_UNROLL
    for (int j = 0; j < 4; ++j)
      rows[2 + j] = sampler.b.at_distance(block.shuffle(to_b, quad + 8 * j));
  }
  CONVOY_NO_UNROLL
  for (int first = 0; first < sampler.depth; first += 8 * size) {
    Chunk<T> parts[2][6];
    CONVOY_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int k = first + (4 * half + block.lane() % 4) * size;
      CONVOY_UNROLL
      for (int i = 0; i < 6; ++i) {
        if (k < sampler.depth) parts[half][i].load(rows[i] + k);
      }
    }
    add_products(parts[0], may_round, sums);
    add_products(parts[1], may_round, sums);
  }
}

/// Without the tensor cores, as segments.
template <class T>
CONVOY_INLINE_DEVICE void sample_exactly(Block block, const Sampler<T>& sampler, const Tile& tile) {
  const int group = block.lane() / group_size;
  const int own = block.lane() % group_size;
  CONVOY_NO_UNROLL
  for (int row = group; row < panel_height; row += Block::warp_size / group_size) {
    const int count = hardware::count_bits(tile.cells[row]);
    CONVOY_NO_UNROLL
    for (int at = own; block.ballot(at < count) != 0; at += group_size) {
      const int entry = tile.firsts[row] + at;
      const int column = at < count ? sampler.columns[entry] : tile.cols[0];
      const float dot = sampler.template dot<Single<T>>(block, tile.rows[row], column);
      if (at < count) sampler.store(entry, dot);
    }
  }
}

}  // namespace

template <class T>
CONVOY_DEVICE void SampleSegments<T>::cuda(Block block, SampleTerms terms, Read<Span> segments,
                                           Read<std::int32_t> columns, PlaceList places,
                                           ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                                           Many<Read<T>> scale, Many<Disjoint<T>> p) {
  constexpr int groups = SampleSegments::threads / group_size;
  const Range range = units_of(block, terms.share);
  const auto segment_at = [&](int at) { return segments[at < range.end ? at : range.end - 1]; };
  int at = range.begin + block.thread() / group_size;
  // Each step starts the loads of indices that the next two will need.
  Span segment = segment_at(at);
  Span next = segment_at(at + groups);
  const Sampler<T> sampler = sampler_of(block, terms, columns, places, table, a, b, scale, p);
  int column = sampler.column_of_lane(block, segment);
  const auto sample_in = [&](auto part, auto together) {
    for (; at - block.lane() / group_size < range.end; at += groups) {
      const int next_column = sampler.column_of_lane(block, next);
      const Span later = segment_at(at + 2 * groups);
      const Sum<T> dot = sampler.template dot<decltype(part), decltype(together)::value>(
          block, segment.row, column);
      const int own = block.lane() % group_size;
      if (at < range.end && own < segment.count) sampler.store(segment.first + own, dot);
      segment = next;
      next = later;
      column = next_column;
    }
  };
  using All = std::integral_constant<int, group_size>;
  if (!are_in_chunks<T>(block, sampler.depth, sampler.a, sampler.b)) {
    sample_in(Single<T>{}, All{});
  } else if (a.size() == 1 && b.size() == 1 && p.size() == 1 && scale.size() <= 1) {
    sample_in(Chunk<T>{}, All{});
  } else {
    // Finding pieces takes registers.
    sample_in(Chunk<T>{}, std::integral_constant<int, group_size / 2>{});
  }
}

template <class T>
CONVOY_DEVICE void SampleTiles<T>::cuda(Block block, SampleTerms terms, Read<Tile> tiles,
                                        Read<std::int32_t> columns, PlaceList places,
                                        ExtentTable table, Many<Read<T>> a, Many<Read<T>> b,
                                        Many<Read<T>> scale, Many<Disjoint<T>> p) {
  const Sampler<T> sampler = sampler_of(block, terms, columns, places, table, a, b, scale, p);
  const bool has_tensor_cores =
      hardware::has_tensor_cores_for(std::is_same_v<T, Half> ? hardware::MmaInput::fp16
                                                             : hardware::MmaInput::tf32) &&
      are_in_chunks<T>(block, sampler.depth, sampler.a, sampler.b);
  const bool is_plain = sampler.p.is_one_piece() && sampler.places.are_in_order() &&
                        !sampler.scale.exists() && sampler.beta == 0;
  auto& results = block.shared<Results>()[block.warp()];
  const int lane = block.lane();
  const Range range = units_of(block, terms.share);
  for (int at = range.begin + block.warp(); at < range.end; at += SampleTiles::warps) {
    const Tile& tile = tiles[at];
    const std::uint32_t own_cells = tile.cells[lane % panel_height];
    const int own_first = tile.firsts[lane % panel_height];
    TileSums sums = {};
    if (has_tensor_cores) multiply_tile(block, sampler, tile, terms.may_round, sums);

    // Splitting turns an infinity into a NaN, and rounding may turn a large number into one.
    float zero_if_finite = 0;
    CONVOY_UNROLL
    for (int cell = 0; cell < 16; ++cell) zero_if_finite += 0 * sums[cell / 4][cell % 4];
    if (!has_tensor_cores || (sizeof(T) == 4 && block.ballot(zero_if_finite != 0) != 0)) {
      sample_exactly(block, sampler, tile);
      continue;
    }

    // Through shared memory, so that a warp stores consecutive entries.
    struct alignas(8) Pair {
      float first, second;
    };
    CONVOY_UNROLL
    for (int cell = 0; cell < 16; cell += 2) {
      const float* from = &sums[cell / 4][cell % 4];
      float& to = results[lane / 4 + 4 * (cell % 4)][8 * (cell / 4) + 2 * (lane % 4)];
      reinterpret_cast<Pair&>(to) = {from[0], from[1]};
    }
    block.sync_warp();
    const auto store_row = [&](int row, auto store) {
      const std::uint32_t cells = block.shuffle(own_cells, row);
      const int entry =
          block.shuffle(own_first, row) + hardware::count_bits(cells & ((1U << lane) - 1));
      const float dot = results[row][lane];
      if ((cells >> lane & 1U) != 0) store(entry, dot);
    };
    if (is_plain) {
      CONVOY_UNROLL
      for (int row = 0; row < panel_height; ++row) {
        store_row(row, [&](int entry, float dot) {
          sampler.p.write(sampler.p.in_one_piece(entry), sampler.alpha * dot);
        });
      }
    } else {
      CONVOY_NO_UNROLL
      for (int row = 0; row < panel_height; ++row)
        store_row(row, [&](int entry, float dot) { sampler.store(entry, dot); });
    }
    block.sync_warp();
  }
}

// A kernel each: in a shared one they would spill registers.
CONVOY_CUDA_KINDS(SampleSegments<float>);
CONVOY_CUDA_KINDS(SampleSegments<double>);
CONVOY_CUDA_KINDS(SampleSegments<Half>);
CONVOY_CUDA_KINDS(SampleSegments<Brain>);
CONVOY_CUDA_KINDS(SampleTiles<float>);
CONVOY_CUDA_KINDS(SampleTiles<Half>);
CONVOY_CUDA_KINDS(SampleTiles<Brain>);

}  // namespace convoy::sddmm
