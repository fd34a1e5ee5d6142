#include "recorded_grower.hpp"

#include <cstring>

#include "convoy/capacity.hpp"
#include "convoy/collectives.hpp"

namespace convoy::gbdt {
namespace {

/// A level has tasks for all the nodes that it could have.
constexpr int max_depth = 12;
/// Enough thread blocks to keep a large GPU busy, with some to even out their ends.
constexpr std::int64_t wanted_blocks = 2048;
/// On average, for a level to be fused.
constexpr int max_node_rows = 8192;

bool is_fusable(const Group& group, std::span<const Feature> features) {
  return !group.is_sparse && std::ranges::none_of(features, [](const Feature& feature) {
    return feature.is_categorical || feature.direction != 0;
  });
}

}  // namespace

/// A fused block takes all of a node's rows, and one node may have most of a level's. So the tiles
/// alone must fill the GPU, unless the rows are few. Large nodes gain more from subtraction. Cores
/// fuse every level.
RecordedGrower::Plan::Plan(const BoostOptions& options, const BinnedFeatures& binned,
                           const RowShares& held, const Scores& scores)
    : tiling(binned, scores.for_splits().columns, held.ranks(), held.runtime().has_gpu()),
      binned_(binned),
      depth_(options.depth),
      width_(scores.for_splits().columns.width()),
      max_kept_bytes_(options.histogram_mib * 0x1p20 * held.ranks()) {
  if (!held.runtime().has_gpu()) {
    first_fused_.assign(binned.groups.size(), 0);
    return;
  }
  const bool may_fuse =
      !held.is_split() && scores.for_splits().blocks.size() == 1 &&
      Tile::slices(scores.for_splits().columns) == 1 &&
      (std::ssize(tiling.tiles.items) >= 128 || held.count() <= max_node_rows / 2);
  int first_fused = 0;
  while (held.count() >> first_fused > max_node_rows) ++first_fused;
  for (int group = 0; group < std::ssize(binned.groups); ++group)
    first_fused_.push_back(may_fuse && is_fusable(binned.groups[group], binned.features[group])
                               ? first_fused
                               : depth_);
}

Level RecordedGrower::Plan::level(int depth) const {
  return {depth, depth > 0 && stored_bytes(depth - 1) <= max_kept_bytes_};
}

double RecordedGrower::Plan::bytes_of(int group, int depth) const {
  const Group& own = binned_.groups[group];
  if (fuses(group, depth)) return 0;
  return std::ldexp(sizeof(Sum) * (own.cells + 2.0 * own.features) * width_, depth);
}

double RecordedGrower::Plan::stored_bytes(int depth) const {
  double bytes = 0;
  for (int group = 0; group < std::ssize(first_fused_); ++group) bytes += bytes_of(group, depth);
  return bytes;
}

bool RecordedGrower::Plan::fits(const Runtime& runtime) const {
  for (int depth = 0; depth < depth_; ++depth) {
    const double candidates =
        std::ldexp(sizeof(Candidate) * static_cast<double>(tiling.tiles.items.size()), depth);
    if (!can_stay_resident(runtime, 2 * stored_bytes(depth) + candidates)) return false;
  }
  return true;
}

/// Histograms are kept for the next level, so no more are than half of the last that is searched.
Offsets RecordedGrower::Plan::kept_bounds(const RowShares& held, Columns columns) const {
  double node_bytes = 0;
  for (const Group& group : binned_.groups)
    node_bytes += sizeof(Sum) * static_cast<double>(KeptHistograms::size_for(1, group, columns));
  const double max_places = held.runtime().has_gpu()
                                ? 0
                                : std::min(std::ldexp(1, depth_ - 2), max_kept_bytes_ / node_bytes);
  Offsets bounds{0};
  for (const Group& group : binned_.groups) {
    const double places =
        std::min({max_places, 1 + held.count() / KeptHistograms::min_rows(group),
                  0x1p28 / static_cast<double>(KeptHistograms::size_for(1, group, columns))});
    bounds.push_back(bounds.back() +
                     KeptHistograms::size_for(static_cast<std::int64_t>(places), group, columns));
  }
  return bounds;
}

bool RecordedGrower::suits(const BoostOptions& options, const BinnedFeatures& binned,
                           const RowShares& held, const Scores& scores) {
  const Runtime& runtime = held.runtime();
  const bool suits_devices = runtime.has_gpu()
                                 ? held.ranks() == runtime.ranks()
                                 : runtime.ranks() == 1 && scores.for_splits().blocks.size() == 1;
  const bool suits_here =
      suits_devices && !binned.groups.empty() &&
      options.histogram_method == HistogramMethod::automatic && options.depth > 0 &&
      options.depth <= max_depth &&
      can_stay_resident(
          runtime, std::ldexp(sizeof(Sum) * scores.for_leaves().columns.width(), options.depth)) &&
      Plan(options, binned, held, scores).fits(runtime);
  return !held.any(!suits_here);
}

RecordedGrower::RecordedGrower(const BoostOptions& options, const BinnedFeatures& binned,
                               std::int32_t features, const RowShares& held, std::int64_t active,
                               std::int32_t rows, Scores& scores)
    : runtime_(held.runtime()),
      options_(options),
      binned_(binned),
      held_(held),
      scores_(scores),
      blocks_(scores.for_splits().blocks),
      runs_(cut_rows()),
      draws_all_(options.row_share >= 1 && active == held.total()),
      undrawn_(runtime_, draws_all_ ? RowSpan{held.count(), rows - held.count()} : RowSpan{0, rows},
               {.cost = {0, 100}}, runtime_.has_gpu() ? Grain::coarsest : Grain::fine),
      last_{options.depth},
      plan_(options, binned, held, scores),
      used_(runtime_, binned, features),
      tiles_(
          own_pieces<Tile>(runtime_, "tiles", plan_.tiling.tiles.items, plan_.tiling.tiles.bounds)),
      orders_{own_pieces<std::int32_t>(runtime_, "even order", bounds_of_runs()),
              own_pieces<std::int32_t>(runtime_, "odd order", bounds_of_runs())},
      placed_(own_collection<Sum>(runtime_, "placed rows",
                                  Layout(runs_.size(), {2LL * last_.nodes()}))),
      kept_(own_pieces<Sum>(runtime_, "kept histograms",
                            plan_.kept_bounds(held, scores.for_splits().columns))),
      splits_(runtime_, "splits", last_.nodes()),
      routes_(runtime_, "routes", last_.nodes()),
      totals_(runtime_, "totals", 1LL * last_.nodes() * scores.for_leaves().columns.used()),
      leaves_of_rows_(runtime_, "leaves of rows", rows),
      leaves_(runtime_, "leaves", 1LL * last_.nodes() * options.outputs),
      report_(runtime_, "report",
              ReportTree::size_for(last_.nodes(), runtime_.shape(*totals_).rows,
                                   runtime_.shape(*scores.for_leaves().units).rows)),
      parents_(plan_.tiling.portions.items.size()) {
  for (const Binning& binning : binned.binnings) all_places_.push_back(binned.place_of(binning));
  places_ = own_pieces<FeaturePlace>(runtime_, "places of features", all_places_,
                                     Offsets{0, std::ssize(all_places_)});
  std::vector<std::size_t> portions(held.ranks());
  for (const Tiling::Portion& portion : plan_.tiling.portions.items) ++portions[portion.rank];
  empty_ = own_pieces<Sum>(runtime_, "no cells",
                           Offsets(std::ranges::max(portions) * portions.size() + 1));
}

/// A GPU's thread blocks share an order, and each core parts one of its own.
std::vector<RecordedGrower::Run> RecordedGrower::cut_rows() const {
  std::vector<Run> runs;
  for (int block = 0; block < blocks_.size(); ++block) {
    const RowParts parts(runtime_, blocks_.spans[block], {.cost = {0, PartRows::bytes_per_row}},
                         runtime_.has_gpu() ? Grain::coarsest : Grain::per_worker);
    for (std::int64_t part = 0; part < parts.size(); ++part) runs.push_back({block, parts[part]});
  }
  return runs;
}

Offsets RecordedGrower::bounds_of_runs() const {
  Offsets bounds{0};
  for (const Run& run : runs_) bounds.push_back(run.rows.end());
  return bounds;
}

void RecordedGrower::submit_start() {
  for (int run = 0; run < std::ssize(runs_); ++run) {
    const auto [block, rows] = runs_[run];
    runtime_.submit<Clear>(placed_[run]);
    runtime_.submit<DrawRows>(scores_.weights(block), scores_.tree_seed(), order_at(0, run),
                              placed_[run],
                              Drawing{options_.row_share, rows.first, held_.first(),
                                      rows.first - blocks_.spans[block].first});
  }
  runtime_.submit<Clear>(*totals_);
}

/// A block's share of the rows must repay clearing and flushing its tile.
Summing RecordedGrower::summing(Level level, int group, int block) const {
  const Columns columns = scores_.for_splits().columns;
  const RowSpan rows = blocks_.spans[block];
  const std::int64_t even =
      std::ssize(plan_.tiling.tiles.items) * Tile::slices(columns) * rows.count / wanted_blocks;
  const std::int64_t least = binned_.groups[group].is_sparse ? strip : 2 * strip;
  return {level, binned_.groups[group], columns, rows,
          static_cast<std::int32_t>(std::clamp<std::int64_t>(even, least, 1 << 15))};
}

RecordedGrower::Temporaries RecordedGrower::submit_sums(Level level) {
  const Gradients& gradients = scores_.for_splits();
  Temporaries sums;
  for (int group = 0; group < std::ssize(binned_.groups); ++group) {
    const std::span<const Tiling::Portion> portions = plan_.tiling.portions[group];
    if (plan_.fuses(group, level.depth)) {
      sums.resize(sums.size() + portions.size());
      continue;
    }
    std::vector<Piece<Sum>> own;
    for (const Tiling::Portion& portion : portions) {
      own.push_back(runtime_.temporary<Sum>(
          {level.slots() * (portion.run.cells + 1LL) * gradients.columns.used()}));
      runtime_.submit<Clear>(own.back());
      sums.emplace_back(own.back());
    }
    for (int run = 0; run < std::ssize(runs_); ++run)
      runtime_.submit<SumLevel>(order_at(level.depth, run), placed_[run], *splits_,
                                gradients.values[runs_[run].block], binned_.bins[group],
                                used_[group], tiles_[group], own,
                                summing(level, group, runs_[run].block));
  }
  return sums;
}

/// Leaves each rank the sums of its own portions.
void RecordedGrower::submit_exchange(const Temporaries& sums) {
  std::vector<Piece<Sum>> pieces(empty_.size());
  for (std::size_t at = 0; at < pieces.size(); ++at) pieces[at] = empty_[at];
  std::vector<std::size_t> counts(held_.ranks());
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const int rank = plan_.tiling.portions.items[at].rank;
    if (const auto& sum = sums[at])
      pieces[pieces.size() / counts.size() * rank + counts[rank]++] = *sum;
  }
  reduce_scatter(runtime_, pieces);
}

