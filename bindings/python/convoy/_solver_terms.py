"""The solver's options as the compiled module takes them, and what it reports."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convoy import _arrays
from convoy._runtime import place_of
from convoy.errors import InputError

Method = Literal["auto", "lu", "cholesky", "ldlt"]
Ordering = Literal["auto", "amd", "dissection", "metis"]
Storage = Literal["auto", "symmetric_triangle", "hermitian_triangle"]
Trans = Literal["N", "T", "H"]

_METHODS = ("auto", "lu", "cholesky", "ldlt")
_ORDERINGS = ("auto", "amd", "dissection", "metis", "given")
_STORAGES = ("auto", "symmetric_triangle", "hermitian_triangle")
TRANSPOSITIONS = ("N", "T", "H")


class Inertia(NamedTuple):
    positive: int
    negative: int
    zero: int


class SolveReport(NamedTuple):
    """Of several right-hand sides, the worst."""

    #: The largest |b - Ax| / (|A||x| + |b|).
    backward_error: float
    #: ‖b - Ax‖₂ / ‖b‖₂
    relative_residual: float
    refinement_steps: int


class Summary(NamedTuple):
    """Known after the analysis. It changes where the solver turns to a safer factorization."""

    #: These two are the ones that were chosen.
    method: str
    ordering: str
    single_precision_factors: bool
    has_inertia: bool
    #: Whether the last matrix was taken for one triangle of a symmetric or Hermitian one.
    was_triangle: bool
    fronts: int
    #: In L and U, or in L alone for a symmetric method.
    nonzeros: int
    flops: float
    #: The predicted peaks of a factorization and a solve: on cores, and on a GPU if there is one.
    memory_bytes: int
    gpu_memory_bytes: int
    #: This rank's shares.
    own_nonzeros: int
    own_flops: float
    raised_pivots: int
    delayed_pivots: int
    #: How often the solver has factorized again of its own accord.
    fallbacks: int
    holds_whole_matrix: bool


def summary_of(fields: dict[str, Any]) -> Summary:
    fields.update(method=_METHODS[fields["method"]], ordering=_ORDERINGS[fields["ordering"]])
    return Summary(**fields)


def _unknowns(given: ArrayLike | None, name: str) -> NDArray[np.int32]:
    if given is None:
        return np.empty(0, np.int32)
    numbers = np.asarray(given)
    if numbers.ndim != 1 or (numbers.size > 0 and numbers.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a vector of integers")
    if outside := numbers[(numbers < 0) | (numbers >= _arrays.LARGEST_INDEX)].tolist():
        raise InputError(f"{name} names unknown {outside[0]}, which no matrix has")
    return numbers.astype(np.int32)


def options_of(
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
) -> tuple[Any, ...]:
    chosen = place_of("ordering", ordering, _ORDERINGS[:-1])
    if order is not None and ordering != "auto":
        raise InputError(f"an order is given, so ordering cannot be {ordering!r}")
    return (
        place_of("method", method, _METHODS),
        chosen if order is None else _ORDERINGS.index("given"),
        _unknowns(order, "order"),
        bool(single_precision_factors),
        _unknowns(schur_unknowns, "schur_unknowns"),
        None if max_backward_error is None else float(max_backward_error),
        None if max_relative_residual is None else float(max_relative_residual),
        bool(allow_singular),
        bool(row_blocks),
        place_of("storage", storage, _STORAGES),
        bool(checks_solutions),
    )
