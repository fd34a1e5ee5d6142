"""Sparse linear systems, with gradients for the right-hand side and the matrix's values."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor

from convoy import linalg
from convoy._runtime import place_of
from convoy.errors import InputError
from convoy.linalg import CsrArrays
from convoy.torch import _checks, _sparse
from convoy.torch._library import uncompiled
from convoy.torch._pattern import require_one_rank
from convoy.torch._spgemm import as_arrays, vectors_of

# The gradient of the values gathers this many right-hand sides at a time, for each entry.
_COLUMNS_AT_ONCE = 8


def _on_device_of(tensor: Tensor) -> AbstractContextManager[Any]:
    return torch.cuda.device(tensor.device) if tensor.is_cuda else nullcontext()


def _require_numbers(tensor: Tensor, name: str) -> None:
    if tensor.dtype not in (torch.float32, torch.float64, torch.complex64, torch.complex128):
        raise TypeError(f"{name} is {tensor.dtype}, and not float32, float64 or complex")


class _Matrix:
    """A matrix as it was when it was given. Its values stay in autograd's graph."""

    def __init__(self, A: Tensor | CsrArrays) -> None:
        arrays = as_arrays(A, "A")
        self.shape = arrays.shape
        self.starts, self.columns, self.values = (each.clone() for each in vectors_of(arrays, "A"))
        _require_numbers(self.values, "A")
        self.is_triangle = False

    def detached(self) -> CsrArrays:
        return CsrArrays(self.shape, self.starts, self.columns, self.values.detach())

    @cached_property
    def rows(self) -> Tensor:
        return _sparse.line_of_each(self.starts, len(self.columns))


class _Factors:
    """One analysis, and the factors of the matrix that was last needed."""

    def __init__(self, matrix: _Matrix, options: dict[str, Any]) -> None:
        require_one_rank()
        if options.get("schur_unknowns") is not None:
            raise InputError("convoy.torch has no gradients for schur_unknowns")
        self.mirror_conjugates = options.get("storage") != "symmetric_triangle"
        with _on_device_of(matrix.values):
            self.own = linalg.Factorization(matrix.detached(), **options)
        self._note(matrix)

    def _note(self, matrix: _Matrix) -> None:
        self._matrix: _Matrix | None = matrix
        matrix.is_triangle = self.own.summary.was_triangle

    def of(self, matrix: _Matrix) -> linalg.Factorization:
        if matrix is not self._matrix:
            self._matrix = None
            with _on_device_of(matrix.values):
                self.own.refactorize(matrix.detached())
            self._note(matrix)
        return self.own


def _sampled(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Any:
    """left·rightᴴ at those places."""
    pairs = zip(left.split(_COLUMNS_AT_ONCE, 1), right.split(_COLUMNS_AT_ONCE, 1), strict=True)
    return sum(
        (one.index_select(0, rows) * other.index_select(0, columns).conj()).sum(1)
        for one, other in pairs
    )


class _Solve(torch.autograd.Function):
    """A⁻¹·b or A⁻ᴴ·b, for the columns of b. Each is the other's gradient."""

    @staticmethod
    def forward(
        ctx: Any, values: Tensor, b: Tensor, factors: _Factors, matrix: _Matrix, is_adjoint: bool
    ) -> Tensor:
        with _on_device_of(b):
            x: Tensor = factors.of(matrix).solve(b.detach(), "H" if is_adjoint else "N").detach()
        ctx.problem = factors, matrix, is_adjoint
        ctx.save_for_backward(values, x)
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        (factors, matrix, is_adjoint), (values, x) = ctx.problem, ctx.saved_tensors
        by_b = _Solve.apply(values, gradient, factors, matrix, not is_adjoint)
        by_values = None
        if ctx.needs_input_grad[0]:
            left, right = (x, by_b) if is_adjoint else (by_b, x)
            rows, columns = matrix.rows, matrix.columns
            total = _sampled(left, right, rows, columns)
            if matrix.is_triangle:
                mirrored = _sampled(left, right, columns, rows) * (rows != columns)
                total = total + (mirrored.conj() if factors.mirror_conjugates else mirrored)
            by_values = -(total if values.is_complex() else total.real).to(values.dtype)
        return by_values, by_b, None, None, None


class Factorization:
    """The factors of a square sparse tensor, or of CsrArrays, for solves with gradients.

    The options are those of convoy.linalg.Factorization. A solve and its gradients share the factors.
    They are of A as it was when it was given, even if an optimizer has changed it since.
    """

    @uncompiled
    def __init__(self, A: Tensor | CsrArrays, **options: Any) -> None:
        self._matrix = _Matrix(A)
        self._factors = _Factors(self._matrix, options)

    @uncompiled
    def refactorize(self, A: Tensor | CsrArrays) -> None:
        """For new values in the first matrix's pattern, or in a part of it, with no new analysis.

        The gradient of an earlier solve factorizes its own matrix again.
        """
        matrix = _Matrix(A)
        _checks.same_kind(matrix.values, self._matrix.values, ("A", "the first matrix"))
        self._factors.of(matrix)
        self._matrix = matrix

    @uncompiled
    def solve(self, b: Tensor, trans: Literal["N", "T", "H"] = "N") -> Tensor:
        """Solves with A, Aᵀ or Aᴴ, for a vector or for each column of a matrix."""
        values, shape = self._matrix.values, tuple(self._matrix.shape)
        if not isinstance(b, Tensor) or b.layout != torch.strided:
            raise TypeError("b must be a dense tensor")
        _require_numbers(b, "b")
        _checks.same_device(values, b, ("A", "b"))
        if b.dim() not in (1, 2) or b.shape[0] != shape[0]:
            raise InputError(f"b's shape is {tuple(b.shape)}, and A's is {shape}")
        is_adjoint = place_of("trans", trans, ("N", "T", "H")) > 0
        columns = b.to(torch.promote_types(values.dtype, b.dtype))
        columns = columns if b.dim() == 2 else columns[:, None]
        columns = columns.conj() if trans == "T" else columns
        x: Tensor = _Solve.apply(values, columns, self._factors, self._matrix, is_adjoint)
        return (x.conj().resolve_conj() if trans == "T" else x).reshape(b.shape)


def solve(A: Tensor | CsrArrays, b: Tensor, **options: Any) -> Tensor:
    """Solves A·x = b. One factorization serves the solve and its gradients."""
    return Factorization(A, **options).solve(b)
