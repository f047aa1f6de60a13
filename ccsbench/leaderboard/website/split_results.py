"""Compute everything that the site shows for one test set."""

from collections.abc import Sequence
from typing import NamedTuple

from ccsbench.evaluation.report import text
from ccsbench.evaluation.results import SuiteEvaluation, create_evaluation
from ccsbench.leaderboard.entries import ScoredRun
from ccsbench.leaderboard.metadata import EntryRun
from ccsbench.leaderboard.ranking import TrackRanking, rank_tracks


class RunDetails(NamedTuple):
    """One section of an entry's page."""

    run: EntryRun
    tables: list[text.TextTable]
    uncertainty_table: text.TextTable


class SplitResults(NamedTuple):
    """The ranking of each track on one test set, and the details of each ranked entry by slug."""

    rankings: list[TrackRanking]
    details: dict[str, RunDetails]


def compute_split_results(scored_runs: Sequence[ScoredRun]) -> SplitResults:
    """Return the results of runs on one test set. They share its bootstrap resamples, which are cached."""
    rankings = rank_tracks(scored_runs)
    ranked_entries = {entry for ranking in rankings for entry in ranking.table["entry"]}
    details = {
        scored.metadata.slug: _compute_run_details(scored)
        for scored in scored_runs
        if scored.metadata.slug in ranked_entries
    }
    return SplitResults(rankings, details)


def _compute_run_details(scored_run: ScoredRun) -> RunDetails:
    evaluation = create_evaluation(scored_run.predictions)
    if isinstance(evaluation, SuiteEvaluation):
        tables = [text.format_tasks_table(evaluation)]
    else:
        tables = text.format_slice_tables(evaluation) + text.format_pairwise_tables(evaluation)
    return RunDetails(scored_run.run, tables, text.format_uncertainty_table(evaluation))
