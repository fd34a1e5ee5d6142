#include "convoy/solver.hpp"

#include <algorithm>
#include <variant>

#include "calls.hpp"
#include "convoy/over_ranks.hpp"
#include "matrix.hpp"

using namespace convoy;
using namespace convoy::c;

struct convoy_solver {
  /// In the order of the value types' constants.
  using Typed = std::variant<SparseSolver<double>, SparseSolver<float>,
                             SparseSolver<std::complex<double>>, SparseSolver<std::complex<float>>>;

  std::shared_ptr<Runtime> runtime;
  SolverOptions options;
  std::optional<Typed> analyzed = {};
  std::int64_t rows = 0;

  Typed& typed() {
    if (!analyzed) throw UsageError("this call needs a matrix to have been factorized first");
    return *analyzed;
  }

  SolverOptions& open_options() {
    if (analyzed) throw UsageError("a solver's options must be set before its first matrix");
    return options;
  }

  template <int Type = 0>
  Typed make(int type, const SolverOptions& chosen) const {
    if constexpr (Type + 1 < std::variant_size_v<Typed>) {
      if (type != Type) return make<Type + 1>(type, chosen);
    }
    return Typed(std::in_place_index<Type>, *runtime, chosen);
  }

  bool has_blocks() const { return options.takes_row_blocks && runtime->ranks() > 1; }

  /// A fault in one rank's own arguments must end the call on all.
  void check(const std::function<void()>& work) const {
    has_blocks() ? runtime->together(work) : work();
  }

  template <class T>
  std::unique_ptr<Imported<T>> imported(const convoy_matrix* a, int type, Storage storage) const {
    std::unique_ptr<Imported<T>> matrix;
    check([&] {
      convoy_matrix given = required(a, "the matrix");
      if (has_blocks()) {
        if (given.format.layout != CONVOY_CSR) throw UsageError("a block of rows must be in CSR");
        if (given.format.storage != static_cast<int>(storage))
          throw UsageError(
              "a block of rows must have the same storage on all ranks and in all calls");
        given.format.storage = CONVOY_GENERAL;  // Only the solver can reach the other blocks.
      }
      matrix = std::make_unique<Imported<T>>(&given, type);
    });
    return matrix;
  }

  void analyze(const convoy_matrix* a) {
    int type = 0;
    int storage = CONVOY_GENERAL;
    check([&] {
      type = constant(required(a, "the matrix").format.value_type, 4, "the value type");
      storage = constant(a->format.storage, 3, "the storage");
    });
    SolverOptions chosen = options;
    if (has_blocks())
      chosen.storage = static_cast<Storage>(reduce_over_ranks(*runtime, storage, Reduction::max));
    Typed fresh = make(type, chosen);
    std::visit(
        [&]<class T>(SparseSolver<T>& solver) {
          solver.analyze(imported<T>(a, type, chosen.storage)->view());
        },
        fresh);
    analyzed = std::move(fresh);
    options.storage = chosen.storage;
    rows = a->rows;
  }
};

namespace {

Transpose transposition(int given) {
  return static_cast<Transpose>(constant(given, 3, "the transposition"));
}

}  // namespace

int convoy_solver_create(convoy_runtime* runtime, int method, convoy_solver** solver) {
  return status_of([&] {
    required(solver, "the place for the solver") = nullptr;
    *solver = new convoy_solver{required(runtime, "the runtime").shared,
                                {.method = static_cast<Method>(constant(method, 4, "the method"))}};
  });
}

int convoy_solver_allow_singular(convoy_solver* solver, int is_allowed) {
  return status_of(
      [&] { required(solver, "the solver").open_options().allow_singular = is_allowed != 0; });
}

int convoy_solver_take_row_blocks(convoy_solver* solver, int takes_them) {
  return status_of(
      [&] { required(solver, "the solver").open_options().takes_row_blocks = takes_them != 0; });
}

int convoy_solver_set_limits(convoy_solver* solver, double max_backward_error,
                             double max_relative_residual) {
  return status_of([&] {
    SolverOptions& options = required(solver, "the solver").open_options();
    if (!(max_backward_error >= 0 && max_relative_residual >= 0))
      throw UsageError("a limit must be positive, or 0 for its default");
    const auto given = [](double limit) { return limit > 0 ? std::optional(limit) : std::nullopt; };
    options.max_backward_error = given(max_backward_error);
    options.max_relative_residual = given(max_relative_residual);
  });
}

int convoy_solver_analyze(convoy_solver* solver, const convoy_matrix* a) {
  return status_of([&] { required(solver, "the solver").analyze(a); });
}

