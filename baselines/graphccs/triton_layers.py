"""GraphCCS's stack of message-passing layers as four Triton kernels and three matrix products.

The backward pass recomputes each softmax from the layer's float32 input, and scatters the gradients of the
messages with atomic additions. Only the inputs and outputs of the matrix products have low precision.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional as F

from ..neural.graph_batching import EMPTY
from ..neural.triton_dropout import compute_dropout_scale

_EMPTY = tl.constexpr(EMPTY)
_PADDED_FEATURES = tl.constexpr(32)  # the edge features and a constant for their bias; tl.dot needs 2ⁿ
# Atoms, channels and warps of one program, by kernel.
BLOCKS = {"aggregate": (8, 64, 4), "aggregate_backward": (16, 64, 4), "update_backward": (64, 32, 4)}
_UPDATE_BLOCK = 1024


def apply_fused_layers(
    states: Tensor,
    neighbours: Tensor,
    kinds: Tensor,
    edge_features: Tensor,
    edge_embedding: torch.nn.Linear,
    weights: Tensor,
    biases: Tensor,
    scales: Tensor,
    dropout_rate: float,
) -> Tensor:
    """Return the atom states after every layer.

    `weights`, `biases` and `scales` are stacked by layer. The dtype of `weights` is that of the products.
    """
    padding = _PADDED_FEATURES.value - edge_features.shape[1] - 1
    features = F.pad(F.pad(edge_features, (0, 1), value=1.0), (0, padding))
    edge_weight = F.pad(torch.column_stack([edge_embedding.weight, edge_embedding.bias]), (0, padding)).T
    graph = neighbours.int(), kinds.int(), features
    with torch.cuda.device_of(states):
        return _FusedLayers.apply(states, edge_weight, weights, biases, scales, graph, dropout_rate)


def _get_launch_options(kernel: str, atom_count: int, width: int) -> tuple[tuple[int, int], dict[str, int]]:
    atoms, channels, warps = BLOCKS[kernel]
    grid = triton.cdiv(width, channels), triton.cdiv(atom_count, atoms)
    return grid, {"WIDTH": width, "ATOMS": atoms, "CHANNELS": channels, "num_warps": warps}


class _FusedLayers(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        first_states: Tensor,
        edge_weight: Tensor,
        weights: Tensor,
        biases: Tensor,
        scales: Tensor,
        graph: tuple[Tensor, Tensor, Tensor],
        dropout_rate: float,
    ) -> Tensor:
        neighbours, kinds, features = graph
        layer_count, (atom_count, width) = len(weights), first_states.shape
        embeddings = features @ edge_weight
        states = [first_states.contiguous()]
        pooled, updates = weights.new_empty(2, layer_count, atom_count, width)
        seeds = torch.randint(2**31 - 1 if dropout_rate else 1, (layer_count, 4), device=weights.device)
        grid, options = _get_launch_options("aggregate", atom_count, width)
        for layer in range(layer_count):
            _aggregate[grid](
                states[-1], embeddings, neighbours, kinds, pooled[layer], atom_count, len(kinds), **options
            )
            torch.mm(pooled[layer], weights[layer].T, out=updates[layer])
            states.append(torch.empty_like(states[-1]))
            _update[(triton.cdiv(atom_count * width, _UPDATE_BLOCK),)](
                states[-2], updates[layer], biases[layer], scales[layer], states[-1],
                seeds[layer], float(dropout_rate), atom_count, width, _UPDATE_BLOCK,
            )  # fmt: skip
        ctx.save_for_backward(weights, scales, embeddings, pooled, updates, *graph, *states[:-1])
        ctx.dropout_rate = dropout_rate
        return states[-1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, scales, embeddings, pooled, updates, neighbours, kinds, features, *states = ctx.saved_tensors
        atom_count, width = gradient.shape
        d_states = gradient.clone(memory_format=torch.contiguous_format)
        d_products, d_pooled = torch.empty_like(updates), torch.empty_like(updates[0])
        d_biases, d_scales = scales.new_zeros(2, *scales.shape)
        d_edge_weight = scales.new_zeros(len(weights), features.shape[1], width)
        features = features.to(weights.dtype)
        update_grid, update_options = _get_launch_options("update_backward", atom_count, width)
        grid, options = _get_launch_options("aggregate_backward", atom_count, width)
        for layer in reversed(range(len(weights))):
            _update_backward[update_grid](
                d_states, updates[layer], scales[layer], d_products[layer], d_biases[layer], d_scales[layer],
                1 / (1 - ctx.dropout_rate), atom_count, **update_options,
            )  # fmt: skip
            torch.mm(d_products[layer], weights[layer], out=d_pooled)
            _aggregate_backward[grid](
                states[layer], embeddings, neighbours, kinds, features, d_pooled, d_states,
                d_edge_weight[layer], atom_count, len(kinds), **options,
            )  # fmt: skip
        return d_states, d_edge_weight.sum(0), d_products.mT @ pooled, d_biases, d_scales, None, None


@triton.jit
def _locate_block(atom_count, WIDTH: tl.constexpr, ATOMS: tl.constexpr, CHANNELS: tl.constexpr):  # type: ignore[no-untyped-def]
    """Return this program's atoms and channels, and the offsets and the mask of their block."""
    atoms = tl.program_id(1) * ATOMS + tl.arange(0, ATOMS)
    channels = tl.program_id(0) * CHANNELS + tl.arange(0, CHANNELS)
    mask = (atoms[:, None] < atom_count) & (channels[None, :] < WIDTH)
    return atoms, channels, atoms[:, None] * WIDTH + channels[None, :], mask


