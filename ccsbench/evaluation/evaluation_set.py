"""The rows that predictions are scored on, and a model's predictions aligned with those rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import Edition
from ccsbench.data.suite import (
    CV,
    EXTERNAL,
    SUITE,
    SUITE_VERSION,
    has_split,
    is_pooled_split,
    list_scored_test_sets,
    list_training_splits,
    load_excluded_ids,
    pool_test_rows,
)
from ccsbench.errors import InvalidArgumentError
from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.slices import RowSlice, iter_slices

CORE_NOISE_FLOOR = 1.2  # as `ccsbench build` measures it on core, from ions that two studies report


@dataclass(frozen=True)
class EvaluationSet:
    """A fold of an edition or, if `edition` is None, the labelled rows of a user's file.

    A pooled set, such as the suite, is the concatenation of the test sets in `parts`. `suite_version` is
    set if the suite's definition selects the rows, and `outside_data` if they are those of that track.
    """

    rows: pd.DataFrame
    edition: Edition | None = None
    split: str | None = None
    fold: str | None = None
    parts: Mapping[str, "EvaluationSet"] = field(default_factory=dict)
    suite_version: int | None = None
    outside_data: bool = False

    @classmethod
    def from_edition(cls, edition: Edition, split: str, fold: str = "test") -> "EvaluationSet":
        """Load one fold of `split`, or the concatenated test sets of a pooled split."""
        if not is_pooled_split(split):
            return cls(edition.fold(split, fold), edition, split, fold)
        if fold != "test":
            raise InvalidArgumentError(
                f"`split={split!r}` pools test folds only. To tune, use `split='cv_0', fold={fold!r}`."
            )
        list_training_splits(edition, split)  # raises if a test set is missing
        return cls.from_suite(edition, split)

    @classmethod
    def from_suite(cls, edition: Edition, split: str, outside_data: bool = False) -> "EvaluationSet":
        """Load the rows that the suite scores on one track, for `suite`, `cv` or `external`."""
        parts = {
            name: cls._from_suite_part(edition, name) for name in list_scored_test_sets(split, outside_data)
        }
        rows = pool_test_rows({name: part.rows for name, part in parts.items()}, split)
        if split == CV:  # the same in every suite version, and on both tracks
            return cls(rows, edition, split, "test", parts)
        return cls(rows, edition, split, "test", parts, SUITE_VERSION, outside_data)

    @classmethod
    def _from_suite_part(cls, edition: Edition, test_set: str) -> "EvaluationSet":
        rows, excluded_ids = edition.fold(test_set, "test"), load_excluded_ids().get(test_set, [])
        rows = rows[~rows["id"].isin(excluded_ids)].reset_index(drop=True)
        return cls(rows, edition, test_set, "test", suite_version=SUITE_VERSION if excluded_ids else None)

    @cached_property
    def cv_set(self) -> "EvaluationSet":
        """The pooled `cv` of this set's edition. It is loaded once for all the models that share this set."""
        assert self.edition is not None
        return EvaluationSet.from_suite(self.edition, CV)

    @cached_property
    def bootstrap(self) -> ClusterBootstrap:
        """The bootstrap over the groups of `rows`."""
        return ClusterBootstrap(self.rows["split_group"])

    @cached_property
    def row_slices(self) -> list[RowSlice]:
        """The slices of `rows`. They are found once for all the models that share this set."""
        return list(iter_slices(self.rows))

    @cached_property
    def training_sets(self) -> dict[str, "EvaluationSet"]:
        """The set that each training predicts, by training split. Empty unless this set is pooled."""
        if self.edition is None or not self.parts:
            return {}
        return {
            name: self.parts.get(name) or EvaluationSet.from_edition(self.edition, name)
            for name in list_training_splits(self.edition, self.split or "")
        }

    @property
    def title(self) -> str:
        """The noun phrase that names this set in messages."""
        if self.edition is None:
            return "the file's own labels"
        qualifiers = [f"revision {self.edition.revision}"]
        if self.suite_version:
            qualifiers.append(f"suite version {self.suite_version}")
        if self.outside_data:
            qualifiers.append("outside-data track")
        return f"the {self.fold} fold of {self.edition.name}/{self.split} ({', '.join(qualifiers)})"

    @property
    def noise_floor(self) -> float:
        """The MPD of a perfect model against single measurements; core's if the edition has no replicates."""
        return (self.edition.noise_floor if self.edition else None) or CORE_NOISE_FLOOR

    @property
    def identity(self) -> dict[str, str | int | None]:
        """The `edition`, `revision`, `split`, `fold` and any `suite_version` that identify this set."""
        return {
            "edition": self.edition.name if self.edition else None,
            "revision": self.edition.revision if self.edition else None,
            "split": self.split,
            "fold": self.fold,
            **({"suite_version": self.suite_version} if self.suite_version else {}),
            **({"track": "outside_data"} if self.outside_data else {}),
        }

    @property
    def test_sets(self) -> list[str]:
        """The test sets to report separately: those of `external`, or `instrument` and its control."""
        if self.edition is None or self.split is None or is_pooled_split(self.split) or self.fold != "test":
            return []
        names = self.edition.get_test_sets(self.split)
        return names if names != [self.split] else []

    @property
    def controls(self) -> list[str]:
        """The control test sets. They are not in `rows`, and a file may optionally predict them."""
        return [name for name in self.test_sets if name != self.split] if self.split in self.test_sets else []


