// SpMM on a GPU. Each row's sum is made by one block, in a fixed order, and is stored once.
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

/// The entries in a lane's column of one half of a tile, in rows 0 to 7 or 8 to 15. An empty cell
/// has -1.
CONVOY_INLINE_DEVICE void find_entries(int lane, const Tile& tile, int half, int (&places)[8]) {
  const unsigned column = 16 * half + lane % 16;
  CONVOY_UNROLL
  for (int first = 0; first < 8; first += 4) {
    std::uint32_t cells[4];
    hardware::load_16_bytes(cells, tile.cells + lane / 16 * 8 + first);
    hardware::load_16_bytes(places + first, tile.firsts + lane / 16 * 8 + first);
    CONVOY_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int earlier = hardware::count_bits(cells[i] & ((1U << column) - 1));
      places[first + i] = (cells[i] >> column & 1U) != 0 ? places[first + i] + earlier : -1;
    }
  }
}

/// Gives a lane the values in rows g and g + 8 and columns 4t to 4t + 3 of one half of a tile, with
/// zeros in the empty cells. They must be one piece, or none. They pass through shared memory, so
/// that 16 lanes load consecutive ones.
template <class T>
CONVOY_INLINE_DEVICE void load_values(Block block, const Multiplier<T>& multiplier,
                                      int (&places)[8], float (&values)[2][4]) {
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  const int lane = block.lane();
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
    staged[i][lane ^ 16 * (i % 2)] = value;
  }
  block.sync_warp();
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h)
    load_shared(values[h], &staged[lane / 4][16 * (h ^ lane / 4 % 2) + 4 * (lane % 4)]);
}

/// Adds the panel's columns by sixteens, from the `first` sixteen on. The 16-bit types are exact in
/// tf32, so one instruction serves values of either width.
template <class T>
CONVOY_INLINE_DEVICE void add_on_tensor_cores(Block block, const Multiplier<T>& multiplier,
                                              const Tile* tiles, int first, int end, int stride,
                                              bool may_round, PanelSums& sums) {
  constexpr int size = Chunk<T>::size;
  CONVOY_NO_UNROLL
  for (int step = first; step < end; step += stride) {
    const Tile& tile = tiles[step / 2];
    int cols[4];
    hardware::load_16_bytes(cols, tile.cols + 16 * (step % 2) + 4 * (block.lane() % 4));
    int places[8];
    find_entries(block.lane(), tile, step % 2, places);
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
    float values[2][4];
    load_values(block, multiplier, places, values);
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
                                      const Tile* tiles, int first, int end, int stride,
                                      PanelSums& sums) {
  const int own = multiplier.begin + place_in_slice<T>(0, 2 * (block.lane() % 4));
  const int left = multiplier.depth - own;
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h) {
    const int row = block.lane() / 4 + 8 * h;
    CONVOY_NO_UNROLL
    for (int step = first; step < end; step += stride) {
      const Tile& tile = tiles[step / 2];
      const int middle = tile.firsts[row] + hardware::count_bits(tile.cells[row] & 0xffffU);
      const int last =
          step % 2 == 0 ? middle : tile.firsts[row] + hardware::count_bits(tile.cells[row]);
      CONVOY_NO_UNROLL
      for (int entry = step % 2 == 0 ? tile.firsts[row] : middle; entry < last; ++entry) {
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

template <class T>
CONVOY_INLINE_DEVICE void store_panel(Block block, const Multiplier<T>& multiplier,
                                      T* const (&rows)[2], bool is_in_chunks,
                                      const PanelSums& sums) {
  constexpr int size = Chunk<T>::size;
  const int own = multiplier.begin + place_in_slice<T>(0, 2 * (block.lane() % 4));
  const int left = multiplier.depth - own;
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h) {
    if (rows[h] == nullptr) continue;
    T* to = rows[h] + own;
    CONVOY_UNROLL
    for (int part = 0; part < 16 / size; ++part) {
      const int j = part / 2 * size;
      const int k = place_in_slice<T>(j, part % 2);
      float numbers[size];
      CONVOY_UNROLL
      for (int at = 0; at < size; ++at)
        numbers[at] = multiplier.alpha * sums[j + at][2 * h + part % 2];
      if (is_in_chunks) {
        if (k < left) Chunk<T>::store(to + k, numbers);
        continue;
      }
      CONVOY_UNROLL
      for (int at = 0; at < size; ++at) {
        if (k + at < left) to[k + at] = narrow<T>(numbers[at]);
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
        if (k < multiplier.depth) Chunk<T>::store(to + k, sums);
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
  const bool is_in_chunks = are_in_chunks<T>(block, multiplier.depth, multiplier.b, multiplier.c);
  const bool has_tensor_cores = hardware::has_tensor_cores_for(hardware::MmaInput::tf32) &&
                                is_in_chunks && values.size() <= 1;
  const int team_size = 1 << bundle.sharing;
  const int team = block.warp() >> bundle.sharing;
  const int member = block.warp() & (team_size - 1);
  const int lane = block.lane();
  const Panel panel = team < bundle.count ? panels[bundle.first + team] : Panel{};
  const Tile* own = tiles.data() + panel.first_tile;
  const int steps = (panel.width + step - 1) / step;
  // Found now, so that what finds them needs no registers later.
  T* rows[2] = {};
  CONVOY_UNROLL
  for (int h = 0; h < 2; ++h) {
    if (const int row = lane / 4 + 8 * h; row < panel.height)
      rows[h] = multiplier.c[own->rows[row]];
  }
  PanelSums sums = {};
  if (has_tensor_cores)
    add_on_tensor_cores(block, multiplier, own, member, steps, team_size, terms.may_round, sums);

  // An empty cell times an infinity is NaN, in a row that has no such term.
  float zero_if_finite = 0;
  CONVOY_UNROLL
  for (int cell = 0; cell < 32; ++cell) zero_if_finite += 0 * sums[cell / 4][cell % 4];
  if (!has_tensor_cores || block.ballot(zero_if_finite != 0) != 0) {
    CONVOY_UNROLL
    for (int cell = 0; cell < 32; ++cell) sums[cell / 4][cell % 4] = 0;
    add_exactly(block, multiplier, own, member, steps, team_size, sums);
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
  if (member == 0) store_panel(block, multiplier, rows, is_in_chunks, sums);
}

CONVOY_CUDA_KINDS(MultiplyRows<float>, MultiplyPanels<float>);
CONVOY_CUDA_KINDS(MultiplyRows<double>);
CONVOY_CUDA_KINDS(MultiplyRows<Half>, MultiplyPanels<Half>);
CONVOY_CUDA_KINDS(MultiplyRows<Brain>, MultiplyPanels<Brain>);

}  // namespace convoy::sddmm