int convoy_solver_factorize(convoy_solver* solver, const convoy_matrix* a) {
  return status_of([&] {
    if (!required(solver, "the solver").analyzed) solver->analyze(a);
    const auto type = static_cast<int>(solver->typed().index());
    std::visit(
        [&]<class T>(SparseSolver<T>& typed) {
          typed.factorize(solver->imported<T>(a, type, solver->options.storage)->view());
        },
        solver->typed());
  });
}

int convoy_solver_solve(convoy_solver* solver, int transpose, int64_t count, const void* b, void* x,
                        double* backward_error) {
  return status_of([&] {
    convoy_solver::Typed& any = required(solver, "the solver").typed();
    solver->check([&] {
      if (count < 0 || count > INT32_MAX)
        throw UsageError("there cannot be " + std::to_string(count) + " right-hand sides");
      if (count * solver->rows > 0 && (b == nullptr || x == nullptr))
        throw UsageError("b or x is null");
    });
    const auto size = static_cast<std::size_t>(count * solver->rows);
    const SolveReport report = std::visit(
        [&]<class T>(SparseSolver<T>& typed) {
          return typed.solve({static_cast<const T*>(b), size}, {static_cast<T*>(x), size},
                             transposition(transpose));
        },
        any);
    if (backward_error != nullptr) *backward_error = report.backward_error;
  });
}

int convoy_solver_solve_sparse(convoy_solver* solver, int transpose, const convoy_matrix* b,
                               void* x, double* backward_error) {
  return status_of([&] {
    convoy_solver::Typed& any = required(solver, "the solver").typed();
    const auto solve = [&]<class T>(SparseSolver<T>& typed) {
      std::optional<Imported<T>> sides;
      solver->check([&] {
        // The solver takes each right-hand side as a row.
        convoy_matrix turned = required(b, "b");
        if (turned.format.storage != CONVOY_GENERAL) throw UsageError("b cannot be a triangle");
        std::swap(turned.rows, turned.cols);
        turned.format.layout = 1 - constant(turned.format.layout, 2, "the layout");
        sides.emplace(&turned, static_cast<int>(any.index()));
        if (b->rows * b->cols > 0 && x == nullptr) throw UsageError("x is null");
      });
      return typed.solve_sparse(sides->view(),
                                {static_cast<T*>(x), static_cast<std::size_t>(b->rows * b->cols)},
                                transposition(transpose));
    };
    const SolveReport report = std::visit(solve, any);
    if (backward_error != nullptr) *backward_error = report.backward_error;
  });
}

int convoy_solver_size(convoy_solver* solver, int64_t* entries, int64_t* peak_bytes) {
  return status_of([&] {
    const FactorSummary summary = std::visit([](auto& typed) { return typed.summary(); },
                                             required(solver, "the solver").typed());
    if (entries != nullptr) *entries = summary.nonzeros;
    if (peak_bytes != nullptr) *peak_bytes = summary.memory_bytes;
  });
}

int convoy_solver_is_singular(convoy_solver* solver, int* is_singular) {
  return status_of([&] {
    required(is_singular, "the place for the answer") =
        std::visit([](auto& typed) { return typed.is_singular() ? 1 : 0; },
                   required(solver, "the solver").typed());
  });
}

int convoy_solver_rank(convoy_solver* solver, int64_t* rank) {
  return status_of([&] {
    required(rank, "the place for the rank") = std::visit([](auto& typed) { return typed.rank(); },
                                                          required(solver, "the solver").typed());
  });
}

int convoy_solver_null_space(convoy_solver* solver, int transpose, int64_t count, void* basis) {
  return status_of([&] {
    const auto fill = [&]<class T>(SparseSolver<T>& typed) {
      const std::vector<T> found = typed.null_space(transposition(transpose));
      solver->check([&] {
        if (count < 0 || count > INT32_MAX || std::ssize(found) != count * solver->rows)
          throw UsageError("the null space does not have " + std::to_string(count) + " columns");
        if (!found.empty() && basis == nullptr) throw UsageError("the basis is null");
      });
      std::ranges::copy(found, static_cast<T*>(basis));
    };
    std::visit(fill, required(solver, "the solver").typed());
  });
}

int convoy_solver_inertia(convoy_solver* solver, int64_t counts[3]) {
  return status_of([&] {
    required(counts, "the place for the counts");
    const Inertia inertia = std::visit([](auto& typed) { return typed.inertia(); },
                                       required(solver, "the solver").typed());
    counts[0] = inertia.positive;
    counts[1] = inertia.negative;
    counts[2] = inertia.zero;
  });
}

void convoy_solver_destroy(convoy_solver* solver) { delete solver; }
