import json

import pytest

import ccsbench
from ccsbench.errors import (
    CCSBenchError,
    NotFoundError,
)

pytestmark = pytest.mark.usefixtures("use_public_edition")


@pytest.mark.parametrize(
    "query",
    [
        "β-alanine", "BETA-ALANINE", "ß-Alanine", "b-alanine", "3-Aminopropanoic acid", "aminopropan",
        "OC(=O)CCN", "InChI=1S/C3H7NO2/c4-2-1-3(5)6/h1-2,4H2,(H,5,6)", "UCMIRNVEIXFBKS-UHFFFAOYSA-N",
        "ucmirnveixfbks",
    ],
)  # fmt: skip
def test_search_accepts_every_identifier_type(query):
    assert sorted(ccsbench.search(query)["ccs"]) == [118, 121.5]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"query": "C3H7NO2", "polarity": "positive"}, {121.5, 125, 127}),
        ({"query": "C5H14NO"}, {117}),
        ({"query": "alanine"}, {125, 127}),
        ({"query": "l-alanine"}, {125}),
        ({"query": "CC(N)C(=O)O"}, {125, 127}),
        ({"query": "C[C@H](N)C(=O)O"}, {125}),
        ({"query": "CCO"}, set()),
        ({"query": ".*"}, set()),
        ({"substructure": "OC1=CC=CC=C1"}, {119, 120}),
        ({"substructure": "[N+;X4]"}, {117}),
        ({"mz": 90.055}, {121.5, 125, 127}),
        ({"mz": 90.055, "ccs": 130, "ccs_tolerance": 3}, {127}),
        ({"mz": 90.06}, set()),
    ],
)
def test_search_applies_filters(options, expected):
    assert set(ccsbench.search(**options)["ccs"]) == expected


def test_search_command_lists_measurements(cli):
    first, *_ = json.loads(cli("search", "--mz", 90.055, "--ccs", 121, "--json").stdout)
    assert {"name", "smiles", "adduct", "mz", "ccs"} <= first.keys()
    measurements = [(item["ccs"], item["platform"], item["study"]) for item in first["measurements"]]
    assert measurements == [(121, "DTIMS", "first"), (122, "TWIMS", "second")]
    assert "122 (TWIMS second)" in cli("search", "beta-alanine").stdout
    assert "No measured ion" in cli("search", "unheard of").stdout


@pytest.mark.parametrize("options", [{}, {"ccs": 120}, {"mz": -1}, {"substructure": "C(("}])
def test_search_invalid_arguments(options):
    with pytest.raises(CCSBenchError):
        ccsbench.search(**options)


def test_search_without_edition_names_build_command(tmp_path):
    with pytest.raises(NotFoundError, match="ccsbench build --edition full"):
        ccsbench.search("caffeine", data_dir=tmp_path)


def test_search_finds_names_in_full_edition(full):
    hits = ccsbench.search("captopril", edition=full)
    assert set(hits["formula"]) == {"C9H15NO3S"} and hits["measurements"].map(len).min() > 0
    assert ccsbench.predict("CC(CS)C(=O)N1CCCC1C(=O)O", "[M+H]+", edition=full)["ccs_measured"].notna().all()
