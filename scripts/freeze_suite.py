"""Freeze the external ids that the suite excludes: `python scripts/freeze_suite.py`, with core built.

If the list changes, increment `SUITE_VERSION`, and run `ccsbench leaderboard readme`.
"""

import pandas as pd

import ccsbench
from ccsbench.data.builder.edition_specs import EDITIONS
from ccsbench.data.edition.reader import Edition
from ccsbench.data.suite import EXCLUDED_IDS_PATH, EXTERNAL, SUITE_TASKS
from ccsbench.utils.files import write_json

CCS_DECIMALS = 2
MZ_TOLERANCE = 0.01


def find_related_ids(edition: Edition, test_set: str) -> set[str]:
    """Return the ids of `test_set` that share a leakage group with a record of the edition."""
    rows = edition.fold(test_set, "test")
    return set(rows.loc[rows["group"].isin(edition.records(["group"])["group"]), "id"])


def find_republished_ids(edition: Edition, test_set: str) -> set[str]:
    """Return the ids of `test_set` with the adduct, CCS, and name or m/z of a raw row of a training source.

    Rejected raw rows count too: they come from the training laboratories.
    """
    raw_rows = edition.provenance()
    raw_rows = raw_rows.assign(
        ccs=raw_rows["ccs"].round(CCS_DECIMALS), name=raw_rows["name"].str.strip().str.lower()
    )
    pairs = pd.merge(
        raw_rows[(raw_rows["source"] == test_set) & (raw_rows["status"] != "rejected")],
        raw_rows[raw_rows["source"].isin(EDITIONS[edition.name].sources)],
        on=["adduct", "ccs"],
        suffixes=("", "_training"),
    )
    has_same_name = (pairs["name"] == pairs["name_training"]) & (pairs["name"] != "")
    has_same_mz = (pairs["mz"] - pairs["mz_training"]).abs() < MZ_TOLERANCE
    return set(pairs.loc[has_same_name | has_same_mz, "id"])


def main() -> None:
    core = ccsbench.open_edition("core")
    ids_by_test_set = {
        test_set: sorted(find_related_ids(core, test_set) | find_republished_ids(core, test_set))
        for test_set in SUITE_TASKS[EXTERNAL].test_sets
    }
    write_json(EXCLUDED_IDS_PATH, ids_by_test_set)


if __name__ == "__main__":
    main()
