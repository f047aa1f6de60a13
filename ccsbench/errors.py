"""The exceptions and the warning that CCSBench raises for problems that the user can correct.

A message names a parameter as a Python keyword in backticks, such as `column=NAME` or `replace=True`.
The command line prints such a keyword as its flag.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class CCSBenchError(ValueError):
    """A problem with the user's input or setup. The command line prints it and exits with status 2."""


class InvalidArgumentError(CCSBenchError):
    """An argument, a setting or a combination of them is not valid."""

    @classmethod
    def from_value(cls, parameter: str, actual: object, expected: str) -> "InvalidArgumentError":
        """Create the error that names a parameter, its value and the constraint on it."""
        return cls(f"Invalid `{parameter}={actual!r}`: expected {expected}.")


class NotFoundError(CCSBenchError):
    """A named file, edition, split, model or entry does not exist."""


class InputError(CCSBenchError):
    """A user's table or file cannot be read, or lacks what the operation needs."""


class PredictionError(InputError):
    """Predictions cannot be aligned with a test set, or cannot be scored."""


class StoredFileError(CCSBenchError):
    """A file in one of CCSBench's own formats is corrupt, or has an unsupported version."""


class OutputError(CCSBenchError):
    """An output path cannot be written, is locked, or holds data that would be lost."""


class DownloadError(CCSBenchError):
    """A remote file or service is unavailable, or its response is not valid."""


class MissingDependencyError(CCSBenchError):
    """An optional library is not installed."""


class ModelError(CCSBenchError):
    """A model cannot be trained on the given data, or violates the `Model` contract."""


class SubmissionError(CCSBenchError):
    """A leaderboard entry violates the submission rules."""


class CCSBenchWarning(UserWarning):
    """A call succeeded, but the caller should change it."""


def format_truncated_list(items: Iterable[object], limit: int = 5) -> str:
    """Join the first `limit` items for a message, followed by the count of the others."""
    texts = [str(item) for item in items]
    suffix = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + suffix


@contextmanager
def require_optional_dependency(extra: str | None, feature: str) -> Iterator[None]:
    """Convert a failed import in the block into a `MissingDependencyError` for `feature`.

    The message lists the requirements of `extra`, so that its pip command works with or without a clone.
    If `extra` is None, it is the one that declares the missing package. Without any, the error propagates.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        package_prefix = f"{error.name}>=".replace("_", "-")
        for name, requirements in _read_extras().items():
            if name == extra or (not extra and any(item.startswith(package_prefix) for item in requirements)):
                packages = " ".join(f'"{requirement}"' for requirement in requirements)
                raise MissingDependencyError(
                    f"{feature} needs {error.name}, which comes with the extra `{name}`. "
                    f"Run: pip install {packages}"
                ) from None
        raise


def _read_extras() -> dict[str, list[str]]:
    """Return the requirements of each extra of the installed distribution."""
    from importlib.metadata import requires

    requirements_by_extra: dict[str, list[str]] = {}
    for line in requires("ccsbench") or ():
        if match := re.fullmatch(r'(.*?) *;.*extra == "(.*)"', line):
            requirements_by_extra.setdefault(match[2], []).append(match[1])
    return requirements_by_extra
