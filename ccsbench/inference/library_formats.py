"""Spectral-library and suspect-list formats for mzmine, MS-DIAL, Skyline and patRoon."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from ccsbench.chem.formulas import CHARGE_SUFFIX_PATTERN
from ccsbench.chem.isotopes import ISOTOPE_LABEL_PATTERN
from ccsbench.chem.name_normalization import convert_to_ascii
from ccsbench.io import format_delimited_text

_MS_DIAL_ADDUCTS = {
    "[M+HCOO]-": "[M+FA-H]-",
    "[M+CH3COO]-": "[M+Hac-H]-",
    "[M+CF3COO]-": "[M+TFA-H]-",
    "[M-H-H2O]-": "[M-H2O-H]-",
}
_SKYLINE_ISOTOPES = {
    "D": "H'", "T": 'H"', "[13C]": "C'", "[14C]": 'C"', "[15N]": "N'", "[17O]": 'O"', "[18O]": "O'",
    "[32P]": "P'", "[33S]": 'S"', "[34S]": "S'", "[37Cl]": "Cl'", "[81Br]": "Br'",
    "[1H]": "H", "[12C]": "C", "[14N]": "N", "[16O]": "O", "[32S]": "S", "[35Cl]": "Cl", "[79Br]": "Br",
}  # fmt: skip
_ROTATION_SIGN_WORDS = {"(+/-)": "rac", "(+-)": "rac", "(+)": "plus", "(-)": "minus"}


def _select_columns(entries: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """Select and rename columns. `columns` maps each output header to a column of `entries`."""
    return entries[list(columns.values())].set_axis(list(columns), axis=1)


def _format_mzmine(entries: pd.DataFrame, include_header: bool) -> str:
    columns = {
        "name": "name", "neutral_mass": "mass", "mz": "mz", "rt": "rt", "formula": "formula",
        "smiles": "smiles_used", "inchi_key": "inchikey", "adduct": "adduct_used", "CCS": "ccs",
        "comment": "comment",
    }  # fmt: skip
    return format_delimited_text(_select_columns(entries, columns), include_header)


def _convert_for_ms_dial(entries: pd.DataFrame) -> pd.DataFrame:
    """Convert text to ASCII, and adducts to MS-DIAL's spelling."""
    return entries.assign(
        name=[convert_to_ascii(name).replace('"', "''") for name in entries["name"]],
        comment=[convert_to_ascii(comment) for comment in entries["comment"]],
        adduct_used=entries["adduct_used"].replace(_MS_DIAL_ADDUCTS),
    )


def _format_ms_dial(entries: pd.DataFrame, include_header: bool) -> str:
    columns = {
        "Name": "name", "MZ": "mz", "RT": "rt", "Adduct": "adduct_used", "InChIKey": "inchikey",
        "Formula": "formula", "SMILES": "smiles_used", "Ontology": "ontology", "CCS": "ccs",
    }  # fmt: skip
    # The format has no comment column, so the otherwise unused ontology holds the value's provenance.
    ontology = entries["comment"].str.replace(";.*", "", regex=True) + " CCS"
    ontology = ontology.mask(entries["cas"] != "", ontology + "; CAS " + entries["cas"])
    return format_delimited_text(
        _select_columns(
            _convert_for_ms_dial(entries).assign(rt=entries["rt"].fillna(-1), ontology=ontology), columns
        ),
        include_header,
        "\t",
    )


def _format_msp(entries: pd.DataFrame, include_header: bool) -> str:
    return "".join(
        f"NAME: {entry.name}\nPRECURSORMZ: {entry.mz}\nPRECURSORTYPE: {entry.adduct_used}\n"
        f"IONMODE: {'Positive' if entry.charge > 0 else 'Negative'}\nFORMULA: {entry.formula}\n"
        f"SMILES: {entry.smiles_used}\nINCHIKEY: {entry.inchikey}\nCCS: {entry.ccs}\n"
        + (f"RETENTIONTIME: {entry.rt}\n" if entry.rt > 0 else "")
        + (f"CAS#: {entry.cas}\n" if entry.cas else "")
        + f"COMMENT: {entry.comment}\nNum Peaks: 0\n\n"
        for entry in _convert_for_ms_dial(entries).itertuples()
    )


