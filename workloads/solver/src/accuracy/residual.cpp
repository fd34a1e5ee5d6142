#include "accuracy/residual.hpp"

#include <algorithm>
#include <utility>

#include "common/parts.hpp"
#include "common/wide_registers.hpp"

namespace convoy::solver {
namespace {

/// A long row is summed in runs of this many, whose totals are added with compensation.
constexpr int run_length = 32;
/// Wide vectors go this many at a time, in registers.
constexpr int lanes = 8;
/// Terms of the product that are worth a core. A matrix that is factorized by columns has fewer, so
/// a solve with it starts no workers.
constexpr std::int64_t terms_per_part = 450000;

using refinement::col_scale_of;
using refinement::Extents;
using refinement::larger;
using refinement::RowExtents;
using refinement::Scales;
using refinement::Tally;

template <class W>
double modulus(W x) {
  return refinement::modulus(for_tasks(x));
}

double squared(double x) { return x * x; }

template <class W, int Count>
struct Measurer {
  const CsrMatrix<W>& a;
  const Vectors<W>& b;
  const Vectors<W>& x;
  Vectors<W>& residual;
  std::span<double> sizes;
  std::span<const int> col_exponents;

  /// Of A·x and |A||x| in one row, for `Count` vectors.
  struct Sums {
    W sum[Count] = {};
    double size[Count] = {};
  };

  /// For the vectors from `first`, of `width`.
  [[gnu::always_inline]] Sums sum_row(Index row, std::size_t first, std::size_t width) const {
    Sums sums;
    const auto add_run = [&](std::int64_t begin, std::int64_t end, W* sum) {
      for (auto at = begin; at < end; ++at) {
        const W* known = x.values.data() + a.columns[at] * width + first;
        const W value = a.values[at];
#pragma omp simd
        for (int i = 0; i < Count; ++i) {
          const W term = value * known[i];
          sum[i] += term;
          sums.size[i] += modulus(term);
        }
      }
    };
    const auto end = a.row_starts[row + 1];
    auto at = std::min(a.row_starts[row] + run_length, end);
    add_run(a.row_starts[row], at, sums.sum);
    for (W lost[Count] = {}; at < end; at += run_length) {
      add_run(at, std::min(at + run_length, end), lost);
      for (int i = 0; i < Count; ++i) {
        const W before = std::exchange(sums.sum[i], sums.sum[i] + lost[i]);
        lost[i] -= sums.sum[i] - before;
      }
    }
    return sums;
  }

  /// The same for a single vector, with the row's largest entry.
  struct RowSums {
    W sum = 0;
    double size = 0;
    double largest_entry = 0;

    [[gnu::always_inline]] void add(W value, W known) {
      sum += value * known;
      size += modulus(value * known);
      largest_entry = larger(largest_entry, rough_magnitude(value));
    }
  };

  /// In two sums at once, each of which has runs as above.
  [[gnu::always_inline]] RowSums sum_long_row(std::int64_t at, std::int64_t end) const {
    const Index* const columns = a.columns.data();
    const W* const values = a.values.data();
    const W* const known = x.values.data();
    RowSums all;
    if ((end - at) % 2 == 1) {
      all.add(values[at], known[columns[at]]);
      ++at;
    }
    for (W lost = 0; at < end;) {
      RowSums even;
      RowSums odd;
      for (const auto stop = std::min(at + 2 * run_length, end); at < stop; at += 2) {
        even.add(values[at], known[columns[at]]);
        odd.add(values[at + 1], known[columns[at + 1]]);
      }
      lost += even.sum + odd.sum;
      const W before = std::exchange(all.sum, all.sum + lost);
      lost -= all.sum - before;
      all.size += even.size + odd.size;
      all.largest_entry = larger(all.largest_entry, larger(even.largest_entry, odd.largest_entry));
    }
    return all;
  }

  RowExtents extents_of_row(Index row) const {
    RowExtents extents;
    for (auto at = a.row_starts[row]; at < a.row_starts[row + 1]; ++at)
      extents.add(rough_magnitude(a.values[at]), col_scale_of(col_exponents[a.columns[at]]));
    return extents.or_ones();
  }

  /// What a strip of rows of one vector has summed up to.
  struct Strip {
    static constexpr Index length = 128;

    double miss[length];
    double wanted[length];
    double size[length];  // |A||x|
    double largest_entry[length];
  };

