#include "segment_order.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

namespace convoy::sddmm {
namespace {

/// A cache of B's rows that starts afresh when it is full.
class Cache {
 public:
  Cache(Index cols, int row_bytes) : capacity_((1 << 18) / row_bytes), fill_of_(cols, -1) {}

  /// Returns whether the row was missing.
  bool load(Index column) {
    const bool is_missing = fill_of_[column] != fill_;
    fill_of_[column] = fill_;
    misses_ += is_missing ? 1 : 0;
    return is_missing;
  }
  bool empty_if_full() {
    if (misses_ - misses_before_fill_ < capacity_) return false;
    misses_before_fill_ = misses_;
    ++fill_;
    return true;
  }
  Index fill() const { return fill_; }
  double misses() const { return static_cast<double>(misses_); }

 private:
  Index capacity_;
  std::vector<Index> fill_of_;
  Index fill_ = 0;
  std::int64_t misses_ = 0;
  std::int64_t misses_before_fill_ = 0;
};

/// Always takes next the segment that has the largest share of its columns in the cache.
class Walk {
 public:
  Walk(std::span<const Span> segments, const Index* columns, Index cols, int row_bytes)
      : segments_(segments),
        columns_(columns),
        cache_(cols, row_bytes),
        user_starts_(cols + 1UL),
        states_(segments.size()) {
    for (const Span& segment : segments) {
      for (const Index column : columns_of(segment)) ++user_starts_[column];
    }
    std::partial_sum(user_starts_.begin(), user_starts_.end(), user_starts_.begin());
    users_.resize(user_starts_.back());
    for (auto at = static_cast<Index>(segments.size()); at-- > 0;) {
      for (const Index column : columns_of(segments[at])) users_[--user_starts_[column]] = at;
    }
  }

  /// Call it once for each segment.
  const Span& next() {
    const Index taken = best();
    states_[taken].is_taken = true;
    if (cache_.empty_if_full()) std::ranges::for_each(by_share_, &std::vector<Index>::clear);
    for (const Index column : columns_of(segments_[taken])) {
      if (cache_.load(column)) tell_users(column);
    }
    return segments_[taken];
  }
  double misses() const { return cache_.misses(); }

 private:
  static constexpr int shares = 16;
  /// A column with more says little about them, and the walk would no longer take linear time.
  static constexpr Index max_users = 64;

  struct State {
    Index fill = -1;
    Index cached = 0;  // Its columns, in that fill of the cache.
    bool is_taken = false;
  };

  std::span<const Index> columns_of(const Span& segment) const {
    return {columns_ + segment.first, columns_ + segment.first + segment.count};
  }

  Index best() {
    for (std::vector<Index>& list : std::views::reverse(by_share_)) {
      while (!list.empty() && states_[list.back()].is_taken) list.pop_back();
      if (!list.empty()) return list.back();
    }
    while (states_[first_left_].is_taken) ++first_left_;
    return first_left_;
  }

  void tell_users(Index column) {
    if (user_starts_[column + 1] - user_starts_[column] > max_users) return;
    for (Index at = user_starts_[column]; at < user_starts_[column + 1]; ++at) {
      State& state = states_[users_[at]];
      if (state.is_taken) continue;
      state = {cache_.fill(), state.fill == cache_.fill() ? state.cached + 1 : 1};
      by_share_[shares * state.cached / segments_[users_[at]].count].push_back(users_[at]);
    }
  }

  std::span<const Span> segments_;
  const Index* columns_;
  Cache cache_;
  std::vector<Index> user_starts_;
  std::vector<Index> users_;  // For each column, the segments that have it.
  std::vector<State> states_;
  std::array<std::vector<Index>, shares + 1> by_share_;
  Index first_left_ = 0;
};

}  // namespace

void bring_neighbours_together(std::span<Span> segments, const Index* columns, Index cols,
                               int row_bytes) {
  std::int64_t entries = 0;
  for (const Span& segment : segments) entries += segment.count;
  if (entries <= cols / 4) return;  // Few columns are shared, and the tables would be too wide.
  Cache given(cols, row_bytes);
  for (const Span& segment : segments) {
    given.empty_if_full();
    for (Index at = 0; at < segment.count; ++at) given.load(columns[segment.first + at]);
  }
  // Out of their own order, A's rows and the entries no longer arrive by themselves.
  const double disorder = static_cast<double>(segments.size()) * (0.5 + 256.0 / row_bytes);
  const double affordable = 0.9 * given.misses() - disorder;
  if (affordable < given.misses() / 8) return;

  Walk walk(segments, columns, cols, row_bytes);
  std::vector<Span> walked;
  std::int64_t done = 0;
  while (walked.size() < segments.size()) {
    done += walked.emplace_back(walk.next()).count;
    // A walk has its best choices early, so one that falls behind stays behind.
    const double share = static_cast<double>(done) / static_cast<double>(entries);
    if (walk.misses() > affordable * std::min(share + 1.0 / 16, 1.0)) return;
  }
  std::ranges::copy(walked, segments.begin());
}

void group_by_length(std::span<Span> segments) {
  constexpr std::size_t together = 64;
  constexpr Index longest = 32;
  std::array<Span, together> given{};
  for (std::size_t first = 0; first < segments.size(); first += together) {
    const std::span few(given.data(), std::min(together, segments.size() - first));
    std::ranges::copy(segments.subspan(first, few.size()), few.begin());
    std::array<std::uint8_t, longest + 2> next{};
    for (const Span& segment : few) ++next[std::min(segment.count, longest) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (const Span& segment : few)
      segments[first + next[std::min(segment.count, longest)]++] = segment;
  }
}

}  // namespace convoy::sddmm
