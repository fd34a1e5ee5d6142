#include "bench/product_peers.hpp"

#include <dlfcn.h>

#include <cstdlib>
extern "C" {
#include <GraphBLAS.h>
}

#include "bench/mkl.hpp"
#include "cli/stopwatch.hpp"
#include "convoy/cuda_libraries.hpp"

namespace convoy::bench {
namespace {

class MklMatrix {
 public:
  explicit MklMatrix(const CsrMatrix<double>& a)
      : starts_(a.row_starts.begin(), a.row_starts.end()) {
    check_status(
        from_mkl<int(void**, int, int, int, const int*, const int*, const int*, const double*)>(
            "mkl_sparse_d_create_csr")(&handle_, 0, a.rows, a.cols, starts_.data(),
                                       starts_.data() + 1, a.columns.data(), a.values.data()),
        "mkl_sparse_d_create_csr");
  }
  MklMatrix(const MklMatrix& a, bool is_transposed, const MklMatrix& b) {
    check_status(from_mkl<int(int, void*, void*, void**)>("mkl_sparse_spmm")(
                     is_transposed ? 11 : 10, a.handle_, b.handle_, &handle_),
                 "mkl_sparse_spmm");
  }
  ~MklMatrix() { destroy_(handle_); }
  MklMatrix(const MklMatrix&) = delete;
  MklMatrix& operator=(const MklMatrix&) = delete;

  void sort() const {
    check_status(from_mkl<int(void*)>("mkl_sparse_order")(handle_), "mkl_sparse_order");
  }

  Fingerprint fingerprint() const {
    int base = 0;
    int rows = 0;
    int cols = 0;
    int* begins = nullptr;
    int* ends = nullptr;
    int* columns = nullptr;
    double* values = nullptr;
    check_status(from_mkl<int(void*, int*, int*, int*, int**, int**, int**, double**)>(
                     "mkl_sparse_d_export_csr")(handle_, &base, &rows, &cols, &begins, &ends,
                                                &columns, &values),
                 "mkl_sparse_d_export_csr");
    return Fingerprint::of(rows, begins, ends, columns, values);
  }

 private:
  int (*destroy_)(void*) = from_mkl<int(void*)>("mkl_sparse_destroy");
  std::vector<int> starts_;
  void* handle_ = nullptr;
};

/// It is over 100 MiB, too much to link into the GPU bundle.
void* graphblas_symbol(const char* name) {
  static void* const library =
      dlopen(("libgraphblas.so." + std::to_string(GxB_IMPLEMENTATION_MAJOR)).c_str(), RTLD_NOW);
  void* const symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw Error("libgraphblas is not on the library path");
  return symbol;
}

#define GRAPHBLAS(name) (*reinterpret_cast<decltype(&name)>(graphblas_symbol(#name)))
#define CALL(name, ...) check_status(GRAPHBLAS(name)(__VA_ARGS__), #name)

GrB_Matrix to_graphblas(const CsrMatrix<double>& a) {
  const std::vector<GrB_Index> starts(a.row_starts.begin(), a.row_starts.end());
  const std::vector<GrB_Index> columns(a.columns.begin(), a.columns.end());
  GrB_Matrix matrix = nullptr;
  CALL(GrB_Matrix_import_FP64, &matrix, GRAPHBLAS(GrB_FP64), a.rows, a.cols, starts.data(),
       columns.data(), a.values.data(), starts.size(), columns.size(), a.values.size(),
       GrB_CSR_FORMAT);
  return matrix;
}

GrB_Semiring semiring_of(const ProductProblem& problem) {
  if (problem.semiring == Semiring::min_plus) return GRAPHBLAS(GrB_MIN_PLUS_SEMIRING_FP64);
  if (problem.semiring == Semiring::or_and) return GRAPHBLAS(GxB_LOR_LAND_BOOL);
  if (problem.semiring == Semiring::plus_pair) return GRAPHBLAS(GxB_PLUS_PAIR_FP64);
  return GRAPHBLAS(GrB_PLUS_TIMES_SEMIRING_FP64);
}

GrB_Matrix product_of(GrB_Semiring semiring, GrB_Matrix a, GrB_Matrix b, GrB_Matrix mask, int rows,
                      int cols, GrB_Descriptor options) {
  GrB_Matrix c = nullptr;
  CALL(GrB_Matrix_new, &c, GRAPHBLAS(GrB_FP64), rows, cols);
  CALL(GrB_mxm, c, mask, nullptr, semiring, a, b, options);
  return c;
}

Fingerprint fingerprint_of(GrB_Matrix matrix) {
  GrB_Index sizes[3] = {};
  CALL(GrB_Matrix_exportSize, &sizes[0], &sizes[1], &sizes[2], GrB_CSR_FORMAT, matrix);
  std::vector<GrB_Index> starts(sizes[0]);
  std::vector<GrB_Index> columns(sizes[1]);
  std::vector<double> values(sizes[2]);
  CALL(GrB_Matrix_export_FP64, starts.data(), columns.data(), values.data(), &sizes[0], &sizes[1],
       &sizes[2], GrB_CSR_FORMAT, matrix);
  return Fingerprint::of(std::ssize(starts) - 1, starts.data(), starts.data() + 1, columns.data(),
                         values.data());
}

}  // namespace

ProductRun multiply_with_mkl(const ProductProblem& problem, int threads) {
  from_mkl<void(int)>("MKL_Set_Num_Threads")(threads);
  const MklMatrix a(problem.a);
  const MklMatrix b(problem.p ? *problem.p : problem.a);
  const cli::Stopwatch clock;
  const MklMatrix first(a, false, b);
  std::optional<MklMatrix> second;
  const MklMatrix& result = problem.p ? second.emplace(b, true, first) : first;
  result.sort();
  return {clock.seconds(), result.fingerprint()};
}

ProductRun multiply_with_graphblas(const ProductProblem& problem, int threads) {
  GRAPHBLAS(GrB_init)(GrB_NONBLOCKING);  // It refuses all but the first, and that is harmless.
  CALL(GxB_Global_Option_set, GxB_GLOBAL_NTHREADS, threads);
  const CsrMatrix<double>& right = problem.p ? *problem.p : problem.a;
  GrB_Matrix a = to_graphblas(problem.a);
  GrB_Matrix b = to_graphblas(right);
  GrB_Matrix mask = problem.mask ? to_graphblas(*problem.mask) : nullptr;
  GrB_Descriptor masking = problem.complement_mask ? GRAPHBLAS(GrB_DESC_SC) : GRAPHBLAS(GrB_DESC_S);
  GrB_Semiring semiring = semiring_of(problem);
  const cli::Stopwatch clock;
  GrB_Matrix first = product_of(semiring, a, b, mask, problem.a.rows, right.cols,
                                mask != nullptr ? masking : nullptr);
  GrB_Matrix second = problem.p ? product_of(semiring, b, first, nullptr, right.cols, right.cols,
                                             GRAPHBLAS(GrB_DESC_T0))
                                : nullptr;
  CALL(GrB_Matrix_wait, problem.p ? second : first, GrB_MATERIALIZE);
  const ProductRun run{clock.seconds(), fingerprint_of(problem.p ? second : first)};
  for (GrB_Matrix* matrix : {&a, &b, &mask, &first, &second}) CALL(GrB_Matrix_free, matrix);
  return run;
}

}  // namespace convoy::bench
