"""The sparse direct solver and the sparse products, on SciPy's and NumPy's arrays.

A sparse operand may have any format; CSR with 32-bit indices is used without a copy. Work is in
single precision if all operands are, and otherwise in double. Values that double precision would
round are refused, and a product that overflows raises OverflowError.
"""

import copy
import operator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from convoy import _arrays, _dlpack, _ranks
from convoy._runtime import core, info, place_of
from convoy._spgemm import rap, spgemm
from convoy.errors import InputError, SingularError

__all__ = [
    "Factorization",
    "Inertia",
    "SampledProduct",
    "even_share",
    "rap",
    "rows_of",
    "sddmm",
    "spgemm",
    "spsolve",
]

Method = Literal["auto", "lu", "cholesky", "ldlt"]
Ordering = Literal["auto", "amd", "dissection", "metis"]
Planning = Literal["none", "columns", "full"]
Precision = Literal["strict", "tf32", "fp16", "bf16"]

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


def _dense_operands(A: Any, B: Any, *factors: Any) -> tuple[list[Any], np.dtype[Any]]:
    """Those on a GPU cannot be converted, so they set the type. Otherwise `factors` count too."""
    operands = [each if _dlpack.is_on_gpu(each) else np.asarray(each) for each in (A, B)]
    for name, operand in zip("AB", operands, strict=True):
        if isinstance(operand, np.ndarray) and operand.dtype.kind not in "biuf":
            raise TypeError(f"{name} must be a dense array of real numbers, not of {operand.dtype}")
    fixed = {core().type_of(_dlpack.take(each)) for each in operands if _dlpack.is_on_gpu(each)}
    if len(fixed) > 1 or "" in fixed:
        raise TypeError("arrays on a GPU must be float32 or float64, and both the same")
    dtype = np.dtype(fixed.pop()) if fixed else _arrays.floating_type(*operands, *factors)
    return [
        _dlpack.take(each) if _dlpack.is_on_gpu(each) else _arrays.exactly(each, dtype, name)
        for name, each in zip("AB", operands, strict=True)
    ], dtype


class SampledProduct:
    """The plan for P[i,j] = A[i,:]·B[j,:] over the stored places of S, for many A and B.

    Under a `comm`, each rank gives some consecutive rows of S, the same rows of A, and `rows_of_b`
    consecutive rows of B: by default its `even_share`.
    """

    def __init__(
        self, S: Any, *, planning: Planning = "full", rows_of_b: int | None = None
    ) -> None:
        with _ranks.together():
            #: S in sorted CSR, whose order the results follow.
            self.pattern = _arrays.canonical(_arrays.as_csr(S, "S"))
            _, cols, starts, indices = _arrays.pattern_of(self.pattern)
            effort = place_of("planning", planning, ("none", "columns", "full"))
            if rows_of_b is not None and not 0 <= operator.index(rows_of_b) <= cols:
                raise InputError(f"S has {cols} columns, so B cannot have {rows_of_b} rows")
        self._plan = core().Sampling(cols, starts, indices, effort, rows_of_b)

    def values(
        self,
        A: Any,
        B: Any,
        *,
        scale: bool = False,
        alpha: float = 1.0,
        precision: Precision = "strict",
        out: Any = None,
    ) -> Any:
        """A value for each place, times `alpha`, and with `scale` times S's own.

        A, B and `out` may be on a GPU or in managed memory, from any library with DLPack. The call
        waits for the work queued on them, and `out` is complete when it returns. `precision` is
        what a GPU's tensor cores round the operands of dense tiles to.
        """
        count = self.pattern.nnz
        with _ranks.together():
            if scale and self.pattern.dtype.kind == "c":
                raise TypeError("S is complex, and cannot scale a real product")
            given = self.pattern.data[: count if scale else 0]
            # A short precision, or an array for the result, is a request for its type.
            is_free = scale and out is None and precision == "strict"
            (a, b), dtype = _dense_operands(A, B, *([given] if is_free else []))
            try:
                with np.errstate(over="raise"):
                    factors = _arrays.contiguous(given, dtype)
            except FloatingPointError:
                raise InputError(f"S has a value that is too large for {dtype}") from None
            rounding = place_of("precision", precision, ("strict", "tf32", "fp16", "bf16"))
            result = np.empty(count, dtype) if out is None else out
            p = _dlpack.take(result) if _dlpack.is_on_gpu(result) else result
        if len(set(_ranks.of_each_rank(dtype.itemsize))) > 1:
            raise TypeError("some ranks' operands are in single precision, and others' are not")
        try:
            getattr(self._plan, f"compute_{dtype}")(a, b, p, factors, float(alpha), rounding)
        except TypeError:
            refusal = TypeError(f"out must be a writable, contiguous vector of {dtype}")
            _ranks.tell_other_ranks(refusal)
            raise refusal from None
        return result


def sddmm(
    S: Any,
    A: Any,
    B: Any,
    *,
    scale: bool = False,
    alpha: float = 1.0,
    precision: Precision = "strict",
) -> Any:
    """P[i,j] = A[i,:]·B[j,:] over the stored places of S, in CSR. See also SampledProduct."""
    with _ranks.together():
        rows_of_b = len(B) if info()["ranks"] > 1 else None
    planning: Planning = "none" if precision == "strict" else "columns"
    product = SampledProduct(S, planning=planning, rows_of_b=rows_of_b)
    values = product.values(A, B, scale=scale, alpha=alpha, precision=precision)
    pattern = product.pattern
    indices = pattern.indices[: len(values)].copy()
    return _arrays.matrix_like(S, (*pattern.shape, pattern.indptr.copy(), indices, values))
