"""The Triton kernels against plain PyTorch: on a GPU, or slowly on a CPU with TRITON_INTERPRET=1."""

import os

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("triton")
if not (torch.cuda.is_available() or os.environ.get("TRITON_INTERPRET")):
    pytest.skip("needs a CUDA device", allow_module_level=True)

from ccsbench_baselines.grace.attention import BucketedAttention
from ccsbench_baselines.grace.batching import PAD, ConformerDataset, get_pair_indices
from ccsbench_baselines.grace.triton_attention import FusedAttention

DEVICE, HEADS = "cuda" if torch.cuda.is_available() else "cpu", 2


def create_random_inputs(atoms):
    ones, total = np.ones(len(atoms), int), sum(atoms)
    arrays = {"atoms": np.array(atoms), "conformers": ones, "energies": ones}
    arrays |= {"tokens": np.full(total, 4), "coordinates": np.zeros((total, 3))}
    batch = ConformerDataset(arrays).pack(np.arange(len(atoms)), round_shapes=True)
    batch = {name: tensor.to(DEVICE) for name, tensor in batch.items()}
    torch.manual_seed(0)
    query, key = get_pair_indices(batch)
    scores = torch.randn(HEADS, len(key), device=DEVICE).masked_fill(batch["tokens"][key] == PAD, -torch.inf)
    qkv = torch.randn(2, len(batch["tokens"]), 24 * HEADS, device=DEVICE)
    return batch, scores, qkv, (batch["tokens"][query] != PAD) & (batch["tokens"][key] != PAD)


def run_two_layers(attention_class, batch, scores, qkv, is_token_pair, dropout_rate=0.0):
    """Return the outputs and gradients of a loss on both the attention output and the final scores."""
    scores, qkv = scores.clone().requires_grad_(), qkv.clone().requires_grad_()
    attention = attention_class(scores, batch)
    attended = torch.stack([attention(layer, dropout_rate) for layer in qkv])
    final = torch.where(is_token_pair, attention.get_scores(), 0)
    loss = attended.sin().sum() + final.sin().sum() / 100
    return loss, attended, final, *torch.autograd.grad(loss, (scores, qkv))


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_fused_attention_matches_bucketed_attention(dtype, tolerance):
    if dtype == torch.bfloat16 and DEVICE == "cpu":
        pytest.skip("the interpreter has no bfloat16")
    batch, scores, qkv, is_token_pair = create_random_inputs([40, 3, 133, 14])
    expected = run_two_layers(BucketedAttention, batch, scores, qkv, is_token_pair)
    actual = run_two_layers(FusedAttention, batch, scores.to(dtype), qkv.to(dtype), is_token_pair)
    for actual_tensor, expected_tensor in zip(actual[1:], expected[1:], strict=True):
        assert (actual_tensor - expected_tensor).norm() / expected_tensor.norm() < tolerance


def test_fused_attention_dropout_mean_and_gradient():
    batch, scores, qkv, is_token_pair = create_random_inputs([62])
    ones = torch.cat([qkv[0, :, : 16 * HEADS] * 0, torch.ones_like(qkv[0, :, : 8 * HEADS])], dim=1)
    attended = FusedAttention(scores * 0, batch)(ones, 0.25)[:64]
    assert attended.mean().item() == pytest.approx(1, abs=0.02)
    assert attended.std().item() == pytest.approx((0.25 / 0.75 / 64) ** 0.5, rel=0.25)

    def run(values):
        torch.manual_seed(1)
        return run_two_layers(FusedAttention, batch, scores, values, is_token_pair, dropout_rate=0.25)

    gradient = run(qkv)[-1]
    step = 0.05 * gradient / gradient.norm()
    slope = (run(qkv + step)[0] - run(qkv - step)[0]) / 0.1
    assert slope.item() == pytest.approx(gradient.norm().item(), rel=0.01)
