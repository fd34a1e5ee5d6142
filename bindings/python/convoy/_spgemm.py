"""Products of two sparse matrices, on the host or on a GPU."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import scipy.sparse

from convoy import _arrays, _device_csr, _dlpack, _ranks
from convoy._device_csr import CsrArrays
from convoy._runtime import core, info, place_of
from convoy.errors import InputError

ResultRows = Literal["as_given", "by_products"]
Semiring = Literal["plus_times", "min_plus", "or_and", "plus_pair"]


class _Options(NamedTuple):
    mask: Any = None
    complement_mask: bool = False
    semiring: Semiring = "plus_times"
    result_rows: ResultRows = "as_given"
    is_triple: bool = False
    #: Whether refills may follow. Otherwise the result is handed over without a copy.
    is_kept: bool = False

    def second_name(self) -> str:
        return "P" if self.is_triple else "B"

    def algebra(self) -> tuple[bool, int]:
        names = ("plus_times", "min_plus", "or_and", "plus_pair")
        return bool(self.complement_mask), place_of("semiring", self.semiring, names)


def _as_csr(matrix: Any, name: str) -> Any:
    if isinstance(matrix, CsrArrays):
        parts = tuple(np.asarray(part) for part in (matrix.data, matrix.indices, matrix.indptr))
        matrix = scipy.sparse.csr_array(parts, shape=matrix.shape)
    return _arrays.as_csr(matrix, name)


class _OnHost:
    def __init__(self, A: Any, B: Any, options: _Options) -> None:
        self._options = options
        with _ranks.together():
            where = place_of("result_rows", options.result_rows, ("as_given", "by_products"))
            algebra = options.algebra()
            left, right = self._matrices(A, B)
        own = _arrays.floating_type(left, right)
        self._dtype = np.result_type(*map(chr, _ranks.of_each_rank(ord(own.char))))
        with _ranks.together():
            a, b = self._parts(left, right)
            allowed = None
            if options.mask is not None:
                pattern = _arrays.pattern_of(_as_csr(options.mask, "the mask"))
                allowed = (*pattern, np.zeros(len(pattern[3]), self._dtype))
        product = getattr(core(), f"HostProduct_{self._dtype}")
        self._product = product(a, b, allowed, *algebra, options.is_triple, where)
        self.result = self._result_like(A)

    def _matrices(self, A: Any, B: Any) -> tuple[Any, Any]:
        left = _as_csr(A, "A")
        return left, left if B is A else _as_csr(B, self._options.second_name())

    def _parts(self, left: Any, right: Any) -> tuple[_arrays.Csr, _arrays.Csr]:
        names = "A", self._options.second_name()
        for name, matrix in zip(names, (left, right), strict=True):
            if matrix.dtype.kind == "c" and self._dtype.kind != "c":
                raise TypeError(f"{name} holds {matrix.dtype}, and the product {self._dtype}")
        a = _arrays.parts_of(left, self._dtype, "A")
        return a, a if right is left else _arrays.parts_of(right, self._dtype, names[1])

    def _result_like(self, model: Any) -> Any:
        rows, cols, *arrays = parts = self._product.result(not self._options.is_kept)
        if isinstance(model, CsrArrays):
            return CsrArrays((rows, cols), *arrays)
        return _arrays.matrix_like(model, parts)

    def refill(self, A: Any, B: Any) -> None:
        with _ranks.together():
            a, b = self._parts(*self._matrices(A, B))
        self._product.refill(a, b)
        self.result = self._result_like(A)


def _capsules(pattern: CsrArrays) -> tuple[Any, ...]:
    return (*pattern.shape, _dlpack.take(pattern.indptr), _dlpack.take(pattern.indices))


class _OnGpu:
    """A kept product has its own copies of all patterns, so that no caller can change them."""

    def __init__(self, A: Any, B: Any, options: _Options) -> None:
        self._is_kept = options.is_kept
        with _device_csr.on_device_of(A.data):
            a, b = self._operands(A, B, options.is_kept)
            self._type = _device_csr.number_type(A=a.data, B=b.data)
            a_values, b_values = self._values(a, b)
            mask = None
            if options.mask is not None:
                mask = _device_csr.arrays_of(options.mask, "the mask", options.is_kept)
            indptr = _device_csr.empty_beside(a_values, a.shape[0] + 1, "int64")
            self._product = getattr(core(), f"ArrayProduct_{self._type}")(
                _capsules(a),
                _dlpack.take(a_values),
                _capsules(b),
                _dlpack.take(b_values),
                _dlpack.take(indptr),
                None if mask is None else _capsules(mask),
                *options.algebra(),
            )
            indices = _device_csr.empty_beside(indptr, self._product.entries, "int32")
            data = _device_csr.empty_beside(indptr, self._product.entries, self._type)
            self._product.fill(_dlpack.take(indices), _dlpack.take(data))
            c = CsrArrays((a.shape[0], b.shape[1]), indptr, indices, None)
            self._patterns = a._replace(data=None), b._replace(data=None), c, mask
            self.result = self._result_like(A, data)

    @staticmethod
    def _operands(A: Any, B: Any, copies_patterns: bool) -> tuple[CsrArrays, CsrArrays]:
        a = _device_csr.arrays_of(A, "A", copies_patterns)
        return a, a if B is A else _device_csr.arrays_of(B, "B", copies_patterns)

    def _values(self, a: CsrArrays, b: CsrArrays) -> tuple[Any, Any]:
        a_values = _device_csr.converted(a.data, self._type)
        return a_values, a_values if b is a else _device_csr.converted(b.data, self._type)

    def _result_like(self, model: Any, data: Any) -> Any:
        c = self._patterns[2]
        if self._is_kept:
            c = c._replace(
                indptr=_device_csr.converted(c.indptr, "int64", True),
                indices=_device_csr.converted(c.indices, "int32", True),
            )
        return _device_csr.matrix_like(model, c._replace(data=data))

    def refill(self, A: Any, B: Any) -> None:
        with _device_csr.on_device_of(A.data):
            a, b = self._operands(A, B, False)
            if (given := _device_csr.number_type(A=a.data, B=b.data)) != self._type:
                raise TypeError(f"A and B hold {given}, and the product {self._type}")
            for name, new, known in zip("AB", (a, b), self._patterns[:2], strict=True):
                if not _device_csr.have_one_pattern(new, known):
                    raise InputError(f"{name}'s pattern is not the one that the product has")
            values = self._values(a, b)
            data = _device_csr.empty_beside(values[0], self._product.entries, self._type)
            self._product.refill(*map(_dlpack.take, (*values, data)))
            self.result = self._result_like(A, data)


class _TripleOnGpu:
    def __init__(self, A: Any, P: Any, options: _Options) -> None:
        if not hasattr(P, "tocsr"):
            raise TypeError("on a GPU, P must be a CuPy matrix; otherwise call spgemm twice")
        if tuple(A.shape) != (P.shape[0],) * 2:
            raise InputError(
                f"A is {tuple(A.shape)} and P is {P.shape}; A must be square, with P's rows"
            )
        self._middle = _OnGpu(A, P, options)
        self._last = _OnGpu(P.T, self._middle.result, options)
        self.result = self._last.result

    def refill(self, A: Any, P: Any) -> None:
        self._middle.refill(A, P)
        self._last.refill(P.T, self._middle.result)
        self.result = self._last.result


def _start(A: Any, B: Any, options: _Options) -> tuple[_OnHost | _OnGpu | _TripleOnGpu, str]:
    """The product, and its device."""
    with _ranks.together():
        operands = {"A": A, options.second_name(): B, "the mask": options.mask}
        device = _device_csr.common_device(**operands)
        if device != _device_csr.HOST and info()["ranks"] > 1:
            raise InputError(f"A is on {device}; ranks share products of matrices on the host")
    if device == _device_csr.HOST:
        return _OnHost(A, B, options), device
    return (_TripleOnGpu if options.is_triple else _OnGpu)(A, B, options), device


class Product:
    """A·B as `spgemm` makes it, with the plan to make it again from new values."""

    def __init__(
        self,
        A: Any,
        B: Any,
        *,
        mask: Any = None,
        complement_mask: bool = False,
        semiring: Semiring = "plus_times",
        result_rows: ResultRows = "as_given",
    ) -> None:
        options = _Options(mask, complement_mask, semiring, result_rows, is_kept=True)
        self._product, self._device = _start(A, B, options)

    @classmethod
    def triple(cls, A: Any, P: Any, *, result_rows: ResultRows = "as_given") -> Self:
        """Pᵀ·A·P as `rap` makes it. `refill` then takes A and P."""
        product = cls.__new__(cls)
        options = _Options(result_rows=result_rows, is_triple=True, is_kept=True)
        product._product, product._device = _start(A, P, options)
        return product

    @property
    def result(self) -> Any:
        """The latest. It is yours to change, and no refill touches it."""
        return self._product.result

    def refill(self, A: Any, B: Any) -> Any:
        """Returns the product for new values in the same patterns, in which stored zeros count.

        It neither counts nor sorts. The values must fit the first product's type.
        """
        with _ranks.together():
            if (device := _device_csr.common_device(A=A, B=B)) != self._device:
                raise InputError(f"A and B are on {device}, and the product is on {self._device}")
        self._product.refill(A, B)
        return self.result


def spgemm(
    A: Any,
    B: Any,
    *,
    mask: Any = None,
    complement_mask: bool = False,
    semiring: Semiring = "plus_times",
    result_rows: ResultRows = "as_given",
) -> Any:
    """A·B in sorted CSR, with the entries that cancel.

    A `mask` keeps only its stored places, or with `complement_mask` only the others. The
    `semiring` names what stands for the sum and for the multiplication of stored entries.

    CuPy's sparse matrices, and `CsrArrays` on a GPU with sorted rows, are multiplied there, and the
    result is of A's kind. No overflow is reported then.

    Under a `comm`, each rank gives some consecutive rows of every operand. It gets the result's
    rows for its rows of A, or with "by_products" those that it made, which `rows_of` tells.
    """
    return _start(A, B, _Options(mask, complement_mask, semiring, result_rows))[0].result


def rap(A: Any, P: Any, *, result_rows: ResultRows = "as_given") -> Any:
    """Multigrid's Pᵀ·A·P, in sorted CSR. On ranks as `spgemm`; "as_given" is the `even_share`."""
    return _start(A, P, _Options(result_rows=result_rows, is_triple=True))[0].result
