"""Standardization of a SMILES or an InChI into the structure that is used for ids and features."""

from collections.abc import Callable
from dataclasses import dataclass

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors, rdqueries
from rdkit.Chem.MolStandardize import rdMolStandardize

from ccsbench.chem import charges, tautomers
from ccsbench.chem.adducts import ELECTRON_MASS
from ccsbench.chem.identifiers import ISOTOPE_LABEL_PATTERN, MOLECULE_SLICE, SKELETON_SLICE
from ccsbench.chem.parsing import StructureError, parse_line_notation, remove_explicit_hydrogens

NON_METALS = (1, 5, 6, 7, 8, 9, 14, 15, 16, 17, 33, 34, 35, 52, 53)
_SALT_METALS = (3, 11, 12, 19, 20, 37, 55, 56)
_NOT_NON_METAL = Chem.MolFromSmarts("[" + ";".join(f"!#{number}" for number in NON_METALS) + "]")
_CARBON = Chem.MolFromSmarts("[#6]")
_RADICAL = rdqueries.NumRadicalElectronsGreaterQueryAtom(0)
_NITROXIDE = Chem.MolFromSmarts("[OX1+0][NX3](-[#6])-[#6]")
_COUNTER_IONS_AND_SOLVENTS = frozenset(
    Chem.CanonSmiles(smiles)
    for smiles in (
        "OC=O", "CC(=O)O", "OC(=O)C(F)(F)F", "OC(=O)C(=O)O", "OC(=O)CCC(=O)O", "OC(=O)C=CC(=O)O",
        "OC(=O)C(O)C(O)C(=O)O", "OC(=O)CC(O)C(=O)O", "OC(=O)CC(O)(CC(=O)O)C(=O)O", "CC(O)C(=O)O",
        "OC(=O)c1ccccc1", "CS(=O)(=O)O", "COS(=O)(=O)O", "OS(=O)(=O)c1ccccc1", "Cc1ccc(cc1)S(=O)(=O)O",
        "OC(=O)O", "CO", "CCO", "CC(C)O", "CC(C)=O", "CC#N", "CS(C)=O", "NC1CCCCC1", "CCN(CC)CC",
    )
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Structure:
    """A standardized molecule: one organic fragment, neutralized, in its canonical tautomer."""

    smiles: str
    inchikey: str
    formula: str
    mass: float  # monoisotopic, as if it had all its electrons
    charge: int  # zero unless the charge is permanent
    written_formula: str  # of the input, including counter-ions and solvents
    protons_removed: int  # by neutralization; negative if an anion was protonated
    notes: tuple[str, ...]

    @property
    def molecule(self) -> str:
        """The InChIKey without its protonation flag."""
        return self.inchikey[MOLECULE_SLICE]

    @property
    def skeleton(self) -> str:
        """The InChIKey's connectivity block."""
        return self.inchikey[SKELETON_SLICE]

    @property
    def isotope_label_count(self) -> int:
        """The number of isotope-labelled atoms."""
        return len(ISOTOPE_LABEL_PATTERN.findall(self.smiles))


def standardize_structure(text: str, is_measured: Callable[[Structure], bool] | None = None) -> Structure:
    """Remove counter-ions and solvents, neutralize, and canonicalize the tautomer.

    Args:
        text: A SMILES or an InChI.
        is_measured: A predicate that selects the measured fragment, if there are several organic ones.

    Raises:
        StructureError: `text` does not describe exactly one supported molecule.
    """
    return standardize_with_mol(text, is_measured)[0]


def try_standardize_structure(text: str) -> Structure | StructureError:
    """Return the standardized structure or the error, so that one invalid row cannot stop `map_parallel`."""
    try:
        return standardize_structure(text)
    except StructureError as error:
        return error


def standardize_with_mol(
    text: str, is_measured: Callable[[Structure], bool] | None = None
) -> tuple[Structure, Chem.Mol]:
    """Return the result of `standardize_structure` and its RDKit molecule.

    The molecule's atom order follows `text`, so it is not canonical.
    """
    text = text.strip()
    with rdBase.BlockLogs():
        input_mol = _disconnect_salt_metals(parse_line_notation(text))
        formula = rdMolDescriptors.CalcMolFormula(input_mol)
        notes = ("stereo group: keyed as the drawn isomer",) if input_mol.GetStereoGroups() else ()
        if len(Chem.GetMolFrags(input_mol)) == 1:
            return _standardize_fragment(input_mol, formula, notes)
        return _select_fragment(Chem.GetMolFrags(input_mol, asMols=True), formula, notes, is_measured)


def _disconnect_salt_metals(mol: Chem.Mol) -> Chem.Mol:
    metals = [mol.GetAtomWithIdx(index) for (index,) in mol.GetSubstructMatches(_NOT_NON_METAL)]
    for atom in metals:
        if atom.GetAtomicNum() == 0:
            raise StructureError("the structure has a wildcard atom")
        if atom.GetAtomicNum() not in _SALT_METALS:
            raise StructureError(f"metal complexes are not supported ({atom.GetSymbol()})")
    if any(atom.GetDegree() for atom in metals):
        if any(atom.GetDegree() > 1 or atom.GetAtomicNum() == 12 for atom in metals):
            raise StructureError(f"metal complexes are not supported ({metals[0].GetSymbol()})")
        return rdMolStandardize.MetalDisconnector().Disconnect(mol)
    return mol


def _select_fragment(
    fragments: tuple[Chem.Mol, ...],
    written_formula: str,
    notes: tuple[str, ...],
    is_measured: Callable[[Structure], bool] | None,
) -> tuple[Structure, Chem.Mol]:
    candidates: dict[str, tuple[Structure, Chem.Mol]] = {}
    fragment_smiles = [Chem.MolToSmiles(fragment) for fragment in fragments]
    for fragment, smiles in zip(fragments, fragment_smiles, strict=True):
        if fragment.HasSubstructMatch(_CARBON):
            removed_fragments = (
                ".".join(sorted({other for other in fragment_smiles if other != smiles})) or "a second copy"
            )
            structure, mol = _standardize_fragment(
                fragment, written_formula, (*notes, f"removed {removed_fragments}")
            )
            candidates[structure.molecule] = structure, mol
    organic = sorted(candidates.values(), key=lambda pair: -pair[0].mass)
    if len(organic) > 1 and is_measured:
        organic = [pair for pair in organic if is_measured(pair[0])] or organic
    is_counter_ion = [
        Chem.MolToSmiles(mol, isomericSmiles=False) in _COUNTER_IONS_AND_SOLVENTS for _, mol in organic
    ]
    if len(organic) == 1 or (organic and not is_counter_ion[0] and all(is_counter_ion[1:])):
        return organic[0]
    raise StructureError("the structure is a mixture, and nothing says which part was measured")


def _standardize_fragment(
    fragment: Chem.Mol, written_formula: str, notes: tuple[str, ...]
) -> tuple[Structure, Chem.Mol]:
    if not fragment.GetNumHeavyAtoms() or fragment.HasSubstructMatch(_NOT_NON_METAL):
        raise StructureError("the structure is not a molecule without metals")
    _reject_radicals(fragment)
    try:
        mol, smiles, inchi = _canonicalize_mol(charges.neutralize_mol(fragment))
    except Chem.MolSanitizeException:
        raise StructureError("the structure has no valid form without its charges") from None
    charge = Chem.GetFormalCharge(mol)
    structure = Structure(
        smiles=smiles,
        inchikey=Chem.InchiToInchiKey(inchi),
        formula=rdMolDescriptors.CalcMolFormula(mol),
        mass=rdMolDescriptors.CalcExactMolWt(mol) + charge * ELECTRON_MASS,
        charge=charge,
        written_formula=written_formula,
        protons_removed=Chem.GetFormalCharge(fragment) - charge,
        notes=notes,
    )
    return structure, mol


def _reject_radicals(mol: Chem.Mol) -> None:
    """Reject radicals other than nitroxides, the only stable ones: any other results from lost hydrogens."""
    if radicals := mol.GetAtomsMatchingQuery(_RADICAL):
        nitroxides = {match[0] for match in mol.GetSubstructMatches(_NITROXIDE)}
        if invalid_atoms := [atom for atom in radicals if atom.GetIdx() not in nitroxides]:
            missing_hydrogen_count = sum(atom.GetNumRadicalElectrons() for atom in invalid_atoms)
            raise StructureError(
                f"the structure is a radical: it lacks {missing_hydrogen_count} of its hydrogens"
            )


def _canonicalize_mol(mol: Chem.Mol) -> tuple[Chem.Mol, str, str]:
    """Return the canonical molecule, its SMILES and its InChI.

    The InChI is that of the input `mol`, so canonicalization never changes an id.
    """
    inchi, numbering = tautomers.compute_inchi_with_numbering(mol)
    if not inchi:
        raise StructureError("the structure has no InChIKey")
    smiles = Chem.MolToSmiles(mol)
    if tautomers.needs_inchi_round_trip(mol, smiles, inchi):
        candidates = [
            _normalize_charges_and_tautomer(source_mol)
            for source_mol in (Chem.MolFromInchi(inchi), mol)
            if source_mol is not None
        ]
    elif charges.has_charges(mol):
        candidates = [_normalize_charges_and_tautomer(mol)]
    else:
        candidates = [tautomers.canonicalize_mobile_hydrogens(mol, inchi, numbering)]
    for candidate in candidates:
        if candidate is mol or (candidate_smiles := Chem.MolToSmiles(candidate)) == smiles:
            break
        # The SMILES round trip also removes the stereo descriptors of double bonds that have moved.
        reparsed = Chem.MolFromSmiles(candidate_smiles)
        if reparsed is not None and tautomers.compute_inchi_with_numbering(reparsed)[0] == inchi:
            return reparsed, Chem.MolToSmiles(reparsed), inchi
    return mol, smiles, inchi


def _normalize_charges_and_tautomer(mol: Chem.Mol) -> Chem.Mol:
    mol = charges.protonate_inner_salt(tautomers.normalize_oxides(remove_explicit_hydrogens(mol)))
    if tautomers.has_mobile_hydrogens(mol):
        mol = tautomers.canonicalize_mobile_hydrogens(mol, *tautomers.compute_inchi_with_numbering(mol))
    return charges.convert_to_inner_salt(mol)
