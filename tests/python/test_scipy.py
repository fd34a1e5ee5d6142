"""A program that swaps scipy.sparse.linalg for convoy.scipy gets what it got before."""

import convoy.scipy as ours
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sparse
import scipy.sparse.linalg as theirs
from convoy.linalg import shift_invert
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
random = np.random.default_rng(1)


def system(dtype=float):
    values = random.normal(size=(20, 20, 2)) @ ([1, 1j] if np.dtype(dtype).kind == "c" else [1, 0])
    return sparse.csc_array(values * (random.random((20, 20)) < 0.15) + 5 * np.eye(20), dtype=dtype)


def assert_same(call):
    found, expected = call(ours), call(theirs)
    assert (type(found), found.shape, found.dtype) == (
        type(expected),
        expected.shape,
        expected.dtype,
    )
    if expected.size > 0:
        assert abs(found - expected).max() < 100 * np.finfo(expected.dtype).eps


@pytest.mark.parametrize("dtype", "fdFD")
@pytest.mark.parametrize("shape", [(20,), (20, 1), (20, 3), (20, 0)])
def test_factors_solve_alike(dtype, shape):
    A = system(dtype)
    for b in random.random(shape).astype(dtype), random.random(shape).astype("f"):
        for trans in "NTHt":
            assert_same(lambda module, b=b, t=trans: module.splu(A).solve(rhs=b, trans=t))
        assert_same(lambda module, b=b: module.factorized(A)(b))


def test_superlus_arguments_and_attributes():
    A, b = system(), np.arange(20) / 20
    for spec in "NATURAL", "colamd", "MMD_ATA", "MMD_AT_PLUS_A":
        assert_same(lambda module, s=spec: module.splu(A, s, 0.1, 2, 4, {"Equil": False}).solve(b))
    factors = ours.splu(A, options={"ColPerm": "NATURAL"})
    assert isinstance(factors, ours.SuperLU) and factors.summary.ordering == "given"
    assert factors.shape == (20, 20) and A.nnz <= factors.nnz <= 420
    for name in "L", "U", "perm_r", "perm_c":
        with pytest.raises(AttributeError, match="slogdet"):
            getattr(factors, name)
    assert ours.cg is theirs.cg and not hasattr(ours, "absent")


@pytest.mark.parametrize("kind", [sparse.csc_array, sparse.csr_matrix, sparse.coo_matrix])
def test_spsolve_gives_scipys_shapes_and_types(kind):
    A, B = kind(system("f")), system()
    for b in B[:, :4], B[:, [1]], B.toarray()[:, :1], B.toarray(), 1j * np.ones(20, "f"), [1] * 20:
        assert_same(lambda module, b=b: module.spsolve(A, b, "COLAMD", False))
    assert_same(lambda module: module.inv(kind(B)))


@pytest.mark.parametrize("module", [ours, theirs], ids=["convoy", "scipy"])
def test_failures_are_alike(module):
    for dense in [[1.0, 2], [2, 4]], [[1.0, 0], [1, 0]]:
        singular = sparse.csc_array(dense)
        for call in module.splu, module.factorized, module.inv:
            with pytest.raises(RuntimeError, match="exactly singular"):
                call(singular)
        with pytest.warns(theirs.MatrixRankWarning):
            assert np.isnan(module.spsolve(singular, np.ones(2))).all()
    for call in (
        lambda: module.splu(sparse.csc_array((2, 3))),
        lambda: module.splu(system(), "best"),
        lambda: module.splu(system()).solve(np.ones(3)),
        lambda: module.splu(system()).solve(np.ones(20), "C"),
        lambda: module.spsolve(system(), np.ones(3)),
    ):
        with pytest.raises(ValueError):  # noqa: PT011
            call()


def nearest(values, sigma, count=3):
    return np.sort_complex(values[np.argsort(abs(values - sigma))[:count]])


@pytest.mark.parametrize("has_mass", [False, True])
def test_eigsh_finds_the_eigenvalues_near_a_shift(has_mass):
    path = sparse.diags([-1.0, 2, -1], [-1, 0, 1], shape=(12, 12)).tolil()
    path[0, 0] = path[-1, -1] = 1
    A = sparse.kronsum(path, 1.3 * path, format="csr")
    M = sparse.diags([0.1, 1, 0.1], [-1, 0, 1], shape=A.shape) if has_mass else None
    exact = scipy.linalg.eigvalsh(A.toarray(), M.toarray() if has_mass else None)
    for sigma in 0, 2.5, exact[20] + 1e-7:
        found = ours.eigsh(A, 3, M, sigma, v0=random.random(144))[0]
        assert_allclose(np.sort(found), nearest(exact, sigma).real, atol=1e-8)
    assert shift_invert(A, 2.5, M).factors.inertia().negative == (exact < 2.5).sum()


@pytest.mark.parametrize("dtype", "fdFD")
def test_eigs_and_the_operator_keep_the_matrixs_type(dtype):
    A, M = system(dtype), sparse.diags(random.uniform(1, 2, 20)).astype(dtype)
    sigma = 3 + 0.5j if dtype in "FD" else 3
    operator, shifted = shift_invert(A, sigma, M), (A - sigma * M).toarray()
    assert operator.dtype == dtype
    assert_allclose(operator @ shifted, np.eye(20), atol=1e-3)
    assert_allclose(operator.H @ shifted.conj().T, np.eye(20), atol=1e-3)
    exact = scipy.linalg.eigvals(A.toarray(), M.toarray())
    found = ours.eigs(A, 2, M, sigma, v0=np.ones(20, dtype), return_eigenvectors=False)
    assert_allclose(np.sort(abs(found - sigma)), np.sort(abs(exact - sigma))[:2], atol=1e-3)
    assert shift_invert(A, 1j).dtype == np.result_type(dtype, "F")
