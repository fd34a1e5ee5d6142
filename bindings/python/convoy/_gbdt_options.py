"""The trees' parameters, by XGBoost's names, and the library's options for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from convoy._estimator import Estimator, real, seed_of, whole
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


class TreeParameters(Estimator):
    # For a pickle that has no such parameters.
    balance_targets = True
    objective: Any = None
    quantile_alpha: Any = None
    huber_slope: float | None = None
    monotone_constraints: Any = None
    scale_pos_weight: float | None = None
    eval_metric: Any = None
    callbacks: Any = None
    warm_start = False
    n_jobs: int | None = None
    enable_categorical = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int = 6,
        learning_rate: float = 0.1,
        max_bin: int = 256,
        reg_lambda: float = 1.0,
        reg_alpha: float = 0.0,
        gamma: float = 0.0,
        min_child_weight: float = 1.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        sketch: int | None = None,
        early_stopping_rounds: int | None = None,
        balance_targets: bool = True,
        random_state: Any = 0,
        objective: Any = None,
        quantile_alpha: Any = None,
        huber_slope: float | None = None,
        monotone_constraints: Any = None,
        scale_pos_weight: float | None = None,
        eval_metric: Any = None,
        callbacks: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        enable_categorical: bool = True,
    ) -> None:
        """The parameters mean what XGBoost's do. `sketch` chooses splits from so many random
        mixtures of the outputs, which is faster where there are very many. With `balance_targets`,
        a regressor's targets count alike, whatever their scales.

        `objective` may be a function of the targets and the scores that returns their gradients and
        Hessians. `eval_metric` may be a function of the targets and the predictions, for which less
        is better. Each of `callbacks` gets the number of rounds done and each metric's values so
        far, and returns True to stop. With `warm_start`, `fit` adds trees up to `n_estimators`.

        `n_jobs=1` keeps prediction on the calling thread. Otherwise, and in training, the runtime's
        workers are used. Categories are always taken, whatever `enable_categorical` is.
        """
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.max_bin = max_bin
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.gamma = gamma
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.sketch = sketch
        self.early_stopping_rounds = early_stopping_rounds
        self.balance_targets = balance_targets
        self.random_state = random_state
        self.objective = objective
        self.quantile_alpha = quantile_alpha
        self.huber_slope = huber_slope
        self.monotone_constraints = monotone_constraints
        self.scale_pos_weight = scale_pos_weight
        self.eval_metric = eval_metric
        self.callbacks = callbacks
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.enable_categorical = enable_categorical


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


def options_of(estimator: TreeParameters, objective: str, names: list[str]) -> Any:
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
