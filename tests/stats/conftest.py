import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def simulate_clustered_errors():
    def simulate(rng, group_count):
        """Return groups, labels and predictions, with heavy-tailed errors that are correlated by group."""
        group_indices = np.repeat(np.arange(group_count), np.minimum(rng.zipf(2.5, group_count), 8))
        measured = rng.uniform(120, 300, group_count)[group_indices] + rng.normal(0, 4, len(group_indices))
        percent_error = 1.5 * rng.standard_t(6, group_count)[group_indices] + rng.normal(
            0.3, 1, len(group_indices)
        )
        return pd.Series(group_indices), measured, measured * (1 + percent_error / 100)

    return simulate
