"""SigmaCCS as a CCSBench model. The defaults are the published network, with early stopping."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from ..neural.graph_batching import pack_graphs, split_graphs
from ..neural.mass_fallback import MASS_FALLBACK_SUFFIX, MassFallbackModel, get_conformer_statuses
from ..neural.model import Arrays
from ..neural.ragged_arrays import join_ragged
from ..neural.regression import Collator
from ..neural.training_config import ParameterGroup, TrainerSettings, validate_network_settings
from .network import SigmaCCSNetwork

NON_ELEMENT_FEATURE_COUNT = 12


@dataclass(frozen=True)
class SigmaCCSSettings(TrainerSettings):
    epochs: int = 500
    batch_size: int = 14
    patience: int = 20
    min_improvement: float = 0.01
    precision: Literal["auto", "bfloat16", "float32"] = "float32"
    width: int = 384
    layers: int = 8
    learning_rate: float = 1e-4
    penalty: float = 0.01  # coefficient of the L2 penalty

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_network_settings(self, "width", "layers")


class SigmaCCSModel(MassFallbackModel):
    """An edge-conditioned graph network on one conformer, with a power law of mass as its fallback."""

    Settings = SigmaCCSSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "small": {"width": 128, "layers": 3, "batch_size": 64, "epochs": 60, "learning_rate": 2e-3}
    }
    optimiser_options: ClassVar[dict[str, Any]] = {"decoupled_decay": False, "epsilon": 1e-7}

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from ccsbench.chem.conformer_cache import get_or_generate_conformers

        from .features import add_coordinates, build_heavy_atom_graph

        by_smiles = get_or_generate_conformers(ions["smiles"])
        conformers = [by_smiles[smiles] for smiles in ions["smiles"]]
        graphs = list(
            map(add_coordinates, self.get_cached_features(build_heavy_atom_graph, ions["smiles"]), conformers)
        )
        return {**join_ragged(graphs), "status": get_conformer_statuses(conformers)}

    def get_supported_mask(self, arrays: Arrays) -> np.ndarray:
        has_unseen_element = np.logical_or.reduceat(
            self._flag_unseen_elements(arrays), _get_first_atom_indices(arrays)
        )
        return super().get_supported_mask(arrays) & np.isfinite(arrays["extent"][:, 0]) & ~has_unseen_element

    def compute_array_metadata(self, arrays: Arrays, indices: np.ndarray) -> dict[str, Any]:
        in_training = np.isin(np.arange(len(arrays["mass"])), indices)
        symbols = decode_symbols(arrays)[np.repeat(in_training, np.diff(arrays["symbols_ends"], prepend=0))]
        return {
            "elements": np.unique(symbols).tolist(),
            "extent": [float(arrays["extent"][indices].min()), float(arrays["extent"][indices].max())],
        }

    def build_network(self) -> SigmaCCSNetwork:
        return SigmaCCSNetwork(
            len(self.learned["elements"]) + NON_ELEMENT_FEATURE_COUNT,
            len(self.learned["adducts"]),
            self.settings.width,
            self.settings.layers,
            self.learned["ccs_mean"],
        )

    def get_parameter_groups(self) -> list[ParameterGroup]:
        penalised, schedule = self.network.get_penalised_parameters(), lambda _: self.settings.learning_rate
        unpenalised = [
            parameter
            for parameter in self.network.parameters()
            if not any(parameter is other for other in penalised)
        ]
        return [
            ParameterGroup(penalised, schedule, 2 * self.settings.penalty),
            ParameterGroup(unpenalised, schedule),
        ]  # d(λw²) = 2λw

    def create_collator(self, arrays: Arrays) -> Collator:
        min_coordinate, max_coordinate = self.learned["extent"]
        features = [
            decode_symbols(arrays)[:, None] == np.array(self.learned["elements"]),
            arrays["fixed"],
            (arrays["coordinates"] - min_coordinate) / (max_coordinate - min_coordinate),
        ]
        atoms = {"atoms": np.hstack(features, dtype=np.float32), "atoms_ends": arrays["fixed_ends"]}
        graphs, multiple = split_graphs({**arrays, **atoms}, "atoms"), 256 if self.is_on_gpu() else 1
        adducts = np.eye(len(self.learned["adducts"]), dtype=np.float32)[self.get_adduct_indices(arrays)]
        return lambda indices: {
            **pack_graphs([graphs[index] for index in indices], multiple),
            "adducts": adducts[indices],
        }

    def get_statuses(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        status, is_unseen = arrays["status"].astype(object), self._flag_unseen_elements(arrays)
        ion_indices = np.searchsorted(arrays["symbols_ends"], np.flatnonzero(is_unseen), side="right")
        status[ion_indices] = [
            f"{symbol} was not in training{MASS_FALLBACK_SUFFIX}"
            for symbol in decode_symbols(arrays)[is_unseen]
        ]
        return status[indices]

    def _flag_unseen_elements(self, arrays: Arrays) -> np.ndarray:
        """Return a mask of the atoms whose element was not in training. It is all false before training."""
        symbols = decode_symbols(arrays)
        return ~np.isin(symbols, self.learned.get("elements") or np.unique(symbols))


def decode_symbols(arrays: Arrays) -> np.ndarray:
    return np.char.strip(arrays["symbols"].view("S2")[:, 0].astype(str))


def _get_first_atom_indices(arrays: Arrays) -> np.ndarray:
    return np.concatenate([[0], arrays["symbols_ends"][:-1]])
