#include "convoy/sparse_plan.hpp"

#include "arrays.hpp"
#include "dlpack.hpp"

namespace convoy::python {
namespace {

using In = nb::ndarray<nb::ro>;
using Out = nb::ndarray<>;

NumberType type_of(nb::dlpack::dtype type, const std::string& name) {
  using Code = nb::dlpack::dtype_code;
  const auto is = [&](Code code, std::uint8_t bits) {
    return type == nb::dlpack::dtype{static_cast<std::uint8_t>(code), bits, 1};
  };
  if (is(Code::Float, 32)) return NumberType::fp32;
  if (is(Code::Float, 64)) return NumberType::fp64;
  if (is(Code::Float, 16)) return NumberType::fp16;
  if (is(Code::Bfloat, 16)) return NumberType::bf16;
  throw InputError(name + " must hold float64, float32, float16 or bfloat16");
}

/// Describes one operation's arrays to the library, once their owners' work on them is done.
class Operands {
 public:
  Operands(const Runtime& runtime, Stream stream) : runtime_(runtime), stream_(stream) {}

  /// Of rows x depth, or of rows x heads x depth.
  template <class Given>
  auto dense(const Given& array, const std::string& name) {
    if (array.ndim() != 2 && array.ndim() != 3)
      throw InputError(name + " must have two axes or three, not " + std::to_string(array.ndim()));
    const std::size_t last = array.ndim() - 1;
    if (stride(array, last, 1) != 1) throw InputError(name + "'s rows must be contiguous");
    const std::int64_t depth = size(array, last);
    const int heads = last == 2 ? static_cast<int>(size(array, 1)) : 1;
    DenseArray<Void<Given>> dense{numbers(array, name), size(array, 0), depth, heads,
                                  stride(array, 0, heads * depth)};
    if (heads > 1) dense.head_stride = stride(array, 1, depth);
    return dense;
  }

  /// Of entries, or of entries x heads.
  template <class Given>
  auto entries(const Given& array, const std::string& name) {
    if (array.ndim() != 1 && array.ndim() != 2)
      throw InputError(name + " must have one axis or two, not " + std::to_string(array.ndim()));
    const int heads = array.ndim() == 2 ? static_cast<int>(size(array, 1)) : 1;
    EntryArray<Void<Given>> entries{numbers(array, name), size(array, 0), heads,
                                    stride(array, 0, heads)};
    if (heads > 1) entries.head_stride = stride(array, 1, 1);
    return entries;
  }

  template <class Given>
  auto entries(const std::optional<Given>& array, const std::string& name) {
    return array ? std::optional(entries(*array, name)) : std::nullopt;
  }

 private:
  template <class Given>
  using Void = std::conditional_t<std::is_same_v<Given, In>, const void, void>;

  static std::int64_t size(const auto& array, std::size_t axis) {
    return static_cast<std::int64_t>(array.shape(axis));
  }

  /// Producers say anything of a stride that is never taken.
  static std::int64_t stride(const auto& array, std::size_t axis, std::int64_t if_unused) {
    return array.size() > 0 && array.shape(axis) > 1 ? array.stride(axis) : if_unused;
  }

  template <class Given>
  Numbers<Void<Given>> numbers(const Given& array, const std::string& name) {
    const std::pair device(array.device_type(), array.device_id());
    if (device != awaited_) wait_for_producer(runtime_, device.first, device.second, stream_);
    awaited_ = device;
    return {array.data(), type_of(array.dtype(), name)};
  }

  const Runtime& runtime_;
  Stream stream_;
  std::optional<std::pair<int, int>> awaited_;
};

struct Plan : Held {
  Plan(std::int32_t cols, const Array<const std::int64_t>& starts,
       const Array<const std::int32_t>& columns, int planning,
       std::optional<std::int32_t> rows_of_b) {
    call([&](Runtime& runtime) {
      hold(std::make_shared<SparsePlan>(
          runtime, cols, span_of(starts), span_of(columns),
          SamplingOptions{.planning = static_cast<Planning>(planning), .rows_of_b = rows_of_b}));
    });
  }

