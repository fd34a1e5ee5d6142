"""Sparse solves and their gradients, against PyTorch's dense ones."""

import convoy
import pytest
import torch
from convoy.torch import CsrArrays, Factorization, solve
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc]


def system(device, dtype=torch.float64, size=5):
    entries = torch.randn(size, size, dtype=dtype) * (torch.rand(size, size) < 0.4)
    return (entries + 6 * torch.eye(size)).to(device)


def arrays(dense):
    S = dense.to_sparse_csr()
    return CsrArrays(tuple(S.shape), S.crow_indices(), S.col_indices(), S.values().requires_grad_())


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
def test_results_and_gradients_are_the_dense_ones(device, layout, dtype):
    a = system(device, dtype, 30)
    b, outer = torch.randn(2, 30, 11, dtype=dtype, device=device)
    A = a.to_sparse(layout=layout).requires_grad_()
    x, expected = solve(A, b.requires_grad_()), torch.linalg.solve(a.requires_grad_(), b)
    assert_close(x, expected)
    by_a, by_b = torch.autograd.grad(x, (A, b), outer)
    dense_by_a, dense_by_b = torch.autograd.grad(expected, (a, b), outer)
    assert by_a.layout == layout
    assert_close((by_a.to_dense(), by_b), (dense_by_a * (a != 0), dense_by_b))


@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("types", ["dd", "DD", "dD", "Dd"])
def test_first_and_second_derivatives(device, trans, types):
    of_a, of_b = ({"d": torch.float64, "D": torch.complex128}[each] for each in types)
    A = arrays(system(device, of_a))
    b = torch.randn(5, dtype=of_b, device=device, requires_grad=True)

    def call(values, b):
        return Factorization(A._replace(data=values)).solve(b, trans)

    assert gradcheck(call, (A.data, b), fast_mode=True)
    assert gradgradcheck(call, (A.data, b), fast_mode=True)


@pytest.mark.parametrize("storage", ["symmetric_triangle", "hermitian_triangle"])
def test_an_entry_of_a_triangle_counts_for_its_mirror_image(device, storage):
    A = arrays(system(device, torch.complex128).triu())
    b = torch.randn(5, 2, dtype=torch.complex128, device=device)
    assert gradcheck(lambda v: solve(A._replace(data=v), b, storage=storage), (A.data,))


def test_a_solve_and_its_gradient_share_one_factorization(device, monkeypatch):
    calls = []
    for method in convoy.linalg.Factorization.__init__, convoy.linalg.Factorization.refactorize:

        def counted(*arguments, own=method):
            calls.append(own.__name__)
            own(*arguments)

        monkeypatch.setattr(convoy.linalg.Factorization, method.__name__, counted)
    a, b = system(device).requires_grad_(), torch.ones(5, dtype=torch.float64, device=device)
    A = arrays(a.detach())
    solve(A, b).sum().backward()
    assert calls == ["__init__"]

    # Two time steps. The first one's gradient needs its own matrix back.
    factors = Factorization(A)
    x = factors.solve(b)
    factors.refactorize(A._replace(data=A.data * x.sum()))
    [found] = torch.autograd.grad(factors.solve(x).sum(), A.data)
    assert calls[1:] == ["__init__", "refactorize", "refactorize"]
    x = torch.linalg.solve(a, b)
    [expected] = torch.autograd.grad(torch.linalg.solve(a * x.sum(), x).sum(), a)
    assert_close(found, expected[a != 0])


@pytest.mark.parametrize("layout", [*LAYOUTS, None], ids=str)
def test_the_plain_solver_takes_and_returns_tensors(device, layout):
    a, b = system(device), torch.randn(5, 2, dtype=torch.complex128, device=device).conj()
    A = a.cpu() if layout is None else a.to_sparse(layout=layout)
    assert_close(convoy.linalg.spsolve(A, b), torch.linalg.solve(a.to(b.dtype), b))
    with pytest.raises(TypeError, match="convoy.torch"):
        convoy.linalg.spsolve(A, b.real.requires_grad_())


def test_wrong_operands_are_refused(device):
    A, b = system(device).to_sparse_csr(), torch.ones(5, device=device)
    with pytest.raises(convoy.InputError, match=r"\(4,\)"):
        solve(A, b[:4])
    with pytest.raises(TypeError, match="float16"):
        solve(A, b.half())
    with pytest.raises(convoy.SingularError):
        solve(torch.ones(5, 5, device=device).to_sparse(), b)
