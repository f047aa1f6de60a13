import pytest

from ccsbench.chem.name_normalization import compute_name_key


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ß-Alanine", "beta alanine"),
        ("D-(+)-Glucose", "d-glucose"),
        ("(±)-Carvone", "DL-carvone"),
        ("Adenosine 5′-monophosphate", "adenosine-5-monophosphate"),
        ("PC(34:01)", "PC 34:1"),
    ],
)
def test_compute_name_key_equates_spellings(first, second):
    assert compute_name_key(first) == compute_name_key(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("(+)-Carvone", "(−)-Carvone"),
        ("3-Hydroxyflavone", "3'-Hydroxyflavone"),
        ("1,2-Dodecanediol", "12-Dodecanediol"),
    ],
)
def test_compute_name_key_distinguishes_isomers(first, second):
    assert compute_name_key(first) != compute_name_key(second)
