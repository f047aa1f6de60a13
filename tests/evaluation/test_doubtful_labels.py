import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.cli.scoring_commands import print_evaluation
from ccsbench.data.library import doubtful_values
from ccsbench.evaluation.doubtful_labels import score_without_doubtful_labels


def freeze_predictions(monkeypatch, predictions_by_id):
    monkeypatch.setattr(doubtful_values, "_load_reference_predictions", lambda: pd.Series(predictions_by_id))


def test_evaluate_reports_score_without_doubtful_labels(sample, monkeypatch, capsys):
    test = sample.fold("random", "test")
    freeze_predictions(
        monkeypatch, {test["id"][0]: test["ccs"][0] / 1.09, test["id"][1]: test["ccs"][1] / 1.07}
    )
    predictions = test[["id"]].assign(ccs_pred=test["ccs"] * np.where(test.index == 0, 1.3, 1.02))
    evaluation = ccsbench.evaluate(predictions, "random", edition=sample)
    print_evaluation(evaluation)
    assert "without them is 2.000" in capsys.readouterr().out
    result = evaluation.to_dict()
    assert result["doubtful"] == {"n": 1, "mpd_without": pytest.approx(2)}
    assert result["metrics"]["mpd"] == pytest.approx(2 + 28 / len(test))


def test_score_without_doubtful_labels_keeps_set_weights(monkeypatch):
    freeze_predictions(monkeypatch, {"a": 150.0})
    rows = pd.DataFrame({"id": [*"abc"], "ccs": 100.0, "part_of_task": [*"xxy"], "weight": [0.25, 0.25, 0.5]})
    result = score_without_doubtful_labels(rows, np.array([[150.0], [101.0], [103.0]]))
    assert result == {"n": 1, "mpd_without": pytest.approx(2)}
