#include "ordering/small_graph.hpp"

#include <bit>
#include <limits>

#include "common/wide_registers.hpp"

namespace convoy::solver {
namespace {

constexpr std::uint32_t gone = std::numeric_limits<std::uint32_t>::max();
constexpr Index keys_per_vector = 8;

/// The pairs among its neighbours, less those known to be joined.
std::uint32_t key_of(Index vertex, int degree, int in_clique) {
  return static_cast<std::uint32_t>(degree * (degree - 1) - in_clique * (in_clique - 1)) *
             SmallGraph::max_inside +
         vertex;
}

}  // namespace

void SmallGraph::clear(Index inside, Index size) {
  inside_ = inside;
  words_ = (size + 63) / 64;
  bits_.assign(inside * words_, 0);
}

std::int64_t SmallGraph::edges() const {
  std::int64_t count = 0;
  in_wide_registers([&] {
    for (const std::uint64_t word : bits_) count += std::popcount(word);
  });
  return count;
}

/// While it runs, a vertex is among its own neighbours.
template <class Words>
void SmallGraph::eliminate(Words words, CountedOrder& result) {
  const Index inside = inside_;
  const std::size_t inside_words = (inside + 63) / 64;
  std::uint64_t* const bits = bits_.data();
  std::uint32_t* const keys = keys_.data();
  const std::size_t key_count = keys_.size();
  const auto degree_of = [&](Index vertex) {
    int degree = -1;
    for (std::size_t word = 0; word < words; ++word)
      degree += std::popcount(bits[vertex * words + word]);
    return degree;
  };
  for (Index vertex = 0; vertex < inside; ++vertex) {
    add_neighbour(vertex, vertex);
    keys[vertex] = key_of(vertex, degree_of(vertex), 0);
  }
  for (Index& pivot : result.order) {
    std::uint32_t least = gone;
    for (std::size_t at = 0; at < key_count; ++at) least = std::min(least, keys[at]);
    pivot = static_cast<Index>(least % max_inside);
    keys[pivot] = gone;
    const int degree = degree_of(pivot);
    result.below += degree;
    result.lu_flops += degree * (2.0 * degree + 1);
    const std::uint64_t* const clique = bits + pivot * words;
    for (std::size_t part = 0; part < inside_words; ++part) {
      for (std::uint64_t left = clique[part]; left != 0; left &= left - 1) {
        const auto vertex = static_cast<Index>(64 * part + std::countr_zero(left));
        if (vertex >= inside) break;
        if (vertex == pivot) continue;
        std::uint64_t* const row = bits + vertex * words;
        int count = -2;
        for (std::size_t word = 0; word < words; ++word)
          count += std::popcount(row[word] |= clique[word]);
        row[pivot / 64U] ^= std::uint64_t{1} << (pivot % 64U);
        keys[vertex] = key_of(vertex, count, degree - 1);
      }
    }
  }
}

void SmallGraph::order(CountedOrder& result) {
  result.order.resize(inside_);
  result.below = result.lu_flops = 0;
  keys_.assign((inside_ + keys_per_vector - 1UL) / keys_per_vector * keys_per_vector, gone);
  in_wide_registers([&] {
    if (words_ == 1) return eliminate(std::integral_constant<std::size_t, 1>{}, result);
    if (words_ == 2) return eliminate(std::integral_constant<std::size_t, 2>{}, result);
    eliminate(words_, result);
  });
}

}  // namespace convoy::solver
