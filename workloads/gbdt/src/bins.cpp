#include "bins.hpp"

#include <numeric>

#include "convoy/partition.hpp"
#include "gbdt/node_kinds.hpp"
#include "huge_pages.hpp"
#include "moved_bins.hpp"
#include "rank_pieces.hpp"

namespace convoy::gbdt {
namespace {

bool is_thin(const Binning& binning, double max_share) {
  return binning.stored_share > 0 && binning.stored_share < max_share;
}

/// Below which share of stored values a feature is kept sparse. Cores add wide rows at a cost that
/// dwarfs that of finding their entries.
double max_sparse_share(std::span<const Binning> binnings, const RowShares& shares, int width) {
  constexpr double usual = 0.2;
  const auto is_usual = [](const Binning& binning) { return is_thin(binning, usual); };
  if (std::ranges::count_if(binnings, is_usual) < 8) return 0;
  return width >= 64 && !shares.any(shares.runtime().has_gpu()) ? 0.6 : usual;
}

/// Finds a value's bin.
class Binner {
 public:
  explicit Binner(const Binning& binning) : feature_(binning.feature) {
    for (const Threshold cut : binning.cuts) bounds_.push_back(cut.bound());
  }

  int operator()(double value) const {
    const int missing = feature_.value_bins;
    if (std::isnan(value)) return missing;
    if (feature_.is_categorical) return std::min(static_cast<int>(value), missing);
    int bin = 0;
    for (int count = missing; count > 1; count -= count / 2)
      bin += bounds_[bin + count / 2 - 1] <= value ? count / 2 : 0;
    return bin;
  }

