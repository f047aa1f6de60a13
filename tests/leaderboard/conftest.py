import numpy as np
import pytest


@pytest.fixture
def leaderboard_paths(fake_core_edition, tmp_path):
    """The `board` and `data_dir` keywords for an empty leaderboard on `fake_core_edition`."""
    return {"board": tmp_path / "board", "data_dir": fake_core_edition.folder.parent}


@pytest.fixture(scope="session")
def make_noisy_predictions(fake_core_edition):
    """A function that returns a split's test labels with Gaussian relative noise, as predictions."""

    def make_predictions(noise_percent, split="random", seed=0):
        ions = fake_core_edition.fold(split, "test").drop_duplicates("id")
        noise = np.random.default_rng(seed).normal(1, noise_percent / 100, len(ions))
        return ions[["id"]].assign(ccs_pred=ions["ccs"] * noise)

    return make_predictions
