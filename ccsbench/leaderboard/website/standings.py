"""Describe one track's ranking for readers: its tie groups, its rank ranges and whether its lead is real."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, count, product
from string import ascii_lowercase
from textwrap import shorten
from typing import Any

import pandas as pd

from ccsbench.errors import format_truncated_list
from ccsbench.evaluation.report.text import format_interval
from ccsbench.evaluation.results import to_json_compatible
from ccsbench.leaderboard.formatting import format_duration
from ccsbench.leaderboard.metadata import EntryMetadata
from ccsbench.leaderboard.ranking import TrackRanking
from ccsbench.stats.paired_tests import BETTER, NOT_DISTINGUISHABLE

MAX_SUMMARY_LENGTH = 120


def _iter_verdicts(pairs: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    return zip(pairs["first"], pairs["second"], pairs["verdict"], strict=True)


def find_tie_groups(entries: Sequence[str], pairs: pd.DataFrame) -> list[list[str]]:
    """Return groups such that two entries share one exactly if the paired test cannot separate them.

    Ties are not transitive, so groups can overlap. Both the groups and their members follow `entries`.
    """
    ties = {frozenset(pair) for *pair, verdict in _iter_verdicts(pairs) if verdict == NOT_DISTINGUISHABLE}
    uncovered_ties, groups = set(ties), []
    for pair in map(frozenset, combinations(entries, 2)):
        if pair in uncovered_ties:
            members = set(pair)
            for entry in entries:
                if all(frozenset((entry, member)) in ties for member in members):
                    members.add(entry)
            uncovered_ties -= set(map(frozenset, combinations(members, 2)))
            groups.append([entry for entry in entries if entry in members])
    return groups


def add_tie_columns(ranking: TrackRanking) -> pd.DataFrame:
    """Return the ranking's table with each entry's `tie_groups`, as letters by group index, and `last_rank`.

    `last_rank` is the entry count minus the number of entries that are significantly worse.
    """
    table, pairs = ranking
    labels = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    groups = list(enumerate(zip(labels, find_tie_groups(table["entry"].tolist(), pairs), strict=False)))
    win_counts = Counter(
        first if verdict == BETTER else second
        for first, second, verdict in _iter_verdicts(pairs)
        if verdict != NOT_DISTINGUISHABLE
    )
    return table.assign(
        tie_groups=[
            {index: label for index, (label, members) in groups if entry in members}
            for entry in table["entry"]
        ],
        last_rank=[len(table) - win_counts[entry] for entry in table["entry"]],
    )


def format_lead_sentence(ranking: TrackRanking) -> str:
    """Return one sentence that names the leader, and says whether the paired test confirms its lead."""
    leader, *others = ranking.table.itertuples()
    if not others:
        return f"The only entry is {leader.name}, with an error of {leader.mpd:.2f}%."
    opening = f"The leader is {leader.name}, with an error of {leader.mpd:.2f}%"
    pairs = ranking.pairs[(ranking.pairs[["first", "second"]] == leader.entry).any(axis=1)]
    pair_by_entry = {
        pair.second if pair.first == leader.entry else pair.first: pair for pair in pairs.itertuples()
    }
    if tied_names := [row.name for row in others if pair_by_entry[row.entry].verdict == NOT_DISTINGUISHABLE]:
        tied_list = format_truncated_list(tied_names, 3)
        return f"{opening}, but its lead may be chance: a paired test cannot separate it from {tied_list}."
    pair = pair_by_entry[others[0].entry]
    interval = format_interval(*sorted((abs(pair.low), abs(pair.high))))
    return (
        f"{opening}, and its lead is real: a paired test puts it ahead of every other entry, and "
        f"{abs(pair.difference):.2f} points ahead of {others[0].name} (95% interval {interval})."
    )


def serialize_ranking(ranking: TrackRanking) -> dict[str, Any]:
    """Return the JSON-compatible `entries` and `pairs` that the comparison and the plots read."""
    entries = ranking.table[["entry", "name", "mpd", "low", "high", "training_seconds"]]
    return to_json_compatible(
        {
            "entries": entries.assign(duration=entries["training_seconds"].map(format_duration)),
            "pairs": ranking.pairs[["first", "second", "difference", "low", "high", "p", "verdict"]],
        }
    )


def summarize_entry(metadata: EntryMetadata) -> str:
    """Return a few words on the entry: the start of its description, or else its model and size."""
    if metadata.description:
        first_sentence = re.split(r"(?<=\.) (?=[A-Z])", metadata.description)[0]
        return shorten(first_sentence, MAX_SUMMARY_LENGTH, placeholder=" …")
    run = metadata.runs[0]
    size = f", with {run.parameters:,} parameters" if run.parameters else ""
    return f"The model {run.model}{size}." if run.model else f"A model without a description{size}."
