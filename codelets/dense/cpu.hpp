// Dense linear algebra for CPU bodies: SIMD loops where a call to BLAS would cost more than its
// work, and BLAS-3 above that.
#pragma once

#include "dense/pivots.hpp"

namespace convoy::dense::cpu {

/// c -= a·b
template <class T>
void subtract_product(In<T> a, const Oriented<T>& b, View<T> c, Wanted wanted = Wanted::all);
/// b = b·t⁻¹
template <class T>
void solve_on_right(const Triangle<T>& t, View<T> b);
/// b = L⁻¹·b, where L is the lower triangle of `lu` with ones on its diagonal.
template <class T>
void solve_unit_lower(In<T> lu, View<T> b);

template <class T>
void swap_rows(View<T> a, Swaps swaps);
template <class T>
void swap_cols(View<T> a, Swaps swaps, Direction direction);

/// a = a·D⁻¹
template <class T>
void divide(View<T> a, BlockDiagonal<T> pivots);
/// product = a·D
template <class T>
void multiply(In<T> a, BlockDiagonal<T> pivots, View<T> product);

/// P·a = L·U by partial pivoting, for a matrix no wider than tall. A column with no pivot is left
/// as it is.
template <class T>
void factor_lu(View<T> a, View<int> swaps);
/// a = L·Lᴴ, in the lower triangle. `d` gets the pivots; in place of one that is not positive, the
/// work goes on with 1.
template <class T>
void factor_cholesky(View<T> a, View<T> d);
/// P·a·Pᵀ = L·D·Lᵀ or L·D·Lᴴ, in the lower triangle, with 1 x 1 pivots below `tiny` raised. `work`
/// has three columns as long as `a`.
template <class T>
void factor_ldl(View<T> a, View<int> swaps, View<T> d, bool is_hermitian, double tiny,
                View<T> work);

}  // namespace convoy::dense::cpu
