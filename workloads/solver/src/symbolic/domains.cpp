#include "symbolic/domains.hpp"

#include <tuple>
#include <utility>

#include "ordering/dissection.hpp"

namespace convoy::solver {
namespace {

/// Puts each follower that would come too early right behind its last leader, in one front with it.
void follow_leaders(std::span<const Tie> ties, std::vector<Index>& order,
                    std::vector<Link>& links) {
  if (ties.empty()) return;
  std::vector<Index> place = inverse(order);
  std::vector<bool> has_moved(order.size());
  for (const auto [follower, leader] : ties) {
    if (place[leader] < place[follower]) continue;
    place[follower] = place[leader];
    has_moved[follower] = true;
  }
  std::ranges::sort(order, {}, [&](Index vertex) {
    return std::tuple<Index, bool, Index>(place[vertex], has_moved[vertex], vertex);
  });
  for (std::size_t step = 0; step < order.size(); ++step) {
    if (has_moved[order[step]]) links[step] = Link::same_front;
  }
}

}  // namespace

Domains::Domains(const std::vector<SharedFront>& fronts, int rank,
                 std::span<const LabelledEntry> entries)
    : fronts_(fronts), first_vertex_(fronts.size(), none) {
  for (Index index = 0; index < std::ssize(fronts); ++index) {
    const SharedFront& front = fronts[index];
    if (front.kind != SharedFront::domain || front.leader() != rank) continue;
    own_.push_back(index);
    first_vertex_[index] = static_cast<Index>(labels_.size());
    for (Index label = front.first; label < front.end(); ++label) labels_.push_back(label);
    labels_.insert(labels_.end(), front.boundary.begin(), front.boundary.end());
  }
  using Entry = std::pair<Index, std::uint32_t>;
  Lists<Entry> by_row = group<Entry>(static_cast<Index>(labels_.size()), [&](auto add) {
    for (std::uint32_t at = 0; at < entries.size(); ++at) {
      const Index domain = front_of(fronts, entries[at].first());
      if (first_vertex_[domain] != none)
        add(vertex_of(domain, entries[at].row), Entry{vertex_of(domain, entries[at].col), at});
    }
  });
  for (Index row = 0; row < by_row.size(); ++row) std::ranges::sort(by_row[row]);
  rows_.starts = std::move(by_row.starts);
  rows_.items.resize(by_row.items.size());
  sources_.resize(by_row.items.size());
  std::ranges::transform(by_row.items, rows_.items.begin(), &Entry::first);
  std::ranges::transform(by_row.items, sources_.begin(), &Entry::second);
}

Index Domains::vertex_of(Index domain, Index label) const {
  return first_vertex_[domain] + row_in(fronts_[domain], label);
}

std::vector<Index> Domains::with_outlets() const {
  std::vector<Index> domains = own_;
  std::erase_if(domains, [&](Index domain) { return fronts_[domain].boundary.empty(); });
  return domains;
}

FrontTree Domains::dissect(Runtime& runtime, Form form, std::vector<Tie> ties) const {
  if (own_.empty()) return {};
  Surroundings surroundings{.border = static_cast<Index>(fronts_[own_.front()].boundary.size())};
  for (Index above = fronts_[own_.front()].parent; above != none; above = fronts_[above].parent)
    ++surroundings.depth;
  const Adjacency graph = symmetric_pattern(Pattern(rows_), identity(rows_.size()));
  std::vector<Link> links(graph.size(), Link::free);
  if (surroundings.border > 0) {
    std::fill(links.end() - surroundings.border, links.end(), Link::same_front);
    links.end()[-surroundings.border] = Link::closed_front;
  }
  std::vector<Index> order =
      order_by_dissection(graph, std::vector<Index>(graph.size(), 1), &runtime, {}, surroundings);
  for (Tie& tie : ties)
    tie = {vertex_of(own_.front(), tie.follower), vertex_of(own_.front(), tie.leader)};
  follow_leaders(ties, order, links);
  FrontTree tree =
      build_front_tree(graph, eliminate(graph, order, links), form, Tuning::of(runtime.has_gpu()));
  tree.outlets = std::exchange(tree.closed, {});
  return tree;
}

FrontTree Domains::extract(const FrontTree& whole, const Mapping& mapping) const {
  const Lists<Index> members = group<Index>(static_cast<Index>(fronts_.size()), [&](auto add) {
    for (Index front = 0; front < whole.size(); ++front) {
      if (first_vertex_[mapping.home[front]] != none) add(mapping.home[front], front);
    }
  });
  FrontTree tree;
  tree.vertex_at = identity(rows_.size());
  const auto add_front = [&](Index pivots, Index parent) {
    tree.first_pivot.push_back(tree.first_pivot.back() + pivots);
    tree.parent.push_back(parent);
    tree.boundary.end_list();
  };
  for (const Index domain : own_) {
    const Index first = tree.size();
    const Index outlet = first + static_cast<Index>(members[domain].size());
    for (const Index front : members[domain]) {
      for (const Index position : whole.boundary[front])
        tree.boundary.items.push_back(vertex_of(domain, mapping.label_at[position]));
      Index parent = whole.parent[front];
      if (parent != none)
        parent =
            mapping.home[parent] == domain ? first + place_in(members[domain], parent) : outlet;
      add_front(whole.pivots(front), parent);
    }
    if (fronts_[domain].boundary.empty()) continue;
    tree.outlets.push_back(outlet);
    add_front(static_cast<Index>(fronts_[domain].boundary.size()), none);
  }
  return tree;
}

Analysis Domains::analyze(Runtime& runtime, OrderedFronts fronts, Form form) const {
  Analysis analysis = analyze_fronts(runtime, Pattern(rows_), identity(rows_.size()),
                                     std::move(fronts), form, false);
  for (std::uint32_t& source : analysis.sources) source = sources_[source];
  for (Index& vertex : analysis.col_at) vertex = labels_[vertex];
  analysis.row_at = std::vector<Index>();
  return analysis;
}

}  // namespace convoy::solver
