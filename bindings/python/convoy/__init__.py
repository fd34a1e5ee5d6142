"""Convoy's sparse solver, sparse products, topic models and boosted trees.

Importing loads nothing else. The workers start at the first call that needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from convoy import linalg
    from convoy._gbdt import GBDTClassifier, GBDTRegressor
    from convoy._lda import LDA
    from convoy._runtime import info, start, stop
    from convoy._texts import read_texts
    from convoy.errors import ConvoyError, InputError, SingularError

__all__ = [
    "LDA",
    "ConvoyError",
    "GBDTClassifier",
    "GBDTRegressor",
    "InputError",
    "SingularError",
    "info",
    "linalg",
    "read_texts",
    "start",
    "stop",
]

_HOMES = {
    "_gbdt": ("GBDTClassifier", "GBDTRegressor"),
    "_lda": ("LDA",),
    "_runtime": ("info", "start", "stop"),
    "_texts": ("read_texts",),
    "errors": ("ConvoyError", "InputError", "SingularError"),
}

# Type checkers would take a module's __getattr__ as leave to accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "linalg":
            return import_module("convoy.linalg")
        if name == "__version__":
            return import_module("importlib.metadata").version("convoy")
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"convoy.{module}"), name)
        raise AttributeError(f"module 'convoy' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
