"""Vectorised assignment of atoms to functional groups, for many molecules at once.

SMARTS matching would be shorter but ten times slower. The tests check each rule against its SMARTS pattern.
"""

from typing import NamedTuple

import numpy as np

FUNCTIONAL_GROUPS = [
    "aromatic", "chain", "ring_sp3", "methyl", "alkene", "halogen", "oxo", "hydroxyl", "ether", "nh",
    "cation", "amidine", "amine", "aromatic_n", "aniline", "amide", "ester", "ketone", "oxo_acid",
    "carboxyl", "phenol", "acidic_nh", "sulfonyl", "nitrile",
]  # fmt: skip


class AtomProperties(NamedTuple):
    """Arrays indexed by molecule and atom."""

    element: np.ndarray
    connections: np.ndarray  # including hydrogens
    hydrogens: np.ndarray
    charge: np.ndarray
    in_ring: np.ndarray


def match_functional_groups(atoms: AtomProperties, bond_orders: np.ndarray) -> np.ndarray:
    """Return a mask indexed by molecule, group and atom. An aromatic bond has the order 1.5."""
    element, connections, hydrogens, charge, in_ring = (array.ravel() for array in atoms)
    molecule, start, end = np.nonzero(bond_orders)
    order = bond_orders[molecule, start, end]
    start, end = np.array([start, end]) + molecule * bond_orders.shape[1]
    single, double = order < 2, order == 2  # `single` includes aromatic bonds

    def has_neighbour(bond_mask: np.ndarray, atom_mask: np.ndarray, min_count: int = 1) -> np.ndarray:
        return np.bincount(start[bond_mask & atom_mask[end]], minlength=len(element)) >= min_count

    aromatic = has_neighbour(order == 1.5, element > 0)
    carbon, nitrogen, oxygen, phosphorus, sulfur = ((element == z) & ~aromatic for z in (6, 7, 8, 15, 16))
    hydroxyl, ether = oxygen & (hydrogens == 1), (element == 8) & (connections == 2) & (hydrogens == 0)
    nh, amino = (element == 7) & (hydrogens > 0), nitrogen & (connections == 3)
    acid, has_oxo = hydroxyl | oxygen & (charge == -1), has_neighbour(double, oxygen)
    carbonyl = carbon & has_oxo
    is_acylated = has_neighbour(single, sulfur & has_oxo) | has_neighbour(single, carbonyl, min_count=2)
    masks = {
        "aromatic": aromatic,
        "chain": carbon & (hydrogens == 2) & (connections == 4) & (in_ring == 0),
        "ring_sp3": (connections == 4) & (in_ring == 1),
        "methyl": carbon & (hydrogens == 3),
        "alkene": carbon & has_neighbour(double, carbon),
        "halogen": np.isin(element, (9, 17, 35, 53)),
        "oxo": oxygen & (connections == 1),
        "hydroxyl": hydroxyl,
        "ether": ether,
        "nh": nh,
        "cation": (charge == 1) & ((connections == 4) | aromatic | sulfur & (connections == 3)),
        "amidine": nitrogen
        & (connections == 2)
        & has_neighbour(double, carbon & has_neighbour(single, amino)),
        "amine": amino & ~has_neighbour(single, ~(carbon & (connections == 4))),
        "aromatic_n": aromatic & (element == 7) & (connections == 2),
        "aniline": amino & has_neighbour(single, aromatic) & ~has_neighbour(single, has_oxo),
        "amide": oxygen & has_neighbour(double, (element == 6) & has_neighbour(single, element == 7)),
        "ester": oxygen & has_neighbour(double, carbon & has_neighbour(single, oxygen & ether)),
        "ketone": oxygen
        & has_neighbour(double, (element == 6) & has_neighbour(single, element == 6, min_count=2)),
        "oxo_acid": acid & has_neighbour(single, (phosphorus | sulfur) & has_oxo),
        "carboxyl": acid & has_neighbour(single, carbonyl),
        "phenol": hydroxyl & has_neighbour(single, aromatic),
        "acidic_nh": nh & (aromatic | is_acylated),
        "sulfonyl": sulfur & has_neighbour(double, oxygen, min_count=2),
        "nitrile": nitrogen & has_neighbour(order == 3, carbon),
    }
    return np.stack([masks[name].reshape(atoms.element.shape) for name in FUNCTIONAL_GROUPS], 1)
