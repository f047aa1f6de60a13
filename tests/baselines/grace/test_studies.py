import json

import numpy as np
import pandas as pd
import pytest
from rdkit.Chem import Descriptors3D
from scipy.stats import spearmanr
from typer.testing import CliRunner

import ccsbench
from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import build_mol_with_conformers
from ccsbench.data.edition.reader import Edition
from ccsbench.errors import NotFoundError

pytest.importorskip("torch")

from ccsbench_baselines.grace.cli import app
from ccsbench_baselines.grace.studies import analyses

SPLIT = "adduct_sensitive"


@pytest.fixture
def edition(sample, monkeypatch):
    """`sample`, reduced to its lightest molecules, since generating lipid conformers is slow."""
    get_full_fold = Edition.fold

    def get_lightest_records(self, split, fold):
        rows = get_full_fold(self, split, fold)
        if fold == "test":
            rows = rows[rows.groupby("smiles")["adduct"].transform("nunique") == 3]
        lightest = rows.nsmallest(len(rows), "mass").groupby("adduct").head(12 if fold == "train" else 6)
        return lightest.reset_index(drop=True)

    monkeypatch.setattr(Edition, "fold", get_lightest_records)
    return sample


@pytest.fixture
def half_error_run(edition, tmp_path):
    """A run whose test predictions are the mean of the ridge's and the measured values."""
    ridge = ccsbench.train("ridge", SPLIT, tmp_path / "run", edition=edition)
    test = edition.fold(SPLIT, "test").assign(ridge=ridge["ccs_pred"])
    test["ccs_pred"] = (test["ridge"] + test["ccs"]) / 2
    test[["id", "ccs_pred"]].to_csv(tmp_path / "run" / "predictions.csv", index=False)
    return tmp_path / "run", test


def test_compute_stratified_gains_half_error(edition, half_error_run):
    run_directory, test = half_error_run
    gains = analyses.compute_stratified_gains(run_directory, edition)
    assert len(gains) == 11 * 2
    np.testing.assert_allclose(gains["gain"], 50)
    conformers = get_or_generate_conformers(test["smiles"])
    radii = test["smiles"].map(
        {s: Descriptors3D.RadiusOfGyration(build_mol_with_conformers(s, c)) for s, c in conformers.items()}
    )
    assert gains["n"][0] == (radii <= radii.median()).sum()
    summary = analyses.summarise_strata(gains).iloc[0]
    assert [summary["mean_gain"], summary["high_minus_low"]] == pytest.approx([50, 0], abs=1e-6)


def test_evaluate_adduct_swap_subtracts_ridge(edition, half_error_run):
    run_directory, test = half_error_run
    wide = test.assign(residual=test["ccs_pred"] - test["ridge"]).pivot(index="smiles", columns="adduct")
    measured, predicted = (
        (wide[name]["[M-H]-"] - wide[name]["[M+H]+"]).astype(float) for name in ("ccs", "residual")
    )
    actual = (
        analyses.evaluate_adduct_swap(run_directory, edition)
        .set_index(["part", "from", "to"])
        .loc["residual", "[M+H]+", "[M-H]-"]
    )
    assert actual["sign_agreement"] == pytest.approx(
        (np.sign(measured) == np.sign(predicted))[measured != 0].mean()
    )
    assert actual["spearman"] == pytest.approx(spearmanr(measured, predicted).statistic)


def test_compute_generalisation_gap_subtracts_training_error(edition, half_error_run):
    run_directory, test = half_error_run
    train = edition.fold(SPLIT, "train").merge(pd.read_csv(run_directory / "train_predictions.csv"), on="id")
    errors = [np.sqrt(((rows["ccs_pred"] - rows["ccs"]) ** 2).mean()) for rows in (test, train)]
    assert analyses.compute_generalisation_gap(run_directory, edition)["gap"][0] == pytest.approx(
        errors[0] - errors[1], abs=1e-3
    )
    with pytest.raises(NotFoundError, match="no learning curve"):
        analyses.load_learning_curves(run_directory)
    with pytest.raises(NotFoundError, match="not a run directory"):
        analyses.compute_generalisation_gap(run_directory / "missing")


@pytest.mark.slow
def test_protocol_command_resumes_and_analyse_writes_reports(edition, tiny_settings, tmp_path):
    def invoke_command(*arguments, settings=()):
        options = [f"--set={name}={value}" for name, value in dict(settings).items()]
        return CliRunner().invoke(app, [*map(str, arguments), *options, f"--edition={edition.folder}"])

    protocol = (
        "protocol",
        "--variant=late",
        "--split",
        SPLIT,
        "--seed=0",
        "--seed=1",
        "--json",
        "--out",
        tmp_path,
    )
    first, repeated, conflicting = (
        invoke_command(*protocol, settings=tiny_settings | {"epochs": n}) for n in (1, 1, 2)
    )
    (scores,) = json.loads(first.stdout)
    assert (scores["variant"], scores["seeds"]) == ("late", 2)
    assert repeated.stdout == first.stdout
    assert "epoch" in first.stderr
    assert "epoch" not in repeated.stderr
    assert "differ in settings" in str(conflicting.exception)
    for analysis in ("gap", "curves", "strata", "swap"):
        result = invoke_command(
            "analyse", analysis, tmp_path / "late" / SPLIT, "--report", tmp_path / "page.html"
        )
        assert result.exit_code == 0, result.exception
        assert "<img" in (tmp_path / "page.html").read_text("utf-8")
