"""Neutralization by proton transfer, which leaves only permanent charges, and Gasteiger partial charges."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdPartialCharges
from rdkit.Chem.MolStandardize import rdMolStandardize

_CHARGED = Chem.MolFromSmarts("[!+0;!$([#7+]~[#8-]);!$([#8-]~[#7+])]")  # except nitro groups and N-oxides
_UNCHARGERS = {force: rdMolStandardize.Uncharger(force=force) for force in (False, True)}
_ACIDS_BY_STRENGTH = [
    Chem.MolFromSmarts(smarts) for smarts in ("[OH][P,S]=O", "[OH]C=O", "[OH]c")
]  # descending


def has_charges(mol: Chem.Mol) -> bool:
    return mol.HasSubstructMatch(_CHARGED)


def neutralize_mol(mol: Chem.Mol) -> Chem.Mol:
    """Return the neutral form. A permanent cation with an acidic hydrogen becomes its inner salt."""
    if not has_charges(mol):
        return mol
    return convert_to_inner_salt(_uncharge_mol(mol, force=Chem.GetFormalCharge(mol) > 0))


def protonate_inner_salt(mol: Chem.Mol) -> Chem.Mol:
    """Return the cation of an inner salt, which does not depend on which acid group was deprotonated."""
    return _uncharge_mol(mol, force=True)


def convert_to_inner_salt(mol: Chem.Mol) -> Chem.Mol:
    """Deprotonate a cation's strongest acid groups in place, and return `mol`."""
    for acid in _ACIDS_BY_STRENGTH:
        while Chem.GetFormalCharge(mol) > 0 and (matches := mol.GetSubstructMatches(acid)):
            ranks = Chem.CanonicalRankAtoms(mol) if len(matches) > 1 else range(mol.GetNumAtoms())
            oxygen = mol.GetAtomWithIdx(min((match[0] for match in matches), key=ranks.__getitem__))
            oxygen.SetFormalCharge(-1)
            oxygen.SetNumExplicitHs(0)
            oxygen.UpdatePropertyCache()
    return mol


def compute_gasteiger_charges(mol: Chem.Mol, fill_value: float = 0.0) -> np.ndarray:
    """Return the Gasteiger partial charge of each atom.

    `fill_value` replaces charges for which the method has no parameters, as for selenium or an ion that
    contains sodium.
    """
    rdPartialCharges.ComputeGasteigerCharges(mol)
    charges = [mol.GetAtomWithIdx(i).GetDoubleProp("_GasteigerCharge") for i in range(mol.GetNumAtoms())]
    return np.nan_to_num(charges, nan=fill_value, posinf=fill_value, neginf=fill_value)


def _uncharge_mol(mol: Chem.Mol, force: bool) -> Chem.Mol:
    # A ring can gain or lose its aromaticity with a proton, as a pyrone's carbanion does.
    mol = Chem.Mol(mol)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    mol = _UNCHARGERS[force].uncharge(mol)
    Chem.SanitizeMol(mol)
    return mol
