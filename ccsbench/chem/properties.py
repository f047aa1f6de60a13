"""Molecular properties for splits, leakage checks and slices: scaffold, tautomer hash and coarse class."""

from typing import NamedTuple

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors, rdMolHash

from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.chem.similarity import Fingerprint, compute_morgan_tokens

_CHAIN = Chem.MolFromSmarts("~".join(["[C;!R]"] * 10))
_PERFLUORINATED = Chem.MolFromSmarts("FC(F)C(F)(F)C(F)F")
_PEPTIDE = Chem.MolFromSmarts("[NX3][CX4]C(=O)N[CX4]C(=O)[N,O]")
_STEROID = Chem.MolFromSmarts(
    "[#6]1~[#6]~[#6]~[#6]2~[#6](~[#6]1)~[#6]~[#6]~[#6]1~[#6]~2~[#6]~[#6]~[#6]2~[#6]~[#6]~[#6]~[#6]~1~2"
)
_NUCLEOSIDE = Chem.MolFromSmarts("[#7;R]C1OC(CO)CC1")
_SUGAR = Chem.MolFromSmarts(
    "[$(O1C(O)CC(O)CC1),$(O1C(O)C(O)CC1),$(O1C(O)C(O)CCC1),$([OH]CC([OH])C([OH])C[OH])]"
)
_AMINO_ACID = Chem.MolFromSmarts("[NX3,NX4][CX4]C(=O)[OH,O-]")
_FLAVONOID = Chem.MolFromSmarts("c1ccc2c(c1)[#8]~[#6;$(*-c),$(*~[#6]-c1ccccc1)]~[#6]~[#6]2")
_HETEROCYCLE = Chem.MolFromSmarts("[!#6;R]")
_AROMATIC = Chem.MolFromSmarts("a")
_OXYGEN = Chem.MolFromSmarts("[#8]")
_CARBON = Chem.MolFromSmarts("[#6]")
_MIN_SUGAR_OXYGEN_PER_CARBON = 0.65
_ISOTOPE = Chem.MolFromSmarts("[!0]")


def is_chain_lipid(mol: Chem.Mol) -> bool:
    """Check whether the molecule has a chain of ten acyclic carbons."""
    return mol.HasSubstructMatch(_CHAIN)


def classify_molecule(mol: Chem.Mol) -> str:
    """Return the coarse chemical class: the first whose substructure rule matches."""
    has_match = mol.HasSubstructMatch
    if has_match(_PERFLUORINATED):
        return "perfluorinated"
    if is_chain_lipid(mol):
        return "lipid"
    if has_match(_PEPTIDE):
        return "peptide"
    if rdMolDescriptors.CalcNumRings(mol) >= 4 and has_match(_STEROID):
        return "steroid"
    if has_match(_NUCLEOSIDE):
        return "nucleoside"
    if has_match(_FLAVONOID):
        return "flavonoid"
    if has_match(_SUGAR) and _count_matches(mol, _OXYGEN) >= _MIN_SUGAR_OXYGEN_PER_CARBON * _count_matches(
        mol, _CARBON
    ):
        return "carbohydrate"
    if has_match(_AMINO_ACID):
        return "amino acid"
    if has_match(_HETEROCYCLE):
        return "heterocycle"
    return "benzenoid" if has_match(_AROMATIC) else "aliphatic"


def classify_smiles(smiles: str) -> str:
    """Return the chemical class of a standardized SMILES."""
    return classify_molecule(remove_stereo_and_isotopes(Chem.MolFromSmiles(smiles)))


def _count_matches(mol: Chem.Mol, pattern: Chem.Mol) -> int:
    return len(mol.GetSubstructMatches(pattern))


def has_steroid_rings(smiles: str) -> bool:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    return mol.HasSubstructMatch(_STEROID)


class MoleculeProperties(NamedTuple):
    """Properties that depend on neither stereochemistry nor isotopes."""

    scaffold: str
    tautomer: str
    chemical_class: str
    chain_lipid: bool
    surface_area: float
    fingerprint: Fingerprint


def compute_molecule_properties(smiles: str) -> MoleculeProperties:
    """Return the properties of a standardized SMILES."""
    mol = remove_stereo_and_isotopes(Chem.MolFromSmiles(smiles))
    return MoleculeProperties(
        scaffold=compute_scaffold(mol),
        tautomer=compute_tautomer_hash(mol),
        chemical_class=classify_molecule(mol),
        chain_lipid=is_chain_lipid(mol),
        surface_area=rdMolDescriptors.CalcLabuteASA(mol),
        fingerprint=compute_morgan_tokens(mol),
    )


def remove_stereo_and_isotopes(mol: Chem.Mol) -> Chem.Mol:
    """Return the molecule without stereochemistry and isotope labels. `mol` may be modified in place."""
    Chem.RemoveStereochemistry(mol)
    if mol.HasSubstructMatch(_ISOTOPE):
        return Chem.MolFromSmiles(Chem.MolToSmiles(mol, isomericSmiles=False))
    return mol


def compute_scaffold(flat_mol: Chem.Mol) -> str:
    """Return the Bemis-Murcko scaffold as a SMILES, or an empty string for an acyclic molecule.

    `flat_mol` must come from `remove_stereo_and_isotopes`.
    """
    if not rdMolDescriptors.CalcNumRings(flat_mol):
        return ""
    core = Chem.MurckoDecompose(flat_mol)
    core.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(core)
    return Chem.MolToSmiles(core, isomericSmiles=False)


def compute_ring_system_key(scaffold: str) -> str:
    """Return a key that all tautomers of a scaffold share."""
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(scaffold) if scaffold else None
        return (mol and Chem.MolToInchiKey(mol)[SKELETON_SLICE]) or scaffold


def compute_tautomer_hash(flat_mol: Chem.Mol) -> str:
    """Return RDKit's tautomer-invariant hash of a molecule from `remove_stereo_and_isotopes`."""
    with rdBase.BlockLogs():
        return rdMolHash.MolHash(flat_mol, rdMolHash.HashFunction.HetAtomTautomerv2)


def compute_group_key(skeleton: str, formula: str, chain_lipid: bool) -> str:
    """Return the leakage group's key: the formula for a chain lipid, and otherwise the skeleton.

    Chain lipids of one formula are often one measurement, reported with different structures.
    """
    return f"lipid:{formula}" if chain_lipid else skeleton
