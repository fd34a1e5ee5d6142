"""PyTorch's sparse tensors, taken apart and put together."""

from typing import Any

import torch
from torch import Tensor

from convoy.errors import InputError
from convoy.torch._library import uncompiled

_LAYOUTS = (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)


@uncompiled
def checked(matrix: Any, name: str) -> Tensor:
    """The matrix, coalesced."""
    if not isinstance(matrix, Tensor) or matrix.layout not in _LAYOUTS:
        kind = f"{matrix.layout} tensor" if isinstance(matrix, Tensor) else type(matrix).__name__
        raise TypeError(f"{name} is a {kind}, and not a sparse tensor in COO, CSR or CSC")
    if matrix.sparse_dim() != 2 or matrix.dim() != 2 + matrix.dense_dim() or matrix.dim() > 3:
        raise InputError(
            f"{name}'s shape is {tuple(matrix.shape)}; it must have two sparse axes,"
            " and after them at most one of heads"
        )
    return matrix.coalesce() if matrix.layout == torch.sparse_coo else matrix


def indices_of(matrix: Tensor) -> list[Tensor]:
    if matrix.layout == torch.sparse_csr:
        return [matrix.crow_indices(), matrix.col_indices()]
    if matrix.layout == torch.sparse_csc:
        return [matrix.ccol_indices(), matrix.row_indices()]
    return [matrix.indices()]


def line_of_each(starts: Tensor, count: int) -> Tensor:
    """The row of each of CSR's `count` entries."""
    return torch.searchsorted(starts, torch.arange(count, device=starts.device), right=True) - 1


@uncompiled
def edges_of(matrix: Tensor) -> Tensor:
    if matrix.layout == torch.sparse_coo:
        return matrix.indices()
    starts, across = indices_of(matrix)
    pair = (line_of_each(starts, len(across)), across.long())
    return torch.stack(pair if matrix.layout == torch.sparse_csr else pair[::-1])


def values_at(wanted: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """For each wanted key, its value, or zero if it is not among the sorted `keys`."""
    if len(keys) == 0:
        return values.new_zeros((len(wanted), *values.shape[1:]))
    nearest = torch.searchsorted(keys, wanted).clamp_(max=len(keys) - 1)
    found = values[nearest]
    found[keys[nearest] != wanted] = 0
    return found


def _keys_of(matrix: Tensor) -> Tensor:
    rows, columns = edges_of(matrix)
    return rows * matrix.shape[1] + columns


class _Assemble(torch.autograd.Function):
    """The gradient of PyTorch's own constructor of CSR goes through a dense matrix."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, layout: Any, shape: Any, *indices: Tensor) -> Tensor:
        ctx.form = layout, shape
        ctx.save_for_backward(*indices)
        return _construct(values, layout, shape, indices)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        (layout, shape), indices = ctx.form, ctx.saved_tensors
        nothing = (None,) * (2 + len(indices))
        if gradient.layout == torch.sparse_coo:
            gradient = gradient.coalesce()
        if gradient.layout == layout and all(map(torch.equal, indices_of(gradient), indices)):
            return gradient.values(), *nothing
        own = _construct(indices[-1].new_empty(indices[-1].shape[-1]), layout, shape, indices)
        if gradient.layout == torch.strided:
            return gradient[tuple(edges_of(own))], *nothing
        keys, order = _keys_of(gradient).sort()
        return values_at(_keys_of(own), keys, gradient.values()[order]), *nothing


def _construct(values: Tensor, layout: Any, shape: Any, indices: Any) -> Tensor:
    size = (*shape, *values.shape[1:])
    options = {"device": values.device, "check_invariants": False}
    if layout == torch.sparse_coo:
        return torch.sparse_coo_tensor(*indices, values, size, is_coalesced=True, **options)
    return torch.sparse_compressed_tensor(*indices, values, size, layout=layout, **options)


def assemble(values: Tensor, layout: Any, shape: Any, indices: list[Tensor]) -> Tensor:
    """A sparse tensor that shares these tensors' memory."""
    return _Assemble.apply(values, layout, tuple(shape), *indices)


def with_values(matrix: Tensor, values: Tensor) -> Tensor:
    return assemble(values, matrix.layout, matrix.shape[:2], indices_of(matrix))
