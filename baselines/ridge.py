"""The GRACE paper's ridge regression on nine descriptors and the adduct."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from ccsbench.chem.charges import compute_gasteiger_charges
from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.errors import ModelError
from ccsbench.models import Model
from ccsbench.utils.files import read_json, write_json
from ccsbench.utils.parallel import map_parallel

from .common.adduct_support import refuse_unknown_adducts

DescriptorName = Literal[
    "mass", "mass_2_3", "surface_area", "polar_surface_area", "rotatable_bonds", "rings",
    "refractivity", "logp", "charge_range", "charge_sum",
]  # fmt: skip
DESCRIPTORS: tuple[DescriptorName, ...] = get_args(DescriptorName)
ALPHAS = np.logspace(-1, 5, 30)
CV_FOLDS = 5


@dataclass(frozen=True)
class RidgeSettings:
    descriptors: tuple[DescriptorName, ...] = DESCRIPTORS[1:]
    use_adduct: bool = True


class RidgeModel(Model):
    """The `ridge` model. Its coefficients apply to the unscaled descriptors."""

    Settings = RidgeSettings
    adducts: list[str]
    coefficients: np.ndarray
    intercept: float
    # Every molecule trained on so far: a run also predicts them, and the suite's runs share them.
    _descriptor_cache: ClassVar[dict[str, list[float]]] = {}

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        self.adducts = sorted(train["adduct"].unique())
        self._descriptor_cache.update(self._get_descriptors(train["smiles"].unique().tolist()))
        features = self._build_design_matrix(train)
        scale = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 1)
        slopes, self.intercept = _fit_ridge_cv(features / scale, train["ccs"].to_numpy(float))
        self.coefficients = slopes / scale

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        ccs = self._build_design_matrix(ions) @ self.coefficients + self.intercept
        return refuse_unknown_adducts(ions, ccs, self.adducts)

    def write_weights(self, directory: Path) -> None:
        weights = {
            "adducts": self.adducts,
            "coefficients": list(self.coefficients),
            "intercept": self.intercept,
        }
        write_json(directory / "ridge.json", weights)

    def read_weights(self, directory: Path) -> None:
        weights = read_json(directory / "ridge.json")
        self.adducts, self.intercept = weights["adducts"], weights["intercept"]
        self.coefficients = np.array(weights["coefficients"])

    def describe(self) -> dict[str, Any]:
        return {"parameters": len(self.coefficients) + 1}

    def _build_design_matrix(self, ions: pd.DataFrame) -> np.ndarray:
        molecule_index, molecules = pd.factorize(ions["smiles"])
        table = pd.DataFrame(self._get_descriptors(molecules.tolist()).values(), columns=DESCRIPTORS)
        features = table[list(self.settings.descriptors)].to_numpy(float)[molecule_index]
        if not self.settings.use_adduct:
            return features
        adduct_index = pd.Index(self.adducts).get_indexer(ions["adduct"])
        return np.hstack([features, adduct_index[:, None] == np.arange(len(self.adducts))])

    def _get_descriptors(self, molecules: list[str]) -> dict[str, list[float]]:
        uncached = [smiles for smiles in molecules if smiles not in self._descriptor_cache]
        computed = dict(
            zip(uncached, map_parallel(compute_ridge_descriptors, uncached, "Descriptors"), strict=True)
        )
        return {smiles: self._descriptor_cache.get(smiles) or computed[smiles] for smiles in molecules}


def _fit_ridge_cv(features: np.ndarray, ccs: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the slopes and the intercept at the value of `ALPHAS` with the best cross-validated R²."""
    if len(ccs) < CV_FOLDS:
        raise ModelError(f"Model ridge needs at least {CV_FOLDS} training records; got {len(ccs)}.")
    # Slow to import, and not needed to predict.
    from sklearn import config_context
    from sklearn.linear_model import RidgeCV

    # Validating the same input in each of the 150 fits would take a third of the time.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        regression = RidgeCV(ALPHAS, scoring=_score_r2, cv=CV_FOLDS).fit(features, ccs)
    return regression.coef_, float(regression.intercept_)


def _score_r2(regression: Any, features: np.ndarray, ccs: np.ndarray) -> float:
    """Return R². Unlike scikit-learn's, it still ranks models on a fold of one record or of equal labels."""
    errors = features @ regression.coef_ + regression.intercept_ - ccs
    return 1 - (errors**2).mean() / (ccs.var() or 1)


def compute_ridge_descriptors(smiles: str) -> list[float]:
    """Return the values of `DESCRIPTORS`, computed without explicit hydrogens."""
    mol = Chem.MolFromSmiles(remove_isotope_labels(smiles))
    charges = compute_gasteiger_charges(mol, fill_value=np.nan)
    charges = charges[np.isfinite(charges)]
    mass = rdMolDescriptors.CalcExactMolWt(mol)
    logp, refractivity = rdMolDescriptors.CalcCrippenDescriptors(mol)
    return [
        mass,
        mass ** (2 / 3),
        rdMolDescriptors.CalcLabuteASA(mol),
        rdMolDescriptors.CalcTPSA(mol),
        rdMolDescriptors.CalcNumRotatableBonds(mol),
        rdMolDescriptors.CalcNumRings(mol),
        refractivity,
        logp,
        float(np.ptp(charges)) if len(charges) else 0.0,
        float(np.abs(charges).sum()),
    ]
