"""Measure the errors and coverage of the pretrained weights on the held-out external sets."""

import numpy as np
import pandas as pd

import ccsbench
from ccsbench.stats.metrics import compute_mpd
from ccsbench.training.runner import predict_fold


def compute_scores(rows: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "n": len(rows),
            "mpd": compute_mpd(rows["ccs"].to_numpy(), rows["ccs_pred"].to_numpy()),
            "coverage": 100 * rows["ccs"].between(rows["ccs_low"], rows["ccs_high"]).mean(),
            "half_width": 100 * np.log(rows["ccs_high"] / rows["ccs_pred"]).median(),
        }
    )


def main() -> None:
    full, fast = ccsbench.open_edition("full"), ccsbench.load_model("fast")
    folds = [full.fold(name, "test") for name in ("ts1", "ts2", "food_contact")]
    rows = pd.concat(
        fold.merge(predict_fold(fast, fold).drop(columns=["smiles", "adduct"]), on="id") for fold in folds
    ).dropna(subset="ccs_pred")
    rows["lipid"] = rows["chemical_class"] == "lipid"
    for keys in ([], ["lipid"], ["adduct"]):
        print(rows.groupby(["test_set", *keys]).apply(compute_scores).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
