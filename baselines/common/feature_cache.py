"""A persistent cache of per-molecule feature arrays, which are computed in parallel."""

import json
from collections.abc import Callable, Iterable
from importlib.metadata import version

import numpy as np
from safetensors.numpy import load, save

from ccsbench.utils.cache import open_cache
from ccsbench.utils.parallel import map_parallel

FORMAT_VERSION = 2  # increment it when any cached function changes its output
Arrays = dict[str, np.ndarray]
_COMMIT_BATCH_SIZE = 20_000


def get_or_compute_features(
    featurise: Callable[..., Arrays], *columns: Iterable[str], write_cache: bool = True
) -> list[Arrays]:
    """Return `featurise(*row)` for each row of `columns`, storing new results only if `write_cache`.

    The cache is keyed by the name of `featurise`, the RDKit version and the row.
    """
    keys = [json.dumps(row) for row in zip(*columns, strict=True)]
    with open_cache("features", f"{featurise.__name__}-v{FORMAT_VERSION}-rdkit{version('rdkit')}") as cache:
        features_by_key = {key: load(stored) for key, stored in cache.read(set(keys)).items()}
        missing_keys = [key for key in dict.fromkeys(keys) if key not in features_by_key]
        for start in range(0, len(missing_keys), _COMMIT_BATCH_SIZE):
            batch = missing_keys[start : start + _COMMIT_BATCH_SIZE]
            results = map_parallel(lambda key: featurise(*json.loads(key)), batch, "Featurising")
            features_by_key.update(zip(batch, results, strict=True))
            cache.write({key: save(features_by_key[key]) for key in batch if write_cache})
    return [features_by_key[key] for key in keys]
