"""GraphCCS as a CCSBench model. The defaults are the published configuration."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..neural.graph_batching import pack_graphs, split_graphs
from ..neural.model import Arrays
from ..neural.ragged_arrays import join_ragged
from ..neural.regression import Collator, RegressionModel
from ..neural.training_config import ParameterGroup, TrainerSettings, validate_network_settings
from .network import GraphCCSNetwork

RATE_DECAY_STEPS = 20  # one per 10 of the published 200 epochs
RATE_DECAY = 0.85


@dataclass(frozen=True)
class GraphCCSSettings(TrainerSettings):
    epochs: int = 200
    batch_size: int = 64
    width: int = 400
    layers: int = 40
    head_width: int = 1024
    dropout: float = 0.1
    learning_rate: float = 1e-3
    weight_decay: float = 1e-6
    adduct_hydrogens: bool = True  # make the hydrogens of ammonium, formate and acetate graph nodes
    compile: bool = True  # on a GPU that has Triton, train with the fused kernels

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_network_settings(self, "width", "layers", "head_width")

    def compute_learning_rate(self, epoch: float) -> float:
        """Return the learning rate at `epoch`. The step decay covers the same range for any `epochs`."""
        return self.learning_rate * RATE_DECAY ** (1 + RATE_DECAY_STEPS * math.floor(epoch) // self.epochs)


SMALL_PRESET = {
    "width": 32, "layers": 4, "head_width": 128, "dropout": 0.0, "batch_size": 32, "epochs": 20,
    "learning_rate": 5e-3, "precision": "float32",
}  # fmt: skip


class GraphCCSModel(RegressionModel):
    """A deep graph convolutional network on the adduct ion's graph."""

    Settings = GraphCCSSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"small": SMALL_PRESET}
    optimiser_options: ClassVar[dict[str, Any]] = {"decoupled_decay": False}
    implied_settings: ClassVar[Mapping[str, Any]] = {"adduct_hydrogens": False}

    def get_input_settings(self) -> dict[str, Any]:
        return {"adduct_hydrogens": self.settings.adduct_hydrogens}

    def compute_metadata(self, train: pd.DataFrame) -> dict[str, Any]:
        from .ion_builder import ADDUCT_EDITS

        return {"adducts": sorted(set(train["adduct"]) & set(ADDUCT_EDITS))}

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from .features import build_ion_graph

        hydrogens = [self.settings.adduct_hydrogens] * len(ions)
        return join_ragged(
            self.get_cached_features(build_ion_graph, ions["smiles"], ions["adduct"], hydrogens)
        )

    def build_network(self) -> GraphCCSNetwork:
        settings = self.settings
        return GraphCCSNetwork(
            settings.width, settings.layers, settings.head_width, settings.dropout, fuse=settings.compile
        )

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [
            ParameterGroup(
                list(self.network.parameters()),
                self.settings.compute_learning_rate,
                self.settings.weight_decay,
            )
        ]

    def create_collator(self, arrays: Arrays) -> Collator:
        graphs, multiple = split_graphs(arrays, "categories", "values"), 256 if self.is_on_gpu() else 1
        return lambda indices: {
            **pack_graphs([graphs[index] for index in indices], multiple),
            "ions": np.arange(len(indices)),
        }
