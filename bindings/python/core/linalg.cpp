#include <variant>

#include "compressed.hpp"
#include "convoy/over_ranks.hpp"
#include "convoy/solver.hpp"

namespace convoy::python {
namespace {

/// A factorization with more flops than this can be interrupted.
constexpr double max_brief_flops = 1e9;

using Unknowns = Array<const std::int32_t>;
/// The fields of SolverOptions, as _solver_terms.options_of gives them.
using Settings = std::tuple<int, int, Unknowns, bool, Unknowns, std::optional<double>,
                            std::optional<double>, bool, bool, int, bool>;
using Report = std::tuple<double, double, int>;
using Writable = nb::ndarray<nb::c_contig>;

SolverOptions options_of(const Settings& settings) {
  const auto& [method, ordering, order, is_single, schur_unknowns, max_backward_error,
               max_relative_residual, allow_singular, takes_row_blocks, storage, checks] = settings;
  const auto listed = [](const Unknowns& list) {
    return std::vector(list.data(), list.data() + list.size());
  };
  return {.method = static_cast<Method>(method),
          .ordering = static_cast<Ordering>(ordering),
          .order = listed(order),
          .single_precision_factors = is_single,
          .schur_unknowns = listed(schur_unknowns),
          .max_backward_error = max_backward_error,
          .max_relative_residual = max_relative_residual,
          .allow_singular = allow_singular,
          .takes_row_blocks = takes_row_blocks,
          .storage = static_cast<Storage>(storage),
          .checks_solutions = checks};
}

Report fields_of(const SolveReport& report) {
  return {report.backward_error, report.relative_residual, report.refinement_steps};
}

nb::dict fields_of(const FactorSummary& summary) {
  nb::dict fields;
  fields["method"] = static_cast<int>(summary.method);
  fields["ordering"] = static_cast<int>(summary.ordering);
  fields["single_precision_factors"] = summary.single_precision_factors;
  fields["has_inertia"] = summary.has_inertia;
  fields["was_triangle"] = summary.was_triangle;
  fields["fronts"] = summary.fronts;
  fields["nonzeros"] = summary.nonzeros;
  fields["flops"] = summary.flops;
  fields["memory_bytes"] = summary.memory_bytes;
  fields["gpu_memory_bytes"] = summary.gpu_memory_bytes;
  fields["own_nonzeros"] = summary.own_nonzeros;
  fields["own_flops"] = summary.own_flops;
  fields["raised_pivots"] = summary.raised_pivots;
  fields["delayed_pivots"] = summary.delayed_pivots;
  fields["fallbacks"] = summary.fallbacks;
  fields["holds_whole_matrix"] = summary.holds_whole_matrix;
  return fields;
}

template <template <class> class Of>
using OfAnyType =
    std::variant<Of<float>, Of<double>, Of<std::complex<float>>, Of<std::complex<double>>>;

/// For the type of those values.
template <class Variant, std::size_t Index = 0>
std::shared_ptr<Variant> make_for(const AnyVector& values, Runtime& runtime,
                                  const SolverOptions& options) {
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (values.dtype() != nb::dtype<typename std::variant_alternative_t<Index, Variant>::Number>())
      return make_for<Variant, Index + 1>(values, runtime, options);
  }
  return std::make_shared<Variant>(std::in_place_index<Index>, runtime, options);
}

template <class T>
struct TypedSolver : SparseSolver<T> {
  using Number = T;
  using SparseSolver<T>::SparseSolver;

  RowReader<T> reader;
};

class Solver : Held {
 public:
  Solver(const Compressed& matrix, const Settings& settings, bool factorizes)
      : options_(options_of(settings)), is_factorized_(factorizes) {
    call([&](Runtime& runtime) {
      const auto fresh = make_for<Typed>(std::get<4>(matrix), runtime, options_);
      std::visit([&](auto& typed) { prepare(typed, typed.reader.read(runtime, matrix)); }, *fresh);
      hold(fresh);
    });
  }

  void factorize(const Compressed& matrix) {
    with(is_brief_, [&](Runtime& runtime, auto& typed) {
      is_changing_ = true;
      const std::unique_ptr<bool, void (*)(bool*)> reset(&is_changing_,
                                                         [](bool* flag) { *flag = false; });
      is_factorized_ = true;
      typed.factorize(typed.reader.read(runtime, matrix));
    });
  }

