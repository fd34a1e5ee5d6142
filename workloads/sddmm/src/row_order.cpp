// A row joins the cluster whose first row it is most like. Likeness is the share of equal
// min-hashes, which estimates the Jaccard index, and the clusters worth a look are found by hashing
// pairs of those. So a row costs the same however many others share its columns.
#include "row_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "convoy/partition.hpp"
#include "sddmm/units.hpp"

namespace convoy::sddmm {
namespace {

constexpr int side = panel_height;
constexpr int hashes = 32;
constexpr int bands = hashes / 2;
/// Shorter rows could not fill a tile.
constexpr std::size_t shortest_row = 5;
/// Smaller clusters try again at the next threshold, and at the end share panels.
constexpr Index settled_size = side / 2;
/// Equal hashes that a row needs to join. Strict rounds come first, or one cluster would take in
/// all those that overlap it.
constexpr std::array thresholds{26, 15, 8};
constexpr Index none = -1;

using Signature = std::array<std::int16_t, hashes>;

std::uint32_t mix(std::uint32_t word) {
  word = (word ^ word >> 16U) * 0x7feb352dU;
  word = (word ^ word >> 15U) * 0x846ca68bU;
  return word ^ word >> 16U;
}

/// In 16 bits, since every x86 processor can multiply those and take their least, eight at a time.
Signature signature_of(std::span<const Index> columns) {
  static const auto factors = [] {
    std::array<std::uint16_t, 2UL * hashes> odd{};
    for (std::uint32_t i = 0; i < odd.size(); ++i) odd[i] = mix(i + 1) | 1U;
    return odd;
  }();
  Signature least;
  least.fill(INT16_MAX);
  for (const Index column : columns) {
    const std::uint32_t word = mix(column + 1);
    const auto low = static_cast<std::uint16_t>(word);
    const auto high = static_cast<std::uint16_t>(word >> 16U);
    for (int i = 0; i < hashes; ++i) {
      const auto hash =
          static_cast<std::int16_t>(1U * low * factors[i] ^ 1U * high * factors[hashes + i]);
      least[i] = std::min(least[i], hash);
    }
  }
  return least;
}

int likeness(const Signature& a, const Signature& b) {
  std::int16_t equal = 0;
  for (int i = 0; i < hashes; ++i)
    equal = static_cast<std::int16_t>(equal + (a[i] == b[i] ? 1 : 0));
  return equal;
}

class Clusters {
 public:
  explicit Clusters(const std::vector<Signature>& signatures)
      : leader(signatures.size(), none),
        size(signatures.size()),
        signatures_(signatures),
        buckets_(std::bit_ceil(2 * bands * signatures.size() + 1)) {}

  void run_round(int threshold) {
    std::vector<Index> loose;
    std::ranges::fill(buckets_, Bucket{});
    for (Index row = 0; row < std::ssize(leader); ++row) {
      if (leader[row] == none || size[leader[row]] < settled_size) {
        loose.push_back(row);
      } else {
        enter(row, leader[row]);
      }
    }
    for (const Index row : loose) size[row] = 0;
    for (const Index row : loose) {
      leader[row] = best_leader(row, threshold);
      ++size[leader[row]];
      enter(row, leader[row]);
    }
  }

  std::vector<Index> leader;
  std::vector<Index> size;  // By leader.

 private:
  /// It holds the latest row to fall in it.
  struct Bucket {
    std::uint32_t key = 0;
    Index leader = none;
  };

  std::uint32_t key_of(Index row, int band) const {
    const Signature& signature = signatures_[row];
    return mix(mix(static_cast<std::uint16_t>(signature[2 * band]) | band << 16U) +
               signature[2 * band + 1]);
  }

  void enter(Index row, Index its_leader) {
    for (int band = 0; band < bands; ++band) {
      const std::uint32_t key = key_of(row, band);
      buckets_[key & (buckets_.size() - 1)] = {key, its_leader};
    }
  }

