import numpy as np
import pytest

import ccsbench
from ccsbench.errors import PredictionError


@pytest.fixture
def predictions_with_intervals(sample):
    test, rng = sample.fold("random", "test"), np.random.default_rng(0)
    predicted = test["ccs"] * rng.normal(1, 0.03, len(test))
    low, high = predicted * rng.uniform(0.93, 1, len(test)), predicted * rng.uniform(1, 1.07, len(test))
    return test[["id"]].assign(ccs_pred=predicted, ccs_low=low, ccs_high=high)


def test_interval_score_matches_scaled_pinball_loss(sample, predictions_with_intervals):
    pinball_loss = pytest.importorskip("sklearn.metrics").mean_pinball_loss
    measured = sample.fold("random", "test")["ccs"]
    low, high, ones = (
        predictions_with_intervals["ccs_low"] / measured,
        predictions_with_intervals["ccs_high"] / measured,
        np.ones(len(measured)),
    )
    actual = ccsbench.evaluate(
        predictions_with_intervals.sample(frac=1, random_state=0), "random", edition=sample
    ).to_dict()
    actual = actual["uncertainty"]
    loss = pinball_loss(ones, low, alpha=0.025) + pinball_loss(ones, high, alpha=0.975)
    assert actual["interval_score"] == pytest.approx(100 * 40 * loss)
    assert actual["coverage"] == pytest.approx(((low <= 1) & (high >= 1)).mean())
    assert actual["width"] == pytest.approx(100 * (high - low).mean())
    assert all(lower < actual[name] < upper for name, (lower, upper) in actual["intervals"].items())
    assert sum(band["n"] for band in actual["by_similarity"].values()) == len(measured)


def test_evaluate_reports_invalid_intervals(sample, predictions_with_intervals):
    def evaluate(table):
        return ccsbench.evaluate(table, "random", edition=sample)

    with pytest.raises(PredictionError, match="only one end"):
        evaluate(predictions_with_intervals.drop(columns="ccs_low"))
    with pytest.raises(PredictionError, match=r"row \d+: .* is not an interval"):
        evaluate(predictions_with_intervals.assign(ccs_low=predictions_with_intervals["ccs_high"] + 1))
    result = evaluate(
        predictions_with_intervals.assign(
            ccs_low=predictions_with_intervals["ccs_low"].mask(predictions_with_intervals.index == 3)
        )
    )
    assert "uncertainty" not in result.to_dict() and "no interval" in result.aligned_predictions.notes[0]


def test_submit_stores_intervals(fake_core_edition, predictions_with_intervals, tmp_path):
    options = {"board": tmp_path / "board", "data_dir": fake_core_edition.folder.parent}
    runs = [
        predictions_with_intervals,
        predictions_with_intervals.assign(ccs_low=predictions_with_intervals["ccs_low"] - 5),
    ]
    ccsbench.submit(runs, "random", name="m", **options)
    expected = pytest.approx(
        ccsbench.evaluate(runs, "random", edition=fake_core_edition).uncertainty["width"], rel=1e-4
    )
    assert ccsbench.leaderboard.show(**options)["uncertainty"].item()["width"] == expected
    stored_path = tmp_path / "board/m/core/random.csv"
    assert (
        ccsbench.evaluate(stored_path, "random", edition=fake_core_edition).uncertainty["width"] == expected
    )
