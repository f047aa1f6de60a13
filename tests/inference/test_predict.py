import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

import ccsbench
from ccsbench_baselines.mass import MassModel

CCS_COLUMNS = ["ccs_pred", "ccs_low", "ccs_high"]
GLYCINE, CHOLINE = "NCC(=O)O", "C[N+](C)(C)CCO"


def test_predict_preserves_order_index_and_columns(mass_model):
    rows = pd.DataFrame(
        {"SMILES": [GLYCINE, "CCO", GLYCINE], "Adduct": ["M+H", "[M+Na]+", "[M−H]−"], "dose": [3, 1, 2]},
        index=["c", "a", "b"],
    )
    result = ccsbench.predict(rows, model=mass_model)
    pd.testing.assert_frame_equal(result[list(rows)], rows)
    ions = pd.DataFrame({"smiles": rows["SMILES"], "adduct": ["[M+H]+", "[M+Na]+", "[M-H]-"]})
    assert np.allclose(
        result["ccs_pred"], ccsbench.load_model(mass_model).predict(ions)["ccs_pred"], atol=0.006
    )
    assert np.allclose(result["mz"], [76.0393, 69.0311, 74.0248], atol=1e-4)
    half_width = json.loads((mass_model / "config.json").read_text("utf-8"))["training"]["interval_95"]
    assert np.allclose(result["ccs_high"] / result["ccs_pred"], 1 + half_width, atol=1e-3)
    assert list(result["status"]) == ["ok"] * 3


@pytest.mark.parametrize(
    ("smiles", "adduct", "reason"),
    [
        ("C1CC", "[M+H]+", "not a valid SMILES"),
        ("", "[M+H]+", "no structure"),
        ("CCCC CCCC(=O)O", "[M+H]+", "space"),
        ("Cl[Pt]Cl.N.N", "[M+H]+", "metal"),
        ("C" * 600, "[M+H]+", "heavy atoms"),
        ("XY 34:1", "[M+H]+", "class XY"),
        (GLYCINE, "", "no adduct"),
        (GLYCINE, "[M+NA]+", "Na for sodium"),
        (GLYCINE, "[M+Cs]+", "not trained"),
        (CHOLINE, "[M+Na]+", "permanently charged"),
        ("ClC(Cl)(Cl)Cl", "[M-H]-", "too little H"),
    ],
)
def test_predict_isolates_invalid_rows(mass_model, smiles, adduct, reason):
    rows = pd.DataFrame({"smiles": ["CCO", smiles, "CCO"], "adduct": ["[M+H]+", adduct, "[M+H]+"]})
    result = ccsbench.predict(rows, model=mass_model)
    assert result.loc[1, CCS_COLUMNS].isna().all()
    assert result.loc[1, "status"].startswith("refused: ") and reason in result.loc[1, "status"]
    assert list(result.loc[[0, 2], "status"]) == ["ok", "ok"]


def test_predict_relabels_protonated_permanent_cation():
    row = ccsbench.predict(CHOLINE, "[M+H]+").iloc[0]
    assert (row["adduct_used"], round(row["mz"], 3)) == ("[M]+", 104.107)
    assert row["status"].startswith("warning: the structure is permanently charged")
    assert ccsbench.predict(CHOLINE, ["[M+H]+", "[M]+"])["ccs_pred"].notna().tolist() == [False, True]


def test_predict_isolates_model_failures(mass_model, monkeypatch):
    original_predict = MassModel.predict

    def predict_with_failures(self, ions):
        if "CCCO" in set(ions["smiles"]):
            raise ValueError("no parameters")
        return original_predict(self, ions).assign(
            ccs_pred=lambda frame: frame["ccs_pred"].mask(ions["smiles"] == "CO", -5)
        )

    monkeypatch.setattr(MassModel, "predict", predict_with_failures)
    result = ccsbench.predict(["CCO", "CCCO", "CCCCO", "CO"], "[M+H]+", model=mass_model)
    assert list(result["ccs_high"].notna()) == [True, False, True, False]
    assert "no parameters" in result.loc[1, "status"]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text("CNO()=1[]+.: \n", max_size=8), st.text("MH+-[]2Na", max_size=7)), max_size=9)
)
def test_predict_returns_value_or_reason(mass_model, rows):
    result = ccsbench.predict(pd.DataFrame(rows, columns=["smiles", "adduct"]), model=mass_model)
    assert len(result) == len(rows)
    assert list(result["ccs_pred"].isna()) == list(result["status"].str.startswith("refused: "))


def test_predict_defaults_to_main_adducts(mass_model):
    result = ccsbench.predict([GLYCINE, f"{CHOLINE}.[Cl-]"], model=mass_model)
    assert list(result["adduct"]) == ["[M+H]+", "[M-H]-", "[M+Na]+", "[M]+"]
    assert result.loc[3, "mz"] == pytest.approx(104.1070, abs=1e-4)


