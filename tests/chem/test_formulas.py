from hypothesis import given
from hypothesis import strategies as st

from ccsbench.chem.formulas import format_formula, parse_formula
from ccsbench.errors import InputError


def test_parse_formula_ignores_isotopes_and_charge():
    assert parse_formula("C2H3D2NO2") == parse_formula("[13C]CH5NO2+") == {"C": 2, "H": 5, "N": 1, "O": 2}


@given(st.text("CHNOSlaD0129[]+- é", max_size=12))
def test_parse_formula_round_trips_or_raises(text):
    try:
        counts = +parse_formula(text)
    except InputError as error:
        assert "formula" in str(error) or "element" in str(error)
    else:
        assert not counts or parse_formula(format_formula(counts)) == counts
