import re
from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.leaderboard.metadata import EntryMetadata
from ccsbench.leaderboard.ranking import TrackRanking
from ccsbench.leaderboard.website import standings

ALL_PAIRS = list(combinations("ABCDE", 2))


def create_ranking(ties):
    """Return a ranking of A to E, in which each pair is stored with its worse entry first."""
    table = pd.DataFrame({"entry": list("ABCDE"), "name": list("ABCDE"), "mpd": [2, 2.5, 3, 4, 5]})
    verdicts = [(b, a, "not distinguishable" if (a, b) in ties else "worse") for a, b in ALL_PAIRS]
    pairs = pd.DataFrame(verdicts, columns=["first", "second", "verdict"])
    return TrackRanking(table, pairs.assign(difference=0.5, low=0.25, high=0.75))


@given(st.sets(st.sampled_from(ALL_PAIRS)))
def test_find_tie_groups_join_exactly_the_tied_pairs(ties):
    groups = standings.find_tie_groups("ABCDE", create_ranking(ties).pairs)
    assert {pair for group in groups for pair in combinations(group, 2)} == ties


def test_add_tie_columns_with_overlapping_groups():
    table = standings.add_tie_columns(create_ranking({("B", "C"), ("C", "D")}))
    assert ["".join(groups.values()) for groups in table["tie_groups"]] == ["", "a", "ab", "b", ""]
    assert table["last_rank"].tolist() == [1, 3, 4, 4, 5]


@pytest.mark.parametrize(
    ("ties", "expected"),
    [
        ({("B", "C")}, "is real: .* 0.50 points ahead of B .95% interval 0.25 to 0.75"),
        ({("A", "C")}, "may be chance: .* from C.$"),
    ],
)
def test_format_lead_sentence_checks_every_other_entry(ties, expected):
    assert re.search(
        f"^The leader is A, .* 2.00%.*{expected}", standings.format_lead_sentence(create_ranking(ties))
    )


def test_summarize_entry_without_description_names_model():
    run = {"edition": "core", "digest": "0" * 8, "split": "cv_0", "seeds": [0], "sha256": "0" * 8}
    metadata = EntryMetadata(name="Mine", runs=[run | {"model": "mlp", "parameters": 1500}])
    assert standings.summarize_entry(metadata) == "The model mlp, with 1,500 parameters."
