"""GRACE as a CCSBench model."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from ccsbench.errors import ModelError

from ..neural.devices import get_device
from ..neural.model import Arrays, LabelledIndices, NeuralModel, compute_validation_scores, predict_batches
from ..neural.trainer import train_network
from ..neural.training_config import Batch, ParameterGroup, TrainingSpec, create_cosine_schedule
from .batching import ConformerDataset
from .checkpoints import find_checkpoint, load_encoder, read_corpus_hashes
from .network import GraceNetwork
from .settings import PRESETS, GraceSettings

_PAIRS_PER_PREDICTION_BATCH = {"cpu": 50_000, "cuda": 1_500_000}


class GraceModel(NeuralModel):
    """Ridge regression with a residual correction from a pretrained Uni-Mol encoder."""

    Settings = GraceSettings
    presets = PRESETS
    implied_settings: ClassVar[Mapping[str, Any]] = {"lora_scale": 2.0}
    settings: GraceSettings

    def check_ready(self) -> None:
        super().check_ready()
        self.checkpoint = find_checkpoint(self.settings.checkpoint)

    def load_pretraining_hashes(self) -> np.ndarray | None:
        checkpoint = find_checkpoint(self.settings.checkpoint)
        return read_corpus_hashes(checkpoint) if checkpoint else None

    def get_input_settings(self) -> dict[str, Any]:
        return {
            "count": self.settings.conformer_count,
            "random_start_above": self.settings.random_start_above,
        }

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from ccsbench.chem.conformers import ConformerSettings

        from .features import featurise_ions

        return featurise_ions(ions, ConformerSettings(**self.get_input_settings()))

    def compute_metadata(self, train: pd.DataFrame) -> dict[str, Any]:
        from ..ridge import RidgeModel

        ridge = RidgeModel()
        ridge.fit(train, train[:0], Path())
        return {
            "adducts": ridge.adducts,
            "ridge": {"coefficients": ridge.coefficients.tolist(), "intercept": ridge.intercept},
            "mean": float(train["ccs"].mean()),
        }

    def build_network(self) -> GraceNetwork:
        return GraceNetwork(self.settings, len(self.learned["adducts"]))

    def fit_arrays(
        self, arrays: Arrays, train: LabelledIndices, validation: LabelledIndices, work_directory: Path
    ) -> None:
        self.initialise_network()
        if self.checkpoint:
            self.learned["pretraining"] = load_encoder(self.network.unimol, self.checkpoint)
            self.learned["encoder_sha256"] = hashlib.sha256(self.checkpoint.read_bytes()).hexdigest()
            # A run must never resume with a different encoder.
            work_directory /= self.learned["encoder_sha256"][:16]
        spec = self.create_training_spec(arrays, train, validation)
        settings = resolve_trainer_settings(self.settings, self.network)
        self.history = train_network(spec, settings, self.seed, work_directory, "GRACE")

    def create_training_spec(
        self, arrays: Arrays, train: LabelledIndices, validation: LabelledIndices
    ) -> TrainingSpec:
        """Return the training specification for the training ions that have a conformer."""
        batcher, settings = _IonBatcher(self, arrays), self.settings
        has_conformer = batcher.has_conformer[train.indices]
        indices = train.indices[has_conformer]
        ccs = torch.tensor(train.ccs[has_conformer], dtype=torch.float32)
        if not len(indices):
            raise ModelError("No training molecule has a conformer.")
        round_shapes = self.network.unimol.fused

        def collate(batch_indices: np.ndarray, _: np.random.Generator) -> Batch:
            return {**batcher.collate(indices[batch_indices], round_shapes), "ccs": ccs[batch_indices]}

        def validate() -> dict[str, float]:
            return compute_validation_scores(batcher.predict(validation.indices), validation.ccs)

        groups = []
        for role, parameters in self.network.group_parameters_by_role().items():
            warmup = 0 if role == "head" else settings.warmup_epochs
            schedule = create_cosine_schedule(
                getattr(settings, f"{role}_rate"), settings.epochs, warmup, settings.rates_per_epoch
            )
            groups.append(ParameterGroup(parameters, schedule, settings.weight_decay))
        return TrainingSpec(
            self.network,
            groups,
            len(indices),
            collate,
            self._compute_loss,
            validate if len(validation.indices) else None,
        )

    def predict_arrays(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        return _IonBatcher(self, arrays).predict(indices)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {key: self.learned.get(key) for key in ("pretraining", "encoder_sha256")}

    def _compute_loss(self, batch: Batch) -> torch.Tensor:
        """Return the squared or Huber loss, plus the weighted loss on differences within a molecule."""
        predicted, huber_delta = self.network(batch), self.settings.huber
        errors = predicted - batch["ccs"]
        if huber_delta:
            loss = 2 * F.huber_loss(predicted, batch["ccs"], delta=huber_delta)
        else:
            loss = errors.square().mean()
        if self.settings.pair_loss:
            is_same_molecule = (batch["molecule"][:, None] == batch["molecule"]).triu(1)
            differences = (errors[:, None] - errors).square() * is_same_molecule
            loss = loss + self.settings.pair_loss * differences.sum() / is_same_molecule.sum().clamp(min=1)
        return loss


def resolve_trainer_settings(settings: Any, network: Any) -> Any:
    """Return `settings` with CUDA graphs disabled unless the encoder uses the fused kernels.

    The size buckets of plain attention differ between batches, so they cannot be replayed as a graph.
    """
    return dataclasses.replace(settings, cuda_graphs=settings.cuda_graphs and network.unimol.fused)


class _IonBatcher:
    """Batch construction and prediction for featurised ions, with one model's settings."""

    def __init__(self, model: GraceModel, arrays: Arrays) -> None:
        self.model, self.molecule_indices = model, arrays["molecule"]
        self.dataset = ConformerDataset(arrays, model.settings.hydrogens)
        self.has_conformer = self.dataset.conformers[self.molecule_indices] > 0
        adduct, ridge = model.get_adduct_indices(arrays), model.learned["ridge"]
        slopes, offsets = np.split(np.array(ridge["coefficients"]), [arrays["descriptors"].shape[1]])
        self.ridge = (
            (arrays["descriptors"] @ slopes)[self.molecule_indices] + offsets[adduct] + ridge["intercept"]
        )
        base = self.ridge if model.settings.residual else np.full(len(adduct), model.learned["mean"])
        self.columns = {
            "molecule": self.molecule_indices,
            "adduct": adduct,
            "base": base.astype(np.float32),
            "sign": np.where(np.char.endswith(arrays["adduct"], "-"), -1, 1).astype(np.float32),
        }

    def collate(self, indices: np.ndarray, round_shapes: bool = False) -> Batch:
        packed = self.dataset.pack(
            self.molecule_indices[indices], self.model.settings.conformer_count, round_shapes
        )
        return packed | {name: torch.from_numpy(values[indices]) for name, values in self.columns.items()}

    def predict(self, indices: np.ndarray) -> np.ndarray:
        """Return CCS, computed in batches of similar size. An ion without a conformer gets the ridge's."""
        atom_counts = self.dataset.atoms[self.molecule_indices[indices]]
        order = np.argsort(atom_counts, kind="stable")
        order = order[self.has_conformer[indices[order]]]
        pair_totals = np.cumsum((atom_counts[order] + 8) ** 2) * self.model.settings.conformer_count
        batch_numbers = pair_totals // _PAIRS_PER_PREDICTION_BATCH[get_device(self.model.network).type]
        batches = np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else []
        ccs = predict_batches(
            self.model.network,
            batches,
            lambda batch_indices: self.collate(indices[batch_indices]),
            len(indices),
        )
        return np.where(self.has_conformer[indices], ccs, self.ridge[indices])
