#include "convoy/spgemm.hpp"

#include <algorithm>
#include <array>

#include "convoy/partition.hpp"
#include "operand_checks.hpp"
#include "overflow_check.hpp"
#include "step.hpp"
#include "streamed_triple.hpp"
#include "transposition.hpp"

namespace convoy {

using namespace spgemm;

namespace {

template <class T>
std::uint64_t digest_of(CsrView<T> matrix) {
  return digest_of(pattern_of(matrix),
                   matrix.cols + (std::uint64_t{1} << 32U) * (matrix.rows + matrix.values.size()));
}

template <class T>
bool share_a_pattern(CsrView<T> a, CsrView<T> b) {
  const auto extent = [](CsrView<T> of) {
    return std::tuple(of.rows, of.cols, of.row_starts.data(), of.row_starts.size(),
                      of.columns.data(), of.columns.size(), of.values.size());
  };
  return extent(a) == extent(b);
}

/// What is known of an operand from the first call.
struct Signature {
  std::uint64_t digest = 0;
  bool is_canonical = false;
};

/// The caller's matrix itself, or a canonical copy of it.
template <class T>
class Operand {
 public:
  Operand(CsrView<T> given, bool is_canonical) : view_(given) {
    if (!is_canonical || !is_aligned(given.values)) view_ = copy_ = canonical(given.copy());
  }
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;
  const CsrView<T>& matrix() const { return view_; }

 private:
  CsrMatrix<T> copy_;
  CsrView<T> view_;
};

/// The shape of the whole of a matrix in row blocks.
template <class T>
Shape whole_shape(Runtime& runtime, CsrView<T> block, const char* name) {
  return convoy::whole_shape(runtime, {block.rows, block.cols}, name);
}

void check_same_options(Runtime& runtime, std::initializer_list<int> options) {
  std::int64_t bits = 0;
  for (const int option : options) bits = 256 * bits + option;
  if (!is_same_on_all_ranks(runtime, bits))
    throw UsageError("the ranks differ in the product's options, or in having a mask");
}

}  // namespace

template <class T>
struct SparseProduct<T>::State {
  State(Runtime& its_runtime, bool triple, ResultRows rows, Rules rules = {})
      : runtime(its_runtime),
        is_triple(triple),
        first(runtime, is_triple ? ResultRows::by_products : rows, rules),
        second(runtime, rows) {}

  Runtime& runtime;
  bool is_triple;
  std::array<bool, 2> is_transposed{};
  std::array<Signature, 2> signatures{};
  std::array<std::optional<Transposition<T>>, 2> transposes{};
  Step<T> first;
  Step<T> second;
  std::optional<StreamedTriple<T>> streamed;

  void sign(CsrView<T> a, CsrView<T> b) {
    const bool is_same = share_a_pattern(a, b);
    const auto inspect = [&](std::int64_t job) {
      Signature& signature = signatures.at(job / 2);
      const CsrView<T> operand = job < 2 ? a : b;
      if (job % 2 == 0) signature.is_canonical = is_canonical(operand);
      if (job % 2 == 1) signature.digest = digest_of(operand);
    };
    const auto entries = static_cast<double>(a.columns.size() + b.columns.size());
    const Units jobs(is_same ? 2 : 4, {.cost = {0, 2 * entries}});
    runtime.together([&] {
      parallel(&runtime, "inspect_operands", jobs, [&](Part part) {
        for (auto job = part.begin; job < part.end; ++job) inspect(job);
      });
    });
    if (is_same) signatures[1] = signatures[0];
  }

  CsrView<T> transpose(std::size_t which, CsrView<T> matrix) {
    std::optional<Transposition<T>>& known = transposes.at(which);
    if (!known) return known.emplace(runtime, matrix).result();
    known->refresh(matrix.values);
    return known->result();
  }

  void multiply_triple(CsrView<T> a, CsrView<T> p) {
    if (streamed) return streamed->refill(a, p);
    if (can_stream_triple(runtime, pattern_of(p), p.cols)) {
      streamed.emplace(runtime, a, p, second.result());
      return;
    }
    std::optional<CsrView<T>> left;
    bool is_done = false;
    first.run(a, p, nullptr, [&](const RowPieces<T>& pieces, const Offsets& cuts) {
      is_done = second.run_behind(left.emplace(transpose(1, p)), first.result(), pieces, cuts);
      return is_done;
    });
    if (!is_done) second.run(left ? *left : transpose(1, p), first.result(), nullptr);
  }

