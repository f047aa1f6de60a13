"""Parsing of SMILES, InChI and molblocks. Input that its atoms and bonds do not fully define is rejected."""

import re

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from ccsbench.errors import InputError

MAX_TEXT_LENGTH = 10_000
MAX_HEAVY_ATOMS = 500
MAX_RINGS = 300  # RDKit finds 2^n in a ring of n rings (264 in γ-cyclodextrin); descriptors hang on thousands

_CXSMILES = re.compile(r"\S+\s+\|[^|]*\|")
_TRUNCATED_INCHI = re.compile(r"InChI=1S?/[A-Z][^/]*H(?![a-z])[^/]*(/c[^/]*)?/?")
# Superatom, multiple and data S-groups list all their atoms. Any other S-group implies further atoms.
_EXPLICIT_SGROUP_TYPES = ("SUP", "MUL", "DAT")
_ATOM_NUMBER = re.compile(r"[A-Z]?[0-9]+['a-z]?")


class StructureError(InputError):
    """A structure does not describe exactly one supported molecule.

    Editions store these messages in their provenance table, so rewording one changes their digests.
    """


def parse_line_notation(text: str) -> Chem.Mol:
    """Parse a SMILES, a CXSMILES or an InChI into an RDKit molecule, or raise `StructureError`."""
    if not text:
        raise StructureError("no structure")
    if len(text) > MAX_TEXT_LENGTH:
        raise StructureError(f"the structure is longer than {MAX_TEXT_LENGTH:,} characters")
    is_cxsmiles = len(text.split()) > 1
    if is_cxsmiles and not _CXSMILES.fullmatch(text):
        raise StructureError(f"the structure {text[:80]!r} has a space inside")
    notation, parse = (
        ("InChI", Chem.MolFromInchi) if text.startswith("InChI=") else ("SMILES", Chem.MolFromSmiles)
    )
    if notation == "InChI" and "/z" in text:
        raise StructureError("the structure has a repeat unit, so it has no one mass")
    if notation == "InChI" and _TRUNCATED_INCHI.fullmatch(text):
        raise StructureError("the InChI is cut short: it does not say where its hydrogens are")
    if len(text) > MAX_HEAVY_ATOMS and text.isascii():
        _validate_atom_count(parse(text, sanitize=False))
    mol = parse(text) if text.isascii() and text.isprintable() else None  # RDKit stops at other characters
    if mol is not None and notation == "InChI":
        # An InChI can mark bonds in aromatic macrocycles as E or Z. The InChIKey must match the SMILES.
        mol = Chem.MolFromSmiles(Chem.MolToSmiles(mol))
    if mol is None:
        raise StructureError(f"{text[:80]!r} is not a valid {notation}")
    if rdMolDescriptors.CalcNumRings(mol) > MAX_RINGS:
        raise StructureError(f"the structure has more than {MAX_RINGS} rings")
    if is_cxsmiles or "~" in text:
        _validate_annotations(mol)
    if ":" in text:
        for atom in mol.GetAtoms():
            atom.SetAtomMapNum(0)
    return remove_explicit_hydrogens(mol)


def remove_explicit_hydrogens(mol: Chem.Mol) -> Chem.Mol:
    """Return `mol` without hydrogen atoms, except isotopes.

    By default, RDKit keeps a hydrogen that defines an imine's geometry; this removes it too.
    """
    if mol.GetNumAtoms() == mol.GetNumHeavyAtoms():
        return mol
    options = Chem.RemoveHsParameters()
    options.removeDefiningBondStereo = True
    return Chem.RemoveHs(mol, options)


def convert_molblock_to_smiles(molblock: str) -> str:
    """Return a molblock as a non-canonical CXSMILES with its stereo groups, or raise `StructureError`."""
    with rdBase.BlockLogs():
        if (unsanitized_mol := Chem.MolFromMolBlock(molblock, sanitize=False)) is not None:
            _validate_atom_count(unsanitized_mol)
            _validate_annotations(unsanitized_mol)
        mol = unsanitized_mol and Chem.MolFromMolBlock(molblock)
    if mol is None:
        raise StructureError("the molblock is not a valid molecule")
    options = Chem.SmilesWriteParams()
    options.canonical = False
    return Chem.MolToCXSmiles(mol, options, Chem.CXSmilesFields.CX_ENHANCEDSTEREO)


def _validate_atom_count(unsanitized_mol: Chem.Mol | None) -> None:
    """Reject a molecule that is too large, before sanitization, which is very slow on huge ring systems."""
    if unsanitized_mol is not None and unsanitized_mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
        raise StructureError(f"the structure has more than {MAX_HEAVY_ATOMS} heavy atoms")


def _validate_annotations(mol: Chem.Mol) -> None:
    """Reject repeat units, unexpanded atom aliases, and query atoms or bonds."""
    sgroup_types = {group.GetProp("TYPE") for group in Chem.GetMolSubstanceGroups(mol)}
    if mol.HasProp("_molLinkNodes") or not sgroup_types.issubset(_EXPLICIT_SGROUP_TYPES):
        raise StructureError("the structure has a repeat unit or a mixture's part, so it has no one mass")
    for atom in mol.GetAtoms():
        for label in (atom.GetProp(key) for key in ("molFileAlias", "atomLabel") if atom.HasProp(key)):
            if not _is_redundant_label(atom, label.strip()):
                raise StructureError(
                    f"atom {atom.GetIdx() + 1} is labelled {label[:40]!r}, whose atoms are not drawn; "
                    "expand the label"
                )
        if atom.HasQuery():
            raise StructureError(f"atom {atom.GetIdx() + 1} is a wildcard or a choice of elements")
    for bond in mol.GetBonds():
        if bond.HasQuery() or bond.GetBondType() == Chem.BondType.UNSPECIFIED:
            raise StructureError(f"bond {bond.GetIdx() + 1} has no definite order")


def _is_redundant_label(atom: Chem.Atom, label: str) -> bool:
    """Check whether a label, such as OH, H3C or C12, describes only the atom that carries it."""
    symbol = re.sub("H[0-9]?", "", label) or label
    return symbol == atom.GetSymbol() or (
        bool(_ATOM_NUMBER.fullmatch(label)) and (label[0].isdigit() or label[0] == atom.GetSymbol())
    )
