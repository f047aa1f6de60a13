"""Run directories, evaluated against the edition that they were trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike as OsPathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.errors import InputError, NotFoundError
from ccsbench.evaluation.evaluate import evaluate
from ccsbench.evaluation.results import Evaluation
from ccsbench.models import CONFIG_FILENAME, is_model_directory
from ccsbench.training.run_directory import find_run_files
from ccsbench.training.train import train
from ccsbench.utils.files import PathLike, read_json

RunDirectories = PathLike | Sequence[PathLike]


@dataclass(frozen=True)
class AnalysedRun:
    """The evaluation of one run directory, over all of its seeds."""

    name: str
    edition: Edition
    split: str
    evaluation: Evaluation

    @property
    def test_records(self) -> pd.DataFrame:
        return self.evaluation.evaluation_set.rows

    @property
    def predictions(self) -> np.ndarray:
        """The test predictions, records × seeds."""
        return self.evaluation.aligned_predictions.values

    def predict_ridge(self) -> np.ndarray:
        """Return the test predictions of a ridge model fitted on the same training fold."""
        predicted = train("ridge", self.split, edition=self.edition).set_index("id")["ccs_pred"]
        return self.test_records["id"].map(predicted).to_numpy(float)


def find_seed_directories(run_directories: RunDirectories) -> dict[str, list[Path]]:
    """Return each run directory's `seed_N` subdirectories, or the directory itself, keyed by its path."""
    seed_directories = {}
    for directory in [run_directories] if isinstance(run_directories, str | OsPathLike) else run_directories:
        files = find_run_files(Path(directory), "test") if Path(directory).is_dir() else []
        if not files or not all(is_model_directory(file.parent) for file in files):
            raise NotFoundError(f"{directory} is not a run directory that `ccsbench train` wrote.")
        seed_directories[str(directory)] = [file.parent for file in files]
    return seed_directories


def open_runs(
    run_directories: RunDirectories, edition: EditionLike = None, data_dir: PathLike | None = None
) -> list[AnalysedRun]:
    """Evaluate each run directory on its own split, and return the runs."""
    runs = []
    for name, seed_directories in find_seed_directories(run_directories).items():
        provenance = read_json(seed_directories[0] / CONFIG_FILENAME)["training"]
        if provenance["split"] is None:
            raise InputError(f"{name} was not trained on a split of an edition.")
        run_edition = open_edition(edition or provenance["edition"], data_dir)
        if run_edition.digest != provenance["digest"]:
            raise InputError(f"{name} was trained on a different edition from {run_edition.folder}.")
        runs.append(
            AnalysedRun(
                name,
                run_edition,
                provenance["split"],
                evaluate(name, provenance["split"], edition=run_edition),
            )
        )
    return runs
