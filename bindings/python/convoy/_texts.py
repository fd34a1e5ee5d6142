"""The forms in which a topic model takes texts."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import scipy.sparse

from convoy import _ranks
from convoy._runtime import core, info
from convoy.errors import InputError


def read_texts(folder: str | os.PathLike[str], encoding: str | None = None) -> dict[str, str]:
    """The texts that the command line finds in a folder, by their paths within it, in its order.

    `LDA` takes the result as its documents. `encoding` is for files that are not UTF-8 and have no
    byte-order mark. Under a `comm`, all ranks name the same folder, and each gets a share.
    """
    pairs, messages = core().read_texts(os.fsencode(folder), encoding or "")
    for message in messages:
        warnings.warn(message.decode(errors="replace"), stacklevel=2)
    return {os.fsdecode(name): text for name, text in pairs}


def read_if_folder(X: Any) -> Any:
    """All ranks call it."""
    is_path = isinstance(X, str | os.PathLike)
    with _ranks.together():
        if isinstance(X, str) and not os.path.exists(X):
            raise InputError(
                "X is one string, and names no folder; give a list with a text for each document"
            )
        if is_path and os.path.isfile(X):
            raise InputError(f"{os.fspath(X)} is a file; give a folder, or a list of texts")
    if len(set(_ranks.of_each_rank(int(is_path)))) > 1:
        raise InputError("some ranks give a folder, and others documents")
    return read_texts(X) if is_path else X


def _has_names(X: Any) -> bool:
    return isinstance(X, Mapping) and not scipy.sparse.issparse(X)  # A DOK matrix is a dict.


def names_of(X: Any) -> Iterable[Any]:
    return X.keys() if _has_names(X) else ()


def texts_of(X: Any) -> list[str] | None:
    """If X is a sequence of texts, or a dict of them. A missing one is an empty document."""
    if _has_names(X):
        X = list(X.values())
    if not isinstance(X, list | tuple) and getattr(X, "ndim", None) != 1:
        return None
    if any(isinstance(text, os.PathLike) for text in X):
        raise InputError("X has paths; give their folder, or their texts")
    is_empty_share = isinstance(X, list | tuple) and len(X) == 0 and info()["ranks"] > 1
    if not is_empty_share and not any(isinstance(text, str) for text in X):
        return None
    if any(isinstance(text, Iterable) and not isinstance(text, str) for text in X):
        raise InputError("X mixes texts with other things")
    return [text if isinstance(text, str) else "" for text in X]


def texts_of_all_ranks(X: Any) -> list[str] | None:
    with _ranks.together():
        texts = texts_of(X)
    if len(set(_ranks.of_each_rank(int(texts is None)))) > 1:
        raise InputError("some ranks give texts, and others counts")
    return texts


def excerpt_of(text: str) -> str:
    start = " ".join(text[:2000].split())
    return start if len(start) <= 300 else start[:300] + "…"
