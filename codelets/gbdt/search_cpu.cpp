#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "cloned.hpp"
#include "gbdt/on_cores.hpp"
#include "gbdt/search.hpp"
#include "gbdt/vectors.hpp"

namespace convoy::gbdt {
namespace {

/// The same operations in the same order as `by_lanes`, on eight outputs or eight choices at once.
class VectorScorer : public Scorer {
 public:
  using Scorer::Scorer;

  float operator()(const Sum* left) const {
    if (columns_.outputs == 1) return by_lanes(left);
    Reals sums;
    if (columns_.shares_hessian) {
      const Sum own = left[columns_.weight()];
      sums = shared_terms<true>(left, 1 / (weight(own) + lambda_),
                                1 / (weight(total_[columns_.weight()] - own) + lambda_));
    } else {
      sums = l1_ > 0 ? own_terms<true>(left) : own_terms<false>(left);
    }
    return sum_of_lanes(sums);
  }

  /// The first of the choices with the highest score, if that beats `found`. Each has a row of
  /// `sums` for its left child.
  Scored best_of(const Sum* sums, int choices, Scored found) const {
    if (columns_.shares_hessian && choices > 2)
      return l1_ > 0 ? best_by_eights<true>(sums, choices, found)
                     : best_by_eights<false>(sums, choices, found);
    for (int at = 0; at < choices; ++at, sums += columns_.width()) {
      if (!allows(sums)) continue;
      if (const float score = (*this)(sums); score > found.score) found = {score, at};
    }
    return found;
  }

  bool is_too_light(Sum units) const { return units <= 0 || weight(units) < min_weight_; }

 private:
  struct Children {
    Reals left;
    Reals right;
  };

  static Reals real(Bits sums) {
    return __builtin_convertvector(reinterpret_cast<Wholes>(sums), Reals);
  }
  Reals units_at(int first) const { return load(units_ + first); }

  /// Of eight columns, in their units. Spare lanes may wrap around.
  Children scaled(const Sum* left, int column, Reals units) const {
    const Bits own = load<Bits>(left + column);
    return {real(own) * units, real(load<Bits>(total_ + column) - own) * units};
  }

  template <bool HasL1>
  Reals squared(Reals gradients) const {
    if (!HasL1) return gradients * gradients;
    const Reals pull = magnitudes_of(gradients) - l1_;
    return pull > 0 ? pull * pull : 0;
  }

  template <bool HasL1>
  Reals shared_terms(const Sum* left, float on_left, float on_right) const {
    const auto terms = [&](int first) {
      const Children sums = scaled(left, first, units_at(columns_.relative_units() + first));
      return squared<HasL1>(sums.left) * on_left + squared<HasL1>(sums.right) * on_right;
    };
    Reals sums = terms(0);
    for (int first = lanes; first < columns_.outputs; first += lanes) sums += terms(first);
    return sums;
  }

  template <bool HasL1>
  Reals own_terms(const Sum* left) const {
    Reals sums{};
    for (int first = 0; first < columns_.outputs; first += lanes) {
      const Children pulls = scaled(left, first, units_at(columns_.relative_units() + first));
      const Children curves =
          scaled(left, columns_.outputs + first, units_at(columns_.hessian_units() + first));
      sums += (curves.left > 0 ? squared<HasL1>(pulls.left) / (curves.left + lambda_) : 0) +
              (curves.right > 0 ? squared<HasL1>(pulls.right) / (curves.right + lambda_) : 0);
    }
    return sums;
  }

