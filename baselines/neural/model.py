"""The base class of the neural baselines. Only `featurise` and `compute_metadata` may import RDKit."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import nn

from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.errors import NotFoundError
from ccsbench.models import Model
from ccsbench.utils.files import read_json, write_json
from ccsbench.utils.progress import track_progress

from ..common.adduct_support import refuse_unknown_adducts
from .checkpoint_io import load_state, read_tensors, write_tensors
from .devices import choose_device, get_device, to_device, use_seed
from .pretraining_data import hash_key
from .trainer import TrainingHistory
from .training_config import Batch

WEIGHTS_FILENAME = "weights.safetensors"
HISTORY_FILENAME = "history.json"
Arrays = dict[str, np.ndarray]  # numeric or fixed-width string dtypes, never object


@dataclass(frozen=True)
class LabelledIndices:
    """The ion indices and CCS labels of one fold."""

    indices: np.ndarray  # into the featurised ions
    ccs: np.ndarray


@dataclass(frozen=True)
class FeaturisedIons:
    """Distinct ions and their feature arrays."""

    ions: pd.DataFrame
    arrays: Arrays

    def get_indices(self, ions: pd.DataFrame) -> np.ndarray:
        """Return the index of each row of `ions` among the featurised ions."""
        requested_ions = pd.MultiIndex.from_frame(_select_text_columns(ions, self.ions.columns))
        indices = pd.MultiIndex.from_frame(self.ions).get_indexer(requested_ions)
        if (indices < 0).any():
            raise NotFoundError(
                f"The prepared arrays lack the ion {' '.join(requested_ions[indices < 0][0])}."
            )
        return indices

    def get_labelled_indices(self, records: pd.DataFrame) -> LabelledIndices:
        return LabelledIndices(self.get_indices(records), records["ccs"].to_numpy(float))


class NeuralModel(Model):
    """A model that featurises ions into arrays, and trains a PyTorch network from those arrays alone."""

    input_columns: ClassVar[tuple[str, ...]] = ("smiles", "adduct")
    prepared: FeaturisedIons | None = None  # set, with `learned`, when training from a prepared dataset
    learned: dict[str, Any]
    network: Any
    history: TrainingHistory

    @abstractmethod
    def featurise(self, ions: pd.DataFrame) -> Arrays:
        """Return feature arrays that depend only on the distinct `ions` and on `get_input_settings`.

        An optional `status` array holds, for each ion, "ok" or why it has no prediction or only a fallback.
        """

    def get_input_settings(self) -> dict[str, Any]:
        """Return the settings that affect `featurise` and `compute_metadata`.

        The other settings may change after a dataset has been prepared.
        """
        return {}

    def compute_metadata(self, train: pd.DataFrame) -> dict[str, Any]:
        """Return the initial value of `learned`: JSON values derived from the training records."""
        return {"adducts": sorted(train["adduct"].unique())}

    @abstractmethod
    def build_network(self) -> nn.Module:
        """Return an untrained network for `settings` and `learned`."""

    @abstractmethod
    def fit_arrays(
        self, arrays: Arrays, train: LabelledIndices, validation: LabelledIndices, work_directory: Path
    ) -> None:
        """Train the network. An implementation calls `initialise_network`, and sets `history`.

        It may add entries to `learned`.
        """

    @abstractmethod
    def predict_arrays(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        """Return the CCS, or NaN, of the ions at `indices`, whose adducts were all seen in training."""

    def get_inputs(self, ions: pd.DataFrame) -> FeaturisedIons:
        """Return the prepared inputs if there are any, or else featurise the distinct `ions`."""
        if self.prepared:
            return self.prepared
        distinct_ions = _select_text_columns(ions, self.input_columns).drop_duplicates(ignore_index=True)
        arrays = self.featurise(
            distinct_ions.assign(smiles=distinct_ions["smiles"].map(remove_isotope_labels))
        )
        return FeaturisedIons(distinct_ions, {**arrays, "adduct": distinct_ions["adduct"].to_numpy(str)})

    def get_adduct_indices(self, arrays: Arrays) -> np.ndarray:
        """Return each ion's index in `learned["adducts"]`, or -1 for an unseen adduct."""
        return pd.Index(self.learned["adducts"]).get_indexer(arrays["adduct"])

    def load_pretraining_hashes(self) -> np.ndarray | None:
        """Return the group hashes of the pretraining corpus, or None if there is no record of one."""
        return None

    def count_pretraining_overlap(self, records: pd.DataFrame) -> int | None:
        hashes = self.load_pretraining_hashes() if "group" in records else None
        return None if hashes is None else int(records["group"].map(hash_key).isin(hashes).sum())

    def check_ready(self) -> None:
        """Validate the preconditions of training, before the slow featurisation."""
        choose_device(self.settings.device)

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        self.check_ready()
        if not self.prepared:
            self.learned = self.compute_metadata(train)
        validation = validation[validation["adduct"].isin(self.learned["adducts"])]
        inputs = self.get_inputs(pd.concat([train, validation]))
        self.fit_arrays(
            inputs.arrays,
            inputs.get_labelled_indices(train),
            inputs.get_labelled_indices(validation),
            work_directory,
        )

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        result = refuse_unknown_adducts(ions, np.full(len(ions), np.nan), self.learned["adducts"])
        has_known_adduct = (result["status"] == "ok").to_numpy()
        if has_known_adduct.any():
            inputs = self.get_inputs(ions[has_known_adduct])
            indices = inputs.get_indices(ions[has_known_adduct])
            result.loc[has_known_adduct, "ccs_pred"] = self.predict_arrays(inputs.arrays, indices)
            result.loc[has_known_adduct, "status"] = self.get_statuses(inputs.arrays, indices)
        return result

    def get_statuses(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        return arrays["status"][indices] if "status" in arrays else np.full(len(indices), "ok")

    def initialise_network(self) -> None:
        with use_seed(self.seed):
            self.network = self.build_network().to(choose_device(self.settings.device))

    def write_weights(self, directory: Path) -> None:
        write_tensors(directory / WEIGHTS_FILENAME, self.network.state_dict(), {"learned": self.learned})
        write_json(directory / HISTORY_FILENAME, asdict(self.history))

    def read_weights(self, directory: Path) -> None:
        tensors, metadata = read_tensors(directory / WEIGHTS_FILENAME)
        self.learned, self.history = (
            metadata["learned"],
            TrainingHistory(**read_json(directory / HISTORY_FILENAME)),
        )
        with use_seed(self.seed):
            self.network = self.build_network()
        load_state(self.network, tensors, directory / WEIGHTS_FILENAME)
        # The training device may not exist on this machine.
        self.network.to(choose_device("cpu" if self.settings.device == "cpu" else "auto")).eval()

    def get_resumed_seconds(self) -> float:
        return self.history.resumed_after

    def describe(self) -> dict[str, Any]:
        parameters = list(self.network.parameters())
        return {
            "parameters": sum(parameter.numel() for parameter in parameters),
            "trained_parameters": sum(
                parameter.numel() for parameter in parameters if parameter.requires_grad
            ),
            "adducts": self.learned["adducts"],
            "epochs": len(self.history.curve),
            "best_epoch": self.history.best_epoch,
            "stopped_by": self.history.stopped_by,
            "device": self.history.device,
        }


def _select_text_columns(ions: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    return ions.reindex(columns=list(columns), fill_value="").fillna("").astype(str)


@torch.no_grad()
def predict_batches(
    network: nn.Module,
    batches: Iterable[np.ndarray],
    collate: Callable[[np.ndarray], Batch],
    sample_count: int,
) -> np.ndarray:
    """Return `network(collate(indices))` for each index array of `batches`, and NaN for other samples.

    Outputs beyond `len(indices)` are padding, and are discarded.
    """
    predictions = np.full(sample_count, np.nan)
    with track_progress("Predicting", sample_count) as advance:
        for indices in batches:
            outputs = network(to_device(collate(indices), get_device(network)))
            predictions[indices] = outputs[: len(indices)].float().cpu().numpy()
            advance(len(indices))
    return predictions


def compute_validation_scores(predicted: np.ndarray, measured: np.ndarray) -> dict[str, float]:
    """Return the scores for `TrainingSpec.validate`: RMSE, which selects the epoch, and MPD."""
    errors = predicted - measured
    return {
        "validation_rmse": float(np.sqrt(np.mean(errors**2))),
        "validation_mpd": float(100 * np.mean(np.abs(errors) / measured)),
    }
