"""The sparse direct solver."""

import multiprocessing
import os
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from convoy import _arrays, _ranks, _runtime
from convoy import _solver_operands as operands
from convoy._runtime import core, place_of
from convoy._solver_terms import (
    TRANSPOSITIONS,
    Inertia,
    Method,
    Ordering,
    SolveReport,
    Storage,
    Summary,
    Trans,
    options_of,
    summary_of,
)
from convoy.errors import InputError, SingularError

_TRANSPOSITIONS = {name: place for place, name in enumerate(TRANSPOSITIONS)}

# A pool sends a factorization along with each chunk of tasks. Its worker keeps the last one.
_last_received: dict[bytes, Any] = {}
_runtime.at_stop.append(_last_received.clear)


class Factorization:
    """The factors of a square matrix: SciPy's, CuPy's or PyTorch's, CsrArrays, or a dense one.

    Raises SingularError, here or in `solve`, where no answer could be trusted. With
    `single_precision_factors` they take half the memory, and refinement restores the accuracy.

    The methods "cholesky" and "ldlt" take either triangle for the whole symmetric matrix. `storage`
    says so for any method, and "ldlt" needs that for a triangle of complex numbers.

    `order` has every unknown once, in the order to eliminate them. `schur_unknowns` are left for
    `schur_complement`, and all else then concerns the matrix without their rows and columns. With
    `analyze_only` there is a `summary`, and no factors until `refactorize`.

    `solve` refuses a matrix that is singular to working precision, unless `allow_singular` is set,
    as shift and invert needs. It also refuses a solution above `max_backward_error` (by default
    1e-12, or 1e-4 in single precision) or `max_relative_residual` (by default 1e-2, or none with
    `allow_singular`). Without `checks_solutions` it only substitutes, as SciPy's solver does, unless
    the factors are in single precision or have raised pivots.

    Under a `comm`, each rank gives the whole A and b, and gets the whole x. With `row_blocks` each
    gives some consecutive rows of both instead, in one type on all ranks, and gets those rows of x.

    A pickle holds the matrix and the options, and is factorized again when it is first used.
    """

    def __init__(
        self,
        A: Any,
        *,
        method: Method = "auto",
        ordering: Ordering = "auto",
        order: ArrayLike | None = None,
        storage: Storage = "auto",
        schur_unknowns: ArrayLike | None = None,
        single_precision_factors: bool = False,
        allow_singular: bool = False,
        max_backward_error: float | None = None,
        max_relative_residual: float | None = None,
        checks_solutions: bool = True,
        row_blocks: bool = False,
        analyze_only: bool = False,
    ) -> None:
        self._has_blocks = bool(row_blocks)
        self._options = options_of(
            method=method,
            ordering=ordering,
            order=order,
            storage=storage,
            schur_unknowns=schur_unknowns,
            single_precision_factors=single_precision_factors,
            allow_singular=allow_singular,
            max_backward_error=max_backward_error,
            max_relative_residual=max_relative_residual,
            checks_solutions=checks_solutions,
            row_blocks=row_blocks,
        )
        matrix, self.dtype = self._checked(A)
        with self._checking():
            parts = operands.parts_of(matrix, self.dtype, "A")
        #: With `row_blocks`, that of this rank's block.
        self.shape: tuple[int, int] = parts[:2]
        self._solver = core().Solver(parts, self._options, not analyze_only)
        self._begin()

    def _begin(self) -> None:
        self._report: Any = None
        # For operands in double precision, if the matrix is in single.
        self._double_solver: Any = None
        # Tells pickles with the same values from others.
        self._stamp: bytes | None = None
        # A pickle's matrix and whether it had factors, until the values change.
        self._received: tuple[_arrays.Csr, bool] | None = None
        # Ranks with blocks must agree on every operand, so none takes the short way.
        self._vector_shape = None if self._has_blocks else self.shape[:1]

    def _checking(self) -> AbstractContextManager[None]:
        return _ranks.together() if self._has_blocks else nullcontext()

    def _checked(self, A: Any) -> tuple[Any, np.dtype[Any]]:
        with self._checking():
            matrix = operands.matrix_of(A, "A")
            if self._has_blocks and scipy.sparse.issparse(matrix):
                matrix = matrix.tocsr()
            dtype = operands.type_of(matrix, "A")
        self._require_one_type(dtype, "A")
        return matrix, dtype

    def _require_one_type(self, dtype: np.dtype[Any], name: str) -> None:
        """The type decides which solver is called, and how often."""
        if self._has_blocks and len(set(_ranks.of_each_rank(ord(dtype.char)))) > 1:
            raise TypeError(f"the ranks' blocks of {name} have different types")

    def _solver_for(self, dtype: np.dtype[Any]) -> tuple[Any, np.dtype[Any]]:
        if self.dtype.char in "dD" or dtype.char in "fF":
            return self._solver, self.dtype
        double = np.result_type(self.dtype, np.float64)
        if self._double_solver is None:
            *pattern, values = self._solver.matrix()
            parts = (*pattern, values.astype(double), False)
            self._double_solver = core().Solver(parts, self._options, self._solver.is_factorized())
        return self._double_solver, double

    def refactorize(self, A: Any) -> None:
        """For new values in the first matrix's pattern, or in a part of it.

        Stored zeros count as entries. Values in double precision raise `dtype` to that.
        """
        if self._received is not None:
            self._solver = core().Solver((*self._received[0], False), self._options, False)
            self._received = None
        self._stamp = None
        solver, dtype = self._solver, self.dtype
        parts = None if self._has_blocks else operands.as_it_lies(A, dtype)
        if parts is None:
            matrix, given = self._checked(A)
            if given.kind == "c" and dtype.kind != "c":
                raise TypeError("A is complex, and the factorization is real")
            solver, dtype = self._solver_for(given)
            with self._checking():
                parts = operands.parts_of(matrix, dtype, "A")
        try:
            solver.factorize(parts)
        except SingularError:
            self._solver, self.dtype, self._double_solver = solver, dtype, None
            raise
        self._solver, self.dtype, self._double_solver = solver, dtype, None

    def solve(self, b: Any, trans: Trans = "N") -> Any:
        """Solves with A, Aᵀ or Aᴴ, for a vector or for each column of a matrix.

        The result is dense, with b's shape. For CuPy's or PyTorch's b it is that library's, on b's
        device. If A is in single precision and b is not, A is factorized in double too, once.
        """
        if (
            type(b) is np.ndarray
            and b.dtype == self.dtype
            and b.shape == self._vector_shape
            and trans in _TRANSPOSITIONS
        ):
            x = b.copy()
            self._report = self._solver.solve_vector(x, _TRANSPOSITIONS[trans])
            return x
        with self._checking():
            given = operands.sides_of(b, self.shape)
            dtype = operands.type_of(given, "b")
            transpose = place_of("trans", trans, TRANSPOSITIONS)
        self._require_one_type(dtype, "b")
        if dtype.kind != "c" or self.dtype.kind == "c":
            return operands.like(b, self._solve(given, dtype, transpose))
        real, report = self._solve(given.real, dtype, transpose), self._report
        x = real + 1j * self._solve(given.imag, dtype, transpose)
        self._report = tuple(map(max, report, self._report))
        return operands.like(b, x)

    def _solve(self, given: Any, given_type: np.dtype[Any], transpose: int) -> Any:
        solver, dtype = self._solver_for(given_type)
        if scipy.sparse.issparse(given):
            with self._checking():
                sides = (*_arrays.parts_of(_arrays.as_csr(given.T, "b"), dtype, "b"), False)
                rows = np.empty(given.shape[::-1], dtype)
            self._report = solver.solve_sparse(sides, rows, transpose)
            return rows.T
        with self._checking():
            rows, target = operands.rows_for_solution(given, dtype)
        self._report = solver.solve(target, transpose)
        return rows.T if len(rows.shape) == 2 else rows

    @property
    def report(self) -> SolveReport | None:
        """Of the latest `solve`."""
        return None if self._report is None else SolveReport(*self._report)

    @property
    def backward_error(self) -> float | None:
        """Of the latest `solve`: the largest |b - Ax| / (|A||x| + |b|)."""
        return None if self._report is None else float(self._report[0])

    @property
    def summary(self) -> Summary:
        return summary_of(self._solver.summary())

    @property
    def method(self) -> str:
        """The one that was chosen."""
        return self.summary.method

    @property
    def nnz(self) -> int:
        """In the factors."""
        return self.summary.nonzeros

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

    def is_singular(self) -> bool:
        """To working precision. It costs nothing unless a pivot is near zero."""
        return bool(self._solver.is_singular())

    def rank(self) -> int:
        """A matrix with an empty row or column needs `allow_singular`."""
        return int(self._solver.rank())

    def null_space(self, trans: Trans = "N") -> NDArray[Any]:
        """Orthonormal columns that span the x with A·x = 0, or Aᵀ·x = 0 or Aᴴ·x = 0."""
        own: NDArray[Any] = self._solver.null_space(place_of("trans", trans, TRANSPOSITIONS))
        size = sum(_ranks.of_each_rank(own.size)) if self._has_blocks else own.size
        return own.reshape(size // max(self.shape[1], 1), self.shape[0]).T

    def schur_complement(self) -> NDArray[Any]:
        """A₂₂ - A₂₁·A₁₁⁻¹·A₁₂ for the `schur_unknowns`, in their order."""
        columns: NDArray[Any] = self._solver.schur_complement()
        return columns.reshape(round(columns.size**0.5), -1).T

    def __getstate__(self) -> dict[str, Any]:
        if self._has_blocks:
            raise TypeError("a factorization of the ranks' blocks of rows cannot be pickled")
        self._stamp = self._stamp or os.urandom(16)
        matrix, is_factorized = self._received or (
            self._solver.matrix(),
            self._solver.is_factorized(),
        )
        return {
            "matrix": matrix,
            "is_factorized": is_factorized,
            "options": self._options,
            "stamp": self._stamp,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        matrix = state["matrix"]
        self._has_blocks, self._options = False, state["options"]
        self.shape, self.dtype = matrix[:2], np.dtype(matrix[4].dtype.name)
        self._begin()
        self._stamp, self._received = state["stamp"], (matrix, state["is_factorized"])

    @cached_property
    def _solver(self) -> Any:
        """Only an unpickled factorization comes here."""
        assert self._received is not None and self._stamp is not None
        solver = _last_received.get(self._stamp)
        if solver is None:
            _last_received.clear()
            matrix, is_factorized = self._received
            solver = core().Solver((*matrix, False), self._options, is_factorized)
            if multiprocessing.parent_process() is not None:
                _last_received[self._stamp] = solver
        return solver


def spsolve(A: Any, b: Any, **options: Any) -> Any:
    """Solves A·x = b. The result is dense, with b's shape. The options are Factorization's.

    convoy.scipy.spsolve has SciPy's arguments and results instead.
    """
    with _ranks.together() if options.get("row_blocks") else nullcontext():
        matrix = operands.matrix_of(A, "A")
        given = operands.sides_of(b, matrix.shape)
        is_double = operands.type_of(given, "b").char in "dD"
        if is_double and scipy.sparse.issparse(matrix) and matrix.dtype.char in "fF":
            matrix = matrix.astype(np.result_type(matrix.dtype, np.float64))
    return operands.like(b, Factorization(matrix, **options).solve(given))


def shift_invert(A: Any, sigma: complex, M: Any = None, **options: Any) -> Any:
    """(A - sigma·M)⁻¹ as a LinearOperator: the `OPinv` of SciPy's eigsh and eigs.

    M is the identity by default, and sigma may be an eigenvalue. The options are Factorization's.
    The operator's `factors.inertia().negative` counts a symmetric problem's eigenvalues below sigma.
    """
    from scipy.sparse.linalg import LinearOperator

    matrix = _arrays.as_csr(A, "A")
    if M is None:
        mass = scipy.sparse.eye(*matrix.shape, dtype=_arrays.floating_type(matrix), format="csr")
    elif (mass := _arrays.as_csr(M, "M")).shape != matrix.shape:
        raise InputError(f"M's shape is {mass.shape}, and A's is {matrix.shape}")
    dtype = _arrays.floating_type(matrix, mass)
    shift = complex(sigma)
    dtype = np.result_type(dtype, np.complex64) if shift.imag else dtype
    scaled = mass.astype(dtype) * dtype.type(shift if shift.imag else shift.real)
    factors = Factorization(matrix.astype(dtype) - scaled, **{"allow_singular": True, **options})

    def solve_adjoint(b: Any) -> Any:
        return factors.solve(b, "H")

    operator = LinearOperator(
        matrix.shape,
        matvec=factors.solve,
        matmat=factors.solve,
        rmatvec=solve_adjoint,
        rmatmat=solve_adjoint,
        dtype=dtype,
    )
    operator.factors = factors
    return operator
