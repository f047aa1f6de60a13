import json

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import InvalidArgumentError, NotFoundError, OutputError, StoredFileError
from ccsbench_baselines.mass import MassModel


@pytest.fixture(scope="module")
def folds(sample):
    return {fold: rows[:200] for fold, rows in ccsbench.load("random", edition=sample).items()}


@pytest.mark.parametrize("name", ["mass", "ridge"])
def test_train_saved_model_round_trip_refuses_unknown_adduct(name, folds, tmp_path):
    predictions = ccsbench.train(name, folds, tmp_path / "run", layout="sigmaccs")
    model = ccsbench.load_model(tmp_path / "run")
    np.testing.assert_allclose(model.predict(predictions)["ccs_pred"], predictions["ccs_pred"])
    assert "Ture CCS" in pd.read_csv(tmp_path / "run" / "sigmaccs_test.csv")
    unknown = model.predict(pd.DataFrame({"smiles": ["CCO"], "adduct": ["[M+K]+"]})).iloc[0]
    assert np.isnan(unknown["ccs_pred"])
    assert "[M+K]+" in unknown["status"]


@pytest.mark.parametrize(
    ("model", "options", "error_class", "message"),
    [
        ("rigde", {}, NotFoundError, "ridge"),
        ("ridge", {"preset": "tiny"}, InvalidArgumentError, "tiny"),
        ("ridge", {"settings": {"alpha": 1}}, InvalidArgumentError, "alpha"),
        ("ridge", {"settings": {"use_adduct": "perhaps"}}, InvalidArgumentError, "use_adduct"),
    ],
)
def test_train_invalid_arguments(folds, model, options, error_class, message):
    with pytest.raises(error_class, match=message):
        ccsbench.train(model, folds, **options)


def test_train_replace_preserves_user_files(folds, tmp_path):
    run_directory = tmp_path / "run"
    ccsbench.train("ridge", folds, run_directory, layout="grace")
    (run_directory / "lab").mkdir()
    (run_directory / "lab" / "calibration.json").write_text("mine")
    for _ in range(2):
        ccsbench.train("mass", folds, run_directory, replace=True)
    assert (run_directory / "lab" / "calibration.json").read_text("utf-8") == "mine"
    assert not {"ridge.json", "grace_test.csv"} & {path.name for path in run_directory.iterdir()}
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_train_rejects_working_directory_as_output(folds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OutputError, match="subdirectory"):
        ccsbench.train("mass", folds, ".")


def test_train_resumes_at_unfinished_seed(folds, tmp_path, monkeypatch):
    fitted_seeds, original_fit = [], MassModel.fit

    def fit_or_interrupt(model, *arguments):
        fitted_seeds.append(model.seed)
        if fitted_seeds == [0, 1]:
            raise KeyboardInterrupt
        original_fit(model, *arguments)

    monkeypatch.setattr(MassModel, "fit", fit_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        ccsbench.train("mass", folds, tmp_path, seed=[0, 1])
    resumed = ccsbench.train("mass", folds, tmp_path, seed=[0, 1])
    retrained = ccsbench.train("mass", folds, tmp_path, seed=[0, 1])
    assert fitted_seeds == [0, 1, 1, 0, 1]
    pd.testing.assert_frame_equal(resumed, retrained, check_dtype=False)


def test_train_seeds_of_different_models_are_not_averaged(sample, tmp_path):
    ccsbench.train("mass", "random", tmp_path, seed=[0, 1, 2], edition=sample)
    ccsbench.train("mass", "random", tmp_path / "seed_3", seed=3, edition=sample)
    assert ccsbench.evaluate(tmp_path, "random", edition=sample).seeds == 4
    ccsbench.train("ridge", "random", tmp_path / "seed_0", edition=sample, replace=True)
    with pytest.raises(InvalidArgumentError, match="not the same model"):
        ccsbench.evaluate(tmp_path, "random", edition=sample)
    with pytest.raises(OutputError, match="holds a single run"):
        ccsbench.train("mass", "random", tmp_path / "seed_0", seed=[0, 1], edition=sample)


def test_load_model_rejects_newer_format_version(folds, tmp_path):
    ccsbench.train("mass", folds, tmp_path / "run")
    config_path = tmp_path / "run" / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text("utf-8")) | {"format_version": 99}))
    with pytest.raises(StoredFileError, match="Upgrade"):
        ccsbench.load_model(tmp_path / "run")
