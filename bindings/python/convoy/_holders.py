"""The processes that hold an estimator's rows: this one alone, or each rank its own."""

import io
import pickle
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from convoy import _ranks
from convoy._runtime import core

T = TypeVar("T")


class Holders:
    """If they are many, all ranks make each call."""

    def __init__(self, own_rows: bool) -> None:
        self.count: int = core().running_ranks() if own_rows else 1
        self.min_rows = 1 if self.count == 1 else 0

    def together(self) -> AbstractContextManager[None]:
        return nullcontext() if self.count == 1 else _ranks.together()

    def gather(self, own: T) -> list[T]:
        if self.count == 1:
            return [own]
        joined = io.BytesIO(core().join_over_ranks(pickle.dumps(own)))
        return [pickle.load(joined) for _ in range(self.count)]
