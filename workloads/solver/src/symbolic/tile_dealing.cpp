// A tile of the factors travels to each rank that has a later tile in its line: its row or its
// column, which in a symmetric front are one. So a rank's tiles should lie in few lines. A grid of
// ranks does that only for LU, and for ranks that make a grid; for symmetric fronts there are
// better patterns (Beaumont et al., SC 2022). Here a search finds a pattern for any number of
// ranks, which then repeats over the front. It uses integers alone, so that all ranks find the
// same.
#include "symbolic/tile_dealing.hpp"

#include <array>

#include "common/random.hpp"

namespace convoy::solver {
namespace {

constexpr int cells_per_rank = 5;
constexpr int tries_per_cell = 150;
/// Costs are in thousandths of what an average rank has.
constexpr std::int64_t unit = 1000;
constexpr std::int64_t first_tolerance = 200;
constexpr std::int64_t price_of_imbalance = 3;

/// The tiles whose row and column are the same modulo the pattern's period.
struct Cell {
  std::array<Index, 2> lines{};
  std::int64_t depth = 0;               // The panels that its owner needs of those lines.
  std::array<std::int64_t, 2> loads{};  // Its work, and its share of the factors.
  int owner = 0;
};

/// Threshold accepting (Dueck and Scheuer, 1990): a change may lose a little, and less and less.
class PatternSearch {
 public:
  PatternSearch(TileGrid grid, int ranks)
      : grid_(grid),
        ranks_(ranks),
        period_(std::min(grid.tiles, period_for(ranks * (grid.is_symmetric ? 2 : 1)))),
        loads_(ranks),
        held_(ranks) {
    make_cells();
    in_line_ = group<Index>(2 * period_, [&](auto add) {
      for (Index cell = 0; cell < std::ssize(cells_); ++cell) {
        for (const Index line : cells_[cell].lines) add(line, cell);
      }
    });
    for (Index cell = 0; cell < std::ssize(cells_); ++cell) {
      cells_[cell].owner = cell % ranks;
      add_loads(cells_[cell], 1);
      held_[cell % ranks].push_back(&cells_[cell]);
    }
  }

  void run() {
    const auto count = static_cast<Index>(cells_.size());
    const std::int64_t tries = ranks_ == 1 ? 0 : std::int64_t{tries_per_cell} * count;
    Random random(0);
    const auto neighbour = [&](const Cell& cell) -> Cell& {
      const std::span<const Index> line = in_line_[cell.lines[random.below(2)]];
      return cells_[line[random.below(static_cast<Index>(line.size()))]];
    };
    for (std::int64_t left = tries; left > 0; --left) {
      Cell& cell = cells_[random.below(count)];
      const int from = cell.owner;
      const int to = left % 8 == 0 ? random.below(ranks_) : neighbour(cell).owner;
      if (to == from) continue;
      // Half the time, the other rank gives one back.
      Cell* back = nullptr;
      for (int look = 0; left % 2 == 1 && look < 16 && back == nullptr; ++look) {
        Cell& other = neighbour(neighbour(cell));
        if (other.owner == to) back = &other;
      }
      const std::int64_t loss = move(cell, to) + (back != nullptr ? move(*back, from) : 0);
      if (loss <= first_tolerance * left / tries * random.below(unit) / unit) continue;
      if (back != nullptr) set_owner(*back, to);
      set_owner(cell, from);
    }
  }

  std::vector<int> owners() const {
    std::vector<int> all(std::size_t{1} * grid_.tiles * grid_.tiles, none);
    for_each_tile([&](Index i, Index j) {
      all[i + std::size_t{1} * j * grid_.tiles] = cells_[cell_of(i, j)].owner;
    });
    return all;
  }

 private:
  static Index period_for(int ranks) {
    Index period = 1;
    while (period * period < cells_per_rank * ranks) ++period;
    return period;
  }

  template <class Visit>
  void for_each_tile(Visit visit) const {
    for (Index j = 0; j < grid_.tiles; ++j) {
      for (Index i = grid_.is_symmetric ? j : 0; i < grid_.tiles; ++i) visit(i, j);
    }
  }

  Index cell_of(Index i, Index j) const {
    if (!grid_.is_symmetric) return i % period_ + j % period_ * period_;
    const Index later = std::max(i % period_, j % period_);
    return later * (later + 1) / 2 + std::min(i % period_, j % period_);
  }

  void make_cells() {
    cells_.resize(grid_.is_symmetric ? period_ * (period_ + 1) / 2 : period_ * period_);
    std::array<std::int64_t, 2> totals{1, 1};
    for_each_tile([&](Index i, Index j) {
      Cell& cell = cells_[cell_of(i, j)];
      const Index first = std::min(i, j);
      cell.lines = {i % period_, j % period_ + (grid_.is_symmetric ? 0 : period_)};
      cell.depth = std::max<std::int64_t>(cell.depth, std::min(first + 1, grid_.panels));
      const std::array loads{
          (2 * std::min(first, grid_.panels) + 1) * (grid_.is_symmetric && i == j ? 1 : 2),
          first < grid_.panels ? 1 : 0};
      for (const int kind : {0, 1}) {
        cell.loads[kind] += loads[kind];
        totals[kind] += loads[kind];
      }
    });
    std::int64_t depths = 1;
    for (const Cell& cell : cells_) depths += cell.depth;
    for (Cell& cell : cells_) {
      // A rank has about four lines.
      cell.depth = cell.depth * std::ssize(cells_) * unit / (4 * depths);
      for (const int kind : {0, 1})
        cell.loads[kind] = cell.loads[kind] * ranks_ * unit / totals[kind];
    }
  }

  void add_loads(const Cell& cell, int sign) {
    for (const int kind : {0, 1}) loads_[cell.owner][kind] += sign * cell.loads[kind];
  }

  void set_owner(Cell& cell, int rank) {
    add_loads(cell, -1);
    std::erase(held_[cell.owner], &cell);
    cell.owner = rank;
    held_[rank].push_back(&cell);
    add_loads(cell, 1);
  }

  /// What the rank's load costs, and what it receives of the cell's lines.
  std::int64_t cost_to(int rank, const Cell& cell) const {
    std::int64_t cost = 0;
    for (const std::int64_t load : loads_[rank]) cost += price_of_imbalance * load * load / unit;
    for (int end = cell.lines[0] == cell.lines[1] ? 1 : 0; end < 2; ++end) {
      std::int64_t depth = 0;
      for (const Cell* other : held_[rank]) {
        if (other->lines[0] == cell.lines[end] || other->lines[1] == cell.lines[end])
          depth = std::max(depth, other->depth);
      }
      cost += depth;
    }
    return cost;
  }

  /// Returns by how much the cost rises.
  std::int64_t move(Cell& cell, int to) {
    const int from = cell.owner;
    const std::int64_t before = cost_to(from, cell) + cost_to(to, cell);
    set_owner(cell, to);
    return cost_to(from, cell) + cost_to(to, cell) - before;
  }

  TileGrid grid_;
  int ranks_;
  Index period_;
  std::vector<Cell> cells_;
  Lists<Index> in_line_;
  std::vector<std::array<std::int64_t, 2>> loads_;  // By rank.
  std::vector<std::vector<const Cell*>> held_;      // By rank.
};

}  // namespace

std::vector<int> deal_tiles(TileGrid grid, int ranks) {
  PatternSearch search(grid, ranks);
  search.run();
  return search.owners();
}

}  // namespace convoy::solver
