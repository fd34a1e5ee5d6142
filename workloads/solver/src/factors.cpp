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

template <class T, class Fill>
void Factors::fill_own(const Collection<T>& pieces, Fill fill) {
  runtime_.locally([&] {
    for (Index index = 0; index < static_cast<Index>(pieces.size()); ++index) {
      if (runtime_.owner(pieces[index]) != runtime_.rank()) continue;
      runtime_.modify(pieces[index], [&](View<T> view) { fill(index, view); });
    }
  });
}

void Factors::run(const Graph& graph) {
  const dense::cpu::SerialBlas serial_blas;
  runtime_.run(graph);
  runtime_.wait();
}

std::int64_t Factors::compute(std::span<const double> values) {
  fill_own(data_.entries, [&](Index list, View<frontal::Entry> entries) {
    std::ranges::transform(
        analysis_.entries[list], entries.begin(), [&](const Analysis::Source& source) {
          return frontal::Entry{source.row, source.col,
                                std::ldexp(values[source.value_index], source.exponent)};
        });
  });
  run(factorization_);

  // Each panel's count follows its pivots.
  const std::vector<int> pivots = runtime_.gather(data_.pivots);
  std::int64_t raised = 0;
  std::int64_t end = 0;
  for (std::size_t panel = 0; panel < data_.pivots.size(); ++panel) {
    end += runtime_.shape(data_.pivots[panel]).rows;
    raised += pivots[end - 1];
  }
  return raised;
}

void Factors::apply(std::span<double> vector) {
  if (!substitutions_) {
    substitutions_ = runtime_.record([this] { submit_substitutions(runtime_, analysis_, data_); });
  }
  const FrontTree& tree = analysis_.tree;
  fill_own(data_.unknowns, [&](Index front, View<double> b) {
    for (Index i = 0; i < b.size(); ++i) {
      const Index row = analysis_.row_at[tree.first_pivot[front] + i];
      b[i] = std::ldexp(vector[row], analysis_.matching.row_exponents[row]);
    }
  });
  run(substitutions_.value());  // NOLINT(bugprone-unchecked-optional-access): set above
  const std::vector<double> x = runtime_.gather(data_.unknowns);
  for (std::size_t position = 0; position < x.size(); ++position) {
    const Index col = tree.vertex_at[position];
    vector[col] = std::ldexp(x[position], analysis_.matching.col_exponents[col]);
  }
}

}  // namespace convoy::solver
