// SpMM on a GPU. Each row's sum is made by one block, in a fixed order, and is stored once.
#include <cmath>

#include "convoy/kernels.cuh"
#include "sddmm/lanes.cuh"

namespace convoy::sddmm {

/// One head's arrays, and one slice of their depth.
template <class T>
struct Multiplier {
  Entries<Read<T>> values;
  Rows<Read<T>> b;
  Rows<Disjoint<T>> c;
  Places places;
  const std::int32_t* columns;
  Sum<T> alpha;
  int begin;
  int depth;
};

template <class T>
struct Term {
  int column = 0;
  Sum<T> value = 0;
};

namespace {

/// The blocks of one slice are neighbours, so that they share its part of B in the caches.
template <class T>
CONVOY_INLINE_DEVICE Multiplier<T> multiplier_of(Block block, const MultiplyTerms& terms, int slice,
                                                 Read<std::int32_t> columns, PlaceList places,
                                                 ExtentTable table, Many<Read<T>> values,
                                                 Many<Read<T>> b, Many<Disjoint<T>> c) {
  const int head = block.index() % terms.share.heads;
  return {{values, table, terms.values, head},
          {b, table, terms.b, head},
          {c, table, terms.c, head},
          Places(places),
          columns.data(),
          static_cast<Sum<T>>(terms.alpha),
          block.index() / terms.share.heads / terms.share.blocks * slice,
          terms.share.depth};
}

CONVOY_INLINE_DEVICE Bundle bundle_of(Block block, const Share& share, Read<Bundle> bundles) {
  return bundles[share.first + block.index() / share.heads % share.blocks];
}

template <class T>
CONVOY_INLINE_DEVICE Term<T> term_at(const Multiplier<T>& multiplier, const Span& row, int at) {
  if (at >= row.count) return {};
  return {multiplier.columns[row.first + at],
          multiplier.values.factor(multiplier.places[row.first + at])};
}

/// Adds the first `count` of the terms that the group's lanes hold. It calls `meanwhile` when its
/// loads have started.
template <class T, class Meanwhile>
CONVOY_INLINE_DEVICE void add_chunks(Block block, const Multiplier<T>& multiplier, Term<T> term,
                                     int count, Sum<T> (&sums)[Chunk<T>::size],
                                     Meanwhile meanwhile) {
  const int k = multiplier.begin + block.lane() % group_size * Chunk<T>::size;
  if (k >= multiplier.depth) count = 0;
  const T* rows[group_size];
  share_rows(block, multiplier.b, term.column, k, rows);
  Chunk<T> chunks[group_size];
  CONVOY_UNROLL
  for (int i = 0; i < group_size; ++i) {
    if (i < count) chunks[i].load(rows[i]);
  }
  meanwhile();
  CONVOY_UNROLL
  for (int i = 0; i < group_size; ++i) {
    const Sum<T> value = block.shuffle(term.value, (block.lane() & -group_size) + i);
    CONVOY_UNROLL
    for (int at = 0; at < Chunk<T>::size; ++at) sums[at] += value * chunks[i][at];
  }
}

/// The same for rows that do not consist of chunks. A lane has every eighth number of the slice.
template <class T>
CONVOY_INLINE_DEVICE void add_numbers(Block block, const Multiplier<T>& multiplier, Term<T> term,
                                      int count, Sum<T> (&sums)[Chunk<T>::size]) {
  constexpr int size = Chunk<T>::size;
  constexpr int together = size == 8 ? 2 : 4;
  const int first_lane = block.lane() & -group_size;
  const int k = multiplier.begin + block.lane() % group_size;
  const std::ptrdiff_t own = multiplier.b.distance_to(term.column);
  CONVOY_NO_UNROLL
  for (int first = 0; first < group_size; first += together) {
    Single<T> numbers[together][size];
    CONVOY_UNROLL
    for (int i = 0; i < together; ++i) {
      const T* row = multiplier.b.at_distance(block.shuffle(own, first_lane + first + i)) + k;
      CONVOY_UNROLL
      for (int at = 0; at < size; ++at) {
        if (first + i < count && k + at * group_size < multiplier.depth)
          numbers[i][at].load(row + at * group_size);
      }
    }
    CONVOY_UNROLL
    for (int i = 0; i < together; ++i) {
      const Sum<T> value = block.shuffle(term.value, first_lane + first + i);
      CONVOY_UNROLL
      for (int at = 0; at < size; ++at) sums[at] += value * numbers[i][at][0];
    }
  }
}

/// Leaves the sums of the groups that share a row with the first of them.
template <class T>
CONVOY_INLINE_DEVICE void fold_groups(Block block, int sharing, Sum<T> (&sums)[Chunk<T>::size]) {
  constexpr int size = Chunk<T>::size;
  const int lane = block.lane();
  CONVOY_NO_UNROLL
  for (int level = 0; level < sharing && level < 2; ++level) {
    CONVOY_UNROLL
    for (Sum<T>& sum : sums) sum += block.shuffle(sum, lane ^ group_size << level);
  }
  if (sharing <= 2) return;
  auto& partials = block.shared<typename MultiplyRows<T>::Partials>();
  const int warps = 1 << (sharing - 2);
  if (lane < group_size) {
    CONVOY_UNROLL
    for (int at = 0; at < size; ++at) partials[block.warp()][at * group_size + lane] = sums[at];
  }
  block.sync();
  if (lane < group_size && (block.warp() & (warps - 1)) == 0) {
    CONVOY_NO_UNROLL
    for (int other = block.warp() + 1; other < block.warp() + warps; ++other) {
      CONVOY_UNROLL
      for (int at = 0; at < size; ++at) sums[at] += partials[other][at * group_size + lane];
    }
  }
  block.sync();
}

/// With g = lane / 4 and t = lane % 4, sums[j][2h + i] is in row g + 8h of the panel, and at
/// `place_in_slice(j, 2t + i)`. So each lane loads and stores whole chunks.
using PanelSums = float[8][4];

template <class T>
CONVOY_INLINE_DEVICE int place_in_slice(int j, int n) {
  constexpr int size = Chunk<T>::size;
  return (j / size * 8 + n) * size + j % size;
}

/// The entries in a lane's column of a tile, in eight rows from `row`. An empty cell has -1.
CONVOY_INLINE_DEVICE void find_entries(int lane, const Tile& tile, int row, int (&places)[8]) {
  CONVOY_UNROLL
  for (int first = 0; first < 8; first += 4) {
    std::uint32_t cells[4];
    hardware::load_16_bytes(cells, tile.cells + row + first);
    hardware::load_16_bytes(places + first, tile.firsts + row + first);
    CONVOY_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int earlier = hardware::count_bits(cells[i] & ((1U << lane) - 1));
      places[first + i] = (cells[i] >> lane & 1U) != 0 ? places[first + i] + earlier : -1;
    }
  }
}

/// Spreads those entries' values over eight lines of the warp's shared memory, from `line`, with
/// zeros in the empty cells. They must be one piece, or none. A request loads all that a row has in
/// the tile, which fills its sectors.
template <class T>
CONVOY_INLINE_DEVICE void stage_values(Block block, const Multiplier<T>& multiplier,
                                       const Tile& tile, int row, int line) {
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  const int lane = block.lane();
  int places[8];
  find_entries(lane, tile, row, places);
  block.sync_warp();
  std::uint32_t words[8] = {};
  const auto each = [&](auto visit) {
    CONVOY_UNROLL
    for (int i = 0; i < 8; ++i) {
      if (places[i] >= 0) visit(places[i], words[i]);
    }
  };
  const Entries<Read<T>>& array = multiplier.values;
  if (!multiplier.places.are_in_order())
    each([&](int& place, std::uint32_t) { place = multiplier.places[place]; });
  const auto load_as = [&](auto bits) {
    each([&](int place, std::uint32_t& word) {
      word = *reinterpret_cast<const decltype(bits)*>(array.in_one_piece(place));
    });
  };
  const bool is_short = sizeof(T) == 2 && array.exists() && !array.is_wide();
  if (!array.exists()) {
    each([](int, std::uint32_t& word) { word = bits_as<std::uint32_t>(1.F); });
  } else if (is_short) {
    load_as(Bits{});
  } else {
    load_as(std::uint32_t{});
  }

  // Odd rows swap the halves of their line, which spreads the banks.
  auto& staged = block.shared<typename MultiplyPanels<T>::Partials>()[block.warp()];
  CONVOY_UNROLL
  for (int i = 0; i < 8; ++i) {
    float value = bits_as<float>(words[i]);
    if constexpr (sizeof(T) == 2) value = is_short ? widen(static_cast<T>(words[i])) : value;
    staged[line + i][lane ^ 16 * (i % 2)] = value;
  }
  block.sync_warp();
}

/// Gives a lane the values in columns 4t to 4t + 3 of one half of a tile, from lines `line` + g and
/// 8 + g.
template <class T>
CONVOY_INLINE_DEVICE void load_staged(Block block, int half, int line, float (&values)[2][4]) {
  const auto& staged = block.shared<typename MultiplyPanels<T>::Partials>()[block.warp()];
  const int row = block.lane() / 4;
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h)
    load_shared(values[h],
                &staged[row + (h == 0 ? line : 8)][16 * (half ^ row % 2) + 4 * (block.lane() % 4)]);
}

