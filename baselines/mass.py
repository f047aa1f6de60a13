"""The simplest baseline: CCS as a power law in mass, fitted for each adduct."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.models import Model
from ccsbench.utils.files import read_json, write_json

from .common.adduct_support import refuse_unknown_adducts

MIN_MASSES_FOR_ADDUCT_EXPONENT = 10


class MassModel(Model):
    """The `mass` model. An adduct with few distinct masses takes the exponent fitted to all records."""

    power_laws: dict[str, list[float]]  # exponent and log factor, by adduct

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        log_values = pd.DataFrame({"mass": _compute_log_masses(train), "ccs": np.log(train["ccs"])})
        shared_exponent = np.polyfit(log_values["mass"], log_values["ccs"], 1)[0]
        self.power_laws = {}
        for adduct, adduct_values in log_values.groupby(train["adduct"]):
            has_enough_masses = adduct_values["mass"].nunique() >= MIN_MASSES_FOR_ADDUCT_EXPONENT
            exponent = (
                np.polyfit(adduct_values["mass"], adduct_values["ccs"], 1)[0]
                if has_enough_masses
                else shared_exponent
            )
            self.power_laws[adduct] = [
                float(exponent),
                float((adduct_values["ccs"] - exponent * adduct_values["mass"]).mean()),
            ]

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        exponent, log_factor = pd.DataFrame(self.power_laws).reindex(columns=ions["adduct"]).to_numpy()
        return refuse_unknown_adducts(
            ions, np.exp(log_factor + exponent * _compute_log_masses(ions)), self.power_laws
        )

    def write_weights(self, directory: Path) -> None:
        write_json(directory / "weights.json", self.power_laws)

    def read_weights(self, directory: Path) -> None:
        self.power_laws = read_json(directory / "weights.json")

    def describe(self) -> dict[str, Any]:
        return {"parameters": 2 * len(self.power_laws)}


def _compute_log_masses(ions: pd.DataFrame) -> np.ndarray:
    molecule_index, molecules = pd.factorize(ions["smiles"])
    return np.log([_compute_exact_mass(remove_isotope_labels(smiles)) for smiles in molecules.tolist()])[
        molecule_index
    ]


@lru_cache(maxsize=100_000)  # a run also predicts its training molecules
def _compute_exact_mass(smiles: str) -> float:
    # Sanitising would take most of the time, and does not change the formula.
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    return rdMolDescriptors.CalcExactMolWt(mol)
