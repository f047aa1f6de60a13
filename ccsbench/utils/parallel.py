"""Parallel maps over local processes or a Dask cluster."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from ccsbench.utils.progress import track_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_PARALLEL_TASKS = 3  # with fewer, starting workers costs more than it saves


def choose_worker_count(task_count: int, workers: int | None) -> int | None:
    """Return `workers`, or 1 if `task_count` tasks are too few to start worker processes for."""
    return workers if task_count >= MIN_PARALLEL_TASKS else 1


def map_parallel(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    workers: int | None = None,
    chunk_size: int = 400,
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed in parallel and with progress.

    Choose `chunk_size` so that a chunk takes about 0.2 s.
    """
    return map_batches_parallel(
        lambda chunk: list(map(function, chunk)), items, description, workers, chunk_size
    )


def map_batches_parallel(
    function: Callable[[Sequence[Item]], list[Result]],
    items: Sequence[Item],
    description: str,
    workers: int | None,
    chunk_size: int,
) -> list[Result]:
    """Return one result per item, like `map_parallel`, from a function that maps a whole chunk."""
    chunks = [items[start : start + chunk_size] for start in range(0, len(items), chunk_size)]
    results: list[Result] = []
    with track_progress(description, len(items)) as advance:
        for chunk_results in iter_parallel(function, chunks, choose_worker_count(len(chunks), workers)):
            results += chunk_results
            advance(len(chunk_results))
    return results


def iter_parallel(
    function: Callable[[Item], Result], tasks: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order. Inside `use_dask_cluster`, run on that cluster."""
    if workers == 1:
        return map(function, tasks)

    from joblib import Parallel, delayed

    executor = Parallel(
        n_jobs=workers or -1,
        return_as="generator",
        batch_size=1,
        initializer=exit_with_parent,
        initargs=(os.getpid(),),
    )
    return executor(delayed(function)(task) for task in tasks)


def exit_with_parent(parent_pid: int) -> None:
    """Terminate this worker when its parent process exits, so that a killed command leaves no orphans."""

    def watch_parent() -> None:
        if sys.platform == "win32":  # where `getppid` still returns the id of a parent that has exited
            import psutil

            with suppress(psutil.NoSuchProcess):
                psutil.Process(parent_pid).wait()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent_pid:
        threading.Thread(target=watch_parent, daemon=True).start()
