"""A weighted mean of a Gaussian process, MLPs and gradient-boosted trees."""

from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.errors import InvalidArgumentError, ModelError

from ..common.serialization import load_dataclass_arrays, save_dataclass_arrays
from .applicability_domain import fit_applicability_domain
from .base import CalibratedModel
from .conformal import (
    CLOSED_FORM_COVERAGE,
    LAB_ERROR,
    IntervalCalibration,
    compute_conformal_quantile,
    remove_study_offsets,
)
from .descriptors import AMPLITUDE_COLUMNS, LOG_VOLUME, SIZE_COLUMN_COUNT
from .features import IonFeatures, featurise_ions
from .gaussian_process import GaussianProcess, GPCrossValidation, fit_gaussian_process
from .gradient_boosting import fit_error_trees, fit_residual_trees, load_trees, save_trees
from .kernel import KernelInputs
from .mlp import DescriptorMLP, MLPHyperparameters, fit_mlp
from .settings import NEW_LAB_PRESET, QUICK_PRESET, EnsembleSettings
from .size_regression import fit_size_regression
from .study_effects import build_study_terms, compute_study_fractions, encode_groups, encode_studies
from .training_similarity import build_fingerprint_index

MIN_TRAINING_RECORDS = 50
# An adduct is learned directly if it has this many records, or this fraction of a small training set.
COMMON_ADDUCT_RECORDS, COMMON_ADDUCT_FRACTION = 100, 0.02
# Records of molecules that only one study has. With fewer, leave-one-group-out errors set the intervals.
MIN_SINGLE_STUDY_RECORDS = 200


