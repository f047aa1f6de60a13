"""Distillation of a fitted `ensemble`'s predictions and expected errors into one MLP."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..ensemble.features import IonFeatures, featurise_ions
from ..ensemble.mlp import DescriptorMLP, MLPHyperparameters, fit_mlp
from ..ensemble.size_regression import SizeRegression
from .augmentation import recombine_molecules

if TYPE_CHECKING:
    from ..ensemble.model import EnsembleModel

logger = logging.getLogger(__name__)

_LOSS_WEIGHTS = np.array([1.0, 0.3])  # of the residual and of its log expected error


def build_student_inputs(regression: SizeRegression, ions: IonFeatures, similarity: np.ndarray) -> np.ndarray:
    """Return each molecule's standardised descriptors and its similarity to the training set."""
    return np.column_stack([regression.standardize_descriptors(ions), 10 * (similarity - 0.6)])


def distil_ensemble(
    teacher: "EnsembleModel",
    train: pd.DataFrame,
    generation_count: int,
    hyperparameters: MLPHyperparameters,
    rng: np.random.Generator,
) -> DescriptorMLP:
    """Return an MLP fitted to the outputs of `teacher`, on `train` and on generations of analogues."""
    ions = featurise_ions(_build_distillation_dataset(teacher, train, generation_count, rng), teacher.adducts)
    logger.info("The teacher is labelling %s ions.", f"{len(ions):,}")
    residual, expected_error, ion_similarity = teacher.predict_residuals(ions)
    similarity = np.zeros(len(ions.molecules))
    similarity[ions.molecule_index] = ion_similarity
    regression, targets = teacher.size_regression, np.c_[residual, np.log(expected_error)]
    inputs = build_student_inputs(regression, ions, similarity)
    return fit_mlp(ions, inputs, regression.adduct_table, targets, _LOSS_WEIGHTS, hyperparameters, rng)


def _build_distillation_dataset(
    teacher: "EnsembleModel", train: pd.DataFrame, generation_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the training, auxiliary and analogue ions, and each again with a randomly sampled adduct."""
    primary, auxiliary = (
        records.loc[records["adduct"].isin(teacher.adducts), ["smiles", "adduct"]]
        for records in teacher.split_auxiliary_records(train)
    )
    generation, auxiliary_molecules = (
        records.sample(frac=1, random_state=rng).drop_duplicates("smiles") for records in (primary, auxiliary)
    )
    tables = [primary, auxiliary_molecules[: generation_count * len(generation) // 4]]
    for _ in range(generation_count):
        generation = generation.assign(smiles=recombine_molecules(generation["smiles"].tolist(), rng))
        tables.append(generation)
    ions = pd.concat(tables)
    weights = primary["adduct"].value_counts().sort_index() ** 0.5
    resampled = ions.assign(adduct=rng.choice(weights.index, len(ions), p=weights / weights.sum()))
    return pd.concat([ions, resampled]).drop_duplicates().sort_values(["smiles", "adduct"])
