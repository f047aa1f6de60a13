"""Detect test contamination. The test labels are public, so a model may have been trained on them."""

import logging
from dataclasses import replace

import numpy as np

from ccsbench.evaluation.carried_state import detect_carried_state
from ccsbench.evaluation.evaluation_set import AlignedPredictions
from ccsbench.models import DEFAULT_MODEL, get_model_class, get_model_directory, read_model
from ccsbench.stats.metrics import compute_exact_match_fraction, compute_mpd, infer_rounding_step

logger = logging.getLogger(__name__)

# The lowest plausible MPD, as a fraction of the edition's noise floor or, if it has none, of core's.
# The floor is for single measurements, and a label that is the median of several studies is less noisy.
MIN_EDITION_NOISE_FRACTION = 0.9
MIN_FALLBACK_NOISE_FRACTION = 0.5
MAX_EXACT_MATCH_FRACTION = 1 / 3
_MIN_COMPARED_ROWS, _MAX_COMPARED_ROWS = 10, 30
_PREDICT_ROUNDING_STEP = 0.01  # `ccsbench predict` rounds to this, so finer values are not its output
_SAME_MODEL_TOLERANCE = 0.001  # in log CCS; two runs with the same settings differ by several times this


def add_contamination_warnings(aligned_predictions: AlignedPredictions) -> AlignedPredictions:
    """Check each test set for contamination, log the warnings, and return a copy with them in `notes`."""
    messages = [f"Not a fair score: {reason}" for reason in list_contamination_reasons(aligned_predictions)]
    for message in messages:
        logger.warning(message)
    return replace(aligned_predictions, notes=(*messages, *aligned_predictions.notes))


def list_contamination_reasons(aligned_predictions: AlignedPredictions) -> list[str]:
    """Return the distinct reasons to believe that the model has seen the labels of any of its test sets."""
    test_sets = aligned_predictions.split_by_test_set()
    reasons = [*map(detect_test_contamination, test_sets.values()), *detect_carried_state(test_sets).values()]
    return list(dict.fromkeys(filter(None, reasons)))


def detect_test_contamination(
    aligned_predictions: AlignedPredictions, outside_data_allowed: bool = True
) -> str | None:
    """Check whether predictions for a held-out fold appear to derive from its labels.

    Args:
        aligned_predictions: The predictions for one test set.
        outside_data_allowed: Accept the pretrained model's predictions on a split that it was not trained on.

    Returns:
        The reason for the first failed check, or None if all pass.
    """
    evaluation_set, is_covered = aligned_predictions.evaluation_set, aligned_predictions.covered
    if evaluation_set.edition is None or evaluation_set.fold == "train":
        return None
    if _matches_pretrained_model(aligned_predictions):
        if evaluation_set.split not in get_model_class(DEFAULT_MODEL).pretrained_held_out_splits:
            return (
                "these predictions come from the weights that ship with `ccsbench predict`, which were "
                "trained on such test rows. Train on the split with `ccsbench train fast`."
            )
        if not outside_data_allowed:
            return "the weights that ship with `ccsbench predict` need `outside_data=...`."
    measured, predictions = (
        evaluation_set.rows["ccs"].to_numpy()[is_covered],
        aligned_predictions.values[is_covered],
    )
    noise_floor = evaluation_set.noise_floor
    min_fraction = (
        MIN_EDITION_NOISE_FRACTION if evaluation_set.edition.noise_floor else MIN_FALLBACK_NOISE_FRACTION
    )
    lowest_mpd = min(compute_mpd(measured, predicted) for predicted in predictions.T)
    if lowest_mpd < min_fraction * noise_floor:
        return (
            f"an MPD of {lowest_mpd:.2f} is implausibly far below the measurement noise of "
            f"{noise_floor:.2f}, so the model has probably seen these rows."
        )
    exact_fraction = max(compute_exact_match_fraction(measured, predicted) for predicted in predictions.T)
    if exact_fraction > MAX_EXACT_MATCH_FRACTION:
        return f"{exact_fraction:.0%} of the predictions equal the test labels to 0.05 Å²."
    return None


def _matches_pretrained_model(aligned_predictions: AlignedPredictions) -> bool:
    """Return whether a seed equals the pretrained model's output up to one factor, as after calibration."""
    is_covered = aligned_predictions.covered
    predictions = aligned_predictions.values[is_covered][:_MAX_COMPARED_ROWS]
    rounded_runs = [run for run in predictions.T if infer_rounding_step(run) >= _PREDICT_ROUNDING_STEP]
    if not rounded_runs or len(predictions) < _MIN_COMPARED_ROWS:
        return False
    ions = aligned_predictions.evaluation_set.rows.loc[is_covered, ["smiles", "adduct"]][:_MAX_COMPARED_ROWS]
    pretrained_ccs = read_model(get_model_directory(DEFAULT_MODEL)).predict(ions)["ccs_pred"]
    log_ratios = (np.log(run / pretrained_ccs) for run in rounded_runs)
    return any((ratio - ratio.median()).abs().median() < _SAME_MODEL_TOLERANCE for ratio in log_ratios)
