"""Run jobs in worker processes, so that a job can be cancelled and never blocks a request thread."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from typing import Any

from ccsbench.utils.progress import LogMessage, ProgressUpdate
from ccsbench.web.worker import Outcome, run_worker

ABANDON_TIMEOUT_SECONDS = 20
_POLL_INTERVAL_SECONDS = 0.1
_KILL_DELAY_SECONDS = 1  # a cancelled job may end by itself, which saves restarting its worker


class Job:
    """A call of a picklable function. It is cancelled once nobody has waited for it for `abandon_timeout`."""

    def __init__(self, function: Callable[[], Any], abandon_timeout: float = ABANDON_TIMEOUT_SECONDS) -> None:
        self.function = function
        self.progress: ProgressUpdate | None = None
        self.messages: list[LogMessage] = []
        self.outcome: Outcome | None = None
        self.is_started = False
        self._abandon_timeout = abandon_timeout
        self._last_wait_time = time.monotonic()
        self._finished = threading.Event()

    def wait(self, timeout: float) -> Outcome | None:
        """Return the outcome, or None if the job has not finished within `timeout` seconds."""
        self._last_wait_time = time.monotonic()
        self._finished.wait(timeout)
        return self.outcome

    def cancel(self, message: str = "The job was cancelled.") -> None:
        """Finish the job with the error `message`, unless it has finished."""
        self.record_event(Outcome(error=message))

    def cancel_if_abandoned(self) -> None:
        if time.monotonic() - self._last_wait_time > self._abandon_timeout:
            self.cancel("The job was stopped, since no page was waiting for it.")

    def record_event(self, event: Outcome | LogMessage | ProgressUpdate) -> None:
        if isinstance(event, Outcome):
            self.outcome = self.outcome or event
            self._finished.set()
        elif isinstance(event, ProgressUpdate):
            self.progress = event
        elif event not in self.messages:
            self.messages.append(event)


class _Worker:
    """A process with a private temporary directory. Only the thread that created it may use it."""

    def __init__(self, pool_closed: threading.Event) -> None:
        context = multiprocessing.get_context("spawn")  # a process with threads cannot fork safely
        self._pool_closed = pool_closed
        self._directory = TemporaryDirectory(prefix="ccsbench-", ignore_cleanup_errors=True)
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(target=run_worker, args=(child_connection, self._directory.name))
        self._process.start()
        child_connection.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def run_job(self, job: Job) -> None:
        """Run `job`. If it is cancelled and does not end by itself, kill the process."""
        job.is_started = True
        try:
            self._connection.send(job.function)
            if self._relay_events(job):
                return
        except (EOFError, OSError):
            job.cancel("The job's process ended unexpectedly. The computer may be out of memory.")
        self.kill()

    def _relay_events(self, job: Job) -> bool:
        """Pass the process's events to `job`, and return whether the process sent its outcome."""
        last_active_time = time.monotonic()
        while not self._pool_closed.is_set() and time.monotonic() - last_active_time < _KILL_DELAY_SECONDS:
            if self._connection.poll(_POLL_INTERVAL_SECONDS):
                job.record_event(event := self._connection.recv())
                if isinstance(event, Outcome):
                    return True
            job.cancel_if_abandoned()
            if job.outcome is None:
                last_active_time = time.monotonic()
        job.cancel()
        return False

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()
        self._directory.cleanup()


class WorkerPool:
    """Up to `max_workers` processes. One starts at once, and another whenever a job finds none idle."""

    def __init__(self, max_workers: int, initializer: Callable[[], Any]) -> None:
        """Start the pool. Each process calls `initializer` before its first job, and ignores its errors."""
        self._initializer = initializer
        self._closed = threading.Event()
        self._workers_by_thread: dict[int, _Worker] = {}
        self._executor = ThreadPoolExecutor(max_workers, initializer=self._start_worker_if_needed)
        self._executor.submit(self._start_worker_if_needed)

    def submit(self, job: Job) -> None:
        self._executor.submit(self._run_job, job)

    def close(self) -> None:
        """Kill the processes, and delete their temporary directories."""
        self._closed.set()
        self._executor.shutdown(cancel_futures=True)
        for worker in self._workers_by_thread.values():
            worker.kill()

    def _run_job(self, job: Job) -> None:
        job.cancel_if_abandoned()
        if job.outcome is None:
            self._start_worker_if_needed()
            self._workers_by_thread[threading.get_ident()].run_job(job)
            self._start_worker_if_needed()

    def _start_worker_if_needed(self) -> None:
        """Give the calling thread an initialized process, unless it has a live one."""
        worker = self._workers_by_thread.get(threading.get_ident())
        if worker is None or not (worker.is_alive() or self._closed.is_set()):
            worker = self._workers_by_thread[threading.get_ident()] = _Worker(self._closed)
            worker.run_job(Job(self._initializer, abandon_timeout=float("inf")))
