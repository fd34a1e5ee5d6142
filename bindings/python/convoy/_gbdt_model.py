"""What fitted trees do: predict, explain, and go to other libraries."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from convoy._gbdt_options import TreeParameters
from convoy._holders import Holders
from convoy._runtime import core
from convoy._tables import table_for

Path = str | os.PathLike[str]
# Rows times trees that repay waking the workers.
SHARED_PREDICTION, SHARED_EXPLANATION = 100_000, 300


class FittedTrees(TreeParameters):
    _model_class = "BoostedModel"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_forest"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._forest = core().CompiledForest(self._model)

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
