"""An exact Gaussian process over ions, with closed-form cross-validation errors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from ccsbench.chem.similarity import iter_similarity_blocks
from ccsbench.utils.progress import track_progress

from .features import IonFeatures
from .kernel import KernelInputs, MaternSumKernel
from .kernel_optimization import MIN_NOISE, optimize_kernel
from .settings import EnsembleSettings
from .study_effects import compute_replicate_features, encode_groups, encode_studies

_ROW_BATCH_SIZE = 256


@dataclass
class GaussianProcess(MaternSumKernel):
    """A kernel with its training ions. The field names are keys in `process.safetensors`."""

    inputs: np.ndarray  # `KernelInputs.inputs`
    character: np.ndarray  # `KernelInputs.amplitude_inputs`
    weights: np.ndarray
    molecule: np.ndarray  # each ion's molecule index
    tokens: np.ndarray  # the molecules' fingerprints, concatenated
    token_ends: np.ndarray

    def predict(self, ions: IonFeatures, points: KernelInputs) -> tuple[np.ndarray, np.ndarray]:
        """Return each ion's posterior mean, and its Tanimoto similarity to the nearest training molecule."""
        similarity = _compute_similarity_matrix(ions, np.split(self.tokens, self.token_ends[:-1]))
        training_points, means = KernelInputs(self.inputs, self.character), []
        for start in range(0, len(ions), _ROW_BATCH_SIZE):
            batch = slice(start, start + _ROW_BATCH_SIZE)
            dissimilarity = 1 - similarity[ions.molecule_index[batch]].take(self.molecule, 1)
            covariance = self.compute_covariance(points.select(batch), training_points, dissimilarity)
            means.append(covariance @ self.weights)
        return np.concatenate(means), similarity.max(1)[ions.molecule_index]


class HeldOutResiduals(NamedTuple):
    """Values for each training record, with all the records of its fold held out."""

    error: np.ndarray
    nearest_similarity: np.ndarray  # to the nearest molecule with no record in the fold


class GPCrossValidation(NamedTuple):
    """What fitting estimates about the training records."""

    study_effects: np.ndarray  # the coefficients of the study terms that were subtracted from the labels
    noise_variance: np.ndarray
    by_group: HeldOutResiduals  # leave-one-group-out
    by_study: HeldOutResiduals  # leave-one-study-out


def fit_gaussian_process(
    records: pd.DataFrame,
    ions: IonFeatures,
    points: KernelInputs,
    target: np.ndarray,
    study_fractions: np.ndarray,
    study_terms: np.ndarray,
    adduct_column_count: int,
    settings: EnsembleSettings,
    rng: np.random.Generator,
) -> tuple[GaussianProcess, GPCrossValidation]:
    """Optimise the kernel and condition on `target`. Return the process and its cross-validation."""
    tokens, molecule_index = [molecule.to_tokens() for molecule in ions.molecules], ions.molecule_index
    dissimilarity = 1 - _compute_similarity_matrix(ions, tokens)
    noise_features = np.hstack([compute_replicate_features(records), study_fractions])
    kernel, noise_variance, outlier_factors = optimize_kernel(
        points,
        molecule_index,
        dissimilarity,
        noise_features,
        target,
        adduct_column_count,
        settings.kernel_steps,
        rng,
    )
    covariance = _compute_lower_covariance(kernel, points, molecule_index, dissimilarity)
    covariance[np.diag_indices(len(ions))] += noise_variance * outlier_factors + MIN_NOISE
    cholesky, _ = linalg.cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    study_effects = settings.offset_removal * estimate_study_effects(cholesky, study_terms, target)
    study_bias = study_terms @ study_effects
    weights = linalg.cho_solve((cholesky, False), target - study_bias, check_finite=False)
    precision, _ = linalg.lapack.spotri(cholesky, overwrite_c=True)

    group, study = encode_groups(records), encode_studies(records)
    # Holding out a majority study would leave too little to train on, so it is held out by group.
    in_majority_study = np.bincount(study)[study] > len(study) / 2
    by_group, by_study = (
        HeldOutResiduals(
            compute_held_out_errors(precision, weights, fold_ids) + study_bias,
            _compute_held_out_similarity(dissimilarity, molecule_index, fold_ids),
        )
        for fold_ids in (group, np.where(in_majority_study, -1 - group, study))
    )
    process = GaussianProcess(
        **vars(kernel),
        inputs=points.inputs,
        character=points.amplitude_inputs,
        weights=weights,
        molecule=molecule_index,
        tokens=np.concatenate(tokens),
        token_ends=np.cumsum([len(fingerprint) for fingerprint in tokens]),
    )
    return process, GPCrossValidation(study_effects, noise_variance, by_group, by_study)


def estimate_study_effects(upper_cholesky: np.ndarray, terms: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the coefficients of `terms`, as standard normal random effects added to the process."""
    whitened = linalg.solve_triangular(upper_cholesky, np.c_[terms, target], trans="T", check_finite=False)
    design, prior = whitened[:, :-1], np.eye(terms.shape[1], dtype=np.float32)
    return np.linalg.solve(design.T @ design + prior, design.T @ whitened[:, -1])


def compute_held_out_errors(
    upper_precision: np.ndarray, weights: np.ndarray, fold_ids: np.ndarray
) -> np.ndarray:
    """Return each target minus its prediction from the other folds, without refitting."""
    errors = np.zeros_like(weights)
    for indices in pd.Series(fold_ids).groupby(fold_ids).indices.values():
        cholesky = linalg.cho_factor(upper_precision[np.ix_(indices, indices)], check_finite=False)
        errors[indices] = linalg.cho_solve(cholesky, weights[indices], check_finite=False)
    return errors


def _compute_held_out_similarity(
    dissimilarity: np.ndarray, molecule_index: np.ndarray, fold_ids: np.ndarray
) -> np.ndarray:
    nearest_similarity = np.zeros(len(molecule_index))
    for indices in pd.Series(fold_ids).groupby(fold_ids).indices.values():
        fold_dissimilarity = dissimilarity[molecule_index[indices]]
        fold_dissimilarity[:, molecule_index[indices]] = 1
        nearest_similarity[indices] = 1 - fold_dissimilarity.min(1)
    return nearest_similarity


def _compute_similarity_matrix(ions: IonFeatures, reference_tokens: list[np.ndarray]) -> np.ndarray:
    query_tokens = [molecule.to_tokens() for molecule in ions.molecules]
    return np.vstack(list(iter_similarity_blocks(query_tokens, reference_tokens)))


def _compute_lower_covariance(
    kernel: MaternSumKernel, points: KernelInputs, molecule_index: np.ndarray, dissimilarity: np.ndarray
) -> np.ndarray:
    """Return the covariance matrix, with only the blocks on and below the diagonal filled."""
    ion_count = len(molecule_index)
    covariance = np.zeros((ion_count, ion_count), np.float32)
    with track_progress("Covariance", ion_count) as advance:
        for start in range(0, ion_count, _ROW_BATCH_SIZE):
            rows, columns = slice(start, start + _ROW_BATCH_SIZE), slice(start + _ROW_BATCH_SIZE)
            block = dissimilarity[molecule_index[rows]].take(molecule_index[columns], 1)
            covariance[rows, columns] = kernel.compute_covariance(
                points.select(rows), points.select(columns), block
            )
            advance(len(block))
    return covariance
