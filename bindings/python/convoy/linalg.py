"""The sparse direct solver and the sparse products, on SciPy's and NumPy's arrays.

A sparse operand may have any format; CSR with 32-bit indices is used without a copy. Work is in
single precision if all operands are, and otherwise in double. Values that double precision would
round are refused, and a product that overflows raises OverflowError.
"""

import copy
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from convoy import _arrays, _ranks
from convoy._device_csr import CsrArrays
from convoy._runtime import core, info, place_of
from convoy._sampled import SampledProduct, sddmm
from convoy._sparse_plan import SparsePlan, attention, spmm
from convoy._spgemm import Product, rap, spgemm
from convoy.errors import InputError, SingularError

__all__ = [
    "CsrArrays",
    "Factorization",
    "Inertia",
    "Product",
    "SampledProduct",
    "SparsePlan",
    "attention",
    "even_share",
    "rap",
    "rows_of",
    "sddmm",
    "spgemm",
    "spmm",
    "spsolve",
]

Method = Literal["auto", "lu", "cholesky", "ldlt"]
Ordering = Literal["auto", "amd", "dissection", "metis"]

_METHODS = ("auto", "lu", "cholesky", "ldlt")


class Inertia(NamedTuple):
    positive: int
    negative: int
    zero: int


class Factorization:
    """The factors of a square matrix. A symmetric one is given whole.

    Raises SingularError, here or in `solve`, where no answer could be trusted. With
    `single_precision_factors` they take half the memory, and refinement restores the accuracy.

    `solve` refuses a matrix that is singular to working precision, unless `allow_singular` is set,
    as shift and invert needs. It also refuses a solution above `max_backward_error` (by default
    1e-12, or 1e-4 in single precision) or `max_relative_residual` (by default 1e-2, or none with
    `allow_singular`).

    Under a `comm`, each rank gives the whole A and b, and gets the whole x. With `row_blocks` each
    gives some consecutive rows of both instead, in one type on all ranks, and gets those rows of x.
    """

    def __init__(
        self,
        A: Any,
        *,
        method: Method = "auto",
        ordering: Ordering = "auto",
        single_precision_factors: bool = False,
        allow_singular: bool = False,
        max_backward_error: float | None = None,
        max_relative_residual: float | None = None,
        row_blocks: bool = False,
    ) -> None:
        self._has_blocks = bool(row_blocks)
        with self._checking():
            matrix = _arrays.as_csr(A, "A")
            self.dtype = _arrays.floating_type(matrix)
            parts = _arrays.parts_of(matrix, self.dtype, "A")
        self._require_one_type(matrix, "A")
        #: With `row_blocks`, that of this rank's block.
        self.shape: tuple[int, int] = matrix.shape
        #: Of the latest `solve`: the largest |b - Ax| / (|A||x| + |b|).
        self.backward_error: float | None = None
        self._options = (
            place_of("method", method, _METHODS),
            place_of("ordering", ordering, ("auto", "amd", "dissection", "metis")),
            bool(single_precision_factors),
            bool(allow_singular),
            self._has_blocks,
            None if max_backward_error is None else float(max_backward_error),
            None if max_relative_residual is None else float(max_relative_residual),
        )
        self._adopt(self._factorize(parts), parts)

    def _checking(self) -> AbstractContextManager[None]:
        return _ranks.together() if self._has_blocks else nullcontext()

    def _require_one_type(self, operand: Any, name: str) -> None:
        """The type decides which solver is called, and how often."""
        if not self._has_blocks:
            return
        if len(set(_ranks.of_each_rank(ord(_arrays.floating_type(operand).char)))) > 1:
            raise TypeError(f"the ranks' blocks of {name} have different types")

    def _factorize(self, parts: _arrays.Csr) -> Any:
        solver = getattr(core(), f"Solver_{parts[4].dtype}")
        return solver(parts, *self._options)

    def _adopt(self, solver: Any, parts: _arrays.Csr) -> None:
        self._solver, self.dtype = solver, parts[4].dtype
        # Kept for operands that come in double precision.
        self._single = copy.deepcopy(parts) if self.dtype.char in "fF" else None
        self._double_solver: Any = None

    def _solver_for(self, operand: Any) -> tuple[Any, np.dtype[Any]]:
        if self._single is None or _arrays.floating_type(operand).char in "fF":
            return self._solver, self.dtype
        dtype = np.result_type(self.dtype, np.float64)
        if self._double_solver is None:
            self._double_solver = self._factorize(
                (*self._single[:4], self._single[4].astype(dtype))
            )
        return self._double_solver, dtype

    def refactorize(self, A: Any) -> None:
        """For new values in the same pattern, in which stored zeros count.

        Values in double precision raise `dtype` to that.
        """
        with self._checking():
            matrix = _arrays.as_csr(A, "A")
        self._require_one_type(matrix, "A")
        if matrix.dtype.kind == "c" and self.dtype.kind != "c":
            raise TypeError("A is complex, and the factorization is real")
        solver, dtype = self._solver_for(matrix)
        with self._checking():
            parts = _arrays.parts_of(matrix, dtype, "A")
        try:
            solver.factorize(parts)
        except SingularError:
            self._adopt(solver, parts)
            raise
        self._adopt(solver, parts)

    def solve(self, b: ArrayLike, trans: Literal["N", "T", "H"] = "N") -> NDArray[Any]:
        """Solves with A, Aᵀ or Aᴴ, for a vector or for each column of a matrix.

        If A is in single precision and b is not, A is factorized in double too, once.
        """
        sparse: Any = b
        with self._checking():
            given = np.asarray(sparse.toarray() if scipy.sparse.issparse(b) else b)
            _arrays.check_numbers(given, "b")
            if given.ndim not in (1, 2) or len(given) != self.shape[0]:
                raise InputError(f"b's shape is {given.shape}, and A's is {self.shape}")
        self._require_one_type(given, "b")
        if given.dtype.kind == "c" and self.dtype.kind != "c":
            parts = self.solve(np.column_stack([given.real, given.imag]), trans)
            real, imaginary = np.hsplit(parts, 2)
            return (real + 1j * imaginary).reshape(given.shape)
        solver, dtype = self._solver_for(given)
        with self._checking():
            columns = _arrays.exactly(given.T, dtype, "b")
        x = np.empty_like(columns)
        transpose = place_of("trans", trans, ("N", "T", "H"))
        self.backward_error = solver.solve(columns, x, transpose)
        return x.T

    @property
    def method(self) -> str:
        """The one that was chosen."""
        return _METHODS[int(self._solver.summary()[0])]

    @property
    def nnz(self) -> int:
        """In the factors."""
        return int(self._solver.summary()[1])

    def inertia(self) -> Inertia:
        """The signs of a real symmetric or Hermitian matrix's eigenvalues."""
        return Inertia(*self._solver.inertia())

    def slogdet(self) -> tuple[float | complex, float]:
        """As numpy.linalg.slogdet; (0, -inf) for a matrix singular to working precision."""
        sign, log_magnitude = self._solver.log_determinant()
        return sign, log_magnitude

    def condition_estimate(self) -> float:
        """In the 1-norm: a lower bound, seldom off by more than 3x."""
        return float(self._solver.condition_estimate())


