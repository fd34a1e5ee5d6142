// Which values of each feature go to which bin.
#pragma once

#include "categories.hpp"
#include "cuts.hpp"
#include "dense_table.hpp"
#include "gbdt/groups.hpp"

namespace convoy::gbdt {

/// Of a feature, or of a part of its categories. `feature.id` is its place among the binnings.
struct Binning {
  std::int32_t source;  // The caller's feature.
  /// Bin b has the values from cut b - 1 up to cut b. A categorical feature has none.
  std::vector<Threshold> cuts = {};
  Feature feature = {};
  double stored_share = 0;  // Of the rows, outside its commonest bin.
  int group = -1;           // None for a feature that cannot split anything, or is another rank's.
  int place = 0;
  /// It had no gaps in training, and had zeros or was sparse. Other tools take a sparse row's zeros
  /// as missing, so an exported model needs the two to go one way.
  bool missing_is_zero = false;
  ByRank<std::int32_t> categories = {};  // As in a CategoryPart.

  bool is_part() const { return !categories.items.empty(); }
};

/// Ranks that have their own rows all get the binnings of all features. Otherwise each gets those
/// of its even share. It points into the examples.
class Binnings {
 public:
  /// Collective.
  Binnings(const Leanings& leanings, const Features& given_validation, const ActiveRows& active,
           int bins);

  std::vector<Binning> all;
  /// These have a column for each binning.
  Features training;
  Features validation;
  bool is_on_gpu = false;
  /// The training features, if tasks have read them.
  std::optional<DenseTable> table;

 private:
  void list_columns(const Leanings& leanings, const Features& given_validation,
                    const ActiveRows& active);
  void share(std::span<const std::uint8_t> are_found_here, const RowShares& shares);

  std::vector<std::vector<CategoryPart>> parts_;  // By feature.
};

}  // namespace convoy::gbdt
