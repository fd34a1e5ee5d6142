"""Products of two sparse matrices, against PyTorch's dense ones."""

import pytest
import torch
from convoy.torch import CsrArrays, spgemm
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close


def random(device, rows, cols, density=0.2):
    """Its first row and its last column are empty."""
    dense = torch.randn(rows, cols, dtype=torch.float64) * (torch.rand(rows, cols) < density)
    dense[:1] = dense[:, -1:] = 0
    return dense.to(device)


def arrays(dense, index=torch.int64):
    S = dense.to_sparse_csr()
    indices = S.crow_indices().to(index), S.col_indices().to(index)
    return CsrArrays(tuple(S.shape), *indices, S.values().clone().requires_grad_())


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
@pytest.mark.parametrize("is_masked", [False, True])
def test_results_and_gradients_are_the_dense_ones(device, layout, is_masked):
    a, b, outer = random(device, 40, 30), random(device, 30, 50), random(device, 40, 50, 1)
    kept = random(device, 40, 50, 0.3) != 0 if is_masked else torch.ones_like(outer).bool()
    A, B = (each.to_sparse(layout=layout).requires_grad_() for each in (a, b))
    C = spgemm(A, B, mask=kept.to_sparse(layout=layout) if is_masked else None)
    assert C.layout == torch.sparse_csr
    assert_close(C.to_dense(), a @ b * kept)
    by_a, by_b = torch.autograd.grad(C.to_dense(), (A, B), outer)
    assert_close(by_a.to_dense(), (outer * kept) @ b.T * (a != 0))
    assert_close(by_b.to_dense(), a.T @ (outer * kept) * (b != 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_result_has_the_operands_types(device, dtype):
    a = random(device, 30, 30).to(dtype)
    C = spgemm(*[arrays(a, torch.int32)] * 2)
    assert (C.indptr.dtype, C.indices.dtype, C.data.dtype) == (torch.int32, torch.int32, dtype)
    dense = torch.sparse_csr_tensor(*C[1:], C.shape, check_invariants=True).to_dense()
    assert_close(dense, (a.double() @ a.double()).to(dtype))


@pytest.mark.parametrize("sizes", [(4, 0, 3), (0, 3, 4), (3, 4, 0), (3, 1, 3)], ids=str)
def test_matrices_may_be_empty(device, sizes):
    A, B = arrays(random(device, *sizes[:2], 0)), arrays(random(device, *sizes[1:], 0))
    C = spgemm(A, B)
    assert (C.shape, C.indptr.tolist(), len(C.data)) == (sizes[::2], [0] * (sizes[0] + 1), 0)
    C.data.sum().backward()
    assert A.data.grad.shape == (0,)


@pytest.mark.parametrize("is_masked", [False, True])
def test_first_and_second_derivatives_pass_gradcheck(device, is_masked):
    A, B, mask = (arrays(random(device, *shape, 0.7)) for shape in ((4, 5), (5, 4), (4, 4)))

    def product(a, b):
        return spgemm(A._replace(data=a), B._replace(data=b), mask=mask if is_masked else None).data

    assert len(product(A.data, B.data)) > 2
    assert gradcheck(product, (A.data, B.data))
    assert gradgradcheck(product, (A.data, B.data), fast_mode=True)


def ones(*shape):
    return torch.ones(shape).to_sparse()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: spgemm(ones(2, 3), ones(4, 5)), ValueError, r"\(2, 3\).*\(4, 5\)"),
        (lambda: spgemm(ones(2, 2), ones(2, 2).double()), TypeError, "A .*32.*B .*64"),
        (lambda: spgemm(ones(2, 2), ones(2, 2), mask=ones(2, 3)), ValueError, r"2, 3.*2, 2"),
        (lambda: spgemm(ones(2, 2), torch.ones(2, 2)), TypeError, "B is a torch.strided"),
        (lambda: spgemm(ones(2, 2).long(), ones(2, 2).long()), TypeError, "A is torch.int64"),
        (
            lambda: spgemm(arrays(torch.eye(2))._replace(shape=(3, 2)), ones(2, 2)),
            ValueError,
            r"\(3, 2\).*3 row starts",
        ),
        (
            lambda: spgemm(
                arrays(torch.eye(2))._replace(data=torch.ones(2, device="meta")), ones(2, 2)
            ),
            ValueError,
            "cpu.*meta",
        ),
    ],
)
def test_what_does_not_fit_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
