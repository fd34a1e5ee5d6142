#include "convoy/sparse_plan.hpp"

#include "operation_checks.hpp"

namespace convoy {
namespace {

using namespace sddmm;

/// Adds an operation's steps, on its arrays as `arrays_of` lists them.
template <class T>
struct Builder {
  using Array = Operand<T>;
  StepsOn<T>& steps;
  std::vector<const Array*> arrays;

  const Array& at(std::size_t index) const { return *arrays[index]; }
  const Array* optional(std::size_t index) const {
    return index < arrays.size() ? arrays[index] : nullptr;
  }

  void operator()(const Sample& it) const {
    steps.sample(at(0), at(1), optional(3), at(2), it.alpha, 0, it.precision);
  }
  void operator()(const Multiply& it) const {
    steps.multiply(optional(2), at(0), at(1), it.is_transposed, it.alpha, it.precision);
  }
  void operator()(const Softmax& it) const { steps.softmax(nullptr, &at(0), at(1), it.scale); }
  void operator()(const SoftmaxGradient& it) const {
    steps.softmax(&at(0), &at(1), at(2), it.scale);
  }

  void operator()(const Attention& it) const {
    // Scores are never rounded to 16 bits, since the softmax would magnify that.
    const Array* given = optional(4);
    const bool can_hold_scores = given && (sizeof(T) > 2 || given->shape().is_wide);
    const Array& scores = can_hold_scores ? *given : steps.add_scratch("scores", it.output.heads);
    const Array& weights = given ? *given : scores;
    steps.sample(at(0), at(1), nullptr, scores, it.scale, 0, it.precision);
    steps.softmax(nullptr, &scores == &weights ? nullptr : &scores, weights, 1);
    steps.multiply(&weights, at(2), at(3), false, 1, it.precision);
  }

  void operator()(const AttentionGradient& it) const {
    const Array& weights = at(3);
    const Array& gradient = steps.add_scratch("the scores' gradient", it.queries.heads);
    steps.multiply(&weights, at(4), at(7), true, 1, it.precision);
    steps.sample(at(4), at(2), nullptr, gradient, 1, 0, it.precision);
    steps.softmax(&weights, nullptr, gradient, it.scale);
    steps.multiply(&gradient, at(1), at(5), false, 1, it.precision);
    steps.multiply(&gradient, at(0), at(6), true, 1, it.precision);
  }
};

template <class T>
std::unique_ptr<Steps> steps_of(const std::shared_ptr<Plan>& plan, const SparseOperation& operation,
                                const std::vector<Described>& arrays, bool is_on_gpu) {
  auto steps = std::make_unique<StepsOn<T>>(plan, is_on_gpu);
  Builder<T> builder{*steps, {}};
  for (const Described& array : arrays) {
    ArrayShape shape = array.shape;
    if (bytes_of(array.type) > int{sizeof(T)}) {
      shape = {shape.rows,
               2,
               shape.heads,
               shape.rows > 1 ? 2 * shape.stride : 2,
               shape.heads > 1 ? 2 * shape.head_stride : 0,
               true};
    }
    builder.arrays.push_back(&steps->add(array.name, array.address, shape, array.axis,
                                         array.is_output ? Use::written : Use::read));
  }
  std::visit(builder, operation);
  return steps;
}

}  // namespace

BoundOperation::BoundOperation(std::unique_ptr<Steps> steps) : steps_(std::move(steps)) {}
BoundOperation::~BoundOperation() = default;
BoundOperation::BoundOperation(BoundOperation&&) noexcept = default;
BoundOperation& BoundOperation::operator=(BoundOperation&&) noexcept = default;

void BoundOperation::submit() const { steps_->submit(); }

SparsePlan::SparsePlan(Runtime& runtime, std::int32_t cols,
                       std::span<const std::int64_t> row_starts,
                       std::span<const std::int32_t> columns, const SamplingOptions& options) {
  const Phase phase = runtime.phase("plan tiles");
  plan_ = std::make_shared<Plan>(runtime, Pattern{cols, row_starts, columns}, options);
}

SparsePlan::SparsePlan(Runtime& runtime, const EntryList& pattern, const SamplingOptions& options) {
  const Phase phase = runtime.phase("plan tiles");
  OwnedPattern owned;
  runtime.together([&] { owned = compressed(pattern); });
  const Pattern rows{pattern.cols, owned.starts, owned.columns};
  plan_ = std::make_shared<Plan>(runtime, rows, options, std::move(owned));
}

BoundOperation SparsePlan::bind(const SparseOperation& operation) const {
  const std::vector<Described> arrays = arrays_of(operation);
  const Checked checked = check_operation(*plan_, operation, arrays);
  const auto build = checked.type == NumberType::fp32   ? steps_of<float>
                     : checked.type == NumberType::fp64 ? steps_of<double>
                     : checked.type == NumberType::fp16 ? steps_of<Half>
                                                        : steps_of<Brain>;
  std::unique_ptr<Steps> steps;
  plan_->runtime.together([&] { steps = build(plan_, operation, arrays, checked.is_on_gpu); });
  return BoundOperation(std::move(steps));
}

void SparsePlan::run(const SparseOperation& operation) const {
  const BoundOperation bound = bind(operation);
  bound.submit();
  plan_->runtime.wait();
}

std::int32_t SparsePlan::rows() const { return plan_->rows; }
std::int32_t SparsePlan::cols() const { return plan_->cols; }
std::int64_t SparsePlan::entries() const { return plan_->entries; }
const SamplingFacts& SparsePlan::facts() const { return plan_->facts(); }

}  // namespace convoy
