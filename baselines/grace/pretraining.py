"""Pretraining of an encoder: CLS regresses molecular descriptors, atoms are denoised, or both."""

import dataclasses
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ccsbench.errors import InputError, InvalidArgumentError
from ccsbench.utils.checkpoints import get_checkpoint_directory
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_validation import validate_output_path
from ccsbench.utils.settings import parse_settings

from ..neural.arrays import read_arrays
from ..neural.checkpoint_io import write_tensors
from ..neural.devices import choose_device, use_seed
from ..neural.regression import compute_column_scales, standardise_columns
from ..neural.trainer import train_network
from ..neural.training_config import (
    Batch,
    ParameterGroup,
    TrainerSettings,
    TrainingSpec,
    create_cosine_schedule,
)
from .batching import ConformerDataset
from .checkpoints import CORPUS_HASHES_KEY
from .denoising import DenoisingHeads, corrupt_batch
from .encoder import EncoderSettings, UniMolEncoder
from .model import resolve_trainer_settings
from .settings import CPU_ENCODER_SETTINGS, SMALL_ENCODER_SETTINGS

CORPUS_KIND = "grace corpus"
SHAPE_TARGET_COUNT = 10  # the last columns of the targets
_MAX_Z_SCORE = 4
_HEAD_WIDTH = 256
_DESCRIPTOR_WEIGHT = 20  # relative to the denoising loss


@dataclass(frozen=True)
class PretrainingSettings(TrainerSettings, EncoderSettings):
    objective: Literal["descriptors", "denoising", "both"] = "descriptors"
    shape_weight: float = 3.0  # of a 3D shape descriptor, relative to a graph descriptor
    epochs: int = 30
    batch_size: int = 128
    clip_norm: float = 1.0
    rate: float = 3e-4
    warmup_share: float = 0.06
    weight_decay: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        self.validate_encoder_settings()


PRESETS: dict[str, dict[str, Any]] = {
    "small": {**SMALL_ENCODER_SETTINGS, "batch_size": 64, "epochs": 24, "rate": 3e-3},
    "cpu": {**CPU_ENCODER_SETTINGS, "batch_size": 32, "epochs": 16},
}


def pretrain_encoder(
    corpus_path: PathLike,
    output_path: PathLike,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Write an encoder for the setting `checkpoint`, and return its learning curve.

    An interrupted run resumes from its last checkpoint.
    """
    if Path(output_path).suffix != ".safetensors":
        raise InvalidArgumentError(f"The encoder's file name must end in .safetensors, got {output_path}.")
    validate_output_path(output_path, "an encoder", [".safetensors"], [corpus_path])
    Path(output_path).parent.mkdir(parents=True, exist_ok=True)
    resolved_settings = parse_settings(PretrainingSettings, PRESETS, preset, settings)
    arrays = read_arrays(corpus_path, CORPUS_KIND)[0]
    if "targets" not in arrays and resolved_settings.objective != "denoising":
        raise InputError(
            f"{corpus_path} has no descriptors. Write it again with `ccsbench grace corpus`, "
            "or set objective=denoising."
        )
    dataset = ConformerDataset(arrays, resolved_settings.hydrogens)
    targets = _standardise_targets(arrays.get("targets", np.empty((len(dataset.atoms), 0))))
    with use_seed(seed):
        network = GracePretrainingNetwork(resolved_settings, targets.shape[1])
    network.to(choose_device(resolved_settings.device))

    def collate(indices: np.ndarray, rng: np.random.Generator) -> Batch:
        batch = dataset.pack(indices, round_shapes=network.unimol.fused) | {"targets": targets[indices]}
        return batch if network.denoiser is None else corrupt_batch(batch, rng)

    schedule = create_cosine_schedule(
        resolved_settings.rate,
        resolved_settings.epochs,
        resolved_settings.warmup_share * resolved_settings.epochs,
    )
    spec = TrainingSpec(
        network,
        [ParameterGroup(list(network.parameters()), schedule, resolved_settings.weight_decay)],
        len(dataset.atoms),
        collate,
        network,
        epsilon=1e-6,
    )
    work_directory = get_checkpoint_directory(
        "grace-pretraining", resolved_settings, seed, Path(corpus_path).read_bytes()
    )
    history = train_network(
        spec, resolve_trainer_settings(resolved_settings, network), seed, work_directory, "Pretraining"
    )
    metadata = {
        "settings": dataclasses.asdict(resolved_settings),
        "molecules": spec.sample_count,
        **dataclasses.asdict(history),
    }
    tensors = network.unimol.state_dict()
    if "group_hashes" in arrays:
        tensors[CORPUS_HASHES_KEY] = torch.from_numpy(np.unique(arrays["group_hashes"]))
    write_tensors(Path(output_path), tensors, metadata)
    shutil.rmtree(work_directory, ignore_errors=True)
    return pd.DataFrame(history.curve)


def _standardise_targets(targets: np.ndarray) -> Tensor:
    z_scores = standardise_columns(targets, compute_column_scales(targets))
    return torch.from_numpy(z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE))


class GracePretrainingNetwork(nn.Module):
    """The encoder with the heads of its objectives. `forward` returns the loss."""

    target_weights: Tensor

    def __init__(self, settings: PretrainingSettings, target_count: int) -> None:
        super().__init__()
        self.unimol = UniMolEncoder(settings)
        self.denoiser = DenoisingHeads(settings.width) if settings.objective != "descriptors" else None
        self.regressor = None
        if settings.objective != "denoising":
            self.regressor = nn.Sequential(
                nn.Linear(settings.width, _HEAD_WIDTH), nn.GELU(), nn.Linear(_HEAD_WIDTH, target_count)
            )
            weights = torch.ones(target_count)
            weights[-SHAPE_TARGET_COUNT:] = settings.shape_weight
            self.register_buffer("target_weights", weights / weights.sum(), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        encoded = self.unimol(batch, only_cls=self.denoiser is None)
        if self.denoiser is None:
            return self._compute_descriptor_loss(encoded.states, batch["targets"])
        loss = self.denoiser(encoded, batch)
        if self.regressor is None:
            return loss
        cls_states = encoded.states.index_select(0, batch["cls"].flatten())
        return loss + _DESCRIPTOR_WEIGHT * self._compute_descriptor_loss(cls_states, batch["targets"])

    def _compute_descriptor_loss(self, cls_states: Tensor, targets: Tensor) -> Tensor:
        assert self.regressor is not None
        losses = F.smooth_l1_loss(self.regressor(cls_states).float(), targets, reduction="none")
        return (losses.mean(0) * self.target_weights).sum()
