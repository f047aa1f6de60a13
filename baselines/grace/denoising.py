"""Uni-Mol's objectives: recover masked atom types, and coordinates from noisy ones.

Those objectives do not train CLS, which is all that GRACE reads, so CLS also predicts size and composition.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..neural.training_config import Batch
from .attention import HEAD_WIDTH
from .batching import MASK, SYMBOLS, UNK
from .encoder import EncoderOutput, TwoLayerMLP

MASKED_FRACTION = 0.15
NOISE_AMPLITUDE = 1.0  # Å, uniform on each axis
_DISTANCE_MEAN, _DISTANCE_STD = 6.3, 3.4  # Å, in drug-like molecules
_POSITION_WEIGHT, _DISTANCE_WEIGHT, _SUMMARY_WEIGHT = 5, 10, 5
_COMMON_ELEMENTS = np.array([SYMBOLS.index(symbol) for symbol in ("C", "N", "O", "S", "P", "F", "Cl")])


def corrupt_batch(batch: Batch, rng: np.random.Generator) -> Batch:
    """Return `batch` with 15% of its atoms corrupted, and the targets of the pretraining losses.

    Of those atoms, 90% are masked, 5% become a random element and 5% are unchanged. All are displaced.
    """
    tokens, coordinates = batch["tokens"].numpy(), batch["coordinates"].numpy()
    random_values = np.where(tokens >= UNK, rng.random(len(tokens)) / MASKED_FRACTION, np.inf)
    input_tokens = np.select(
        [random_values < 0.9, random_values < 0.95], [MASK, rng.integers(UNK + 1, MASK, len(tokens))], tokens
    )
    noise = (
        rng.uniform(-NOISE_AMPLITUDE, NOISE_AMPLITUDE, coordinates.shape).astype(np.float32)
        * (random_values < 1)[:, None]
    )
    return batch | {
        "tokens": torch.from_numpy(input_tokens),
        "coordinates": torch.from_numpy(coordinates + noise),
        "true_tokens": batch["tokens"],
        "true_coordinates": batch["coordinates"],
        "is_masked": torch.from_numpy(random_values < 1),
        "summary": torch.from_numpy(_compute_summary_targets(tokens, coordinates, batch["starts"].numpy())),
    }


def _compute_summary_targets(tokens: np.ndarray, coordinates: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return each sequence's log atom count, radius of gyration and counts of the common elements."""
    is_atom, is_common_element = tokens[:, None] >= UNK, tokens[:, None] == _COMMON_ELEMENTS
    squared_radii = (coordinates**2).sum(axis=1, keepdims=True)
    sums = np.add.reduceat(np.hstack([is_atom, squared_radii, is_common_element]), starts)
    sums[:, 1] = np.sqrt(sums[:, 1] / sums[:, 0].clip(min=1))
    return np.log1p(sums)


class DenoisingHeads(nn.Module):
    """The four heads of the denoising objective. `forward` returns the loss."""

    def __init__(self, width: int) -> None:
        super().__init__()
        head_count = width // HEAD_WIDTH
        self.element = TwoLayerMLP(width, len(SYMBOLS))
        self.push, self.distance = TwoLayerMLP(head_count, 1), TwoLayerMLP(head_count, 1)
        self.summary = TwoLayerMLP(width, 2 + len(_COMMON_ELEMENTS))

    def forward(self, encoded: EncoderOutput, batch: Batch) -> Tensor:
        is_masked = batch["is_masked"]
        query, key, is_atom = encoded.query, encoded.key, batch["true_tokens"] >= UNK
        element_losses = F.cross_entropy(self.element(encoded.states), batch["true_tokens"], reduction="none")

        is_atom_pair = is_atom[query] & is_atom[key]
        final_scores = torch.where(is_atom_pair[:, None], encoded.attention.get_scores().T, 0)
        score_change = final_scores - torch.where(is_atom_pair[:, None], encoded.initial_scores.T, 0)
        # Each atom moves along the vectors to the others, so the update is rotation-equivariant.
        noisy_coordinates, true_coordinates = batch["coordinates"], batch["true_coordinates"]
        displacements = (noisy_coordinates[key] - noisy_coordinates[query]) * (
            self.push(score_change).float() * is_atom_pair[:, None]
        )
        neighbour_counts = (
            torch.zeros_like(noisy_coordinates[:, 0]).index_add_(0, query, is_atom_pair.float()).clamp(min=1)
        )
        denoised_coordinates = (
            noisy_coordinates
            + torch.zeros_like(noisy_coordinates).index_add(0, query, displacements)
            / neighbour_counts[:, None]
        )
        position_losses = F.smooth_l1_loss(denoised_coordinates, true_coordinates, reduction="none").mean(1)

        target_distances = (
            (true_coordinates[query] - true_coordinates[key]).norm(dim=1) - _DISTANCE_MEAN
        ) / _DISTANCE_STD
        distance_losses = F.smooth_l1_loss(
            self.distance(final_scores)[:, 0].float(), target_distances, reduction="none"
        )
        summary = self.summary(encoded.states.index_select(0, batch["starts"])).float()
        return (
            _compute_masked_mean(element_losses + _POSITION_WEIGHT * position_losses, is_masked)
            + _DISTANCE_WEIGHT * _compute_masked_mean(distance_losses, is_atom_pair & is_masked[query])
            + _SUMMARY_WEIGHT * F.l1_loss(summary, batch["summary"])
        )


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
