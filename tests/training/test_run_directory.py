import pytest

import ccsbench
from ccsbench.errors import PredictionError
from ccsbench.training.run_directory import find_run_files


def test_find_run_files_rejects_ambiguous_directory(tmp_path):
    (tmp_path / "seed_0").mkdir()
    (tmp_path / "seed_0/predictions.csv").touch()
    (tmp_path / "test.csv").touch()  # an export's labels
    assert find_run_files(tmp_path, "test") == [tmp_path / "seed_0/predictions.csv"]
    (tmp_path / "predictions.csv").touch()
    with pytest.raises(PredictionError, match="ambiguous"):
        find_run_files(tmp_path, "test")


def test_evaluate_never_advises_scoring_the_labels(sample, tmp_path):
    ccsbench.load("random", "test", edition=sample)[["id", "ccs"]].to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(PredictionError, match="measured values") as error:
        ccsbench.evaluate(tmp_path, "random", edition=sample)
    assert "column=" not in str(error.value)
