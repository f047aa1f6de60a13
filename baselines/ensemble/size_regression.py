"""The linear regression of log CCS on size. Every other model fits its residual, in `RESIDUAL_UNIT`."""

from dataclasses import dataclass

import numpy as np

from ccsbench.chem.adducts import parse_adduct
from ccsbench.stats.huber_regression import fit_huber_ridge

from .descriptors import LOG_VOLUME, SIZE_COLUMN_COUNT
from .features import IonFeatures

RESIDUAL_UNIT = 0.03  # in log CCS
_ADDUCT_ELEMENTS = ("H", "Na", "K", "C", "N", "O", "Cl")


@dataclass
class SizeRegression:
    """The descriptor scaler and the regression. The field names are keys in `trend.safetensors`."""

    centre: np.ndarray
    spread: np.ndarray
    adduct_table: np.ndarray  # a row for each adduct: its one-hot code, then its composition
    coefficients: np.ndarray

    def standardize_descriptors(self, ions: IonFeatures) -> np.ndarray:
        """Return clipped z-scores, with a row for each molecule."""
        return np.clip((ions.descriptors - self.centre) / self.spread, -6, 6)

    def predict_log_ccs(self, ions: IonFeatures) -> np.ndarray:
        return self.build_design_matrix(ions) @ self.coefficients

    def compute_residuals(self, ions: IonFeatures, ccs: np.ndarray) -> np.ndarray:
        """Return measured minus predicted log CCS, in `RESIDUAL_UNIT`."""
        return ((np.log(ccs) - self.predict_log_ccs(ions)) / RESIDUAL_UNIT).astype(np.float32)

    def build_design_matrix(self, ions: IonFeatures) -> np.ndarray:
        size = self.standardize_descriptors(ions)[ions.molecule_index, :SIZE_COLUMN_COUNT]
        volume, adduct = size[:, [LOG_VOLUME]], self.adduct_table[ions.adduct_index]
        quadratic = np.hstack([np.ones_like(volume), adduct[:, : len(self.adduct_table)]]) * volume**2
        return np.hstack([np.ones_like(volume), size, adduct, adduct * volume, quadratic], dtype=float)


def fit_size_regression(ions: IonFeatures, ccs: np.ndarray, adducts: list[str]) -> SizeRegression:
    """Fit a ridge regression with the Huber loss."""
    descriptors = ions.descriptors[ions.molecule_index]
    compositions = [_encode_adduct_composition(name) for name in adducts]
    adduct_table = np.hstack([np.eye(len(adducts)), compositions], dtype=np.float32)
    spread = descriptors.std(0) + np.float32(0.02)
    regression = SizeRegression(descriptors.mean(0), spread, adduct_table, np.empty(0))
    design = regression.build_design_matrix(ions)
    penalty = np.r_[0, np.ones(design.shape[1] - 1)]
    regression.coefficients = fit_huber_ridge(design, np.log(ccs), penalty, RESIDUAL_UNIT, 4)
    return regression


def _encode_adduct_composition(name: str) -> list[float]:
    """Return the features through which a rare adduct shares coefficients with similar ones."""
    adduct = parse_adduct(name)
    atoms = dict(adduct.atoms)
    gained = np.clip([atoms.get(element, 0) for element in _ADDUCT_ELEMENTS], -2, 2)
    return [adduct.charge > 0, abs(adduct.charge) - 1, adduct.multimer - 1, adduct.shift / 40, *gained / 2]
