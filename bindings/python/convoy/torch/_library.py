"""The namespace `torch.ops.convoy`, and the way from its kernels to the compiled module."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

_LIBRARY = torch.library.Library("convoy", "DEF")

Function = TypeVar("Function", bound=Callable[..., Any])


def uncompiled(function: Function) -> Function:
    """torch.compile calls it as it is, between two graphs."""
    return cast(Function, torch.compiler.disable(function))


def define(
    schema: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    save: Callable[..., None] | None = None,
    backward: Callable[..., Any] | None = None,
) -> Any:
    """`fake` makes the results without their values. torch.library.custom_op costs more a call."""
    # Kernels wait on the host, which a CUDA Graph cannot record.
    tags = (torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe)
    name = _LIBRARY.define(schema, tags=tags)
    _LIBRARY.impl(name, uncompiled(kernel), "CompositeExplicitAutograd")
    operator = getattr(torch.ops.convoy, name).default
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    if backward is not None:
        torch.library.register_autograd(operator, backward, setup_context=save, lib=_LIBRARY)
    return operator


def stream_of(tensor: Tensor) -> int:
    return int(torch.cuda.current_stream(tensor.device).cuda_stream) if tensor.is_cuda else 0


def entries(tensor: Tensor | None) -> Any:
    """A capsule of a tensor that may have any strides."""
    return None if tensor is None else to_dlpack(tensor)


def dense(tensor: Tensor) -> Any:
    """A capsule of the tensor, or of a copy if its rows are not contiguous."""
    return to_dlpack(tensor if tensor.stride(-1) == 1 else tensor.contiguous())
