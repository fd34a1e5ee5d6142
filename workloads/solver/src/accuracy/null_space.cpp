#include "accuracy/null_space.hpp"

#include "common/products.hpp"
#include "common/random.hpp"
#include "dense/cpu.hpp"

namespace convoy::solver {
namespace {

/// A singular value of the scaled matrix below this counts as zero.
constexpr double negligible = 1e-12;
/// A null vector that is long, or small at its pivot, leaves that pivot up to this large.
constexpr double largest_null_pivot = 1e-6;
constexpr std::size_t vectors_at_once = 32;

template <class W>
std::vector<double> lengths_of(const Vectors<W>& vectors) {
  std::vector<double> lengths(vectors.width);
  for (Index row = 0; row < vectors.size(); ++row) {
    for (int i = 0; i < vectors.width; ++i) lengths[i] += std::norm(vectors[row][i]);
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

template <class T>
void normalize(View<T> row) {
  double largest = 0;
  for (int j = 0; j < row.cols(); ++j) largest = std::max(largest, dense::magnitude(row(0, j)));
  double sum = 0;
  for (int j = 0; j < row.cols(); ++j) sum += std::norm(for_host(row(0, j) *= T{1 / largest}));
  for (int j = 0; j < row.cols(); ++j) row(0, j) *= T{1 / std::sqrt(sum)};
}

/// Gram and Schmidt's method on the rows, by halves, so that it is products of matrices.
template <class T>
void orthonormalize(View<T> vectors) {
  if (vectors.rows() == 1) return normalize(vectors);
  const View<T> early = frontal::rows_of(vectors, {0, vectors.rows() / 2});
  const View<T> late = frontal::rows_of(vectors, {early.rows(), vectors.rows()});
  orthonormalize(early);
  std::vector<T> shares(std::size_t{1} * late.rows() * early.rows(), T{0});
  const View<T> overlap(shares.data(), late.rows(), early.rows());
  dense::cpu::subtract_product<T>(late, {early, dense::Op::adjoint}, overlap);
  for (T& share : shares) share = T{0} - share;
  dense::cpu::subtract_product<T>(overlap, {early}, late);
  orthonormalize(late);
}

/// Takes out of `x` what lies along those orthonormal vectors, and makes its length one.
template <class W>
void orthonormalize_to(const std::vector<std::vector<W>>& known, Vectors<W>& x) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::vector<W>& other : known) {
      W share = 0;
      for (std::size_t at = 0; at < other.size(); ++at)
        share += conjugate(other[at]) * x.values[at];
      for (std::size_t at = 0; at < other.size(); ++at) x.values[at] -= share * other[at];
    }
  }
  double largest = 0;
  for (const W value : x.values) largest = std::max(largest, rough_magnitude(value));
  for (W& value : x.values) value /= largest;
  const double length = lengths_of(x)[0];
  for (W& value : x.values) value /= length;
}

}  // namespace

template <class W>
NullSpace<W> NullSpace<W>::of(Factorization<W>& singular, std::int64_t at_least) {
  std::optional<NullSpace> best = NullSpace(singular, nullptr, singular.rows());
  for (const Scaling scaling : {Scaling::by_matching, Scaling::equilibration}) {
    if (best->dimension() == at_least) break;
    std::optional<Matching> other = singular.other_scaling(scaling);
    if (!other) continue;
    const std::int64_t to_beat = best->dimension() > at_least ? best->dimension() : singular.rows();
    NullSpace next(singular, std::make_unique<const Matching>(*std::move(other)), to_beat);
    if (next.dimension() >= at_least && next.dimension() < to_beat) best.emplace(std::move(next));
  }
  return *std::move(best);
}

template <class W>
NullSpace<W>::NullSpace(Factorization<W>& singular, std::unique_ptr<const Matching> other,
                        std::int64_t enough)
    : factorization_(singular),
      other_scaling_(std::move(other)),
      factors_(singular.threshold_factors(other_scaling_.get())) {
  find_null_pivots();
  while (dimension() < enough && find_hidden_vector()) {
  }
}

template <class W>
const std::vector<int>& NullSpace<W>::exponents(bool of_cols) const {
  if (!other_scaling_) return factorization_.exponents(of_cols);
  return of_cols ? other_scaling_->col_exponents : other_scaling_->row_exponents;
}

