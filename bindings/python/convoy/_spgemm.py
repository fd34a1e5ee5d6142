"""Products of two sparse matrices."""

from typing import Any, Literal

import numpy as np

from convoy import _arrays, _ranks
from convoy._runtime import core, place_of

ResultRows = Literal["as_given", "by_products"]


def _multiply(A: Any, B: Any, mask: Any, is_triple: bool, result_rows: ResultRows) -> Any:
    with _ranks.together():
        where = place_of("result_rows", result_rows, ("as_given", "by_products"))
        left = _arrays.as_csr(A, "A")
        right = left if B is A else _arrays.as_csr(B, "P" if is_triple else "B")
        dtype = _arrays.floating_type(left, right)
        if dtype.kind == "c":
            raise TypeError("sparse products take real matrices")
    dtype = np.dtype(f"f{max(_ranks.of_each_rank(dtype.itemsize))}")
    with _ranks.together():
        a = _arrays.parts_of(left, dtype, "A")
        b = a if B is A else _arrays.parts_of(right, dtype, "P" if is_triple else "B")
        allowed = None
        if mask is not None:
            pattern = _arrays.pattern_of(_arrays.as_csr(mask, "mask"))
            allowed = (*pattern, np.zeros(len(pattern[3]), dtype))
    multiply = getattr(core(), f"multiply_{dtype}")
    return _arrays.matrix_like(A, multiply(a, b, allowed, is_triple, where))


def spgemm(A: Any, B: Any, *, mask: Any = None, result_rows: ResultRows = "as_given") -> Any:
    """A·B in sorted CSR, with the entries that cancel. A `mask` keeps only its stored places.

    Under a `comm`, each rank gives some consecutive rows of every operand. It gets the result's
    rows for its rows of A, or with "by_products" those that it made, which `rows_of` tells.
    """
    return _multiply(A, B, mask, False, result_rows)


def rap(A: Any, P: Any, *, result_rows: ResultRows = "as_given") -> Any:
    """Multigrid's Pᵀ·A·P, in sorted CSR. On ranks as `spgemm`; "as_given" is the `even_share`."""
    return _multiply(A, P, None, True, result_rows)
