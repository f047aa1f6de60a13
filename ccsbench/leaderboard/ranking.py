"""Rank the entries on each test set, within each track: `ccsbench.leaderboard.show`."""

import logging
from collections.abc import Sequence
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import Edition, EditionLike, get_data_directory, open_edition
from ccsbench.data.suite import (
    POOLED_SPLITS,
    is_pooled_split,
    is_scored_on_track,
    list_scored_test_sets,
    list_split_parts,
)
from ccsbench.errors import InvalidArgumentError, NotFoundError
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.results import SuiteEvaluation, create_evaluation
from ccsbench.leaderboard.entries import LeaderboardStore, ScoredRun
from ccsbench.leaderboard.metadata import TRACKS
from ccsbench.leaderboard.validation import (
    NOT_RESCORED,
    OK,
    RANKED_EDITIONS,
    EntryValidator,
    ValidationResult,
)
from ccsbench.stats.bootstrap import ClusterBootstrap
from ccsbench.stats.interval_metrics import compute_interval_metrics
from ccsbench.stats.metrics import compute_mpd_terms, compute_rmse
from ccsbench.stats.paired_tests import compute_paired_differences, compute_ranks
from ccsbench.utils.files import PathLike

logger = logging.getLogger(__name__)

REFERENCE_ENTRY = "ridge"
RANKING_COLUMNS = [
    "edition", "revision", "split", "track", "rank", "of", "entry", "name", "mpd", "deviation", "low", "high",
    "ratio_to_ridge", "rmse", "n", "seeds", "parameters", "training_seconds", "hardware", "pretraining",
    "outside_data", "trained_on_revision", "filled_with", "filled_rows", "tasks", "identification",
    "uncertainty", "suite_version", "code", "command", "disclosure",
]  # fmt: skip


class TrackRanking(NamedTuple):
    """One track on one test set: its table of `RANKING_COLUMNS`, and the paired tests behind its ranks."""

    table: pd.DataFrame
    pairs: pd.DataFrame


