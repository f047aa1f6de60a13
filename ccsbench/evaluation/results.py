"""The results of evaluating one model on an evaluation set or on the suite. Each is computed lazily."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.data.suite import CV, CV_FOLDS, EXTERNAL, SUITE, SUITE_TASKS
from ccsbench.evaluation.doubtful_labels import DoubtfulLabels, score_without_doubtful_labels
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.stats.bootstrap import MIN_GROUP_COUNT, ClusterBootstrap
from ccsbench.stats.confidence_intervals import compute_metric_intervals
from ccsbench.stats.identification import compute_isomer_identification
from ccsbench.stats.interval_metrics import evaluate_prediction_intervals
from ccsbench.stats.metrics import compute_metrics, compute_mpd_terms, compute_percent_error
from ccsbench.stats.pairwise_metrics import score_adduct_shifts, score_isomer_order
from ccsbench.stats.slices import compute_slice_metrics


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of one model. Each seed is scored separately; scores are averaged, predictions never.

    Attributes:
        aligned_predictions: The predictions that are scored.
        training: The evaluation on the training fold, if its predictions were available.
    """

    aligned_predictions: AlignedPredictions
    training: "Evaluation | None" = None

    @property
    def evaluation_set(self) -> EvaluationSet:
        """The rows that the model is scored on."""
        return self.aligned_predictions.evaluation_set

    @property
    def n(self) -> int:
        """The number of scored rows."""
        return int(self.aligned_predictions.covered.sum())

    @property
    def coverage(self) -> float:
        """The fraction of the evaluation set's rows that have a prediction."""
        return self.n / len(self.evaluation_set.rows)

    @property
    def seeds(self) -> int:
        """The number of seeds."""
        return self.aligned_predictions.values.shape[1]

    @property
    def score(self) -> float:
        """The mean percent difference (MPD)."""
        return self.metrics["mpd"]

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `score`, or None if there are too few groups to resample."""
        return self.intervals.get("mpd")

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """The metrics, with one row per seed."""
        return pd.DataFrame([compute_metrics(self._measured, predicted) for predicted in self._predictions.T])

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The mean of each metric over seeds."""
        return self.by_seed.mean(skipna=False).to_dict()

    @cached_property
    def deviations(self) -> dict[str, float]:
        """The sample standard deviation of each metric over seeds; empty for one seed."""
        return self.by_seed.std(skipna=False).to_dict() if self.seeds > 1 else {}

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% cluster-bootstrap confidence interval of each metric except the rank correlations."""
        bootstrap = ClusterBootstrap(self._scored_rows["split_group"])
        return compute_metric_intervals(self._measured, self._predictions, bootstrap)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per metric, with `value`, `deviation`, `low`, `high` and `coverage`."""
        table = pd.DataFrame({"value": self.metrics, "deviation": pd.Series(self.deviations, dtype=float)})
        bounds = pd.DataFrame(self.intervals.values(), self.intervals.keys(), ["low", "high"], dtype=float)
        return table.reindex(list(self.metrics)).join(bounds).assign(coverage=self.coverage)

    @cached_property
    def gap(self) -> dict[str, float] | None:
        """The generalisation gap (test minus training error), or None without training predictions."""
        if self.training is None:
            return None
        training_metrics = self.training.metrics
        return {
            **{name: self.metrics[name] - training_metrics[name] for name in ("mpd", "rmse")},
            **{f"train_{name}": training_metrics[name] for name in ("mpd", "rmse")},
            "train_coverage": self.training.coverage,
        }

    @cached_property
    def slices(self) -> pd.DataFrame:
        """The metrics by adduct, chemical class, mass, source, platform and similarity to training."""
        test_set, values = self.evaluation_set, self.aligned_predictions.values
        return compute_slice_metrics(test_set.rows, test_set.row_slices, test_set.bootstrap, values)

    @cached_property
    def adduct_shifts(self) -> pd.DataFrame:
        """The sign agreement and rank correlation of the change in CCS between two adducts of a molecule."""
        return score_adduct_shifts(self._scored_rows, self._predictions)

    @cached_property
    def isomers(self) -> pd.DataFrame:
        """The fraction of isomer pairs whose CCS values are predicted in the correct order."""
        return score_isomer_order(self._scored_rows, self._predictions)

    @cached_property
    def identification(self) -> dict[str, Any] | None:
        """The isomer identification accuracy: `top1`, its `interval`, `chance` and `n`.

        It is None except on `cv`, which keeps isomers in one test fold.
        """
        is_cv = self.evaluation_set.split in (CV, *CV_FOLDS) and self.evaluation_set.fold != "train"
        return compute_isomer_identification(self._scored_rows, self._predictions) if is_cv else None

    @cached_property
    def uncertainty(self) -> dict[str, Any] | None:
        """The `coverage`, `width` and `interval_score` of the prediction intervals, or None without any."""
        if (bounds := self.aligned_predictions.bounds) is None:
            return None
        return evaluate_prediction_intervals(self._scored_rows, bounds[:, self.aligned_predictions.covered])

    @cached_property
    def doubtful(self) -> DoubtfulLabels | None:
        """The count `n` of doubtful labels and the score `mpd_without` them; None for a file's own labels."""
        if self.evaluation_set.edition is None:
            return None
        return score_without_doubtful_labels(self._scored_rows, self._predictions)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The scored rows, with `ccs_pred`, signed `error` and `percent_difference` as means over seeds."""
        percent_error = compute_percent_error(self._measured[:, None], self._predictions)
        return self._scored_rows.assign(
            ccs_pred=self._predictions.mean(axis=1),
            error=percent_error.mean(axis=1),
            percent_difference=np.abs(percent_error).mean(axis=1),
        )

    @cached_property
    def test_sets(self) -> dict[str, "Evaluation"]:
        """The evaluation of each external set, or of a transfer split and its control; otherwise empty."""
        lacks_controls = self.evaluation_set.controls and not self.aligned_predictions.controls
        if len(self.evaluation_set.test_sets) < 2 or lacks_controls:
            return {}
        test_sets = self.aligned_predictions.split_by_test_set()
        names = [name for name in self.evaluation_set.test_sets if name in test_sets]
        return {name: Evaluation(test_sets[name], self.training) for name in names}

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON-compatible results that `ccsbench evaluate` prints. NaN becomes None."""
        return to_json_compatible(
            {
                **self.evaluation_set.identity,
                "n": self.n,
                "coverage": self.coverage,
                "ignored": self.aligned_predictions.ignored_row_count,
                "seeds": self.seeds,
                "metrics": self.metrics,
                "deviations": self.deviations,
                "intervals": self.intervals,
                "gap": self.gap,
                "slices": self.slices,
                "adduct_shifts": self.adduct_shifts,
                "isomers": self.isomers,
                **({"identification": self.identification} if self.identification else {}),
                **({"uncertainty": self.uncertainty} if self.uncertainty else {}),
                **({"doubtful": self.doubtful} if self.doubtful else {}),
                "test_sets": {name: evaluation.to_dict() for name, evaluation in self.test_sets.items()},
                "notes": self.aligned_predictions.notes,
            }
        )

    def __repr__(self) -> str:
        return f"Evaluation of {self.n:,} rows on {self.evaluation_set.title}\n{self.summary.round(4)}"

    @cached_property
    def _scored_rows(self) -> pd.DataFrame:
        rows, is_covered = self.evaluation_set.rows, self.aligned_predictions.covered
        return rows if is_covered.all() else rows[is_covered]

    @cached_property
    def _measured(self) -> np.ndarray:
        return self._scored_rows["ccs"].to_numpy(float)

    @cached_property
    def _predictions(self) -> np.ndarray:
        return self.aligned_predictions.values[self.aligned_predictions.covered]


