"""Ragged arrays: per-molecule arrays of different lengths, stored concatenated."""

from collections.abc import Mapping, Sequence

import numpy as np

_ENDS_SUFFIX = "_ends"


def join_ragged(items: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return each named array concatenated over `items`, with its end offsets as `NAME_ends`."""
    joined = {}
    for name in items[0]:
        joined[name] = np.concatenate([item[name] for item in items])
        joined[name + _ENDS_SUFFIX] = np.cumsum([len(item[name]) for item in items])
    return joined


def split_ragged(joined: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
    """Return the per-item arrays called `name` from the output of `join_ragged`."""
    return np.split(joined[name], joined[name + _ENDS_SUFFIX][:-1])
