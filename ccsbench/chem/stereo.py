"""Comparison of structures that share a skeleton by how much stereochemistry they specify."""

import re
from functools import lru_cache

from rdkit import Chem

from ccsbench.chem.identifiers import ISOTOPE_LABEL_PATTERN

_STEREO_CARBON = re.compile(r"\[C@@?H?\]")
_STEREO_SYMBOL_DELETION = str.maketrans("", "", "@/\\")
_DOUBLE_BOND = Chem.MolFromSmarts("[!#8]=[!#8]")


def is_less_specific(smiles: str, other_smiles: str) -> bool:
    """Check whether `other_smiles` only adds stereochemistry to `smiles`.

    Both must be standardized SMILES with the same skeleton.
    """
    if (stereo_count := count_stereo_elements(smiles)) >= count_stereo_elements(other_smiles):
        return False
    isotope_labels = sorted(ISOTOPE_LABEL_PATTERN.findall(smiles))
    if isotope_labels != sorted(ISOTOPE_LABEL_PATTERN.findall(other_smiles)):
        return False
    if not isotope_labels and not stereo_count:
        return True
    return _parse_smiles(other_smiles).HasSubstructMatch(_parse_smiles(smiles), useChirality=True)


def is_stereo_compatible(first: str, second: str) -> bool:
    """Check whether either of two standardized SMILES only adds stereochemistry to the other."""
    return is_less_specific(first, second) or is_less_specific(second, first)


def remove_stereo(smiles: str) -> str:
    """Return a valid but non-canonical SMILES without stereochemistry."""
    return _STEREO_CARBON.sub("C", smiles).translate(_STEREO_SYMBOL_DELETION)


def keep_common_stereo(isomers: list[str]) -> str:
    """Return the first of several SMILES with one skeleton, with only the stereochemistry that all share."""
    first = _parse_smiles(isomers[0])
    others = [_parse_smiles(smiles) for smiles in isomers[1:]]
    elements = [("atom", atom.GetIdx()) for atom in first.GetAtoms() if atom.GetChiralTag()]
    elements += [("bond", bond.GetIdx()) for bond in first.GetBonds() if bond.GetStereo()]
    shared: list[tuple[str, int]] = []
    for element in elements:
        query = _keep_stereo_elements(first, [*shared, element])
        if all(other.HasSubstructMatch(query, useChirality=True) for other in others):
            shared.append(element)
    return Chem.MolToSmiles(_keep_stereo_elements(first, shared))


def _keep_stereo_elements(mol: Chem.Mol, elements: list[tuple[str, int]]) -> Chem.Mol:
    mol = Chem.Mol(mol)
    for atom in mol.GetAtoms():
        if ("atom", atom.GetIdx()) not in elements:
            atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
    for bond in mol.GetBonds():
        bond.SetBondDir(Chem.BondDir.NONE)
        if ("bond", bond.GetIdx()) not in elements:
            bond.SetStereo(Chem.BondStereo.STEREONONE)
    return mol


def count_stereo_elements(smiles: str, mol: Chem.Mol | None = None) -> int:
    """Return the number of specified stereocentres and double bonds. Passing `mol` avoids parsing."""
    centre_count = smiles.count("@") - smiles.count("@@")
    if "/" not in smiles and "\\" not in smiles:
        return centre_count
    mol = mol or _parse_smiles(smiles)
    double_bonds = (
        mol.GetBondBetweenAtoms(*atom_indices) for atom_indices in mol.GetSubstructMatches(_DOUBLE_BOND)
    )
    return centre_count + sum(bond.GetStereo() > Chem.BondStereo.STEREOANY for bond in double_bonds)


@lru_cache(maxsize=1024)
def _parse_smiles(smiles: str) -> Chem.Mol:
    return Chem.MolFromSmiles(smiles)
