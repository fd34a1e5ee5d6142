#include "grower.hpp"

#include <numeric>

#include "convoy/collectives.hpp"

namespace convoy::gbdt {
namespace {

/// An even number, so that siblings stay together.
constexpr std::size_t nodes_at_once = 256;

}  // namespace

/// The searches of some nodes of a level. Siblings are neighbours, and the larger has their
/// parent's histograms.
class Grower::Searches {
 public:
  Searches(Grower& grower, std::span<Node> nodes, int depth)
      : grower_(grower),
        nodes_(nodes),
        depth_(depth),
        has_parent_(nodes.size()),
        parents_(nodes.size()),
        candidates_(nodes.size()) {
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      Node& node = nodes[at];
      if (!may_split(at)) grower.drop_histograms(node);
      has_parent_[at] = node.has_histograms;
      parents_[at] = std::exchange(node.histograms, {});
      if (node.has_histograms) --grower.kept_nodes_;
      node.has_histograms = may_split(at) && grower.keeps_histograms(node, depth);
    }
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (!has_parent_[at] && (is_subtracted(at) || may_split(at))) built_.push_back(at);
    }
  }

  /// The nodes whose histograms come from their rows.
  std::span<const std::size_t> built() const { return built_; }

  /// Takes such a node's histogram of one of `searched_`, and makes its sibling's from it.
  void submit(std::size_t at, std::size_t searched, Piece<Sum> histogram) {
    if (is_subtracted(at))
      grower_.runtime_.submit<Subtract>(histogram, parents_[at ^ 1U][searched]);
    submit_search(at, searched, histogram);
    if (is_subtracted(at)) submit_search(at ^ 1U, searched, parents_[at ^ 1U][searched]);
  }

  void submit_verdicts() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      grower_.runtime_.submit<Choose>(candidates_[at], *grower_.placed_, *grower_.verdicts_,
                                      static_cast<int>(at), nodes_[at].id);
      for (const Piece<Candidate> piece : candidates_[at]) grower_.runtime_.discard(piece);
    }
  }

 private:
  bool may_split(std::size_t at) const { return grower_.may_split(nodes_[at], depth_); }
  bool is_subtracted(std::size_t at) const {
    return (at ^ 1U) < nodes_.size() && has_parent_[at ^ 1U];
  }

  void submit_search(std::size_t at, std::size_t searched, Piece<Sum> histogram) {
    Runtime& runtime = grower_.runtime_;
    Node& node = nodes_[at];
    if (may_split(at)) {
      const Gradients& gradients = grower_.scores_.for_splits();
      const auto [features, count, cells] = grower_.searched_[searched];
      const Searching work{gradients.columns, grower_.penalties_, cells, node.count};
      candidates_[at].push_back(runtime.temporary<Candidate>({count}));
      runtime.submit<Search>(histogram, features, *gradients.units, candidates_[at].back(),
                             work.scratch(count), work);
    }
    node.has_histograms ? node.histograms.push_back(histogram) : runtime.discard(histogram);
  }

  Grower& grower_;
  std::span<Node> nodes_;
  int depth_;
  std::vector<bool> has_parent_;
  std::vector<std::vector<Piece<Sum>>> parents_;
  std::vector<std::vector<Piece<Candidate>>> candidates_;
  std::vector<std::size_t> built_;
};

Grower::Grower(const BoostOptions& options, const BinnedFeatures& binned, std::int32_t features,
               const RowShares& held, std::vector<std::int32_t> active, std::int32_t rows,
               Scores& scores)
    : runtime_(held.runtime()),
      options_(options),
      max_depth_(options.depth > 0 ? options.depth : INT32_MAX),
      penalties_(penalties_of(options)),
      binned_(binned),
      held_(held),
      active_(std::move(active)),
      all_active_(held.sum(std::ssize(active_))),
      row_parts_(runtime_, {0, rows}, {.cost = {0, Decide::bytes_per_row}}),
      scores_(scores),
      max_nodes_(2 * std::min<std::int64_t>(1 << std::min(max_depth_, 30), all_active_)),
      first_order_(runtime_, "first order", std::ssize(active_)),
      orders_{{runtime_, "odd order", std::ssize(active_)},
              {runtime_, "even order", std::ssize(active_)}},
      nodes_of_rows_(runtime_, "nodes of rows", rows),
      bitmap_(runtime_, "row bitmap", rows / 32 + 1),
      routes_(runtime_, "routes", max_nodes_),
      placed_(runtime_, "placed rows", max_nodes_),
      verdicts_(runtime_, "best splits", std::min<std::int64_t>(nodes_at_once, max_nodes_ / 2)),
      leaves_(runtime_, "leaves", max_nodes_ * options.outputs),
      used_(runtime_, binned, features),
      histograms_(runtime_, binned, used_, options.histogram_method, *placed_) {
  if (held.is_split())
    exchange_ =
        std::make_unique<HistogramExchange>(runtime_, binned, scores.for_splits().columns.width());
}

