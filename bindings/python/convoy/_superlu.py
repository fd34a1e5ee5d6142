"""The solver behind the interface of SciPy's splu and factorized."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from convoy import _solver_operands as operands
from convoy._runtime import place_of
from convoy._solver import Factorization
from convoy.errors import SingularError

_COLUMN_ORDERS = ("NATURAL", "MMD_ATA", "MMD_AT_PLUS_A", "COLAMD")
_UPPER_CASE = {"n": "N", "t": "T", "h": "H"}


def _no_factor(_: object) -> NoReturn:
    raise AttributeError(
        "Convoy keeps no L, U, perm_r or perm_c with Pr·A·Pc = L·U: it scales A, may use Cholesky or"
        " LDLᵀ, and relies on refinement. For a determinant or the pivots' signs, use slogdet() or"
        " inertia(); for the factors themselves, scipy.sparse.linalg.splu"
    )


class SuperLU(Factorization):
    """What `splu` returns: a Factorization whose `solve` has SciPy's arguments."""

    L = U = perm_r = perm_c = property(_no_factor)

    def solve(self, rhs: Any, trans: Any = "N") -> Any:
        return Factorization.solve(self, rhs, _UPPER_CASE.get(trans, trans))


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: Mapping[str, Any] | None = None,
    **own_options: Any,
) -> SuperLU:
    """As scipy.sparse.linalg.splu. Further keywords are Factorization's.

    A `permc_spec` of "NATURAL" keeps the unknowns' order, and any other leaves that to the solver.
    SuperLU's settings for pivots and supernodes have no effect. A matrix that is singular to working
    precision raises SingularError, which is a RuntimeError.
    """
    columns = (options or {}).get("ColPerm", permc_spec) or "COLAMD"
    if place_of("permc_spec", str(columns).upper(), _COLUMN_ORDERS) == 0:
        A = operands.matrix_of(A, "A")
        own_options.setdefault("order", np.arange(A.shape[1]))
    try:
        factors = SuperLU(A, **own_options)
        is_checked = not (own_options.get("allow_singular") or own_options.get("analyze_only"))
        if is_checked and factors.is_singular():
            raise SingularError("allow_singular=True accepts it")
    except SingularError as error:
        # Programs look for SuperLU's words.
        raise SingularError(f"Factor is exactly singular, or nearly so: {error}") from None
    return factors


def factorized(A: Any, **options: Any) -> Callable[..., Any]:
    """As scipy.sparse.linalg.factorized: the function that solves A·x = b for any b."""
    return splu(A, **options).solve
