#include "numeric/delayed/threshold_front.hpp"

#include <algorithm>
#include <utility>

#include "dense/cpu.hpp"
#include "dense/simd.hpp"

namespace convoy::solver {
namespace {

using dense::magnitude;
using dense::Op;
using dense::parts_of;
using frontal::strip;

constexpr int strip_width = 192;
/// A product on a triangle may touch so many elements above the diagonal.
constexpr int overhang = 32;
/// A diagonal entry with this share of its column's largest is taken without a look at others.
constexpr double good_share = 0.3;

/// Wider panels make faster products of matrices, and more products with vectors.
int panel_width(int front_size) { return front_size > 1000 ? 64 : (front_size > 200 ? 32 : 16); }

Range moved(Range range, int by) { return {range.begin + by, range.end + by}; }

}  // namespace

/// Fills one panel. Indices count from its first pivot.
template <class T>
class ThresholdFront<T>::Search {
 public:
  Search(ThresholdFront& front, int room)
      : front_(front),
        first_(front.done_),
        size_(front.size() - first_),
        summed_(front.summed_ - first_),
        judged_(front.judged_ - first_),
        is_hermitian_(is_hermitian(front.rule_.form)),
        threshold_(front.rule_.threshold),
        rest_(front.values().part(first_, first_, size_, size_)),
        lower_(front.chosen_.lower_values.get(), size_, room),
        upper_(front.chosen_.upper_values.get(), size_, room) {}

  /// Returns the number of pivots.
  int run() {
    int& failures = front_.failures_;
    int col = front_.next_candidate_ - first_;
    // A pair needs two columns.
    const int end = lower_.cols() == summed_ ? summed_ : lower_.cols() - 1;
    for (; k_ < end && failures < summed_ - k_; ++col) {
      if (col < k_ || col >= summed_) col = k_;
      // Where all rows compete, the largest entry passes, unless it is a NaN.
      const bool is_forced = judged_ == summed_ && failures + 1 == summed_ - k_;
      const bool has_pivot =
          front_.is_lu() ? try_unsymmetric(col, is_forced) : try_symmetric(col, is_forced);
      failures = has_pivot ? 0 : failures + 1;
    }
    front_.next_candidate_ = first_ + col;
    return k_;
  }

 private:
  int largest_at(const T* x, int first, int end) const {
    return first + loops_.index_of_largest(x + first, end - first);
  }
  double largest(const T* x, int first, int end) const {
    return first < end ? magnitude(x[largest_at(x, first, end)]) : 0;
  }

  /// x -= the panel's `along` times that row of its `across`.
  void bring_up_to_date(T* x, View<T> along, View<T> across, int row) const {
    dense::cpu::subtract_product<T>(
        along.part(k_, 0, size_ - k_, k_),
        {across.part(row, 0, 1, k_), is_hermitian_ ? Op::adjoint : Op::transposed},
        View<T>(x + k_, size_ - k_));
  }

  void load_column(int col, T* x) const {
    const int stored = front_.is_lu() ? k_ : col;
    for (int i = k_; i < stored; ++i) x[i] = dense::conjugate_if(is_hermitian_, rest_(col, i));
    std::copy_n(&rest_(stored, col), size_ - stored, x + stored);
    bring_up_to_date(x, lower_, upper_, col);
    if (is_hermitian_) x[col] = dense::real_part(x[col]);
  }

  static void swap_rows(View<T> panel, int a, int b, int cols) {
    for (int j = 0; j < cols; ++j) dense::exchange(panel(a, j), panel(b, j));
  }

  static T raised(T pivot) { return magnitude(pivot) < least_pivot ? T{least_pivot} : pivot; }

  /// Rook pivoting: the pivot must be large in its row too, which holds growth down where partial
  /// pivoting does not.
  bool try_unsymmetric(int col, bool is_forced) {
    T* const column = &lower_(0, k_);
    load_column(col, column);
    int row = largest_at(column, k_, summed_);
    if (magnitude(column[col]) >= magnitude(column[row])) row = col;
    const double size = std::max<double>(magnitude(column[row]), least_pivot);
    if (!is_forced && !(size >= threshold_ * largest(column, summed_, judged_))) return false;
    T* const line = &upper_(0, k_);
    for (int j = k_; j < size_; ++j) line[j] = rest_(row, j);
    bring_up_to_date(line, upper_, lower_, row);
    if (!is_forced && !(size >= threshold_ * largest(line, k_, judged_))) return false;

    if (row != k_) {
      for (int j = k_; j < size_; ++j) rest_(row, j) = rest_(k_, j);
      swap_rows(lower_, k_, row, k_ + 1);
      std::swap(front_.rows_[first_ + k_], front_.rows_[first_ + row]);
    }
    if (col != k_) {
      std::copy_n(&rest_(k_, k_), size_ - k_, &rest_(k_, col));
      swap_rows(upper_, k_, col, k_ + 1);
      std::swap(front_.cols_[first_ + k_], front_.cols_[first_ + col]);
    }
    front_.factors_.d.push_back(line[k_] = raised(column[k_]));
    store_multipliers(column, line[k_]);
    return true;
  }

