"""Ridge regression with the Huber loss, which is robust to outlying measurements."""

import numpy as np


def fit_huber_ridge(
    design_matrix: np.ndarray,
    target: np.ndarray,
    penalty: np.ndarray,
    width: float,
    rounds: int,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Fit a Huber ridge regression by iteratively reweighted least squares.

    Args:
        design_matrix: The features, of shape (rows, features).
        target: The value to fit for each row.
        penalty: The ridge penalty of each feature.
        width: The Huber threshold: the loss is linear in residuals that are larger.
        rounds: The number of reweighting iterations.
        weights: The sample weights.

    Returns:
        The coefficient of each feature.
    """
    robust_weights = np.ones(len(target))
    for _ in range(rounds):
        weighted = design_matrix.T * (weights * robust_weights)
        coefficients = np.linalg.solve(weighted @ design_matrix + np.diag(penalty), weighted @ target)
        robust_weights = width / np.maximum(np.abs(target - design_matrix @ coefficients), width)
    return coefficients
