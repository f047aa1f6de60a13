"""The four `RegressionModel` subclasses, trained at toy sizes."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

import ccsbench
from ccsbench.models import create_model

torch = pytest.importorskip("torch")

from ccsbench_baselines.remote.prepared_dataset import prepare_dataset
from ccsbench_baselines.transformer import pretraining

ADDUCT_SHIFTS = {"[M+H]+": 0, "[M-H]-": -4, "[M+Na]+": 9}
MOLECULES = [
    Chem.CanonSmiles("C" * length + tail)
    for length in range(1, 7)
    for tail in ("O", "N", "C(=O)O", "c1ccccc1O", "OCCO")
]
TRAINER_SETTINGS = {"device": "cpu", "precision": "float32", "batch_size": 16, "epochs": 25}
TINY_SETTINGS = {
    "graphccs": {"width": 16, "layers": 2, "head_width": 32, "learning_rate": 0.02},
    "sigmaccs": {"width": 32, "layers": 2, "learning_rate": 0.01},
    "transformer": {"width": 16, "layers": 1, "heads": 2, "head_rate": 0.01, "pretraining_epochs": 0},
    "mlp": {"width": 32, "layers": 1, "learning_rate": 0.01},
}


@pytest.fixture(scope="module", autouse=True)
def single_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def folds():
    """Synthetic labels that follow surface area, which a working model must learn."""
    rows = pd.DataFrame([(s, a) for s in MOLECULES for a in ADDUCT_SHIFTS], columns=["smiles", "adduct"])
    area = [rdMolDescriptors.CalcLabuteASA(Chem.MolFromSmiles(s)) for s in rows["smiles"]]
    rows = rows.assign(
        id="ion" + rows.index.astype(str), ccs=rows["adduct"].map(ADDUCT_SHIFTS) + 3 * np.array(area)
    )
    fold_number = rows.index // len(ADDUCT_SHIFTS) % 7
    return {
        "train": rows[fold_number > 1],
        "validation": rows[fold_number == 0],
        "test": rows[fold_number == 1],
    }


@pytest.fixture(scope="module")
def models_directory(folds, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for name, settings in TINY_SETTINGS.items():
        ccsbench.train(name, folds, directory / name, settings=TRAINER_SETTINGS | settings)
    return directory


def predict(directory, *ions):
    return ccsbench.load_model(directory).predict(pd.DataFrame(ions, columns=["smiles", "adduct"]))


def fit_transformer(folds, work_directory, **settings):
    model = create_model("transformer", settings=TRAINER_SETTINGS | TINY_SETTINGS["transformer"] | settings)
    model.fit(folds["train"], folds["validation"], work_directory)
    return model


@pytest.mark.parametrize(("name", "published"), [("graphccs", 9_158_851), ("sigmaccs", 1_139_473)])
def test_build_network_published_parameter_count(name, published):
    model = create_model(name)
    elements = ["As", "Br", "C", "Cl", "F", "I", "N", "O", "P", "S", "Se"]
    model.learned = {"adducts": list(ADDUCT_SHIFTS), "elements": elements, "ccs_mean": 200.0}
    assert sum(parameter.numel() for parameter in model.build_network().parameters()) == published


@pytest.mark.parametrize("name", TINY_SETTINGS)
def test_fit_reduces_error_with_batch_invariant_predictions(name, models_directory, folds):
    test = folds["test"]
    written = pd.read_csv(models_directory / name / "predictions.csv")["ccs_pred"].to_numpy()
    assert (
        np.abs(written - test["ccs"]).mean() < 0.5 * np.abs(folds["train"]["ccs"].mean() - test["ccs"]).mean()
    )
    model = ccsbench.load_model(models_directory / name)
    single_predictions = [model.predict(test.iloc[[row]])["ccs_pred"].item() for row in range(len(test))]
    assert single_predictions == pytest.approx(written, abs=0.01)


@pytest.mark.parametrize("name", TINY_SETTINGS)
def test_predict_rejects_unseen_adduct(name, models_directory):
    result = predict(models_directory / name, ("CCO", "[M+K]+"), ("C", "[M+H]+"))
    assert result["ccs_pred"].isna().tolist() == [True, False]
    assert result["status"].tolist() == ["the model was not trained on [M+K]+", "ok"]


def test_fit_graphccs_excludes_unsupported_adducts(folds, tmp_path, capsys):
    dimers = folds["train"].head(4).assign(adduct="[2M+H]+", id=list("abcd"))
    split = {**folds, "train": pd.concat([folds["train"], dimers]), "test": dimers}
    result = ccsbench.train(
        "graphccs", split, settings=TRAINER_SETTINGS | TINY_SETTINGS["graphccs"] | {"epochs": 1}
    )
    assert "Excluded 4 training records" in capsys.readouterr().err
    assert result["ccs_pred"].isna().all()


def test_predict_sigmaccs_mass_fallback(models_directory):
    result = predict(models_directory / "sigmaccs", ("C[Si](C)(C)O", "[M+H]+"), ("C" * 180, "[M+H]+"))
    assert "Si was not in training" in result["status"][0]
    assert "no conformer (more than 512 atoms)" in result["status"][1]
    assert result["ccs_pred"][0] == pytest.approx(110, rel=0.2)  # three times its surface area
    assert result["ccs_pred"][1] > 1000


def test_predict_rejects_non_positive_output(models_directory, folds):
    model = ccsbench.load_model(models_directory / "sigmaccs")
    model.network.output_bias.data.fill_(-1e6)
    result = model.predict(folds["test"])
    assert result["ccs_pred"].isna().all()
    assert set(result["status"]) == {"the network gives no positive CCS for this ion"}


def test_predict_transformer_reports_truncation(models_directory):
    result = predict(models_directory / "transformer", ("C(O)" * 200, "[M+H]+"))
    assert result["status"][0] == "only the first 512 characters of the SMILES were read"
    assert np.isfinite(result["ccs_pred"][0])


def test_load_pretrained_reduces_loss_and_caches(folds, tmp_path, capsys, monkeypatch):
    corpus_path = tmp_path / "mine.smi"
    corpus_path.write_text("\n".join([*[f"FC(I){smiles}" for smiles in MOLECULES] * 4, "C1CC broken"]))
    settings = {
        "pretraining_file": str(corpus_path),
        "pretraining_epochs": 15,
        "multitask": True,
        "epochs": 0,
    }
    settings |= {"pretraining_batch_size": 32, "pretraining_rate": 0.01}
    first = fit_transformer(folds, tmp_path, **settings)
    metadata = first.describe()["pretraining"]
    assert (metadata["source"], metadata["structures"]) == ("mine.smi", 120)
    assert metadata["losses"][-1] < metadata["losses"][0] / 2
    assert "row 121" in capsys.readouterr().err

    monkeypatch.delattr(pretraining, "_pretrain")
    second, untrained = (
        fit_transformer(folds, tmp_path, **settings),
        fit_transformer(folds, tmp_path, epochs=0),
    )
    assert torch.equal(first.network.encoder.tokens.weight, second.network.encoder.tokens.weight)
    assert not torch.equal(first.network.encoder.tokens.weight, untrained.network.encoder.tokens.weight)


@pytest.mark.slow
def test_fit_instrument_offsets_recover_known_shift(folds, tmp_path):
    train = folds["train"]
    records = pd.concat(
        [train.assign(platforms="DTIMS"), train.assign(platforms="TIMS", ccs=train["ccs"] + 6)]
    )
    model = fit_transformer(
        {**folds, "train": records, "validation": records}, tmp_path, instrument_offsets=True
    )
    ions = pd.DataFrame({"platforms": ["DTIMS", "TIMS", "DTIMS;TIMS", "new", ""]})
    drift, trapped, mixed, new, unknown = model.predict(ions.assign(smiles="CCO", adduct="[M+H]+"))[
        "ccs_pred"
    ]
    assert trapped - drift == pytest.approx(6, abs=1)
    assert (mixed, new) == pytest.approx(((drift + trapped) / 2, unknown))


def test_fit_synthetic_instruments_recover_biases(folds, tmp_path):
    model = fit_transformer(folds, tmp_path, synthetic_instruments=3, synthetic_bias=0.2, geometry=True)
    biases = np.random.default_rng(0).normal(0, 0.2, 3)
    assert np.corrcoef(model.network.offsets.detach(), biases)[0, 1] > 0.9
    errors = model.predict(folds["test"])["ccs_pred"] / folds["test"]["ccs"] - 1
    assert errors.abs().mean() < 0.1


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("graphccs", {"layers": 0}, "layers must be at least 1"),
        ("mlp", {"dropout": 1.5}, "dropout must be below 1"),
        ("transformer", {"width": 100}, "multiple of heads"),
        ("transformer", {"pretraining_file": "absent.smi"}, "absent.smi does not exist"),
        ("transformer", {"pretraining_epochs": 0, "multitask": True}, "require pretraining_epochs"),
        ("transformer", {"pretraining_epochs": 0, "instrument_offsets": True}, "records with `platforms`"),
    ],
)
def test_train_invalid_settings(name, settings, cause, folds):
    with pytest.raises(ccsbench.CCSBenchError, match=cause):
        ccsbench.train(name, folds, settings=settings)


@pytest.mark.slow
def test_fit_prepared_without_rdkit_matches_train(folds, models_directory, tmp_path):
    for name, settings in TINY_SETTINGS.items():
        prepare_dataset(name, {"toy": folds}, tmp_path / f"{name}.npz", settings=TRAINER_SETTINGS | settings)
    script = f"""
import sys; sys.modules.update(rdkit=None, pydantic=None)
import torch; torch.set_num_threads(1)
from ccsbench_baselines.remote.prepared_dataset import fit_prepared
for name in {json.dumps(list(TINY_SETTINGS))}:
    fit_prepared(name + ".npz", name)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name in TINY_SETTINGS:
        remote_directory, local_directory = tmp_path / name / "toy" / "seed_0", models_directory / name
        pd.testing.assert_frame_equal(
            *(pd.read_csv(f / "predictions.csv") for f in (remote_directory, local_directory)), rtol=1e-3
        )
