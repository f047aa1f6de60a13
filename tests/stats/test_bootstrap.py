import numpy as np
import pandas as pd

from ccsbench.stats.bootstrap import ClusterBootstrap


def test_compute_mean_intervals_is_independent_of_earlier_calls():
    rng = np.random.default_rng(0)
    groups = pd.Series(rng.integers(30, size=200))
    first, second = rng.exponential(size=(2, 200, 2))
    partial = np.where(rng.random((200, 2)) < 0.5, second, np.nan)
    bootstrap = ClusterBootstrap(groups)
    for values in (first, second, partial, first):
        expected = ClusterBootstrap(groups).compute_mean_intervals(values)
        np.testing.assert_allclose(bootstrap.compute_mean_intervals(values), expected, rtol=1e-12)
