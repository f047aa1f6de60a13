"""Measured values in `predict`, libraries and `annotate`."""

import shutil

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import (
    InputError,
    NotFoundError,
)

pytestmark = pytest.mark.usefixtures("use_public_edition")
CAFFEINE = "Cn1cnc2c1c(=O)n(C)c(=O)n2C"


def test_predict_resolves_names_and_refuses_ambiguous_ones():
    names = ["CAFFEINE", "RYYVLZVUVIJVGH-UHFFFAOYSA-N", "alanine", "cresol", "unheard of"]
    for source in (names, pd.DataFrame({"name": names})):
        rows = ccsbench.predict(source, "[M+H]+")
        assert rows["ccs_measured"][:3].tolist() == [150, 150, 125]
        assert "RYYVLZVUVIJVGH" in rows["note"][0] and "QNAYBMKLOCPYGJ-REOHCLBHSA" in rows["note"][2]
        assert "names 2 structures" in rows["status"][3] and "--pubchem" in rows["status"][4]


def test_predict_prefers_smiles_over_abbreviation():
    assert ccsbench.predict(["CNFO", "CNCO"], polarity="positive")["smiles_used"].unique().tolist() == [
        "C[N+](C)(C)CCO",
        "CNCO",
    ]


def test_add_measured_values_distinguishes_stereoisomers_and_isotopologues():
    rows = ccsbench.predict(["C[C@H](N)C(=O)O", "[2H]C([2H])([2H])C(N)C(=O)O"], "[M+H]+")
    assert rows["ccs_measured"].fillna(0).tolist() == [125, 0]


def test_predict_adds_neighbours_and_domain_warning(tmp_path):
    out_of_domain_smiles = "N#CC1(SC(F)(F)F)C2(Br)N=NC13OP(=S)(N1CC1)OC23c1nnsc1I"
    rows = ccsbench.predict(
        ["CCn1cnc2c1c(=O)n(C)c(=O)n2C", "NCCCC(=O)O", "bad(", out_of_domain_smiles], "[M-H]-", neighbours=True
    )
    assert rows[["neighbour_adduct", "neighbour_ccs"]][:2].to_numpy().tolist() == [
        ["[M+H]+", 150],
        ["[M-H]-", 118],
    ]
    assert rows["neighbour_similarity"].notna().tolist() == [True, True, False, True]
    assert "unfamiliar" in rows["status"][3] and rows["similarity"][3] < 0.25 < rows["similarity"][0]
    with pytest.raises(NotFoundError, match="ccsbench build"):
        ccsbench.predict("CCO", neighbours=True, data_dir=tmp_path)


def test_user_measurements_take_priority_without_changing_labels(public_data_directory, tmp_path):
    directory = shutil.copytree(public_data_directory, tmp_path / "data")
    user_table = pd.DataFrame(
        {"name": ["caffeine"], "formula": "C8H10N4O2", "adduct": "[M+H]+", "ccs": 138.0}
    )
    edition = ccsbench.build("small", add=user_table, name="lab", data_dir=directory)
    assert edition.records().query("name == 'Caffeine'")["ccs"].tolist() == [150]
    row = ccsbench.predict(CAFFEINE, "[M+H]+", data_dir=directory).iloc[0]
    assert (row["ccs_measured"], row["measured_sources"]) == (138, "lab")
    (hit,) = ccsbench.search("caffeine", data_dir=directory).itertuples()
    assert hit.ccs == 138 and {item["ccs"] for item in hit.measurements} == {138, 150}
    assert ccsbench.predict(CAFFEINE, "[M+H]+", data_dir=directory, edition="small")["ccs_measured"][0] == 150


def test_predict_file_keeps_measured_ion_without_prediction(sample, tmp_path):
    model = tmp_path / "mass"
    ccsbench.train("mass", "random", model, edition=sample)
    ccsbench.predict_file(["choline", "C[N+](C)(C)CCCO"], tmp_path / "out.csv", format="mzmine", model=model)
    assert pd.read_csv(tmp_path / "out.csv")[["CCS", "adduct"]].to_numpy().tolist() == [[117, "[M]+"]]


def get_status_and_basis(features, candidates=None, **options):
    rows = ccsbench.annotate({"mz": 195.0877, "adduct": "[M+H]+"} | features, candidates, **options)
    return rows[["status", "ccs_basis"]].fillna("").to_numpy().tolist()


def test_annotate_scores_against_measured_value():
    assert (
        get_status_and_basis({"ccs": 155}, [CAFFEINE])
        == get_status_and_basis({"ccs": 155})
        == [["match", "measured"]]
    )
    assert get_status_and_basis({"ccs": 155}, [CAFFEINE], measured=False) == [
        ["outside interval", "predicted"]
    ]
    assert get_status_and_basis({"ccs": 155}, ccs_tolerance=3) == [["outside interval", "measured"]]
    assert get_status_and_basis({"ccs": 155}, [CAFFEINE], measured=False, ccs_tolerance=20) == [
        ["match", "predicted"]
    ]
    assert get_status_and_basis({"mz": 104.107, "ccs": 117}) == [["match", "measured"]]
    assert get_status_and_basis({"mz": 217.0696, "ccs": 150, "adduct": "[M+Na]+"}) == [["no candidate", ""]]


def test_annotate_accepts_minutes_and_seconds():
    candidates = pd.DataFrame(
        {"name": ["late", "on time", "unknown"], "smiles": CAFFEINE, "rt": [9, 3.1, -1]}
    )
    for feature in ({"rt": 3.0}, {"RT (s)": 180}):
        rows = ccsbench.annotate({"mz": 195.0877, "ccs": 150, "adduct": "[M+H]+"} | feature, candidates)
        assert rows["name"].tolist() == ["on time", "unknown", "late"]
        assert rows["status"].tolist() == ["match", "match", "other retention time"]
    with pytest.raises(InputError, match="features seem to be in seconds"):
        get_status_and_basis({"ccs": 150, "rt": 180}, candidates)
