import numpy as np

import ccsbench


def test_fit_recovers_power_law(sample):
    folds = {
        fold: records.assign(ccs=10 * records["mass"] ** 0.5)[:200]
        for fold, records in ccsbench.load("random", edition=sample).items()
    }
    np.testing.assert_allclose(ccsbench.train("mass", folds)["ccs_pred"], folds["test"]["ccs"], rtol=1e-6)