@triton.jit
def _load_messages(  # type: ignore[no-untyped-def]
    states, embeddings, neighbours, kinds, slot, atoms, channels, atom_count, WIDTH: tl.constexpr
):
    """Return one slot's messages, the offsets of their senders, their edge kinds and their mask."""
    sender = tl.load(neighbours + slot * atom_count + atoms, atoms < atom_count, 0)
    kind = tl.load(kinds + slot * atom_count + atoms, atoms < atom_count, _EMPTY)
    mask = (kind[:, None] != _EMPTY) & (channels[None, :] < WIDTH)
    offsets = sender[:, None] * WIDTH + channels[None, :]
    edge = tl.load(embeddings + kind[:, None] * WIDTH + channels[None, :], mask, 0.0)
    return tl.load(states + offsets, mask, -1e30) + edge, offsets, kind, mask


@triton.jit
def _pool_messages(  # type: ignore[no-untyped-def]
    states, embeddings, neighbours, kinds, atoms, channels, atom_count,
    SLOTS: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    """Return Σ softmax(m)·m over the slots, the largest message, and the sum of the exponentials."""
    peak, _, _, _ = _load_messages(
        states, embeddings, neighbours, kinds, 0, atoms, channels, atom_count, WIDTH
    )
    total, weighted = tl.full(peak.shape, 1.0, tl.float32), peak
    for slot in tl.static_range(1, SLOTS):
        message, _, _, _ = _load_messages(
            states, embeddings, neighbours, kinds, slot, atoms, channels, atom_count, WIDTH
        )
        # Of the running sums and the new message, only the smaller needs an exponential.
        factor, is_peak = tl.exp(-tl.abs(message - peak)), message > peak
        total = tl.where(is_peak, total * factor + 1, total + factor)
        weighted = tl.where(is_peak, weighted * factor + message, weighted + factor * message)
        peak = tl.maximum(peak, message)
    return weighted / total, peak, total


@triton.jit(do_not_specialize=["atom_count"])
def _aggregate(  # type: ignore[no-untyped-def]
    states, embeddings, neighbours, kinds, pooled, atom_count,
    SLOTS: tl.constexpr, WIDTH: tl.constexpr, ATOMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    atoms, channels, offsets, mask = _locate_block(atom_count, WIDTH, ATOMS, CHANNELS)
    mean, _, _ = _pool_messages(
        states, embeddings, neighbours, kinds, atoms, channels, atom_count, SLOTS, WIDTH
    )
    tl.store(pooled + offsets, mean, mask)


@triton.jit(do_not_specialize=["atom_count"])
def _update(  # type: ignore[no-untyped-def]
    states, products, biases, scales, next_states, seed, rate, atom_count,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Write the next states, and replace `products` by dropout(ReLU(products + biases))."""
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask, channels = offsets < atom_count * WIDTH, offsets % WIDTH
    update = tl.maximum(tl.load(products + offsets, mask).to(tl.float32) + tl.load(biases + channels), 0.0)
    update *= compute_dropout_scale(offsets, tl.load(seed), rate)
    tl.store(products + offsets, update, mask)
    tl.store(
        next_states + offsets, tl.load(states + offsets, mask) + tl.load(scales + channels) * update, mask
    )


@triton.jit(do_not_specialize=["atom_count"])
def _update_backward(  # type: ignore[no-untyped-def]
    d_states, updates, scales, d_products, d_biases, d_scales, dropout_factor, atom_count,
    WIDTH: tl.constexpr, ATOMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    _, channels, offsets, mask = _locate_block(atom_count, WIDTH, ATOMS, CHANNELS)
    gradient, update = tl.load(d_states + offsets, mask, 0.0), tl.load(updates + offsets, mask, 0.0)
    scale = tl.load(scales + channels, channels < WIDTH, 0.0) * dropout_factor
    d_product = tl.where(update > 0, gradient * scale[None, :], 0.0)
    tl.store(d_products + offsets, d_product, mask)
    tl.atomic_add(d_biases + channels, tl.sum(d_product, 0), channels < WIDTH, sem="relaxed")
    tl.atomic_add(d_scales + channels, tl.sum(gradient * update, 0), channels < WIDTH, sem="relaxed")


@triton.jit(do_not_specialize=["atom_count"])
def _aggregate_backward(  # type: ignore[no-untyped-def]
    states, embeddings, neighbours, kinds, features, d_pooled, d_states, d_edge_weight, atom_count,
    SLOTS: tl.constexpr, WIDTH: tl.constexpr, ATOMS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    atoms, channels, offsets, mask = _locate_block(atom_count, WIDTH, ATOMS, CHANNELS)
    mean, peak, total = _pool_messages(
        states, embeddings, neighbours, kinds, atoms, channels, atom_count, SLOTS, WIDTH
    )
    gradient = tl.load(d_pooled + offsets, mask, 0.0).to(tl.float32) / total
    columns = tl.arange(0, _PADDED_FEATURES)
    by_feature = tl.zeros([_PADDED_FEATURES, CHANNELS], tl.float32)
    for slot in tl.static_range(SLOTS):
        message, senders, kind, is_edge = _load_messages(
            states, embeddings, neighbours, kinds, slot, atoms, channels, atom_count, WIDTH
        )
        d_message = tl.where(is_edge, gradient * tl.exp(message - peak) * (1 + message - mean), 0.0)
        tl.atomic_add(d_states + senders, d_message, is_edge, sem="relaxed")
        feature = tl.load(features + kind[:, None] * _PADDED_FEATURES + columns[None, :])
        by_feature = tl.dot(
            tl.trans(feature), d_message.to(feature.dtype), by_feature, input_precision="ieee"
        )
    # Most features are absent from a block, and skipping their rows saves most of the atomic additions.
    is_present = tl.max(tl.abs(by_feature), 1) > 0
    tl.atomic_add(
        d_edge_weight + columns[:, None] * WIDTH + channels[None, :],
        by_feature,
        is_present[:, None] & (channels[None, :] < WIDTH),
        sem="relaxed",
    )
