"""The operators on one pattern, against plain PyTorch in double precision."""

import copy
import gc
import pickle

import convoy
import pytest
import torch
from convoy.torch import Pattern, attention, sddmm, softmax, spmm
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

M, N = 70, 45
TOLERANCES = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def random_edges(device, rows=M, cols=N, count=900):
    """In no order, with repeats, a long row, and no entry in the first row or the last column."""
    edges = torch.stack([torch.randint(1, rows, (count,)), torch.randint(cols - 1, (count,))])
    edges[0, ::3] = 2
    return edges.to(device)


def random(device, *shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


def plain_sddmm(edges, a, b):
    return (a[edges[0]] * b[edges[1]]).sum(-1)


def plain_spmm(edges, rows, values, b):
    terms = values.reshape(*values.shape, *[1] * (b.dim() - values.dim())) * b[edges[1]]
    return b.new_zeros(rows, *b.shape[1:]).index_add(0, edges[0], terms)


def plain_softmax(edges, scores):
    powers = scores.exp()
    sums = scores.new_zeros(M, *scores.shape[1:]).index_add(0, edges[0], powers)
    return powers / sums[edges[0]]


def plain_attention(edges, q, k, v, scale):
    return plain_spmm(edges, M, plain_softmax(edges, scale * plain_sddmm(edges, q, k)), v)


def assert_near(actual, expected, dtype):
    size = max(expected.abs().max().item(), 1) if expected.numel() else 1
    assert_close(actual.double(), expected, rtol=0, atol=TOLERANCES[dtype] * size)


def assert_same(ours, plain, *inputs):
    """The result, and the gradient by each input."""
    exact = [each.detach().double().requires_grad_() for each in inputs]
    result, expected = ours(*inputs), plain(*exact)
    dtype = inputs[-1].dtype
    assert result.dtype == dtype
    assert_near(result, expected, dtype)
    outer = torch.randn_like(result)
    gradients = torch.autograd.grad(result, inputs, outer)
    wanted = torch.autograd.grad(expected, exact, outer.double())
    for gradient, each in zip(gradients, wanted, strict=True):
        assert_near(gradient, each, dtype)


def check_all(edges, heads, depth, make):
    S, count = Pattern(edges, (M, N)), edges.shape[1]
    a, b, v = make(M, *heads, depth), make(N, *heads, depth), make(N, *heads, depth + 3)
    values = make(count, *heads)
    assert_same(lambda *x: sddmm(S, *x, alpha=-2), lambda *x: -2 * plain_sddmm(edges, *x), a, b)
    assert_same(lambda w, x: spmm(S, x, w), lambda *x: plain_spmm(edges, M, *x), values, b)
    assert_same(
        lambda w, x: spmm(S, x, w, transpose=True, alpha=3),
        lambda *x: 3 * plain_spmm(edges.flip(0), N, *x),
        values,
        a,
    )
    assert_same(lambda x: softmax(S, x, scale=0.5), lambda x: plain_softmax(edges, x / 2), values)
    scale = max(depth, 1) ** -0.5
    assert_same(lambda *x: attention(S, *x), lambda *x: plain_attention(edges, *x, scale), a, b, v)


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("heads", [(), (3,)], ids=str)
@pytest.mark.parametrize("depth", [0, 1, 13, 64])
def test_results_and_gradients_are_pytorchs(device, dtype, heads, depth):
    check_all(random_edges(device), heads, depth, lambda *x: random(device, *x, dtype=dtype))


STRIDED = {
    "a part of each row": lambda new, shape: new(*shape[:-1], shape[-1] + 5)[..., 1:-4],
    "every other row": lambda new, shape: new(2 * shape[0], *shape[1:])[1::2],
    "heads first": lambda new, shape: new(shape[1], shape[0], *shape[2:]).transpose(0, 1),
    "rows last": lambda new, shape: new(*shape[1:], shape[0]).movedim(-1, 0),
    "one row for all": lambda new, shape: new(1, *shape[1:]).expand(shape),
    "one head for all": lambda new, shape: new(shape[0], 1, *shape[2:]).expand(shape),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("view", STRIDED)
def test_any_strides_are_taken(device, view, dtype):
    def new(*shape):
        return random(device, *shape, dtype=dtype)

    check_all(random_edges(device), (2,), 8, lambda *shape: STRIDED[view](new, shape))


def test_a_pattern_may_have_no_entries_and_an_operand_no_heads(device):
    edges = random_edges(device)
    check_all(edges[:, :0], (2,), 4, lambda *shape: random(device, *shape))
    check_all(edges, (0,), 4, lambda *shape: random(device, *shape))
    without_columns = Pattern(edges[:, :0], (3, 0))
    assert spmm(without_columns, random(device, 0, 2)).tolist() == [[0, 0]] * 3


def test_one_tensor_may_be_several_operands(device):
    edges = random_edges(device, M, M)
    S, packed = Pattern(edges, (M, M)), random(device, M, 3, 2, 8)
    for parts in (lambda x: x.unbind(1), lambda x: (x[:, 0],) * 3):
        assert_same(
            lambda x, parts=parts: attention(S, *parts(x), scale=0.3),
            lambda x, parts=parts: plain_attention(edges, *parts(x), 0.3),
            packed,
        )


def test_values_may_be_ones_or_serve_all_heads_or_be_wider(device):
    edges = random_edges(device)
    S, b, values = Pattern(edges, (M, N)), random(device, N, 3, 5), random(device, 900)
    ones = torch.ones_like(values)
    assert_same(lambda x: spmm(S, x), lambda x: plain_spmm(edges, M, ones, x), b)
    assert_same(lambda w, x: spmm(S, x, w), lambda *x: plain_spmm(edges, M, *x), values, b)
    assert_same(
        lambda w, x: spmm(S, x, w),
        lambda *x: plain_spmm(edges, M, *x),
        values.float(),
        b.bfloat16(),
    )
    a, b = random(device, M, 3, 5).bfloat16(), b.bfloat16()
    wide = sddmm(S, a, b, dtype=torch.float32)
    assert_near(wide, plain_sddmm(edges, a.double(), b.double()), torch.float32)


def test_attention_is_pytorchs_under_a_mask(device):
    mask = torch.rand(M, N, device=device) < 0.2
    mask[:, 0] = True
    inputs = random(device, M, 2, 9), random(device, N, 2, 9), random(device, N, 2, 4)

    def dense(*operands):
        by_head = (each.transpose(0, 1) for each in operands)
        return torch.nn.functional.scaled_dot_product_attention(*by_head, mask).transpose(0, 1)

    assert_same(lambda *x: attention(mask.to_sparse_csr(), *x), dense, *inputs)
    with torch.inference_mode():
        assert_close(attention(mask.to_sparse(), *inputs), dense(*inputs))


def test_softmax_takes_large_and_infinite_scores(device):
    S = Pattern(torch.tensor([[0, 0, 1, 1, 2], [0, 1, 0, 1, 0]]), (3, 2))
    scores = torch.tensor([1e4, 1e4, -torch.inf, 3, -torch.inf], device=device)
    assert softmax(S, scores).tolist() == [0.5, 0.5, 0, 1, 0]


@pytest.mark.parametrize("name", ["sddmm", "spmm", "transposed", "softmax", "attention"])
def test_first_and_second_derivatives_pass_gradcheck(device, name):
    S = Pattern(random_edges(device, 4, 3, 7), (4, 3))
    a, b, v = (random(device, rows, 2, depth) for rows, depth in ((4, 2), (3, 2), (3, 1)))
    values = random(device, 7, 2)
    function, inputs = {
        "sddmm": (lambda *x: sddmm(S, *x, alpha=2), (a, b)),
        "spmm": (lambda *x: spmm(S, *x, alpha=2), (b, values)),
        "transposed": (lambda *x: spmm(S, *x, transpose=True), (a, random(device, 7))),
        "softmax": (lambda x: softmax(S, x, scale=2), (values,)),
        "attention": (lambda *x: attention(S, *x), (a, b, v)),
    }[name]
    assert gradcheck(function, inputs, nondet_tol=1e-12)
    assert gradgradcheck(function, inputs, nondet_tol=1e-12, fast_mode=True)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_sparse_tensors_go_in_and_come_out(device, layout):
    mask = torch.rand(M, N, device=device) < 0.2
    mask[:, 0] = True
    S = (mask * torch.randn(M, N, device=device).double()).to_sparse(layout=layout)
    a, b = random(device, M, 5), random(device, N, 5)
    sampled = sddmm(S, a, b)
    assert (sampled.layout, sampled.shape) == (layout, (M, N))
    reference = torch.sparse.sampled_addmm(S.to_sparse_coo().to_sparse_csr(), a, b.T, beta=0)
    assert_close(sampled.to_dense(), reference.to_dense())
    assert_close(softmax(S).to_dense(), torch.sparse.softmax(S.to_sparse_coo(), 1).to_dense())

    assert_same(lambda *x: sddmm(S, *x).to_dense(), lambda a, b: a @ b.T * mask, a, b)
    assert_same(
        lambda a, b: spmm(softmax(sddmm(S, a, b)), b),
        lambda a, b: (a @ b.T).masked_fill(~mask, -torch.inf).softmax(1) @ b,
        a,
        b,
    )
    S.requires_grad_()
    (by_matrix,) = torch.autograd.grad(spmm(S, a, transpose=True).sum(), S)
    assert by_matrix.layout == layout
    assert_close(by_matrix.to_dense(), a.sum(1, keepdim=True) * mask)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_a_sparse_tensor_may_have_heads(device, layout):
    S = (torch.rand(M, N, device=device) < 0.2).to_sparse(layout=layout)
    edges = Pattern(S).edges().to(device)
    assert_same(
        lambda q, k: spmm(softmax(sddmm(S, q, k)), k),
        lambda q, k: plain_attention(edges, q, k, k, 1),
        random(device, M, 3, 4),
        random(device, N, 3, 4),
    )


@pytest.mark.parametrize("form", ["dense", "other places"])
def test_a_sparse_result_takes_any_gradient(device, form):
    mask = torch.rand(M, N, device=device) < 0.2
    a, b = random(device, M, 5), random(device, N, 5)
    outer = torch.randn(M, N, device=device).double() * (torch.rand(M, N, device=device) < 0.5)
    given = outer if form == "dense" else outer.to_sparse()
    (by_a,) = torch.autograd.grad(sddmm(mask.to_sparse(), a, b), a, given)
    assert_close(by_a, (outer * mask) @ b)


def test_the_gradient_by_a_huge_sparse_result_stays_sparse(device):
    size = 1_000_000
    edges = torch.tensor([[0, size - 1], [5, 7]], device=device)
    S = torch.sparse_coo_tensor(edges, torch.ones_like(edges[0]), (size, size)).to_sparse_csr()
    x = torch.ones(size, 1, device=device, requires_grad=True)
    sddmm(S, x, x).values().sum().backward()
    assert x.grad.nonzero()[:, 0].tolist() == [0, 5, 7, size - 1]


def test_a_plan_is_shared_until_its_indices_change(device, monkeypatch):
    core, plans = convoy._runtime.core(), []
    make = core.Plan
    monkeypatch.setattr(core, "Plan", lambda *x: plans.append(None) or make(*x))
    S, x = torch.eye(3, device=device).to_sparse_csr(), random(device, 3, 2).float()
    for _ in range(2):
        spmm(softmax(sddmm(S, x, x)), x).sum().backward(retain_graph=True)
    assert len(plans) == 1
    S.col_indices().data.copy_(torch.tensor([2, 1, 0]))
    assert_close(spmm(S, x), x.flip(0))
    assert len(plans) == 2


def test_a_plan_lives_as_long_as_it_is_needed(device):
    plans = convoy.torch._pattern._plans
    gc.collect()
    before = len(plans)
    edges, b = random_edges(device), random(device, N, 3)
    expected = edges[1].bincount(minlength=N)[:, None].expand(N, 3).double()
    total = spmm(Pattern(edges, (M, N)), b).sum()
    edges.zero_()
    assert len(plans) == before + 1
    total.backward()
    assert_close(b.grad, expected)
    assert len(plans) == before


def test_a_pattern_outlives_the_runtime_and_can_be_copied(device):
    S, b = Pattern(random_edges(device), (M, N), planning="none"), random(device, N, 3)
    expected = spmm(S, b)
    convoy.stop()
    for each in (S, copy.deepcopy(S), pickle.loads(pickle.dumps(S))):
        assert_close(spmm(each, b), expected)


def test_calls_follow_the_current_stream(device):
    """On the CPU there is none, and this is one more product."""
    edges, given = random_edges(device), random(device, N, 8).detach()
    S, b = Pattern(edges, (M, N)), torch.zeros_like(given)
    expected = plain_spmm(edges, M, given.new_ones(900), given)
    spmm(S, b)
    module = getattr(torch, device.type)
    module.synchronize()
    with module.stream(module.Stream()):
        if device.type == "cuda":
            torch.cuda._sleep(200_000_000)
        b.copy_(given)
        result = spmm(S, b)
    assert_close(result, expected)


def ones(*shape, **options):
    return torch.ones(shape, **options)


REFUSALS = [
    (lambda S: sddmm(S, ones(5, 2), ones(3, 2)), ValueError, r"a's .*\(5, 2\).*S's is \(4, 3\)"),
    (lambda S: sddmm(S, ones(4, 2), ones(3, 6)), ValueError, r"a is \(4, 2\).*b is \(3, 6\)"),
    (lambda S: sddmm(S, ones(4), ones(3)), ValueError, r"\(4,\).*2 axes"),
    (lambda S: sddmm(S, ones(4, 2), ones(3, 2).double()), TypeError, "a .*float32.*b .*float64"),
    (lambda S: sddmm(S, ones(4, 2), ones(3, 2, device="meta")), ValueError, "a .*cpu.*b .*meta"),
    (lambda S: sddmm(S, ones(4, 2), ones(3, 2), dtype=torch.half), TypeError, "16.*a .*float32"),
    (lambda S: spmm(S, ones(3, 2), transpose=True), ValueError, r"\(3, 2\).*\(4, 3\).*S's rows"),
    (lambda S: spmm(S, ones(3, 2), ones(5)), ValueError, r"\(5,\).*S has 2 entries"),
    (lambda S: spmm(S, ones(3, 4, 1), ones(2, 5)), ValueError, r"\(2, 5\).*\(3, 4, 1\).*heads"),
    (lambda S: spmm(S, ones(3, 2), ones(2).half()), TypeError, "values .*16.*b .*float32"),
    (lambda S: spmm(S, ones(3, 2), ones(2, device="meta")), ValueError, "values .*meta.*b .*cpu"),
    (lambda S: spmm(S, ones(3, 2).long()), TypeError, "b is torch.int64"),
    (lambda S: spmm(S, ones(3, 2).numpy()), TypeError, "b .*ndarray"),
    (lambda S: spmm(S.edges(), ones(3, 2)), TypeError, r"Pattern\(edges, shape\)"),
    (lambda S: spmm(ones(2, 2).to_sparse(), ones(2, 2).double()), TypeError, "S .*32.*b .*64"),
    (lambda S: spmm(ones(2, 2, 2).to_sparse(), ones(2, 2)), ValueError, "two sparse axes"),
    (lambda S: spmm(ones(2, 2).to_sparse_bsr(1), ones(2, 2)), TypeError, "sparse_bsr"),
    (lambda S: softmax(S), TypeError, "scores must be"),
    (lambda S: attention(S, ones(4, 2), ones(3, 2), ones(4, 2)), ValueError, r"v's .*\(4, 3\)"),
    (lambda S: attention(S, ones(4, 2), ones(3, 2), ones(3, 2, 2)), ValueError, "q .*v .*heads"),
    (lambda S: Pattern(S.edges(), (3, 3)), ValueError, r"row 3.*\(3, 3\)"),
    (lambda S: Pattern(-S.edges(), (4, 3)), ValueError, "row -3"),
    (lambda S: Pattern(S.edges() + 2**32, (4, 3)), ValueError, "row 4294967296"),
    (lambda S: Pattern(S.edges(), (4, 2**31)), ValueError, r"under 2\^31"),
    (lambda S: Pattern(S.edges()), TypeError, "needs a shape"),
    (lambda S: Pattern(S.edges().float(), (4, 3)), TypeError, "float32"),
    (lambda S: Pattern(ones(5, 2).long(), (4, 3)), ValueError, r"\(2, entries\), not \(5, 2\)"),
    (lambda S: Pattern(ones(2, 2).to_sparse(), (4, 3)), ValueError, r"\(4, 3\).*\(2, 2\)"),
]


@pytest.mark.parametrize(("call", "error", "message"), REFUSALS)
def test_what_does_not_fit_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(Pattern(torch.tensor([[0, 3], [2, 1]]), (4, 3)))
