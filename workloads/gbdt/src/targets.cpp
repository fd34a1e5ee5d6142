#include "targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace convoy::gbdt {
namespace {

constexpr double largest_target = 1e30;
constexpr double largest_count = 1e20;

/// Calls `add(k, target, weight, sums)` for each target that is there, and returns the sums.
template <class Add>
std::vector<double> sum_targets(const Examples& examples, const RowShares& shares, int targets,
                                std::size_t size, Add add) {
  return shares.sum_in_order(size, [&](RowRange rows, std::span<double> sums) {
    const double* target = examples.targets.data() + std::int64_t{rows.begin} * targets;
    for (std::int32_t row = rows.begin; row < rows.end; ++row) {
      const double weight = weight_of(examples, row);
      for (int k = 0; k < targets; ++k, ++target) {
        if (!std::isnan(*target)) add(k, *target, weight, sums.data());
      }
    }
  });
}

/// Zero for a target that varies only by the errors of arithmetic.
std::vector<double> deviations_of(const Examples& examples, const RowShares& shares,
                                  const BoostOptions& options) {
  const int outputs = options.outputs;
  const std::vector<double> means = base_scores(examples, shares, options);
  const std::vector<double> totals =
      sum_targets(examples, shares, outputs, 2UL * outputs,
                  [&](int k, double target, double weight, double* sums) {
                    sums[k] += weight * (target - means[k]) * (target - means[k]);
                    sums[outputs + k] += weight;
                  });
  std::vector<double> deviations(outputs);
  for (int k = 0; k < outputs; ++k) {
    const double weight = totals[outputs + k];
    const double deviation = weight > 0 ? std::sqrt(totals[k] / weight) : 0;
    deviations[k] = deviation > 1e-10 * std::abs(means[k]) ? deviation : 0;
  }
  return deviations;
}

std::vector<double> levels_of(const BoostOptions& options) {
  std::vector<double> levels(options.outputs, 0.5);
  for (std::size_t k = 0; k < levels.size() && !options.quantiles.empty(); ++k)
    levels[k] = options.quantiles[k % options.quantiles.size()];
  return levels;
}

/// Each output's weighted quantile of `value_of(output, target)`, which passes over NaN. It is
/// found byte by byte, in keys that rise with the values, so that no rank needs another's.
std::vector<double> quantiles_of(const Examples& examples, const RowShares& shares,
                                 std::vector<double> levels, auto value_of) {
  constexpr std::uint64_t sign = 1ULL << 63U;
  const auto outputs = static_cast<int>(levels.size());
  std::vector<std::uint64_t> prefixes(outputs);
  std::vector<double> wanted = std::move(levels);
  for (int shift = 56; shift >= 0; shift -= 8) {
    const std::vector<double> weights = sum_targets(
        examples, shares, outputs, 256UL * outputs,
        [&](int k, double target, double weight, double* sums) {
          const double value = value_of(k, target);
          const auto bits = std::bit_cast<std::uint64_t>(value);
          const std::uint64_t rest = (bits ^ (bits >= sign ? ~0ULL : sign) ^ prefixes[k]) >> shift;
          if (rest < 256 && !std::isnan(value)) sums[256UL * k + rest] += weight;
        });
    for (int k = 0; k < outputs; ++k) {
      const double* own = &weights[256UL * k];
      if (shift == 56) {
        const double all = std::accumulate(own, own + 256, 0.0);
        wanted[k] = all > 0 ? wanted[k] * all : NAN;
      }
      std::uint64_t last = 255;
      while (last > 0 && own[last] == 0) --last;
      std::uint64_t digit = 0;
      while (digit < last && (own[digit] == 0 || own[digit] < wanted[k])) wanted[k] -= own[digit++];
      prefixes[k] |= digit << shift;
    }
  }
  std::vector<double> quantiles(outputs);
  for (int k = 0; k < outputs; ++k) {
    if (!std::isnan(wanted[k]))
      quantiles[k] = std::bit_cast<double>(prefixes[k] ^ (prefixes[k] >= sign ? sign : ~0ULL));
  }
  return quantiles;
}

/// Returns whether any of this rank's rows can be learnt from.
bool check_own_rows(const Examples& examples, const RowShares& shares, const BoostOptions& options,
                    const char* name) {
  const std::int64_t rows = examples.features.rows;
  if (rows < 0 || shares.total() < 1) throw InputError(fmt::format("the {} set has no rows", name));
  if (!examples.weights.empty() && std::ssize(examples.weights) != rows)
    throw InputError(
        fmt::format("the {} set has {} rows and {} weights", name, rows, examples.weights.size()));
  for (std::size_t row = 0; row < examples.weights.size(); ++row) {
    if (!(examples.weights[row] >= 0 && examples.weights[row] <= largest_target))
      throw InputError(fmt::format("row {} of the {} set has a weight of {}",
                                   shares.first() + row + 1, name, examples.weights[row]));
  }
  if (options.objective == Objective::custom) return true;
  const int in_row = targets_per_row(options.objective, options.outputs);
  if (std::ssize(examples.targets) != rows * in_row)
    throw InputError(fmt::format("the {} set has {} targets, and needs {} for each of its {} rows",
                                 name, examples.targets.size(), in_row, rows));
  const bool is_class = options.objective == Objective::softmax;
  const double low = is_of_errors(loss_of(options.objective)) ? -largest_target : 0;
  const double high = is_class                                   ? options.outputs - 1
                      : options.objective == Objective::logistic ? 1
                      : options.objective == Objective::poisson  ? largest_count
                                                                 : largest_target;
  bool has_any = false;
  for (std::size_t at = 0; at < examples.targets.size(); ++at) {
    const double target = examples.targets[at];
    if (std::isnan(target)) continue;
    has_any = has_any || weight_of(examples, at / in_row) > 0;
    if (target < low || target > high || (is_class && target != std::trunc(target))) {
      throw InputError(fmt::format(
          "row {} of the {} set has a target of {}; this objective needs {} from {} to {}",
          shares.first() + at / in_row + 1, name, target, is_class ? "a class" : "a number", low,
          high));
    }
  }
  return has_any;
}

}  // namespace

