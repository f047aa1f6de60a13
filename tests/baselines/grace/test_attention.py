import pytest

torch = pytest.importorskip("torch")

from ccsbench_baselines.grace.attention import apply_dropout


def test_apply_dropout_rate_and_mean():
    torch.manual_seed(0)
    dropped = apply_dropout(torch.ones(400, 1000), 0.1)
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.002)
    assert dropped.mean() == pytest.approx(1, abs=0.003)
