"""Uni-Mol's attention on packed sequences. Its pair scores accumulate from layer to layer."""

from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from ..neural.training_config import Batch

HEAD_WIDTH = 8


class Attention(Protocol):
    def __call__(self, qkv: Tensor, dropout_rate: float) -> Tensor:
        """Add this layer's QKᵀ/√8 to the scores, and return the attention output."""

    def get_scores(self) -> Tensor:
        """Return the accumulated scores, heads × pair slots."""


def create_attention(scores: Tensor, batch: Batch, fused: bool) -> Attention:
    if fused:
        from .triton_attention import FusedAttention

        return FusedAttention(scores, batch)
    return BucketedAttention(scores, batch)


class BucketedAttention:
    """Attention in plain PyTorch, with one dense block for each sequence width."""

    def __init__(self, scores: Tensor, batch: Batch) -> None:
        widths, counts = (
            tensor.tolist() for tensor in batch["widths"].unique_consecutive(return_counts=True)
        )
        self.head_count, self.widths = len(scores), widths
        self.token_counts = [count * width for count, width in zip(counts, widths, strict=True)]
        pair_counts = [
            token_count * width for token_count, width in zip(self.token_counts, widths, strict=True)
        ]
        *blocks, self.padding_scores = scores.split([*pair_counts, scores.shape[1] - sum(pair_counts)], dim=1)
        self.blocks = [block.reshape(-1, width, width) for block, width in zip(blocks, widths, strict=True)]

    def __call__(self, qkv: Tensor, dropout_rate: float) -> Tensor:
        *buckets, padding = qkv.split([*self.token_counts, len(qkv) - sum(self.token_counts)])
        outputs = []
        for index, (bucket, width) in enumerate(zip(buckets, self.widths, strict=True)):
            by_head = bucket.view(len(bucket), 3, self.head_count, HEAD_WIDTH).permute(1, 2, 0, 3)
            q, k, v = by_head.reshape(3, -1, width, HEAD_WIDTH)
            self.blocks[index] = torch.baddbmm(self.blocks[index], q, k.mT, alpha=HEAD_WIDTH**-0.5)
            attended = apply_dropout(self.blocks[index].softmax(-1), dropout_rate) @ v
            outputs.append(attended.view(self.head_count, len(bucket), HEAD_WIDTH).transpose(0, 1))
        return torch.cat([*outputs, qkv.new_zeros(len(padding), self.head_count, HEAD_WIDTH)]).flatten(1)

    def get_scores(self) -> Tensor:
        return torch.cat(
            [*(block.view(self.head_count, -1) for block in self.blocks), self.padding_scores], dim=1
        )


def apply_dropout(values: Tensor, dropout_rate: float) -> Tensor:
    """Return `values` after dropout, using 16-bit random numbers on a CPU.

    There, PyTorch's own dropout spends longer on its mask than a layer does on any other operation.
    """
    if not dropout_rate or values.is_cuda:
        return F.dropout(values, dropout_rate)
    random_values = (
        torch.empty(values.numel() // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    )
    keep_mask = random_values.view(values.shape) >= round(dropout_rate * 2**16) - 2**15
    return values * keep_mask.view(torch.uint8).to(values.dtype).div_(1 - dropout_rate)
