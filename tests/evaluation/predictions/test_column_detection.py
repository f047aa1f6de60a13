import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccsbench.chem.adducts import parse_adduct_headers
from ccsbench.errors import PredictionError
from ccsbench.evaluation.predictions.column_detection import find_prediction_columns
from ccsbench.io import read_table


@pytest.mark.parametrize(
    "columns", [("model_a", "model_b"), ("ccs_pred", "ccs_graphccs"), ("pred", "predicted")]
)
def test_evaluate_rejects_ambiguous_prediction_columns(
    evaluate_random_split, predictions, expected_mpd, columns
):
    table = predictions[["id"]].assign(**{columns[0]: predictions["ccs_pred"], columns[1]: 200.0})
    with pytest.raises(PredictionError, match=f"{columns[0]}, {columns[1]}.*`column="):
        evaluate_random_split(table)
    assert evaluate_random_split(table, column=columns[0].upper()).metrics["mpd"] == expected_mpd


@pytest.mark.parametrize("header", ["ccs", "Label", "Ture CCS", "CCS (Å²)", "DTCCS_N2", "gemessen"])
def test_evaluate_rejects_labels_as_predictions(evaluate_random_split, fold_records, header):
    with pytest.raises(PredictionError, match="measured values"):
        evaluate_random_split(fold_records[["id", "mz"]].assign(**{header: fold_records["ccs"]}))


def test_evaluate_ignores_auxiliary_columns(evaluate_random_split, fold_records, predictions, expected_mpd):
    table = predictions.assign(
        mz=fold_records["mz"], ccs_low=1.0, ccs_high=900.0, ccs_measured=fold_records["ccs"], logp=2.5
    )
    assert evaluate_random_split(table).metrics["mpd"] == expected_mpd


@given(st.lists(st.text("CSMHpred_seed[]+-09 Å(", max_size=12), min_size=1, max_size=4))
def test_find_prediction_columns_handles_arbitrary_headers(headers):
    table = read_table(pd.DataFrame([[150.5] * len(headers)], columns=headers))
    assert set(parse_adduct_headers(table.frame.columns)) <= set(table.frame.columns)
    try:
        assert set(find_prediction_columns(table)) <= set(table.frame.columns)
    except PredictionError as error:
        assert "`column=" in str(error)
