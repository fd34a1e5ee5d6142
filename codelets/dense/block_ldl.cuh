// One step of LDLᵀ with the choice of Bunch and Kaufman, by one thread block.
#pragma once

#include "convoy/dense/tile_product.hpp"
#include "dense/block_pivots.cuh"

namespace convoy::dense::cuda {

/// Pivots come from the rows of `at.a` that have columns. `work` has three columns as long as it.
template <class T>
struct LdlFactorization {
  Team block;
  LdlStep<T> at;
  View<int> swaps;
  View<T> work;
  /// The columns before this have been subtracted from all that is left.
  int settled;

  CONVOY_INLINED int size() const { return at.a.rows(); }

  CONVOY_ROUTINE void update_column(int col, int into) const {
    block.for_each(at.k - settled,
                   [&](int j) { work(settled + j, 2) = at.weight(settled + j, col); });
    block.sync();
    Team(block).for_each(size() - at.k, [&](int below) {
      const int i = at.k + below;
      T x = at.given(i, col);
      CONVOY_UNROLL_BY(is_complex<T> ? 2 : 4)
      for (int j = settled; j < at.k; ++j) x -= at.a(i, j) * work(j, 2);
      work(i, into) = x;
    });
    block.sync();
  }

  CONVOY_ROUTINE void swap(int from, int to) const {
    if (from == to) return;
    block.sync();
    block.for_each(size(), [&](int i) { at.swap(i, from, to); });
    block.for_each(2, [&](int column) { exchange(work(from, column), work(to, column)); });
    block.sync();
  }

  CONVOY_ROUTINE void store_single(int column, double tiny) {
    const int k = at.k++;
    const T pivot = raised_if_below(tiny, at.on_diagonal(work(k, column)));
    if (block.thread() == 0) {
      at.d(0, k) = pivot;
      at.d(1, k) = 0;
      at.a(k, k) = 1;
    }
    const T factor = reciprocal(pivot);
    block.for_each(size() - k - 1, [&](int below) {
      at.a(k + 1 + below, k) = work(k + 1 + below, column) * factor;
    });
    block.sync();
  }

  CONVOY_ROUTINE void store_pair() {
    const int k = at.k;
    at.k += 2;
    if (block.thread() == 0) {
      at.d(0, k) = at.on_diagonal(work(k, 0));
      at.d(0, k + 1) = at.on_diagonal(work(k + 1, 1));
      at.d(1, k) = work(k + 1, 0);
      at.d(1, k + 1) = at.a(k + 1, k) = 0;
      at.a(k, k) = at.a(k + 1, k + 1) = 1;
    }
    block.sync();
    const auto inverse = at.pivots().pair_inverse(k);
    block.for_each(size() - at.k, [&](int below) {
      const int i = at.k + below;
      inverse.apply(at.a(i, k) = work(i, 0), at.a(i, k + 1) = work(i, 1));
    });
    block.sync();
  }

  /// Eliminates one column or two, and returns the next.
  CONVOY_ROUTINE int choose_and_eliminate(double tiny) {
    const int k = at.k;
    const auto candidates = [&](int column) { return work.part(0, column, at.a.cols(), 1); };
    update_column(k, 0);
    const Candidate rival = find_largest<T>(block, candidates(0), k + 1);
    const BunchKaufman rule{magnitude(work(k, 0)), rival.magnitude};
    auto choice = BunchKaufman::own;
    if (rule.needs_rival(tiny)) {
      update_column(rival.row, 1);
      choice = rule.choose(magnitude(work(rival.row, 1)),
                           find_largest<T>(block, candidates(1), k, rival.row).magnitude);
    }
    const int from = choice == BunchKaufman::pair ? k + 1 : k;
    const int to = choice == BunchKaufman::own ? k : rival.row;
    if (block.thread() == 0) {
      swaps[k] = 0;
      swaps[from] = to - from;
    }
    swap(from, to);
    if (choice == BunchKaufman::pair) {
      store_pair();
    } else {
      store_single(choice == BunchKaufman::own ? 0 : 1, tiny);
    }
    return at.k;
  }
};

}  // namespace convoy::dense::cuda
