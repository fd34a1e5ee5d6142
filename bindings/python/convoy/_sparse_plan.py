"""SpMM, row softmax and sparse attention, on NumPy's, SciPy's and CuPy's arrays."""

import math
import operator
import sys
from typing import Any

import numpy as np

from convoy import _arrays, _dlpack, _ranks
from convoy._runtime import core, info, place_of
from convoy._sampled import Planning
from convoy.errors import InputError

# For the compiled module: the stream that `_dlpack.take` names.
_DEFAULT_STREAM = 0


def _is_cupy(array: Any) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def _is_cupy_matrix(matrix: Any) -> bool:
    sparse = sys.modules.get("cupyx.scipy.sparse")
    return sparse is not None and bool(sparse.issparse(matrix))


def _has_plain_rows(array: Any) -> bool:
    return bool(min(array.strides, default=0) >= 0 and array.strides[-1:] == (array.itemsize,))


def _real(operand: Any, name: str) -> Any:
    if _dlpack.is_on_gpu(operand):
        if _is_cupy(operand) and not _has_plain_rows(operand):
            return operand.copy("C")
        return operand
    array = np.asarray(operand)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a dense array of real numbers, not of {array.dtype}")
    return array


def _operands(given: dict[str, Any]) -> list[Any]:
    """Those on the host get one type. With any on a GPU, the library refuses what does not fit."""
    with _ranks.together():
        arrays = [_real(operand, name) for name, operand in given.items()]
        is_on_gpu = any(map(_dlpack.is_on_gpu, arrays))
        own_bytes = 0 if is_on_gpu else _arrays.floating_type(*arrays).itemsize
    size = max(_ranks.of_each_rank(own_bytes))
    with _ranks.together():
        if is_on_gpu:
            return arrays
        dtype = np.dtype(f"f{size}")
        return [
            array
            if array.dtype == dtype and array.flags.aligned and _has_plain_rows(array)
            else _arrays.exactly(array, dtype, name)
            for name, array in zip(given, arrays, strict=True)
        ]


def _result(out: Any, model: Any, shape: tuple[int, ...]) -> Any:
    """`out`, or a new array beside the model."""
    with _ranks.together():
        if out is None and _is_cupy(model):
            with model.device:
                return sys.modules["cupy"].empty(shape, model.dtype)
        if out is None and _dlpack.is_on_gpu(model):
            raise TypeError(f"give out= for a {type(model).__name__} on a GPU, or use convoy.torch")
        if out is None:
            return np.empty(shape, model.dtype)
        if not _dlpack.is_on_gpu(out):
            if not isinstance(out, np.ndarray) or not out.flags.writeable:
                raise TypeError("out must be a writable array")
            if out.dtype.char not in "efd" or not out.dtype.isnative or not out.flags.aligned:
                raise TypeError(f"out holds {out.dtype}, and the result is of {model.dtype}")
        return out


def _taken(*arrays: Any) -> list[Any]:
    return [_dlpack.take(each) if _dlpack.is_on_gpu(each) else each for each in arrays]


