// An array as pieces, with what tasks need to find a row in them. An array with a number for each
// entry has a row for each.
#pragma once

#include "plan.hpp"
#include "sddmm/operands.hpp"

namespace convoy::sddmm {

/// An array of either sort, in the elements of its pieces.
struct ArrayShape {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  int heads = 1;
  std::int64_t stride = depth;
  std::int64_t head_stride = rows * stride;
  bool is_wide = false;

  std::int64_t row_of_all_heads() const { return (heads - 1) * head_stride + depth; }
  std::int64_t span_of_head() const { return rows == 0 ? 0 : (rows - 1) * stride + depth; }
  /// From its first element to past its last.
  std::int64_t span() const {
    return rows == 0 || depth == 0 ? 0 : (heads - 1) * head_stride + span_of_head();
  }
};

enum class Use : std::uint8_t { read, written, changed, scratch };

struct Wrapping {
  Use use = Use::read;
  /// Rows at which a piece must begin, with 0 and the end. May be empty.
  std::span<const std::int64_t> cuts = {};
  /// The rows of the plan's halo follow this rank's own.
  bool has_halo = false;
  /// Heads that are not interleaved get pieces of their own, however small.
  bool parts_heads = false;
};

/// What a task takes of an array.
template <class T>
struct Reach {
  std::span<const Piece<T>> pieces = {};
  Strides strides = {};
};

template <class T>
class Operand {
 public:
  /// These two add to the `table`, if they have several pieces for a head.
  Operand(const Plan& plan, const char* name, const T* data, ArrayShape shape,
          const Wrapping& wrapping, std::vector<Extent>& table);
  /// One head in pieces that exist, whose rows lie between `bounds`.
  Operand(const Plan& plan, std::vector<Piece<T>> pieces, const Offsets& bounds, int depth,
          bool has_halo, std::vector<Extent>& table);

  const ArrayShape& shape() const { return shape_; }
  std::span<const Piece<T>> own() const { return own_; }
  /// Whether the pieces of head 0 hold the other heads too.
  bool holds_all_heads() const { return holds_all_heads_; }
  /// Whether a GPU finds its rows on multiples of 16 bytes.
  bool is_aligned() const { return is_aligned_; }
  bool is_one_piece() const { return of(0).pieces.size() == 1; }

  /// The rows from `begin` up to `end`, which the task numbers from `origin`.
  Reach<T> reach(int head, std::int64_t begin, std::int64_t end, std::int64_t origin = 0) const;
  Reach<T> whole(int head) const { return reach(head, 0, INT64_MAX); }

  /// Collective. The halo gets the other ranks' rows, or is added to them.
  void fetch_halo(std::span<const Piece<Extent>> table) const;
  void add_halo_to_owners(std::span<const Piece<Extent>> table) const;

  /// Of `rows` rows, the halo's among them. It fetches them, so it is for a local part.
  std::vector<bool> finite_rows(int head, std::int64_t rows) const;

 private:
  struct Head {
    std::vector<Piece<T>> pieces;
    std::vector<Extent> extents;
    int first_extent = 0;
  };
  struct Packet {
    int peer;
    int list;  // The place of the peer among those with any rows.
    int head;
    int first;
    int count;
  };

  /// An array of one head serves all.
  const Head& of(int head) const { return heads_[heads_.size() == 1 ? 0 : head]; }
  void wrap(const char* name, const T* data, const Wrapping& wrapping);
  std::vector<Packet> cut_packets(const Offsets& bounds) const;
  Collection<T> room_for(const std::vector<Packet>& packets, const char* name) const;
  void add_halo();
  void list_extents(std::vector<Extent>& table);
  template <class Kind>
  void submit_for_own_packets(std::span<const Piece<Extent>> table) const;

  const Plan& plan_;
  ArrayShape shape_;
  bool holds_all_heads_ = true;
  bool is_aligned_ = true;
  std::vector<Collection<T>> wrapped_;
  std::vector<Piece<T>> own_;
  std::vector<Head> heads_;
  std::vector<Packet> of_own_rows_;
  std::vector<Packet> of_halo_;
  Collection<T> own_packets_;
  Collection<T> halo_packets_;
};

}  // namespace convoy::sddmm
