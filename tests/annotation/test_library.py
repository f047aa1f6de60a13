"""Peaks, doubtful values and the user's standards, in `search`, `annotate` and libraries."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.data.builder.row_outcomes import tabulate_row_outcomes
from ccsbench.errors import InvalidArgumentError
from ccsbench.inference.library_formats import LIBRARY_FORMATS

CASES = Path(__file__).parents[1] / "data_files" / "library"
STEROID = "C[C{}H]1C[C@H]2[C@@H]3CCC4=CC(=O)C=C[C@@]4([C@]3([C@H](C[C@@]2([C@]1(C(=O)CO)O)C)O)F)C"
FLAT_STEROID = "CC1CC2C3CCC4=CC(=O)C=CC4(C3(C(CC2(C1(C(=O)CO)O)C)O)F)C"
PEP, PROGESTERONE = pd.read_csv(CASES / "outlier_candidates.csv")["smiles"]
PARAXANTHINE, CAFFEINE = "Cn1c(=O)[nH]c2ncn(C)c2c1=O", "Cn1cnc2c1c(=O)n(C)c(=O)n2C"
# Invented values, with the same faults as the public ones.
PUBLIC_ROWS = [
    ("Dexamethasone", STEROID.format("@@"), "[M+Na]+", 187.0, "DTIMS", "10.1000/a"),
    ("Dexamethasone", FLAT_STEROID, "[2M+Na]+", 271.0, "TWIMS", "10.1000/b"),
    ("Betamethasone", STEROID.format("@"), "[M+Na]+", 218.0, "TWIMS", "10.1000/b"),
    ("Betamethasone", STEROID.format("@"), "[2M+Na]+", 276.0, "TWIMS", "10.1000/b"),
    ("Phosphoenolpyruvate", PEP, "[M-H]-", 160.0, "DTIMS", "10.1000/a"),
    ("Progesterone", PROGESTERONE, "[M+Na]+", 170.0, "DTIMS", "10.1000/a"),
    ("Paraxanthine", PARAXANTHINE, "[M+H]+", 130.0, "DTIMS", "10.1000/a"),
    ("Paraxanthine", PARAXANTHINE, "[M+H]+", 130.0, "TWIMS", "10.1000/b"),
    ("Paraxanthine", PARAXANTHINE, "[M+H]+", 142.0, "TIMS", "10.1000/c"),
    ("", "Cn1c(=O)c2[nH]cnc2n(C)c1=O", "[M+H]+", 132.0, "TIMS", "10.1000/c"),
    ("Caffeine", CAFFEINE, "[M+H]+", 138.0, "DTIMS", "10.1000/a"),
]


@pytest.fixture(scope="module")
def public_edition(build_public_edition, tmp_path_factory):
    return build_public_edition(PUBLIC_ROWS, tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="module")
def own_edition(public_edition, tmp_path_factory):
    directory = shutil.copytree(public_edition.folder.parent, tmp_path_factory.mktemp("own") / "editions")
    return ccsbench.build("small", add=CASES / "standards.csv", name="mylab", data_dir=directory)


@pytest.fixture(params=["public_edition", "full"])
def edition(request):
    return request.getfixturevalue(request.param)


def annotate_case(name, edition):
    (features,) = CASES.glob(f"{name}_feature*.csv")
    return ccsbench.annotate(features, CASES / f"{name}_candidates.csv", edition=edition)


def annotate_protonated(mz, ccs, candidates=None, **options):
    return ccsbench.annotate({"mz": mz, "ccs": ccs, "adduct": "[M+H]+"}, candidates, **options)


def test_annotate_separates_stereoisomers(edition):
    rows = annotate_case("dexamethasone", edition)
    assert rows["name"].tolist() == ["dexamethasone", "betamethasone"]
    assert rows["status"].tolist() == ["match", "outside interval"]
    assert rows["ccs_measured"].tolist() == pytest.approx([187.4, 217.1], abs=1)


def test_annotate_accepts_prediction_with_doubtful_value(edition):
    rows = annotate_case("outlier", edition)
    assert rows["status"].tolist() == ["match", "match"]
    assert rows["note"].str.contains("doubtful").all()


def test_annotate_accepts_doubtful_value_itself(public_edition):
    features = {"mz": 166.9751, "ccs": [160, 141], "adduct": "[M-H]-"}
    rows = ccsbench.annotate(features, [PEP], edition=public_edition)
    assert rows["status"].tolist() == ["match", "outside interval"]
    assert rows["score"][0] == 1 and rows["score"][1] < 0.1


def test_annotate_reports_matching_peak(public_edition):
    rows = annotate_protonated(181.072, [129, 143], [PARAXANTHINE], edition=public_edition)
    assert rows[["status", "ccs_measured", "peak", "peak_count"]].to_numpy().tolist() == [
        ["match", 130, 1, 2],
        ["match", 142, 2, 2],
    ]


def test_annotate_matches_every_listed_peak():
    candidates = pd.DataFrame({"smiles": CAFFEINE, "adduct": "[M+H]+", "ccs": [130, 160]})
    rows = annotate_protonated(195.0877, [160, 130, 145], candidates)
    assert rows["status"].tolist() == ["match", "match", "outside interval"]
    assert rows["peak"].tolist()[:2] == [2, 1]


def test_annotate_ranks_unnamed_compounds_last(public_edition):
    rows = annotate_protonated(181.072, [132], edition=public_edition)
    assert rows[["name", "status"]].to_numpy().tolist() == [["Paraxanthine", "match"], ["", "match"]]


def test_annotate_notes_shared_stereoisomer_prediction():
    rows = annotate_protonated(90.055, [122], ["C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O", "NCCC(=O)O"])
    assert rows.sort_values("candidate_row")["note"].str.contains("2 stereoisomers").tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"platform": "dtims"}, {130}),
        ({"source": ["10.1000/c"]}, {132, 142}),
        ({"source": "small", "platform": ["TIMS"], "chemical_class": "heterocycle"}, {132, 142}),
        ({"chemical_class": "lipid"}, set()),
    ],
)
def test_search_and_annotate_filter_measurements(public_edition, options, expected):
    assert set(ccsbench.search(mz=181.072, edition=public_edition, **options)["ccs"]) == expected
    rows = annotate_protonated(181.072, [131], edition=public_edition, **options)
    assert set(rows["ccs_measured"].dropna()) == expected


def test_annotate_filters_listed_candidates_by_class():
    rows = annotate_protonated(90.055, [122], ["CC(N)C(=O)O", "CCC[N+](=O)[O-]"], chemical_class="amino acid")
    assert rows["smiles"].tolist() == ["CC(N)C(=O)O"]


@pytest.mark.parametrize("parameter", ["source", "chemical_class", "platform"])
def test_search_rejects_unknown_filter_value(public_edition, parameter):
    with pytest.raises(InvalidArgumentError, match=f"{parameter}='unknown'"):
        ccsbench.search("caffeine", edition=public_edition, **{parameter: "unknown"})


@pytest.mark.parametrize(
    ("options", "has_match"),
    [
        ({}, True),
        ({"ppm": 2}, False),
        ({"mz_tolerance": 0.001}, False),
        ({"ppm": 2, "mz_tolerance": 0.002}, True),
    ],
)
def test_search_and_annotate_use_specified_mz_tolerance(public_edition, options, has_match):
    mz = 195.08765 + 0.0015  # 7.7 ppm
    assert len(ccsbench.search(mz=mz, edition=public_edition, **options)) == has_match
    assert annotate_protonated(mz, [138], edition=public_edition, **options)["rank"].count() == has_match


def test_search_lists_disagreeing_values_as_peaks(public_edition):
    hits = ccsbench.search("paraxanthine", adduct="[M+H]+", edition=public_edition)
    assert hits["ccs"].tolist() == [130, 142] and hits["note"].str.contains("disagree").all()
    assert [item["citation"] for item in hits["measurements"][0]] == [
        "https://doi.org/10.1000/a",
        "https://doi.org/10.1000/b",
    ]


def test_search_assigns_flat_structure_by_name(public_edition):
    for name, expected in (("@@", [271]), ("@", [276])):
        hits = ccsbench.search(STEROID.format(name), adduct="[2M+Na]+", edition=public_edition)
        assert hits["ccs"].tolist() == expected


def test_search_finds_values_without_label(full):
    hits = ccsbench.search("paraxanthine", adduct="[M+H]+", edition=full)
    assert hits["measurements"].map(len).sum() == 7 and hits["note"].str.contains("disagree").all()
    assert sorted(ccsbench.search("captopril", edition=full)["adduct"]) == ["[M+H]+", "[M+Na]+", "[M-H]-"]
    assert ccsbench.search(PEP, adduct="[M-H]-", edition=full)["is_doubtful"].all()


def test_annotate_uses_own_peaks_and_times(own_edition):
    rows = ccsbench.annotate(CASES / "standards_features.csv", edition=own_edition)
    assert rows.query("rank == 1")[["name", "status", "ccs_measured"]].to_numpy().tolist() == [
        ["leucine", "match", 133],
        ["ciprofloxacin", "match", 173.5],
        ["ciprofloxacin", "match", 187],
        ["benzocaine", "match", 131.5],
        ["benzocaine", "match", 147.5],
    ]
    assert rows.query("name == 'isoleucine'")["status"].item() == "other retention time"


def test_search_returns_own_peaks_times_and_identifiers(own_edition):
    hits = ccsbench.search("benzocaine", edition=own_edition)
    assert hits[["ccs", "rt", "cas"]].to_numpy().tolist() == [[131.5, 7, "94-09-7"], [147.5, 7, "94-09-7"]]
    assert ccsbench.search("PC 34:1", edition=own_edition)["rt"].tolist() == [14]


def test_tabulate_row_outcomes_covers_every_standard(own_edition):
    outcomes = tabulate_row_outcomes(own_edition).set_index("name")["outcome"]
    assert len(outcomes) == 12
    assert outcomes["benzocaine"].str.contains("several peaks").all() and "differs" in outcomes["PEP"]


def test_build_command_prints_rows_of_lipid_standards(cli, tmp_path):
    process = cli(
        "build", "--add", CASES / "lipid_standards.csv", "--name", "lipids", "--alone", "--data-dir", "."
    )
    assert process.stdout.count("added as a new ion") == 5
    assert len(ccsbench.load(edition=tmp_path / "lipids")) == 5


def test_build_accepts_only_conflicting_values(tmp_path):
    table = {"smiles": CAFFEINE, "adduct": "[M+H]+", "ccs": [130, 150]}
    edition = ccsbench.build(add=table, name="mine", alone=True, data_dir=tmp_path)
    assert ccsbench.search(CAFFEINE, edition=edition)["ccs"].tolist() == [130, 150]


def test_predict_file_uses_listed_ccs_and_times(public_edition, tmp_path, caplog):
    path = tmp_path / "library.csv"
    ccsbench.predict_file(CASES / "suspect_list.csv", path, format="mzmine", edition=public_edition)
    assert pd.read_csv(path)[["CCS", "rt"]].to_numpy().tolist() == [[143, 4.8], [170, 6.1]]
    assert "Not used" not in caplog.text
    ccsbench.predict_file(CASES / "suspect_list.csv", path, format="mzmine", measured=False)
    library = pd.read_csv(path)
    assert library["comment"].str.startswith("predicted").all() and library["rt"].tolist() == [4.8, 6.1]


@pytest.mark.parametrize("format_name", LIBRARY_FORMATS)
def test_predict_file_round_trips_own_peaks(own_edition, tmp_path, format_name):
    path = tmp_path / f"library{LIBRARY_FORMATS[format_name].suffix}"
    ccsbench.predict_file("CCOC(=O)c1ccc(N)cc1", path, "[M+H]+", format=format_name, edition=own_edition)
    features = {"mz": 166.0863, "ccs": [131.5, 147.5], "adduct": "[M+H]+", "rt": 7.25}
    matches = ccsbench.annotate(features, path).query("status == 'match'")
    assert matches[["ccs_measured", "rt_error"]].to_numpy().tolist() == [[131.5, 0.25], [147.5, 0.25]]
    assert "94-09-7" in path.read_text("utf-8")


def test_predict_file_adds_prediction_with_doubtful_value(public_edition, tmp_path):
    ccsbench.predict_file(PEP, tmp_path / "library.csv", "[M-H]-", format="mzmine", edition=public_edition)
    library = pd.read_csv(tmp_path / "library.csv")
    assert library["comment"].str.split(";").str[0].tolist() == ["measured", "predicted"]
    assert library["CCS"].tolist() == pytest.approx([160, 122], abs=5)