  /// Replaces the right-hand sides, which are the rows of `x`, with the solutions.
  Report solve(const Writable& x, int transpose) {
    SolveReport report;
    with(false, [&]<class T>(Runtime& runtime, TypedSolver<T>& typed) {
      const std::span<T> vectors = elements_of<T>(runtime, x);
      report = typed.solve(vectors, vectors, static_cast<Transpose>(transpose));
    });
    return fields_of(report);
  }

  /// The same for NumPy's vector of the solver's type. Python's buffers cost less than DLPack.
  Report solve_vector(nb::handle x, int transpose) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(x.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer, PyBuffer_Release);
    SolveReport report;
    with(is_brief_, [&]<class T>(Runtime&, TypedSolver<T>& typed) {
      const std::span vector(static_cast<T*>(buffer.buf), buffer.len / sizeof(T));
      report = typed.solve(vector, vector, static_cast<Transpose>(transpose));
    });
    return fields_of(report);
  }

  Report solve_sparse(const Compressed& b, const Writable& x, int transpose) {
    SolveReport report;
    with(false, [&]<class T>(Runtime& runtime, TypedSolver<T>& typed) {
      report = typed.solve_sparse(RowReader<T>().read(runtime, b), elements_of<T>(runtime, x),
                                  static_cast<Transpose>(transpose));
    });
    return fields_of(report);
  }

  /// Asks without the GIL, and converts the answer with it.
  template <class Question, class Convert>
  nb::object ask(Question question, Convert convert) {
    std::function<nb::object()> answer;
    with(false, [&](Runtime&, auto& typed) {
      answer = [found = question(typed), convert]() mutable { return convert(std::move(found)); };
    });
    return answer();
  }

  bool is_factorized() const { return is_factorized_; }

 private:
  using Typed = OfAnyType<TypedSolver>;

  template <class T>
  void prepare(TypedSolver<T>& typed, CsrView<T> matrix) {
    typed.analyze(matrix);
    if (is_factorized_) typed.factorize(matrix);
    is_brief_ = typed.summary().flops <= max_brief_flops;
  }

  template <class Work>
  void with(bool is_brief, Work work) {
    (is_brief ? call_briefly : call)([this, &work](Runtime& runtime) {
      if (const Typed* const parents = stranded<Typed>()) start_again(runtime, *parents);
      std::visit([&](auto& typed) { work(runtime, typed); }, as<Typed>());
    });
  }

  void start_again(Runtime& runtime, const Typed& parents) {
    if (is_changing_) throw Error("this process was forked while the matrix was being replaced");
    std::visit(
        [&]<class T>(const TypedSolver<T>& old) {
          const auto fresh =
              std::make_shared<Typed>(std::in_place_type<TypedSolver<T>>, runtime, options_);
          prepare<T>(std::get<TypedSolver<T>>(*fresh), old.matrix());
          hold(fresh);
        },
        parents);
  }

  SolverOptions options_;
  bool is_factorized_;
  bool is_changing_ = false;
  bool is_brief_ = false;
};

template <class T>
struct TypedBatch : BatchSolver<T> {
  using Number = T;
  using BatchSolver<T>::BatchSolver;
};

/// Each matrix's rows, columns and entries; and all their indptr, indices and data, end to end.
using Matrices = std::tuple<nb::ndarray<const std::int64_t, nb::shape<-1, 3>, nb::c_contig>,
                            Array<const std::int64_t>, Array<const std::int32_t>, AnyVector>;

