"""Dataclasses of arrays as safetensors files. The field names are the keys."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ccsbench.errors import StoredFileError

DataclassT = TypeVar("DataclassT")


def save_dataclass_arrays(path: Path, instance: Any) -> None:
    arrays = {field.name: np.ascontiguousarray(getattr(instance, field.name)) for field in fields(instance)}
    path.write_bytes(save(arrays))


def load_dataclass_arrays(path: Path, dataclass_type: type[DataclassT]) -> DataclassT:
    try:
        return dataclass_type(**load_file(path))
    except (OSError, SafetensorError, TypeError) as error:
        raise StoredFileError(f"{path} cannot be read ({error}). Train the model again.") from None
