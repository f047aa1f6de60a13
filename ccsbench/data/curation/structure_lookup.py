"""Find structures, offline or on PubChem, for rows with only a CAS number, InChIKey or name."""

from functools import partial

from ccsbench.chem.identifiers import INCHIKEY_PATTERN, find_cas_numbers
from ccsbench.chem.lipids.parser import has_known_lipid_class
from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.data.curation.validation import matches_row
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.names.dictionary import DICTIONARY_SOURCE
from ccsbench.data.names.lookup import look_up_in_pubchem, look_up_offline
from ccsbench.data.names.name_index import NameIndex
from ccsbench.data.sources.pubchem import PubChemClient
from ccsbench.data.sources.rows import RawRow
from ccsbench.utils.progress import track_progress

_REASON_PRECEDENCE = ("pubchem_ambiguous", "pubchem_failed", "pubchem_not_found")


def resolve_missing_structures(
    rows: list[CurationRow], measurement_index: MeasurementIndex | None, pubchem: bool
) -> None:
    """Look up each row's structure in `measurement_index`, and then on PubChem or else in the dictionary.

    An outage stops the build, since an edition must not depend on PubChem's load. An error for one
    identifier rejects only its rows, as `pubchem_failed`.
    """
    name_index = measurement_index.names if measurement_index else NameIndex()
    for row in rows:
        _resolve_offline(row, name_index, use_dictionary=not pubchem)
    if pubchem:
        client, unresolved = PubChemClient(), [row for row in rows if not row.structure]
        with track_progress("Querying PubChem", len(unresolved)) as advance:
            for row in unresolved:
                _resolve_from_pubchem(row, client)
                advance(1)


def _resolve_offline(row: CurationRow, name_index: NameIndex, *, use_dictionary: bool) -> None:
    """Take the first identifier's structure that fits the row. Weak evidence needs a formula or an m/z."""
    raw = row.raw
    for identifier in _list_identifiers(raw):
        if has_known_lipid_class(identifier):
            continue  # a source's structure for it is an arbitrary isomer
        result = look_up_offline(identifier, name_index, partial(matches_row, row=row))
        is_verified = not result.is_weak or raw.formula or raw.mz > 0
        if result.structure and is_verified and (use_dictionary or result.source != DICTIONARY_SOURCE):
            row.structure = result.structure
            row.add_note(f"structure from {result.source} for {identifier!r}")
            return row.add_note(result.note)
        if formulas := [structure.formula for structure in result.mismatches]:
            row.add_note(f"{identifier!r} is {' or '.join(formulas)}, which does not fit the row")
    return None


def _resolve_from_pubchem(row: CurationRow, client: PubChemClient) -> None:
    """Query each identifier until the matching hits share one skeleton. Otherwise reject the row."""
    reasons = set()
    for identifier in _list_identifiers(row.raw):
        result = look_up_in_pubchem(identifier, client, partial(matches_row, row=row))
        if structure := result.structure:
            row.structure = structure
            return row.add_note(f"structure from PubChem for {identifier!r}")
        if result.alternatives:
            reasons.add("pubchem_ambiguous")
        elif result.failure:
            reasons.add("pubchem_failed")
            row.add_note(f"the look-up of {identifier!r} failed ({result.failure})")
        else:
            reasons.add("pubchem_not_found")
            suffix = ", none with its m/z and formula" if result.hit_count else ""
            row.add_note(f"{result.hit_count} hits for {identifier!r}{suffix}")
    if reasons:
        row.reject(min(reasons, key=_REASON_PRECEDENCE.index))
    return None


def _list_identifiers(raw: RawRow) -> list[str]:
    inchikeys = INCHIKEY_PATTERN.findall(raw.inchikey.upper())
    return [*find_cas_numbers(raw.cas), *inchikeys, *filter(None, [raw.name])]
