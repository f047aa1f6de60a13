"""Measure the coverage of the suite's 95% interval, and the false positive rate of its paired test.

    python benchmarks/suite_coverage.py

Each simulated suite resamples groups of related molecules, with the real errors of two leaderboard entries.
For the paired test, the two models' predictions are swapped at random in each group, so neither is better.
"""

import argparse
from itertools import combinations

import numpy as np
import pandas as pd

import ccsbench
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.results import SuiteEvaluation
from ccsbench.leaderboard.entries import LeaderboardStore
from ccsbench.stats.paired_tests import NOT_DISTINGUISHABLE, compute_paired_differences


def simulate_suites(
    first: AlignedPredictions, second: AlignedPredictions, repeat_count: int, group_count: int | None
) -> tuple[float, float]:
    rng, true_score = np.random.default_rng(0), SuiteEvaluation(first).score
    rows = first.evaluation_set.rows[["ccs", "part_of_task", "weight", "split_group"]]
    task_weights = rows.groupby("part_of_task")["weight"].sum()
    group_indices = list(rows.groupby("split_group").indices.values())
    covered, false_positives, group_count = 0, 0, group_count or len(group_indices)
    for _ in range(repeat_count):
        sampled_groups = [
            group_indices[index] for index in rng.integers(len(group_indices), size=group_count)
        ]
        indices, group = (
            np.concatenate(sampled_groups),
            np.repeat(range(group_count), list(map(len, sampled_groups))),
        )
        sampled_rows = rows.iloc[indices].assign(split_group=group)
        sampled_rows["weight"] = sampled_rows["part_of_task"].map(
            task_weights / sampled_rows["part_of_task"].value_counts()
        )
        low, high = SuiteEvaluation(first.select_rows(EvaluationSet(sampled_rows), indices)).intervals["mpd"]
        covered += low <= true_score <= high
        first_values, second_values, swap = (
            first.values[indices, :1],
            second.values[indices, :1],
            rng.random((group_count, 1)) < 0.5,
        )
        models = {
            "a": np.where(swap[group], first_values, second_values),
            "b": np.where(swap[group], second_values, first_values),
        }
        false_positives += (
            compute_paired_differences(sampled_rows, models)["verdict"].item() != NOT_DISTINGUISHABLE
        )
    return covered / repeat_count, false_positives / repeat_count


def compute_interval_widths(names: list[str], split: str) -> pd.Series:
    """Return the width of each pair's interval, when only that pair is compared."""
    pairs = pd.concat(ccsbench.compare(list(pair), split, edition="core") for pair in combinations(names, 2))
    return (pairs["high"] - pairs["low"]).set_axis(pairs["first"] + " − " + pairs["second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", default=["ensemble", "blend", "ridge"])
    parser.add_argument("--repeats", type=int, default=3000)
    parser.add_argument("--groups", type=int, help="Default: as many as the suite has.")
    arguments = parser.parse_args()
    core = ccsbench.open_edition("core")
    first, second = (
        LeaderboardStore.from_directory()
        .load_entry(name)
        .load_split_predictions(EvaluationSet.from_edition(core, "suite"))["suite"]
        for name in arguments.entries[:2]
    )
    coverage, false_positive_rate = simulate_suites(first, second, arguments.repeats, arguments.groups)
    print(f"Coverage: {coverage:.1%}. False positive rate: {false_positive_rate:.1%}.")
    table = pd.DataFrame(
        {split: compute_interval_widths(arguments.entries, split) for split in ("suite", "scaffold")}
    )
    print(table.assign(ratio=table["suite"] / table["scaffold"]).round(3))


if __name__ == "__main__":
    main()
