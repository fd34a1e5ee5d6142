"""Triangular and block-triangular systems, from the matrix to x, beside SciPy, KLU and MUMPS."""

import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from processes import Failure, apart
from programs import run
from results import Row, print_table, times
from scipy.sparse.linalg import splu, spsolve_triangular

ROWS = 100_000
PHASES = ("analyze", "factorize", "solve")
SECONDS_FOR_SCIPY = 1.5


def grid(side: int) -> Any:
    line = sp.diags([-1.2, 2.5, -0.8], [-1, 0, 1], shape=(side, side))
    return sp.kronsum(line, line)


def ring(size: int) -> Any:
    """Irreducible, and with no symmetry in its pattern."""
    at = np.arange(size)
    return 8 * sp.eye(size) - sum(
        sp.coo_matrix((np.ones(size), (at, (factor * at + 1) % size)), (size, size))
        for factor in (1, 3)
    )


def coupled(block: Any) -> Any:
    """Copies of the block, and in each later row three entries anywhere in earlier blocks."""
    size = block.shape[0]
    diagonal = sp.kron(sp.eye(ROWS // size), block, format="csr")
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(size, diagonal.shape[0]), 3)
    cols = random.integers(rows // size * size)
    return diagonal + sp.coo_matrix((-0.3 * random.random(len(rows)), (rows, cols)), diagonal.shape)


def seconds_of(solve: Callable[[Any, Any], Any], a: Any) -> float:
    b = a @ np.ones(a.shape[0])
    assert np.allclose(solve(a, b), 1)
    return min(timeit.repeat(lambda: solve(a, b), number=1, repeat=3))


def time_scipy(a: Any) -> float | None:
    """The fastest of its ways that finishes. SuperLU does best on the transpose, as it lies."""
    ways = [
        partial(seconds_of, lambda m, b: splu(m.T, permc_spec="NATURAL").solve(b, "T"), a),
        partial(seconds_of, lambda m, b: splu(m).solve(b), a.tocsc()),
    ]
    if sp.triu(a, 1).nnz == 0:
        ways[1] = partial(seconds_of, spsolve_triangular, a)
    found = []
    for way in ways:
        try:
            found.append(apart(way, seconds=SECONDS_FOR_SCIPY))
        except Failure:
            continue
    return min(found, default=None)


def compare(name: str, a: Any, file: Path) -> Row:
    sp.save_npz(file, a, compressed=False)
    [report] = run("convoy-bench", "phases", file, "mumps")["problems"].values()
    seconds: dict[str, float | None] = {
        solver: None if "failure" in found else sum(found[phase] for phase in PHASES)
        for solver, found in report.items()
    }
    ours = seconds["convoy"] or 0
    cells: dict[str, object] = {"Matrix": name, "Convoy, ms": f"{1e3 * ours:.1f}"}
    for peer, theirs in (
        ("SciPy", time_scipy(a)),
        ("KLU", seconds["klu"]),
        ("MUMPS", seconds["mumps"]),
    ):
        cells[peer] = times(theirs / ours) if theirs else "stopped"
    return Row(cells, [])


def rows() -> Iterator[Row]:
    matrices = {
        "triangular, at random": coupled(2 * sp.eye(1)),
        "a 316² grid's lower triangle": sp.tril(grid(316)),
        "blocks of 10": coupled(ring(10)),
        "blocks of 100": coupled(ring(100)),
        "blocks that are 70² grids": coupled(grid(70)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, a in matrices.items():
            yield compare(name, sp.csr_matrix(a), Path(folder, "a.npz"))


if __name__ == "__main__":
    print_table(rows())
