"""Prepared datasets: featurise on one machine, and train on another without RDKit or the edition."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from itertools import product, starmap
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.edition.reader import EditionLike
from ccsbench.data.edition.schema import FOLDS
from ccsbench.errors import InvalidArgumentError, NotFoundError
from ccsbench.models import create_model
from ccsbench.training.runner import TrainingRun, run_trainings
from ccsbench.training.train import load_folds
from ccsbench.utils.files import PathLike

from ..neural.arrays import read_arrays, write_arrays
from ..neural.model import FeaturisedIons, NeuralModel


def prepare_dataset(
    model: str,
    splits: Sequence[str] | Mapping[str, Mapping[str, pd.DataFrame]],
    output_path: PathLike,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> None:
    """Write the inputs of `fit_prepared` to `output_path`, without test labels.

    `splits` is a list of split names, or a mapping from a name to custom folds.
    """
    untrained_model = create_model(model, preset, settings)
    if not isinstance(untrained_model, NeuralModel):
        raise InvalidArgumentError(f"{model} is not a neural model; use `ccsbench train`.")
    folds_by_split = {
        name: load_folds(splits[name] if isinstance(splits, Mapping) else name, edition, data_dir)
        for name in splits
    }
    inputs = untrained_model.get_inputs(
        pd.concat(records for folds, _ in folds_by_split.values() for records in folds.values())
    )
    stored_arrays = {f"input/{name}": values for name, values in inputs.arrays.items()}
    split_metadata = {}
    for name, (folds, provenance) in folds_by_split.items():
        tables = {
            fold: {"id": list(folds[fold]["id"]), "row": inputs.get_indices(folds[fold]).tolist()}
            for fold in FOLDS
        }
        for fold in ("train", "validation"):
            tables[fold]["ccs"] = folds[fold]["ccs"].tolist()
        if "group" in folds["test"]:  # for the overlap with a pretraining corpus
            tables["test"]["group"] = folds["test"]["group"].tolist()
        split_metadata[name] = {
            "origin": provenance,
            "learned": untrained_model.compute_metadata(folds["train"]),
            "folds": tables,
        }
    metadata = {
        "model": model,
        "preset": preset,
        "settings": dataclasses.asdict(untrained_model.settings),
        "input_settings": untrained_model.get_input_settings(),
        "ions": inputs.ions.to_dict("list"),
        "splits": split_metadata,
    }
    write_arrays(output_path, "prepare", stored_arrays, metadata)


def fit_prepared(
    path: PathLike,
    output_directory: PathLike,
    *,
    splits: Sequence[str] | None = None,
    seeds: Sequence[int] = (0,),
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    replace: bool = False,
) -> pd.DataFrame:
    """Train into `output_directory/SPLIT/seed_N` as `ccsbench train` does, and return the test predictions.

    `preset` replaces the settings that the file was prepared with; `settings` overrides individual ones.
    """
    stored_arrays, metadata = read_arrays(path, "prepare")
    arrays = {name.removeprefix("input/"): values for name, values in stored_arrays.items()}
    inputs = FeaturisedIons(pd.DataFrame(metadata["ions"]), arrays)
    if unknown := set(splits or ()) - set(metadata["splits"]):
        raise NotFoundError(f"{path} has no split {min(unknown)!r}; it has {', '.join(metadata['splits'])}.")

    def create_run(name: str, seed: int) -> TrainingRun:
        split = metadata["splits"][name]
        folds = {
            fold: pd.DataFrame(table).join(inputs.ions, on="row") for fold, table in split["folds"].items()
        }
        model = _create_prepared_model(metadata, preset, settings or {}, seed)
        model.prepared, model.learned = inputs, dict(split["learned"])
        provenance = {**split["origin"], "preset": preset or metadata["preset"]}
        return TrainingRun(
            model, metadata["model"], folds, provenance, Path(output_directory, name, f"seed_{seed}")
        )

    split_seed_pairs = list(product(splits or metadata["splits"], seeds))
    results = zip(
        split_seed_pairs, run_trainings(starmap(create_run, split_seed_pairs), replace), strict=True
    )
    return pd.concat(
        [predictions.assign(split=name, seed=seed) for (name, seed), predictions in results],
        ignore_index=True,
    )


def _create_prepared_model(
    metadata: dict[str, Any], preset: str | None, overrides: Mapping[str, Any], seed: int
) -> Any:
    """Return an untrained model, after checking that its input settings match the prepared ones."""
    model: Any = create_model(
        metadata["model"], preset, {**({} if preset else metadata["settings"]), **overrides}, seed
    )
    if json.loads(json.dumps(model.get_input_settings())) != metadata["input_settings"]:
        raise InvalidArgumentError(
            f"The arrays were prepared for {metadata['input_settings']}, "
            f"and these settings need {model.get_input_settings()}. Prepare them again."
        )
    return model
