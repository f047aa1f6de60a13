import numpy as np
import pandas as pd


def test_evaluate_reads_released_grace_output(
    evaluate_random_split, predictions, fold_records, expected_mpd, tmp_path
):
    """GRACE's script writes no id, and rounds the labels to float32."""
    columns = {
        "SMILES": predictions["smiles"],
        "Adduct": predictions["adduct"],
        "True CCS": fold_records["ccs"].astype(np.float32),
        "Predicted CCS": predictions["ccs_pred"],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "test_predictions.csv", index=False)
    assert evaluate_random_split(tmp_path / "test_predictions.csv").metrics["mpd"] == expected_mpd