/// Adds every `stride`-th tile of a panel from the `first`, half a tile at a time. `stride` is a
/// power of two above `first`. The 16-bit types are exact in tf32, so one instruction serves values
/// of either width.
template <class T>
CONVOY_INLINE_DEVICE void add_on_tensor_cores(Block block, const Multiplier<T>& multiplier,
                                              const Tile* tiles, int first, int width, int stride,
                                              bool may_round, PanelSums& sums) {
  constexpr int size = Chunk<T>::size;
  // Each step stages eight rows while B's arrive: this tile's last, or the next one's first.
  const auto line_of = [&](int tile) { return (tile & stride) != 0 ? 16 : 0; };
  if (first * tile_width < width) stage_values(block, multiplier, tiles[first], 0, 0);
  CONVOY_NO_UNROLL
  for (int step = 2 * first; 16 * step < width; step += step % 2 == 0 ? 1 : 2 * stride - 1) {
    const Tile& tile = tiles[step / 2];
    int cols[4];
    hardware::load_16_bytes(cols, tile.cols + 16 * (step % 2) + 4 * (block.lane() % 4));
    const T* rows[4];
    CONVOY_UNROLL
    for (int i = 0; i < 4; ++i) rows[i] = multiplier.b[cols[i]];
    Chunk<T> chunks[8 / size][4];
    CONVOY_UNROLL
    for (int part = 0; part < 8 / size; ++part) {
      const int k = multiplier.begin + place_in_slice<T>(part * size, block.lane() / 4);
      CONVOY_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (k < multiplier.depth) chunks[part][i].load(rows[i] + k);
      }
    }
    const bool is_ahead = step % 2 != 0;
    if (const int at = step / 2 + (is_ahead ? stride : 0); at * tile_width < width)
      stage_values(block, multiplier, tiles[at], is_ahead ? 0 : 8, is_ahead ? line_of(at) : 8);
    float values[2][4];
    load_staged<T>(block, step % 2, line_of(step / 2), values);
    const auto multiply = [&](auto split_value, bool value_has_low, auto split_b, bool b_has_low) {
      // Unrolled, this would convert all the numbers at once, and run out of registers.
      CONVOY_NO_UNROLL
      for (int pair = 0; pair < 2; ++pair) {
        const Split a[4] = {split_value(values[0][0]), split_value(values[1][0]),
                            split_value(values[0][1]), split_value(values[1][1])};
        CONVOY_UNROLL
        for (int j = 0; j < 8; ++j) {
          if (j == size && multiplier.begin + 8 * size >= multiplier.depth) break;
          const Split b[2] = {split_b(chunks[j / size][0][j % size]),
                              split_b(chunks[j / size][1][j % size])};
          multiply_split(a, value_has_low, b, b_has_low, sums[j]);
        }
        CONVOY_UNROLL
        for (int i = 0; i < 2; ++i) {
          CONVOY_UNROLL
          for (auto& of_row : values) of_row[i] = of_row[i + 2];
          CONVOY_UNROLL
          for (auto& part : chunks) part[i] = part[i + 2];
        }
      }
    };
    const auto split = [](float value) { return Split(value); };
    const auto round = [](float value) { return Split::rounded(value); };
    const auto keep = [](float value) { return Split::exact(value); };
    if constexpr (sizeof(T) == 4) {
      may_round ? multiply(round, false, round, false) : multiply(split, true, split, true);
    } else {
      multiply(round, multiplier.values.is_wide() && !may_round, keep, false);
    }
  }
}

