"""What the estimators share: a compiled model, which is saved in the command line's format."""

import numbers
import os
import tempfile
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from convoy._runtime import core
from convoy.errors import InputError


def whole(name: str, value: Any) -> int:
    if not isinstance(value, numbers.Integral) or abs(int(value)) >= 2**31:
        raise InputError(f"{name} is {value!r}; it must be a whole number under 2^31")
    return int(value)


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} is {value!r}; it must be a number")
    return float(value)


def seed_of(random_state: Any) -> int:
    """A whole number is the command line's --seed."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state) % 2**64
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


class Estimator(BaseEstimator):
    _model_class: ClassVar[str]
    _model: Any

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model as the command line does. The path has the old file or the new one."""
        check_is_fitted(self)
        self._model.save(os.fspath(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """A fitted estimator, from `save` or the command line. Training settings are not stored."""
        os.stat(path)
        estimator = cls()
        estimator._adopt(getattr(core(), cls._model_class).load(os.fspath(path)))
        return estimator

    def _adopt(self, model: Any) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_model" in state:
            with tempfile.TemporaryDirectory() as folder:
                self.save(Path(folder, "model"))
                state["_model"] = Path(folder, "model").read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "model").write_bytes(state["_model"])
                self._model = getattr(core(), self._model_class).load(str(Path(folder, "model")))
