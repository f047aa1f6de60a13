"""A multilayer perceptron on standardised descriptors and the one-hot adduct."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from torch import Tensor, nn

from ..neural.model import Arrays
from ..neural.regression import (
    Collator,
    RegressionModel,
    compute_column_scales,
    standardise_columns,
)
from ..neural.training_config import (
    Batch,
    ParameterGroup,
    TrainerSettings,
    create_cosine_schedule,
    validate_network_settings,
)

MAX_Z_SCORE = 10  # a count that is almost always zero would otherwise dominate the other inputs


@dataclass(frozen=True)
class MLPSettings(TrainerSettings):
    epochs: int = 100
    batch_size: int = 128
    precision: Literal["auto", "bfloat16", "float32"] = "float32"
    width: int = 256
    layers: int = 3
    dropout: float = 0.05
    learning_rate: float = 1e-3
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_network_settings(self, "width", "layers")


class Perceptron(nn.Module):
    def __init__(self, input_width: int, width: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for shape in pairwise([input_width, *[width] * layer_count]):
            self.layers.extend([nn.Linear(*shape), nn.GELU(), nn.Dropout(dropout)])
        self.layers.append(nn.Linear(width, 1))

    def forward(self, batch: Batch) -> Tensor:
        return self.layers(batch["inputs"]).squeeze(1)


class MLPModel(RegressionModel):
    """A multilayer perceptron on 2D descriptors."""

    Settings = MLPSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"small": {"width": 64, "layers": 2, "epochs": 30}}
    standardise_ccs = True

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from .descriptors import compute_descriptor_vector

        vectors = self.get_cached_features(compute_descriptor_vector, ions["smiles"])
        return {"descriptors": np.stack([vector["descriptors"] for vector in vectors])}

    def compute_array_metadata(self, arrays: Arrays, indices: np.ndarray) -> dict[str, Any]:
        return {"descriptors": compute_column_scales(arrays["descriptors"][indices])}

    def build_network(self) -> Perceptron:
        input_width = len(self.learned["descriptors"]["mean"]) + len(self.learned["adducts"])
        return Perceptron(input_width, self.settings.width, self.settings.layers, self.settings.dropout)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        schedule = create_cosine_schedule(self.settings.learning_rate, self.settings.epochs)
        return [ParameterGroup(list(self.network.parameters()), schedule, self.settings.weight_decay)]

    def create_collator(self, arrays: Arrays) -> Collator:
        descriptors = standardise_columns(arrays["descriptors"], self.learned["descriptors"])
        adducts = self.get_adduct_indices(arrays)[:, None] == np.arange(len(self.learned["adducts"]))
        inputs = np.hstack([descriptors.clip(-MAX_Z_SCORE, MAX_Z_SCORE), adducts], dtype=np.float32)
        return lambda indices: {"inputs": inputs[indices]}
