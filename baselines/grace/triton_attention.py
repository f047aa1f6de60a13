"""Uni-Mol's attention as two Triton kernels, which handle any mix of sequence lengths in one launch.

Fused attention with a constant bias would compute a different function, so each layer reads the accumulated
scores and writes the updated ones. No other tensor of that size is stored: the dropout mask is a hash of the
pair slot.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..neural.training_config import Batch
from ..neural.triton_dropout import compute_dropout_scale

_BLOCK_SIZE = 32
_PROGRAM_COUNT = 4  # programs that share the blocks of one sequence and head
_SCALE = tl.constexpr(8**-0.5)


class FusedAttention:
    """Attention through the Triton kernels."""

    def __init__(self, scores: Tensor, batch: Batch) -> None:
        self.scores = scores.contiguous()
        self.layout = tuple(batch[name] for name in ("starts", "widths", "pair_starts"))

    def __call__(self, qkv: Tensor, dropout_rate: float) -> Tensor:
        attended, self.scores = _AttentionFunction.apply(
            qkv.contiguous(), self.scores, self.layout, dropout_rate
        )
        return attended

    def get_scores(self) -> Tensor:
        return self.scores


class _AttentionFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, qkv: Tensor, scores_in: Tensor, layout: tuple, rate: float
    ) -> tuple[Tensor, Tensor]:
        heads, slot_count = scores_in.shape
        scores_out, out = torch.zeros_like(scores_in), qkv.new_zeros(len(qkv), qkv.shape[1] // 3)
        log_sums = qkv.new_empty(heads, len(qkv), dtype=torch.float32)
        seed = torch.randint(2**31 - 1 if rate else 1, (1,), dtype=torch.int32, device=qkv.device)
        ctx.grid = (len(layout[0]), heads, _PROGRAM_COUNT)
        ctx.kernel_arguments = (*layout, seed, float(rate), len(qkv), slot_count, heads, _BLOCK_SIZE)
        with torch.cuda.device_of(qkv):
            _forward[ctx.grid](qkv, scores_in, scores_out, out, log_sums, *ctx.kernel_arguments, num_warps=2)
        ctx.save_for_backward(qkv, scores_out, out, log_sums)
        return out, scores_out

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        qkv, scores_out, out, log_sums = ctx.saved_tensors
        d_out, d_scores_out = (gradient.contiguous() for gradient in gradients)
        d_qkv, d_scores_in = torch.zeros_like(qkv, dtype=torch.float32), torch.zeros_like(scores_out)
        tensors = (qkv, scores_out, out, log_sums, d_out, d_scores_out, d_qkv, d_scores_in)
        with torch.cuda.device_of(qkv):
            _backward[ctx.grid](*tensors, *ctx.kernel_arguments, num_warps=2)
        return d_qkv.to(qkv.dtype), d_scores_in, None, None


@triton.jit
def _locate_sequence(starts, widths, pair_starts, slot_count):  # type: ignore[no-untyped-def]
    """Return this program's first token index, sequence width and first score offset."""
    sequence = tl.program_id(0)
    width = tl.load(widths + sequence).to(tl.int32) // 8 * 8  # tells the compiler that rows are aligned
    first_score = tl.program_id(1).to(tl.int64) * slot_count + tl.load(pair_starts + sequence) // 64 * 64
    return tl.load(starts + sequence), width, first_score


@triton.jit
def _locate_channels(start, rows, width, STRIDE: tl.constexpr):  # type: ignore[no-untyped-def]
    """Return the offsets and mask of one head's 8 channels, padded to the 16 that `tl.dot` requires."""
    channels = tl.arange(0, 16)[None, :]
    offsets = (start + rows[:, None]) * STRIDE + tl.program_id(1) * 8 + channels
    return offsets, (rows[:, None] < width) & (channels < 8)


@triton.jit
def _compute_dot(left, right):  # type: ignore[no-untyped-def]
    return tl.dot(left.to(right.dtype), right, input_precision="ieee")