  Plan(std::int32_t rows, std::int32_t cols, const Array<const std::int32_t>& row_of,
       const Array<const std::int32_t>& column_of, int planning) {
    call([&](Runtime& runtime) {
      hold(std::make_shared<SparsePlan>(
          runtime, EntryList{rows, cols, span_of(row_of), span_of(column_of)},
          SamplingOptions{.planning = static_cast<Planning>(planning)}));
    });
  }

  void sample(Stream stream, const In& a, const In& b, const Out& p, double alpha) const {
    run(stream, [&](Operands& of) {
      return Sample{of.dense(a, "A"), of.dense(b, "B"), of.entries(p, "the result"), alpha};
    });
  }

  void multiply(Stream stream, const std::optional<In>& values, const In& b, const Out& c,
                bool is_transposed, double alpha) const {
    run(stream, [&](Operands& of) {
      return Multiply{of.entries(values, "the values"), of.dense(b, "B"), of.dense(c, "the result"),
                      is_transposed, alpha};
    });
  }

  void softmax(Stream stream, const In& scores, const Out& weights, double scale) const {
    run(stream, [&](Operands& of) {
      return Softmax{of.entries(scores, "the scores"), of.entries(weights, "the result"), scale};
    });
  }

  void softmax_gradient(Stream stream, const In& weights, const In& by_weights,
                        const Out& by_scores, double scale) const {
    run(stream, [&](Operands& of) {
      return SoftmaxGradient{of.entries(weights, "the weights"),
                             of.entries(by_weights, "the gradient"),
                             of.entries(by_scores, "the result"), scale};
    });
  }

  void attention(Stream stream, const In& q, const In& k, const In& v, const Out& output,
                 const std::optional<Out>& weights, double scale) const {
    run(stream, [&](Operands& of) {
      return Attention{of.dense(q, "Q"),
                       of.dense(k, "K"),
                       of.dense(v, "V"),
                       of.dense(output, "the result"),
                       scale,
                       of.entries(weights, "the weights")};
    });
  }

  void attention_gradient(Stream stream, const In& q, const In& k, const In& v, const In& weights,
                          const In& by_output, const Out& by_q, const Out& by_k, const Out& by_v,
                          double scale) const {
    run(stream, [&](Operands& of) {
      return AttentionGradient{of.dense(q, "Q"),
                               of.dense(k, "K"),
                               of.dense(v, "V"),
                               of.entries(weights, "the weights"),
                               of.dense(by_output, "the gradient"),
                               of.dense(by_q, "Q's gradient"),
                               of.dense(by_k, "K's gradient"),
                               of.dense(by_v, "V's gradient"),
                               scale};
    });
  }

 private:
  void run(Stream stream, const std::function<SparseOperation(Operands&)>& describe) const {
    call([&](Runtime& runtime) {
      std::optional<SparseOperation> operation;
      runtime.together([&] {
        Operands operands(runtime, stream);
        operation = describe(operands);
      });
      as<SparsePlan>().run(*operation);
    });
  }
};

}  // namespace

void bind_sparse_plan(nb::module_& module) {
  const nb::arg any;
  const auto optional = nb::arg().none();
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<std::int32_t, const Array<const std::int64_t>&,
                    const Array<const std::int32_t>&, int, std::optional<std::int32_t>>(),
           any, any, any, any, optional)
      .def(nb::init<std::int32_t, std::int32_t, const Array<const std::int32_t>&,
                    const Array<const std::int32_t>&, int>())
      .def("sample", &Plan::sample)
      .def("multiply", &Plan::multiply, any, optional, any, any, any, any)
      .def("softmax", &Plan::softmax)
      .def("softmax_gradient", &Plan::softmax_gradient)
      .def("attention", &Plan::attention, any, any, any, any, any, optional, any)
      .def("attention_gradient", &Plan::attention_gradient);
}

}  // namespace convoy::python
