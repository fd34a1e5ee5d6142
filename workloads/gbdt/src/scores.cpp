#include "scores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "convoy/collectives.hpp"
#include "monotone.hpp"
#include "prediction.hpp"

namespace convoy::gbdt {
namespace {

/// Gives each piece its elements for the rows that this rank holds. `fill(rows, elements)` makes
/// those of some rows that it was given.
template <class Fill>
void fill_blocks(const Collection<float>& pieces, const RowBlocks& blocks, const SetShares& shares,
                 std::int64_t per_row, Fill fill) {
  Runtime& runtime = shares.given.runtime();
  std::vector<float> moved;
  if (shares.moves()) {
    moved.resize(shares.given.count() * per_row);
    fill(RowSpan{0, shares.given.count()}, moved.data());
    moved = shares.given.move(std::move(moved), per_row, shares.held);
  }
  runtime.locally([&] {
    for (int block = 0; block < blocks.size(); ++block) {
      const RowSpan rows = blocks.spans[block];
      runtime.modify(pieces[block], [&](View<float> all) {
        if (!shares.moves()) return fill(rows, all.data());
        std::copy_n(&moved[rows.first * per_row], all.size(), all.begin());
      });
    }
  });
}

/// For a local part.
template <class E>
std::vector<E> joined_blocks(Runtime& runtime, const Collection<E>& pieces, std::size_t size) {
  std::vector<E> elements;
  elements.reserve(size);
  for (std::size_t block = 0; block < pieces.size(); ++block) {
    runtime.inspect(pieces[block], [&](View<const E> all) {
      elements.insert(elements.end(), all.begin(), all.end());
    });
  }
  return elements;
}

}  // namespace

GradientLayout::GradientLayout(const Examples& training, const RowShares& shares,
                               const BoostOptions& options) {
  const bool lacks_targets = shares.any(
      std::ranges::any_of(training.targets, [](double target) { return std::isnan(target); }));
  const Loss loss = loss_of(options.objective);
  full = {options.outputs,
          options.outputs == 1 || ((loss == Loss::squared || is_linear(loss)) && !lacks_targets)};
  if (options.sketch > 0 && options.sketch < options.outputs) sketch = {options.sketch, true};
}

RowBlocks::RowBlocks(const Runtime& runtime, std::int32_t rows, Columns columns) {
  const RowParts blocks(runtime, {0, rows}, {.bytes = 1.0 * sizeof(Gradient) * columns.width()},
                        Grain::coarsest);
  for (int block = 0; block < blocks.size(); ++block) {
    spans.push_back(blocks[block]);
    // Passes share their cuts, which are for the cheapest of them.
    const RowParts parts(runtime, {0, spans.back().count},
                         {.cost = {0, AddLeaves::bytes_per_row(columns.outputs)}});
    for (std::int64_t part = 0; part < parts.size(); ++part) tasks.push_back({block, parts[part]});
  }
}

Offsets RowBlocks::by_row(std::int64_t elements) const {
  Offsets bounds{0};
  for (const RowSpan span : spans) bounds.push_back(span.end() * elements);
  return bounds;
}

Offsets RowBlocks::by_strip(std::int64_t elements) const {
  Offsets bounds{0};
  for (const RowSpan span : spans) bounds.push_back(bounds.back() + span.strips() * elements);
  return bounds;
}

Gradients::Gradients(Runtime& runtime, Columns layout, const RowBlocks& rows)
    : columns(layout),
      blocks(rows),
      values(own_pieces<Gradient>(runtime, "gradients", rows.by_row(layout.width()))),
      magnitudes(own_pieces<float>(runtime, "magnitudes", rows.by_strip(layout.width()))),
      tallies(runtime, "tallies", 1LL * layout.width() * TallyMagnitudes::per_column),
      units(runtime, "units", layout.top_unit() + 1) {}

Scores::Set::Set(const SetShares& its_shares, Columns columns, Loss loss)
    : shares(its_shares), blocks(shares.held.runtime(), shares.held.count(), columns) {
  Runtime& runtime = shares.held.runtime();
  const int in_row = targets_in_row(loss, columns.outputs);
  scores = own_pieces<float>(runtime, "scores", blocks.by_row(columns.outputs));
  targets = own_pieces<float>(runtime, "targets", blocks.by_row(in_row));
  weights = own_pieces<float>(runtime, "weights", blocks.by_row(1));
  losses = own_pieces<double>(runtime, "losses", blocks.by_strip(in_row));
}

Scores::Scores(const SetShares& training, const SetShares& validation, const BoostOptions& options,
               const GradientLayout& layout, std::vector<double> scales,
               std::vector<float> parameters)
    : runtime_(training.held.runtime()),
      loss_(loss_of(options.objective)),
      custom_(options.loss),
      outputs_(options.outputs),
      rate_(options.learning_rate),
      directions_(options.monotone),
      scales_(std::move(scales)),
      parameters_(std::move(parameters)),
      columns_(layout.full),
      training_(training, columns_, loss_),
      validation_(validation, columns_, loss_),
      full_(runtime_, columns_, training_.blocks),
      tree_seed_(runtime_, "seed of the tree", 1),
      parameters_piece_(runtime_, "parameters", std::ssize(parameters_)) {
  if (!layout.sketch) return;
  sketch_ = std::make_unique<Gradients>(runtime_, *layout.sketch, training_.blocks);
  projection_ = {runtime_, "projection", std::int64_t{outputs_} * sketch_->columns.width()};
}

void Scores::take_examples(const Examples& training, const Examples& validation,
                           const BoostedModel& model, std::uint64_t seed) {
  trees_ = model.trees.size();
  runtime_.locally([&] {
    take_parameters();
    take_seed(seed);
  });
  take_set(training_, training, model);
  if (validation_.shares.given.total() > 0) take_set(validation_, validation, model);
}

BoostedModel Scores::scaled(BoostedModel model) const {
  for (Tree& tree : model.trees) {
    for (std::size_t at = 0; at < tree.leaves.size(); ++at)
      tree.leaves[at] = static_cast<float>(tree.leaves[at] * scale(at % outputs_));
  }
  return model;
}

/// Where only errors count, targets are taken from the base, so that floats keep the digits that
/// vary.
void Scores::take_set(Set& set, const Examples& examples, const BoostedModel& model) {
  const auto fill = [&](const Collection<float>& pieces, int per_row, auto make) {
    fill_blocks(pieces, set.blocks, set.shares, per_row, make);
  };
  {
    const std::vector<float> scores = raw_scores(runtime_, scaled(model), examples.features);
    fill(set.scores, outputs_, [&](RowSpan rows, float* next) {
      std::copy_n(scores.data() + 1UL * rows.first * outputs_, 1UL * rows.count * outputs_, next);
    });
  }
  fill(set.weights, 1, [&](RowSpan rows, float* next) {
    for (std::int32_t row = rows.first; row < rows.end(); ++row) *next++ = weight_of(examples, row);
  });
  if (loss_ == Loss::given) return;
  const int in_row = targets_in_row(loss_, outputs_);
  fill(set.targets, in_row, [&](RowSpan rows, float* next) {
    for (std::int32_t row = rows.first; row < rows.end(); ++row) {
      for (int k = 0; k < in_row; ++k) {
        const double target = examples.targets[1UL * row * in_row + k];
        *next++ =
            static_cast<float>(is_of_errors(loss_) ? (target - model.base[k]) * scale(k) : target);
      }
    }
  });
  set.weights_of_targets = target_weights(examples, set.shares.given, in_row);
}

std::vector<float> Scores::given_scores(bool of_validation) {
  const Set& set = of_validation ? validation_ : training_;
  const RowShares& held = set.shares.held;
  std::vector<float> scores;
  runtime_.locally(
      [&] { scores = joined_blocks(runtime_, set.scores, 1UL * held.count() * outputs_); });
  for (std::size_t at = 0; at < scores.size() && !scales_.empty(); ++at)
    scores[at] = static_cast<float>(scores[at] / scale(at % outputs_));
  return held.move(std::move(scores), outputs_, set.shares.given);
}

void Scores::call_custom_loss() {
  const RowShares& given = training_.shares.given;
  const RowShares& held = training_.shares.held;
  const std::vector<float> scores = given_scores(false);
  std::vector<float> gradients(scores.size());
  std::vector<float> hessians(scores.size());
  runtime_.together([&] {
    custom_(scores, gradients, hessians);
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (!std::isfinite(gradients[at]) || !std::isfinite(hessians[at]) || hessians[at] < 0)
        throw InputError(fmt::format("the loss gave row {} a gradient of {} and a Hessian of {}",
                                     given.first() + at / outputs_ + 1, gradients[at],
                                     hessians[at]));
    }
  });
  gradients = given.move(std::move(gradients), outputs_, held);
  hessians = given.move(std::move(hessians), outputs_, held);
  runtime_.locally([&] {
    std::size_t at = 0;
    for (int block = 0; block < training_.blocks.size(); ++block) {
      runtime_.modify(full_.values[block], [&](View<Gradient> all) {
        for (Gradient* row = all.begin(); row != all.end(); row += columns_.width()) {
          for (int k = 0; k < outputs_; ++k, ++at) {
            row[k].real = gradients[at];
            row[outputs_ + k].real = hessians[at];
          }
        }
      });
    }
  });
}