/// The ranks meet at each end of a local part, so tasks wait for the next one that is needed.
void Grower::defer(std::function<void()> submit_tasks) {
  deferred_.push_back(std::move(submit_tasks));
}

void Grower::locally(const std::function<void()>& part) {
  const std::vector<std::function<void()>> earlier = std::exchange(deferred_, {});
  runtime_.locally([&] {
    for (const std::function<void()>& submit_tasks : earlier) submit_tasks();
    if (part) part();
  });
}

void Grower::choose_features(std::uint64_t seed) {
  used_.draw(options_.column_share, seed);
  searched_.clear();
  node_bytes_ = 0;
  for (const int group : used_.groups()) {
    searched_.push_back(histograms_.features(group));
    node_bytes_ += sizeof(Sum) *
                   static_cast<double>(histograms_.elements(group, scores_.for_splits().columns));
  }
  if (exchange_) searched_ = exchange_->use_features(used_);
}

/// Returns the root.
Grower::Node Grower::start_tree(std::uint64_t seed) {
  const bool is_first = !std::exchange(has_started_, true);
  const bool draws_rows = is_first || options_.row_share < 1;
  const bool draws_features = is_first || options_.column_share < 1;
  RowSpan own{0, static_cast<std::int32_t>(active_.size())};
  const auto draw_rows = [&](View<std::int32_t> order) {
    const auto is_drawn = [&, of_rows = seed_for(Draw::rows, seed)](std::int32_t row) {
      return uniform(of_rows, held_.first() + row) < options_.row_share;
    };
    own.count = static_cast<std::int32_t>(
        std::ranges::copy_if(active_, order.begin(), is_drawn).out - order.begin());
  };
  if (draws_rows || draws_features) {
    locally([&] {
      if (draws_rows) runtime_.modify(*first_order_, draw_rows);
      if (draws_features) choose_features(seed);
    });
  }
  scores_.submit_gradients();
  defer([this, is_first, own] {
    runtime_.submit<Clear>(*placed_);
    if (is_first) histograms_.calibrate(scores_.for_splits(), *first_order_, own.count);
  });
  return {0, draws_rows ? held_.sum(own.count) : static_cast<std::int32_t>(all_active_), {own}};
}

Piece<std::int32_t> Grower::order_at(int depth) const {
  return depth == 0 ? *first_order_ : *orders_[depth % 2];
}

bool Grower::may_split(const Node& node, int depth) const {
  return depth < max_depth_ && node.count > 1 &&
         (depth == 0 || tree_.node(node.id).weight >= 1.99 * penalties_.min_weight);
}

/// Subtracting passes through memory twice, so it pays only for a node of many rows, or where it
/// spares sending a histogram. Ranks that share by rows decide alike.
bool Grower::keeps_histograms(const Node& node, int depth) {
  double saving = 0;
  for (const int group : used_.groups())
    saving += node.count * (binned_.groups[group].entries_per_row + 1.0) -
              3.0 * binned_.groups[group].cells;
  const double bytes = static_cast<double>(kept_nodes_ + 1) * node_bytes_ / held_.ranks();
  if (depth + 1 >= max_depth_ || (saving <= 0 && !exchange_) ||
      bytes > options_.histogram_mib * 0x1p20)
    return false;
  ++kept_nodes_;
  return true;
}

void Grower::drop_histograms(Node& node) {
  if (std::exchange(node.has_histograms, false)) --kept_nodes_;
  for (const Piece<Sum> histogram : std::exchange(node.histograms, {})) runtime_.discard(histogram);
}

