"""Top-1 accuracy of identifying a molecule among its structural isomers by its measured CCS."""

from typing import Any

import numpy as np
import pandas as pd

from ccsbench.stats.bootstrap import ClusterBootstrap

_STORED_DECIMALS = 3  # the precision of leaderboard entries
_TIE_TOLERANCE = 1.5e-3  # rounding can separate two equal predictions by one step


def compute_isomer_identification(rows: pd.DataFrame, predictions: np.ndarray) -> dict[str, Any] | None:
    """Compute how often the prediction nearest to an ion's measured CCS belongs to its own skeleton.

    The candidates are the ions with the same formula and adduct, and ties share the credit. Inferred lipids
    and isotopologues are excluded.

    Returns:
        The accuracy `top1`, its confidence `interval`, the accuracy `chance` of a constant prediction, and
        the ion count `n`; or None if no ion has a structural isomer.
    """
    is_eligible = ~rows["inferred"] & ~rows["smiles"].str.contains(r"\[\d")
    ions = rows.assign(row=range(len(rows))).loc[is_eligible, ["row", "formula", "adduct", "skeleton"]]
    ions = ions[ions.groupby(["formula", "adduct"])["skeleton"].transform("nunique") > 1]
    if ions.empty:
        return None
    pairs = ions.merge(ions, on=["formula", "adduct"], suffixes=("", "_candidate"))
    query_indices, is_correct = pairs["row"], pairs["skeleton"] == pairs["skeleton_candidate"]
    candidate_ccs = predictions.round(_STORED_DECIMALS)[pairs["row_candidate"]]
    distances = pd.DataFrame(np.abs(candidate_ccs - rows[["ccs"]].to_numpy()[query_indices]))
    is_nearest = distances < distances.groupby(query_indices).transform("min") + _TIE_TOLERANCE
    correct_counts = is_nearest.mul(is_correct, axis=0).groupby(query_indices).sum()
    credit = (correct_counts / is_nearest.groupby(query_indices).sum()).mean(axis=1)
    bootstrap = ClusterBootstrap(rows["split_group"].iloc[credit.index])
    interval = bootstrap.compute_mean_intervals(credit.to_numpy()[:, None])[0].clip(0, 1)
    return {
        "top1": float(credit.mean()),
        "interval": tuple(interval.tolist()),
        "chance": float(is_correct.groupby(query_indices).mean().mean()),
        "n": len(credit),
    }