  /// The best of three, by the bound on their multipliers: the column's diagonal entry, that of its
  /// largest summed row, or the two as a pair. After Duff and Reid (1983).
  bool try_symmetric(int col, bool is_forced) {
    T* const own = &upper_(0, k_);
    load_column(col, own);
    const T diagonal = std::exchange(own[col], T{0});
    const int row = largest_at(own, k_, summed_);
    const T coupling = std::exchange(own[row], T{0});
    const double off = magnitude(coupling);
    const double own_rest = largest(own, k_, judged_);
    own[row] = coupling;
    own[col] = diagonal;
    const auto share_of = [&](T pivot, double rest) {
      return std::max<double>(magnitude(pivot), least_pivot) / std::max(off, rest);
    };
    const double own_share = share_of(diagonal, own_rest);
    if (own_share >= good_share || !(off > threshold_ / 2 * own_rest))
      return (is_forced || own_share >= threshold_) && take_single(col);

    T* const rival = &upper_(0, k_ + 1);
    load_column(row, rival);
    const T rival_diagonal = std::exchange(rival[row], T{0});
    rival[col] = 0;
    const double rival_rest = largest(rival, k_, judged_);
    rival[col] = dense::conjugate_if(is_hermitian_, coupling);
    rival[row] = rival_diagonal;
    const double rival_share = share_of(rival_diagonal, rival_rest);
    const double a = magnitude(diagonal);
    const double b = magnitude(rival_diagonal);
    // Such a pair is indefinite, and its determinant does not cancel.
    const bool may_pair = rival_share < good_share && 4 * a * b <= off * off;
    const double pair_share =
        may_pair ? magnitude(diagonal * rival_diagonal - coupling * rival[col]) /
                       std::max(b * own_rest + off * rival_rest, off * own_rest + a * rival_rest)
                 : 0;

    const double best = std::max({own_share, rival_share, pair_share});
    if (!(best >= threshold_)) return is_forced && take_single(col);
    if (best == own_share) return take_single(col);
    if (best == pair_share) return take_pair(col, row);
    std::copy(rival + k_, rival + size_, own + k_);
    return take_single(row);
  }

  /// Brings unknown `from` to `place`, with the candidates that are `loaded`.
  void move_symmetric(int place, int from, int loaded) {
    if (place == from) return;
    rest_(from, from) = rest_(place, place);
    for (int i = place + 1; i < from; ++i)
      rest_(from, i) = dense::conjugate_if(is_hermitian_, rest_(i, place));
    std::copy_n(&rest_(from, place) + 1, size_ - from - 1, &rest_(from, from) + 1);
    swap_rows(lower_, place, from, k_);
    swap_rows(upper_, place, from, k_ + loaded);
    std::swap(front_.rows_[first_ + place], front_.rows_[first_ + from]);
  }

  bool take_single(int col) {
    move_symmetric(k_, col, 1);
    const T pivot = raised(upper_(k_, k_));
    front_.factors_.d.insert(front_.factors_.d.end(), {pivot, T{0}});
    store_multipliers(&upper_(0, k_), pivot);
    return true;
  }

  void store_multipliers(const T* column, T pivot) {
    const T factor = dense::reciprocal(pivot);
    T* const multipliers = &lower_(0, k_);
    multipliers[k_++] = 1;
    for (int i = k_, end = size_; i < end; ++i) multipliers[i] = column[i] * factor;
  }

  bool take_pair(int col, int row) {
    const int k = k_;
    move_symmetric(k, col, 2);
    move_symmetric(k + 1, row == k ? col : row, 2);
    const T d[] = {upper_(k, k), upper_(k + 1, k), upper_(k + 1, k + 1), T{0}};
    front_.factors_.d.insert(front_.factors_.d.end(), std::begin(d), std::end(d));
    const auto inverse = dense::BlockDiagonal<T>{{d, 2, 2}, is_hermitian_}.pair_inverse(0);
    lower_(k, k) = lower_(k + 1, k + 1) = 1;
    lower_(k + 1, k) = 0;
    for (int i = k + 2, end = size_; i < end; ++i) {
      T first = upper_(i, k);
      T second = upper_(i, k + 1);
      inverse.apply(first, second);
      lower_(i, k) = first;
      lower_(i, k + 1) = second;
    }
    k_ += 2;
    return true;
  }

