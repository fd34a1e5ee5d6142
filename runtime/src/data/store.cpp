#include "data/store.hpp"

#include <limits>
#include <string>
#include <utility>

#include "convoy/error.hpp"
#include "core/sizes.hpp"

namespace convoy::detail {
namespace {

constexpr std::size_t max_rows = std::numeric_limits<std::int32_t>::max();

/// Counts over all runtimes of the process, so that one never accepts another's pieces.
std::uint32_t next_generation() {
  static std::uint32_t last = 0;
  if (++last == 0) ++last;
  return last;
}

bool is_valid(Shape shape, std::size_t element_bytes) {
  const auto most = static_cast<std::int64_t>(max_slab_bytes / element_bytes);
  return shape.rows >= 0 && shape.cols >= 0 && shape.rows <= most && shape.cols <= most &&
         shape.rows * shape.cols <= most;
}

[[noreturn]] void throw_bad_shape(const std::string& piece, Shape shape) {
  throw UsageError(piece + " is " + std::to_string(shape.rows) + " x " +
                   std::to_string(shape.cols) + "; a piece needs sizes of 0 or more, and must " +
                   "stay under 2 GiB");
}

std::size_t bytes_of(Shape shape, std::size_t element_bytes) {
  return static_cast<std::size_t>(shape.rows * shape.cols) * element_bytes;
}

/// Enough for the element and for 16-byte loads; a cache line where that wastes little.
std::size_t alignment_for(std::size_t bytes) {
  if (bytes >= 512) return 64;
  return std::min<std::size_t>(std::bit_ceil(bytes), 16);
}

Operand operand_at(std::uint32_t slab, std::size_t offset, Shape shape) {
  return {slab, static_cast<std::uint32_t>(offset), static_cast<std::int32_t>(shape.rows),
          static_cast<std::int32_t>(shape.cols)};
}

}  // namespace

Store::Store(Packing packing, int rank, int ranks) : packing_(packing), rank_(rank), ranks_(ranks) {
  for (int owner = 0; owner < ranks; ++owner) {
    if (owner == rank) continue;
    const auto slab = std::make_shared<Slab>();
    slab->owner = owner;
    slab->live_temporaries = 1;  // So that it is never swept.
    adopt(slab);
  }
}

void Store::check_owner(int owner, std::string_view of) const {
  if (owner >= 0 && owner < ranks_) return;
  throw UsageError("the owner of " + std::string(of) + " is rank " + std::to_string(owner) +
                   ", but the ranks are 0 to " + std::to_string(ranks_ - 1));
}

std::size_t Store::slab_bytes_for(const Layout& layout, std::size_t element_bytes) const {
  constexpr std::size_t worth_a_copy = std::size_t{256} << 10U;
  if (packing_.gpus < 2) return packing_.collection_bytes;
  std::size_t bytes = 0;
  for (std::size_t piece = 0; piece < layout.size(); ++piece) {
    if (is_valid(layout.shape(piece), element_bytes))
      bytes += bytes_of(layout.shape(piece), element_bytes);
  }
  return std::min(std::max(bytes / ranks_ / packing_.gpus, worth_a_copy),
                  packing_.collection_bytes);
}

PieceId Store::add_collection(std::string_view name, const Layout& layout,
                              std::size_t element_bytes, std::optional<std::span<std::byte>> memory,
                              std::optional<int> gpu_node) {
  const auto shared_name = std::make_shared<const std::string>(name);
  if (layout.size() > max_rows - entries_.size()) {
    throw UsageError("'" + *shared_name + "' has too many pieces: a runtime holds 2^31 in all");
  }

  // Everything that can fail comes before the tables change.
  std::vector<std::shared_ptr<Slab>> slabs;
  std::vector<std::size_t> slab_starts;
  std::vector<int> owners(layout.size());
  const std::size_t slab_bytes = slab_bytes_for(layout, element_bytes);
  std::size_t end = 0;
  for (std::size_t piece = 0; piece < layout.size(); ++piece) {
    const Shape shape = layout.shape(piece);
    if (!is_valid(shape, element_bytes)) {
      throw_bad_shape(*shared_name + "[" + std::to_string(piece) + "]", shape);
    }
    const std::size_t bytes = bytes_of(shape, element_bytes);
    const int owner = owners[piece] = layout.owner(piece);
    if (owner < 0 || owner >= ranks_)
      check_owner(owner, *shared_name + "[" + std::to_string(piece) + "]");
    if (owner != rank_) continue;
    std::size_t start = memory ? end : round_up(end, alignment_for(bytes));
    if (slabs.empty() || start + bytes - slab_starts.back() > slab_bytes) {
      if (!memory) start = round_up(start, 64);
      slab_starts.push_back(start);
      Slab& slab = *slabs.emplace_back(std::make_shared<Slab>());
      slab.owner = owner;
      slab.collection = shared_name;
      if (memory) slab.planned_side = gpu_node ? WorkerClass::cuda : WorkerClass::cpu;
    }
    end = start + bytes;
    slabs.back()->members.push_back({static_cast<std::uint32_t>(start - slab_starts.back()),
                                     static_cast<std::uint32_t>(piece)});
    slabs.back()->nonempty_members += bytes > 0 ? 1 : 0;
    slabs.back()->bytes = end - slab_starts.back();
  }
  if (memory && memory->size() != end) {
    throw UsageError("the layout of '" + *shared_name + "' gives this rank " +
                     std::to_string(end / element_bytes) + " elements, but the memory has " +
                     std::to_string(memory->size() / element_bytes));
  }
  const auto block = memory ? nullptr : std::make_shared<HostBlock>(end, packing_.of_collections);
  std::byte* base = memory ? memory->data() : block->data();

  // An empty collection still takes a row, which is its key.
  CollectionEntry collection{
      next_generation(), static_cast<std::uint32_t>(std::max<std::size_t>(layout.size(), 1)), {}};
  const PieceId first{take_rows(collection.rows), collection.generation};
  for (std::size_t index = 0; index < slabs.size(); ++index) {
    Slab& slab = *slabs[index];
    slab.buffer = std::make_shared<Buffer>(block, base + slab_starts[index], slab.bytes, gpu_node);
    adopt(slabs[index]);
    collection.slabs.push_back(slab.id);
    for (const auto [offset, piece] : slab.members) {
      entries_[first.row + piece] = {operand_at(slab.id, offset, layout.shape(piece)),
                                     first.generation};
    }
  }
  for (std::size_t piece = 0; piece < layout.size(); ++piece) {
    if (owners[piece] == rank_) continue;
    entries_[first.row + piece] = {operand_at(foreign_slab(owners[piece]), 0, layout.shape(piece)),
                                   first.generation};
  }
  collections_.emplace(first.row, std::move(collection));
  return first;
}

std::vector<std::shared_ptr<Slab>> Store::remove_collection(PieceId first) {
  const CollectionEntry collection = std::move(collections_.extract(first.row).mapped());
  std::fill_n(entries_.begin() + first.row, collection.rows, PieceEntry{});
  free_rows(first.row, collection.rows);
  std::vector<std::shared_ptr<Slab>> slabs;
  slabs.reserve(collection.slabs.size());
  for (const std::uint32_t id : collection.slabs) slabs.push_back(release(id));
  return slabs;
}

std::vector<PieceId> Store::collections() const {
  std::vector<PieceId> all;
  all.reserve(collections_.size());
  for (const auto& [row, collection] : collections_) all.push_back({row, collection.generation});
  return all;
}

PieceId Store::add_temporary(Shape shape, std::size_t element_bytes, int owner, bool recorded) {
  if (!is_valid(shape, element_bytes)) throw_bad_shape("a temporary", shape);
  check_owner(owner, "a temporary");
  const std::size_t bytes = bytes_of(shape, element_bytes);

  if (owner != rank_)
    return place_temporary(*slabs_[foreign_slab(owner)], 0, shape, bytes, recorded);
  if (bytes >= packing_.temporary_bytes / 2)
    return place_temporary(new_temporary_slab(size_class(bytes)), 0, shape, bytes, recorded);

  OpenSlab& open = open_[bytes < packing_.small_temporary_bytes ? 1 : 0];
  std::size_t offset = round_up(open.used, alignment_for(bytes));
  if (open.slab == nullptr || offset + bytes > open.slab->bytes) {
    seal(open);
    open.slab = &new_temporary_slab(size_class(packing_.temporary_bytes));
    offset = 0;
  }
  open.used = offset + bytes;
  return place_temporary(*open.slab, offset, shape, bytes, recorded);
}

std::vector<PieceId> Store::add_message(std::span<const Part> parts, bool recorded) {
  Slab& slab = new_temporary_slab(0);
  std::vector<PieceId> pieces;
  pieces.reserve(parts.size());
  for (const auto& [shape, element_bytes] : parts) {
    const std::size_t bytes = bytes_of(shape, element_bytes);
    const std::size_t offset = round_up(slab.bytes, alignment_for(bytes));
    pieces.push_back(place_temporary(slab, offset, shape, bytes, recorded));
    slab.bytes = offset + bytes;
  }
  return pieces;
}

PieceId Store::place_temporary(Slab& slab, std::size_t offset, Shape shape, std::size_t bytes,
                               bool recorded) {
  ++slab.live_temporaries;
  if (free_temporary_rows_.empty()) {
    free_temporary_rows_.push_back(take_rows(1));
    temporary_bytes_.resize(entries_.size());
  }
  const PieceId piece{free_temporary_rows_.back(), next_generation()};
  free_temporary_rows_.pop_back();
  temporary_bytes_[piece.row] = static_cast<std::uint32_t>(bytes);
  entries_[piece.row] = {.where = operand_at(slab.id, offset, shape),
                         .generation = piece.generation,
                         .temporary = true,
                         .unwritten = true,
                         .recorded = recorded};
  return piece;
}

void Store::discard(PieceId temporary) {
  PieceEntry& entry = entries_[temporary.row];
  entry.generation = 0;
  discarded_rows_.push_back(temporary.row);
  leave_slab(entry);
}

void Store::leave_slab(const PieceEntry& temporary) {
  Slab& slab = *slabs_[temporary.where.slab];
  if (--slab.live_temporaries == 0 && &slab != open_[0].slab && &slab != open_[1].slab)
    emptied_slabs_.push_back(slab.id);
}

bool Store::make_whole_slab(PieceId piece) {
  PieceEntry& entry = at(piece);
  if (!entry.temporary) return false;
  const std::size_t bytes = temporary_bytes_[piece.row];
  const Slab& now = *slabs_[entry.where.slab];
  const bool is_open = &now == open_[0].slab || &now == open_[1].slab;
  if (now.bytes == bytes && !is_open) return true;
  if (!entry.unwritten) return false;
  Slab& own = new_temporary_slab(bytes);
  leave_slab(entry);
  own.live_temporaries = 1;
  entry.where = operand_at(own.id, 0, {entry.where.rows, entry.where.cols});
  return true;
}

void Store::discard_recorded_temporaries() {
  for (std::uint32_t row = 0; row < entries_.size(); ++row) {
    const PieceEntry& entry = entries_[row];
    if (entry.recorded && entry.generation != 0) discard({row, entry.generation});
  }
}

void Store::seal(OpenSlab& open) {
  if (open.slab != nullptr && open.slab->live_temporaries == 0)
    emptied_slabs_.push_back(open.slab->id);
  open.slab = nullptr;
}

void Store::seal_open_slabs() {
  for (OpenSlab& open : open_) {
    if (open.slab != nullptr && !open.slab->buffer) open.slab->bytes = size_class(open.used);
    seal(open);
  }
}

std::vector<std::shared_ptr<Slab>> Store::sweep() {
  for (OpenSlab& open : open_) {
    if (open.slab != nullptr && open.slab->live_temporaries == 0) seal(open);
  }
  free_temporary_rows_.insert(free_temporary_rows_.end(), discarded_rows_.rbegin(),
                              discarded_rows_.rend());
  discarded_rows_.clear();
  new_temporary_bytes_ = 0;
  std::vector<std::shared_ptr<Slab>> emptied;
  emptied.reserve(emptied_slabs_.size());
  for (const std::uint32_t id : emptied_slabs_) emptied.push_back(release(id));
  emptied_slabs_.clear();
  return emptied;
}

PieceEntry& Store::at(PieceId piece) {
  if (PieceEntry* entry = find(piece)) return *entry;
  throw UsageError(piece.generation == 0
                       ? "a Piece was used that was never given a value"
                       : "a Piece was used that no longer exists: it was discarded, its collection "
                         "was destroyed, or it belongs to an earlier Runtime");
}

std::uint32_t Store::take_rows(std::uint32_t count) {
  const auto run = std::ranges::find_if(free_runs_, [count](auto r) { return r.second >= count; });
  if (run != free_runs_.end()) {
    const auto [first, length] = *run;
    free_runs_.erase(run);
    if (length > count) free_runs_.emplace(first + count, length - count);
    return first;
  }
  entries_.resize(entries_.size() + count);
  return static_cast<std::uint32_t>(entries_.size() - count);
}

void Store::free_rows(std::uint32_t first, std::uint32_t count) {
  if (const auto next = free_runs_.extract(first + count)) count += next.mapped();
  const auto run = free_runs_.emplace(first, count).first;
  if (run == free_runs_.begin()) return;
  if (const auto before = std::prev(run); before->first + before->second == first) {
    before->second += count;
    free_runs_.erase(run);
  }
}

void Store::adopt(const std::shared_ptr<Slab>& slab) {
  if (free_slab_ids_.empty()) {
    free_slab_ids_.push_back(static_cast<std::uint32_t>(slabs_.size()));
    slabs_.emplace_back();
  }
  slab->id = free_slab_ids_.back();
  free_slab_ids_.pop_back();
  slabs_[slab->id] = slab;
}

std::shared_ptr<Slab> Store::release(std::uint32_t slab) {
  free_slab_ids_.push_back(slab);
  return std::exchange(slabs_[slab], nullptr);
}

Slab& Store::new_temporary_slab(std::size_t bytes) {
  const auto slab = std::make_shared<Slab>();
  slab->bytes = bytes;
  slab->owner = rank_;
  adopt(slab);
  new_temporary_bytes_ += slab->bytes;
  return *slab;
}

}  // namespace convoy::detail
