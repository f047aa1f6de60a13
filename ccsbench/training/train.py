"""Train a registered model on a split: `ccsbench.train`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.data.edition.schema import FOLDS
from ccsbench.errors import InvalidArgumentError, OutputError
from ccsbench.io.tool_formats import get_output_format
from ccsbench.models import create_model, is_model_directory
from ccsbench.training.runner import Folds, TrainingRun, require_same_stored_model, run_trainings
from ccsbench.utils.directories import require_directory_path
from ccsbench.utils.files import PathLike

logger = logging.getLogger(__name__)


class TrainingSet(NamedTuple):
    """The folds of one training, and their provenance as config.json records it."""

    folds: Folds
    provenance: Mapping[str, Any]

    @property
    def declarations(self) -> dict[str, str]:
        """The columns that a table of predictions needs to be submitted to the right track."""
        return {key: value for key, value in self.provenance.items() if key == "outside_data"}


def train(
    model: str,
    split: str | Folds,
    out: PathLike | None = None,
    *,
    seed: int | Sequence[int] = 0,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    layout: str | None = None,
    replace: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Train a registered model on a split, and predict its test fold.

    Args:
        model: The name of a registered model, such as `ridge`.
        split: A split's name, or your own `train`, `validation` and `test` DataFrames with `id`,
            standardised `smiles`, `adduct` and `ccs`.
        out: The run directory for the model and its predictions. Several seeds go to `out/seed_N`.
        seed: One seed, or several.
        preset: A named group of settings, such as `small`.
        settings: Individual settings, which override the preset.
        layout: A published tool. The test predictions are also written in its file format.
        replace: Overwrite a different model in `out`.
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        The test predictions, one row for each ion. With several seeds, there is a `seed` column.

    Raises:
        CCSBenchError: The model, preset, setting, layout, split or edition is unknown, or `out` holds a
            different model and `replace` is false.

    Example:
        >>> list(ccsbench.train("mass", "random", edition="sample").columns)
        ['id', 'smiles', 'adduct', 'ccs_pred', 'status']
    """
    seeds = normalize_seeds(seed)
    if layout:
        get_output_format(layout)  # rejects an unknown name before training
    folds, provenance = load_folds(split, edition, data_dir)
    runs = create_training_runs(model, folds, provenance, out, seeds, preset, settings, layout)
    results = run_trainings(runs, replace)
    if len(seeds) == 1:
        return results[0]
    tables = [predictions.assign(seed=run_seed) for run_seed, predictions in zip(seeds, results, strict=True)]
    return pd.concat(tables, ignore_index=True)


def normalize_seeds(seed: int | Sequence[int]) -> list[int]:
    """Return the distinct seeds as a list, in their original order."""
    return [seed] if isinstance(seed, int) else list(dict.fromkeys(seed))


def create_training_runs(
    model_name: str,
    folds: Folds,
    provenance: Mapping[str, Any],
    output_directory: PathLike | None,
    seeds: Sequence[int],
    preset: str | None,
    settings: Mapping[str, Any] | None,
    tool_format: str | None = None,
) -> Iterator[TrainingRun]:
    """Yield a run with an unfitted model for each seed."""
    if output_directory is not None:
        require_directory_path(output_directory)
        if len(seeds) > 1 and is_model_directory(Path(output_directory)):
            raise OutputError(
                f"{output_directory} holds a single run. "
                f"For {len(seeds)} seeds, choose another `out=DIRECTORY`."
            )
        if len(seeds) == 1 and any(map(is_model_directory, Path(output_directory).glob("seed_*"))):
            raise OutputError(
                f"{output_directory} holds several seeds. "
                f"To add one, write it to {output_directory}/seed_{seeds[0]}."
            )
    for seed in seeds:
        subdirectory = f"seed_{seed}" if len(seeds) > 1 else ""
        run_directory = None if output_directory is None else Path(output_directory, subdirectory)
        model = create_model(model_name, preset, settings, seed)
        yield TrainingRun(
            model, model_name, folds, {**provenance, "preset": preset}, run_directory, tool_format
        )


def train_missing_seeds(
    model_name: str,
    training_set: TrainingSet,
    parent_directory: Path | None,
    seeds: Sequence[int],
    preset: str | None,
    settings: Mapping[str, Any] | None,
    replace: bool = False,
) -> list[Path | pd.DataFrame]:
    """Train each seed that `parent_directory/seed_N` lacks, and return every seed's test predictions."""
    predictions: list[Path | pd.DataFrame] = []
    for seed in seeds:
        directory = parent_directory and parent_directory / f"seed_{seed}"
        (run,) = create_training_runs(model_name, *training_set, directory, [seed], preset, settings)
        if directory is None:
            predictions += run_trainings([run])
            continue
        if replace or not is_model_directory(directory):
            logger.info(f"Training {directory}.")
            run_trainings([run], replace)
        require_same_stored_model(run, "Choose another `out=DIRECTORY`.")
        predictions.append(directory)
    return predictions


def load_folds(
    split: str | Folds, edition: EditionLike = None, data_dir: PathLike | None = None
) -> TrainingSet:
    """Return the three folds of `split`, and their provenance: the edition's identity and the split name."""
    if not isinstance(split, str):
        for fold in FOLDS:
            if fold not in split or {"id", "smiles", "adduct", "ccs"} - set(split[fold].columns):
                raise InvalidArgumentError(
                    f"`split` needs a {fold!r} DataFrame with the columns id, smiles, adduct and ccs."
                )
        return TrainingSet(split, {"edition": None, "digest": None, "split": None})
    edition = open_edition(edition, data_dir)
    folds = {fold: edition.fold(split, fold) for fold in ("train", "validation")}
    test_sets = [edition.fold(name, "test") for name in edition.get_test_sets(split)]
    folds["test"] = pd.concat(test_sets, ignore_index=True)
    return TrainingSet(folds, {**edition.identity, "split": split})
