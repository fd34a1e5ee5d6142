// The tasks that go through rows: gradients, their rounding, scores and losses.
//
// Gradients are made as floats, and rounded where they lie. A piece of scores, targets or gradients
// has a block of rows. Spans count from their block's first row, and start on a strip.
#pragma once

#include "convoy/atomic.hpp"
#include "convoy/kind.hpp"
#include "gbdt/losses.hpp"

namespace convoy::gbdt {

/// One element of a piece of gradients.
union Gradient {
  float real;
  Sum rounded;
};

struct RowKind {
  static constexpr int threads = strip;
};

/// Also sums each strip's magnitudes, column by column.
struct Differentiate : RowKind {
  static constexpr const char* name = "gbdt_differentiate";

  static int blocks(Read<float>, Read<float>, Read<float>, Read<float>, Disjoint<Gradient>,
                    Disjoint<float>, RowSpan rows, Columns, Loss) {
    return rows.strips();
  }
  static Cost cost(Read<float>, Read<float>, Read<float>, Read<float>, Disjoint<Gradient>,
                   Disjoint<float>, RowSpan rows, Columns columns, Loss) {
    return {0, (100 + 12.0 * columns.width()) * rows.count};
  }
  static CudaCost cuda_cost(Read<float>, Read<float>, Read<float>, Read<float>, Disjoint<Gradient>,
                            Disjoint<float>, RowSpan rows, Columns columns, Loss loss) {
    const int read = columns.outputs + targets_in_row(loss, columns.outputs) + 1;
    return {0, 4.0 * (read + columns.width()) * rows.count};
  }
  static void cpu(Read<float> scores, Read<float> targets, Read<float> parameters,
                  Read<float> weights, Disjoint<Gradient> gradients, Disjoint<float> magnitudes,
                  RowSpan rows, Columns columns, Loss loss);
  CONVOY_DEVICE static void cuda(Block block, Read<float> scores, Read<float> targets,
                                 Read<float> parameters, Read<float> weights,
                                 Disjoint<Gradient> gradients, Disjoint<float> magnitudes,
                                 RowSpan rows, Columns columns, Loss loss);
};

/// A sketch: the gradients times a random matrix, which has a row of the sketch's width for each
/// output.
struct Project : RowKind {
  static constexpr const char* name = "gbdt_project";

  static int blocks(Read<Gradient>, Read<float>, Disjoint<Gradient>, Disjoint<float>, RowSpan rows,
                    Columns, Columns) {
    return rows.strips();
  }
  static Cost cost(Read<Gradient>, Read<float>, Disjoint<Gradient>, Disjoint<float>, RowSpan rows,
                   Columns from, Columns to) {
    return {4.0 * rows.count * from.outputs * to.width(), 4.0 * rows.count * from.outputs};
  }
  static void cpu(Read<Gradient> gradients, Read<float> matrix, Disjoint<Gradient> sketch,
                  Disjoint<float> magnitudes, RowSpan rows, Columns from, Columns to);
  CONVOY_DEVICE static void cuda(Block block, Read<Gradient> gradients, Read<float> matrix,
                                 Disjoint<Gradient> sketch, Disjoint<float> magnitudes,
                                 RowSpan rows, Columns from, Columns to);
};

using Tally = unsigned long long;  // As CUDA's atomics spell it.

/// Adds up each column's magnitudes without rounding, so that ranks may add theirs in any order. A
/// column has a tally for each 16 exponents, which holds 2^24 floats.
struct TallyMagnitudes : RowKind {
  static constexpr const char* name = "gbdt_tally_magnitudes";
  static constexpr int per_column = 16;

