"""Parallel conformer generation, with an on-disk cache keyed by SMILES and settings."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from ccsbench.chem.conformers import (
    MAX_CONFORMERS,
    TIMED_OUT,
    Conformers,
    ConformerSettings,
    embed_conformers,
)
from ccsbench.errors import InvalidArgumentError
from ccsbench.utils.cache import open_cache
from ccsbench.utils.parallel import choose_worker_count, iter_parallel
from ccsbench.utils.progress import track_progress

FORMAT_VERSION = 2
_CONFORMERS_PER_TASK = 10
_TEXT_FIELDS = ("route", "force_field")


def get_or_generate_conformers(
    smiles: Iterable[str], settings: ConformerSettings | None = None, workers: int | None = None
) -> dict[str, Conformers]:
    """Return the conformers of each distinct standardized SMILES, in input order.

    Where embedding failed, the `Conformers` is empty and its `route` gives the reason.
    """
    settings = settings or ConformerSettings()
    if not 1 <= settings.count <= MAX_CONFORMERS:
        raise InvalidArgumentError.from_value("count", settings.count, f"1 to {MAX_CONFORMERS} conformers")
    unique_smiles = list(dict.fromkeys(smiles))
    with open_cache("conformers", "-".join(map(str, [f"v{FORMAT_VERSION}", *astuple(settings)]))) as cache:
        conformers_by_smiles = {
            text: _deserialize_conformers(payload) for text, payload in cache.read(unique_smiles).items()
        }
        for batch in _iter_embedded_batches(
            [text for text in unique_smiles if text not in conformers_by_smiles], settings, workers
        ):
            conformers_by_smiles |= batch
            # Timeouts are not cached: a retry under less load may succeed.
            cache.write(
                {
                    text: _serialize_conformers(conformers)
                    for text, conformers in batch.items()
                    if conformers.route != TIMED_OUT
                }
            )
    return {text: conformers_by_smiles[text] for text in unique_smiles}


def _iter_embedded_batches(
    smiles: list[str], settings: ConformerSettings, workers: int | None
) -> Iterator[dict[str, Conformers]]:
    task_size = max(1, _CONFORMERS_PER_TASK // settings.count)
    tasks = [smiles[start : start + task_size] for start in range(0, len(smiles), task_size)]
    workers = choose_worker_count(len(tasks), workers)
    with track_progress("Conformers", len(smiles)) as advance:
        for batch in iter_parallel(
            lambda task: {text: embed_conformers(text, settings) for text in task}, tasks, workers
        ):
            yield batch
            advance(len(batch))


def _serialize_conformers(conformers: Conformers) -> bytes:
    encoded_fields = {
        name: np.frombuffer(getattr(conformers, name).encode(), np.uint8) for name in _TEXT_FIELDS
    }
    return save(vars(conformers) | encoded_fields)


def _deserialize_conformers(payload: bytes) -> Conformers:
    arrays: dict[str, Any] = load(payload)
    return Conformers(**arrays | {name: arrays[name].tobytes().decode() for name in _TEXT_FIELDS})
