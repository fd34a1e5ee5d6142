// Each row's scores, targets and gradients. The training rows come first, and then the validation
// rows.
#pragma once

#include "convoy/gbdt.hpp"
#include "gbdt/row_kinds.hpp"
#include "rank_pieces.hpp"
#include "row_parts.hpp"
#include "targets.hpp"

namespace convoy::gbdt {

/// One piece that only this rank knows of.
template <class E>
class OwnPiece {
 public:
  OwnPiece() = default;
  OwnPiece(Runtime& runtime, const char* name, std::int64_t size)
      : pieces_(own_pieces<E>(runtime, name, Offsets{0, size})) {}

  Piece<E> operator*() const { return pieces_[0]; }

 private:
  Collection<E> pieces_;
};

/// Rows, in as few blocks as memory allows. Each array has a piece for each block.
struct RowBlocks {
  /// A task's rows, counted from their block's first.
  struct Task {
    int block;
    RowSpan rows;
  };

  RowBlocks(const Runtime& runtime, std::int32_t rows, Columns columns);

  int size() const { return static_cast<int>(spans.size()); }
  /// Of pieces with so many elements for each row, or for each strip.
  Offsets by_row(std::int64_t elements) const;
  Offsets by_strip(std::int64_t elements) const;

  /// Submits a pass over the rows, with `arguments_of(block, rows)` for each task.
  template <class Kind, class ArgumentsOf>
  void submit(TaskGroup& group, ArgumentsOf arguments_of) const {
    group.submit_each<Kind>(std::ssize(tasks), [&](std::int64_t at) {
      return arguments_of(tasks[at].block, tasks[at].rows);
    });
  }
  template <class Kind, class ArgumentsOf>
  void submit(Runtime& runtime, ArgumentsOf arguments_of) const {
    submit_group(runtime, [&](TaskGroup& group) { submit<Kind>(group, arguments_of); });
  }

  std::vector<RowSpan> spans;
  std::vector<Task> tasks;
};

struct GradientLayout {
  /// Collective.
  GradientLayout(const Examples& training, const RowShares& shares, const BoostOptions& options);

  Columns for_splits() const { return sketch.value_or(full); }

  Columns full;
  std::optional<Columns> sketch;
};

struct Gradients {
  Gradients(Runtime& runtime, Columns layout, const RowBlocks& rows);

  Columns columns;
  const RowBlocks& blocks;
  Collection<Gradient> values;
  Collection<float> magnitudes;
  OwnPiece<Tally> tallies;
  OwnPiece<float> units;
};

/// A tree as a grower leaves it. Its values are scaled, and are not yet in the scores.
struct GrownTree {
  Tree tree;
  std::vector<std::int32_t> slots;  // Of each leaf.
  Piece<float> leaves;              // With room for each slot's values.
  Piece<std::int32_t> nodes;        // Each row's slot.
};

/// Of the rows that this rank holds. Scores and targets are scaled by `target_scales`; a finished
/// Tree is not. Its calls are collective.
class Scores {
 public:
  /// `parameters` are the loss's, for each output.
  Scores(const SetShares& training, const SetShares& validation, const BoostOptions& options,
         const GradientLayout& layout, std::vector<double> scales, std::vector<float> parameters);

  /// The model has the base scores, and any trees to go on from. The seed is the first new tree's.
  void take_examples(const Examples& training, const Examples& validation,
                     const BoostedModel& model, std::uint64_t seed);

  /// Where the loss is the caller's own, this comes before each tree.
  void call_custom_loss();
  /// It can be recorded.
  void submit_gradients();
  const Gradients& for_leaves() const { return full_; }
  const Gradients& for_splits() const { return sketch_ ? *sketch_ : full_; }
  Piece<float> weights(int block) const { return training_.weights[block]; }
  Piece<std::uint64_t> tree_seed() const { return *tree_seed_; }

  /// Gives the tree its final leaves, and adds it to the scores.
  Tree add_tree(GrownTree grown, std::uint64_t next_seed);
  Losses losses(bool of_validation);
  /// Unscaled, for the rows that this rank was given.
  std::vector<float> given_scores(bool of_validation);

 private:
  /// The training rows, or the validation rows.
  struct Set {
    Set(const SetShares& its_shares, Columns columns, Loss loss);

    SetShares shares;
    RowBlocks blocks;
    Collection<float> scores;
    Collection<float> targets;
    Collection<float> weights;
    Collection<double> losses;
    std::vector<double> weights_of_targets;  // By output.
  };

  void take_set(Set& set, const Examples& examples, const BoostedModel& model);
  double scale(std::size_t output) const { return scales_.empty() ? 1 : scales_[output]; }
  BoostedModel scaled(BoostedModel model) const;
  void take_parameters();
  void take_seed(std::uint64_t seed);
  void submit_derivatives();
  void submit_tally(const Gradients& gradients);
  void submit_rounding(const Gradients& gradients);
  void take_quantiles(GrownTree& grown);

  Runtime& runtime_;
  Loss loss_;
  CustomLoss custom_;
  int outputs_;
  double rate_;
  std::vector<int> directions_;
  std::vector<double> scales_;
  std::vector<float> parameters_;
  Columns columns_;
  Set training_;
  Set validation_;
  Gradients full_;
  std::unique_ptr<Gradients> sketch_;
  OwnPiece<float> projection_;
  OwnPiece<std::uint64_t> tree_seed_;
  OwnPiece<float> parameters_piece_;
  std::size_t trees_ = 0;  // With those of the model that it went on from.
};

}  // namespace convoy::gbdt