@triton.jit(do_not_specialize=["token_count"])
def _forward(  # type: ignore[no-untyped-def]
    qkv, scores_in, scores_out, out, log_sums,
    starts, widths, pair_starts, seeds, rate, token_count, slot_count,
    HEADS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    start, width, first_score = _locate_sequence(starts, widths, pair_starts, slot_count)
    seed = tl.load(seeds)
    for row in range(tl.program_id(2) * BLOCK, width, tl.num_programs(2) * BLOCK):
        rows = row + tl.arange(0, BLOCK)
        q_offsets, q_mask = _locate_channels(start, rows, width, 24 * HEADS)
        q = tl.load(qkv + q_offsets, q_mask, 0.0)
        row_max, row_sum = tl.full([BLOCK], -1e30, tl.float32), tl.zeros([BLOCK], tl.float32)
        attended = tl.zeros([BLOCK, 16], tl.float32)
        for column in range(0, width, BLOCK):
            columns = column + tl.arange(0, BLOCK)
            k_offsets, k_mask = _locate_channels(start, columns, width, 24 * HEADS)
            k = tl.load(qkv + 8 * HEADS + k_offsets, k_mask, 0.0)
            v = tl.load(qkv + 16 * HEADS + k_offsets, k_mask, 0.0)
            score_offsets = first_score + (rows[:, None] * width + columns[None, :])
            mask = (rows[:, None] < width) & (columns[None, :] < width)
            scores = (
                tl.load(scores_in + score_offsets, mask, float("-inf"))
                + _compute_dot(q, tl.trans(k)) * _SCALE
            )
            stored = scores.to(scores_out.dtype.element_ty)
            tl.store(scores_out + score_offsets, stored, mask)
            scores = stored.to(tl.float32)  # rounded as the backward pass will read them
            new_row_max = tl.maximum(row_max, tl.max(scores, 1))
            weights, rescale = tl.exp(scores - new_row_max[:, None]), tl.exp(row_max - new_row_max)
            dropout_scale = compute_dropout_scale(score_offsets, seed, rate)
            attended = attended * rescale[:, None] + _compute_dot(weights * dropout_scale, v)
            row_max, row_sum = new_row_max, row_sum * rescale + tl.sum(weights, 1)
        row_sum = tl.where(rows < width, row_sum, 1.0)
        out_offsets, _ = _locate_channels(start, rows, width, 8 * HEADS)
        tl.store(out + out_offsets, attended / row_sum[:, None], q_mask)
        tl.store(
            log_sums + tl.program_id(1) * token_count + start + rows, row_max + tl.log(row_sum), rows < width
        )


@triton.jit(do_not_specialize=["token_count"])
def _backward(  # type: ignore[no-untyped-def]
    qkv, scores_out, out, log_sums, d_out, d_scores_out, d_qkv, d_scores_in,
    starts, widths, pair_starts, seeds, rate, token_count, slot_count,
    HEADS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    start, width, first_score = _locate_sequence(starts, widths, pair_starts, slot_count)
    seed = tl.load(seeds)
    for column in range(tl.program_id(2) * BLOCK, width, tl.num_programs(2) * BLOCK):
        columns = column + tl.arange(0, BLOCK)
        k_offsets, k_mask = _locate_channels(start, columns, width, 24 * HEADS)
        k = tl.load(qkv + 8 * HEADS + k_offsets, k_mask, 0.0)
        v = tl.load(qkv + 16 * HEADS + k_offsets, k_mask, 0.0)
        d_k, d_v = tl.zeros([BLOCK, 16], tl.float32), tl.zeros([BLOCK, 16], tl.float32)
        for row in range(0, width, BLOCK):
            rows = row + tl.arange(0, BLOCK)
            q_offsets, q_mask = _locate_channels(start, rows, width, 24 * HEADS)
            out_offsets, _ = _locate_channels(start, rows, width, 8 * HEADS)
            q, d_attended = tl.load(qkv + q_offsets, q_mask, 0.0), tl.load(d_out + out_offsets, q_mask, 0.0)
            delta = tl.sum(
                d_attended.to(tl.float32) * tl.load(out + out_offsets, q_mask, 0.0).to(tl.float32), 1
            )
            log_sum = tl.load(log_sums + tl.program_id(1) * token_count + start + rows, rows < width, 0.0)
            score_offsets = first_score + (rows[:, None] * width + columns[None, :])
            mask = (rows[:, None] < width) & (columns[None, :] < width)
            weights = tl.exp(
                tl.load(scores_out + score_offsets, mask, float("-inf")).to(tl.float32) - log_sum[:, None]
            )
            dropout_scale = compute_dropout_scale(score_offsets, seed, rate)
            d_scores = weights * (_compute_dot(d_attended, tl.trans(v)) * dropout_scale - delta[:, None])
            d_scores += tl.load(d_scores_out + score_offsets, mask, 0.0).to(tl.float32)
            tl.store(d_scores_in + score_offsets, d_scores, mask)
            d_v += _compute_dot(tl.trans(weights * dropout_scale), d_attended)
            d_k += _compute_dot(tl.trans(d_scores), q)
            tl.atomic_add(d_qkv + q_offsets, _compute_dot(d_scores, k) * _SCALE, q_mask, sem="relaxed")
        tl.store(d_qkv + 8 * HEADS + k_offsets, d_k * _SCALE, k_mask)
        tl.store(d_qkv + 16 * HEADS + k_offsets, d_v, k_mask)
