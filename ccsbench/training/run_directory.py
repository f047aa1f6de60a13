"""Locate the predictions in a run directory, and check that several runs are the same model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ccsbench.errors import InvalidArgumentError, NotFoundError, PredictionError, format_truncated_list
from ccsbench.models import CONFIG_FILENAME
from ccsbench.utils.files import read_json

# For each fold: CCSBench's file name, then those of GRACE, GraphCCS, chemprop and the forks.
PREDICTION_FILENAMES = {
    "test": (
        "predictions.csv",
        "test_preds_best_val.npy",
        "DGL_GCN_logits.npy",
        "test_predictions.csv",
        "test.csv",
    ),
    "validation": ("validation_predictions.csv", "val.csv"),
    "train": ("train_predictions.csv", "train_preds_best_val.npy", "train.csv"),
}
NATIVE_PREDICTION_FILENAMES = {fold: filenames[0] for fold, filenames in PREDICTION_FILENAMES.items()}
MAX_SETTINGS_LENGTH = 1000
# These settings control the execution of a run, and do not define the model.
_RUNTIME_SETTING_PATTERN = re.compile(
    r"\b(device|precision|cuda_graphs|compile|kernels|checkpoint_seconds)=[^,]*"
)


@dataclass(frozen=True)
class RunSignature:
    """The fields that identify a training run. A field that is None is unknown, and matches any value."""

    model: str | None = None
    settings: str | None = None
    data: tuple[object, ...] | None = None  # edition digest, split and training record count
    seed: int | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "RunSignature":
        data = tuple(map(config["training"].get, ("digest", "split", "records")))
        return cls(config["model"], format_settings(config["settings"]), data, config["seed"])

    @classmethod
    def from_directory(cls, run_directory: Path) -> "RunSignature":
        return cls.from_config(read_json(run_directory / CONFIG_FILENAME))

    def list_differences(self, other: "RunSignature") -> list[str]:
        """Return the names of the fields that both signatures have, with different values."""
        other_fields = other._get_comparable_fields()
        return [
            name
            for name, value in self._get_comparable_fields().items()
            if None not in (value, other_fields[name]) and value != other_fields[name]
        ]

    def _get_comparable_fields(self) -> dict[str, object]:
        return vars(self) | {"settings": self.settings and _RUNTIME_SETTING_PATTERN.sub("", self.settings)}


def require_same_model(
    signatures: Mapping[str, RunSignature], ignored_fields: tuple[str, ...], hint: str
) -> None:
    """Raise `InvalidArgumentError` if any two signatures differ in a field outside `ignored_fields`.

    The message names the two runs by their keys in `signatures`, and ends with `hint`.
    """
    items = list(signatures.items())
    for index, (name, signature) in enumerate(items):
        for other_name, other in items[:index]:
            if fields := [
                field for field in signature.list_differences(other) if field not in ignored_fields
            ]:
                raise InvalidArgumentError(
                    f"{other_name} and {name} differ in {' and '.join(fields)}, "
                    f"so they are not the same model. {hint}"
                )


def find_run_files(run_directory: Path, fold: str) -> list[Path]:
    """Return the prediction file of `fold` in each `seed_N` subdirectory, or else in `run_directory`.

    The list is empty if there is none.

    Raises:
        NotFoundError: Only some of the seeds have one.
        PredictionError: Both the seeds and `run_directory` have one.
    """
    seed_directories = sorted(
        (path for path in run_directory.glob("seed_*") if path.is_dir()),
        key=lambda path: (len(path.name), path.name),
    )
    paths = {
        directory: _find_prediction_file(directory, fold) for directory in seed_directories or [run_directory]
    }
    own_path = run_directory / NATIVE_PREDICTION_FILENAMES[fold]
    if seed_directories and own_path.is_file():
        if not any(paths.values()):
            return [own_path]
        raise PredictionError(
            f"{run_directory} is ambiguous: it has both {own_path.name} and "
            f"{format_truncated_list(path.name for path in seed_directories)}. Move away the older of them."
        )
    if any(paths.values()) and not all(paths.values()):
        incomplete = format_truncated_list(directory for directory, path in paths.items() if not path)
        raise NotFoundError(f"There are no predictions for the {fold} fold in {incomplete}.")
    return [path for path in paths.values() if path]


def _find_prediction_file(directory: Path, fold: str) -> Path | None:
    paths = (directory / filename for filename in PREDICTION_FILENAMES[fold])
    return next((path for path in paths if path.is_file()), None)


def require_run_files(run_directory: Path, fold: str) -> list[Path]:
    """Return the result of `find_run_files`, or raise `NotFoundError` if it is empty."""
    if not (paths := find_run_files(run_directory, fold)):
        raise NotFoundError(
            f"{run_directory} is a directory without {NATIVE_PREDICTION_FILENAMES[fold]}. "
            "Pass a run directory or a prediction file."
        )
    return paths


def format_settings(value: object) -> str:
    """Return settings as one line of text.

    A path is reduced to its file name, so that an entry does not publish the submitter's directories.
    """
    if isinstance(value, dict):
        text = ", ".join(f"{key}={format_settings(item)}" for key, item in value.items())
    elif isinstance(value, list | tuple):
        text = f"[{', '.join(map(format_settings, value))}]"
    else:
        text = " ".join(str(value).split())
        text = PureWindowsPath(text).name if re.match(r"[/~\\]|\.\.?/|[A-Za-z]:[/\\]", text) else text
    return text[:MAX_SETTINGS_LENGTH]
