"""Refusals that name both sides, in PyTorch's own words for shapes, types and devices."""

from typing import Any

import torch
from torch import Tensor

from convoy.errors import InputError

_SHORT = (torch.float16, torch.bfloat16)


def floating(tensor: Any, name: str, axes: tuple[int, int]) -> None:
    if not isinstance(tensor, Tensor) or tensor.layout != torch.strided:
        kind = f"{tensor.layout} tensor" if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"{name} must be a dense tensor, not a {kind}")
    if tensor.dtype not in (torch.float32, torch.float64, *_SHORT):
        raise TypeError(f"{name} is {tensor.dtype}, and not float64, float32, float16 or bfloat16")
    if tensor.device.type not in ("cpu", "cuda", "meta"):
        raise InputError(f"{name} is on {tensor.device}, and not on the CPU or a CUDA GPU")
    if tensor.dim() not in axes:
        raise InputError(
            f"{name}'s shape is {tuple(tensor.shape)};"
            f" it must have {axes[0]} axes, or {axes[1]} with heads"
        )


def dense(tensor: Any, name: str, shape: tuple[int, int], axis: int) -> None:
    """It has a row for each of S's rows, or for each of its columns."""
    floating(tensor, name, (2, 3))
    if tensor.shape[0] != shape[axis]:
        raise InputError(
            f"{name}'s shape is {tuple(tensor.shape)}, and S's is {shape}:"
            f" {name} needs a row for each of S's {('rows', 'columns')[axis]}"
        )


def entries(tensor: Any, name: str, count: int) -> None:
    floating(tensor, name, (1, 2))
    if tensor.shape[0] != count:
        raise InputError(f"the shape of {name} is {tuple(tensor.shape)}, and S has {count} entries")


def same_device(first: Tensor, second: Tensor, names: tuple[str, str]) -> None:
    if first.device != second.device:
        raise InputError(f"{names[0]} is on {first.device}, and {names[1]} is on {second.device}")


def same_kind(first: Tensor, second: Tensor, names: tuple[str, str]) -> None:
    same_device(first, second, names)
    if first.dtype != second.dtype:
        raise TypeError(f"{names[0]} is {first.dtype}, and {names[1]} is {second.dtype}")


def entry_type(dtype: torch.dtype, of_dense: torch.dtype, names: tuple[str, str]) -> None:
    if dtype != of_dense and not (dtype == torch.float32 and of_dense in _SHORT):
        raise TypeError(f"{names[0]} is {dtype}, and {names[1]} is {of_dense}")


def fitting(fits: bool, what: str, first: Tensor, second: Tensor, names: tuple[str, str]) -> None:
    if not fits:
        raise InputError(
            f"the shape of {names[0]} is {tuple(first.shape)},"
            f" and that of {names[1]} is {tuple(second.shape)}: their {what} differ"
        )
