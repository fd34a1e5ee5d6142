#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace convoy::solver {

using Index = std::int32_t;
inline constexpr Index none = -1;

/// Many lists in one array.
template <class T, class Allocator = std::allocator<T>>
struct Lists {
  std::vector<std::int64_t> starts{0};
  std::vector<T, Allocator> items;

  Index size() const { return static_cast<Index>(starts.size() - 1); }
  void end_list() { starts.push_back(std::ssize(items)); }
  void add_list(std::span<const T> list) {
    items.insert(items.end(), list.begin(), list.end());
    end_list();
  }

  std::span<const T> operator[](Index list) const {
    return {items.data() + starts[list], items.data() + starts[list + 1]};
  }
  std::span<T> operator[](Index list) {
    return {items.data() + starts[list], items.data() + starts[list + 1]};
  }
};

/// Sorts items into `count` lists, keeping their order. `visit_all(add)` calls `add(list, item)`
/// for each item, and is called twice.
template <class T, class Allocator = std::allocator<T>, class VisitAll>
Lists<T, Allocator> group(Index count, VisitAll visit_all) {
  Lists<T, Allocator> lists;
  lists.starts.assign(count + 2UL, 0);
  visit_all([&](Index list, const T&) { ++lists.starts[list + 2UL]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.items.resize(lists.starts.back());
  visit_all([&](Index list, const T& item) { lists.items[lists.starts[list + 1]++] = item; });
  lists.starts.pop_back();
  return lists;
}

inline std::vector<Index> identity(Index size) {
  std::vector<Index> permutation(size);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

inline void sort_distinct(std::vector<Index>& list) {
  std::ranges::sort(list);
  list.erase(std::ranges::unique(list).begin(), list.end());
  list.shrink_to_fit();
}

/// How many items of an increasing list are below `item`.
inline Index place_in(std::span<const Index> list, Index item) {
  return static_cast<Index>(std::ranges::lower_bound(list, item) - list.begin());
}

/// Of a forest, in increasing order.
inline Lists<Index> children_of(const std::vector<Index>& parent) {
  return group<Index>(static_cast<Index>(parent.size()), [&](auto add) {
    for (Index node = 0; node < std::ssize(parent); ++node) {
      if (parent[node] != none) add(parent[node], node);
    }
  });
}

inline std::vector<Index> inverse(const std::vector<Index>& permutation) {
  std::vector<Index> result(permutation.size());
  for (Index at = 0; at < std::ssize(permutation); ++at) result[permutation[at]] = at;
  return result;
}

inline bool is_odd(std::vector<Index> permutation) {
  bool odd = false;
  for (Index at = 0; at < std::ssize(permutation); ++at) {
    for (; permutation[at] != at; odd = !odd)
      std::swap(permutation[at], permutation[permutation[at]]);
  }
  return odd;
}

}  // namespace convoy::solver
