// This rank's features as bins, for the training rows followed by the validation rows.
#pragma once

#include "feature_columns.hpp"
#include "gbdt/groups.hpp"
#include "rank_pieces.hpp"

namespace convoy::gbdt {

struct Binning {
  /// Bin b has the values from cut b - 1 up to cut b. A categorical feature has none.
  std::vector<float> cuts;
  Feature feature;
  double stored_share;  // Of the rows, outside its commonest bin.
  int group = -1;       // None for a feature that cannot split anything.
  int place = 0;
  /// It had zeros and no gaps in training. Other tools take a sparse row's zeros as missing, so an
  /// exported model needs the two to go one way.
  bool missing_is_zero = false;
};

struct BinnedFeatures {
  /// Cuts come from the `active` training rows alone.
  BinnedFeatures(Runtime& runtime, const Features& training, const Features& validation,
                 std::span<const std::int32_t> active, int bins, int width);

  const Binning& of(std::int32_t feature) const { return binnings[feature - own.begin]; }

  RowRange own;
  std::vector<Binning> binnings;
  std::vector<Group> groups;
  ByRank<Feature> features;  // By group, as is `words`.
  ByRank<std::uint32_t> words;

 private:
  void form_groups(const Machine& machine, bool are_sparse, std::int64_t rows, int width);
  std::vector<std::uint32_t> pack(int group, const Features& training,
                                  const Features& validation) const;
};

}  // namespace convoy::gbdt
