"""The pretrained weights of `fast`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.chem.structures import standardize_structure
from ccsbench_baselines.fast.pretrained import select_training_records

CAFFEINE = "Cn1c(=O)c2c(ncn2C)n(C)c1=O"


@pytest.fixture(scope="module")
def pretrained_model():
    return ccsbench.load_model("fast")


def predict_ions(model, *ions):
    predicted = model.predict(pd.DataFrame(ions, columns=["smiles", "adduct"]))
    return predicted.assign(half_width=np.log(predicted["ccs_high"] / predicted["ccs_pred"]))


def test_pretrained_weights_are_small_safetensors_and_json(pretrained_model):
    files = list(pretrained_model.pretrained_directory.iterdir())
    assert {file.suffix for file in files} == {".json", ".safetensors"}
    assert sum(file.stat().st_size for file in files) < 15e6


def test_predict_imports_no_training_library():
    script = (
        "import sys, ccsbench, pandas\n"
        "ccsbench.load_model('fast').predict(pandas.DataFrame({'smiles': ['CCO'], 'adduct': ['[M+H]+']}))\n"
        "print(sorted({'torch', 'lightgbm', 'sklearn', 'scipy', 'joblib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_predict_fits_mostly_seen_molecules(pretrained_model, sample):
    # Most of `sample` was trained on, so this checks that the weights are intact, not that they generalize.
    records = sample.records().sample(300, random_state=0)
    assert (pretrained_model.predict(records)["ccs_pred"] / records["ccs"] - 1).abs().mean() < 0.02


@pytest.mark.parametrize(("is_lipid", "max_error"), [(True, 0.023), (False, 0.02)])
def test_predict_generalizes_to_external_set(pretrained_model, full, is_lipid, max_error):
    records = full.fold("ts1", "test")
    records = records[(records["chemical_class"] == "lipid") == is_lipid]
    predicted = pretrained_model.predict(records)
    assert len(records) > 100
    assert (predicted["similarity"] < 1).all()  # no molecule was trained on
    assert (predicted["ccs_pred"] / records["ccs"] - 1).abs().mean(skipna=False) < max_error


def test_predict_widens_interval_out_of_distribution(pretrained_model):
    lipid = "CCCCCCCCCCCCCCCC(=O)OCC(COP(=O)([O-])OCC[N+](C)(C)C)OC(=O)CCCCCCCCCCCCCCC"
    unusual = "N#CC1(SC(F)(F)F)C2(Br)N=NC13OP(=S)(N1CC1)OC23c1nnsc1I"
    in_distribution, out_of_distribution = predict_ions(
        pretrained_model, (lipid, "[M+H]+"), (unusual, "[M+H]+")
    )["half_width"]
    assert out_of_distribution > 1.5 * in_distribution


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [("c1ccccc1[Te]c1ccccc1", "Te"), ("CC[Sn](CC)(CC)CC", "Sn"), ("C", "smaller"), ("COC" * 160, "larger")],
)
def test_predict_flags_molecules_outside_applicability_domain(pretrained_model, smiles, reason):
    outside, inside = predict_ions(pretrained_model, (smiles, "[M+H]+"), (CAFFEINE, "[M+H]+")).itertuples()
    assert reason in outside.status
    assert outside.half_width >= 0.299
    assert inside.status == "ok"


def test_predict_orders_and_flags_rare_adducts(pretrained_model):
    adducts = ["[M+H-CO2]+", "[M+H]+", "[M+Cs]+", "[2M+H]+", "[3M+H]+"]
    rows = predict_ions(pretrained_model, *((CAFFEINE, adduct) for adduct in adducts))
    assert rows["ccs_pred"].is_monotonic_increasing
    assert rows["status"].eq("ok").tolist() == [False, True, False, True, False]
    assert rows["half_width"].idxmin() == 1 and rows["half_width"].idxmax() == 4


def test_predict_small_dication_lower_bound(pretrained_model):
    (paraquat,) = predict_ions(pretrained_model, ("C[n+]1ccc(cc1)-c1cc[n+](C)cc1", "[M]2+")).itertuples()
    assert paraquat.ccs_pred > 2 * 102 and paraquat.half_width >= 0.299 and "multiply" in paraquat.status


def test_predict_rejects_impossible_charge(pretrained_model):
    (glycine,) = predict_ions(pretrained_model, ("NCC(=O)O", "[M+3H]3+")).itertuples()
    assert np.isnan(glycine.ccs_pred) and "too small" in glycine.status


@pytest.mark.parametrize("adduct", ["[M+Na]-", "[M+H]-", "[M+Na]2+", "[M-C8H10N4O2]+"])
def test_predict_rejects_impossible_adduct(pretrained_model, adduct):
    (row,) = predict_ions(pretrained_model, (CAFFEINE, adduct)).itertuples()
    assert np.isnan(row.ccs_pred) and adduct[-2:] in row.status


def test_predict_supports_every_adduct_in_full(pretrained_model, full):
    records = full.records().sort_values("mass").groupby("adduct")
    extremes = pd.concat([records.head(30), records.tail(3)], ignore_index=True)
    assert pretrained_model.predict(extremes)["ccs_pred"].notna().all()


@pytest.mark.slow
def test_select_training_records_excludes_external_sets(pretrained_model, full):
    external = pd.concat([full.fold(name, "test") for name in ("ts1", "ts2", "food_contact")])
    train = select_training_records(full)
    assert not train["group"].isin(external["group"]).any()
    assert json.loads((pretrained_model.pretrained_directory / "config.json").read_text("utf-8"))["training"][
        "records"
    ] == len(train)
    assert pretrained_model.predict(train[train["sources"] != "metlin"][::100])["similarity"].eq(1).all()


def test_select_training_records_excludes_lipid_chain_isomers(sample):
    records = sample.records()
    isomer = standardize_structure(
        "CCCCCCCCCCCC(=O)OCC(COP(=O)([O-])OCC[N+](C)(C)C)OC(=O)CCCCCCCCCCCCCCCCCCC"
    )
    assert isomer.skeleton not in set(records["skeleton"])
    assert isomer.formula in set(records["formula"])
    assert isomer.formula not in set(select_training_records(sample, [isomer.smiles])["formula"])
