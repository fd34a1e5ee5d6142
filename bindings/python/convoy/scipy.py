"""scipy.sparse.linalg with Convoy's solver inside, so that a program need only change its import.

splu, factorized, spsolve and inv use it, and so do eigsh and eigs with a shift. All other names are
SciPy's own.
"""

import inspect
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from convoy import _arrays, _solver_operands
from convoy._solver import shift_invert
from convoy._superlu import SuperLU, factorized, splu
from convoy.errors import SingularError

__all__ = ["SuperLU", "eigs", "eigsh", "factorized", "inv", "splu", "spsolve"]

# A sparse solution passes through dense blocks of this many elements.
_BLOCK_ELEMENTS = 2**24


def spsolve(
    A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, **options: Any
) -> Any:
    """As scipy.sparse.linalg.spsolve. Further keywords are those of convoy.linalg.Factorization.

    A b with one column gives a vector, and a sparse b with more gives a sparse result. For a dense
    result, a matrix that is singular to working precision gives NaNs and a MatrixRankWarning.
    """
    matrix = _solver_operands.matrix_of(A, "A")
    given = _solver_operands.sides_of(b, matrix.shape)
    dtype = np.result_type(
        *(_solver_operands.type_of(*each) for each in ((matrix, "A"), (given, "b")))
    )
    if scipy.sparse.issparse(matrix) and matrix.dtype.char in "fF" and dtype.char in "dD":
        matrix = matrix.astype(np.result_type(matrix.dtype, np.float64))
    is_vector = tuple(given.shape[1:]) in ((), (1,))
    if scipy.sparse.issparse(given) and not is_vector:
        x = _solve_for_sparse(splu(matrix, permc_spec, **options), given.tocsc(), dtype)
        is_kept = scipy.sparse.issparse(A) and A.format in ("csr", "csc")
        return type(A)(x) if is_kept else x
    try:
        x = splu(matrix, permc_spec, **options).solve(given)
    except SingularError as error:
        warnings.warn(str(error), scipy.sparse.linalg.MatrixRankWarning, stacklevel=2)
        is_on_host = scipy.sparse.issparse(given) or isinstance(given, np.ndarray)
        x = np.full(given.shape, np.nan, dtype) if is_on_host else given * np.nan
    return _solver_operands.like(b, x.reshape(-1) if is_vector else x)


def _solve_for_sparse(factors: SuperLU, b: Any, dtype: np.dtype[Any]) -> Any:
    width = max(1, _BLOCK_ELEMENTS // max(b.shape[0], 1))
    blocks = [
        scipy.sparse.csc_array(factors.solve(b[:, first : first + width]), dtype=dtype)
        for first in range(0, max(b.shape[1], 1), width)
    ]
    return scipy.sparse.csc_array(scipy.sparse.hstack(blocks, format="csc"))


def inv(A: Any) -> Any:
    """As scipy.sparse.linalg.inv."""
    if not scipy.sparse.issparse(A):
        raise TypeError("Input must be a sparse array")
    return spsolve(A, scipy.sparse.eye(A.shape[0], dtype=_arrays.floating_type(A), format="csc"))


def _with_own_inverse(eigensolver: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(eigensolver)

    @wraps(eigensolver)
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        A, M, sigma = given["A"], given.get("M"), given.get("sigma")
        are_sparse = scipy.sparse.issparse(A) and (M is None or scipy.sparse.issparse(M))
        if are_sparse and sigma is not None and given.get("OPinv") is None:
            given["OPinv"] = shift_invert(A, sigma, M)
        return eigensolver(**given)

    call.__module__ = __name__
    return call


eigsh = _with_own_inverse(scipy.sparse.linalg.eigsh)
eigs = _with_own_inverse(scipy.sparse.linalg.eigs)


def __getattr__(name: str) -> Any:
    if name not in scipy.sparse.linalg.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(scipy.sparse.linalg, name)
