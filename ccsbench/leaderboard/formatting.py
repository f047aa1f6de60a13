"""Format rankings as text for the terminal, the README and the site."""

from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.suite import (
    CV,
    CV_FOLDS,
    EXTERNAL,
    POOLED_SPLITS,
    SUITE,
    SUITE_TASKS,
    SUITE_VERSION,
    UNSCORED_EXTERNAL_SETS,
    list_scored_test_sets,
)
from ccsbench.errors import InputError
from ccsbench.evaluation.report.table_files import escape_markdown, render_markdown_table
from ccsbench.evaluation.report.text import TextTable, format_interval, format_number, format_percentage
from ccsbench.leaderboard.metadata import TRACKS
from ccsbench.utils.files import PathLike, write_text

README_START_MARKER, README_END_MARKER = "<!-- leaderboard:start -->", "<!-- leaderboard:end -->"
README_PATHS = ("README.md", "docs/results.md")  # the files of a clone that show the suite's ranking
MAX_README_ROWS = 12  # for each track
# Header -> ranking column, key in that column's dictionaries, and number format.
_SECONDARY_METRICS = {
    "Isomers identified": ("identification", "top1", ".1%"),
    "Interval coverage": ("uncertainty", "coverage", ".1%"),
    "Interval score": ("uncertainty", "interval_score", ".1f"),
}


def format_score(mpd: float, deviation: float) -> str:
    return f"{mpd:.2f}" + ("" if pd.isna(deviation) else f" ± {deviation:.2f}")


def format_duration(seconds: float | None) -> str:
    if seconds is None or pd.isna(seconds):
        return "–"
    if seconds < 120:
        return f"{seconds:.0f} s" if seconds >= 1 else "<1 s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def format_entry_label(row: Any) -> str:
    """Return the entry's name in a ranking row, with the count and source of any filled rows."""
    return f"{row.name}, {row.filled_rows:,} rows from {row.filled_with}" if row.filled_rows else row.name


def format_code_availability(row: Any) -> str:
    """Return what the entry in a ranking row offers for reproduction: a `link` to code, and a `command`."""
    labels = [label for label, value in (("link", row.code), ("command", row.command)) if pd.notna(value)]
    return ", ".join(labels) or "no"


def format_ranking_notes(rankings: pd.DataFrame) -> list[str]:
    """Return the notes for one track of one test set: the definition of its score, and any disclosures."""
    notes, first = [], rankings.iloc[0]
    if first["split"] == SUITE:
        has_outside_data = first["track"] == "outside_data"
        test_sets = ", ".join(list_scored_test_sets(EXTERNAL, has_outside_data))
        notes.append(f"Suite version {SUITE_VERSION}, in which external is the mean of {test_sets}.")
        if has_outside_data:
            notes[0] += (
                " The other external sets are from laboratories whose data this track may train on, "
                "so its scores are not comparable with those of the first track."
            )
    return notes + format_disclosures(rankings)


def format_disclosures(rankings: pd.DataFrame) -> list[str]:
    """Return each distinct disclosure, preceded by the names of the entries that make it."""
    names_by_text = rankings.groupby("disclosure", sort=False)["name"].unique()
    return [f"Disclosure for {', '.join(names)}: {text}" for text, names in names_by_text.items()]


def format_secondary_metrics(rankings: pd.DataFrame) -> dict[str, list[str]]:
    """Return, by header, the identification and uncertainty columns for which any entry has a value."""
    return {
        header: [
            format_number(metrics[key] if isinstance(metrics, dict) else None, format_spec)
            for metrics in rankings[column]
        ]
        for header, (column, key, format_spec) in _SECONDARY_METRICS.items()
        if rankings[column].notna().any()
    }


def format_ranking_table(rankings: pd.DataFrame) -> TextTable:
    """Return the table for one track of one test set."""
    if rankings["split"].iloc[0] == SUITE:
        return format_suite_table(rankings)
    rows = [
        [
            str(row.rank),
            format_entry_label(row),
            format_number(row.mpd),
            format_number(row.deviation),
            format_interval(row.low, row.high),
            format_number(row.ratio_to_ridge),
            str(row.seeds),
            "no" if pd.isna(row.pretraining) else "yes",
        ]
        for row in rankings.itertuples()
    ]
    header = ["Rank", "Entry", "MPD (%)", "± seeds", "95% interval", "÷ ridge's MPD", "Seeds", "Pretrained"]
    return _add_entry_columns(TextTable(header, rows), rankings)


def format_suite_table(rankings: pd.DataFrame) -> TextTable:
    """Return the table for the suite, with a column for each task."""
    rows = [
        [
            format_number(row.rank, ".0f"),
            format_entry_label(row),
            format_score(row.mpd, row.deviation),
            format_interval(row.low, row.high),
            *map(format_number, row.tasks.values()),
        ]
        for row in rankings.itertuples()
    ]
    header = ["Rank", "Entry", "Score", "95% interval", *SUITE_TASKS]
    return _add_entry_columns(TextTable(header, rows), rankings)