std::vector<Piece<Candidate>> RecordedGrower::submit_searches(Level level,
                                                              const Temporaries& sums) {
  const Gradients& gradients = scores_.for_splits();
  const Tiling& tiling = plan_.tiling;
  const Penalties penalties = penalties_of(options_);
  std::vector<Piece<Candidate>> candidates;
  const auto new_candidates = [&](std::int64_t each) {
    return candidates.emplace_back(runtime_.temporary<Candidate>({level.nodes() * each}));
  };
  std::vector<Piece<std::int32_t>> orders;
  std::vector<Piece<Sum>> placed;
  for (int run = 0; run < std::ssize(runs_); ++run) {
    orders.push_back(order_at(level.depth, run));
    placed.push_back(placed_[run]);
  }
  const int next = level.depth + 1;
  for (int group = 0; group < std::ssize(binned_.groups); ++group) {
    if (plan_.fuses(group, level.depth)) {
      runtime_.submit<SumAndSearch>(
          orders, placed, *splits_, gradients.values[0], binned_.bins[group], used_[group],
          tiles_[group], *gradients.units, kept_[group],
          new_candidates(std::ssize(tiling.tiles[group])), summing({level.depth}, group, 0),
          Fusing{penalties, next == last_.depth});
      continue;
    }
    const bool keeps =
        next < last_.depth && !plan_.fuses(group, next) && plan_.level(next).subtracts;
    for (auto at = tiling.portions.bounds[group]; at < tiling.portions.bounds[group + 1]; ++at) {
      const Piece<Sum> summed = sums[at].value_or(Piece<Sum>());
      if (tiling.portions.items[at].rank == runtime_.rank()) {
        const PortionSearch work{level, tiling.portions.items[at].run, gradients.columns,
                                 penalties};
        const auto histograms = runtime_.temporary<Sum>({work.histogram_sums()});
        const std::optional<Piece<Sum>> parents = std::exchange(parents_[at], std::nullopt);
        runtime_.submit<SearchLevel>(summed, parents.value_or(summed), *splits_, used_[group],
                                     *gradients.units, histograms,
                                     new_candidates(work.run.features), work.scratch_sums(), work);
        if (parents) runtime_.discard(*parents);
        keeps ? static_cast<void>(parents_[at] = histograms) : runtime_.discard(histograms);
      }
      runtime_.discard(summed);
    }
  }
  return candidates;
}

