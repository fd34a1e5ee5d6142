#include "operation_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace convoy::sddmm {
namespace {

template <class Void>
Described described(const char* name, const DenseArray<Void>& array, Axis axis, int family = 0) {
  return {name,
          array.data.address,
          array.data.type,
          {array.rows, array.depth, array.heads, array.stride, array.head_stride},
          axis,
          !std::is_const_v<Void>,
          family};
}

template <class Void>
Described described(const char* name, const EntryArray<Void>& array) {
  return {name,
          array.data.address,
          array.data.type,
          {array.entries, 1, array.heads, array.stride, array.head_stride},
          Axis::entries,
          !std::is_const_v<Void>};
}

template <class Array>
std::vector<Described> with(std::vector<Described> arrays, const char* name,
                            const std::optional<Array>& optional) {
  if (optional) arrays.push_back(described(name, *optional));
  return arrays;
}

struct ArraysOf {
  using enum Axis;
  using List = std::vector<Described>;

  List operator()(const Sample& it) const {
    return with({described("A", it.a, rows), described("B", it.b, columns), described("P", it.p)},
                "the scale", it.scale);
  }
  List operator()(const Multiply& it) const {
    return with({described("B", it.b, it.is_transposed ? rows : columns),
                 described("C", it.c, it.is_transposed ? columns : rows)},
                "the array of values", it.values);
  }
  List operator()(const Softmax& it) const {
    return {described("the array of scores", it.scores),
            described("the array of weights", it.weights)};
  }
  List operator()(const SoftmaxGradient& it) const {
    return {described("the array of weights", it.weights),
            described("the weights' gradient", it.weights_gradient),
            described("the scores' gradient", it.scores_gradient)};
  }
  List operator()(const Attention& it) const {
    return with(
        {described("Q", it.queries, rows), described("K", it.keys, columns),
         described("V", it.values, columns, 1), described("the output", it.output, rows, 1)},
        "the array of weights", it.weights);
  }
  List operator()(const AttentionGradient& it) const {
    return {described("Q", it.queries, rows),
            described("K", it.keys, columns),
            described("V", it.values, columns, 1),
            described("the array of weights", it.weights),
            described("the output's gradient", it.output_gradient, rows, 1),
            described("Q's gradient", it.queries_gradient, rows),
            described("K's gradient", it.keys_gradient, columns),
            described("V's gradient", it.values_gradient, columns, 1)};
  }
};

bool is_dense(const Described& array) { return array.axis != Axis::entries; }

std::string text_of(const Described& array) {
  const ArrayShape& shape = array.shape;
  return is_dense(array) ? fmt::format("{} is {} x {}", array.name, shape.rows, shape.depth)
                         : fmt::format("{} has {} entries", array.name, shape.rows);
}

void check_rows(const Plan& plan, const Described& array) {
  const std::int64_t wanted = array.axis == Axis::rows      ? plan.rows
                              : array.axis == Axis::columns ? plan.own_columns()
                                                            : plan.entries;
  if (array.shape.rows == wanted) return;
  if (!is_dense(array))
    throw InputError(fmt::format("{}, but the pattern has {}", text_of(array), wanted));
  throw InputError(fmt::format("{}, but the pattern is {} x {}, so it needs {} rows",
                               text_of(array), plan.rows, plan.cols, wanted));
}

void check_layout(const Described& array) {
  constexpr std::int64_t longest = 1 << 27;
  constexpr std::int64_t furthest = std::int64_t{1} << 44;
  const ArrayShape& shape = array.shape;
  if (shape.heads < 1 || shape.heads > 1 << 16)
    throw InputError(
        fmt::format("{} has {} heads, and may have 1 to 65536", array.name, shape.heads));
  if (shape.depth < 0 || shape.depth > longest || shape.stride < 0 ||
      (shape.rows > 1 && shape.stride > longest) || shape.head_stride < 0 ||
      (shape.heads > 1 && shape.head_stride > furthest)) {
    throw InputError(fmt::format(
        "{} has a width of {}, a stride of {} and a head stride of {}; none may be negative, and "
        "the first two are at most {}",
        array.name, shape.depth, shape.stride, shape.head_stride, longest));
  }
  if (shape.span() == 0) return;
  if (array.address == nullptr) throw InputError(fmt::format("{} has no data", array.name));
  if (reinterpret_cast<std::uintptr_t>(array.address) % bytes_of(array.type) != 0)
    throw InputError(fmt::format("{} is not aligned for {}", array.name, name_of(array.type)));
  const bool rows_are_apart = shape.rows == 1 || shape.stride >= shape.depth;
  const bool heads_are_apart =
      shape.heads == 1 || shape.head_stride >= shape.span_of_head() ||
      (shape.head_stride >= shape.depth && shape.row_of_all_heads() <= shape.stride);
  if (array.is_output && !(rows_are_apart && heads_are_apart)) {
    throw InputError(fmt::format(
        "{} overlaps itself, with a width of {}, a stride of {} and a head stride of {}",
        array.name, shape.depth, shape.stride, shape.head_stride));
  }
}

void check_pair(const Described& first, const Described& second) {
  if (is_dense(first) && is_dense(second) && first.family == second.family &&
      first.shape.depth != second.shape.depth) {
    throw InputError(
        fmt::format("{} and {}; they need one width", text_of(first), text_of(second)));
  }
  const auto begin = [](const Described& array) {
    return reinterpret_cast<std::uintptr_t>(array.address);
  };
  const auto end = [&](const Described& array) {
    return begin(array) + array.shape.span() * bytes_of(array.type);
  };
  if ((first.is_output || second.is_output) &&
      std::max(begin(first), begin(second)) < std::min(end(first), end(second)))
    throw InputError(fmt::format("{} and {} overlap in memory", first.name, second.name));
}

/// The array whose type is the operation's.
const Described& typical_of(const std::vector<Described>& arrays) {
  if (const auto dense = std::ranges::find_if(arrays, is_dense); dense != arrays.end())
    return *dense;
  return *std::ranges::min_element(arrays, {}, [](auto& array) { return bytes_of(array.type); });
}

void check_numbers(const SparseOperation& operation, NumberType type) {
  std::visit(
      [&](const auto& it) {
        double factor = 0;
        if constexpr (requires { it.alpha; }) {
          factor = it.alpha;
        } else {
          factor = it.scale;
        }
        if (!std::isfinite(type == NumberType::fp64 ? factor : static_cast<float>(factor)))
          throw InputError(fmt::format("a factor of {} is not finite in the sums' type", factor));
        if constexpr (requires { it.precision; }) {
          if (type == NumberType::fp64 && it.precision != Precision::strict)
            throw InputError("tf32, fp16 and bf16 need operands of type fp32, and these are fp64");
        }
      },
      operation);
}

bool check_devices(const Runtime& runtime, const std::vector<Described>& arrays) {
  const Described* on_host = nullptr;
  const Described* on_gpu = nullptr;
  for (const Described& array : arrays) {
    if (array.shape.span() > 0) (runtime.is_on_gpu(array.address) ? on_gpu : on_host) = &array;
  }
  if (on_host == nullptr || on_gpu == nullptr) return on_gpu != nullptr;
  throw InputError(
      fmt::format("{} is in a GPU's memory, but {} is in the host's", on_gpu->name, on_host->name));
}

}  // namespace

