#include "arrays.hpp"
#include "convoy/over_ranks.hpp"
#include "convoy/sddmm.hpp"
#include "convoy/solver.hpp"
#include "dlpack.hpp"

namespace convoy::python {
namespace {

template <class T>
struct Solver : Held {
  Solver(const Csr<T>& matrix, int method, int ordering, bool is_single, bool allow_singular,
         bool takes_row_blocks, std::optional<double> max_backward_error,
         std::optional<double> max_relative_residual) {
    call([&](Runtime& runtime) {
      const auto solver = std::make_shared<SparseSolver<T>>(
          runtime, SolverOptions{.method = static_cast<Method>(method),
                                 .ordering = static_cast<Ordering>(ordering),
                                 .single_precision_factors = is_single,
                                 .max_backward_error = max_backward_error,
                                 .max_relative_residual = max_relative_residual,
                                 .allow_singular = allow_singular,
                                 .takes_row_blocks = takes_row_blocks});
      solver->analyze(view_of(matrix));
      solver->factorize(view_of(matrix));
      hold(solver);
    });
  }

  template <class Ask>
  auto ask(Ask question) {
    decltype(question(as<SparseSolver<T>>())) answer{};
    call([&](Runtime&) { answer = question(as<SparseSolver<T>>()); });
    return answer;
  }
};

template <class T>
void bind_solver(nb::module_& module, const std::string& type) {
  using Own = Solver<T>;
  nb::class_<Own>(module, ("Solver_" + type).c_str())
      .def(nb::init<const Csr<T>&, int, int, bool, bool, bool, std::optional<double>,
                    std::optional<double>>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none())
      .def("factorize",
           [](Own& own, const Csr<T>& matrix) {
             call([&](Runtime&) { own.template as<SparseSolver<T>>().factorize(view_of(matrix)); });
           })
      .def("solve",
           [](Own& own, const Array<const T>& b, const Array<T>& x, int transpose) {
             return own.ask([&](auto& solver) {
               return solver.solve(span_of(b), span_of(x), static_cast<Transpose>(transpose))
                   .backward_error;
             });
           })
      .def("inertia",
           [](Own& own) {
             const Inertia inertia = own.ask([](auto& solver) { return solver.inertia(); });
             return std::tuple(inertia.positive, inertia.negative, inertia.zero);
           })
      .def("log_determinant",
           [](Own& own) {
             const auto [sign, log_magnitude] =
                 own.ask([](auto& solver) { return solver.log_determinant(); });
             return std::tuple(sign, log_magnitude);
           })
      .def("condition_estimate",
           [](Own& own) {
             return own.ask([](auto& solver) { return solver.condition_estimate(); });
           })
      .def("summary", [](Own& own) {
        const FactorSummary summary = own.ask([](auto& solver) { return solver.summary(); });
        return std::tuple(static_cast<int>(summary.method), summary.nonzeros);
      });
}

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

std::vector<std::int64_t> numbers_of_ranks(std::int64_t own) {
  std::vector<std::int64_t> all;
  call([&](Runtime& runtime) { all = of_each_rank(runtime, own); });
  return all;
}

void share_refusal(const std::optional<std::string>& message) {
  call([&](Runtime& runtime) {
    runtime.together([&] {
      if (message) throw InputError(*message);
    });
  });
}

}  // namespace

void bind_linalg(nb::module_& module) {
  bind_solver<float>(module, "float32");
  bind_solver<double>(module, "float64");
  bind_solver<std::complex<float>>(module, "complex64");
  bind_solver<std::complex<double>>(module, "complex128");
  module.def("type_of", type_of);
  module.def("of_each_rank", numbers_of_ranks).def("together", share_refusal, nb::arg().none());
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
