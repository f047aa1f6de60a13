"""The Tanimoto similarity of a molecule to a model's nearest training molecule."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .features import MoleculeFeatures, expand_count_tokens

HASH_BITS = 12  # folding raises a Tanimoto similarity by about 0.01
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class FingerprintIndex:
    """The training molecules' folded count fingerprints, shortest first. The field names are stored keys."""

    bits: np.ndarray  # concatenated
    sizes: np.ndarray

    def compute_nearest_similarity(self, molecules: list[MoleculeFeatures]) -> np.ndarray:
        """Return each molecule's highest Tanimoto similarity to a training molecule."""
        sizes, starts = np.unique(self.sizes, return_index=True)
        queries = _compute_folded_fingerprints(molecules)
        shared = np.array(
            [np.maximum.reduceat(self._count_shared_bits(bits), starts) for bits in queries], float
        )
        return (shared / (np.array([[len(bits)] for bits in queries]) + sizes - shared)).max(1)

    def _count_shared_bits(self, bits: np.ndarray) -> np.ndarray:
        return np.add.reduce(self._bit_matrix[bits], 0, np.min_scalar_type(len(bits)))

    @cached_property
    def _bit_matrix(self) -> np.ndarray:
        """Indicators, with a row for each bit and a column for each training molecule."""
        matrix = np.zeros((2**HASH_BITS, len(self.sizes)), np.uint8)
        matrix[self.bits, np.arange(len(self.sizes)).repeat(self.sizes)] = 1
        return matrix


def build_fingerprint_index(molecules: list[MoleculeFeatures]) -> FingerprintIndex:
    distinct = {tuple(bits.tolist()) for bits in _compute_folded_fingerprints(molecules)}
    ordered = sorted(distinct, key=lambda bits: (len(bits), bits))
    return FingerprintIndex(np.concatenate(ordered).astype(np.uint16), np.array(list(map(len, ordered))))


def _compute_folded_fingerprints(molecules: list[MoleculeFeatures]) -> list[np.ndarray]:
    """Return each molecule's sorted, distinct bit indices."""
    counts = np.concatenate([molecule.counts for molecule in molecules])
    tokens = expand_count_tokens(np.concatenate([molecule.fragments for molecule in molecules]), counts)
    fragment_counts = [len(molecule.counts) for molecule in molecules]
    molecule_index = np.arange(len(molecules)).repeat(fragment_counts).repeat(counts)
    bits = (tokens * _HASH_MULTIPLIER >> np.uint64(64 - HASH_BITS)).astype(int)
    keys = np.sort(molecule_index << HASH_BITS | bits)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.split(keys % 2**HASH_BITS, np.searchsorted(keys >> HASH_BITS, np.arange(1, len(molecules))))
