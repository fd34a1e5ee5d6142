#include <algorithm>
#include <bit>
#include <stdexcept>
#include <vector>

#include "cloned.hpp"
#include "gbdt/row_kinds.hpp"
#include "gbdt/vectors.hpp"

namespace convoy::gbdt {
namespace {

/// Rows that go through one step after another together, so that no step waits for the last.
constexpr int together = 16;

/// Calls `step(k)` for each k below `count`, in whole vectors, of which the last may overlap the
/// one before. So a step must not read what steps write.
template <class Step>
void in_vectors(int count, Step step) {
  if (count < lanes) {
    for (int k = 0; k < count; ++k) step(k);
    return;
  }
  for (int done = 0; done < count; done += lanes) {
    const std::ptrdiff_t first = std::min(done, count - lanes);
#pragma GCC ivdep
#pragma GCC unroll 1
    for (std::ptrdiff_t lane = 0; lane < lanes; ++lane) step(first + lane);
  }
}

float largest_in(const float* values, int count) {
  if (count < lanes) return largest_of(values, count);
  Reals top = load(values + count - lanes);
  for (int first = 0; first + lanes < count; first += lanes) {
    const Reals next = load(values + first);
    top = next > top ? next : top;
  }
  float largest = top[0];
  for (int lane = 1; lane < lanes; ++lane) largest = top[lane] > largest ? top[lane] : largest;
  return largest;
}

/// As `sum_by_lanes`.
float sum_of(const float* values, int count) {
  Reals sums{};
  int first = 0;
  for (; first + lanes <= count; first += lanes) sums += load(values + first);
  float sum = sum_of_lanes(sums);
  for (; first < count; ++first) sum += values[first];
  return sum;
}

/// Adds those of some rows to each column's sum, in the rows' order.
void add_magnitudes(const float* values, int rows, int width, float* sums) {
  if (width == 4) {
    auto own = load<FourReals>(sums);
    for (int row = 0; row < rows; ++row) own += magnitudes_of(load<FourReals>(values + 4 * row));
    store(own, sums);
    return;
  }
  for (int first = 0; first < width; first += lanes) {
    Reals own = load(sums + first);
    for (int row = 0; row < rows; ++row) own += magnitudes_of(load(values + row * width + first));
    store(own, sums + first);
  }
}

/// Calls `fill(some rows, their gradients)`, and sums the magnitudes while they are in the cache.
template <class Fill>
void fill_strips(Gradient* gradients, float* magnitudes, RowSpan rows, int width, Fill fill) {
  for (int index = 0; index < rows.strips(); ++index) {
    const RowSpan part = rows.strip_at(index);
    float* const sums = magnitudes + part.first / strip * width;
    std::fill_n(sums, width, 0);
    const int at_once = width == 4 ? strip : together;
    for (int first = part.first; first < part.end(); first += at_once) {
      const int count = std::min(at_once, part.end() - first);
      float* const filled = &gradients[first * width].real;
      fill(RowSpan{first, count}, filled);
      add_magnitudes(filled, count, width, sums);
    }
  }
}

/// For some rows, e to each score less the row's largest, and their sum.
class Exponentials {
 public:
  explicit Exponentials(int outputs) : outputs_(outputs), values_(1UL * together * outputs) {}

  void take(const float* scores, int rows) {
    const int outputs = outputs_;
    float* __restrict const values = values_.data();
    for (int row = 0; row < rows; ++row) {
      const float* own = scores + row * outputs;
      const float top = largest[row] = largest_in(own, outputs);
      float* less = values + row * outputs;
      in_vectors(outputs, [&](std::ptrdiff_t k) { less[k] = own[k] - top; });
    }
    for (int at = 0; at < rows * outputs; ++at) values[at] = exponential(values[at]);
    for (int row = 0; row < rows; ++row) sums[row] = sum_of(of(row), outputs);
  }
  const float* of(int row) const { return values_.data() + row * outputs_; }

  float largest[together] = {};
  float sums[together] = {};

