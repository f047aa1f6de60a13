"""Optimisation of the kernel and each record's noise by marginal likelihood, on blocks of similar ions."""

import numpy as np
from scipy import linalg

from ccsbench.utils.progress import track_progress

from .adam import Adam
from .descriptors import SIZE_COLUMN_COUNT
from .kernel import KernelInputs, MaternSumKernel

BLOCK_SIZE = 1300
MIN_NOISE = 0.01
DEGREES_OF_FREEDOM = 3  # of the Student-t noise that discounts outliers
# For each field of the kernel, then for the noise coefficients.
_LEARNING_RATES = (0.17, 0.17, 0.025, 0.07)
_PRIOR_PRECISIONS = (0.3, 0.0, 30.0, 3.0)


def optimize_kernel(
    points: KernelInputs,
    molecule_index: np.ndarray,
    dissimilarity: np.ndarray,
    noise_features: np.ndarray,
    target: np.ndarray,
    adduct_column_count: int,
    step_count: int,
    rng: np.random.Generator,
) -> tuple[MaternSumKernel, np.ndarray, np.ndarray]:
    """Return the kernel, the noise variances that `noise_features` predict, and the outlier factors."""
    kernel = _initialize_kernel(points, adduct_column_count)
    noise_features = np.hstack([points.amplitude_inputs, noise_features], dtype=np.float32)
    noise_coefficients = np.zeros(noise_features.shape[1], np.float32)
    noise_coefficients[0] = -1.8
    parameters = [*vars(kernel).values(), noise_coefficients]
    initial_values = [parameter.copy() for parameter in parameters]
    optimiser = Adam(parameters, _LEARNING_RATES, step_count)
    outlier_factors = np.ones(len(target), np.float32)
    pending_blocks: list[np.ndarray] = []
    with track_progress("Tuning the kernel", step_count) as advance:
        for _ in range(step_count):
            pending_blocks = pending_blocks or _partition_ions(points.inputs[:, :-adduct_column_count], rng)
            block = pending_blocks.pop(rng.integers(len(pending_blocks)))
            base_noise = np.exp(noise_features[block] @ noise_coefficients)
            noise = base_noise * outlier_factors[block]
            block_dissimilarity = dissimilarity[molecule_index[block]].take(molecule_index[block], 1)
            gradients, noise_gradient, squared_error = compute_likelihood_gradients(
                kernel, points.select(block), block_dissimilarity, noise, target[block]
            )
            gradients.append((noise_gradient * noise) @ noise_features[block])
            outlier_factors[block] = (DEGREES_OF_FREEDOM + squared_error / base_noise) / (
                DEGREES_OF_FREEDOM + 1
            )
            _add_prior_gradients(gradients, parameters, initial_values, len(block) / len(target))
            optimiser.step(gradients)
            advance(1)
    return kernel, np.exp(noise_features @ noise_coefficients), outlier_factors


def compute_likelihood_gradients(
    kernel: MaternSumKernel,
    points: KernelInputs,
    dissimilarity: np.ndarray,
    noise: np.ndarray,
    target: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Differentiate the negative log marginal likelihood.

    Returns:
        The gradients with respect to the fields of `kernel`, the gradient with respect to `noise`, and each
        label's expected squared error.
    """
    term_count = len(kernel.log_relevance)
    terms = [kernel.compute_term(index, points, points, dissimilarity) for index in range(term_count)]
    covariance = np.diag(noise + MIN_NOISE)
    for term, _ in terms:
        covariance += term
    precision = linalg.inv(covariance, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = precision @ target
    covariance_gradient = (precision - np.outer(weights, weights)) / 2
    squared_error = (noise * weights) ** 2 + noise * (1 - noise * precision.diagonal())
    kernel_gradients = kernel.compute_gradients(points, dissimilarity, terms, covariance_gradient)
    return kernel_gradients, covariance_gradient.diagonal(), squared_error


def _initialize_kernel(points: KernelInputs, adduct_column_count: int) -> MaternSumKernel:
    """Return three terms: one shared by adducts, one specific to each, and one for close analogues."""
    input_count = points.inputs.shape[1]
    log_relevance = np.full((3, input_count), np.log(0.5 / input_count), np.float32)
    log_relevance[:, :SIZE_COLUMN_COUNT] += 1.5
    log_relevance[2] -= 1
    log_relevance[:, -adduct_column_count:] = [[-3], [0], [-3]]
    log_amplitude = np.zeros((3, points.amplitude_inputs.shape[1]), np.float32)
    log_amplitude[:, 0] = 0.3, -0.3, -0.7
    return MaternSumKernel(log_relevance, np.array([-3, -2, 1], np.float32), log_amplitude)


def _add_prior_gradients(
    gradients: list[np.ndarray],
    parameters: list[np.ndarray],
    initial_values: list[np.ndarray],
    data_fraction: float,
) -> None:
    """Shrink towards `initial_values`, but leave the overall length scales, amplitudes and noise free."""
    deviations = [parameter - initial for parameter, initial in zip(parameters, initial_values, strict=True)]
    deviations[0] -= deviations[0].mean(1, keepdims=True)
    deviations[2][:, 0] = deviations[3][0] = 0
    for gradient, deviation, precision in zip(gradients, deviations, _PRIOR_PRECISIONS, strict=True):
        gradient += data_fraction * precision * deviation


def _partition_ions(descriptors: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return blocks of at most `BLOCK_SIZE` row indices.

    Bisecting along random projections keeps most ions with their neighbours and their other adducts.
    """
    blocks = [np.arange(len(descriptors))]
    while len(blocks[0]) > BLOCK_SIZE:
        halves = []
        for block in blocks:
            centred = descriptors[block] - descriptors[block].mean(0)
            direction = rng.standard_normal(len(block), np.float32) @ centred
            halves += np.array_split(block[np.argsort(centred @ direction)], 2)
        blocks = halves
    return blocks