  /// Lane i is the sum of the lanes of `of(i)`.
  template <class Of>
  static Reals sums_of_lanes(Of of) {
    const auto halves = [&](int at) {
      const Reals a = of(at);
      const Reals b = of(at + 4);
      return __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11) +
             __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15);
    };
    const auto quarters = [&](int at) {
      const Reals a = halves(at);
      const Reals b = halves(at + 1);
      return __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13) +
             __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
    };
    const Reals a = quarters(0);
    const Reals b = quarters(2);
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
  }

  /// The last eight are filled up with copies of the last choice, which only tie with it.
  template <bool HasL1>
  Scored best_by_eights(const Sum* sums, int choices, Scored found) const {
    const std::ptrdiff_t width = columns_.width();
    const auto all_weight = static_cast<std::uint32_t>(total_[columns_.weight()]);
    const float weight_unit = units_[columns_.weight()];
    Reals best = Reals{} + found.score;
    Wholes best_first = Wholes{} - 1;
    for (int first = 0; first < choices; first += lanes) {
      const auto left = [&](int lane) {
        return sums + std::min(first + lane, choices - 1) * width;
      };
      const auto column = [&](int k) {
        return reinterpret_cast<Bits>(Wholes{left(0)[k], left(1)[k], left(2)[k], left(3)[k],
                                             left(4)[k], left(5)[k], left(6)[k], left(7)[k]});
      };
      const Bits own_weight = column(columns_.weight());
      const Children counted{real(own_weight), real(all_weight - own_weight)};
      const Children weights{counted.left * weight_unit, counted.right * weight_unit};
      const Children on{1 / (weights.left + lambda_), 1 / (weights.right + lambda_)};
      Reals scores;
      if (columns_.outputs == 1) {
        const Bits own = column(0);
        const float unit = units_[columns_.relative_units()];
        scores =
            squared<HasL1>(real(own) * unit) * on.left +
            squared<HasL1>(real(static_cast<std::uint32_t>(total_[0]) - own) * unit) * on.right;
      } else {
        scores = sums_of_lanes([&](int lane) {
          return shared_terms<HasL1>(left(lane), on.left[lane], on.right[lane]);
        });
      }
      const Reals fewer = counted.left < counted.right ? counted.left : counted.right;
      scores = fewer > 0 ? scores : 0;
      scores = fewer * weight_unit >= min_weight_ ? scores : 0;
      best_first = scores > best ? first : best_first;
      best = scores > best ? scores : best;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      if (best_first[lane] >= 0)
        found = Scored::better(found, {best[lane], best_first[lane] + lane});
    }
    return found;
  }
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
    for_each_slice<8, 4>(width, [&]<int Count>(int first) {
      Slice<Count> stored;
      for (int cell = 0; cell < count; ++cell) stored.add(cells + cell * width + first);
      stored.subtracted_from(total + first).store(rest + first);
    });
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
    for_each_slice<32, 16, 8, 4>(width, [&]<int Count>(int first) {
      Slice<Count> sum;
      Sum* next = sums + first;
      for (int at = 0; at < count; ++at, next += width) {
        if (!is_running) sum = {};
        sum.add(cell_at(at) + first);
        sum.store(next);
      }
    });
  }
};

/// What a FeatureSearch finds for numeric features without a direction, in less time. It takes one
/// after another, and keeps only a split that beats all before.
class NumericSearch {
 public:
  NumericSearch(const Sum* histogram, const float* units, Sum* scratch, const Searching& work)
      : histogram_(histogram),
        columns_(work.columns),
        width_(columns_.width()),
        total_(histogram + work.cells * width_),
        skipped_(scratch),
        sums_(scratch + width_),
        scorer_(total_, units, work),
        unsplit_(scorer_(total_)) {}

  /// Forgets the splits so far.
  void restart() {
    best_score_ = Scorer::score_to_beat(unsplit_);
    best_ = {};
  }

  void take(const Feature& feature) {
    const int count = list_filled(feature);
    if (count < 2) return;
    try_order(feature, 1, count);
    if (bins_[count] != feature.value_bins || count == 2) return;
    bins_[0] = bins_[count];
    cells_[0] = cells_[count];
    try_order(feature, 0, count);
  }

  /// The best so far.
  Candidate finish() {
    if (best_.gain > 0) Core::mark_sides(best_order_, best_count_, 0, best_choice_, best_);
    return best_;
  }

