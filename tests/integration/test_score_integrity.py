"""A score belongs to one model on one edition, and is flagged if the model may have seen the test labels."""

import numpy as np
import pytest

import ccsbench
from ccsbench import leaderboard
from ccsbench.errors import InvalidArgumentError, OutputError, SubmissionError


@pytest.fixture(scope="module")
def runs_directory(fake_core_edition, tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    for model, split in (("ridge", "random"), ("mass", "random"), ("mass", "scaffold")):
        ccsbench.train(model, split, directory / f"{model}-{split}", edition=fake_core_edition)
    return directory


@pytest.fixture
def leaderboard_paths(fake_core_edition, tmp_path):
    return {"board": tmp_path / "board", "data_dir": fake_core_edition.folder.parent}


def test_evaluate_rejects_different_models_as_seeds(runs_directory, fake_core_edition):
    runs = [runs_directory / "ridge-random", runs_directory / "mass-random"]
    for sources in (runs, [run / "predictions.csv" for run in runs]):
        with pytest.raises(InvalidArgumentError, match="not the same model"):
            ccsbench.evaluate(sources, "random", edition=fake_core_edition)


def test_submit_rejects_different_models_in_one_entry(runs_directory, leaderboard_paths):
    ridge_run, mass_run = runs_directory / "ridge-random", runs_directory / "mass-scaffold"
    with pytest.raises(InvalidArgumentError, match="not the same model"):
        ccsbench.submit([ridge_run, mass_run], name="Net", **leaderboard_paths)
    ccsbench.submit(ridge_run, name="Net", **leaderboard_paths)
    with pytest.raises(InvalidArgumentError, match="not the same model"):
        ccsbench.submit(mass_run, name="Net", replace=True, **leaderboard_paths)
    with pytest.raises(SubmissionError, match="share the directory"):
        ccsbench.submit(ridge_run, name="Net++", replace=True, **leaderboard_paths)


def test_train_overwrites_only_identical_run(runs_directory, fake_core_edition):
    run_directory = runs_directory / "mass-random"
    ccsbench.train("mass", "random", run_directory, edition=fake_core_edition)
    for split, seed in (("scaffold", 0), ("random", 1)):
        with pytest.raises(InvalidArgumentError, match="replace=True"):
            ccsbench.train("mass", split, run_directory, seed=seed, edition=fake_core_edition)


def test_build_overwrites_only_identical_edition(sample, tmp_path):
    table = sample.records()[["smiles", "adduct", "ccs"]]
    options = {"name": "lab", "alone": True, "data_dir": tmp_path}
    digests = {ccsbench.build(add=table[:5], **options).digest for _ in range(2)}
    with pytest.raises(OutputError, match="replace=True"):
        ccsbench.build(add=table[5:9], **options)
    assert digests == {ccsbench.open_edition("lab", tmp_path).digest}


def test_pretrained_predictions_are_flagged_and_unranked(fake_core_edition, leaderboard_paths):
    test = ccsbench.export("random", edition=fake_core_edition)["test"]
    unscaled = ccsbench.predict(test)[["id", "ccs_pred"]]
    scaled = unscaled.assign(ccs_pred=(unscaled["ccs_pred"] * 1.02).round(2))
    for predictions in (unscaled, scaled):
        notes = ccsbench.evaluate(predictions, "random", edition=fake_core_edition).to_dict()["notes"]
        assert "weights that ship" in notes[0]
    assert ccsbench.submit(scaled, "random", name="m", **leaderboard_paths)["rank"].isna().all()
    assert leaderboard.show(**leaderboard_paths).empty


def test_evaluate_flags_only_error_below_noise_floor(fake_core_edition):
    def evaluate_noisy_labels(noise_percent):
        labels = fake_core_edition.fold("random", "test")["ccs"].to_numpy()
        predictions = labels * np.random.default_rng(0).normal(1, noise_percent / 100, len(labels))
        return ccsbench.evaluate(predictions.round(2), "random", edition=fake_core_edition)

    assert "below the measurement noise" in evaluate_noisy_labels(0.6).aligned_predictions.notes[0]
    assert not evaluate_noisy_labels(1.2).aligned_predictions.notes
