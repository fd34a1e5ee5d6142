// Grows a tree of a bounded depth as one recorded graph. The host sees only the finished tree.
#pragma once

#include "tiling.hpp"
#include "tree_writer.hpp"
#include "used_features.hpp"

namespace convoy::gbdt {

class RecordedGrower final : public TreeGrower {
 public:
  /// Collective. On GPUs it needs one on every rank, ranks that share by rows, and room for the
  /// histograms of a whole level. On cores it needs one rank, and the gradients in one block.
  static bool suits(const BoostOptions& options, const BinnedFeatures& binned,
                    const RowShares& held, const Scores& scores);

  /// `held` are the training rows. So many of all ranks' are `active`, and with its validation rows
  /// this rank has `rows`.
  RecordedGrower(const BoostOptions& options, const BinnedFeatures& binned, std::int32_t features,
                 const RowShares& held, std::int64_t active, std::int32_t rows, Scores& scores);

  GrownTree grow(std::uint64_t seed) override;

 private:
  /// Where a level's histograms are made.
  class Plan {
   public:
    Plan(const BoostOptions& options, const BinnedFeatures& binned, const RowShares& held,
         const Scores& scores);

    /// Whether the task that sums them also searches them. Otherwise they are stored.
    bool fuses(int group, int depth) const { return depth >= first_fused_[group]; }
    Level level(int depth) const;
    /// Of a level's stored histograms, on all ranks together.
    double stored_bytes(int depth) const;
    bool fits(const Runtime& runtime) const;
    /// Of each group's `KeptHistograms`.
    Offsets kept_bounds(const RowShares& held, Columns columns) const;

    Tiling tiling;

   private:
    double bytes_of(int group, int depth) const;

    const BinnedFeatures& binned_;
    int depth_;
    int width_;
    double max_kept_bytes_;
    std::vector<int> first_fused_;
  };

  /// The rows of an order.
  struct Run {
    int block;
    RowSpan rows;  // On this rank.
  };

  using Temporaries = std::vector<std::optional<Piece<Sum>>>;  // By portion.

  std::vector<Run> cut_rows() const;
  Offsets bounds_of_runs() const;
  void submit_tree();
  void submit_start();
  Summing summing(Level level, int group, int block) const;
  Temporaries submit_sums(Level level);
  void submit_exchange(const Temporaries& sums);
  std::vector<Piece<Candidate>> submit_searches(Level level, const Temporaries& sums);
  void submit_splits(Level level, std::vector<Piece<Candidate>> candidates);
  void submit_leaves();
  void read_report(View<const Candidate> report, TreeWriter& writer) const;

  Piece<std::int32_t> order_at(int depth, int run) const { return orders_[depth % 2][run]; }

  Runtime& runtime_;
  BoostOptions options_;
  const BinnedFeatures& binned_;
  RowShares held_;
  Scores& scores_;
  const RowBlocks& blocks_;
  std::vector<Run> runs_;
  bool draws_all_;    // Of the training rows.
  RowParts undrawn_;  // All the rows that may be in no order.
  Level last_;
  Plan plan_;
  std::vector<FeaturePlace> all_places_;

  UsedFeatures used_;
  Collection<Tile> tiles_;
  Collection<FeaturePlace> places_;
  Collection<std::int32_t> orders_[2];  // By run, as is `placed_`.
  Collection<Sum> placed_;
  Collection<Sum> kept_;   // By group.
  Collection<Sum> empty_;  // For an exchange's places that have no portion.
  OwnPiece<Candidate> splits_;
  OwnPiece<Route> routes_;
  OwnPiece<Sum> totals_;
  OwnPiece<std::int32_t> leaves_of_rows_;
  OwnPiece<float> leaves_;
  OwnPiece<Candidate> report_;

  Temporaries parents_;  // While the graph is recorded.
  std::optional<Graph> graph_;
};

}  // namespace convoy::gbdt