 private:
  /// Place 0 of the lists is left for the missing values. Returns the count.
  int list_filled(const Feature& feature) {
    const Sum* cell = histogram_ + feature.first_cell * width_;
    const int rows = columns_.count();
    int count = 0;
    const auto list = [&](int first, int end, const Sum* cells) {
      const std::ptrdiff_t width = width_;
      for (; first < end; first += 64, cells += 64 * width) {
        std::uint64_t filled = 0;
#pragma GCC unroll 4
        for (int at = std::min(64, end - first) - 1; at >= 0; --at)
          filled = 2 * filled + (cells[at * width + rows] != 0 ? 1 : 0);
        for (; filled != 0; filled &= filled - 1) {
          const int at = std::countr_zero(filled);
          bins_[++count] = static_cast<std::uint8_t>(first + at);
          cells_[count] = cells + at * width;
        }
      }
    };
    if (feature.skipped >= feature.bins) {
      list(0, feature.bins, cell);
      return count;
    }
    // One child has no rows but those that are stored.
    Sum stored = 0;
    for (int at = 0; at < feature.cells(); ++at) stored += cell[at * width_ + columns_.weight()];
    if (scorer_.is_too_light(stored)) return 0;
    Core::subtract_all(total_, cell, feature.cells(), columns_.width(), skipped_);
    list(0, feature.skipped, cell);
    list(feature.skipped, feature.skipped + 1, skipped_);
    list(feature.skipped + 1, feature.bins, cell + feature.skipped * width_);
    return count;
  }

  void try_order(const Feature& feature, int first, int count) {
    const Sum* const* const cells = cells_ + first;
    if (count > 2)
      Core::run_sums(count - 1, columns_.width(), true, [&](int at) { return cells[at]; }, sums_);
    const Sum* const sums = count > 2 ? sums_ : cells[0];
    const Scored found = scorer_.best_of(sums, count - 1, {best_score_, -1});
    if (found.index < 0) return;
    best_score_ = found.score;
    Candidate split{};
    scorer_.describe(sums + found.index * width_, found.score - unsplit_, feature.id, split);
    // A higher score may round to the gain of an earlier feature.
    if (split.feature != best_.feature && !split.beats(best_)) return;
    best_ = split;
    best_count_ = count;
    best_choice_ = found.index;
    std::copy_n(bins_ + first, count, best_order_);
  }

  const Sum* histogram_;
  Columns columns_;
  std::ptrdiff_t width_;
  const Sum* total_;
  Sum* skipped_;
  Sum* sums_;
  VectorScorer scorer_;
  float unsplit_;

  std::uint8_t bins_[257];
  const Sum* cells_[257];

  float best_score_ = Scorer::score_to_beat(unsplit_);
  Candidate best_{};
  std::uint8_t best_order_[256];
  int best_count_ = 0;
  int best_choice_ = 0;
};

/// Gives each feature its candidate, or if there is only one, all of them the best.
CONVOY_CLONED void search(const Sum* histogram, View<const Feature> features, const float* units,
                          View<Candidate> candidates, Sum* scratch, const Searching& work) {
  SearchMemory memory;
  NumericSearch numeric(histogram, units, scratch, work);
  const int each = features.size() / std::max(candidates.size(), 1);
  const Feature* next = features.begin();
  for (Candidate& best : candidates) {
    best = {};
    numeric.restart();
    for (const Feature& feature : View(std::exchange(next, next + each), each)) {
      if (!feature.is_used) continue;
      if (!feature.is_categorical && feature.direction == 0) {
        numeric.take(feature);
        continue;
      }
      Candidate own{};
      FeatureSearch(Core{}, memory, histogram, feature, units, scratch, work).run(own);
      if (own.beats(best)) best = own;
    }
    if (const Candidate own = numeric.finish(); own.beats(best)) best = own;
  }
}

}  // namespace

Candidate best_split_on_core(const Sum* histogram, View<const Feature> features, const float* units,
                             Sum* scratch, const Searching& work) {
  Candidate best{};
  search(histogram, features, units, {&best, 1}, scratch, work);
  return best;
}

void Search::cpu(Read<Sum> histogram, Read<Feature> features, Read<float> units,
                 Write<Candidate> candidates, Scratch<Sum> scratch, Searching work) {
  search(histogram.data(), features, units.data(), candidates, scratch.data(), work);
}

}  // namespace convoy::gbdt
