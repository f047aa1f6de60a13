"""Generate the leaderboard's static site: `ccsbench.leaderboard.site`."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from ccsbench.data.suite import CV_FOLDS, SUITE, SUITE_TASKS
from ccsbench.errors import CCSBenchError
from ccsbench.evaluation.report import text as report_text
from ccsbench.leaderboard import formatting
from ccsbench.leaderboard.entries import Entry, LeaderboardStore, ScoredRun
from ccsbench.leaderboard.metadata import TRACKS
from ccsbench.leaderboard.published_results import (
    PAPER_NOTE,
    TOOLS_NOTE,
    get_paper_results,
    score_published_tools,
)
from ccsbench.leaderboard.ranking import (
    concatenate_rankings,
    get_sort_key,
    require_official_edition,
    select_rankable_runs,
)
from ccsbench.leaderboard.validation import HELD_FOR_REVIEW, EntryValidator, ValidationResult
from ccsbench.leaderboard.website import standings
from ccsbench.leaderboard.website.split_results import SplitResults, compute_split_results
from ccsbench.leaderboard.website.static_files import write_assets, write_entry_archives
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_types import OutputType
from ccsbench.utils.parallel import map_parallel
from ccsbench.utils.repository import get_repository_url

logger = logging.getLogger(__name__)

_EDITION_DESCRIPTIONS = {
    "core": "Core merges the public databases for [M+H]+, [M-H]- and [M+Na]+, without duplicates, and keeps "
    "every form of a molecule on one side of each split.",
    "paper": "This edition imitates the data and splits of the GRACE paper, and leaks on purpose: many "
    "test molecules are also in training, under another adduct or SMILES. Its scores are optimistic, and "
    "can fall below the measurement noise.",
    "full": "Full adds every adduct, METLIN's small molecules and CCSbase 2.0 to core, with splits that "
    "test transfer to another class, instrument or adduct.",
}
# For the test sets that have no split rule to supply a summary.
_SPLIT_DESCRIPTIONS = {
    "suite": "The mean MPD of five tasks, which take nine trainings. The training time is that of all nine.",
    "cv": "Five trainings that together test every record once. Isomers meet in one test fold.",
    "ts1": "The first external set of GraphCCS: small molecules and lipids, some from several platforms.",
    "ts2": "The second external set of GraphCCS, mostly peptides. It is too small to count in the suite.",
    "gpcl": "Small metabolites measured for the GRACE paper. It is too small to count in the suite.",
    "metlin": "A fixed sample of METLIN's drug-like molecules, from one trapped ion mobility instrument.",
    "ccsbase2": "The molecules of CCSbase 2.0 that core lacks under any adduct.",
    "food_contact": "Chemicals of food contact materials, such as plastic additives, that core lacks.",
}


class _SitePage(NamedTuple):
    filename: str
    template: str
    context: Mapping[str, object]


def site(
    out: PathLike = "site",
    *,
    board: PathLike | None = None,
    data_dir: PathLike | None = None,
    raw_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Write the leaderboard as a static site, for the editions that are built.

    Args:
        out: The output directory.
        board: The directory of entries. Default: `./leaderboard`, and the installed entries.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        raw_dir: Local copies of the raw files. Default: `CCSBENCH_RAW_DIR`, or download them.

    Returns:
        The rankings that the site shows, with the columns of `show`.

    Raises:
        CCSBenchError: No official edition is built, the leaderboard directory does not exist, or `out` holds
            something other than a leaderboard site.

    Example:
        >>> len(ccsbench.leaderboard.site("site", board="my-board", raw_dir="."))
        1
    """
    from ccsbench.html.rendering import render_page

    store = LeaderboardStore.from_directory(board)
    validator = EntryValidator(store, data_dir)
    require_official_edition(validator, data_dir)
    with write_directory_atomically(
        out, "a leaderboard site", OutputType.SITE.is_stored_in
    ) as staging_directory:
        validation_results = validator.validate_entries()
        run_groups = _group_by_test_set(select_rankable_runs(validator, validation_results, None))
        results = map_parallel(compute_split_results, run_groups, "Ranking test sets", chunk_size=1)
        rankings = concatenate_rankings([ranking for result in results for ranking in result.rankings])
        directories = store.list_entry_directories()
        entries = {slug: Entry.open(directories[slug]) for slug in rankings["entry"].unique()}
        shared_context = _build_shared_context(rankings, entries, validation_results)
        pages = [
            *_iter_overview_pages(rankings, results),
            *_iter_split_pages(run_groups, results),
            *_iter_entry_pages(entries, results),
            _SitePage("submit.html", "submit.html", {"repository_url": get_repository_url()}),
            _SitePage("published.html", "published.html", _build_published_context(validator, raw_dir)),
        ]
        for filename, template, context in pages:
            html = render_page(__package__, template, page=filename, **shared_context, **context)
            (staging_directory / filename).write_text(html, encoding="utf-8")
        write_assets(staging_directory / "assets")
        write_entry_archives(entries.values(), staging_directory / "predictions")
        (staging_directory / OutputType.SITE.filename).touch()
    return rankings


