// The softmax of rows on a core, and the search for numbers that are not finite.
#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "sddmm/array_kinds.hpp"
#include "sddmm/kinds.hpp"

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "sddmm/softmax_cpu.cpp"
#include <hwy/foreach_target.h>
// These two come after it, once for each instruction set.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::sddmm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// There is room for 16 numbers past the `count`.
template <class Number>
void exponentiate(Number* numbers, std::size_t count) {
  const hn::CappedTag<Number, 16> tag;
  for (std::size_t at = 0; at < count; at += hn::Lanes(tag)) {
    const auto x = hn::LoadU(tag, numbers + at);
    hn::StoreU(hn::IfThenElse(hn::Eq(x, x), hn::Exp(tag, x), x), tag, numbers + at);
  }
}

/// x - x is zero for a finite x, and NaN for any other.
template <class T>
void flag_non_finite(View<const T> values, std::int32_t* flag) {
  const hn::ScalableTag<T> tag;
  const auto lanes = static_cast<int>(hn::Lanes(tag));
  auto any = hn::Zero(tag);
  int at = 0;
  for (; at + lanes <= values.size(); at += lanes) {
    const auto some = hn::LoadU(tag, values.data() + at);
    any = hn::Or(any, hn::Sub(some, some));
  }
  bool is_finite = hn::AllTrue(tag, hn::Eq(any, hn::Zero(tag)));
  for (; at < values.size(); ++at) is_finite &= std::isfinite(values[at]);
  *flag = is_finite ? 0 : 1;
}

const auto* array_loops() {
  static constexpr std::tuple all{&exponentiate<float>, &exponentiate<double>,
                                  &flag_non_finite<float>, &flag_non_finite<double>};
  return &all;
}

}  // namespace convoy::sddmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::sddmm {

HWY_EXPORT(array_loops);

namespace {

template <class... Arguments>
void call_loop(Arguments... arguments) {
  std::get<void (*)(Arguments...)> (*HWY_DYNAMIC_DISPATCH(array_loops)())(arguments...);
}

/// Some rows' numbers side by side, entry after entry with all its heads, so that short rows fill
/// vectors too.
template <class Number>
class Staged {
 public:
  Staged(Places places, int heads) : places_(places), heads_(heads) {}

  template <class Access>
  void read(const Entries<Access>& array, std::span<const Span> rows, Number scale) {
    count_ = 0;
    for (const Span& row : rows) count_ += std::size_t{1} * row.count * heads_;
    numbers_.resize(std::max(numbers_.size(), count_ + 16));
    each(array, rows, [&](auto* at, Number& number) { number = scale * array.read(at); });
  }
  template <class Access>
  void write(const Entries<Access>& array, std::span<const Span> rows) {
    each(array, rows, [&](auto* at, Number number) { array.write(at, number); });
  }

  /// Calls `visit(first, end)` for each row and head, whose numbers are `heads` apart.
  template <class Visit>
  void each_run(std::span<const Span> rows, Visit visit) const {
    std::size_t first = 0;
    for (const Span& row : rows) {
      const std::size_t end = first + std::size_t{1} * row.count * heads_;
      for (int head = 0; head < heads_; ++head) visit(first + head, end);
      first = end;
    }
  }

  Number& operator[](std::size_t at) { return numbers_[at]; }
  void exponentiate() { call_loop(numbers_.data(), count_); }

 private:
  template <class Array, class Visit>
  void each(const Array& array, std::span<const Span> rows, Visit visit) {
    Number* number = numbers_.data();
    const std::ptrdiff_t head_stride = array.head_stride();
    for (const Span& row : rows) {
      for (int entry = row.first; entry < row.first + row.count; ++entry) {
        auto* at = array[places_[entry]];
        for (int head = 0; head < heads_; ++head) visit(at + head * head_stride, *number++);
      }
    }
  }

  Places places_;
  int heads_;
  std::size_t count_ = 0;
  std::vector<Number> numbers_;
};

template <class Number>
void softmax(Staged<Number>& x, std::span<const Span> rows, std::size_t step) {
  x.each_run(rows, [&](std::size_t first, std::size_t end) {
    Number largest = -INFINITY;
    for (auto at = first; at < end; at += step) largest = std::max(largest, x[at]);
    if (largest == -INFINITY) return;
    for (auto at = first; at < end; at += step) x[at] -= largest;
  });
  x.exponentiate();
  x.each_run(rows, [&](std::size_t first, std::size_t end) {
    Number sum = 0;
    for (auto at = first; at < end; at += step) sum += x[at];
    const Number inverse = sum == 0 ? 0 : 1 / sum;
    for (auto at = first; at < end; at += step) x[at] *= inverse;
  });
}

template <class Number>
void softmax_gradient(Staged<Number>& weights, Staged<Number>& x, std::span<const Span> rows,
                      std::size_t step) {
  x.each_run(rows, [&](std::size_t first, std::size_t end) {
    Number sum = 0;
    for (auto at = first; at < end; at += step) sum += weights[at] * x[at];
    for (auto at = first; at < end; at += step) x[at] = weights[at] * (x[at] - sum);
  });
}

}  // namespace

template <class T>
void SoftmaxRows<T>::cpu(SoftmaxTerms terms, Read<Bundle> bundles, Read<Span> rows,
                         PlaceList places, ExtentTable table, Many<Read<T>> weight_pieces,
                         Many<Read<T>> input_pieces, Many<Disjoint<T>> output_pieces) {
  const Entries<Read<T>> weights(weight_pieces, table, terms.weights);
  const Entries<Read<T>> input(input_pieces, table, terms.input);
  const Entries<Disjoint<T>> output(output_pieces, table, terms.output);
  const int heads = terms.share.heads;
  const auto scale = static_cast<Sum<T>>(terms.scale);
  Staged<Sum<T>> x(Places(places), heads);
  Staged<Sum<T>> staged_weights(Places(places), heads);
  for (const Bundle& bundle : std::span(bundles.data() + terms.share.first, terms.share.count)) {
    const std::span own(rows.data() + bundle.first, bundle.count);
    input.exists() ? x.read(input, own, scale) : x.read(output, own, scale);
    if (weights.exists()) {
      staged_weights.read(weights, own, 1);
      softmax_gradient(staged_weights, x, own, heads);
    } else {
      softmax(x, own, heads);
    }
    x.write(output, own);
  }
}

template <class T>
void FlagNonFinite<T>::cpu(Read<T> p, Disjoint<std::int32_t> flags, int first, int count) {
  for (int at = first; at < first + count; ++at)
    call_loop(p.part(at * span, 0, std::min(span, p.size() - at * span), 1), &flags[at]);
}

template struct SoftmaxRows<float>;
template struct SoftmaxRows<double>;
template struct SoftmaxRows<Half>;
template struct SoftmaxRows<Brain>;
template void FlagNonFinite<float>::cpu(Read<float>, Disjoint<std::int32_t>, int, int);
template void FlagNonFinite<double>::cpu(Read<double>, Disjoint<std::int32_t>, int, int);

}  // namespace convoy::sddmm
#endif
