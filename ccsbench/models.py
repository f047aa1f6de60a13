"""The `Model` contract, the model registry, and the storage of trained models."""

import dataclasses
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from ccsbench.errors import ModelError, NotFoundError, format_truncated_list, require_optional_dependency
from ccsbench.utils.directories import read_file_list
from ccsbench.utils.files import PathLike, check_format_version, has_format_marker, read_json, write_json
from ccsbench.utils.output_types import OutputType
from ccsbench.utils.settings import parse_settings

FORMAT_VERSION = 1
CONFIG_FILENAME = OutputType.MODEL.filename
CALIBRATION_FORMAT = "ccsbench-calibration"
DEFAULT_MODEL = "fast"
ENTRY_POINT_GROUP = "ccsbench.models"


@dataclasses.dataclass(frozen=True)
class NoSettings:
    """The settings of a model that has none."""


class Model(ABC):
    """The base class of CCS models. Register a subclass under the entry point group `ccsbench.models`.

    Attributes:
        Settings: A frozen dataclass of JSON values, each with a default.
        presets: Named groups of settings.
        pretrained_directory: A trained model that is distributed with the model's package.
        pretrained_held_out_splits: The test sets on which the pretrained model may be scored.
        retired_settings: Settings that stored models may name, but that prediction does not need.
        implied_settings: The values for stored models that predate a setting.
    """

    Settings: ClassVar[type] = NoSettings
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    pretrained_directory: ClassVar[Path | None] = None
    pretrained_held_out_splits: ClassVar[tuple[str, ...]] = ()
    retired_settings: ClassVar[tuple[str, ...]] = ()
    implied_settings: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, settings: Any = None, seed: int = 0) -> None:
        self.settings = settings or self.Settings()
        self.seed = seed

    @abstractmethod
    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        """Train on records. Checkpoints in `work_directory` let an interrupted run resume."""

    @abstractmethod
    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        """Return `ccs_pred`, on the index of `ions`, for their standardised `smiles` and `adduct`.

        An optional `status` is "ok", or says why the row has no number (NaN) or only a fallback.
        A model with its own 95% interval adds `ccs_low` and `ccs_high`, and one that knows its training
        molecules may add the `similarity` to the nearest. `ions` may also have `mol`: where it is not
        missing, the parsed molecule, with its atoms in any order.
        """

    @abstractmethod
    def write_weights(self, directory: Path) -> None:
        """Write the state that `fit` learned into `directory`, without pickles."""

    @abstractmethod
    def read_weights(self, directory: Path) -> None:
        """Restore the state that `write_weights` wrote into `directory`."""

    def count_pretraining_overlap(self, records: pd.DataFrame) -> int | None:
        """Return how many of the unlabelled `records` pretraining saw, or None if that is not known."""
        return None

    def get_resumed_seconds(self) -> float:
        """Return the training time before the interruption, if `fit` resumed from a checkpoint."""
        return 0.0

    def describe(self) -> dict[str, Any]:
        """Return metadata for the configuration file and the leaderboard, such as `parameters`."""
        return {}


def get_model_class(name: str) -> type[Model]:
    """Import and return the model class that is registered as `name`."""
    registered = entry_points(group=ENTRY_POINT_GROUP)
    if name not in registered.names:
        raise NotFoundError(f"There is no model {name!r}; choose from {', '.join(sorted(registered.names))}.")
    with require_optional_dependency("neural", f"The model {name}"):
        return registered[name].load()


def create_model(
    name: str, preset: str | None = None, settings: Mapping[str, Any] | None = None, seed: int = 0
) -> Model:
    """Create an untrained model. `settings` override the preset, and may be command-line strings."""
    model_class = get_model_class(name)
    return model_class(parse_settings(model_class.Settings, model_class.presets, preset, settings), seed)


