"""Patterns and checks for InChIKeys, CAS numbers, abbreviations and SMILES. Importable without RDKit."""

import re

INCHIKEY_PATTERN = re.compile("[A-Z]{14}-[A-Z]{10}-[A-Z]")
ISOTOPE_LABEL_PATTERN = re.compile(r"\[[0-9]+")  # the start of an isotope-labelled atom in a SMILES
# An InChI, a molblock, or text that consists of SMILES tokens only.
NOTATION_PATTERN = r"(?s)InChI=.*|.*\n.*|(Cl|Br|[BCNOPSFIbcnops0-9()=#$:/\\.%*~<>@+-]|\[[^\]]*\])+(\s+\|.*)?"

# Slices of an InChIKey or, through `.str`, of a Series of InChIKeys.
SKELETON_SLICE = slice(14)  # connectivity, without stereochemistry or isotopes
MOLECULE_SLICE = slice(25)  # adds stereochemistry and isotopes; omits the protonation flag
NO_STEREO_BLOCK = "UHFFFAOYSA"  # the second block of a molecule without stereochemistry or isotopes

_CAS_PATTERN = re.compile(r"(?<![0-9-])0*(([1-9][0-9]{1,6})-([0-9]{2})-([0-9]))(?![0-9-])")
# 1975-05-08, 5/8/75, 8-May-75, or a serial number from 1927 onwards.
_DATE_PATTERN = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T].*)?|[0-9]{1,4}([/.])[0-9]{1,2}\2[0-9]{1,4}( .*)?"
    r"|[0-9]{1,2}[ -][A-Za-z]{3}[ -][0-9]{2,4}|[0-9]{5}"
)
# As a SMILES, this would be an inorganic compound, a borane or a phosphine.
_ABBREVIATION_PATTERN = re.compile("(?!.*CCCC)(?:(?=.*[BP])[A-Z]{2,6}|[ABD-Z]{3,6})")


def is_cas_number(text: str) -> bool:
    """Return whether `text` is exactly one CAS number with a valid check digit."""
    return find_cas_numbers(text) == [text]


def find_cas_numbers(text: str) -> list[str]:
    """Return the valid CAS numbers in a cell, without zero padding. A date is never reconstructed to one."""
    return [
        number
        for number, first, second, check_digit in _CAS_PATTERN.findall(text)
        if sum(weight * int(digit) for weight, digit in enumerate((first + second)[::-1], 1)) % 10
        == int(check_digit)
    ]


def describe_cas_problem(cell: str) -> str:
    """Return a note on a CAS cell that has digits but no valid number, or else an empty string."""
    if not any(map(str.isdigit, cell)) or find_cas_numbers(cell):
        return ""
    if _DATE_PATTERN.fullmatch(cell):
        return (
            f"the CAS number {cell[:40]!r} looks like a date that a spreadsheet made of it, and is not used"
        )
    return f"{cell[:40]!r} is not a valid CAS number, so it was not looked up"


def is_abbreviation(text: str) -> bool:
    """Check whether `text` is a compound's abbreviation even if it parses as a SMILES: BPS, but not CCO."""
    return bool(_ABBREVIATION_PATTERN.fullmatch(text))


def is_notation_like(text: str) -> bool:
    """Check whether `text` may be a SMILES, InChI or molblock, and is not an abbreviation such as BPS."""
    return bool(re.fullmatch(NOTATION_PATTERN, text)) and not is_abbreviation(text)
