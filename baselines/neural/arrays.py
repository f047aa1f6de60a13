"""Compressed `.npz` files of NumPy arrays with JSON metadata, read without pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ccsbench.errors import StoredFileError
from ccsbench.utils.files import PathLike, check_format_version, write_file_atomically

FORMAT_VERSION = 1
_METADATA_KEY = "ccsbench"


def write_arrays(
    path: PathLike, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
) -> None:
    """Write `arrays` and `metadata` atomically. `kind` is the name of the command that writes the file."""
    metadata_json = json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **metadata})
    with write_file_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file, allow_pickle=False, **{_METADATA_KEY: np.array(metadata_json.encode()), **arrays}
        )


def read_arrays(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and the metadata of a file that was written with the same `kind`."""
    invalid_file_error = StoredFileError(f"{path} is corrupt, or was not written by the `{kind}` command.")
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            arrays = dict(file)
        metadata = json.loads(arrays.pop(_METADATA_KEY).item())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise invalid_file_error from None
    if metadata.pop("kind") != kind:
        raise invalid_file_error
    check_format_version(path, metadata.pop("format_version"), FORMAT_VERSION)
    return arrays, metadata
