"""Run each call of a function in a new process.

A fork of the caller would fail once it has used CUDA, and hang once it has used OpenMP. A new interpreter for
each call would spend seconds on imports. So each call is forked from a template: a new interpreter that only
imports libraries, and never runs the user's code.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import cloudpickle
import psutil
from joblib.externals import loky

from ccsbench.errors import ModelError, format_truncated_list
from ccsbench.training.isolation.resources import ResourceUsage, has_open_gpu, measure_call
from ccsbench.training.isolation.snapshot import FunctionSnapshot
from ccsbench.training.isolation.user_modules import is_user_module
from ccsbench.utils.parallel import exit_with_parent

logger = logging.getLogger(__name__)

Key = TypeVar("Key")
Function = Callable[..., Any]
_EXIT_TIMEOUT_SECONDS = 5
# In the template: by key, the process of each running call and the two ends of its pipe.
_running_calls: dict[object, tuple[Any, Connection, Connection]] = {}


@dataclass(frozen=True)
class _Libraries:
    """The installed modules that the calls need, and the environment in which to import them."""

    names: list[str]
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def import_all(self) -> None:
        original_environment = dict(os.environ)
        os.environ.update(self.environment)  # a function may set KERAS_BACKEND, and then import Keras
        for name in self.names:
            if name not in sys.modules:
                with suppress(Exception):  # the call repeats the import if it needs it
                    import_module(name)
        os.environ.clear()
        os.environ.update(original_environment)


@dataclass(frozen=True)
class _Outcome:
    result: Any
    usage: ResourceUsage
    libraries: _Libraries


def iter_isolated_calls(
    snapshot: FunctionSnapshot, calls: Mapping[Key, Callable[[Function], Any]], workers: int | None = None
) -> Generator[tuple[Key, Any], None, None]:
    """Pass a new copy of the function to each of `calls`, and yield its key and result when it finishes.

    Args:
        snapshot: The function's state, from which every call starts.
        calls: Picklable functions that take the restored function. They start in order.
        workers: The number of concurrent calls. Default: one until a call has finished, and then as many
            as its use of cores, memory, files and GPUs allows.

    Raises:
        ModelError: The function cannot be restored, or its process dies. Its own exceptions are re-raised.
    """
    pending_calls, start_time = deque(calls.items()), time.time()
    libraries = _Libraries([name for name in snapshot.referenced_modules if name not in snapshot.modules])
    usages: list[ResourceUsage] = []
    running_count = 0
    # Unlike `multiprocessing`, loky does not rerun the main script, which may lack a `__main__` guard.
    template = loky.ProcessPoolExecutor(1, initializer=_initialize_template, initargs=(os.getpid(),))
    try:
        while pending_calls or running_count:
            concurrency = workers or min((usage.max_concurrency for usage in usages), default=1)
            while pending_calls and running_count < concurrency:
                key, call = pending_calls.popleft()
                arguments = snapshot, cloudpickle.dumps(call), start_time
                template.submit(_start_call, key, arguments, libraries).result()
                running_count += 1
            key, content = template.submit(_wait_for_call).result()
            running_count -= 1
            if isinstance(outcome := pickle.loads(content), BaseException):
                raise outcome
            if not usages:
                libraries = outcome.libraries
            _warn_about_inherited_files(outcome.usage, usages)
            usages.append(outcome.usage)
            yield key, outcome.result
    finally:
        template.shutdown(kill_workers=True)


def _warn_about_inherited_files(usage: ResourceUsage, earlier_usages: list[ResourceUsage]) -> None:
    if usage.inherited_files and not any(earlier.inherited_files for earlier in earlier_usages):
        logger.warning(
            f"A training read {format_truncated_list(usage.inherited_files, 3)}, which an earlier training "
            "wrote. Unless that is a cache of label-free features, test labels leak and the score is invalid."
        )


def _initialize_template(caller_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller handles Ctrl-C, and kills its descendants
    exit_with_parent(caller_pid)


def _start_call(key: object, arguments: tuple[Any, ...], libraries: _Libraries) -> None:
    """Start `_run_call` in a child of the template."""
    context: Any = loky.backend.get_context("loky")
    if sys.platform == "linux":
        libraries.import_all()
        if not has_open_gpu():  # an import may have initialised the GPU, which a fork cannot use
            context = multiprocessing.get_context("fork")
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = context.Process(target=_run_call, args=(*arguments, sender, os.getpid()))
    process.start()
    _running_calls[key] = process, receiver, sender


def _wait_for_call() -> tuple[Any, bytes]:
    """Return the key of the next call to end in the template, and the pickle of its outcome or exception."""
    while True:
        wait([receiver for _, receiver, _ in _running_calls.values()], timeout=0.1)
        for key, (process, receiver, _) in _running_calls.items():
            exit_code = process.exitcode
            if receiver.poll():
                content = receiver.recv_bytes()
            elif exit_code is not None:
                message = f"The function's process died with exit code {exit_code}."
                content = pickle.dumps(ModelError(f"{message} If it ran out of memory, pass `workers=1`."))
            else:
                continue
            process.join(_EXIT_TIMEOUT_SECONDS)
            if process.is_alive():  # a thread that the function left running
                psutil.Process(process.pid).kill()
            del _running_calls[key]
            return key, content


def _run_call(
    snapshot: FunctionSnapshot, call: bytes, start_time: float, sender: Connection, template_pid: int
) -> None:
    exit_with_parent(template_pid)
    try:
        function, restored_call = snapshot.restore(), pickle.loads(call)
        result, usage = measure_call(lambda: restored_call(function), start_time)
        names = [
            name
            for name, module in list(sys.modules.items())
            if getattr(module, "__spec__", None)
            and not is_user_module(module)
            and not is_user_module(sys.modules.get(name.partition(".")[0]))
            and name not in snapshot.modules
        ]
        content = cloudpickle.dumps(_Outcome(result, usage, _Libraries(names)))
    except BaseException as error:
        content = _pickle_exception(error)
    for child in multiprocessing.active_children():  # idle pool workers would delay the exit
        child.terminate()
    sender.send_bytes(content)


def _pickle_exception(error: BaseException) -> bytes:
    """Return the pickle of `error` with its traceback as a note, or of a `ModelError` if it has none."""
    note = "In the function's process:\n" + "".join(traceback.format_exception(error))
    error.add_note(note)
    try:
        pickle.loads(content := cloudpickle.dumps(error))
    except Exception:
        return pickle.dumps(ModelError(f"The function raised an exception. {note}"))
    return content