  struct Term {
    int place;
    Tally amount;
  };
  CONVOY_HOST_DEVICE static Term term_of(float magnitude) {
    std::uint32_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    const std::uint32_t stored = bits >> 23U & 255U;
    const std::uint32_t exponent = stored > 0 ? stored : 1;
    const Tally digits = (bits & 0x7fffffU) | (stored > 0 ? 0x800000U : 0);
    return {static_cast<int>(exponent / 16), digits << exponent % 16};
  }
  /// What was not finite counts as 2^128 or more.
  CONVOY_HOST_DEVICE static double sum_of(View<const Tally> tallies, int column, int width) {
    double sum = 0;
    for (int place = per_column - 1; place >= 0; --place)
      sum = sum * 0x1p16 + static_cast<double>(tallies[place * width + column]);
    return sum * 0x1p-150;
  }
  static int blocks(Read<float> magnitudes, ReadWrite<Tally>, int) {
    return 1 + magnitudes.size() / (16 * strip);
  }
  static void cpu(Read<float> magnitudes, ReadWrite<Tally> tallies, int width);
  CONVOY_DEVICE static void cuda(Block block, Read<float> magnitudes, ReadWrite<Tally> tallies,
                                 int width);
};

/// Gives each column the power of two in which its magnitudes add up to less than 2^30, and clears
/// the tallies. Fails where they are not finite.
struct ChooseUnits : RowKind {
  static constexpr const char* name = "gbdt_choose_units";

  CONVOY_HOST_DEVICE static float unit_of(View<const Tally> tallies, int column, Columns columns) {
    const double sum = TallyMagnitudes::sum_of(tallies, column, columns.width());
    if (!(sum < 1e38)) return NAN;
    int twos = 0;
    std::frexp(sum, &twos);
    return column == columns.count() ? 1
                                     : std::ldexp(1.F, sum == 0 || twos < -90 ? -120 : twos - 30);
  }
  /// For one padded output, once the columns have their units.
  CONVOY_HOST_DEVICE static void derive(View<float> units, int output, Columns columns) {
    const float top = largest_of(units.data(), columns.outputs) * 0x1p30F;
    const bool is_real = output < columns.outputs;
    units[columns.relative_units() + output] = is_real ? units[output] / top : 0;
    units[columns.hessian_units() + output] = is_real ? units[columns.hessian(output)] : 0;
    if (output == 0) units[columns.top_unit()] = top;
  }
  static void cpu(ReadWrite<Tally> tallies, Write<float> units, Columns columns);
  CONVOY_DEVICE static void cuda(Block block, ReadWrite<Tally> tallies, Write<float> units,
                                 Columns columns);
};

/// Up or down at random, so that small gradients keep their mean. `first_row` is the block's, among
/// the rows of all ranks.
struct Round : RowKind {
  static constexpr const char* name = "gbdt_round";

  CONVOY_HOST_DEVICE static Sum rounded(float units, float chance) {
    const auto whole = static_cast<Sum>(units);
    const float rest = units - static_cast<float>(whole);
    return whole + (rest > chance ? 1 : 0) - (-rest > chance ? 1 : 0);
  }
  CONVOY_HOST_DEVICE static std::uint64_t seed_of_block(View<const std::uint64_t> tree_seed,
                                                        int first_row) {
    return skip_ahead(seed_for(Draw::gradients, tree_seed[0]), first_row);
  }
  static int blocks(Read<float>, Read<std::uint64_t>, Disjoint<Gradient>, RowSpan rows, Columns,
                    int) {
    return rows.strips();
  }
  static Cost cost(Read<float>, Read<std::uint64_t>, Disjoint<Gradient>, RowSpan rows,
                   Columns columns, int) {
    return {0, (30 + 8.0 * columns.width()) * rows.count};
  }
  static void cpu(Read<float> units, Read<std::uint64_t> tree_seed, Disjoint<Gradient> gradients,
                  RowSpan rows, Columns columns, int first_row);
  CONVOY_DEVICE static void cuda(Block block, Read<float> units, Read<std::uint64_t> tree_seed,
                                 Disjoint<Gradient> gradients, RowSpan rows, Columns columns,
                                 int first_row);
};

/// One digit of keys that rise with the numbers that they stand for.
struct Digit {
  int shift;
  int bits;

