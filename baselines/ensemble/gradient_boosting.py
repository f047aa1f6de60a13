"""Gradient-boosted trees: one model for the residual of log CCS, and one for its expected error."""

from pathlib import Path
from typing import Any

import numpy as np

from ccsbench.errors import MissingDependencyError, StoredFileError
from ccsbench.utils.files import write_text

try:
    import lightgbm
except OSError as error:  # its wheels link to an OpenMP runtime that they do not include
    raise MissingDependencyError(
        "LightGBM cannot be loaded. It needs an OpenMP runtime: run `brew install libomp` on macOS or "
        "`apt install libgomp1` on Debian, or install the Visual C++ Redistributable on Windows. "
        f"The cause was: {error}"
    ) from None

_COMMON_PARAMETERS = {
    "learning_rate": 0.05,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbose": -1,
}


def fit_residual_trees(
    inputs: np.ndarray, target: np.ndarray, weights: np.ndarray, rounds: int, seed: int
) -> lightgbm.Booster:
    """Fit `target` with the Huber loss."""
    parameters = {
        "objective": "huber",
        "alpha": 0.6,
        "num_leaves": 40,
        "min_data_in_leaf": 8,
        "feature_fraction": 0.2,
    }
    return _train_booster(parameters, inputs, target, weights, rounds, seed)


def fit_error_trees(inputs: np.ndarray, errors: np.ndarray, seed: int) -> lightgbm.Booster:
    """Fit absolute `errors` with the gamma loss.

    The last column of `inputs` is the similarity to the nearest training molecule. A monotone constraint
    ensures that a lower similarity never narrows an interval.
    """
    parameters = {
        "objective": "gamma",
        "num_leaves": 8,
        "min_data_in_leaf": 40,
        "feature_fraction": 0.5,
        "monotone_constraints": [0] * (inputs.shape[1] - 1) + [-1],
    }
    return _train_booster(parameters, inputs, errors + 0.02, None, 150, seed)


def save_trees(trees: lightgbm.Booster, path: Path) -> None:
    """Write `trees` with LF line endings on every platform, since LightGBM's own loader rejects CRLF."""
    write_text(path, trees.model_to_string())


def load_trees(path: Path) -> lightgbm.Booster:
    try:
        return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))
    except (OSError, lightgbm.basic.LightGBMError) as error:
        raise StoredFileError(f"{path} cannot be read ({error}). Train the model again.") from None


def _train_booster(
    parameters: dict[str, Any],
    inputs: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray | None,
    rounds: int,
    seed: int,
) -> lightgbm.Booster:
    dataset = lightgbm.Dataset(inputs, target, weight=weights)
    return lightgbm.train({**_COMMON_PARAMETERS, **parameters, "seed": seed}, dataset, rounds)
