"""SigmaCCS's heavy-atom graph, with the coordinates of one conformer."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from ccsbench.chem.conformers import Conformers

from ..neural.graph_batching import build_edge_list
from .network import BOND_ORDERS

# Single-bond covalent radii in pm (Pyykkö and Atsumi, 2009), for every element of a standard structure.
COVALENT_RADII = {
    "B": 85, "C": 75, "N": 71, "O": 63, "F": 64, "Si": 116, "P": 111, "S": 103, "Cl": 99, "As": 121,
    "Se": 116, "Br": 114, "Te": 136, "I": 133,
}  # fmt: skip
MAX_DEGREE = 4
_PERIODIC_TABLE = Chem.GetPeriodicTable()


def build_heavy_atom_graph(smiles: str) -> dict[str, np.ndarray]:
    """Return the graph. `fixed` has the features that need no training set: degree, radius, weight, ring."""
    mol = Chem.MolFromSmiles(smiles)
    heavy_atoms = [
        atom for atom in mol.GetAtoms() if atom.GetAtomicNum() > 1
    ]  # RDKit makes deuterium explicit
    node_indices = {atom.GetIdx(): index for index, atom in enumerate(heavy_atoms)}
    bonds = [
        (node_indices[first], node_indices[second], get_bond_order_index(bond))
        for bond in mol.GetBonds()
        if (first := bond.GetBeginAtomIdx()) in node_indices
        and (second := bond.GetEndAtomIdx()) in node_indices
    ]
    edges = build_edge_list(len(heavy_atoms), bonds)
    degrees = np.bincount(edges[:, 1], minlength=len(heavy_atoms)).clip(max=MAX_DEGREE)
    properties = [
        (
            (COVALENT_RADII[atom.GetSymbol()] - 32) / 101,
            (_PERIODIC_TABLE.GetAtomicWeight(atom.GetAtomicNum()) - 1.00794) / 125.89653,
            not atom.IsInRing(),
            atom.IsInRing(),
        )
        for atom in heavy_atoms
    ]
    return {
        "symbols": np.array([list(atom.GetSymbol().ljust(2).encode()) for atom in heavy_atoms], np.uint8),
        "fixed": np.hstack([np.eye(MAX_DEGREE + 1)[degrees], properties], dtype=np.float32),
        "edges": edges,
        "mass": np.array([rdMolDescriptors.CalcExactMolWt(mol)]),
    }


def add_coordinates(graph: dict[str, np.ndarray], conformers: Conformers) -> dict[str, np.ndarray]:
    """Return `graph` with `coordinates` and `extent`, which are NaN if there is no conformer.

    `extent` is the minimum and maximum coordinate, hydrogens included.
    """
    if not len(conformers):
        coordinates = all_coordinates = np.full((len(graph["fixed"]), 3), np.nan, np.float32)
    else:
        all_coordinates = conformers.coordinates[0]
        coordinates = all_coordinates[conformers.elements > 1]
    return {
        **graph,
        "coordinates": coordinates,
        "extent": np.array([[all_coordinates.min(), all_coordinates.max()]]),
    }


def get_bond_order_index(bond: Chem.Bond) -> int:
    return BOND_ORDERS.index(min(bond.GetBondTypeAsDouble(), BOND_ORDERS[-1]))
