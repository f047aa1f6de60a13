"""End-to-end tests on the small input files in tests/data_files."""

from pathlib import Path

import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import InputError

DATA_FILES = Path(__file__).parents[1] / "data_files"
CAFFEINE_D9 = "[2H]C([2H])([2H])n1cnc2c1c(=O)n(C([2H])([2H])[2H])c(=O)n2C([2H])([2H])[2H]"


@pytest.fixture(scope="module")
def structure_predictions():
    return ccsbench.predict(DATA_FILES / "structures.csv").set_index("name")


def annotate_file(name, **options):
    return ccsbench.annotate(DATA_FILES / name, DATA_FILES / "candidates.csv", **options).set_index(
        "feature_id"
    )


def test_predict_decodes_utf_8():
    (row,) = ccsbench.predict(DATA_FILES / "utf8.csv").itertuples()
    assert (row.name, row.mz) == ("β-alanine", pytest.approx(88.0404, abs=1e-4))


@pytest.mark.parametrize("model", ["fast", pytest.param("ensemble", marks=pytest.mark.slow), "ridge", "mass"])
def test_predict_isotope_labels_change_mz_not_ccs(model, sample, tmp_path):
    if model != "fast":
        folds = {name: rows[:80] for name, rows in ccsbench.load("random", edition=sample).items()}
        ccsbench.train(model, folds, tmp_path, preset="quick" if model == "ensemble" else None)
    ions = pd.DataFrame({"smiles": ["Cn1c(=O)c2c(ncn2C)n(C)c1=O", CAFFEINE_D9], "adduct": "[M+H]+"})
    model_source = model if model == "fast" else tmp_path
    assert ccsbench.predict(ions, model=model_source)["mz"].tolist() == pytest.approx(
        [195.0877, 204.1441], abs=1e-4
    )
    unlabelled, labelled = ccsbench.load_model(model_source).predict(ions)["ccs_pred"]
    assert labelled == pytest.approx(unlabelled, rel=1e-5)


def test_predict_equivalent_structures_give_same_ccs(structure_predictions):
    assert structure_predictions.loc["dehydroacetate", "mz"] == pytest.approx(167.0350, abs=1e-4)
    for names in (["modafinil"], ["amine tautomer", "imine tautomer"]):
        assert structure_predictions.loc[names, ["smiles_used", "ccs_pred"]].nunique().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("lost hydrogens", "refused: .*hydrogens"),
        ("repeat unit", "refused: .*no one mass"),
        ("lost label", "warning: .*formula.*structure disagree"),
        ("conflict", r"refused: .*adduct \[M-H\]-, charge \+1 and polarity positive"),
        ("unsigned charge", "ok"),
    ],
)
def test_predict_row_status(structure_predictions, name, status):
    assert structure_predictions["status"].str.match(status)[name]


@pytest.mark.slow
def test_annotate_and_build_apply_same_validation(tmp_path):
    table = pd.read_csv(DATA_FILES / "structures.csv", dtype=str).assign(ccs=135, mz=150.056)
    assert (
        ccsbench.annotate(table, DATA_FILES / "candidates.csv").set_index("feature_row")["status"][9]
        == "contradictory"
    )
    refused = ccsbench.annotate(DATA_FILES / "msdial_gnps.txt", table).query(
        "status == 'unreadable candidate'"
    )
    assert refused["name"].tolist() == ["lost hydrogens", "repeat unit", "conflict"]
    edition = ccsbench.build(add=table.drop(columns="mz"), name="lab", alone=True, data_dir=tmp_path)
    reasons = edition.provenance().set_index("name")["reason"]
    expected = {
        "lost label": "formula_mismatch",
        "conflict": "invalid_adduct",
        "unsigned charge": "only_value",
    }
    assert reasons[list(expected)].to_dict() == expected


@pytest.mark.parametrize(("name", "message"), [("alias.mol", "'OMe'"), ("polymer.mol", "no one mass")])
def test_predict_rejects_molblock_alias_and_polymer(cli, name, message):
    assert message in cli("predict", DATA_FILES / name, status=2).stdout


def test_predict_detects_adduct_column():
    assert ccsbench.predict(DATA_FILES / "skyline.csv")["adduct_used"].tolist() == ["[M-H]-"]
    rows = pd.DataFrame({"smiles": ["NCC(=O)O"], "Species": "Homo sapiens"})
    assert ccsbench.predict(rows)["ccs_pred"].notna().tolist() == [True] * 3
    assert ccsbench.predict(rows.assign(**{"Ion form": "M+Na"}))["adduct_used"].tolist() == ["[M+Na]+"]


def test_predict_lipid_names_mz():
    expected_mz = {
        "SM 18:1;2OH/16:0": 703.5749,
        "HexCer 18:0;2OH/16:0": 702.5878,
        "SM 18:1(4E);3OH/16:0": 703.5749,
        "PE 36:2|PE 18:1_18:1": 744.5538,
        "Cer(m18:1/16:0)": 522.5245,
        "Cer 18:1;(OH)2/24:0": 650.6446,
        "PC(16:0_18:1)+H": 760.5851,
        "LPC 14:1-SN2": 466.2928,
        "GPCho 34:1": 760.5851,
        "TAG 52:2-FA18:1": 859.7749,
        "PC(i-14:0/a-15:0)": 692.5225,
    }
    ambiguous_name = "CER(24:0)"
    predictions = ccsbench.predict(DATA_FILES / "lipids.csv", "[M+H]+").set_index("name")
    assert predictions["mz"].drop(ambiguous_name).to_dict() == pytest.approx(expected_mz, abs=1e-3)
    assert predictions.loc[ambiguous_name, "status"].startswith("refused: lipid name")
    assert pd.isna(predictions.loc[ambiguous_name, "mz"])


def test_annotate_uses_feature_charge_and_mzmine_adducts():
    rows = annotate_file("features.csv")
    assert rows.loc["deuterated", ["name", "status"]].tolist() == ["caffeine-d9", "match"]
    assert rows.loc["doubly charged", "status"] == "no candidate"
    assert rows.loc["acetate", ["name", "adduct"]].tolist() == ["glucose", "[M+CH3COO]-"]


def test_annotate_reads_ms_dial_exports():
    assert annotate_file("msdial_gnps.txt")[["name", "adduct"]].to_numpy().tolist() == [["glucose", "[M-H]-"]]
    rows = annotate_file("msdial_alignment.txt")
    assert rows["status"][["0", "2"]].tolist() == ["parent row"] * 2
    assert rows.dropna(subset="name")["adduct"].to_dict() == {"1": "[M+H]+", "3": "[M+Na]+"}


def test_commands_reject_mobility_in_ccs_column(tmp_path):
    table = pd.DataFrame({"smiles": ["NCC(=O)O"], "adduct": "[M+H]+", "mz": 76.039, "ccs": 0.61})
    for command in (
        lambda: ccsbench.annotate(table, table),
        lambda: ccsbench.calibrate(table),
        lambda: ccsbench.build(add=table, name="lab", alone=True, data_dir=tmp_path),
    ):
        with pytest.raises(InputError, match="1/K0"):
            command()