void RecordedGrower::submit_splits(Level level, std::vector<Piece<Candidate>> candidates) {
  const auto discard_candidates = [&] {
    for (const Piece<Candidate> piece : std::exchange(candidates, {})) runtime_.discard(piece);
  };
  if (held_.is_split()) {
    std::vector<Piece<Candidate>> of_ranks(held_.ranks());
    runtime_.locally([&] {
      for (Piece<Candidate>& piece : of_ranks)
        piece = runtime_.temporary<Candidate>({level.nodes()});
      runtime_.submit<PickSplits>(candidates, of_ranks[runtime_.rank()]);
      discard_candidates();
    });
    allgather(runtime_, of_ranks);
    candidates = std::move(of_ranks);
  }
  runtime_.locally([&] {
    runtime_.submit<ApplySplits>(candidates, places_[0], *splits_, *routes_, level,
                                 options_.least_gain);
    discard_candidates();
    for (int run = 0; run < std::ssize(runs_); ++run)
      runtime_.submit<PartRows>(*routes_, binned_.bins, order_at(level.depth, run),
                                order_at(level.depth + 1, run), placed_[run], level);
  });
}

void RecordedGrower::submit_leaves() {
  const Gradients& gradients = scores_.for_leaves();
  runtime_.locally([&] {
    submit_each<SumLeaves>(runtime_, std::ssize(runs_), [&](std::int64_t run) {
      const int block = runs_[run].block;
      return std::tuple(order_at(last_.depth, static_cast<int>(run)), placed_[run],
                        gradients.values[block], *totals_, last_, gradients.columns,
                        blocks_.spans[block].first);
    });
    submit_group(runtime_, [&](TaskGroup& group) {
      for (int run = 0; run < std::ssize(runs_) && draws_all_; ++run)
        group.submit<NoteLeaves>(order_at(last_.depth, run), placed_[run], *leaves_of_rows_, last_);
      for (std::int64_t part = 0; part < undrawn_.size(); ++part)
        group.submit<FindLeaves>(*routes_, binned_.bins, *leaves_of_rows_, last_, undrawn_[part]);
    });
  });
  if (held_.is_split()) allreduce(runtime_, std::vector{*totals_});
  runtime_.locally(
      [&] { runtime_.submit<ReportTree>(*splits_, *totals_, *gradients.units, *report_); });
}

