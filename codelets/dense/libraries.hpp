// The routines of cpu.hpp that large tasks hand to cuBLAS and cuSOLVER. Views point into the GPU.
#pragma once

#include "convoy/cuda_libraries.hpp"
#include "dense/matrix.hpp"

namespace convoy::dense::libraries {

void subtract_product(CudaLibraries& libraries, ConstMatrix a, ConstMatrix b, Matrix c);
void solve_upper_on_right(CudaLibraries& libraries, ConstMatrix lu, Matrix b);
void factor(CudaLibraries& libraries, Matrix a, int* pivots);

}  // namespace convoy::dense::libraries
