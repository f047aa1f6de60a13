import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ccsbench.stats.pairwise_metrics import score_adduct_shifts, score_isomer_order


def make_inchikey(skeleton, stereo="U"):
    return f"{skeleton * 14}-{stereo * 10}-N"


def test_score_adduct_shifts_excludes_zero_shifts():
    measured_shift, predicted_shift = np.array([5, 8, -3, 2, 0, 9]), np.array([4, 9, 1, 0, 7, 12])
    rows = pd.DataFrame(
        {
            "inchikey": [make_inchikey(letter) for letter in "ABCDEF"] * 2,
            "adduct": ["[M+H]+"] * 6 + ["[M+Na]+"] * 6,
            "ccs": np.r_[np.full(6, 150.0), 150 + measured_shift],
        }
    )
    (shift,) = score_adduct_shifts(rows, np.r_[np.full(6, 140.0), 140 + predicted_shift][:, None]).to_dict(
        "records"
    )
    assert shift == {
        "from": "[M+H]+",
        "to": "[M+Na]+",
        "pairs": 6,
        "sign_agreement": 3.5 / 5,
        "commoner_sign": 0.8,
        "spearman": pytest.approx(stats.spearmanr(measured_shift, predicted_shift).statistic),
    }


def test_score_isomer_order_selects_eligible_pairs():
    rows = pd.DataFrame(
        [
            (make_inchikey("A"), "C6H12O6", "[M+H]+", 150.0, False, 140),
            (make_inchikey("A", "V"), "C6H12O6", "[M+H]+", 153.0, False, 140),
            (make_inchikey("B"), "C6H12O6", "[M+H]+", 153.5, False, 145),
            (make_inchikey("C"), "C6H12O6", "[M+H]+", 170.0, True, 100),
            (make_inchikey("D"), "C6H12O6", "[M-H]-", 170.0, False, 100),
            (make_inchikey("E"), "C7H14O6", "[M+H]+", 170.0, False, 100),
        ],
        columns=["inchikey", "formula", "adduct", "ccs", "inferred", "predicted"],
    )
    actual = score_isomer_order(rows, rows[["predicted"]].to_numpy(float))
    assert actual.to_numpy().tolist() == [["structural isomers", 1, 1, 1.0], ["stereoisomers", 1, 1, 0.5]]
