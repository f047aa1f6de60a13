"""Measure what a call uses, to find state that it reads from files and whether calls can run concurrently."""

import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import psutil
from joblib import cpu_count

Result = TypeVar("Result")

_GPU_DEVICE_PREFIXES = ("/dev/nvidia", "/dev/kfd", "/dev/dxg", "/dev/dri")
_CACHE_DIRECTORY_NAMES = {"__pycache__", ".cache", "Caches"}
_FILE_CLOCK_LAG = 0.02  # seconds; a modification time is that of the last kernel tick
_MAX_LOG_BYTES = 2**16  # a call that writes more is assumed to save a model or a cache
_MIN_MAIN_THREAD_FRACTION = 0.7  # of the CPU time, in a call that counts as single-threaded


@dataclass(frozen=True)
class ResourceUsage:
    """The resources that one call used."""

    inherited_files: list[str]  # read by this call, and written since the snapshot but before the call
    max_concurrency: int  # the number of such calls that can run at once


def measure_call(call: Callable[[], Result], snapshot_time: float) -> tuple[Result, ResourceUsage]:
    """Return the result of `call` and its usage. This installs a permanent hook, so use a new process."""
    modification_times: dict[str, float] = {}

    def record_read(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & (os.O_WRONLY | os.O_TRUNC):
            return
        with suppress(OSError, TypeError, ValueError):
            path = Path(os.fsdecode(arguments[0])).absolute()
            status = path.stat()
            is_data_file = stat.S_ISREG(status.st_mode) and status.st_size > 0  # files in /proc have no size
            if is_data_file and status.st_mtime > snapshot_time and path.parts[1] != "sys":
                modification_times.setdefault(str(path), status.st_mtime)

    sys.addaudithook(record_read)
    start_time, process_seconds, thread_seconds = time.time(), time.process_time(), time.thread_time()
    result = call()
    process_seconds, thread_seconds = (
        time.process_time() - process_seconds,
        time.thread_time() - thread_seconds,
    )
    data_paths = [path for path in modification_times if not _CACHE_DIRECTORY_NAMES & set(Path(path).parts)]
    # Concurrent calls that each save and load a file such as best.pt would read each other's model.
    is_independent = not data_paths and thread_seconds >= _MIN_MAIN_THREAD_FRACTION * process_seconds
    inherited_files = [path for path in data_paths if modification_times[path] < start_time - _FILE_CLOCK_LAG]
    return result, ResourceUsage(inherited_files, _compute_max_concurrency() if is_independent else 1)


def has_open_gpu() -> bool:
    """Return whether this Linux process has opened a GPU."""
    return any(
        os.path.realpath(path).startswith(_GPU_DEVICE_PREFIXES) for path in Path("/proc/self/fd").iterdir()
    )


def _compute_max_concurrency() -> int:
    """Return how many processes like this one fit on the cores and in half of the available memory."""
    if sys.platform != "linux":  # only Linux reports all of the following
        return 1
    import resource

    process = psutil.Process()
    has_used_children = process.children() or process.cpu_times().children_user > 0.1 * time.process_time()
    if has_used_children or has_open_gpu() or process.io_counters().write_chars > _MAX_LOG_BYTES:
        return 1
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max(1, min(cpu_count(), psutil.virtual_memory().available // (2 * peak_bytes)))
