#include "block_tasks.hpp"

#include <numeric>

#include "parcels.hpp"
#include "result_memory.hpp"

namespace convoy::spgemm {
namespace {

template <class E>
Collection<E> room_for(Runtime& runtime, const char* name, const Packets& packets) {
  return own_pieces<E>(runtime, name, entry_bounds(packets.starts, packets.row_bounds));
}

}  // namespace

Collection<std::int64_t> wrap_starts(Runtime& runtime, std::span<const std::int64_t> starts,
                                     const Offsets& cuts) {
  return own_pieces(runtime, "row starts", starts.first(starts.size() - 1), cuts);
}

Offsets entry_bounds(std::span<const std::int64_t> starts, Offsets cuts) {
  for (std::int64_t& bound : cuts) bound = starts[bound];
  return cuts;
}

PatternPieces::PatternPieces(Runtime& runtime, RowPattern pattern, const Offsets& cuts)
    : starts(wrap_starts(runtime, pattern.starts, cuts)),
      columns(own_pieces(runtime, "columns", pattern.columns, entry_bounds(pattern.starts, cuts))) {
}

template <class T>
BlockTasks<T>::BlockTasks(Runtime& runtime, RowPlan& plan, RowPattern a)
    : runtime_(runtime),
      plan_(plan),
      a_(runtime, {a.starts, plan.halo ? std::span<const Index>(plan.halo->a_columns) : a.columns},
         plan.cuts),
      first_rows_(own_pieces<Index>(runtime, "first rows", plan.first_rows, plan.panels.bounds)) {
  if (!plan.halo) return;
  Halo& halo = *plan.halo;
  sent_rows_ = own_pieces<Index>(runtime, "sent rows", halo.sent_rows, halo.sent.row_bounds);
  sent_starts_ = wrap_starts(runtime, halo.sent.starts, halo.sent.row_bounds);
  runtime.together([&] {
    halo.received_columns.resize(halo.received.starts.back());
    sent_values_ = room_for<T>(runtime, "sent values", halo.sent);
    received_values_ = room_for<T>(runtime, "received values", halo.received);
  });
  received_ = {runtime, {halo.received.starts, halo.received_columns}, halo.received.row_bounds};
}

template <class T>
Panels<T> BlockTasks<T>::panels_of(const Panels<T>& b, Index list) const {
  Panels<T> panels;
  for (const Index panel : plan_.panels[list]) {
    if (const int packet = panel - plan_.own_panels; packet < 0) {
      panels.add(b.starts[panel], b.columns[panel], b.values[panel]);
    } else {
      panels.add(received_.starts[packet], received_.columns[packet], received_values_[packet]);
    }
  }
  return panels;
}

/// Packs the columns or the values of the rows that travel, and sends them.
template <class T>
template <class E>
void BlockTasks<T>::exchange_rows(const Halo& halo, const Panels<T>& b,
                                  std::vector<Piece<E>> Panels<T>::* elements,
                                  const Collection<E>& packed,
                                  const Collection<E>& received) const {
  runtime_.locally([&] {
    for (int packet = 0; packet < halo.sent.size(); ++packet) {
      const Index list = plan_.blocks() + packet;
      const Panels<T> panels = panels_of(b, list);
      runtime_.submit<PackRows<E>>(Priority{100}, sent_rows_[packet], sent_starts_[packet],
                                   first_rows_[list], panels.starts, panels.*elements,
                                   packed[packet]);
    }
  });
  exchange(runtime_, parcels_of(halo.sent.peers, packed),
           parcels_of(halo.received.peers, received));
}

template <class T>
void BlockTasks<T>::submit_blocks(const Panels<T>& b, const Submit& submit) const {
  if (plan_.halo) exchange_rows(*plan_.halo, b, &Panels<T>::values, sent_values_, received_values_);
  runtime_.locally([&] {
    submit_group(runtime_, [&](TaskGroup& group) {
      for (Index block = 0; block < plan_.blocks(); ++block)
        submit(group, block, panels_of(b, block));
    });
  });
}

template <class T>
void BlockTasks<T>::count(const Panels<T>& b, const PatternPieces* mask,
                          Offsets& row_starts) const {
  runtime_.together([&] {
    require_memory(mask != nullptr ? 0 : plan_.min_entries, sizeof(Index) + sizeof(T), false);
  });
  {
    const PatternPieces& allowed = mask != nullptr ? *mask : a_;
    const auto sizes = own_pieces<std::int64_t>(runtime_, "row sizes",
                                                std::span(row_starts).subspan(1), plan_.cuts);
    Collection<Index> sent_columns;
    if (const std::optional<Halo>& halo = plan_.halo) {
      sent_columns = room_for<Index>(runtime_, "sent columns", halo->sent);
      exchange_rows(*halo, b, &Panels<T>::columns, sent_columns, received_.columns);
    }
    runtime_.locally([&] {
      for (Index block = 0; block < plan_.blocks(); ++block) {
        const Panels<T> panels = panels_of(b, block);
        runtime_.submit<CountRows>(a_.starts[block], a_.columns[block], first_rows_[block],
                                   panels.starts, panels.columns, allowed.starts[block],
                                   allowed.columns[block], sizes[block], plan_.work[block]);
      }
    });
    runtime_.wait();
  }
  std::partial_sum(row_starts.begin(), row_starts.end(), row_starts.begin());
}

#define CONVOY_INSTANTIATE(T) template class BlockTasks<T>
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

}  // namespace convoy::spgemm
