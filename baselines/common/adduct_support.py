"""Refusal of unknown adducts, so that a model never treats one as an adduct that it was trained on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

UNKNOWN_ADDUCT_PREFIX = "the model was not trained on "


def refuse_unknown_adducts(ions: pd.DataFrame, ccs: np.ndarray, known_adducts: Iterable[str]) -> pd.DataFrame:
    """Return the result of `Model.predict`, with NaN and a reason for adducts not in `known_adducts`."""
    is_known = ions["adduct"].isin(list(known_adducts)).to_numpy()
    reasons = UNKNOWN_ADDUCT_PREFIX + ions["adduct"].astype(str)
    return pd.DataFrame(
        {"ccs_pred": np.where(is_known, ccs, np.nan), "status": reasons.mask(is_known, "ok")},
        index=ions.index,
    )
