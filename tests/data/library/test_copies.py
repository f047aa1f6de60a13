from math import nan

import pandas as pd
import pytest

from ccsbench.data.library.copies import find_original_rows

FIRST, SECOND = ("ccsbase", "first", "DTIMS", 150.02), ("ccsbase", "second", "TWIMS", 153.0)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("allccs", "first", "DTIMS", 150.0), 0),
        (("allccs", "first", "DTIMS", 150.6), 0),
        (("compendium", "", "DTIMS", 150.0), 0),
        (("allccs", "first;second", "DTIMS;TWIMS", 151.4), 0),
        (("sigmaccs", "", "", 152.0), 1),
        (("sigmaccs", "", "", 156.0), 2),
        (("allccs", "third", "DTIMS", 150.02), 2),
        (("allccs", "first;third", "DTIMS", 151.4), 2),
        (("compendium", "", "DTIMS", 153.0), 2),
        (("ccsbase", "first", "DTIMS", 150.6), 2),
        (("mine", "", "DTIMS", 150.02), 2),
    ],
    ids=[
        "rounded", "recalibrated", "no study", "mean of known studies", "derived mean", "new derived value",
        "equal in another study", "mean with a new study", "other platform", "replicate", "own value",
    ],
)  # fmt: skip
def test_find_original_rows_separates_copies_from_measurements(row, expected):
    rows = pd.DataFrame([FIRST, SECOND, row], columns=["source", "study", "platform", "ccs"])
    rows = rows.assign(id="ion", skeleton="skeleton", adduct="[M+H]+", rt=nan)
    assert find_original_rows(rows, ["mine"]).tolist() == [0, 1, expected]