/// The same entry by entry.
template <class T>
CONVOY_INLINE_DEVICE void add_exactly(Block block, const Multiplier<T>& multiplier,
                                      const Tile* tiles, int first, int width, int stride,
                                      PanelSums& sums) {
  const int own = multiplier.begin + place_in_slice<T>(0, 2 * (block.lane() % 4));
  const int left = multiplier.depth - own;
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h) {
    const int row = block.lane() / 4 + 8 * h;
    CONVOY_NO_UNROLL
    for (int at = first; at * tile_width < width; at += stride) {
      const int last = tiles[at].firsts[row] + hardware::count_bits(tiles[at].cells[row]);
      CONVOY_NO_UNROLL
      for (int entry = tiles[at].firsts[row]; entry < last; ++entry) {
        const float value = multiplier.values.factor(multiplier.places[entry]);
        const T* from = multiplier.b[multiplier.columns[entry]] + own;
        CONVOY_UNROLL
        for (int cell = 0; cell < 16; ++cell) {
          const int k = place_in_slice<T>(cell / 2, cell % 2);
          if (k < left) sums[cell / 2][2 * h + cell % 2] += value * widen(from[k]);
        }
      }
    }
  }
}

/// A lane has two neighbouring chunks. It trades one with the next lane, so that each store fills
/// whole sectors. `row` is null for a row that the panel lacks.
template <class T>
CONVOY_INLINE_DEVICE void store_chunks(Block block, Chunk<T> (&chunks)[2], T* row, int k,
                                       int depth) {
  constexpr int size = Chunk<T>::size;
  const bool is_odd = block.lane() % 2 != 0;
  CONVOY_UNROLL
  for (int i = 0; i < 4; ++i) {
    auto& first = chunks[0].words[i];
    auto& second = chunks[1].words[i];
    const auto traded = block.shuffle(is_odd ? first : second, block.lane() ^ 1);
    first = is_odd ? traded : first;
    second = is_odd ? second : traded;
  }
  CONVOY_UNROLL
  for (int i = 0; i < 2; ++i) {
    const int place = k + (2 * i - (is_odd ? 1 : 0)) * size;
    if (row != nullptr && place < depth) chunks[i].store(row + place);
  }
}

