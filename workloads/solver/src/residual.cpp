#include "residual.hpp"

#include <algorithm>
#include <utility>

#include "threads.hpp"

namespace convoy::solver {
namespace {

/// A long row is summed in runs of this many, whose totals are added with compensation.
constexpr int run_length = 32;
/// Wide vectors go this many at a time, in registers.
constexpr int lanes = 8;

/// What is known of `Count` vectors so far, laid out for SIMD.
template <int Count>
struct Tally {
  double backward[Count] = {};
  double poison[Count] = {};      // NaN once anything was not finite.
  double squares[4][Count] = {};  // Of r and b, and of those with even rows.

  void add(const Tally& other) {
    for (int i = 0; i < Count; ++i) {
      backward[i] = std::max(backward[i], other.backward[i]);
      poison[i] += other.poison[i];
      for (int norm = 0; norm < 4; ++norm) squares[norm][i] += other.squares[norm][i];
    }
  }
  Errors errors(int i) const {
    if (std::isnan(poison[i])) return {infinity, infinity, infinity};
    if (backward[i] == 0) return {};
    return {backward[i], std::sqrt(squares[0][i] / squares[1][i]),
            std::sqrt(squares[2][i] / squares[3][i])};
  }
};

/// Each vector's largest x, and the factors that keep its squares in range.
struct Scales {
  std::vector<double> largest_x;
  std::vector<double> of_b;
  std::vector<double> of_x;
};

double square(double x) { return x * x; }

template <class W>
double modulus(W x) {
  if constexpr (is_complex<W>) {
    const double rough = rough_magnitude(x);
    if (rough > 1e-150 && rough < 1e150)
      return std::sqrt(x.real() * x.real() + x.imag() * x.imag());
  }
  return std::abs(x);
}

template <class W>
std::vector<double> largest_of(const Vectors<W>& vectors, Index begin, Index end) {
  std::vector<double> largest(vectors.width);
  if (vectors.width == 1) {
    double most = 0;
#pragma omp simd reduction(max : most)
    for (Index row = begin; row < end; ++row)
      most = std::max(most, rough_magnitude(vectors.values[row]));
    return {most};
  }
  for (Index row = begin; row < end; ++row) {
    for (std::size_t i = 0; i < largest.size(); ++i)
      largest[i] = std::max(largest[i], rough_magnitude(vectors[row][i]));
  }
  return largest;
}

template <class W, int Count>
struct Measurer {
  const CsrMatrix<W>& a;
  const Vectors<W>& b;
  const Vectors<W>& x;
  Vectors<W>& residual;
  std::span<double> sizes;

  /// Adds a run's terms to `sum` and their moduli to `size`. Returns its largest entry.
  [[gnu::always_inline]] double add_run(std::int64_t begin, std::int64_t end, int first, W* sum,
                                        double* size) const {
    double largest_entry = 0;
    for (auto at = begin; at < end; ++at) {
      const W* known = x[a.columns[at]] + first;
      const W value = a.values[at];
      largest_entry = std::max(largest_entry, rough_magnitude(value));
#pragma omp simd
      for (int i = 0; i < Count; ++i) {
        const W term = value * known[i];
        sum[i] += term;
        size[i] += modulus(term);
      }
    }
    return largest_entry;
  }