@dataclass(frozen=True)
class AlignedPredictions:
    """A model's predictions in the row order of an evaluation set.

    Attributes:
        evaluation_set: The rows that the predictions are for.
        values: The predicted CCS, of shape (rows, seeds). A row without a prediction is NaN.
        ignored_row_count: The number of input rows that are outside the evaluation set.
        notes: Warnings about the input.
        controls: The predictions for test sets that are scored in addition to the evaluation set.
        bounds: The model's 95% prediction intervals, of shape (2, rows, seeds): lower, then upper bounds.
    """

    evaluation_set: EvaluationSet
    values: np.ndarray
    ignored_row_count: int = 0
    notes: tuple[str, ...] = ()
    controls: dict[str, "AlignedPredictions"] = field(default_factory=dict)
    bounds: np.ndarray | None = None

    @classmethod
    def from_test_sets(
        cls, evaluation_set: EvaluationSet, test_sets: Mapping[str, "AlignedPredictions"]
    ) -> "AlignedPredictions":
        """Concatenate the predictions for the parts of a pooled set, truncated to their smallest seed count.

        Test sets that are not among the parts become controls.
        """
        members = [test_sets[name].select_ids(part) for name, part in evaluation_set.parts.items()]
        seed_count = min(member.values.shape[1] for member in members)
        bounds = [member.bounds[..., :seed_count] for member in members if member.bounds is not None]
        return cls(
            evaluation_set,
            np.vstack([member.values[:, :seed_count] for member in members]),
            controls={
                name: aligned for name, aligned in test_sets.items() if name not in evaluation_set.parts
            },
            bounds=np.concatenate(bounds, axis=1) if len(bounds) == len(members) else None,
        )

    @property
    def covered(self) -> np.ndarray:
        """The mask of the rows that every seed predicts."""
        return ~np.isnan(self.values).any(axis=1)

    def select_rows(self, evaluation_set: EvaluationSet, row_indices: np.ndarray) -> "AlignedPredictions":
        """Return the predictions at `row_indices` (or a mask), as those for another evaluation set."""
        bounds = None if self.bounds is None else self.bounds[:, row_indices]
        return AlignedPredictions(evaluation_set, self.values[row_indices], bounds=bounds)

    def select_ids(self, evaluation_set: EvaluationSet) -> "AlignedPredictions":
        """Return the predictions for another evaluation set, whose ids are among those of this one."""
        ids, selected_ids = self.evaluation_set.rows["id"], evaluation_set.rows["id"]
        if ids.equals(selected_ids):
            return AlignedPredictions(evaluation_set, self.values, bounds=self.bounds)
        row_index_by_id = pd.Series(range(len(ids)), ids)[~ids.duplicated().to_numpy()]
        return self.select_rows(evaluation_set, row_index_by_id[selected_ids].to_numpy())

    def select_suite_rows(self, outside_data: bool) -> "AlignedPredictions":
        """Return the predictions for the rows that the suite scores on a track.

        This applies to `suite` and to its task `external`. Any other predictions are returned unchanged.
        """
        source_set = self.evaluation_set
        edition, split = source_set.edition, source_set.split
        if edition is None or split not in (SUITE, EXTERNAL) or source_set.fold != "test":
            return self
        if not has_split(edition, SUITE) or (source_set.parts and outside_data <= source_set.outside_data):
            return self
        suite_set, test_sets = (
            EvaluationSet.from_suite(edition, split, outside_data),
            self.split_by_test_set(),
        )
        test_sets |= {
            name: self.select_ids(part) for name, part in suite_set.parts.items() if name not in test_sets
        }
        selected = AlignedPredictions.from_test_sets(suite_set, test_sets)
        if not selected.covered.any():
            return self
        return replace(selected, ignored_row_count=self.ignored_row_count, notes=self.notes)

    def split_by_test_set(self) -> dict[str, "AlignedPredictions"]:
        """Return the predictions by test set, without the external sets that have none.

        A split that has no separately reported test sets gives one item, under its own name.
        """
        evaluation_set = self.evaluation_set
        edition, split, rows = evaluation_set.edition, evaluation_set.split or "", evaluation_set.rows
        if evaluation_set.parts:
            members = {
                name: self.select_rows(part, (rows["part"] == name).to_numpy())
                for name, part in evaluation_set.parts.items()
            }
            return {name: member for name, member in members.items() if member.covered.any()} | self.controls
        if edition is None or not evaluation_set.test_sets or evaluation_set.controls:
            return {
                split: AlignedPredictions(evaluation_set, self.values, bounds=self.bounds),
                **self.controls,
            }
        members = {
            name: self.select_ids(EvaluationSet.from_edition(edition, name))
            for name in evaluation_set.test_sets
        }
        return {name: member for name, member in members.items() if member.covered.any()}

    def split_for_ranking(self) -> dict[str, "AlignedPredictions"]:
        """Return the predictions by the test set that they are ranked on. A pooled set is ranked whole."""
        if self.evaluation_set.parts:
            return {self.evaluation_set.split or "": self}
        return self.split_by_test_set()
