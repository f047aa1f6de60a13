"""Log messages and progress bars. They go to standard error, which keeps standard output for results."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

logger = logging.getLogger(__name__)

LOG_INTERVAL_SECONDS = 15


class LogMessage(NamedTuple):
    """A formatted log record, for a listener."""

    text: str
    is_warning: bool


class ProgressUpdate(NamedTuple):
    """The number of completed steps of an operation. `total` is None if it is unknown."""

    description: str
    completed: int
    total: int | None

    def __str__(self) -> str:
        return f"{self.description}: {self.completed:,}" + (f" of {self.total:,}" if self.total else "")


ProgressListener = Callable[[LogMessage | ProgressUpdate], None]

_is_silenced = ContextVar("is_silenced", default=False)
_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)
_formatter: ContextVar[Callable[[str], str]] = ContextVar("formatter", default=str)


@contextmanager
def quiet() -> Iterator[None]:
    """Suppress progress and log messages inside the block. Errors are still raised.

    Setting the environment variable `CCSBENCH_QUIET` does the same for the whole process.

    Example:
        >>> with ccsbench.quiet():
        ...     rows = ccsbench.predict("CCO")
    """
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def set_progress_listener(listener: ProgressListener) -> None:
    """Send this thread's subsequent log messages and progress updates to `listener`."""
    _listener.set(listener)


@contextmanager
def use_message_formatter(formatter: Callable[[str], str]) -> Iterator[None]:
    """Pass this thread's log messages through `formatter` inside the block."""
    token = _formatter.set(formatter)
    try:
        yield
    finally:
        _formatter.reset(token)


def _is_quiet() -> bool:
    return _is_silenced.get() or bool(os.environ.get("CCSBENCH_QUIET"))


class _MessageHandler(logging.Handler):
    """Send log records to this thread's listener, or else to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        message = _formatter.get()(self.format(record))
        if listener := _listener.get():
            listener(LogMessage(message, record.levelno >= logging.WARNING))
        elif not _is_quiet():
            print(message, file=sys.stderr, flush=True)


def configure_logging() -> None:
    """Show the messages of `ccsbench` and `ccsbench_baselines` on standard error, from level INFO."""
    for name in ("ccsbench", "ccsbench_baselines"):
        package_logger = logging.getLogger(name)
        package_logger.addHandler(_MessageHandler())
        package_logger.setLevel(logging.INFO)
        package_logger.propagate = False  # a root handler would print each message twice


@contextmanager
def track_progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield `advance(steps)`, which updates a bar on a terminal, or else logs a line periodically."""
    if _listener.get() or _is_quiet() or not sys.stderr.isatty():
        yield _create_progress_logger(description, total)
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)


def _create_progress_logger(description: str, total: int | None) -> Callable[[int], None]:
    completed, last_log_time = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal completed, last_log_time
        completed += steps
        update = ProgressUpdate(description, completed, total)
        if listener := _listener.get():
            listener(update)
        elif time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
            logger.info(str(update))
            last_log_time = time.monotonic()

    advance(0)
    return advance