  void sum_strip(Index first, Index count, Strip& strip) const {
    const std::int64_t* const starts = a.row_starts.data() + first;
    const Index* const columns = a.columns.data();
    const W* const values = a.values.data();
    const W* const known = x.values.data();
    const W* const given = b.values.data() + first;
    W* const rest = residual.values.data() + first;
    for (Index row = 0; row < count; ++row) {
      RowSums sums;
      if (starts[row + 1] - starts[row] > run_length / 2) {
        sums = sum_long_row(starts[row], starts[row + 1]);
      } else {
        for (auto at = starts[row], end = starts[row + 1]; at < end; ++at)
          sums.add(values[at], known[columns[at]]);
      }
      strip.wanted[row] = modulus(given[row]);
      strip.miss[row] = modulus(rest[row] = given[row] - sums.sum);
      strip.size[row] = sums.size;
      strip.largest_entry[row] = sums.largest_entry;
    }
  }

  /// The divisions and norms of a row cost more than its products, so they go in vectors.
  void tally_one_vector(Index begin, Index end, const Scales<1> scales, Tally<1>& all) const {
    const double guarded = 1000 * refinement::epsilon * scales.x[0];
    const double of_b = scales.of_b[0];
    const double of_x = scales.of_x[0];
    Strip strip;
    // Whether a row is far from needing the guard, and so the columns' scales.
    const auto is_clear = [&](Index row) {
      const double largest = strip.largest_entry[row];
      return (largest > 0 ? strip.size[row] + strip.wanted[row] : 0) > guarded * largest;
    };
    for (Index first = begin; first < end; first += Strip::length) {
      const Index count = std::min(Strip::length, end - first);
      sum_strip(first, count, strip);
      double strict = 0;
      double misses = 0;
      double of_misses = 0;
      double of_wanted = 0;
      double of_even_misses = 0;
      double of_even_wanted = 0;
      double others = 0;
#pragma omp simd reduction(max : strict) \
    reduction(+ : misses, of_misses, of_wanted, of_even_misses, of_even_wanted, others)
      for (Index row = 0; row < count; ++row) {
        const bool counts = is_clear(row);
        const double miss = counts ? strip.miss[row] : 0;
        const double wanted = counts ? strip.wanted[row] : 0;
        const double size = (counts ? strip.size[row] : 1) + wanted;
        const double evener = 1 / (counts ? strip.largest_entry[row] : 1);
        strict = larger(strict, miss / (size + refinement::min_normal));
        misses += miss * of_b + 0 * size;
        of_misses += squared(miss * of_b);
        of_wanted += squared(wanted * of_b);
        of_even_misses += squared(miss * evener * of_x);
        of_even_wanted += squared(wanted * evener * of_x);
        others += counts ? 0 : 1;
      }
      all.add({{strict},
               {strict},
               {misses},
               {{of_misses}, {of_wanted}, {of_even_misses}, {of_even_wanted}}});
      for (Index row = 0; (others > 0 || !sizes.empty()) && row < count; ++row) {
        const double size = is_clear(row)
                                ? strip.size[row] + strip.wanted[row]
                                : all.add_row(0, strip.miss[row], strip.wanted[row],
                                              strip.size[row], extents_of_row(first + row), scales);
        if (!sizes.empty()) sizes[first + row] = size;
      }
    }
  }

  void tally_many_vectors(Index begin, Index end, std::span<const Scales<Count>> scales,
                          std::span<Tally<Count>> tallies) const {
    for (Index row = begin; row < end; ++row) {
      const RowExtents extents = extents_of_row(row);
      for (std::size_t group = 0; group < tallies.size(); ++group) {
        const Sums sums = sum_row(row, group * Count, x.width);
        const W* given = b[row] + group * Count;
        W unwanted[Count];
        W* rest = residual.values.empty() ? unwanted : residual[row] + group * Count;
#pragma omp simd
        for (int i = 0; i < Count; ++i) {
          tallies[group].add_row(i, modulus(rest[i] = given[i] - sums.sum[i]), modulus(given[i]),
                                 sums.size[i], extents, scales[group]);
        }
      }
    }
  }

  void tally_rows(Index begin, Index end, std::span<const Scales<Count>> scales,
                  std::span<Tally<Count>> tallies) const {
    if constexpr (Count == 1) {
      if (x.width == 1)
        return in_wide_registers([&] { tally_one_vector(begin, end, scales[0], tallies[0]); });
      tally_many_vectors(begin, end, scales, tallies);
    } else {
      in_wide_registers([&] { tally_many_vectors(begin, end, scales, tallies); });
    }
  }

