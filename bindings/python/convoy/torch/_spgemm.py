"""The product of two sparse matrices. Its operators take each matrix as three vectors of CSR."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from convoy import linalg
from convoy.errors import InputError
from convoy.linalg import CsrArrays
from convoy.torch import _checks, _sparse
from convoy.torch._library import define, uncompiled
from convoy.torch._pattern import require_one_rank

# Row starts, columns and values.
Vectors = tuple[Tensor, Tensor, Tensor]

_OPERANDS = (
    "Tensor a_starts, Tensor a_columns, Tensor a_values,"
    " Tensor b_starts, Tensor b_columns, Tensor b_values, SymInt cols"
)


def _for_library(vectors: Vectors, cols: int) -> CsrArrays:
    starts, columns, values = vectors
    wide = values.detach().to(torch.promote_types(values.dtype, torch.float32))
    return CsrArrays((len(starts) - 1, cols), starts, columns, wide)


def _multiply(*arguments: Any) -> Vectors:
    a, b, (cols, mask_starts, mask_columns) = arguments[:3], arguments[3:6], arguments[6:]
    require_one_rank()
    starts, _, values = a
    mask = None
    if mask_starts is not None:
        unused = values.new_zeros(1).expand(len(mask_columns))
        mask = _for_library((mask_starts, mask_columns, unused), cols)
    left, right = _for_library(a, len(b[0]) - 1), _for_library(b, cols)
    with torch.cuda.device(values.device) if values.is_cuda else nullcontext():
        c = linalg.spgemm(left, right, mask=mask)
    if len(c.data) > torch.iinfo(starts.dtype).max:
        raise InputError(
            f"the product has {len(c.data)} entries, and A's indices are {starts.dtype}"
        )
    return (
        torch.as_tensor(c.indptr, dtype=starts.dtype, device=values.device),
        torch.as_tensor(c.indices, dtype=starts.dtype, device=values.device),
        torch.as_tensor(c.data, dtype=values.dtype, device=values.device),
    )


def _new_product(starts: Tensor, columns: Tensor, values: Tensor, *_: Any) -> Vectors:
    count = torch.library.get_ctx().new_dynamic_size()
    return starts.new_empty(starts.shape), starts.new_empty(count), values.new_empty(count)


def _keys(starts: Tensor, columns: Tensor, cols: int) -> Tensor:
    return _sparse.line_of_each(starts, columns.shape[0]) * cols + columns


def _multiply_at(*arguments: Any) -> Tensor:
    """The product's value at each of the mask's places."""
    cols, mask_starts, mask_columns = arguments[6:]
    starts, columns, values = _multiply(*arguments)
    if len(values) == len(mask_columns) and bool((columns == mask_columns).all()):
        return values
    wanted = _keys(mask_starts, mask_columns, cols)
    return _sparse.values_at(wanted, _keys(starts, columns, cols), values)


def _new_values(*arguments: Any) -> Tensor:
    return arguments[2].new_empty(arguments[-1].shape)


def _transposed(starts: Tensor, columns: Tensor, values: Tensor, cols: int) -> Vectors:
    ordered, order = columns.sort(stable=True)
    bounds = torch.arange(cols + 1, dtype=columns.dtype, device=columns.device)
    rows = _sparse.line_of_each(starts, columns.shape[0])
    new_starts = torch.searchsorted(ordered, bounds).to(starts.dtype)
    return new_starts, rows.index_select(0, order).to(starts.dtype), values.index_select(0, order)


def _save(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.cols = inputs[6]
    places_of_result = output[:2] if isinstance(output, tuple) else inputs[7:]
    ctx.save_for_backward(*inputs[:6], *places_of_result)


def _backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
    """With G the gradient by A·B, they are G·Bᵀ at A's places, and Aᵀ·G at B's."""
    saved, cols = ctx.saved_tensors, ctx.cols
    a, b, g = saved[:3], saved[3:6], (*saved[6:], gradients[-1])
    inner = b[0].shape[0] - 1
    by_a = by_b = None
    if ctx.needs_input_grad[2]:
        by_a = _product_at(*g, *_transposed(b[0], b[1], b[2], cols), inner, *a[:2])
    if ctx.needs_input_grad[5]:
        by_b = _product_at(*_transposed(a[0], a[1], a[2], inner), *g, cols, *b[:2])
    return None, None, by_a, None, None, by_b, None, None, None


_product = define(
    f"spgemm({_OPERANDS}, Tensor? mask_starts, Tensor? mask_columns) -> (Tensor, Tensor, Tensor)",
    _multiply,
    _new_product,
    _save,
    _backward,
)
_product_at = define(
    f"spgemm_at({_OPERANDS}, Tensor mask_starts, Tensor mask_columns) -> Tensor",
    _multiply_at,
    _new_values,
    _save,
    _backward,
)


def vectors_of(matrix: CsrArrays, name: str) -> Vectors:
    for part, vector in zip(CsrArrays._fields[1:], matrix[1:], strict=True):
        if not isinstance(vector, Tensor) or vector.dim() != 1:
            raise TypeError(f"{name}.{part} must be a tensor with one axis")
        _checks.same_device(matrix.indptr, vector, (f"{name}.indptr", f"{name}.{part}"))
    shape, starts, columns, values = matrix
    if starts.dtype != columns.dtype or starts.dtype not in (torch.int32, torch.int64):
        raise TypeError(
            f"{name}.indptr is {starts.dtype}, and {name}.indices is {columns.dtype};"
            " both must be int32, or both int64"
        )
    if starts.shape[0] != shape[0] + 1 or columns.shape != values.shape:
        raise InputError(
            f"{name}'s shape is {tuple(shape)}, and it has {starts.shape[0]} row starts,"
            f" {columns.shape[0]} indices and {values.shape[0]} values"
        )
    return starts, columns, values


def spgemm(
    A: Tensor | CsrArrays, B: Tensor | CsrArrays, *, mask: Tensor | CsrArrays | None = None
) -> Tensor | CsrArrays:
    """A·B in sorted CSR, with the entries that cancel. A `mask` keeps only its stored places.

    Each is a sparse tensor, or CsrArrays of tensors with sorted rows, and the result is of A's kind.
    torch.compile takes only CsrArrays into its graph. 16-bit values are multiplied in float32.
    """
    if not (isinstance(A, CsrArrays) and isinstance(B, CsrArrays)) or not (
        mask is None or isinstance(mask, CsrArrays)
    ):
        return _sparse_spgemm(A, B, mask)
    a, b = vectors_of(A, "A"), vectors_of(B, "B")
    _checks.floating(A.data, "A", (1, 1))
    _checks.same_kind(A.data, B.data, ("A", "B"))
    if A.shape[1] != B.shape[0]:
        raise InputError(f"A's shape is {tuple(A.shape)}, and B's is {tuple(B.shape)}")
    shape = (A.shape[0], B.shape[1])
    allowed: tuple[Any, ...] = (None, None)
    if mask is not None:
        allowed = vectors_of(mask, "mask")[:2]
        _checks.same_device(A.data, mask.data, ("A", "mask"))
        if tuple(mask.shape) != shape:
            raise InputError(
                f"the mask's shape is {tuple(mask.shape)}, and the product's is {shape}"
            )
    return CsrArrays(shape, *_product(*a, *b, shape[1], *allowed))


def as_arrays(given: Any, name: str) -> CsrArrays:
    if isinstance(given, CsrArrays):
        return given
    matrix = _sparse.checked(given, name)
    if matrix.dim() != 2:
        raise InputError(f"{name}'s shape is {tuple(matrix.shape)}, and spgemm takes no heads")
    rows, cols = matrix.shape
    first, second = matrix.indices() if matrix.is_sparse else _sparse.indices_of(matrix)
    if matrix.layout == torch.sparse_csc:
        return CsrArrays((rows, cols), *_transposed(first, second, matrix.values(), rows))
    if matrix.layout == torch.sparse_coo:
        first = torch.searchsorted(first.contiguous(), torch.arange(rows + 1, device=first.device))
    return CsrArrays((rows, cols), first, second, matrix.values())


@uncompiled
def _sparse_spgemm(A: Any, B: Any, mask: Any) -> Tensor | CsrArrays:
    allowed = None if mask is None else as_arrays(mask, "mask")
    c = spgemm(as_arrays(A, "A"), as_arrays(B, "B"), mask=allowed)
    if isinstance(A, CsrArrays):
        return c
    return _sparse.assemble(c.data, torch.sparse_csr, c.shape, [c.indptr, c.indices])
