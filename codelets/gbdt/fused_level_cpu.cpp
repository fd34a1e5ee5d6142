// A core's SumAndSearch. A histogram is searched as soon as it is summed, while it is in the cache.
#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "gbdt/level_kinds.hpp"
#include "gbdt/on_cores.hpp"

namespace convoy::gbdt {
namespace {

/// The places of `KeptHistograms`, during one level.
class Places {
 public:
  /// Frees all but those of the nodes that were split in the level above.
  Places(View<Sum> kept, View<const Candidate> splits, const Summing& work)
      : memory_(kept.data()),
        size_(KeptHistograms::sums_in_place(work.group, work.columns)),
        count_(static_cast<int>(kept.size() / (size_ + 1))),
        owners_(memory_ + count_ * size_),
        first_parent_(work.level.nodes() / 2),
        of_parents_(first_parent_, -1) {
    for (int place = 0; place < count_; ++place) {
      const int node = owners_[place];
      if (node >= first_parent_ && node < 2 * first_parent_ && splits[node].gain > 0) {
        of_parents_[node - first_parent_] = place;
      } else {
        owners_[place] = 0;
      }
    }
  }

  /// The histogram of a node's parent, which becomes the node's. Null if it was not kept.
  Sum* inherit(int node) {
    const int place = of_parents_[node / 2 - first_parent_];
    return place < 0 ? nullptr : give(place, node);
  }

  /// Null if there is no room.
  Sum* take(int node) {
    while (next_ < count_ && owners_[next_] != 0) ++next_;
    return next_ < count_ ? give(next_, node) : nullptr;
  }

 private:
  Sum* give(int place, int node) {
    owners_[place] = node;
    return memory_ + place * size_;
  }

  Sum* memory_;
  std::int64_t size_;
  int count_;
  Sum* owners_;
  int first_parent_;
  std::vector<int> of_parents_;
  int next_ = 0;
};

/// Uninitialised, from the start of a cache line.
class Workspace {
 public:
  explicit Workspace(std::int64_t sums)
      : lines_(std::make_unique_for_overwrite<Line[]>(sums / 16 + 1)) {}

  Sum* data() const { return reinterpret_cast<Sum*>(lines_.get()); }

 private:
  struct alignas(64) Line {
    Sum sums[16];
  };

  std::unique_ptr<Line[]> lines_;
};

/// The rows of a level's nodes, in all the orders.
class NodeRows {
 public:
  NodeRows(Many<Read<std::int32_t>> orders, Many<Read<Sum>> placed)
      : orders_(orders), placed_(placed) {}

  int count(int node) const {
    int rows = 0;
    for (const Read<Sum> counts : placed_) rows += counts[node];
    return rows;
  }

  /// Short lists are joined, since each pass has a cost of its own.
  void sum(int node, const HistogramSource& source, Sum* histogram) {
    constexpr int short_list = 2048;
    bool is_fresh = true;
    joined_.clear();
    for (int at = 0; at < orders_.size(); ++at) {
      const RowSpan span = PlacedRows{placed_[at]}.span_of(node);
      const RowList rows(orders_[at].data() + span.first, span.count);
      if (span.count > short_list) {
        source.add(rows, histogram, std::exchange(is_fresh, false));
      } else {
        joined_.insert(joined_.end(), rows.begin(), rows.end());
      }
    }
    if (is_fresh || !joined_.empty())
      source.add({joined_.data(), static_cast<int>(joined_.size())}, histogram, is_fresh);
  }

 private:
  Many<Read<std::int32_t>> orders_;
  Many<Read<Sum>> placed_;
  std::vector<std::int32_t> joined_;
};

}  // namespace

void SumAndSearch::cpu(Many<Read<std::int32_t>> orders, Many<Read<Sum>> placed,
                       Read<Candidate> splits, Read<Gradient> gradients, Read<std::uint32_t> bins,
                       Read<Feature> features, Read<Tile> tiles, Read<float> units,
                       ReadWrite<Sum> kept, Write<Candidate> candidates, Summing work,
                       Fusing fusing) {
  std::ranges::fill(candidates, Candidate{});
  if (std::ranges::none_of(features, &Feature::is_used)) return;
  const int width = work.columns.width();
  const int sums = (work.group.cells + 1) * width;
  const HistogramSource source{gradients.data(), 0,           width,
                               work.group,       bins.data(), features.data()};
  const Searching searching{work.columns, fusing.penalties, work.group.cells, 0};
  const Workspace passing(sums + lanes);
  const Workspace scratch((std::min(work.group.cells, 256) + 2LL) * width + lanes);
  NodeRows rows(orders, placed);
  Places places(kept, splits, work);

  const auto may_split = [&](int node) {
    if (node == 1) return true;
    const Candidate& parent = splits[node / 2];
    return rows.count(node) > 1 && (node % 2 == 0 ? parent.left_weight : parent.right_weight) >=
                                       1.99F * fusing.penalties.min_weight;
  };
  const auto sum = [&](int node) {
    const bool keeps = !fusing.is_last && may_split(node) &&
                       rows.count(node) > KeptHistograms::min_rows(work.group);
    Sum* histogram = keeps ? places.take(node) : nullptr;
    if (histogram == nullptr) histogram = passing.data();
    rows.sum(node, source, histogram);
    return histogram;
  };
  const auto search = [&](int node, const Sum* histogram) {
    Candidate* next = &candidates[(node - work.level.nodes()) * tiles.size()];
    for (const Tile& tile : tiles)
      *next++ = best_split_on_core(histogram, {&features[tile.run.first_place], tile.run.features},
                                   units.data(), scratch.data(), searching);
  };

  if (work.level.depth == 0) return search(1, sum(1));
  for (int left = work.level.nodes(); left < 2 * work.level.nodes(); left += 2) {
    if (!Level::has(splits, left)) continue;
    const int larger = rows.count(left) > rows.count(left + 1) ? left : left + 1;
    const int smaller = larger ^ 1;
    const bool may_subtract = may_split(larger) && rows.count(left) + rows.count(left + 1) >
                                                       KeptHistograms::min_rows(work.group);
    Sum* const parent = may_subtract ? places.inherit(larger) : nullptr;
    if (parent != nullptr || may_split(smaller)) {
      const Sum* const histogram = sum(smaller);
      if (may_split(smaller)) search(smaller, histogram);
      if (parent != nullptr) Subtract::cpu({{histogram, sums}}, {{parent, sums}});
    }
    if (may_split(larger)) search(larger, parent != nullptr ? parent : sum(larger));
  }
}

}  // namespace convoy::gbdt
