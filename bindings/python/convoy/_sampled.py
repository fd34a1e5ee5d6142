"""Sampled products."""

import operator
from typing import Any, Literal

import numpy as np

from convoy import _arrays, _dlpack, _ranks
from convoy._runtime import core, info, place_of
from convoy.errors import InputError

Planning = Literal["none", "columns", "full"]
Precision = Literal["strict", "tf32", "fp16", "bf16"]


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
