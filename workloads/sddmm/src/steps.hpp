// An operation's arrays, and the steps on them whose tasks it submits.
#pragma once

#include <deque>
#include <functional>

#include "convoy/partition.hpp"
#include "operand.hpp"

namespace convoy::sddmm {

class Steps {
 public:
  explicit Steps(std::shared_ptr<Plan> plan) : plan_(std::move(plan)) {}
  virtual ~Steps() = default;
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  /// Collective. Everything was planned as the steps were added, so this can be recorded.
  void submit() const {
    for (const std::function<void()>& step : steps_) step();
  }
  Plan& plan() const { return *plan_; }
  std::span<const Piece<Extent>> table() const { return table_; }

 protected:
  std::shared_ptr<Plan> plan_;
  std::vector<Extent> extents_;
  Collection<Extent> wrapped_extents_;
  std::vector<Piece<Extent>> table_;
  std::vector<std::function<void()>> steps_;
};

/// Whose rows an array has.
enum class Axis : std::uint8_t { rows, columns, entries };

/// All the arrays come before the first step. Nothing but `submit` is collective.
template <class T>
class StepsOn : public Steps {
 public:
  using Array = Operand<T>;

  /// With `is_on_gpu`, the tasks are cut for a GPU alone.
  StepsOn(std::shared_ptr<Plan> plan, bool is_on_gpu)
      : Steps(std::move(plan)), is_on_gpu_(is_on_gpu) {}

  const Array& add(const char* name, const void* data, const ArrayShape& shape, Axis axis, Use use,
                   bool parts_heads = false);
  const Array& add(std::vector<Piece<T>> pieces, const Offsets& bounds, int depth, Axis axis);
  /// A sum for each entry and head.
  const Array& add_scratch(const char* name, int heads);

  /// As the kinds define these. An array that is given by pointer may be left out.
  void sample(const Array& a, const Array& b, const Array* scale, const Array& p, double alpha,
              double beta, Precision precision);
  void multiply(const Array* values, const Array& b, const Array& c, bool is_transposed,
                double alpha, Precision precision);
  void softmax(const Array* weights, const Array* input, const Array& output, double scale);

 private:
  using Tasks = std::vector<std::function<void(TaskGroup&)>>;

  void wrap_table();
  void add_step(Tasks tasks);
  Reach<T> reach_entries(const Array* array, int head, const Side& side,
                         const Section& section) const;

  bool is_on_gpu_;
  std::deque<Array> arrays_;
};

}  // namespace convoy::sddmm
