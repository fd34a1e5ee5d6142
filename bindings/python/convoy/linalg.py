"""The sparse direct solver and the sparse products, on SciPy's and NumPy's arrays.

A sparse operand may have any format; CSR with 32-bit indices is used without a copy. Work is in
single precision if all operands are, and otherwise in double. Values that double precision would
round are refused, and a product that overflows raises OverflowError.
"""

from typing import Any

from convoy import _ranks
from convoy._batch_solver import BatchFactorization
from convoy._device_csr import CsrArrays
from convoy._runtime import info
from convoy._sampled import SampledProduct, sddmm
from convoy._solver import Factorization, shift_invert, spsolve
from convoy._solver_terms import Inertia, SolveReport, Summary
from convoy._sparse_plan import SparsePlan, attention, spmm
from convoy._spgemm import Product, rap, spgemm
from convoy._superlu import SuperLU, factorized, splu

__all__ = [
    "BatchFactorization",
    "CsrArrays",
    "Factorization",
    "Inertia",
    "Product",
    "SampledProduct",
    "SolveReport",
    "SparsePlan",
    "Summary",
    "SuperLU",
    "attention",
    "even_share",
    "factorized",
    "rap",
    "rows_of",
    "sddmm",
    "spgemm",
    "shift_invert",
    "splu",
    "spmm",
    "spsolve",
]


def even_share(rows: int) -> slice:
    """This rank's part of so many rows, if all ranks of the `comm` take equally many."""
    rank, ranks = info()["rank"], info()["ranks"]
    return slice(rank * rows // ranks, (rank + 1) * rows // ranks)


def rows_of(block: Any) -> slice:
    """Which rows of the whole matrix this rank's block has. All ranks call it."""
    counts = _ranks.of_each_rank(block.shape[0])
    first = sum(counts[: info()["rank"]])
    return slice(first, first + block.shape[0])