def test_predict_disambiguates_by_mz_and_charge(mass_model):
    rows = pd.DataFrame(
        [
            ["NCCO.Cc1ccc(cc1)S(=O)(=O)O", "[M+H]+", 62.06, 1],
            [CHOLINE, "[M+H]+", 104.107, 1],
            [GLYCINE, "[M+H]+", 98.02, 1],
            [GLYCINE, "[M-H]-", None, 1],
            [GLYCINE, "[M-H]", None, -2],
        ],
        columns=["smiles", "adduct", "m/z", "charge"],
    )
    result = ccsbench.predict(rows, model=mass_model)
    assert result.loc[0, "smiles_used"] == "NCCO"
    assert result.loc[1, "adduct_used"] == "[M]+"
    assert list(result["status"].str.partition(":")[0][2:]) == ["warning", "ok", "refused"]


def test_predict_flags_inferred_lipid_structures(mass_model):
    result = ccsbench.predict(
        pd.DataFrame({"Lipid": ["PC 34:1", "PC(16:0/18:1(9Z))"]}), "M+H", model=mass_model
    )
    assert np.allclose(result["mz"], 760.5851, atol=1e-4)
    assert list(result["note"].str.contains("inferred")) == [True, False]


def test_predict_renames_colliding_columns(mass_model):
    rows = pd.DataFrame({"smiles": ["CCO"], "adduct": "[M-H]-", "mz": 1.0, "Status": "new", "note": "mine"})
    result = ccsbench.predict(rows, "[M+H]+", model=mass_model).iloc[0]
    assert list(result[["input_adduct", "mz", "input_Status", "note"]]) == ["[M-H]-", 1.0, "new", "mine"]
    assert list(result[["adduct", "status", "mz_ccsbench"]]) == ["[M+H]+", "ok", 47.04914]


def format_sdf_record(smiles, title, fields=""):
    return title + Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) + fields + "$$$$\n"


SDF = format_sdf_record(GLYCINE, "amino acid") + format_sdf_record("CCO", "NA", "> <batch>\n7\n\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"Title\n\n Name ;SMILES\r\namino acid; {GLYCINE}\r\nNA;CCO\r\n".encode("utf-16")),
        ("a.tsv", b"name\tInChI\namino acid\tInChI=1S/C2H5NO2/c3-1-2(4)5/h1,3H2,(H,4,5)\n"
                  b"NA\tInChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3\n"),
        ("a é.smi", f"{GLYCINE} amino acid\n\nCCO\tNA".encode()),
        ("a.smi", f"SMILES Name\n{GLYCINE} amino acid\nCCO NA\n".encode()),
        ("a.txt", f"{GLYCINE} amino acid\nCCO NA\n".encode()),
        ("a.sdf", SDF.replace("\n", "\r\n").encode()),
        ("a.sdf.gz", gzip.compress(SDF.encode(), mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_predict_reads_every_input_format(mass_model, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    result = ccsbench.predict(tmp_path / name, "[M+H]+", model=mass_model)
    assert list(result["smiles_used"]) == [GLYCINE, "CCO"]
    assert list(result.filter(regex="(?i)name|title").iloc[:, 0]) == ["amino acid", "NA"]


def test_predict_keeps_sdf_fields_and_invalid_records(mass_model, tmp_path):
    (tmp_path / "a.sdf").write_text("broken\n\n\n  9  9\nM  END\n$$$$\n" + SDF)
    result = ccsbench.predict(tmp_path / "a.sdf", "[M+H]+", model=mass_model)
    assert list(result["batch"]) == ["", "", "7"]
    assert list(result["ccs_pred"].notna()) == [False, True, True]


def test_predict_adds_measured_columns(mass_model, sample):
    records = sample.records().head(5)
    rows = pd.concat([records[["smiles", "adduct"]], pd.DataFrame({"smiles": ["CCO"], "adduct": "[M+H]+"})])
    result = ccsbench.predict(rows, model=mass_model, edition=sample)
    assert np.allclose(result["ccs_measured"], [*records["ccs"], np.nan], atol=0.006, equal_nan=True)
    assert result["measured_sources"].iloc[0].startswith(records["sources"].iloc[0])
    assert list(result["ccs_pred"]) == list(ccsbench.predict(rows, model=mass_model)["ccs_pred"])


def test_predict_command_output_and_errors(cli, mass_model, tmp_path):
    predictions = json.loads(
        cli("predict", "CCO", "PC 34:1", "--adduct", "M+H", "--model", mass_model, "--json").stdout
    )
    assert [row["mz"] for row in predictions] == [47.04914, 760.58508]
    assert "not a valid SMILES" in cli("predict", "unheard of", "--model", mass_model, status=2).stderr
    (tmp_path / "in.csv").write_text("smiles\nCCO\n")
    assert (
        "also an input" in cli("predict", "in.csv", "--out", "in.csv", "--model", mass_model, status=2).stderr
    )


def test_predict_uses_local_fast_directory_only_explicitly(mass_model, tmp_path, monkeypatch):
    pretrained, trained = (
        ccsbench.predict(GLYCINE, model=model)["ccs_pred"].tolist() for model in (None, mass_model)
    )
    shutil.copytree(mass_model, tmp_path / "fast")
    monkeypatch.chdir(tmp_path)
    assert ccsbench.predict(GLYCINE)["ccs_pred"].tolist() == pretrained
    assert ccsbench.predict(GLYCINE, model="fast")["ccs_pred"].tolist() == trained != pretrained
