// Products and triangular solves for one vector, which is a row, by a thread block. They read each
// element of the matrix once. No adjoints.
#pragma once

#include "dense/block_solves.cuh"

namespace convoy::dense::cuda {

/// The sum of x(0, k)·b(k, j) for k = `first`, `first + step`, ... Several loads go together.
template <class T>
CONVOY_INLINED T strided_dot(In<T> x, Oriented<T> b, int j, int first, int step) {
  constexpr int together = sizeof(T) == 16 ? 4 : 8;
  const T* const matrix = in_global_memory(b.stored).data();
  const std::ptrdiff_t stride = b.stored.stride();
  std::ptrdiff_t at = b.is_plain() ? first + j * stride : j + first * stride;
  const std::ptrdiff_t hop = b.is_plain() ? step : step * stride;
  T sum = 0;
  CONVOY_ROLLED
  for (int k = first; k < x.cols(); k += together * step) {
    T elements[together];
    CONVOY_UNROLL
    for (int u = 0; u < together; ++u, at += hop)
      elements[u] = k + u * step < x.cols() ? matrix[at] : T{0};
    CONVOY_UNROLL
    for (int u = 0; u < together; ++u)
      sum += (k + u * step < x.cols() ? x.data()[k + u * step] : T{0}) * elements[u];
  }
  return sum;
}

/// c -= Σ x·b, for a c no longer than the block. Lanes lie along b's memory, and all the threads
/// that c leaves over share its sums.
template <class T>
class RowProduct {
 public:
  CONVOY_INLINED RowProduct(Team block, View<T> c, bool is_plain)
      : block_(block), c_(c), is_plain_(is_plain), shift_(is_plain ? 1 : 5) {
    while (width() < c.cols()) ++shift_;
    sum_ = share() == 0 && own() < c.cols() ? c(0, own()) : T{0};
  }

  CONVOY_INLINED void subtract(In<T> x, Oriented<T> b) {
    block_.forget();
    if (own() < c_.cols()) sum_ -= strided_dot(x, b, own(), share(), sharers());
  }

  /// Ends with a barrier.
  CONVOY_ROUTINE void store() {
    T(&partial)[vector_threads] = block_.shared<VectorShared<T>>().values;
    const int lanes = is_plain_ ? smaller(sharers(), Block::warp_size) : 1;  // That share a sum.
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      sum_ += block_.shuffle(sum_, block_.lane() ^ distance);
    const int warps_shift = is_plain_ ? 5 : 0;
    if ((share() & (lanes - 1)) == 0) partial[(share() >> warps_shift << shift_) + own()] = sum_;
    block_.sync();
    if (const int j = block_.thread(); j < c_.cols()) {
      T total = partial[j];
      for (int part = 1; part < sharers() >> warps_shift; ++part)
        total += partial[(part << shift_) + j];
      c_(0, j) = total;
    }
    block_.sync();
  }

 private:
  CONVOY_INLINED int width() const { return 1 << shift_; }
  CONVOY_INLINED int sharers() const { return vector_threads >> shift_; }
  CONVOY_INLINED int own() const {
    return is_plain_ ? (block_.thread() << shift_) / vector_threads
                     : block_.thread() & (width() - 1);
  }
  CONVOY_INLINED int share() const {
    return is_plain_ ? block_.thread() & (sharers() - 1) : block_.thread() >> shift_;
  }

  Team block_;
  View<T> c_;
  bool is_plain_;
  int shift_;
  T sum_;
};

/// A triangle whose unknowns are counted in the order in which they are found.
template <class T>
struct OrderedTriangle {
  const T* first;
  int known_step;
  int unknown_step;
  int size;
  bool is_reversed;

  CONVOY_INLINED explicit OrderedTriangle(Triangle<T> t)
      : size(t.matrix.rows()), is_reversed(t.half == Half::lower) {
    const int stride = t.matrix.stored.stride();
    const int sign = is_reversed ? -1 : 1;
    first = t.matrix.stored.data() + (is_reversed ? (size - 1) * (stride + std::ptrdiff_t{1}) : 0);
    known_step = sign * (t.matrix.is_plain() ? 1 : stride);
    unknown_step = sign * (t.matrix.is_plain() ? stride : 1);
  }