def spsolve(
    A: Any,
    b: ArrayLike,
    *,
    method: Method = "auto",
    ordering: Ordering = "auto",
    allow_singular: bool = False,
    max_backward_error: float | None = None,
    max_relative_residual: float | None = None,
    row_blocks: bool = False,
) -> NDArray[Any]:
    """Solves A·x = b. The result is dense, with b's shape. The options are Factorization's."""
    with _ranks.together() if row_blocks else nullcontext():
        matrix = _arrays.as_csr(A, "A")
        given: Any = b if scipy.sparse.issparse(b) else np.asarray(b)
        if _arrays.floating_type(matrix, given).char in "dD" and matrix.dtype.char in "fF":
            matrix = matrix.astype(np.result_type(matrix.dtype, np.float64))
    return Factorization(
        matrix,
        method=method,
        ordering=ordering,
        allow_singular=allow_singular,
        max_backward_error=max_backward_error,
        max_relative_residual=max_relative_residual,
        row_blocks=row_blocks,
    ).solve(given)


def even_share(rows: int) -> slice:
    """This rank's part of so many rows, if all ranks of the `comm` take equally many."""
    rank, ranks = info()["rank"], info()["ranks"]
    return slice(rank * rows // ranks, (rank + 1) * rows // ranks)


def rows_of(block: Any) -> slice:
    """Which rows of the whole matrix this rank's block has. All ranks call it."""
    counts = _ranks.of_each_rank(block.shape[0])
    first = sum(counts[: info()["rank"]])
    return slice(first, first + block.shape[0])
