// The elimination of a panel, or of a small front's pivots, by one thread block.
//
// A column waits for the one before, so what counts is the time from one to the next. Each thread
// keeps its row of a strip of columns in registers, and a column that needs no swap costs a barrier
// and a vote. A strip is first brought up to date from the columns to its left. A wide panel
// subtracts those from all that is left now and then, by a tiled product.
#pragma once

#include "dense/block_ldl.cuh"
#include "frontal/front.hpp"

namespace convoy::frontal::on_block {

using namespace dense::cuda;
using dense::Team;

/// The part of a row, or of a column of U, that lies in a strip.
template <class T>
struct StripRow {
  static constexpr int width = dense::is_complex<T> ? 8 : 16;
  using Weights = T[width];

  T at[width];

  /// `row` has one row. What lies outside `part` of it becomes zero.
  CONVOY_INLINED void load(View<T> row, Range part) {
    CONVOY_UNROLL
    for (int c = 0; c < width; ++c) at[c] = c < part.size() ? row(0, part.begin + c) : T{0};
  }

  CONVOY_INLINED void store(View<T> row, Range part) const {
    CONVOY_UNROLL
    for (int c = 0; c < width; ++c) {
      if (c < part.size()) row(0, part.begin + c) = at[c];
    }
  }

  CONVOY_INLINED void subtract(View<T> row, Range earlier, const Weights* weights) {
    constexpr int together = sizeof(T) == 16 ? 1 : (dense::is_complex<T> ? 2 : 4);
    CONVOY_ROLLED
    for (int j = earlier.begin; j < earlier.end; j += together, weights += together) {
      T known[together];
      CONVOY_UNROLL
      for (int u = 0; u < together; ++u) known[u] = j + u < earlier.end ? row(0, j + u) : T{0};
      CONVOY_UNROLL
      for (int u = 0; u < together; ++u) {
        if (j + u >= earlier.end) break;
        CONVOY_UNROLL
        for (int c = 0; c < width; ++c) at[c] -= known[u] * weights[u][c];
      }
    }
  }

  /// The others move up in its place, so that no register is named by a variable.
  CONVOY_INLINED void eliminate_first(T factor, const Weights& weights) {
    CONVOY_UNROLL
    for (int c = 1; c < width; ++c) at[c - 1] = at[c] - factor * weights[c];
  }
};

/// Which forms it is compiled for. A small front has at most `max_unsettled` pivots.
enum class Eliminated : std::uint8_t { lu_panel, symmetric_panel, small_front };

template <class Tile, Eliminated What>
class Elimination {
 public:
  using T = typename Tile::Scalar;
  static constexpr int max_unsettled = 128;

  /// These wait in shared memory, where they take no registers.
  struct Operands {
    dense::Parked<T> upper;  // In LU, the further columns of the pivots' rows, transposed.
    dense::Parked<int> swaps;
    dense::Parked<T> d;
    dense::Parked<T> work;  // For LDLᵀ: three columns as long as `a`; ldl_work_columns in a panel.
    double tiny;
  };

  /// `a` has the pivots' columns, from the first pivot's row. Pivots come from its first
  /// `candidates` rows.
  CONVOY_INLINED Elimination(Team block, View<T> a, int candidates, Form form,
                             const Operands& others)
      : block_(block), a_(a), candidates_(candidates), form_(form) {
    if (block.thread() == 0) its() = others;
  }

  CONVOY_ROUTINE void run() {
    block_.sync();
    CONVOY_ROLLED
    while (k_ < pivots()) {
      block_.forget();
      if (is_panel && k_ - settled_ >= dense::settled_columns) settle();
      const int limit =
          is_panel ? dense::smaller(settled_ + dense::settled_columns, pivots()) : pivots();
      const Range strip{k_, dense::smaller(k_ + Row::width, limit)};
      // A swap in LDLᵀ needs the later columns as they were, which holds only for rows in
      // registers.
      if (!is_ldl() || rows() - k_ <= Tile::threads) eliminate_strip(strip);
      if (is_lu()) solve_for_u(strip);
      if (is_ldl() && k_ < strip.end) k_ = ldl().choose_and_eliminate(its().tiny);
    }
  }

 private:
  using Row = StripRow<T>;
  using Weights = typename Row::Weights;
  static constexpr bool is_panel = What != Eliminated::small_front;

  struct Shared {
    Candidate for_searches[Block::warp_size];
    /// For each column of the strip, its pivot and what follows that in its row.
    alignas(16) Weights pivot_rows[Row::width];
    /// For each column since the last that was settled.
    alignas(16) Weights weights[max_unsettled];
  };
  static constexpr std::size_t bytes_in_use =
      std::max(sizeof(Shared), is_panel ? Tile::Shape::shared_bytes : 0);
  struct Parking {
    std::byte in_use[bytes_in_use];
    Operands operands;
  };
  static_assert(sizeof(Parking) <= Tile::shared_bytes);

  /// What a column is multiplied by, for L and for the update of the later ones.
  struct Scales {
    T of_l;
    T of_update;
  };

