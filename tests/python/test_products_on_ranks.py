"""The products on blocks of rows. Run as a script, this file is one rank."""

import convoy
import numpy as np
import pytest
import scipy.sparse
from convoy.linalg import SampledProduct, even_share, rap, rows_of, sddmm, spgemm


def assert_same(block, whole):
    assert np.array_equal(block.toarray(), whole[rows_of(block)])


def one_rank():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    convoy.start(comm=world)
    random = np.random.default_rng(1)
    a = random.integers(-4, 5, (90, 90)) * (random.random((90, 90)) < 0.1)
    a[0] = 1
    p = random.integers(0, 2, (90, 12))
    own = slice(*[0, 70, 70, 90][world.rank : world.rank + 2])
    A, P = scipy.sparse.csr_array(a[own]), scipy.sparse.csr_array(p[even_share(90)])

    square = spgemm(A, A)
    assert rows_of(square) == own
    assert_same(square, a @ a)
    made = spgemm(A, A, mask=A, result_rows="by_products")
    assert min(world.allgather(made.shape[0])) > 0
    assert sum(world.allgather(made.shape[0])) == 90
    assert_same(made, a @ a * (a != 0))
    coarse = rap(A, P)
    assert rows_of(coarse) == even_share(12)
    assert_same(coarse, p.T @ a @ p)
    mixed = A.astype(np.float32 if world.rank == 0 else np.float64)
    assert spgemm(mixed, mixed).dtype == np.float64
    assert spgemm(mixed * 1j if world.rank == 0 else A, mixed).dtype == np.complex128

    sampled = p @ p.T * (a != 0)
    assert_same(sddmm(A, p[own], p[own]), sampled)
    plan = SampledProduct(A)
    assert np.array_equal(plan.values(p[own], p[even_share(90)]), sampled[own][a[own] != 0])

    is_wrong = world.rank == 2
    with pytest.raises(TypeError if is_wrong else convoy.InputError, match="hold numbers"):
        spgemm([["a"]] if is_wrong else A, A)
    with pytest.raises(TypeError if is_wrong else convoy.InputError, match="out must be"):
        plan.values(p[own], p[even_share(90)], out=np.empty(A.nnz, int if is_wrong else float))
    assert_same(spgemm(A, A), a @ a)


def test_ranks_give_and_get_blocks_of_rows(run_on_ranks):
    done = run_on_ranks(__file__)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    one_rank()