class WeightedEvaluation(Evaluation):
    """An evaluation whose MPD is a weighted mean over test sets, by the `weight` of each row."""

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% cluster-bootstrap confidence interval of `mpd`, unless there are too few groups."""
        bootstrap = ClusterBootstrap(self._scored_rows["split_group"])
        if bootstrap.group_count < MIN_GROUP_COUNT:
            return {}
        terms = self._compute_mpd_terms().mean(axis=1, keepdims=True)
        low, high = bootstrap.compute_mean_intervals(terms)[0].tolist()
        return {"mpd": (low, high)}

    def _compute_mpd_terms(self) -> np.ndarray:
        return compute_mpd_terms(self._scored_rows, self._predictions)


class ExternalEvaluation(WeightedEvaluation):
    """The suite's task `external`. Each metric is the mean over its test sets that have predictions."""

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """The metrics, with one row per seed."""
        tables = [
            result.by_seed for name, result in self.test_sets.items() if name in self.evaluation_set.parts
        ]
        return pd.concat(tables).groupby(level=0).mean()

    @cached_property
    def _scored_rows(self) -> pd.DataFrame:
        rows = self.evaluation_set.rows[self.aligned_predictions.covered]
        return rows.assign(weight=1 / rows["part"].map(rows["part"].value_counts()) / rows["part"].nunique())


