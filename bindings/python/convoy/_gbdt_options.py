"""From XGBoost's names for the trees' parameters to the library's options."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from convoy._estimator import real, seed_of, whole
from convoy._runtime import core
from convoy.errors import InputError

# The library's name for each parameter.
WHOLE_OPTIONS = {"n_estimators": "rounds", "max_depth": "depth", "max_bin": "bins"}
REAL_OPTIONS = {
    "learning_rate": "learning_rate",
    "reg_lambda": "l2",
    "reg_alpha": "l1",
    "min_child_weight": "least_child_weight",
    "subsample": "row_share",
    "colsample_bytree": "column_share",
}
REGRESSIONS = {
    "reg:squarederror": "squared",
    "reg:absoluteerror": "absolute",
    "reg:pseudohubererror": "huber",
    "reg:quantileerror": "quantile",
    "count:poisson": "poisson",
}
CLASSIFICATIONS = {
    "binary:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
}


def objective_of(given: Any, known: Mapping[str, str]) -> str | None:
    """The library's name, or None if the estimator is to choose."""
    if given is None or callable(given):
        return None
    if not isinstance(given, str) or known.get(given, given) not in known.values():
        raise InputError(f"objective is {given!r}; it must be one of {', '.join(known)}")
    return known.get(given, given)


def directions_of(constraints: Any, names: list[str]) -> list[int]:
    if constraints is None:
        return []
    if isinstance(constraints, Mapping):
        by_name = {str(name): direction for name, direction in constraints.items()}
        if unknown := set(by_name) - set(names):
            raise InputError(f"monotone_constraints names {min(unknown)!r}, which X has not")
        constraints = [by_name.get(name, 0) for name in names]
    elif isinstance(constraints, str):
        words = filter(None, map(str.strip, constraints.strip("()[] ").split(",")))
        constraints = [{"1": 1, "+1": 1, "0": 0, "-1": -1}.get(word, word) for word in words]
    return [whole("a monotone constraint", each) for each in constraints]


def options_of(estimator: Any, objective: str, names: list[str]) -> Any:
    options = core().BoostOptions()
    for parameters, check in ((WHOLE_OPTIONS, whole), (REAL_OPTIONS, real)):
        for name, option in parameters.items():
            setattr(options, option, check(name, getattr(estimator, name)))
    options.least_gain = real("gamma", estimator.gamma) / 2  # XGBoost's gain has no factor of 1/2.
    options.balances_targets = bool(estimator.balance_targets)
    options.sketch = whole("sketch", estimator.sketch or 0)
    options.patience = whole("early_stopping_rounds", estimator.early_stopping_rounds or 0)
    options.seed = seed_of(estimator.random_state)
    options.monotone = directions_of(estimator.monotone_constraints, names)
    options.objective = core().Objective[objective]
    if estimator.quantile_alpha is not None:
        options.quantiles = [
            real("quantile_alpha", each) for each in np.atleast_1d(estimator.quantile_alpha)
        ]
    if estimator.huber_slope is not None:
        options.huber_delta = real("huber_slope", estimator.huber_slope)
    return options
