"""Splits that test on new molecules: random, by scaffold, by similarity, and cross-validation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.chem.properties import compute_ring_system_key
from ccsbench.chem.similarity import compute_max_tanimoto, iter_similarity_blocks
from ccsbench.data.splits.groups import compute_hash_key, find_component_roots, merge_groups_by_key
from ccsbench.data.splits.rule import (
    FOLD_FRACTION,
    TEST,
    TRAIN,
    VALIDATION,
    PropertiesBySmiles,
    SplitRule,
    move_unseen_adducts_to_training,
)
from ccsbench.utils.parallel import map_parallel

MAX_UNIT_FRACTION = 0.05  # of a fold; a larger scaffold would make the test fold too uniform
SMALL_UNIT_SIZE = 10  # a unit of up to this many records can always be held out
MAX_SIMILARITY = 0.6
MAX_MOLECULES = 50_000  # every pair is compared; a larger user table gets no similarity split
CV_FOLD_COUNT = 5


@dataclass
class RandomSplit(SplitRule):
    """A split that assigns the values of the column `unit` to folds in hash order."""

    name = "random"
    summary: str = "80/10/10 by group."
    unit: str = "group"

    def get_units(self, records: pd.DataFrame) -> pd.Series:
        return records[self.unit]

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        units = self.get_units(records)
        return move_unseen_adducts_to_training(
            self.assign_holdout_folds(units, TEST, VALIDATION), units, records
        )


@dataclass
class ScaffoldSplit(SplitRule):
    """A split by Bemis-Murcko scaffold. With `rings_only`, acyclic molecules always train."""

    name = "scaffold"
    forbidden_overlaps = (*SplitRule.forbidden_overlaps, "scaffold")
    summary: str = "80/10/10 by Bemis-Murcko scaffold; acyclic molecules always train."
    unit: str = "group"
    rings_only: bool = True

    def get_units(self, records: pd.DataFrame) -> pd.Series:
        return merge_groups_by_key(records[self.unit], records["scaffold"])

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        units, excluded = self.get_units(records), set[str]()
        if self.rings_only:
            # Substituents determine a ring hydrogen's position, so merge the tautomers of a scaffold.
            scaffolds = records["scaffold"].unique().tolist()
            keys = dict(
                zip(scaffolds, map_parallel(compute_ring_system_key, scaffolds, "Ring systems"), strict=True)
            )
            units = merge_groups_by_key(units, records["scaffold"].map(keys))
            excluded = set(units[records["scaffold"] == ""])
        folds = self.assign_holdout_folds(
            units, TEST, VALIDATION, eligible_units=set(select_small_units(units)) - excluded
        )
        return move_unseen_adducts_to_training(folds, units, records)

    def compute_details(self, records: pd.DataFrame) -> dict[str, Any]:
        return {"acyclic_share": round(float((records["scaffold"] == "").mean()), 4)}


def select_small_units(units: pd.Series) -> list[str]:
    """Return the units that are small enough to be held out."""
    sizes = units.value_counts()
    return list(sizes.index[sizes <= max(SMALL_UNIT_SIZE, MAX_UNIT_FRACTION * FOLD_FRACTION * len(units))])


@dataclass
class SimilaritySplit(SplitRule):
    """A split by single-linkage clusters of molecules above `MAX_SIMILARITY` in count-Tanimoto."""

    name = "similarity"
    forbidden_overlaps = (*SplitRule.forbidden_overlaps, "similarity")
    summary: str = f"No held-out molecule is over {MAX_SIMILARITY} in count-Tanimoto to one in another fold."

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        molecule_indices, molecules = pd.factorize(records["smiles"])
        if len(molecules) > MAX_MOLECULES:
            return pd.Series(TRAIN, index=records.index)
        fingerprints = [properties_by_smiles[smiles].fingerprint for smiles in molecules]
        clusters, row_offset = np.arange(len(molecules)), 0
        for block in iter_similarity_blocks(fingerprints, fingerprints):
            rows, columns = np.nonzero(block > MAX_SIMILARITY)
            clusters = find_component_roots(len(clusters), clusters[rows + row_offset], clusters[columns])[
                clusters
            ]
            row_offset += len(block)
        units = merge_groups_by_key(
            records["group"], pd.Series(clusters[molecule_indices], index=records.index).astype(str)
        )
        folds = self.assign_holdout_folds(units, TEST, VALIDATION, eligible_units=select_small_units(units))
        return move_unseen_adducts_to_training(folds, units, records)

    def can_train(
        self, new_records: pd.DataFrame, held_out: pd.DataFrame, properties_by_smiles: PropertiesBySmiles
    ) -> pd.Series:
        molecule_indices, molecules = pd.factorize(new_records["smiles"])
        reference = [properties_by_smiles[smiles].fingerprint for smiles in held_out["smiles"].unique()]
        max_similarity = compute_max_tanimoto(
            [properties_by_smiles[smiles].fingerprint for smiles in molecules], reference
        )
        return pd.Series(max_similarity.round(6)[molecule_indices] <= MAX_SIMILARITY, index=new_records.index)

    def compute_details(self, records: pd.DataFrame) -> dict[str, Any]:
        return {"max_similarity": MAX_SIMILARITY}


class CrossValidationSplit(SplitRule):
    """One of the `CV_FOLD_COUNT` cross-validation splits, which together test every record once."""

    forbidden_overlaps = (*SplitRule.forbidden_overlaps, "formula")

    def __init__(self, fold_index: int) -> None:
        self.fold_index, self.name = fold_index, f"cv_{fold_index}"
        self.summary = (
            f"Fold {fold_index} of {CV_FOLD_COUNT} that test every record once. Groups are joined by "
            "formula, so isomers meet in one test fold."
        )

    def get_units(self, records: pd.DataFrame) -> pd.Series:
        return merge_groups_by_key(records["group"], records["formula"])

    def assign(self, records: pd.DataFrame, properties_by_smiles: PropertiesBySmiles) -> pd.Series:
        units = self.get_units(records)
        order = sorted(set(units), key=lambda unit: compute_hash_key("cv", unit))
        test_folds = self.assign_units_to_folds(
            units, order, dict.fromkeys(map(str, range(CV_FOLD_COUNT)), math.inf)
        )
        is_test = test_folds == str(self.fold_index)
        remaining_units = self.sort_by_hash(units[~is_test])
        return self.assign_units_to_folds(
            units, remaining_units, {VALIDATION: FOLD_FRACTION * len(units)}
        ).mask(is_test, TEST)
