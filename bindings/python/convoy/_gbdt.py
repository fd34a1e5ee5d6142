"""Boosted trees whose leaves hold a value for each output."""

import contextlib
import math
import os
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse
import scipy.special
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from convoy import _arrays, _dlpack
from convoy._estimator import Estimator, real, whole
from convoy._gbdt_options import CLASSIFICATIONS, REGRESSIONS, objective_of, options_of
from convoy._gbdt_rounds import History, Rounds, metrics_of
from convoy._holders import Holders
from convoy._runtime import core, info
from convoy._tables import label_text, new_table, table_for
from convoy.errors import InputError

Path = str | os.PathLike[str]
# Rows times trees that repay waking the workers.
SHARED_PREDICTION, SHARED_EXPLANATION = 100_000, 300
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


def is_label_matrix(y: NDArray[Any]) -> bool:
    return type_of_target(y) == "multilabel-indicator" and bool(np.isin(y, (0, 1)).all())


def typed_classes(texts: list[str], kind: str) -> NDArray[Any]:
    """A model of the first format does not state the kind, which its texts then show."""
    if kind in ("truth", "unstated") and [text.lower() for text in texts] == ["false", "true"]:
        return np.array([False, True])
    for number_type in {"number": (int, float), "unstated": (int,)}.get(kind, ()):
        with contextlib.suppress(ValueError):
            numbers = list(map(number_type, texts))
            if list(map(label_text, numbers)) == texts:
                return np.array(numbers)
    return np.array(texts)


def is_list_of_sets(eval_set: Any) -> bool:
    return isinstance(eval_set, list) and bool(eval_set) and isinstance(eval_set[-1], tuple)


def printer(every: int) -> Callable[[int, History], None]:
    def show(done: int, history: History) -> None:
        if history and (done - 1) % every == 0:
            print(
                f"[{done - 1}]", *(f"{name}:{values[-1]:.5g}" for name, values in history.items())
            )

    return show


