#include "own_rows.hpp"

#include <algorithm>

namespace convoy::petsc {
namespace {

PetscErrorCode copy_rows(Mat matrix, bool is_triangle, CsrMatrix<Scalar>& rows) {
  PetscInt first = 0;
  PetscInt end = 0;
  PetscInt cols = 0;
  MatInfo info;
  PetscCall(MatGetOwnershipRange(matrix, &first, &end));
  PetscCall(MatGetSize(matrix, nullptr, &cols));
  PetscCall(MatGetInfo(matrix, MAT_LOCAL, &info));
  rows = {static_cast<std::int32_t>(end - first), static_cast<std::int32_t>(cols), {0}, {}, {}};
  rows.row_starts.reserve(end - first + 1);
  rows.columns.reserve(static_cast<std::size_t>(info.nz_used));
  rows.values.reserve(static_cast<std::size_t>(info.nz_used));
  for (PetscInt row = first; row < end; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    PetscCall(MatGetRow(matrix, row, &count, &columns, &values));
    const auto* scalars = reinterpret_cast<const Scalar*>(values);
    // What a diagonal block holds below its diagonal is no part of the matrix.
    const auto below = is_triangle ? std::lower_bound(columns, columns + count, row) - columns : 0;
    rows.columns.insert(rows.columns.end(), columns + below, columns + count);
    rows.values.insert(rows.values.end(), scalars + below, scalars + count);
    rows.row_starts.push_back(std::ssize(rows.columns));
    PetscCall(MatRestoreRow(matrix, row, &count, &columns, &values));
  }
  return success;
}

}  // namespace

PetscErrorCode read_own_rows(Mat matrix, CsrMatrix<Scalar>& rows, Storage& storage) {
  PetscBool is_triangle = PETSC_FALSE;
  PetscCall(PetscObjectBaseTypeCompareAny(reinterpret_cast<PetscObject>(matrix), &is_triangle,
                                          MATSEQSBAIJ, MATMPISBAIJ, ""));
  storage = Storage::automatic;
  if (is_triangle == PETSC_FALSE) return copy_rows(matrix, false, rows);
  PetscBool is_known = PETSC_FALSE;
  PetscBool is_hermitian = PETSC_FALSE;
  PetscCall(MatIsHermitianKnown(matrix, &is_known, &is_hermitian));
  storage = is_known == PETSC_TRUE && is_hermitian == PETSC_TRUE ? Storage::hermitian_triangle
                                                                 : Storage::symmetric_triangle;
  PetscCall(MatGetRowUpperTriangular(matrix));
  PetscCall(copy_rows(matrix, true, rows));
  return MatRestoreRowUpperTriangular(matrix);
}

}  // namespace convoy::petsc
