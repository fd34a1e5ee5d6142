#include "dense/libraries.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string>

#include "convoy/error.hpp"

namespace convoy::dense::libraries {
namespace {

constexpr double one = 1;
constexpr double minus_one = -1;

void check(int status, const char* call) {
  if (status != 0) throw Error(std::string(call) + " failed with status " + std::to_string(status));
}

}  // namespace

void subtract_product(CudaLibraries& libraries, ConstMatrix a, ConstMatrix b, Matrix c) {
  check(cublasDgemm(libraries.cublas(), CUBLAS_OP_N, CUBLAS_OP_N, c.rows(), c.cols(), a.cols(),
                    &minus_one, a.data(), a.stride(), b.data(), b.stride(), &one, c.data(),
                    c.stride()),
        "cublasDgemm");
}

void solve_upper_on_right(CudaLibraries& libraries, ConstMatrix lu, Matrix b) {
  check(cublasDtrsm(libraries.cublas(), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                    CUBLAS_DIAG_NON_UNIT, b.rows(), b.cols(), &one, lu.data(), lu.stride(),
                    b.data(), b.stride()),
        "cublasDtrsm");
}

void factor(CudaLibraries& libraries, Matrix a, int* pivots) {
  int elements = 0;
  check(cusolverDnDgetrf_bufferSize(libraries.cusolver(), a.rows(), a.cols(), a.data(), a.stride(),
                                    &elements),
        "cusolverDnDgetrf_bufferSize");
  auto* work = static_cast<double*>(libraries.workspace((elements + 1UL) * sizeof(double)));
  // Its report of a zero pivot goes unread: the caller looks at the diagonal itself.
  auto* info = reinterpret_cast<int*>(work + elements);
  check(cusolverDnDgetrf(libraries.cusolver(), a.rows(), a.cols(), a.data(), a.stride(), work,
                         pivots, info),
        "cusolverDnDgetrf");
}

}  // namespace convoy::dense::libraries