template <class T>
std::vector<CsrView<T>> views_of(const Runtime& runtime, const Matrices& matrices) {
  const auto& [sizes, all_starts, all_columns, all_values] = matrices;
  std::span starts = span_of(all_starts);
  std::span columns = span_of(all_columns);
  std::span values = elements_of<const T>(runtime, all_values);
  const auto take = [](auto& rest, std::size_t count) {
    if (count > rest.size()) throw InputError("a matrix's arrays are too short for it");
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  std::vector<CsrView<T>> views;
  views.reserve(sizes.shape(0));
  for (std::size_t at = 0; at < sizes.shape(0); ++at) {
    views.emplace_back(sizes(at, 0), sizes(at, 1), take(starts, sizes(at, 0) + 1),
                       take(columns, sizes(at, 2)), take(values, sizes(at, 2)));
  }
  return views;
}

class Batch : Held {
 public:
  Batch(const Matrices& matrices, const Settings& settings) {
    const SolverOptions options = options_of(settings);
    call([&](Runtime& runtime) {
      const auto fresh = make_for<Typed>(std::get<3>(matrices), runtime, options);
      std::visit([&]<class T>(TypedBatch<T>& one) { one.analyze(views_of<T>(runtime, matrices)); },
                 *fresh);
      hold(fresh);
    });
  }

  void factorize(const Matrices& matrices) {
    with([&]<class T>(Runtime& runtime, TypedBatch<T>& typed) {
      typed.factorize(views_of<T>(runtime, matrices));
    });
  }

  std::vector<std::optional<Report>> solve(const Writable& x) {
    std::vector<std::optional<Report>> reports;
    with([&]<class T>(Runtime& runtime, TypedBatch<T>& typed) {
      const std::span<T> vectors = elements_of<T>(runtime, x);
      for (const std::optional<SolveReport>& report : typed.solve(vectors, vectors))
        reports.push_back(report ? std::optional(fields_of(*report)) : std::nullopt);
    });
    return reports;
  }

  nb::dict summary() {
    FactorSummary found;
    with([&](Runtime&, auto& typed) { found = typed.summary(); });
    return fields_of(found);
  }

  bool is_lost() {
    bool found = false;
    call_briefly([&](Runtime&) { found = stranded<Typed>() != nullptr; });
    return found;
  }

 private:
  using Typed = OfAnyType<TypedBatch>;

  template <class Work>
  void with(Work work) {
    call([&](Runtime& runtime) {
      std::visit([&](auto& typed) { work(runtime, typed); }, as<Typed>());
    });
  }
};

void bind_solver(nb::module_& module) {
  // A converted copy would take the solution with it.
  const auto exact = nb::arg().noconvert();
  nb::class_<Solver> solver(module, "Solver");
  solver.def(nb::init<const Compressed&, const Settings&, bool>())
      .def("factorize", &Solver::factorize)
      .def("solve", &Solver::solve, exact, nb::arg())
      .def("solve_vector", &Solver::solve_vector)
      .def("solve_sparse", &Solver::solve_sparse, nb::arg(), exact, nb::arg())
      .def("is_factorized", &Solver::is_factorized);
  const auto def = [&](const char* name, auto question, auto convert) {
    solver.def(name, [=](Solver& own) { return own.ask(question, convert); });
  };
  const auto number = [](auto value) { return nb::cast(value); };
  const auto vector = [](auto values) { return to_numpy(std::move(values)); };
  def("is_singular", [](auto& own) { return own.is_singular(); }, number);
  def("rank", [](auto& own) { return own.rank(); }, number);
  def("condition_estimate", [](auto& own) { return own.condition_estimate(); }, number);
  def("schur_complement", [](auto& own) { return own.schur_complement(); }, vector);
  def(
      "summary", [](auto& own) { return own.summary(); },
      [](const FactorSummary& summary) { return fields_of(summary); });
  def(
      "inertia", [](auto& own) { return own.inertia(); },
      [](Inertia found) { return nb::make_tuple(found.positive, found.negative, found.zero); });
  def(
      "log_determinant", [](auto& own) { return own.log_determinant(); },
      [](auto found) { return nb::make_tuple(found.sign, found.log_magnitude); });
  def(
      "matrix", [](auto& own) { return own.matrix(); },
      [](auto a) {
        return nb::make_tuple(a.rows, a.cols, to_numpy(std::move(a.row_starts)),
                              to_numpy(std::move(a.columns)), to_numpy(std::move(a.values)));
      });
  solver.def("null_space", [=](Solver& own, int transpose) {
    return own.ask([=](auto& typed) { return typed.null_space(static_cast<Transpose>(transpose)); },
                   vector);
  });

  nb::class_<Batch>(module, "BatchSolver")
      .def(nb::init<const Matrices&, const Settings&>())
      .def("factorize", &Batch::factorize)
      .def("solve", &Batch::solve, exact)
      .def("summary", &Batch::summary)
      .def("is_lost", &Batch::is_lost);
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
  bind_solver(module);
  module.def("of_each_rank", numbers_of_ranks).def("together", share_refusal, nb::arg().none());
}

}  // namespace convoy::python
