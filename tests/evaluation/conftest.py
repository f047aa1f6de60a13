import numpy as np
import pytest

import ccsbench


@pytest.fixture
def fold_records(sample):
    return sample.fold("random", "test")


@pytest.fixture
def predictions(fold_records):
    """The test fold's ions, with synthetic predictions that have an MPD of about 2%."""
    noise = np.random.default_rng(0).normal(1, 0.025, len(fold_records))
    return fold_records[["id", "smiles", "adduct"]].assign(ccs_pred=(fold_records["ccs"] * noise).round(4))


@pytest.fixture
def expected_mpd(fold_records, predictions):
    return pytest.approx(100 * (predictions["ccs_pred"] / fold_records["ccs"] - 1).abs().mean())


@pytest.fixture
def evaluate_random_split(sample):
    return lambda source, **options: ccsbench.evaluate(source, "random", edition=sample, **options)
