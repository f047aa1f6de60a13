"""Atomic replacement of output directories, preserving the files that the user added to them."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ccsbench.errors import OutputError
from ccsbench.utils.files import (
    PathLike,
    acquire_write_lock,
    is_standard_stream,
    read_json,
    require_writable,
    write_json,
)

FILE_LIST_FILENAME = ".ccsbench-files"


@contextmanager
def write_directory_atomically(
    path: PathLike, description: str, is_replaceable: Callable[[Path], bool], *, write_file_list: bool = True
) -> Iterator[Path]:
    """Yield an empty staging directory that replaces `path` only if the block succeeds.

    Args:
        path: The output directory. It must be missing, empty or accepted by `is_replaceable`.
        description: The content, such as "an edition", for error messages.
        is_replaceable: Returns whether an existing directory holds content of this type.
        write_file_list: Record the written files, so that the next replacement deletes only those.

    Raises:
        OutputError: `path` is read-only or locked, contains the working directory, or holds other content.
    """
    require_directory_path(path)
    path = Path(path).resolve()
    require_writable(path)
    if Path.cwd().is_relative_to(path):
        raise OutputError(
            f"Writing {description} would replace {path}, which you are in. Choose a subdirectory."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    staging_directory = _get_hidden_sibling(path, "partial")
    backup_directory = _get_hidden_sibling(path, "previous")
    with acquire_write_lock(path, _get_hidden_sibling(path, "lock")):
        restore_interrupted_swap(path)
        if path.exists() and (path.is_file() or (any(path.iterdir()) and not is_replaceable(path))):
            raise OutputError(
                f"{path} exists and is not {description}, so it was not modified. Choose another directory."
            )
        _remove_directories(staging_directory, backup_directory)
        staging_directory.mkdir()
        if path.exists():
            shutil.copymode(path, staging_directory)
        try:
            yield staging_directory
            if write_file_list:
                write_json(staging_directory / FILE_LIST_FILENAME, _list_relative_paths(staging_directory))
            if path.exists():
                _copy_user_files(path, staging_directory)
                path.rename(backup_directory)
            staging_directory.rename(path)
        finally:
            restore_interrupted_swap(path)
            _remove_directories(staging_directory, backup_directory)


@contextmanager
def create_staging_directory(
    path: Path, staging_directory: Path, keep_pattern: str | None = None
) -> Iterator[Path]:
    """Yield `staging_directory`, locked and private, for the temporary files of the output `path`.

    It is deleted afterwards. After a failure, files that match the glob `keep_pattern` are retained.
    """
    staging_directory.mkdir(0o700, parents=True, exist_ok=True)
    retained_paths: set[Path] = set()
    with acquire_write_lock(path, _get_hidden_sibling(staging_directory, "lock")):
        try:
            yield staging_directory
        except BaseException:
            if keep_pattern:
                retained_paths = set(staging_directory.glob(keep_pattern))
            raise
        finally:
            if retained_paths:
                for temporary_path in set(staging_directory.glob("*")) - retained_paths:
                    temporary_path.unlink()
            else:
                _remove_directories(staging_directory)


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """Lock an output directory for several writes, or raise `OutputError` if it is already locked."""
    if path.is_file():
        raise OutputError(f"{path} is a file; expected a directory.")
    require_writable(path)
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        with acquire_write_lock(path, path / ".ccsbench-lock"):
            yield
    finally:
        if is_new and not any(path.iterdir()):
            path.rmdir()


def require_directory_path(path: PathLike) -> None:
    """Raise `OutputError` if `path` denotes standard output."""
    if is_standard_stream(path):
        raise OutputError("A directory cannot be written to standard output; give a path instead of `-`.")


def restore_interrupted_swap(path: Path) -> None:
    """Restore the backup of a directory whose replacement was killed between its two renames."""
    backup_directory = _get_hidden_sibling(path, "previous")
    if backup_directory.exists() and not path.exists():
        backup_directory.rename(path)


def read_file_list(directory: Path) -> list[str]:
    """Return the relative paths that CCSBench wrote into `directory`, or [] if it has no file list."""
    path = directory / FILE_LIST_FILENAME
    return read_json(path) if path.is_file() else []


def _copy_user_files(source: Path, destination: Path) -> None:
    user_files = set(_list_relative_paths(source)) - set(read_file_list(source))
    for name in user_files - set(_list_relative_paths(destination)):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, destination / name, follow_symlinks=False)


def _list_relative_paths(directory: Path) -> list[str]:
    files = (path for path in directory.rglob("*") if path.is_symlink() or path.is_file())
    return sorted(path.relative_to(directory).as_posix() for path in files)


def _remove_directories(*directories: Path) -> None:
    for directory in directories:
        shutil.rmtree(directory, ignore_errors=True)


def _get_hidden_sibling(path: Path, suffix: str) -> Path:
    return path.parent / f".{path.name.removeprefix('.')}.{suffix}"
