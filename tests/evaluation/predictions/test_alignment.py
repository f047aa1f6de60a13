import numpy as np
import pandas as pd
import pytest

import ccsbench
from ccsbench.errors import PredictionError
from ccsbench.evaluation.predictions.alignment import MissingRowsError


def test_evaluate_reports_missing_rows(sample, fold_records, predictions):
    with pytest.raises(
        MissingRowsError,
        match=f"(?s)3 of the {len(fold_records)} rows.*{fold_records['id'][0]}.*allow_partial",
    ):
        ccsbench.evaluate(predictions[3:], "random", edition=sample)
    result = ccsbench.evaluate(predictions[3:], "random", edition=sample, allow_partial=True)
    assert (result.n, result.coverage) == (len(fold_records) - 3, 1 - 3 / len(fold_records))
    assert result.metrics["mae"] == pytest.approx(
        (predictions["ccs_pred"] - fold_records["ccs"])[3:].abs().mean()
    )
    assert result.slices["coverage"].min() < 1


def test_evaluate_ignores_rows_outside_fold(sample, predictions, expected_mpd):
    extra = pd.DataFrame({"smiles": ["CCO", "C(", "CCN"], "adduct": ["M+H", "M+H", "M"], "ccs_pred": -1})
    result = ccsbench.evaluate(pd.concat([predictions, predictions[:2], extra]), "random", edition=sample)
    assert (result.metrics["mpd"], result.aligned_predictions.ignored_row_count) == (expected_mpd, 3)
    assert "2 of the file's rows name no ion" in result.aligned_predictions.notes[0]


@pytest.mark.parametrize("value", ["0", "-150", "inf", "nan", "1e300", "failed"])
def test_evaluate_rejects_invalid_ccs_despite_allow_partial(sample, predictions, value):
    table = predictions.astype(str)
    table.loc[4, "ccs_pred"] = value
    with pytest.raises(PredictionError, match=f"row 5 has '{value}'"):
        ccsbench.evaluate(table, "random", edition=sample, allow_partial=True)


def test_evaluate_rejects_conflicting_duplicates(sample, predictions):
    duplicated = pd.concat([predictions, predictions[:1].assign(ccs_pred=222.0)])
    with pytest.raises(PredictionError, match=f"conflicting.*row 1 has.*row {len(duplicated)} has 222"):
        ccsbench.evaluate(duplicated, "random", edition=sample)


def test_evaluate_rejects_id_inconsistent_with_smiles(sample, predictions):
    with pytest.raises(PredictionError, match="sorted by itself"):
        ccsbench.evaluate(predictions.assign(id=predictions["id"].to_numpy()[::-1]), "random", edition=sample)


def test_evaluate_aligns_arrays_by_position(
    evaluate_random_split, fold_records, predictions, expected_mpd, tmp_path
):
    values, labels = predictions["ccs_pred"].to_numpy(), fold_records["ccs"].to_numpy()
    path = tmp_path / "a.npy"
    for array in (values, np.column_stack([labels, values])):
        np.save(path, array)
        assert evaluate_random_split(path).metrics["mpd"] == expected_mpd
    for array, message in [
        (values[:-1], f"{len(values) - 1} values.*{len(values)} rows"),
        (np.column_stack([labels, values])[::-1], "not in the order"),
        (values.astype(object), "not an array of numbers"),
        (np.ones((len(values), 3)), "shape"),
    ]:
        np.save(path, array)
        with pytest.raises(PredictionError, match=message):
            evaluate_random_split(path)