std::vector<Described> arrays_of(const SparseOperation& operation) {
  return std::visit(ArraysOf{}, operation);
}

Checked check_operation(const Plan& plan, const SparseOperation& operation,
                        const std::vector<Described>& arrays) {
  Runtime& runtime = plan.runtime;
  const Described& typical = typical_of(arrays);
  const Described& output = *std::ranges::find_if(arrays, &Described::is_output);
  Checked checked{typical.type, false};
  runtime.together([&] {
    for (const Described& array : arrays) {
      check_rows(plan, array);
      check_layout(array);
      const bool is_wide =
          !is_dense(array) && array.type == NumberType::fp32 && bytes_of(typical.type) == 2;
      if (array.type != typical.type && !is_wide) {
        throw InputError(fmt::format("{} is {}, but {} is {}", array.name, name_of(array.type),
                                     typical.name, name_of(typical.type)));
      }
      const bool serves_all = !is_dense(array) && !array.is_output && array.shape.heads == 1;
      if (array.shape.heads != output.shape.heads && !serves_all) {
        throw InputError(fmt::format("{} has {} heads, but {} has {}", array.name,
                                     array.shape.heads, output.name, output.shape.heads));
      }
      for (const Described* earlier = arrays.data(); earlier != &array; ++earlier)
        check_pair(*earlier, array);
    }
    check_numbers(operation, typical.type);
    checked.is_on_gpu = check_devices(runtime, arrays);
  });
  if (runtime.ranks() == 1) return checked;

  std::uint64_t digest = operation.index() * 4 + static_cast<std::uint64_t>(typical.type);
  for (const Described& array : arrays) {
    if (!is_dense(array)) continue;
    for (const std::int64_t number : {array.shape.depth, std::int64_t{array.shape.heads},
                                      static_cast<std::int64_t>(array.axis)})
      digest = digest * 0x9e3779b97f4a7c15U + number;
  }
  if (!is_same_on_all_ranks(runtime, static_cast<std::int64_t>(digest >> 2U ^ (digest & 3U))))
    throw InputError("the ranks' operations differ in kind, type, width or number of heads");
  return checked;
}

}  // namespace convoy::sddmm
