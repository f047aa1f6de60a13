"""Run a predictor in parallel over a stream of chunks, and checkpoint each chunk so that a run can resume."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ccsbench.inference.name_resolver import NameResolver
from ccsbench.inference.predictor import Predictor
from ccsbench.io.column_detection import StructureTable
from ccsbench.utils.checkpoints import RUN_KEY_LENGTH, compute_run_key
from ccsbench.utils.directories import create_staging_directory
from ccsbench.utils.files import is_standard_stream, resolve_output_path, write_file_atomically
from ccsbench.utils.parallel import MIN_PARALLEL_TASKS, iter_parallel
from ccsbench.utils.progress import track_progress

logger = logging.getLogger(__name__)

CHUNKS_PER_WORKER = 16  # bounds the read-ahead, so that memory does not grow with the input


def use_scheduler(scheduler: str | None) -> AbstractContextManager[None]:
    """Return a context that runs parallel work on the Dask `scheduler`, or locally if it is None."""
    if scheduler is None:
        return nullcontext()

    # Imported late: a small local job starts sooner without joblib.
    from ccsbench.utils.dask_backend import use_dask_cluster

    return use_dask_cluster(scheduler)


def open_work_directory(output_path: Path) -> AbstractContextManager[Path]:
    """Lock a directory for temporary files and checkpoints. After a failure, only the checkpoints remain."""
    if is_standard_stream(output_path):
        return create_staging_directory(output_path, Path(tempfile.mkdtemp()))
    resolved_path = resolve_output_path(output_path)
    return create_staging_directory(
        output_path,
        resolved_path.with_name(f".{resolved_path.name}.unfinished"),
        keep_pattern="[0-9a-f]" * RUN_KEY_LENGTH + ".parquet",
    )


def iter_chunk_batches(
    chunks: Iterable[StructureTable], workers: int | None
) -> Iterator[tuple[list[StructureTable], int | None]]:
    """Yield bounded batches of chunks, each with the number of workers to run it on."""
    chunks = iter(chunks)
    batch = list(islice(chunks, MIN_PARALLEL_TASKS))
    if len(batch) < MIN_PARALLEL_TASKS:
        yield batch, 1
        return

    from joblib import effective_n_jobs

    while batch := batch + list(
        islice(chunks, max(CHUNKS_PER_WORKER * effective_n_jobs(workers or -1) - len(batch), 0))
    ):
        yield batch, workers
        batch = []


def predict_chunks(
    chunks: Iterable[StructureTable],
    predictor: Predictor,
    name_resolver: NameResolver,
    workers: int | None = None,
    checkpoint_directory: Path | None = None,
) -> Iterator[tuple[StructureTable, pd.DataFrame]]:
    """Yield each chunk with its predicted ions, in order, reusing the results in `checkpoint_directory`."""
    has_resumed = False
    row_count = sum(len(table.frame) for table in chunks) if isinstance(chunks, Sequence) else None
    with track_progress("Predicting rows", row_count) as advance:
        for batch, worker_count in iter_chunk_batches(chunks, workers):
            batch_requests = [
                name_resolver.resolve_names(table.build_requests(not predictor.adducts)) for table in batch
            ]
            checkpoint_paths = [
                checkpoint_directory and checkpoint_directory / _compute_checkpoint_name(predictor, requests)
                for requests in batch_requests
            ]
            stored_results = list(map(_read_checkpoint, checkpoint_paths))
            pending_requests = [
                requests
                for requests, stored in zip(batch_requests, stored_results, strict=True)
                if stored is None
            ]
            if len(pending_requests) < len(batch) and not has_resumed:
                has_resumed = True
                logger.info("Resuming an earlier run.")
            results = iter_parallel(predictor, pending_requests, worker_count if pending_requests else 1)
            for table, requests, checkpoint_path, stored in zip(
                batch, batch_requests, checkpoint_paths, stored_results, strict=True
            ):
                ions = next(results) if stored is None else stored
                if checkpoint_path and stored is None and len(batch) > 1:
                    with write_file_atomically(checkpoint_path) as temporary_path:
                        ions.to_parquet(temporary_path)
                yield table, ions.assign(name=requests["name"].loc[ions.index].array)
                advance(len(requests))
            next(results, None)  # lets joblib finish its call


def _read_checkpoint(path: Path | None) -> pd.DataFrame | None:
    """Return a stored result, or None if it is absent or unreadable, as after a power failure."""
    if not (path and path.exists()):
        return None
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError, pa.ArrowException):
        logger.warning(f"The checkpoint {path} is damaged, so its rows are predicted again.")
        return None


def _compute_checkpoint_name(predictor: Predictor, requests: pd.DataFrame) -> str:
    """Hash every input of a chunk's result, so that a changed row, option or model invalidates it."""
    return f"{compute_run_key(version('ccsbench'), predictor, requests)}.parquet"
