import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import InvalidArgumentError, PredictionError


def test_evaluate_own_labels_without_structures():
    table = pd.DataFrame({"y_true": [100, 200, None, 100], "y_pred": [101, 194, 150, 102]})
    result = ccsbench.evaluate(table, own_labels=True)
    assert (result.n, result.aligned_predictions.ignored_row_count, result.metrics["mpd"]) == (
        3,
        1,
        pytest.approx(2),
    )
    assert result.to_dict()["intervals"] == {}
    with pytest.raises(PredictionError, match="missing a prediction: row 2"):
        ccsbench.evaluate(table.assign(y_pred=[101, None, 150, 102]), own_labels=True)
    with pytest.raises(InvalidArgumentError, match="either `split"):
        ccsbench.evaluate(table)
