"""Align predictions with the rows of an evaluation set, and reject input that would distort the score."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ccsbench.errors import PredictionError, format_truncated_list
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.predictions.diagnostics import (
    check_predicted_values,
    describe_folds_of_length,
    describe_unresolved_rows,
    diagnose_missing_rows,
)
from ccsbench.evaluation.predictions.ion_id_resolver import IonIdResolver
from ccsbench.evaluation.predictions.readers import RunPredictions
from ccsbench.io.table import MISSING_VALUES

MAX_CCS = 1e6  # larger than any ion's, and small enough to square
_MISSING_PREDICTION_TEXTS = [text for text in MISSING_VALUES if text != "nan"]
_MAX_UNDIAGNOSED_ABSENT_FRACTION = 0.1
_MAX_RERUN_DIFFERENCE = 0.06  # relative; published stochastic tools reach 5% on one ion
_ROUNDING_TOLERANCE = 1e-5  # relative; float32 sums differ by less between batches


class MissingRowsError(PredictionError):
    """Rows of the evaluation set have no prediction. `problem` is the message without the advice."""

    def __init__(self, problem: str, all_missing: bool = True) -> None:
        advice = (
            "" if all_missing else "\nPass `allow_partial=True` to score the other rows, with their coverage."
        )
        super().__init__(problem + advice)
        self.problem = problem


def align_predictions(
    runs: Sequence[RunPredictions],
    evaluation_set: EvaluationSet,
    *,
    allow_partial: bool = False,
    resolver: IonIdResolver | None = None,
) -> AlignedPredictions:
    """Align the runs of one model with an evaluation set. A row is covered only if every run predicts it.

    Args:
        runs: The predictions of each seed.
        evaluation_set: The rows to align with.
        allow_partial: Accept runs that predict only some of the rows.
        resolver: A resolver to reuse, with its cache of standardised structures.

    Raises:
        MissingRowsError: If a run predicts no row, or lacks a row and `allow_partial` is false.
        PredictionError: If predictions are invalid, conflicting or out of order.
    """
    resolver = resolver or IonIdResolver(evaluation_set.rows if evaluation_set.edition else None)
    aligned_runs = [_align_run(run, evaluation_set, allow_partial, resolver) for run in runs]
    predictions = np.hstack([aligned.values for aligned in aligned_runs])
    predictions[np.isnan(predictions).any(axis=1)] = np.nan
    if np.isnan(predictions).all():
        raise PredictionError(f"The {len(runs)} seeds have no row of {evaluation_set.title} in common.")
    run_bounds = [aligned.bounds for aligned in aligned_runs if aligned.bounds is not None]
    return AlignedPredictions(
        evaluation_set,
        predictions,
        ignored_row_count=max(aligned.ignored_row_count for aligned in aligned_runs),
        notes=merge_notes(
            {run.origin: aligned.notes for run, aligned in zip(runs, aligned_runs, strict=True)}
        ),
        bounds=np.concatenate(run_bounds, axis=2) if len(run_bounds) == len(runs) else None,
    )


def merge_notes(notes_by_source: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Return each distinct note, prefixed with the sources that it applies to unless it applies to all."""
    sources_by_note = {
        note: [source for source, source_notes in notes_by_source.items() if note in source_notes]
        for notes in notes_by_source.values()
        for note in notes
    }
    return tuple(
        note if len(sources) == len(notes_by_source) else f"{format_truncated_list(sources)}: {note}"
        for note, sources in sources_by_note.items()
    )


