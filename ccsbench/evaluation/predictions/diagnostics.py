"""Diagnose predictions that do not match a fold: another split or edition, lost stereochemistry, or units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import EditionLike, list_built_editions, open_edition
from ccsbench.data.edition.schema import FOLDS
from ccsbench.errors import CCSBenchError, PredictionError, format_truncated_list
from ccsbench.evaluation.evaluation_set import EvaluationSet
from ccsbench.evaluation.predictions.ion_id_resolver import IonIdResolver
from ccsbench.evaluation.predictions.readers import RunPredictions
from ccsbench.stats.metrics import compute_exact_match_fraction, compute_pearson

_MIN_MATCHING_JACCARD_INDEX = 0.8  # of the file's ids and those of a fold
# Ranges of the median ratio of predicted to measured CCS.
_SQUARE_NANOMETRE_RATIO_RANGE = (0.005, 0.02)
_VALID_RATIO_RANGE = (0.2, 5)
_MIN_CHECKED_ROW_COUNT = 10
_MIN_LABEL_COLUMN_MATCH_FRACTION = 0.5  # with more exact matches, a column is taken to hold the labels


def check_predicted_values(run: RunPredictions, measured: np.ndarray, predicted: np.ndarray) -> list[str]:
    """Check that the values are CCS predictions in Å², and return notes on suspect ones.

    Raises:
        PredictionError: If the values have another unit or scale, or if an inferred column holds the labels.
    """
    ratio = float(np.median(predicted / measured))
    if _SQUARE_NANOMETRE_RATIO_RANGE[0] < ratio < _SQUARE_NANOMETRE_RATIO_RANGE[1]:
        raise PredictionError(f"{run.origin} seems to be in nm². CCS is scored in Å²: multiply by 100.")
    if not _VALID_RATIO_RANGE[0] < ratio < _VALID_RATIO_RANGE[1]:
        raise PredictionError(
            f"{run.origin} has a median ratio of {ratio:.3g} to the measured CCS, so the two are not both "
            "in Å². Undo any scaling or logarithm (1 nm² is 100 Å²), or select another column with "
            "`column=NAME`."
        )
    if len(measured) < _MIN_CHECKED_ROW_COUNT:
        return []
    if compute_exact_match_fraction(measured, predicted) > _MIN_LABEL_COLUMN_MATCH_FRACTION:
        if run.inferred_column:
            raise PredictionError(
                f"{run.origin} holds the measured values, not predictions. Select them with `column=NAME`."
            )
        return ["Most of these predictions equal the measured values."]
    if run.is_positional and compute_pearson(measured, predicted) < 0.5:
        return [
            "These values correlate weakly with the labels. "
            "Check that they are in the order that `ccsbench export` wrote."
        ]
    return []


def diagnose_missing_rows(
    rows: pd.DataFrame, evaluation_set: EvaluationSet, is_missing: np.ndarray, resolver: IonIdResolver
) -> list[str]:
    """Return the likely reasons why the file's `rows` lack the evaluation set's rows in `is_missing`."""
    if evaluation_set.edition is None:
        return []
    hints = (
        suggest_matching_fold(set(rows["id"]) - {""}, evaluation_set),
        describe_unresolved_rows(rows),
        _describe_stereoisomer_mismatch(rows, evaluation_set, is_missing, resolver),
    )
    return [hint for hint in hints if hint]


def describe_unresolved_rows(rows: pd.DataFrame) -> str | None:
    """Return one sentence on the rows that could not be resolved to an ion, or None if there are none."""
    problems = rows.loc[rows["problem"] != "", "problem"]
    examples = format_truncated_list((f"row {number}: {problem}" for number, problem in problems.items()), 3)
    return f"{len(problems):,} of the file's rows name no ion ({examples})." if len(problems) else None


def describe_folds_of_length(row_count: int, evaluation_set: EvaluationSet) -> str:
    """Return a space and one sentence that lists the folds with `row_count` rows, or "" if there are none."""
    titles = [fold.title for fold in _iter_candidate_folds(evaluation_set) if len(fold.rows) == row_count]
    return f" That is the length of {format_truncated_list(titles, 3)}." if titles else ""


def suggest_matching_fold(ion_ids: set[str], evaluation_set: EvaluationSet) -> str | None:
    """Return a hint if `ion_ids` match another fold better than `evaluation_set`, or barely match it."""

    def compute_jaccard_index(fold: EvaluationSet) -> float:
        fold_ids = set(fold.rows["id"].tolist())
        return len(ion_ids & fold_ids) / len(ion_ids | fold_ids)

    if (current_jaccard := compute_jaccard_index(evaluation_set)) > 0.99:
        return None
    best = max(_iter_candidate_folds(evaluation_set), key=compute_jaccard_index, default=evaluation_set)
    if best.edition is not None and compute_jaccard_index(best) > max(
        _MIN_MATCHING_JACCARD_INDEX, current_jaccard
    ):
        arguments = f"edition={best.edition.folder.name!r}, split={best.split!r}"
        if best.fold != "test":
            arguments += f", fold={best.fold!r}"
        return f"The file matches {best.title}: use `{arguments}`."
    return "The file may be for another split or edition." if current_jaccard < 0.2 else None


def _iter_candidate_folds(evaluation_set: EvaluationSet) -> Iterator[EvaluationSet]:
    """Yield the folds of the set's edition, then the held-out folds of other editions in its directory."""
    current_edition = evaluation_set.edition
    assert current_edition is not None
    data_directory = current_edition.folder.parent
    other_names = [
        name for name in list_built_editions(data_directory) if name != current_edition.folder.name
    ]
    candidates: list[EditionLike] = [current_edition, *other_names]
    for candidate in candidates:
        try:
            edition = open_edition(candidate, data_directory)
            for split in edition.splits:
                for fold in FOLDS if edition.get_training_split(split) == split else ("test",):
                    if fold != "train" or candidate is current_edition:
                        yield EvaluationSet.from_edition(edition, split, fold)
        except CCSBenchError:  # a corrupt edition must not mask the error that is being diagnosed
            continue


def _describe_stereoisomer_mismatch(
    rows: pd.DataFrame, evaluation_set: EvaluationSet, is_missing: np.ndarray, resolver: IonIdResolver
) -> str | None:
    unmatched_notations = rows.loc[~rows["id"].isin(evaluation_set.rows["id"]), "structure"]
    skeletons = {getattr(resolver.structures.get(text), "skeleton", None) for text in unmatched_notations}
    mismatch_count = evaluation_set.rows.loc[is_missing, "skeleton"].isin(skeletons).sum()
    if mismatch_count < is_missing.sum() / 2:
        return None
    return (
        f"For {mismatch_count:,} of the missing rows the file has the skeleton, but another stereoisomer or "
        "adduct. Keep the `id` column that `ccsbench export` writes, or each SMILES with its stereochemistry."
    )
