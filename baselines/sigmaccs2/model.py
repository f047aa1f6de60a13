"""SigmaCCS2 as a CCSBench model. The defaults are the published network and schedule."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from torch import Tensor
from torch.nn import functional as F

from ..neural.mass_fallback import MassFallbackModel, get_conformer_statuses
from ..neural.model import Arrays
from ..neural.ragged_arrays import join_ragged, split_ragged
from ..neural.regression import Collator
from ..neural.training_config import Batch, ParameterGroup, TrainerSettings, validate_network_settings
from .network import SigmaCCS2Network


@dataclass(frozen=True)
class SigmaCCS2Settings(TrainerSettings):
    epochs: int = 100
    batch_size: int = 16
    precision: Literal["float32"] = "float32"
    cuda_graphs: Literal[False] = False  # the shapes of a step depend on the weights
    width: int = 64
    head_width: int = 384
    learning_rate: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_network_settings(self, "width", "head_width")


class SigmaCCS2Model(MassFallbackModel):
    """Edge-conditioned convolutions on the molecular graph and on the line graph of one conformer."""

    Settings = SigmaCCS2Settings
    optimiser_options: ClassVar[dict[str, Any]] = {"decoupled_decay": False}

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from ccsbench.chem.conformer_cache import get_or_generate_conformers

        from .features import add_line_graph, build_topology

        by_smiles = get_or_generate_conformers(ions["smiles"])
        topologies = self.get_cached_features(build_topology, by_smiles)
        graphs = dict(zip(by_smiles, map(add_line_graph, topologies, by_smiles.values()), strict=True))
        statuses = get_conformer_statuses(by_smiles[smiles] for smiles in ions["smiles"])
        return {**join_ragged([graphs[smiles] for smiles in ions["smiles"]]), "status": statuses}

    def get_supported_mask(self, arrays: Arrays) -> np.ndarray:
        return super().get_supported_mask(arrays) & (arrays["status"] == "ok")

    def build_network(self) -> SigmaCCS2Network:
        return SigmaCCS2Network(len(self.learned["adducts"]), self.settings.width, self.settings.head_width)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(list(self.network.parameters()), lambda _: self.settings.learning_rate)]

    def compute_loss(self, batch: Batch) -> Tensor:
        return F.huber_loss(self.network(batch), batch["target"], delta=1.0)

    def create_collator(self, arrays: Arrays) -> Collator:
        branches = [_create_graph_collator(arrays, prefix) for prefix in ("atom", "bond")]
        adducts = np.eye(len(self.learned["adducts"]), dtype=np.float32)[self.get_adduct_indices(arrays)]
        return lambda indices: {**branches[0](indices), **branches[1](indices), "adducts": adducts[indices]}


def _create_graph_collator(arrays: Arrays, prefix: str) -> Collator:
    """Return a function that joins the graphs of some ions into one."""
    nodes, edges, values = (
        split_ragged(arrays, f"{prefix}_{name}") for name in ("nodes", "edges", "edge_values")
    )

    def collate(indices: np.ndarray) -> Arrays:
        sizes = np.array([len(nodes[index]) for index in indices])
        offsets = np.repeat(sizes.cumsum() - sizes, [len(edges[index]) for index in indices])
        return {
            f"{prefix}_nodes": np.concatenate([nodes[index] for index in indices]),
            f"{prefix}_edges": np.concatenate([edges[index] for index in indices]) + offsets[:, None],
            f"{prefix}_edge_values": np.concatenate([values[index] for index in indices]),
            f"{prefix}_owners": np.repeat(np.arange(len(indices)), sizes),
        }

    return collate
