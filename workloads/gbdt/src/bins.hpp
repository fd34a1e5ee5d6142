// This rank's features as bins, for its training rows followed by its validation rows.
#pragma once

#include "binnings.hpp"

namespace convoy::gbdt {

/// Where ranks share by rows, they all have the same groups.
struct BinnedFeatures {
  /// Collective. Forms the groups, which still lack their bins. `width` is that of a histogram's
  /// cell.
  BinnedFeatures(std::vector<Binning> found, const SetShares& training, const SetShares& validation,
                 int width, bool may_be_sparse);

  /// Collective. Bins the rows.
  void take_rows(const Binnings& found, const SetShares& training, const SetShares& validation);
  /// Gives the dense groups pieces for so many rows, for tasks to fill.
  void make_room(Runtime& runtime, std::int64_t rows);

  FeaturePlace place_of(const Binning& binning) const;

  std::vector<Binning> binnings;
  std::vector<Group> groups;
  ByRank<Feature> features;  // By group, as are the bins.
  std::vector<Piece<std::uint32_t>> bins;

 private:
  void form_groups(bool are_sparse, double max_share, const SetShares& training, std::int64_t rows,
                   int width);
  void pack_by_tasks(Runtime& runtime, const DenseTable& training, const Binnings& found);
  void list_pieces();
  /// These have a column for each binning.
  std::vector<std::uint32_t> pack(int group, const Features& training,
                                  const Features& validation) const;
  void keep_groups_of(int rank);

  std::vector<int> holders_;  // Of each group, as they were formed.
  ByRank<std::uint32_t> words_;
  Collection<std::uint32_t> pieces_;
};

}  // namespace convoy::gbdt
