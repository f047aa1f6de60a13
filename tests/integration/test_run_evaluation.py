"""Evaluate run directories, from `ccsbench train` and from other tools."""

import json

import numpy as np
import pytest
from rdkit import Chem

import ccsbench
from ccsbench.errors import PredictionError


@pytest.mark.slow
def test_evaluate_infers_split_and_edition(sample, cli, tmp_path):
    ccsbench.train("mass", "scaffold", tmp_path / "run", seed=[0, 1], edition=sample)
    for source in ("run", "run/seed_0/predictions.csv"):
        result = json.loads(cli("evaluate", source, "--json", "--data-dir", sample.folder.parent).stdout)
        assert (result["edition"], result["split"]) == ("sample", "scaffold")


def test_evaluate_aligns_files_in_export_order(sample, tmp_path):
    def compute_score(source):
        return ccsbench.evaluate(source, "random", edition=sample).score

    test = sample.fold("random", "test")
    values = test["ccs"] * np.random.default_rng(0).normal(1, 0.03, len(test))
    noncanonical_smiles = [
        Chem.MolToSmiles(Chem.MolFromSmiles(smiles), rootedAtAtom=1) for smiles in test["smiles"]
    ]
    chemprop_table = test[["smiles"]].assign(smiles=noncanonical_smiles, ccs=values)
    chemprop_table.to_csv(tmp_path / "test_predictions.csv", index=False)
    (tmp_path / "graphccs").mkdir()
    np.save(tmp_path / "graphccs/DGL_GCN_logits.npy", values.to_numpy()[:, None])
    sources = (tmp_path, tmp_path / "graphccs", values.to_frame("pred_0"))
    expected = compute_score(test[["id"]].assign(ccs_pred=values))
    assert list(map(compute_score, sources)) == pytest.approx([expected] * 3)
    with pytest.raises(PredictionError, match="not in the order"):
        compute_score(chemprop_table[::-1])
    with pytest.raises(PredictionError, match="measured values"):
        compute_score(test[["smiles", "ccs"]])


@pytest.mark.parametrize("decimals", [9, 3, 2, 1])
def test_evaluate_constant_adduct_shift_has_no_correlation(sample, decimals):
    predictions = ccsbench.train("ridge", "adduct_sensitive", edition=sample).round(decimals)
    shifts = ccsbench.evaluate(predictions, "adduct_sensitive", edition=sample).adduct_shifts
    assert shifts["pairs"].max() > 20 and shifts["spearman"].isna().all()
