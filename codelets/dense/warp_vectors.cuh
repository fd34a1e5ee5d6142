// What block_vectors.cuh has, for a matrix so small that one warp takes it. Each routine needs the
// lanes to have met since they wrote its input, and ends with their meeting.
#pragma once

#include "convoy/warp.hpp"
#include "dense/block_vectors.cuh"

namespace convoy::dense::cuda {

/// c -= x·b
template <class T>
CONVOY_ROUTINE void subtract_row(Warp warp, In<T> x, Oriented<T> b, View<T> c) {
  const int shift = b.is_plain() ? 2 : 0;  // Where a sum lies along memory, four lanes share it.
  const int share = warp.lane() & ((1 << shift) - 1);
  CONVOY_ROLLED
  for (int first = 0; first < c.cols(); first += Warp::size >> shift) {
    const int j = first + (warp.lane() >> shift);
    const bool stores = j < c.cols() && share == 0;
    T sum = stores ? c(0, j) : T{0};
    if (j < c.cols()) sum -= strided_dot(x, b, j, share, 1 << shift);
    for (int distance = shift; distance > 0; --distance)
      sum += warp.shuffle(sum, warp.lane() ^ distance);
    if (stores) c(0, j) = sum;
  }
  warp.sync();
}

/// x = x·t⁻¹
template <class T>
CONVOY_ROUTINE void solve_row(Warp warp, Triangle<T> t, View<T> x) {
  constexpr int together = sizeof(T) == 16 ? 4 : 8;
  const OrderedTriangle<T> ordered(t);
  CONVOY_ROLLED
  for (int done = 0; done < ordered.size; done += Warp::size) {
    const int own = done + warp.lane();
    const T scale = ordered.scale(own, t.diagonal);
    T value = own < ordered.size ? x(0, ordered.place(own)) : T{0};
    CONVOY_ROLLED
    for (int first = 0; first < smaller(done + Warp::size, ordered.size); first += together) {
      T weights[together];
      CONVOY_UNROLL
      for (int k = 0; k < together; ++k)
        weights[k] = ordered.joins(first + k, own) ? *ordered.at(first + k, own) : T{0};
      if (first < done) {
        CONVOY_UNROLL
        for (int k = 0; k < together; ++k) value -= x(0, ordered.place(first + k)) * weights[k];
      } else {
        CONVOY_UNROLL
        for (int k = 0; k < together; ++k)
          value -= warp.shuffle(value * scale, first - done + k) * weights[k];
      }
    }
    if (own < ordered.size) x(0, ordered.place(own)) = value * scale;
    warp.sync();
  }
}

template <class T>
CONVOY_ROUTINE void swap_cols(Warp warp, View<T> x, Swaps swaps, Direction direction) {
  const auto place = [&](int turn) {
    return direction == Direction::forward ? turn : swaps.size() - 1 - turn;
  };
  CONVOY_ROLLED
  for (int first = 0; first < swaps.size(); first += Warp::size) {
    const int turn = first + warp.lane();
    std::uint32_t left = warp.ballot(turn < swaps.size() && swaps[place(turn)] != 0);
    CONVOY_ROLLED
    for (; left != 0 && warp.lane() == 0; left &= left - 1) {
      const int k = place(first + hardware::lowest_bit(left));
      exchange(x(0, k), x(0, k + swaps[k]));
    }
  }
  warp.sync();
}

}  // namespace convoy::dense::cuda