def _group_by_test_set(scored_runs: Sequence[ScoredRun]) -> list[list[ScoredRun]]:
    """Return the runs on each test set that has a page. The folds of `cv` are only shown pooled."""
    shown_runs = sorted(
        (scored for scored in scored_runs if scored.run.split not in CV_FOLDS), key=get_sort_key
    )
    return [list(runs) for _, runs in groupby(shown_runs, get_sort_key)]


def _build_shared_context(
    rankings: pd.DataFrame, entries: Mapping[str, Entry], validation_results: Sequence[ValidationResult]
) -> dict[str, object]:
    held_runs = [result.scored_run for result in validation_results if result.status == HELD_FOR_REVIEW]
    return {
        "held_entries": sorted(
            {(scored.run.edition, scored.metadata.name) for scored in held_runs if scored}
        ),
        "navigation": {
            name: list(rows["split"].unique()) for name, rows in rankings.groupby("edition", sort=False)
        },
        "manual_url": os.environ.get("CCSBENCH_MANUAL_URL"),
        "summaries": {slug: standings.summarize_entry(entry.metadata) for slug, entry in entries.items()},
        "tracks": TRACKS,
        "edition_descriptions": _EDITION_DESCRIPTIONS,
        "split_descriptions": _SPLIT_DESCRIPTIONS,
        "formatting": formatting,
        "report_text": report_text,
        "standings": standings,
    }


def _iter_overview_pages(rankings: pd.DataFrame, results: Sequence[SplitResults]) -> Iterator[_SitePage]:
    suite_rankings = [
        ranking
        for result in results
        for ranking in result.rankings
        if ranking.table["split"].iloc[0] == SUITE
    ]
    yield _SitePage("index.html", "index.html", {"suite_rankings": suite_rankings, "tasks": SUITE_TASKS})
    yield _SitePage("test-sets.html", "test-sets.html", {"rankings": rankings})


def _iter_split_pages(
    run_groups: Sequence[Sequence[ScoredRun]], results: Sequence[SplitResults]
) -> Iterator[_SitePage]:
    for (first, *_), result in zip(run_groups, results, strict=True):
        if result.rankings:
            context = {"evaluation_set": first.predictions.evaluation_set, "rankings": result.rankings}
            yield _SitePage(f"{first.run.edition}-{first.run.split}.html", "split.html", context)


def _iter_entry_pages(entries: Mapping[str, Entry], results: Sequence[SplitResults]) -> Iterator[_SitePage]:
    rankings = (ranking for result in results for ranking in result.rankings)
    rows = [row for ranking in rankings for row in standings.add_tie_columns(ranking).itertuples()]
    for slug, entry in entries.items():
        context = {
            "entry": entry.metadata,
            "rows": [row for row in rows if row.entry == slug],
            "details": [result.details[slug] for result in results if slug in result.details],
        }
        yield _SitePage(f"entry-{slug}.html", "entry.html", context)


def _build_published_context(validator: EntryValidator, raw_dir: PathLike | None) -> dict[str, object]:
    edition = next(edition for edition in validator.editions.values() if edition.official)
    try:
        tool_scores = score_published_tools(edition, raw_dir)
    except CCSBenchError as error:
        logger.warning(f"The site omits the scores of the published tools. {error}")
        tool_scores = None
    return {
        "edition": edition,
        "tool_scores": tool_scores,
        "tools_note": TOOLS_NOTE,
        "paper_results": get_paper_results(),
        "paper_note": PAPER_NOTE,
    }