/// No distance between rows is odd.
constexpr std::ptrdiff_t no_row = 1;

/// Lane i has the distance to row i of the panel in C.
template <class T>
CONVOY_INLINE_DEVICE void store_panel(Block block, const Multiplier<T>& multiplier,
                                      std::ptrdiff_t to_row, const PanelSums& sums) {
  constexpr int size = Chunk<T>::size;
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h) {
    const std::ptrdiff_t distance = block.shuffle(to_row, block.lane() / 4 + 8 * h);
    T* const row = distance == no_row ? nullptr : multiplier.c.at_distance(distance);
    const bool is_in_chunks = block.ballot(reinterpret_cast<std::uintptr_t>(row) % 16 != 0) == 0 &&
                              multiplier.depth % size == 0;
    CONVOY_UNROLL
    for (int j = 0; j < 8; j += size) {
      const int k = multiplier.begin + place_in_slice<T>(j, 2 * (block.lane() % 4));
      float numbers[2][size];
      CONVOY_UNROLL
      for (int at = 0; at < 2 * size; ++at)
        numbers[at / size][at % size] = multiplier.alpha * sums[j + at % size][2 * h + at / size];
      if (is_in_chunks) {
        Chunk<T> chunks[2] = {Chunk<T>::rounded(numbers[0]), Chunk<T>::rounded(numbers[1])};
        store_chunks(block, chunks, row, k, multiplier.depth);
        continue;
      }
      CONVOY_UNROLL
      for (int at = 0; at < 2 * size; ++at) {
        if (row != nullptr && k + at < multiplier.depth)
          row[k + at] = narrow<T>(numbers[at / size][at % size]);
      }
    }
  }
}

}  // namespace

template <class T>
CONVOY_DEVICE void MultiplyRows<T>::cuda(Block block, MultiplyTerms terms, Read<Bundle> bundles,
                                         Read<Span> rows, Read<std::int32_t> columns,
                                         PlaceList places, ExtentTable table, Many<Read<T>> values,
                                         Many<Read<T>> b, Many<Disjoint<T>> c) {
  constexpr int size = Chunk<T>::size;
  const Bundle bundle = bundle_of(block, terms.share, bundles);
  const Multiplier<T> multiplier =
      multiplier_of(block, terms, group_size * size, columns, places, table, values, b, c);
  const bool is_in_chunks = are_in_chunks<T>(block, multiplier.depth, multiplier.b, multiplier.c);
  const int team_size = group_size << bundle.sharing;
  const int teams = threads / group_size >> bundle.sharing;
  const int team = block.thread() / group_size >> bundle.sharing;
  const int member = block.thread() & (team_size - 1);
  const int own = block.lane() % group_size;
  const auto row_at = [&](int at) { return at < bundle.count ? rows[bundle.first + at] : Span{}; };

  // The next terms and rows are on their way while these are added.
  Span row = row_at(team);
  Span next = row_at(team + teams);
  Term<T> term = term_at(multiplier, row, member);
  for (int at = team; at - team < bundle.count; at += teams) {
    const Span later = row_at(at + 2 * teams);
    Sum<T> sums[size] = {};
    bool has_more = true;
    for (int entry = member; has_more; entry += team_size) {
      has_more = block.ballot(entry + team_size < row.count) != 0;
      const auto fetch = [&] {
        const Span from{0, has_more ? row.first : next.first, has_more ? row.count : next.count};
        term = term_at(multiplier, from, has_more ? entry + team_size : member);
      };
      const int count = row.count - (entry - own);
      if (is_in_chunks) {
        add_chunks(block, multiplier, term, count, sums, fetch);
      } else {
        add_numbers(block, multiplier, term, count, sums);
        fetch();
      }
    }
    fold_groups<T>(block, bundle.sharing, sums);
    if (at < bundle.count && member < group_size) {
      T* to = multiplier.c[row.row];
      CONVOY_UNROLL
      for (Sum<T>& sum : sums) sum *= multiplier.alpha;
      if (const int k = multiplier.begin + own * size; is_in_chunks) {
        if (k < multiplier.depth) Chunk<T>::rounded(sums).store(to + k);
      } else {
        CONVOY_UNROLL
        for (int i = 0; i < size; ++i) {
          const int place = multiplier.begin + own + i * group_size;
          if (place < multiplier.depth) to[place] = narrow<T>(sums[i]);
        }
      }
    }
    row = next;
    next = later;
  }
}

