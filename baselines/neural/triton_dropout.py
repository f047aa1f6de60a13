"""Dropout inside a Triton kernel. The mask is a hash of the offset, so it needs no storage."""

import triton
import triton.language as tl


@triton.jit
def compute_dropout_scale(offsets, seed, rate):  # type: ignore[no-untyped-def]
    mixed = offsets.to(tl.uint32) + seed.to(tl.uint32)  # then MurmurHash3's finaliser
    mixed = (mixed ^ (mixed >> 16)) * 0x85EBCA6B
    mixed = (mixed ^ (mixed >> 13)) * 0xC2B2AE35
    return tl.where((mixed >> 8).to(tl.float32) >= rate * 16777216, 1 / (1 - rate), 0.0)
