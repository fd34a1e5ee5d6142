// A planned batch: all that is needed to run it, now or at each replay.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "batch/cuda_program.hpp"
#include "convoy/detail/kind.hpp"
#include "core/learnt_costs.hpp"
#include "data/slab.hpp"
#include "trace/timeline.hpp"

namespace convoy::detail {

class CudaGraph;
struct TracedWindow;

/// A piece of this size fills a network by itself, and should not wait for others.
inline constexpr std::size_t bytes_sent_alone = std::size_t{64} << 10U;
inline constexpr std::size_t full_message_bytes = std::size_t{256} << 10U;

/// By default the whole slab travels, and its last byte is a mark that is 0 after a failure.
struct Transfer {
  int peer;
  bool sends;
  /// The slab holds ints. The first says how many travel, itself included, or is 0 after a failure.
  bool is_counted = false;
  /// Unless this is 0, that many bytes from `offset` in the slab travel, and the mark goes apart.
  /// They must be all of a slab that may be on a GPU.
  std::size_t bare_bytes = 0;
  std::size_t offset = 0;

  std::size_t bytes_of(const Slab& slab) const { return bare_bytes > 0 ? bare_bytes : slab.bytes; }
};

/// What a recorded batch keeps on the GPUs between its runs.
struct Resident {
  std::unique_ptr<Buffer> program;
  std::vector<std::shared_ptr<CudaGraph>> graphs;  // Each worker has its own place.
  std::atomic<int> worker = -1;                    // The one that ran it first.
};

struct Batch {
  struct SlabUse {
    std::shared_ptr<Slab> slab;
    bool written = false;
    /// The batch sets every element before it reads it, so the slab's old values need no copy.
    bool overwritten = false;
  };

  /// Set if it has no tasks, and sends or receives its one slab.
  std::optional<Transfer> transfer;
  WorkerClass where = WorkerClass::cpu;
  /// The kind of its longest task.
  const KindInfo* kind = nullptr;
  bool is_mixed = false;
  /// It and the GPU batch before it are shares of the same ready tasks, for different workers.
  bool is_next_share = false;
  bool ends_window = false;
  const char* closed_because = "";
  std::vector<KindShare> shares;  // Only for a trace.
  std::uint64_t tasks = 0;        // The user's, of which a record may hold many.
  std::uint32_t records = 0;
  /// Only for a trace, and only in a window's first batch.
  std::shared_ptr<const TracedWindow> traced_window;
  double seconds = 0;
  /// What its latest run on a core took, or zero.
  mutable std::atomic<float> latest_seconds = 0;
  std::unique_ptr<CostSample> sample;  // Null unless its time is wanted.
  int priority = 0;
  /// Its place in its window by urgency, less its place by launch.
  std::int32_t urgency_shift = 0;
  /// How many batches earlier each predecessor was launched.
  std::vector<std::uint32_t> predecessors;
  std::vector<SlabUse> slabs;
  /// Slabs of temporaries that no later batch uses.
  std::vector<std::shared_ptr<Slab>> retires;
  std::size_t scratch_bytes = 0;  // On a core.

  /// The tasks' headers and records. For a GPU, the tables of its launches follow, and its operands
  /// name slabs by their place in `slabs`, from 1. The other places are its arena's.
  std::vector<std::byte> program;
  CudaProgram cuda;
  std::unique_ptr<Resident> resident;  // Null unless it is recorded for a GPU.

  bool has_resident_program() const { return resident && resident->program; }
  WorkLayout work_layout() const {
    return {slabs.size(), has_resident_program() ? 0 : program.size(), cuda.arena_bytes};
  }
};

}  // namespace convoy::detail
