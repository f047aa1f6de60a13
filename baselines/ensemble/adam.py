"""The Adam optimiser in NumPy, so that neither `ensemble` nor `fast` needs PyTorch, even to train."""

from collections.abc import Sequence

import numpy as np


class Adam:
    """Adam with decoupled weight decay. The learning rate warms up, then falls to zero at `total_steps`."""

    def __init__(
        self,
        parameters: Sequence[np.ndarray],
        learning_rates: Sequence[float],
        total_steps: int,
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters, self.learning_rates = parameters, learning_rates
        self.total_steps, self.weight_decay = total_steps, weight_decay
        self.first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self.second_moments = [np.zeros_like(parameter) for parameter in parameters]
        self.step_count = 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        """Update the parameters in place. `gradients` are overwritten, as scratch space."""
        self.step_count += 1
        elapsed_fraction = self.step_count / (self.total_steps + 1)
        schedule = min(1, 20 * elapsed_fraction, 1.5 * (1 - elapsed_fraction))
        # The two moments are not normalised, which saves a pass over each.
        correction = 0.15 / (1 - 0.85**self.step_count) * ((1 - 0.99**self.step_count) / 0.01) ** 0.5
        for parameter, learning_rate, first_moment, second_moment, gradient in zip(
            self.parameters,
            self.learning_rates,
            self.first_moments,
            self.second_moments,
            gradients,
            strict=True,
        ):
            gradient += 1e-12  # keeps the moments of unused weights from decaying into slow subnormal numbers
            first_moment *= 0.85
            first_moment += gradient
            second_moment *= 0.99
            second_moment += np.square(gradient, out=gradient)
            update = np.sqrt(second_moment, out=gradient)
            update += 1e-7
            np.divide(first_moment, update, out=update)
            update *= learning_rate * schedule * correction
            parameter *= 1 - learning_rate * schedule * self.weight_decay
            parameter -= update
