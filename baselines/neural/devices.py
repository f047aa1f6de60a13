"""Device selection, mixed precision and seeding."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch

from ccsbench.errors import InvalidArgumentError

from .training_config import Batch


def choose_device(name: str = "auto") -> torch.device:
    """Return the device called `name`; `auto` selects CUDA if it is available."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    available_names = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name.replace("cuda", "cuda:0") not in available_names and name not in available_names:
        raise InvalidArgumentError.from_value("device", name, f"one of auto, {', '.join(available_names)}")
    return torch.device(name)


def supports_triton(device: torch.device) -> bool:
    """Return whether `device` can run the Triton kernels.

    PyTorch's CUDA builds for Linux include Triton, which needs an Ampere GPU or a later one.
    """
    return (
        device.type == "cuda"
        and bool(find_spec("triton"))
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


def get_device(network: torch.nn.Module) -> torch.device:
    return next(network.parameters()).device


def get_device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def to_device(batch: Batch, device: torch.device) -> Batch:
    return {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


def use_autocast(device: torch.device, precision: str) -> torch.autocast:
    """Return a bfloat16 autocast context, enabled according to `precision`. It needs no loss scaling."""
    enabled = precision == "bfloat16" or (precision == "auto" and _has_bfloat16(device))
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled, cache_enabled=False)


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed PyTorch's random generators inside the block, and restore their state afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
