import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import InvalidArgumentError

torch = pytest.importorskip("torch")

from ccsbench_baselines.remote.prepared_dataset import fit_prepared, prepare_dataset

TRAINING_SETTINGS = {"epochs": 40, "batch_size": 12, "adapter_rate": 0.02, "device": "cpu", "pair_loss": 0.1}


def test_predict_untrained_equals_ridge(toy_folds, tiny_settings):
    untrained = ccsbench.train("grace", toy_folds, settings={**tiny_settings, "epochs": 0})
    np.testing.assert_allclose(
        untrained["ccs_pred"], ccsbench.train("ridge", toy_folds)["ccs_pred"], rtol=1e-6
    )


@pytest.mark.slow
def test_train_outperforms_ridge_and_round_trips(toy_folds, tmp_path):
    trained = ccsbench.train("grace", toy_folds, tmp_path / "run", preset="small", settings=TRAINING_SETTINGS)
    measured = toy_folds["test"]["ccs"].to_numpy()
    ridge = ccsbench.train("ridge", toy_folds)
    assert (trained["ccs_pred"] - measured).abs().mean() < (ridge["ccs_pred"] - measured).abs().mean() / 2

    model = ccsbench.load_model(tmp_path / "run")
    np.testing.assert_allclose(model.predict(toy_folds["test"])["ccs_pred"], trained["ccs_pred"], rtol=1e-6)
    ions = pd.DataFrame({"smiles": ["C" * 200, "CCO", "c1ccccc1"], "adduct": ["[M+H]+", "[M+K]+", "[M+H]+"]})
    predictions = model.predict(ions.set_axis([7, 7, 3]))
    assert list(predictions["status"]) == [
        "no conformer (more than 512 atoms): ridge prediction",
        "the model was not trained on [M+K]+",
        "ok",
    ]
    assert list(predictions["ccs_pred"].isna()) == [False, True, False]
    fallback = ccsbench.train("ridge", {**toy_folds, "test": ions[:1].assign(id="a", ccs=1)})["ccs_pred"][0]
    assert model.predict(ions[:1])["ccs_pred"][0] == pytest.approx(fallback)


@pytest.mark.slow
def test_fit_prepared_without_rdkit_or_pydantic(toy_folds, tiny_settings, tmp_path):
    grace_settings = {**tiny_settings, "epochs": 2, "head_rate": 0.03, "residual": False}
    expected = ccsbench.train("grace", toy_folds, settings=grace_settings, seed=3)
    prepare_dataset(
        "grace", {"toy": toy_folds}, tmp_path / "toy.npz", settings=grace_settings | {"residual": True}
    )
    script = """import sys; sys.modules.update(rdkit=None, pydantic=None)
from ccsbench_baselines.remote.prepared_dataset import fit_prepared
fit_prepared("toy.npz", "runs", seeds=[3], settings={"residual": "False"})"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    reloaded = ccsbench.load_model(tmp_path / "runs" / "toy" / "seed_3")
    np.testing.assert_allclose(
        reloaded.predict(toy_folds["test"])["ccs_pred"], expected["ccs_pred"], rtol=1e-6
    )
    folds = json.loads(np.load(tmp_path / "toy.npz")["ccsbench"].item())["splits"]["toy"]["folds"]
    assert "ccs" not in folds["test"]
    overrides_by_message = {
        "Prepare them again": {"pooling": "uniform"},
        "'early' or 'late'": {"fusion": "mid"},
        "type int": {"layers": "x"},
    }
    for message, overrides in overrides_by_message.items():
        with pytest.raises(InvalidArgumentError, match=message):
            fit_prepared(tmp_path / "toy.npz", tmp_path / "other", settings=overrides)
