// The numeric LU factors, and the recorded graphs that make and apply them.
#pragma once

#include <optional>
#include <span>

#include "front_data.hpp"

namespace convoy::solver {

class Factors {
 public:
  Factors(Runtime& runtime, const Analysis& analysis);

  /// Takes the analyzed matrix's values, in canonical order. Returns the number of raised pivots.
  std::int64_t compute(std::span<const double> values);
  /// Replaces b with the factors' answer to A·x = b.
  void apply(std::span<double> vector);

 private:
  template <class T, class Fill>
  void fill_own(const Collection<T>& pieces, Fill fill);
  void run(const Graph& graph);

  Runtime& runtime_;
  const Analysis& analysis_;
  FrontData data_;
  Graph factorization_;
  std::optional<Graph> substitutions_;
};

}  // namespace convoy::solver
