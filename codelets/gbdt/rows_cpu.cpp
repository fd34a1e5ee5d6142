#include <algorithm>
#include <stdexcept>
#include <vector>

#include "cloned.hpp"
#include "gbdt/row_kinds.hpp"

namespace convoy::gbdt {
namespace {

/// Calls `fill(row, its gradients)`, and sums the magnitudes while they are in the cache.
template <class Fill>
void fill_strips(Gradient* gradients, float* magnitudes, RowSpan rows, int width, Fill fill) {
  for (int index = 0; index < rows.strips(); ++index) {
    const RowSpan part = rows.strip_at(index);
    float* __restrict sums = magnitudes + part.first / strip * width;
    std::fill_n(sums, width, 0);
    for (int first = part.first; first < part.end(); first += 8) {
      const int end = std::min(first + 8, part.end());
      for (int row = first; row < end; ++row) fill(row, &gradients[row * width].real);
      for (int row = first; row < end; ++row) {
        const Gradient* filled = gradients + row * width;
        if (width == 4) {
          for (int k = 0; k < 4; ++k) sums[k] += std::fabs(filled[k].real);
        } else {
          for (int k = 0; k < width / lanes * lanes; ++k) sums[k] += std::fabs(filled[k].real);
        }
      }
    }
  }
}

CONVOY_CLONED void differentiate(const float* scores, const float* targets, const float* parameters,
                                 const float* weights, Gradient* gradients, float* magnitudes,
                                 RowSpan rows, Columns given, Loss loss) {
  const auto fill_all = [&](Columns columns) {
    const int in_row = targets_in_row(loss, columns.outputs);
    fill_strips(gradients, magnitudes, rows, columns.width(), [&](int row, float* out) {
      fill_gradients(loss, columns, scores + row * columns.outputs, targets + row * in_row,
                     parameters, weights[row], out);
    });
  };
  if (given.outputs > 1 || !given.shares_hessian) return fill_all(given);
  if (loss != Loss::logistic) return fill_all({1, true});  // With constants, the loops vanish.
  // One label's vectors go across rows, which here stand in for outputs of weight 1.
  float wide[2 * strip + 2 * lanes];
  fill_strips(gradients, magnitudes, rows, 4, [&](int row, float* out) {
    const int at = (row - rows.first) % strip;
    const int count = std::min(strip, rows.end() - (row - at));
    if (at == 0)
      fill_gradients(loss, {count, false}, scores + row, targets + row, nullptr, 1, wide);
    out[0] = weights[row] * wide[at];
    out[1] = weights[row] * wide[count + at];
    out[2] = 1;
    out[3] = 0;
  });
}

CONVOY_CLONED void project(const Gradient* gradients, const float* matrix, Gradient* sketch,
                           float* magnitudes, RowSpan rows, Columns from, Columns to) {
  fill_strips(sketch, magnitudes, rows, to.width(), [&](int row, float* out) {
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
  });
}

CONVOY_CLONED void round_rows(const float* __restrict per_unit, Gradient* __restrict gradients,
                              RowSpan rows, int width, std::uint64_t seed) {
  const auto round_all = [&](int columns) {
    for (int row = rows.first; row < rows.end(); ++row) {
      const float chance = uniform(seed, row);
      Gradient* own = gradients + row * columns;
      for (int k = 0; k < columns; ++k)
        own[k].rounded = Round::rounded(own[k].real * per_unit[k], chance);
    }
  };
  width == 4 ? round_all(4) : round_all(width / lanes * lanes);
}

void add_values(const float* __restrict leaf, float* __restrict scores, int outputs) {
  if (outputs == 1) {
    scores[0] += leaf[0];
    return;
  }
  for (int k = 0; k < outputs; ++k) scores[k] += leaf[k];
}

CONVOY_CLONED void add_leaves(const float* leaves, std::int32_t* nodes, float* scores, RowSpan rows,
                              int outputs) {
  for (int row = rows.first; row < rows.end(); ++row)
    add_values(leaves + nodes[row] * outputs, scores + row * outputs, outputs);
  std::fill_n(nodes + rows.first, rows.count, 0);
}

CONVOY_CLONED void sum_losses(const float* scores, const float* targets, const float* parameters,
                              const float* weights, double* __restrict sums, RowSpan rows,
                              int outputs, Loss loss) {
  const int in_row = targets_in_row(loss, outputs);
  std::fill_n(sums, in_row, 0);
  for (int row = rows.first; row < rows.end(); ++row) {
    const float* own = scores + row * outputs;
    const float* wanted = targets + row * in_row;
    if (in_row == 1) {
      sums[0] += weights[row] * loss_of_row(loss, outputs, own, wanted[0], parameters[0]);
    } else if (loss == Loss::logistic) {
      for (int k = 0; k < in_row; ++k) sums[k] += weights[row] * logistic_loss(own[k], wanted[k]);
    } else if (loss == Loss::squared) {
      for (int k = 0; k < in_row; ++k) sums[k] += weights[row] * squared_loss(own[k], wanted[k]);
    } else {
      for (int k = 0; k < in_row; ++k)
        sums[k] += weights[row] * loss_of_target(loss, own[k], wanted[k], parameters[k]);
    }
  }
}

/// Many rows go down a tree together, so that no row waits for its own loads.
CONVOY_CLONED void predict(View<const ForestTree> trees, const ForestNode* nodes,
                           const std::uint32_t* sets, const float* leaves, const float* features,
                           int width, float* scores, int rows, int outputs) {
  constexpr int together = 32;
  for (int first = 0; first < rows; first += together) {
    const int count = std::min(together, rows - first);
    for (const ForestTree tree : trees) {
      int at[together];
      std::fill_n(at, together, tree.root);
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
  round_rows(per_unit.data(), gradients.data(), rows, columns.width(),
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
