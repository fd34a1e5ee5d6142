// The first sweeps of a training mix faster than the exact sampler, which takes over from them.
#pragma once

#include <algorithm>

#include "lda/tables.hpp"

namespace convoy::lda {

/// Under a small β a word seldom tries a topic that it has no token of, so early choices stick. The
/// warm-up has a larger β, and makes a token less likely to stay. It does not depend on how many
/// sweeps were asked for, so a run may be resumed for any number.
class WarmUp {
 public:
  /// None.
  WarmUp() = default;
  /// A word's βs weigh at most 20 tokens, and all together half the corpus. More blurs the topics.
  /// Among very few topics, tokens that are pushed on would only swap places in every sweep.
  WarmUp(std::int64_t tokens, int words, int topics)
      : first_exact_sweep_(50),
        words_(words),
        beta_(std::min({0.2, 20.0 / topics, static_cast<double>(tokens) / (2.0 * words * topics)})),
        stay_(std::max(0.3F, 3.F / static_cast<float>(topics))) {}

  /// Sweeps count from 1. Only products are taken, so that all machines round alike.
  Priors priors_of(int sweep, Priors exact) const {
    if (sweep >= first_exact_sweep_) return exact;
    double beta = beta_;
    float stay = stay_;
    for (int faded = last_full_sweep; faded < sweep; ++faded) {
      beta *= 0.86;
      stay *= 1.06F;
    }
    beta = std::max(beta, exact.beta);
    return {beta, beta * words_, exact.scale, exact.own_count, std::min(stay, 1.F)};
  }

 private:
  static constexpr int last_full_sweep = 30;

  int first_exact_sweep_ = 0;
  int words_ = 0;
  double beta_ = 0;
  float stay_ = 1;
};

}  // namespace convoy::lda
