"""Canonicalization of the tautomer, charges and stereo descriptors of structures that share an InChI."""

import re
from collections.abc import Iterator

from rdkit import Chem
from rdkit.Chem import rdinchi

from ccsbench.chem.stereo import count_stereo_elements

MAX_SEARCH_STEPS = 20_000  # bounds one path search, which is exponential in a large ring system

# Sites for a mobile hydrogen, in order of preference. No pattern depends on its current position.
_HYDROGEN_SITE_PATTERNS = [
    Chem.MolFromSmarts(smarts)
    for smarts in (
        "[#7;R0;D2]~*~[#8,#16;D1]",  # an amide or sulfonamide
        "[#7;R0;D2;!$(*~[#8])]",  # but not an oxime
        "[#7;D1]",
        "[#7]~*~[#8,#16;D1]",  # a lactam
        "[#7;r5]~[R2]",  # as in 1H-indazole
        "[#7;r5]~[#7]",
        "[#7;r5]",
        "[#7]",
        "[#16,#34]",
    )
]
# Without a match, the only mobile hydrogens are those of amides and acids, already on their preferred sites.
_MOBILE_HYDROGEN_SITE = Chem.MolFromSmarts(
    "[#7X2,#7X1,#16X1,#16X2H1,#34,$([OH]*=,:[#6]),$([OH]*~[#8;!0]),$([#8;!0])]"
)
_MOBILE_GROUP = re.compile(r"\(H[0-9]*-?[0-9]*,([0-9,]+)\)")
_STEREO_LAYER = re.compile(r"/[bt]([^/]+)")
_STEREO_DESCRIPTOR = re.compile(r"[0-9][+-](?![0-9])")
_SEPARATED_OXIDE = Chem.MolFromSmarts("[#15,#16,#33,#34;+,+2;!a]-[#8,#16;X1;-]")
_DELOCALIZED_CHARGE = Chem.MolFromSmarts("[+;!X4;!$([#7]~[#8X1-])]")
_BOND_ORDERS = (Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE)


def needs_inchi_round_trip(mol: Chem.Mol, smiles: str, inchi: str) -> bool:
    """Check for a delocalized charge, or for stereo descriptors that the InChI ignores."""
    if "+" in smiles and mol.HasSubstructMatch(_DELOCALIZED_CHARGE):
        return True
    stereo_count = count_stereo_elements(smiles, mol)
    return stereo_count > 0 and stereo_count != len(
        _STEREO_DESCRIPTOR.findall(",".join(_STEREO_LAYER.findall(inchi)))
    )


def normalize_oxides(mol: Chem.Mol) -> Chem.Mol:
    """Return the molecule with [S+][O-] and [P+][O-] converted to S=O and P=O."""
    while match := mol.GetSubstructMatch(_SEPARATED_OXIDE):
        mol = Chem.RWMol(mol)
        mol.GetBondBetweenAtoms(*match).SetBondType(Chem.BondType.DOUBLE)
        for atom, change in zip(map(mol.GetAtomWithIdx, match), (-1, 1), strict=True):
            atom.SetFormalCharge(atom.GetFormalCharge() + change)
        Chem.SanitizeMol(mol)
    return mol


def has_mobile_hydrogens(mol: Chem.Mol) -> bool:
    """Check whether the molecule may have a mobile hydrogen outside an amide or acid group."""
    return mol.HasSubstructMatch(_MOBILE_HYDROGEN_SITE)


