"""Trees that ranks fit on their own rows, against those of one process."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import convoy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

ROWS = 700
BOUNDS = [0, 100, 100, ROWS]  # The second rank has no rows.


def cases() -> dict[str, tuple[Any, Any, Any]]:
    """The first rank lacks a class, a category, and any value of two columns."""
    random = np.random.default_rng(1)
    numbers = random.normal(size=(ROWS, 4))
    is_late = np.arange(ROWS) >= BOUNDS[1]
    frame = pd.DataFrame(
        {
            "size": numbers[:, 0],
            "colour": np.where(numbers[:, 1] > 0, "red", np.where(is_late, "blue", "green")),
            "shape": pd.Series(np.where(numbers[:, 2] > 0, "flat", "tall"), dtype=object),
            "count": pd.Series(random.integers(0, 9, ROWS), dtype=object),
        }
    )
    frame.loc[~is_late, ["shape", "count"]] = None
    labels = np.where(is_late & (numbers[:, 2] > 0), "a", np.where(numbers[:, 1] > 0, "bb", "ccc"))
    sparse = scipy.sparse.csr_array(np.where(numbers > 0.9, numbers, 0))
    return {
        "frame": (convoy.GBDTClassifier(3), frame, labels),
        "array": (convoy.GBDTRegressor(3, subsample=0.8), numbers, numbers[:, :2] ** 2),
        "sparse": (convoy.GBDTClassifier(3), sparse, (numbers[:, :3] > 1).astype(int)),
    }


def fit_on_ranks(folder: Path) -> None:
    from mpi4py import MPI

    rank = MPI.COMM_WORLD.rank
    convoy.start(comm=MPI.COMM_WORLD)
    own = slice(BOUNDS[rank], BOUNDS[rank + 1])
    for name, (estimator, X, y) in cases().items():
        with pytest.raises(ValueError, match="X has 600 samples, and y has 599"):
            estimator.fit(X[own], y[own][:599], own_rows=True)
        estimator.fit(X[own], y[own], eval_set=(X[own], y[own]), own_rows=True)
        estimator.save(folder / f"{name}{rank}.json")
        np.save(folder / f"{name}{rank}.npy", estimator.predict(X[own]))


def test_own_rows_give_the_model_and_predictions_of_one_process(tmp_path: Path, launcher) -> None:
    subprocess.run([*launcher, sys.executable, __file__, tmp_path], check=True, timeout=120)
    for name, (estimator, X, y) in cases().items():
        estimator.fit(X, y).save(tmp_path / "alone.json")
        for rank in range(3):
            saved = (tmp_path / f"{name}{rank}.json").read_text()
            assert saved == (tmp_path / "alone.json").read_text()
        parts = [np.load(tmp_path / f"{name}{rank}.npy") for rank in range(3)]
        np.testing.assert_array_equal(np.concatenate(parts), estimator.predict(X))


if __name__ == "__main__":
    fit_on_ranks(Path(sys.argv[1]))
