"""SpMM, softmax and attention against dense NumPy: on its arrays, and on CuPy's if it is there."""

import importlib.util

import convoy
import numpy as np
import pytest
import scipy.sparse
from convoy.linalg import SparsePlan, attention, even_share, spmm
from numpy.testing import assert_allclose

random = np.random.default_rng(1)
DENSE = random.normal(size=(60, 40)) * (random.random((60, 40)) < 0.2)
DENSE[5] = 0


class OnHost:
    array, matrix = staticmethod(np.asarray), scipy.sparse.coo_array

    @staticmethod
    def get(array):
        assert type(array) is np.ndarray
        return array


class OnGpu:
    @staticmethod
    def array(array):
        return importlib.import_module("cupy").asarray(array)

    @staticmethod
    def matrix(dense):
        sparse = importlib.import_module("cupyx.scipy.sparse")
        return sparse.coo_matrix(scipy.sparse.coo_matrix(dense))

    @staticmethod
    def get(array):
        return array.get()


@pytest.fixture(params=[OnHost, OnGpu] if importlib.util.find_spec("cupy") else [OnHost])
def side(request):
    return request.param


def dense_attention(q, k, v, scale):
    powers = np.exp(scale * q.astype(float) @ k.T) * (DENSE != 0)
    return powers / np.maximum(powers.sum(axis=1, keepdims=True), 1e-300) @ v


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-12)])
@pytest.mark.parametrize("depth", [0, 1, 7, 64])
def test_single_calls_agree_with_dense_ones(side, depth, dtype, tolerance):
    q, k, v = (random.normal(size=(rows, depth)).astype(dtype) for rows in (60, 40, 40))
    S, Q, K, V = side.matrix(DENSE.astype(dtype)), *map(side.array, (q, k, v))
    for result, expected in (
        (spmm(S, K), DENSE @ k),
        (spmm(S, Q, transpose=True, alpha=-2), -2 * DENSE.T @ q),
        (attention(S, Q, K, V), dense_attention(q, k, v, max(depth, 1) ** -0.5)),
    ):
        assert result.dtype == dtype
        assert_allclose(side.get(result), expected, atol=tolerance)


def test_a_plan_takes_heads_and_gives_the_steps(side):
    plan = SparsePlan(side.matrix(DENSE))
    q, k, v = (random.normal(size=(rows, 3, 5)) for rows in (60, 40, 40))
    Q, K, V = map(side.array, (q, k, v))
    by_head = [dense_attention(q[:, h], k[:, h], v[:, h], 0.7) for h in range(3)]
    out = side.array(np.full((60, 3, 5), np.nan))
    assert plan.attention(Q, K, V, scale=0.7, out=out) is out
    assert_allclose(side.get(out), np.stack(by_head, axis=1), atol=1e-12)
    scores = plan.sddmm(Q, K, alpha=0.35)
    assert_allclose(side.get(scores), 0.35 * np.einsum("ihd,jhd->ijh", q, k)[DENSE != 0])
    in_steps = plan.spmm(V, plan.softmax(scores, scale=2))
    assert_allclose(side.get(in_steps), side.get(out), atol=1e-12)
    assert_allclose(side.get(plan.spmm(V)), np.einsum("ij,jhd->ihd", DENSE, v), atol=1e-12)


@pytest.mark.parametrize("view", [np.s_[::2, 1:6], np.s_[::-2], np.s_[:40, ::3], np.s_[:40, ::-1]])
def test_any_strides_are_taken(side, view):
    b = random.normal(size=(80, 9))
    result = spmm(side.matrix(DENSE), side.array(b)[view])
    assert_allclose(side.get(result), DENSE @ b[view], atol=1e-12)


def test_the_host_converts_and_repeats_are_added():
    S = scipy.sparse.coo_array(([1, 2, 4], ([0, 0, 1], [1, 1, 0])))
    assert spmm(S, [[1, 0], [0, 1]]).tolist() == [[0, 3], [4, 0]]
    assert spmm(S.astype(np.float32), np.eye(2, dtype=np.float16)).dtype == np.float32
    assert attention(S, [[1], [1]], [[1], [1]], [[5], [6]]).tolist() == [[6], [5]]


def test_what_does_not_fit_is_named(side):
    plan = SparsePlan(side.matrix(DENSE))
    q, k = side.array(np.ones((60, 3))), side.array(np.ones((40, 3)))
    for call, error, words in (
        (lambda: plan.spmm(q), convoy.InputError, ("60", "40")),
        (lambda: plan.spmm(k[:, 0]), convoy.InputError, ("B", "two axes")),
        (lambda: plan.sddmm(q, k[:, :2]), convoy.InputError, ("3", "2")),
        (lambda: plan.softmax(k[:, 0]), convoy.InputError, ("40", str(plan.pattern.nnz))),
        (lambda: plan.spmm(k, out=k.copy()), convoy.InputError, ("60", "40")),
        (lambda: plan.spmm(k, out=q.astype("f")), convoy.InputError, ("32", "64")),
        (lambda: plan.spmm(k, out=[0]), TypeError, ("out",)),
        (lambda: plan.spmm(np.ones((40, 3), complex)), TypeError, ("complex",)),
    ):
        with pytest.raises(error) as refusal:
            call()
        assert all(word in str(refusal.value) for word in words), refusal.value
    if side is OnGpu:
        with pytest.raises(convoy.InputError, match="GPU"):
            plan.spmm(np.ones((40, 3)))


def one_rank():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    convoy.start(comm=world)
    own, share = slice(*[0, 45, 45, 60][world.rank : world.rank + 2]), even_share(40)
    uneven = slice(*[0, 3, 40, 40][world.rank : world.rank + 2])
    S, (q, k) = scipy.sparse.csr_array(DENSE[own]), (random.normal(size=(n, 6)) for n in (60, 40))
    assert_allclose(spmm(S, k[uneven]), (DENSE @ k)[own], atol=1e-12)
    assert_allclose(spmm(S, q[own], transpose=True), (DENSE.T @ q)[share], atol=1e-12)
    attended = attention(S, q[own], k[uneven], k[uneven], scale=1)
    assert_allclose(attended, dense_attention(q, k, k, 1)[own], atol=1e-12)

    plan, is_wrong = SparsePlan(S), world.rank == 2
    with pytest.raises(TypeError if is_wrong else convoy.InputError, match="real numbers"):
        plan.spmm(k[share] * (1j if is_wrong else 1))
    with pytest.raises(convoy.InputError, match="two axes"):
        plan.spmm(k[share, 0] if is_wrong else k[share])
    assert_allclose(plan.spmm(k[share]), (DENSE @ k)[own], atol=1e-12)


def test_ranks_give_and_get_blocks_of_rows(run_on_ranks):
    done = run_on_ranks(__file__)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    one_rank()
