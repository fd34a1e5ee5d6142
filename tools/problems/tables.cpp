#include "problems/tables.hpp"

#include <cmath>

#include "problems/graphs.hpp"

namespace convoy::problems {

RegressionTable::RegressionTable(int rows, int features, int its_outputs, RowRange wanted)
    : columns(features), targets(1UL * rows * its_outputs), outputs(its_outputs) {
  constexpr int hidden = 8;
  const auto feature = [&](int index) {
    return signed_noise(rows, (1ULL + index % features) << 32U);
  };
  for (int index = wanted.begin; index < wanted.end; ++index) columns[index] = feature(index);
  const std::vector<float> mixtures = signed_noise(1UL * hidden * outputs, 0);
  for (int function = 0; function < hidden; ++function) {
    const std::vector<float> a = feature(11 * function);
    const std::vector<float> b = feature(11 * function + 4);
    const std::vector<float> c = feature(11 * function + 7);
    for (std::size_t row = 0; row < a.size(); ++row) {
      const double value = std::sin(2 * a[row]) + b[row] * c[row] + (b[row] > 0.3 ? 0.5 : 0);
      for (int k = 0; k < outputs; ++k)
        targets[row * outputs + k] += mixtures[function * outputs + k] * value;
    }
  }
  for (std::size_t first = 0; first < targets.size(); first += outputs) {
    const std::vector<float> noise = signed_noise(outputs, (1ULL << 60U) + first);
    for (int k = 0; k < outputs; ++k) targets[first + k] += noise[k];
  }
}

Examples RegressionTable::examples(RowRange rows) const {
  const std::size_t count = rows.end - rows.begin;
  Examples part{{rows.end - rows.begin},
                std::span(targets).subspan(1UL * rows.begin * outputs, count * outputs)};
  for (const std::vector<float>& column : columns)
    part.features.columns.push_back({column.empty() ? nullptr : &column[rows.begin]});
  return part;
}

}  // namespace convoy::problems