  CONVOY_INLINED Shared& shared() const { return block_.shared<Shared>(); }
  CONVOY_INLINED Operands& its() const { return block_.shared<Parking>().operands; }
  CONVOY_INLINED int rows() const { return a_.rows(); }
  CONVOY_INLINED int pivots() const { return a_.cols(); }
  CONVOY_INLINED bool is_lu() const {
    return is_panel ? What == Eliminated::lu_panel : form_ == Form::lu;
  }
  CONVOY_INLINED bool is_ldl() const { return !is_lu() && has_d(form_); }
  CONVOY_INLINED bool is_cholesky() const { return !is_lu() && !is_ldl(); }
  CONVOY_INLINED bool conjugates() const { return !is_lu() && is_hermitian(form_); }

  CONVOY_INLINED LdlFactorization<T> ldl() const {
    return {block_,
            {a_, its().d(), conjugates(), k_},
            its().swaps(),
            {its().work().data(), rows(), is_panel ? dense::ldl_work_columns : 3},
            settled_};
  }

  CONVOY_INLINED View<T> row_at(int i) const { return a_.part(i, 0, 1, pivots()); }

  /// In LU, the rows of a column that pivots may come from, as one row.
  CONVOY_INLINED View<T> column_at(int j) const {
    if (is_panel || j < pivots()) return {&a_(0, j), 1, candidates_, 1};
    return its().upper().part(j - pivots(), 0, 1, pivots());
  }
  CONVOY_INLINED int all_columns() const {
    return pivots() + (is_panel ? 0 : its().upper().rows());
  }

  /// The columns of row i that exist.
  CONVOY_INLINED Range part_of(int i, Range cols) const {
    return {cols.begin, is_lu() ? cols.end : dense::smaller(cols.end, i + 1)};
  }

  /// Sets the weights of those columns to `weight(column, place)`, and ends with a barrier.
  template <class Weight>
  CONVOY_INLINED void stage(Range cols, Weight weight) const {
    CONVOY_ROLLED
    for (int at = block_.thread(); at < cols.size() * Row::width; at += 2 * Tile::threads) {
      const int j = at / Row::width;
      const int c = at % Row::width;
      const int next = j + Tile::threads / Row::width;
      const T one = weight(cols.begin + j, c);
      if (next < cols.size()) shared().weights[next][c] = weight(cols.begin + next, c);
      shared().weights[j][c] = one;
    }
    block_.sync();
  }

  CONVOY_ROUTINE void settle() {
    const Range done{settled_, k_};
    const View<T> l = a_.part(k_, done.begin, rows() - k_, done.size());
    View<T> right = is_lu() ? a_.part(done.begin, k_, done.size(), pivots() - k_) : l;
    if (is_ldl()) {
      right = ldl().work.part(0, 3, l.rows(), l.cols());
      multiply<T>(block_, l, {cols_of(its().d(), done), conjugates()}, right);
    }
    subtract_product<Tile, T>(
        block_, l, {dense::in_global_memory(right), is_lu() ? Op::plain : mirror(form_)},
        a_.part(k_, k_, rows() - k_, pivots() - k_), is_lu() ? Wanted::all : Wanted::lower);
    settled_ = k_;
  }

  /// Rows beyond the block's threads are updated in memory.
  CONVOY_ROUTINE Row up_to_date_row(Range strip) const {
    stage({settled_, k_}, [&](int j, int c) {
      if (c >= strip.size()) return T{0};
      if (is_lu()) return a_(j, strip.begin + c);
      return is_ldl() ? ldl().at.weight(j, strip.begin + c)
                      : dense::conjugate_if(true, a_(strip.begin + c, j));
    });
    const int own = strip.begin + block_.thread();
    Row row{};
    CONVOY_ROLLED
    for (int i = own + (rows() - 1 - own) / Tile::threads * Tile::threads; own < rows() && i >= own;
         i -= Tile::threads) {
      row.load(row_at(i), part_of(i, strip));
      row.subtract(row_at(i), {settled_, k_}, shared().weights);
      if (i > own) row.store(row_at(i), strip);
    }
    return row;
  }

  /// LDLᵀ stops at a column that may need a swap.
  CONVOY_ROUTINE void eliminate_strip(Range strip) {
    Row row = up_to_date_row(strip);
    const int own = strip.begin + block_.thread();
    int swap = -1;  // Of the present column, once it is made.
    CONVOY_ROLLED
    while (k_ < strip.end) {
      Weights& pivot_row = shared().pivot_rows[k_ - strip.begin];
      if (is_lu() && own == k_) {
        CONVOY_UNROLL
        for (int c = 0; c < Row::width; ++c) pivot_row[c] = row.at[c];
      } else if (!is_lu() && own >= k_ && own < strip.end) {
        pivot_row[own - k_] = dense::conjugate_if(conjugates(), row.at[0]);
      }
      block_.sync();
      if (!is_cholesky() && swap < 0 && block_.any(has_rival(own, row.at[0], pivot_row[0]))) {
        if (is_ldl()) return;
        swap = swap_in_largest(own, row, {k_, strip.end});
        continue;
      }
      const Scales scales = take_pivot(pivot_row, strip.end - k_, swap < 0 ? 0 : swap);
      if (own > k_ && own < rows()) {
        const T element = row.at[0];
        row.eliminate_first(element * scales.of_update, pivot_row);
        a_(own, k_) = element * scales.of_l;
      }
      CONVOY_ROLLED
      for (int i = own + Tile::threads; i < rows(); i += Tile::threads)
        eliminate_in_memory(a_.part(i, k_, 1, strip.end - k_), scales, pivot_row);
      swap = -1;
      ++k_;
    }
    block_.sync();
  }

