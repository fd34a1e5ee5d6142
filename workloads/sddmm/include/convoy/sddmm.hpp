// The sampled product P[i,j] = A[i,:]·B[j,:] over the entries of a sparse pattern.
//
// On several ranks, each gives some consecutive rows of the pattern, with their true column
// numbers, the same rows of A, and some consecutive rows of B: by default its `even_share`. It
// gets P for its own entries.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "convoy/sparse_plan.hpp"

namespace convoy {

// Data that lives in the runtime, from convoy/arrays.hpp.
class Edges;
template <class T>
class Ragged;
template <class T>
class Csr;

/// Rows of `depth` consecutive elements, in the memory of the host or of a GPU.
template <class T>
struct DenseRows {
  const T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  /// Elements from one row to the next, and from one head to the next.
  std::int64_t stride = depth;
  std::int64_t head_stride = rows * stride;
};

/// P = alpha·scale∘(A·Bᵀ) + beta·P. With a beta of 0, P is not read.
template <class T>
struct SamplingTerms {
  T alpha = 1;
  T beta = 0;
  /// A value for each entry, such as the pattern's own, or none.
  std::span<const T> scale = {};
  /// P holds all the entries of one head, and then of the next.
  int heads = 1;
  Precision precision = Precision::strict;
};

/// Arrays that a plan has wrapped, as by `Runtime::wrap`: until this is destroyed they are reached
/// only through their pieces. Each is cut between rows, into one piece unless it is over 1 GiB; P
/// has a piece for each section. Heads that are not interleaved have pieces of their own.
/// Of data that lives in the runtime, the pieces are its segments, and it must outlive this. On
/// several ranks, the pieces are for local parts.
template <class T>
class SampledOperands {
 public:
  ~SampledOperands();
  SampledOperands(SampledOperands&&) noexcept;
  SampledOperands& operator=(SampledOperands&&) noexcept;

  /// Submits the product's tasks, on all ranks. They can be recorded.
  void submit() const;
  /// Waits for P, on all ranks, and throws NoAnswerError for an entry that is not finite though its
  /// rows of A and B and its scale are.
  void check() const;

  std::span<const Piece<T>> a() const;
  std::span<const Piece<T>> b() const;
  std::span<const Piece<T>> p() const;

 private:
  friend class SampledProduct;
  struct State;
  SampledOperands(std::shared_ptr<sddmm::Plan> plan, DenseRows<T> a, DenseRows<T> b, std::span<T> p,
                  const SamplingTerms<T>& terms, bool is_p_overwritten = false);
  SampledOperands(std::shared_ptr<sddmm::Plan> plan, const Ragged<T>& a, const Ragged<T>& b,
                  Csr<T>& p, const SamplingTerms<T>& terms, const Csr<T>* scale);
  std::unique_ptr<State> state_;
};

/// A SparsePlan whose sampled product of floats or doubles can add to P, names an entry that
/// overflows, and takes data that lives in the runtime. P follows the pattern's own order. Throws
/// InputError for sizes that do not fit.
class SampledProduct : public SparsePlan {
 public:
  using SparsePlan::bind;
  using SparsePlan::SparsePlan;
  /// Of a pattern in the runtime, which is read once. Each of its segments is a section.
  SampledProduct(Runtime& runtime, const Edges& pattern, const SamplingOptions& options = {});
  template <class T>
  SampledProduct(Runtime& runtime, const Csr<T>& matrix, const SamplingOptions& options = {})
      : SampledProduct(runtime, matrix.pattern(), options) {}

  /// One product, with its `check`.
  template <class T>
  void compute(DenseRows<T> a, DenseRows<T> b, std::type_identity_t<std::span<T>> p,
               const SamplingTerms<T>& terms = {}) const;

  /// For products within a larger task graph, or replayed on arrays that stay on a GPU.
  template <class T>
  SampledOperands<T> bind(DenseRows<T> a, DenseRows<T> b, std::type_identity_t<std::span<T>> p,
                          const SamplingTerms<T>& terms = {}) const {
    return {plan(), a, b, p, terms};
  }

  /// The same for data in the runtime, where a list of `a` or `b` is a row. `p` and `scale` are on
  /// the Edges that were planned, and there is one head. No value is read on the host.
  template <class T>
  SampledOperands<T> bind(const Ragged<T>& a, const Ragged<T>& b, Csr<T>& p,
                          const SamplingTerms<T>& terms = {}, const Csr<T>* scale = nullptr) const {
    return {plan(), a, b, p, terms, scale};
  }
};

}  // namespace convoy
