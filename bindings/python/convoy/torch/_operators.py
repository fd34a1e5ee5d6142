"""The operators on a pattern's places. Each gradient is made of operators, so it has one too."""

from typing import Any

import torch
from torch import Tensor

from convoy.torch._library import define, dense, entries, stream_of
from convoy.torch._pattern import HEADER, plan_of


def _new_entries(places: Tensor, like: Tensor, dtype: torch.dtype) -> Tensor:
    return like.new_empty((places.shape[1] - HEADER, *like.shape[1:-1]), dtype=dtype)


def _new_sampled(places: Tensor, a: Tensor, b: Tensor, alpha: float, dtype: torch.dtype) -> Tensor:
    return _new_entries(places, a, dtype)


def _sample(places: Tensor, a: Tensor, b: Tensor, alpha: float, dtype: torch.dtype) -> Tensor:
    p = _new_entries(places, a, dtype)
    if p.numel() > 0:
        plan_of(places).sample(stream_of(p), dense(a), dense(b), entries(p), alpha)
    return p


def _save_sample(ctx: Any, inputs: Any, output: Tensor) -> None:
    places, a, b, ctx.alpha, _ = inputs
    ctx.save_for_backward(places, a, b)


def _sample_backward(ctx: Any, by_p: Tensor) -> tuple[Any, ...]:
    places, a, b = ctx.saved_tensors
    _, needs_a, needs_b, *_ = ctx.needs_input_grad
    by_a = spmm(places, by_p, b, a.shape[0], False, ctx.alpha) if needs_a else None
    by_b = spmm(places, by_p, a, b.shape[0], True, ctx.alpha) if needs_b else None
    return None, by_a, by_b, None, None


sddmm = define(
    "sddmm(Tensor places, Tensor a, Tensor b, float alpha, ScalarType dtype) -> Tensor",
    _sample,
    _new_sampled,
    _save_sample,
    _sample_backward,
)


def _new_product(places: Tensor, values: Tensor | None, b: Tensor, rows: int, *_: Any) -> Tensor:
    return b.new_empty((rows, *b.shape[1:]))


def _multiply(
    places: Tensor, values: Tensor | None, b: Tensor, rows: int, transpose: bool, alpha: float
) -> Tensor:
    c = _new_product(places, values, b, rows)
    if c.numel() > 0:
        arrays = entries(values), dense(b), dense(c)
        plan_of(places).multiply(stream_of(c), *arrays, transpose, alpha)
    return c


def _save_multiply(ctx: Any, inputs: Any, output: Tensor) -> None:
    places, values, b, _, ctx.transpose, ctx.alpha = inputs
    ctx.rows_of_b = b.shape[0]
    ctx.save_for_backward(places, values, b if ctx.needs_input_grad[1] else None)


def _multiply_backward(ctx: Any, by_c: Tensor) -> tuple[Any, ...]:
    places, values, b = ctx.saved_tensors
    by_values = by_b = None
    if ctx.needs_input_grad[1]:
        left, right = (b, by_c) if ctx.transpose else (by_c, b)
        if values.dim() == 1:  # They served all heads.
            left, right = left.flatten(1), right.flatten(1)
        by_values = sddmm(places, left, right, ctx.alpha, values.dtype)
    if ctx.needs_input_grad[2]:
        by_b = spmm(places, values, by_c, ctx.rows_of_b, not ctx.transpose, ctx.alpha)
    return None, by_values, by_b, None, None, None


spmm = define(
    "spmm(Tensor places, Tensor? values, Tensor b, SymInt rows, bool transpose, float alpha)"
    " -> Tensor",
    _multiply,
    _new_product,
    _save_multiply,
    _multiply_backward,
)


def _new_like_first(places: Tensor, first: Tensor, *_: Any) -> Tensor:
    return first.new_empty(first.shape)


def _softmax(places: Tensor, scores: Tensor, scale: float) -> Tensor:
    weights = _new_like_first(places, scores)
    if weights.numel() > 0:
        plan_of(places).softmax(stream_of(weights), entries(scores), entries(weights), scale)
    return weights


def _save_softmax(ctx: Any, inputs: Any, output: Tensor) -> None:
    places, _, ctx.scale = inputs
    ctx.save_for_backward(places, output)


def _softmax_backward(ctx: Any, by_weights: Tensor) -> tuple[Any, ...]:
    return None, _softmax_gradient(*ctx.saved_tensors, by_weights, ctx.scale), None


softmax = define(
    "softmax(Tensor places, Tensor scores, float scale) -> Tensor",
    _softmax,
    _new_like_first,
    _save_softmax,
    _softmax_backward,
)