class Trees(Estimator):
    _model_class = "BoostedModel"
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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_forest"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._forest = core().CompiledForest(self._model)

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

    @property
    def best_iteration(self) -> int:
        """The last tree that is kept, counted from 0."""
        return int(self.n_estimators_) - 1

    def shap_values(self, X: Any) -> NDArray[np.float64]:
        """Exact SHAP values, by row, output and feature, with the base value after the features.

        They add up to the score, which is in log-odds for a classifier and a logarithm for Poisson.
        """
        check_is_fitted(self)
        table = table_for(self, X, self._model, Holders(own_rows=True))
        values: NDArray[np.float64] = self._forest.explain(
            table, self._shares_cores(table, SHARED_EXPLANATION)
        )
        return values.reshape(table.rows, self._model.outputs, self.n_features_in_ + 1)

    def save_for_xgboost(self, path: Path) -> None:
        """Writes JSON that XGBoost loads, and predicts the same from."""
        check_is_fitted(self)
        for advice in self._model.save_for_xgboost(os.fspath(path)):
            warnings.warn(advice, stacklevel=2)

    def save_for_treelite(self, path: Path) -> None:
        """Writes what `treelite.Model.deserialize` loads, and predicts the same from."""
        check_is_fitted(self)
        for advice in self._model.save_for_treelite(os.fspath(path)):
            warnings.warn(advice, stacklevel=2)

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

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        holders = Holders(own_rows=True)
        with holders.together():
            table = table_for(self, X, self._model, holders)
        outputs: NDArray[np.float64] = (
            self._model.predict(table)
            if table.is_on_gpu
            else self._forest.predict(table, self._shares_cores(table, SHARED_PREDICTION))
        )
        return outputs.reshape(table.rows, self._model.outputs)

    def _shares_cores(self, table: Any, min_work: int) -> bool:
        return bool(self.n_jobs != 1 and table.rows * self.n_estimators_ >= min_work)

    def _take(self, model: Any) -> None:
        self._model = model
        self._forest = core().CompiledForest(model)
        self.n_estimators_ = model.trees
        self.feature_importances_ = np.array(model.importance())

    def _adopt(self, model: Any) -> None:
        names = model.feature_names
        self.n_features_in_: int = len(names)
        if not all(name.isdigit() for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self._take(model)

    def _targets(self, y: Any, reset: bool, holders: Holders) -> NDArray[np.float64]:
        raise NotImplementedError

    def _objective_and_outputs(self, targets: NDArray[np.float64]) -> tuple[str, int]:
        raise NotImplementedError

    def _describe_classes(self, model: Any) -> None:
        pass


class GBDTRegressor(RegressorMixin, Trees):
    """Boosted trees with one tree for all the columns of y in each round.

    NaN in y is a missing target. With several levels in `quantile_alpha`, each target has a column
    of predictions for each.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any) -> NDArray[np.float64]:
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_vector and outputs.shape[1] == 1 else outputs

    def _targets(self, y: Any, reset: bool, holders: Holders) -> NDArray[np.float64]:
        with holders.together():
            targets = check_array(
                y,
                ensure_2d=False,
                dtype=np.float64,
                ensure_all_finite="allow-nan",
                ensure_min_samples=holders.min_rows,
                input_name="y",
            )
        if reset:
            self._is_vector: bool = targets.ndim == 1
        return _arrays.contiguous(targets, np.float64)

    def _objective_and_outputs(self, targets: NDArray[np.float64]) -> tuple[str, int]:
        usual = "squared" if self.quantile_alpha is None else "quantile"
        objective = objective_of(self.objective, REGRESSIONS) or usual
        return "custom" if callable(self.objective) else objective, math.prod(targets.shape[1:])

    def _adopt(self, model: Any) -> None:
        if model.objective.name in ("softmax", "logistic"):
            raise InputError("the model is a classifier; load it with GBDTClassifier")
        super()._adopt(model)
        self._is_vector = model.outputs == 1


class GBDTClassifier(ClassifierMixin, Trees):
    """Boosted trees for two classes, for many, or for a matrix of 0 and 1 with many labels."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`, which with many labels are y's columns."""
        outputs = self._outputs(X)
        return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs

    def predict(self, X: Any) -> NDArray[Any]:
        chances = self.predict_proba(X)
        if self._label_type is not None:
            return (chances > 0.5).astype(self._label_type)
        classes: NDArray[Any] = self.classes_[chances.argmax(axis=1)]
        return classes

    def _targets(self, y: Any, reset: bool, holders: Holders) -> NDArray[np.float64]:
        with holders.together():
            y = check_array(
                y, ensure_2d=False, dtype=None, ensure_min_samples=holders.min_rows, input_name="y"
            )
            has_labels = y.ndim == 2 and y.shape[1] > 1
            if len(y) > 0:
                check_classification_targets(y)
                if has_labels and not is_label_matrix(y):
                    raise InputError("a y of several columns must hold only 0 and 1")
            if not has_labels:
                y = column_or_1d(y, warn=True) if len(y) > 0 else y.ravel()
                own_classes, numbers = np.unique(y, return_inverse=True)
        if len(set(holders.gather(y.shape[1:]))) > 1:
            raise InputError("y's columns differ from rank to rank")
        if has_labels:
            if reset:
                self._label_type: np.dtype[Any] | None = y.dtype
                self.classes_: NDArray[Any] = np.arange(y.shape[1])
            return _arrays.contiguous(y, np.float64)
        found = holders.gather(own_classes)
        classes = np.unique(np.concatenate([each for each in found if len(each) > 0] or found))
        if reset:
            if len(classes) < 2:
                raise InputError("y has 1 class, and a classifier needs two or more")
            self._label_type, self.classes_ = None, classes
        unknown = classes[~np.isin(classes, self.classes_)]
        if len(unknown) > 0:
            raise InputError(f"eval_set has the class {unknown[0]}, which y has not")
        return _arrays.contiguous(
            np.searchsorted(self.classes_, own_classes.astype(classes.dtype))[numbers], np.float64
        )

    def _objective_and_outputs(self, targets: NDArray[np.float64]) -> tuple[str, int]:
        """As in XGBoost, many classes take softmax whatever is asked for."""
        asked = objective_of(self.objective, CLASSIFICATIONS)
        if targets.ndim == 1 and (len(self.classes_) > 2 or asked == "softmax"):
            return "softmax", len(self.classes_)
        return "logistic", math.prod(targets.shape[1:])

    def _describe_classes(self, model: Any) -> None:
        if self._label_type is None:
            model.classes = list(map(label_text, self.classes_))
        kind = (self.classes_.dtype if self._label_type is None else self._label_type).kind
        model.label_kind = core().LabelKind[
            "truth" if kind == "b" else "number" if kind in "iuf" else "text"
        ]

    def _adopt(self, model: Any) -> None:
        if model.objective.name not in ("softmax", "logistic"):
            raise InputError("the model is a regressor; load it with GBDTRegressor")
        super()._adopt(model)
        kind = model.label_kind.name
        has_labels = model.objective.name == "logistic" and model.outputs > 1
        self._label_type = np.dtype(bool if kind == "truth" else int) if has_labels else None
        if model.classes:
            self.classes_ = typed_classes(model.classes, kind)
        else:
            self.classes_ = np.arange(max(model.outputs, 2))
