"""SigmaCCS2's two graphs: heavy atoms joined by bonds, and bonds joined by the angles of one conformer."""

from itertools import permutations

import numpy as np
from rdkit import Chem

from ccsbench.chem.conformers import Conformers

from ..neural.graph_batching import FIRST_BOND_KIND
from ..sigmaccs.features import build_heavy_atom_graph, get_bond_order_index
from ..sigmaccs.network import BOND_ORDERS

ELEMENTS = ("As", "Br", "C", "Cl", "F", "I", "N", "O", "P", "S", "Se")  # any other takes the last slot


def build_topology(smiles: str) -> dict[str, np.ndarray]:
    """Return the molecular graph, and the line graph's `bonds` and `angles`, which need no coordinates.

    A row of `bonds` has two atoms and an order index. A row of `angles` has two bonds, the atom that they
    share, and the other atom of each.
    """
    graph = build_heavy_atom_graph(smiles)
    symbols = [bytes(symbol).decode().strip() for symbol in graph["symbols"]]
    element_indices = [ELEMENTS.index(symbol) if symbol in ELEMENTS else -1 for symbol in symbols]
    mol = Chem.AddHs(Chem.MolFromSmiles(smiles))
    bonds = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), get_bond_order_index(bond))
        for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds()))
    ]
    neighbours: list[list[tuple[int, int]]] = [[] for _ in range(mol.GetNumAtoms())]
    for index, (first, second, _) in enumerate(bonds):
        neighbours[first].append((index, second))
        neighbours[second].append((index, first))
    angles = [
        (first_bond, second_bond, vertex, first, second)
        for vertex, bonded in enumerate(neighbours)
        for (first_bond, first), (second_bond, second) in permutations(bonded, 2)
    ]
    return {
        "atom_nodes": np.hstack([np.eye(len(ELEMENTS))[element_indices], graph["fixed"]], dtype=np.float32),
        "atom_edges": np.ascontiguousarray(graph["edges"][:, 1:3]),
        "atom_edge_values": graph["edges"][:, 3] - FIRST_BOND_KIND,
        "mass": graph["mass"],
        "bonds": np.array(bonds, np.int16).reshape(-1, 3),
        "angles": np.array(angles, np.int16).reshape(-1, 5),
    }


def add_line_graph(topology: dict[str, np.ndarray], conformers: Conformers) -> dict[str, np.ndarray]:
    """Return both graphs. Without a conformer, the line graph is empty."""
    graphs = dict(topology)
    bonds, angles = graphs.pop("bonds"), graphs.pop("angles")
    if conformers:
        coordinates = conformers.coordinates[0].astype(float)
    else:
        coordinates, bonds, angles = np.empty((0, 3)), bonds[:0], angles[:0]
    lengths = np.linalg.norm(coordinates[bonds[:, 0]] - coordinates[bonds[:, 1]], axis=1)
    first, second = (coordinates[angles[:, column]] - coordinates[angles[:, 2]] for column in (3, 4))
    bond_angles = np.arctan2(np.linalg.norm(np.cross(first, second), axis=1), (first * second).sum(axis=1))
    return graphs | {
        "bond_nodes": np.column_stack([lengths, np.eye(len(BOND_ORDERS))[bonds[:, 2]]]).astype(np.float32),
        "bond_edges": angles[:, :2],
        "bond_edge_values": (np.pi - bond_angles).astype(np.float32),
    }
