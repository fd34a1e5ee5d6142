// The tasks that need no pattern: rows that travel between ranks, and the search for overflow.
#pragma once

#include <algorithm>
#include <cmath>

#include "convoy/block.hpp"
#include "sddmm/operands.hpp"

namespace convoy::sddmm {

/// A packet holds `count` of the listed rows, from the `first`, one after another.
struct PacketTerms {
  int first;
  int count;
  int depth;
  Strides strides;
};

template <class T, class Array, class Packet>
struct PacketKind {
  static constexpr int max_registers = 64;
  static constexpr int rows_per_block = 16;

  static int blocks(PacketTerms terms, Read<std::int32_t>, ExtentTable, Many<Array>, Packet) {
    return (terms.count + rows_per_block - 1) / rows_per_block;
  }
  static Cost cost(PacketTerms, Read<std::int32_t>, ExtentTable, Many<Array>, Packet packet) {
    return {0, 2.0 * sizeof(T) * packet.size()};
  }

 protected:
  /// These call `visit(element of the array, element of the packet)`.
  template <class Visit>
  static void on_core(PacketTerms terms, const std::int32_t* listed, Rows<Array> rows,
                      Packet packet, Visit visit) {
    for (int i = 0; i < terms.count; ++i) {
      auto* row = rows[listed[terms.first + i]];
      for (int k = 0; k < terms.depth; ++k) visit(row[k], packet[i * terms.depth + k]);
    }
  }
  template <class Visit>
  CONVOY_DEVICE static void on_block(Block block, PacketTerms terms, const std::int32_t* listed,
                                     Rows<Array> rows, Packet packet, Visit visit) {
    for (int own = block.warp(); own < rows_per_block; own += block.warps()) {
      const int i = block.index() * rows_per_block + own;
      if (i >= terms.count) return;
      auto* row = rows[listed[terms.first + i]];
      for (int k = block.lane(); k < terms.depth; k += Block::warp_size)
        visit(row[k], packet[i * terms.depth + k]);
    }
  }
};

/// Copies the rows that another rank wants.
template <class T>
struct PackRows : PacketKind<T, Read<T>, Write<T>> {
  static constexpr const char* name =
      by_type<T>("sddmm_pack_f32", "sddmm_pack_f64", "sddmm_pack_f16", "sddmm_pack_bf16");
  struct Copy {
    CONVOY_HOST_DEVICE void operator()(T own, T& sent) const { sent = own; }
  };

  static void cpu(PacketTerms terms, Read<std::int32_t> listed, ExtentTable table,
                  Many<Read<T>> array, Write<T> packet) {
    PackRows::on_core(terms, listed.data(), {array, table, terms.strides}, packet, Copy{});
  }
  CONVOY_DEVICE static void cuda(Block block, PacketTerms terms, Read<std::int32_t> listed,
                                 ExtentTable table, Many<Read<T>> array, Write<T> packet) {
    PackRows::on_block(block, terms, listed.data(), {array, table, terms.strides}, packet, Copy{});
  }
};

/// Adds another rank's parts of this one's rows.
template <class T>
struct AddPacket : PacketKind<T, ReadWrite<T>, Read<T>> {
  static constexpr const char* name =
      by_type<T>("spmm_add_f32", "spmm_add_f64", "spmm_add_f16", "spmm_add_bf16");
  struct Add {
    CONVOY_HOST_DEVICE void operator()(T& own, T received) const {
      own = narrow<T>(widen(own) + widen(received));
    }
  };

  static void cpu(PacketTerms terms, Read<std::int32_t> listed, ExtentTable table,
                  Many<ReadWrite<T>> array, Read<T> packet) {
    AddPacket::on_core(terms, listed.data(), {array, table, terms.strides}, packet, Add{});
  }
  CONVOY_DEVICE static void cuda(Block block, PacketTerms terms, Read<std::int32_t> listed,
                                 ExtentTable table, Many<ReadWrite<T>> array, Read<T> packet) {
    AddPacket::on_block(block, terms, listed.data(), {array, table, terms.strides}, packet, Add{});
  }
};

/// Sets a flag for each span of P that has a value that is not finite, and clears the others'.
template <class T>
struct FlagNonFinite {
  static constexpr const char* name = by_type<T>("sddmm_check_f32", "sddmm_check_f64", "", "");
  static constexpr int max_registers = 64;
  static constexpr int span = 4096;

  static int blocks(Read<T>, Disjoint<std::int32_t>, int, int count) { return count; }
  static Cost cost(Read<T> p, Disjoint<std::int32_t>, int first, int count) {
    return {0, sizeof(T) * std::fmin(1.0 * span * count, p.size() - span * first)};
  }
  /// Takes `count` spans, from the `first`.
  static void cpu(Read<T> p, Disjoint<std::int32_t> flags, int first, int count);
  CONVOY_DEVICE static void cuda(Block block, Read<T> p, Disjoint<std::int32_t> flags, int first,
                                 int) {
    const int at = first + block.index();
    const int left = p.size() - at * span;
    bool is_finite = true;
    for (const int i : block.split(left < span ? left : span))
      is_finite &= std::isfinite(p[at * span + i]);
    const bool has_any = block.any(!is_finite);
    if (block.thread() == 0) flags[at] = has_any ? 1 : 0;
  }
};

}  // namespace convoy::sddmm
