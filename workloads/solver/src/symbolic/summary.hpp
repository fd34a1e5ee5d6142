#pragma once

#include "symbolic/analysis.hpp"

namespace convoy::solver {

struct Numbers {
  std::int64_t matrix_entries;
  bool is_complex;
  bool has_single_factors;
  bool has_gpu;
};

/// Of some fronts, whatever the number type.
struct FactorSizes {
  double fronts = 0;
  double nonzeros = 0;
  double flops = 0;
  double peak_elements = 0;  // Of factors and Schur complements.
  double more_on_gpu = 0;    // Elements of Schur complements.
  double entries = 0;        // Of the matrix, in those fronts.
  double unknowns = 0;
  double table_bytes = 0;

  void add(const FactorSizes& other);
};

FactorSizes sizes_of(const Analysis& analysis);

/// All that is known before factorizing.
FactorSummary summarize(const Slots& slots, const FactorSizes& all, const FactorSizes& own,
                        Numbers numbers);

}  // namespace convoy::solver
