import pytest

import ccsbench
from ccsbench.errors import ModelError
from ccsbench.models import compute_model_digest
from ccsbench_baselines.mass import MassModel


def test_predict_and_validate_requires_only_ccs_pred(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(MassModel, "predict", lambda self, ions: ions.assign(ccs_pred=250)[["ccs_pred"]])
    ccsbench.train("mass", "random", tmp_path, edition=sample)
    row = ccsbench.predict("CCO", "M+H", model=tmp_path).iloc[0]
    assert (row["ccs_pred"], row["status"]) == (250, "ok")


@pytest.mark.parametrize(
    ("predict", "problem"),
    [
        (lambda self, ions: [250] * len(ions), "a list"),
        (lambda self, ions: ions.assign(ccs=250), "the columns"),
        (lambda self, ions: ions.assign(ccs_pred=250)[1:], "another index"),
    ],
)
def test_predict_and_validate_rejects_invalid_results(sample, tmp_path, monkeypatch, predict, problem):
    monkeypatch.setattr(MassModel, "predict", predict)
    with pytest.raises(ModelError, match=f"{problem}.*must return a DataFrame"):
        ccsbench.train("mass", "random", tmp_path, edition=sample)


def test_compute_model_digest_covers_only_model_content(sample, tmp_path):
    ccsbench.train("mass", "random", tmp_path, edition=sample)
    original_digest, weights_path = compute_model_digest(tmp_path), tmp_path / "weights.json"
    (tmp_path / "notes.txt").write_text("notes")
    weights_path.write_bytes(weights_path.read_bytes().replace(b"\n", b"\r\n"))
    assert compute_model_digest(tmp_path) == original_digest
    weights_path.write_text(weights_path.read_text("utf-8").replace("0.", "0.1", 1))
    assert compute_model_digest(tmp_path) != original_digest
