#include "scores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "prediction.hpp"

namespace convoy::gbdt {
namespace {

constexpr double largest_target = 1e30;

Loss loss_of(const BoostOptions& options) { return static_cast<Loss>(options.objective); }

float weight_of(const Examples& examples, std::size_t row) {
  return examples.weights.empty() ? 1 : examples.weights[row];
}

Columns columns_for(const Examples& training, const BoostOptions& options) {
  const bool has_all_targets =
      std::ranges::none_of(training.targets, [](double target) { return std::isnan(target); });
  return {options.outputs,
          options.outputs == 1 || (options.objective == Objective::squared && has_all_targets)};
}

}  // namespace

std::vector<RowSpan> spans_of(RowSpan rows, int outputs) {
  const int length = std::clamp(256 / outputs, 1, 16) * strip;
  std::vector<RowSpan> spans;
  for (int first = 0; first < rows.count; first += length)
    spans.push_back({rows.first + first, std::min(length, rows.count - first)});
  return spans;
}

void check_examples(const Examples& examples, const BoostOptions& options, const char* name) {
  const std::int64_t rows = examples.features.rows;
  if (rows < 1) throw InputError(fmt::format("the {} set has no rows", name));
  if (!examples.weights.empty() && std::ssize(examples.weights) != rows)
    throw InputError(
        fmt::format("the {} set has {} rows and {} weights", name, rows, examples.weights.size()));
  for (std::size_t row = 0; row < examples.weights.size(); ++row) {
    if (!(examples.weights[row] >= 0 && examples.weights[row] <= largest_target))
      throw InputError(fmt::format("row {} of the {} set has a weight of {}", row + 1, name,
                                   examples.weights[row]));
  }
  if (options.objective == Objective::custom) return;
  const int in_row = targets_in_row(loss_of(options), options.outputs);
  if (std::ssize(examples.targets) != rows * in_row)
    throw InputError(fmt::format("the {} set has {} targets, and needs {} for each of its {} rows",
                                 name, examples.targets.size(), in_row, rows));
  const bool is_class = options.objective == Objective::softmax;
  const double low = options.objective == Objective::squared ? -largest_target : 0;
  const double high = is_class                                  ? options.outputs - 1
                      : options.objective == Objective::squared ? largest_target
                                                                : 1;
  bool has_any = false;
  for (std::size_t at = 0; at < examples.targets.size(); ++at) {
    const double target = examples.targets[at];
    if (std::isnan(target)) continue;
    has_any = has_any || weight_of(examples, at / in_row) > 0;
    if (target < low || target > high || (is_class && target != std::trunc(target))) {
      throw InputError(fmt::format(
          "row {} of the {} set has a target of {}; this objective needs {} from {} to {}",
          at / in_row + 1, name, target, is_class ? "a class" : "a number", low, high));
    }
  }
  if (!has_any)
    throw InputError(
        fmt::format("no row of the {} set has both a target and a weight above zero", name));
}

std::vector<double> base_scores(const Examples& examples, const BoostOptions& options) {
  std::vector<double> sums(options.outputs);
  if (options.objective == Objective::custom) return sums;
  const bool is_class = options.objective == Objective::softmax;
  std::vector<double> weights(is_class ? 1 : options.outputs);
  const double* target = examples.targets.data();
  for (std::int32_t row = 0; row < examples.features.rows; ++row) {
    const double weight = weight_of(examples, row);
    for (std::size_t k = 0; k < weights.size(); ++k, ++target) {
      if (std::isnan(*target)) continue;
      sums[is_class ? static_cast<std::size_t>(*target) : k] +=
          is_class ? weight : weight * *target;
      weights[k] += weight;
    }
  }
  for (int k = 0; k < options.outputs; ++k) {
    const double weight = weights[is_class ? 0 : k];
    const double mean = weight > 0                                 ? sums[k] / weight
                        : options.objective == Objective::logistic ? 0.5
                                                                   : 0;
    const double chance = std::clamp(mean, 1e-6, 1 - 1e-6);
    sums[k] = options.objective == Objective::squared
                  ? mean
                  : std::log(is_class ? chance : chance / (1 - chance));
  }
  return sums;
}

Gradients::Gradients(Runtime& runtime, Columns layout, std::int32_t rows)
    : columns(layout),
      values(runtime, "gradients", std::int64_t{rows} * layout.width()),
      magnitudes(runtime, "magnitudes", std::int64_t{RowSpan{0, rows}.strips()} * layout.width()),
      units(runtime, "units", layout.top_unit() + 1) {}

Scores::Scores(Runtime& runtime, const Examples& training, const Examples& validation,
               const BoostOptions& options, const BoostedModel& model)
    : runtime_(runtime),
      loss_(loss_of(options)),
      custom_(options.loss),
      outputs_(options.outputs),
      training_rows_(training.features.rows),
      rows_(training_rows_ + validation.features.rows),
      scores_(runtime, "scores", std::int64_t{rows_} * outputs_),
      targets_(runtime, "targets", std::int64_t{rows_} * targets_in_row(loss_, outputs_)),
      weights_(runtime, "weights", rows_),
      losses_(runtime, "losses", RowSpan{0, rows_}.strips()),
      full_(runtime, columns_for(training, options), training_rows_) {
  if (options.sketch > 0 && options.sketch < outputs_) {
    sketch_ = std::make_unique<Gradients>(runtime, Columns{options.sketch, true}, training_rows_);
    projection_ = {runtime, "projection", std::int64_t{outputs_} * sketch_->columns.width()};
  }
  for (const Examples* part : {&training, &validation}) {
    if (part->features.rows == 0) continue;
    const std::vector<float> scores = raw_scores(runtime, model, part->features);
    runtime.locally(
        [&] { take_examples(*part, part == &training ? 0 : training_rows_, model.base, scores); });
  }
}

/// Squared error's targets are taken from the base, so that floats keep the digits that vary.
void Scores::take_examples(const Examples& examples, std::int32_t first,
                           std::span<const double> base, std::span<const float> scores) {
  runtime_.modify(*scores_,
                  [&](View<float> all) { std::ranges::copy(scores, &all[first * outputs_]); });
  runtime_.modify(*weights_, [&](View<float> all) {
    for (std::int32_t row = 0; row < examples.features.rows; ++row)
      all[first + row] = weight_of(examples, row);
  });
  if (loss_ == Loss::given) return;
  const int in_row = targets_in_row(loss_, outputs_);
  runtime_.modify(*targets_, [&](View<float> all) {
    for (std::int32_t row = 0; row < examples.features.rows; ++row) {
      int present = 0;
      for (int k = 0; k < in_row; ++k) {
        const double target = examples.targets[1UL * row * in_row + k];
        all[(first + row) * in_row + k] =
            static_cast<float>(loss_ == Loss::squared ? target - base[k] : target);
        present += std::isnan(target) ? 0 : 1;
      }
      weight_of_targets_[first > 0 ? 1 : 0] +=
          static_cast<double>(weight_of(examples, row)) * present;
    }
  });
}

void Scores::call_custom_loss() {
  const std::size_t size = 1UL * training_rows_ * outputs_;
  std::vector<float> gradients(size);
  std::vector<float> hessians(size);
  runtime_.inspect(*scores_, [&](View<const float> scores) {
    custom_({scores.data(), size}, gradients, hessians);
  });
  runtime_.modify(*full_.values, [&](View<Gradient> all) {
    for (std::size_t at = 0; at < size; ++at) {
      if (!std::isfinite(gradients[at]) || !std::isfinite(hessians[at]) || hessians[at] < 0)
        throw InputError(fmt::format("the loss gave row {} a gradient of {} and a Hessian of {}",
                                     at / outputs_ + 1, gradients[at], hessians[at]));
      Gradient* row = all.data() + at / outputs_ * full_.columns.width();
      row[at % outputs_].real = gradients[at];
      row[outputs_ + at % outputs_].real = hessians[at];
    }
  });
}

void Scores::submit_gradients(std::uint64_t seed) {
  const std::vector<RowSpan> spans = spans_of({0, training_rows_}, outputs_);
  if (loss_ == Loss::given) call_custom_loss();
  if (sketch_) {
    const Columns to = sketch_->columns;
    const float size = 1 / std::sqrt(static_cast<float>(to.outputs));
    runtime_.modify(*projection_, [&](View<float> matrix) {
      for (int at = 0; at < matrix.size(); ++at)
        matrix[at] = at % to.width() >= to.outputs   ? 0
                     : scrambled(~seed, at) % 2 == 0 ? size
                                                     : -size;
    });
  }
  runtime_.end_run(*full_.values);
  for (const RowSpan span : spans)
    runtime_.submit<Differentiate>(*scores_, *targets_, *weights_, *full_.values, *full_.magnitudes,
                                   span, full_.columns, loss_);
  if (sketch_) {
    runtime_.end_run(*full_.values);
    runtime_.end_run(*sketch_->values);
    for (const RowSpan span : spans)
      runtime_.submit<Project>(*full_.values, *projection_, *sketch_->values, *sketch_->magnitudes,
                               span, full_.columns, sketch_->columns);
    submit_rounding(*sketch_, seed);
  }
  submit_rounding(full_, seed);
}

void Scores::submit_rounding(const Gradients& gradients, std::uint64_t seed) {
  runtime_.submit<ChooseUnits>(*gradients.magnitudes, *gradients.units, gradients.columns);
  runtime_.end_run(*gradients.values);
  for (const RowSpan span : spans_of({0, training_rows_}, gradients.columns.outputs))
    runtime_.submit<Round>(*gradients.units, *gradients.values, span, gradients.columns, seed);
  runtime_.end_run(*gradients.values);
}

void Scores::submit_leaves(Piece<float> leaves, Piece<std::int32_t> nodes) {
  runtime_.end_run(*scores_);
  for (const RowSpan span : spans_of({0, rows_}, outputs_))
    runtime_.submit<AddLeaves>(leaves, nodes, *scores_, span, outputs_);
  runtime_.end_run(*scores_);
}

double Scores::loss(bool of_validation) {
  if (loss_ == Loss::given) return NAN;
  const RowSpan rows =
      of_validation ? RowSpan{training_rows_, rows_ - training_rows_} : RowSpan{0, training_rows_};
  runtime_.end_run(*losses_);
  for (const RowSpan span : spans_of(rows, outputs_))
    runtime_.submit<SumLosses>(*scores_, *targets_, *weights_, *losses_,
                               (span.first - rows.first) / strip, span, outputs_, loss_);
  double sum = 0;
  runtime_.inspect(*losses_, [&](View<const double> losses) {
    sum = std::accumulate(losses.begin(), losses.begin() + rows.strips(), 0.0);
  });
  sum /= weight_of_targets_[of_validation ? 1 : 0];
  return loss_ == Loss::squared ? std::sqrt(sum) : sum;
}

}  // namespace convoy::gbdt
