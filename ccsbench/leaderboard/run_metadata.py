"""Derive an entry's metadata from the `config.json` of the submitted runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from ccsbench.errors import InvalidArgumentError, SubmissionError
from ccsbench.evaluation.predictions.readers import RunPredictions
from ccsbench.models import CONFIG_FILENAME, create_model, create_model_from_config
from ccsbench.training.run_directory import format_settings
from ccsbench.utils.files import read_json


@dataclass(frozen=True)
class SubmittedRun:
    """The predictions of one seed, with the configuration of its run directory."""

    predictions: RunPredictions
    config: dict[str, Any]  # empty for a prediction file outside a run directory
    split: str | None  # the split that it is submitted for, if specified

    @classmethod
    def from_predictions(cls, predictions: RunPredictions, split: str | None) -> "SubmittedRun":
        directory = predictions.run_directory
        return cls(predictions, read_json(directory / CONFIG_FILENAME) if directory else {}, split)

    def get_training_metadata(self, key: str) -> Any:
        """Return a value of the configuration's `training` section, or None."""
        return self.config.get("training", {}).get(key)

    @property
    def model_name(self) -> str | None:
        """The model's name with any preset, which distinguishes its score from the full model's."""
        preset = self.get_training_metadata("preset")
        return f"{self.config['model']} ({preset})" if preset else self.config.get("model")


def collect_entry_metadata(runs: Sequence[SubmittedRun]) -> dict[str, Any]:
    """Return `pretraining` and `outside_data`, each from the first run that records it."""
    values_by_key = {
        "pretraining": [run.get_training_metadata("pretraining") for run in runs],
        "outside_data": [run.predictions.outside_data for run in runs],
    }
    metadata = {}
    for key, values in values_by_key.items():
        if value := next(filter(None, values), None):
            metadata[key] = format_settings(value)
    if any(run.get_training_metadata("pretraining_overlap") for run in runs):
        metadata["pretraining"] = format_settings(f"Saw test molecules. {metadata.get('pretraining', '')}")
    return metadata


def infer_entry_name(runs: Sequence[SubmittedRun]) -> str:
    """Return the runs' model name. They must be of one registered model, with its default settings."""
    names = {run.model_name for run in runs}
    if len(names) > 1 or not (name := names.pop()):
        raise InvalidArgumentError(
            "These predictions do not identify one model. Name the entry with `name=NAME`."
        )
    default_settings = create_model(runs[0].config["model"], runs[0].get_training_metadata("preset")).settings
    for run in runs:
        if create_model_from_config(run.config).settings != default_settings:
            raise SubmissionError(
                f"{run.predictions.path} was not trained with the default settings of {name}. "
                "Pass a `name=NAME` that states the difference."
            )
    return name


def collect_run_metadata(runs: Sequence[SubmittedRun]) -> dict[str, Any]:
    """Return the `EntryRun` fields that describe the seeds of one split."""
    first_run, seconds = runs[0], [run.get_training_metadata("seconds") for run in runs]
    return {
        "seeds": _infer_seeds(runs),
        "model": first_run.config.get("model"),
        "parameters": first_run.get_training_metadata("parameters"),
        "hardware": first_run.get_training_metadata("hardware") or first_run.get_training_metadata("device"),
        "training_seconds": None if None in seconds else round(mean(seconds), 1),
        "settings": format_settings(first_run.config.get("settings", {})) or None,
    }


def _infer_seeds(runs: Sequence[SubmittedRun]) -> list[int]:
    """Return the recorded seeds if all are known and distinct, or else number the runs from 0."""
    seeds: list[Any] = [run.config.get("seed", run.predictions.seed) for run in runs]
    if None not in seeds and len(set(seeds)) == len(seeds):
        return seeds
    if all(run.config for run in runs):
        raise SubmissionError(
            f"Two runs have the same seed and split (seeds {seeds}). Submit each seed once."
        )
    return list(range(len(runs)))
