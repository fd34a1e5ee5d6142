// The CPU routines against their definitions, under each instruction set that this machine has.
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "dense/cpu.hpp"
#include "dense/simd.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using namespace dense;

/// Its columns are padded with NaN, which a routine that strays would pick up or overwrite.
template <class T>
class Padded {
 public:
  Padded(int rows, int cols, std::mt19937& random)
      : rows_(rows), cols_(cols), values_((rows + 3UL) * cols, NAN) {
    std::uniform_real_distribution<Real<T>> number(-1, 1);
    for_each([&](int, int, T& value) {
      value = number(random);
      if constexpr (is_complex<T>) value.im = number(random);
    });
  }

  View<T> view() { return {values_.data(), rows_, cols_, rows_ + 3}; }

  template <class Visit>
  void for_each(Visit visit) {
    for (int j = 0; j < cols_; ++j) {
      for (int i = 0; i < rows_; ++i) visit(i, j, values_[i + j * (rows_ + 3UL)]);
    }
  }

  void fill_from(Triangle<T> t) {
    for_each([&](int i, int j, T& value) {
      const bool is_inside = t.half == Half::upper ? i <= j : i >= j;
      value = i == j && t.diagonal == Diagonal::ones ? T{1} : (is_inside ? t.matrix(i, j) : T{0});
    });
  }

  /// Checks this against a·b + c.
  void check_equals(In<T> a, Oriented<T> b, In<T> c = {}, Wanted wanted = Wanted::all) {
    bool close = true;
    for_each([&](int i, int j, T value) {
      if (wanted == Wanted::lower && i < j) return;
      T sum = c.size() > 0 ? c(i, j) : T{0};
      for (int k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
      close &= magnitude(sum - value) < 2000 * std::numeric_limits<Real<T>>::epsilon();
    });
    CHECK(close);
  }

  bool padding_is_whole() const {
    return std::ranges::count_if(values_, [](T value) { return std::isnan(magnitude(value)); }) ==
           3L * cols_;
  }

 private:
  int rows_;
  int cols_;
  std::vector<T> values_;
};

template <class T>
struct Checks {
  std::mt19937 random{Catch::rngSeed()};

  Padded<T> make(int rows, int cols) { return {rows, cols, random}; }

  template <class Subtract = decltype(&cpu::subtract_product<T>)>
  void product(int m, int n, int k, Op op, Wanted wanted,
               Subtract subtract = cpu::subtract_product<T>) {
    Padded a = make(m, k);
    Padded b = op == Op::plain ? make(k, n) : make(n, k);
    Padded before = make(m, n);
    Padded after = before;
    subtract(a.view(), {b.view(), op}, after.view(), wanted);
    before.check_equals(a.view(), {b.view(), op}, after.view(), wanted);
    CHECK(after.padding_is_whole());
  }

  Padded<T> dominant(int size) {
    Padded a = make(size, size);
    a.for_each([&](int i, int j, T& value) {
      value = i == j ? value + T{3} : value * T(Real<T>(1) / size);
    });
    return a;
  }

  void solves(int size, int count, Op op) {
    Padded lu = dominant(size);
    Padded full = lu;
    Padded b = make(count, size);
    for (const Half half : {Half::lower, Half::upper}) {
      const Triangle<T> t{
          {lu.view(), op}, half, random() % 2 == 0 ? Diagonal::ones : Diagonal::stored};
      Padded x = b;
      cpu::solve_on_right(t, x.view());
      full.fill_from(t);
      b.check_equals(x.view(), {full.view()});
      CHECK(x.padding_is_whole());
    }
    b = make(size, count);
    Padded x = b;
    cpu::solve_unit_lower(lu.view(), x.view());
    full.fill_from({{lu.view()}, Half::lower, Diagonal::ones});
    b.check_equals(full.view(), {x.view()});
  }

  /// Its elements are contiguous, which has loops of its own.
  void one_row(int size, int cols, Op op) {
    const auto as_row = [](Padded<T>& column) {
      return View<T>(column.view().data(), 1, column.view().rows());
    };
    const Op back = op == Op::plain ? Op::transposed : Op::plain;
    Padded x = make(size, 1);
    Padded b = op == Op::plain ? make(size, cols) : make(cols, size);
    Padded before = make(cols, 1);
    Padded after = before;
    cpu::subtract_product<T>(as_row(x), {b.view(), op}, as_row(after));
    Padded turned = make(cols, size);
    turned.for_each([&](int i, int j, T& value) { value = Oriented<T>{b.view(), back}(i, j); });
    before.check_equals(turned.view(), {x.view()}, after.view());
    CHECK(after.padding_is_whole());

    Padded lu = dominant(size);
    for (const Half half : {Half::lower, Half::upper}) {
      const Diagonal diagonal = random() % 2 == 0 ? Diagonal::ones : Diagonal::stored;
      Padded solved = x;
      cpu::solve_on_right<T>({{lu.view(), op}, half, diagonal}, as_row(solved));
      Padded full = lu;
      full.fill_from(
          {{lu.view(), back}, half == Half::lower ? Half::upper : Half::lower, diagonal});
      x.check_equals(full.view(), {solved.view()});
      CHECK(solved.padding_is_whole());
    }
  }