template <class T>
CONVOY_DEVICE void MultiplyPanels<T>::cuda(Block block, MultiplyTerms terms, Read<Bundle> bundles,
                                           Read<Panel> panels, Read<Tile> tiles,
                                           Read<std::int32_t> columns, PlaceList places,
                                           ExtentTable table, Many<Read<T>> values, Many<Read<T>> b,
                                           Many<Disjoint<T>> c) {
  const Bundle bundle = bundle_of(block, terms.share, bundles);
  const Multiplier<T> multiplier =
      multiplier_of(block, terms, 64, columns, places, table, values, b, c);
  const bool has_tensor_cores = hardware::has_tensor_cores_for(hardware::MmaInput::tf32) &&
                                are_in_chunks<T>(block, multiplier.depth, multiplier.b) &&
                                values.size() <= 1;
  const int team_size = 1 << bundle.sharing;
  const int team = block.warp() >> bundle.sharing;
  const int member = block.warp() & (team_size - 1);
  const int lane = block.lane();
  const Panel panel = team < bundle.count ? panels[bundle.first + team] : Panel{};
  const Tile* own = tiles.data() + panel.first_tile;
  // Found now, so that what finds it needs no registers later.
  const int own_row = lane % panel_height;
  const std::ptrdiff_t to_row =
      own_row < panel.height ? multiplier.c.distance_to(own->rows[own_row]) : no_row;
  PanelSums sums = {};
  if (has_tensor_cores) {
    add_on_tensor_cores(block, multiplier, own, member, panel.width, team_size, terms.may_round,
                        sums);
  } else {
    sums[0][0] = NAN;  // A flag to the same effect would take one register too many.
  }

  // An empty cell times an infinity is NaN, in a row that has no such term.
  float zero_if_finite = 0;
  CONVOY_UNROLL
  for (int cell = 0; cell < 32; ++cell) zero_if_finite += 0 * sums[cell / 4][cell % 4];
  if (block.ballot(zero_if_finite != 0) != 0) {
    CONVOY_UNROLL
    for (int cell = 0; cell < 32; ++cell) sums[cell / 4][cell % 4] = 0;
    add_exactly(block, multiplier, own, member, panel.width, team_size, sums);
  }

  if (team_size > 1) {
    auto& partials = block.shared<Partials>();
    block.sync_warp();
    if (member > 0) {
      CONVOY_UNROLL
      for (int cell = 0; cell < 32; ++cell)
        partials[block.warp()][cell][lane] = sums[cell / 4][cell % 4];
    }
    block.sync();
    CONVOY_NO_UNROLL
    for (int other = 1; member == 0 && other < team_size; ++other) {
      CONVOY_UNROLL
      for (int cell = 0; cell < 32; ++cell)
        sums[cell / 4][cell % 4] += partials[block.warp() + other][cell][lane];
    }
  }
  if (member == 0) store_panel(block, multiplier, to_row, sums);
}

CONVOY_CUDA_KINDS(MultiplyRows<float>, MultiplyPanels<float>);
CONVOY_CUDA_KINDS(MultiplyRows<double>);
CONVOY_CUDA_KINDS(MultiplyRows<Half>, MultiplyPanels<Half>);
CONVOY_CUDA_KINDS(MultiplyRows<Brain>, MultiplyPanels<Brain>);

}  // namespace convoy::sddmm
