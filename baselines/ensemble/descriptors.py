"""Descriptors of size, shape, flexibility and charge sites, from molecular graphs alone.

Stored models address descriptors by column index, so a new one must be appended.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from .functional_groups import FUNCTIONAL_GROUPS
from .graphs import MAX_PATH_LENGTH, StackedGraphs

LOG_VOLUME, LOG_DENSITY, ROTOR_FRACTION, NITROGEN_FRACTION = 0, 2, 10, 14  # column indices
SIZE_COLUMN_COUNT = 23  # the leading logarithms and fractions, in which log CCS is nearly linear
# The columns that set the kernel's amplitude: the volume; the fractions of hydrogen, rings, rotors and polar
# area; and the fractions of aromatic, chain and ring atoms.
AMPLITUDE_COLUMNS = [0, 8, 9, 10, 12, 62, 63, 64]

_ELEMENTS = np.array([6, 7, 8, 9, 15, 16, 17, 35, 53, 14])


def _encode_groups(**weights: float) -> list[float]:
    return [weights.get(name, 0.0) for name in FUNCTIONAL_GROUPS]


# Approximate log odds that a group is protonated, or deprotonated. Only their order matters much.
_SITE_LOG_ODDS = np.array([
    _encode_groups(
        cation=14, amidine=12, amine=10, aromatic_n=8, amide=6, aniline=5, ketone=5, oxo=3, ether=2
    ),
    _encode_groups(oxo_acid=14, carboxyl=11, acidic_nh=8, phenol=8, nh=5, hydroxyl=4),
])  # fmt: skip
_ATOM_TYPES = np.array([
    _encode_groups(aromatic=1),
    _encode_groups(chain=1, methyl=1),
    _encode_groups(ring_sp3=1),
    _encode_groups(halogen=1),
    _encode_groups(oxo=1, aromatic_n=1, amine=1, nitrile=1, ether=0.5, hydroxyl=0.5),  # binds a cation
    _encode_groups(hydroxyl=1, nh=1),  # binds an anion
])  # fmt: skip
_ATOM_TYPE_PAIRS = np.triu_indices(len(_ATOM_TYPES))
_DECAY_LENGTHS = np.array([1.0, 2.0, 4.0, 8.0])  # in bonds
_PATH_LENGTHS = np.arange(MAX_PATH_LENGTH + 1)


def _create_soft_bins(*centres: int) -> np.ndarray:
    """Return the weight of each path length (row) in each triangular bin (column)."""
    return np.array([np.interp(_PATH_LENGTHS, centres, peak) for peak in np.eye(len(centres))]).T.copy()


_BOND_BINS = _create_soft_bins(0, 2, 4, 7, 11, 18)[:, 1:].copy()
_ROTOR_BINS = _create_soft_bins(0, 2, 5, 10)
_DECAY_BINS = np.exp(-_PATH_LENGTHS[:, None] / _DECAY_LENGTHS)


def compute_descriptors(mols: Sequence[Chem.Mol], graphs: StackedGraphs) -> np.ndarray:
    """Return a row for each molecule. Sums use double precision, so the atom order has no effect."""
    atom_types = _ATOM_TYPES @ graphs.group_masks
    environments = np.concatenate(
        [
            _sum_by_distance(atom_types, graphs.bond_distances, _BOND_BINS),
            _sum_by_distance(atom_types, graphs.rotor_distances, _ROTOR_BINS),
        ],
        3,
    )
    pairs = (atom_types[:, None] @ environments)[:, _ATOM_TYPE_PAIRS[1], _ATOM_TYPE_PAIRS[0]].swapaxes(1, 2)
    mean_distances, flexibility = graphs.bond_distances.mean(2), graphs.rotor_distances.mean(2)
    blocks = [
        _compute_size_descriptors(mols, graphs),
        _compute_shape_descriptors(mols, graphs, mean_distances, flexibility),
        np.log1p(graphs.group_masks.sum(2)),
        np.log1p(pairs * (10 / atom_types.shape[2])),
        *_compute_charge_site_descriptors(graphs, atom_types, environments, mean_distances + 1, flexibility),
    ]
    return np.hstack([block.reshape(len(mols), -1) for block in blocks], dtype=np.float32)


def _sum_by_distance(atom_values: np.ndarray, distances: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Sum `atom_values` in distance bins around each atom. Index the result by molecule, type, atom, bin."""
    molecule_count, type_count, atom_count = atom_values.shape
    bin_weights = bins.take(distances, 0).reshape(molecule_count, atom_count, -1)
    return (atom_values @ bin_weights).reshape(molecule_count, type_count, atom_count, -1)


def _map_mols(function: Callable[[Chem.Mol], float], mols: Sequence[Chem.Mol]) -> np.ndarray:
    return np.fromiter(map(function, mols), float, len(mols))


def _count_occurrences(values: np.ndarray, targets: Sequence[int] | np.ndarray) -> list[np.ndarray]:
    """Return, for each of `targets`, its count in each molecule's `values`."""
    return [np.count_nonzero(values.reshape(len(values), -1) == target, 1) for target in targets]


