"""A power law of mass for the ions that a conformer-based network does not support."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .model import Arrays, LabelledIndices
from .regression import RegressionModel

if TYPE_CHECKING:
    from ccsbench.chem.conformers import Conformers

MASS_FALLBACK_SUFFIX = "; estimated from mass alone"


class MassFallbackModel(RegressionModel):
    """A model whose arrays have each ion's `mass`."""

    def fit_arrays(
        self, arrays: Arrays, train: LabelledIndices, validation: LabelledIndices, work_directory: Path
    ) -> None:
        coefficients = np.linalg.lstsq(
            self._build_mass_design_matrix(arrays)[train.indices], np.log(train.ccs), rcond=None
        )[0]
        self.learned["mass_law"] = coefficients.tolist()
        super().fit_arrays(arrays, train, validation, work_directory)

    def predict_arrays(self, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
        fallback_ccs = np.exp(self._build_mass_design_matrix(arrays)[indices] @ self.learned["mass_law"])
        return np.where(
            self.get_supported_mask(arrays)[indices], super().predict_arrays(arrays, indices), fallback_ccs
        )

    def _build_mass_design_matrix(self, arrays: Arrays) -> np.ndarray:
        """Return the regressors of the fallback power law: log mass and the one-hot adduct."""
        adducts = self.get_adduct_indices(arrays)[:, None] == np.arange(len(self.learned["adducts"]))
        return np.column_stack([np.log(arrays["mass"]), adducts])


def get_conformer_statuses(conformers: Iterable["Conformers"]) -> np.ndarray:
    """Return "ok" for each molecule that has a conformer, or else the reason for the fallback."""
    return np.array(
        [
            "ok" if ensemble else f"no conformer ({ensemble.route}){MASS_FALLBACK_SUFFIX}"
            for ensemble in conformers
        ]
    )
