// Where each rank has some of the rows: adds up their histograms, and leaves each rank the sums of
// the features that it searches.
#pragma once

#include "histograms.hpp"

namespace convoy::gbdt {

/// For each exchange: `submit_packing` for each group in use, `submit_sums`, `submit_unpacking` for
/// each own portion and node, and `end`. Only `submit_sums` is outside a local part.
class HistogramExchange {
 public:
  /// Of a rank's histograms in one exchange, unless a single node's are more.
  static constexpr double bytes_at_once = 0x1p25;

  HistogramExchange(Runtime& runtime, const BinnedFeatures& binned, int width);

  /// Marks the features that the next tree may use. Returns this rank's portions that have any.
  std::vector<SearchedFeatures> use_features(const UsedFeatures& used);

  /// Takes a group's histogram of each node.
  void submit_packing(int group, std::span<const Piece<Sum>> histograms);
  /// Collective.
  void submit_sums();
  /// Returns a temporary. `portion` counts those of `use_features`, and `node` the histograms.
  Piece<Sum> submit_unpacking(std::size_t portion, std::size_t node);
  void end();

 private:
  /// Neighbouring features of one group, which one rank searches.
  struct Portion {
    int group;
    int rank;
    std::int32_t first_place;
    std::int32_t features = 0;
    std::int32_t cells = 0;
    bool is_used = false;
    std::size_t slot = 0;  // In `packed_`.
  };

  std::span<const Feature> features_of(const Portion& portion) const;

  Runtime& runtime_;
  const BinnedFeatures& binned_;
  int width_;
  std::vector<Portion> portions_;  // By group, and so by rank.
  Collection<Feature> own_features_;
  std::vector<const Portion*> own_used_;
  /// All nodes' cells of a portion lie in one piece, so that they travel as one message.
  /// Each rank has equally many slots.
  std::vector<std::optional<Piece<Sum>>> packed_;
  Collection<Sum> empty_;  // For the slots that have no portion.
};

}  // namespace convoy::gbdt
