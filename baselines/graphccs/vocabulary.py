"""The one-hot blocks of GraphCCS's atom and edge features. Graphs store indices into them."""

from itertools import product

import numpy as np

ELEMENTS = (*(number for number in range(1, 99) if number not in (39, 92)), 101, 117)
HYBRIDISATIONS = ("OTHER", "SP", "SP2", "SP2D", "SP3", "SP3D", "SP3D2", "UNSPECIFIED", "S")
RING_SIZES = (3, 4, 5, 6, 7, 8, 9, 10, 0)
ATOM_BLOCKS = {
    "element": len(ELEMENTS),
    "degree": 6,
    "in_ring": 2,
    "acceptor": 2,
    "donor": 2,
    "hydrogens": 5,
    "aromatic": 2,
    "hybridisation": len(HYBRIDISATIONS),
    "valence": 7,
    "ring_size": len(RING_SIZES),
}
ATOM_CATEGORIES = sum(ATOM_BLOCKS.values())
ATOM_FEATURES = ATOM_CATEGORIES + 8

BOND_BLOCKS = (
    ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"),
    (False, True),  # conjugated
    (False, True),  # in a ring
    ("STEREONONE", "STEREOANY", "STEREOZ", "STEREOE", "STEREOCIS", "STEREOTRANS"),
    ("NONE", "ENDUPRIGHT", "ENDDOWNRIGHT"),
)
BOND_KINDS = {bond: kind for kind, bond in enumerate(product((*BOND_BLOCKS[0], "IONIC"), *BOND_BLOCKS[1:]))}


def build_edge_features() -> np.ndarray:
    """Return the 18 features of each edge kind: the empty slot, the self-loop, then `BOND_KINDS`."""
    bonds = [
        [*(value == option for value, block in zip(bond, BOND_BLOCKS, strict=True) for option in block), 0]
        for bond in BOND_KINDS
    ]
    zeros = [0] * (len(bonds[0]) - 1)
    return np.array([[*zeros, 0], [*zeros, 1], *bonds], np.float32)
