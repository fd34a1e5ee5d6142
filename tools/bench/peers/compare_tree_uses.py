"""The trees' other losses and their prediction, beside XGBoost's and LightGBM's.
Usage: compare_tree_uses.py DATA losses|prediction, in a Python that has all three and pandas."""

import importlib
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

convoy, lightgbm, metrics, pandas, xgboost = map(
    importlib.import_module, ("convoy", "lightgbm", "sklearn.metrics", "pandas", "xgboost")
)
SETTINGS = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1}
DELTA, LEVELS = 5.0, [0.1, 0.5, 0.9]
ours = partial(convoy.GBDTRegressor, **SETTINGS)
xgb = partial(xgboost.XGBRegressor, **SETTINGS)
lgb = partial(lightgbm.LGBMRegressor, num_leaves=64, verbose=-1, **SETTINGS)


def huber(y: Any, predicted: Any) -> float:
    errors = abs(y - predicted)
    return float(np.where(errors < DELTA, errors**2 / 2, DELTA * (errors - DELTA / 2)).mean())


def pinball(levels: list[float], y: Any, predicted: Any) -> float:
    errors = y[:, None] - predicted.reshape(len(y), -1)
    return float(np.maximum(errors * levels, errors * (np.array(levels) - 1)).mean())


def losses() -> Iterator[tuple[str, Callable[[Any, Any], float], list[Any]]]:
    def all_three(theirs: dict[str, Any], **ours_and_xgboosts: Any) -> list[Any]:
        return [ours(**ours_and_xgboosts), xgb(**ours_and_xgboosts), lgb(**theirs)]

    quantile = {"objective": "reg:quantileerror"}
    models = all_three({"objective": "l1"}, objective="reg:absoluteerror")
    yield "absolute", metrics.mean_absolute_error, models
    theirs = {"objective": "huber", "alpha": DELTA}
    yield "Huber", huber, all_three(theirs, objective="reg:pseudohubererror", huber_slope=DELTA)
    theirs = {"objective": "quantile", "alpha": 0.9}
    yield "quantile", partial(pinball, [0.9]), all_three(theirs, quantile_alpha=0.9, **quantile)
    models = [kind(quantile_alpha=np.array(LEVELS), **quantile) for kind in (ours, xgb)]
    yield "three quantiles", partial(pinball, LEVELS), models
    models = all_three({"objective": "poisson"}, objective="count:poisson")
    yield "Poisson", metrics.mean_poisson_deviance, models


def compare_losses(sarcos: Any, adult: Any) -> None:
    adult = adult.apply(lambda each: each if each.dtype.kind in "if" else each.factorize()[0])
    hours = adult.pop(adult.columns[12]).to_numpy(float)
    problems = {
        "sarcos": (sarcos[:, :21], sarcos[:, 21]),
        "adult": (adult.to_numpy(np.float32), hours),
    }
    for table, (X, target) in problems.items():
        held_out, rest = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 5])
        for name, loss, models in losses():
            y = np.round(abs(target)) if name == "Poisson" else target
            found = (model.fit(X[rest], y[rest]).predict(X[held_out]) for model in models)
            print(table, name, *(f"{loss(y[held_out], each):.4f}" for each in found), flush=True)


def compare_prediction(sarcos: Any) -> None:
    """XGBoost is also called without its estimator, which is faster for one row."""
    X = np.ascontiguousarray(sarcos[:, :21])
    fresh = np.resize(X, (5000, 21))
    for y in sarcos[:, 21], sarcos[:, 21:]:
        own, theirs = (kind(n_estimators=300).fit(X, y) for kind in (ours, xgb))
        calls = own.predict, theirs.predict, theirs.get_booster().inplace_predict
        for rows in 1, 5000:
            seconds = (
                min(timeit.repeat(partial(call, fresh[:rows]), repeat=20, number=1))
                for call in calls
            )
            print(
                f"{y[0].size} targets, {rows} rows:",
                *(f"{1e3 * each:.3f}" for each in seconds),
                "ms",
            )


def main() -> None:
    if sys.argv[2:] not in (["losses"], ["prediction"]):
        sys.exit(__doc__)
    tables = Path(sys.argv[1], "tables")
    sarcos = pandas.read_csv(tables / "sarcos.csv.gz").to_numpy(np.float32)
    if sys.argv[2] == "losses":
        compare_losses(sarcos, pandas.read_csv(tables / "adult.csv.gz"))
    else:
        compare_prediction(sarcos)


if __name__ == "__main__":
    main()
