#include "rearrangement.hpp"

#include <algorithm>
#include <numeric>

#include "number_types.hpp"
#include "parcels.hpp"

namespace convoy::spgemm {
namespace {

struct Cell {
  Index row;
  Index col;
};

/// Calls `visit(its cell in the result, its source)` for each of this rank's entries.
template <class Visit>
void for_each_entry(const Spread& spread, const OwnPattern& own, bool transposes, Visit visit) {
  const Offsets bounds = segment_bounds(spread);
  for (int segment = 0; segment < spread.segments(); ++segment) {
    const std::int64_t origin = own.row_starts[bounds[segment]];
    for (auto row = bounds[segment]; row < bounds[segment + 1]; ++row) {
      const auto global = static_cast<Index>(spread.first() + row);
      for (auto at = own.row_starts[row]; at < own.row_starts[row + 1]; ++at) {
        visit(transposes ? Cell{own.columns[at], global} : Cell{global, own.columns[at]},
              Source{segment, static_cast<Index>(at - origin)});
      }
    }
  }
}

/// The entries that change ranks.
struct Traffic {
  ByRank<Source> sent;
  ByRank<Cell> received;
};

Traffic exchange_cells(Runtime& runtime, const Spread& from, const OwnPattern& own, bool transposes,
                       const Spread& to) {
  Traffic traffic{{Offsets(runtime.ranks() + 1UL)}, {Offsets(runtime.ranks() + 1UL)}};
  if (runtime.ranks() == 1) return traffic;
  const auto for_each_leaving = [&](auto visit) {
    for_each_entry(from, own, transposes, [&](Cell cell, Source source) {
      if (const int owner = to.owner(cell.row); owner != runtime.rank()) visit(owner, cell, source);
    });
  };
  Offsets& bounds = traffic.sent.bounds;
  for_each_leaving([&](int owner, Cell, Source) { ++bounds[owner + 1]; });
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  traffic.sent.items.resize(bounds.back());
  ByRank<Cell> cells{bounds, std::vector<Cell>(bounds.back())};
  Offsets next = bounds;
  for_each_leaving([&](int owner, Cell cell, Source source) {
    cells.items[next[owner]] = cell;
    traffic.sent.items[next[owner]++] = source;
  });
  traffic.received = all_to_all(runtime, cells);
  return traffic;
}

struct Term {
  Index col;
  Source source;
};

/// The terms of each of this rank's rows of the result, by column. Repeats keep their order.
ByRank<Term> sort_terms(const Spread& from, const OwnPattern& own, bool transposes,
                        const ByRank<Cell>& received, const Spread& to) {
  const auto for_each_term = [&, first = to.first(), count = to.count()](auto visit) {
    for_each_entry(from, own, transposes, [&](Cell cell, Source source) {
      if (cell.row >= first && cell.row - first < count)
        visit(cell.row - first, {cell.col, source});
    });
    Index piece = from.segments();
    for (const int sender : peers_in(received.bounds)) {
      Source source{piece++, 0};
      for (const Cell cell : received[sender]) {
        visit(cell.row - first, {cell.col, source});
        ++source.offset;
      }
    }
  };
  ByRank<Term> rows{Offsets(to.count() + 1)};
  for_each_term([&](std::int64_t row, Term) { ++rows.bounds[row + 1]; });
  std::partial_sum(rows.bounds.begin(), rows.bounds.end(), rows.bounds.begin());
  rows.items.resize(rows.bounds.back());
  Offsets next = rows.bounds;
  for_each_term([&](std::int64_t row, Term term) { rows.items[next[row]++] = term; });
  for (std::int64_t row = 0; row < to.count(); ++row) {
    const std::span terms(rows.items.begin() + rows.bounds[row], rows.items.begin() + next[row]);
    if (!std::ranges::is_sorted(terms, {}, &Term::col))
      std::ranges::stable_sort(terms, {}, &Term::col);
  }
  return rows;
}

/// What one segment's task gathers.
struct Sums {
  std::vector<Source> sources;
  std::vector<Index> starts;
};

/// Adds the rows from `first` up to `end` to `pattern`, with one entry for each column.
Sums merge_terms(const ByRank<Term>& rows, std::int64_t first, std::int64_t end,
                 OwnPattern& pattern) {
  Sums sums;
  sums.sources.reserve(rows.bounds[end] - rows.bounds[first]);
  for (auto row = first; row < end; ++row) {
    for (auto at = rows.bounds[row]; at < rows.bounds[row + 1]; ++at) {
      if (at == rows.bounds[row] || rows.items[at].col != rows.items[at - 1].col) {
        pattern.columns.push_back(rows.items[at].col);
        sums.starts.push_back(static_cast<Index>(sums.sources.size()));
      }
      sums.sources.push_back(rows.items[at].source);
    }
    pattern.row_starts.push_back(std::ssize(pattern.columns));
  }
  if (sums.starts.size() == sums.sources.size()) return {std::move(sums.sources), {}};
  sums.starts.push_back(static_cast<Index>(sums.sources.size()));
  return sums;
}

}  // namespace

template <class T>
Rearrangement<T>::Rearrangement(Runtime& runtime, const Edges& pattern, bool transposes,
                                OwnPattern& own)
    : runtime_(runtime) {
  const Spread& from = pattern.lists().spread();
  const Spread to = spread_over(runtime, transposes ? pattern.targets() : pattern.size());
  const Traffic traffic = exchange_cells(runtime, from, own, transposes, to);
  readers_ = peers_in(traffic.sent.bounds);
  senders_ = peers_in(traffic.received.bounds);
  runtime.together([&] {
    for (const int reader : readers_) plan_task(traffic.sent[reader], {});
    const ByRank<Term> rows = sort_terms(from, own, transposes, traffic.received, to);
    own = {{0}, {}};
    const Offsets bounds = segment_bounds(to);
    for (int segment = 0; segment < to.segments(); ++segment) {
      const Sums sums = merge_terms(rows, bounds[segment], bounds[segment + 1], own);
      plan_task(sums.sources, sums.starts);
    }
  });
  source_pieces_ = own_pieces<Source>(runtime, "sources", sources_.items, sources_.bounds);
  start_pieces_ = own_pieces<Index>(runtime, "starts of sums", starts_.items, starts_.bounds);
  sent_ = own_pieces<T>(runtime, "sent values", without_empty(traffic.sent.bounds));
  received_ = own_pieces<T>(runtime, "received values", without_empty(traffic.received.bounds));

  Ragged<int> columns(runtime, "rearranged", to.size(), lengths_of(own.row_starts));
  runtime.locally([&] {
    const Index* next = own.columns.data();
    for (const Piece<int> piece : segment_pieces(columns)) {
      runtime.modify(piece, [&](View<int> items) {
        std::copy_n(next, items.size(), items.data());
        next += items.size();
      });
    }
  });
  result_ = std::make_unique<Csr<T>>(
      Edges(std::move(columns), transposes ? pattern.size() : pattern.targets()));
}

template <class T>
void Rearrangement<T>::plan_task(std::span<const Source> sources, std::span<const Index> starts) {
  const std::int64_t first = pieces_read_.bounds.back();
  std::vector<Index> place_in_list;
  for (const auto [piece, offset] : sources) {
    if (piece >= std::ssize(place_in_list)) place_in_list.resize(piece + 1UL, -1);
    if (place_in_list[piece] < 0) {
      place_in_list[piece] = static_cast<Index>(std::ssize(pieces_read_.items) - first);
      pieces_read_.items.push_back(piece);
    }
    sources_.items.push_back({place_in_list[piece], offset});
  }
  starts_.items.insert(starts_.items.end(), starts.begin(), starts.end());
  sources_.end_list();
  starts_.end_list();
  pieces_read_.end_list();
}

template <class T>
void Rearrangement<T>::submit_task(int task, std::span<const Piece<T>> from, Piece<T> to) const {
  if (sources_[task].empty()) return;
  std::vector<Piece<Stored<T>>> read(pieces_read_[task].size());
  std::ranges::transform(pieces_read_[task], read.begin(),
                         [&](Index at) { return stored(from[at]); });
  runtime_.submit<GatherValues<Stored<T>>>(source_pieces_[task], start_pieces_[task], read,
                                           stored(to));
}

template <class T>
const Csr<T>& Rearrangement<T>::submit(const Csr<T>& given) const {
  std::vector<Piece<T>> from = segment_pieces(given.values());
  int task = 0;
  if (runtime_.ranks() > 1) {
    runtime_.locally([&] {
      for (; task < std::ssize(readers_); ++task) submit_task(task, from, sent_[task]);
    });
    exchange(runtime_, parcels_of(readers_, sent_), parcels_of(senders_, received_));
    for (std::size_t at = 0; at < received_.size(); ++at) from.push_back(received_[at]);
  }
  runtime_.locally([&] {
    for (const Piece<T> segment : segment_pieces(result_->values()))
      submit_task(task++, from, segment);
  });
  return *result_;
}

#define CONVOY_INSTANTIATE(T) template class Rearrangement<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
