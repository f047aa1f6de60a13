"""A joblib backend that runs the tasks of `ccsbench.utils.parallel` on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import ParallelBackendBase, parallel_config

from ccsbench.errors import CCSBenchError, InvalidArgumentError, require_optional_dependency

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10


@contextmanager
def use_dask_cluster(scheduler: str | None) -> Iterator[None]:
    """Run the block's parallel tasks on the Dask cluster at the address `scheduler`, or locally if None."""
    if scheduler is None:
        yield
        return
    with require_optional_dependency("cluster", "A Dask cluster"):
        from distributed import Client, KilledWorker
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidArgumentError(
            f"Cannot reach the Dask scheduler `scheduler={scheduler!r}`: {error}"
        ) from None
    with client, parallel_config(backend=_RecoverableBackend(client)):
        if not client.nthreads():
            logger.info(f"Waiting for a worker to join {scheduler}.")
        try:
            yield
        except KilledWorker:
            raise CCSBenchError(
                "Several Dask workers died on one task; see their logs, then rerun."
            ) from None


class _RecoverableBackend(ParallelBackendBase):
    """A joblib backend whose tasks survive the loss of a worker.

    joblib's own Dask backend scatters arguments to workers, so they are lost when a worker dies.
    Here they stay inside the task, which the scheduler can reassign.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__()
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self.client.nthreads().values()))  # with 1, joblib would run the tasks locally

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        return future.result()
