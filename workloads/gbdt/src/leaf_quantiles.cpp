// A loss without curvature has its best step at a quantile of a leaf's errors. It is found digit by
// digit, from sums of whole numbers, so it is the same on any devices and ranks.
#include <numeric>

#include "convoy/collectives.hpp"
#include "gbdt/node_kinds.hpp"
#include "scores.hpp"

namespace convoy::gbdt {
namespace {

/// For one leaf and output.
struct QuantileSearch {
  /// `weights` are those of the next digit's values.
  void narrow(std::span<const Sum> weights, int shift, double level) {
    if (!has_started) wanted = level * std::accumulate(weights.begin(), weights.end(), 0.0);
    has_rows = has_started ? has_rows : wanted > 0;
    has_started = true;
    for (std::uint32_t digit = 0; digit < weights.size(); ++digit) {
      const std::uint32_t key = prefix | digit << shift;
      // Where two errors are equally good, the one nearer to zero is taken.
      const bool is_negative = key >> 31U == 0;
      if (weights[digit] > 0 &&
          (is_negative ? weights[digit] > wanted : weights[digit] >= wanted)) {
        prefix = key;
        return;
      }
      wanted -= weights[digit];
    }
  }

  std::uint32_t prefix = 0;
  double wanted = 0;  // The weight to pass, among the errors with the prefix.
  bool has_started = false;
  bool has_rows = false;
};

}  // namespace

void Scores::take_quantiles(GrownTree& grown) {
  const std::int64_t count = (std::ranges::max(grown.slots) + 1LL) * outputs_;
  const int bits = count <= 1 << 15 ? 8 : count <= 1 << 22 ? 4 : 1;
  std::vector<QuantileSearch> searches(count);
  for (int shift = 32 - bits; shift >= 0; shift -= bits) {
    Piece<Sum> weights;
    runtime_.locally([&] {
      const auto prefixes = runtime_.temporary<std::uint32_t>({count});
      runtime_.modify(prefixes, [&](View<std::uint32_t> all) {
        std::ranges::transform(searches, all.begin(), &QuantileSearch::prefix);
      });
      weights = runtime_.temporary<Sum>({count << bits});
      runtime_.submit<Clear>(weights);
      training_.blocks.submit<WeighErrors>(runtime_, [&](int block, RowSpan rows) {
        return std::tuple(
            training_.scores[block], training_.targets[block], full_.values[block], grown.nodes,
            prefixes, weights,
            Weighing{rows, columns_, training_.blocks.spans[block].first, {shift, bits}});
      });
      runtime_.discard(prefixes);
    });
    if (training_.shares.held.is_split()) allreduce(runtime_, std::vector{weights});
    runtime_.locally([&] {
      runtime_.inspect(weights, [&](View<const Sum> all) {
        for (const std::int64_t slot : grown.slots) {
          for (std::int64_t at = slot * outputs_, k = 0; k < outputs_; ++k, ++at)
            searches[at].narrow({all.data() + (at << bits), 1UL << bits}, shift, parameters_[k]);
        }
      });
      runtime_.discard(weights);
    });
  }
  auto value = grown.tree.leaves.begin();
  for (const std::int64_t slot : grown.slots) {
    for (const QuantileSearch& search : std::span(searches).subspan(slot * outputs_, outputs_))
      *value++ = search.has_rows ? static_cast<float>(rate_ * Digit::value_of(search.prefix)) : 0;
  }
}

}  // namespace convoy::gbdt
