"""The public forms of the operators on one pattern."""

from typing import Any

import torch
from torch import Tensor

from convoy.torch import _checks, _operators, _sparse
from convoy.torch._library import uncompiled
from convoy.torch._pattern import Pattern, pattern_of


def _check_factors(pattern: Pattern, a: Tensor, b: Tensor, names: tuple[str, str]) -> None:
    _checks.dense(a, names[0], pattern.shape, 0)
    _checks.dense(b, names[1], pattern.shape, 1)
    _checks.same_kind(a, b, names)
    _checks.fitting(a.shape[1:] == b.shape[1:], "heads or depths", a, b, names)


def sddmm(
    S: Pattern | Tensor,
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1.0,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """The sampled product: alpha·a[i]·b[j] for each entry (i, j). S's values play no part.

    For a Pattern the result is the entries' values, and for a sparse tensor it is one with the same
    indices. `dtype` is the operands' by default, and may be float32 for 16-bit operands.
    """
    if not isinstance(S, Pattern):
        return _sparse_sddmm(S, a, b, alpha=alpha, dtype=dtype)
    _check_factors(S, a, b, ("a", "b"))
    dtype = a.dtype if dtype is None else dtype
    _checks.entry_type(dtype, a.dtype, ("dtype", "a"))
    return _operators.sddmm(S._places, a, b, float(alpha), dtype)


def spmm(
    S: Pattern | Tensor,
    b: Tensor,
    values: Tensor | None = None,
    *,
    transpose: bool = False,
    alpha: float = 1.0,
) -> Tensor:
    """The dense alpha·S·b, or alpha·Sᵀ·b.

    S's entries are `values`, or else a sparse tensor's own, or else ones. Values without heads
    serve all of b's. They have b's type, or float32 beside a 16-bit b.
    """
    if not isinstance(S, Pattern):
        return _sparse_spmm(S, b, values, transpose=transpose, alpha=alpha)
    _checks.dense(b, "b", S.shape, 0 if transpose else 1)
    if values is not None:
        names = ("values", "b")
        _checks.entries(values, "values", S.nnz)
        _checks.same_device(values, b, names)
        _checks.entry_type(values.dtype, b.dtype, names)
        has_heads_of_b = values.shape[1:] == b.shape[1:-1]
        _checks.fitting(values.dim() == 1 or has_heads_of_b, "heads", values, b, names)
    rows = S.shape[1 if transpose else 0]
    return _operators.spmm(S._places, values, b, rows, bool(transpose), float(alpha))


def softmax(S: Pattern | Tensor, scores: Tensor | None = None, *, scale: float = 1.0) -> Tensor:
    """The softmax of scale·scores over each row's entries. A row of -inf alone gets zeros.

    Without `scores`, it is that of a sparse tensor's own values, and the result is sparse too.
    """
    if not isinstance(S, Pattern):
        return _sparse_softmax(S, scores, scale)
    _checks.entries(scores, "scores", S.nnz)
    return _operators.softmax(S._places, scores, float(scale))


def attention(
    S: Pattern | Tensor, q: Tensor, k: Tensor, v: Tensor, *, scale: float | None = None
) -> Tensor:
    """softmax(scale·q·kᵀ)·v, in which row i attends to the columns of its entries.

    `scale` is 1/√depth by default. S's values play no part, and a row without entries gets zeros.
    """
    if not isinstance(S, Pattern):
        return _sparse_attention(S, q, k, v, scale)
    _check_factors(S, q, k, ("q", "k"))
    _checks.dense(v, "v", S.shape, 1)
    _checks.same_kind(q, v, ("q", "v"))
    _checks.fitting(q.shape[1:-1] == v.shape[1:-1], "heads", q, v, ("q", "v"))
    if scale is None:
        scale = max(q.shape[-1], 1) ** -0.5
    learns = torch.is_grad_enabled() and (q.requires_grad or k.requires_grad or v.requires_grad)
    return _operators.attention(S._places, q, k, v, float(scale), learns)[0]


# torch.compile takes neither sparse tensors nor views of their values, so these stay outside it.


def _taken_apart(S: Any, operand: Tensor | None, name: str) -> tuple[Pattern, Tensor]:
    if isinstance(S, Tensor) and S.layout == torch.strided:
        raise TypeError("S is a dense tensor; for an edge list, give Pattern(edges, shape)")
    matrix = _sparse.checked(S, "S")
    if isinstance(operand, Tensor):
        _checks.same_device(matrix, operand, ("S", name))
    return pattern_of(matrix), matrix


@uncompiled
def _sparse_sddmm(S: Tensor, a: Tensor, b: Tensor, **options: Any) -> Tensor:
    pattern, matrix = _taken_apart(S, a, "a")
    return _sparse.with_values(matrix, sddmm(pattern, a, b, **options))


@uncompiled
def _sparse_spmm(S: Tensor, b: Tensor, values: Tensor | None, **options: Any) -> Tensor:
    pattern, matrix = _taken_apart(S, b, "b")
    if values is None:
        _checks.floating(b, "b", (2, 3))
        _checks.entry_type(matrix.dtype, b.dtype, ("S", "b"))
        values = matrix.values()
    return spmm(pattern, b, values, **options)


@uncompiled
def _sparse_softmax(S: Tensor, scores: Tensor | None, scale: float) -> Tensor:
    pattern, matrix = _taken_apart(S, scores, "scores")
    if scores is not None:
        return softmax(pattern, scores, scale=scale)
    return _sparse.with_values(matrix, softmax(pattern, matrix.values(), scale=scale))


@uncompiled
def _sparse_attention(S: Tensor, q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
    return attention(_taken_apart(S, q, "q")[0], q, k, v, scale=scale)
