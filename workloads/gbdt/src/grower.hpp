// Grows a tree of any shape, level by level, with tasks for each node. The host sees each level's
// best splits, and nothing else of the rows.
#pragma once

#include "histogram_exchange.hpp"
#include "tree_writer.hpp"

namespace convoy::gbdt {

class Grower final : public TreeGrower {
 public:
  /// `held` are the training rows, and `active` lists those of this rank's that have any weight.
  /// With its validation rows it has `rows`.
  Grower(const BoostOptions& options, const BinnedFeatures& binned, std::int32_t features,
         const RowShares& held, std::vector<std::int32_t> active, std::int32_t rows,
         Scores& scores);

  GrownTree grow(std::uint64_t seed) override;

 private:
  struct Node {
    std::int32_t id;
    std::int32_t count;  // Of its rows on all ranks.
    NodeRows rows;
    /// Its histograms are kept, or before the search its parent's were.
    bool has_histograms = false;
    std::vector<Piece<Sum>> histograms = {};  // For each of `searched_`.
  };

  class Searches;

  void defer(std::function<void()> submit_tasks);
  void locally(const std::function<void()>& part);
  Node start_tree(std::uint64_t seed);
  void choose_features(std::uint64_t seed);
  Piece<std::int32_t> order_at(int depth) const;
  bool may_split(const Node& node, int depth) const;
  bool keeps_histograms(const Node& node, int depth);
  void drop_histograms(Node& node);
  void submit_own_searches(Searches& searches, std::span<const Node> nodes, int depth);
  void submit_shared_searches(Searches& searches, std::span<const Node> nodes, int depth);
  std::vector<Split> find_splits(std::span<Node> nodes, int depth);
  Route apply(const Split& split, std::int32_t id);
  void add_children(Node& node, const Split& split, std::vector<Node>& children) const;
  void submit_decisions(std::span<const std::pair<std::int32_t, Route>> routes);
  void submit_descent(std::span<const Parting> partings, int depth);
  void submit_leaves(std::span<const Node> leaves, int depth);
  void submit_leaf(TaskGroup& group, std::int32_t id, Piece<Sum> total);
  void submit_shared_leaves();
  std::vector<Node> split_level(std::vector<Node> nodes, int depth);

  Runtime& runtime_;
  BoostOptions options_;
  int max_depth_;
  Penalties penalties_;
  const BinnedFeatures& binned_;
  RowShares held_;
  std::vector<std::int32_t> active_;
  std::int64_t all_active_;
  RowParts row_parts_;
  Scores& scores_;
  std::int64_t max_nodes_;

  OwnPiece<std::int32_t> first_order_;
  OwnPiece<std::int32_t> orders_[2];
  OwnPiece<std::int32_t> nodes_of_rows_;
  OwnPiece<std::uint32_t> bitmap_;
  OwnPiece<Route> routes_;
  OwnPiece<Sum> placed_;
  OwnPiece<Verdict> verdicts_;
  OwnPiece<float> leaves_;
  UsedFeatures used_;
  Histograms histograms_;
  std::unique_ptr<HistogramExchange> exchange_;  // Where ranks share by rows.

  bool has_started_ = false;
  std::vector<SearchedFeatures> searched_;
  double node_bytes_ = 0;  // Of a node's histograms of the groups that this tree uses.
  std::int64_t kept_nodes_ = 0;
  std::vector<std::function<void()>> deferred_;
  /// Where ranks share by rows: the leaves so far, and the totals of this rank's rows.
  std::vector<std::int32_t> leaf_ids_;
  std::vector<Piece<Sum>> leaf_totals_;
  TreeWriter tree_;
};

}  // namespace convoy::gbdt
