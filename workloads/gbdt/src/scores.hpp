// Each row's scores, targets and gradients. The training rows come first, and then the validation
// rows.
#pragma once

#include "convoy/gbdt.hpp"
#include "gbdt/row_kinds.hpp"
#include "rank_pieces.hpp"

namespace convoy::gbdt {

/// One piece for each rank.
template <class E>
class OwnPiece {
 public:
  OwnPiece() = default;
  OwnPiece(Runtime& runtime, const char* name, std::int64_t size)
      : pieces_(runtime, name, Offsets{0, size}) {}

  Piece<E> operator*() const { return pieces_[0]; }
  Piece<E> of(int rank) const { return pieces_.all()[rank]; }

 private:
  RankPieces<E> pieces_;
};

/// Whole strips, for about as much work whatever the outputs.
std::vector<RowSpan> spans_of(RowSpan rows, int outputs);

/// Throws InputError for sizes, targets or weights that do not fit the options.
void check_examples(const Examples& examples, const BoostOptions& options, const char* name);
/// The scores that are best before any tree.
std::vector<double> base_scores(const Examples& examples, const BoostOptions& options);

struct Gradients {
  Gradients(Runtime& runtime, Columns layout, std::int32_t rows);

  Columns columns;
  OwnPiece<Gradient> values;
  OwnPiece<float> magnitudes;
  OwnPiece<float> units;
};

/// Apart from construction, its calls are for a local part.
class Scores {
 public:
  /// Collective. The model has the base scores, and any trees to go on from.
  Scores(Runtime& runtime, const Examples& training, const Examples& validation,
         const BoostOptions& options, const BoostedModel& model);

  void submit_gradients(std::uint64_t seed);
  const Gradients& for_leaves() const { return full_; }
  const Gradients& for_splits() const { return sketch_ ? *sketch_ : full_; }

  void submit_leaves(Piece<float> leaves, Piece<std::int32_t> nodes);
  double loss(bool of_validation);

 private:
  void take_examples(const Examples& examples, std::int32_t first, std::span<const double> base,
                     std::span<const float> scores);
  void call_custom_loss();
  void submit_rounding(const Gradients& gradients, std::uint64_t seed);

  Runtime& runtime_;
  Loss loss_;
  CustomLoss custom_;
  int outputs_;
  std::int32_t training_rows_;
  std::int32_t rows_;
  double weight_of_targets_[2] = {};
  OwnPiece<float> scores_;
  OwnPiece<float> targets_;
  OwnPiece<float> weights_;
  OwnPiece<double> losses_;
  Gradients full_;
  std::unique_ptr<Gradients> sketch_;
  OwnPiece<float> projection_;
};

}  // namespace convoy::gbdt
