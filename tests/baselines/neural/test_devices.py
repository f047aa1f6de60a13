import pytest

from ccsbench.errors import InvalidArgumentError

pytest.importorskip("torch")

from ccsbench_baselines.neural.devices import choose_device


def test_choose_device_rejects_unknown_device():
    with pytest.raises(InvalidArgumentError, match="cuda:99"):
        choose_device("cuda:99")
