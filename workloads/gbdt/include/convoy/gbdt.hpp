// Gradient boosted trees whose leaves hold a value for each output.
//
// One seed gives one model, on any workers, devices and ranks, and by any histogram method. Wrong
// sizes, values and options are InputErrors.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

/// One feature, in the caller's memory. NaN is a missing value. On one rank, a table whose columns
/// are all dense numeric floats may lie on a GPU, where all earlier work on it has finished.
struct FeatureColumn {
  const float* values = nullptr;
  std::int64_t stride = 1;
  /// If it is sparse: the rows that have values, rising. The others are zero.
  std::optional<std::span<const std::int32_t>> rows = {};
  /// Its values are numbers of categories, from 0 to 2^24. A negative one is missing, and so is at
  /// prediction any that training did not have.
  bool is_categorical = false;
  /// If set, it is read instead of `values`. Splits are made in double precision only where
  /// rounding to float would merge many rows.
  const double* precise = nullptr;
};

struct Features {
  std::int32_t rows = 0;
  std::vector<FeatureColumn> columns = {};

  /// Of a matrix that goes row by row.
  static Features of_rows(const float* values, std::int32_t rows, std::int32_t width);
};

struct Examples {
  Features features;
  /// Row by row: for softmax the class's number, and otherwise `BoostOptions::outputs` values. NaN
  /// is a missing target.
  std::span<const double> targets = {};
  std::span<const float> weights = {};  // For each row, or none.
  /// Each rank gives a run of the rows, which may be empty, in the order of the ranks. Otherwise
  /// each gives them all.
  bool are_own_rows = false;
};

/// With `poisson`, scores are the logarithms of expected counts.
enum class Objective : std::uint8_t {
  squared,
  softmax,
  logistic,
  custom,
  absolute,
  huber,
  quantile,
  poisson
};

/// Its enumerator's spelling.
const char* name_of(Objective objective);

struct TreeNode {
  std::int32_t feature = -1;  // -1 in a leaf.
  /// The right child is the next node. In a leaf: its number among the tree's leaves.
  std::int32_t left = 0;
  double threshold = 0;  // Smaller values go left.
  bool missing_goes_left = true;
  /// In a categorical split, those that go the other way from a missing value. Otherwise empty.
  std::vector<std::int32_t> categories = {};
  double gain = 0;
  double weight = 0;  // Its rows' mean Hessians, summed.
  /// Values are compared as doubles. Otherwise they and the threshold are rounded to float.
  bool is_precise = false;
};

struct Tree {
  std::vector<TreeNode> nodes;  // Children come after their parents.
  std::vector<float> leaves;    // A value for each output, leaf by leaf.
};

struct FeatureName {
  /// What the values were. Truth is 0 or 1, and time is seconds since 1970 UTC. Text marks
  /// categories that are text even if they all read as whole numbers.
  enum class Kind : std::uint8_t { number, truth, time, text };

  std::string name;
  /// For a categorical feature, the text of each number.
  std::optional<std::vector<std::string>> categories = {};
  Kind kind = Kind::number;
};

/// The root mean square error, or the mean of any other loss. For Poisson that is the deviance.
struct Losses {
  double overall = 0;
  double balanced = 0;  // With the targets scaled as training has them.
  std::vector<double> by_output = {};
};

/// How far the training had got that a checkpoint is of.
struct TrainingProgress {
  std::uint64_t options = 0;     // A digest of those that decide the trees.
  std::int32_t first_trees = 0;  // Those of the model that it went on from.
  std::int32_t best_round = 0;
  Losses first = {};  // In training, as is `last`.
  Losses last = {};
  Losses best = {};  // In validation.
  std::vector<double> validation_losses = {};
};

struct BoostedModel {
  enum class LabelKind : std::uint8_t { unstated, text, number, truth };
  /// By position the features are named "1", "2" and so on; from LIBSVM, by the file's indices.
  enum class Naming : std::uint8_t { unstated, header, position, libsvm };

  Objective objective = Objective::squared;
  std::vector<double> base;  // Each output's score before any tree.
  std::vector<Tree> trees = {};
  std::vector<FeatureName> features = {};
  /// The names of the targets' columns, and of their classes if they have any. Logistic with one
  /// output and two classes gives the chance of the second.
  std::vector<std::string> targets = {};
  std::vector<std::string> classes = {};
  LabelKind label_kind = LabelKind::unstated;  // What the classes or targets were.
  Naming naming = Naming::unstated;
  std::vector<std::string> unused_columns = {};  // The training table's others.
  /// The cells that meant a missing value in training, if they were chosen.
  std::optional<std::vector<std::string>> missing_marks = {};
  /// For the quantile objective. Each target has an output for each, and those are neighbours.
  std::vector<double> quantiles = {};
  std::optional<TrainingProgress> progress = {};  // Only a checkpoint has it.

  int outputs() const { return static_cast<int>(base.size()); }
  /// Each feature's share of the gain.
  std::vector<double> importance() const;

