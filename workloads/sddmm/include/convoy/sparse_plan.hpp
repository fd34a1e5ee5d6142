// A sparse pattern S of M rows and N columns, planned once, and the operations on it that graph
// networks and sparse attention are made of.
//
// An operation's arrays are all in the host's memory, or all in that of one GPU, on which earlier
// work has finished. They are used in place, and an output overlaps no other array. The dense ones
// have one type. Those with a number for each entry have that type too, or fp32 beside fp16 or
// bf16. Sums are made in fp32, or in fp64 for fp64. Infinities and NaNs pass through.
//
// On several ranks, each gives some consecutive rows of S, with their true column numbers, and the
// same rows of every array with M rows. Of an array with N rows it gives some consecutive ones: by
// default its `even_share`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "convoy/dense_arrays.hpp"
#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"

namespace convoy {

enum class Planning : std::uint8_t {
  none,     // For a pattern used once.
  columns,  // Dense tiles within each 16 consecutive rows.
  full,     // Similar rows are brought together first.
};

/// How far a GPU may round the floats of dense panels. It rounds to tf32 for all but `strict`.
enum class Precision : std::uint8_t { strict, tf32, fp16, bf16 };

struct SamplingOptions {
  Planning planning = Planning::full;
  /// The least number of runs of rows that are planned apart, and whose results can be on different
  /// GPUs. By default one for each GPU.
  int sections = 0;
  /// How many consecutive rows of B this rank will give, if not its `even_share`. It does not apply
  /// to a pattern in the runtime.
  std::optional<std::int32_t> rows_of_b = {};
  /// The number by which errors call this rank's first row. Neighbouring ranks that each take some
  /// entries of one long row need it; otherwise the ranks' rows are counted.
  std::optional<std::int32_t> first_row = {};
  /// Spares the copy of a pattern in compressed rows, which must then outlive the plan, unchanged.
  bool borrows_pattern = false;
};

/// A plan's counts, on this rank.
struct SamplingFacts {
  std::int64_t entries = 0;
  std::int64_t tiles = 0;
  std::int64_t entries_in_tiles = 0;
  /// The same with the rows in their own order.
  std::int64_t entries_in_tiles_before = 0;
};

/// A pattern as the row and the column of each entry, in any order.
struct EntryList {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::span<const std::int32_t> row_of;
  std::span<const std::int32_t> column_of;
};

/// SDDMM: p[i,j] = alpha·scale[i,j]·(a[i,:]·b[j,:]). A has M rows, and B has N.
struct Sample {
  DenseInput a;
  DenseInput b;
  EntryOutput p;
  double alpha = 1;
  std::optional<EntryInput> scale = {};
  Precision precision = Precision::strict;
};

/// SpMM: C = alpha·S·B, where B has N rows and C has M; or C = alpha·Sᵀ·B, where B has M rows and C
/// has N. Every row of C is set. Without `values`, S's entries are ones.
struct Multiply {
  std::optional<EntryInput> values;
  DenseInput b;
  DenseOutput c;
  bool is_transposed = false;
  double alpha = 1;
  Precision precision = Precision::strict;
};

/// The softmax of scale·scores over each row's entries. A row of -infinity alone gets zeros.
struct Softmax {
  EntryInput scores;
  EntryOutput weights;
  double scale = 1;
};

/// The gradient by a Softmax's scores, from its weights and the gradient by those.
struct SoftmaxGradient {
  EntryInput weights;
  EntryInput weights_gradient;
  EntryOutput scores_gradient;
  double scale = 1;
};

/// weights = softmax(scale·Q·Kᵀ) over S's entries, and output = weights·V. Q and the output have M
/// rows, and K and V have N. An empty row's output is zeros.
struct Attention {
  DenseInput queries;
  DenseInput keys;
  DenseInput values;
  DenseOutput output;
  double scale = 1;
  /// For a caller who wants them, as for an AttentionGradient.
  std::optional<EntryOutput> weights = {};
  Precision precision = Precision::strict;
};

/// The gradients by an Attention's three inputs, from its weights and the gradient by its output.
struct AttentionGradient {
  DenseInput queries;
  DenseInput keys;
  DenseInput values;
  EntryInput weights;
  DenseInput output_gradient;
  DenseOutput queries_gradient;
  DenseOutput keys_gradient;
  DenseOutput values_gradient;
  double scale = 1;
  Precision precision = Precision::strict;
};

using SparseOperation =
    std::variant<Sample, Multiply, Softmax, SoftmaxGradient, Attention, AttentionGradient>;

namespace sddmm {
struct Plan;
class Steps;
}  // namespace sddmm

/// An operation whose arrays are wrapped, as by `Runtime::wrap`. They are the caller's again when
/// this is destroyed. Until then they may be read and changed after a wait only if all tasks run
/// where they lie: the host's under Device::cpu, or those of the only GPU under Device::cuda.
class BoundOperation {
 public:
  ~BoundOperation();
  BoundOperation(BoundOperation&&) noexcept;
  BoundOperation& operator=(BoundOperation&&) noexcept;

  /// Submits the operation's tasks, on all ranks, and does not wait. They can be recorded.
  void submit() const;

 private:
  friend class SparsePlan;
  explicit BoundOperation(std::unique_ptr<sddmm::Steps> steps);
  std::unique_ptr<sddmm::Steps> steps_;
};

/// The plan serves every operation, depth and type, and each operation's part of it is made on its
/// first use. The pattern is in the host's memory, and is copied. It need not be sorted, and a
/// repeated entry counts for each of its places. Cheap to copy. The runtime must outlive every
/// call.
class SparsePlan {
 public:
  SparsePlan(Runtime& runtime, std::int32_t cols, std::span<const std::int64_t> row_starts,
             std::span<const std::int32_t> columns, const SamplingOptions& options = {});
  SparsePlan(Runtime& runtime, const EntryList& pattern, const SamplingOptions& options = {});
  /// Of a CsrMatrix or a CsrView.
  template <class Matrix>
  SparsePlan(Runtime& runtime, const Matrix& pattern, const SamplingOptions& options = {})
      : SparsePlan(runtime, pattern.cols, pattern.row_starts, pattern.columns, options) {}

  /// Runs one operation and waits for it. Throws InputError, naming both sides, for shapes, types
  /// or devices that do not fit.
  void run(const SparseOperation& operation) const;
  /// The same checks, for an operation within a larger task graph or one that is replayed.
  BoundOperation bind(const SparseOperation& operation) const;

  /// This rank's rows, the pattern's columns, and this rank's entries.
  std::int32_t rows() const;
  std::int32_t cols() const;
  std::int64_t entries() const;
  /// Of the sampled product's tiles, which this plans if nothing has yet.
  const SamplingFacts& facts() const;

 protected:
  explicit SparsePlan(std::shared_ptr<sddmm::Plan> plan) : plan_(std::move(plan)) {}
  const std::shared_ptr<sddmm::Plan>& plan() const { return plan_; }

 private:
  std::shared_ptr<sddmm::Plan> plan_;
};

}  // namespace convoy
