"""From the arguments of the trees' `fit` to a training."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse
import scipy.special
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, check_is_fitted

from convoy import _dlpack
from convoy._estimator import real, whole
from convoy._gbdt_model import FittedTrees, Path
from convoy._gbdt_options import options_of
from convoy._gbdt_rounds import History, Rounds, metrics_of, printer
from convoy._holders import Holders
from convoy._runtime import core, info
from convoy._tables import new_table, table_for
from convoy.errors import InputError

# From a classifier's scores to its chances, where a loss of the caller's own hides its objective.
LINKS: dict[str, Callable[[Any], Any]] = {
    "logistic": scipy.special.expit,
    "softmax": lambda scores: scipy.special.softmax(scores, axis=1),
}


def on_host(values: Any) -> Any:
    """Of CuPy's or PyTorch's array. Targets and weights are small beside the features."""
    if not _dlpack.is_on_gpu(values):
        return values
    return values.cpu().numpy() if hasattr(values, "cpu") else np.from_dlpack(values, device="cpu")


def target_names(y: Any, count: int) -> list[str]:
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(names) == count and all(isinstance(name, str) for name in names):
        return names
    return ["target"] if count == 1 else [f"target{place + 1}" for place in range(count)]


def is_list_of_sets(eval_set: Any) -> bool:
    return isinstance(eval_set, list) and bool(eval_set) and isinstance(eval_set[-1], tuple)


class Trees(FittedTrees):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
        own_rows: bool = False,
        verbose: int = 0,
        xgb_model: Any = None,
        checkpoint: Path | None = None,
        checkpoint_every: int = 10,
    ) -> Self:
        """`eval_set` is one (X, y), or a list whose last one is followed, for early stopping.

        A frame's columns may hold numbers, bools, times, categories or text. NaN is a missing value.
        A float32 X on a GPU, from any library with DLPack, stays there.

        `verbose` prints the metrics every so many rounds. `xgb_model` is a fitted estimator, or the
        path of one that was saved, to which `n_estimators` trees are added. The file `checkpoint`
        is written every so many rounds and removed at the end; if it is there, `fit` goes on from it.

        Under a `comm`, each rank gives all the rows. With `own_rows` each gives a run of them, which
        may be empty, in the order of the ranks. All get the model that one process would.
        """
        holders = Holders(own_rows)
        with holders.together():
            if y is None:
                raise InputError("fit requires y to be passed, but the target y is None")
            if whole("checkpoint_every", checkpoint_every) < 1:
                raise InputError("checkpoint_every must be 1 or more")
            start = self._start(xgb_model)
        if start is None:
            self.__dict__.pop("_model", None)
            model = core().BoostedModel()
            table = new_table(self, X, model, holders)
        else:
            model = start.finished()
            with holders.together():
                table = table_for(self, X, model, holders)
        training = self._examples(table, y, sample_weight, start is None, holders)
        validation = self._held_out(eval_set, model, holders)
        with holders.together():
            options = self._options(model, training[1], start is None)
            if start is not None and xgb_model is None:
                options.rounds = self._rounds_beyond(start)
            training = self._weigh_positives(training)
            own_loss = self.objective if callable(self.objective) else None
            chosen = metrics_of(self.eval_metric, None if own_loss else model.objective.name)
            # The library stops by its own loss alone.
            patience = options.patience if own_loss or list(chosen.values())[-1:] != [None] else 0
            if patience > 0 and (validation is None or not chosen or checkpoint is not None):
                raise InputError(
                    "early stopping by a metric needs an eval_set and an eval_metric, "
                    "and takes no checkpoint"
                )
            options.patience -= patience
            if checkpoint is not None and os.path.exists(checkpoint):
                start = core().BoostedModel.load(os.fspath(checkpoint))
                if not start.is_checkpoint:
                    raise InputError(
                        f"{os.fspath(checkpoint)} is a finished model, and no checkpoint"
                    )
        options.seed = holders.gather(options.seed)[0]
        if not model.targets:
            model.targets = target_names(y, 1 if model.classes else options.outputs)
        booster = core().Training(model, training, options, validation, own_rows, start)
        history, kept = Rounds(
            booster,
            holders,
            training[1],
            validation[1] if validation else None,
            own_loss,
            LINKS.get(model.objective.name if own_loss else "", np.asarray),
            chosen,
            patience,
            [*(self.callbacks or []), *([printer(verbose)] if verbose else [])],
            checkpoint,
            checkpoint_every,
        ).run()
        self._take(booster.model(kept))
        if checkpoint is not None and info()["rank"] == 0:
            with contextlib.suppress(FileNotFoundError):
                os.remove(checkpoint)
        #: The objective's loss on `eval_set`, before the first round and after each.
        self.validation_losses_ = np.array(booster.validation_losses())
        place = len(eval_set) - 1 if is_list_of_sets(eval_set) else 0
        self.evals_result_ = {f"validation_{place}": history} if history else {}
        return self

    def evals_result(self) -> dict[str, History]:
        """Each metric's value after each round, for the set that was followed."""
        check_is_fitted(self, "evals_result_")
        return self.evals_result_

    def _start(self, xgb_model: Any) -> Any:
        """The model to add trees to, if there is one."""
        if isinstance(xgb_model, Trees):
            check_is_fitted(xgb_model)
            self._adopt(xgb_model._model.finished())
        elif xgb_model is not None:
            self._adopt(type(self).load(xgb_model)._model.finished())
        elif not (self.warm_start and hasattr(self, "_model")):
            return None
        return self._model.finished()

    def _rounds_beyond(self, start: Any) -> int:
        if self.n_estimators < start.trees:
            raise InputError(f"a warm start needs n_estimators of {start.trees} or more")
        return int(self.n_estimators - start.trees)

    def _held_out(self, eval_set: Any, model: Any, holders: Holders) -> tuple[Any, ...] | None:
        if is_list_of_sets(eval_set):
            eval_set = eval_set[-1]
        if len(set(holders.gather(bool(eval_set)))) > 1:
            raise InputError("either all ranks or none must give an eval_set")
        if not eval_set:
            return None
        with holders.together():
            table = table_for(self, eval_set[0], model, holders)
        return self._examples(table, eval_set[1], None, False, holders)

    def _options(self, model: Any, targets: NDArray[np.float64], is_new: bool) -> Any:
        """This also gives a new model its objective and its classes."""
        objective, outputs = self._objective_and_outputs(targets)
        if is_new:
            model.objective = core().Objective[objective]
            self._describe_classes(model)
        elif self.objective is None:
            objective = model.objective.name
        options = options_of(
            self, "custom" if callable(self.objective) else objective, model.feature_names
        )
        options.outputs = outputs
        options.quantiles = options.quantiles or model.quantiles
        return options

    def _weigh_positives(self, examples: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.scale_pos_weight in (None, 1):
            return examples
        table, targets, weights = examples
        if targets.ndim > 1 or len(getattr(self, "classes_", ())) != 2:
            raise InputError("scale_pos_weight is for a classifier of two classes")
        factors = np.where(targets == 1, real("scale_pos_weight", self.scale_pos_weight), 1)
        return table, targets, (factors * weights if len(weights) else factors).astype(np.float32)

    def _examples(
        self, table: Any, y: Any, weights: Any, reset: bool, holders: Holders
    ) -> tuple[Any, ...]:
        rows, y, weights = table.rows, on_host(y), on_host(weights)
        targets = self._targets(y.toarray() if scipy.sparse.issparse(y) else y, reset, holders)
        with holders.together():
            if len(targets) != rows:
                raise InputError(f"X has {rows} samples, and y has {len(targets)}")
            if weights is None:
                return table, targets, np.empty(0, np.float32)
            weights = check_array(
                weights,
                ensure_2d=False,
                dtype=np.float32,
                order="C",
                ensure_min_samples=holders.min_rows,
            )
            if weights.shape != (rows,):
                raise InputError(
                    f"sample_weight's shape is {weights.shape}, and X has {rows} samples"
                )
            if holders.count == 1 and not weights.any():
                raise InputError("the sample weights are all zero")
            return table, targets, weights

    def _targets(self, y: Any, reset: bool, holders: Holders) -> NDArray[np.float64]:
        raise NotImplementedError

    def _objective_and_outputs(self, targets: NDArray[np.float64]) -> tuple[str, int]:
        raise NotImplementedError

    def _describe_classes(self, model: Any) -> None:
        pass