  CONVOY_INLINED int place(int unknown) const { return is_reversed ? size - 1 - unknown : unknown; }
  CONVOY_INLINED bool joins(int known, int unknown) const {
    return known < unknown && unknown < size;
  }
  CONVOY_INLINED const T* at(int known, int unknown) const {
    return first + (known * known_step + unknown * unknown_step);
  }
  CONVOY_INLINED T scale(int unknown, Diagonal diagonal) const {
    return unknown < size && diagonal == Diagonal::stored ? reciprocal(*at(unknown, unknown))
                                                          : T{1};
  }
};

/// x = x·t⁻¹, with a thread for each unknown. In each step one warp finds a few of them, while the
/// next step's weights are on their way to shared memory.
template <class T>
CONVOY_ROUTINE void solve_short_row(Team block, Triangle<T> t, View<T> x) {
  constexpr int step = VectorShared<T>::step;
  auto& shared = block.shared<VectorShared<T>>();
  const OrderedTriangle<T> ordered(t);
  const bool is_plain = t.matrix.is_plain();
  const int own = block.thread();
  const auto fetch = [&](int first) {
    const int thread = Team(block).thread();
    if (is_plain) {
      const int k = thread % step;
      CONVOY_UNROLL_BY(4)
      for (int j = thread / step; j < vector_threads; j += vector_threads / step) {
        hardware::copy_async<sizeof(T)>(&shared.weights[k][j], ordered.at(first + k, j),
                                        ordered.joins(first + k, j));
      }
    } else {
      CONVOY_UNROLL_BY(4)
      for (int k = 0; k < step; ++k) {
        hardware::copy_async<sizeof(T)>(&shared.weights[k][thread], ordered.at(first + k, thread),
                                        ordered.joins(first + k, thread));
      }
    }
    hardware::end_copy_group();
  };
  fetch(0);
  if (own < ordered.size) {
    const In<T> stored = t.matrix.stored;
    const bool is_stored_below = ordered.is_reversed == is_plain;
    prefetch(&stored(is_stored_below ? own : 0, own),
             is_stored_below ? ordered.size - own : own + 1);
  }
  const T scale = ordered.scale(own, t.diagonal);
  T value = own < ordered.size ? x(0, ordered.place(own)) * scale : T{0};
  T weights[step] = {};
  CONVOY_ROLLED
  for (int first = 0; first < ordered.size; first += step) {
    hardware::wait_for_copies<0>();
    block.sync();
    if (first > 0 && block.warp() > (first - step) / Block::warp_size) {
      CONVOY_UNROLL
      for (int k = 0; k < step; ++k) value -= shared.values[first - step + k] * weights[k];
    }
    CONVOY_UNROLL
    for (int k = 0; k < step; ++k) weights[k] = shared.weights[k][own] * scale;
    block.sync();
    if (first + step < ordered.size) fetch(first + step);
    if (block.warp() != first / Block::warp_size) continue;
    CONVOY_UNROLL
    for (int k = 0; k < step; ++k)
      value -= block.shuffle(value, first % Block::warp_size + k) * weights[k];
    shared.values[own] = value;
  }
  if (own < ordered.size) x(0, ordered.place(own)) = value;
  block.sync();
}

template <class T>
CONVOY_ROUTINE void solve_row(Team block, Triangle<T> t, View<T> x) {
  CONVOY_ROLLED
  for (int done = 0; done < x.cols(); done += vector_threads) {
    const SolveStep next(t.half, x.cols(), done, vector_threads);
    const View<T> own = cols_of(x, next.first, next.size);
    if (done > 0) {
      RowProduct<T> product(block, own, t.matrix.is_plain());
      product.subtract(cols_of(x, next.first_known, done),
                       t.matrix.part(next.first_known, next.first, done, next.size));
      product.store();
    }
    solve_short_row(block, t.part(next.first, next.size), own);
  }
}

}  // namespace convoy::dense::cuda
