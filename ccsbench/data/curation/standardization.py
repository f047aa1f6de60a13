"""Curation steps 1 and 2: standardize each row's adduct and structure."""

import math
import re
from collections.abc import Collection

from ccsbench.chem.adducts import AdductError
from ccsbench.chem.identifiers import MOLECULE_SLICE
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, resolve_ion
from ccsbench.chem.polarity import parse_row_adduct
from ccsbench.chem.structures import (
    Structure,
    StructureError,
    standardize_structure,
    try_standardize_structure,
)
from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.data.curation.validation import matches_row
from ccsbench.utils.parallel import map_parallel

StructuresByText = dict[str, Structure | StructureError]  # by the text that a source wrote
_CARBON_PATTERN = re.compile("c|C(?![la])")


def parse_value_and_adduct(row: CurationRow, adducts: Collection[str] | None) -> None:
    """Set the row's adduct. Reject the row if its source flags it, or its CCS or adduct is invalid."""
    raw = row.raw
    row.add_note(raw.note)
    if raw.rejection_reason:
        return row.reject(raw.rejection_reason)
    if not 0 < raw.ccs < math.inf:
        return row.reject("invalid_ccs")
    try:
        row.adduct = parse_row_adduct(raw.adduct, raw.charge, raw.polarity)
    except AdductError as error:
        return row.reject("invalid_adduct", str(error))
    if "*" in raw.adduct:
        row.add_note("the source marks the adduct with an asterisk")
    if row.adduct.atoms:  # [M]+ may yet turn out to be [M+H]+ of a neutral structure
        require_covered_adduct(row, adducts)
    return None


def require_covered_adduct(row: CurationRow, adducts: Collection[str] | None) -> None:
    """Reject the row unless its adduct is in `adducts`. None allows every adduct."""
    if adducts is not None and row.adduct.name not in adducts:
        row.reject("other_adduct")


def standardize_rows(rows: list[CurationRow], cache: StructuresByText, workers: int | None) -> None:
    """Set each row's standardized structure, or reject the row.

    New structure texts are added to `cache`, so that a later table does not standardize them again.
    """
    texts = {row.raw.structure for row in rows} - cache.keys() - {""}
    unambiguous_texts = sorted(text for text in texts if not _has_multiple_organic_fragments(text))
    cache.update(
        zip(
            unambiguous_texts,
            map_parallel(try_standardize_structure, unambiguous_texts, "Standardising", workers),
            strict=True,
        )
    )
    for row in rows:
        if text := row.raw.structure:
            _set_structure(row, cache.get(text) or _select_measured_fragment(row))


def _has_multiple_organic_fragments(text: str) -> bool:
    return "." in text and sum(bool(_CARBON_PATTERN.search(fragment)) for fragment in text.split(".")) > 1


def _select_measured_fragment(row: CurationRow) -> Structure | StructureError:
    """Return the fragment of a salt or mixture that matches the row's m/z or formula, or the error."""
    try:
        return standardize_structure(row.raw.structure, lambda fragment: matches_row(fragment, row))
    except StructureError as error:
        return error


def _set_structure(row: CurationRow, result: Structure | StructureError) -> None:
    if isinstance(result, StructureError):
        return row.reject("invalid_structure", str(result))
    row.structure = result
    return row.add_note("; ".join(result.notes))


def copy_structures_by_inchikey(rows: list[CurationRow], structures: Collection[Structure]) -> None:
    """Give each row that has only an InChIKey the member of `structures` with that key."""
    structure_by_key = {
        structure.molecule: structure
        for structure in sorted(structures, key=lambda structure: (structure.smiles, repr(structure)))
    }
    for row in rows:
        if not row.structure and (
            structure := structure_by_key.get(row.raw.inchikey.upper()[MOLECULE_SLICE])
        ):
            row.structure = structure
            row.add_note("structure from another row with this InChIKey")


def assign_ion_id(row: CurationRow) -> None:
    """Adjust the row's adduct to its neutralized structure, and set its ion id."""
    ion = resolve_ion(IonRequest(row.structure, row.adduct), IonPolicy.AS_STATED)
    row.adduct, row.id = ion.adduct, ion.id