class EnsembleModel(CalibratedModel):
    """The `ensemble` model. Its members all fit the residual of the size regression."""

    Settings = EnsembleSettings
    presets = {"new_lab": NEW_LAB_PRESET, "quick": QUICK_PRESET}  # noqa: RUF012
    auxiliary_network: DescriptorMLP | None = None

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame, work_directory: Path) -> None:
        rng, settings = np.random.default_rng(self.seed), self.settings
        primary, auxiliary = self.split_auxiliary_records(train)
        train = _select_common_adduct_records(primary)
        adducts, ccs = sorted(train["adduct"].unique()), train["ccs"].to_numpy(float)
        ions = featurise_ions(train, adducts)
        self.domain = fit_applicability_domain(ions, adducts)
        self.size_regression = fit_size_regression(ions, ccs, adducts)
        rare_adduct_only = featurise_ions(primary[~primary["smiles"].isin(train["smiles"])], adducts)
        self.fingerprint_index = build_fingerprint_index(ions.molecules + rare_adduct_only.molecules)
        if settings.auxiliary_source:
            auxiliary = auxiliary[auxiliary["adduct"].isin(adducts)]
            self.auxiliary_network = self._fit_auxiliary_network(auxiliary, rng)
        descriptors = self._build_descriptor_table(ions)
        target = self.size_regression.compute_residuals(ions, ccs)
        points = self._build_kernel_inputs(ions, descriptors)
        adduct_table = self.size_regression.adduct_table

        study_fractions = compute_study_fractions(train)
        study_terms = build_study_terms(study_fractions, descriptors[ions.molecule_index, LOG_VOLUME])
        subset = _select_stratified_subset(train, settings.max_process_records, rng)
        self.gaussian_process, cross_validation = fit_gaussian_process(
            train.iloc[subset],
            ions.select(subset),
            points.select(subset),
            target[subset],
            study_fractions[subset],
            study_terms[subset],
            adduct_table.shape[1],
            settings,
            rng,
        )
        self._fit_intervals(train.iloc[subset], points.select(subset), target[subset], cross_validation)
        target -= study_terms @ cross_validation.study_effects
        noise = np.full(len(train), np.median(cross_validation.noise_variance))
        noise[subset] = cross_validation.noise_variance
        self.trees = fit_residual_trees(
            points.inputs, target, 1 / (noise + 0.3), settings.tree_rounds, self.seed
        )
        labels, weights = target[:, None], (noise[:, None] + 0.15) ** -0.5
        # Alternate two configurations: their errors differ, whereas those of two seeds hardly do.
        configurations = [
            MLPHyperparameters(settings.epochs),
            MLPHyperparameters(settings.epochs * 5 // 8 or 1, vocabulary_size=3072, descriptor_scale=0.4),
        ]
        self.networks = [
            fit_mlp(ions, descriptors, adduct_table, labels, weights, hyperparameters, rng)
            for hyperparameters in islice(cycle(configurations), settings.networks)
        ]
        self.validation_scores = self.compute_conformal_scores(validation)
        validation_factor = compute_conformal_quantile(self.validation_scores)
        self.calibration.factor = np.maximum(self.calibration.factor, validation_factor)
        self._fit_adduct_transfer(primary)

    def _fit_intervals(
        self,
        records: pd.DataFrame,
        points: KernelInputs,
        target: np.ndarray,
        cross_validation: GPCrossValidation,
    ) -> None:
        """Fit the error trees and the conformal factor.

        The factor comes from the Gaussian process's leave-one-study-out errors on molecules that only one
        study has.
        """
        study = encode_studies(records)
        by_group, by_study = cross_validation.by_group, cross_validation.by_study
        is_unseen = pd.Series(study).groupby(encode_groups(records)).transform("nunique").to_numpy() == 1
        if is_unseen.sum() < MIN_SINGLE_STUDY_RECORDS:
            is_unseen, by_study = np.ones_like(is_unseen), by_group
        group_inputs, study_inputs = (
            _build_error_inputs(points, target - held_out.error, held_out.nearest_similarity)
            for held_out in (by_group, by_study)
        )
        study_inputs, study_errors = study_inputs[is_unseen], by_study.error[is_unseen]
        errors = np.r_[
            remove_study_offsets(by_group.error, study), remove_study_offsets(study_errors, study[is_unseen])
        ]
        self.error_trees = fit_error_trees(np.r_[group_inputs, study_inputs], np.abs(errors), self.seed)
        scores = study_errors / np.hypot(self.error_trees.predict(study_inputs), LAB_ERROR)
        self.calibration = IntervalCalibration(
            factor=np.array([compute_conformal_quantile(scores, CLOSED_FORM_COVERAGE)]),
            lab_error=np.array([LAB_ERROR]),
        )

    def split_auxiliary_records(self, train: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the primary records, whose values are to be reproduced, and those of `auxiliary_source`."""
        if not (source := self.settings.auxiliary_source):
            return train, train[:0]
        if "sources" not in train or not (is_auxiliary := train["sources"] == source).any():
            raise InvalidArgumentError(
                f"Setting auxiliary_source must be the source of a training record; got {source!r}."
            )
        return train[~is_auxiliary], train[is_auxiliary]

    def _fit_auxiliary_network(self, records: pd.DataFrame, rng: np.random.Generator) -> DescriptorMLP:
        """Fit an MLP to the auxiliary source.

        Its outputs become descriptors, so the members use the source's chemistry without its offset.
        """
        ions, regression = featurise_ions(records, self.adducts), self.size_regression
        target = regression.compute_residuals(ions, records["ccs"].to_numpy(float))[:, None]
        hyperparameters = MLPHyperparameters(epochs=max(self.settings.epochs // 3, 1), batch_size=256)
        descriptors = regression.standardize_descriptors(ions)
        network = fit_mlp(
            ions, descriptors, regression.adduct_table, target, np.ones(1), hyperparameters, rng
        )
        network.last = network.last[:, np.unique(ions.adduct_index)]
        return network

    def _predict_batch(self, ions: IonFeatures, similarity: np.ndarray) -> np.ndarray:
        descriptors = self._build_descriptor_table(ions)
        points = self._build_kernel_inputs(ions, descriptors)
        posterior_mean, nearest_similarity = self.gaussian_process.predict(ions, points)
        mlp_mean = np.mean(
            [network.predict(descriptors, ions.molecules) for network in self.networks], axis=0
        )
        member_predictions = [
            posterior_mean,
            mlp_mean[ions.molecule_index, ions.adduct_index, 0],
            self.trees.predict(points.inputs),
        ]
        model_error = self.error_trees.predict(
            _build_error_inputs(points, posterior_mean, nearest_similarity)
        )
        tree_weight = self.settings.tree_weight
        weights = [(1 - tree_weight) / 2, (1 - tree_weight) / 2, tree_weight]
        residual = weights @ np.array(member_predictions)
        return np.array([residual, np.hypot(model_error, self.calibration.lab_error)])

    def _build_descriptor_table(self, ions: IonFeatures) -> np.ndarray:
        """Return each molecule's standardised descriptors, followed by the auxiliary MLP's outputs."""
        descriptors = self.size_regression.standardize_descriptors(ions)
        if self.auxiliary_network is None:
            return descriptors
        # Scaled up, so that every member initially weights them like a whole block of descriptors.
        auxiliary_outputs = 4 * self.auxiliary_network.predict(descriptors, ions.molecules)[:, :, 0]
        return np.hstack([descriptors, auxiliary_outputs])

    def _build_kernel_inputs(self, ions: IonFeatures, descriptors: np.ndarray) -> KernelInputs:
        molecule_rows = descriptors[ions.molecule_index]
        adduct_rows = self.size_regression.adduct_table[ions.adduct_index]
        amplitude_blocks = [
            np.ones((len(ions), 1)),
            adduct_rows[:, : len(self.adducts)],
            molecule_rows[:, AMPLITUDE_COLUMNS],
        ]
        return KernelInputs(
            np.hstack([molecule_rows, adduct_rows]), np.hstack(amplitude_blocks, dtype=np.float32)
        )

    def write_weights(self, directory: Path) -> None:
        super().write_weights(directory)
        save_dataclass_arrays(directory / "process.safetensors", self.gaussian_process)
        for index, network in enumerate(self.networks):
            save_dataclass_arrays(directory / f"network_{index}.safetensors", network)
        if self.auxiliary_network is not None:
            save_dataclass_arrays(directory / "auxiliary.safetensors", self.auxiliary_network)
        save_trees(self.trees, directory / "trees.txt")
        save_trees(self.error_trees, directory / "error_trees.txt")

    def read_weights(self, directory: Path) -> None:
        super().read_weights(directory)
        self.gaussian_process = load_dataclass_arrays(directory / "process.safetensors", GaussianProcess)
        self.networks = [
            load_dataclass_arrays(directory / f"network_{index}.safetensors", DescriptorMLP)
            for index in range(self.settings.networks)
        ]
        if self.settings.auxiliary_source:
            self.auxiliary_network = load_dataclass_arrays(directory / "auxiliary.safetensors", DescriptorMLP)
        self.trees = load_trees(directory / "trees.txt")
        self.error_trees = load_trees(directory / "error_trees.txt")

    def describe(self) -> dict[str, Any]:
        mlp_parameter_count = sum(network.parameter_count for network in self.networks)
        return {**super().describe(), "parameters": mlp_parameter_count + len(self.gaussian_process.weights)}


def _select_common_adduct_records(records: pd.DataFrame) -> pd.DataFrame:
    """Return the records of the adducts that are frequent enough to be learned directly."""
    if len(records) < MIN_TRAINING_RECORDS:
        raise ModelError(f"Training needs at least {MIN_TRAINING_RECORDS} records; got {len(records)}.")
    counts = records.groupby("adduct")["ccs"].transform("size")
    return records[counts >= min(COMMON_ADDUCT_RECORDS, COMMON_ADDUCT_FRACTION * len(counts), counts.max())]


def _select_stratified_subset(train: pd.DataFrame, max_records: int, rng: np.random.Generator) -> np.ndarray:
    """Return the sorted row indices for the Gaussian process, whose cost is cubic.

    Above `max_records`, the largest strata of adduct, chemical class and study are subsampled first.
    """
    strata = train.filter(["adduct", "chemical_class"]).assign(study=encode_studies(train))
    permutation = rng.permutation(len(train))
    rank_in_stratum = strata.iloc[permutation].groupby(list(strata), dropna=False).cumcount().to_numpy()
    return np.sort(permutation[np.argsort(rank_in_stratum, kind="stable")[:max_records]])


def _build_error_inputs(
    points: KernelInputs, residual: np.ndarray, nearest_similarity: np.ndarray
) -> np.ndarray:
    size_columns = points.inputs[:, :SIZE_COLUMN_COUNT]
    return np.column_stack([points.amplitude_inputs, size_columns, residual, nearest_similarity])
