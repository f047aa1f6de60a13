import pandas as pd
import pytest
from rdkit.Chem import MolFromSmiles
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

import ccsbench

FORMULA_BY_NAME = {
    "glucose": "C6H12O6", "lactic acid": "C3H6O3", "GABA": "C4H9NO2", "PFOS": "C8HF17O3S",
    "tetracycline": "C22H24N2O8", "58-08-2": "C8H10N4O2", "BPS": "C12H10O4S",
    "BBP": "C19H20O4", "PCB-153": "C12H4Cl6",
}  # fmt: skip


@pytest.fixture
def predict(mass_model):
    return lambda source, **options: ccsbench.predict(source, model=mass_model, **options)


def assert_names_resolve(rows):
    formulas = [CalcMolFormula(MolFromSmiles(smiles)) for smiles in rows["smiles_used"]]
    assert formulas == [*FORMULA_BY_NAME.values(), ""]
    assert "abbreviation" in rows["status"].iloc[-1]


def test_predict_resolves_common_names_without_edition(predict):
    assert_names_resolve(predict([*FORMULA_BY_NAME, "PCB"], adducts="[M+H]+"))


def test_predict_resolves_common_names_in_full_edition(predict, full):
    assert_names_resolve(predict([*FORMULA_BY_NAME, "PCB"], adducts="[M+H]+", edition=full))
    row = predict("kaempferol 3-O-beta-D-glucopyranoside", adducts="[M+H]+", edition=full).iloc[0]
    assert "YPWHZCPMOQGCDQ" not in row["note"]  # the 7-O isomer


@pytest.mark.parametrize(
    ("cells", "is_resolved"),
    [
        ({"name": "caffeine", "formula": "C8H10N4O2", "mz": 195.09}, True),
        ({"name": "caffeine", "formula": "C7H8N4O2"}, False),
        ({"name": "caffeine", "mz": 181.07}, False),
        ({"name": "theophylline", "cas": "58-08-2", "mz": 181.07}, True),
        ({"name": "nicotine hydrochloride", "cas": "54-11-5", "formula": "C10H15ClN2"}, True),
    ],
)
def test_predict_lets_formula_and_mz_overrule_lookup(predict, cells, is_resolved):
    (status,) = predict(pd.DataFrame([cells | {"adduct": "[M+H]+"}]))["status"]
    assert ("does not fit the row's" in status, status.startswith("refused")) == (not is_resolved,) * 2


def test_predict_accepts_abbreviation_as_smiles_with_formula(predict):
    rows = predict(pd.DataFrame({"smiles": ["CCP", "CCP"], "formula": ["C2H7P", ""]}), adducts="[M+H]+")
    assert rows["smiles_used"].tolist() == ["CCP", ""]


def test_predict_flags_cas_number_converted_to_date(predict):
    rows = predict(pd.DataFrame({"smiles": ["CC#N", ""], "cas": "1975-05-08"}), adducts="[M+H]+")
    assert rows["status"][0] == "ok" and "like a date" in rows["note"][0]
    assert rows["status"][1].startswith("refused") and "like a date" in rows["status"][1]


def test_predict_file_keeps_typed_name(mass_model, tmp_path):
    ccsbench.predict_file(
        ["GABA", "58-08-2"], tmp_path / "a.csv", "[M+H]+", format="mzmine", model=mass_model
    )
    assert pd.read_csv(tmp_path / "a.csv")["name"].tolist() == ["GABA", "58-08-2"]


def test_annotate_resolves_dha_in_full_edition(mass_model, full):
    features = {"mz": [327.2330], "ccs": [187], "adduct": ["[M-H]-"]}
    for candidates in (pd.DataFrame({"name": ["DHA"], "formula": ["C22H32O2"]}), ["DHA"]):
        rows = ccsbench.annotate(features, candidates, model=mass_model, edition=full)
        assert rows[["name", "formula"]].to_numpy().tolist() == [["DHA", "C22H32O2"]]


def test_annotate_matches_formula_that_contradicts_name(mass_model):
    features = {"mz": [181.072], "ccs": [135], "adduct": ["[M+H]+"]}
    candidates = pd.DataFrame({"name": ["caffeine"], "formula": ["C7H8N4O2"]})
    row = ccsbench.annotate(features, candidates, model=mass_model).iloc[0]
    assert (row["formula"], row["smiles"]) == ("C7H8N4O2", "") and "is C8H10N4O2" in row["note"]


def test_build_resolves_names_and_flags_cas_dates(tmp_path):
    table = pd.DataFrame(
        {"name": ["", "GABA", "propanol"], "cas": ["58-08-2", "", "1971-02-03"], "smiles": ["", "", "CCCO"]}
    ).assign(adduct="[M+H]+", ccs=[140, 120, 110])
    edition = ccsbench.build(add=table, name="lab", alone=True, data_dir=tmp_path)
    assert set(edition.records()["formula"]) == {"C8H10N4O2", "C4H9NO2", "C3H8O"}
    assert "like a date" in edition.provenance()["detail"].iloc[2]