 private:
  Feature feature_;
  std::vector<double> bounds_;
};

/// What a feature adds to its group.
Group share_of(const Binning& binning, bool is_sparse) {
  return {1, binning.feature.bins - (is_sparse ? 1 : 0), is_sparse,
          is_sparse ? static_cast<float>(binning.stored_share) : 1};
}

/// Every group reads the gradients again, so they are few. A pass over the rows keeps returning to
/// up to 64 columns of the group's histogram.
convoy::Partition cut_features(const Runtime& runtime, std::span<const Group> shares,
                               std::int64_t rows, int width) {
  const auto entries = [&](std::int64_t at) {
    return shares[at].entries_per_row * static_cast<double>(rows);
  };
  const Units stored(std::ssize(shares), [&](std::int64_t at) {
    return Load{.bytes = entries(at) * (shares[at].is_sparse ? 4 : 1)};
  });
  // The validation rows may have more entries than the training rows foretell.
  const auto by_bins = convoy::Partition::for_tasks(
      runtime, stored, {.grain = Grain::coarsest, .max_bytes = 0x1p29});

  const double cell_bytes = 1.0 * sizeof(Sum) * width;
  const Units summed(std::ssize(shares), [&](std::int64_t at) {
    return Load{.cost = {entries(at) * Histogramming::flops_per_entry(width), 0},
                .bytes = cell_bytes * shares[at].cells,
                .cached_bytes = 1.0 * sizeof(Sum) * std::min(width, 64) * shares[at].cells};
  });
  // A level has a histogram for each of its nodes.
  double max_bytes = std::max(0x1p24, 256 * cell_bytes);
  if (runtime.has_gpu())
    max_bytes = std::min(max_bytes, Histogramming::max_cells_on_gpu * cell_bytes);
  return convoy::Partition::for_tasks(runtime, summed,
                                      {.grain = Grain::per_worker,
                                       .max_units = 8192,
                                       .max_bytes = max_bytes,
                                       .breaks = by_bins.bounds()});
}

}  // namespace

BinnedFeatures::BinnedFeatures(std::vector<Binning> found, const SetShares& training,
                               const SetShares& validation, int width, bool may_be_sparse)
    : binnings(std::move(found)) {
  const std::int64_t rows =
      std::max(training.given.largest_count() + validation.given.largest_count(),
               training.held.largest_count() + validation.held.largest_count());
  const double max_share = may_be_sparse ? max_sparse_share(binnings, training.given, width) : 0;
  for (const bool are_sparse : {false, true})
    form_groups(are_sparse, max_share, training, rows, width);
}

void BinnedFeatures::take_rows(const Binnings& found, const SetShares& training,
                               const SetShares& validation) {
  Runtime& runtime = training.given.runtime();
  if (found.table && is_dense_table(found.validation) &&
      std::ranges::none_of(groups, &Group::is_sparse))
    return pack_by_tasks(runtime, *found.table, found);

  std::vector<std::vector<std::uint32_t>> packed(groups.size());
  runtime.parallel("gbdt_pack_bins", static_cast<int>(groups.size()), [&](int group) {
    packed[group] = pack(group, found.training, found.validation);
  });
  if (training.moves()) {
    words_ = moved_bins(std::move(packed), groups, holders_, training, validation);
    if (!training.held.is_split()) keep_groups_of(runtime.rank());
  } else {
    std::size_t size = 0;
    for (const auto& of_group : packed) size += of_group.size();
    reserve_in_huge_pages(words_.items, size);
    for (auto& of_group : packed) {
      words_.items.insert(words_.items.end(), of_group.begin(), of_group.end());
      words_.end_list();
      of_group = std::vector<std::uint32_t>();
    }
  }
  pieces_ = own_pieces<std::uint32_t>(runtime, "bins", words_.items, words_.bounds);
  list_pieces();
}

void BinnedFeatures::make_room(Runtime& runtime, std::int64_t rows) {
  Offsets bounds{0};
  for (const Group& group : groups) bounds.push_back(bounds.back() + rows * group.words());
  pieces_ = own_pieces<std::uint32_t>(runtime, "bins", bounds);
  list_pieces();
}

void BinnedFeatures::list_pieces() {
  for (std::size_t group = 0; group < groups.size(); ++group) bins.push_back(pieces_[group]);
}

void BinnedFeatures::pack_by_tasks(Runtime& runtime, const DenseTable& training,
                                   const Binnings& found) {
  make_room(runtime, std::int64_t{found.training.rows} + found.validation.rows);
  std::vector<ColumnBins> columns;
  for (const Binning& binning : binnings) {
    ColumnBins& own = columns.emplace_back(ColumnBins{binning.group,
                                                      binning.place,
                                                      place_of(binning).route.words,
                                                      binning.feature.value_bins,
                                                      {}});
    std::ranges::transform(binning.cuts, own.cuts,
                           [](Threshold cut) { return static_cast<float>(cut.value); });
  }
  const auto piece =
      own_pieces<ColumnBins>(runtime, "cuts", columns, Offsets{0, std::ssize(columns)});
  const DenseTable validation(runtime, found.validation);
  submit_packing(runtime, training, columns, piece[0], bins, 0);
  submit_packing(runtime, validation, columns, piece[0], bins, found.training.rows);
  runtime.wait();
}

FeaturePlace BinnedFeatures::place_of(const Binning& binning) const {
  const Feature& feature = binning.feature;
  FeaturePlace place{no_route, feature.value_bins,
                     binning.is_part() ? std::int16_t{0} : feature.value_bins, -1,
                     feature.is_categorical};
  if (binning.missing_is_zero)
    place.zero_bin = static_cast<std::int16_t>(
        std::ranges::upper_bound(binning.cuts, 0.0, {}, &Threshold::value) - binning.cuts.begin());
  if (binning.group < 0) return place;
  const Group& group = groups[binning.group];
  const auto words = static_cast<std::int16_t>(group.is_sparse ? 0 : group.words());
  place.route = {0, binning.group, binning.place, words, feature.skipped, {}};
  return place;
}

void BinnedFeatures::form_groups(bool are_sparse, double max_share, const SetShares& training,
                                 std::int64_t rows, int width) {
  std::vector<Binning*> members;
  std::vector<Group> shares;
  std::vector<double> entries;
  for (Binning& binning : binnings) {
    if (binning.stored_share == 0 || is_thin(binning, max_share) != are_sparse) continue;
    if (!are_sparse) binning.feature.skipped = INT16_MAX;
    members.push_back(&binning);
    shares.push_back(share_of(binning, are_sparse));
    entries.push_back(shares.back().entries_per_row);
  }
  // Each rank cuts what it will hold to fit its own machine, and all ranks' cuts stand.
  const Runtime& runtime = training.given.runtime();
  const bool are_dealt = training.moves() && !training.held.is_split();
  const std::vector<std::int64_t> dealt = deal(entries, are_dealt ? runtime.ranks() : 1);
  const int place = are_dealt ? runtime.rank() : 0;
  const auto own = std::span(shares).subspan(dealt[place], dealt[place + 1] - dealt[place]);
  const convoy::Partition parts = cut_features(runtime, own, rows, width);
  std::vector<std::int32_t> starts_group(shares.size() + 1);
  for (const std::int64_t bound : parts.bounds()) starts_group[dealt[place] + bound] = 1;
  starts_group = training.given.max(std::move(starts_group));

  for (std::int64_t at = 0; at < std::ssize(members);) {
    const auto holder = std::ranges::upper_bound(dealt, at) - dealt.begin() - 1;
    holders_.push_back(are_dealt ? static_cast<int>(holder) : every_rank);
    Group group{0, 0, are_sparse, 0};
    for (; group.features == 0 || starts_group[at] == 0; ++at) {
      Binning& binning = *members[at];
      binning.group = static_cast<int>(groups.size());
      binning.place = group.features++;
      binning.feature.first_cell = group.cells;
      group.cells += shares[at].cells;
      group.entries_per_row += shares[at].entries_per_row;
      features.items.push_back(binning.feature);
    }
    groups.push_back(group);
    features.end_list();
  }
}

void BinnedFeatures::keep_groups_of(int rank) {
  const std::vector<Group> all_groups = std::exchange(groups, {});
  const ByRank<Feature> all_features = std::exchange(features, {});
  for (int group = 0; group < std::ssize(all_groups); ++group) {
    const bool is_kept = holders_[group] == rank;
    for (const Feature& feature : all_features[group])
      binnings[feature.id].group = is_kept ? static_cast<int>(groups.size()) : -1;
    if (!is_kept) continue;
    groups.push_back(all_groups[group]);
    std::ranges::copy(all_features[group], std::back_inserter(features.items));
    features.end_list();
  }
}

std::vector<std::uint32_t> BinnedFeatures::pack(int index, const Features& training,
                                                const Features& validation) const {
  const Group& group = groups[index];
  const std::size_t rows = 1UL * training.rows + validation.rows;
  // Visits every row that is not in the bin `assumed(feature)`.
  const auto for_each_bin = [&](auto assumed, auto visit) {
    for (int place = 0; place < group.features; ++place) {
      const Binning& binning = binnings[features[index][place].id];
      const Binner bin_of(binning);
      const int of_zero = bin_of(0);
      for (const Features* part : {&training, &validation}) {
        if (part->rows == 0) continue;
        const std::size_t first = part == &training ? 0 : training.rows;
        std::int32_t next = 0;
        const auto zeros_up_to = [&](std::int32_t end) {
          for (; of_zero != assumed(binning.feature) && next < end; ++next)
            visit(first + next, place, of_zero);
          next = end + 1;
        };
        for_each_stored(part->columns[binning.feature.id], {0, part->rows},
                        [&](std::int32_t row, double value) {
                          zeros_up_to(row);
                          if (const int bin = bin_of(value); bin != assumed(binning.feature))
                            visit(first + row, place, bin);
                        });
        zeros_up_to(part->rows);
      }
    }
  };
  if (!group.is_sparse) {
    std::vector<std::uint32_t> packed(rows * group.words());
    for_each_bin([](const Feature&) { return 0; },
                 [&](std::size_t row, int place, unsigned bin) {
                   packed[row * group.words() + place / 4] |= bin << (8 * (place % 4));
                 });
    return packed;
  }
  const auto skipped = [](const Feature& feature) { return feature.skipped; };
  std::vector<std::uint32_t> next(rows + 1);
  for_each_bin(skipped, [&](std::size_t row, int, int) { ++next[row]; });
  std::exclusive_scan(next.begin(), next.end(), next.begin(), static_cast<std::uint32_t>(rows + 1));
  std::vector<std::uint32_t> packed = next;
  packed.resize(next.back());
  for_each_bin(skipped, [&](std::size_t row, int place, int bin) {
    packed[next[row]++] = place * 256 + bin;
  });
  return packed;
}

}  // namespace convoy::gbdt
