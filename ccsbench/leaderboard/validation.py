"""Validate each entry's predictions against the locally built editions: `ccsbench.leaderboard.check`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ccsbench.data.edition.reader import Edition, list_built_editions, open_edition
from ccsbench.errors import CCSBenchError, SubmissionError
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.leaderboard.entries import (
    METADATA_FILENAME,
    REVIEWED_FILENAME,
    Entry,
    LeaderboardStore,
    ScoredRun,
)
from ccsbench.leaderboard.metadata import EntryMetadata, EntryRun
from ccsbench.leaderboard.review import find_review_reasons
from ccsbench.stats.metrics import compute_mpd
from ccsbench.utils.files import PathLike
from ccsbench.utils.progress import track_progress

RANKED_EDITIONS = ("core", "paper", "full")
OK, INVALID, HELD_FOR_REVIEW, NOT_RESCORED = "ok", "invalid", "held for review", "not rescored"


@dataclass(frozen=True)
class ValidationResult:
    """The status of one run of an entry, or of a whole entry that could not be opened."""

    slug: str
    status: str
    detail: str = ""
    run: EntryRun | None = None
    scored_run: ScoredRun | None = None  # only if the status is `OK` or `HELD_FOR_REVIEW`


class EntryValidator:
    """A validator for the entries of `store`. `preferred_editions` override the editions in `data_dir`."""

    def __init__(
        self,
        store: LeaderboardStore,
        data_dir: PathLike | None = None,
        preferred_editions: Iterable[Edition] = (),
    ) -> None:
        self._store, self._data_dir = store, data_dir
        self._preferred_editions = list(preferred_editions)
        self._evaluation_sets: dict[tuple[str, int, str], EvaluationSet] = {}

    @cached_property
    def revisions(self) -> dict[tuple[str, int], Edition]:
        """Each build of a ranked edition by name and revision, oldest first, under any directory name."""
        built_editions = [open_edition(name, self._data_dir) for name in list_built_editions(self._data_dir)]
        built_editions.sort(key=lambda edition: (edition.revision, edition.official))
        return {
            (edition.name, edition.revision): edition
            for edition in (*built_editions, *self._preferred_editions)
            if edition.name in RANKED_EDITIONS
        }

    @cached_property
    def editions(self) -> dict[str, Edition]:
        """The ranked revision of each edition: the preferred one, or else the latest that is built."""
        by_name = {edition.name: edition for edition in (*self.revisions.values(), *self._preferred_editions)}
        return {name: by_name[name] for name in RANKED_EDITIONS if name in by_name}

    def validate_entries(
        self, edition_names: Collection[str] = (), pending_runs: Sequence[ScoredRun] = ()
    ) -> list[ValidationResult]:
        """Return a result for each run on these editions, or on all if `edition_names` is empty.

        `pending_runs` are validated as if they had been submitted, in place of any that they would replace.
        """
        results = [
            ValidationResult(scored.metadata.slug, OK, "", scored.run, scored) for scored in pending_runs
        ]
        pending_metadata = {scored.metadata.slug: scored.metadata for scored in pending_runs}
        pending_keys = {(scored.metadata.slug, scored.run.test_set_key) for scored in pending_runs}
        entry_directories = (
            self._store.list_entry_directories() if self._store.exists() or not results else {}
        )
        with track_progress("Rescoring entries", len(entry_directories)) as advance:
            for slug, directory in entry_directories.items():
                try:
                    entry = Entry.open(directory)
                except CCSBenchError as error:
                    results.append(ValidationResult(slug, INVALID, str(error)))
                else:
                    results += [
                        self._try_validate_run(entry, run, pending_metadata.get(slug, entry.metadata))
                        for run in entry.metadata.runs
                        if (not edition_names or run.edition in edition_names)
                        and (slug, run.test_set_key) not in pending_keys
                    ]
                advance(1)
        return self._apply_review_status(results)

    def _apply_review_status(self, results: Sequence[ValidationResult]) -> list[ValidationResult]:
        """Return `results`, in which one flagged run holds every run of its entry on that edition."""
        scored_runs = [result.scored_run for result in results if result.scored_run]
        details = {
            scored: f"{scored.metadata.slug}/{scored.run.relative_path}: {reason} "
            f"A maintainer can accept it by adding {scored.run.sha256} to {REVIEWED_FILENAME}."
            for scored, reason in find_review_reasons(
                scored_runs, self._store.read_reviewed_digests()
            ).items()
        }
        details_by_entry = {scored.entry_key: detail for scored, detail in reversed(details.items())}
        return [
            replace(
                result, status=HELD_FOR_REVIEW, detail=details.get(scored, details_by_entry[scored.entry_key])
            )
            if (scored := result.scored_run) and scored.entry_key in details_by_entry
            else result
            for result in results
        ]

    def _try_validate_run(self, entry: Entry, run: EntryRun, metadata: EntryMetadata) -> ValidationResult:
        try:
            status, detail, predictions = self._validate_run(entry, run)
        except CCSBenchError as error:
            status, detail, predictions = INVALID, str(error), None
        modified_at = (entry.directory / METADATA_FILENAME).stat().st_mtime
        scored_run = None if predictions is None else ScoredRun(metadata, run, predictions, modified_at)
        return ValidationResult(metadata.slug, status, detail, run, scored_run)

    def _validate_run(self, entry: Entry, run: EntryRun) -> tuple[str, str, AlignedPredictions | None]:
        """Return the status, its detail and the predictions. Raise `CCSBenchError` if the run is invalid."""
        path = entry.get_run_path(run)
        if run.edition not in RANKED_EDITIONS:
            raise SubmissionError(f"{path}: only the editions {', '.join(RANKED_EDITIONS)} are ranked.")
        edition = self.revisions.get((run.edition, run.revision))
        if edition is None or not edition.official:
            from ccsbench.data.builder.edition_specs import EDITIONS  # imports RDKit

            entry.verify_checksum(run, entry.read_run_bytes(run))
            state = "is not built here" if edition is None else "is unofficial as built here"
            can_build = run.revision >= EDITIONS[run.edition].revision
            hint = f"; run `ccsbench build --edition {run.edition}`" if can_build else ""
            return NOT_RESCORED, f"revision {run.revision} of {run.edition} {state}{hint}.", None
        if run.digest != edition.digest:
            raise SubmissionError(
                f"{path} was made for another edition: its digest is {run.digest[:12]}, "
                f"and that of {edition.name} is {edition.digest[:12]}."
            )
        if run.split not in edition.splits or run.split not in edition.get_test_sets(run.split):
            raise SubmissionError(f"{path}: {edition.name} has no single test set named {run.split}.")
        if run.test_set_key not in self._evaluation_sets:
            self._evaluation_sets[run.test_set_key] = EvaluationSet.from_edition(edition, run.split)
        return OK, "", entry.load_run_predictions(run, self._evaluation_sets[run.test_set_key])


def check(*, board: PathLike | None = None, data_dir: PathLike | None = None) -> pd.DataFrame:
    """Validate and rescore every entry.

    Args:
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        A row for each entry and test set. `status` is `ok`, `invalid`, `held for review` or `not rescored`,
        and `detail` gives the reason.

    Raises:
        NotFoundError: The leaderboard directory does not exist.

    Example:
        >>> ccsbench.leaderboard.check(board="my-board")["status"].tolist()
        ['ok']
    """
    results = EntryValidator(LeaderboardStore.from_directory(board), data_dir).validate_entries()
    columns = ["entry", "edition", "revision", "split", "status", "mpd", "detail"]
    return pd.DataFrame(map(_create_result_row, results), columns=columns).astype({"revision": "Int64"})


def _create_result_row(result: ValidationResult) -> tuple[object, ...]:
    mpd = None
    if result.status == OK and result.scored_run:
        predictions = result.scored_run.predictions
        mpd = compute_mpd(predictions.evaluation_set.rows[["ccs"]].to_numpy(), predictions.values)
    test_set_key = result.run.test_set_key if result.run else (None, None, None)
    return result.slug, *test_set_key, result.status, mpd, result.detail
