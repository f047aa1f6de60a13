"""GraphCCS's per-channel softmax aggregation of incoming messages, with an explicit backward pass.

Autograd would retain several edges × width tensors for each of 40 layers, and scatter their gradients. Every
edge has a reverse edge of the same kind, so this backward pass gathers instead, and retains only atoms ×
width tensors: about half the memory, in about the same time on a CPU. On a GPU, each pass compiles to about
one kernel.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class EdgeTensors(NamedTuple):
    neighbours: Tensor  # slots × atoms
    kinds: Tensor  # slots × atoms, rows of `embeddings`
    features: Tensor  # 18 × (slots · atoms)
    embeddings: Tensor  # kinds × width, detached; a large negative value for an empty slot


def aggregate_softmax(states: Tensor, edge_weight: Tensor, edges: EdgeTensors) -> Tensor:
    """Return Σ softmax(m)·m over each atom's messages m = neighbour state + edge embedding.

    `edge_weight` is the weight that produced `edges.embeddings`, and receives their gradient.
    """
    return _SoftmaxAggregate.apply(states, edge_weight, *edges)


class _SoftmaxAggregate(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        edge_weight: Tensor,
        neighbours: Tensor,
        kinds: Tensor,
        features: Tensor,
        embeddings: Tensor,
    ) -> Tensor:
        messages = [
            states.index_select(0, neighbours[slot]) + embeddings.index_select(0, kinds[slot])
            for slot in range(len(neighbours))
        ]
        max_message = messages[0]
        for message in messages[1:]:
            max_message = torch.maximum(max_message, message)
        weight_sum, weighted_sum = torch.zeros_like(states), torch.zeros_like(states)
        for message in messages:
            weight = _compute_clamped_exp(message - max_message)
            weight_sum += weight
            weighted_sum += weight * message
        pooled = weighted_sum / weight_sum
        ctx.save_for_backward(
            states, pooled, max_message + weight_sum.log(), neighbours, kinds, features, embeddings
        )
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        states, pooled, log_weight_sum, neighbours, kinds, features, embeddings = ctx.saved_tensors
        message_gradients = []  # for each slot, the gradient of the message that each atom sent
        for slot in range(len(neighbours)):
            receiver = neighbours[slot]
            message = states + embeddings.index_select(0, kinds[slot])
            weight = _compute_clamped_exp(message - log_weight_sum.index_select(0, receiver))
            derivative = weight * (1 + message - pooled.index_select(0, receiver))
            message_gradients.append(derivative * gradient.index_select(0, receiver))
        feature_gradient = features @ torch.cat(
            [slot_gradient.to(features.dtype) for slot_gradient in message_gradients]
        )
        return (
            sum(message_gradients[1:], message_gradients[0]),
            feature_gradient.T.to(states.dtype),
            None,
            None,
            None,
            None,
        )


def _compute_clamped_exp(exponent: Tensor) -> Tensor:
    """Return exp without underflow, which occurs in every empty slot and is many times slower on a CPU."""
    return exponent.clamp(min=-40).exp()