/// Signs alone cannot tell rows apart that all lie far to one side, and are slow to reach them.
/// With the errors' sizes alone, splits can chase tails that move no quantile. So trees take turns.
void Scores::take_parameters() {
  runtime_.modify(*parameters_piece_, [&](View<float> all) {
    std::ranges::copy(parameters_, all.begin());
    if (trees_ % 2 == 1) std::fill(all.begin() + outputs_, all.end(), 0);
  });
}

void Scores::take_seed(std::uint64_t seed) {
  runtime_.modify(*tree_seed_, [&](View<std::uint64_t> own) { own[0] = seed; });
  if (!sketch_) return;
  const Columns to = sketch_->columns;
  const float size = 1 / std::sqrt(static_cast<float>(to.outputs));
  runtime_.modify(*projection_, [&](View<float> matrix) {
    for (int at = 0; at < matrix.size(); ++at)
      matrix[at] = at % to.width() >= to.outputs                              ? 0
                   : scrambled(~seed_for(Draw::gradients, seed), at) % 2 == 0 ? size
                                                                              : -size;
  });
}

void Scores::submit_gradients() {
  std::vector<const Gradients*> all{&full_};
  if (sketch_) all.push_back(sketch_.get());
  std::vector<Piece<Tally>> tallies;
  runtime_.locally([&] {
    submit_derivatives();
    for (const Gradients* gradients : all) {
      submit_tally(*gradients);
      tallies.push_back(*gradients->tallies);
    }
  });
  if (training_.shares.held.is_split()) allreduce(runtime_, tallies);
  runtime_.locally([&] {
    for (const Gradients* gradients : all) submit_rounding(*gradients);
  });
}

