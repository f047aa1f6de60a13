"""The standards here are simulated: predictions with a known offset and seeded noise."""

import json

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import (
    CCSBenchError,
    InputError,
    InvalidArgumentError,
    StoredFileError,
)

IONS = pd.DataFrame({"smiles": ["C" * n + "N" for n in range(5, 65)], "adduct": ["[M+H]+", "[M+Na]+"] * 30})


def simulate_standards(model, factor, noise, seed=0, ions=IONS):
    errors = np.random.default_rng(seed).normal(0, noise, len(ions))
    return ions.assign(ccs=ccsbench.predict(ions, model=model)["ccs_pred"] * factor * np.exp(errors))


def test_calibrate_fits_stores_and_applies_offset(mass_model, tmp_path):
    standards = simulate_standards(mass_model, 1.04, 0.005)[::5].copy()
    standards.loc[5, "ccs"] *= 1.5
    standards.loc[10, "smiles"] = "bad"
    summary = ccsbench.calibrate(standards, tmp_path / "instrument.json", model=mass_model).summary
    assert summary["corrected"] and summary["mpd_after"] < 1 < 3 < summary["mpd_before"]
    assert [item["row"] for item in summary["left_out"]] == [2, 3]
    uncorrected = ccsbench.predict(IONS, model=mass_model)
    corrected = ccsbench.predict(IONS, model=mass_model, calibration=tmp_path / "instrument.json")
    for column in ("ccs_pred", "ccs_low", "ccs_high"):
        assert np.allclose(corrected[column] / uncorrected[column], 1.04, atol=0.008)


def test_calibrate_rarely_corrects_pure_noise(mass_model):
    calibrations = [
        ccsbench.calibrate(simulate_standards(mass_model, 1, 0.015, n, IONS[:8]), model=mass_model)
        for n in range(10)
    ]
    assert sum(calibration.summary["corrected"] for calibration in calibrations) <= 2
    assert all(
        calibration.offset == calibration.slope == 0
        for calibration in calibrations
        if not calibration.summary["corrected"]
    )


def test_calibrate_widens_intervals_for_noisy_instrument(mass_model):
    calibration = ccsbench.calibrate(simulate_standards(mass_model, 1, 0.05), model=mass_model)
    new_standards = simulate_standards(
        mass_model, 1, 0.05, seed=1, ions=pd.concat([IONS] * 10, ignore_index=True)
    )
    rows = ccsbench.predict(new_standards, model=mass_model, calibration=calibration)
    assert calibration.interval_factor > 1
    assert 0.9 < rows["ccs"].between(rows["ccs_low"], rows["ccs_high"]).mean() < 0.995


def test_calibrate_narrows_intervals_only_on_request(mass_model):
    standards = simulate_standards(mass_model, 1, 0.002, ions=IONS[:10])
    assert ccsbench.calibrate(standards, model=mass_model).interval_factor == 1
    assert ccsbench.calibrate(standards, model=mass_model, narrow=True).interval_factor < 0.5


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda rows: rows[:4], "needs 5"),
        (lambda rows: rows[:0], "0 usable"),
        (lambda rows: rows.drop(columns="ccs"), "no 'ccs' column"),
        (lambda rows: rows.drop(columns="adduct"), "no 'adduct' column"),
        (lambda rows: rows.assign(ccs=rows["ccs"] / 100), "in nitrogen"),
    ],
)
def test_calibrate_rejects_unusable_standards(mass_model, transform, message):
    with pytest.raises(InputError, match=message):
        ccsbench.calibrate(
            transform(simulate_standards(mass_model, 1, 0.01, ions=IONS[:8])), model=mass_model
        )


@pytest.mark.parametrize(
    ("overrides", "error_class", "message"),
    [
        ({"model_digest": "0"}, InvalidArgumentError, "other weights"),
        ({"format_version": 9}, StoredFileError, "version"),
        ({"slope": "x"}, StoredFileError, "slope"),
    ],
)
def test_apply_calibration_rejects_invalid_file(mass_model, tmp_path, overrides, error_class, message):
    path = tmp_path / "instrument.json"
    ccsbench.calibrate(simulate_standards(mass_model, 1, 0.01, ions=IONS[:6]), path, model=mass_model)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | overrides))
    with pytest.raises(error_class, match=message):
        ccsbench.predict("CCO", model=mass_model, calibration=path)


def test_calibrate_command_reads_decimal_commas(cli, mass_model, tmp_path):
    simulate_standards(mass_model, 1.04, 0.005)[:8].to_csv(
        tmp_path / "instrument.csv", sep=";", decimal=",", index=False
    )
    assert (
        "correction gains"
        in cli("calibrate", "instrument.csv", "--out", "instrument.json", "--model", mass_model).stdout
    )


TRAINING_IONS = pd.DataFrame(
    {"smiles": [f"PC {n}:1" for n in range(32, 42, 2)] + ["PE 34:1"], "adduct": "[M+H]+"}
)
UNSEEN_IONS = pd.DataFrame({"smiles": ["C" * n + "Oc1ccc(I)cn1" for n in range(3, 11)], "adduct": "[M+H]+"})


def test_calibrate_ignores_training_molecules_when_narrowing():
    calibration = ccsbench.calibrate(simulate_standards(None, 1, 0.001, ions=TRAINING_IONS), narrow=True)
    assert [item["name"] for item in calibration.summary["known"]] == TRAINING_IONS["smiles"].tolist()
    assert calibration.interval_factor == 1
    unseen = simulate_standards(None, 1, 0.08, ions=UNSEEN_IONS)
    diluted = pd.concat([unseen, *[simulate_standards(None, 1, 0.001, ions=TRAINING_IONS)] * 5])
    unseen_factor, mixed_factor = (
        ccsbench.calibrate(rows, narrow=True).interval_factor for rows in (unseen, diluted)
    )
    assert mixed_factor == pytest.approx(unseen_factor, rel=0.15) and unseen_factor > 1.5


def test_apply_calibration_refits_for_new_pretrained_weights(mass_model, tmp_path):
    path = tmp_path / "instrument.json"
    ccsbench.calibrate(simulate_standards(None, 1.04, 0.003, ions=UNSEEN_IONS), path)
    expected = ccsbench.predict(UNSEEN_IONS, calibration=path)
    path.write_text(
        json.dumps(json.loads(path.read_text("utf-8")) | {"model_digest": "earlier", "offset": 0.5})
    )
    pd.testing.assert_frame_equal(ccsbench.predict(UNSEEN_IONS, calibration=path), expected)
    with pytest.raises(InvalidArgumentError, match="--model"):
        ccsbench.predict(UNSEEN_IONS, calibration=path, model=mass_model)


def test_calibrate_overwrites_only_calibration_files(lipids, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for name, message in (("notes.txt", "not a calibration"), ("new.csv", ".json")):
        with pytest.raises(CCSBenchError, match=message):
            ccsbench.calibrate(lipids[:10], tmp_path / name)
    for _ in range(2):
        ccsbench.calibrate(lipids[:10], tmp_path / "c.json")
    assert (tmp_path / "notes.txt").read_text("utf-8") == "mine"
