#include "numeric/pivot_list.hpp"

namespace convoy::solver {

template <class W>
template <class Visit>
void PivotList<W>::for_each(Visit visit) const {
  const View<const ForTasks<W>> d = view();
  for (int slot = 0; slot < d.cols(); ++slot) {
    if (slot >= kept_.begin && slot < kept_.end) continue;
    const auto pivot = refinement::pivot_at(d, slot, rule_.form);
    if (pivot.size > 0) visit(slot, pivot);
  }
}

template <class W>
PivotSummary PivotList<W>::summary() const {
  PivotSummary summary;
  for_each([&](int slot, const auto& pivot) { summary.add(slot, pivot, rule_); });
  return summary;
}

template <class W>
std::vector<int> PivotList<W>::weak_slots(double limit) const {
  std::vector<int> slots;
  for_each([&](int slot, const auto& pivot) {
    if (pivot.least < limit || pivot.least == rule_.raised) slots.push_back(slot);
  });
  return slots;
}

template <class W>
std::vector<int> PivotList<W>::pairs() const {
  std::vector<int> slots;
  for_each([&](int slot, const auto& pivot) {
    if (pivot.size == 2) slots.push_back(slot);
  });
  return slots;
}

template <class W>
LogDeterminant<W> PivotList<W>::log_product() const {
  W sign = 1;
  long double log_magnitude = 0;
  for_each([&](int, const auto& pivot) {
    const double modulus = refinement::modulus(pivot.determinant);
    sign *= for_host(pivot.determinant) / modulus;
    log_magnitude += std::log(modulus);
  });
  return {sign / std::abs(sign), static_cast<double>(log_magnitude)};
}

#define CONVOY_INSTANTIATE(W) template class PivotList<W>
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
