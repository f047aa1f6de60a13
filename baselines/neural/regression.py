"""The base class of networks that regress CCS on NumPy batches."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

from ccsbench.errors import ModelError

from ..common.feature_cache import get_or_compute_features
from .devices import get_device
from .model import Arrays, LabelledIndices, NeuralModel, compute_validation_scores, predict_batches
from .trainer import train_network
from .training_config import Batch, ParameterGroup, TrainingSpec

logger = logging.getLogger(__name__)

Collator = Callable[[np.ndarray], Arrays]


class RegressionModel(NeuralModel):
    """A model whose network outputs (CCS − `ccs_centre`) / `ccs_scale`, with both values in `learned`."""

    standardise_ccs: ClassVar[bool] = False
    optimiser_options: ClassVar[dict[str, Any]] = {}
    _is_loaded = False
    _cached_collator: tuple[Arrays, Collator] | None = None

    @abstractmethod
    def create_collator(self, arrays: Arrays) -> Collator:
        """Return a function from ion indices to the network's input arrays."""

    @abstractmethod
    def get_parameter_groups(self) -> Sequence[ParameterGroup]:
        """Return the optimiser's parameter groups."""

    def compute_array_metadata(self, arrays: Arrays, indices: np.ndarray) -> dict[str, Any]:
        """Return entries for `learned`, such as scales and vocabularies, from the training `indices`."""
        return {}

    def get_supported_mask(self, arrays: Arrays) -> np.ndarray:
        """Return a boolean mask of the ions that the network accepts."""
        return self.get_adduct_indices(arrays) >= 0

    def prepare_network(self, work_directory: Path) -> None:
        """Modify the newly initialised network before training."""

    def augment(self, batch: Arrays, ccs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the labels to train on. An override may modify `batch` in place to match them."""
        return ccs

    def compute_loss(self, batch: Batch) -> torch.Tensor:
        """Return the mean loss of the batch: by default, the squared error."""
        return F.mse_loss(self.network(batch), batch["target"])

    def fit_arrays(
        self, arrays: Arrays, train: LabelledIndices, validation: LabelledIndices, work_directory: Path
    ) -> None:
        train = self._filter_supported(arrays, train, "training")
        if not len(train.indices):
            raise ModelError("The model supports none of the ions in the training fold.")
        mean, std = float(train.ccs.mean()), float(train.ccs.std()) or 1.0
        centre, scale = (mean, std) if self.standardise_ccs else (0.0, 1.0)
        self.learned |= {"ccs_mean": mean, "ccs_centre": centre, "ccs_scale": scale}
        self.learned |= self.compute_array_metadata(arrays, train.indices)
        validation = self._filter_supported(arrays, validation, "validation")
        self.initialise_network()
        self.prepare_network(work_directory)
        self._cached_collator = None
        collator = self._get_collator(arrays)

        def collate(batch_indices: np.ndarray, rng: np.random.Generator) -> Batch:
            batch = collator(train.indices[batch_indices])
            ccs = self.augment(batch, train.ccs[batch_indices], rng)
            return to_tensors({**batch, "target": ((ccs - centre) / scale).astype(np.float32)})

        def validate() -> dict[str, float]:
            return compute_validation_scores(
                self._predict_network_ccs(arrays, validation.indices), validation.ccs
            )

        spec = TrainingSpec(
            self.network,
            self.get_parameter_groups(),
            len(train.indices),
            collate,
            self.compute_loss,
            validate if len(validation.indices) else None,
            **self.optimiser_options,
        )
        with _flush_denormals():
            self.history = train_network(spec, self.settings, self.seed, work_directory)

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        result = super().predict(ions)
        is_non_positive = result["ccs_pred"] <= 0
        result.loc[is_non_positive, ["ccs_pred", "status"]] = (
            np.nan,
            "the network gives no positive CCS for this ion",
        )
        return result

    def predict_arrays(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        ccs, is_supported = np.full(len(indices), np.nan), self.get_supported_mask(arrays)[indices]
        ccs[is_supported] = self._predict_network_ccs(arrays, indices[is_supported])
        return ccs

    def read_weights(self, directory: Path) -> None:
        super().read_weights(directory)
        self._is_loaded = True

    def get_cached_features(self, featurise: Callable[..., Arrays], *columns: Iterable[str]) -> list[Arrays]:
        """Return `featurise(*row)` for each row of `columns`, through the feature cache.

        A loaded model does not write to the cache, which a large screen would otherwise fill.
        """
        return get_or_compute_features(featurise, *columns, write_cache=not self._is_loaded)

    def is_on_gpu(self) -> bool:
        return get_device(self.network).type == "cuda"

    def _predict_network_ccs(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        collator = self._get_collator(arrays)
        batch_size = 256 if self.is_on_gpu() else 32  # a batch of 32 fits in the CPU cache
        batches = (
            np.split(np.arange(len(indices)), range(batch_size, len(indices), batch_size))
            if len(indices)
            else []
        )
        outputs = predict_batches(
            self.network,
            batches,
            lambda batch_indices: to_tensors(collator(indices[batch_indices])),
            len(indices),
        )
        return self.learned["ccs_centre"] + self.learned["ccs_scale"] * outputs

    def _get_collator(self, arrays: Arrays) -> Collator:
        if self._cached_collator is None or self._cached_collator[0] is not arrays:
            self._cached_collator = arrays, self.create_collator(arrays)
        return self._cached_collator[1]

    def _filter_supported(self, arrays: Arrays, fold: LabelledIndices, fold_name: str) -> LabelledIndices:
        is_supported = self.get_supported_mask(arrays)[fold.indices]
        if not is_supported.all():
            logger.warning(
                f"Excluded {(~is_supported).sum():,} {fold_name} records that the network does not support."
            )
        return LabelledIndices(fold.indices[is_supported], fold.ccs[is_supported])


@contextmanager
def _flush_denormals() -> Iterator[None]:
    """Flush denormal floats to zero: weight decay produces them, and they are very slow on some CPUs."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def to_tensors(batch: Arrays) -> Batch:
    return {name: torch.from_numpy(values) for name, values in batch.items()}


def compute_column_scales(values: np.ndarray) -> dict[str, list[float]]:
    """Return each column's mean and standard deviation for `standardise_columns`, ignoring missing values."""
    finite_values = np.ma.masked_invalid(values.astype(float))
    mean, std = finite_values.mean(axis=0).filled(0), finite_values.std(axis=0).filled(0)
    return {"mean": mean.tolist(), "deviation": np.where(std > 1e-9, std, 1).tolist()}


def standardise_columns(values: np.ndarray, scales: dict[str, list[float]]) -> np.ndarray:
    """Return the z-scores of `values`. A missing value is imputed with the mean."""
    return np.nan_to_num((values - scales["mean"]) / scales["deviation"]).astype(np.float32)
