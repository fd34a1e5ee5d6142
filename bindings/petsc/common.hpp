#pragma once

#include <petscmat.h>

#include <complex>
#include <type_traits>

static_assert(std::is_same_v<PetscReal, double> || std::is_same_v<PetscReal, float>,
              "Convoy needs a PETSc in single or double precision");

namespace convoy::petsc {

/// PETSc may have another class with the same layout.
using Scalar =
    std::conditional_t<PetscDefined(USE_COMPLEX) != 0, std::complex<PetscReal>, PetscReal>;
static_assert(sizeof(Scalar) == sizeof(PetscScalar));

/// It has a name only from 3.19 on.
inline constexpr PetscErrorCode success{};

inline MPI_Comm communicator_of(Mat matrix) {
  return PetscObjectComm(reinterpret_cast<PetscObject>(matrix));
}

inline int size_of(MPI_Comm communicator) {
  int size = 0;
  MPI_Comm_size(communicator, &size);
  return size;
}

}  // namespace convoy::petsc
