#include "binnings.hpp"

#include "cuts_over_ranks.hpp"

namespace convoy::gbdt {
namespace {

struct RowCounts {
  std::size_t present;
  std::size_t zeros;
  std::size_t missing;
};

/// `commonest` is among the bins of values.
void set_bins(Binning& binning, int value_bins, CommonestBin commonest, RowCounts rows,
              bool is_sparse) {
  Feature& feature = binning.feature;
  binning.missing_is_zero = (rows.zeros > 0 || is_sparse) && rows.missing == 0;
  feature.value_bins = static_cast<std::int16_t>(value_bins);
  feature.bins = static_cast<std::int16_t>(value_bins + (rows.missing > 0 ? 1 : 0));
  const auto missing = static_cast<double>(rows.missing);
  const auto all_rows = static_cast<double>(rows.present + rows.missing);
  const bool can_split = !binning.cuts.empty() || (rows.present > 0 && rows.missing > 0) ||
                         (feature.is_categorical && commonest.rows < all_rows - missing);
  if (missing > commonest.rows) commonest = {value_bins, missing};
  feature.skipped = static_cast<std::int16_t>(commonest.bin);
  binning.stored_share = can_split ? std::max(1 - commonest.rows / all_rows, 1e-12) : 0;
}

void find_bins(Binning& binning, const Distribution& values, bool is_sparse, int bins) {
  CommonestBin commonest{0, 0};
  int value_bins = 1;
  if (!binning.feature.is_categorical) {
    commonest = values.cut(bins, binning.cuts);
    value_bins += static_cast<int>(binning.cuts.size());
  } else if (!values.runs.empty()) {
    const Run most = std::ranges::max(values.runs, {}, &Run::rows);
    commonest = {static_cast<int>(most.value), most.rows};
    value_bins += static_cast<int>(values.runs.back().value);
  }
  set_bins(binning, value_bins, commonest, {values.present, values.zeros, values.missing},
           is_sparse);
}

void take_cuts(Binning& binning, const ColumnCuts& found, std::size_t rows) {
  for (int at = 0; at < found.cuts; ++at)
    binning.cuts.push_back(Threshold::between(found.below[at], found.above[at]));
  const std::size_t present = rows - found.counts.missing;
  set_bins(binning, found.cuts + 1, found.commonest,
           {present, present - found.counts.nonzeros, rows - present}, false);
}

}  // namespace

Binnings::Binnings(const Leanings& leanings, const Features& given_validation,
                   const ActiveRows& active, int bins)
    : training{leanings.training.features.rows}, validation{given_validation.rows} {
  const RowShares& shares = active.shares;
  Runtime& runtime = shares.runtime();
  const Features& given = leanings.training.features;
  runtime.together([&] {
    is_on_gpu = lies_on_gpu(runtime, given);
    if (given_validation.rows > 0 && lies_on_gpu(runtime, given_validation) != is_on_gpu)
      throw InputError("the training and validation features must both be on a GPU, or neither");
  });
  list_columns(leanings, given_validation, active);
  const int value_bins = std::min(bins, 255);
  if (is_on_gpu || is_worth_uploading(runtime, given)) {
    table.emplace(runtime, given);
    const std::vector<ColumnCuts> cuts = find_cuts(
        runtime, *table, leanings.training, static_cast<std::int32_t>(active.total), value_bins);
    for (std::size_t at = 0; at < all.size(); ++at) take_cuts(all[at], cuts[at], active.total);
    return;
  }
  std::vector<std::int32_t> are_sparse(all.size());
  for (std::size_t at = 0; at < all.size(); ++at)
    are_sparse[at] = training.rows > 0 && training.columns[at].rows ? 1 : 0;
  are_sparse = shares.max(std::move(are_sparse));
  std::vector<std::uint8_t> are_found_here(all.size());
  const auto find = [&](std::int32_t at, const Distribution& values) {
    find_bins(all[at], values, are_sparse[at] == 1, value_bins);
    are_found_here[at] = 1;
  };
  if (shares.is_split()) {
    visit_distributions_over_ranks(training.columns, active, value_bins, find);
    share(are_found_here, shares);
    return;
  }
  runtime.parallel("gbdt_find_bins", static_cast<int>(all.size()), [&](int at) {
    find(at, Distribution(training.columns[at], active, value_bins));
  });
}

void Binnings::list_columns(const Leanings& leanings, const Features& given_validation,
                            const ActiveRows& active) {
  const Features& given = leanings.training.features;
  const RowShares& shares = active.shares;
  Runtime& runtime = shares.runtime();
  const auto width = static_cast<std::int32_t>(given.columns.size());
  const RowRange own =
      shares.is_split() ? RowRange{0, width} : even_share(width, runtime.rank(), runtime.ranks());
  std::vector<std::int32_t> largest(own.end - own.begin);
  runtime.together([&] {
    runtime.parallel("gbdt_check_columns", own.end - own.begin, [&](int at) {
      const std::int32_t source = own.begin + at;
      check_column(given, source);
      if (validation.rows > 0) check_column(given_validation, source);
      if (given.columns[source].is_categorical)
        largest[at] = largest_category(given, source, active);
    });
  });
  largest = shares.max(std::move(largest));
  std::vector<int> wide;
  for (int at = 0; at < std::ssize(largest); ++at) {
    if (largest[at] > max_plain_category) wide.push_back(at);
  }
  parts_.resize(largest.size());
  const auto find_parts = [&](int at) {
    parts_[at] = category_parts(leanings, given_validation, own.begin + at, active);
  };
  if (shares.is_split()) {
    std::ranges::for_each(wide, find_parts);
  } else {
    runtime.parallel("gbdt_order_categories", static_cast<int>(wide.size()),
                     [&](int at) { find_parts(wide[at]); });
  }

  for (std::int32_t source = own.begin; source < own.end; ++source) {
    const auto add = [&](const FeatureColumn& in_training, const FeatureColumn& in_validation) {
      const auto id = static_cast<std::int32_t>(all.size());
      all.push_back({source, {}, {id, 0, 1, 0, 0, in_training.is_categorical, true}});
      training.columns.push_back(in_training);
      validation.columns.push_back(in_validation);
    };
    std::vector<CategoryPart>& parts = parts_[source - own.begin];
    if (parts.empty())
      add(given.columns[source],
          validation.rows > 0 ? given_validation.columns[source] : FeatureColumn{});
    for (CategoryPart& part : parts) {
      add(part.entries[0].column(), part.entries[1].column());
      all.back().categories = std::move(part.categories);
    }
  }
}

void Binnings::share(std::span<const std::uint8_t> are_found_here, const RowShares& shares) {
  struct Found {
    Feature feature;
    double stored_share;
    std::int32_t cuts;
    bool missing_is_zero;
  };
  std::vector<Found> found;
  std::vector<Threshold> cuts;
  for (const Binning& binning : all) {
    if (are_found_here[binning.feature.id] == 0) continue;
    found.push_back({binning.feature, binning.stored_share,
                     static_cast<std::int32_t>(binning.cuts.size()), binning.missing_is_zero});
    cuts.insert(cuts.end(), binning.cuts.begin(), binning.cuts.end());
  }
  cuts = shares.join(std::move(cuts));
  auto next = cuts.begin();
  for (const Found& facts : shares.join(std::move(found))) {
    Binning& binning = all[facts.feature.id];
    binning.feature = facts.feature;
    binning.stored_share = facts.stored_share;
    binning.missing_is_zero = facts.missing_is_zero;
    binning.cuts.assign(next, next + facts.cuts);
    next += facts.cuts;
  }
}

}  // namespace convoy::gbdt
