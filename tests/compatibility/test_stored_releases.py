"""Files that earlier releases wrote still open, and give the same numbers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench import CCSBenchError, leaderboard
from ccsbench.models import compute_model_digest

RELEASE_1 = Path(__file__).parent / "release_1"
RELEASE_2 = Path(__file__).parent / "release_2"
EDITION_DIRECTORIES = {RELEASE_1: RELEASE_1 / "lipids", RELEASE_2: RELEASE_2 / "invented"}
PREDICTION_COLUMNS = ["ccs_pred", "ccs_low", "ccs_high"]


@pytest.fixture(params=EDITION_DIRECTORIES, ids=lambda path: path.name)
def release(request):
    return request.param


def read_scores(release):
    return json.loads((release / "scores.json").read_text("utf-8"))


def copy_edition_as_core(release, directory, **manifest_overrides):
    shutil.copytree(EDITION_DIRECTORIES[release], directory)
    manifest = json.loads((directory / "manifest.json").read_text("utf-8"))
    manifest |= {"edition": "core", "official": True, **manifest_overrides}
    (directory / "manifest.json").write_text(json.dumps(manifest))


def assert_stored_predictions(path, **options):
    """Compare `predict` with the rows of `predicted.csv` for the model or calibration at `path`."""
    stored = pd.read_csv(path.parent / "predicted.csv")
    expected = stored[stored["stored"] == path.name]
    actual = ccsbench.predict(expected[["smiles", "adduct"]], **options)
    assert expected["ccs_pred"].notna().any()
    np.testing.assert_allclose(actual[PREDICTION_COLUMNS], expected[PREDICTION_COLUMNS], atol=0.021)


def test_open_edition_trains_and_scores(release):
    edition, expected = ccsbench.open_edition(EDITION_DIRECTORIES[release]), read_scores(release)
    assert (edition.revision, edition.digest) == (1, expected["digest"])
    assert len(edition.records()) == expected["records"]
    predictions = ccsbench.train("ridge", "random", edition=edition)
    result = ccsbench.evaluate(predictions, "random", edition=edition).to_dict()
    assert (result["revision"], result["metrics"]["mpd"]) == (1, pytest.approx(expected["ridge_mpd"]))


@pytest.mark.parametrize(
    ("release", "name"),
    [(RELEASE_1, "ridge"), (RELEASE_2, "ensemble"), (RELEASE_2, "fast"), (RELEASE_2, "grace")],
)
def test_evaluate_stored_run(release, name):
    result = ccsbench.evaluate(release / name, "random", edition=EDITION_DIRECTORIES[release]).to_dict()
    expected = read_scores(release)[f"{name}_mpd"]
    assert (result["revision"], result["metrics"]["mpd"]) == (1, pytest.approx(expected))


def test_build_extends_stored_edition(release, tmp_path):
    table = pd.DataFrame({"smiles": ["CCCCCCCCCCO"], "adduct": "[M+H]+", "ccs": 145})
    extended = ccsbench.build(EDITION_DIRECTORIES[release], add=table, name="more", data_dir=tmp_path)
    assert len(extended.records()) == read_scores(release)["records"] + 1


@pytest.mark.parametrize(
    "path",
    [
        *(RELEASE_1 / name for name in ("ridge", "ensemble", "fast", "mlp")),
        *(RELEASE_2 / name for name in ("ensemble", "fast", "grace")),
    ],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_predict_stored_model(path):
    if path.name in ("mlp", "grace"):
        pytest.importorskip("torch")
    assert_stored_predictions(path, model=path)


def test_predict_stored_calibration(release):
    path = release / "ensemble_calibration.json"
    assert_stored_predictions(path, model=release / "ensemble", calibration=path)


def test_predict_stored_pretrained_calibration():
    """Once the pretrained weights change, the calibration is refitted and only has to open."""
    path = RELEASE_2 / "shipped_calibration.json"
    current_digest = compute_model_digest(ccsbench.load_model("fast").pretrained_directory)
    if json.loads(path.read_text("utf-8"))["model_digest"] == current_digest:
        assert_stored_predictions(path, calibration=path)
    assert ccsbench.predict("CCCCCCO", "[M+H]+", calibration=path)["ccs_pred"].notna().all()


def test_compute_model_digest_is_stable():
    expected = read_scores(RELEASE_2)["model_digests"]
    assert {name: compute_model_digest(RELEASE_2 / name) for name in expected} == expected


def test_predict_outdated_calibration_suggests_renewal():
    with pytest.raises(CCSBenchError, match=r"ccsbench calibrate STANDARDS --out .*shipped_calibration.json"):
        ccsbench.predict("CCO", calibration=RELEASE_1 / "shipped_calibration.json")


def test_predict_stored_model_refuses_unseen_adduct():
    row = ccsbench.predict("CCCCCCCCCCCCO", "[M+Cs]+", model=RELEASE_1 / "fast").iloc[0]
    assert row["status"] == "refused: the model was not trained on [M+Cs]+"


def test_check_rescores_stored_entry(release, tmp_path):
    copy_edition_as_core(release, tmp_path / "core")
    result = leaderboard.check(board=release / "board", data_dir=tmp_path)
    assert result["mpd"].tolist() == [pytest.approx(read_scores(release)["entry_mpd"])]


def test_submit_adds_later_revision_to_stored_entry(tmp_path):
    board = shutil.copytree(RELEASE_1 / "board", tmp_path / "board")
    paths = {"board": board, "data_dir": tmp_path / "data"}
    expected_mpd = pytest.approx(read_scores(RELEASE_1)["entry_mpd"])
    copy_edition_as_core(RELEASE_1, tmp_path / "data/core-r1")
    copy_edition_as_core(RELEASE_1, tmp_path / "data/core", revision=2, digest="2" * 64)
    assert leaderboard.check(**paths)["mpd"].tolist() == [expected_mpd]
    assert leaderboard.show(**paths).empty

    predictions = pd.read_csv(RELEASE_1 / "ridge/predictions.csv")
    predictions["ccs_pred"] += 9
    ccsbench.submit(predictions, "random", name="Old ridge", **paths)
    (current,) = leaderboard.show(**paths).itertuples()
    (earlier,) = leaderboard.show(edition="core-r1", **paths).itertuples()
    assert (earlier.revision, earlier.mpd) == (1, expected_mpd)
    assert current.revision == 2 and current.mpd > earlier.mpd + 1


def test_build_preserves_stored_revision(tmp_path):
    copy_edition_as_core(RELEASE_1, tmp_path / "core")
    with pytest.raises(CCSBenchError, match=r"revision 1 of core.*core-r1.*replace"):
        ccsbench.build("core", data_dir=tmp_path, raw_dir=tmp_path / "none")
    assert ccsbench.open_edition("core", tmp_path).digest == read_scores(RELEASE_1)["digest"]
