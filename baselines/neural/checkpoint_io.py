"""Atomic reading and writing of safetensors files with JSON metadata."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from ccsbench.errors import OutputError, StoredFileError
from ccsbench.utils.files import check_format_version, write_file_atomically

FORMAT_VERSION = 1


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: Mapping[str, Any] | None = None
) -> None:
    """Write `tensors` and `metadata` to `path` atomically."""
    cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = {"ccsbench": json.dumps({"format_version": FORMAT_VERSION, **(metadata or {})})}
    with write_file_atomically(path) as temporary_path:
        temporary_path.touch()
        mode = temporary_path.stat().st_mode  # safetensors would make it readable only by its owner
        try:
            save_file(cpu_tensors, temporary_path, header)
        except SafetensorError as error:
            raise OutputError(f"{path} cannot be written: {error}") from None
        temporary_path.chmod(mode)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors of `path`, on the CPU, and their metadata."""
    try:
        with safe_open(path, "pt") as file:
            names, header = file.keys(), file.metadata() or {}
            # Copies release the memory map, without which Windows cannot replace the file.
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except SafetensorError as error:
        raise StoredFileError(f"{path} is corrupt: {error}") from None
    if "ccsbench" not in header:
        raise StoredFileError(f"{path} was not written by ccsbench.")
    metadata = json.loads(header["ccsbench"])
    check_format_version(path, metadata.pop("format_version"), FORMAT_VERSION)
    return tensors, metadata


def load_state(network: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Load `tensors` into `network`, ignoring extra ones. Errors name `path` as their source."""
    for name, expected in network.state_dict().items():
        if name not in tensors:
            raise StoredFileError(f"{path} does not match the network: it lacks {name}.")
        if tensors[name].shape != expected.shape:
            raise StoredFileError(
                f"{path} does not match the network: {name} has shape "
                f"{tuple(tensors[name].shape)}, but the settings require {tuple(expected.shape)}."
            )
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
