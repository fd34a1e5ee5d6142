"""CuPy's arrays and PyTorch's CUDA tensors, on a real GPU."""

import convoy
import numpy as np
import pytest
import scipy.sparse
from convoy.linalg import SampledProduct

cupy = pytest.importorskip("cupy")
torch = pytest.importorskip("torch")

S = scipy.sparse.random_array((300, 200), density=0.1, format="csr", rng=1)
A, B = np.random.default_rng(1).random((300, 33)), np.random.default_rng(2).random((200, 33))
SAMPLED = (A @ B.T)[S.nonzero()]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cupy_operands_give_a_result_on_either_side(dtype):
    product = SampledProduct(S)
    a, b = cupy.asarray(A, dtype), cupy.asarray(B, dtype)
    np.testing.assert_allclose(product.values(a, b), SAMPLED, rtol=1e-5)
    out = cupy.full(S.nnz, np.nan, dtype)
    product.values(a, b, scale=True, out=out)
    np.testing.assert_allclose(out.get(), SAMPLED * S.data, rtol=1e-5)


def test_a_sampled_product_takes_an_operand_from_each_side():
    np.testing.assert_allclose(SampledProduct(S).values(cupy.asarray(A), B), SAMPLED)


def test_work_on_the_owners_stream_comes_first():
    product = SampledProduct(S)
    given, b = torch.tensor(A, device="cuda"), torch.tensor(B, device="cuda")
    a, out = torch.zeros_like(given), given.new_empty(S.nnz)
    product.values(a, b, out=out)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        a.copy_(given)
        out.fill_(7)
        product.values(a, b, out=out)
    np.testing.assert_allclose(out.cpu(), SAMPLED)


def test_the_other_libraries_outlive_the_runtime():
    a = torch.tensor(A, device="cuda")
    SampledProduct(S).values(a, cupy.asarray(B))
    convoy.stop()
    np.testing.assert_allclose((a @ a.T).cpu(), A @ A.T)
    np.testing.assert_allclose(SampledProduct(S).values(a, cupy.asarray(B)), SAMPLED)


def test_a_solve_stays_in_cupy():
    import cupyx.scipy.sparse

    host = S[:200] + 30 * scipy.sparse.eye_array(200)
    factors = convoy.linalg.splu(cupyx.scipy.sparse.csc_matrix(host.tocsc()))
    factors.refactorize(cupyx.scipy.sparse.csr_matrix(2 * host.tocsr()))
    x = factors.solve(cupy.asarray(B))
    np.testing.assert_allclose(2 * host @ x.get(), B)
