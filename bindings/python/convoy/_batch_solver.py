"""Many independent systems at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convoy import _arrays
from convoy._runtime import core
from convoy._solver_terms import SolveReport, Summary, options_of, summary_of
from convoy.errors import InputError, SingularError

# Each matrix's rows, columns and entries; and all their indptr, indices and data, end to end.
_Joined = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32], NDArray[Any]]


def _listed(matrices: Iterable[Any]) -> list[Any]:
    listed = [_arrays.as_csr(each, f"matrices[{at}]") for at, each in enumerate(matrices)]
    if not listed:
        raise InputError("a batch needs at least one matrix")
    return listed


def _joined(matrices: list[Any], dtype: np.dtype[Any]) -> _Joined:
    parts = [_arrays.parts_of(each, dtype, f"matrices[{at}]") for at, each in enumerate(matrices)]
    sizes = np.array([(*each[:2], len(each[4])) for each in parts], np.int64)
    _, _, starts, indices, values = zip(*parts, strict=True)
    return sizes, np.concatenate(starts), np.concatenate(indices), np.concatenate(values)


class BatchFactorization:
    """The factors of many square matrices of any sizes and patterns, whose tasks share batches.

    The options are Factorization's, but for `order`, `schur_unknowns` and `row_blocks`. All the
    matrices get one method, and one type, which later operands must fit into.
    """

    def __init__(
        self, matrices: Iterable[Any], *, analyze_only: bool = False, **options: Any
    ) -> None:
        listed = _listed(matrices)
        self.dtype = _arrays.floating_type(*listed)
        #: Of the latest `solve`, with None for a system that had no trustworthy answer.
        self.reports: list[SolveReport | None] = []
        self._options = options_of(**options)
        self._analyzed = _joined(listed, self.dtype)
        self._factorized = None if analyze_only else self._analyzed
        self._own: Any = None
        self._solver()

    def _solver(self) -> Any:
        """It is made again after pickling, and after a fork that its runtime did not survive."""
        if self._own is None or self._own.is_lost():
            solver = core().BatchSolver(self._analyzed, self._options)
            if self._factorized is not None:
                solver.factorize(self._factorized)
            self._own = solver
        return self._own

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_own": None}

    def __len__(self) -> int:
        return len(self._analyzed[0])

    def _require_fit(self, operands: list[Any], name: str) -> None:
        if not np.can_cast(needed := _arrays.floating_type(*operands), self.dtype):
            raise TypeError(f"{name} need {needed}, and the batch was made with {self.dtype}")

    def refactorize(self, matrices: Iterable[Any]) -> None:
        """For new values in the first matrices' patterns, or in parts of them."""
        listed = _listed(matrices)
        self._require_fit(listed, "the matrices")
        joined = _joined(listed, self.dtype)
        try:
            self._solver().factorize(joined)
        except SingularError:
            self._factorized = None
            raise
        self._factorized = joined

    def solve(self, vectors: Iterable[ArrayLike]) -> list[NDArray[Any] | None]:
        """For a right-hand side of each system, its solution; or None if none can be trusted."""
        sides, rows = [np.asarray(each) for each in vectors], self._analyzed[0][:, 0].tolist()
        if len(sides) != len(rows):
            raise InputError(f"there are {len(sides)} right-hand sides for {len(rows)} systems")
        for at, (side, size) in enumerate(zip(sides, rows, strict=True)):
            _arrays.check_numbers(side, f"vectors[{at}]")
            if side.shape != (size,):
                raise InputError(f"vectors[{at}] has shape {side.shape}, for {size} rows")
        self._require_fit(sides, "the right-hand sides")
        x = np.concatenate([_arrays.exactly(side, self.dtype, "b") for side in sides])
        self.reports = [each and SolveReport(*each) for each in self._solver().solve(x)]
        solutions = np.split(x, np.cumsum(rows[:-1], dtype=np.int64))
        return [
            one if report else None for one, report in zip(solutions, self.reports, strict=True)
        ]

    @property
    def summary(self) -> Summary:
        """Of all the systems together."""
        return summary_of(self._solver().summary())
