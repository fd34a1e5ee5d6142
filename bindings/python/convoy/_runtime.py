"""The process's one runtime."""

import atexit
import os
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Literal

from convoy.errors import InputError

# Each forgets objects of the runtime that can be made again.
at_stop: list[Callable[[], None]] = []


def _forget_plans() -> None:
    for forget in at_stop:
        forget()


@cache
def core() -> Any:
    """The compiled module. It is loaded late, since its BLAS starts threads."""
    module = import_module("convoy._core")
    atexit.register(module.stop)
    os.register_at_fork(before=module.prepare_to_fork, after_in_child=_forget_plans)
    return module


def place_of(name: str, value: object, choices: Sequence[str]) -> int:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")
    return choices.index(value)


def start(
    *,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    fuse: bool | None = None,
    trace: str | os.PathLike[str] | None = None,
    comm: Any = None,
) -> None:
    """Starts the runtime with other settings than the STARPU_* and CONVOY_* variables give.

    `trace` is written at `stop` or at exit. With `comm`, an mpi4py communicator, its ranks share
    all later work and must make the same calls; without it each process works alone.
    """
    if comm is not None and not hasattr(comm, "py2f"):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    core().start(
        None if device is None else place_of("device", device, ("auto", "cpu", "cuda")),
        fuse,
        None if trace is None else os.fspath(trace),
        None if comm is None else comm.py2f(),
    )


def stop() -> None:
    """Ends the runtime, with its factorizations and plans. Fitted estimators stay usable."""
    _forget_plans()
    core().stop()


def info() -> dict[str, int]:
    """The workers and ranks, and the tasks and batches so far. It starts the runtime."""
    names = ("cpu_workers", "gpus", "rank", "ranks", "tasks", "batches")
    return dict(zip(names, core().facts(), strict=True))
