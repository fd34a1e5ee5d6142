"""Trains a graph attention network twice, with convoy.torch and in plain PyTorch, and times both.

The graph is random. Its nodes have hidden classes, which most edges stay within, and which a node's
own noisy features say little about.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import convoy.torch
import torch
from torch import Tensor
from torch.nn import functional

CLASSES, FEATURES, HEADS, DEPTH = 8, 64, 4, 16

# From each node's features and its scores as a receiver and as a sender, all by head.
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


def with_convoy(
    graph: convoy.torch.Pattern, features: Tensor, receiver: Tensor, sender: Tensor
) -> Tensor:
    ones = torch.ones_like(receiver)  # (receiver, 1)·(1, sender) is their sum.
    left, right = torch.stack([receiver, ones], -1), torch.stack([ones, sender], -1)
    scores = convoy.torch.sddmm(graph, left, right)
    weights = convoy.torch.softmax(graph, functional.leaky_relu(scores, 0.2))
    return convoy.torch.spmm(graph, features, weights)


def in_plain_pytorch(edges: Tensor, features: Tensor, receiver: Tensor, sender: Tensor) -> Tensor:
    rows, columns = edges
    scores = receiver.index_select(0, rows) + sender.index_select(0, columns)
    scores = functional.leaky_relu(scores, 0.2)
    largest = torch.zeros_like(receiver).scatter_reduce(
        0, rows[:, None].expand_as(scores), scores.detach(), "amax", include_self=False
    )
    powers = (scores - largest.index_select(0, rows)).exp()
    weights = powers / torch.zeros_like(receiver).index_add(0, rows, powers).index_select(0, rows)
    messages = weights[..., None] * features.index_select(0, columns)
    return torch.zeros_like(features).index_add(0, rows, messages)


def random_graph(nodes: int, degree: int) -> tuple[Tensor, Tensor, Tensor]:
    """Edges in the order of their rows, features and classes. A few nodes send to very many."""
    classes = torch.arange(nodes) % CLASSES
    rows = torch.randint(nodes, (nodes * degree,)).sort().values
    is_within = torch.rand(len(rows)) < 0.4
    senders_class = torch.where(is_within, classes[rows], torch.randint_like(rows, CLASSES))
    columns = (nodes // CLASSES * torch.rand(len(rows)) ** 3).long() * CLASSES + senders_class
    features = torch.randn(nodes, FEATURES) + 0.2 * torch.randn(CLASSES, FEATURES)[classes]
    return torch.stack([rows, columns]), features, classes


def train(attend: Attend, features: Tensor, classes: Tensor, epochs: int) -> tuple[float, float]:
    """Two layers, from the same start each time. Gives the last loss, and an epoch's seconds."""
    torch.manual_seed(1)

    def parameter(*shape: int) -> Tensor:
        return (torch.randn(shape) / shape[0] ** 0.5).to(features.device).requires_grad_()

    layers = [
        (parameter(inputs, HEADS * depth), parameter(2, HEADS, depth))
        for inputs, depth in ((FEATURES, DEPTH), (HEADS * DEPTH, CLASSES))
    ]

    def apply(x: Tensor, weight: Tensor, scorers: Tensor) -> Tensor:
        projected = (x @ weight).unflatten(1, (HEADS, -1))
        return attend(projected, *torch.einsum("nhd,shd->snh", projected, scorers))

    optimizer = torch.optim.Adam([each for layer in layers for each in layer], lr=0.01)
    losses, seconds = [], []
    for _ in range(epochs):
        start = time.perf_counter()
        hidden = functional.elu(apply(features, *layers[0]).flatten(1))
        loss = functional.cross_entropy(apply(hidden, *layers[1]).mean(1), classes)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    assert losses[-1] < losses[0]
    return losses[-1], statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--degree", type=int, default=25)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    torch.manual_seed(0)
    nodes = options.nodes
    edges, features, classes = (x.to(options.device) for x in random_graph(nodes, options.degree))

    graph = convoy.torch.Pattern(edges, shape=(nodes, nodes))
    loss, seconds = train(partial(with_convoy, graph), features, classes, options.epochs)
    plain = train(partial(in_plain_pytorch, edges), features, classes, options.epochs)
    print(f"convoy.torch   loss {loss:.5f}, {1e3 * seconds:.1f} ms an epoch")
    print(f"plain PyTorch  loss {plain[0]:.5f}, {1e3 * plain[1]:.1f} ms an epoch")
    assert abs(loss - plain[0]) < 1e-3 * plain[0]
    print(f"the losses agree; the ratio of the times is {plain[1] / seconds:.2f}")


if __name__ == "__main__":
    main()