/// Tasks go group by group, so that a GPU's batch keeps to some of the features.
void Grower::submit_own_searches(Searches& searches, std::span<const Node> nodes, int depth) {
  defer([this, &searches, nodes, depth] {
    for (std::size_t used = 0; used < used_.groups().size(); ++used) {
      for (const std::size_t at : searches.built())
        searches.submit(at, used,
                        histograms_.submit(scores_.for_splits(), order_at(depth), nodes[at].rows,
                                           used_.groups()[used]));
    }
  });
}

void Grower::submit_shared_searches(Searches& searches, std::span<const Node> nodes, int depth) {
  if (used_.groups().empty()) return;
  const auto at_once =
      static_cast<std::size_t>(std::max(HistogramExchange::bytes_at_once / node_bytes_, 1.0));
  for (std::span<const std::size_t> rest = searches.built(); !rest.empty();) {
    const std::span<const std::size_t> built = rest.first(std::min(at_once, rest.size()));
    rest = rest.subspan(built.size());
    locally([&] {
      std::vector<Piece<Sum>> own(built.size());
      for (const int group : used_.groups()) {
        for (std::size_t at = 0; at < built.size(); ++at)
          own[at] = histograms_.submit(scores_.for_splits(), order_at(depth), nodes[built[at]].rows,
                                       group);
        exchange_->submit_packing(group, own);
        for (const Piece<Sum> histogram : own) runtime_.discard(histogram);
      }
    });
    exchange_->submit_sums();
    defer([this, &searches, built] {
      for (std::size_t portion = 0; portion < searched_.size(); ++portion) {
        for (std::size_t at = 0; at < built.size(); ++at)
          searches.submit(built[at], portion, exchange_->submit_unpacking(portion, at));
      }
      exchange_->end();
    });
  }
}

/// The one wait for the splits also tells each node how many of its rows this rank has.
std::vector<Split> Grower::find_splits(std::span<Node> nodes, int depth) {
  Searches searches(*this, nodes, depth);
  exchange_ ? submit_shared_searches(searches, nodes, depth)
            : submit_own_searches(searches, nodes, depth);
  std::vector<Split> best(nodes.size());
  locally([&] {
    searches.submit_verdicts();
    runtime_.inspect(*verdicts_, [&](View<const Verdict> verdicts) {
      for (int at = 0; at < std::ssize(nodes); ++at) {
        best[at] = Split::of(verdicts[at].best, binned_, runtime_.rank());
        NodeRows& rows = nodes[at].rows;
        if (rows.child.node != 0) rows = {rows.child.rows(verdicts[at].own_rows)};
      }
    });
  });
  const std::vector<Split> all = join_over_ranks<Split>(runtime_, best);
  for (std::size_t at = 0; at < all.size(); ++at) {
    Split& so_far = best[at % best.size()];
    if (all[at].beats(so_far)) so_far = all[at];
  }
  return best;
}

Route Grower::apply(const Split& split, std::int32_t id) {
  Route route = no_route;
  if (exchange_ || split.rank == runtime_.rank())
    route = Sides(split.candidate, split.place).route(0);
  route.left = tree_.split(id, split);
  return route;
}

void Grower::add_children(Node& node, const Split& split, std::vector<Node>& children) const {
  const std::int32_t left = tree_.node(node.id).left;
  const std::int32_t on_left = split.candidate.left_rows;
  const RowSpan both = node.rows.span;
  for (const std::int32_t id : {left, left + 1}) {
    const std::int32_t count = id == left ? on_left : node.count - on_left;
    const Child child{id, id == left ? both.first : both.end(),
                      static_cast<float>(count) / static_cast<float>(node.count)};
    children.push_back(
        {id, count, exchange_ ? NodeRows{both, child} : NodeRows{child.rows(count)}});
  }
  Node& larger = children[children.size() - (2 * on_left > node.count ? 2 : 1)];
  larger.has_histograms = node.has_histograms;
  larger.histograms = std::move(node.histograms);
}

void Grower::submit_decisions(std::span<const std::pair<std::int32_t, Route>> routes) {
  runtime_.modify(*routes_, [&](View<Route> all) {
    for (const auto& [id, route] : routes) all[id] = route;
  });
  submit_each<Decide>(runtime_, row_parts_.size(), [&](std::int64_t part) {
    return std::tuple(*routes_, *nodes_of_rows_, std::span(binned_.bins), *bitmap_,
                      row_parts_[part]);
  });
}

