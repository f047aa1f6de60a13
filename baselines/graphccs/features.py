"""The atom and bond features of an ion, as GraphCCS defines them."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import Lipinski, rdMolDescriptors

from ccsbench.chem.charges import compute_gasteiger_charges

from ..neural.graph_batching import build_edge_list
from .ion_builder import ADDUCT_EDITS, build_ion_mol
from .vocabulary import ATOM_BLOCKS, BOND_KINDS, ELEMENTS, HYBRIDISATIONS, RING_SIZES

_BLOCK_WIDTHS = np.array(list(ATOM_BLOCKS.values()))
_ELEMENT_INDICES = {atomic_number: index for index, atomic_number in enumerate(ELEMENTS)}
_HYBRIDISATION_INDICES = {
    Chem.HybridizationType.names[name]: index for index, name in enumerate(HYBRIDISATIONS)
}
_BOND_KIND_INDICES = {
    (
        Chem.BondType.names[order],
        conjugated,
        ring,
        Chem.BondStereo.names[stereo],
        Chem.BondDir.names[direction],
    ): index
    for (order, conjugated, ring, stereo, direction), index in BOND_KINDS.items()
}
_OTHER_BOND_KIND = BOND_KINDS[
    "IONIC", False, False, "STEREONONE", "NONE"
]  # no bond order, as for dative bonds


def build_ion_graph(smiles: str, adduct: str, adduct_hydrogens: bool = True) -> dict[str, np.ndarray]:
    """Return the ion's `categories` (one-hot indices), `values` (last eight atom features) and `edges`."""
    if adduct not in ADDUCT_EDITS:  # the model refuses this ion, but it retains its index in the arrays
        return {name: values[:0] for name, values in build_ion_graph("C", "[M+H]+").items()}
    ion = build_ion_mol(smiles, adduct, adduct_hydrogens)
    atoms = [ion.GetAtomWithIdx(index) for index in range(ion.GetNumAtoms())]
    bonds = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _get_bond_kind(bond))
        for bond in map(ion.GetBondWithIdx, range(ion.GetNumBonds()))
    ]
    return {
        "categories": _compute_categorical_features(ion, atoms),
        "values": _compute_numeric_features(ion, atoms),
        "edges": build_edge_list(len(atoms), bonds),
    }


def _compute_categorical_features(ion: Chem.Mol, atoms: list[Chem.Atom]) -> np.ndarray:
    acceptors = {index for (index,) in Lipinski._HAcceptors(ion)}
    donors = {index for (index,) in Lipinski._HDonors(ion)}
    rings = sorted(ion.GetRingInfo().AtomRings(), key=len)
    ring_atoms = {index for ring in rings for index in ring}
    largest_ring_sizes = {index: len(ring) for ring in rings if len(ring) in RING_SIZES for index in ring}
    category_indices = [
        (
            _ELEMENT_INDICES[atom.GetAtomicNum()],
            atom.GetDegree(),
            index not in ring_atoms,
            index not in acceptors,
            index not in donors,
            atom.GetTotalNumHs(),
            not atom.GetIsAromatic(),
            _HYBRIDISATION_INDICES[atom.GetHybridization()],
            atom.GetTotalValence(),
            RING_SIZES.index(largest_ring_sizes.get(index, 0)),
        )
        for index, atom in enumerate(atoms)
    ]
    return (np.minimum(category_indices, _BLOCK_WIDTHS - 1) + _BLOCK_WIDTHS.cumsum() - _BLOCK_WIDTHS).astype(
        np.uint8
    )


def _compute_numeric_features(ion: Chem.Mol, atoms: list[Chem.Atom]) -> np.ndarray:
    values = np.column_stack(
        [
            [
                (atom.GetFormalCharge(), atom.HasProp("_ChiralityPossible"), atom.GetMass() / 100)
                for atom in atoms
            ],
            compute_gasteiger_charges(ion),
            rdMolDescriptors._CalcCrippenContribs(ion, True),
            list(rdMolDescriptors._CalcLabuteASAContribs(ion, True, True)[0]),
            rdMolDescriptors._CalcTPSAContribs(ion, True),
        ]
    )
    return (values / np.abs(values).max(axis=1, keepdims=True)).astype(np.float32)


def _get_bond_kind(bond: Chem.Bond) -> int:
    key = (bond.GetBondType(), bond.GetIsConjugated(), bond.IsInRing(), bond.GetStereo(), bond.GetBondDir())
    return _BOND_KIND_INDICES.get(key, _OTHER_BOND_KIND)
