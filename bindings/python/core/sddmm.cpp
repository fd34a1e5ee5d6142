#include "convoy/sddmm.hpp"

#include "arrays.hpp"
#include "dlpack.hpp"

namespace convoy::python {
namespace {

/// A product has no answer only if it overflows, for which Python has OverflowError.
void call_product(const std::function<void(Runtime&)>& work) try {
  call(work);
} catch (const NoAnswerError& error) {
  throw std::overflow_error(error.what());
}

using AnyArray = nb::ndarray<nb::ro>;

template <class T>
DenseRows<T> rows_of(const AnyArray& array, const char* name) {
  if (array.ndim() != 2 || array.dtype() != nb::dtype<T>())
    throw InputError(std::string(name) + " must have two axes, and the type of the result");
  const auto rows = static_cast<std::int64_t>(array.shape(0));
  const auto depth = static_cast<std::int64_t>(array.shape(1));
  if (array.size() > 0 &&
      ((depth > 1 && array.stride(1) != 1) || (rows > 1 && array.stride(0) < depth)))
    throw InputError(std::string(name) + "'s rows must be contiguous");
  return {static_cast<const T*>(array.data()), rows, depth,
          rows > 1 && depth > 0 ? array.stride(0) : depth};
}

struct Sampling : Held {
  Sampling(std::int32_t cols, const Array<const std::int64_t>& starts,
           const Array<const std::int32_t>& columns, int planning,
           std::optional<std::int32_t> rows_of_b) {
    call([&](Runtime& runtime) {
      hold(std::make_shared<SampledProduct>(
          runtime, cols, span_of(starts), span_of(columns),
          SamplingOptions{.planning = static_cast<Planning>(planning), .rows_of_b = rows_of_b}));
    });
  }

  template <class T>
  void compute(const AnyArray& a, const AnyArray& b,
               const nb::ndarray<T, nb::ndim<1>, nb::c_contig>& p, const Array<const T>& scale,
               double alpha, int precision) {
    call_product([&](Runtime& runtime) {
      DenseRows<T> a_rows;
      DenseRows<T> b_rows;
      runtime.together([&] {
        wait_for_producer(runtime, a.device_type(), a.device_id());
        wait_for_producer(runtime, b.device_type(), b.device_id());
        wait_for_producer(runtime, p.device_type(), p.device_id());
        a_rows = rows_of<T>(a, "A");
        b_rows = rows_of<T>(b, "B");
      });
      as<SampledProduct>().compute<T>(a_rows, b_rows, {p.data(), p.size()},
                                      {.alpha = static_cast<T>(alpha),
                                       .scale = span_of(scale),
                                       .precision = static_cast<Precision>(precision)});
    });
  }
};

/// Of any array that DLPack or the buffer protocol can hand over.
std::string type_of(const AnyArray& array) {
  return array.dtype() == nb::dtype<float>()    ? "float32"
         : array.dtype() == nb::dtype<double>() ? "float64"
                                                : "";
}

}  // namespace

void bind_sddmm(nb::module_& module) {
  module.def("type_of", type_of);
  // A converted copy of the output would be filled, and then lost.
  const auto output = nb::arg().noconvert();
  nb::class_<Sampling>(module, "Sampling")
      .def(nb::init<std::int32_t, const Array<const std::int64_t>&,
                    const Array<const std::int32_t>&, int, std::optional<std::int32_t>>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("compute_float32", &Sampling::compute<float>, nb::arg(), nb::arg(), output, nb::arg(),
           nb::arg(), nb::arg())
      .def("compute_float64", &Sampling::compute<double>, nb::arg(), nb::arg(), output, nb::arg(),
           nb::arg(), nb::arg());
}

}  // namespace convoy::python
