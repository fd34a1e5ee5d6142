"""All that the solver's library has, from Python, against dense linear algebra."""

import copy
import pickle

import convoy
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sparse
from convoy.linalg import BatchFactorization, CsrArrays, Factorization, spsolve
from numpy.testing import assert_allclose

random = np.random.default_rng(1)


def general(size=30, dtype=float):
    values = random.normal(size=(size, size, 2)) @ ([1, 1j] if dtype is complex else [1, 0])
    return values * (random.random((size, size)) < 0.2) + 9 * np.eye(size)


def assert_solves(factors, dense):
    b = random.random(len(dense))
    assert_allclose(factors.solve(b), np.linalg.solve(dense, b), atol=1e-12)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_refactorization_takes_triangles_and_parts(kind):
    a = general()
    a += a.T
    thinned = a * (abs(a) > 0.5)
    factors = Factorization(kind(np.tril(a)), method="cholesky")
    for meant in a, thinned, 2 * a:
        for given in np.triu(meant), np.tril(meant), meant:
            factors.refactorize(kind(given))
            assert factors.summary.was_triangle == (given is not meant)
            assert_solves(factors, meant)
    factors = Factorization(kind(a))
    factors.refactorize(kind(np.tril(a)))
    assert_solves(factors, np.tril(a))


def test_a_complex_triangle_says_how_it_is_mirrored():
    a = np.tril(general(dtype=complex), -1)
    half = a + np.eye(30)
    with pytest.raises(convoy.InputError, match="storage"):
        Factorization(half, method="ldlt")
    for storage, whole in (
        ("symmetric_triangle", half + a.T),
        ("hermitian_triangle", half + a.conj().T),
    ):
        factors = Factorization(half.T if storage[0] == "s" else half, storage=storage)
        assert_solves(factors, whole)
        assert_solves(pickle.loads(pickle.dumps(factors)), whole)


def test_compressed_columns_are_checked_and_never_changed():
    A = sparse.csc_array(([1.0, 2, 3, 4], [0, 1, 0, 0], [0, 1, 4]), shape=(2, 2))
    factors = Factorization(A)
    assert_solves(factors, np.array([[1, 7], [0, 2]]))
    assert A.indices.tolist() == [0, 1, 0, 0]
    A.indices[1] = 2
    with pytest.raises(convoy.InputError, match="outside 0 to 1"):
        factors.refactorize(A)
    A.indices[1], A.data[2] = 1, np.nan
    with pytest.raises(convoy.InputError, match="row 1, column 2"):
        factors.refactorize(A)
    assert_solves(factors, np.array([[1, 7], [0, 2]]))


@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("dtype", [float, complex])
def test_right_hand_sides_may_be_sparse_and_are_left_alone(trans, dtype):
    a, b = general(dtype=dtype), general(dtype=complex)[:, :5]
    factors = Factorization(a)
    expected = np.linalg.solve({"N": a, "T": a.T, "H": a.conj().T}[trans], b)
    for kind in sparse.csc_array, sparse.csr_matrix, np.asfortranarray, np.array:
        given = kind(b)
        assert_allclose(factors.solve(given, trans), expected, atol=1e-13)
        assert abs(given - b).max() == 0
    assert factors.report.relative_residual < 1e-14
    assert factors.report.backward_error == factors.backward_error


def test_a_schur_complement_is_in_its_unknowns_order():
    a, kept = general(), [7, 2, 20]
    inner = np.setdiff1d(range(30), kept)
    coupling = a[np.ix_(kept, inner)] @ np.linalg.solve(a[np.ix_(inner, inner)], a[inner][:, kept])
    found = Factorization(a, schur_unknowns=kept).schur_complement()
    assert_allclose(found, a[np.ix_(kept, kept)] - coupling, atol=1e-13)


def test_an_analysis_predicts_the_fill_of_a_given_order():
    arrow = 200 * np.eye(100)
    arrow[0, 1:] = arrow[1:, 0] = 1
    hub_first = Factorization(arrow, order=range(100), analyze_only=True)
    summary = hub_first.summary
    assert (summary.method, summary.ordering, summary.nonzeros) == ("cholesky", "given", 5050)
    assert summary.memory_bytes > 8 * 5050
    with pytest.raises(convoy.InputError, match="factorize"):
        copy.copy(hub_first).solve(np.ones(100))
    hub_first.refactorize(arrow)
    assert_solves(hub_first, arrow)
    assert Factorization(arrow, order=np.arange(100)[::-1]).nnz < 1000
    for order, error in ([0, 0], ValueError), ([0, 2**32 + 1], ValueError), ([0.5, 1], TypeError):
        with pytest.raises(error, match="order"):
            Factorization(np.eye(2), order=order)


def test_a_singular_matrix_has_its_rank_and_null_space():
    a = general()
    assert Factorization(a).null_space().shape == (30, 0)
    a[:, 3], a[:, 9] = a[:, 4] - a[:, 5], 2 * a[:, 1]
    factors = Factorization(a, allow_singular=True)
    assert factors.is_singular() and factors.rank() == 28
    for trans, matrix in ("N", a), ("T", a.T):
        found, expected = factors.null_space(trans), scipy.linalg.null_space(matrix)
        assert_allclose(found @ found.T, expected @ expected.T, atol=1e-9)


def test_a_pickle_has_the_latest_values_and_the_whole_pattern():
    a = general().astype(np.float32)
    factors = Factorization(a, method="lu")
    factors.refactorize(np.triu(a))
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(factors))))
    assert (again.shape, again.dtype, again.method) == ((30, 30), np.float32, "lu")
    assert_solves(again, np.triu(a).astype(float))
    again.refactorize(a)
    assert_solves(pickle.loads(pickle.dumps(again)), a.astype(float))
    assert_solves(factors, np.triu(a).astype(float))


def test_a_batch_solves_each_system_that_has_an_answer():
    dense = [general(4), np.array([[1.0, 2], [2, 4]]), general(9), np.zeros((0, 0))]
    sides = [random.random(len(each)) for each in dense]
    batch = BatchFactorization(map(sparse.csc_array, dense))
    batch.refactorize([2 * each for each in dense])
    for each in batch, pickle.loads(pickle.dumps(batch)):
        solutions = each.solve(sides)
        assert solutions[1] is None and each.reports[1] is None
        for at in 0, 2:
            assert_allclose(2 * dense[at] @ solutions[at], sides[at])
            assert each.reports[at].backward_error < 1e-14
    assert len(batch) == 4 and batch.summary.method == "lu"
    with pytest.raises(convoy.InputError, match=r"vectors\[0\]"):
        batch.solve(sides[::-1])
    with pytest.raises(TypeError, match="complex128"):
        batch.solve([1j * each for each in sides])
    with pytest.raises(convoy.InputError, match="system 2 .*2 x 3"):
        BatchFactorization([np.eye(2), np.ones((2, 3))])


def test_three_vectors_make_a_matrix():
    A = CsrArrays((2, 2), np.array([0, 2, 3]), np.array([0, 1, 1]), np.array([2.0, 1, 4]))
    assert_allclose(spsolve(A, [4, 8]), [1, 2])
