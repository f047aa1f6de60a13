"""Execute training runs in sequence, and resume an interrupted sequence at its first unfinished run."""

import dataclasses
import logging
import shutil
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.data.edition.schema import FOLDS
from ccsbench.errors import format_truncated_list
from ccsbench.io import write_table
from ccsbench.io.tool_formats import format_tool_predictions
from ccsbench.models import (
    CONFIG_FILENAME,
    Model,
    build_model_config,
    is_model_directory,
    predict_and_validate,
    save_model,
)
from ccsbench.training.run_directory import NATIVE_PREDICTION_FILENAMES, RunSignature, require_same_model
from ccsbench.utils.checkpoints import get_checkpoint_directory
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import read_json, write_json

logger = logging.getLogger(__name__)

Folds = Mapping[str, pd.DataFrame]
_FINISHED_CONFIG_FILENAME = "finished.json"
_FINISHED_PREDICTIONS_FILENAME = "finished.parquet"


@dataclass(frozen=True)
class TrainingRun:
    """One model to fit on one split with one seed."""

    model: Model
    model_name: str
    folds: Folds
    provenance: Mapping[str, Any]  # edition, digest, split and preset, as config.json records them
    output_directory: Path | None = None
    tool_format: str | None = None  # a published tool whose prediction file is also written

    @cached_property
    def pretraining_overlap(self) -> int | None:
        """The number of test records whose molecule the model's pretraining saw, if that is known."""
        return self.model.count_pretraining_overlap(self.folds["test"].filter(["smiles", "group"]))

    @property
    def signature(self) -> RunSignature:
        training = {**self.provenance, "records": len(self.folds["train"])}
        return RunSignature.from_config(build_model_config(self.model, self.model_name, training))


def write_run(run: TrainingRun, training_seconds: float, directory: Path) -> pd.DataFrame:
    """Write a fitted model and its predictions for each fold, and return those for the test fold."""
    folds = run.folds
    predictions = {fold: predict_fold(run.model, folds[fold]) for fold in FOLDS}
    for fold, fold_predictions in predictions.items():
        write_table(fold_predictions.drop(columns="status"), directory / NATIVE_PREDICTION_FILENAMES[fold])
    if run.tool_format:
        ccs_pred = _map_predictions_to_records(folds["test"], predictions["test"])
        table = format_tool_predictions(folds["test"], ccs_pred, run.tool_format)
        write_table(table, directory / f"{run.tool_format}_test.csv")
    flagged = pd.concat(predictions, names=["fold"]).reset_index("fold").query("status != 'ok'")
    if len(flagged):
        write_table(flagged, directory / "notes.csv")
        statuses = format_truncated_list(flagged["status"].unique(), 2)
        logger.warning(f"notes.csv has a note on {len(flagged):,} of the rows: {statuses}.")
    training_metadata = {
        **run.provenance,
        "seconds": round(training_seconds, 1),
        "records": len(folds["train"]),
        "interval_95": _compute_relative_error_quantile(folds["validation"], predictions["validation"]),
    }
    if run.pretraining_overlap is not None:
        training_metadata["pretraining_overlap"] = run.pretraining_overlap
    save_model(run.model, run.model_name, directory, training_metadata)
    return predictions["test"]


def predict_fold(model: Model, fold: pd.DataFrame) -> pd.DataFrame:
    """Return one prediction for each unique ion of `fold`. The labels are not passed to the model."""
    ions = fold.drop_duplicates("id").reset_index(drop=True)
    predictions = predict_and_validate(model, ions.filter(["smiles", "adduct", "platforms"]))
    return ions[["id", "smiles", "adduct"]].join(predictions.drop(columns="similarity", errors="ignore"))


def _compute_relative_error_quantile(validation: pd.DataFrame, predictions: pd.DataFrame) -> float | None:
    """Return the 95% quantile of the relative error: the interval half-width of a model that has none."""
    errors = (validation["ccs"] / _map_predictions_to_records(validation, predictions) - 1).abs().dropna()
    return float(np.quantile(errors, 0.95)) if len(errors) else None


