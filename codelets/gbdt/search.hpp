// The search for one feature's best split, by a team: a core, or a thread block.
//
// Its bins with rows are put in an order, and every first part of that order is scored.
#pragma once

#include "convoy/block_reduce.hpp"
#include "gbdt/node_kinds.hpp"

namespace convoy::gbdt {

struct Scored {
  float score;
  std::int32_t index;

  CONVOY_HOST_DEVICE static Scored better(Scored a, Scored b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index) ? a : b;
  }
};

/// What a team shares.
struct SearchMemory {
  float keys[256];
  std::uint8_t filled[256];
  std::uint8_t order[256];
  std::int32_t count;
  Sum partial_sums[Search::threads];
  BinSet sides[2];
  BlockReduce<Scored, Search::threads> best;
};

/// Σ G²/(H + λ) over both children, with gradients as shares of the top unit.
class Scorer {
 public:
  CONVOY_HOST_DEVICE Scorer(const Sum* total, const float* units, const Searching& work)
      : total_(total),
        units_(units),
        columns_(work.columns),
        lambda_(work.penalties.lambda + 1e-20F),
        l1_(work.penalties.l1 / units[work.columns.top_unit()]),
        min_weight_(work.penalties.min_weight * (1 - 1e-6F)) {}

  CONVOY_HOST_DEVICE float weight(Sum units) const {
    return static_cast<float>(units) * units_[columns_.weight()];
  }

  /// Here and below, `left` is anything that gives the left child's sums by their columns.
  template <class Left>
  CONVOY_HOST_DEVICE bool allows(Left left) const {
    const Sum own = left[columns_.weight()];
    const Sum other = total_[columns_.weight()] - own;
    return own > 0 && other > 0 && weight(own) >= min_weight_ && weight(other) >= min_weight_;
  }

  /// A gain within rounding of nothing is none.
  CONVOY_HOST_DEVICE static float score_to_beat(float unsplit) { return unsplit * (1 + 1e-6F); }

  template <class Left>
  CONVOY_HOST_DEVICE float by_lanes(Left left) const {
    if (columns_.shares_hessian) {
      const float on_left = 1 / (weight(left[columns_.weight()]) + lambda_);
      const float on_right =
          1 / (weight(total_[columns_.weight()] - left[columns_.weight()]) + lambda_);
      return sum_over_outputs([&](int k) {
        const Sum own = left[k];
        return square(k, own) * on_left + square(k, total_[k] - own) * on_right;
      });
    }
    return sum_over_outputs([&](int k) { return terms(k, left[k], left[columns_.outputs + k]); });
  }

  /// An output that would step against the feature's direction gains nothing.
  CONVOY_HOST_DEVICE float in_direction(const Sum* left, int direction) const {
    return sum_over_outputs([&](int k) {
      const int h = columns_.hessian(k);
      const float rise =
          step(k, left[k], left[h]) - step(k, total_[k] - left[k], total_[h] - left[h]);
      return rise * static_cast<float>(direction) >= 0 ? terms(k, left[k], left[h])
                                                       : term(k, total_[k], total_[h]);
    });
  }

  /// Sets all of a candidate but its sides. `gain` is the split's score less the node's.
  template <class Left>
  CONVOY_HOST_DEVICE void describe(Left left, float gain, std::int32_t feature,
                                   Candidate& candidate) const {
    const double top = units_[columns_.top_unit()];
    candidate.gain = 0.5 * gain * top * top;
    candidate.feature = feature;
    candidate.left_rows = left[columns_.count()];
    candidate.right_rows = total_[columns_.count()] - left[columns_.count()];
    candidate.left_weight = weight(left[columns_.weight()]);
    candidate.right_weight = weight(total_[columns_.weight()] - left[columns_.weight()]);
  }

  CONVOY_HOST_DEVICE float term(int output, Sum gradient, Sum hessian) const {
    const float curvature = static_cast<float>(hessian) * units_[columns_.hessian_units() + output];
    const float value = square(output, gradient) / (curvature + lambda_);
    return curvature > 0 ? value : 0;
  }
  /// It falls as the leaf's value rises.
  CONVOY_HOST_DEVICE float step(int output, Sum gradient, Sum hessian) const {
    return static_cast<float>(gradient) /
           (static_cast<float>(hessian) * units_[columns_.hessian_units() + output] + lambda_);
  }

 protected:
  /// In the order of a core's vectors, whose spare lanes add zeros.
  template <class Term>
  CONVOY_HOST_DEVICE float sum_over_outputs(Term term_of) const {
    return sum_by_lanes(columns_.outputs == 1 ? 1 : columns_.padded_outputs(),
                        [&](int k) { return k < columns_.outputs ? term_of(k) : 0.F; });
  }

  /// Of both children.
  CONVOY_HOST_DEVICE float terms(int output, Sum gradient, Sum hessian) const {
    return term(output, gradient, hessian) +
           term(output, total_[output] - gradient, total_[columns_.hessian(output)] - hessian);
  }

  CONVOY_HOST_DEVICE float square(int output, Sum gradient) const {
    const float pull =
        std::fabs(static_cast<float>(gradient) * units_[columns_.relative_units() + output]) - l1_;
    return pull > 0 ? pull * pull : 0;
  }

