"""The GRACE paper's four analyses of finished runs."""

import numpy as np
import pandas as pd
from rdkit.Chem import Descriptors3D

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import build_mol_with_conformers
from ccsbench.data.edition.reader import EditionLike
from ccsbench.errors import InputError, NotFoundError
from ccsbench.stats.metrics import compute_rmse
from ccsbench.stats.pairwise_metrics import score_adduct_shifts
from ccsbench.utils.files import PathLike, read_json

from .analysed_runs import RunDirectories, find_seed_directories, open_runs

SHAPE_DESCRIPTORS = (
    "RadiusOfGyration", "PMI1", "PMI2", "PMI3", "Asphericity", "Eccentricity", "SpherocityIndex",
    "InertialShapeFactor", "NPR1", "NPR2", "PBF",
)  # fmt: skip
SWAPPED_ADDUCTS = ("[M+H]+", "[M-H]-", "[M+Na]+")


def compute_generalisation_gap(
    run_directories: RunDirectories, edition: EditionLike = None, data_dir: PathLike | None = None
) -> pd.DataFrame:
    """Compute test error minus training error at the selected epoch.

    Args:
        run_directories: One or more directories that `train` wrote, with or without `seed_N` inside.
        edition: The edition of the runs. Default: the one that each run names.
        data_dir: The directory of the editions.

    Returns:
        One row per run and metric. `deviation` is the gap's sample standard deviation over seeds.

    Raises:
        NotFoundError: A directory is not a run, or has no training predictions.
        InputError: A run was not trained on a split of the edition.
    """
    records = []
    for run in open_runs(run_directories, edition, data_dir):
        if run.evaluation.training is None:
            raise NotFoundError(f"{run.name} has no train_predictions.csv.")
        for metric in ("rmse", "mpd"):
            train, test = run.evaluation.training.by_seed[metric], run.evaluation.by_seed[metric]
            records.append(
                (run.name, metric, train.mean(), test.mean(), (test - train).mean(), (test - train).std())
            )
    return pd.DataFrame(records, columns=["run", "metric", "train", "test", "gap", "deviation"])


def load_learning_curves(run_directories: RunDirectories) -> pd.DataFrame:
    """Load each epoch's training loss and validation scores. Training never uses the test fold.

    Args:
        run_directories: One or more directories that `train` wrote for a neural model.

    Returns:
        One row per run, seed and epoch. `kept` marks the epoch whose weights were retained.

    Raises:
        NotFoundError: A directory is not a run, or has no learning curve.
        InputError: A run was trained for 0 epochs.
    """
    tables = []
    for name, seed_directories in find_seed_directories(run_directories).items():
        for directory in seed_directories:
            if not (directory / "history.json").exists():
                raise NotFoundError(f"{directory} has no learning curve; only neural models write one.")
            history = read_json(directory / "history.json")
            if not history["curve"]:
                raise InputError(f"{directory} was trained for 0 epochs.")
            curve = pd.DataFrame(history["curve"])
            tables.append(
                curve.assign(run=name, seed=directory.name, kept=curve["epoch"] == history["best_epoch"])
            )
    return pd.concat(tables, ignore_index=True).set_index(["run", "seed"]).reset_index()


def compute_stratified_gains(
    run_directories: RunDirectories, edition: EditionLike = None, data_dir: PathLike | None = None
) -> pd.DataFrame:
    """Compute the RMSE reduction relative to ridge, below and above each shape descriptor's median.

    The arguments and errors are those of `compute_generalisation_gap`.

    Returns:
        One row per run, descriptor, stratum and seed. `gain` is a percentage of the ridge's RMSE.
    """
    records = []
    for run in open_runs(run_directories, edition, data_dir):
        measured, ridge, shapes = (
            run.test_records["ccs"].to_numpy(),
            run.predict_ridge(),
            _compute_shape_descriptors(run.test_records["smiles"]),
        )
        for name, values in shapes.items():
            for stratum, in_stratum in (
                ("low", values <= values.median()),
                ("high", values > values.median()),
            ):
                mask = in_stratum.to_numpy()
                for seed, predicted in enumerate(run.predictions.T):
                    ratio = compute_rmse(measured[mask], predicted[mask]) / compute_rmse(
                        measured[mask], ridge[mask]
                    )
                    records.append((run.name, name, stratum, seed, int(mask.sum()), 100 * (1 - ratio)))
    return pd.DataFrame(records, columns=["run", "descriptor", "stratum", "seed", "n", "gain"])


def summarise_strata(gains: pd.DataFrame) -> pd.DataFrame:
    """Return one row per run, pooling its strata and seeds as the paper does."""
    summary = gains.groupby("run", sort=False)["gain"].agg(mean_gain="mean", deviation="std")
    stratum_means = gains.pivot_table("gain", "run", "stratum")
    summary["variation"] = summary["deviation"] / summary["mean_gain"]
    summary["high_minus_low"] = stratum_means["high"] - stratum_means["low"]
    summary["relative_difference"] = summary["high_minus_low"] / summary["mean_gain"]
    return summary.reset_index()


def evaluate_adduct_swap(
    run_directories: RunDirectories, edition: EditionLike = None, data_dir: PathLike | None = None
) -> pd.DataFrame:
    """Score the predicted CCS shifts between adducts, on test molecules measured as all three.

    A molecule's ions share one conformer, so their predictions are counterfactuals of one another. The paper
    scores the `residual`, which excludes the ridge's constant shift for each adduct. The arguments are those
    of `compute_generalisation_gap`.

    Returns:
        One row per run, `part` (`residual` or `prediction`) and adduct pair.

    Raises:
        InputError: No test molecule was measured as all three adducts.
    """
    tables = []
    for run in open_runs(run_directories, edition, data_dir):
        adducts = run.test_records["adduct"].where(run.test_records["adduct"].isin(SWAPPED_ADDUCTS))
        has_all_adducts = adducts.groupby(run.test_records["smiles"]).transform("nunique") == len(
            SWAPPED_ADDUCTS
        )
        mask = (has_all_adducts & adducts.notna()).to_numpy()
        if not mask.any():
            raise InputError(f"No test molecule of {run.name} was measured as all three adducts.")
        for quantity, values in (
            ("residual", run.predictions - run.predict_ridge()[:, None]),
            ("prediction", run.predictions),
        ):
            tables.append(
                score_adduct_shifts(run.test_records[mask], values[mask]).assign(run=run.name, part=quantity)
            )
    return pd.concat(tables, ignore_index=True).set_index(["run", "part"]).reset_index()


def _compute_shape_descriptors(smiles: pd.Series) -> pd.DataFrame:
    """Return the 3D descriptors. A molecule without a conformer has NaN, and is in neither stratum."""
    descriptors = {
        molecule_smiles: Descriptors3D.CalcMolDescriptors3D(
            build_mol_with_conformers(molecule_smiles, conformers)
        )
        for molecule_smiles, conformers in get_or_generate_conformers(smiles).items()
        if conformers
    }
    return (
        pd.DataFrame(descriptors).T.reindex(index=smiles, columns=list(SHAPE_DESCRIPTORS)).astype(np.float64)
    )
