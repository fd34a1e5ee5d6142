"""Boosted trees whose leaves hold a value for each output: the regressor and the classifier."""

import contextlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from convoy import _arrays
from convoy._gbdt_fit import Trees
from convoy._gbdt_options import CLASSIFICATIONS, REGRESSIONS, objective_of
from convoy._holders import Holders
from convoy._runtime import core
from convoy._tables import label_text
from convoy.errors import InputError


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