/// Moves the rows of the nodes at `depth` to their children.
void Grower::submit_descent(std::span<const Parting> partings, int depth) {
  submit_each<Descend>(runtime_, row_parts_.size(), [&](std::int64_t part) {
    return std::tuple(*routes_, *bitmap_, *nodes_of_rows_, row_parts_[part]);
  });
  submit_each<Partition>(runtime_, std::ssize(partings), [&](std::int64_t at) {
    return std::tuple(*nodes_of_rows_, order_at(depth), order_at(depth + 1), *placed_,
                      partings[at]);
  });
}

void Grower::submit_leaves(std::span<const Node> leaves, int depth) {
  submit_group(runtime_, [&](TaskGroup& group) {
    for (const Node& leaf : leaves) {
      const Piece<Sum> total =
          histograms_.submit_total(scores_.for_leaves(), order_at(depth), leaf.rows);
      if (!exchange_) {
        submit_leaf(group, leaf.id, total);
        continue;
      }
      leaf_ids_.push_back(leaf.id);
      leaf_totals_.push_back(total);
    }
  });
}

void Grower::submit_leaf(TaskGroup& group, std::int32_t id, Piece<Sum> total) {
  const Gradients& gradients = scores_.for_leaves();
  group.submit<SetLeaf>(total, *gradients.units, *leaves_,
                        leaf_for(options_, gradients.columns, id));
  runtime_.discard(total);
}

/// One exchange serves all of a tree's leaves.
void Grower::submit_shared_leaves() {
  locally({});
  allreduce(runtime_, leaf_totals_);
  defer([this, ids = std::exchange(leaf_ids_, {}), totals = std::exchange(leaf_totals_, {})] {
    submit_group(runtime_, [&](TaskGroup& group) {
      for (std::size_t at = 0; at < ids.size(); ++at) submit_leaf(group, ids[at], totals[at]);
    });
  });
}

std::vector<Grower::Node> Grower::split_level(std::vector<Node> nodes, int depth) {
  std::vector<Split> splits;
  for (std::size_t first = 0; first < nodes.size() && depth < max_depth_; first += nodes_at_once) {
    const std::vector<Split> found = find_splits(
        std::span(nodes).subspan(first, std::min(nodes_at_once, nodes.size() - first)), depth);
    splits.insert(splits.end(), found.begin(), found.end());
  }
  splits.resize(nodes.size());

  std::vector<std::pair<std::int32_t, Route>> routes;
  std::vector<Parting> partings;
  std::vector<Node> leaves;
  std::vector<Node> children;
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    Node& node = nodes[at];
    if (splits[at].candidate.gain > options_.least_gain) {
      routes.emplace_back(node.id, apply(splits[at], node.id));
      partings.push_back({node.rows.span, routes.back().second.left});
      add_children(node, splits[at], children);
    } else {
      routes.emplace_back(node.id, no_route);
      drop_histograms(node);
      leaves.push_back(std::move(node));
    }
  }
  if (!children.empty()) defer([this, all = std::move(routes)] { submit_decisions(all); });
  defer([this, all = std::move(leaves), depth] { submit_leaves(all, depth); });
  if (children.empty()) return children;
  if (!exchange_ && runtime_.ranks() > 1) {
    locally({});
    allreduce(runtime_, std::vector{*bitmap_});  // One rank at most sets a row's bit.
  }
  defer([this, all = std::move(partings), depth] { submit_descent(all, depth); });
  return children;
}

GrownTree Grower::grow(std::uint64_t seed) {
  tree_ = {};
  std::vector<Node> level{start_tree(seed)};
  for (int depth = 0; !level.empty(); ++depth) level = split_level(std::move(level), depth);
  if (exchange_) submit_shared_leaves();
  locally([&] {
    runtime_.inspect(*leaves_, [&](View<const float> all) {
      tree_.fill_leaves(options_.outputs, [&](std::int32_t id, std::span<float> values) {
        std::copy_n(all.data() + id * values.size(), values.size(), values.begin());
        return id;
      });
    });
  });
  return std::move(tree_).finish(runtime_, binned_, *leaves_, *nodes_of_rows_);
}

}  // namespace convoy::gbdt
