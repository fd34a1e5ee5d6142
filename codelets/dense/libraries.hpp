// The routines of cpu.hpp that large tasks hand to cuBLAS and cuSOLVER. Views point into the GPU.
#pragma once

#include "convoy/cuda_libraries.hpp"
#include "dense/matrix.hpp"

namespace convoy::dense::libraries {

template <class T>
void subtract_product(CudaLibraries& libraries, In<T> a, Oriented<T> b, View<T> c, Wanted wanted);
template <class T>
void solve_on_right(CudaLibraries& libraries, Triangle<T> t, View<T> b);
/// Leaves LAPACK's pivots in `rows`: not distances, but rows counted from 1.
template <class T>
void factor_lu(CudaLibraries& libraries, View<T> a, int* rows);

}  // namespace convoy::dense::libraries
