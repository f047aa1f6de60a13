"""The frozen folds and digests of the official editions."""

from pathlib import Path

import pandas as pd

from ccsbench.data.builder.folds import FixedFolds, tabulate_folds_by_id
from ccsbench.data.edition.writer import EditionData
from ccsbench.data.sources.catalogue import RAW_SOURCES_DIRECTORY
from ccsbench.errors import format_truncated_list
from ccsbench.utils.files import read_json, write_json

FROZEN_DIRECTORY = RAW_SOURCES_DIRECTORY / "frozen"


def load_frozen_folds(edition: str) -> FixedFolds:
    """Return, for each split of an official edition, the fold of each record id."""
    return dict(pd.read_parquet(FROZEN_DIRECTORY / f"{edition}.parquet").items())


def load_frozen_digests(edition: str) -> dict[str, str]:
    """Return the digests of an official edition's ids, labels and splits."""
    return read_json(FROZEN_DIRECTORY / f"{edition}.json")


def describe_differences(edition: str, records: pd.DataFrame, digests: dict[str, str]) -> list[str]:
    """Return the differences between a build and the frozen edition: none if the build is official."""
    frozen_digests = load_frozen_digests(edition)
    changed = [
        component
        for component in frozen_digests | digests
        if frozen_digests.get(component) != digests.get(component)
    ]
    if "ids" not in changed:
        return [f"these differ from the frozen edition: {', '.join(changed)}"] if changed else []
    expected_ids, actual_ids = set(next(iter(load_frozen_folds(edition).values())).index), set(records["id"])
    ids_by_description = {
        "frozen records are missing": expected_ids - actual_ids,
        "records are new": actual_ids - expected_ids,
    }
    return [
        f"{len(ids):,} {description} ({format_truncated_list(sorted(ids), 3)})"
        for description, ids in ids_by_description.items()
        if ids
    ]


def freeze_edition(edition: str, edition_data: EditionData, directory: Path = FROZEN_DIRECTORY) -> None:
    """Store `edition_data` as the official edition. Only digests, hashed ids and their folds are written."""
    folds = tabulate_folds_by_id(
        {name: split.folds for name, split in edition_data.splits.items()}, edition_data.records["id"]
    )
    primary_splits = [name for name, split in edition_data.splits.items() if split.trains_on == name]
    folds[primary_splits].to_parquet(
        directory / f"{edition}.parquet", compression="zstd", compression_level=19
    )
    write_json(directory / f"{edition}.json", edition_data.compute_digests())
