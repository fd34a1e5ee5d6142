"""A refactorization and one more solve from Python, beside SciPy's splu, KLU and PARDISO."""

import argparse
import ctypes
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from headlines import PAGE, machine
from processes import Failure, apart
from programs import CORES
from results import rewrite, times

FILES = (
    "west0479.mtx rajat19.mtx adder_dcop_05.mtx.gz bcsstk13.mtx.gz sherman5.mtx.gz"
    " activsg200_kkt_01.mtx.gz"
)
PEERS = ("splu", "KLU", "PARDISO")
TURNS, SECONDS_A_TURN = 5, 0.006

# One factorizes the first or the second of two matrices, and the other returns x for b.
Steps = tuple[Callable[[int], object], Callable[[], Any]]


def grid(dimensions: int, side: int, wind: float) -> Any:
    line = scipy.sparse.diags([-1 - wind, 2, -1 + wind], [-1, 0, 1], shape=(side, side))
    matrix = line
    for _ in range(dimensions - 1):
        matrix = scipy.sparse.kronsum(matrix, line)
    return matrix


def inputs(data: Path) -> Iterator[tuple[str, Any]]:
    for side in 10, 32, 100:
        yield f"convection, {side}²", grid(2, side, 0.25)
        yield f"Laplacian, {side}²", grid(2, side, 0.0)
    yield "convection, 12³", grid(3, 12, 0.25)
    for name in FILES.split():
        yield name.split(".")[0], scipy.io.mmread(data / "matrices" / name, spmatrix=False)


def with_convoy(matrices: list[Any], b: Any, checks: bool = True) -> Steps:
    import convoy.linalg

    factors = convoy.linalg.splu(matrices[0], checks_solutions=checks)
    return lambda which: factors.refactorize(matrices[which]), partial(factors.solve, b)


def with_splu(matrices: list[Any], b: Any, ordering: str) -> Steps:
    """It has no refactorization, and starts again."""
    held = [None]

    def factorize(which: int) -> None:
        held[0] = scipy.sparse.linalg.splu(matrices[which], ordering)

    return factorize, lambda: held[0].solve(b)  # type: ignore[attr-defined]


def address(array: Any) -> ctypes.c_void_p:
    """It keeps the array alive."""
    pointer: ctypes.c_void_p = array.ctypes.data_as(ctypes.c_void_p)
    return pointer


def with_klu(matrices: list[Any], b: Any) -> Steps:
    klu = ctypes.CDLL("libklu.so")
    klu.klu_analyze.restype = klu.klu_factor.restype = ctypes.c_void_p
    common, x = address(np.zeros(64)), b.copy()
    pattern = address(matrices[0].indptr), address(matrices[0].indices)
    values = [address(each.data) for each in matrices]
    klu.klu_defaults(common)
    symbolic = ctypes.c_void_p(klu.klu_analyze(len(b), *pattern, common))
    numeric = ctypes.c_void_p(klu.klu_factor(*pattern, values[0], symbolic, common))
    calls = [partial(klu.klu_refactor, *pattern, v, symbolic, numeric, common) for v in values]
    substitute = partial(klu.klu_solve, symbolic, numeric, len(b), 1, address(x), common)

    def solve() -> Any:
        x[:] = b
        substitute()
        return x

    return lambda which: calls[which](), solve


def load_mkl() -> ctypes.CDLL:
    """On the code that it uses for Intel's processors, as in convoy-bench."""
    with tempfile.TemporaryDirectory() as folder:
        source = "int mkl_serv_intel_cpu_true(void) { return 1; }"
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/intel.so"]
        subprocess.run(command, input=source, text=True, check=True)
        ctypes.CDLL(f"{folder}/intel.so", ctypes.RTLD_GLOBAL)
    installed = Path(sys.prefix, "lib", "libmkl_rt.so.2")
    return ctypes.CDLL(str(installed) if installed.exists() else installed.name)


def upper_triangle(matrix: Any) -> Any:
    """With all of its diagonal stored."""
    upper, diagonal = scipy.sparse.triu(matrix, format="coo"), np.arange(matrix.shape[0])
    places = np.r_[upper.row, diagonal], np.r_[upper.col, diagonal]
    return scipy.sparse.csr_array((np.r_[upper.data, 0.0 * diagonal], places))


def with_pardiso(matrices: list[Any], b: Any, kind: int, threads: int, matches: bool) -> Steps:
    mkl = ctypes.CDLL("libmkl_rt.so.2")
    mkl.MKL_Set_Num_Threads(threads)
    rows = [each.tocsr() if kind == 11 else upper_triangle(each) for each in matrices]
    handle, settings, x = address(np.zeros(64, np.int64)), np.zeros(64, np.int32), b.copy()

    def whole(*numbers: Any) -> ctypes.c_void_p:
        return address(np.array(numbers, np.int32))

    mkl.pardisoinit(handle, whole(kind), address(settings))
    # No refinement but for perturbed pivots, scaling and matching, and indices from 0.
    settings[[7, 10, 12, 34]] = 0, matches, matches, 1

    def phase(number: int, matrix: Any) -> Callable[[], object]:
        problem = whole(1), whole(1), whole(kind), whole(number), whole(len(b))
        arrays = address(matrix.data), whole(*matrix.indptr), whole(*matrix.indices)
        rest = None, whole(1), address(settings), whole(0), address(b), address(x), whole(0)
        return partial(mkl.pardiso, handle, *problem, *arrays, *rest)

    phase(11, rows[0])()
    calls, substitute = [phase(22, each) for each in rows], phase(33, rows[0])

    def solve() -> Any:
        substitute()
        return x

    return lambda which: calls[which](), solve


