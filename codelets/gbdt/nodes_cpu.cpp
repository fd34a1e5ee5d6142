#include <algorithm>
#include <ranges>
#include <vector>

#include "cloned.hpp"
#include "gbdt/search.hpp"

namespace convoy::gbdt {
namespace {

using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = Sum;
using Eight [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = Sum;

/// `Count` columns of a row, held in registers.
template <int Count>
struct Slice {
  explicit Slice(const void* from) {
    for (int v = 0; v < Count / 8; ++v) eights[v] = static_cast<const Eight*>(from)[v];
  }
  void add_to(Sum* cell) const {
    for (int v = 0; v < Count / 8; ++v) reinterpret_cast<Eight*>(cell)[v] += eights[v];
  }
  Eight eights[Count / 8];
};

template <>
struct Slice<4> {
  explicit Slice(const void* from) : four(*static_cast<const Four*>(from)) {}
  void add_to(Sum* cell) const { *reinterpret_cast<Four*>(cell) += four; }
  Four four;
};

struct DenseColumn {
  std::uint32_t first;  // Its first cell's place in the histogram.
  std::uint32_t place;
};

/// One pass over the rows, for the columns from `first`.
template <int Count>
void add_tile(const std::int32_t* order, const Gradient* gradients, const std::uint32_t* bins,
              const Feature* features, Sum* histogram, const Histogramming& work, int first) {
  constexpr int ahead = 12;
  const std::ptrdiff_t width = Count == 4 ? 4 : work.width;
  const std::ptrdiff_t words = work.group.words();
  const bool is_sparse = work.group.is_sparse;
  const std::ptrdiff_t first_row = work.block.first;
  gradients += first;
  histogram += first;
  Sum* const total = histogram + work.group.cells * width;
  std::vector<DenseColumn> used;
  for (int place = 0; place < work.group.features && !is_sparse; ++place) {
    if (features[place].is_used)
      used.push_back({static_cast<std::uint32_t>(features[place].first_cell * width),
                      static_cast<std::uint32_t>(place)});
  }
  const DenseColumn* const columns = used.data();
  const DenseColumn* const columns_end = columns + used.size();
  const std::int32_t* const end = order + work.rows.end();
  for (const std::int32_t* at = order + work.rows.first; at != end; ++at) {
    const std::ptrdiff_t later = at[end - at > ahead ? ahead : 0];
    for (int line = 0; line < Count; line += 16)
      __builtin_prefetch(gradients + (later - first_row) * width + line);
    __builtin_prefetch(bins + later * (is_sparse ? 1 : words));
    const std::ptrdiff_t row = *at;
    const Slice<Count> slice(gradients + (row - first_row) * width);
    slice.add_to(total);
    if (is_sparse) {
      for (const std::uint32_t entry :
           View(bins + bins[row], static_cast<int>(bins[row + 1] - bins[row])))
        slice.add_to(histogram +
                     features[entry >> 8U].cell_of(static_cast<int>(entry & 255U)) * width);
      continue;
    }
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(bins + row * words);
    // Four cells are found before any is written, since a write could alias the bins.
    const auto cell = [&](const DenseColumn& column) {
      return histogram + (column.first + bytes[column.place] * width);
    };
    const DenseColumn* column = columns;
    for (; columns_end - column >= 4; column += 4) {
      Sum* const cells[] = {cell(column[0]), cell(column[1]), cell(column[2]), cell(column[3])};
#pragma GCC unroll 4
      for (Sum* const each : cells) slice.add_to(each);
    }
    for (; column != columns_end; ++column) slice.add_to(cell(*column));
  }
}

CONVOY_CLONED void add_tiles(const std::int32_t* order, const Gradient* gradients,
                             const std::uint32_t* bins, const Feature* features, Sum* histogram,
                             const Histogramming& work) {
  for (int first = 0; first < work.width;) {
    const auto add = [&]<int Count>() {
      if (work.width - first < Count) return false;
      add_tile<Count>(order, gradients, bins, features, histogram, work, first);
      first += Count;
      return true;
    };
    static_cast<void>(add.operator()<64>() || add.operator()<56>() || add.operator()<40>() ||
                      add.operator()<32>() || add.operator()<24>() || add.operator()<16>() ||
                      add.operator()<8>() || add.operator()<4>());
  }
}

/// The same operations in the same order as `by_lanes`, on eight outputs at once.
class VectorScorer : public Scorer {
 public:
  using Scorer::Scorer;

  float operator()(const Sum* left) const {
    if (columns_.outputs == 1) return by_lanes(left);
    const int outputs = columns_.outputs;
    const int padded = columns_.padded_outputs();
    const auto sides = [&](int column, Reals& own, Reals& other) {
      const Bits part = *reinterpret_cast<const LooseBits*>(left + column);
      own = __builtin_convertvector(reinterpret_cast<Eight>(part), Reals);
      other = __builtin_convertvector(
          reinterpret_cast<Eight>(*reinterpret_cast<const LooseBits*>(total_ + column) - part),
          Reals);
    };
    const auto squares = [&](int first, Reals& own, Reals& other) {
      sides(first, own, other);
      for (Reals* side : {&own, &other}) {
        const Reals scaled = *side * *reinterpret_cast<const LooseReals*>(
                                         units_ + columns_.relative_units() + first);
        const Reals pull =
            reinterpret_cast<Reals>(reinterpret_cast<Bits>(scaled) & 0x7fffffffU) - l1_;
        *side = pull > 0 ? pull * pull : 0;
      }
    };
    Reals sums{};
    Reals own;
    Reals other;
    if (columns_.shares_hessian) {
      const float on_left = 1 / (weight(left[outputs]) + lambda_);
      const float on_right = 1 / (weight(total_[outputs] - left[outputs]) + lambda_);
      for (int first = 0; first < padded; first += lanes) {
        squares(first, own, other);
        sums += own * on_left + other * on_right;
      }
    } else {
      for (int first = 0; first < padded; first += lanes) {
        Reals on_left;
        Reals on_right;
        squares(first, own, other);
        sides(outputs + first, on_left, on_right);
        const Reals unit =
            *reinterpret_cast<const LooseReals*>(units_ + columns_.hessian_units() + first);
        on_left *= unit;
        on_right *= unit;
        sums += (on_left > 0 ? own / (on_left + lambda_) : 0) +
                (on_right > 0 ? other / (on_right + lambda_) : 0);
      }
    }
    const auto halves = __builtin_shufflevector(sums, sums, 0, 1, 2, 3) +
                        __builtin_shufflevector(sums, sums, 4, 5, 6, 7);
    return (halves[0] + halves[2]) + (halves[1] + halves[3]);
  }

 private:
  using Reals [[gnu::vector_size(32)]] = float;
  using Bits [[gnu::vector_size(32)]] = std::uint32_t;
  // For loads alone: Clang forgets the looser alignment of a variable that is passed by reference.
  using LooseReals [[gnu::vector_size(32), gnu::aligned(4)]] = float;
  using LooseBits [[gnu::vector_size(32), gnu::aligned(4)]] = std::uint32_t;
};

struct Core {
  using Scoring = VectorScorer;

  static bool is_first() { return true; }
  static void sync() {}
  static auto split(int count) { return std::views::iota(0, count); }
  static Scored best(SearchMemory&, Scored own) { return own; }

  template <class IsFilled>
  static int list_filled(SearchMemory& memory, int bins, IsFilled is_filled) {
    int count = 0;
    for (int bin = 0; bin < bins; ++bin) {
      memory.filled[count] = static_cast<std::uint8_t>(bin);
      count += is_filled(bin) ? 1 : 0;
    }
    return count;
  }

  static void subtract_all(const Sum* total, const Sum* cells, int count, int width, Sum* rest) {
    for (int cell = 0; cell < count; ++cell, total = rest) {
      for (int k = 0; k < width; k += 4)
        *reinterpret_cast<Four*>(rest + k) =
            *reinterpret_cast<const Four*>(total + k) -
            *reinterpret_cast<const Four*>(cells + cell * width + k);
    }
    if (count == 0) std::copy_n(total, width, rest);
  }

  /// The bins from `first_left` to `last_left` in the order go left.
  static void mark_sides(const std::uint8_t* order, int count, int first_left, int last_left,
                         Candidate& result) {
    result.left = result.right = {};
    for (int at = 0; at < count; ++at)
      (at >= first_left && at <= last_left ? result.left : result.right).add(order[at]);
  }

  template <class CellAt>
  static void run_sums(int count, int width, bool is_running, CellAt cell_at, Sum* sums) {
    for (int at = 0; at < count; ++at, sums += width) {
      const Sum* cell = cell_at(at);
      if (at == 0 || !is_running) {
        std::copy_n(cell, width, sums);
      } else if (width == 4) {
        *reinterpret_cast<Four*>(sums) =
            *reinterpret_cast<const Four*>(sums - 4) + *reinterpret_cast<const Four*>(cell);
      } else {
        for (int k = 0; k < width; k += 8)
          *reinterpret_cast<Eight*>(sums + k) = *reinterpret_cast<const Eight*>(sums + k - width) +
                                                *reinterpret_cast<const Eight*>(cell + k);
      }
    }
  }
};

CONVOY_CLONED void search(const Sum* histogram, View<const Feature> features, const float* units,
                          Candidate* candidates, Sum* scratch, const Searching& work) {
  SearchMemory memory;
  for (int place = 0; place < features.size(); ++place)
    FeatureSearch(Core{}, memory, histogram, features[place], units, scratch, work)
        .run(candidates[place]);
}

CONVOY_CLONED void subtract(const Sum* __restrict child, Sum* __restrict parent, int size) {
  for (int at = 0; at < size; ++at) parent[at] -= child[at];
}

/// Without a branch on the row's node, which could not be predicted, unless its group is sparse.
CONVOY_CLONED void decide(const Route* routes, const std::int32_t* nodes,
                          const std::uint32_t* const* bins, std::uint32_t* bitmap, RowSpan rows) {
  for (int first = rows.first; first < rows.end(); first += 32) {
    std::uint32_t bits = 0;
    for (std::ptrdiff_t row = std::min(first + 32, rows.end()) - 1; row >= first; --row) {
      const Route& route = routes[nodes[row]];
      const std::uint32_t* own = bins[route.group];
      // A group of -1 has its sign bit, and a dense one has words.
      const bool is_sparse = (route.words | (route.group >> 31)) == 0;
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(own + row * route.words);
      const bool goes_right = is_sparse ? route.sends_right(own, static_cast<int>(row))
                                        : route.goes_right.has(bytes[route.place]);
      bits = 2 * bits + (goes_right ? 1U : 0U);
    }
    bitmap[first / 32] = bits;
  }
}

/// Children come after their parents, and a row of a leaf has no bit.
CONVOY_CLONED void descend(const Route* __restrict routes, std::uint32_t bits,
                           std::int32_t* __restrict nodes, int count) {
  const auto* lefts = &routes->left;
  constexpr int stride = sizeof(Route) / sizeof(std::int32_t);
  for (int at = 0; at < count; ++at)
    nodes[at] = std::max(nodes[at], lefts[nodes[at] * stride]) + static_cast<int>(bits >> at & 1U);
}

}  // namespace

void add_rows_on_core(const std::int32_t* order, const Gradient* gradients,
                      const std::uint32_t* bins, const Feature* features, Sum* histogram,
                      const Histogramming& work) {
  if (work.block.count == INT32_MAX)
    return add_tiles(order, gradients, bins, features, histogram, work);
  constexpr int rows_at_once = 1 << 16;
  std::vector<std::int32_t> inside;
  Histogramming some = work;
  for (int first = work.rows.first; first < work.rows.end(); first += rows_at_once) {
    inside.clear();
    std::copy_if(order + first, order + std::min(first + rows_at_once, work.rows.end()),
                 std::back_inserter(inside), [&](std::int32_t row) {
                   return row >= work.block.first && row < work.block.end();
                 });
    some.rows = {0, static_cast<std::int32_t>(inside.size())};
    add_tiles(inside.data(), gradients, bins, features, histogram, some);
  }
}

void Clear::cpu(Write<Sum> sums) { std::ranges::fill(sums, 0); }

void Subtract::cpu(Read<Sum> child, ReadWrite<Sum> parent) {
  subtract(child.data(), parent.data(), parent.size());
}

void TakeCells::cpu(Many<Read<Sum>> histograms, Write<Sum> taken, CellRange range) {
  Sum* next = taken.data();
  for (const Read<Sum> histogram : histograms) {
    next = std::copy_n(histogram.data() + range.first, range.count, next);
    next = std::copy_n(histogram.data() + range.total, range.width, next);
  }
  std::fill(next, taken.end(), 0);
}

void Search::cpu(Read<Sum> histogram, Read<Feature> features, Read<float> units,
                 Write<Candidate> candidates, Scratch<Sum> scratch, Searching work) {
  search(histogram.data(), features, units.data(), candidates.data(), scratch.data(), work);
}

void Choose::cpu(Many<Read<Candidate>> candidates, Read<Sum> placed, Disjoint<Verdict> verdicts,
                 int slot, int node) {
  Verdict& verdict = verdicts[slot] = {{}, placed[node]};
  for (const Read<Candidate> group : candidates) {
    for (const Candidate& candidate : group) {
      if (candidate.beats(verdict.best)) verdict.best = candidate;
    }
  }
}

void Decide::cpu(Read<Route> routes, Read<std::int32_t> nodes, Many<Read<std::uint32_t>> groups,
                 Disjoint<std::uint32_t> bitmap, RowSpan rows) {
  // A node that is not split here has group -1 and no words, so it reads this one.
  constexpr std::uint32_t nothing = 0;
  std::vector<const std::uint32_t*> bins{&nothing};
  for (const Read<std::uint32_t> group : groups) bins.push_back(group.data());
  decide(routes.data(), nodes.data(), bins.data() + 1, bitmap.data(), rows);
}

void Descend::cpu(Read<Route> routes, Read<std::uint32_t> bitmap, Disjoint<std::int32_t> nodes,
                  RowSpan rows) {
  for (int first = rows.first; first < rows.end(); first += 32)
    descend(routes.data(), bitmap[first / 32], &nodes[first], std::min(32, rows.end() - first));
}

void Partition::cpu(Read<std::int32_t> nodes, Read<std::int32_t> from, Disjoint<std::int32_t> to,
                    Disjoint<Sum> placed, Parting work) {
  int left = work.rows.first;
  int right = work.rows.end() - 1;
  for (const std::int32_t row : from.part(work.rows.first, 0, work.rows.count, 1)) {
    const int side = nodes[row] - work.left;
    to[left + (-side & (right - left))] = row;
    right -= side;
    left += 1 - side;
  }
  placed[work.left] = left - work.rows.first;
  placed[work.left + 1] = work.rows.end() - left;
}

void SetLeaf::cpu(Read<Sum> total, Read<float> units, Disjoint<float> leaves, Leaf leaf) {
  for (int output = 0; output < leaf.columns.outputs; ++output)
    leaves[leaf.node * leaf.columns.outputs + output] = value(total, units, leaf, output);
}

}  // namespace convoy::gbdt
