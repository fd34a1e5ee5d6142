"""A sparse matrix times a dense one, beside MKL and PyTorch. An input is a pattern's file, or
"generated" for the six standard patterns."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare_sddmm import DEPTHS, fastest_call, operand, patterns, with_either_index
from programs import CORES, convert, run
from results import Case, Figure, Row, label

VERSIONS = f"MKL 2025 and PyTorch {torch.__version__.partition('+')[0]}"


def time_torch(matrix: Any, b: Any, c: Any) -> float:
    """The fastest call, into a result that exists already."""
    right, result = torch.from_numpy(b), torch.from_numpy(c)
    checked = slice(0, None, 1 + len(c) // 256)
    expected = matrix[checked].astype(float) @ b.astype(float)
    fastest = float("inf")
    for left in with_either_index(matrix, matrix.data):
        result.zero_()
        call = partial(torch.addmm, result, left, right, beta=0, out=result)
        fastest = min(fastest, fastest_call(call))
        np.testing.assert_allclose(c[checked], expected, rtol=0, atol=1e-3)
    return fastest


def compare(file: Path, rounds: int, folder: Path) -> list[Row]:
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_num_threads(CORES)
    matrix, name = convert("matrix", file, folder), label(file.name)
    random = np.random.default_rng(0)
    matrix.data = random.random(matrix.nnz, np.float32) - 0.5
    figures, times = [], []
    for depth in DEPTHS:
        c, b = (operand(rows, depth, random) for rows in matrix.shape)
        ours = float("inf")
        peers = {"MKL": float("inf"), "PyTorch": float("inf")}
        for _ in range(rounds):
            seconds = run("convoy-bench", "spmm", folder / "matrix.npz", depth)["seconds"]
            ours = min(ours, seconds["kept_plan"])
            peers["MKL"] = min(peers["MKL"], seconds["mkl"], seconds["mkl_optimized"])
            peers["PyTorch"] = min(peers["PyTorch"], time_torch(matrix, b, c))
        peer = min(peers, key=peers.__getitem__)
        figures.append(Figure("spmm", f"{name} at K = {depth}", ours, peers[peer], peer))
        times.append(peers)
    cells: dict[str, object] = {"Pattern": name}
    for peer in times[0]:
        cells[f"{peer}, ms"] = ", ".join(f"{1e3 * each[peer]:.2f}" for each in times)
    cells["Ratio"] = ", ".join(map(str, figures))
    return [Row(cells, figures)]


def cases(inputs: list[str], is_long: bool) -> Iterator[Case]:
    for file in patterns(inputs):
        yield Case(label(file.name), partial(compare, file, 5 if is_long else 1))
