"""Decide which runs a maintainer must review: those with leaked labels, carried state or copied values."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ccsbench.evaluation.carried_state import detect_carried_state
from ccsbench.evaluation.contamination import detect_test_contamination
from ccsbench.leaderboard.entries import ScoredRun

# The median deviation of the log ratio of two runs' predictions. The closest baselines, a model and its
# distilled student, differ by 0.0015, and two seeds of one model by 0.001.
MAX_COPY_DEVIATION = 0.0005
_MAX_COMPARED_ROWS = 300


def find_review_reasons(
    scored_runs: Sequence[ScoredRun], reviewed_digests: Collection[str]
) -> dict[ScoredRun, str]:
    """Return the reason for each run that fails a check, unless its digest is among `reviewed_digests`."""
    reasons: dict[ScoredRun, str] = {}
    for scored, reason in (
        *_find_leaked_labels(scored_runs),
        *_find_carried_state(scored_runs),
        *_find_copies(scored_runs),
    ):
        if scored.run.sha256 not in reviewed_digests:
            reasons.setdefault(scored, reason)
    return reasons


def _find_leaked_labels(scored_runs: Sequence[ScoredRun]) -> Iterator[tuple[ScoredRun, str]]:
    for scored in scored_runs:
        if reason := detect_test_contamination(scored.predictions, bool(scored.metadata.outside_data)):
            yield scored, reason


def _find_carried_state(scored_runs: Sequence[ScoredRun]) -> Iterator[tuple[ScoredRun, str]]:
    runs_by_entry: dict[tuple[str, str], dict[str, ScoredRun]] = defaultdict(dict)
    for scored in scored_runs:
        runs_by_entry[scored.entry_key][scored.run.split] = scored
    for runs in runs_by_entry.values():
        reasons = detect_carried_state({split: scored.predictions for split, scored in runs.items()})
        yield from ((runs[split], reason) for split, reason in reasons.items())


def _find_copies(scored_runs: Sequence[ScoredRun]) -> Iterator[tuple[ScoredRun, str]]:
    """Yield each run that repeats an earlier run on its test set, up to one factor."""
    earlier_runs: dict[tuple[str, int, str], list[tuple[ScoredRun, np.ndarray]]] = defaultdict(list)
    for scored in sorted(scored_runs, key=lambda scored: (scored.run.submitted_at or "", scored.modified_at)):
        log_values = _sample_log_values(scored.predictions.values)
        for earlier, earlier_log_values in earlier_runs[scored.run.test_set_key]:
            filled_fraction = max(scored.run.filled_rows, earlier.run.filled_rows) / len(
                scored.predictions.values
            )
            if _compute_min_deviation(log_values, earlier_log_values, filled_fraction) < MAX_COPY_DEVIATION:
                yield scored, f"these predictions are a copy of those of the entry {earlier.metadata.name!r}."
        earlier_runs[scored.run.test_set_key].append((scored, log_values))


def _sample_log_values(values: np.ndarray) -> np.ndarray:
    """Return the logarithm of evenly spaced rows, with a column for each seed and one for their mean."""
    sample = values[:: 1 + len(values) // _MAX_COMPARED_ROWS]
    return np.log(np.column_stack([sample, sample.mean(axis=1)]) if sample.shape[1] > 1 else sample)


def _compute_min_deviation(first: np.ndarray, second: np.ndarray, filled_fraction: float) -> float:
    """Return the least median deviation of the log ratio between a column of `first` and one of `second`.

    Filled rows are declared copies, so the quantile is that of the median of the other rows.
    """
    log_ratios = first[:, :, None] - second[:, None, :]
    middle = len(log_ratios) // 2
    deviations = np.abs(log_ratios - np.sort(log_ratios, axis=0)[middle])
    return float(np.sort(deviations, axis=0)[int(middle * (1 + filled_fraction))].min())
