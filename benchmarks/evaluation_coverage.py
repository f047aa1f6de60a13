"""Measure the coverage of the 95% confidence intervals, on real errors.

The population is one run's errors on all three folds of a split. Each trial samples as many of the split's
groups from it as the test fold has, excluding those too large for that fold.
Usage: python benchmarks/evaluation_coverage.py RUN_DIRECTORY SPLIT [TRIALS]
"""

import sys

import numpy as np
import pandas as pd

import ccsbench
from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.confidence_intervals import compute_metric_intervals
from ccsbench.stats.metrics import compute_metrics


def main(run_directory: str, split: str, trial_count: int) -> None:
    folds = [
        ccsbench.evaluate(run_directory, split, fold=fold).rows for fold in ("test", "validation", "train")
    ]
    sizes = folds[0]["split_group"].value_counts()
    rows = pd.concat(folds, ignore_index=True)
    rows = rows[rows.groupby("split_group")["id"].transform("size") <= sizes.max()]
    measured, predicted = rows["ccs"].to_numpy(), rows["ccs_pred"].to_numpy()
    population_metrics, groups = (
        compute_metrics(measured, predicted),
        list(rows.groupby("split_group").indices.values()),
    )
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(trial_count):
        sampled_groups = [groups[index] for index in rng.integers(len(groups), size=len(sizes))]
        indices = np.concatenate(sampled_groups)
        bootstrap = ClusterBootstrap(
            pd.Series(np.repeat(np.arange(len(sampled_groups)), list(map(len, sampled_groups))))
        )
        intervals = compute_metric_intervals(measured[indices], predicted[indices, None], bootstrap)
        is_covered.append(
            {name: low <= population_metrics[name] <= high for name, (low, high) in intervals.items()}
        )
    print(
        f"{split}: {len(sizes)} groups, {trial_count} trials\n"
        f"{pd.DataFrame(is_covered).mean().round(3).to_dict()}"
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 1000)
