import dataclasses

import pytest

from ccsbench.models import create_model

pytest.importorskip("torch")


def test_compute_learning_rate_matches_graphccs_schedule():
    settings = create_model("graphccs").settings
    for epoch in (0, 9.9, 10, 57.3, 199):
        assert settings.compute_learning_rate(epoch) == pytest.approx(1e-3 * 0.85 ** (1 + epoch // 10))
    assert dataclasses.replace(settings, epochs=60).compute_learning_rate(
        59
    ) == settings.compute_learning_rate(199)
