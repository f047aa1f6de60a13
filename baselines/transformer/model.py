"""The SMILES transformer as a CCSBench model: pretrain the encoder, then fine-tune with adduct and weight."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ccsbench.errors import ModelError
from ccsbench.utils.parallel import map_parallel

from ..neural.model import Arrays
from ..neural.ragged_arrays import join_ragged, split_ragged
from ..neural.regression import Collator, RegressionModel, compute_column_scales, standardise_columns
from ..neural.training_config import ParameterGroup, create_cosine_schedule
from .corpus import load_corpus
from .network import CCSNetwork, SmilesEncoder
from .pretraining import load_pretrained
from .settings import SMALL_PRESET, TransformerSettings
from .tokenizer import GEOMETRY_TOKEN_COUNT, pack_tokens, tokenise


class TransformerModel(RegressionModel):
    """A pretrained character-level SMILES encoder with a regression head."""

    Settings = TransformerSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"small": SMALL_PRESET}
    input_columns = ("smiles", "adduct", "platforms")
    standardise_ccs = True

    def get_input_settings(self) -> dict[str, Any]:
        return {"geometry": self.settings.geometry}

    def check_ready(self) -> None:
        super().check_ready()
        if self.settings.pretraining_epochs:
            load_corpus(self.settings.pretraining_file, self.settings.pretraining_structures)

    def load_pretraining_hashes(self) -> np.ndarray | None:
        if not self.settings.pretraining_epochs:
            return None
        return load_corpus(self.settings.pretraining_file, self.settings.pretraining_structures).group_hashes

    def featurise(self, ions: pd.DataFrame) -> Arrays:
        from ccsbench.chem.conformer_cache import get_or_generate_conformers

        from .features import compute_molecular_weight, compute_shape_fingerprint

        smiles, geometry = list(ions["smiles"]), self.settings.geometry
        sequences = [tokenise(text, geometry) for text in smiles]
        status = [
            "ok"
            if character_count == len(text)
            else f"only the first {character_count} characters of the SMILES were read"
            for text, character_count in zip(
                smiles,
                [len(sequence) - geometry * GEOMETRY_TOKEN_COUNT for sequence in sequences],
                strict=True,
            )
        ]
        arrays = join_ragged([{"tokens": sequence} for sequence in sequences])
        arrays["mass"] = np.array(map_parallel(compute_molecular_weight, smiles, "Weights", chunk_size=4000))[
            :, None
        ]
        if geometry:
            shapes = {
                text: compute_shape_fingerprint(text, conformers)
                for text, conformers in get_or_generate_conformers(smiles).items()
            }
            arrays["shape"] = np.stack([shapes[text] for text in smiles])
            for index in np.flatnonzero(np.isnan(arrays["shape"][:, 0])):
                status[index] = "no conformer; its geometry tokens are those of an average molecule"
        return {**arrays, "platforms": ions["platforms"].to_numpy(str), "status": np.array(status)}

    def compute_array_metadata(self, arrays: Arrays, indices: np.ndarray) -> dict[str, Any]:
        platforms = set(";".join(arrays["platforms"][indices]).split(";")) - {""}
        if self.settings.instrument_offsets and not platforms:
            raise ModelError("Setting instrument_offsets requires training records with `platforms`.")
        return {
            "platforms": sorted(platforms) if self.settings.instrument_offsets else [],
            **{
                name: compute_column_scales(arrays[name][indices])
                for name in ("mass", "shape")
                if name in arrays
            },
        }

    def build_network(self) -> CCSNetwork:
        settings, learned = self.settings, self.learned
        return CCSNetwork(
            SmilesEncoder(settings.width, settings.layers, settings.heads, settings.dropout),
            adducts=len(learned["adducts"]),
            instruments=len(learned["platforms"]) + settings.synthetic_instruments,
            shape_features=len(learned["shape"]["mean"]) if settings.geometry else 0,
        )

    def prepare_network(self, work_directory: Path) -> None:
        if self.settings.pretraining_epochs:
            self.learned["pretraining"] = load_pretrained(self.network.encoder, self.settings)

    def get_parameter_groups(self) -> list[ParameterGroup]:
        settings = self.settings
        head_parameters = [
            parameter
            for name, parameter in self.network.named_parameters()
            if not name.startswith("encoder.")
        ]
        return [
            ParameterGroup(
                list(self.network.encoder.parameters()),
                create_cosine_schedule(settings.encoder_rate, settings.epochs),
                settings.weight_decay,
            ),
            ParameterGroup(
                head_parameters,
                create_cosine_schedule(settings.head_rate, settings.epochs),
                settings.weight_decay,
            ),
        ]

    def create_collator(self, arrays: Arrays) -> Collator:
        sequences, multiple = split_ragged(arrays, "tokens"), 2 if self.is_on_gpu() else 1
        ion_arrays = {
            "adduct": self.get_adduct_indices(arrays),
            "mass": standardise_columns(arrays["mass"], self.learned["mass"])[:, 0],
        }
        if self.settings.geometry:
            ion_arrays["shape"] = standardise_columns(arrays["shape"], self.learned["shape"])
        if self.network.offsets is not None:
            ion_arrays["instruments"] = self._compute_instrument_weights(arrays["platforms"])
        return lambda indices: {
            **pack_tokens([sequences[index] for index in indices], multiple),
            **{name: values[indices] for name, values in ion_arrays.items()},
        }

    def augment(self, batch: Arrays, ccs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `ccs` with half of the labels biased by a synthetic instrument, which `batch` identifies."""
        if not (instrument_count := self.settings.synthetic_instruments):
            return ccs
        biases = np.random.default_rng(self.seed).normal(0, self.settings.synthetic_bias, instrument_count)
        instrument_mask = rng.integers(2 * instrument_count, size=(len(ccs), 1)) == np.arange(
            instrument_count
        )
        batch["instruments"][:, -instrument_count:] = instrument_mask
        return ccs * (1 + instrument_mask @ biases)

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "pretraining": self.learned.get("pretraining")}

    def _compute_instrument_weights(self, platforms: np.ndarray) -> np.ndarray:
        """Return ions × instruments weights. A label from several platforms takes their mean offset."""
        indicators = pd.Series(platforms).str.get_dummies(";")
        weights = indicators.div(indicators.sum(axis=1).clip(lower=1), axis=0)
        known_weights = weights.reindex(columns=self.learned["platforms"], fill_value=0).to_numpy(np.float32)
        return np.pad(known_weights, [(0, 0), (0, self.settings.synthetic_instruments)])
