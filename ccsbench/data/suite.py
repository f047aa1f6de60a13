"""The suite's tasks, and the splits `cv` and `suite`, which pool the results of several training splits."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ccsbench.data.edition.reader import Edition
from ccsbench.errors import NotFoundError
from ccsbench.utils.files import read_json

SUITE_VERSION = 2  # incremented whenever the scored rows or their weights change
EXCLUDED_IDS_PATH = Path(str(files("ccsbench_raw_sources"))) / "frozen" / "suite_excluded_ids.json"
CV, EXTERNAL, SUITE = "cv", "external", "suite"
CV_FOLDS = tuple(f"cv_{fold_index}" for fold_index in range(5))


class SuiteTask(NamedTuple):
    """One task of the suite: what it tests on, and the names of its test sets."""

    description: str
    test_sets: tuple[str, ...]


SUITE_TASKS = {
    CV: SuiteTask("new molecules", CV_FOLDS),
    "scaffold": SuiteTask("new ring systems", ("scaffold",)),
    "similarity": SuiteTask("unfamiliar chemistry", ("similarity",)),
    "adduct_sensitive": SuiteTask("molecules whose shape depends on the adduct", ("adduct_sensitive",)),
    EXTERNAL: SuiteTask("other laboratories' measurements", ("ts1", "ccsbase2", "food_contact", "metlin")),
}
UNSCORED_EXTERNAL_SETS = ("ts2", "gpcl")  # too small to count
# The other molecules of these sources are public training data, as in `full`. A model with outside labels has
# probably seen their laboratories, so its track is not scored on them.
PUBLIC_TRAINING_SOURCES = ("ccsbase2", "metlin")
POOLED_SPLITS = {
    SUITE: tuple(test_set for task in SUITE_TASKS.values() for test_set in task.test_sets),
    CV: CV_FOLDS,
}


def is_pooled_split(split: str | None) -> bool:
    """Return whether `split` pools the test sets of several training splits."""
    return split in POOLED_SPLITS


def list_split_parts(split: str) -> tuple[str, ...]:
    """Return the splits that the pooled `split` consists of. Any other split is its own only part."""
    return POOLED_SPLITS.get(split, (split,))


def list_scored_test_sets(split: str, outside_data: bool) -> list[str]:
    """Return the test sets in one track's score on `split`, which is `suite` or one of its tasks."""
    test_sets = POOLED_SPLITS[SUITE] if split == SUITE else SUITE_TASKS[split].test_sets
    return [name for name in test_sets if is_scored_on_track(name, outside_data)]


def is_scored_on_track(test_set: str, outside_data: bool) -> bool:
    """Return whether `test_set` counts for a model that has, or does not have, outside CCS labels."""
    return not (outside_data and test_set in PUBLIC_TRAINING_SOURCES)


@cache
def load_excluded_ids() -> dict[str, list[str]]:
    """Return, by external set, the ids that the suite excludes because they overlap core or its sources."""
    return read_json(EXCLUDED_IDS_PATH)


def has_split(edition: Edition, split: str) -> bool:
    """Return whether `edition` has `split` or, for a pooled split, all of its test sets."""
    return set(list_split_parts(split)) <= set(edition.splits)


def list_training_splits(edition: Edition, split: str) -> list[str]:
    """Return the splits to train on for the pooled `split`.

    Raises:
        NotFoundError: If `edition` lacks one of its test sets.
    """
    if not has_split(edition, split):
        raise NotFoundError(
            f"The split {split!r} needs the splits of core's revision 2, and revision {edition.revision} of "
            f"{edition.name} lacks some of them. Run `ccsbench build`, and pass `edition='core'`."
        )
    return list(dict.fromkeys(map(edition.get_training_split, POOLED_SPLITS[split])))


def pool_test_rows(rows_by_part: Mapping[str, pd.DataFrame], split: str) -> pd.DataFrame:
    """Return the concatenated test sets of `suite`, `cv` or `external`, with each row's test set in `part`.

    Except on `cv`, the rows also have their `task`, the `part_of_task` that they are averaged in, and their
    `weight` in the score.
    """
    rows = pd.concat([rows.assign(part=name) for name, rows in rows_by_part.items()], ignore_index=True)
    if split == CV:
        return rows
    from ccsbench.data.splits.groups import merge_groups_by_key  # deferred: it imports SciPy

    task_by_test_set = {test_set: name for name, task in SUITE_TASKS.items() for test_set in task.test_sets}
    tasks = rows["part"].map(task_by_test_set)
    # The five cross-validation folds form one subset. The external sets have equal weights.
    subsets = rows["part"].mask(tasks == CV, CV)
    subset_counts, subset_sizes = (
        subsets.groupby(tasks).transform("nunique"),
        subsets.map(subsets.value_counts()),
    )
    weights = 1 / (tasks.nunique() * subset_counts * subset_sizes)
    # Tasks share compounds, so the bootstrap resamples each compound for all tasks at once, together with
    # every row that any split groups with it.
    clusters = merge_groups_by_key(rows["group"], rows["part"] + " " + rows["split_group"])
    return rows.assign(task=tasks, part_of_task=subsets, weight=weights, split_group=clusters)
