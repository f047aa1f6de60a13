"""External test sets, without the ions that the edition already has."""

from collections.abc import Iterable

import pandas as pd

from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.sources.rows import RawRow
from ccsbench.data.splits.groups import compute_hash_key, compute_leakage_groups

SAMPLE_SIZES = {"metlin": 3000}
OVERSAMPLE_ROW_COUNT = 100  # checked beyond the sample size, to replace rejected rows
# These sets hold only groups that are in neither the edition nor an earlier one of them.
GROUP_DISJOINT_SETS = ("food_contact", "ccsbase2")


def check_external_rows(name: str, raw_rows: list[RawRow], curator: Curator) -> list[CurationRow]:
    """Check an external set's rows, and return them all. Those beyond its sample size are rejected."""
    sample_size = SAMPLE_SIZES.get(name, len(raw_rows))
    if sample_size < len(raw_rows):
        raw_rows = sorted(
            raw_rows, key=lambda raw: compute_hash_key(name, f"{raw.structure} {raw.adduct} {raw.ccs}")
        )
    unsampled = [CurationRow(raw) for raw in raw_rows[sample_size + OVERSAMPLE_ROW_COUNT :]]
    for row in unsampled:
        row.reject("not_sampled")
    return curator.check_rows(raw_rows[: sample_size + OVERSAMPLE_ROW_COUNT]) + unsampled


def build_external_set(
    name: str, rows: list[CurationRow], records: pd.DataFrame, curator: Curator
) -> pd.DataFrame:
    """Return the measurements of an external set, and set the status of each row.

    `rows` is the result of `check_external_rows`.
    """
    # GPCL is kept complete: its skeletons are removed from the training fold instead.
    seen_ions = set() if name == "gpcl" else set(zip(records["skeleton"], records["adduct"], strict=True))
    known_adducts = set(records["adduct"])
    for row in filter_unrejected(rows):
        if (row.structure.skeleton, row.adduct.name) in seen_ions:
            row.reject("seen_in_edition")
        elif row.adduct.name not in known_adducts:
            row.reject("other_adduct")
    if name in GROUP_DISJOINT_SETS:
        for row in select_rows_in_groups(records, filter_unrejected(rows), curator):
            row.reject("seen_in_edition")
    for row in filter_unrejected(rows)[SAMPLE_SIZES.get(name, len(rows)) :]:
        row.reject("not_sampled")
    measurements = curator.build_measurements(rows)
    return measurements.assign(
        group=compute_leakage_groups(measurements, curator.properties_by_smiles), test_set=name
    )


def reject_rows_in_test_groups(
    rows: list[CurationRow], test_rows: Iterable[CurationRow], curator: Curator
) -> None:
    """Reject the `rows` that share a leakage group with `test_rows`."""
    for row in select_rows_in_groups(tabulate_molecules(test_rows), rows, curator):
        row.reject("kept_for_testing")


def select_rows_in_groups(
    molecules: pd.DataFrame, rows: list[CurationRow], curator: Curator
) -> list[CurationRow]:
    """Return the `rows` that share a leakage group with `molecules`, directly or through each other."""
    known_molecules = molecules[["smiles", "skeleton", "formula"]].drop_duplicates("smiles")
    groups = compute_leakage_groups(
        pd.concat([known_molecules, tabulate_molecules(rows)], ignore_index=True),
        curator.properties_by_smiles,
    )
    is_known = groups[len(known_molecules) :].isin(groups[: len(known_molecules)])
    return [row for row, is_selected in zip(rows, is_known, strict=True) if is_selected]


def tabulate_molecules(rows: Iterable[CurationRow]) -> pd.DataFrame:
    """Return the `smiles`, `skeleton` and `formula` of each row."""
    molecules = [(row.structure.smiles, row.structure.skeleton, row.structure.formula) for row in rows]
    return pd.DataFrame(molecules, columns=["smiles", "skeleton", "formula"], dtype=object)