def _align_run(
    run: RunPredictions, evaluation_set: EvaluationSet, allow_partial: bool, resolver: IonIdResolver
) -> AlignedPredictions:
    rows, expected_ids = _resolve_row_ids(run, evaluation_set, resolver), evaluation_set.rows["id"]
    is_expected = rows["id"].isin(expected_ids)
    predicted_rows = _select_predicted_rows(rows[is_expected], run.origin)
    predictions_by_id, notes = _merge_duplicate_predictions(predicted_rows, expected_ids, run.origin)
    predicted = predictions_by_id.reindex(expected_ids).to_numpy(float)

    is_missing = np.isnan(predicted)
    if is_missing.all() or (is_missing.any() and not allow_partial):
        hints = diagnose_missing_rows(rows, evaluation_set, is_missing, resolver)
        problem = _describe_missing_rows(run.origin, evaluation_set, is_missing)
        raise MissingRowsError("\n".join([problem, *hints]), is_missing.all())
    if (~expected_ids.isin(rows["id"])).mean() > _MAX_UNDIAGNOSED_ABSENT_FRACTION:
        notes += diagnose_missing_rows(rows, evaluation_set, is_missing, resolver)
    elif (unresolved_note := describe_unresolved_rows(rows)) is not None:
        notes.append(unresolved_note)
    measured = evaluation_set.rows["ccs"].to_numpy()
    notes += check_predicted_values(run, measured[~is_missing], predicted[~is_missing])
    bounds = None
    if "low" in predicted_rows:
        if (lacks_bounds := predicted_rows[["low", "high"]].isna().any(axis=1)).any():
            notes.append(
                f"Intervals are not scored: row {lacks_bounds.idxmax()} has a prediction and no interval."
            )
        else:
            bounds = (
                _compute_bounds_by_id(predicted_rows, run.origin)
                .reindex(expected_ids)
                .to_numpy()
                .T[..., None]
            )
    return AlignedPredictions(
        evaluation_set, predicted[:, None], int((~is_expected).sum()), tuple(notes), bounds=bounds
    )


