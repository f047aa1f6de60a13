"""A multilayer perceptron in NumPy, from descriptors and fragment counts to outputs for each adduct."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ccsbench.utils.progress import track_progress

from .adam import Adam
from .features import IonFeatures, MoleculeFeatures

HUBER_DELTA = 0.2
_DROPOUT_POOL_SIZE = 2048  # rows of precomputed masks, from which each batch takes a slice


@dataclass
class DescriptorMLP:
    """The weights of an MLP with SiLU activations. The field names are keys in its safetensors file."""

    vocabulary: np.ndarray  # sorted ids of the most frequent fragments
    first: np.ndarray  # input, unit
    hidden: np.ndarray  # layer, input unit, output unit
    biases: np.ndarray  # of the first layer, then of each hidden one
    last: np.ndarray  # unit (and a final row of biases), adduct, output

    @property
    def parameter_count(self) -> int:
        return self.first.size + self.hidden.size + self.biases.size + self.last.size

    def predict(self, descriptors: np.ndarray, molecules: list[MoleculeFeatures]) -> np.ndarray:
        """Return an array indexed by molecule, adduct and output, from standardised `descriptors`.

        Columns that were appended to the descriptors after training are ignored.
        """
        descriptor_count = len(self.first) - 1 - len(self.vocabulary)
        activations = _build_inputs(descriptors[:, :descriptor_count], molecules, self.vocabulary)
        for weights, bias in zip([self.first, *self.hidden], self.biases, strict=True):
            activations = activations @ weights + bias
            activations *= _compute_sigmoid(activations)
        return np.tensordot(activations, self.last[:-1], 1) + self.last[-1]

    def cast_weights(self, dtype: type) -> "DescriptorMLP":
        """Return a copy with the large weight matrices, `first` and `hidden`, in `dtype`."""
        return replace(self, first=self.first.astype(dtype), hidden=self.hidden.astype(dtype))


@dataclass(frozen=True)
class MLPHyperparameters:
    epochs: int
    width: int = 256
    vocabulary_size: int = 1024
    descriptor_scale: float = 1.0  # below 1, the network relies more on fragments
    dropout: float = 0.1
    batch_size: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.1


def fit_mlp(
    ions: IonFeatures,
    descriptors: np.ndarray,
    adduct_table: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    hyperparameters: MLPHyperparameters,
    rng: np.random.Generator,
) -> DescriptorMLP:
    """Fit an MLP by backpropagation, with the Huber loss.

    `descriptors` are standardised, with a row for each molecule. `targets` has a row for each ion and a
    column for each output, and `weights` broadcasts to it.
    """
    epochs, width, dropout = hyperparameters.epochs, hyperparameters.width, hyperparameters.dropout
    fragments = np.concatenate([molecule.fragments for molecule in ions.molecules])
    fragment_ids, frequencies = np.unique(fragments, return_counts=True)
    most_frequent = np.argsort(-frequencies, kind="stable")[: hyperparameters.vocabulary_size]
    vocabulary = np.sort(fragment_ids[most_frequent])
    inputs = _build_inputs(descriptors * hyperparameters.descriptor_scale, ions.molecules, vocabulary)
    labels, loss_weights = np.zeros((2, len(inputs), len(adduct_table), targets.shape[1]), np.float32)
    labels[ions.molecule_index, ions.adduct_index] = targets
    loss_weights[ions.molecule_index, ions.adduct_index] = weights / weights.mean()

    # An adduct's output is a sum of heads: a shared one, its own, and one for each composition feature.
    mixing = 0.5 * np.hstack([np.ones((len(adduct_table), 1)), adduct_table], dtype=np.float32)
    sizes = [inputs.shape[1], *[width] * 3, mixing.shape[1] * targets.shape[1]]
    layers = [
        rng.uniform(-1, 1, (fan_in, fan_out)).astype(np.float32) / fan_in**0.5
        for fan_in, fan_out in pairwise(sizes)
    ]
    biases = [np.zeros(size, np.float32) for size in sizes[1:]]
    mask_pools = [
        (rng.random((_DROPOUT_POOL_SIZE, size)) >= dropout) / np.float32(1 - dropout) for size in sizes[:3]
    ]
    batch_count = -(-len(inputs) // hyperparameters.batch_size)
    optimiser = Adam(
        layers + biases,
        [hyperparameters.learning_rate] * 8,
        epochs * batch_count,
        hyperparameters.weight_decay,
    )
    with track_progress("Training a network", epochs) as advance:
        for _ in range(epochs):
            for indices in np.array_split(rng.permutation(len(inputs)), batch_count):
                row_count = len(indices)
                masks = [
                    pool[rng.integers(_DROPOUT_POOL_SIZE - row_count) :][:row_count] for pool in mask_pools
                ]
                batch = inputs[indices], labels[indices], loss_weights[indices] / row_count
                optimiser.step(compute_loss_gradients(layers, biases, mixing, [*masks, 1], *batch))
            advance(1)
    layers[0][: descriptors.shape[1]] *= hyperparameters.descriptor_scale
    last = mixing @ np.vstack([layers[-1], biases[-1]]).reshape(width + 1, mixing.shape[1], -1)
    return DescriptorMLP(vocabulary, layers[0], np.array(layers[1:-1]), np.array(biases[:-1]), last)


def compute_loss_gradients(
    layers: list[np.ndarray],
    biases: list[np.ndarray],
    mixing: np.ndarray,
    dropout_masks: list[np.ndarray | int],
    inputs: np.ndarray,
    labels: np.ndarray,
    loss_weights: np.ndarray,
) -> list[np.ndarray]:
    """Return the gradients of the Huber loss with respect to each of `layers`, then each of `biases`."""
    layer_inputs, derivatives = [inputs * dropout_masks[0]], []
    for layer, bias, mask in zip(layers[:-1], biases[:-1], dropout_masks[1:], strict=True):
        preactivations = layer_inputs[-1] @ layer + bias
        gate = _compute_sigmoid(preactivations)
        activations = preactivations * gate
        derivatives.append((gate + activations * (1 - gate)) * mask)
        layer_inputs.append(activations * mask)
    output = mixing @ (layer_inputs[-1] @ layers[-1] + biases[-1]).reshape(len(inputs), mixing.shape[1], -1)
    output_gradient = np.clip((output - labels) / HUBER_DELTA, -1, 1) * loss_weights
    deltas = [(mixing.T @ output_gradient).reshape(len(inputs), -1)]
    for layer, derivative in zip(layers[:0:-1], derivatives[::-1], strict=True):
        deltas.insert(0, (deltas[0] @ layer.T) * derivative)
    layer_gradients = [layer_input.T @ delta for layer_input, delta in zip(layer_inputs, deltas, strict=True)]
    return layer_gradients + [delta.sum(0) for delta in deltas]


def _build_inputs(
    descriptors: np.ndarray, molecules: list[MoleculeFeatures], vocabulary: np.ndarray
) -> np.ndarray:
    """Return the descriptors, the out-of-vocabulary fraction of fragments, and the fragment counts."""
    fragments = np.concatenate([molecule.fragments for molecule in molecules])
    counts = np.concatenate([molecule.counts for molecule in molecules])
    rows = np.arange(len(molecules)).repeat([len(molecule.counts) for molecule in molecules])
    columns = np.searchsorted(vocabulary, fragments) % len(vocabulary)
    is_known = vocabulary[columns] == fragments
    descriptor_count = descriptors.shape[1]
    inputs = np.zeros((len(molecules), descriptor_count + 1 + len(vocabulary)), np.float32)
    inputs[:, :descriptor_count] = descriptors
    inputs[:, descriptor_count] = 8 * np.bincount(rows, counts * ~is_known) / np.bincount(rows, counts) - 1
    inputs[rows[is_known], descriptor_count + 1 + columns[is_known]] = 1.5 * np.log1p(counts[is_known])
    return inputs


def _compute_sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)
