// One dense front, of which only those pivots are eliminated that keep the multipliers small.
#pragma once

#include <memory>
#include <vector>

#include "common/lists.hpp"
#include "frontal/front.hpp"

namespace convoy::solver {

using frontal::Form;
using frontal::Range;

/// Where a whole row and column are below this, the pivot is raised to it.
inline constexpr double least_pivot = 0x1p-53;

/// The factors of some consecutive pivots. Each lists its own rows, so later swaps pass it by.
template <class T>
struct Panel {
  int pivots = 0;
  /// Those of the pivots come first. A symmetric form has no `cols`.
  std::vector<Index> rows;
  std::vector<Index> cols;
  /// Its columns of L, and the transpose of its rows of U. A symmetric form keeps only the first.
  std::unique_ptr<T[]> lower_values;
  std::unique_ptr<T[]> upper_values;

  int height() const { return static_cast<int>(rows.size()); }
  View<const T> lower() const { return {lower_values.get(), height(), pivots}; }
  View<const T> upper() const { return {upper_values.get(), height(), pivots}; }
};

template <class T>
struct FrontFactors {
  std::vector<Panel<T>> panels;
  std::vector<T> d;  // As in dense/pivots.hpp.
};

struct ThresholdRule {
  Form form;
  /// No multiplier, in L or in U with a unit diagonal, exceeds the reciprocal of this. At most 1/4.
  double threshold;
};

/// A panel's candidates are brought up to date one at a time, as in LAPACK's `lasyf`, so one that
/// fails costs a product with a vector and spoils nothing. All else is products of matrices, in
/// strips of columns that may run side by side.
///
/// The calls go: `choose_panel`; and then, while `accept_panel` returns true, each `update_summed`,
/// followed by each `update_boundary` and `choose_panel` in any order or at once.
template <class T>
class ThresholdFront {
 public:
  /// Pivots come from the first `summed` rows and columns, and are judged against the first
  /// `judged`. If those are the same, none is left over. The values are not yet set.
  ThresholdFront(std::vector<Index> rows, std::vector<Index> cols, int summed, int judged,
                 ThresholdRule rule);

  int size() const { return static_cast<int>(rows_.size()); }
  /// A symmetric form has only the lower triangle.
  View<T> values() const { return {values_.get(), size(), size()}; }
  const std::vector<Index>& rows() const { return rows_; }
  const std::vector<Index>& cols() const { return is_lu() ? cols_ : rows_; }
  /// The rows and columns from there on are for the parent. The first `delayed` could have been
  /// pivots.
  int eliminated() const { return done_; }
  int delayed() const { return summed_ - done_; }

  int strips() const;
  /// Sets a strip to zero, and returns its columns.
  Range clear(int strip);

  void choose_panel();
  /// Returns whether that found pivots.
  bool accept_panel();
  int summed_strips() const;
  void update_summed(int strip);
  int boundary_strips() const;
  void update_boundary(int strip);
  /// All of those, on the calling thread.
  void eliminate();

  FrontFactors<T> take_factors() { return std::move(factors_); }

 private:
  class Search;

  bool is_lu() const { return rule_.form == Form::lu; }
  void update(Range rows, Range cols);

  std::vector<Index> rows_;
  std::vector<Index> cols_;
  int summed_;
  int judged_;
  ThresholdRule rule_;
  std::unique_ptr<T[]> values_;
  int done_ = 0;
  /// Candidates are tried in turn, until a whole round of them has failed.
  int next_candidate_ = 0;
  int failures_ = 0;
  Panel<T> chosen_;
  FrontFactors<T> factors_;
};

}  // namespace convoy::solver
