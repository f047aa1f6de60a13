"""Decide whether a structure is a lipid that a shorthand name denotes."""

from collections import Counter

from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcNumRings

from ccsbench.chem.lipids.parser import ChainDetail, build_lipid_smiles, get_chain_detail
from ccsbench.chem.structures import standardize_with_mol

_ALKENE = Chem.MolFromSmarts("C=C")
_NOT_CARBON = Chem.MolFromSmarts("[!#6]")
# Groups that distinguish classes with one formula, apart from the surroundings of the heteroatoms.
_MARKER_GROUPS = [Chem.MolFromSmarts(smarts) for smarts in ("C=CO[CX4]", "C#C")]
_MIN_CHAIN_LENGTH = 7  # carbons; head groups and sugars have fewer


class LipidQuery:
    """A shorthand name, at its level of detail: a sum composition, its chains, or a full structure."""

    def __init__(self, name: str) -> None:
        """Parse `name`, or raise `InputError` if it is outside the grammar."""
        self._structure, self._mol = standardize_with_mol(build_lipid_smiles(name))
        self._detail = get_chain_detail(name)
        self._class_signature = _compute_class_signature(self._mol)
        self.formula = self._structure.formula

    def matches_structure(self, smiles: str, *, is_named: bool) -> bool:
        """Check a standardized `smiles` that has `formula`.

        `is_named` means that a source gives it this name. Then only its ring count must fit, since sources
        represent a name by an arbitrary isomer.
        """
        mol = Chem.MolFromSmiles(smiles)
        if CalcNumRings(mol) != CalcNumRings(self._mol):
            return False
        if is_named:
            return True
        if _compute_class_signature(mol) != self._class_signature or not self._has_ring_stereo_of_query(mol):
            return False
        if self._detail is ChainDetail.FULL:
            return self._has_bonds_of_query(mol)
        if self._detail is ChainDetail.ORDERED and _format_backbone(mol) != _format_backbone(self._mol):
            return False
        query_chains = _count_chain_atoms(self._structure.smiles)
        return self._detail is ChainDetail.SUM or _count_chain_atoms(smiles) == query_chains

    def _has_bonds_of_query(self, mol: Chem.Mol) -> bool:
        """Check the positions of the double bonds, and their geometry if `mol` has any."""
        query = Chem.MolFromSmiles(self._structure.smiles.replace("@", ""))
        return mol.HasSubstructMatch(query, useChirality=any(bond.GetStereo() for bond in mol.GetBonds()))

    def _has_ring_stereo_of_query(self, mol: Chem.Mol) -> bool:
        """Check the rings' stereocentres, which distinguish GlcCer from GalCer."""
        rings = Chem.RWMol(self._mol)
        kept_atoms = {
            atom.GetIdx()
            for atom in rings.GetAtoms()
            if atom.IsInRing() or any(neighbour.IsInRing() for neighbour in atom.GetNeighbors())
        }
        for index in sorted(set(range(rings.GetNumAtoms())) - kept_atoms, reverse=True):
            rings.RemoveAtom(index)
        has_stereo = any(atom.IsInRing() and atom.GetChiralTag() for atom in mol.GetAtoms())
        return not kept_atoms or mol.HasSubstructMatch(rings, useChirality=has_stereo)


def extract_chains(smiles: str) -> list[str]:
    """Return the sorted SMILES of the long carbon chains, with double bonds but without geometry."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    carbons = Chem.DeleteSubstructs(mol, _NOT_CARBON)
    for atom in carbons.GetAtoms():
        atom.SetNoImplicit(False)
        atom.SetNumExplicitHs(0)
    fragments = Chem.MolToSmiles(carbons, isomericSmiles=False).split(".")
    return sorted(fragment for fragment in fragments if fragment.count("C") >= _MIN_CHAIN_LENGTH)


def _format_backbone(mol: Chem.Mol) -> str:
    """Return the canonical SMILES with saturated chains, which differs between sn isomers."""
    backbone = Chem.RWMol(mol)
    for atom_indexes in mol.GetSubstructMatches(_ALKENE):
        backbone.GetBondBetweenAtoms(*atom_indexes).SetBondType(Chem.BondType.SINGLE)
    Chem.SanitizeMol(backbone)
    return Chem.MolToSmiles(backbone, isomericSmiles=False)


def _count_chain_atoms(smiles: str) -> list[tuple[int, int]]:
    """Return the number of carbons and of double bonds in each chain."""
    return sorted((chain.count("C"), chain.count("=")) for chain in extract_chains(smiles))


def _compute_class_signature(mol: Chem.Mol) -> tuple[Counter, list[int], int]:
    """Return features that do not depend on the chains: the heteroatoms' neighbours, markers and isotopes."""
    surroundings = Counter(
        (
            atom.GetSymbol(),
            *sorted((other.GetSymbol(), _count_oxygens(other)) for other in atom.GetNeighbors()),
        )
        for atom in mol.GetAtoms()
        if atom.GetAtomicNum() > 6
    )
    marker_counts = [len(mol.GetSubstructMatches(group)) for group in _MARKER_GROUPS]
    return surroundings, marker_counts, sum(bool(atom.GetIsotope()) for atom in mol.GetAtoms())


def _count_oxygens(atom: Chem.Atom) -> int:
    return sum(neighbour.GetAtomicNum() == 8 for neighbour in atom.GetNeighbors())
