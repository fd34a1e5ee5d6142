import tracemalloc

import convoy
import numpy as np
import pytest
import scipy.sparse as sparse
import scipy.sparse.linalg
from convoy.linalg import Factorization, SampledProduct, rap, sddmm, spgemm, spsolve

random = np.random.default_rng(1)


def scattered(rows, cols, density=0.1):
    return sparse.csr_array(sparse.random(rows, cols, density, random_state=random))


def system(size=60):
    return sparse.csr_array(scattered(size, size) + 4 * sparse.eye(size))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "bsr"])
def test_solves_as_lapack_does(dtype, form):
    A = (system() + (1j * scattered(60, 60) if np.dtype(dtype).kind == "c" else 0)).astype(dtype)
    b = random.random((60, 3)).astype(dtype)
    x = spsolve(A.asformat(form), b)
    assert x.dtype == dtype
    np.testing.assert_allclose(x, np.linalg.solve(A.toarray(), b), atol=100 * np.finfo(dtype).eps)


def test_a_factorization_answers_questions_and_takes_new_values():
    A, b = system(), random.random(60)
    factors = Factorization(A)
    np.testing.assert_allclose(A.T @ factors.solve(b, "T"), b)
    np.testing.assert_allclose(A @ factors.solve(b * (1 + 2j)), b * (1 + 2j))
    np.testing.assert_allclose(factors.slogdet(), np.linalg.slogdet(A.toarray()))
    assert factors.method == "lu" and factors.backward_error < 1e-14
    factors.refactorize(3 * A)
    np.testing.assert_allclose(3 * A @ factors.solve(b), b)
    with pytest.raises(convoy.InputError, match="pattern"):
        factors.refactorize(system())
    assert Factorization(np.diag([2.0, -1, 3])).inertia() == (2, 1, 0)


def test_precision_is_lowered_only_on_request():
    A, b = system().astype(np.float32), random.random(60)
    factors = Factorization(A)
    for given in b, b * (1 + 1j), (100 * b).astype(int):
        exact = np.linalg.solve(A.toarray().astype(float), given)
        np.testing.assert_allclose(factors.solve(given), exact, atol=1e-13)
    assert factors.solve(b.astype(np.float32)).dtype == np.float32
    factors.refactorize(2 * A)
    np.testing.assert_allclose(2 * A @ factors.solve(b), b, atol=1e-14)
    finer = A.astype(float) * (1 + 1e-9)
    factors.refactorize(finer)
    np.testing.assert_allclose(finer @ factors.solve(b), b, atol=1e-14)

    ones = np.ones((1, 2), np.float32)
    assert sddmm([[1]], [[100000001, -1e8]], ones).data == [1]
    assert sddmm([[1 + 1e-9]], ones, ones, scale=True).data == [2 + 2e-9]
    assert spgemm([[2**62]], [[1]]).data == [2.0**62]
    with pytest.raises(convoy.InputError, match="9007199254740993"):
        spgemm(sparse.csr_array([[2**53 + 1, -(2**53)]]), [[1], [1]])
    repeated = sparse.coo_array((np.array([100, 100], np.int8), ([0, 0], [0, 0])))
    assert spgemm(repeated, [[1]]).data == [200]


def test_a_singular_matrix_is_solved_only_on_request():
    path = sparse.diags([-1.0, 2, -1], [-1, 0, 1], shape=(20, 20)).tolil()
    path[0, 0] = path[-1, -1] = 1
    A = sparse.csr_array(sparse.kronsum(path, 1.3 * path))
    with pytest.raises(convoy.SingularError, match="allow_singular"):
        spsolve(A, A @ np.arange(400.0))
    factors = Factorization(A, allow_singular=True)
    assert factors.slogdet() == (0, -np.inf) and factors.inertia() == (399, 0, 1)
    inverse = scipy.sparse.linalg.LinearOperator(A.shape, factors.solve, dtype=float)
    found = scipy.sparse.linalg.eigsh(A, 4, sigma=0, OPinv=inverse, v0=random.random(400))[0]
    np.testing.assert_allclose(np.sort(found), np.linalg.eigvalsh(A.toarray())[:4], atol=1e-8)
    with pytest.raises(convoy.SingularError, match="above its limit of 1.0e-20"):
        spsolve(system(), random.random(60), max_relative_residual=1e-20)


