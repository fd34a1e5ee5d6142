#include "used_features.hpp"

#include "rank_pieces.hpp"

namespace convoy::gbdt {

UsedFeatures::UsedFeatures(Runtime& runtime, const BinnedFeatures& binned, std::int32_t features)
    : runtime_(runtime),
      binned_(binned),
      pieces_(own_pieces<Feature>(runtime, "features", binned.features.bounds)),
      are_drawn_(features) {}

void UsedFeatures::draw(double share, std::uint64_t tree_seed) {
  groups_.clear();
  const auto features = static_cast<std::int32_t>(are_drawn_.size());
  if (features == 0) return;
  const std::uint64_t seed = seed_for(Draw::features, tree_seed);
  std::vector<std::uint64_t> keys(features);
  for (std::int32_t feature = 0; feature < features; ++feature)
    keys[feature] = scrambled(seed, feature);
  const auto last = keys.begin() + (std::max(static_cast<int>(share * features + 1e-6), 1) - 1);
  std::nth_element(keys.begin(), last, keys.end());
  for (std::int32_t feature = 0; feature < features; ++feature)
    are_drawn_[feature] = scrambled(seed, feature) <= *last;

  for (int group = 0; group < std::ssize(binned_.groups); ++group) {
    runtime_.modify(pieces_[group], [&](View<Feature> all) {
      std::ranges::copy(binned_.features[group], all.begin());
      for (Feature& feature : all) feature.is_used = has(feature.id);
      if (std::ranges::any_of(all, &Feature::is_used)) groups_.push_back(group);
    });
  }
}

}  // namespace convoy::gbdt
