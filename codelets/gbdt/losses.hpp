// One row's loss and its derivatives. A target that is NaN is missing, and adds nothing.
#pragma once

#include <cmath>
#include <cstring>

#include "gbdt/columns.hpp"

namespace convoy::gbdt {

/// With `given`, the host has put the derivatives in place.
/// Huber's loss and a quantile's have a parameter for each output: its delta, or its level. Those
/// of a linear loss are followed by each output's stress.
enum class Loss : std::uint8_t {
  squared,
  softmax,
  logistic,
  given,
  absolute,
  huber,
  quantile,
  poisson
};

/// Such a loss depends on the error alone, so its scores and targets are counted from the base.
CONVOY_HOST_DEVICE bool is_of_errors(Loss loss) {
  return loss == Loss::squared || loss == Loss::absolute || loss == Loss::huber ||
         loss == Loss::quantile;
}

/// Such a loss has no curvature. A row's Hessian is its weight, and a leaf is a quantile of errors.
CONVOY_HOST_DEVICE bool is_linear(Loss loss) {
  return loss == Loss::absolute || loss == Loss::quantile;
}

/// A row has its class's number for softmax, and otherwise a target for each output.
CONVOY_HOST_DEVICE int targets_in_row(Loss loss, int outputs) {
  return loss == Loss::softmax ? 1 : outputs;
}

// The libraries' exp and log differ between cores and GPUs, and would not be vectorised.

/// For x up to 0. Below -60 it stays at that, clear of subnormal numbers.
CONVOY_HOST_DEVICE float exponential(float x) {
  x = x > -60 ? x : -60;
  const auto twos = static_cast<std::int32_t>(x * 1.44269504F - 0.5F);
  const float r =
      (x - static_cast<float>(twos) * 0.693359375F) + static_cast<float>(twos) * 2.12194440e-4F;
  const float series =
      1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  const std::int32_t bits = (twos + 127) << 23;
  float power = 0;
  memcpy(&power, &bits, sizeof power);
  return series * power;
}

/// ln(1 + x), for x from 0 to 1.
CONVOY_HOST_DEVICE float log_of_one_plus(float x) {
  const float z = x / (2 + x);
  const float y = z * z;
  return 2 * z *
         (1 +
          y * (1.F / 3 +
               y * (1.F / 5 + y * (1.F / 7 + y * (1.F / 9 + y * (1.F / 11 + y * (1.F / 13)))))));
}

/// For any x. It stays within e^-60 and e^60.
CONVOY_HOST_DEVICE float any_exponential(float x) {
  const float small = exponential(-std::fabs(x));
  return x > 0 ? 1 / small : small;
}

CONVOY_HOST_DEVICE double logarithm(float x) {
  int twos = 0;
  const float half = std::frexp(x, &twos);
  return (twos - 1) * 0.6931471805599453 + log_of_one_plus(2 * half - 1);
}

/// With eight running sums, which a core keeps in one vector.
template <class Term>
CONVOY_HOST_DEVICE float sum_by_lanes(int count, Term term) {
  if (count == 1) return term(0);
  float sums[lanes] = {};
  int first = 0;
  for (; first + lanes <= count; first += lanes) {
    CONVOY_UNROLL
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += term(first + lane);
  }
  float sum =
      ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  for (; first < count; ++first) sum += term(first);
  return sum;
}

CONVOY_HOST_DEVICE float largest_of(const float* scores, int count) {
  float largest = scores[0];
  for (int k = 1; k < count; ++k) largest = scores[k] > largest ? scores[k] : largest;
  return largest;
}

CONVOY_HOST_DEVICE bool is_missing(float value) { return value != value; }

struct Derivatives {
  float gradient;
  float hessian;
};

/// Of the absolute, Huber, quantile and Poisson losses. Huber's Hessian is that of the parabola
/// that touches the loss from above, so a step never overshoots. With a stress, a linear loss's
/// slope counts by the root of the error times that, up to twofold.
CONVOY_HOST_DEVICE Derivatives derivatives_of(Loss loss, float score, float target, float parameter,
                                              float stress) {
  if (loss == Loss::poisson) {
    const float mean = any_exponential(score);
    return {mean - target, mean};
  }
  const float error = score - target;
  if (loss == Loss::huber) {
    const float share = std::fabs(error) > parameter ? parameter / std::fabs(error) : 1;
    return {share * error, share};
  }
  float slope = error > 0 ? 1 - parameter : error < 0 ? -parameter : 0;
  const float size = std::fabs(error) * stress;
  if (stress > 0) slope *= size < 4 ? std::sqrt(size) : 2;
  return {loss == Loss::absolute ? 2 * slope : slope, 1};
}

CONVOY_HOST_DEVICE void fill_gradients(Loss loss, Columns columns, const float* __restrict scores,
                                       const float* __restrict targets,
                                       const float* __restrict parameters, float weight,
                                       float* __restrict row) {
  const int outputs = columns.outputs;
  float* hessians = row + outputs;
  if (loss == Loss::squared) {
    for (int k = 0; k < outputs; ++k)
      row[k] = is_missing(targets[k]) ? 0 : weight * (scores[k] - targets[k]);
    for (int k = 0; k < (columns.shares_hessian ? 1 : outputs); ++k)
      hessians[k] = is_missing(targets[k]) ? 0 : weight;
  } else if (loss == Loss::logistic) {
    for (int k = 0; k < outputs; ++k) {
      const float small = exponential(-std::fabs(scores[k]));
      const float large = 1 / (1 + small);
      const float error = (scores[k] > 0 ? large : small * large) - targets[k];
      row[k] = is_missing(error) ? 0 : weight * error;
      hessians[k] = is_missing(error) ? 0 : weight * (small * large * large);
    }
  } else if (loss == Loss::softmax) {
    const float largest = largest_of(scores, outputs);
    for (int k = 0; k < outputs; ++k) row[k] = exponential(scores[k] - largest);
    const float inverse = 1 / sum_by_lanes(outputs, [&](int k) { return row[k]; });
    const float label = targets[0];
    if (is_missing(label)) weight = 0;
    for (int k = 0; k < outputs; ++k) {
      const float p = row[k] * inverse;
      row[k] = weight * (p - (static_cast<float>(k) == label ? 1.F : 0.F));
      hessians[k] = weight * (2 * p * (1 - p));  // Doubled, since all the scores move at once.
    }
  } else if (loss == Loss::given) {
    for (int k = 0; k < outputs + (columns.shares_hessian ? 1 : outputs); ++k) row[k] *= weight;
  } else {
    for (int k = 0; k < outputs; ++k) {
      const Derivatives own = derivatives_of(loss, scores[k], targets[k], parameters[k],
                                             is_linear(loss) ? parameters[outputs + k] : 0);
      row[k] = is_missing(targets[k]) ? 0 : weight * own.gradient;
      row[columns.hessian(k)] = is_missing(targets[k]) ? 0 : weight * own.hessian;
    }
  }
  if (!columns.shares_hessian)
    row[columns.weight()] =
        sum_by_lanes(outputs, [&](int k) { return hessians[k]; }) / static_cast<float>(outputs);
  row[columns.count()] = 1;
  for (int k = columns.count() + 1; k < columns.width(); ++k) row[k] = 0;
}

/// One target's squared error, or negative log-likelihood.
CONVOY_HOST_DEVICE double squared_loss(float score, float target) {
  const double error = score - target;
  return is_missing(target) ? 0 : error * error;
}

CONVOY_HOST_DEVICE double logistic_loss(float score, float target) {
  const float term =
      log_of_one_plus(exponential(-std::fabs(score))) + ((score > 0 ? score : 0) - score * target);
  return is_missing(term) ? 0 : term;
}

/// Poisson's is the deviance, which is zero for a perfect fit.
CONVOY_HOST_DEVICE double loss_of_target(Loss loss, float score, float target, float parameter) {
  if (loss == Loss::logistic) return logistic_loss(score, target);
  if (loss == Loss::squared || is_missing(target)) return squared_loss(score, target);
  if (loss == Loss::poisson) {
    const double of_target = target > 0 ? target * (logarithm(target) - score - 1) : 0;
    return 2 * (of_target + any_exponential(score));
  }
  const double error = std::fabs(score - target);
  if (loss == Loss::absolute) return error;
  if (loss == Loss::quantile) return error * (score > target ? 1 - parameter : parameter);
  return error > parameter ? parameter * (error - 0.5 * parameter) : 0.5 * error * error;
}

/// Of a row that has one target.
CONVOY_HOST_DEVICE double loss_of_row(Loss loss, int outputs, const float* scores, float target,
                                      float parameter) {
  if (loss != Loss::softmax) return loss_of_target(loss, scores[0], target, parameter);
  if (is_missing(target)) return 0;
  const float largest = largest_of(scores, outputs);
  return logarithm(sum_by_lanes(outputs, [&](int k) { return exponential(scores[k] - largest); })) +
         (largest - scores[static_cast<int>(target)]);
}

}  // namespace convoy::gbdt
