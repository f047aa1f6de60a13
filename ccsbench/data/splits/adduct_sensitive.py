"""The split that holds out the molecules whose CCS depends most on the adduct."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.chem.identifiers import MOLECULE_SLICE
from ccsbench.data.splits.rule import (
    TEST,
    VALIDATION,
    PropertiesBySmiles,
    SplitRule,
    move_unseen_adducts_to_training,
)


@dataclass
class AdductSensitiveSplit(SplitRule):
    """A split that holds out the molecules whose CCS range across adducts is above the median."""

    name = "adduct_sensitive"
    summary: str = "The groups of molecules whose CCS changes most between adducts are validation and test."
    by_molecule: bool = False
    min_fold_fraction: float | None = None  # fill each held-out fold to this with other molecules

    def get_units(self, records: pd.DataFrame) -> pd.Series:
        return _get_molecule_keys(records) if self.by_molecule else records["group"]

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        units, ranges = self.get_units(records), _compute_ccs_ranges(records)
        sensitive_units = set(units[_get_molecule_keys(records).isin(ranges.index[ranges > ranges.median()])])
        order, quota = self.sort_by_hash(sensitive_units), math.inf
        if self.min_fold_fraction:
            order += self.sort_by_hash(set(units) - sensitive_units)
            quota = self.min_fold_fraction * len(records)
        return move_unseen_adducts_to_training(
            self.assign_units_to_folds(units, order, {TEST: quota, VALIDATION: quota}), units, records
        )

    def compute_details(self, records: pd.DataFrame) -> dict[str, Any]:
        ranges = _compute_ccs_ranges(records)
        sensitive_ranges = ranges[ranges > ranges.median()]
        return {
            "threshold": round(float(ranges.median()), 2),
            "mean_range": round(float(sensitive_ranges.mean()), 2),
        }


def _get_molecule_keys(records: pd.DataFrame) -> pd.Series:
    return records["inchikey"].str[MOLECULE_SLICE]


def _compute_ccs_ranges(records: pd.DataFrame) -> pd.Series:
    """Return the CCS range of each molecule that is measured as two or more of the main adducts."""
    main_records = records[records["adduct"].isin(MAIN_ADDUCTS)]
    ccs = main_records["ccs"].groupby(_get_molecule_keys(main_records))
    return (ccs.max() - ccs.min()).round(4)[ccs.size() > 1]
