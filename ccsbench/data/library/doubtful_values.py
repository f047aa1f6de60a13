"""Mark the public values that are far from the pretrained model's prediction.

The predictions are frozen in a packaged table, so that marking needs no model and does not depend on the
model that is being scored or trained. `scripts/freeze_doubtful_values.py` writes that table.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

import pandas as pd

# Beyond this difference, a third laboratory confirmed the value and the prediction about equally often.
MAX_DEVIATION_PERCENT = 8
REFERENCE_PATH = Path(str(files("ccsbench_raw_sources"))) / "frozen" / "doubtful.csv"


def exceeds_max_deviation(ccs: pd.Series, predicted_ccs: pd.Series) -> pd.Series:
    """Return whether each `ccs` is over `MAX_DEVIATION_PERCENT` from its prediction; False if that is NaN."""
    return 100 * (ccs / predicted_ccs - 1).abs() > MAX_DEVIATION_PERCENT


def find_doubtful_values(rows: pd.DataFrame) -> pd.Series:
    """Return whether each row's `ccs` is doubtful for the ion with its `id`.

    `rows` may be records, a fold, measurements or peaks. Only the ions of official editions are covered.
    """
    return exceeds_max_deviation(rows["ccs"], rows["id"].map(_load_reference_predictions()).astype(float))


@cache
def _load_reference_predictions() -> pd.Series:
    """Return the frozen prediction of each ion that has a doubtful value, by id."""
    return pd.read_csv(REFERENCE_PATH, index_col="id")["ccs_pred"]
