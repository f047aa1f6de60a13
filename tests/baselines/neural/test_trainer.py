import dataclasses

import numpy as np
import pytest

from ccsbench.errors import ModelError

torch = pytest.importorskip("torch")

from ccsbench_baselines.neural.devices import use_seed
from ccsbench_baselines.neural.trainer import CHECKPOINT_FILENAME, train_network
from ccsbench_baselines.neural.training_config import (
    ParameterGroup,
    TrainerSettings,
    TrainingSpec,
    create_cosine_schedule,
)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def create_linear_spec(scores=None, dropout=0.2, rate=0.05, device="cpu"):
    with use_seed(0):
        x = torch.randn(50, 3)
        layers = [torch.nn.Linear(3, 8), torch.nn.Dropout(dropout), torch.nn.Linear(8, 1)]
    network, y = torch.nn.Sequential(*layers).to(device), x @ torch.tensor([[1.0], [-2.0], [0.5]])
    return TrainingSpec(
        network,
        [ParameterGroup(list(network.parameters()), create_cosine_schedule(rate, 8, warmup=1), 0.01)],
        len(x),
        lambda indices, rng: {"x": x[indices] + rng.normal(0, 0.01), "y": y[indices]},
        lambda batch: (network(batch["x"]) - batch["y"]).square().mean(),
        scores and (lambda: {"score": next(scores)}),
    )


def flatten_weights(spec):
    return torch.nn.utils.parameters_to_vector(spec.network.parameters()).detach()


def test_train_network_matches_plain_adamw(tmp_path):
    spec, reference = create_linear_spec(dropout=0), create_linear_spec(dropout=0)
    history = train_network(
        spec, TrainerSettings(epochs=8, batch_size=16, clip_norm=1, precision="float32"), 3, tmp_path
    )
    optimiser = torch.optim.AdamW(reference.network.parameters(), weight_decay=0.01)
    for epoch in range(8):
        order = np.random.default_rng([3, epoch]).permutation(50)
        for step, indices in enumerate(np.split(order, [16, 32, 48])):
            optimiser.param_groups[0]["lr"] = reference.parameter_groups[0].schedule(epoch + step / 4)
            optimiser.zero_grad()
            reference.loss(reference.collate(indices, np.random.default_rng([3, epoch, step + 1]))).backward()
            torch.nn.utils.clip_grad_norm_(reference.network.parameters(), 1)
            optimiser.step()
    torch.testing.assert_close(flatten_weights(spec), flatten_weights(reference))
    assert history.curve[-1]["loss"] < history.curve[0]["loss"] / 20


@pytest.mark.parametrize("interrupt_step", [2, 5, 11])
def test_train_network_resumes_exactly(tmp_path, interrupt_step):
    settings = TrainerSettings(epochs=4, batch_size=16, checkpoint_seconds=0)
    uninterrupted, interrupted, resumed = create_linear_spec(), create_linear_spec(), create_linear_spec()
    expected = train_network(uninterrupted, settings, 1, tmp_path / "whole")
    calls = iter(range(1, 99))

    def collate(indices, rng):
        if next(calls) == interrupt_step:
            raise KeyboardInterrupt
        return interrupted.collate(indices, rng)

    with pytest.raises(KeyboardInterrupt):
        train_network(dataclasses.replace(interrupted, collate=collate), settings, 1, tmp_path)
    assert (tmp_path / CHECKPOINT_FILENAME).exists()
    history = train_network(resumed, settings, 1, tmp_path)
    assert torch.equal(flatten_weights(resumed), flatten_weights(uninterrupted))
    assert [epoch["loss"] for epoch in history.curve] == [epoch["loss"] for epoch in expected.curve]


def test_train_network_early_stopping_restores_best_epoch(tmp_path):
    stopped, two_epochs = create_linear_spec(iter([5, 3, 2.995, 4, 1])), create_linear_spec()
    history = train_network(stopped, TrainerSettings(epochs=8, patience=2, min_improvement=0.01), 0, tmp_path)
    train_network(two_epochs, TrainerSettings(epochs=2), 0, tmp_path)
    assert (len(history.curve), history.best_epoch, history.stopped_by) == (4, 2, "patience")
    assert torch.equal(flatten_weights(stopped), flatten_weights(two_epochs))


def test_train_network_raises_on_divergence(tmp_path):
    with pytest.raises(ModelError, match="diverged in epoch"):
        train_network(create_linear_spec(rate=1e30), TrainerSettings(epochs=3), 0, tmp_path)


@needs_gpu
def test_train_network_cuda_graphs_match_eager(tmp_path):
    specs = [create_linear_spec(dropout=0, device="cuda") for _ in range(2)]
    for spec, use_graphs in zip(specs, (True, False), strict=True):
        settings = TrainerSettings(
            epochs=8, batch_size=16, clip_norm=1, precision="float32", cuda_graphs=use_graphs
        )
        train_network(spec, settings, 0, tmp_path)
    torch.testing.assert_close(*map(flatten_weights, specs), atol=1e-4, rtol=1e-4)
