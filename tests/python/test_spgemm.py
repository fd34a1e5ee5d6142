"""Sparse products against dense ones. Tests of matrices on a GPU run where CuPy finds one."""

import ctypes

import convoy
import numpy as np
import pytest
import scipy.sparse as sparse
from convoy.linalg import CsrArrays, Product, rap, spgemm

random = np.random.default_rng(1)
TYPES = ["float32", "float64", "complex64", "complex128"]


def scattered(rows, cols, dtype="float64", density=0.15):
    """Small integers, so that all sums are exact. Some stored ones are zero."""
    matrix = sparse.csr_array(random.random((rows, cols)) < density).astype(dtype)
    parts = random.integers(-3, 4, (2, matrix.nnz))
    matrix.data[:] = parts[0] + (1j * parts[1] if matrix.dtype.kind == "c" else 0)
    return matrix


def stored(matrix):
    ones = np.ones(matrix.nnz, bool)
    return sparse.csr_array((ones, matrix.indices, matrix.indptr), matrix.shape).toarray()


def assert_product(C, A, B, allowed=True, semiring="plus_times"):
    a, b = A.toarray()[:, :, None], B.toarray()[None]
    pairs = stored(A)[:, :, None] & stored(B)[None]
    values = {
        "plus_times": lambda: (a * b).sum(1),
        "min_plus": lambda: np.where(pairs, a + b, np.inf).min(1),
        "or_and": lambda: (a * b != 0).any(1),
        "plus_pair": lambda: pairs.sum(1),
    }[semiring]()
    kept = pairs.any(1) & allowed
    assert np.array_equal(stored(C), kept)
    assert np.array_equal(C.data, values[kept])


class Elsewhere:
    """A vector of another library, which says that it is on a GPU. Its memory is the host's."""

    device = None
    __hash__ = None

    def __init__(self, array, gpu=0):
        self.array, self.shape, self.gpu = array, array.shape, gpu

    def __array_namespace__(self):
        return Library

    def __setitem__(self, where, other):
        self.array[where] = other.array

    def __eq__(self, other):
        return self.array == other.array

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, *, stream):
        assert stream == 1
        return self.array.__dlpack__()


class Library:
    int32, int64, float32, float64, complex64, complex128 = "int32", "int64", *TYPES
    all = np.all

    def empty(shape, dtype, device):
        return Elsewhere(np.empty(shape, dtype))

    def clip(vector, low, high):
        return Elsewhere(np.clip(vector.array, low, high))


def to_arrays(matrix, place=Elsewhere):
    indices = matrix.indices.astype(np.int64)
    strided = np.repeat(matrix.data, 2)
    return CsrArrays(matrix.shape, place(matrix.indptr), place(indices), place(strided[::2]))


def from_arrays(arrays):
    parts = (each.array for each in (arrays.data, arrays.indices, arrays.indptr))
    return sparse.csr_array(tuple(parts), arrays.shape)


def cupy_form():
    cupyx = pytest.importorskip("cupyx.scipy.sparse")
    return (lambda matrix: cupyx.csr_matrix(sparse.csr_matrix(matrix))), cupyx.csr_matrix.get


def torch_form():
    torch = pytest.importorskip("torch")

    def fetch(arrays):
        parts = (each.cpu().numpy() for each in (arrays.data, arrays.indices, arrays.indptr))
        return sparse.csr_array(tuple(parts), arrays.shape)

    return lambda matrix: to_arrays(matrix, lambda each: torch.tensor(each).cuda()), fetch


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


FORMS = {
    "scipy": lambda: (lambda matrix: matrix, lambda matrix: matrix),
    "arrays": lambda: (to_arrays, from_arrays),
    **({"cupy": cupy_form, "torch": torch_form} if has_gpu() else {}),
}


@pytest.fixture(params=FORMS)
def form(request):
    """How a matrix is put somewhere, and how it is fetched from there."""
    return FORMS[request.param]()