  const Sum* total_;
  const float* units_;
  Columns columns_;
  float lambda_;
  float l1_;
  float min_weight_;
};

template <class Team>
class FeatureSearch {
 public:
  /// Spare lanes follow the histogram's total. `scratch` has a row for each bin, and one more.
  CONVOY_DEVICE FeatureSearch(Team team, SearchMemory& memory, const Sum* histogram,
                              const Feature& feature, const float* units, Sum* scratch,
                              const Searching& work)
      : team_(team),
        memory_(memory),
        histogram_(histogram),
        feature_(feature),
        columns_(work.columns),
        width_(columns_.width()),
        total_(histogram + work.cells * width_),
        skipped_(scratch),
        sums_(scratch + width_),
        scorer_(total_, units, work),
        unsplit_(scorer_(total_)),
        best_(Scorer::score_to_beat(unsplit_)) {}

  CONVOY_DEVICE void run(Candidate& result) {
    if (team_.is_first()) result = {0, feature_.id, 0, 0, 0, 0, {}, {}};
    if (!feature_.is_used) return;
    if (feature_.skipped < feature_.bins)
      team_.subtract_all(total_, histogram_ + feature_.first_cell * width_, feature_.bins - 1,
                         width_, skipped_);
    team_.sync();
    const int count = team_.list_filled(memory_, feature_.bins,
                                        [&](int bin) { return cell(bin)[columns_.count()] > 0; });
    if (count < 2) return;
    const bool has_missing = memory_.filled[count - 1] == feature_.value_bins;
    if (feature_.is_categorical) {
      sort_categories(count);
      try_order(memory_.order, count, true, result);
      if (columns_.outputs > 1 && count > 2) try_order(memory_.filled, count, false, result);
      return;
    }
    try_order(memory_.filled, count, true, result);
    if (!has_missing || count == 2) return;
    for (const int at : team_.split(count))
      memory_.order[at] = memory_.filled[at > 0 ? at - 1 : count - 1];
    // The missing values alone were tried on the right.
    try_order(memory_.order, count, true, result, 1);
  }

 private:
  CONVOY_DEVICE const Sum* cell(int bin) const {
    return bin == feature_.skipped ? skipped_ : histogram_ + feature_.cell_of(bin) * width_;
  }

  /// By their leaf values for the output on which they differ most. For one output and no penalty,
  /// the best split is a first part of that order.
  CONVOY_DEVICE void sort_categories(int count) {
    Scored widest{-INFINITY, 0};
    for (const int output : team_.split(columns_.outputs)) {
      const int h = columns_.hessian(output);
      float spread = -scorer_.term(output, total_[output], total_[h]);
      for (int at = 0; at < count; ++at)
        spread +=
            scorer_.term(output, cell(memory_.filled[at])[output], cell(memory_.filled[at])[h]);
      widest = Scored::better(widest, {spread, output});
    }
    const int output = team_.best(memory_, widest).index;
    for (const int at : team_.split(count)) {
      const Sum* sums = cell(memory_.filled[at]);
      memory_.keys[at] = scorer_.step(output, sums[output], sums[columns_.hessian(output)]);
    }
    team_.sync();
    for (const int at : team_.split(count)) {
      int place = 0;
      for (int other = 0; other < count; ++other)
        place += memory_.keys[other] < memory_.keys[at] ||
                         (memory_.keys[other] == memory_.keys[at] && other < at)
                     ? 1
                     : 0;
      memory_.order[place] = memory_.filled[at];
    }
  }

  /// On the left: each first part of the order, or each bin alone.
  CONVOY_DEVICE void try_order(const std::uint8_t* order, int count, bool is_running,
                               Candidate& result, int first_choice = 0) {
    team_.sync();
    const int choices = is_running ? count - 1 : count;
    team_.run_sums(choices, width_, is_running, [&](int at) { return cell(order[at]); }, sums_);
    team_.sync();
    Scored found{best_, -1};
    const auto score_all = [&](int first, auto score_of) {
      for (const int at : team_.split(choices)) {
        const Sum* left = sums_ + at * width_;
        if (at < first || !scorer_.allows(left)) continue;
        if (const float score = score_of(left); score > found.score) found = {score, at};
      }
    };
    // Without a direction, a choice that mirrors an earlier one only ties with it.
    if (feature_.direction == 0) {
      score_all(0, [&](const Sum* left) { return scorer_(left); });
    } else {
      score_all(first_choice,
                [&](const Sum* left) { return scorer_.in_direction(left, feature_.direction); });
    }
    found = team_.best(memory_, found);
    best_ = found.score;
    if (found.index >= 0) {
      if (team_.is_first())
        scorer_.describe(sums_ + found.index * width_, best_ - unsplit_, feature_.id, result);
      team_.mark_sides(order, count, is_running ? 0 : found.index, found.index, result);
    }
    team_.sync();
  }

  Team team_;
  SearchMemory& memory_;
  const Sum* histogram_;
  Feature feature_;
  Columns columns_;
  int width_;
  const Sum* total_;
  Sum* skipped_;
  Sum* sums_;
  typename Team::Scoring scorer_;
  float unsplit_;
  float best_;
};

}  // namespace convoy::gbdt
