"""Measure test error against training size: `ccsbench.measure_learning_curve`."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.errors import InvalidArgumentError
from ccsbench.evaluation.evaluate import evaluate
from ccsbench.evaluation.predictions.readers import PredictionSources
from ccsbench.training.callable_model import run_callable_model, validate_model_options
from ccsbench.training.train import TrainingSet, load_folds, normalize_seeds, train_missing_seeds
from ccsbench.utils.directories import require_directory_path
from ccsbench.utils.files import PathLike

DEFAULT_PERCENTAGES = (10, 20, 40, 60, 80, 100)


def measure_learning_curve(
    model: str | Callable[..., Any],
    split: str,
    out: PathLike | None = None,
    *,
    percentages: Sequence[int] | None = None,
    seed: int | Sequence[int] = 0,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    replace: bool = False,
    resume: bool = False,
    workers: int | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Train a model on nested subsets of a split's training fold, and score each on the test fold.

    The subsets are the same for every model and seed. The validation and test folds stay whole.

    Args:
        model: A registered model's name, or a function as `benchmark` takes it.
        split: The split to train and test on.
        out: A directory, with a subdirectory `N_percent` for each subset. A registered model's finished
            runs in it are reused.
        percentages: The subset sizes, in percent of the training fold. Default: 10, 20, 40, 60, 80 and 100.
        seed: One seed, or several.
        preset: A registered model's named group of settings, such as `small`.
        settings: A registered model's individual settings, which override the preset.
        replace: Train again, and overwrite the runs in `out`.
        resume: Keep the trainings that a function's interrupted run finished in `out`.
        workers: The number of concurrent trainings of a function. Default: as in `benchmark`.
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        One row for each subset, with `percent`, `records`, `seeds`, the mean `rmse` and `mpd`, and their
        standard deviations over seeds, `rmse_deviation` and `mpd_deviation`.

    Raises:
        CCSBenchError: An argument is not valid, `out` holds a different model, or the function cannot be
            isolated or does not return one CCS for each test row.

    Example:
        >>> curve = ccsbench.measure_learning_curve("mass", "random", percentages=[50, 100], edition="sample")
        >>> curve["percent"].tolist()
        [50, 100]
    """
    validate_model_options(model, preset, settings, workers)
    require_directory_path(out or "")
    edition, seeds, directory = (
        open_edition(edition, data_dir),
        normalize_seeds(seed),
        Path(out) if out else None,
    )
    subsets = _create_subsets(load_folds(split, edition), percentages or DEFAULT_PERCENTAGES)
    predictions: Mapping[str, PredictionSources]
    if isinstance(model, str):
        predictions = {
            name: train_missing_seeds(
                model, subset, directory and directory / name, seeds, preset, settings, replace
            )
            for name, subset in subsets.items()
        }
    else:
        predictions = run_callable_model(
            model, subsets, seeds, directory, replace=replace, resume=resume, workers=workers
        )
    return pd.DataFrame(
        {
            "percent": subset.provenance["percent_of_training"],
            "records": len(subset.folds["train"]),
            **compute_seed_scores(predictions[name], split, edition),
        }
        for name, subset in subsets.items()
    )


def compute_seed_scores(predictions: PredictionSources, split: str, edition: Edition) -> dict[str, float]:
    """Return the number of seeds, and the mean and standard deviation of their RMSE and MPD."""
    by_seed = evaluate(predictions, split, edition=edition).by_seed
    scores: dict[str, float] = {"seeds": len(by_seed)}
    for metric in ("rmse", "mpd"):
        scores |= {metric: by_seed[metric].mean(), f"{metric}_deviation": by_seed[metric].std()}
    return scores


def _create_subsets(whole: TrainingSet, percentages: Sequence[int]) -> dict[str, TrainingSet]:
    """Return the training sets by directory name. Records enter in the order of a hash of their ids."""
    train = whole.folds["train"]
    digests = [hashlib.sha256(f"size {record_id}".encode()).hexdigest() for record_id in train["id"]]
    quantiles = pd.Series(digests, train.index).rank(pct=True)
    subsets = {}
    for percent in sorted(set(percentages)):
        rows = train[quantiles <= percent / 100].reset_index(drop=True)
        if rows.empty or percent > 100:
            raise InvalidArgumentError.from_value(
                "percentages", [percent], f"at most 100, and at least one of the {len(train):,} records"
            )
        subsets[f"{percent}_percent"] = TrainingSet(
            {**whole.folds, "train": rows}, {**whole.provenance, "percent_of_training": percent}
        )
    return subsets