void Scores::submit_derivatives() {
  training_.blocks.submit<Differentiate>(runtime_, [&](int block, RowSpan rows) {
    return std::tuple(training_.scores[block], training_.targets[block], *parameters_piece_,
                      training_.weights[block], full_.values[block], full_.magnitudes[block], rows,
                      columns_, loss_);
  });
  if (sketch_) {
    training_.blocks.submit<Project>(runtime_, [&](int block, RowSpan rows) {
      return std::tuple(full_.values[block], *projection_, sketch_->values[block],
                        sketch_->magnitudes[block], rows, columns_, sketch_->columns);
    });
  }
}

void Scores::submit_tally(const Gradients& gradients) {
  for (int block = 0; block < gradients.blocks.size(); ++block)
    runtime_.submit<TallyMagnitudes>(gradients.magnitudes[block], *gradients.tallies,
                                     gradients.columns.width());
}

void Scores::submit_rounding(const Gradients& gradients) {
  const RowBlocks& blocks = gradients.blocks;
  runtime_.submit<ChooseUnits>(*gradients.tallies, *gradients.units, gradients.columns);
  blocks.submit<Round>(runtime_, [&](int block, RowSpan rows) {
    return std::tuple(*gradients.units, *tree_seed_, gradients.values[block], rows,
                      gradients.columns, training_.shares.held.first() + blocks.spans[block].first);
  });
}

Tree Scores::add_tree(GrownTree grown, std::uint64_t next_seed) {
  if (is_linear(loss_)) take_quantiles(grown);
  if (!directions_.empty()) keep_directions(grown.tree, outputs_, directions_);
  ++trees_;
  runtime_.locally([&] {
    if (is_linear(loss_)) take_parameters();
    take_seed(next_seed);
    runtime_.modify(grown.leaves, [&](View<float> all) {
      auto value = grown.tree.leaves.begin();
      for (const std::int64_t slot : grown.slots) {
        for (int k = 0; k < outputs_; ++k, ++value) {
          // The scores are then exactly those with which a later training goes on from the model.
          *value = static_cast<float>(*value / scale(k));
          all.data()[slot * outputs_ + k] = static_cast<float>(*value * scale(k));
        }
      }
    });
    submit_group(runtime_, [&](TaskGroup& group) {
      for (const Set* set : {&training_, &validation_}) {
        const std::int32_t first = set == &training_ ? 0 : training_.shares.held.count();
        set->blocks.submit<AddLeaves>(group, [&](int block, RowSpan rows) {
          return std::tuple(grown.leaves, grown.nodes, set->scores[block], rows, outputs_,
                            first + set->blocks.spans[block].first);
        });
      }
    });
  });
  return std::move(grown.tree);
}

Losses Scores::losses(bool of_validation) {
  if (loss_ == Loss::given) return {NAN, NAN, std::vector<double>(outputs_, NAN)};
  const Set& set = of_validation ? validation_ : training_;
  const std::vector<double>& weights = set.weights_of_targets;
  const std::size_t parts = weights.size();
  std::vector<double> of_strips;
  runtime_.locally([&] {
    set.blocks.submit<SumLosses>(runtime_, [&](int block, RowSpan rows) {
      return std::tuple(set.scores[block], set.targets[block], *parameters_piece_,
                        set.weights[block], set.losses[block], rows, outputs_, loss_);
    });
    of_strips = joined_blocks(runtime_, set.losses, (set.shares.held.count() / strip + 1) * parts);
  });
  Losses losses{0, 0, set.shares.held.sum_of_strips(of_strips, parts)};
  const auto mean = [&](double sum, double weight) {
    return loss_ == Loss::squared ? std::sqrt(sum / weight) : sum / weight;
  };
  for (std::size_t k = 0; k < parts; ++k) {
    const double sum = losses.by_output[k] / scale(k) / scale(k);
    losses.overall += sum;
    losses.balanced += std::exchange(losses.by_output[k], mean(sum, weights[k]));
  }
  const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
  losses.overall = mean(losses.overall, weight);
  losses.balanced = mean(losses.balanced, weight);
  return losses;
}

}  // namespace convoy::gbdt
