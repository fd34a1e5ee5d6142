// Plans and operands for data that lives in the runtime.
#include <algorithm>

#include "own_rows.hpp"
#include "sampled_state.hpp"

namespace convoy {
namespace {

using namespace sddmm;

Residence residence_of(const Runtime& runtime, const Edges& pattern) {
  const Spread b_rows = spread_over(runtime, pattern.targets());
  Offsets by_rank(runtime.ranks() + 1UL);
  for (int rank = 0; rank <= runtime.ranks(); ++rank) by_rank[rank] = b_rows.first_of(rank);
  return {std::make_shared<const Edges>(pattern), by_rank,
          segment_bounds(pattern.lists().spread())};
}

/// Collective. The one length of all the lists of both.
template <class T>
int common_depth(Runtime& runtime, const Ragged<T>& a, const Ragged<T>& b) {
  std::vector<int> lengths = lengths_of(own_starts(runtime, a));
  std::ranges::copy(lengths_of(own_starts(runtime, b)), std::back_inserter(lengths));
  const auto depth = static_cast<int>(
      std::ranges::max(of_each_rank(runtime, lengths.empty() ? 0 : std::ranges::max(lengths))));
  runtime.together([&] {
    if (lengths.empty() || std::ranges::min(lengths) == depth) return;
    throw InputError(fmt::format("A and B have rows of {} and of {} elements; they need one width",
                                 std::ranges::min(lengths), depth));
  });
  return depth;
}

template <class T>
void check_operands(const Plan& plan, const Ragged<T>& a, const Ragged<T>& b, const Csr<T>& p,
                    const SamplingTerms<T>& terms, const Csr<T>* scale) {
  if (!plan.edges || !is_same_object(p, *plan.edges) ||
      (scale != nullptr && !is_same_object(*scale, *plan.edges)))
    throw UsageError("P and the scale must be on the Edges from which the product was planned");
  if (a.size() != p.rows() || b.size() != p.cols()) {
    throw InputError(fmt::format("the pattern is {} x {}, but A has {} rows and B has {}", p.rows(),
                                 p.cols(), a.size(), b.size()));
  }
  if (terms.heads != 1)
    throw InputError(fmt::format("there are {} heads, and a Csr holds one", terms.heads));
  if (scale != nullptr && !terms.scale.empty()) throw UsageError("the scale is given twice");
  if (scale == &p || &a == &p.values() || &b == &p.values())
    throw UsageError("P cannot also be an operand or the scale");
  check_terms(plan, terms);
}

std::shared_ptr<Plan> plan_of(Runtime& runtime, const Edges& pattern, SamplingOptions options) {
  const Phase phase = runtime.phase("plan tiles");
  const OwnPattern own = own_pattern(runtime, pattern);
  options.borrows_pattern = false;
  return std::make_shared<Plan>(runtime, Pattern{pattern.targets(), own.row_starts, own.columns},
                                options, OwnedPattern{}, residence_of(runtime, pattern));
}

}  // namespace

SampledProduct::SampledProduct(Runtime& runtime, const Edges& pattern,
                               const SamplingOptions& options)
    : SparsePlan(plan_of(runtime, pattern, options)) {}

template <class T>
SampledOperands<T>::SampledOperands(std::shared_ptr<Plan> plan, const Ragged<T>& a,
                                    const Ragged<T>& b, Csr<T>& p, const SamplingTerms<T>& terms,
                                    const Csr<T>* scale) {
  Runtime& runtime = plan->runtime;
  runtime.together([&] { check_operands(*plan, a, b, p, terms, scale); });
  const int depth = common_depth(runtime, a, b);
  runtime.together([&] {
    state_.reset(new State{{plan, false}});
    StepsOn<T>& steps = state_->steps;
    const auto add_entries = [&](const Csr<T>& matrix) {
      return &steps.add(segment_pieces(matrix.values()), plan->side().section_entries(), 1,
                        Axis::entries);
    };
    state_->a = &steps.add(segment_pieces(a), segment_bounds(a.spread()), depth, Axis::rows);
    state_->b = &steps.add(segment_pieces(b), segment_bounds(b.spread()), depth, Axis::columns);
    state_->p = add_entries(p);
    if (scale != nullptr) state_->scale = add_entries(*scale);
    state_->add_product(terms);
  });
}

#define CONVOY_INSTANTIATE(T)                                                                      \
  template SampledOperands<T>::SampledOperands(std::shared_ptr<Plan>, const Ragged<T>&,            \
                                               const Ragged<T>&, Csr<T>&, const SamplingTerms<T>&, \
                                               const Csr<T>*)
CONVOY_INSTANTIATE(float);
CONVOY_INSTANTIATE(double);

}  // namespace convoy
