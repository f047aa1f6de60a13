import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.chem.adducts import AdductError, parse_adduct

ADDUCT_NOTATIONS = [
    ("[M+H]+", 1, 1, 1.0073, ["M+H", "M+H+", "(M+H)+", "[M+H]1+", "[M + H]⁺", "[M+H]+*", "[m+h]+"]),
    ("[M-H]-", 1, -1, -1.0073, ["[M-H]", "[M−H]−", "[M–H]–"]),
    ("[M+Na]+", 1, 1, 22.9892, ["M+Na]", "[m+na]+"]),
    ("[M+K]+", 1, 1, 38.9632, []),
    ("[M+NH4]+", 1, 1, 18.0338, ["M+NH4]+", "[M+H4N]+", "M+NH4+"]),
    ("[M+H-H2O]+", 1, 1, -17.0033, ["[M-H2O+H]+", "(M+H)+[-H2O]"]),
    ("[M+H-2H2O]+", 1, 1, -35.0139, ["(M+H)+[-H4O2]"]),
    ("[M+HCOO]-", 1, -1, 44.9982, ["[M+FA-H]-", "[M-H+FA]-", "[M+CHO2]-", "[M+FA]-"]),
    ("[M+CH3COO]-", 1, -1, 59.0139, ["[M+Hac-H]-", "[M+OAc]-", "[M+CH3COOH-H]-", "[M+H3C2O2]-"]),
    ("[M+CF3COO]-", 1, -1, 112.9856, ["[M+TFA-H]-", "[M+CF3COO]"]),
    ("[M+Cl]-", 1, -1, 34.9694, []),
    ("[M+Na-2H]-", 1, -1, 20.9747, ["[M-2H+Na]"]),
    ("[M+2Na-H]+", 1, 1, 44.9712, ["[M-H+2Na]"]),
    ("[M+H2O-H]-", 1, -1, 17.0033, ["(M+OH)-"]),
    ("[M-CH3]-", 1, -1, -15.0229, []),
    ("[M+ACN+H]+", 1, 1, 42.0338, []),
    ("[2M+H]+", 2, 1, 1.0073, ["2M+H"]),
    ("[M+2H]2+", 1, 2, 2.0146, ["M+2H", "[M+2H]+2", "[M+2H]++"]),
    ("[M-2H]2-", 1, -2, -2.0146, ["(M-2H)-2"]),
    ("[M]+", 1, 1, -0.0005, ["M+", "[M+]", "[M+]+", "[M-e]+"]),
]


@pytest.mark.parametrize(("name", "multimer", "charge", "shift", "variants"), ADDUCT_NOTATIONS)
def test_parse_adduct_equivalent_notations(name, multimer, charge, shift, variants):
    for text in (name, *variants):
        adduct = parse_adduct(text)
        assert (adduct.name, adduct.multimer, adduct.charge) == (name, multimer, charge), text
        assert adduct.shift == pytest.approx(shift, abs=1e-4)
        assert adduct.compute_mz(100) == pytest.approx((multimer * 100 + shift) / abs(charge), abs=1e-4)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["M", "[M]", "M+FA", "[M-H2O]", "[M+Cu]", "[M-Cl+O]"], "charge is undetermined"),
        (["", "unknown"], r"like \[M\+H\]\+"),
        (["M+2", "M+1"], "isotope peak"),
        (["M+H2+", "M-H-NH3+"], "count or a charge"),
        (["[M+H20-H]-"], "write H2O"),
        (["[M+OAcO]-"], "not acetate"),
        (["[M+Ac]-"], "CH3COO"),
        (["[M+NA]+"], "write Na"),
        (["[M-H]-/[M-Ser]-"], "two ions"),
    ],
)
def test_parse_adduct_rejects_ambiguous_notation(texts, message):
    for text in texts:
        with pytest.raises(AdductError, match=message):
            parse_adduct(text)


def test_parse_adduct_with_stated_charge():
    assert parse_adduct("[M-Cl+O]", -1).charge == -1
    assert parse_adduct("[M-2H]-") != parse_adduct("[M-2H]2-")
    for charge in (1, -2):
        with pytest.raises(AdductError, match="contradicts"):
            parse_adduct("[M-H]", charge)


ADDUCT_TOKENS = [
    "[",
    "]",
    "(",
    ")",
    "M",
    "+",
    "-",
    "H",
    "Na",
    "2",
    "0",
    "FA",
    "H2O",
    "e",
    "C",
    "*",
    " ",
    "Cu",
    "NH4",
]
TERMS = st.lists(
    st.tuples(st.sampled_from(["+", "-", "+2", "-3"]), st.sampled_from(ADDUCT_TOKENS[7:])), max_size=4
)


@given(
    st.text(max_size=12)
    | st.lists(st.sampled_from(ADDUCT_TOKENS), max_size=9).map("".join)
    | TERMS.map(lambda terms: "[M" + "".join(map("".join, terms)) + "]-")
)
def test_parse_adduct_round_trips_or_raises(text):
    try:
        adduct = parse_adduct(text)
    except AdductError as error:
        assert str(error).startswith("adduct ")
    else:
        assert parse_adduct(adduct.name) == adduct