def show(
    split: str | None = None,
    *,
    edition: EditionLike = None,
    board: PathLike | None = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Score and rank the leaderboard's entries.

    Args:
        split: Only this split, which may be `suite` or `cv`.
        edition: Only this edition. Default: every ranked edition that is built.
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        A row for each entry and test set, by ascending MPD within each test set and track.

    Raises:
        CCSBenchError: The edition is not ranked, no official edition is built, or the split or the
            leaderboard directory does not exist.

    Example:
        >>> ccsbench.leaderboard.show("random", board="my-board")["name"].tolist()
        ['mass']
    """
    requested_editions = [] if edition is None else [open_edition(edition, data_dir)]
    edition_names = [requested.name for requested in requested_editions]
    if edition_names and edition_names[0] not in RANKED_EDITIONS:
        raise InvalidArgumentError(
            f"Edition {edition_names[0]} has no leaderboard. "
            f"The ranked editions are {', '.join(RANKED_EDITIONS)}."
        )
    validator = EntryValidator(LeaderboardStore.from_directory(board), data_dir, requested_editions)
    require_official_edition(validator, data_dir)
    editions = requested_editions or list(validator.editions.values())
    splits = None if split is None else _resolve_test_sets(split, editions)
    return compute_rankings(load_rankable_runs(validator, edition_names, splits))


def _resolve_test_sets(split: str, editions: Sequence[Edition]) -> set[str]:
    if is_pooled_split(split):
        return {split}
    # If no edition has the split, the first one raises the error that lists its splits.
    editions = [edition for edition in editions if split in edition.splits] or editions[:1]
    return {name for edition in editions for name in edition.get_test_sets(split)}


def require_official_edition(validator: EntryValidator, data_dir: PathLike | None) -> None:
    if not any(edition.official for edition in validator.editions.values()):
        raise NotFoundError(
            f"Scores are recomputed from the labels, and {get_data_directory(data_dir)} has no official "
            f"build of {', '.join(RANKED_EDITIONS)}. Run `ccsbench build` first."
        )


def load_rankable_runs(
    validator: EntryValidator, edition_names: Sequence[str] = (), splits: set[str] | None = None
) -> list[ScoredRun]:
    """Validate the entries on these editions, and return their runs as `select_rankable_runs` does."""
    return select_rankable_runs(validator, validator.validate_entries(edition_names), splits)


def select_rankable_runs(
    validator: EntryValidator, results: Sequence[ValidationResult], splits: set[str] | None
) -> list[ScoredRun]:
    """Return the valid runs on `splits` of the ranked revisions, and the pooled runs that they form.

    Each distinct reason for excluding a run is logged once.
    """
    test_sets = {name for split in splits or () for name in list_split_parts(split)}
    results = [
        result for result in results if not (test_sets and result.run) or result.run.split in test_sets
    ]
    for status, detail in dict.fromkeys((result.status, result.detail) for result in results):
        if status == NOT_RESCORED:
            logger.info(f"Not shown: {detail}")
        elif status != OK:
            logger.warning(f"Not shown ({status}): {detail}")
    valid_runs = [result.scored_run for result in results if result.status == OK and result.scored_run]
    ranked_revisions = {(name, edition.revision) for name, edition in validator.editions.items()}
    entry_revisions = {(scored.run.edition, scored.run.revision) for scored in valid_runs}
    for name, revision in sorted(entry_revisions - ranked_revisions):
        directory_name = validator.revisions[name, revision].folder.name
        logger.info(
            f"Entries on revision {revision} of {name} are ranked separately; "
            f"show them with `edition={directory_name!r}`."
        )
    runs = [scored for scored in valid_runs if (scored.run.edition, scored.run.revision) in ranked_revisions]
    return [scored for scored in (*pool_runs(runs), *runs) if not splits or scored.run.split in splits]


def pool_runs(scored_runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """Return a run for `suite` and one for `cv`, for each entry that has all the test sets of that split."""
    runs_by_entry: dict[tuple[str, str], dict[str, ScoredRun]] = {}
    for scored in scored_runs:
        runs_by_entry.setdefault(scored.entry_key, {})[scored.run.split] = scored
    evaluation_sets, pooled_runs = {}, []
    for entry_runs, split in product(runs_by_entry.values(), POOLED_SPLITS):
        first = next(iter(entry_runs.values()))
        edition, outside_data = first.predictions.evaluation_set.edition, bool(first.metadata.outside_data)
        test_sets = list_scored_test_sets(split, outside_data)
        if edition and entry_runs.keys() >= set(test_sets):
            if (key := (edition.digest, split, outside_data)) not in evaluation_sets:
                evaluation_sets[key] = EvaluationSet.from_suite(edition, split, outside_data)
            members = [entry_runs[name] for name in test_sets]
            pooled_runs.append(_create_pooled_run(members, edition, evaluation_sets[key]))
    return pooled_runs


def _create_pooled_run(
    members: Sequence[ScoredRun], edition: Edition, evaluation_set: EvaluationSet
) -> ScoredRun:
    predictions = AlignedPredictions.from_test_sets(
        evaluation_set, {scored.run.split: scored.predictions for scored in members}
    )
    runs = [scored.run for scored in members]
    # The external sets share one training, whose time counts once.
    seconds = {edition.get_training_split(run.split): run.training_seconds for run in runs}.values()
    fields = {
        "split": evaluation_set.split,
        "seeds": runs[0].seeds[: predictions.values.shape[1]],
        "training_seconds": None if None in seconds else round(sum(filter(None, seconds)), 1),
        "trained_on_revision": min(run.trained_on_revision or run.revision for run in runs),
        "filled_with": next((run.filled_with for run in runs if run.filled_with), None),
        "filled_rows": sum(run.filled_rows for run in runs),
    }
    return ScoredRun(members[0].metadata, runs[0].model_copy(update=fields), predictions)


def compute_rankings(scored_runs: Sequence[ScoredRun]) -> pd.DataFrame:
    """Return a table of `RANKING_COLUMNS` with a row for each run, ranked within its test set and track."""
    return concatenate_rankings(rank_tracks(scored_runs))


def concatenate_rankings(rankings: Sequence[TrackRanking]) -> pd.DataFrame:
    """Return the tables of `rankings` as one."""
    tables = [ranking.table for ranking in rankings]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=RANKING_COLUMNS)


def rank_tracks(scored_runs: Sequence[ScoredRun]) -> list[TrackRanking]:
    """Return the ranking of each track on each test set, in the order of `get_sort_key`.

    A run on a test set that its track does not score is omitted.
    """
    scored_runs = [
        scored
        for scored in scored_runs
        if is_scored_on_track(scored.run.split, bool(scored.metadata.outside_data))
    ]
    rankings = []
    for _, group in groupby(sorted(scored_runs, key=get_sort_key), key=get_sort_key):
        runs = list(group)
        reference = next((scored for scored in runs if scored.metadata.slug == REFERENCE_ENTRY), None)
        for track in TRACKS:
            if track_runs := [scored for scored in runs if scored.metadata.track == track]:
                rankings.append(_rank_track(track_runs, reference))
    return rankings


def compute_rankings_with_held(
    ranked_runs: Sequence[ScoredRun], held_runs: Sequence[ScoredRun]
) -> pd.DataFrame:
    """Return the rankings of `ranked_runs`, followed by rows without a rank for `held_runs`."""
    rankings = compute_rankings(ranked_runs)
    if held_runs:
        references = [scored for scored in ranked_runs if scored.metadata.slug == REFERENCE_ENTRY]
        held_rows = compute_rankings([*held_runs, *references]).assign(rank=None, of=None)
        held_rows = held_rows[held_rows["entry"].isin([scored.metadata.slug for scored in held_runs])]
        rankings = pd.concat([rankings, held_rows], ignore_index=True) if ranked_runs else held_rows
    return rankings.astype({"rank": "Int64", "of": "Int64"})


def get_sort_key(scored_run: ScoredRun) -> tuple[int, int]:
    """Return a key that sorts by edition, then the pooled splits, then the edition's order of splits."""
    edition = scored_run.predictions.evaluation_set.edition
    assert edition is not None
    splits = [*POOLED_SPLITS, *edition.splits]
    return RANKED_EDITIONS.index(scored_run.run.edition), splits.index(scored_run.run.split)


def _rank_track(scored_runs: list[ScoredRun], reference: ScoredRun | None) -> TrackRanking:
    """Return the ranking of one track on one test set. `reference` is scored on the same rows."""
    evaluation_set = scored_runs[0].predictions.evaluation_set
    records = evaluation_set.rows
    mpd_terms = [
        compute_mpd_terms(records, scored.predictions.values) for scored in scored_runs
    ]  # rows x seeds
    table = pd.DataFrame(
        [
            _summarize_run(scored, terms.mean(axis=0))
            for scored, terms in zip(scored_runs, mpd_terms, strict=True)
        ]
    )
    mean_terms = np.column_stack([terms.mean(axis=1) for terms in mpd_terms])
    table[["low", "high"]] = ClusterBootstrap(records["split_group"]).compute_mean_intervals(mean_terms)
    reference_mpd = np.nan
    if reference:
        reference_values = reference.predictions.select_suite_rows(evaluation_set.outside_data).values
        reference_mpd = compute_mpd_terms(records, reference_values).mean(axis=0).mean()
    table = table.assign(ratio_to_ridge=table["mpd"] / reference_mpd, rank=1, of=len(table))
    table = table.sort_values(["mpd", "entry"])
    values_by_entry = {scored.metadata.slug: scored.predictions.values for scored in scored_runs}
    pairs = compute_paired_differences(records, values_by_entry)
    table["rank"] = compute_ranks(table["entry"].tolist(), pairs)
    return TrackRanking(table[RANKING_COLUMNS], pairs)


def _summarize_run(scored_run: ScoredRun, mpd_by_seed: np.ndarray) -> dict[str, object]:
    """Return the ranking columns that do not depend on the other entries."""
    metadata, run, predictions = scored_run.metadata, scored_run.run, scored_run.predictions
    evaluation, records = create_evaluation(predictions), predictions.evaluation_set.rows
    measured, values_by_seed, bounds = records["ccs"].to_numpy(), predictions.values.T, predictions.bounds
    tasks = evaluation.tasks if isinstance(evaluation, SuiteEvaluation) else None
    return {
        **run.model_dump(),
        **metadata.model_dump(
            include={"name", "pretraining", "outside_data", "code", "command", "disclosure"}
        ),
        "entry": metadata.slug,
        "trained_on_revision": run.trained_on_revision or run.revision,
        "track": metadata.track,
        "mpd": np.mean(mpd_by_seed),
        "deviation": np.std(mpd_by_seed, ddof=1) if len(mpd_by_seed) > 1 else np.nan,
        "rmse": np.nan if tasks else np.mean([compute_rmse(measured, values) for values in values_by_seed]),
        "tasks": tasks,
        "identification": evaluation.identification if predictions.evaluation_set.parts else None,
        "uncertainty": None if bounds is None else compute_interval_metrics(records, bounds),
        "suite_version": predictions.evaluation_set.suite_version,
        "n": len(measured),
        "seeds": len(values_by_seed),
    }
