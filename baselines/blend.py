"""The mean of a Gaussian process and gradient-boosted trees, with no tuning.

Both use RDKit's standard 2D descriptors and count fingerprints, and fit the residual of a linear regression
of log CCS on size.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import GraphDescriptors, rdFingerprintGenerator, rdMolDescriptors
from scipy import linalg

from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.chem.similarity import compute_morgan_tokens, iter_similarity_blocks
from ccsbench.errors import ModelError
from ccsbench.models import Model
from ccsbench.utils.files import read_json, write_json

from .common.adduct_support import refuse_unknown_adducts
from .common.feature_cache import Arrays, get_or_compute_features
from .common.serialization import load_dataclass_arrays, save_dataclass_arrays
from .ensemble.gradient_boosting import lightgbm, load_trees, save_trees
from .ridge import DESCRIPTORS, compute_ridge_descriptors

NOISE_VARIANCE = 0.1  # relative to a kernel whose diagonal is 2
MAX_TRAINING_RECORDS = 25_000  # the kernel matrix then takes 2.5 GB
_TREE_PARAMETERS = {"learning_rate": 0.05, "feature_fraction": 0.5, "deterministic": True, "verbose": -1}
_SIZE_COLUMNS = [DESCRIPTORS.index("mass"), DESCRIPTORS.index("surface_area")]
_ION_BATCH_SIZE = 2000


@dataclass
class _BlendFeatures:
    descriptors: np.ndarray
    folded_fingerprints: np.ndarray
    tokens: list[np.ndarray]
    adducts: np.ndarray  # one-hot

    @property
    def size_terms(self) -> np.ndarray:
        return np.hstack([np.log(self.descriptors[:, _SIZE_COLUMNS]), self.adducts], dtype=float)

    @property
    def log_descriptors(self) -> np.ndarray:
        return np.sign(self.descriptors) * np.log1p(np.abs(self.descriptors))

    @property
    def tree_inputs(self) -> np.ndarray:
        return np.hstack([self.descriptors, self.folded_fingerprints, self.adducts])


@dataclass
class _BlendWeights:
    """The field names are keys in `weights.safetensors`."""

    trend: np.ndarray  # coefficients of the size regression
    process: np.ndarray  # the Gaussian process's weight for each training ion


class BlendModel(Model):
    """The `blend` model. It stores its training ions, and featurises them again on loading."""

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        if len(train) > MAX_TRAINING_RECORDS:
            raise ModelError(
                f"Model blend takes at most {MAX_TRAINING_RECORDS:,} records; got {len(train):,}."
            )
        self._set_training_ions(train)
        features, log_ccs = self._training_features, np.log(train["ccs"].to_numpy(float))
        coefficients = np.linalg.lstsq(features.size_terms, log_ccs, rcond=None)[0]
        residual = log_ccs - features.size_terms @ coefficients
        dataset = lightgbm.Dataset(features.tree_inputs, residual)
        self.trees = lightgbm.train(_TREE_PARAMETERS | {"seed": self.seed}, dataset, 600)
        kernel = self._compute_kernel(features)
        kernel[np.diag_indices(len(train))] += NOISE_VARIANCE
        cholesky = linalg.cho_factor(kernel.T, overwrite_a=True)
        self.weights = _BlendWeights(coefficients, linalg.cho_solve(cholesky, residual.astype(np.float32)))

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        log_ccs = np.empty(len(ions))
        for start in range(0, len(ions), _ION_BATCH_SIZE):
            batch = slice(start, start + _ION_BATCH_SIZE)
            features = self._featurise_ions(ions.iloc[batch], write_cache=False)
            posterior_mean = self._compute_kernel(features) @ self.weights.process
            residual = (posterior_mean + self.trees.predict(features.tree_inputs)) / 2
            log_ccs[batch] = features.size_terms @ self.weights.trend + residual
        return refuse_unknown_adducts(ions, np.exp(log_ccs), self.adducts)

    def write_weights(self, directory: Path) -> None:
        write_json(directory / "ions.json", self.training_ions.to_dict("list"))
        save_dataclass_arrays(directory / "weights.safetensors", self.weights)
        save_trees(self.trees, directory / "trees.txt")

    def read_weights(self, directory: Path) -> None:
        self._set_training_ions(pd.DataFrame(read_json(directory / "ions.json")))
        self.weights = load_dataclass_arrays(directory / "weights.safetensors", _BlendWeights)
        self.trees = load_trees(directory / "trees.txt")

    def describe(self) -> dict[str, Any]:
        return {"adducts": self.adducts}

    def _set_training_ions(self, train: pd.DataFrame) -> None:
        self.training_ions, self.adducts = train[["smiles", "adduct"]], sorted(train["adduct"].unique())
        self._training_features = self._featurise_ions(self.training_ions, write_cache=True)

    def _featurise_ions(self, ions: pd.DataFrame, write_cache: bool) -> _BlendFeatures:
        molecules = get_or_compute_features(compute_blend_features, ions["smiles"], write_cache=write_cache)
        one_hot = ions["adduct"].to_numpy(str)[:, None] == np.array(self.adducts)
        return _BlendFeatures(
            np.array([arrays["descriptors"] for arrays in molecules], np.float32),
            np.array([arrays["folded_fingerprint"] for arrays in molecules], np.float32),
            [arrays["tokens"] for arrays in molecules],
            one_hot.astype(np.float32),
        )

    def _compute_kernel(self, features: _BlendFeatures) -> np.ndarray:
        """Return Tanimoto plus an RBF kernel against the training ions, halved between different adducts."""
        training = self._training_features
        logs = training.log_descriptors
        scale = np.where(np.ptp(logs, axis=0) > 0, logs.std(axis=0), 1) * (2 * logs.shape[1]) ** 0.5
        left, right = ((side - logs.mean(axis=0)) / scale for side in (features.log_descriptors, logs))
        kernel, start = np.empty((len(left), len(right)), np.float32), 0
        for block in iter_similarity_blocks(features.tokens, training.tokens):
            rows = slice(start, start := start + len(block))
            block += np.exp(2 * left[rows] @ right.T - (left[rows] ** 2).sum(1)[:, None] - (right**2).sum(1))
            kernel[rows] = block * (1 + features.adducts[rows] @ training.adducts.T) / 2
        return kernel


def compute_blend_features(smiles: str) -> Arrays:
    """Return a molecule's descriptors, and its Morgan count fingerprint both folded and as tokens."""
    mol = Chem.MolFromSmiles(remove_isotope_labels(smiles))
    descriptors = [
        *compute_ridge_descriptors(smiles),
        *rdMolDescriptors.MQNs_(mol),
        rdMolDescriptors.CalcFractionCSP3(mol),
        rdMolDescriptors.CalcNumAromaticRings(mol),
        rdMolDescriptors.CalcKappa1(mol),
        rdMolDescriptors.CalcKappa2(mol),
        rdMolDescriptors.CalcChi0v(mol),
        rdMolDescriptors.CalcChi1v(mol),
        GraphDescriptors.BalabanJ(mol),
    ]
    folded = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1024).GetCountFingerprintAsNumPy(mol)
    return {
        "descriptors": np.array(descriptors, np.float32),
        "folded_fingerprint": folded.astype(np.uint16),
        "tokens": compute_morgan_tokens(mol),
    }