@pytest.mark.parametrize("dtype", TYPES)
def test_a_product_is_refilled(form, dtype):
    put, fetch = form
    A, B = scattered(40, 30, dtype), scattered(30, 50, dtype)
    product = Product(put(A), put(B))
    first = product.result
    assert fetch(first).dtype == dtype
    other = A.copy()
    other.data += 1
    assert_product(fetch(product.refill(put(other), put(B))), other, B)
    assert_product(fetch(first), A, B)
    with pytest.raises(convoy.InputError, match="pattern is not the one"):
        product.refill(put(scattered(40, 30, dtype)), put(B))


@pytest.mark.parametrize("semiring", ["plus_times", "min_plus", "or_and", "plus_pair"])
def test_masks_and_semirings(form, semiring):
    put, fetch = form
    A, B, M = scattered(40, 30), scattered(30, 50), scattered(40, 50, density=0.4)
    assert_product(fetch(spgemm(put(A), put(B), semiring=semiring)), A, B, True, semiring)
    for complement in False, True:
        C = spgemm(put(A), put(B), mask=put(M), complement_mask=complement, semiring=semiring)
        assert_product(fetch(C), A, B, stored(M) != complement, semiring)


def test_empty_products(form):
    put, fetch = form
    C = fetch(spgemm(put(scattered(5, 4, density=0)), put(scattered(4, 3))))
    assert C.shape == (5, 3) and C.nnz == 0


def test_changing_a_result_does_not_spoil_a_refill():
    A = scattered(30, 30)
    given = to_arrays(A.copy())
    product = Product(given, given)
    product.result.indices.array[:] = given.indices.array[:] = 10**9
    assert_product(from_arrays(product.refill(to_arrays(A), to_arrays(A))), A, A)


@pytest.mark.parametrize("name", [name for name in FORMS if name in ("scipy", "cupy")])
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_a_triple_product_is_refilled(name, dtype):
    put, fetch = FORMS[name]()
    A, P = scattered(60, 60, dtype), scattered(60, 20, dtype)
    assert np.array_equal(fetch(rap(put(A), put(P))).toarray(), (P.T @ A @ P).toarray())
    product = Product.triple(put(A), put(P))
    P.data += 1
    assert np.array_equal(fetch(product.refill(put(A), put(P))).toarray(), (P.T @ A @ P).toarray())


def test_arrays_on_the_host_give_arrays():
    A = scattered(9, 9)
    C = spgemm(to_arrays(A, np.asarray), A)
    assert_product(sparse.csr_array((C.data, C.indices, C.indptr), C.shape), A, A)


def test_errors_name_both_sides():
    A = scattered(6, 5, density=0.6)
    a, b = to_arrays(A), to_arrays(A.T.tocsr())
    for call, error, words in [
        (lambda: spgemm(a, a), ValueError, "A is 6 x 5 and B is 6 x 5"),
        (lambda: spgemm(a, b, mask=a), ValueError, "mask is 6 x 5, and the product 6 x 6"),
        (lambda: spgemm(a, A.T), ValueError, "A is on GPU 0, and B is on the host"),
        (lambda: spgemm(A, A.T, mask=a), ValueError, "A is on the host, and the mask is on GPU 0"),
        (
            lambda: spgemm(a, b._replace(indptr=Elsewhere(A.indptr, 1))),
            ValueError,
            "0, and B.indptr is on GPU 1",
        ),
        (
            lambda: spgemm(to_arrays(A.astype("f")), b),
            TypeError,
            "A holds float32 and B holds float64",
        ),
        (
            lambda: Product(A, A.T).refill(1j * A, A.T),
            TypeError,
            "complex128, and the product float64",
        ),
        (lambda: Product(A, A.T).refill(a, b), ValueError, "GPU 0, and the product is on the host"),
        (lambda: spgemm(1j * A, A.T, semiring="min_plus"), ValueError, "complex"),
        (lambda: spgemm(A, A.T, semiring="max_plus"), ValueError, "'min_plus'"),
        (
            lambda: spgemm(a._replace(indices=Elsewhere(a.indices.array + 2**32)), b),
            ValueError,
            "A: entry 0",
        ),
    ]:
        with pytest.raises(error, match=words):
            call()