class SuiteEvaluation(WeightedEvaluation):
    """The suite score of one model: the mean of the five tasks' MPDs. Other metrics are in `test_sets`."""

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """The suite score `mpd`, with one row per seed."""
        return pd.DataFrame({"mpd": self._compute_mpd_terms().mean(axis=0)})

    @cached_property
    def tasks(self) -> dict[str, float]:
        """The MPD of each task."""
        weighted_errors = self.rows["weight"] * self.rows["percent_difference"]
        task_mpds = weighted_errors.groupby(self.rows["task"]).sum() * len(SUITE_TASKS)
        return task_mpds[list(SUITE_TASKS)].to_dict()

    @cached_property
    def identification(self) -> dict[str, Any] | None:
        """The isomer identification accuracy on `cv`."""
        return self._cv_evaluation.identification

    @cached_property
    def test_sets(self) -> dict[str, Evaluation]:
        """The evaluation of pooled `cv`, of the score's other test sets, and of those too small to count."""
        return {CV: self._cv_evaluation} | {
            name: Evaluation(aligned)
            for name, aligned in self.aligned_predictions.split_by_test_set().items()
            if name not in CV_FOLDS
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the score, its tasks and its test sets in JSON-compatible types. NaN becomes None."""
        return to_json_compatible(
            {
                **self.evaluation_set.identity,
                "seeds": self.seeds,
                "score": self.score,
                "deviation": self.deviations.get("mpd"),
                "interval": self.interval,
                "tasks": self.tasks,
                "identification": self.identification,
                **({"uncertainty": self.uncertainty} if self.uncertainty else {}),
                **({"doubtful": self.doubtful} if self.doubtful else {}),
                "test_sets": {name: evaluation.to_dict() for name, evaluation in self.test_sets.items()},
                "notes": self.aligned_predictions.notes,
            }
        )

    def __repr__(self) -> str:
        low, high = self.intervals["mpd"]
        tasks = ", ".join(f"{name} {mpd:.2f}" for name, mpd in self.tasks.items())
        return f"Suite score {self.score:.2f} (95% interval {low:.2f} to {high:.2f}): {tasks}"

    @cached_property
    def _cv_evaluation(self) -> Evaluation:
        is_cv = (self.evaluation_set.rows["task"] == CV).to_numpy()
        return Evaluation(self.aligned_predictions.select_rows(self.evaluation_set.cv_set, is_cv))


def create_evaluation(
    aligned_predictions: AlignedPredictions, training: Evaluation | None = None
) -> Evaluation:
    """Return the evaluation of `aligned_predictions`, of the class that its evaluation set requires."""
    evaluation_set = aligned_predictions.evaluation_set
    if evaluation_set.split == SUITE:
        return SuiteEvaluation(aligned_predictions)
    if evaluation_set.split == EXTERNAL and evaluation_set.parts:
        return ExternalEvaluation(aligned_predictions, training)
    return Evaluation(aligned_predictions, training)


def to_json_compatible(value: Any) -> Any:
    """Return `value` with DataFrames and tuples as lists, and missing or non-finite numbers as None."""
    if isinstance(value, pd.DataFrame):
        return to_json_compatible(value.to_dict("records"))
    if isinstance(value, dict):
        return {key: to_json_compatible(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_compatible(item) for item in value]
    if value is pd.NA:
        return None
    return None if isinstance(value, float) and not np.isfinite(value) else value