  /// For the vectors from `first`.
  [[gnu::always_inline]] void measure_row(Index row, int first, const Scales& scales,
                                          Tally<Count>& tally) const {
    W sum[Count] = {};
    double size[Count] = {};
    const auto end = a.row_starts[row + 1];
    auto at = std::min(a.row_starts[row] + run_length, end);
    double largest_entry = add_run(a.row_starts[row], at, first, sum, size);
    for (W lost[Count] = {}; at < end; at += run_length) {
      largest_entry =
          std::max(largest_entry, add_run(at, std::min(at + run_length, end), first, lost, size));
      for (int i = 0; i < Count; ++i) {
        const W before = std::exchange(sum[i], sum[i] + lost[i]);
        lost[i] -= sum[i] - before;
      }
    }
    const double evener = largest_entry > 0 ? 1 / largest_entry : 1;
    const W* given = b[row] + first;
    W* rest = residual[row] + first;
#pragma omp simd
    for (int i = 0; i < Count; ++i) {
      const double miss = modulus(rest[i] = given[i] - sum[i]);
      const double wanted = modulus(given[i]);
      // A row whose terms should all be zero holds only noise, and no x would pass. Arioli, Demmel
      // and Duff (1989) judge such a row against the whole of x.
      const double reach = largest_entry * scales.largest_x[first + i];
      size[i] += wanted;
      size[i] += size[i] <= 1000 * epsilon_of<W> * reach ? reach : 0;
      const double error = miss / (size[i] + std::numeric_limits<double>::min());
      tally.backward[i] = error > tally.backward[i] ? error : tally.backward[i];
      tally.poison[i] += 0 * (miss + size[i]);
      tally.squares[0][i] += square(miss * scales.of_b[first + i]);
      tally.squares[1][i] += square(wanted * scales.of_b[first + i]);
      tally.squares[2][i] += square(miss * evener * scales.of_x[first + i]);
      tally.squares[3][i] += square(wanted * evener * scales.of_x[first + i]);
    }
    if (!sizes.empty()) sizes[row] = size[0];
  }

  std::vector<Tally<Count>> measure_rows(Index begin, Index end, const Scales& scales) const {
    std::vector<Tally<Count>> tallies(x.width / Count);
    for (Index row = begin; row < end; ++row) {
      for (int first = 0; first < x.width; first += Count)
        measure_row(row, first, scales, tallies[first / Count]);
    }
    return tallies;
  }

  Scales scales_of(Index begin, Index end) const {
    Scales scales{largest_of(x, begin, end), largest_of(b, begin, end), {}};
    scales.of_x = scales.largest_x;
    for (std::vector<double>* factors : {&scales.of_b, &scales.of_x}) {
      for (double& factor : *factors) factor = factor > 1e-300 ? 1 / factor : 1e300;
    }
    return scales;
  }

  /// The parts do not depend on the threads, so neither do the sums.
  void measure_system(Index begin, Index end, int threads, std::vector<Errors>& errors) const {
    const Scales scales = scales_of(begin, end);
    const std::int64_t rows = end - begin;
    const auto parts = static_cast<int>(std::min<std::int64_t>(
        1 + (a.row_starts[end] - a.row_starts[begin]) * x.width / 200000, 64));
    std::vector<std::vector<Tally<Count>>> tallies(parts);
    for_each_part(parts, threads, [&](int part) {
      tallies[part] =
          measure_rows(begin + rows * part / parts, begin + rows * (part + 1) / parts, scales);
    });
    for (std::size_t group = 0; group < tallies[0].size(); ++group) {
      for (int part = 1; part < parts; ++part) tallies[0][group].add(tallies[part][group]);
      for (int i = 0; i < Count; ++i) errors.push_back(tallies[0][group].errors(i));
    }
  }

  std::vector<Errors> measure(const Systems<W>& systems) const {
    std::vector<Errors> errors;
    for (Index system = 0; system < systems.count(); ++system)
      measure_system(systems.starts[system], systems.starts[system + 1], systems.threads, errors);
    return errors;
  }
};

}  // namespace

template <class W>
std::vector<Errors> measure(const Systems<W>& systems, const Vectors<W>& b, const Vectors<W>& x,
                            Vectors<W>& residual, std::span<double> sizes) {
  if (x.width % lanes == 0)
    return Measurer<W, lanes>{systems.matrix, b, x, residual, sizes}.measure(systems);
  return Measurer<W, 1>{systems.matrix, b, x, residual, sizes}.measure(systems);
}

template <class W>
std::vector<W> multiply(const CsrMatrix<W>& a, const std::vector<W>& x) {
  std::vector<W> product(a.rows);
  for (Index row = 0; row < a.rows; ++row) {
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      product[row] += a.values[at] * x[a.columns[at]];
  }
  return product;
}

#define CONVOY_INSTANTIATE(W)                                                                   \
  template std::vector<Errors> measure(const Systems<W>&, const Vectors<W>&, const Vectors<W>&, \
                                       Vectors<W>&, std::span<double>);                         \
  template std::vector<W> multiply(const CsrMatrix<W>&, const std::vector<W>&)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
