"""The sampled product beside torch.sparse.sampled_addmm. An input is a pattern's file, or
"generated" for the six standard patterns."""

import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from programs import CORES, convert, generate, run
from results import Case, Figure, Row, label

VERSIONS = f"PyTorch {torch.__version__.partition('+')[0]}"
DEPTHS = (32, 128, 256)
# Those of sampling_times.cpp.
MIN_CALLS, MAX_CALLS, SECONDS_FOR_CALLS = 3, 30, 0.15


def operand(rows: int, depth: int, random: np.random.Generator) -> Any:
    """It starts on a cache line, in the huge pages that NumPy asks for, as Convoy's does."""
    storage = random.random(rows * depth + 16, np.float32)
    storage -= 0.5
    first = -storage.ctypes.data % 64 // 4
    return storage[first : first + rows * depth].reshape(rows, depth)


def fastest_call(call: Callable[[], object]) -> float:
    fastest = float("inf")
    begin = time.perf_counter()
    for calls in range(1, MAX_CALLS + 1):
        start = time.perf_counter()
        call()
        fastest = min(fastest, time.perf_counter() - start)
        if calls >= MIN_CALLS and time.perf_counter() - begin >= SECONDS_FOR_CALLS:
            break
    return fastest


def with_either_index(pattern: Any, values: Any) -> Iterator[Any]:
    """The pattern as a tensor with 32-bit indices, and then with 64-bit ones."""
    for index in (torch.int32, torch.int64):
        starts = torch.tensor(pattern.indptr, dtype=index)
        columns = torch.tensor(pattern.indices, dtype=index)
        yield torch.sparse_csr_tensor(starts, columns, torch.tensor(values), pattern.shape)


def time_torch(pattern: Any, a: Any, b: Any) -> float:
    """The fastest call, into a result that exists already."""
    left, right = torch.from_numpy(a), torch.from_numpy(b).T
    checked = np.arange(0, pattern.nnz, 1 + pattern.nnz // 4096)
    rows = np.searchsorted(pattern.indptr, checked, "right") - 1
    expected = np.sum(a[rows].astype(float) * b[pattern.indices[checked]], axis=1)
    fastest = float("inf")
    for sampled in with_either_index(pattern, np.zeros(pattern.nnz, np.float32)):
        call = partial(torch.sparse.sampled_addmm, sampled, left, right, beta=0, out=sampled)
        fastest = min(fastest, fastest_call(call))
        values = sampled.values().numpy()[checked]
        np.testing.assert_allclose(values, expected, rtol=0, atol=a.shape[1] * 1e-6)
    return fastest


def compare(file: Path, rounds: int, folder: Path) -> list[Row]:
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_num_threads(CORES)
    pattern, name = convert("matrix", file, folder), label(file.name)
    random = np.random.default_rng(0)
    figures, plans = [], []
    for depth in DEPTHS:
        a, b = (operand(rows, depth, random) for rows in pattern.shape)
        theirs, ours = float("inf"), []
        for _ in range(rounds):
            ours.append(run("convoy-bench", "sddmm", folder / "matrix.npz", depth)["seconds"])
            theirs = min(theirs, time_torch(pattern, a, b))
        plans += [seconds["plan"] for seconds in ours]
        for way in ("kept_plan", "single_call"):
            fastest = min(seconds[way] for seconds in ours)
            figures.append(Figure(way, f"{name} at K = {depth}", fastest, theirs))
    kept, single = figures[::2], figures[1::2]
    cells: dict[str, object] = {
        "Pattern": name,
        "Entries": f"{pattern.nnz:,}",
        "PyTorch, ms": ", ".join(f"{1e3 * figure.theirs:.2f}" for figure in kept),
        "Ratio, kept plan": ", ".join(map(str, kept)),
        "Ratio, one call": ", ".join(map(str, single)),
        "The kept plan, ms": f"{1e3 * min(plans):.1f}",
    }
    return [Row(cells, figures)]


def patterns(inputs: list[str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for argument in inputs:
            is_generated = argument == "generated"
            yield from generate("sddmm", Path(folder, "all")) if is_generated else [Path(argument)]


def cases(inputs: list[str], is_long: bool) -> Iterator[Case]:
    for file in patterns(inputs):
        yield Case(label(file.name), partial(compare, file, 5 if is_long else 2))
