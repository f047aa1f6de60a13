"""Parsing of any supported structure notation: SMILES, InChI, molblock or lipid shorthand name."""

from dataclasses import replace
from functools import partial
from math import isnan, nan

from rdkit import Chem

from ccsbench.chem.adducts import Adduct
from ccsbench.chem.ions import matches_mz
from ccsbench.chem.lipids.parser import build_lipid_smiles, is_lipid_name, is_sum_composition
from ccsbench.chem.parsing import StructureError, convert_molblock_to_smiles
from ccsbench.chem.structures import Structure, standardize_with_mol


def parse_structure(text: str, adduct: Adduct | None = None, mz: float = nan) -> tuple[Structure, Chem.Mol]:
    """Return the standardized structure and its RDKit molecule, from any supported notation.

    `adduct` and `mz` together select the measured component of a mixture.
    """
    line_notation = convert_to_line_notation(text)
    is_measured = None if adduct is None or isnan(mz) else partial(matches_mz, adduct=adduct, mz=mz)
    structure, mol = standardize_with_mol(line_notation, is_measured)
    # A molblock, which has several lines, may have a lipid name as its title.
    if line_notation != text and "\n" not in text and is_sum_composition(text):
        structure = replace(structure, notes=("representative structure inferred from the name",))
    return structure, mol


def convert_to_line_notation(text: str) -> str:
    """Convert a molblock or a lipid name to a SMILES. Return any other text unchanged."""
    if "\nM  END" in text:
        return convert_molblock_to_smiles(text)
    if text.count("\n") > 3:
        raise StructureError("the molblock has no 'M  END' line")
    return build_lipid_smiles(text) if is_lipid_name(text) else text
