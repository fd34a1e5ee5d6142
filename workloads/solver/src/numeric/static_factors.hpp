// Factors whose task graphs are recorded once, since pivots are chosen only within fronts.
#pragma once

#include "dense/blas.hpp"
#include "numeric/factors.hpp"
#include "numeric/resident_matrix.hpp"

namespace convoy::solver {

enum class Arithmetic : std::uint8_t {
  single,
  wide,
  /// Pivots stay as small as rounding leaves them, so that a singular matrix is hardly changed.
  wide_unraised,
};

/// A pivot below this is raised. The scaled matrix has entries near 1.
inline double tiny_for(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::single) return 1e-6F;
  return arithmetic == Arithmetic::wide ? 1e-13 : 1e-28;
}

inline void run_and_wait(Runtime& runtime, const Graph& graph) {
  const dense::blas::OneThread one_thread;
  runtime.run(graph);
  runtime.wait();
}

/// A simulation without values stops after this phase, before the pivots are looked at.
inline void eliminate(Runtime& runtime, const Graph& factorization) {
  const Phase phase = runtime.phase("eliminate");
  run_and_wait(runtime, factorization);
}

template <class W>
class StaticFactors : public Factors<W> {
 public:
  /// For one rank. All that is passed must outlive the result. Where there is a `resident` matrix,
  /// tasks take the values from that, and the scaling must not change.
  static std::unique_ptr<StaticFactors> make(Runtime& runtime, const CsrMatrix<W>& matrix,
                                             ResidentMatrix<W>* resident, Analysis& analysis,
                                             const Pivoting& pivoting, Arithmetic arithmetic);

  /// The result submits tasks that do as `apply` does, but for the scaled matrix, to `width`
  /// vectors that lie across in a piece. It owns what those tasks use beside the factors. On
  /// several ranks there is none.
  virtual std::function<void(Piece<ForTasks<W>>)> inverse_tasks(int width, bool is_transposed) = 0;
  /// By slot, as dense::Swaps. Empty for Cholesky.
  virtual std::vector<int> swaps() = 0;
};

}  // namespace convoy::solver