  /// Whatever happens, the path holds the old file or the new one, whole.
  void save(const std::string& path) const;
  static BoostedModel load(const std::string& path);
  /// As XGBoost's JSON, with a tree for each output of each of these. Returns a warning for each
  /// feature that XGBoost needs in another form, or target that it will round. A split that it
  /// cannot make is an InputError.
  std::vector<std::string> save_for_xgboost(const std::string& path) const;
  /// As a checkpoint of Treelite 4, with a vector in each leaf. It takes features by their order,
  /// and categories by their numbers. Returns a warning for each feature that needs such care.
  std::vector<std::string> save_for_treelite(const std::string& path) const;
};

enum class HistogramMethod : std::uint8_t { automatic, global, shared, sorted };

/// What each rank keeps while it trains: some rows of all features, or all rows of some features.
enum class Sharing : std::uint8_t { automatic, rows, features };

/// Fills a gradient and a Hessian, which is not negative, for each score of the training rows that
/// this rank gave.
using CustomLoss = std::function<void(std::span<const float> scores, std::span<float> gradients,
                                      std::span<float> hessians)>;

struct BoostOptions {
  Objective objective = Objective::squared;
  int outputs = 1;  // For softmax, the classes. With quantiles, the targets.
  int rounds = 100;
  int depth = 6;  // 0 for no limit.
  double learning_rate = 0.1;
  int bins = 256;  // For a numeric feature. At most 255 are used, and one for missing values.
  double lambda = 1;
  double l1 = 0;
  double least_gain = 0;  // Half of XGBoost's gamma.
  double least_child_weight = 1;
  double row_share = 1;  // Of each tree.
  double column_share = 1;
  /// Chooses splits from so many random mixtures of the outputs' gradients; 0 for the gradients.
  int sketch = 0;
  /// Stops after so many rounds without a better validation loss, and keeps the best; 0 for never.
  int patience = 0;
  std::uint64_t seed = 0;
  HistogramMethod histogram_method = HistogramMethod::automatic;  // On a GPU.
  /// For the histograms that are kept to be subtracted from.
  double histogram_mib = 256;
  /// With it, scores start at zero, targets are not read, and losses are NaN.
  CustomLoss loss = {};
  /// For squared error: targets whose deviations differ more than twofold count alike, in splits
  /// and in early stopping. Otherwise each counts by its variance.
  bool balances_targets = true;
  /// It changes only memory and traffic. Ranks can share by rows only if they give their own.
  Sharing sharing = Sharing::automatic;
  /// For the quantile objective: one or more levels, each between 0 and 1.
  std::vector<double> quantiles = {};
  /// The error beyond which Huber's loss is linear. 0 gives each target its mean distance from its
  /// median.
  double huber_delta = 0;
  /// For each feature, or for none: 1 if no output may fall as it rises, -1 if none may rise, or 0.
  std::vector<int> monotone = {};
};

/// Every call is collective. Where each rank gives all the rows, it reads only its `even_share` of
/// the columns, unless it goes on from a model. The examples are not needed after construction.
///
/// New trees are added to those of `start`. If that is a `checkpoint()`, its training goes on as if
/// it had never stopped. That needs the same examples and options, though the rounds may be more.
class Booster {
 public:
  Booster(Runtime& runtime, const Examples& training, const BoostOptions& options,
          const Examples* validation = nullptr, const BoostedModel* start = nullptr);
  ~Booster();
  Booster(Booster&&) noexcept;
  Booster& operator=(Booster&&) noexcept;

  /// Returns false, and does nothing, once the rounds or the patience have run out.
  bool add_tree();
  /// What was chosen. One rank counts as sharing by features.
  Sharing sharing() const;
  int rounds_done() const;
  /// Those that `model` has: with patience, up to the best.
  int rounds_kept() const;
  /// As `Losses::overall`, of all the trees so far.
  double training_loss();
  /// Before the first round and after each; empty without a validation set.
  const std::vector<double>& validation_losses() const;
  /// In each target's own units; softmax has one. In training they are of all the trees so far, and
  /// in validation of those that are kept.
  std::vector<double> training_losses_by_output();
  std::vector<double> validation_losses_by_output() const;
  /// Throws NoAnswerError if the training loss has ended above its start.
  BoostedModel model() const;
  /// All the trees so far, kept or not, and the progress. It is saved and loaded as any model is.
  BoostedModel checkpoint() const;
  /// What all the trees so far predict for the rows that this rank gave, as `predict` would.
  std::vector<double> training_predictions();
  std::vector<double> validation_predictions();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

BoostedModel train_trees(Runtime& runtime, const Examples& training, const BoostOptions& options,
                         const Examples* validation = nullptr);

/// Row by row, a value or a probability for each output. Collective: each rank gives its own rows.
std::vector<double> predict(Runtime& runtime, const BoostedModel& model, const Features& features);

/// A model's trees, laid out once for many predictions on cores. Its calls are safe from any number
/// of threads, and in a forked child.
class CompiledForest {
 public:
  explicit CompiledForest(const BoostedModel& model);

  /// As `convoy::predict`, of features in main memory. It runs on the calling thread, or on this
  /// rank's cores if it is given a runtime. It is not collective.
  std::vector<double> predict(const Features& features, Runtime* runtime = nullptr) const;

  /// Exact SHAP values: for each row and output, each feature's part in the score, and then the
  /// score that is expected without any. They add up to the score, which for a classifier is in
  /// log-odds. An absent feature goes both ways at a split, by the nodes' weights.
  std::vector<double> explain(const Features& features, Runtime* runtime = nullptr) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace convoy