  CONVOY_HOST_DEVICE static std::uint32_t key_of(float value) {
    std::uint32_t word = 0;
    memcpy(&word, &value, sizeof word);
    return word ^ (word >> 31U != 0 ? ~0U : 1U << 31U);
  }
  CONVOY_HOST_DEVICE static float value_of(std::uint32_t key) {
    key ^= key >> 31U != 0 ? 1U << 31U : ~0U;
    float value = 0;
    memcpy(&value, &key, sizeof value);
    return value;
  }
  /// -1 if the key's higher digits are not those of `prefix`.
  CONVOY_HOST_DEVICE int of(std::uint32_t key, std::uint32_t prefix) const {
    const std::uint32_t rest = (key ^ prefix) >> shift;
    return rest >> bits == 0 ? static_cast<int>(rest) : -1;
  }
};

struct Weighing {
  RowSpan rows;
  Columns columns;
  std::int32_t first_row;  // As in AddLeaves.
  Digit digit;
};

/// A step in the search for a quantile of each node's errors in each output. Among the errors whose
/// keys begin with that node and output's prefix, it adds up the rounded weights of each digit.
struct WeighErrors : RowKind {
  static constexpr const char* name = "gbdt_weigh_errors";

  CONVOY_HOST_DEVICE static void weigh(const float* scores, const float* targets,
                                       const Gradient* gradients, const std::int32_t* nodes,
                                       const std::uint32_t* prefixes, Atomic<Sum> weights,
                                       const Weighing& work, int row, int output) {
    const int at = row * work.columns.outputs + output;
    const int search = nodes[work.first_row + row] * work.columns.outputs + output;
    const int digit = work.digit.of(Digit::key_of(targets[at] - scores[at]), prefixes[search]);
    if (digit < 0) return;
    const Sum weight = gradients[row * work.columns.width() + work.columns.hessian(output)].rounded;
    if (weight != 0) weights.add((search << work.digit.bits) + digit, weight);
  }
  static int blocks(Read<float>, Read<float>, Read<Gradient>, Read<std::int32_t>,
                    Read<std::uint32_t>, Atomic<Sum>, Weighing work) {
    return work.rows.strips();
  }
  static Cost cost(Read<float>, Read<float>, Read<Gradient>, Read<std::int32_t>,
                   Read<std::uint32_t>, Atomic<Sum>, Weighing work) {
    return {0, 50.0 * work.columns.outputs * work.rows.count};
  }
  static void cpu(Read<float> scores, Read<float> targets, Read<Gradient> gradients,
                  Read<std::int32_t> nodes, Read<std::uint32_t> prefixes, Atomic<Sum> weights,
                  Weighing work);
  CONVOY_DEVICE static void cuda(Block block, Read<float> scores, Read<float> targets,
                                 Read<Gradient> gradients, Read<std::int32_t> nodes,
                                 Read<std::uint32_t> prefixes, Atomic<Sum> weights, Weighing work);
};

/// Adds each row's leaf to its scores, and sends the row back to the root. `leaves` goes by node.
/// `nodes` has all blocks' rows, this one's from `first_row` on.
struct AddLeaves : RowKind {
  static constexpr const char* name = "gbdt_add_leaves";

  static int blocks(Read<float>, Disjoint<std::int32_t>, Disjoint<float>, RowSpan rows, int, int) {
    return rows.strips();
  }
  static double bytes_per_row(int outputs) { return 20 + 8.0 * outputs; }
  static Cost cost(Read<float>, Disjoint<std::int32_t>, Disjoint<float>, RowSpan rows, int outputs,
                   int) {
    return {0, bytes_per_row(outputs) * rows.count};
  }
  static void cpu(Read<float> leaves, Disjoint<std::int32_t> nodes, Disjoint<float> scores,
                  RowSpan rows, int outputs, int first_row);
  CONVOY_DEVICE static void cuda(Block block, Read<float> leaves, Disjoint<std::int32_t> nodes,
                                 Disjoint<float> scores, RowSpan rows, int outputs, int first_row);
};

/// Each strip's weighted loss for each of a row's targets.
struct SumLosses : RowKind {
  static constexpr const char* name = "gbdt_sum_losses";
  static constexpr std::size_t shared_bytes = strip * sizeof(double);

