#include "operand.hpp"

#include <algorithm>
#include <cmath>

#include "convoy/wrap_output.hpp"
#include "parcels.hpp"
#include "sddmm/array_kinds.hpp"

namespace convoy::sddmm {
namespace {

constexpr std::int64_t piece_bytes = 1 << 30;
/// One packet travels while the next is packed.
constexpr std::int64_t packet_bytes = 1 << 22;

/// Strides that no row or head uses may be anything.
ArrayShape normalized(ArrayShape shape) {
  if (shape.span() == 0) shape.stride = shape.head_stride = 0;
  if (shape.heads == 1) shape.head_stride = 0;
  if (shape.rows == 1) shape.stride = shape.depth;
  return shape;
}

/// The pieces' first rows, and their end.
Offsets cut_rows(std::span<const std::int64_t> cuts, std::int64_t rows, std::int64_t height) {
  Offsets bounds{0};
  const auto cut_up_to = [&](std::int64_t end) {
    while (end - bounds.back() > height) bounds.push_back(bounds.back() + height);
    bounds.push_back(end);
  };
  for (std::size_t at = 1; at + 1 < cuts.size(); ++at) cut_up_to(std::min(cuts[at], rows));
  cut_up_to(rows);
  return bounds;
}

}  // namespace

template <class T>
Operand<T>::Operand(const Plan& plan, const char* name, const T* data, ArrayShape shape,
                    const Wrapping& wrapping, std::vector<Extent>& table)
    : plan_(plan), shape_(normalized(shape)), heads_(shape.heads) {
  wrap(name, data, wrapping);
  if (wrapping.has_halo) add_halo();
  list_extents(table);
}

template <class T>
Operand<T>::Operand(const Plan& plan, std::vector<Piece<T>> pieces, const Offsets& bounds,
                    int depth, bool has_halo, std::vector<Extent>& table)
    : plan_(plan),
      shape_{bounds.back(), depth, 1, depth, 0},
      is_aligned_(depth * sizeof(T) % 16 == 0),
      own_(std::move(pieces)),
      heads_{{own_, {}}} {
  for (std::size_t piece = 0; piece < own_.size(); ++piece)
    heads_[0].extents.push_back({bounds[piece], 0, depth});
  if (has_halo) add_halo();
  list_extents(table);
}

template <class T>
void Operand<T>::wrap(const char* name, const T* data, const Wrapping& wrapping) {
  Runtime& runtime = plan_.runtime;
  const ArrayShape& shape = shape_;
  constexpr std::int64_t most = piece_bytes / sizeof(T);
  const bool is_interleaved = shape.row_of_all_heads() <= shape.stride;
  // Rows that overlap, as an input's may, cannot be parted.
  const Offsets row_bounds =
      shape.stride < shape.depth
          ? Offsets{0, shape.rows}
          : cut_rows(wrapping.cuts, shape.rows,
                     std::max<std::int64_t>(most / std::max<std::int64_t>(shape.stride, 1), 1));
  const bool is_empty = shape.span() == 0;
  holds_all_heads_ = shape.heads == 1 || (is_interleaved && !(is_empty && wrapping.parts_heads)) ||
                     (!wrapping.parts_heads && row_bounds.size() == 2 && shape.span() <= most);
  const std::int64_t size = holds_all_heads_ || is_empty ? shape.span() : shape.span_of_head();
  Offsets bounds;
  for (const std::int64_t row : row_bounds)
    bounds.push_back(row < shape.rows ? row * shape.stride : size);
  bounds.front() = 0;
  const Layout layout = layout_between(bounds);

  // A gap between an output's rows is the caller's, and must come back from a GPU as it was.
  const bool is_all_written =
      wrapping.use == Use::written &&
      size == shape.rows * shape.depth * (holds_all_heads_ ? shape.heads : 1);
  for (int head = 0; head < shape.heads; ++head) {
    if (head == 0 || !holds_all_heads_) {
      const std::span memory(const_cast<T*>(data) + (data ? head * shape.head_stride : 0), size);
      wrapped_.push_back(wrapping.use == Use::scratch ? own_collection<T>(runtime, name, layout)
                         : is_all_written ? wrap_own_output(runtime, name, memory, layout)
                                          : wrap_own(runtime, name, memory, layout));
      for (std::size_t piece = 0; piece < layout.size(); ++piece)
        own_.push_back(wrapped_.back()[piece]);
    }
    for (std::size_t piece = 0; piece < layout.size(); ++piece) {
      heads_[head].pieces.push_back(wrapped_.back()[piece]);
      heads_[head].extents.push_back(
          {row_bounds[piece], static_cast<Index>(holds_all_heads_ ? head * shape.head_stride : 0),
           static_cast<Index>(shape.stride)});
    }
  }
  const auto misfit = reinterpret_cast<std::uintptr_t>(data) |
                      (shape.depth | shape.stride | shape.head_stride) * sizeof(T);
  is_aligned_ = misfit % 16 == 0;
}

template <class T>
void Operand<T>::list_extents(std::vector<Extent>& table) {
  for (Head& head : heads_) {
    if (head.pieces.size() < 2) continue;
    head.first_extent = static_cast<int>(table.size());
    table.insert(table.end(), head.extents.begin(), head.extents.end());
  }
}

template <class T>
Reach<T> Operand<T>::reach(int head, std::int64_t begin, std::int64_t end,
                           std::int64_t origin) const {
  const auto& [pieces, extents, first_extent] = of(head);
  if (pieces.empty()) return {};
  const auto piece_of = [&, &all = extents](std::int64_t row) {
    return std::ranges::upper_bound(all, row, {}, &Extent::first_row) - all.begin() - 1;
  };
  const auto first = piece_of(begin);
  const auto count = piece_of(std::max(begin, end - 1)) + 1 - first;
  const Extent& extent = extents[first];
  return {std::span(pieces).subspan(first, count),
          {count > 1 ? origin : extent.offset + (origin - extent.first_row) * extent.stride,
           extent.stride, holds_all_heads_ ? static_cast<Index>(shape_.head_stride) : 0,
           first_extent + static_cast<Index>(first), shape_.is_wide}};
}

template <class T>
auto Operand<T>::cut_packets(const Offsets& bounds) const -> std::vector<Packet> {
  const std::int64_t height =
      std::max<std::int64_t>(packet_bytes / sizeof(T) / std::max<std::int64_t>(shape_.depth, 1), 1);
  std::vector<Packet> packets;
  const std::vector<int> peers = peers_in(bounds);
  for (int list = 0; list < std::ssize(peers); ++list) {
    const int peer = peers[list];
    const std::int64_t rows = bounds[peer + 1] - bounds[peer];
    for (int head = 0; head < shape_.heads; ++head) {
      for (std::int64_t first = 0; first < rows; first += height) {
        packets.push_back({peer, list, head, static_cast<int>(first),
                           static_cast<int>(std::min(height, rows - first))});
      }
    }
  }
  return packets;
}

template <class T>
Collection<T> Operand<T>::room_for(const std::vector<Packet>& packets, const char* name) const {
  Offsets bounds{0};
  for (const Packet& packet : packets)
    bounds.push_back(bounds.back() + packet.count * shape_.depth);
  return own_pieces<T>(plan_.runtime, name, bounds);
}

template <class T>
void Operand<T>::add_halo() {
  const Offsets& by_owner = plan_.halo.received.bounds;
  of_own_rows_ = cut_packets(plan_.halo.sent.bounds);
  of_halo_ = cut_packets(by_owner);
  own_packets_ = room_for(of_own_rows_, "rows that others name");
  halo_packets_ = room_for(of_halo_, "other ranks' rows");
  for (std::size_t at = 0; at < of_halo_.size(); ++at) {
    const Packet& packet = of_halo_[at];
    heads_[packet.head].pieces.push_back(halo_packets_[at]);
    heads_[packet.head].extents.push_back(
        {shape_.rows + by_owner[packet.peer] + packet.first, 0, static_cast<Index>(shape_.depth)});
  }
  holds_all_heads_ = shape_.heads == 1;
}

template <class T>
template <class Kind>
void Operand<T>::submit_for_own_packets(std::span<const Piece<Extent>> table) const {
  plan_.runtime.locally([&] {
    for (std::size_t at = 0; at < of_own_rows_.size(); ++at) {
      const Packet& packet = of_own_rows_[at];
      const Reach<T> rows = reach(packet.head, 0, shape_.rows);
      const PacketTerms terms{packet.first, packet.count, static_cast<int>(shape_.depth),
                              rows.strides};
      plan_.runtime.template submit<Kind>(terms, plan_.sent_rows[packet.list], table, rows.pieces,
                                          own_packets_[at]);
    }
  });
}

template <class T>
void Operand<T>::fetch_halo(std::span<const Piece<Extent>> table) const {
  if (plan_.runtime.ranks() == 1) return;
  submit_for_own_packets<PackRows<T>>(table);
  exchange(plan_.runtime, parcels_of(of_own_rows_, own_packets_, &Packet::peer),
           parcels_of(of_halo_, halo_packets_, &Packet::peer));
}

template <class T>
void Operand<T>::add_halo_to_owners(std::span<const Piece<Extent>> table) const {
  if (plan_.runtime.ranks() == 1) return;
  exchange(plan_.runtime, parcels_of(of_halo_, halo_packets_, &Packet::peer),
           parcels_of(of_own_rows_, own_packets_, &Packet::peer));
  submit_for_own_packets<AddPacket<T>>(table);
}

template <class T>
std::vector<bool> Operand<T>::finite_rows(int head, std::int64_t rows) const {
  std::vector<bool> are_finite;
  const std::vector<Extent>& extents = of(head).extents;
  for (std::size_t at = 0; at < extents.size(); ++at) {
    const std::int64_t end = at + 1 < extents.size() ? extents[at + 1].first_row : rows;
    plan_.runtime.inspect(of(head).pieces[at], [&](View<const T> piece) {
      for (std::int64_t first = extents[at].offset; std::ssize(are_finite) < end;
           first += extents[at].stride) {
        are_finite.push_back(std::ranges::all_of(std::span(piece.data() + first, shape_.depth),
                                                 [](T x) { return std::isfinite(widen(x)); }));
      }
    });
  }
  return are_finite;
}

template class Operand<float>;
template class Operand<double>;
template class Operand<Half>;
template class Operand<Brain>;

}  // namespace convoy::sddmm
