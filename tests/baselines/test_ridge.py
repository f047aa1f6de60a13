import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ccsbench
from ccsbench_baselines.ridge import compute_ridge_descriptors


def test_compute_ridge_descriptors_reference_values():
    expected = [25.002, 42.0727, 80.39, 2, 0, 25.47, -1.1671, 0.595, 1.3759]  # taurine
    assert compute_ridge_descriptors("NCCS(=O)(=O)O")[1:] == pytest.approx(expected, abs=1e-3)
    assert compute_ridge_descriptors("C[Se]CCC(N)C(=O)O")[-2:] == [0, 0]


def test_fit_matches_scikit_learn_pipeline(sample):
    def compute_features(records):
        descriptors = [compute_ridge_descriptors(smiles)[1:] for smiles in records["smiles"]]
        return np.hstack([descriptors, pd.get_dummies(records["adduct"])])

    folds = {fold: records[:200] for fold, records in ccsbench.load("random", edition=sample).items()}
    pipeline = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 5, 30), cv=5))
    pipeline.fit(compute_features(folds["train"]), folds["train"]["ccs"])
    expected = pipeline.predict(compute_features(folds["test"]))
    np.testing.assert_allclose(ccsbench.train("ridge", folds)["ccs_pred"], expected, rtol=1e-9)
