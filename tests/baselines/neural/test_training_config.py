import math

import pytest

from ccsbench.errors import InvalidArgumentError

pytest.importorskip("torch")

from ccsbench_baselines.neural.training_config import (
    TrainerSettings,
    create_cosine_schedule,
)


def test_create_cosine_schedule_matches_paper():
    adapters, head = (
        create_cosine_schedule(1e-5, 200, warmup=10, per_epoch=True),
        create_cosine_schedule(1e-4, 200, per_epoch=True),
    )
    assert [adapters(0.9), adapters(5.5), adapters(105)] == pytest.approx([0, 5e-6, 5e-6])
    assert [head(0.9), head(50)] == pytest.approx([1e-4, 1e-4 * (1 + math.sqrt(0.5)) / 2])


def test_trainer_settings_reject_negative_values():
    with pytest.raises(InvalidArgumentError, match="epochs must be"):
        TrainerSettings(epochs=-1)