def _add_entry_columns(table: TextTable, rankings: pd.DataFrame) -> TextTable:
    columns = format_secondary_metrics(rankings)
    columns["Code"] = list(map(format_code_availability, rankings.itertuples()))
    rows = [[*row, *(column[index] for column in columns.values())] for index, row in enumerate(table.rows)]
    return TextTable([*table.header, *columns], rows)


def format_tools_table(tool_scores: pd.DataFrame) -> TextTable:
    """Return the table for the result of `score_published_tools`."""
    rows = [
        [
            row.name,
            format_number(row.mpd),
            format_interval(row.low, row.high),
            f"{row.n:,.0f}",
            format_percentage(row.coverage),
        ]
        for row in tool_scores.itertuples()
    ]
    return TextTable(["Tool", "MPD (%)", "95% interval", "Rows", "Coverage"], rows)


def format_paper_table(paper_results: pd.DataFrame) -> TextTable:
    """Return the table for the result of `get_paper_results`, with a column for each split."""
    scores = paper_results.assign(
        text=list(map(format_score, paper_results["mpd"], paper_results["deviation"]))
    )
    splits = list(scores["split"].unique())
    rows = [
        [name, *model_scores.set_index("split")["text"].reindex(splits, fill_value="–")]
        for name, model_scores in scores.groupby("name", sort=False)
    ]
    return TextTable(["Model", *splits], rows)


def format_submission_table(rankings: pd.DataFrame) -> TextTable:
    """Return the table for the result of `submit`, with a row for each score.

    The parts of a pooled split get no row of their own. The suite's row is followed by those of its tasks.
    """
    is_suite, is_core = rankings["split"] == SUITE, rankings["edition"] == "core"
    if is_suite.any():
        reported_splits = (CV, *POOLED_SPLITS[SUITE], *UNSCORED_EXTERNAL_SETS)
        rankings = rankings[~(is_core & rankings["split"].isin(reported_splits))]
    elif (rankings["split"] == CV).any():
        rankings = remove_cv_folds(rankings)
    rows = [
        [
            f"{row.edition}/{row.split}",
            str(row.revision),
            format_score(row.mpd, row.deviation),
            format_interval(row.low, row.high),
            format_number(row.ratio_to_ridge),
            str(row.seeds),
            "held" if pd.isna(row.rank) else f"{row.rank} of {row.of}",
        ]
        for row in rankings.itertuples()
    ]
    for tasks in rankings.loc[rankings["split"] == SUITE, "tasks"]:
        rows[1:1] = [[f"  {task}", "", format_number(mpd), *[""] * 4] for task, mpd in tasks.items()]
    header = ["Test set", "Revision", "MPD (%)", "95% interval", "÷ ridge's MPD", "Seeds", "Rank"]
    return TextTable(header, rows)


def remove_cv_folds(rankings: pd.DataFrame) -> pd.DataFrame:
    """Return the rankings without the individual cross-validation folds. The pooled `cv` remains."""
    return rankings[~rankings["split"].isin(CV_FOLDS)]


def _select_summary_columns(table: TextTable) -> TextTable:
    """Return the suite's table without the columns for its tasks and secondary metrics."""
    indexes = [
        index
        for index, header in enumerate(table.header)
        if header not in (*SUITE_TASKS, *_SECONDARY_METRICS)
    ]
    header, *rows = ([row[index] for index in indexes] for row in (table.header, *table.rows))
    return TextTable(header, rows)


def _render_readme_section(rankings: pd.DataFrame, is_summary: bool) -> str:
    """Return the suite's ranking in Markdown: a title, a table and notes for each track that has entries."""
    blocks = []
    for track, rows in rankings[rankings["split"] == SUITE].groupby("track", sort=False):
        rows = rows[:MAX_README_ROWS]
        table = format_suite_table(rows)
        table = _select_summary_columns(table) if is_summary else table
        blocks += [f"**{TRACKS[track]}**", render_markdown_table(table)]
        blocks += map(escape_markdown, format_ranking_notes(rows))
    return "\n\n".join(blocks)


def update_readme(path: PathLike, rankings: pd.DataFrame, *, only_check: bool = False) -> None:
    """Replace the text between the markers in a Markdown file with the suite's ranking on each track.

    A file called README.md gets only the summary columns, so that its table fits a narrow page.
    With `only_check`, write nothing. Raise `InputError` if the markers are missing or the check fails.
    """
    text = Path(path).read_text(encoding="utf-8")
    before, _, remainder = text.partition(README_START_MARKER)
    _, end_marker, after = remainder.partition(README_END_MARKER)
    if not end_marker:
        raise InputError(
            f"{path} needs the lines {README_START_MARKER} and {README_END_MARKER} around the table."
        )
    section = _render_readme_section(rankings, is_summary=Path(path).name == "README.md")
    updated_text = f"{before}{README_START_MARKER}\n{section}\n{README_END_MARKER}{after}"
    if updated_text == text:
        return
    if only_check:
        raise InputError(f"The table in {path} is out of date. Run `ccsbench leaderboard readme`.")
    write_text(path, updated_text)