def _by_scores(places: Tensor, weights: Tensor, by_weights: Tensor, scale: float) -> Tensor:
    by_scores = _new_like_first(places, weights)
    if by_scores.numel() > 0:
        arrays = map(entries, (weights, by_weights, by_scores))
        plan_of(places).softmax_gradient(stream_of(by_scores), *arrays, scale)
    return by_scores


def _save_by_scores(ctx: Any, inputs: Any, output: Tensor) -> None:
    *tensors, ctx.scale = inputs
    ctx.save_for_backward(*tensors)


def _by_scores_backward(ctx: Any, outer: Tensor) -> tuple[Any, ...]:
    """Of scale·w·(g - Σw·g), where the sum is over a row."""
    places, w, g = ctx.saved_tensors
    row_of = places[0, HEADER:].to(w.device)

    def row_sums(terms: Tensor) -> Tensor:
        zeros = terms.new_zeros((int(places[0, 0]), *terms.shape[1:]))
        return zeros.index_add(0, row_of, terms)[row_of]

    by_w = ctx.scale * (outer * (g - row_sums(w * g)) - g * row_sums(w * outer))
    return None, by_w, _softmax_gradient(places, w, outer, ctx.scale), None


_softmax_gradient = define(
    "softmax_gradient(Tensor places, Tensor weights, Tensor by_weights, float scale) -> Tensor",
    _by_scores,
    _new_like_first,
    _save_by_scores,
    _by_scores_backward,
)


def _new_attention(
    places: Tensor, q: Tensor, k: Tensor, v: Tensor, scale: float, keeps_weights: bool
) -> tuple[Tensor, Tensor]:
    dtype = torch.float64 if q.dtype == torch.float64 else torch.float32
    weights = _new_entries(places, q, dtype) if keeps_weights else q.new_empty(0)
    return v.new_empty((q.shape[0], *v.shape[1:])), weights


def _attend(
    places: Tensor, q: Tensor, k: Tensor, v: Tensor, scale: float, keeps_weights: bool
) -> tuple[Tensor, Tensor]:
    output, weights = _new_attention(places, q, k, v, scale, keeps_weights)
    if output.numel() + weights.numel() > 0:
        arrays = *map(dense, (q, k, v, output)), entries(weights if keeps_weights else None)
        plan_of(places).attention(stream_of(output), *arrays, scale)
    return output, weights


def _save_attention(ctx: Any, inputs: Any, output: tuple[Tensor, Tensor]) -> None:
    *tensors, ctx.scale, _ = inputs
    ctx.save_for_backward(*tensors, output[1])
    ctx.set_materialize_grads(False)


def _attention_backward(
    ctx: Any, by_output: Tensor | None, by_weights: Tensor | None
) -> tuple[Any, ...]:
    places, q, k, v, weights = ctx.saved_tensors
    if by_output is None:
        by_output = v.new_zeros((q.shape[0], *v.shape[1:]))
    if by_weights is None and not torch.is_grad_enabled():
        by_inputs = _attention_gradient(places, q, k, v, weights, by_output, ctx.scale)
        return None, *by_inputs, None, None
    # For higher derivatives, the same in steps.
    through_output = sddmm(places, by_output, v, 1.0, weights.dtype)
    by_weights = through_output if by_weights is None else by_weights + through_output
    by_scores = _softmax_gradient(places, weights, by_weights, ctx.scale)
    by_q = spmm(places, by_scores, k, q.shape[0], False, 1.0)
    by_k = spmm(places, by_scores, q, k.shape[0], True, 1.0)
    by_v = spmm(places, weights, by_output, v.shape[0], True, 1.0)
    return None, by_q, by_k, by_v, None, None


attention = define(
    "attention(Tensor places, Tensor q, Tensor k, Tensor v, float scale, bool keeps_weights)"
    " -> (Tensor, Tensor)",
    _attend,
    _new_attention,
    _save_attention,
    _attention_backward,
)


def _new_gradients(places: Tensor, q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return tuple(each.new_empty(each.shape) for each in (q, k, v))


def _by_inputs(
    places: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    weights: Tensor,
    by_output: Tensor,
    scale: float,
) -> tuple[Tensor, ...]:
    results = _new_gradients(places, q, k, v)
    if any(each.numel() > 0 for each in results):
        arrays = *map(dense, (q, k, v)), entries(weights), *map(dense, (by_output, *results))
        plan_of(places).attention_gradient(stream_of(q), *arrays, scale)
    return results


_attention_gradient = define(
    "attention_gradient(Tensor places, Tensor q, Tensor k, Tensor v, Tensor weights,"
    " Tensor by_output, float scale) -> (Tensor, Tensor, Tensor)",
    _by_inputs,
    _new_gradients,
)
