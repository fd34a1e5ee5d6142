#include "convoy/spgemm.hpp"

#include "arrays.hpp"
#include "convoy/device_product.hpp"
#include "dlpack.hpp"

namespace convoy::python {
namespace {

/// A product has no answer only if it overflows, for which Python has OverflowError.
void call_product(const std::function<void(Runtime&)>& work) try {
  call(work);
} catch (const NoAnswerError& error) {
  throw std::overflow_error(error.what());
}

template <class T>
struct HostProduct : Held {
  HostProduct(const Csr<T>& a, const Csr<T>& b, const std::optional<Csr<T>>& mask,
              bool complement_mask, int semiring, bool is_triple, int result_rows) {
    ProductOptions<T> options{.result_rows = static_cast<ResultRows>(result_rows),
                              .complement_mask = complement_mask,
                              .semiring = static_cast<Semiring>(semiring)};
    if (mask) options.mask = view_of(*mask);
    call_product([&](Runtime& runtime) {
      hold(std::make_shared<SparseProduct<T>>(
          is_triple ? SparseProduct<T>::triple(runtime, view_of(a), view_of(b), options.result_rows)
                    : SparseProduct<T>(runtime, view_of(a), view_of(b), options)));
    });
  }

  void refill(const Csr<T>& a, const Csr<T>& b) {
    call_product([&](Runtime&) { as<SparseProduct<T>>().refill(view_of(a), view_of(b)); });
  }

  /// A copy, or with `ends` the result itself, after which no other call may come.
  nb::tuple result(bool ends) {
    CsrMatrix<T> c;
    call([&](Runtime&) {
      auto& product = as<SparseProduct<T>>();
      c = ends ? std::move(product).result() : CsrMatrix<T>(product.result());
    });
    return nb::make_tuple(c.rows, c.cols, to_numpy(std::move(c.row_starts)),
                          to_numpy(std::move(c.columns)), to_numpy(std::move(c.values)));
  }
};

/// On any device. The caller keeps its memory alive.
template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig>;
using DevicePattern =
    std::tuple<std::int32_t, std::int32_t, Vector<const std::int64_t>, Vector<const std::int32_t>>;

/// Waits for its owner's work on it.
template <class T>
std::span<T> when_ready(const Runtime& runtime, const Vector<T>& array) {
  wait_for_producer(runtime, array.device_type(), array.device_id());
  return {array.data(), array.size()};
}

PatternView when_ready(const Runtime& runtime, const DevicePattern& pattern) {
  const auto& [rows, cols, starts, columns] = pattern;
  return {rows, cols, when_ready(runtime, starts), when_ready(runtime, columns)};
}

template <class T>
struct ArrayProduct : Held {
  ArrayProduct(const DevicePattern& a, const Vector<const T>& a_values, const DevicePattern& b,
               const Vector<const T>& b_values, const Vector<std::int64_t>& row_starts,
               const std::optional<DevicePattern>& mask, bool complement_mask, int semiring) {
    call([&](Runtime& runtime) {
      const auto view = [&](const DevicePattern& given, const Vector<const T>& values) {
        const auto [rows, cols, starts, columns] = when_ready(runtime, given);
        return CsrView<T>(rows, cols, starts, columns, when_ready(runtime, values));
      };
      DeviceProductOptions options{{}, complement_mask, static_cast<Semiring>(semiring)};
      if (mask) options.mask = when_ready(runtime, *mask);
      const auto product = std::make_shared<DeviceProduct<T>>(
          runtime, view(a, a_values), view(b, b_values), when_ready(runtime, row_starts), options);
      entries = product->entries();
      hold(product);
    });
  }

  void fill(const Vector<std::int32_t>& columns, const Vector<T>& values) {
    call([&](Runtime& runtime) {
      as<DeviceProduct<T>>().fill(when_ready(runtime, columns), when_ready(runtime, values));
    });
  }

  void refill(const Vector<const T>& a, const Vector<const T>& b, const Vector<T>& values) {
    call([&](Runtime& runtime) {
      as<DeviceProduct<T>>().refill(when_ready(runtime, a), when_ready(runtime, b),
                                    when_ready(runtime, values));
    });
  }

  std::int64_t entries = 0;
};

/// NumPy's name for its type, or none, and whether it is a vector without gaps.
std::tuple<std::string, bool> describe(const nb::ndarray<nb::ro>& array) {
  const std::array kinds{"int", "uint", "float", "", "bfloat", "complex", "bool"};
  const nb::dlpack::dtype type = array.dtype();
  return {type.code < kinds.size() ? kinds.at(type.code) + std::to_string(type.bits) : "",
          array.ndim() == 1 && (array.size() < 2 || array.stride(0) == 1)};
}

template <class T>
void bind_products(nb::module_& module, const std::string& type) {
  const auto given = nb::arg();
  nb::class_<HostProduct<T>>(module, ("HostProduct_" + type).c_str())
      .def(nb::init<const Csr<T>&, const Csr<T>&, const std::optional<Csr<T>>&, bool, int, bool,
                    int>(),
           given, given, nb::arg().none(), given, given, given, given)
      .def("refill", &HostProduct<T>::refill)
      .def("result", &HostProduct<T>::result);
  // A converted copy would be gone before the product had done with it.
  const auto exact = nb::arg().noconvert();
  nb::class_<ArrayProduct<T>>(module, ("ArrayProduct_" + type).c_str())
      .def(nb::init<const DevicePattern&, const Vector<const T>&, const DevicePattern&,
                    const Vector<const T>&, const Vector<std::int64_t>&,
                    const std::optional<DevicePattern>&, bool, int>(),
           exact, exact, exact, exact, exact, nb::arg().noconvert().none(), given, given)
      .def_ro("entries", &ArrayProduct<T>::entries)
      .def("fill", &ArrayProduct<T>::fill, exact, exact)
      .def("refill", &ArrayProduct<T>::refill, exact, exact, exact);
}

}  // namespace

void bind_spgemm(nb::module_& module) {
  bind_products<float>(module, "float32");
  bind_products<double>(module, "float64");
  bind_products<std::complex<float>>(module, "complex64");
  bind_products<std::complex<double>>(module, "complex128");
  module.def("describe_vector", describe);
}

}  // namespace convoy::python
