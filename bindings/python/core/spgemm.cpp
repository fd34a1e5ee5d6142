#include "convoy/spgemm.hpp"

#include "arrays.hpp"

namespace convoy::python {
namespace {

/// A product has no answer only if it overflows, for which Python has OverflowError.
void call_product(const std::function<void(Runtime&)>& work) try {
  call(work);
} catch (const NoAnswerError& error) {
  throw std::overflow_error(error.what());
}

template <class T>
nb::tuple multiply(const Csr<T>& a, const Csr<T>& b, const std::optional<Csr<T>>& mask,
                   bool is_triple, int result_rows) {
  CsrMatrix<T> c;
  call_product([&](Runtime& runtime) {
    ProductOptions<T> options{.result_rows = static_cast<ResultRows>(result_rows)};
    if (mask) options.mask = view_of(*mask);
    c = (is_triple ? SparseProduct<T>::triple(runtime, view_of(a), view_of(b), options.result_rows)
                   : SparseProduct<T>(runtime, view_of(a), view_of(b), options))
            .result();
  });
  return nb::make_tuple(c.rows, c.cols, to_numpy(std::move(c.row_starts)),
                        to_numpy(std::move(c.columns)), to_numpy(std::move(c.values)));
}

}  // namespace

void bind_spgemm(nb::module_& module) {
  module.def("multiply_float32", multiply<float>, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("multiply_float64", multiply<double>, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg(), nb::arg());
}

}  // namespace convoy::python