 private:
  int outputs_;
  std::vector<float> values_;
};

/// As `fill_gradients` would, row by row.
void fill_softmax(Exponentials& powers, const float* scores, const float* labels,
                  const float* weights, int rows, Columns columns, float* gradients) {
  const int outputs = columns.outputs;
  const int width = columns.width();
  powers.take(scores, rows);
  for (int row = 0; row < rows; ++row) {
    float* const own = gradients + row * width;
    const float* const power = powers.of(row);
    const float inverse = 1 / powers.sums[row];
    const float weight = is_missing(labels[row]) ? 0 : weights[row];
    std::fill_n(own + width - lanes, lanes, 0);
    in_vectors(outputs, [&](std::ptrdiff_t k) {
      const float p = power[k] * inverse;
      own[k] = weight * p;
      own[outputs + k] = weight * (2 * p * (1 - p));
    });
    if (is_missing(labels[row])) continue;
    const auto label = static_cast<int>(labels[row]);
    own[label] = weight * (power[label] * inverse - 1);
  }
  for (int row = 0; row < rows; ++row) {
    float* const own = gradients + row * width;
    own[columns.weight()] = sum_of(own + outputs, outputs) / static_cast<float>(outputs);
    own[columns.count()] = 1;
  }
}

/// One output's vectors go across up to a strip of rows, which stand in for outputs of weight 1.
void fill_single(Loss loss, const float* scores, const float* targets,
                 const float* __restrict weights, int rows, float* __restrict gradients) {
  float wide[2 * strip + 2 * lanes];
  fill_gradients(loss, {rows, false}, scores, targets, nullptr, 1, wide);
  for (int row = 0; row < rows; ++row) {
    const FourReals own{wide[row], wide[rows + row], 0, 0};
    store(own * weights[row] + FourReals{0, 0, 1, 0}, gradients + 4 * row);
  }
}

CONVOY_CLONED void differentiate(const float* scores, const float* targets, const float* parameters,
                                 const float* weights, Gradient* gradients, float* magnitudes,
                                 RowSpan rows, Columns given, Loss loss) {
  const auto fill_rows = [&](Columns columns) {
    const int in_row = targets_in_row(loss, columns.outputs);
    fill_strips(gradients, magnitudes, rows, columns.width(), [&](RowSpan some, float* out) {
      for (int row = some.first; row < some.end(); ++row, out += columns.width())
        fill_gradients(loss, columns, scores + row * columns.outputs, targets + row * in_row,
                       parameters, weights[row], out);
    });
  };
  if (loss == Loss::softmax && !given.shares_hessian) {
    Exponentials powers(given.outputs);
    return fill_strips(gradients, magnitudes, rows, given.width(), [&](RowSpan some, float* out) {
      fill_softmax(powers, scores + some.first * given.outputs, targets + some.first,
                   weights + some.first, some.count, given, out);
    });
  }
  if (given.outputs > 1 || !given.shares_hessian) return fill_rows(given);
  // With constants, the loops vanish.
  if (loss != Loss::logistic && loss != Loss::squared) return fill_rows({1, true});
  fill_strips(gradients, magnitudes, rows, 4, [&](RowSpan some, float* out) {
    fill_single(loss == Loss::logistic ? Loss::logistic : Loss::squared, scores + some.first,
                targets + some.first, weights + some.first, some.count, out);
  });
}

CONVOY_CLONED void project(const Gradient* gradients, const float* matrix, Gradient* sketch,
                           float* magnitudes, RowSpan rows, Columns from, Columns to) {
  fill_strips(sketch, magnitudes, rows, to.width(), [&](RowSpan some, float* out) {
    for (int row = some.first; row < some.end(); ++row, out += to.width()) {
      const Gradient* full = gradients + row * from.width();
      for (int first = 0; first < to.width(); first += 4) {
        float sums[4] = {};
        for (int k = 0; k < from.outputs && first < to.outputs; ++k) {
          for (int j = 0; j < 4; ++j) sums[j] += full[k].real * matrix[k * to.width() + first + j];
        }
        std::copy_n(sums, 4, out + first);
      }
      out[to.weight()] = full[from.weight()].real;
      out[to.count()] = 1;
    }
  });
}

/// The elements are read and written as one type, or the loops would not be vectorised.
CONVOY_CLONED void round_rows(const float* __restrict per_unit, Sum* __restrict gradients,
                              RowSpan rows, int width, std::uint64_t seed) {
  for (int index = 0; index < rows.strips(); ++index) {
    const RowSpan part = rows.strip_at(index);
    float chances[strip];
    for (int at = 0; at < part.count; ++at) chances[at] = uniform(seed, part.first + at);
    const std::ptrdiff_t columns = width;
    Sum* own = gradients + part.first * columns;
    for (int at = 0; at < part.count; ++at, own += columns) {
      const auto round = [&](int count) {
#pragma GCC unroll 1
        for (int k = 0; k < count; ++k)
          own[k] = Round::rounded(std::bit_cast<float>(own[k]) * per_unit[k], chances[at]);
      };
      width == 4 ? round(4) : round(width / lanes * lanes);
    }
  }
}

void add_values(const float* __restrict leaf, float* __restrict scores, int outputs) {
  if (outputs == 1) {
    scores[0] += leaf[0];
    return;
  }
  for (int k = 0; k < outputs; ++k) scores[k] += leaf[k];
}

CONVOY_CLONED void add_leaves(const float* __restrict leaves, std::int32_t* nodes,
                              float* __restrict scores, RowSpan rows, int outputs) {
  if (outputs == 1) {
    for (int row = rows.first; row < rows.end(); ++row) scores[row] += leaves[nodes[row]];
  } else {
    for (int row = rows.first; row < rows.end(); ++row)
      add_values(leaves + nodes[row] * outputs, scores + row * outputs, outputs);
  }
  std::fill_n(nodes + rows.first, rows.count, 0);
}

/// Of one strip.
CONVOY_CLONED void sum_losses(const float* scores, const float* targets, const float* parameters,
                              const float* weights, double* __restrict sums, RowSpan rows,
                              int outputs, Loss loss) {
  const int in_row = targets_in_row(loss, outputs);
  std::fill_n(sums, in_row, 0);
  scores += rows.first * outputs;
  targets += rows.first * in_row;
  weights += rows.first;
  if (loss == Loss::softmax) {
    Exponentials powers(outputs);
    for (int row = 0; row < rows.count; ++row) {
      const int at = row % together;
      if (at == 0) powers.take(scores + row * outputs, std::min(together, rows.count - row));
      if (is_missing(targets[row])) continue;
      const float score = scores[row * outputs + static_cast<int>(targets[row])];
      sums[0] += weights[row] * (logarithm(powers.sums[at]) + (powers.largest[at] - score));
    }
    return;
  }
  // The terms come first, in a loop that is vectorised however few the outputs are.
  const int at_once = std::max(strip / outputs, 1);
  std::vector<double> all_terms(1UL * at_once * outputs);
  double* __restrict const terms = all_terms.data();
  for (int first = 0; first < rows.count; first += at_once) {
    const int count = std::min(at_once, rows.count - first) * outputs;
    if (loss == Loss::logistic) {
      for (int at = 0; at < count; ++at) terms[at] = logistic_loss(scores[at], targets[at]);
    } else if (loss == Loss::squared) {
      for (int at = 0; at < count; ++at) terms[at] = squared_loss(scores[at], targets[at]);
    } else {
      for (int at = 0; at < count; ++at)
        terms[at] = loss_of_target(loss, scores[at], targets[at], parameters[at % outputs]);
    }
    if (outputs == 1) {
      for (int at = 0; at < count; ++at) sums[0] += weights[first + at] * terms[at];
    } else {
      for (int row = 0; row * outputs < count; ++row) {
        for (int k = 0; k < outputs; ++k)
          sums[k] += weights[first + row] * terms[row * outputs + k];
      }
    }
    scores += count;
    targets += count;
  }
}

/// Many rows go down a tree together, so that no row waits for its own loads.
CONVOY_CLONED void predict(View<const ForestTree> trees, const ForestNode* nodes,
                           const std::uint32_t* sets, const float* leaves, const float* features,
                           int width, float* scores, int rows, int outputs) {
  constexpr int at_once = 2 * together;
  for (int first = 0; first < rows; first += at_once) {
    const int count = std::min(at_once, rows - first);
    for (const ForestTree tree : trees) {
      int at[at_once];
      std::fill_n(at, at_once, tree.root);
      for (int level = 0; level < tree.depth; ++level) {
        for (int i = 0; i < count; ++i)
          at[i] = nodes[at[i]].next(features + (first + i) * width, sets);
      }
      for (int i = 0; i < count; ++i)
        add_values(leaves + nodes[at[i]].detail, scores + (first + i) * outputs, outputs);
    }
  }
}

}  // namespace

void Differentiate::cpu(Read<float> scores, Read<float> targets, Read<float> parameters,
                        Read<float> weights, Disjoint<Gradient> gradients,
                        Disjoint<float> magnitudes, RowSpan rows, Columns columns, Loss loss) {
  differentiate(scores.data(), targets.data(), parameters.data(), weights.data(), gradients.data(),
                magnitudes.data(), rows, columns, loss);
}

void Project::cpu(Read<Gradient> gradients, Read<float> matrix, Disjoint<Gradient> sketch,
                  Disjoint<float> magnitudes, RowSpan rows, Columns from, Columns to) {
  project(gradients.data(), matrix.data(), sketch.data(), magnitudes.data(), rows, from, to);
}

void TallyMagnitudes::cpu(Read<float> magnitudes, ReadWrite<Tally> tallies, int width) {
  for (const float* next = magnitudes.begin(); next != magnitudes.end();) {
    for (int column = 0; column < width; ++column) {
      const Term term = term_of(*next++);
      tallies[term.place * width + column] += term.amount;
    }
  }
}

void ChooseUnits::cpu(ReadWrite<Tally> tallies, Write<float> units, Columns columns) {
  for (int column = 0; column < columns.width(); ++column) {
    units[column] = unit_of(tallies, column, columns);
    if (is_missing(units[column]))
      throw std::overflow_error(
          "the gradients are not finite; lower the learning rate, or the targets' or weights' "
          "size");
  }
  for (int output = 0; output < columns.padded_outputs(); ++output) derive(units, output, columns);
  std::ranges::fill(tallies, 0);
}

void Round::cpu(Read<float> units, Read<std::uint64_t> tree_seed, Disjoint<Gradient> gradients,
                RowSpan rows, Columns columns, int first_row) {
  std::vector<float> per_unit(columns.width());
  for (int k = 0; k < columns.width(); ++k) per_unit[k] = 1 / units[k];
  round_rows(per_unit.data(), &gradients.data()->rounded, rows, columns.width(),
             seed_of_block(tree_seed, first_row));
}

void WeighErrors::cpu(Read<float> scores, Read<float> targets, Read<Gradient> gradients,
                      Read<std::int32_t> nodes, Read<std::uint32_t> prefixes, Atomic<Sum> weights,
                      Weighing work) {
  for (int row = work.rows.first; row < work.rows.end(); ++row) {
    for (int output = 0; output < work.columns.outputs; ++output)
      weigh(scores.data(), targets.data(), gradients.data(), nodes.data(), prefixes.data(), weights,
            work, row, output);
  }
}

void AddLeaves::cpu(Read<float> leaves, Disjoint<std::int32_t> nodes, Disjoint<float> scores,
                    RowSpan rows, int outputs, int first_row) {
  add_leaves(leaves.data(), nodes.data() + first_row, scores.data(), rows, outputs);
}

void SumLosses::cpu(Read<float> scores, Read<float> targets, Read<float> parameters,
                    Read<float> weights, Disjoint<double> losses, RowSpan rows, int outputs,
                    Loss loss) {
  for (int index = 0; index < rows.strips(); ++index)
    sum_losses(scores.data(), targets.data(), parameters.data(), weights.data(),
               &losses[(rows.first / strip + index) * targets_in_row(loss, outputs)],
               rows.strip_at(index), outputs, loss);
}

void Predict::cpu(Read<ForestTree> trees, Read<ForestNode> nodes, Read<std::uint32_t> sets,
                  Read<float> leaves, Read<float> features, ReadWrite<float> scores, int outputs) {
  const int rows = scores.size() / outputs;
  predict(trees, nodes.data(), sets.data(), leaves.data(), features.data(), features.size() / rows,
          scores.data(), rows, outputs);
}

}  // namespace convoy::gbdt
