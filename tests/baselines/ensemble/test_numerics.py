"""Hand-written gradients and closed forms, against finite differences and brute force."""

import numpy as np
import pytest
from scipy import optimize, stats

from ccsbench_baselines.ensemble.adam import Adam
from ccsbench_baselines.ensemble.conformal import compute_conformal_quantile
from ccsbench_baselines.ensemble.gaussian_process import compute_held_out_errors, estimate_study_effects
from ccsbench_baselines.ensemble.kernel import KernelInputs, MaternSumKernel
from ccsbench_baselines.ensemble.kernel_optimization import MIN_NOISE, compute_likelihood_gradients
from ccsbench_baselines.ensemble.mlp import HUBER_DELTA, compute_loss_gradients


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def compute_numerical_gradient(compute_loss, array):
    original = array.copy()

    def compute_loss_at(flat):
        array[...] = flat.reshape(array.shape)
        return compute_loss()

    gradient = optimize.approx_fprime(original.ravel(), compute_loss_at, 1e-6)
    array[...] = original
    return gradient.reshape(array.shape)


def test_compute_covariance_matches_sklearn_matern(rng):
    from sklearn.gaussian_process.kernels import Matern

    points = KernelInputs(rng.normal(size=(8, 3)), np.ones((8, 1)))
    lengths = np.array([0.5, 1.0, 3.0])
    kernel = MaternSumKernel(np.log(3 / lengths**2)[None], np.zeros(1), np.zeros((1, 1)))
    expected = Matern(lengths, nu=1.5)(points.inputs)
    np.testing.assert_allclose(
        kernel.compute_covariance(points, points, np.zeros((8, 8))), expected, atol=1e-9
    )


def test_compute_likelihood_gradients_matches_finite_differences(rng):
    points = KernelInputs(rng.normal(size=(12, 3)), rng.normal(size=(12, 2)))
    coordinates, target, noise = rng.random(12), rng.normal(size=12), rng.uniform(0.1, 0.5, 12)
    dissimilarity = np.abs(coordinates[:, None] - coordinates)
    kernel = MaternSumKernel(rng.normal(size=(2, 3)), rng.normal(size=2), rng.normal(size=(2, 2)) / 4)

    def compute_loss():
        covariance = kernel.compute_covariance(points, points, dissimilarity) + np.diag(noise + MIN_NOISE)
        return -stats.multivariate_normal(cov=covariance).logpdf(target)

    gradients, noise_gradient, _ = compute_likelihood_gradients(kernel, points, dissimilarity, noise, target)
    for gradient, array in zip([*gradients, noise_gradient], [*vars(kernel).values(), noise], strict=True):
        np.testing.assert_allclose(gradient, compute_numerical_gradient(compute_loss, array), atol=1e-3)


def test_compute_held_out_errors_matches_refitting(rng):
    factors, target, fold_ids = rng.normal(size=(20, 6)), rng.normal(size=20), rng.integers(4, size=20)
    covariance = factors @ factors.T + np.eye(20)
    precision = np.linalg.inv(covariance)
    errors = compute_held_out_errors(np.triu(precision), precision @ target, fold_ids)
    for fold_id in range(4):
        is_held_out = fold_ids == fold_id
        refitted = covariance[is_held_out][:, ~is_held_out] @ np.linalg.solve(
            covariance[~is_held_out][:, ~is_held_out], target[~is_held_out]
        )
        np.testing.assert_allclose(errors[is_held_out], target[is_held_out] - refitted)


def test_estimate_study_effects_matches_study_kernel(rng):
    factors, target, study_fractions = (
        rng.normal(size=(20, 6)),
        rng.normal(size=20),
        np.eye(3)[np.arange(20) % 3],
    )
    covariance, variance = factors @ factors.T + np.eye(20), 0.4**2
    joint = (
        variance
        * study_fractions.T
        @ np.linalg.solve(covariance + variance * study_fractions @ study_fractions.T, target)
    )
    offsets = 0.4 * estimate_study_effects(np.linalg.cholesky(covariance).T, 0.4 * study_fractions, target)
    np.testing.assert_allclose(offsets, joint, 1e-5)


def test_compute_loss_gradients_matches_finite_differences(rng):
    layers = [rng.normal(size=shape) / 2 for shape in [(4, 5), (5, 5), (5, 6)]]
    biases = [rng.normal(size=layer.shape[1]) for layer in layers]
    masks = [2.0 * rng.integers(2, size=(7, 4)), 2.0 * rng.integers(2, size=(7, 5)), 1]
    mixing, inputs = rng.normal(size=(2, 3)), rng.normal(size=(7, 4))
    targets, loss_weights = rng.normal(size=(7, 2, 2)), rng.random((7, 2, 2))

    def compute_loss():
        from scipy.special import expit, huber

        activations = inputs
        for layer, bias, mask in zip(layers, biases, masks, strict=True):
            preactivations = (activations * mask) @ layer + bias
            activations = preactivations * expit(preactivations)
        output = np.einsum("ak,nkq->naq", mixing, preactivations.reshape(7, 3, 2))
        return (loss_weights * huber(HUBER_DELTA, output - targets)).sum() / HUBER_DELTA

    gradients = compute_loss_gradients(layers, biases, mixing, masks, inputs, targets, loss_weights)
    for gradient, array in zip(gradients, layers + biases, strict=True):
        np.testing.assert_allclose(gradient, compute_numerical_gradient(compute_loss, array), atol=1e-3)


def test_adam_minimizes_ill_conditioned_quadratic():
    position, curvature = np.zeros(3), np.array([0.01, 1, 100])
    optimiser = Adam([position], [0.1], total_steps=300)
    for _ in range(300):
        optimiser.step([curvature * (position - [1, -2, 3])])
    np.testing.assert_allclose(position, [1, -2, 3], atol=0.01)


def test_compute_conformal_quantile_has_finite_sample_coverage(rng):
    assert compute_conformal_quantile(2 * rng.normal(size=50_000)) == pytest.approx(2 * 1.96, rel=0.02)
    miss_rates = [2 * stats.norm.sf(compute_conformal_quantile(rng.normal(size=39))) for _ in range(2000)]
    assert np.mean(miss_rates) == pytest.approx(0.05, abs=0.003)