class SparsePlan:
    """A pattern S of M rows and N columns, planned once for the operations of graph networks.

    A dense operand is rows x depth, or rows x heads x depth. An array with a number for each entry
    is entries, or entries x heads, in the order of `pattern`. The arrays of a call are all on the
    host, or all on one GPU, where they are used in place. With CuPy's, the result is CuPy's too;
    those of another library with DLPack need an `out`. Infinities and NaNs pass through.

    Under a `comm`, each rank gives some consecutive rows of S, and the same rows of each array with
    M rows. Of those with N rows it has `rows_of_b` consecutive ones: by default its `even_share`.
    """

    def __init__(
        self, S: Any, *, planning: Planning = "full", rows_of_b: int | None = None
    ) -> None:
        with _ranks.together():
            is_on_gpu = _is_cupy_matrix(S)
            #: S in sorted CSR, without repeats: CuPy's if S is, and otherwise SciPy's.
            self.pattern = _arrays.canonical(S.tocsr() if is_on_gpu else _arrays.as_csr(S, "S"))
            on_host = self.pattern.get() if is_on_gpu else self.pattern
            _, cols, starts, indices = _arrays.pattern_of(on_host)
            effort = place_of("planning", planning, ("none", "columns", "full"))
            if rows_of_b is not None and not 0 <= operator.index(rows_of_b) <= cols:
                raise InputError(f"S has {cols} columns, so B cannot have {rows_of_b} rows")
        rank, ranks = info()["rank"], info()["ranks"]
        even_share = (rank + 1) * cols // ranks - rank * cols // ranks
        self._rows_of_b = even_share if rows_of_b is None else rows_of_b
        self._entries = len(indices)
        self._plan = core().Plan(cols, starts, indices, effort, rows_of_b)

    def sddmm(self, A: Any, B: Any, *, alpha: float = 1.0, out: Any = None) -> Any:
        """alpha·A[i,:]·B[j,:] for each entry (i, j)."""
        a, b = _operands({"A": A, "B": B})
        p = _result(out, a, (self._entries, *a.shape[1:-1]))
        self._plan.sample(_DEFAULT_STREAM, *_taken(a, b, p), float(alpha))
        return p

    def spmm(
        self,
        B: Any,
        values: Any = None,
        *,
        transpose: bool = False,
        alpha: float = 1.0,
        out: Any = None,
    ) -> Any:
        """alpha·S·B, or alpha·Sᵀ·B, with `values` in place of S's own if they are given."""
        weights = self.pattern.data[: self._entries] if values is None else values
        weights, b = _operands({"S" if values is None else "values": weights, "B": B})
        rows = self._rows_of_b if transpose else self.pattern.shape[0]
        c = _result(out, b, (rows, *b.shape[1:]))
        self._plan.multiply(_DEFAULT_STREAM, *_taken(weights, b, c), bool(transpose), float(alpha))
        return c

    def softmax(self, scores: Any, *, scale: float = 1.0, out: Any = None) -> Any:
        """The softmax of scale·scores over each row's entries."""
        (given,) = _operands({"scores": scores})
        weights = _result(out, given, tuple(given.shape))
        self._plan.softmax(_DEFAULT_STREAM, *_taken(given, weights), float(scale))
        return weights

    def attention(
        self, Q: Any, K: Any, V: Any, *, scale: float | None = None, out: Any = None
    ) -> Any:
        """softmax(scale·Q·Kᵀ)·V over the entries. `scale` is 1/√depth by default.

        S's values play no part. A row without entries gets zeros.
        """
        q, k, v = _operands({"Q": Q, "K": K, "V": V})
        if scale is None:
            scale = 1 / math.sqrt(max((1, *q.shape[-1:])))
        output = _result(out, v, (self.pattern.shape[0], *v.shape[1:]))
        self._plan.attention(_DEFAULT_STREAM, *_taken(q, k, v, output), None, float(scale))
        return output


def _plan_for_one_call(S: Any, with_n_rows: Any) -> SparsePlan:
    with _ranks.together():
        is_given = with_n_rows is not None and info()["ranks"] > 1
        rows_of_b = len(with_n_rows) if is_given else None
    return SparsePlan(S, planning="none", rows_of_b=rows_of_b)


def spmm(S: Any, B: Any, *, transpose: bool = False, alpha: float = 1.0) -> Any:
    """The dense alpha·S·B, or alpha·Sᵀ·B. A SparsePlan is faster for many."""
    plan = _plan_for_one_call(S, None if transpose else B)
    return plan.spmm(B, transpose=transpose, alpha=alpha)


def attention(S: Any, Q: Any, K: Any, V: Any, *, scale: float | None = None) -> Any:
    """softmax(scale·Q·Kᵀ)·V over the stored places of S. A SparsePlan is faster for many."""
    return _plan_for_one_call(S, K).attention(Q, K, V, scale=scale)