  Index best_leader(Index row, int threshold) const {
    Index best = row;
    for (int band = 0; band < bands; ++band) {
      const std::uint32_t key = key_of(row, band);
      const Bucket bucket = buckets_[key & (buckets_.size() - 1)];
      if (bucket.key != key || bucket.leader == none || bucket.leader == best) continue;
      if (const int equal = likeness(signatures_[row], signatures_[bucket.leader]);
          equal >= threshold) {
        best = bucket.leader;
        threshold = equal + 1;
      }
    }
    return best;
  }

  const std::vector<Signature>& signatures_;
  std::vector<Bucket> buckets_;
};

void add_panels(Panels& panels, std::span<const Index> rows, std::size_t height) {
  for (std::size_t at = 0; at < rows.size(); ++at) {
    panels.rows.push_back(rows[at]);
    if ((at + 1) % height == 0 || at + 1 == rows.size())
      panels.starts.push_back(static_cast<Index>(panels.rows.size()));
  }
}

/// Full panels, unless that would leave a few rows alone.
void add_cluster(Panels& panels, std::span<const Index> rows) {
  const std::size_t over = rows.size() % side;
  const std::size_t shared =
      rows.size() > side && over > 0 && over < settled_size ? side + over : 0;
  add_panels(panels, rows.first(rows.size() - shared), side);
  add_panels(panels, rows.last(shared), (shared + 1) / 2);
}

std::vector<Index> rows_of_length(Pattern pattern, RowRange range, std::size_t least,
                                  std::size_t most) {
  std::vector<Index> rows;
  for (Index row = range.begin; row < range.end; ++row) {
    if (pattern[row].size() >= least && pattern[row].size() <= most) rows.push_back(row);
  }
  return rows;
}

}  // namespace

Panels panels_in_order(Pattern pattern, RowRange rows) {
  Panels panels;
  add_panels(panels, rows_of_length(pattern, rows, 1, SIZE_MAX), side);
  return panels;
}

Panels panels_by_length(Pattern pattern, RowRange range) {
  std::vector<Index> rows = rows_of_length(pattern, range, 1, SIZE_MAX);
  std::ranges::stable_sort(rows, std::greater{}, [&](Index row) { return pattern[row].size(); });
  Panels panels;
  add_panels(panels, rows, side);
  return panels;
}

Panels panels_of_similar_rows(Runtime& runtime, Pattern pattern, RowRange range) {
  const std::vector<Index> rows = rows_of_length(pattern, range, shortest_row, SIZE_MAX);
  std::vector<Signature> signatures(rows.size());
  const auto entries = static_cast<double>(pattern.starts[range.end] - pattern.starts[range.begin]);
  const Load mean{.cost = {500 + 100 * entries / static_cast<double>(rows.size() + 1), 0}};
  parallel(&runtime, "sddmm_signatures", Units(std::ssize(rows), mean), [&](Part part) {
    for (auto at = part.begin; at < part.end; ++at)
      signatures[at] = signature_of(pattern[rows[at]]);
  });
  Clusters clusters(signatures);
  for (const int threshold : thresholds) clusters.run_round(threshold);

  std::vector<Index> ends(rows.size());
  std::exclusive_scan(clusters.size.begin(), clusters.size.end(), ends.begin(), 0);
  std::vector<Index> by_cluster(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at)
    by_cluster[ends[clusters.leader[at]]++] = rows[at];
  Panels panels;
  std::vector<Index> loose;
  for (std::size_t leader = 0; leader < rows.size(); ++leader) {
    const Index size = clusters.size[leader];
    const auto cluster = std::span(by_cluster).subspan(ends[leader] - size, size);
    if (size >= settled_size) {
      add_cluster(panels, cluster);
    } else {
      loose.insert(loose.end(), cluster.begin(), cluster.end());
    }
  }
  add_panels(panels, loose, side);
  add_panels(panels, rows_of_length(pattern, range, 1, shortest_row - 1), side);
  return panels;
}

}  // namespace convoy::sddmm
