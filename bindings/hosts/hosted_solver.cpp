#include "convoy/hosted_solver.hpp"

#include <pthread.h>

#include <mutex>
#include <utility>

namespace convoy {
namespace {

/// Never destroyed, since a host's global may end its solver at any time during the exit.
struct Shared {
  std::mutex turn;
  std::shared_ptr<Runtime> kept;
  std::weak_ptr<Runtime> living;  // Its solvers may outlast the keeping.
};

Shared& shared() {
  static auto* const one = new Shared;
  return *one;
}

using Turn = std::scoped_lock<std::mutex>;

/// Made after the first runtime, so that both its handlers run before the runtime's own.
struct ProcessHooks {
  /// A forked child must find no call half done.
  ProcessHooks() {
    const auto unlock = [] { shared().turn.unlock(); };
    pthread_atfork([] { shared().turn.lock(); }, unlock, unlock);
  }
  /// The runtime's end writes its trace.
  ~ProcessHooks() { share_runtime(nullptr); }
};

void keep(std::shared_ptr<Runtime> runtime) {
  static const ProcessHooks hooks;
  shared().living = shared().kept = std::move(runtime);
}

}  // namespace

std::shared_ptr<Runtime> shared_runtime(const Options& options) {
  const Turn turn(shared().turn);
  std::shared_ptr<Runtime> runtime = shared().living.lock();
  keep(runtime ? runtime : std::make_shared<Runtime>(options));
  return shared().kept;
}

void share_runtime(std::shared_ptr<Runtime> runtime) {
  const Turn turn(shared().turn);
  runtime ? keep(std::move(runtime)) : shared().kept.reset();
}

template <class T>
HostedSolver<T>::HostedSolver(std::shared_ptr<Runtime> runtime, SolverOptions options,
                              bool is_symmetric)
    : runtime_(std::move(runtime)), options_(std::move(options)), is_symmetric_(is_symmetric) {}

template <class T>
HostedSolver<T>::~HostedSolver() {
  const Turn turn(shared().turn);
  analyzed_.reset();
  runtime_.reset();
}

template <class T>
void HostedSolver<T>::analyze(CsrView<T> matrix) {
  analyzed_.reset();
  const auto analyzed_for = [&](Method method) {
    SolverOptions options = options_;
    options.method = method;
    auto solver = std::make_unique<SparseSolver<T>>(*runtime_, std::move(options));
    solver->analyze(matrix);
    return solver;
  };
  // Only a method that is asked for takes a triangle, and says where a matrix is not symmetric.
  const bool may_need_ldlt = is_symmetric_ && options_.method == Method::automatic;
  try {
    analyzed_ = analyzed_for(options_.method);
    if (may_need_ldlt && analyzed_->summary().method == Method::lu) analyzed_.reset();
  } catch (const SingularError&) {
    if (!may_need_ldlt) throw;
  }
  if (!analyzed_) analyzed_ = analyzed_for(Method::ldlt);
  ++analyses_;
}

template <class T>
bool HostedSolver<T>::factorize_as_analyzed(CsrView<T> matrix) {
  if (!analyzed_) return false;
  try {
    analyzed_->factorize(matrix);
    return true;
  } catch (const InputError&) {
    return false;  // Unless it was the pattern, the analysis finds the same fault.
  }
}

template <class T>
void HostedSolver<T>::factorize(CsrView<T> matrix) {
  const Turn turn(shared().turn);
  has_factors_ = false;
  if (!factorize_as_analyzed(matrix)) {
    analyze(matrix);
    analyzed_->factorize(matrix);
  }
  has_factors_ = true;
  if (!options_.allow_singular && analyzed_->is_singular())
    throw SingularError("the matrix is singular to working precision");
}

template <class T>
SparseSolver<T>& HostedSolver<T>::factorized() const {
  if (!has_factors_) throw UsageError("this call needs a factorization that has succeeded");
  return *analyzed_;
}

template <class T>
SolveReport HostedSolver<T>::solve(std::span<const T> b, std::span<T> x, Transpose transpose) {
  const Turn turn(shared().turn);
  return factorized().solve(b, x, transpose);
}

template <class T>
Inertia HostedSolver<T>::inertia() {
  const Turn turn(shared().turn);
  return factorized().inertia();
}

template <class T>
LogDeterminant<T> HostedSolver<T>::log_determinant() {
  const Turn turn(shared().turn);
  return factorized().log_determinant();
}

template <class T>
FactorSummary HostedSolver<T>::summary() const {
  const Turn turn(shared().turn);
  return factorized().summary();
}

template class HostedSolver<float>;
template class HostedSolver<double>;
template class HostedSolver<std::complex<float>>;
template class HostedSolver<std::complex<double>>;

}  // namespace convoy
