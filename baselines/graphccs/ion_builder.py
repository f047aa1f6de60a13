"""Construction of the ion that GraphCCS takes as input. Sites follow Gasteiger charges, not acidity."""

from dataclasses import dataclass

from rdkit import Chem, rdBase

from ccsbench.chem.charges import compute_gasteiger_charges


@dataclass(frozen=True)
class AdductEdit:
    """The graph edits that turn a molecule into one adduct ion."""

    cation: str = ""  # SMILES; bonded to the most negative heavy atom
    anion: str = ""  # SMILES; bonded by its first atom to the most positive heavy atom
    protons_lost: int = 0
    group_lost: str = ""  # SMARTS of an atom that leaves with its hydrogens


ADDUCT_EDITS = {
    "[M+H]+": AdductEdit(cation="[H+]"),
    "[M+Na]+": AdductEdit(cation="[Na+]"),
    "[M+K]+": AdductEdit(cation="[K+]"),
    "[M+NH4]+": AdductEdit(cation="[NH4+]"),
    "[M+H-H2O]+": AdductEdit(group_lost="[O;!H0]"),
    "[M-H]-": AdductEdit(protons_lost=1),
    "[M+Na-2H]-": AdductEdit(cation="[Na+]", protons_lost=2),
    "[M+HCOO]-": AdductEdit(anion="[O-]C=O"),
    "[M+CH3COO]-": AdductEdit(anion="[O-]C(C)=O"),
    "[M-CH3]-": AdductEdit(group_lost="[CH3]"),
}


def build_ion_mol(smiles: str, adduct: str, adduct_hydrogens: bool = True) -> Chem.Mol:
    """Return the ion with explicit hydrogens. It is not sanitised: its valences are invalid by design."""
    edit = ADDUCT_EDITS[adduct]
    ion = Chem.RWMol(Chem.AddHs(Chem.MolFromSmiles(smiles)))
    charges = compute_gasteiger_charges(ion)
    heavy_indices = [index for (index,) in find_matching_atoms(ion, "[!#1]")]
    most_positive_first = sorted(heavy_indices, key=lambda index: (-charges[index], index))

    leaving_indices = [
        hydrogen_indices[0]
        for index in most_positive_first[:-1]
        if (hydrogen_indices := _get_hydrogen_indices(ion, index))
    ]
    leaving_indices = leaving_indices[: edit.protons_lost]
    if (
        edit.group_lost
        and len(heavy_indices) > 1
        and (group_matches := find_matching_atoms(ion, edit.group_lost))
    ):
        sign = 1 if adduct.endswith("+") else -1  # losing the most negative group leaves a cation
        _, site = min((sign * charges[index], index) for (index,) in group_matches)
        leaving_indices = [site, *_get_hydrogen_indices(ion, site)]
    if edit.cation:
        _attach_fragment(
            ion, edit.cation, min(heavy_indices, key=lambda index: (charges[index], index)), adduct_hydrogens
        )
    if edit.anion:
        _attach_fragment(ion, edit.anion, most_positive_first[0], adduct_hydrogens)

    # Without SetNoImplicit, RDKit would restore the removed hydrogen as an implicit one.
    for index in sorted(leaving_indices, reverse=True):
        for neighbour in ion.GetAtomWithIdx(index).GetNeighbors():
            neighbour.SetNoImplicit(True)
        ion.RemoveAtom(index)
    ion.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(ion)
    return ion


def find_matching_atoms(mol: Chem.Mol, smarts: str) -> tuple[tuple[int], ...]:
    return mol.GetSubstructMatches(Chem.MolFromSmarts(smarts), maxMatches=mol.GetNumAtoms())


def _get_hydrogen_indices(mol: Chem.Mol, index: int) -> list[int]:
    return [atom.GetIdx() for atom in mol.GetAtomWithIdx(index).GetNeighbors() if atom.GetAtomicNum() == 1]


def _attach_fragment(ion: Chem.RWMol, smiles: str, site: int, hydrogens: bool) -> None:
    fragment_start = ion.GetNumAtoms()
    with rdBase.BlockLogs():  # RDKit warns about an isolated proton
        fragment = Chem.MolFromSmiles(smiles)
        ion.InsertMol(Chem.AddHs(fragment) if hydrogens else fragment)
    ion.AddBond(site, fragment_start, Chem.BondType.IONIC)