def test_other_types_and_strides_are_converted():
    A = sparse.csr_array(np.array([[2, 1], [0, 4]]))
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    np.testing.assert_allclose(spsolve(A, np.array([4, 0, 8, 0], ">i2")[::2]), [1, 2])
    np.testing.assert_allclose(spsolve([[2, 1], [0, 4]], [4, 8]), [1, 2])
    assert spsolve(A.astype(np.float32), np.array([4.0, 8])).dtype == np.float64
    repeated = sparse.csr_array(([1.0, 1, 1, 4], [1, 0, 0, 1], [0, 3, 4]))
    np.testing.assert_allclose(spsolve(repeated, [4, 8]), [1, 2])
    assert repeated.nnz == 4


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: spsolve(system(), np.ones(5)), ValueError, r"\(5,\)"),
        (lambda: spsolve(scattered(4, 5), np.ones(4)), ValueError, "4 x 5"),
        (lambda: spsolve([["a"]], [1]), TypeError, "numbers"),
        (lambda: spsolve([[np.nan]], [1]), ValueError, "finite|nan"),
        (lambda: spsolve([[1, 2], [2, 4]], [1, 1]), np.linalg.LinAlgError, "singular"),
        (lambda: spsolve([[1]], [1], method="qr"), ValueError, "'lu'"),
        (lambda: spgemm(scattered(4, 5), scattered(4, 5)), ValueError, "5"),
        (lambda: spgemm([[1e200]], [[1, 1e200]]), OverflowError, "row 1, column 2"),
        (lambda: sddmm([[1]], [[1e200]], [[1e200]]), OverflowError, "row 1, column 1"),
        (lambda: spsolve([[1]], [2**53 + 1]), ValueError, "would round"),
        (lambda: sddmm(system(), np.ones((60, 4)), np.ones((60, 5))), ValueError, "5"),
        (lambda: sddmm(system(), np.ones(60), np.ones(60)), ValueError, "two axes"),
    ],
)
def test_wrong_input_is_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()
    np.testing.assert_allclose(spsolve([[2.0]], [4.0]), [2])


def test_products_agree_with_scipy():
    A, P, mask = system(), scattered(60, 20), scattered(60, 20, 0.3)
    np.testing.assert_allclose(spgemm(A, P.tocsc()).toarray(), (A @ P).toarray())
    np.testing.assert_allclose(rap(A, P).toarray(), (P.T @ A @ P).toarray())
    kept = (A @ P).toarray() * (mask.toarray() != 0)
    np.testing.assert_allclose(spgemm(A, P, mask=mask).toarray(), kept)
    assert isinstance(spgemm(sparse.csr_matrix(A), P), sparse.csr_matrix)


@pytest.mark.parametrize("order", ["C", "F"])
def test_sampled_products_agree_with_a_dense_one(order):
    S = scattered(50, 70)
    A, B = (np.asarray(random.random((rows, 18)), order=order)[:, ::2] for rows in (50, 70))
    np.testing.assert_allclose(sddmm(S, A, B, scale=True).toarray(), S.toarray() * (A @ B.T))
    out = np.empty(S.nnz)
    assert SampledProduct(S).values(A, B, alpha=2, out=out) is out
    np.testing.assert_allclose(out, 2 * (A @ B.T)[S.nonzero()])
    with pytest.raises(TypeError, match="float64"):
        SampledProduct(S).values(A, B, out=out.astype(np.float32))


def test_fitting_arrays_are_not_copied():
    A = sparse.csr_array(sparse.diags([1.0] * 41, range(-20, 21), shape=(5000, 5000)))
    U, out = random.random((5000, 64)), np.empty(A.nnz)
    tracemalloc.start()
    square = spgemm(A, A)
    SampledProduct(A).values(U, U, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert square.nnz > A.nnz and peak < A.indices.nbytes / 2