  ThresholdFront& front_;
  const dense::cpu::Loops<T>& loops_ = dense::cpu::loops<T>();
  int first_;
  int size_;
  int summed_;
  int judged_;
  bool is_hermitian_;
  double threshold_;
  View<T> rest_;  // As it was before this panel.
  View<T> lower_;
  View<T> upper_;  // For a symmetric form, L·D.
  int k_ = 0;
};

template <class T>
ThresholdFront<T>::ThresholdFront(std::vector<Index> rows, std::vector<Index> cols, int summed,
                                  int judged, ThresholdRule rule)
    : rows_(std::move(rows)),
      cols_(std::move(cols)),
      summed_(summed),
      judged_(judged),
      rule_(rule),
      values_(std::make_unique_for_overwrite<T[]>(rows_.size() * rows_.size())) {
  factors_.d.reserve(std::size_t{is_lu() ? 1U : 2U} * summed);
}

template <class T>
int ThresholdFront<T>::strips() const {
  return parts_of(size(), strip_width);
}

template <class T>
Range ThresholdFront<T>::clear(int index) {
  const Range cols = strip(index, strip_width, size());
  for (int col = cols.begin; col < cols.end; ++col) {
    const int first = is_lu() ? 0 : std::max(col - overhang, 0);
    std::fill_n(&values()(first, col), size() - first, T{0});
  }
  return cols;
}

template <class T>
void ThresholdFront<T>::choose_panel() {
  if (failures_ >= delayed()) return;
  const int room = std::min(panel_width(size()) + 1, delayed());
  const std::size_t elements = std::size_t{1} * (size() - done_) * room;
  chosen_.lower_values = std::make_unique_for_overwrite<T[]>(elements);
  chosen_.upper_values = std::make_unique_for_overwrite<T[]>(elements);
  chosen_.pivots = Search(*this, room).run();
  chosen_.rows.assign(rows_.begin() + done_, rows_.end());
  if (is_lu()) chosen_.cols.assign(cols_.begin() + done_, cols_.end());
}

template <class T>
bool ThresholdFront<T>::accept_panel() {
  if (!is_lu() && !factors_.panels.empty()) factors_.panels.back().upper_values.reset();
  Panel<T> panel = std::exchange(chosen_, {});
  if (panel.pivots == 0) return false;
  done_ += panel.pivots;
  factors_.panels.push_back(std::move(panel));
  return true;
}

/// By the last panel.
template <class T>
void ThresholdFront<T>::update(Range rows, Range cols) {
  const Panel<T>& panel = factors_.panels.back();
  const int first = size() - panel.height();
  const dense::Oriented<T> right{frontal::rows_of(panel.upper(), moved(cols, -first)),
                                 frontal::mirror(rule_.form)};
  const auto subtract = [&](Range some, dense::Wanted wanted) {
    dense::cpu::subtract_product<T>(frontal::rows_of(panel.lower(), moved(some, -first)), right,
                                    values().part(some.begin, cols.begin, some.size(), cols.size()),
                                    wanted);
  };
  if (is_lu()) return subtract(rows, dense::Wanted::all);
  subtract(cols, dense::Wanted::lower);
  subtract({cols.end, rows.end}, dense::Wanted::all);
}

template <class T>
int ThresholdFront<T>::summed_strips() const {
  return parts_of(delayed(), strip_width) + (is_lu() && delayed() > 0 ? boundary_strips() : 0);
}

template <class T>
void ThresholdFront<T>::update_summed(int index) {
  const int own = parts_of(delayed(), strip_width);
  if (index < own)
    return update({done_, size()}, moved(strip(index, strip_width, delayed()), done_));
  update({done_, summed_}, moved(strip(index - own, strip_width, size() - summed_), summed_));
}

template <class T>
int ThresholdFront<T>::boundary_strips() const {
  return done_ == 0 ? 0 : parts_of(size() - summed_, strip_width);
}

template <class T>
void ThresholdFront<T>::update_boundary(int index) {
  update({summed_, size()}, moved(strip(index, strip_width, size() - summed_), summed_));
}

template <class T>
void ThresholdFront<T>::eliminate() {
  for (choose_panel(); accept_panel(); choose_panel()) {
    for (int index = 0; index < summed_strips(); ++index) update_summed(index);
    for (int index = 0; index < boundary_strips(); ++index) update_boundary(index);
  }
}

template class ThresholdFront<double>;
template class ThresholdFront<dense::Complex<double>>;

}  // namespace convoy::solver
