"""The base class of split rules, the assignment of units to folds, and the use of frozen folds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import pandas as pd

from ccsbench.chem.properties import MoleculeProperties
from ccsbench.data.splits.groups import compute_hash_key

TRAIN, VALIDATION, TEST, CONTROL, WITHHELD = "train", "validation", "test", "control", "withheld"
HELD_OUT = (VALIDATION, TEST, CONTROL)
FOLD_FRACTION = 0.1
PropertiesBySmiles = Mapping[str, MoleculeProperties]


class SplitRule(ABC):
    """A rule that assigns records to folds. Its `name` is also the salt of its hash order."""

    name: str
    summary: str
    # What a training row may not share with the test fold, as `ccsbench audit` names it.
    forbidden_overlaps: ClassVar[tuple[str, ...]] = ("ion", "molecule", "skeleton", "group", "tautomer")

    def get_units(self, records: pd.DataFrame) -> pd.Series:
        """Return each record's unit. A unit is assigned to one fold, and resampled whole by a bootstrap."""
        return records["group"]

    @abstractmethod
    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        """Return each record's fold."""

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        """Return a mask of the `new_records` that may train. They share no unit with `held_out`."""
        return pd.Series(True, index=new_records.index)

    def compute_details(self, records: pd.DataFrame) -> dict[str, Any]:
        """Return extra fields for the split's entry in the manifest."""
        return {}

    def sort_by_hash(self, units: Iterable[str]) -> list[str]:
        """Return the distinct `units` in this rule's pseudo-random order."""
        return sorted(set(units), key=lambda unit: compute_hash_key(self.name, unit))

    def assign_units_to_folds(
        self, units: pd.Series, order: Iterable[str], quotas: Mapping[str, float]
    ) -> pd.Series:
        """Assign each unit in `order` to the smallest fold under its quota, and return each record's fold.

        `quotas` are record counts. The remaining units train.
        """
        unit_sizes, fold_sizes, fold_by_unit = units.value_counts().to_dict(), dict.fromkeys(quotas, 0), {}
        for unit in order:
            open_folds = [fold for fold in quotas if fold_sizes[fold] < quotas[fold]]
            if not open_folds:
                break
            fold_by_unit[unit] = fold = min(open_folds, key=fold_sizes.__getitem__)
            fold_sizes[fold] += unit_sizes[unit]
        return pd.Series([fold_by_unit.get(unit, TRAIN) for unit in units], index=units.index, dtype=object)

    def assign_holdout_folds(
        self, units: pd.Series, *folds: str, eligible_units: Iterable[str] | None = None
    ) -> pd.Series:
        """Assign `FOLD_FRACTION` of the records to each of `folds`, and return each record's fold."""
        order = self.sort_by_hash(units if eligible_units is None else eligible_units)
        return self.assign_units_to_folds(units, order, dict.fromkeys(folds, FOLD_FRACTION * len(units)))


def move_unseen_adducts_to_training(folds: pd.Series, units: pd.Series, records: pd.DataFrame) -> pd.Series:
    """Return `folds`, with each unit moved to training that has an adduct which training lacks.

    No model could be scored on such an adduct.
    """
    is_unseen = ~records["adduct"].isin(records.loc[folds == TRAIN, "adduct"])
    return folds.mask(units.isin(units[is_unseen]), TRAIN)


def exclude_unseen_adducts(folds: pd.Series, records: pd.DataFrame) -> pd.Series:
    """Return `folds`, with each record withheld whose adduct is not in training."""
    return folds.where(records["adduct"].isin(records.loc[folds == TRAIN, "adduct"]), WITHHELD)


def assign_folds(
    rule: SplitRule,
    records: pd.DataFrame,
    properties_by_smiles: PropertiesBySmiles,
    fixed_folds: pd.Series | None,
) -> pd.Series:
    """Return each record's fold, from `rule` or from `fixed_folds`, which is indexed by id.

    A record that `fixed_folds` lacks trains, or is withheld if that would leak.
    """
    if fixed_folds is None:
        return rule.assign(records, properties_by_smiles)
    folds = records["id"].map(fixed_folds)
    is_new, is_held_out = folds.isna(), folds.isin(HELD_OUT)
    if not is_new.any():
        return folds
    is_disjoint = is_new
    for keys in (rule.get_units(records), records["group"]):
        is_disjoint = is_disjoint & ~keys.isin(keys[is_held_out])
    is_allowed = rule.can_train(records[is_disjoint], records[is_held_out], properties_by_smiles)
    return folds.mask(is_new, WITHHELD).mask(is_allowed.reindex(records.index, fill_value=False), TRAIN)
