"""Report the outcome of each row of a user's tables."""

import logging

import pandas as pd

from ccsbench.data.curation.curation_row import REJECTION_REASONS, CurationRow
from ccsbench.data.curation.records import build_provenance_table
from ccsbench.data.edition.reader import Edition
from ccsbench.data.library.derivation import is_valid_measurement
from ccsbench.errors import InputError

logger = logging.getLogger(__name__)

_OUTCOME_BY_REASON = {
    "agrees_with_edition": "added; agrees with the edition",
    "disagrees_with_edition": "added; differs from the edition",
    "conflicting_values": "added as one of several peaks",
    "outlier": "added as one of several peaks",
    "ambiguous_stereoisomer": "added without stereochemistry",
    "disagrees_with_stereoisomer": "added as one of several peaks",
}


def report_library_outcomes(name: str, rows: list[CurationRow], *, required: bool) -> None:
    """Log how many rows enter the library. Raise `InputError` if the table is `required` and none does."""
    provenance = build_provenance_table(rows)
    is_valid = is_valid_measurement(provenance)
    summary = (
        f"{name}: of {len(rows):,} values, {is_valid.sum():,} added, {(~is_valid).sum():,} rejected. "
        f"The benchmark gains {(provenance['status'] == 'kept').sum():,} records."
    )
    _report_rejections(summary, provenance[~is_valid], is_fatal=required and not is_valid.any())


def report_test_set_outcomes(name: str, rows: list[CurationRow]) -> None:
    """Log how many rows enter an external test set. Raise `InputError` if none does."""
    provenance = build_provenance_table(rows)
    is_kept = provenance["status"] == "kept"
    summary = f"{name}: of {len(rows):,} values, {is_kept.sum():,} kept, {(~is_kept).sum():,} rejected."
    _report_rejections(summary, provenance[~is_kept], is_fatal=not is_kept.any())


def _report_rejections(summary: str, rejected_rows: pd.DataFrame, *, is_fatal: bool) -> None:
    lines = [summary]
    for reason, count in rejected_rows["reason"].value_counts().items():
        first_row = rejected_rows[rejected_rows["reason"] == reason].iloc[0]
        example = f"{first_row['file']}, row {first_row['row']}"
        if first_row["detail"] != REJECTION_REASONS[reason]:
            example += f": {first_row['detail']}"
        lines.append(f"  {count:,} {reason}: {REJECTION_REASONS[reason]} (first: {example})")
        if reason == "needs_structure":
            lines.append(
                "    Add a SMILES or InChI column, or pass `pubchem=True` to send their identifiers to "
                "PubChem."
            )
    if is_fatal:
        raise InputError("\n".join(["No row is usable.", *lines]))
    logger.log(logging.WARNING if len(rejected_rows) else logging.INFO, "\n".join(lines))


def tabulate_row_outcomes(edition: Edition) -> pd.DataFrame:
    """Return the provenance of the rows that a custom edition added, with each one's `outcome` as text."""
    rows = edition.provenance()
    rows = rows[rows["source"] == edition.name]
    outcomes = rows["reason"].map(_OUTCOME_BY_REASON).fillna("added as a new ion")
    outcomes = outcomes.where(is_valid_measurement(rows), "rejected")
    return rows.assign(outcome=outcomes.mask(rows["detail"] != "", outcomes + " (" + rows["detail"] + ")"))