def _compute_bounds_by_id(rows: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Validate the prediction intervals, and return each ion's mean `low` and `high`."""
    is_valid = (rows["low"] <= rows["high"]) & (rows[["low", "high"]].abs() < MAX_CCS).all(axis=1)
    if not is_valid.all():
        row_number, row = next(rows[~is_valid].iterrows())
        raise PredictionError(
            f"{origin}, row {row_number}: {row['low']:g} to {row['high']:g} is not an interval of CCS."
        )
    return rows.groupby("id")[["low", "high"]].mean()


def _resolve_row_ids(
    run: RunPredictions, evaluation_set: EvaluationSet, resolver: IonIdResolver
) -> pd.DataFrame:
    rows = _assign_ids_by_position(run, evaluation_set, resolver) if run.is_positional else run.rows
    if len(inconsistent_rows := resolver.find_inconsistent_rows(rows)):
        raise PredictionError(
            f"{run.origin}: in {len(inconsistent_rows):,} rows, starting at row "
            f"{inconsistent_rows.index[0]}, the id denotes one ion, and the SMILES and adduct another. "
            "A column may have been sorted by itself."
        )
    return resolver.resolve_ids(rows)


def _assign_ids_by_position(
    run: RunPredictions, evaluation_set: EvaluationSet, resolver: IonIdResolver
) -> pd.DataFrame:
    """Return the rows with the evaluation set's ids, after checking any structures or labels."""
    if len(run.rows) != len(evaluation_set.rows):
        raise PredictionError(
            f"{run.origin} has {len(run.rows):,} values, but {evaluation_set.title} has "
            f"{len(evaluation_set.rows):,} rows.{describe_folds_of_length(len(run.rows), evaluation_set)} "
            "It is aligned by position, since it identifies its ions neither by the `id` from "
            "`ccsbench export` nor by `smiles` and `adduct`."
        )
    notations, expected_rows = run.rows["structure"], evaluation_set.rows.set_index(run.rows.index)
    differing_notations = notations[(notations != "") & (notations != expected_rows["smiles"])]
    resolver.standardize_structures(differing_notations.tolist())
    for row_number, notation in differing_notations.items():
        if (
            getattr(resolver.structures[notation], "skeleton", None)
            != expected_rows.at[row_number, "skeleton"]
        ):
            raise PredictionError(
                f"{run.origin} is not in the order of {evaluation_set.title}: row {row_number} has another "
                "molecule. Keep the order, or the `id` or `adduct` column, that `ccsbench export` wrote."
            )
    if "measured" in run.rows:
        is_mismatch = ~np.isclose(run.rows["measured"], evaluation_set.rows["ccs"], rtol=1e-3)
        if is_mismatch.any():
            raise PredictionError(
                f"{run.origin} is not in the order of {evaluation_set.title}: {is_mismatch.sum():,} labels "
                f"differ from the fold's, starting at position {is_mismatch.argmax() + 1}."
            )
    return run.rows.assign(id=evaluation_set.rows["id"].to_numpy())


def _select_predicted_rows(rows: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Return the rows that have a prediction. An empty cell is missing; other invalid values raise."""
    rows = rows[~rows["text"].str.lower().isin(_MISSING_PREDICTION_TEXTS)]
    invalid_texts = rows.loc[~rows["value"].between(0, MAX_CCS, inclusive="neither"), "text"]
    if len(invalid_texts):
        examples = format_truncated_list(
            f"row {number} has {text[:30]!r}" for number, text in invalid_texts.items()
        )
        raise PredictionError(
            f"{origin}: {len(invalid_texts):,} of the predictions are not a valid CCS, which is a finite, "
            f"positive number: {examples}."
        )
    return rows


def _merge_duplicate_predictions(
    rows: pd.DataFrame, expected_ids: pd.Series, origin: str
) -> tuple[pd.Series, list[str]]:
    """Return one prediction per ion id, and a note if differing predictions were averaged."""
    if rows["id"].is_unique:
        return rows.set_index("id")["value"], []
    statistics = rows.sort_values("value").groupby("id")["value"].agg(["min", "max", "mean", "size"])
    differing = statistics[statistics["max"] - statistics["min"] > _ROUNDING_TOLERANCE * statistics["max"]]
    # A stochastic tool that is run on each measurement of an external ion gives slightly different values.
    measurement_counts = expected_ids.value_counts().reindex(differing.index)
    exceeds_tolerance = differing["max"] > (1 + _MAX_RERUN_DIFFERENCE) * differing["min"]
    conflicting_ids = differing.index[(differing["size"] > measurement_counts) | exceeds_tolerance]
    if len(conflicting_ids):
        texts = rows.loc[rows["id"] == conflicting_ids[0], "text"]
        examples = format_truncated_list(f"row {number} has {text}" for number, text in texts.items())
        raise PredictionError(
            f"{origin} has conflicting predictions for {len(conflicting_ids):,} of the ions. "
            f"The first is {conflicting_ids[0]}: {examples}. Each ion needs one value. Stereoisomers are "
            "different ions, so keep the ids or the stereochemistry of the SMILES. Put seeds in separate "
            "columns, or add a `seed` column."
        )
    predictions_by_id = statistics["mean"].where(statistics["max"] > statistics["min"], statistics["min"])
    note = "Ions measured more than once have slightly different predictions, which are averaged."
    return predictions_by_id, [note] if len(differing) else []


def _describe_missing_rows(origin: str, evaluation_set: EvaluationSet, is_missing: np.ndarray) -> str:
    missing_rows = evaluation_set.rows[is_missing].drop_duplicates("id")
    if evaluation_set.edition:
        smiles = missing_rows["smiles"]
        smiles = smiles.where(smiles.str.len() <= 60, smiles.str[:59] + "…")
        names = missing_rows["id"] + " (" + smiles + " " + missing_rows["adduct"] + ")"
    else:
        names = missing_rows["location"]
    return (
        f"{origin}: {is_missing.sum():,} of the {len(is_missing):,} rows of {evaluation_set.title} "
        f"are missing a prediction: {format_truncated_list(names, 3)}."
    )