void check_examples(const Examples& examples, const RowShares& shares, const BoostOptions& options,
                    const char* name) {
  bool has_any = false;
  shares.runtime().together([&] { has_any = check_own_rows(examples, shares, options, name); });
  if (!shares.any(has_any))
    throw InputError(
        fmt::format("no row of the {} set has both a target and a weight above zero", name));
}

std::vector<double> target_weights(const Examples& examples, const RowShares& shares, int targets) {
  return sum_targets(examples, shares, targets, targets,
                     [](int k, double, double weight, double* sums) { sums[k] += weight; });
}

std::vector<double> base_scores(const Examples& examples, const RowShares& shares,
                                const BoostOptions& options) {
  const int outputs = options.outputs;
  std::vector<double> base(outputs);
  if (options.objective == Objective::custom) return base;
  if (options.objective == Objective::huber || is_linear(loss_of(options.objective)))
    return quantiles_of(examples, shares, levels_of(options),
                        [](int, double target) { return target; });
  const bool is_class = options.objective == Objective::softmax;
  const int targets = targets_per_row(options.objective, outputs);
  const std::vector<double> totals = sum_targets(
      examples, shares, targets, outputs + targets,
      [&](int k, double target, double weight, double* sums) {
        sums[is_class ? static_cast<int>(target) : k] += is_class ? weight : weight * target;
        sums[outputs + k] += weight;
      });
  for (int k = 0; k < outputs; ++k) {
    const double weight = totals[outputs + (is_class ? 0 : k)];
    const double mean = weight > 0                                 ? totals[k] / weight
                        : options.objective == Objective::logistic ? 0.5
                                                                   : 0;
    const double chance = std::clamp(mean, 1e-6, 1 - 1e-6);
    base[k] = options.objective == Objective::squared ? mean
              : options.objective == Objective::poisson
                  ? std::log(std::max(mean, 1e-20))
                  : std::log(is_class ? chance : chance / (1 - chance));
  }
  return base;
}

std::vector<float> loss_parameters(const Examples& examples, const RowShares& shares,
                                   const BoostOptions& options, std::span<const double> base) {
  const int outputs = options.outputs;
  std::vector<float> parameters(outputs, static_cast<float>(options.huber_delta));
  if (is_linear(loss_of(options.objective))) {
    std::ranges::copy(levels_of(options), parameters.begin());
    const auto distance = [&](int k, double target) {
      return target != base[k] ? std::abs(target - base[k]) : NAN;
    };
    for (const double usual : quantiles_of(examples, shares, std::vector(outputs, 0.5), distance))
      parameters.push_back(usual > 1e-30 ? static_cast<float>(1 / usual) : 0);
  } else if (options.objective == Objective::huber && options.huber_delta == 0) {
    const std::vector<double> totals =
        sum_targets(examples, shares, outputs, 2UL * outputs,
                    [&](int k, double target, double weight, double* sums) {
                      sums[k] += weight * std::abs(target - base[k]);
                      sums[outputs + k] += weight;
                    });
    for (int k = 0; k < outputs; ++k)
      parameters[k] = totals[k] > 0 ? static_cast<float>(totals[k] / totals[outputs + k]) : 1;
  }
  return parameters;
}

std::vector<double> target_scales(const Examples& examples, const RowShares& shares,
                                  const BoostOptions& options) {
  if (!options.balances_targets || options.objective != Objective::squared || options.outputs == 1)
    return {};
  std::vector<double> scales = deviations_of(examples, shares, options);
  std::vector<double> varying = scales;
  std::erase(varying, 0);
  if (varying.empty() || std::ranges::max(varying) <= 2 * std::ranges::min(varying)) return {};
  double squares = 0;
  for (const double deviation : varying) squares += deviation * deviation;
  const double common = std::sqrt(squares / static_cast<double>(varying.size()));
  for (double& scale : scales) scale = scale > 0 ? common / scale : 1;
  return scales;
}

Leaning leaning(const Examples& examples, const BoostedModel& model, std::span<const double> scales,
                std::span<const std::int32_t> rows) {
  if (model.objective == Objective::custom) return {};
  const bool is_class = model.objective == Objective::softmax;
  Leaning most{};
  for (int k = 0; k < model.outputs(); ++k) {
    const double mean = is_of_errors(loss_of(model.objective)) ? model.base[k]
                        : model.objective == Objective::logistic
                            ? 1 / (1 + std::exp(-model.base[k]))
                            : std::exp(model.base[k]);
    double sum = 0;
    double weight = 1;  // As a leaf's penalty does, this draws rare categories to the base.
    for (const std::size_t row : rows) {
      const double target = examples.targets[is_class ? row : row * model.outputs() + k];
      if (std::isnan(target)) continue;
      sum += weight_of(examples, row) * ((is_class ? (target == k ? 1 : 0) : target) - mean);
      weight += weight_of(examples, row);
    }
    const double lean = sum / weight * (scales.empty() ? 1 : scales[k]);
    if (std::abs(lean) > std::abs(most.second)) most = {k, lean};
  }
  return most;
}

}  // namespace convoy::gbdt