def predict_and_validate(model: Model, ions: pd.DataFrame) -> pd.DataFrame:
    """Return the result of `model.predict`, with `status` defaulting to "ok".

    Raises:
        ModelError: The result violates the contract of `Model.predict`.
    """
    result = model.predict(ions)
    if not isinstance(result, pd.DataFrame):
        problem = f"a {type(result).__name__}"
    elif "ccs_pred" not in result:
        problem = f"the columns {format_truncated_list(result.columns)}"
    elif not result.index.equals(ions.index):
        problem = f"{len(result):,} rows on another index, for {len(ions):,} ions"
    elif ("ccs_low" in result) != ("ccs_high" in result):
        problem = "only one end of an interval"
    elif not pd.to_numeric(result["ccs_pred"], errors="coerce").isna().equals(result["ccs_pred"].isna()):
        problem = "a ccs_pred that is not a number"
    else:
        predictions = result.filter(["ccs_pred", "ccs_low", "ccs_high", "similarity"]).astype(float)
        return predictions.assign(status=result.get("status", "ok")).fillna({"status": "ok"})
    raise ModelError(
        f"{type(model).__name__}.predict returned {problem}. It must return a DataFrame on the index of its "
        "input, with ccs_pred, and optionally status, ccs_low and ccs_high."
    )


def save_model(model: Model, name: str, directory: Path, training: Mapping[str, Any]) -> None:
    """Write the weights and the configuration. `training` describes the training data."""
    model.write_weights(directory)
    write_json(directory / CONFIG_FILENAME, build_model_config(model, name, {**training, **model.describe()}))


def build_model_config(model: Model, name: str, training: Mapping[str, Any]) -> dict[str, Any]:
    """Return the content of a trained model's `config.json`."""
    return {
        "format": OutputType.MODEL.format_name,
        "format_version": FORMAT_VERSION,
        "model": name,
        "seed": model.seed,
        "settings": dataclasses.asdict(model.settings),
        "training": dict(training),
    }


def is_model_directory(directory: Path) -> bool:
    """Return whether `directory` holds a trained model."""
    return OutputType.MODEL.is_stored_in(directory)


def find_model(model: PathLike) -> str | Path:
    """Return the absolute path of a trained model's directory, or else the name of a pretrained model."""
    if is_model_directory(Path(model)):
        return Path(model).resolve()
    if (
        model in entry_points(group=ENTRY_POINT_GROUP).names
        and get_model_class(str(model)).pretrained_directory
    ):
        return str(model)
    raise NotFoundError(f"{model} is not a trained model: give a directory that `ccsbench train` wrote.")


def get_model_directory(model: str | Path) -> Path:
    """Return the directory of a model, given the result of `find_model`."""
    return model if isinstance(model, Path) else get_model_class(model).pretrained_directory or Path(model)


def compute_model_digest(directory: Path) -> str:
    """Return a SHA-256 prefix of the configuration and weights, excluding tables, pages and calibrations."""
    filenames = read_file_list(directory) or [path.name for path in directory.glob("[!.]*")]
    digest = hashlib.sha256()
    for path in sorted(directory / name for name in filenames):
        if path.is_file() and path.suffix not in (".csv", ".html") and not _is_calibration(path):
            content = path.read_bytes()
            is_text = b"\0" not in content  # Git's test for files whose line endings it converts
            digest.update(hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).digest())
    return digest.hexdigest()[:16]


def _is_calibration(path: Path) -> bool:
    return path.suffix == ".json" and has_format_marker(path, CALIBRATION_FORMAT)


def load_model(model: PathLike) -> Model:
    """Load a trained model.

    Args:
        model: A directory that `train` wrote, or the name of a pretrained model.

    Returns:
        The model. Its `predict` takes only standardised ions, unlike `ccsbench.predict`.

    Raises:
        NotFoundError: `model` is neither a trained model's directory nor a pretrained model.
        StoredFileError: The stored model is corrupt, or has an unsupported format version.
        MissingDependencyError: The model needs an optional library that is not installed.

    Example:
        >>> "[M+H]+" in ccsbench.load_model("fast").describe()["adducts"]
        True
    """
    return read_model(get_model_directory(find_model(model)))


def read_model(directory: Path) -> Model:
    """Return the trained model that is stored in `directory`."""
    config = read_json(directory / CONFIG_FILENAME)
    check_format_version(directory / CONFIG_FILENAME, config.get("format_version"), FORMAT_VERSION)
    model = create_model_from_config(config)
    model.read_weights(directory)
    return model


def create_model_from_config(config: Mapping[str, Any]) -> Model:
    """Create an untrained model with the settings and seed of a stored configuration."""
    model_class = get_model_class(config["model"])
    stored = {**model_class.implied_settings, **config["settings"]}
    settings = {name: value for name, value in stored.items() if name not in model_class.retired_settings}
    return create_model(config["model"], settings=settings, seed=config["seed"])
