"""The rounds of a training, with the caller's own loss, metrics and callbacks."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import NDArray
from sklearn import metrics

from convoy._holders import Holders
from convoy.errors import InputError

Values = NDArray[np.float64]
Metric = Callable[[Values, Values], float]
History = dict[str, list[float]]

LOSS_NAMES = {
    "squared": "rmse",
    "absolute": "mae",
    "huber": "huber",
    "quantile": "quantile",
    "poisson": "poisson-deviance",
    "logistic": "logloss",
    "softmax": "mlogloss",
}


def _log_loss(y: Values, chances: Values) -> float:
    if chances.ndim > y.ndim:
        return float(-np.mean(np.log(chances[np.arange(len(y)), y.astype(int)])))
    return float(-np.mean(scipy.special.xlogy(y, chances) + scipy.special.xlog1py(1 - y, -chances)))


def _error(y: Values, chances: Values) -> float:
    return float(np.mean((chances.argmax(axis=1) if chances.ndim > y.ndim else chances > 0.5) != y))


def _mean_of(terms: Callable[[Values, Values], Values], power: float = 1) -> Metric:
    """Each of a target's quantiles is compared with that target."""
    return lambda y, p: float(np.nanmean(terms(y.reshape(-1, 1), p.reshape(y.size, -1))) ** power)


METRICS: dict[str, Metric] = {
    "rmse": _mean_of(lambda y, p: (y - p) ** 2, 0.5),
    "mae": _mean_of(lambda y, p: np.abs(y - p)),
    "mape": _mean_of(lambda y, p: np.abs((y - p) / y)),
    "rmsle": _mean_of(lambda y, p: (np.log1p(y) - np.log1p(p)) ** 2, 0.5),
    "poisson-nloglik": _mean_of(lambda y, p: p - y * np.log(p) + scipy.special.gammaln(y + 1)),
    "logloss": _log_loss,
    "mlogloss": _log_loss,
    "error": _error,
    "merror": _error,
    "auc": lambda y, p: float(metrics.roc_auc_score(y, p, multi_class="ovr")),
    "aucpr": lambda y, p: float(metrics.average_precision_score(y, p)),
}
HIGHER_IS_BETTER = ("auc", "aucpr")


def metrics_of(given: Any, objective: str | None) -> dict[str, Metric | None]:
    """None stands for the objective's own loss, which the library computes."""
    loss = LOSS_NAMES.get(objective or "")
    if given is None:
        return {loss: None} if loss else {}
    chosen: dict[str, Metric | None] = {}
    for metric in given if isinstance(given, list | tuple) else [given]:
        if callable(metric):
            chosen[getattr(metric, "__name__", "metric")] = metric
        elif metric == loss or metric in METRICS:
            chosen[metric] = None if metric == loss else METRICS[metric]
        else:
            raise InputError(f"eval_metric is {metric!r}; it must be one of {', '.join(METRICS)}")
    return chosen


def printer(every: int) -> Callable[[int, History], None]:
    def show(done: int, history: History) -> None:
        if history and (done - 1) % every == 0:
            print(
                f"[{done - 1}]", *(f"{name}:{values[-1]:.5g}" for name, values in history.items())
            )

    return show


@dataclass
class Rounds:
    """Targets and predictions have a row for each of this holder's rows."""

    training: Any
    holders: Holders
    targets: Values
    held_out_targets: Values | None
    own_loss: Callable[[Values, Values], tuple[Any, Any]] | None
    link: Callable[[Values], Values]
    metrics: dict[str, Metric | None]
    # By the last of the metrics, where the library cannot stop by its own loss.
    patience: int
    callbacks: list[Callable[[int, History], Any]]
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: int

    def run(self) -> tuple[History, int | None]:
        """Returns the metrics after each round, and the rounds to keep if they are not the library's
        choice."""
        history: History = {}
        if self.held_out_targets is not None:
            # A checkpoint has the earlier rounds' loss, and none of their other metrics.
            earlier = self.training.validation_losses()[1:]
            history = {
                name: list(earlier) if metric is None else [np.nan] * len(earlier)
                for name, metric in self.metrics.items()
            }
        best = 0
        while self._add_tree():
            done = self.training.rounds_done()
            self._evaluate(history)
            if self.checkpoint is not None and done % self.checkpoint_every == 0:
                self.training.save_checkpoint(os.fspath(self.checkpoint))
            if self.patience > 0:
                name, values = list(history.items())[-1]
                sign = -1 if name in HIGHER_IS_BETTER else 1
                if best == 0 or sign * values[-1] < sign * values[best - 1]:
                    best = done
            stops = self.patience > 0 and done - best >= self.patience
            if self.callbacks:
                with self.holders.together():
                    votes = [bool(callback(done, history)) for callback in self.callbacks]
                stops |= any(self.holders.gather(any(votes)))
            if stops:
                break
        return history, best if self.patience > 0 else None

    def _predictions(self, of_validation: bool, rows: int) -> Values:
        outputs: Values = self.training.predictions(of_validation)
        width = self.training.outputs
        return outputs if width == 1 else outputs.reshape(rows, width)

    def _add_tree(self) -> bool:
        if self.own_loss is not None and self.training.has_rounds_left():
            scores = self._predictions(False, len(self.targets))
            with self.holders.together():
                gradients, hessians = self.own_loss(_like(self.targets, scores), scores)
                self.training.take_derivatives(
                    *(
                        np.ascontiguousarray(each, np.float32).ravel()
                        for each in (gradients, hessians)
                    )
                )
        return bool(self.training.add_tree())

    def _evaluate(self, history: History) -> None:
        if self.held_out_targets is None:
            return
        if any(self.metrics.values()):
            own = self.link(self._predictions(True, len(self.held_out_targets)))
            pairs = self.holders.gather((_like(self.held_out_targets, own), own))
            targets, predictions = map(np.concatenate, zip(*pairs, strict=True))
        for name, metric in self.metrics.items():
            history[name].append(
                self.training.last_validation_loss()
                if metric is None
                else float(metric(targets, predictions))
            )


def _like(targets: Values, predictions: Values) -> Values:
    """A single column of targets loses its axis, as a single output does."""
    return targets.ravel() if predictions.ndim == 1 else targets
