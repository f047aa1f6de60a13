import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.data.curation.deduplication import select_agreeing_values


@pytest.mark.parametrize(
    ("values", "expected_in_paper", "expected_by_default"),
    [
        ([140, 141, 143], [140, 141, 143], [140, 141, 143]),
        ([140, 145], [], []),
        ([140, 141, 160], [140, 141], [140, 141]),
        ([140, 150, 160], [], []),
        ([128, 139, 140, 141, 155], [], [139, 140, 141]),
        (
            [140, 140.1, 140.2, 140.3, 140.4, 160, 160.1, 160.2, 160.3],
            [],
            [],
        ),  # two modes, despite a majority
    ],
)
def test_select_agreeing_values_removes_outliers(values, expected_in_paper, expected_by_default):
    assert select_agreeing_values(values, drop_multiple=False) == expected_in_paper
    assert select_agreeing_values(values, drop_multiple=True) == expected_by_default


@given(st.lists(st.floats(130, 150), min_size=1, max_size=9, unique=True), st.randoms())
def test_select_agreeing_values_returns_order_invariant_majority(values, random):
    retained = select_agreeing_values(values, drop_multiple=True)
    assert retained == select_agreeing_values(random.sample(values, len(values)), drop_multiple=True)
    if retained:
        assert 2 * len(retained) > len(values)
        assert max(retained) - min(retained) < 0.03 * sum(retained) / len(retained)


def test_select_agreeing_values_drops_farthest_from_mean():
    assert select_agreeing_values([100.0, 101.9, 103.6], drop_multiple=True) == [101.9, 103.6]
    assert select_agreeing_values([100.0, 101.7, 103.6], drop_multiple=True) == [100.0, 101.7]