  void find_extents(Index begin, Index end, std::span<Extents> extents) const {
    // Without the branches of `col_scale_of`, so that it goes in vectors.
    const auto shrink_of = [exponents = col_exponents.data()](Index row) {
      const auto biased =
          static_cast<std::uint32_t>(1023 - std::clamp(exponents[row], -1000, 1000));
      return std::bit_cast<double>(std::uint64_t{biased} << 52U);
    };
    int highest = -1000;
    for (Index row = begin; row < end; ++row) highest = std::max(highest, col_exponents[row]);
    if (x.width == 1) {
      double of_b = 0;
      double of_x = 0;
      double scaled = 0;
      const W* const given = b.values.data();
      const W* const known = x.values.data();
#pragma omp simd reduction(max : of_b, of_x, scaled)
      for (Index row = begin; row < end; ++row) {
        of_b = larger(of_b, rough_magnitude(given[row]));
        of_x = larger(of_x, rough_magnitude(known[row]));
        scaled = larger(scaled, rough_magnitude(known[row]) * shrink_of(row));
      }
      extents[0] = {of_b, of_x, scaled, col_scale_of(highest)};
      return;
    }
    const std::size_t width = x.width;
    std::vector<double> largest(3 * width);
    for (Index row = begin; row < end; ++row) {
      const double shrink = shrink_of(row);
      const W* const given = b[row];
      const W* const known = x[row];
      double* const most = largest.data();
#pragma omp simd
      for (std::size_t i = 0; i < width; ++i) {
        most[i] = larger(most[i], rough_magnitude(given[i]));
        most[width + i] = larger(most[width + i], rough_magnitude(known[i]));
        most[2 * width + i] = larger(most[2 * width + i], rough_magnitude(known[i]) * shrink);
      }
    }
    for (std::size_t i = 0; i < width; ++i)
      extents[i] = {largest[i], largest[width + i], largest[2 * width + i], col_scale_of(highest)};
  }

  /// Returns the sums over the parts of what `work(begin, end, results)` finds for each. The parts
  /// do not depend on the workers, so neither do the sums.
  template <class Result, class Work>
  static std::vector<Result> fold_parts(Runtime* runtime, Index begin, Index end, int parts,
                                        std::size_t count, Work work) {
    std::vector<Result> results(count * parts);
    const std::int64_t rows = end - begin;
    const auto work_on = [&](int part) {
      work(begin + rows * part / parts, begin + rows * (part + 1) / parts,
           std::span(results).subspan(part * count, count));
    };
    parts == 1 ? work_on(0) : for_each_part(runtime, "residual", parts, work_on);
    for (std::size_t at = count; at < results.size(); ++at) results[at % count].add(results[at]);
    results.resize(count);
    return results;
  }

  void measure_system(Index begin, Index end, const Systems<W>& systems,
                      std::vector<Errors>& errors) const {
    const auto parts_for = [&](std::int64_t terms) {
      return static_cast<int>(std::min<std::int64_t>(1 + terms * x.width / terms_per_part, 64));
    };
    std::vector<Extents> extents =
        fold_parts<Extents>(systems.runtime, begin, end, parts_for((end - begin) / 4), x.width,
                            [&](Index from, Index to, std::span<Extents> own) {
                              in_wide_registers([&] { find_extents(from, to, own); });
                            });
    systems.share.add_up(extents);
    std::vector<Scales<Count>> scales(x.width / Count);
    for (int i = 0; i < x.width; ++i) scales[i / Count].set(i % Count, extents[i]);
    std::vector<Tally<Count>> tallies = fold_parts<Tally<Count>>(
        systems.runtime, begin, end, parts_for(a.row_starts[end] - a.row_starts[begin]),
        scales.size(), [&](Index from, Index to, std::span<Tally<Count>> own) {
          tally_rows(from, to, scales, own);
        });
    systems.share.add_up(tallies);
    for (int i = 0; i < x.width; ++i)
      errors.push_back(tallies[i / Count].errors(i % Count, extents[i]));
  }

  std::vector<Errors> measure(const Systems<W>& systems) const {
    std::vector<Errors> errors;
    for (Index system = 0; system < systems.count(); ++system)
      measure_system(systems.starts[system], systems.starts[system + 1], systems, errors);
    return errors;
  }
};

}  // namespace

template <class W>
std::vector<Errors> measure(const Systems<W>& systems, const Vectors<W>& b, const Vectors<W>& x,
                            Vectors<W>& residual, std::span<double> sizes) {
  const auto measure_with = [&](const Vectors<W>& known, std::span<const int> exponents) {
    if (x.width % lanes == 0)
      return Measurer<W, lanes>{systems.matrix, b, known, residual, sizes, exponents}.measure(
          systems);
    return Measurer<W, 1>{systems.matrix, b, known, residual, sizes, exponents}.measure(systems);
  };
  if (systems.share.is_whole()) return measure_with(x, systems.col_exponents);
  const std::vector<int> exponents = systems.share.with_ghosts(
      std::vector<int>(systems.col_exponents.begin(), systems.col_exponents.end()));
  Vectors<W> wider(0, x.width);
  wider.values = systems.share.with_ghosts(x.values, x.width);
  return measure_with(wider, exponents);
}

#define CONVOY_INSTANTIATE(W)                                                                   \
  template std::vector<Errors> measure(const Systems<W>&, const Vectors<W>&, const Vectors<W>&, \
                                       Vectors<W>&, std::span<double>)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
