"""The main loop of a worker process, which calls the functions that the server sends it."""

import logging
import multiprocessing
import os
import shutil
import signal
import tempfile
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from ccsbench.errors import CCSBenchError
from ccsbench.utils.progress import set_progress_listener

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

logger = logging.getLogger("web worker")  # outside `ccsbench`, whose messages go to the page


class Outcome(NamedTuple):
    """A function's return value, or else its error message."""

    result: Any = None
    error: str = ""


def run_worker(connection: "Connection", temporary_directory: str) -> None:
    """Call each received function, and send its messages, its progress and its `Outcome`.

    When the server exits, for any reason, the worker deletes `temporary_directory` and exits too.
    """
    # A terminal signals the whole process group, which would end this process before it deleted the uploads.
    for signal_number in signal.Signals:
        if signal_number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(signal_number, signal.SIG_IGN)
    # After a cancellation, joblib's resource tracker would print a warning about each resource that it frees.
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"
    tempfile.tempdir = temporary_directory
    cleanup_thread = Thread(target=_exit_with_server, args=(temporary_directory,))
    cleanup_thread.start()
    set_progress_listener(connection.send)
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_call_function(connection.recv()))
    cleanup_thread.join()


def _call_function(function: Callable[[], Any]) -> Outcome:
    try:
        return Outcome(function())
    except (CCSBenchError, OSError) as error:
        return Outcome(error=str(error))
    except Exception:
        logger.exception("A job failed")
        return Outcome(error="Internal error. The server's terminal shows the traceback.")


def _exit_with_server(temporary_directory: str) -> None:
    server_process = multiprocessing.parent_process()
    assert server_process is not None
    server_process.join()
    shutil.rmtree(temporary_directory, ignore_errors=True)
    os._exit(1)
