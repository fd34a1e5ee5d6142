#include "symbolic/summary.hpp"

#include <cmath>

namespace convoy::solver {
namespace {

double factor_elements(const Node& node) {
  if (node.is_small) return node.factor_elements;
  double elements = 0;
  for (const auto [piece, rows, j] : node.blocks())
    elements += 1.0 * rows.size() * node.cols(j).size();
  return elements;
}

double schur_elements(const Node& node) {
  if (node.is_small) return node.schur_elements;
  const double side = node.tiles.length();
  return node.form == Form::lu ? side * side : side * (side + node.tiles[0].size()) / 2;
}

/// The most that Schur complements take when the nodes go one by one, as on cores.
double schur_peak_in_turn(const Analysis& analysis) {
  double waiting = 0;
  double peak = 0;
  for (Index index = 0; index < std::ssize(analysis.nodes); ++index) {
    waiting += schur_elements(analysis.nodes[index]);
    peak = std::max(peak, waiting);
    for (const Index child : analysis.children[index])
      waiting -= schur_elements(analysis.nodes[child]);
  }
  return peak;
}

/// The same when each starts as soon as its children end, as on a GPU.
double schur_peak_by_levels(const Analysis& analysis) {
  const std::vector<Node>& nodes = analysis.nodes;
  std::vector<Index> levels(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (const Index parent = nodes[index].parent; parent != none)
      levels[parent] = std::max(levels[parent], levels[index] + 1);
  }
  std::vector<double> alive(nodes.size() + 1);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].parent == none) continue;
    alive[levels[index]] += schur_elements(nodes[index]);
    alive[levels[nodes[index].parent] + 1UL] -= schur_elements(nodes[index]);
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  return std::ranges::max(alive);
}

}  // namespace

void FactorSizes::add(const FactorSizes& other) {
  fronts += other.fronts;
  nonzeros += other.nonzeros;
  flops += other.flops;
  peak_elements += other.peak_elements;
  more_on_gpu += other.more_on_gpu;
  entries += other.entries;
  unknowns += other.unknowns;
  table_bytes += other.table_bytes;
}

FactorSizes sizes_of(const Analysis& analysis) {
  constexpr std::size_t bytes_per_front = 100;  // The analysis's and the runtime's.
  const double schur_peak = schur_peak_in_turn(analysis);
  FactorSizes sizes{
      .fronts = static_cast<double>(analysis.front_count),
      .peak_elements = schur_peak,
      .more_on_gpu = analysis.is_for_gpu ? schur_peak_by_levels(analysis) - schur_peak : 0,
      .entries = static_cast<double>(analysis.places.items.size()),
      .table_bytes = static_cast<double>(
          analysis.child_maps.items.size() +
          (analysis.own_maps.items.size() + analysis.tile_maps.items.size()) * 4 +
          analysis.fronts.size() * bytes_per_front)};
  for (const Node& node : analysis.nodes) {
    sizes.peak_elements += factor_elements(node);
    sizes.nonzeros += node.nonzeros;
    sizes.flops += node.flops;
    sizes.unknowns += node.outlet == none ? node.panels.length() : 0;
  }
  return sizes;
}

FactorSummary summarize(const Slots& slots, const FactorSizes& all, const FactorSizes& own,
                        Numbers numbers) {
  constexpr Method methods[] = {Method::lu, Method::cholesky, Method::ldlt, Method::ldlt};
  const double real_flops = numbers.is_complex ? 4 : 1;
  const double wide_bytes = numbers.is_complex ? 16 : 8;
  const double bytes = numbers.has_single_factors ? wide_bytes / 2 : wide_bytes;
  // Slabs, pages and the tasks' own records add a share that hardly depends on the matrix.
  constexpr double with_overhead = 1.08;
  const double on_cores =
      all.peak_elements * bytes + static_cast<double>(numbers.matrix_entries) * (4 + wide_bytes) +
      all.entries * (10 + bytes) + all.table_bytes + all.unknowns * (32 + 4 * bytes);
  const double on_gpu = numbers.has_gpu ? on_cores + all.more_on_gpu * bytes : 0;
  return {.method = methods[static_cast<int>(slots.form)],
          .ordering = slots.ordering,
          .single_precision_factors = numbers.has_single_factors,
          .has_inertia = is_hermitian(slots.form),
          .fronts = std::llround(all.fronts),
          .nonzeros = std::llround(all.nonzeros),
          .flops = all.flops * real_flops,
          .memory_bytes = std::llround(with_overhead * on_cores),
          .gpu_memory_bytes = std::llround(with_overhead * on_gpu),
          .own_nonzeros = std::llround(own.nonzeros),
          .own_flops = own.flops * real_flops};
}

}  // namespace convoy::solver
