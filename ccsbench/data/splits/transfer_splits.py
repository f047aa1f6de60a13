"""Splits that test on another class, instrument, adduct or laboratory than the training fold has."""

from typing import Any

import pandas as pd

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.chem.properties import has_steroid_rings
from ccsbench.data.sources.rows import TRAPPED_ION
from ccsbench.data.splits.rule import (
    CONTROL,
    TEST,
    TRAIN,
    VALIDATION,
    WITHHELD,
    PropertiesBySmiles,
    SplitRule,
    exclude_unseen_adducts,
    move_unseen_adducts_to_training,
)

HELD_OUT_CLASS = "steroid"
METLIN_MASS_RANGE = (234, 499)
MIN_ADDUCT_RECORDS, TRAINING_LABEL_COUNT = 100, 20


class ClassSplit(SplitRule):
    """A leave-one-class-out split that tests on `HELD_OUT_CLASS`."""

    name = "class"
    forbidden_overlaps = (*SplitRule.forbidden_overlaps, "chemical_class")
    summary = f"Every {HELD_OUT_CLASS} is test; a tenth of the other groups is validation."

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        # By scaffold too: a sterol's fatty ester is classed as a lipid, yet would leak the ring system.
        is_in_class = records["chemical_class"] == HELD_OUT_CLASS
        is_related = is_in_class | _has_steroid_scaffold(records)
        other_groups = records.loc[~records["group"].isin(records.loc[is_related, "group"]), "group"]
        folds = self.assign_holdout_folds(other_groups, VALIDATION).reindex(
            records.index, fill_value=WITHHELD
        )
        return exclude_unseen_adducts(folds.mask(is_in_class, TEST), records)

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        return ~((new_records["chemical_class"] == HELD_OUT_CLASS) | _has_steroid_scaffold(new_records))

    def compute_details(self, records: pd.DataFrame) -> dict[str, Any]:
        return {"class": HELD_OUT_CLASS}


def _has_steroid_scaffold(records: pd.DataFrame) -> pd.Series:
    scaffolds = records.loc[
        records["chemical_class"].isin(["lipid", "peptide", "perfluorinated"]), "scaffold"
    ]
    return records["scaffold"].isin(
        [scaffold for scaffold in scaffolds.unique() if has_steroid_rings(scaffold)]
    )


class InstrumentSplit(SplitRule):
    """A split that trains on trapped-ion values and tests on other platforms, with a control."""

    name = "instrument"
    summary = (
        "Trains on METLIN's trapped-ion values; tests on drift-tube and travelling-wave values of other "
        "groups in its mass range. The control is held-out METLIN."
    )

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        metlin_groups = records.loc[records["sources"] == "metlin", "group"]
        is_other_platform = (records["platforms"] != "") & ~records["platforms"].str.contains(
            rf"\b{TRAPPED_ION}"
        )
        is_test = (
            is_other_platform
            & records["mass"].between(*METLIN_MASS_RANGE)
            & ~records["group"].isin(metlin_groups)
        )
        folds = self.assign_holdout_folds(metlin_groups, CONTROL, VALIDATION).reindex(
            records.index, fill_value=WITHHELD
        )
        return exclude_unseen_adducts(folds.mask(is_test, TEST), records)

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        return new_records["platforms"] == TRAPPED_ION


class RareAdductSplit(SplitRule):
    """A few-shot split that tests on rare adducts, after `TRAINING_LABEL_COUNT` labels of each."""

    name = "rare_adduct"
    forbidden_overlaps = ("ion", "group_and_adduct")
    summary = (
        f"Trains on the main adducts and {TRAINING_LABEL_COUNT} labels of each other adduct with "
        f"{MIN_ADDUCT_RECORDS} records or more; the rest of those are test. Molecules recur across folds."
    )

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        is_main = records["adduct"].isin(MAIN_ADDUCTS)
        folds = self.assign_holdout_folds(records.loc[is_main, "group"], VALIDATION).reindex(
            records.index, fill_value=WITHHELD
        )
        for _, adduct_records in records[~is_main].groupby("adduct"):
            if len(adduct_records) < MIN_ADDUCT_RECORDS:
                continue
            # Each training label's isomers are withheld, since they may be the same measurement.
            groups = self.sort_by_hash(adduct_records["group"])[:TRAINING_LABEL_COUNT]
            training_group_records = adduct_records[adduct_records["group"].isin(groups)]
            folds[adduct_records.index.difference(training_group_records.index)] = TEST
            folds[training_group_records.drop_duplicates("group").index] = TRAIN
        return folds

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        return new_records["adduct"].isin(MAIN_ADDUCTS)


class ExternalSplit(SplitRule):
    """A split whose test rows are not records of the edition, so it holds out only a validation fold."""

    name = "external"
    summary = "Trains on the edition less GPCL's skeletons and a validation fold; tests on outside sets."

    def __init__(self, test: pd.DataFrame) -> None:
        self.test = test

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        usable_records = records[~self._has_gpcl_skeleton(records)]
        folds = move_unseen_adducts_to_training(
            self.assign_holdout_folds(usable_records["group"], VALIDATION),
            usable_records["group"],
            usable_records,
        )
        return folds.reindex(records.index, fill_value=WITHHELD)

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        return ~(
            new_records["skeleton"].isin(self.test["skeleton"])
            | new_records["group"].isin(self.test["group"])
        )

    def _has_gpcl_skeleton(self, records: pd.DataFrame) -> pd.Series:
        gpcl_skeletons = self.test.loc[self.test["test_set"] == "gpcl", "skeleton"]
        return records["group"].isin(records.loc[records["skeleton"].isin(gpcl_skeletons), "group"])
