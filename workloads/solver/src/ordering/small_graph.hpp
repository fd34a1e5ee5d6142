// Orders a few hundred vertices, for which rows of bits are several times faster than AMD's lists.
#pragma once

#include "ordering/minimum_degree.hpp"

namespace convoy::solver {

/// One serves any number of graphs in turn.
class SmallGraph {
 public:
  static constexpr Index max_inside = 512;
  static constexpr Index max_size = 2000;

  /// Starts one without edges. The vertices from `inside` on add to degrees, but are not ordered.
  void clear(Index inside, Index size);
  /// One direction of an edge, from a vertex inside.
  void add_neighbour(Index vertex, Index other) {
    bits_[vertex * words_ + other / 64U] |= std::uint64_t{1} << (other % 64U);
  }
  std::int64_t edges() const;

  /// By the least approximate fill, after Rothberg and Eisenstat (1998). It uses the edges up.
  void order(CountedOrder& result);

 private:
  template <class Words>
  void eliminate(Words words, CountedOrder& result);

  Index inside_ = 0;
  std::size_t words_ = 0;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint32_t> keys_;  // A vertex's score, above its number.
};

}  // namespace convoy::solver