def _compute_size_descriptors(mols: Sequence[Chem.Mol], graphs: StackedGraphs) -> np.ndarray:
    atom_count, volume = graphs.volumes.shape[1], graphs.volumes.sum(1)
    # An atom with many close neighbours adds less to the projected area.
    local_density = _sum_by_distance(graphs.volumes[:, None], graphs.bond_distances, _DECAY_BINS)[:, 0]
    totals = [
        _map_mols(rdMolDescriptors.CalcLabuteASA, mols),
        _map_mols(rdMolDescriptors.CalcExactMolWt, mols),
        np.full(len(mols), atom_count),
        *(graphs.volumes[:, :, None] / local_density).sum(1).T,
    ]
    counts = [
        graphs.atoms.hydrogens.sum(1),
        _map_mols(rdMolDescriptors.CalcNumRings, mols),
        np.count_nonzero(graphs.moving_fractions, 1),
        graphs.moving_fractions.sum(1),
        _map_mols(rdMolDescriptors.CalcTPSA, mols) / 20,
        *_count_occurrences(graphs.atoms.element, _ELEMENTS),
    ]
    return np.vstack(
        [np.log(volume), np.log(np.array(totals) / volume), np.array(counts) / (atom_count + 3)]
    ).T


def _compute_shape_descriptors(
    mols: Sequence[Chem.Mol], graphs: StackedGraphs, mean_distances: np.ndarray, flexibility: np.ndarray
) -> np.ndarray:
    bonds, rotors, atom_count = graphs.bond_distances, graphs.rotor_distances, mean_distances.shape[1]
    diameter, mean_bonds, mean_rotors = bonds.max((1, 2)), mean_distances.mean(1), flexibility.mean(1)
    rigid_sizes = np.count_nonzero(rotors == 0, 2)
    in_chain = graphs.group_masks[:, FUNCTIONAL_GROUPS.index("chain")] > 0
    counts = [
        diameter,
        mean_bonds,
        rotors.max((1, 2)),
        mean_rotors,
        (bonds - rotors).max((1, 2)),
        mean_bonds - mean_rotors,
        rigid_sizes.max(1),
        np.count_nonzero(graphs.moving_fractions, 1),
        graphs.moving_fractions.sum(1),
        np.count_nonzero(graphs.moving_fractions > 0.3, 1),
        *_count_occurrences(np.minimum(graphs.degrees, 4), range(1, 5)),
        *_compute_ring_descriptors(mols),
        *_count_occurrences(graphs.atoms.element, (6, 7, 8)),
        np.count_nonzero((bonds == 6) & in_chain[:, None] & in_chain[:, :, None], (1, 2)),
    ]
    ratios = [
        np.log((mean_bonds + 1) / atom_count**0.7),
        (mean_distances.min(1) + 1) / (mean_bonds + 1),
        (diameter + 1) / atom_count,
        (diameter + 1) / (mean_bonds + 1),
        (mean_rotors + 0.1) / (mean_bonds + 1),
        rigid_sizes.max(1) / atom_count,
        rigid_sizes.mean(1) / atom_count,
        graphs.moving_fractions.max(1),
        *np.array(_count_occurrences(bonds, range(2, 6))) / atom_count,
        *graphs.group_masks[:, :5].sum(2).T / atom_count,
    ]
    return np.vstack([np.log1p(counts), ratios]).T


def _compute_ring_descriptors(mols: Sequence[Chem.Mol]) -> list[np.ndarray]:
    rings = [mol.GetRingInfo().AtomRings() for mol in mols]
    ring_counts = np.fromiter(map(len, rings), int)
    sizes = np.zeros((len(mols), ring_counts.max() + 1), int)
    sizes[np.arange(sizes.shape[1]) < ring_counts[:, None]] = list(map(len, chain.from_iterable(rings)))
    return [
        ring_counts,
        sizes.max(1),
        *_count_occurrences(np.clip(sizes, 4, 7) * (sizes > 0), range(4, 8)),
        _map_mols(rdMolDescriptors.CalcNumAromaticRings, mols),
        _map_mols(rdMolDescriptors.CalcNumBridgeheadAtoms, mols),
        _map_mols(rdMolDescriptors.CalcNumSpiroAtoms, mols),
    ]


def _compute_charge_site_descriptors(
    graphs: StackedGraphs,
    atom_types: np.ndarray,
    environments: np.ndarray,
    mean_distances: np.ndarray,
    flexibility: np.ndarray,
) -> list[np.ndarray]:
    """Describe the sites of protonation, deprotonation and metal binding, and what can fold onto each."""
    chelation = atom_types[:, 4] * (2 + np.minimum(environments[:, 4, :, 1], 4))
    proton_log_odds = [(row[row > 0, None] * graphs.group_masks[:, row > 0]).max(1) for row in _SITE_LOG_ODDS]
    log_odds = np.stack([*proton_log_odds, 2 * chelation], 1)
    probabilities = np.exp(log_odds)
    probabilities /= probabilities.sum(2, keepdims=True)
    relative_distances = mean_distances / mean_distances.mean(1, keepdims=True)
    site_positions = probabilities @ np.stack([relative_distances, np.log1p(flexibility)], 2)
    site_environments = np.log1p(probabilities[:, None] @ environments[:, [0, 1, 4, 5]]).transpose(0, 3, 2, 1)
    return [log_odds.max(2) / 5, probabilities.max(2), site_positions, site_environments]
