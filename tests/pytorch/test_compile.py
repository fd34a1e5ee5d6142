"""Under torch.compile, the operators give what they give without it."""

import pytest
import torch
from convoy.torch import CsrArrays, Pattern, attention, sddmm, softmax, spgemm, spmm
from torch.testing import assert_close


def problem(device, nodes):
    edges = torch.randint(nodes, (2, 7 * nodes), device=device)
    return edges, torch.randn(nodes, 2, 5, device=device, requires_grad=True)


def layer(S, x):
    weights = softmax(S, sddmm(S, x, x), scale=0.5)
    return attention(S, x, spmm(S, x, weights), spmm(S, x, transpose=True))


def assert_same(compiled, eager, S, x):
    results = compiled(S, x), eager(S, x)
    assert_close(*results)
    outer = torch.randn_like(results[0])
    assert_close(*(torch.autograd.grad(each, x, outer) for each in results))


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_a_layer_is_one_graph(device):
    edges, x = problem(device, 30)
    assert_same(torch.compile(layer, fullgraph=True), layer, Pattern(edges, (30, 30)), x)


def test_new_patterns_need_no_new_graph(device):
    def from_edges(edges, x):
        return layer(Pattern(edges, (len(x), len(x)), planning="none"), x)

    compiled = torch.compile(from_edges, fullgraph=True, dynamic=True, backend="aot_eager")
    assert_same(compiled, from_edges, *problem(device, 30))
    with torch.compiler.set_stance("fail_on_recompile"):
        for nodes in (30, 41):
            assert_same(compiled, from_edges, *problem(device, nodes))


def test_sparse_tensors_are_taken_between_graphs(device):
    def chain(S, x):
        return spmm(softmax(sddmm(S, x, x)), x)

    compiled = torch.compile(chain, backend="aot_eager")
    for _ in range(2):
        S = (torch.rand(30, 30, device=device) < 0.2).to_sparse_csr()
        assert_same(compiled, chain, S, problem(device, 30)[1])


def test_a_product_of_sparse_matrices_is_one_graph(device):
    def cubed(indices, values):
        A = CsrArrays((30, 30), *indices, values)
        return spgemm(spgemm(A, A), A).data

    S = (torch.rand(30, 30, device=device) - 0.9).relu().to_sparse_csr()
    indices = S.crow_indices().clone(), S.col_indices().clone()
    compiled = torch.compile(cubed, fullgraph=True, backend="aot_eager")
    assert_same(compiled, cubed, indices, S.values().clone().requires_grad_())
