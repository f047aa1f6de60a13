"""The transformer's RDKit features: molecular weight, conformer shape and pretraining properties."""

import numpy as np
from rdkit import Chem
from rdkit.Chem import Descriptors, rdMolDescriptors

from ccsbench.chem.conformers import Conformers, build_mol_with_conformers

SHAPE_FEATURE_COUNT = 15
_AROMATIC_ATOM = Chem.MolFromSmarts("a")


def compute_molecular_weight(smiles: str) -> float:
    return Descriptors.MolWt(Chem.MolFromSmiles(smiles))


def compute_shape_fingerprint(smiles: str, conformers: Conformers) -> np.ndarray:
    """Return the 12 USR moments and the standard deviation along each principal axis.

    All are NaN without a conformer, or with fewer than 3 atoms.
    """
    if not len(conformers) or len(conformers.elements) < 3:
        return np.full(SHAPE_FEATURE_COUNT, np.nan, np.float32)
    variances = np.linalg.eigvalsh(np.cov(conformers.coordinates[0].T, bias=True))
    moments = rdMolDescriptors.GetUSR(build_mol_with_conformers(smiles, conformers))
    return np.array([*moments, *np.sqrt(variances.clip(min=0))], np.float32)


def compute_pretraining_properties(smiles: str) -> list[float]:
    """Return logP, solubility, polar surface area and total surface area.

    Total surface area is a proxy for CCS: measured values here would leak test labels into every split.
    """
    mol = Chem.MolFromSmiles(smiles)
    mass = rdMolDescriptors.CalcExactMolWt(mol)
    logp = rdMolDescriptors.CalcCrippenDescriptors(mol)[0]
    aromatic_fraction = len(mol.GetSubstructMatches(_AROMATIC_ATOM)) / mol.GetNumHeavyAtoms()
    rotatable_bond_count = rdMolDescriptors.CalcNumRotatableBonds(mol)
    # ESOL (Delaney, 2004)
    solubility = 0.16 - 0.63 * logp - 0.0062 * mass + 0.066 * rotatable_bond_count - 0.74 * aromatic_fraction
    areas = rdMolDescriptors.CalcTPSA(mol), rdMolDescriptors.CalcLabuteASA(mol)
    return [logp, solubility, *areas]
