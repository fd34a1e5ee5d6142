// The CPU routines against their definitions, under each instruction set that this machine has.
#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "dense/cpu.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

using namespace dense;

/// Its columns are padded with NaN, which a routine that strays would pick up or overwrite.
class Padded {
 public:
  Padded(int rows, int cols, std::mt19937& random)
      : rows_(rows), cols_(cols), values_((rows + 3UL) * cols, NAN) {
    for_each([&](int i, int j) {
      view()(i, j) = std::uniform_real_distribution<double>(-1, 1)(random);
    });
  }

  Matrix view() { return {values_.data(), rows_, cols_, rows_ + 3}; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (int j = 0; j < cols_; ++j) {
      for (int i = 0; i < rows_; ++i) visit(i, j);
    }
  }

  Padded triangle(bool upper) const {
    Padded result = *this;
    for_each([&](int i, int j) {
      if (upper ? i > j : i <= j) result.view()(i, j) = i == j ? 1 : 0;
    });
    return result;
  }

  /// Checks this against a·b + c.
  void check_equals(ConstMatrix a, ConstMatrix b, ConstMatrix c = {}) {
    bool close = true;
    for_each([&](int i, int j) {
      double sum = c.size() > 0 ? c(i, j) : 0;
      for (int k = 0; k < a.cols(); ++k) sum += a(i, k) * b(k, j);
      close &= std::abs(sum - view()(i, j)) < 1e-12;
    });
    CHECK(close);
  }

  bool padding_is_whole() const {
    return std::ranges::count_if(values_, [](double value) { return std::isnan(value); }) ==
           3L * cols_;
  }

 private:
  int rows_;
  int cols_;
  std::vector<double> values_;
};

void check_product(int m, int n, int k, std::mt19937& random) {
  Padded a(m, k, random);
  Padded b(k, n, random);
  Padded before(m, n, random);
  Padded after = before;
  cpu::subtract_product(a.view(), b.view(), after.view());
  before.check_equals(a.view(), b.view(), after.view());
  CHECK(after.padding_is_whole());
}

void check_solves(int size, int count, std::mt19937& random) {
  Padded lu(size, size, random);
  lu.for_each([&](int i, int j) { lu.view()(i, j) = i == j ? 2 : lu.view()(i, j) / size; });
  Padded b(size, count, random);
  Padded x = b;
  cpu::solve_unit_lower(lu.view(), x.view());
  b.check_equals(lu.triangle(false).view(), x.view());
  x = b;
  cpu::solve_upper(lu.view(), x.view());
  b.check_equals(lu.triangle(true).view(), x.view());
  Padded wide(count, size, random);
  x = wide;
  cpu::solve_upper_on_right(lu.view(), x.view());
  wide.check_equals(x.view(), lu.triangle(true).view());
  CHECK(x.padding_is_whole());
}

void check_factor(int rows, int cols, std::mt19937& random) {
  Padded a(rows, cols, random);
  Padded lu = a;
  std::vector<int> pivots(cols);
  cpu::factor(lu.view(), pivots.data());
  cpu::swap_rows(a.view(), pivots.data(), cols);
  Padded lower = lu.triangle(false);
  a.check_equals(lower.view(), lu.triangle(true).view());
  double largest_multiplier = 0;
  lower.for_each([&](int i, int j) {
    largest_multiplier = std::max(largest_multiplier, std::abs(lower.view()(i, j)));
  });
  CHECK(largest_multiplier <= 1 + 1e-15);
  CHECK(lu.padding_is_whole());
}

TEST_CASE("dense routines meet their definitions", "[kinds]") {
  std::mt19937 random(Catch::rngSeed());
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int m : {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 17, 24, 25, 31, 100, 130}) {
      for (const int n : {1, 3, 4, 9, 101}) {
        CAPTURE(hwy::TargetName(target), m, n);
        check_product(m, n, m == 130 ? 100 : 6, random);
        check_solves(m, n, random);
        check_factor(m + n - 1, m, random);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace convoy::testing