  CONVOY_INLINED bool has_rival(int own, T element, T pivot) const {
    double largest = own > k_ && own < candidates_ ? dense::magnitude(element) : 0;
    if (is_ldl())
      return dense::BunchKaufman{dense::magnitude(pivot), largest}.needs_rival(its().tiny);
    bool is_outdone = largest > dense::magnitude(pivot);
    CONVOY_ROLLED
    for (int i = own + Tile::threads; i < candidates_; i += Tile::threads)
      is_outdone = is_outdone || dense::magnitude(a_(i, k_)) > dense::magnitude(pivot);
    return is_outdone;
  }

  /// Returns how far down it was.
  CONVOY_ROUTINE int swap_in_largest(int own, Row& row, Range rest) const {
    const bool takes_part = own >= k_ && own < candidates_;
    if (takes_part) row.store(row_at(own), rest);
    block_.sync();
    const int best = find_largest<T>(block_, a_.part(0, k_, candidates_, 1), k_).row;
    block_.for_each(all_columns(), [&](int j) {
      const View<T> column = dense::in_global_memory(column_at(j));
      dense::exchange(column(0, k_), column(0, best));
    });
    block_.sync();
    if (own == k_ || own == best) row.load(row_at(own), rest);
    return best - k_;
  }

  /// The block's last threads store it, since its first have the next pivot to find.
  CONVOY_INLINED Scales take_pivot(const Weights& pivot_row, int length, int swap) const {
    T pivot = conjugates() ? T{dense::real_part(pivot_row[0])} : pivot_row[0];
    T diagonal;
    Scales scales;
    if (is_cholesky()) {
      const auto square = dense::real_part(pivot) > 0 ? dense::real_part(pivot) : 1;
      const auto scale = dense::reciprocal_root(square);
      diagonal = square * scale;
      scales = {scale, scale * scale};
    } else {
      pivot = dense::raised_if_below(its().tiny, pivot);
      diagonal = is_lu() ? pivot : T{1};
      scales.of_l = scales.of_update = dense::reciprocal(pivot);
    }
    const int c = Tile::threads - 1 - block_.thread();
    if (is_lu() && c > 0 && c < length) a_(k_, k_ + c) = pivot_row[c];
    if (c == 0) {
      a_(k_, k_) = diagonal;
      const View<T> d = its().d();
      d(0, k_) = pivot;
      if (is_ldl()) d(1, k_) = 0;
      if (!is_cholesky()) its().swaps()[k_] = swap;
    }
    return scales;
  }

  CONVOY_INLINED static void eliminate_in_memory(View<T> row, Scales scales,
                                                 const Weights& pivot_row) {
    constexpr int together = Row::width / 4;
    const T element = row(0, 0);
    CONVOY_ROLLED
    for (int first = 0; first < row.cols(); first += together) {
      T values[together];
      CONVOY_UNROLL
      for (int u = 0; u < together; ++u)
        values[u] = first + u < row.cols() ? row(0, first + u) : T{0};
      CONVOY_UNROLL
      for (int u = 0; u < together; ++u) {
        if (first + u < row.cols())
          row(0, first + u) = values[u] - element * scales.of_update * pivot_row[first + u];
      }
    }
    row(0, 0) = element * scales.of_l;
  }

  /// The strip's rows of U in the later columns, a column for each thread.
  CONVOY_ROUTINE void solve_for_u(Range strip) const {
    if (strip.end == all_columns()) return;
    stage({settled_, strip.end}, [&](int j, int c) {
      const int i = (j < strip.begin ? strip.begin : j) + c;
      return i < strip.end ? a_(i, j) : T{0};
    });
    block_.for_each(all_columns() - strip.end, [&](int later) {
      const View<T> column = dense::in_global_memory(column_at(strip.end + later));
      Row part;
      part.load(column, strip);
      part.subtract(column, {settled_, strip.begin}, shared().weights);
      CONVOY_ROLLED
      for (int k = strip.begin; k < strip.end; ++k) {
        column(0, k) = part.at[0];
        part.eliminate_first(part.at[0], shared().weights[k - settled_]);
      }
    });
    block_.sync();
  }

  Team block_;
  View<T> a_;
  int candidates_;
  Form form_;
  int k_ = 0;
  /// The columns before this have been subtracted from all that is left.
  int settled_ = 0;
};

}  // namespace convoy::frontal::on_block