  void compute(CsrView<T> given_a, CsrView<T> given_b, const RowPattern* mask) {
    const Operand<T> left(given_a, signatures[0].is_canonical);
    const Operand<T> right(given_b, signatures[1].is_canonical);
    const CsrView<T> a = is_transposed[0] ? transpose(0, left.matrix()) : left.matrix();
    const CsrView<T> b = is_transposed[1] ? transpose(1, right.matrix()) : right.matrix();
    is_triple ? multiply_triple(a, b) : first.run(a, b, mask);
    // Whichever is shorter is read: the operands, or the result.
    const CsrMatrix<T>& c = last().result();
    if (is_triple || runtime.ranks() > 1 || c.values.size() < a.values.size() + b.values.size() ||
        !cannot_overflow(runtime, a.values, b.values))
      check_overflow(runtime, c, given_a.values, given_b.values);
  }

  Step<T>& last() { return is_triple ? second : first; }
};

template <class T>
SparseProduct<T>::SparseProduct(std::unique_ptr<State> state) : state_(std::move(state)) {}

template <class T>
SparseProduct<T>::SparseProduct(Runtime& runtime, CsrView<T> a, CsrView<T> b,
                                const ProductOptions<T>& options) {
  const Phase phase = runtime.phase("multiply");
  check_same_options(runtime, {options.transpose_a, options.transpose_b, options.mask.has_value(),
                               options.result_rows == ResultRows::as_given, options.complement_mask,
                               static_cast<int>(options.semiring)});
  state_ = std::make_unique<State>(runtime, false, options.result_rows, rules_of<T>(options));
  state_->sign(a, b);
  state_->is_transposed = {options.transpose_a, options.transpose_b};
  const Shape left = whole_shape(runtime, a, "A");
  const Shape shape =
      check_factors(left, options.transpose_a, whole_shape(runtime, b, "B"), options.transpose_b);
  if (!options.mask) {
    state_->compute(a, b, nullptr);
    return;
  }
  check_mask(whole_shape(runtime, *options.mask, "the mask"), shape);
  std::optional<Operand<T>> mask;
  RowPattern allowed;
  runtime.together([&] {
    allowed = pattern_of(mask.emplace(*options.mask, is_canonical(*options.mask)).matrix());
  });
  state_->compute(a, b, &allowed);
}

template <class T>
SparseProduct<T> SparseProduct<T>::triple(Runtime& runtime, CsrView<T> a, CsrView<T> p,
                                          ResultRows result_rows) {
  const Phase phase = runtime.phase("multiply");
  check_same_options(runtime, {result_rows == ResultRows::as_given});
  SparseProduct product(std::make_unique<State>(runtime, true, result_rows));
  product.state_->sign(a, p);
  const Shape middle = whole_shape(runtime, a, "A");
  check_triple(middle, whole_shape(runtime, p, "P"));
  product.state_->compute(a, p, nullptr);
  return product;
}

template <class T>
SparseProduct<T>::~SparseProduct() = default;
template <class T>
SparseProduct<T>::SparseProduct(SparseProduct&&) noexcept = default;
template <class T>
SparseProduct<T>& SparseProduct<T>::operator=(SparseProduct&&) noexcept = default;

template <class T>
void SparseProduct<T>::refill(CsrView<T> a, CsrView<T> b) {
  const Phase phase = state_->runtime.phase("refill");
  state_->runtime.together([&] {
    const std::uint64_t of_a = digest_of(a);
    check_digest(of_a, state_->signatures[0].digest);
    check_digest(share_a_pattern(a, b) ? of_a : digest_of(b), state_->signatures[1].digest);
  });
  state_->compute(a, b, nullptr);
}

template <class T>
const CsrMatrix<T>& SparseProduct<T>::result() const& {
  return state_->last().result();
}

template <class T>
CsrMatrix<T> SparseProduct<T>::result() && {
  return std::move(std::exchange(state_, nullptr)->last().result());
}

template <class T>
std::int64_t SparseProduct<T>::products() const {
  if (state_->streamed) return state_->streamed->products();
  return state_->first.products() + state_->second.products();
}

#define CONVOY_INSTANTIATE(T) template class SparseProduct<T>
CONVOY_FOR_EACH_NUMBER(CONVOY_INSTANTIATE);

}  // namespace convoy
