#pragma once

#include "common.hpp"
#include "convoy/solver.hpp"

namespace convoy::petsc {

/// This rank's rows, with their true columns. Of an SBAIJ matrix they are the upper triangle.
PetscErrorCode read_own_rows(Mat matrix, CsrMatrix<Scalar>& rows, Storage& storage);

}  // namespace convoy::petsc
