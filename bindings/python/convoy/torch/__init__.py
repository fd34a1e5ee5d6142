"""Sparse products and solves as PyTorch operators, with autograd, on CPU and CUDA tensors.

S is a `Pattern`, or a sparse tensor in COO, CSR or CSC, of M rows and N columns. A dense operand is
rows x depth, or rows x heads x depth. A tensor with a number for each entry is entries, or entries x
heads, in S's own order.

A call waits for the current stream, and its result is complete when it returns.
"""

from convoy.linalg import CsrArrays
from convoy.torch._functions import attention, sddmm, softmax, spmm
from convoy.torch._pattern import Pattern
from convoy.torch._solve import Factorization, solve
from convoy.torch._spgemm import spgemm

__all__ = [
    "CsrArrays",
    "Factorization",
    "Pattern",
    "attention",
    "sddmm",
    "softmax",
    "solve",
    "spgemm",
    "spmm",
]