def canonicalize_mobile_hydrogens(mol: Chem.Mol, inchi: str, aux_info: str) -> Chem.Mol:
    """Move the InChI's mobile hydrogens to their preferred sites. Return `mol` itself if none moves.

    Ties are broken by the InChI's atom numbers, which all tautomers share. Hydrogens move one at a time to a
    preferred atom. The result is independent of the start, since the possible assignments form a matroid.
    """
    if "(H" not in inchi or not aux_info:
        return mol
    atom_indices = [int(number) - 1 for number in aux_info.partition("/N:")[2].partition("/")[0].split(",")]
    groups = [[atom_indices[int(n) - 1] for n in group.split(",")] for group in _MOBILE_GROUP.findall(inchi)]
    groups = [group for group in groups if not _is_amide(mol, group)]
    if not groups:
        return mol
    sites_by_rank = [
        {match[0] for match in mol.GetSubstructMatches(pattern, False)} for pattern in _HYDROGEN_SITE_PATTERNS
    ]
    edited, has_moved = Chem.RWMol(mol), False
    Chem.Kekulize(edited, clearAromaticFlags=True)
    for group in groups:
        group.sort(key=lambda index: [index not in sites for sites in sites_by_rank])
        while path := next(_iter_paths_to_preferred_sites(edited, group), None):
            _move_hydrogen(edited, path)
            has_moved = True
    if not has_moved:
        return mol
    Chem.SanitizeMol(edited)
    return edited


def compute_inchi_with_numbering(mol: Chem.Mol) -> tuple[str, str]:
    """Return the standard InChI (empty on failure) and, if hydrogens are mobile, its AuxInfo numbering."""
    inchi, _, _, _, aux_info = rdinchi.MolToInchi(mol, "" if has_mobile_hydrogens(mol) else "-AuxNone")
    return inchi, aux_info


def _is_amide(mol: Chem.Mol, group: list[int]) -> bool:
    """Check for the most common mobile group, in which only oxygen can accept a hydrogen."""
    atoms = map(mol.GetAtomWithIdx, group)
    return all((atom.GetAtomicNum(), atom.GetTotalDegree()) in ((7, 3), (8, 1)) for atom in atoms)


def _iter_paths_to_preferred_sites(mol: Chem.Mol, group: list[int]) -> Iterator[list[int]]:
    neutral_indices = [index for index in group if not mol.GetAtomWithIdx(index).GetFormalCharge()]
    for rank, index in enumerate(neutral_indices):
        if mol.GetAtomWithIdx(index).GetTotalNumHs():
            preferred_indices = {
                other for other in neutral_indices[:rank] if _can_accept_hydrogen(mol.GetAtomWithIdx(other))
            }
            if preferred_indices and (path := _find_alternating_path(mol, index, preferred_indices)):
                yield path


def _can_accept_hydrogen(atom: Chem.Atom) -> bool:
    return atom.GetTotalDegree() < atom.GetTotalValence()


def _find_alternating_path(mol: Chem.Mol, start: int, ends: set[int]) -> list[int] | None:
    """Return a path from `start` to one of `ends` whose bond orders can alternately rise and fall."""
    paths = [[start]]
    for _ in range(MAX_SEARCH_STEPS):
        if not paths:
            break
        path = paths.pop()
        if len(path) % 2 and path[-1] in ends:
            return path
        for bond in mol.GetAtomWithIdx(path[-1]).GetBonds():
            other = bond.GetOtherAtomIdx(path[-1])
            if other not in path and bond.GetBondType() in (
                _BOND_ORDERS[:2] if len(path) % 2 else _BOND_ORDERS[1:]
            ):
                paths.append([*path, other])
    return None


def _move_hydrogen(mol: Chem.RWMol, path: list[int]) -> None:
    for index, change in ((path[0], -1), (path[-1], 1)):
        atom = mol.GetAtomWithIdx(index)
        atom.SetNumExplicitHs(atom.GetTotalNumHs() + change)
        atom.SetNoImplicit(True)
    for step in range(len(path) - 1):
        bond = mol.GetBondBetweenAtoms(path[step], path[step + 1])
        bond.SetBondType(_BOND_ORDERS[_BOND_ORDERS.index(bond.GetBondType()) + (-1 if step % 2 else 1)])
        bond.SetStereo(Chem.BondStereo.STEREONONE)
    mol.UpdatePropertyCache(strict=False)
