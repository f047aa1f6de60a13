import numpy as np
import pandas as pd
import pytest

from ccsbench.evaluation.carried_state import detect_carried_state
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet

RECORDS = pd.DataFrame({"id": [f"ion{index}" for index in range(2000)], "ccs": 200.0}).eval(
    "split_group = id"
)
ROWS_BY_TEST_SET = {f"cv_{index}": RECORDS[index::5] for index in range(5)} | {"scaffold": RECORDS[:400]}


def create_predictions(*error_scales_by_seed):
    """Return predictions by test set, with a relative error of 2% times the set's scale, or else 2%."""
    rng = np.random.default_rng(0)
    return {
        name: AlignedPredictions(
            EvaluationSet(rows),
            200
            * rng.normal(
                1,
                [0.02 * scales.get(name, 1) for scales in error_scales_by_seed],
                (len(rows), len(error_scales_by_seed)),
            ),
        )
        for name, rows in ROWS_BY_TEST_SET.items()
    }


@pytest.mark.parametrize(
    ("error_scales", "expected_test_sets"),
    [
        ({}, []),
        ({"scaffold": 1.4, "cv_2": 1.15}, []),
        ({"scaffold": 0.7}, ["scaffold"]),
        ({"scaffold": 2.2}, ["scaffold"]),
        ({"cv_4": 0.55}, ["cv_4"]),
    ],
)
def test_detect_carried_state_checks_every_seed(error_scales, expected_test_sets):
    assert list(detect_carried_state(create_predictions({}, error_scales))) == expected_test_sets


def test_detect_carried_state_needs_a_cv_fold():
    assert not detect_carried_state({"scaffold": create_predictions({"scaffold": 0.1})["scaffold"]})
