"""Detect, from predictions alone, a model that was not reset between the suite's trainings.

One split's training records are another's test records, so such a model has seen the test labels of each
training but its first. `cv` predicts every record, so the trainings can be compared on the same records.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.data.suite import CV, CV_FOLDS, EXTERNAL, SUITE_TASKS
from ccsbench.evaluation.evaluation_set import AlignedPredictions
from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.metrics import compute_percent_error

# Limits on a ratio of MPDs, which a 95% interval must clear. Among the baselines, a task's MPD is 0.99 to
# 1.39 times that of `cv` on the same records, and the worst `cv` fold's is at most 1.19 times the best's.
MIN_TASK_TO_CV_RATIO, MAX_TASK_TO_CV_RATIO = 0.95, 1.5
MAX_FOLD_RATIO = 1.2
MIN_COMPARED_ROWS = 50
_COMPARED_TASKS = [name for name in SUITE_TASKS if name not in (CV, EXTERNAL)]
_ADVICE = "The model has probably kept state between trainings; create a new one for each split."


class _Errors(NamedTuple):
    """The absolute percent errors, of shape (rows, seeds), with each row's id and resampling group."""

    values: np.ndarray
    ids: np.ndarray
    groups: np.ndarray


def detect_carried_state(test_sets: Mapping[str, AlignedPredictions]) -> dict[str, str]:
    """Compare the errors of one model's trainings with each other, seed by seed.

    Args:
        test_sets: The predictions by test set. Sets that are absent are not compared.

    Returns:
        The reason by test set, for each whose error is inconsistent with that of the other trainings.
    """
    names = [name for name in (*CV_FOLDS, *_COMPARED_TASKS) if name in test_sets]
    if not any(name in CV_FOLDS for name in names):
        return {}
    seed_count = min(test_sets[name].values.shape[1] for name in names)
    task_errors = {name: _compute_errors(test_sets[name], seed_count) for name in names}
    fold_errors = {name: task_errors.pop(name) for name in CV_FOLDS if name in task_errors}
    reasons: dict[str, str] = {}
    for name, finding in (*_compare_tasks_with_cv(task_errors, fold_errors), *_compare_folds(fold_errors)):
        reasons.setdefault(name, f"{finding} {_ADVICE}")
    return reasons


def _compute_errors(predictions: AlignedPredictions, seed_count: int) -> _Errors:
    measured, ids, groups = (
        predictions.evaluation_set.rows[column].to_numpy()[predictions.covered]
        for column in ("ccs", "id", "split_group")
    )
    errors = compute_percent_error(measured[:, None], predictions.values[predictions.covered, :seed_count])
    return _Errors(np.abs(errors), ids, groups)


def _compare_tasks_with_cv(
    task_errors: Mapping[str, _Errors], fold_errors: Mapping[str, _Errors]
) -> Iterator[tuple[str, str]]:
    cv = _Errors(*map(np.concatenate, zip(*fold_errors.values(), strict=True)))
    cv_ids = pd.Index(cv.ids, dtype=object)
    for name, task in task_errors.items():
        cv_indices = cv_ids.get_indexer(pd.Index(task.ids, dtype=object))
        if (is_shared := cv_indices >= 0).sum() < MIN_COMPARED_ROWS:
            continue
        for errors, cv_errors in zip(
            task.values[is_shared].T, cv.values[cv_indices[is_shared]].T, strict=True
        ):
            for excess, expectation in (
                (MIN_TASK_TO_CV_RATIO * cv_errors - errors, "it is the harder task"),
                (errors - MAX_TASK_TO_CV_RATIO * cv_errors, "it is not that much harder"),
            ):
                if excess.mean() > 0 and _compute_interval(excess, task.groups[is_shared])[0] > 0:
                    scores = f"{errors.mean():.2f} where cv has {cv_errors.mean():.2f}"
                    yield name, f"{name} has an MPD of {scores} on the same records, but {expectation}."


def _compare_folds(fold_errors: Mapping[str, _Errors]) -> Iterator[tuple[str, str]]:
    names = [name for name, errors in fold_errors.items() if len(errors.ids) >= MIN_COMPARED_ROWS]
    for seed_index, mpds in enumerate(
        np.transpose([fold_errors[name].values.mean(axis=0) for name in names])
    ):
        if mpds.max() <= MAX_FOLD_RATIO * mpds.min():
            continue
        best, worst = names[mpds.argmin()], names[mpds.argmax()]
        (_, best_high), (worst_low, _) = (
            _compute_interval(fold_errors[name].values[:, seed_index], fold_errors[name].groups)
            for name in (best, worst)
        )
        if worst_low > MAX_FOLD_RATIO * best_high:
            scores = f"{mpds.min():.2f} and {worst} of {mpds.max():.2f}"
            yield best, f"{best} has an MPD of {scores}, but the folds are equally hard."


def _compute_interval(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the 95% confidence interval of the mean. It is NaN if there are too few groups."""
    return ClusterBootstrap(pd.Series(groups)).compute_mean_intervals(values[:, None])[0]
