import pytest

from ccsbench.chem.identifiers import describe_cas_problem, find_cas_numbers, is_notation_like


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("58-08-2", ["58-08-2"]),
        ("CAS_RN: 000058-08-2; 7732-18-5", ["58-08-2", "7732-18-5"]),
        ("58-08-3", []),
        ("1975-05-08", []),
    ],
)
def test_find_cas_numbers_verifies_check_digit(cell, expected):
    assert find_cas_numbers(cell) == expected


@pytest.mark.parametrize(
    "cell", ["1975-05-08", "1975-05-08 00:00:00", "12/6/54", "08.05.1975", "8-May-75", "27522"]
)
def test_describe_cas_problem_recognizes_dates(cell):
    assert "date" in describe_cas_problem(cell)


def test_describe_cas_problem_accepts_valid_and_missing_values():
    assert [describe_cas_problem(cell) for cell in ("75-05-8", "", "N/A")] == ["", "", ""]
    assert "not a valid CAS" in describe_cas_problem("75-05-7")


def test_is_notation_like_excludes_abbreviations():
    assert all(map(is_notation_like, ["CCO", "CO", "NO", "CCCCP", "CCBr", "OP(O)O", "c1ccccc1"]))
    assert not any(map(is_notation_like, ["BPS", "PCB", "BBP", "PCP", "CCCP", "NNN", "caffeine"]))
