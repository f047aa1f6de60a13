"""Wall time and peak memory of a command and all its workers."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil

CCSBENCH = (sys.executable, "-m", "ccsbench")


class ResourceUsage(NamedTuple):
    seconds: float
    megabytes: float


def measure_command(*command: object, env: Mapping[str, str] | None = None) -> ResourceUsage:
    start_time, peak_bytes = time.perf_counter(), 0
    arguments = [str(part) for part in command]
    with psutil.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, **(env or {})}
    ) as process:
        while True:
            with suppress(psutil.Error):
                peak_bytes = max(
                    peak_bytes,
                    sum(member.memory_info().rss for member in (process, *process.children(recursive=True))),
                )
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.05):
                    raise SystemExit(f"Command failed: {' '.join(arguments)}")
                return ResourceUsage(time.perf_counter() - start_time, peak_bytes / 1e6)


def use_local_data() -> None:
    """Set absolute data paths, so that commands find them from any directory and with an empty cache."""
    from ccsbench.data.edition.reader import get_data_directory
    from ccsbench.data.sources.catalogue import fetch_raw_files, load_source_catalogue

    os.environ["CCSBENCH_DATA_DIR"] = str(get_data_directory().resolve())
    os.environ["CCSBENCH_RAW_DIR"] = str(fetch_raw_files(load_source_catalogue()).resolve())
