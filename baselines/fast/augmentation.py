"""Data augmentation for distillation: unmeasured analogues, recombined from training molecules."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rdkit import Chem

_ACYCLIC_SINGLE_BOND = Chem.MolFromSmarts("*-&!@*")
_LARGER_FRAGMENT_PROBABILITY = 0.75


class _CutFragment(NamedTuple):
    mol: Chem.Mol  # with a mapped dummy atom at the cut
    atom_type: str  # SMARTS of its atom at the cut
    partner_atom_type: str  # SMARTS of the atom that was on the other side


def recombine_molecules(smiles: Sequence[str], rng: np.random.Generator) -> list[str]:
    """Return each molecule with one fragment replaced by another's, or unchanged if it has no bond to cut.

    Most retain their larger fragment. Each repetition moves further from the original molecules.
    """
    cuts = [_split_at_random_bond(Chem.MolFromSmiles(text), rng) for text in smiles]
    retained, donors_by_atom_type = {}, defaultdict(list)
    for index, fragments in enumerate(cuts):
        if fragments:
            retained[index], donor = (
                fragments if rng.random() < _LARGER_FRAGMENT_PROBABILITY else fragments[::-1]
            )
            donors_by_atom_type[donor.partner_atom_type].append(donor.mol)
    for donors in donors_by_atom_type.values():
        rng.shuffle(donors)
    analogues = list(smiles)
    for index, fragment in retained.items():
        analogues[index] = Chem.MolToSmiles(
            Chem.molzip(fragment.mol, donors_by_atom_type[fragment.atom_type].pop())
        )
    return analogues


def _split_at_random_bond(
    mol: Chem.Mol, rng: np.random.Generator
) -> tuple[_CutFragment, _CutFragment] | None:
    """Return the larger and the smaller fragment, or None if `mol` has no acyclic single bond."""
    if not (bonds := mol.GetSubstructMatches(_ACYCLIC_SINGLE_BOND)):
        return None
    Chem.RemoveStereochemistry(mol)
    bond = mol.GetBondBetweenAtoms(*bonds[rng.integers(len(bonds))])
    fragments = Chem.GetMolFrags(Chem.FragmentOnBonds(mol, [bond.GetIdx()]), asMols=True, sanitizeFrags=False)
    smaller, larger = sorted(fragments, key=Chem.Mol.GetNumAtoms)
    # The dummy atom that marks the cut is the last in each fragment.
    dummy_atoms = [fragment.GetAtomWithIdx(fragment.GetNumAtoms() - 1) for fragment in (larger, smaller)]
    for atom in dummy_atoms:
        atom.SetAtomMapNum(1)
    larger_type, smaller_type = (atom.GetNeighbors()[0].GetSmarts() for atom in dummy_atoms)
    return _CutFragment(larger, larger_type, smaller_type), _CutFragment(smaller, smaller_type, larger_type)