def _map_predictions_to_records(fold: pd.DataFrame, predictions: pd.DataFrame) -> pd.Series:
    return fold["id"].map(predictions.set_index("id")["ccs_pred"])


def require_same_stored_model(run: TrainingRun, hint: str) -> None:
    """Raise `InvalidArgumentError`, ending with `hint`, if the run's directory holds a different model."""
    if run.output_directory and is_model_directory(run.output_directory):
        signatures = {
            f"The model in {run.output_directory}": RunSignature.from_directory(run.output_directory),
            "this run": run.signature,
        }
        require_same_model(signatures, (), hint)


def run_trainings(runs: Iterable[TrainingRun], replace: bool = False) -> list[pd.DataFrame]:
    """Fit each run's model, and return its test predictions.

    The cache records the finished runs until the last one ends, so that an interrupted call can resume.
    """
    pending_runs = deque(runs)
    for run in () if replace else pending_runs:
        require_same_stored_model(run, "Choose another `out=DIRECTORY`, or pass `replace=True`.")
    results, checkpoint_directories, run_count = [], [], len(pending_runs)
    for run_number in range(1, run_count + 1):
        run = pending_runs.popleft()  # frees the previous fitted model
        checkpoint_directory = _get_checkpoint_directory(run)
        checkpoint_directories.append(checkpoint_directory)
        if run_count > 1:
            split = run.provenance["split"]
            logger.info(f"Training {run_number} of {run_count}: {split}, seed {run.model.seed}.")
        if run.pretraining_overlap:
            logger.warning(
                f"Pretraining saw the molecules of {run.pretraining_overlap:,} of the "
                f"{len(run.folds['test']):,} test records. The run's configuration states this."
            )
        if run.output_directory is None:
            run.model.fit(run.folds["train"], run.folds["validation"], checkpoint_directory)
            results.append(predict_fold(run.model, run.folds["test"]))
        elif _is_finished(run.output_directory, checkpoint_directory):
            logger.info(f"Resuming: {run.output_directory} is finished.")
            results.append(pd.read_parquet(checkpoint_directory / _FINISHED_PREDICTIONS_FILENAME))
        else:
            results.append(_fit_and_write_run(run, run.output_directory, checkpoint_directory))
    for checkpoint_directory in checkpoint_directories:
        shutil.rmtree(checkpoint_directory, ignore_errors=True)
    return results


def _fit_and_write_run(run: TrainingRun, output_directory: Path, checkpoint_directory: Path) -> pd.DataFrame:
    with write_directory_atomically(
        output_directory, "a trained model", is_model_directory
    ) as staging_directory:
        start_time = time.perf_counter()
        run.model.fit(run.folds["train"], run.folds["validation"], checkpoint_directory)
        training_seconds = time.perf_counter() - start_time + run.model.get_resumed_seconds()
        predictions = write_run(run, training_seconds, staging_directory)
    shutil.rmtree(checkpoint_directory, ignore_errors=True)
    with suppress(OSError):  # a full cache must not fail a run that is already written
        write_table(predictions, checkpoint_directory / _FINISHED_PREDICTIONS_FILENAME)
        config = read_json(output_directory / CONFIG_FILENAME)
        write_json(checkpoint_directory / _FINISHED_CONFIG_FILENAME, config)
    return predictions


def _is_finished(output_directory: Path, checkpoint_directory: Path) -> bool:
    finished_config_path = checkpoint_directory / _FINISHED_CONFIG_FILENAME
    return (
        finished_config_path.exists()
        and is_model_directory(output_directory)
        and read_json(finished_config_path) == read_json(output_directory / CONFIG_FILENAME)
    )


def _get_checkpoint_directory(run: TrainingRun) -> Path:
    """Return a cache directory keyed by all inputs of `run`, so that only an identical run resumes."""
    output_path = run.output_directory and str(run.output_directory.resolve())
    settings = dataclasses.asdict(run.model.settings)
    folds = [fold.filter(["smiles", "adduct", "ccs"]).reset_index(drop=True) for fold in run.folds.values()]
    return get_checkpoint_directory(
        run.model_name, run.model.seed, settings, output_path, run.tool_format, *folds
    )
