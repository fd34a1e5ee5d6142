#include "arrays.hpp"
#include "convoy/over_ranks.hpp"
#include "convoy/solver.hpp"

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
  module.def("of_each_rank", numbers_of_ranks).def("together", share_refusal, nb::arg().none());
}

}  // namespace convoy::python