template <class W>
void NullSpace<W>::solve_in_range(Vectors<W>& b, bool is_transposed) const {
  factors_->apply_without(b, is_transposed, null_slots_);
}

/// A pivot adds x·yᵀ / pivot to the inverse, for its two directions x and y.
template <class W>
void NullSpace<W>::find_null_pivots() {
  const PivotList<W> pivots = factors_->pivots();
  const auto take = [&](int slot) {
    const auto pivot = pivots.at(slot);
    if (!(dense::real_part(pivot.determinant) > 0)) --negative_;
    for (int i = 0; i < pivot.size; ++i) null_slots_.push_back(slot + i);
  };
  negative_ = static_cast<std::int64_t>(pivots.summary().negative);
  std::vector<int> doubtful;
  for (const int slot : pivots.weak_slots(largest_null_pivot))
    pivots.at(slot).least <= negligible ? take(slot) : doubtful.push_back(slot);
  for (std::size_t first = 0; first < doubtful.size(); first += vectors_at_once) {
    const auto some =
        std::span(doubtful).subspan(first, std::min(vectors_at_once, doubtful.size() - first));
    const std::vector<double> x = lengths_of(factors_->directions(some, false));
    const std::vector<double> y =
        factors_->rule().form == Form::lu ? lengths_of(factors_->directions(some, true)) : x;
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (pivots.at(some[i]).least <= negligible * x[i] * y[i]) take(some[i]);
    }
  }
}

template <class W>
bool NullSpace<W>::find_hidden_vector() {
  const CsrMatrix<W>& a = factorization_.interior();
  Vectors<W> x(a.rows, 1);
  Random random(hidden_[0].size());
  for (W& value : x.values) value = random.below(1 << 20) / 0x1p19 - 1;
  const auto step = [&](bool is_transposed) {
    for (W& value : x.values) value = conjugate(value);
    factors_->apply_scaled(x, is_transposed, null_slots_);
    orthonormalize_to(hidden_.at(is_transposed), x);
  };
  step(true);
  step(false);
  Vectors<W> image(a.rows, 1);
  Pattern(a).for_each([&](Index row, Index col, auto at) {
    const int exponent = exponents(false)[row] + exponents(true)[col];
    image.values[row] += times_power_of_two(a.values[at], exponent) * x.values[col];
  });
  if (!(lengths_of(image)[0] <= negligible)) return false;
  hidden_[0].push_back(x.values);
  step(true);
  hidden_[1].push_back(x.values);
  return true;
}

template <class W>
std::optional<std::int64_t> NullSpace<W>::negative_eigenvalues() const {
  if (null_slots_.empty() || !hidden_[0].empty()) return std::nullopt;
  return negative_;
}

template <class W>
std::vector<W> NullSpace<W>::basis(bool is_transposed) const {
  const Index size = factorization_.rows();
  const std::vector<int>& powers = exponents(!is_transposed);
  Vectors<ForTasks<W>> all(size, static_cast<int>(dimension()));
  int count = 0;
  const auto append = [&](const std::vector<W>& across, int width) {
    for (Index row = 0; row < size; ++row) {
      for (int i = 0; i < width; ++i) {
        all[row][count + i] =
            for_tasks(times_power_of_two(across[std::size_t{1} * row * width + i], powers[row]));
      }
    }
    count += width;
  };
  for (std::size_t first = 0; first < null_slots_.size(); first += vectors_at_once) {
    const Vectors<W> some = factors_->directions(
        std::span(null_slots_)
            .subspan(first, std::min(vectors_at_once, null_slots_.size() - first)),
        is_transposed);
    append(some.values, some.width);
  }
  for (const std::vector<W>& vector : hidden_.at(is_transposed)) append(vector, 1);

  // The second pass mends what cancellation left of the first.
  for (int pass = 0; pass < 2; ++pass) orthonormalize(View(all.values.data(), count, size));
  std::vector<W> basis(all.values.size());
  for (Index row = 0; row < size; ++row) {
    for (int i = 0; i < count; ++i) basis[row + std::size_t{1} * i * size] = for_host(all[row][i]);
  }
  if (!std::ranges::all_of(basis, is_finite<W>))
    throw SingularError("no trustworthy null space: its vectors overflow");
  return basis;
}

#define CONVOY_INSTANTIATE(W) template class NullSpace<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
