"""The Gaussian process's covariance function, a sum of Matérn 3/2 kernels, and its gradients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class KernelInputs(NamedTuple):
    """Arrays with a row for each ion."""

    inputs: np.ndarray  # standardised descriptors, then the adduct's row of the adduct table
    amplitude_inputs: np.ndarray  # a constant, the one-hot adduct and a few descriptors

    def select(self, indices: np.ndarray | slice) -> "KernelInputs":
        return KernelInputs(self.inputs[indices], self.amplitude_inputs[indices])


@dataclass
class MaternSumKernel:
    """Hyperparameters, each with a row for each term of the sum. The field names are stored keys."""

    log_relevance: np.ndarray  # of each input to the squared distance
    log_fingerprint_relevance: np.ndarray  # of one minus the Tanimoto similarity
    log_amplitude: np.ndarray  # coefficients of `amplitude_inputs`: lipids have smaller residuals than drugs

    def compute_covariance(
        self, left: KernelInputs, right: KernelInputs, dissimilarity: np.ndarray
    ) -> np.ndarray:
        covariance = np.zeros_like(dissimilarity)
        for term_index in range(len(self.log_relevance)):
            covariance += self.compute_term(term_index, left, right, dissimilarity)[0]
        return covariance

    def compute_term(
        self, term_index: int, left: KernelInputs, right: KernelInputs, dissimilarity: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one term, and -2 times its derivative with respect to the squared distance."""
        scale = np.exp(self.log_relevance[term_index] / 2)
        scaled_left, scaled_right = left.inputs * scale, right.inputs * scale
        distance = (-2 * scaled_left) @ scaled_right.T
        distance += np.square(scaled_left).sum(1)[:, None]
        distance += np.square(scaled_right).sum(1)
        distance += np.exp(self.log_fingerprint_relevance[term_index]) * dissimilarity
        np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
        decay = (left.amplitude_inputs @ self.log_amplitude[term_index])[:, None] - distance
        decay += right.amplitude_inputs @ self.log_amplitude[term_index]
        np.exp(decay, out=decay)
        distance += 1
        distance *= decay
        return distance, decay

    def compute_gradients(
        self,
        points: KernelInputs,
        dissimilarity: np.ndarray,
        terms: list[tuple[np.ndarray, np.ndarray]],
        covariance_gradient: np.ndarray,
    ) -> list[np.ndarray]:
        """Return a loss's gradient with respect to each field.

        `covariance_gradient` is the loss's symmetric gradient with respect to the covariance of `points`.
        """
        relevance, fingerprint, amplitude = [], [], []
        for covariance, decay in terms:
            pair_weights = covariance_gradient * decay
            laplacian = pair_weights.sum(1)[:, None] * points.inputs - pair_weights @ points.inputs
            relevance.append(-(points.inputs * laplacian).sum(0))
            fingerprint.append(-np.vdot(pair_weights, dissimilarity) / 2)
            amplitude.append(
                2 * np.einsum("ij,ij->i", covariance_gradient, covariance) @ points.amplitude_inputs
            )
        return [
            np.array(relevance) * np.exp(self.log_relevance),
            np.array(fingerprint) * np.exp(self.log_fingerprint_relevance),
            np.array(amplitude),
        ]
