import pytest

import ccsbench
from ccsbench.errors import PredictionError


def test_evaluate_diagnoses_wrong_unit_split_and_fold(sample, predictions):
    with pytest.raises(PredictionError, match="seems to be in nm²"):
        ccsbench.evaluate(
            predictions.assign(ccs_pred=predictions["ccs_pred"] / 100), "random", edition=sample
        )
    with pytest.raises(PredictionError, match=r"`edition='sample', split='random'`\."):
        ccsbench.evaluate(predictions, "scaffold", edition=sample)
    validation = sample.fold("random", "validation").assign(ccs_pred=250.0)
    with pytest.raises(PredictionError, match="split='random', fold='validation'"):
        ccsbench.evaluate(validation, "random", edition=sample)
    assert ccsbench.evaluate(validation, "random", edition=sample, fold="validation").n == len(validation)
