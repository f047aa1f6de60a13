"""The settings, training specification and learning-rate schedule that a model gives the trainer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from torch import Tensor, nn

from ccsbench.errors import InvalidArgumentError, format_truncated_list

Batch = dict[str, Tensor]
LearningRateSchedule = Callable[[float], float]  # maps a fractional epoch to the learning rate


@dataclass(frozen=True)
class TrainerSettings:
    """Base class of every neural model's settings. A subclass may override the defaults."""

    epochs: int = 200
    batch_size: int = 32
    patience: int = 0  # epochs without a better validation score before stopping; 0 never stops
    min_improvement: float = 0.0
    clip_norm: float = 0.0  # maximum gradient norm; 0 disables clipping
    max_seconds: float = 0.0  # stop after the first epoch that ends later than this; 0 sets no limit
    device: str = "auto"  # auto (CUDA if available), cpu, cuda, cuda:1, …
    precision: Literal["auto", "bfloat16", "float32"] = "auto"  # auto: bfloat16 if the hardware supports it
    cuda_graphs: bool = True
    checkpoint_seconds: float = 60.0

    def __post_init__(self) -> None:
        for name, annotation in get_type_hints(type(self)).items():
            value = getattr(self, name)
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                choices = format_truncated_list(get_args(annotation), 9)
                raise InvalidArgumentError(f"Setting {name} must be one of {choices}, got {value!r}.")
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InvalidArgumentError(f"Setting {name} must be finite and non-negative, got {value}.")
        if self.batch_size < 1:
            raise InvalidArgumentError(f"Setting batch_size must be at least 1, got {self.batch_size}.")


@dataclass(frozen=True)
class ParameterGroup:
    """Parameters that share a learning-rate schedule and a weight decay."""

    parameters: Sequence[nn.Parameter]
    schedule: LearningRateSchedule
    weight_decay: float = 0.0


@dataclass(frozen=True)
class TrainingSpec:
    """A network with its data, loss and optimiser options.

    To benefit from CUDA graphs, `collate` must produce few distinct shapes and `loss` must not synchronise
    with the device.
    """

    network: nn.Module
    parameter_groups: Sequence[ParameterGroup]
    sample_count: int
    collate: Callable[[np.ndarray, np.random.Generator], Batch]  # maps sample indices to CPU tensors
    loss: Callable[[Batch], Tensor]  # the mean over the batch
    validate: Callable[[], dict[str, float]] | None = None  # the first score, minimised, selects the epoch
    decoupled_decay: bool = True  # AdamW; False is Adam with an L2 term
    epsilon: float = 1e-8


def create_cosine_schedule(
    peak_rate: float, epochs: int, warmup: float = 0.0, per_epoch: bool = False
) -> LearningRateSchedule:
    """Return a schedule with linear warm-up over `warmup` epochs, then cosine decay to 0."""

    def compute_rate(epoch: float) -> float:
        epoch = math.floor(epoch) if per_epoch else epoch
        if epoch < warmup:
            return peak_rate * epoch / warmup
        return peak_rate * (1 + math.cos(math.pi * (epoch - warmup) / (epochs - warmup))) / 2

    return compute_rate


def validate_network_settings(settings: Any, *count_names: str) -> None:
    """Require that each setting in `count_names` is at least 1, and that any `dropout` is below 1."""
    for name in count_names:
        if getattr(settings, name) < 1:
            raise InvalidArgumentError(f"Setting {name} must be at least 1, got {getattr(settings, name)}.")
    if getattr(settings, "dropout", 0) >= 1:
        raise InvalidArgumentError(f"Setting dropout must be below 1, got {settings.dropout}.")
