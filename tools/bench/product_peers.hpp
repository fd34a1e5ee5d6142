// Other libraries' sparse products: from CSR operands in their own form to a sorted CSR result.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include "bench/kept_figures.hpp"
#include "convoy/spgemm.hpp"

namespace convoy::bench {

/// A·A, or with `p` the triple product.
struct ProductProblem {
  std::string name;
  CsrMatrix<double> a;
  std::optional<CsrMatrix<double>> p = {};
  std::optional<CsrMatrix<double>> mask = {};
  bool complement_mask = false;
  Semiring semiring = Semiring::plus_times;

  /// Whether a library without masks and semirings can make it.
  bool is_plain() const { return !mask && semiring == Semiring::plus_times; }
  SparseProduct<> multiply(Runtime& runtime) const;
};

/// A file, or one of 27-point:SIDE, 5-point:SIDE, rmat:SCALE, star:SIZE and ptap:SIDE. Any of these
/// may follow: +masked or +complement, by A itself; +pairs, a mask of 2,000 random entries;
/// +triangles, for the lower triangle of A + Aᵀ, masked and with plus-pair; +min-plus, +or-and or
/// +plus-pair.
ProductProblem product_named(const std::string& name);
/// The names, or without any the standard set.
std::vector<std::string> or_standard_products(const std::vector<std::string>& names);

/// Sums by which two results can be compared without keeping either.
struct Fingerprint {
  std::uint64_t pattern = 0;  // It depends on the order of the entries too.
  double sum = 0;
  double absolute_sum = 0;

  /// Row i is from `begins[i]` to `ends[i]`.
  template <class Offset, class Column>
  static Fingerprint of(std::int64_t rows, const Offset* begins, const Offset* ends,
                        const Column* columns, const double* values) {
    Fingerprint print;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (auto at = begins[row]; at < ends[row]; ++at) {
        print.pattern = (print.pattern + (row << 32U) + columns[at]) * 0x9e3779b97f4a7c15ULL;
        print.sum += values[at] * static_cast<double>(print.pattern >> 60U);
        print.absolute_sum += std::abs(values[at]);
      }
    }
    return print;
  }

  static Fingerprint of(const CsrMatrix<double>& c) {
    return of(c.rows, c.row_starts.data(), c.row_starts.data() + 1, c.columns.data(),
              c.values.data());
  }

  bool matches(const Fingerprint& other) const {
    return pattern == other.pattern && std::abs(sum - other.sum) <= 16e-11 * absolute_sum;
  }
};

struct ProductRun {
  double seconds = 0;
  Fingerprint result;
};

/// Both libraries are loaded when called, and throw if they are not on the library path.
ProductRun multiply_with_mkl(const ProductProblem& problem, int threads);
ProductRun multiply_with_graphblas(const ProductProblem& problem, int threads);

/// The best of at least two runs.
double fastest_run(const std::function<double()>& seconds_of_run);

void add_row(const ProductProblem& problem,
             const std::vector<std::pair<const char*, double>>& figures, cli::Report& report);

}  // namespace convoy::bench
