"""Sparse matrices whose arrays lie on a GPU. Their own library allocates and converts for them."""

import operator
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any, NamedTuple

from convoy import _arrays, _dlpack
from convoy._runtime import core
from convoy.errors import InputError

HOST = "the host"
NUMBER_TYPES = ("float32", "float64", "complex64", "complex128")


class CsrArrays(NamedTuple):
    """A matrix in compressed rows, as three vectors of any library with DLPack."""

    shape: tuple[int, int]
    indptr: Any
    indices: Any
    data: Any


def _device_of(array: Any) -> str:
    return f"GPU {int(array.__dlpack_device__()[1])}" if _dlpack.is_on_gpu(array) else HOST


def common_device(**matrices: Any) -> str:
    """Where all the arrays of these matrices lie. Raises InputError if that is not one place."""
    places = []
    for name, matrix in matrices.items():
        if hasattr(matrix, "indptr"):
            places.append((name, _device_of(matrix.data)))
            places.append((f"{name}.indices", _device_of(matrix.indices)))
            places.append((f"{name}.indptr", _device_of(matrix.indptr)))
        elif matrix is not None:
            is_sparse = hasattr(matrix, "tocsr") and hasattr(matrix, "data")
            places.append((name, _device_of(matrix.data if is_sparse else matrix)))
    first, device = places[0]
    for name, other in places:
        if other != device:
            raise InputError(f"{first} is on {device}, and {name} is on {other}")
    return device


def _describe(array: Any) -> tuple[str, bool]:
    type_name, is_contiguous = core().describe_vector(_dlpack.take(array))
    return type_name, is_contiguous


def _library_of(array: Any) -> Any:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    return import_module(type(array).__module__.partition(".")[0])


def on_device_of(array: Any) -> AbstractContextManager[Any]:
    """CuPy works on the current device, and PyTorch allocates there by default."""
    device: Any = getattr(array, "device", None)
    return device if hasattr(device, "__enter__") else nullcontext()


def empty_beside(array: Any, size: int, type_name: str) -> Any:
    library = _library_of(array)
    where = {} if hasattr(array.device, "__enter__") else {"device": array.device}
    return library.empty((size,), dtype=getattr(library, type_name), **where)


def converted(array: Any, type_name: str, copies: bool = False) -> Any:
    """A contiguous vector of that type: the array itself, if it is one and `copies` is not set."""
    if not copies and _describe(array) == (type_name, True):
        return array
    copy = empty_beside(array, array.shape[0], type_name)
    copy[...] = array
    return copy


def arrays_of(matrix: Any, name: str, copies_pattern: bool = False) -> CsrArrays:
    """With 64-bit row starts and 32-bit columns. CuPy's matrices are sorted if they must be."""
    if hasattr(matrix, "tocsr"):
        matrix = _arrays.canonical(matrix.tocsr())
    if not all(hasattr(matrix, part) for part in CsrArrays._fields):
        raise TypeError(f"{name} is on a GPU, so it must be a CuPy sparse matrix, or CsrArrays")
    shape = tuple(map(operator.index, matrix.shape))
    if len(shape) != 2 or not all(0 <= size < _arrays.LARGEST_INDEX for size in shape):
        raise InputError(f"{name}'s shape is {shape}; it must be two sizes under 2^31")
    for part in ("indptr", "indices", "data"):
        if len(getattr(matrix, part).shape) != 1:
            raise InputError(f"{name}.{part} must have one axis")
    indices = matrix.indices
    types = _describe(matrix.indptr)[0], _describe(indices)[0]
    if not set(types) <= {"int32", "int64"}:
        raise TypeError(
            f"{name}'s indptr is {types[0]} and its indices {types[1]}, not int32 or int64"
        )
    if types[1] == "int64":
        # Narrowing must not bring a wrong index into range.
        indices = _library_of(indices).clip(indices, -1, _arrays.LARGEST_INDEX)
    return CsrArrays(
        (shape[0], shape[1]),
        converted(matrix.indptr, "int64", copies_pattern),
        converted(indices, "int32", copies_pattern),
        matrix.data,
    )


def number_type(**values: Any) -> str:
    """That of two vectors of values. Nothing is converted on a GPU, so they must agree."""
    (first, one), (second, other) = ((name, _describe(each)[0]) for name, each in values.items())
    if one != other or one not in NUMBER_TYPES:
        raise TypeError(
            f"{first} holds {one} and {second} holds {other}; on a GPU both must hold the same one"
            f" of {', '.join(NUMBER_TYPES)}"
        )
    return one


def have_one_pattern(a: CsrArrays, b: CsrArrays) -> bool:
    pairs = (a.indptr, b.indptr), (a.indices, b.indices)
    return a.shape == b.shape and all(
        x.shape == y.shape and bool(_library_of(x).all(x == y)) for x, y in pairs
    )


def matrix_like(model: Any, arrays: CsrArrays) -> Any:
    """One of CuPy's matrices if the model is, and otherwise CsrArrays."""
    if not hasattr(model, "tocsr"):
        return arrays
    if arrays.data.shape[0] > _arrays.LARGEST_INDEX:
        raise InputError("the product has too many entries for CuPy's matrices; give CsrArrays")
    parts = arrays.data, arrays.indices, converted(arrays.indptr, "int32")
    matrix = import_module("cupyx.scipy.sparse").csr_matrix(parts, shape=arrays.shape)
    matrix.has_canonical_format = True
    return matrix
