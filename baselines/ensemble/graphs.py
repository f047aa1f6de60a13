"""Graphs of molecules with equal atom counts as stacked arrays, so that descriptors are vectorised."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from .functional_groups import AtomProperties, match_functional_groups

MAX_PATH_LENGTH = 511  # in bonds
HYDROGEN_VOLUME = 0.25
# By atomic number, relative to a carbon atom.
ATOM_VOLUMES = (np.array([1.0] + [Chem.GetPeriodicTable().GetRvdw(z) for z in range(1, 119)]) / 1.7) ** 3


class StackedGraphs(NamedTuple):
    """Arrays whose first axis is the molecule."""

    atoms: AtomProperties
    degrees: np.ndarray
    volumes: np.ndarray  # of each atom with its hydrogens
    group_masks: np.ndarray  # 1 where an atom (column) is in a functional group (row)
    bond_distances: np.ndarray  # bonds on the shortest path between two atoms
    rotor_distances: np.ndarray  # rotatable bonds on that path
    moving_fractions: np.ndarray  # of the atoms, on the smaller side of each rotatable bond; zero-padded


def build_stacked_graphs(mols: Sequence[Chem.Mol]) -> StackedGraphs:
    """Return the graphs of `mols`, which must have equal atom counts."""
    atoms = _get_atom_properties(mols)
    bond_orders = np.array([Chem.GetAdjacencyMatrix(mol, True) for mol in mols])
    distances = np.minimum([Chem.GetDistanceMatrix(mol) for mol in mols], MAX_PATH_LENGTH).astype(np.intp)
    degrees = atoms.connections - atoms.hydrogens
    can_rotate = (degrees > 1) & ~((atoms.connections == 2) & (atoms.element == 6))
    candidate_bonds = np.triu(bond_orders == 1) & can_rotate[:, None] & can_rotate[:, :, None]
    sides = _compute_bond_sides(candidate_bonds, distances, degrees)
    # A rotatable bond is a bridge, so it lies on a path if and only if the ends are on different sides.
    is_rotor = sides[:, :, 0] != 0
    return StackedGraphs(
        atoms=atoms,
        degrees=degrees,
        volumes=ATOM_VOLUMES[atoms.element] + HYDROGEN_VOLUME * atoms.hydrogens,
        group_masks=match_functional_groups(atoms, bond_orders).astype(float),
        bond_distances=distances,
        rotor_distances=((is_rotor.sum(1)[:, None, None] - sides.swapaxes(1, 2) @ sides) / 2).astype(np.intp),
        moving_fractions=is_rotor * (1 - np.abs(sides.sum(2, dtype=float)) / distances.shape[1]) / 2,
    )


def _get_atom_properties(mols: Sequence[Chem.Mol]) -> AtomProperties:
    # Querying every atom is slow. An invariant hashes these properties, so one atom of each is enough.
    invariants = np.array([rdMolDescriptors.GetConnectivityInvariants(mol) for mol in mols])
    _, first_indices, inverse = np.unique(invariants.ravel(), return_index=True, return_inverse=True)
    index_pairs = zip(*np.unravel_index(first_indices, invariants.shape), strict=True)
    atoms = [
        mols[molecule_index].GetAtomWithIdx(int(atom_index)) for molecule_index, atom_index in index_pairs
    ]
    properties = [
        (
            atom.GetAtomicNum(),
            atom.GetTotalDegree(),
            atom.GetTotalNumHs(),
            atom.GetFormalCharge(),
            atom.IsInRing(),
        )
        for atom in atoms
    ]
    return AtomProperties(*np.array(properties).T[:, inverse.reshape(invariants.shape)])


def _compute_bond_sides(bond_mask: np.ndarray, distances: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return 1 or -1 for the side of a bond that an atom is on, indexed by molecule, bond and atom.

    Ring bonds get zeros.
    """
    molecule, start, end = np.nonzero(bond_mask)
    bond_index = np.arange(len(molecule)) - np.searchsorted(molecule, molecule)
    sides = np.zeros((len(distances), bond_index.max(initial=0) + 1, distances.shape[1]), np.float32)
    sides[molecule, bond_index] = distances[molecule, start] - distances[molecule, end]
    # The graph Laplacian's quadratic form is 4 only if no other bond joins the two sides.
    laplacian = degrees[:, None].astype(np.float32) * sides - sides @ (distances == 1).astype(np.float32)
    return sides * ((laplacian * sides).sum(2, keepdims=True) == 4)