  void lu(int rows, int cols) {
    Padded a = make(rows, cols);
    Padded factors = a;
    std::vector<int> swaps(cols);
    cpu::factor_lu(factors.view(), {swaps.data(), cols});
    cpu::swap_rows(a.view(), {swaps.data(), cols});
    Padded lower = a;
    Padded upper = make(cols, cols);
    lower.fill_from({{factors.view()}, Half::lower, Diagonal::ones});
    upper.fill_from({{factors.view()}, Half::upper, Diagonal::stored});
    a.check_equals(lower.view(), {upper.view()});
    double largest_multiplier = 0;
    lower.for_each([&](int, int, T value) {
      largest_multiplier = std::max<double>(largest_multiplier, magnitude(value));
    });
    CHECK(largest_multiplier <= (is_complex<T> ? 2.001 : 1.001));
    CHECK(factors.padding_is_whole());
  }

  Padded<T> symmetric(int size, bool is_hermitian, Real<T> diagonal) {
    Padded a = make(size, size);
    a.for_each([&](int i, int j, T& value) {
      if (i <= j) value = i == j ? T{diagonal} : conjugate_if(is_hermitian, a.view()(j, i));
    });
    return a;
  }

  void cholesky(int size) {
    Padded a = symmetric(size, true, 2 + 3 * std::sqrt(Real<T>(size)));
    Padded factors = a;
    std::vector<T> d(size);
    cpu::factor_cholesky(factors.view(), {d.data(), 1, size});
    Padded lower = a;
    lower.fill_from({{factors.view()}, Half::lower, Diagonal::stored});
    a.check_equals(lower.view(), {lower.view(), Op::adjoint});
    CHECK(real_part(d.back()) == Approx(std::pow(magnitude(lower.view()(size - 1, size - 1)), 2)));
  }

  void ldl(int size, bool is_hermitian) {
    Padded a = symmetric(size, is_hermitian, Real<T>(0.01));
    Padded factors = a;
    std::vector<int> swaps(size);
    std::vector<T> d(2UL * size);
    const BlockDiagonal<T> pivots{{d.data(), 2, size}, is_hermitian};
    cpu::factor_ldl(factors.view(), {swaps.data(), size}, {d.data(), 2, size}, is_hermitian, 1e-9,
                    make(size, 3).view());
    cpu::swap_rows(a.view(), {swaps.data(), size});
    cpu::swap_cols(a.view(), {swaps.data(), size}, Direction::forward);
    Padded lower = a;
    lower.fill_from({{factors.view()}, Half::lower, Diagonal::ones});
    Padded weighted = lower;
    cpu::multiply(lower.view(), pivots, weighted.view());
    a.check_equals(weighted.view(), {lower.view(), is_hermitian ? Op::adjoint : Op::transposed});
    Padded ones = lower;
    ones.for_each([](int i, int j, T& value) { value = i == j ? 1 : 0; });
    cpu::divide(weighted.view(), pivots);
    lower.check_equals(weighted.view(), {ones.view()});
    if (size > 8) CHECK(std::ranges::count(d, T{0}) < size);  // It took some pairs.
  }
};

TEMPLATE_TEST_CASE("dense routines meet their definitions", "[kinds]", float, double,
                   Complex<float>, Complex<double>) {
  Checks<TestType> checks;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int m : {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 17, 24, 25, 33, 50}) {
      CAPTURE(hwy::TargetName(target), m);
      for (const int n : {1, 3, 4, 9, 70}) {
        const auto op = static_cast<Op>(checks.random() % 3);
        CAPTURE(n, op);
        checks.product(m, n, 6, op, Wanted::all);
        checks.solves(m, n, op);
        for (const Op plain_or_not : {Op::plain, Op::transposed})
          checks.one_row(m, n, plain_or_not);
        checks.lu(m + n - 1, m);
      }
      checks.product(m, m, 5, Op::adjoint, Wanted::lower);
      checks.cholesky(m);
      checks.ldl(m, true);
      checks.ldl(m, false);
    }
    // Around the ends of strips and blocks, in double precision and in single.
    const auto packed = cpu::loops<TestType>().subtract_packed_product;
    for (const int m : {1, 17, 49, 265, 279, 550}) {
      if (is_complex<TestType>) break;
      CAPTURE(hwy::TargetName(target), m);
      checks.product(m, 19, 200, Op::plain, Wanted::all, packed);
      checks.product(m, m, 9, Op::transposed, Wanted::lower, packed);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  for (const Op op : {Op::plain, Op::transposed, Op::adjoint})
    checks.product(150, 10, 130, op, Wanted::all);
  checks.product(150, 1, 130, Op::plain, Wanted::all);
  checks.product(170, 170, 230, Op::transposed, Wanted::lower);
}

}  // namespace
}  // namespace convoy::testing
