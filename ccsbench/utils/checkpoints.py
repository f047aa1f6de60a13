"""The key that identifies a run, and the directory in which an interrupted run keeps its checkpoints."""

import hashlib
from pathlib import Path

import pandas as pd

from ccsbench.utils.files import get_cache_directory

RUN_KEY_LENGTH = 24


def compute_run_key(*inputs: object) -> str:
    """Return a hexadecimal digest of everything that determines a run's result.

    Bytes are hashed as they are, and a DataFrame by its columns, index and values. Any other input is hashed
    by its `repr`, which must be complete and the same in every process: pass an array as `tobytes()`.
    """
    key = hashlib.sha256()
    for value in inputs:
        if isinstance(value, pd.DataFrame):
            row_hashes = pd.util.hash_pandas_object(value, categorize=False).to_numpy()
            content = repr(list(value)).encode() + row_hashes.tobytes()
        else:
            content = value if isinstance(value, bytes) else repr(value).encode()
        key.update(hashlib.sha256(content).digest())
    return key.hexdigest()[:RUN_KEY_LENGTH]


def get_checkpoint_directory(name: str, *inputs: object) -> Path:
    """Return the cache directory that only a run with the same `name` and `inputs` shares, creating it."""
    return get_cache_directory(f"training/{name}-{compute_run_key(*inputs)}")
