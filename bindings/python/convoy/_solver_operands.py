"""The solver's matrices and vectors: SciPy's and NumPy's, CuPy's, and PyTorch's."""

import sys
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from convoy import _arrays, _device_csr, _dlpack
from convoy._device_csr import CsrArrays
from convoy.errors import InputError

# Rows, columns, indptr, indices, data, and whether that is CSC.
Compressed = tuple[int, int, Any, Any, Any, bool]

_IS_BY_COLUMNS = {
    scipy.sparse.csr_array: False,
    scipy.sparse.csr_matrix: False,
    scipy.sparse.csc_array: True,
    scipy.sparse.csc_matrix: True,
}
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def as_it_lies(matrix: Any, dtype: np.dtype[Any]) -> Compressed | None:
    """None unless it is SciPy's, and needs no conversion. A time step's call is over in microseconds."""
    is_by_columns = _IS_BY_COLUMNS.get(type(matrix))
    if is_by_columns is None:
        return None
    shape, starts, indices, values = matrix.shape, matrix.indptr, matrix.indices, matrix.data
    if (
        values.dtype == dtype
        and indices.dtype == _INT32
        and starts.dtype in (_INT32, _INT64)
        and len(shape) == 2
        and len(values) == starts[-1]
        and values.flags.aligned
    ):
        return shape[0], shape[1], starts, indices, values, is_by_columns
    return None


def _is_tensor(operand: Any) -> bool:
    return "torch" in sys.modules and isinstance(operand, sys.modules["torch"].Tensor)


def _plain(array: Any, name: str) -> Any:
    """NumPy's view of an array on the host, or one on a GPU as it is."""
    if _is_tensor(array):
        if array.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise TypeError(f"{name} needs gradients; use convoy.torch, or detach it")
        array = array.detach().resolve_conj().resolve_neg()
    return array if _dlpack.is_on_gpu(array) else np.asarray(array)


def matrix_of(given: Any, name: str) -> Any:
    """SciPy's CSR or CSC, or CsrArrays on a GPU."""
    if type(given) in _IS_BY_COLUMNS and given.ndim == 2:
        _arrays.check_numbers(given, name)
        if max(given.shape) < _arrays.LARGEST_INDEX:
            return given
    if _is_tensor(given) and given.layout != sys.modules["torch"].strided:
        if given.dim() != 2 or given.dense_dim() != 0:
            raise InputError(f"{name} must have two sparse axes, and its shape is {given.shape}")
        rows = given.to_sparse_csr()
        given = CsrArrays(tuple(rows.shape), rows.crow_indices(), rows.col_indices(), rows.values())
    if isinstance(given, CsrArrays):
        given = CsrArrays(given.shape, *(_plain(vector, name) for vector in given[1:]))
    elif _is_tensor(given):
        given = _plain(given, name)
    if scipy.sparse.issparse(given) or _device_csr.common_device(A=given) == _device_csr.HOST:
        if isinstance(given, CsrArrays):
            given = scipy.sparse.csr_array(given[:0:-1], shape=given.shape)
        return _arrays.as_csr(given, name)
    with _device_csr.on_device_of(getattr(given, "data", None)):
        return _device_csr.arrays_of(given, name)


def type_of(operand: Any, name: str) -> np.dtype[Any]:
    """The floating type that holds a result of `matrix_of` or `sides_of`."""
    values = operand.data if isinstance(operand, CsrArrays) else operand
    if not _dlpack.is_on_gpu(values):
        return _arrays.floating_type(values)
    type_name = str(values.dtype).rpartition(".")[2]
    if type_name not in _device_csr.NUMBER_TYPES:
        raise TypeError(
            f"{name} holds {type_name}; on a GPU it must hold one of"
            f" {', '.join(_device_csr.NUMBER_TYPES)}"
        )
    return np.dtype(type_name)


def parts_of(matrix: Any, dtype: np.dtype[Any], name: str) -> Compressed:
    """For a result of `matrix_of`. Those of a matrix on a GPU serve for one call."""
    if not isinstance(matrix, CsrArrays):
        parts = as_it_lies(matrix, dtype)
        return parts or (*_arrays.parts_of(matrix, dtype, name), matrix.format == "csc")
    with _device_csr.on_device_of(matrix.data):
        values = _device_csr.converted(matrix.data, dtype.name)
        starts, indices, data = map(_dlpack.take, (matrix.indptr, matrix.indices, values))
    return *matrix.shape, starts, indices, data, False


def sides_of(b: Any, shape: tuple[int, int]) -> Any:
    """NumPy's array, SciPy's matrix with two axes, or a dense array on a GPU."""
    if _is_tensor(b) and b.layout != sys.modules["torch"].strided:
        b = b.to_dense()
    elif hasattr(b, "toarray") and not (scipy.sparse.issparse(b) and b.ndim == 2):
        b = b.toarray()
    given = b if scipy.sparse.issparse(b) else _plain(b, "b")
    if not _dlpack.is_on_gpu(given):
        _arrays.check_numbers(given, "b")
    if len(given.shape) not in (1, 2) or given.shape[0] != shape[0]:
        raise InputError(f"b's shape is {tuple(given.shape)}, and A's is {shape}")
    return given


def rows_for_solution(given: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """A copy of dense right-hand sides as rows, where they lie; and that for the compiled module."""
    if not _dlpack.is_on_gpu(given):
        exact = _arrays.exactly(given.T, dtype, "b")
        rows = exact.copy() if np.may_share_memory(exact, given) else exact
        return rows, rows
    shape = tuple(given.shape)[::-1]
    with _device_csr.on_device_of(given):
        rows = _device_csr.empty_beside(given, int(np.prod(shape)), dtype.name).reshape(shape)
        rows[...] = given if len(shape) == 1 else given.T
        return rows, _dlpack.take(rows)


def like(b: Any, x: NDArray[Any]) -> Any:
    """A tensor for a tensor."""
    is_converted = _is_tensor(b) and isinstance(x, np.ndarray)
    return sys.modules["torch"].from_numpy(x) if is_converted else x
