// The table of pieces, and their packing into slabs.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "convoy/data.hpp"
#include "convoy/detail/record.hpp"
#include "data/piece_notes.hpp"
#include "data/slab.hpp"

namespace convoy::detail {

/// Half a cache line, which submission and dependency tracking both find their facts in.
struct alignas(32) PieceEntry {
  Operand where{};
  std::uint32_t generation = 0;  // Zero for a free row.
  std::uint32_t writer = 0;      // These two belong to Dependencies.
  std::uint32_t readers = 0;
  bool temporary = false;
  bool unwritten = false;  // A temporary that nothing has written yet.
  bool recorded = false;   // A temporary of the graph being recorded.
  bool reducing : 1 = false;
  bool has_runs : 1 = false;  // It has had Disjoint accesses since its last plain writer.
};

class Store {
 public:
  /// Pieces are packed up to these sizes. Zero gives every piece a slab of its own.
  struct Packing {
    std::size_t collection_bytes;
    std::size_t temporary_bytes;
    Filling of_collections = Filling::certain;
    /// Smaller temporaries keep to themselves, so that reading a small result moves little.
    std::size_t small_temporary_bytes = 0;
    /// A collection gets a slab for each, if it is large enough, so that they can write it at once.
    int gpus = 0;
  };

  Store(Packing packing, int rank, int ranks);

  /// `gpu_node` is StarPU's for the GPU that holds `memory`, if one does.
  PieceId add_collection(std::string_view name, const Layout& layout, std::size_t element_bytes,
                         std::optional<std::span<std::byte>> memory, std::optional<int> gpu_node);
  /// Frees the rows, and returns the slabs for their buffers to be released.
  std::vector<std::shared_ptr<Slab>> remove_collection(PieceId first);
  std::vector<PieceId> collections() const;
  /// This rank's slabs of a collection, in the order of its pieces.
  const std::vector<std::uint32_t>& slabs_of(PieceId first) const {
    return collections_.at(first.row).slabs;
  }

  PieceId add_temporary(Shape shape, std::size_t element_bytes, int owner, bool recorded);
  struct Part {
    Shape shape;
    std::size_t element_bytes;
  };
  /// Temporaries of this rank that fill a slab of their own, to the byte.
  std::vector<PieceId> add_message(std::span<const Part> parts, bool recorded);
  /// The name goes stale now; the row and the slab are freed by `sweep`.
  void discard(PieceId temporary);
  /// Whether the piece is a temporary that is all of its slab. An unwritten one is moved to be so.
  bool make_whole_slab(PieceId piece);
  void discard_recorded_temporaries();
  /// Later temporaries start new slabs. The open ones shrink to what they hold, if they still can.
  void seal_open_slabs();
  /// Bytes of the slabs opened for temporaries since the last sweep.
  std::size_t new_temporary_bytes() const { return new_temporary_bytes_; }
  /// Call when no unplanned task is left. Returns the slabs whose temporaries are all discarded.
  std::vector<std::shared_ptr<Slab>> sweep();

  /// Null if the piece is gone, or never was.
  PieceEntry* find(PieceId piece) {
    if (piece.row >= entries_.size()) return nullptr;
    PieceEntry& entry = entries_[piece.row];
    return entry.generation == piece.generation && piece.generation != 0 ? &entry : nullptr;
  }
  /// Throws UsageError where `find` gives null.
  PieceEntry& at(PieceId piece);

  int owner(PieceId piece) { return slabs_[at(piece).where.slab]->owner; }
  void check_owner(int owner, std::string_view of) const;

  /// It holds for a discarded one too, until the next sweep.
  std::size_t bytes_of_temporary(std::uint32_t row) const { return temporary_bytes_[row]; }
  PieceNotes& notes() { return notes_; }
  std::span<PieceEntry> entries() { return entries_; }
  const std::shared_ptr<Slab>& slab(std::uint32_t id) const { return slabs_[id]; }
  /// Some are null.
  std::span<const std::shared_ptr<Slab>> slabs() const { return slabs_; }
  std::uint64_t start_visit() { return ++visits_; }

 private:
  struct CollectionEntry {
    std::uint32_t generation;
    std::uint32_t rows;
    std::vector<std::uint32_t> slabs;
  };

  struct OpenSlab {
    Slab* slab = nullptr;
    std::size_t used = 0;
  };

  std::size_t slab_bytes_for(const Layout& layout, std::size_t element_bytes) const;
  void leave_slab(const PieceEntry& temporary);
  void seal(OpenSlab& open);
  std::uint32_t foreign_slab(int owner) const { return 1 + owner - (owner > rank_ ? 1 : 0); }
  PieceId place_temporary(Slab& slab, std::size_t offset, Shape shape, std::size_t bytes,
                          bool recorded);
  std::uint32_t take_rows(std::uint32_t count);
  void free_rows(std::uint32_t first, std::uint32_t count);
  void adopt(const std::shared_ptr<Slab>& slab);
  std::shared_ptr<Slab> release(std::uint32_t slab);
  Slab& new_temporary_slab(std::size_t bytes);

  Packing packing_;
  int rank_;
  int ranks_;
  std::vector<PieceEntry> entries_;
  std::map<std::uint32_t, std::uint32_t> free_runs_;  // First row to length.
  std::map<std::uint32_t, CollectionEntry> collections_;
  std::vector<std::shared_ptr<Slab>> slabs_{1};  // Id 0 is scratch; the other ranks follow.
  std::vector<std::uint32_t> free_slab_ids_;
  std::uint64_t visits_ = 0;
  PieceNotes notes_;

  std::vector<std::uint32_t> temporary_bytes_;  // By row.
  std::vector<std::uint32_t> free_temporary_rows_;
  std::vector<std::uint32_t> discarded_rows_;
  std::vector<std::uint32_t> emptied_slabs_;
  std::array<OpenSlab, 2> open_;  // The second is for the small ones.
  std::size_t new_temporary_bytes_ = 0;
};

}  // namespace convoy::detail
