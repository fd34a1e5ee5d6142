#include "factors.hpp"

#include <algorithm>
#include <cmath>

#include "dense/cpu.hpp"
#include "factor_graph.hpp"
#include "solve_graph.hpp"

namespace convoy::solver {

Factors::Factors(Runtime& runtime, const Analysis& analysis)
    : runtime_(runtime),
      analysis_(analysis),
      data_(runtime, analysis),
      factorization_(runtime.record([this] { submit_factorization(runtime_, analysis_, data_); })) {
}

std::int64_t Factors::compute(std::span<const double> values) {
  for (Index list = 0; list < analysis_.entries.size(); ++list) {
    runtime_.modify(data_.entries[list], [&](View<frontal::Entry> entries) {
      std::ranges::transform(
          analysis_.entries[list], entries.begin(), [&](const Analysis::Source& source) {
            return frontal::Entry{source.row, source.col,
                                  std::ldexp(values[source.value_index], source.exponent)};
          });
    });
  }
  const dense::cpu::SerialBlas serial_blas;
  runtime_.run(factorization_);
  runtime_.wait();

  std::int64_t raised = 0;
  for (std::size_t panel = 0; panel < data_.pivots.size(); ++panel) {
    runtime_.inspect(data_.pivots[panel],
                     [&](View<const int> pivots) { raised += pivots[pivots.size() - 1]; });
  }
  return raised;
}

void Factors::apply(std::span<double> vector) {
  if (!substitutions_) {
    substitutions_ = runtime_.record([this] { submit_substitutions(runtime_, analysis_, data_); });
  }
  const FrontTree& tree = analysis_.tree;
  for (Index front = 0; front < tree.size(); ++front) {
    runtime_.modify(data_.unknowns[front], [&](View<double> b) {
      for (Index i = 0; i < b.size(); ++i) {
        const Index row = analysis_.row_at[tree.first_pivot[front] + i];
        b[i] = std::ldexp(vector[row], analysis_.matching.row_exponents[row]);
      }
    });
  }
  const dense::cpu::SerialBlas serial_blas;
  runtime_.run(*substitutions_);
  runtime_.wait();
  for (Index front = 0; front < tree.size(); ++front) {
    runtime_.inspect(data_.unknowns[front], [&](View<const double> x) {
      for (Index i = 0; i < x.size(); ++i) {
        const Index col = tree.vertex_at[tree.first_pivot[front] + i];
        vector[col] = std::ldexp(x[i], analysis_.matching.col_exponents[col]);
      }
    });
  }
}

}  // namespace convoy::solver
