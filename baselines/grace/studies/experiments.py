"""Experiments that comprise many training runs. Each skips the runs that an earlier call finished."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.errors import InvalidArgumentError
from ccsbench.training.train import load_folds, train_missing_seeds
from ccsbench.utils.files import PathLike
from ccsbench.workflows.learning_curve import compute_seed_scores

from ..settings import PRESETS

PAPER_SPLITS = ("random", "scaffold", "adduct_sensitive", "external")
PAPER_SEEDS = (0, 1, 2, 3, 4)
VARIANTS: dict[str, dict[str, Any]] = {
    "single": {},
    **{mode: PRESETS[mode] for mode in ("uniform", "boltzmann", "learned")},
    "late": {"fusion": "late", "residual": False},
    "late_residual": {"fusion": "late"},
    "late_gasteiger": {"fusion": "late", "readout": "gasteiger", "residual": False},
    "late_gasteiger_residual": {"fusion": "late", "readout": "gasteiger"},
}


def run_protocol(
    output_directory: PathLike,
    *,
    variants: Sequence[str] | None = None,
    splits: Sequence[str] | None = None,
    seeds: Sequence[int] | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    edition: EditionLike = "paper",
    data_dir: PathLike | None = None,
) -> pd.DataFrame:
    """Train and score each GRACE variant on each split.

    Args:
        output_directory: Each run is written to `VARIANT/SPLIT/seed_N` inside it.
        variants: Keys of `VARIANTS`. Default: all.
        splits: Default: the paper's three, and `external`.
        seeds: Default: 0 to 4.
        preset: A preset of GRACE.
        settings: Overrides of the preset's and the variant's settings.
        edition: The edition to train and test on.
        data_dir: The directory of the editions.

    Returns:
        One row per variant and test set, with the mean and standard deviation of RMSE and MPD over seeds.

    Raises:
        InvalidArgumentError: A variant is unknown.
    """
    if unknown := set(variants or ()) - set(VARIANTS):
        raise InvalidArgumentError.from_value("variant", min(unknown), f"one of {', '.join(VARIANTS)}")
    edition, records = open_edition(edition, data_dir), []
    folds_by_split = {split: load_folds(split, edition) for split in splits or PAPER_SPLITS}
    for variant in variants or VARIANTS:
        variant_settings = {**VARIANTS[variant], **(settings or {})}
        for split, training_set in folds_by_split.items():
            directory = Path(output_directory) / variant / split
            run_directories = train_missing_seeds(
                "grace", training_set, directory, seeds or PAPER_SEEDS, preset, variant_settings
            )
            for test_set in edition.get_test_sets(split):
                records.append(
                    {
                        "variant": variant,
                        "split": test_set,
                        **compute_seed_scores(run_directories, test_set, edition),
                    }
                )
    return pd.DataFrame(records)
