"""Patterns, and their plans.

Operators take only tensors and numbers, so a pattern travels as a private tensor of int32 on the
host: its *places*. Their first row is M, the planning, and each entry's row. Their second is N, 0,
and each entry's column. A plan is made when it is first needed, and lives as long as their storage,
which autograd and compiled graphs keep alive by themselves.
"""

from collections.abc import Sequence
from typing import Any, Literal
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from convoy import _runtime
from convoy.errors import InputError
from convoy.torch import _sparse
from convoy.torch._library import define

HEADER = 2
_MAX_SIZE = 2**31 - 2

_plans: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_runtime.at_stop.append(_plans.clear)


def plan_of(places: Tensor) -> Any:
    storage = places.untyped_storage()
    plan = _plans.get(storage)
    if plan is None:
        require_one_rank()
        array = places.numpy()
        (rows, planning), (cols, _) = array[:, :HEADER].tolist()
        plan = _plans[storage] = _runtime.core().Plan(rows, cols, *array[:, HEADER:], planning)
    return plan


def require_one_rank() -> None:
    if _runtime.info()["ranks"] > 1:
        raise InputError("convoy.torch works in each process alone; start Convoy without a comm")


def _new_places(edges: Tensor, rows: int, cols: int, planning: int) -> Tensor:
    return torch.empty((2, HEADER + edges.shape[1]), dtype=torch.int32, device="cpu")


def _copy_places(edges: Tensor, rows: int, cols: int, planning: int) -> Tensor:
    for indices, size, axis in zip(edges, (rows, cols), ("row", "column"), strict=True):
        for index in map(int, indices.aminmax() if len(indices) else ()):
            if not 0 <= index < size:
                raise InputError(f"an edge has {axis} {index}, and the shape is {(rows, cols)}")
    places = _new_places(edges, rows, cols, planning)
    places[:, :HEADER] = places.new_tensor([[rows, planning], [cols, 0]])
    places[:, HEADER:] = edges
    return places


# An operator, so that a compiler neither drops the copy nor puts it where another pattern was.
_places = define(
    "places(Tensor edges, SymInt rows, SymInt cols, int planning) -> Tensor",
    _copy_places,
    _new_places,
)


class Pattern:
    """The places of a sparse matrix's entries, planned once for all operators and devices.

    `source` is a sparse tensor, or an edge list with a `shape`: 2 x entries integers, the rows and
    then the columns. An edge list keeps its order, and a repeated edge counts each time. The places
    are copied. `planning="none"` suits a pattern that is used once, such as a sampled batch.
    """

    def __init__(
        self,
        source: Tensor,
        shape: Sequence[int] | None = None,
        *,
        planning: Literal["none", "columns", "full"] = "full",
    ) -> None:
        if not isinstance(source, Tensor):
            raise TypeError(f"a Pattern is made of a tensor, not of a {type(source).__name__}")
        if source.layout == torch.strided:
            _check_edges(source)
            if shape is None:
                raise TypeError("an edge list needs a shape: (rows, columns)")
            edges = source
        else:
            matrix = _sparse.checked(source, "the tensor")
            own_shape = tuple(matrix.shape[:2])
            if shape is not None and tuple(shape) != own_shape:
                raise InputError(f"the shape is {tuple(shape)}, and the tensor's is {own_shape}")
            edges, shape = _sparse.edges_of(matrix), own_shape
        if len(shape) != 2 or min(shape) < 0 or max(shape) > _MAX_SIZE:
            raise InputError(f"the shape is {tuple(shape)}; it must be two sizes under 2^31")
        effort = _runtime.place_of("planning", planning, ("none", "columns", "full"))
        self.shape = (shape[0], shape[1])
        self._places = _places(edges, shape[0], shape[1], effort)

    @property
    def nnz(self) -> int:
        """The number of entries."""
        count: int = self._places.shape[1] - HEADER
        return count

    def edges(self) -> Tensor:
        """Each entry's row and column, as a new tensor on the host."""
        return self._places[:, HEADER:].long()

    def __repr__(self) -> str:
        return f"Pattern(shape={self.shape}, nnz={self.nnz})"


def _check_edges(edges: Tensor) -> None:
    if edges.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"an edge list holds torch.int32 or torch.int64, not {edges.dtype}")
    if edges.dim() != 2 or edges.shape[0] != 2:
        raise InputError(f"an edge list's shape is (2, entries), not {tuple(edges.shape)}")


# For the storage of a sparse tensor's indices: its layout, a copy of them, and their pattern.
_known: WeakKeyDictionary[Any, tuple[Any, list[Tensor], Pattern]] = WeakKeyDictionary()


def pattern_of(matrix: Tensor) -> Pattern:
    """Of a checked sparse tensor. Those that share their indices share a plan."""
    indices = _sparse.indices_of(matrix)
    storage, form = indices[-1].untyped_storage(), (matrix.layout, matrix.shape[:2])
    known = _known.get(storage)
    # Indices can be changed in place in ways that leave no other trace.
    if known is None or known[0] != form or not all(map(torch.equal, known[1], indices)):
        known = _known[storage] = (form, [each.clone() for each in indices], Pattern(matrix))
    return known[2]
