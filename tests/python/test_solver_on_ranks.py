"""The solver on blocks of rows. Run as a script, this file is one rank."""

import convoy
import numpy as np
import pytest
import scipy.sparse
from convoy.linalg import Factorization, spsolve


def one_rank():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    convoy.start(comm=world)
    random = np.random.default_rng(1)
    a = random.random((90, 90)) * (random.random((90, 90)) < 0.05) + 5 * np.eye(90)
    x = random.random((90, 2))
    own = slice(*[0, 70, 70, 90][world.rank : world.rank + 2])
    A, b = scipy.sparse.csr_array(a[own]), (a @ x)[own]

    np.testing.assert_allclose(spsolve(A, b[:, 0], row_blocks=True), x[own, 0])
    factors = Factorization(A, ordering="dissection", row_blocks=True)
    np.testing.assert_allclose(factors.solve(b), x[own])
    np.testing.assert_allclose(factors.solve(1j * (a.T @ x)[own], "T"), 1j * x[own])
    np.testing.assert_allclose(factors.slogdet(), np.linalg.slogdet(a))

    is_wrong = world.rank == 2
    with pytest.raises(convoy.InputError, match="b's shape"):
        factors.solve(b[1:] if is_wrong else b)
    with pytest.raises(TypeError, match="different types"):
        factors.refactorize(A.astype(np.float32) if is_wrong else A)
    factors.refactorize(2 * A)
    np.testing.assert_allclose(factors.solve(b), x[own] / 2)
    np.testing.assert_allclose(factors.solve(scipy.sparse.csc_array(b)), x[own] / 2)

    single = (a + a.T).astype(np.float32)
    upper = scipy.sparse.csc_array(np.triu(single)[own])
    factors = Factorization(
        upper, storage="symmetric_triangle", ordering="dissection", row_blocks=True
    )
    np.testing.assert_allclose(factors.solve((single @ x)[own]), x[own])
    assert factors.null_space().shape == (len(b), 0)


def test_ranks_give_and_get_blocks_of_rows(run_on_ranks):
    done = run_on_ranks(__file__)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    one_rank()