  static int blocks(Read<float>, Read<float>, Read<float>, Read<float>, Disjoint<double>,
                    RowSpan rows, int, Loss) {
    return rows.strips();
  }
  static Cost cost(Read<float>, Read<float>, Read<float>, Read<float>, Disjoint<double>,
                   RowSpan rows, int outputs, Loss) {
    return {0, (100 + 20.0 * outputs) * rows.count};
  }
  static void cpu(Read<float> scores, Read<float> targets, Read<float> parameters,
                  Read<float> weights, Disjoint<double> losses, RowSpan rows, int outputs,
                  Loss loss);
  CONVOY_DEVICE static void cuda(Block block, Read<float> scores, Read<float> targets,
                                 Read<float> parameters, Read<float> weights,
                                 Disjoint<double> losses, RowSpan rows, int outputs, Loss loss);
};

/// A node of a trained tree. A leaf's `left` is itself, and it sends all rows left.
struct ForestNode {
  std::int32_t feature;
  float threshold;
  std::int32_t left;    // The right child is the next node.
  std::int32_t detail;  // A leaf's first value, or the first word of its set of categories.
  bool is_categorical;
  bool missing_goes_right;
  /// The set is a count and a rising list of those that go the other way from a missing value.
  /// Otherwise it is 256 bits, for those that go right.
  bool is_listed = false;

  CONVOY_HOST_DEVICE static bool lists(const std::uint32_t* set, float value) {
    if (!(value >= 0 && value <= 0x1p24F)) return false;
    const auto category = static_cast<std::uint32_t>(value);
    const std::uint32_t* at = set + 1;
    for (std::uint32_t count = set[0]; count > 1; count -= count / 2)
      at += at[count / 2] <= category ? count / 2 : 0;
    return *at == category;
  }

  CONVOY_HOST_DEVICE int next(const float* row, const std::uint32_t* sets) const {
    const float value = row[feature];
    if (!is_categorical)
      return left +
             static_cast<int>((is_missing(value) & missing_goes_right) | (value >= threshold));
    if (is_listed)
      return left + static_cast<int>(lists(sets + detail, value) != missing_goes_right);
    if (!(value >= 0 && value < 256)) return left + static_cast<int>(missing_goes_right);
    const auto category = static_cast<std::uint32_t>(value);
    return left + static_cast<int>(sets[detail + category / 32] >> category % 32 & 1U);
  }
};

struct ForestTree {
  std::int32_t root;
  std::int32_t depth;
};

/// Adds all the trees to some rows' scores. Features and scores go row by row.
struct Predict : RowKind {
  static constexpr const char* name = "gbdt_predict";
  static constexpr std::size_t shared_bytes = strip * sizeof(std::int32_t);

  static int blocks(Read<ForestTree>, Read<ForestNode>, Read<std::uint32_t>, Read<float>,
                    Read<float>, ReadWrite<float> scores, int outputs) {
    return RowSpan{0, scores.size() / outputs}.strips();
  }
  static double flops_per_row(int trees, int outputs) { return (300 + 4.0 * outputs) * trees; }
  static Cost cost(Read<ForestTree> trees, Read<ForestNode>, Read<std::uint32_t>, Read<float>,
                   Read<float>, ReadWrite<float> scores, int outputs) {
    return {flops_per_row(trees.size(), outputs) * scores.size() / outputs, 0};
  }
  static void cpu(Read<ForestTree> trees, Read<ForestNode> nodes, Read<std::uint32_t> sets,
                  Read<float> leaves, Read<float> features, ReadWrite<float> scores, int outputs);
  CONVOY_DEVICE static void cuda(Block block, Read<ForestTree> trees, Read<ForestNode> nodes,
                                 Read<std::uint32_t> sets, Read<float> leaves, Read<float> features,
                                 ReadWrite<float> scores, int outputs);
};

}  // namespace convoy::gbdt