def seconds_of(call: Callable[[], object]) -> float:
    """The mean of the fastest turn. A slow call gets two turns."""
    best, spent = float("inf"), 0.0
    for turn in range(TURNS + 1):
        count = max(1, round(SECONDS_A_TURN / best))
        start = time.perf_counter()
        for _ in range(count):
            call()
        spent += (seconds := time.perf_counter() - start)
        best = min(best, seconds / count)
        if turn > 0 and spent > 4 * TURNS * SECONDS_A_TURN:
            break
    return best


def measure(make: Callable[..., Steps], matrices: list[Any], limit: float) -> tuple[float, float]:
    """The values change in every refactorization."""
    A = matrices[0]
    b = A @ np.random.default_rng(1).uniform(1, 2, A.shape[0])
    factorize, solve = make(matrices, b)
    for which in 1, 0:
        factorize(which)
        solve()
    turns = cycle((1, 0))
    refactorizing = seconds_of(lambda: factorize(next(turns)))
    factorize(0)
    solving, x = seconds_of(solve), solve()
    error = np.max(abs(b - A @ x) / (abs(A) @ abs(x) + abs(b)))
    if not error <= limit:
        raise Failure(f"the backward error is {error:.1e}")
    return refactorizing, solving


def fastest(makers: list[Callable[..., Steps]], matrices: list[Any]) -> tuple[float, float] | None:
    """For each step, of the settings that give a right answer."""
    found = []
    for make in makers:
        try:
            found.append(apart(measure, make, matrices, 1e-6, seconds=10))
        except Failure as failure:
            print(f"a peer's setting is left out: {failure}", file=sys.stderr)
    return (min(each[0] for each in found), min(each[1] for each in found)) if found else None


def peers(matrices: list[Any]) -> list[tuple[float, float] | None]:
    A = matrices[0]
    kind = 11 if (A != A.T).nnz else (2 if A.diagonal().min() > 0 else -2)
    settings = product({1, CORES}, [False] if kind == 2 else [False, True])
    return [
        fastest(
            [partial(with_splu, ordering=each) for each in ("COLAMD", "MMD_AT_PLUS_A")], matrices
        ),
        fastest([with_klu], matrices),
        fastest(
            [partial(with_pardiso, kind=kind, threads=t, matches=m) for t, m in settings], matrices
        ),
    ]


def two_time_steps(matrix: Any) -> list[Any]:
    """In CSC. The second has each unknown scaled by up to 1%."""
    first = scipy.sparse.csc_array(matrix, dtype=float)
    first.sum_duplicates()
    first.indptr, first.indices = first.indptr.astype(np.int32), first.indices.astype(np.int32)
    scales, second = np.random.default_rng(2).uniform(1, 1.01, first.shape[0]), first.copy()
    second.data *= scales[first.indices] * np.repeat(scales, np.diff(first.indptr))
    return [first, second]


def table(headings: list[str], lines: list[tuple[str, list[float], list[Any]]]) -> str:
    """Each of our times, followed by how many times longer each peer takes."""
    text = ["Matrix | Rows | " + " | ".join(f"{each} | {' | '.join(PEERS)}" for each in headings)]
    all_ratios = []
    for label, ours, theirs in lines:
        all_ratios.append([[peer and peer / own for peer in theirs] for own in ours])
        cells = [label]
        for own, ratios in zip(ours, all_ratios[-1], strict=True):
            cells += [f"{1e6 * own:,.1f}", *(times(each) if each else "wrong" for each in ratios)]
        text.append(" | ".join(cells))
    cells = ["Geometric mean", ""]
    for group in zip(*all_ratios, strict=True):
        by_peer = zip(*group, strict=True)
        cells += ["", *(times(geometric_mean(filter(None, each))) for each in by_peer)]
    head, *body = (f"| {line} |" for line in [*text, " | ".join(cells)])
    return "\n".join([head, "|---" + "|--:" * (len(cells) - 1) + "|", *body])


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench/race steps", description=__doc__)
    parser.add_argument("data", type=Path, help="with matrices/")
    parser.add_argument("--write", action="store_true", help="into the manual")
    arguments, start = parser.parse_args(), time.monotonic()
    load_mkl()
    import convoy._core  # noqa: F401

    refactorizations, solves = [], []
    for name, matrix in inputs(arguments.data):
        matrices = two_time_steps(matrix)
        refactorizing, solving = apart(measure, with_convoy, matrices, 1e-14)
        _, substituting = apart(measure, partial(with_convoy, checks=False), matrices, 1e-6)
        theirs = peers(matrices)
        label = f"{name} | {matrix.shape[0]:,}"
        refactorizations.append((label, [refactorizing], [each and each[0] for each in theirs]))
        solves.append((label, [solving, substituting], [each and each[1] for each in theirs]))
    caption = f"Measured in {time.monotonic() - start:.0f} s on {machine()}"
    text = "\n\n".join(
        [
            table(["A refactorization, µs"], refactorizations),
            table(["One more solve, µs", "Unchecked"], solves),
            f"{caption}, with SciPy {scipy.__version__}.",
        ]
    )
    print(text)
    if arguments.write:
        rewrite(PAGE.with_name("solver-benchmarks.md"), "steps", lambda _: text)


if __name__ == "__main__":
    main()
