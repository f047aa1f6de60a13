"""The output directory of a function's run. Its predictions change only when every training has finished."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.errors import OutputError, format_truncated_list
from ccsbench.io import write_table
from ccsbench.models import is_model_directory
from ccsbench.training.run_directory import NATIVE_PREDICTION_FILENAMES
from ccsbench.utils.files import read_json, require_writable, write_json
from ccsbench.utils.output_types import OutputType

logger = logging.getLogger(__name__)

CHECKPOINT_DIRECTORY_NAME = ".unfinished"
_PREDICTIONS_FILENAME = NATIVE_PREDICTION_FILENAMES["test"]


class Training(NamedTuple):
    """One call of the function: the name of its training set, and its seed."""

    name: str
    seed: int


class FunctionOutput:
    """The finished predictions in a locked directory, and the checkpoints of the run that is writing to it.

    Without `replace`, a run may only reproduce finished predictions.
    """

    def __init__(
        self, directory: Path, trainings: Sequence[Training], signature: Mapping[str, str], replace: bool
    ) -> None:
        """Check the directory, and raise `OutputError` if the run would lose or mix predictions."""
        self._directory, self._checkpoint_directory = directory, directory / CHECKPOINT_DIRECTORY_NAME
        self._trainings, self._signature, self._replace = trainings, dict(signature), replace
        self._paths = {item.name: directory / item.name / _PREDICTIONS_FILENAME for item in trainings}
        self._owns_checkpoints = False
        for path in self._paths.values():
            if is_model_directory(path.parent) or any(path.parent.glob("seed_*/*")):
                raise OutputError(f"{path.parent} holds other runs. Choose another `out=DIRECTORY`.")
            if path.exists() and not replace and not self._matches_finished_run(path):
                raise self._create_overwrite_error()
            require_writable(path)

    def read_checkpoints(self, resume: bool) -> dict[Training, pd.DataFrame]:
        """Return the predictions of the trainings that an interrupted run finished, if `resume` is set."""
        paths = {item: path for item in self._trainings if (path := self._get_checkpoint_path(item)).exists()}
        if not paths:
            return {}
        stored_signature = _read_signature(self._checkpoint_directory)
        changed_names = [name for name, key in self._signature.items() if stored_signature.get(name) != key]
        progress = f"{len(paths)} of {len(self._trainings)} trainings in {self._directory} are finished"
        if not resume:
            if not changed_names:
                logger.warning(f"Starting over, although {progress}. To keep them, pass `resume=True`.")
            return {}
        if changed_names:
            raise OutputError(
                f"Resuming would mix two models: {progress}, but {format_truncated_list(changed_names)} "
                "changed since. Undo the change, or start over without `resume=True`."
            )
        logger.info(f"Resuming: {progress}.")
        self._owns_checkpoints = True
        results = {training: pd.read_parquet(path) for training, path in paths.items()}
        for training, predictions in results.items():
            self._require_reproduction(training, predictions)
        return results

    def add_result(self, training: Training, predictions: pd.DataFrame) -> None:
        """Save a checkpoint. The first one of a new run replaces those of an interrupted run."""
        if not self._owns_checkpoints:
            shutil.rmtree(self._checkpoint_directory, ignore_errors=True)
            self._write_manifest(self._checkpoint_directory)
            self._owns_checkpoints = True
        write_table(predictions, self._get_checkpoint_path(training))
        self._require_reproduction(training, predictions)

    def publish(self, tables: Mapping[str, pd.DataFrame]) -> dict[str, Path]:
        """Write each training set's predictions, delete the checkpoints, and return the paths by name."""
        staged_paths = {name: self._checkpoint_directory / f"{name}.csv" for name in tables}
        for name, table in tables.items():
            write_table(table, staged_paths[name])
        # An interruption here leaves files missing, which resuming restores, but never two runs mixed.
        for path in self._paths.values():
            path.unlink(missing_ok=True)
        self._write_manifest(self._directory)
        for name, path in self._paths.items():
            path.parent.mkdir(exist_ok=True)
            shutil.move(staged_paths[name], path)
        shutil.rmtree(self._checkpoint_directory)
        return self._paths

    def _matches_finished_run(self, path: Path) -> bool:
        """Return whether this run has the signature and seeds of the one that wrote `path`."""
        return (
            OutputType.BENCHMARK.is_stored_in(self._directory)
            and _read_signature(self._directory) in ({}, self._signature)
            and set(pd.read_csv(path).get("seed", ())) == {training.seed for training in self._trainings}
        )

    def _require_reproduction(self, training: Training, predictions: pd.DataFrame) -> None:
        """Raise `OutputError` if finished predictions of `training` would be replaced by different ones."""
        if self._replace or not (path := self._paths[training.name]).exists():
            return
        table = pd.read_csv(path)
        stored = table.loc[table["seed"] == training.seed, "ccs_pred"]
        actual = pd.to_numeric(predictions["ccs_pred"], errors="coerce")
        if len(stored) != len(actual) or not np.allclose(stored, actual, rtol=1e-6, equal_nan=True):
            raise self._create_overwrite_error()

    def _create_overwrite_error(self) -> OutputError:
        return OutputError(
            f"{self._directory} holds another model's predictions, or those of other seeds or data. "
            "Choose another `out=DIRECTORY`, or pass `replace=True`."
        )

    def _get_checkpoint_path(self, training: Training) -> Path:
        return self._checkpoint_directory / f"{training.name}-seed_{training.seed}.parquet"

    def _write_manifest(self, directory: Path) -> None:
        manifest = {"format": OutputType.BENCHMARK.format_name, "format_version": 1}
        write_json(directory / OutputType.BENCHMARK.filename, manifest | {"signature": self._signature})


def _read_signature(directory: Path) -> dict[str, str]:
    """Return the signature in the directory's manifest. It is empty if none is recorded."""
    if not OutputType.BENCHMARK.is_stored_in(directory):
        return {}
    return read_json(directory / OutputType.BENCHMARK.filename).get("signature", {})