void RecordedGrower::submit_tree() {
  runtime_.locally([&] { submit_start(); });
  scores_.submit_gradients();
  for (int depth = 0; depth < last_.depth; ++depth) {
    const Level level = plan_.level(depth);
    Temporaries sums;
    std::vector<Piece<Candidate>> candidates;
    runtime_.locally([&] { sums = submit_sums(level); });
    if (held_.is_split()) submit_exchange(sums);
    runtime_.locally([&] { candidates = submit_searches(level, sums); });
    submit_splits(level, std::move(candidates));
  }
  submit_leaves();
}

void RecordedGrower::read_report(View<const Candidate> report, TreeWriter& writer) const {
  std::vector<int> nodes{1};  // By their numbers in the Tree.
  for (std::int32_t id = 0; id < std::ssize(nodes); ++id) {
    const int node = nodes[id];
    if (node >= last_.nodes() || report[node].gain <= 0) continue;
    writer.split(id, Split::of(report[node], binned_, 0));
    nodes.insert(nodes.end(), {2 * node, 2 * node + 1});
  }

  const Leaf leaf = leaf_for(options_, scores_.for_leaves().columns, 0);
  const int used = leaf.columns.used();
  std::vector<Sum> totals(1UL * last_.nodes() * used);
  std::vector<float> units(used);
  const auto* bytes = reinterpret_cast<const std::byte*>(&report[last_.nodes()]);
  std::memcpy(totals.data(), bytes, totals.size() * sizeof(Sum));
  std::memcpy(units.data(), bytes + totals.size() * sizeof(Sum), units.size() * sizeof(float));
  writer.fill_leaves(options_.outputs, [&](std::int32_t id, std::span<float> values) {
    int node = nodes[id];
    while (node < last_.nodes()) node *= 2;
    const int slot = node - last_.nodes();
    for (int k = 0; k < options_.outputs; ++k)
      values[k] = SetLeaf::value({&totals[1UL * slot * used], used}, {units.data(), used}, leaf, k);
    return slot;
  });
}

GrownTree RecordedGrower::grow(std::uint64_t seed) {
  if (!graph_ || options_.column_share < 1)
    runtime_.locally([&] { used_.draw(options_.column_share, seed); });
  if (!graph_) graph_ = runtime_.record([&] { submit_tree(); });
  runtime_.run(*graph_);
  TreeWriter writer;
  runtime_.locally([&] {
    runtime_.inspect(*report_, [&](View<const Candidate> report) { read_report(report, writer); });
  });
  return std::move(writer).finish(runtime_, binned_, *leaves_, *leaves_of_rows_);
}

}  // namespace convoy::gbdt
