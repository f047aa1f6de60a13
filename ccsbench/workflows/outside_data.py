"""Extend training folds with the audited records of `full`, for the outside-data track."""

import json
import logging
from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd

from ccsbench.data.edition.reader import Edition, open_edition
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.leakage_audit import audit_folds
from ccsbench.training.train import TrainingSet
from ccsbench.utils.cache import open_cache
from ccsbench.utils.checkpoints import compute_run_key

logger = logging.getLogger(__name__)

OUTSIDE_EDITION = "full"
_HELD_OUT_FOLDS = ("validation", "test")
_RAW_ROW_COLUMNS = ["source", "file", "row"]


def add_outside_records(training_sets: Mapping[str, TrainingSet], edition: Edition) -> dict[str, TrainingSet]:
    """Return the training sets of `edition`, by split, with the outside records that pass their audits.

    The training folds gain the boolean column `outside`, and the provenance declares the outside data.

    Raises:
        NotFoundError: `full` is not built in the directory that holds `edition`.
    """
    outside_edition = open_edition(OUTSIDE_EDITION, edition.folder.parent)
    records = outside_edition.records()
    records = records[~records["id"].isin(edition.records(["id"])["id"])]
    with open_cache("audits", "outside-data") as cache:
        key = compute_run_key(
            version("ccsbench"), edition.digest, outside_edition.digest, list(training_sets)
        )
        if not (content := cache.read([key]).get(key)):
            content = json.dumps(_find_leaking_ids(records, outside_edition, training_sets, edition)).encode()
            cache.write({key: content})
    declaration = f"The audited records of the edition {OUTSIDE_EDITION}, revision {outside_edition.revision}"
    extended_sets = {}
    for split, leaking_ids in json.loads(content).items():
        folds, provenance = training_sets[split]
        added = records[~records["id"].isin(leaking_ids)]
        # These columns describe a record's relation to the training fold, as for any training record.
        added = added.assign(split_group=added["group"], similarity=1.0, stereo_clean=True, test_set="")
        tables = [folds["train"].assign(outside=False), added.assign(outside=True)]
        extended_sets[split] = TrainingSet(
            {**folds, "train": pd.concat(tables, ignore_index=True)},
            {**provenance, "outside_data": declaration},
        )
    return extended_sets


def _find_leaking_ids(
    records: pd.DataFrame,
    outside_edition: Edition,
    training_sets: Mapping[str, TrainingSet],
    edition: Edition,
) -> dict[str, list[str]]:
    """Return, by split, the ids of `records` that fail the audit against its validation or test fold."""
    logger.info(f"Auditing {len(records):,} records of {OUTSIDE_EDITION}. The result is cached.")
    held_out_sets = [
        EvaluationSet.from_edition(edition, split, fold)
        for split in training_sets
        for fold in _HELD_OUT_FOLDS
    ]
    audits = iter(audit_folds(records[["id", "smiles", "adduct"]], held_out_sets))
    # The two editions may assign one raw row to different structures, which no audit of structures can see.
    raw_rows, outside_raw_rows = (
        item.provenance([*_RAW_ROW_COLUMNS, "id"]).query("id != ''") for item in (edition, outside_edition)
    )
    shared_rows = raw_rows.merge(outside_raw_rows, on=_RAW_ROW_COLUMNS, suffixes=("", "_outside"))
    leaking_ids = {}
    for split, (folds, _) in training_sets.items():
        clean_ids = set(records["id"])
        for fold in _HELD_OUT_FOLDS:
            clean_ids &= set(next(audits).clean["id"])
            clean_ids -= set(shared_rows.loc[shared_rows["id"].isin(folds[fold]["id"]), "id_outside"])
        leaking_ids[split] = sorted(set(records["id"]) - clean_ids)
    return leaking_ids
