"""Cache directories, standard streams, atomic file writes, locks and JSON files."""

import atexit
import hashlib
import json
import os
import shutil
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from ccsbench.errors import OutputError, StoredFileError

PathLike = str | os.PathLike[str]
_STDOUT_DESCRIPTOR = 1


def get_cache_directory(name: str) -> Path:
    """Return the subdirectory `name` of `CCSBENCH_CACHE_DIR` or of the user's cache, creating it."""
    root = os.environ.get("CCSBENCH_CACHE_DIR")
    if not root:
        from platformdirs import user_cache_dir

        root = user_cache_dir("ccsbench")
    directory = Path(root) / name
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def is_standard_stream(path: object) -> bool:
    """Return whether `path` is `-`, which denotes standard input or output."""
    return isinstance(path, str | os.PathLike) and os.fspath(path) == "-"


def is_input_file(path: Path) -> bool:
    """Return whether `path` is a regular file or standard input."""
    return is_standard_stream(path) or path.is_file()


def open_input(path: Path) -> BinaryIO:
    """Open a file, or a seekable copy of standard input, for reading bytes."""
    return (_copy_standard_input() if is_standard_stream(path) else path).open("rb")


@cache
def _copy_standard_input() -> Path:
    """Return the path of a temporary copy of standard input, because readers make several passes."""
    # Windows cannot reopen a `NamedTemporaryFile` that is deleted on close.
    directory = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    with (path := Path(directory, "input")).open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path


def require_writable(path: Path) -> None:
    """Raise `OutputError` if `path` exists and is read-only."""
    # The mode is checked explicitly: a rename replaces a read-only file, and root may write anything.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise OutputError(f"{path} is read-only and was not modified. Choose another name.")


def resolve_output_path(path: PathLike) -> Path:
    """Return the writable file that a write to `path` replaces: for a symbolic link, its target."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise OutputError(f"{path} is not a regular file; give a file name.")
    require_writable(path)
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def commit_temporary_file(temporary_path: Path, path: PathLike) -> None:
    """Rename a complete temporary file to `path`, keeping the permissions of the file that it replaces.

    If `path` is `-`, copy the file to standard output instead.
    """
    if is_standard_stream(path):
        with temporary_path.open("rb") as source, open(_STDOUT_DESCRIPTOR, "wb", closefd=False) as output:
            shutil.copyfileobj(source, output)
        return
    if (target := resolve_output_path(path)).exists():
        shutil.copymode(target, temporary_path)
    temporary_path.replace(target)


@contextmanager
def acquire_write_lock(path: Path, lock_file: Path) -> Iterator[None]:
    """Hold `lock_file` inside the block, or raise `OutputError` if another process is writing `path`."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise OutputError(f"Another process is writing {path}; wait for it to finish.") from None
    with lock, _add_filename_to_errors(path):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot delete an open file
                lock_file.unlink()


@contextmanager
def write_file_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    path = Path(path)
    target = Path(tempfile.gettempdir(), "output") if is_standard_stream(path) else resolve_output_path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".partial-{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        with _add_filename_to_errors(path):
            temporary_path.touch(0o600 if is_standard_stream(path) or target.exists() else 0o666)
            yield temporary_path
        commit_temporary_file(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def _add_filename_to_errors(path: Path) -> Iterator[None]:
    """Add `path` to an `OSError` that names no file, such as the one for a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def compute_file_digest(path: Path) -> str:
    """Return the hexadecimal SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_text(path: PathLike, text: str) -> None:
    """Write `text` atomically, as UTF-8 with LF line endings."""
    with write_file_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: PathLike, value: Any) -> None:
    """Write `value` atomically, as strict JSON without NaN or infinity."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: PathLike) -> Any:
    """Return the value in a JSON file, or raise `StoredFileError` if it cannot be parsed."""
    try:
        return json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise StoredFileError(f"{path} is damaged: {error}") from None


def has_format_marker(path: Path, format_name: str) -> bool:
    """Return whether `path` holds a JSON object whose `format` is `format_name`."""
    try:
        stored = read_json(path)
    except (OSError, StoredFileError):
        return False
    return isinstance(stored, dict) and stored.get("format") == format_name


def check_format_version(path: PathLike, actual: object, supported: int) -> None:
    """Raise `StoredFileError` if the format version of the file at `path` is not `supported`."""
    if actual != supported:
        raise StoredFileError(
            f"{path} has format version {actual}, but this release reads version {supported}. "
            "Upgrade ccsbench."
        )
