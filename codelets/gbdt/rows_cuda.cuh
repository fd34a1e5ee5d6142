// A thread block takes a strip of rows.
#pragma once

#include "gbdt/row_kinds.hpp"

namespace convoy::gbdt {

CONVOY_DEVICE inline void sum_magnitudes(Block block, View<const Gradient> gradients,
                                         View<float> magnitudes, RowSpan rows, int width) {
  block.sync();
  for (const int column : block.split(width)) {
    constexpr int ahead = 16;  // Loads in flight.
    float sum = 0;
    for (int first = rows.first; first < rows.end(); first += ahead) {
      float values[ahead];
      CONVOY_UNROLL
      for (int i = 0; i < ahead; ++i)
        values[i] = first + i < rows.end() ? gradients[(first + i) * width + column].real : 0;
      CONVOY_UNROLL
      for (const float value : values) sum += std::fabs(value);
    }
    magnitudes[rows.first / strip * width + column] = sum;
  }
}

CONVOY_DEVICE void Differentiate::cuda(Block block, Read<float> scores, Read<float> targets,
                                       Read<float> parameters, Read<float> weights,
                                       Disjoint<Gradient> gradients, Disjoint<float> magnitudes,
                                       RowSpan rows, Columns columns, Loss loss) {
  const RowSpan own = rows.strip_at(block.index());
  if (const int row = own.first + block.thread(); row < own.end()) {
    fill_gradients(loss, columns, &scores[row * columns.outputs],
                   &targets[row * targets_in_row(loss, columns.outputs)], parameters.data(),
                   weights[row], &gradients[row * columns.width()].real);
  }
  sum_magnitudes(block, gradients, magnitudes, own, columns.width());
}

CONVOY_DEVICE void Project::cuda(Block block, Read<Gradient> gradients, Read<float> matrix,
                                 Disjoint<Gradient> sketch, Disjoint<float> magnitudes,
                                 RowSpan rows, Columns from, Columns to) {
  const RowSpan own = rows.strip_at(block.index());
  for (const int at : block.split(own.count * to.width())) {
    const int first = (own.first + at / to.width()) * from.width();
    const int column = at % to.width();
    float sum = column == to.count()    ? 1
                : column == to.weight() ? gradients[first + from.weight()].real
                                        : 0;
    for (int k = 0; k < from.outputs && column < to.outputs; ++k)
      sum += gradients[first + k].real * matrix[k * to.width() + column];
    sketch[own.first * to.width() + at].real = sum;
  }
  sum_magnitudes(block, sketch, magnitudes, own, to.width());
}

CONVOY_DEVICE void TallyMagnitudes::cuda(Block block, Read<float> magnitudes,
                                         ReadWrite<Tally> tallies, int width) {
  // A thread keeps to one column while it can, whose magnitudes mostly go to one tally.
  const int all = block.count() * threads;
  const int step = all >= width ? all / width * width : all;
  const int first = block.index() * threads + block.thread();
  Term run{0, 0};
  const auto flush = [&] {
    if (run.amount != 0) block.atomic_add(tallies[run.place], run.amount);
    run.amount = 0;
  };
  for (const int at : Block::Strided{first, step, first < step ? magnitudes.size() : 0}) {
    const Term term = term_of(magnitudes[at]);
    const int place = term.place * width + at % width;
    if (place != run.place) flush();
    run = {place, run.amount + term.amount};
  }
  flush();
}

CONVOY_DEVICE void ChooseUnits::cuda(Block block, ReadWrite<Tally> tallies, Write<float> units,
                                     Columns columns) {
  for (const int column : block.split(columns.width())) {
    units[column] = unit_of(tallies, column, columns);
    if (is_missing(units[column])) block.fail(1);
  }
  block.sync();
  for (const int output : block.split(columns.padded_outputs())) derive(units, output, columns);
  for (const int at : block.split(tallies.size())) tallies[at] = 0;
}

CONVOY_DEVICE void Round::cuda(Block block, Read<float> units, Read<std::uint64_t> tree_seed,
                               Disjoint<Gradient> gradients, RowSpan rows, Columns columns,
                               int first_row) {
  const RowSpan own = rows.strip_at(block.index());
  const int width = columns.width();
  const std::uint64_t seed = seed_of_block(tree_seed, first_row);
  for (const int at : block.split(own.count * width)) {
    Gradient& gradient = gradients[own.first * width + at];
    gradient.rounded =
        rounded(gradient.real * (1 / units[at % width]), uniform(seed, own.first + at / width));
  }
}

CONVOY_DEVICE void WeighErrors::cuda(Block block, Read<float> scores, Read<float> targets,
                                     Read<Gradient> gradients, Read<std::int32_t> nodes,
                                     Read<std::uint32_t> prefixes, Atomic<Sum> weights,
                                     Weighing work) {
  const RowSpan own = work.rows.strip_at(block.index());
  const int outputs = work.columns.outputs;
  for (const int at : block.split(own.count * outputs))
    weigh(scores.data(), targets.data(), gradients.data(), nodes.data(), prefixes.data(), weights,
          work, own.first + at / outputs, at % outputs);
}

CONVOY_DEVICE void AddLeaves::cuda(Block block, Read<float> leaves, Disjoint<std::int32_t> nodes,
                                   Disjoint<float> scores, RowSpan rows, int outputs,
                                   int first_row) {
  const RowSpan own = rows.strip_at(block.index());
  for (const int at : block.split(own.count * outputs))
    scores[own.first * outputs + at] +=
        leaves[nodes[first_row + own.first + at / outputs] * outputs + at % outputs];
  block.sync();
  if (block.thread() < own.count) nodes[first_row + own.first + block.thread()] = 0;
}

CONVOY_DEVICE void SumLosses::cuda(Block block, Read<float> scores, Read<float> targets,
                                   Read<float> parameters, Read<float> weights,
                                   Disjoint<double> losses, RowSpan rows, int outputs, Loss loss) {
  auto& terms = block.shared<double[strip]>();
  const RowSpan own = rows.strip_at(block.index());
  const int in_row = targets_in_row(loss, outputs);
  double* sums = &losses[own.first / strip * in_row];
  for (const int k : block.split(in_row)) sums[k] = 0;
  // The threads make a run of terms, and then each target's are added in the rows' order.
  for (int start = 0; start < own.count * in_row; start += strip) {
    const int count = own.count * in_row - start < strip ? own.count * in_row - start : strip;
    if (const int at = own.first * in_row + start + block.thread(); block.thread() < count)
      terms[block.thread()] = weights[at / in_row] *
                              loss_of_row(loss, outputs, &scores[in_row == 1 ? at * outputs : at],
                                          targets[at], parameters[at % in_row]);
    block.sync();
    if (block.thread() < in_row && block.thread() < count) {
      double& total = sums[(start + block.thread()) % in_row];
      double sum = total;
      for (int at = block.thread(); at < count; at += in_row) sum += terms[at];
      total = sum;
    }
    block.sync();
  }
}

CONVOY_DEVICE void Predict::cuda(Block block, Read<ForestTree> trees, Read<ForestNode> nodes,
                                 Read<std::uint32_t> sets, Read<float> leaves, Read<float> features,
                                 ReadWrite<float> scores, int outputs) {
  auto& reached = block.shared<std::int32_t[strip]>();
  const int rows = scores.size() / outputs;
  const RowSpan own = RowSpan{0, rows}.strip_at(block.index());
  for (const ForestTree tree : trees) {
    if (block.thread() < own.count) {
      // Trees without splits have no features.
      const float* row = features.data() + (own.first + block.thread()) * (features.size() / rows);
      int at = tree.root;
      for (int level = 0; level < tree.depth; ++level) at = nodes[at].next(row, sets.data());
      reached[block.thread()] = nodes[at].detail;
    }
    block.sync();
    for (const int at : block.split(own.count * outputs))
      scores[own.first * outputs + at] += leaves[reached[at / outputs] + at % outputs];
    block.sync();
  }
}

}  // namespace convoy::gbdt