def _format_skyline(entries: pd.DataFrame, include_header: bool) -> str:
    columns = {
        "MoleculeGroup": "group", "PrecursorName": "name", "PrecursorFormula": "formula",
        "PrecursorAdduct": "adduct_used", "PrecursorMz": "mz", "PrecursorCharge": "charge",
        "PrecursorCCS": "ccs", "InChiKey": "inchikey", "SMILES": "smiles_used", "Note": "comment",
        "PrecursorRT": "rt", "CAS": "cas",
    }  # fmt: skip
    entries = entries.assign(
        group="CCSBench",
        name=entries["name"] + entries["name_suffix"],
        formula=list(map(_format_skyline_formula, entries["smiles_used"], entries["formula"])),
        adduct_used=list(map(_format_skyline_adduct, entries["adduct_used"], entries["charge"])),
    )
    return format_delimited_text(_select_columns(entries, columns), include_header)


def _format_skyline_adduct(name: str, charge: int) -> str:
    body = name[1 : name.index("]")]
    if body == "M":
        return f"[M{charge:+d}]" if abs(charge) > 1 else f"[M{name[-1]}]"
    return f"[{body}]"


def _format_skyline_formula(smiles: str, formula: str) -> str:
    """Return the formula with Skyline's isotope symbols, since Skyline validates m/z against it."""
    if not ISOTOPE_LABEL_PATTERN.search(smiles):
        return formula
    isotope_formula = re.sub(
        CHARGE_SUFFIX_PATTERN, "", CalcMolFormula(Chem.MolFromSmiles(smiles), separateIsotopes=True)
    )
    skyline_formula = re.sub(
        r"[DT](?![a-z])|\[\w+\]", lambda match: _SKYLINE_ISOTOPES.get(match[0], "?"), isotope_formula
    )
    # Without a formula, Skyline uses m/z and charge.
    return "" if "?" in skyline_formula else skyline_formula


def _format_patroon(
    entries_by_name: dict[str, list[str]], entries: pd.DataFrame, include_header: bool
) -> str:
    columns = {
        "name": "name", "SMILES": "smiles_used", "formula": "formula", "neutralMass": "mass", "mz": "mz",
        "adduct": "adduct_used", "CCS": "ccs", "comment": "comment", "rt": "rt", "CAS": "cas",
    }  # fmt: skip
    names = map(
        partial(_create_suspect_name, entries_by_name),
        entries["name"],
        entries["adduct_used"],
        entries["inchikey"] + " " + entries["ccs"].map(str) + " " + entries["rt"].map(str),
    )
    entries = entries.assign(name=list(names), rt=(60 * entries["rt"]).round(2))  # patRoon uses seconds
    return format_delimited_text(_select_columns(entries, columns), include_header)


def _create_suspect_name(
    entries_by_name: dict[str, list[str]], name: str, adduct: str, entry_key: str
) -> str:
    """Return a unique name that is safe in a path, since patRoon uses it as a key and as a file name.

    `entries_by_name` holds the keys of the entries that share each name, and is updated.
    """
    text = convert_to_ascii(f"{name[:100]} {adduct}").replace("]", "")
    for sign, word in _ROTATION_SIGN_WORDS.items():
        text = text.replace(sign, word)
    safe_name = re.sub(r"[^\w+-]+", "_", text).lstrip("_+-")
    entry_keys = entries_by_name.setdefault(safe_name.lower(), [])
    if entry_key not in entry_keys:
        entry_keys.append(entry_key)
    entry_number = entry_keys.index(entry_key) + 1
    return safe_name if entry_number == 1 else f"{safe_name}_{entry_number}"


class LibraryFormat(NamedTuple):
    """The file format of one program's libraries."""

    suffix: str
    is_polarity_aware: bool  # whether the program matches an entry only to data of its own polarity
    # Returns a function of `(entries, include_header)`. A factory, since a formatter may keep state.
    create_formatter: Callable[[], Callable[[pd.DataFrame, bool], str]]


LIBRARY_FORMATS = {
    "mzmine": LibraryFormat(".csv", False, lambda: _format_mzmine),
    "msdial": LibraryFormat(".tsv", False, lambda: _format_ms_dial),
    "msp": LibraryFormat(".msp", False, lambda: _format_msp),
    "skyline": LibraryFormat(".csv", True, lambda: _format_skyline),
    "patroon": LibraryFormat(".csv", True, lambda: partial(_format_patroon, {})),
}
