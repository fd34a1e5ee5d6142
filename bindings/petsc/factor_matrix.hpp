#pragma once

#include "common.hpp"

namespace convoy::petsc {

inline constexpr const char* solver_type = "convoy";

/// What MatGetFactor calls.
PetscErrorCode make_factor(Mat matrix, MatFactorType type, Mat* factor);

}  // namespace convoy::petsc
