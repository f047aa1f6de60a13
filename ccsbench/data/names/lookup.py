"""Select the structure that an identifier denotes, among the hits of a `NameIndex` or of PubChem."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ccsbench.chem.identifiers import INCHIKEY_PATTERN
from ccsbench.chem.stereo import is_less_specific, keep_common_stereo
from ccsbench.chem.structures import (
    Structure,
    StructureError,
    standardize_structure,
    try_standardize_structure,
)
from ccsbench.data.names.dictionary import DICTIONARY_SOURCE
from ccsbench.data.names.hits import (
    Evidence,
    NameHit,
    describe_weak_evidence,
    lacks_main_name,
    select_winning_hits,
)
from ccsbench.data.names.name_index import NameIndex
from ccsbench.data.sources.pubchem import Namespace, PubChemClient

StructureFilter = Callable[[Structure], bool]  # whether a hit agrees with the row's formula or m/z

EDITION_SOURCE, PUBCHEM_SOURCE = "the measured ions", "PubChem"
_RACEMATE_PATTERN = re.compile(r"(?i)(dl|rac|\((±|\+/?-|rs)\))[- ]")
_standardize_cached = lru_cache(maxsize=4096)(try_standardize_structure)


class LookupResult(NamedTuple):
    """The outcome of looking up one identifier. It has a `structure`, or else says why it has none."""

    source: str
    hit_count: int
    structure: Structure | None = None
    note: str = ""  # what is uncertain about `structure`
    is_weak: bool = False  # only a partial name or a list of synonyms supports `structure`
    alternatives: tuple[Structure, ...] = ()  # one for each skeleton, if the identifier is ambiguous
    mismatches: tuple[Structure, ...] = ()  # the hits that contradict the row
    failure: str | None = None  # the cause, if the source returned an error


def look_up_offline(identifier: str, name_index: NameIndex, is_match: StructureFilter) -> LookupResult:
    """Look up a name, CAS number, accession or InChIKey in the editions and the compound dictionary."""
    return _select_structure(identifier, name_index.find_hits(identifier), is_match)


def look_up_in_pubchem(identifier: str, client: PubChemClient, is_match: StructureFilter) -> LookupResult:
    """Look up a name, CAS number or InChIKey in PubChem."""
    namespace: Namespace = "name"
    if INCHIKEY_PATTERN.fullmatch(identifier.upper()):
        identifier, namespace = identifier.upper(), "inchikey"
    hits = [
        NameHit(smiles, "", identifier, PUBCHEM_SOURCE, Evidence.SOURCE_NAME)
        for smiles in client.fetch_smiles(identifier, namespace)
    ]
    result = _select_structure(identifier, hits, is_match)
    return result._replace(source=PUBCHEM_SOURCE, failure=client.get_failure(identifier, namespace))


def _select_structure(identifier: str, hits: list[NameHit], is_match: StructureFilter) -> LookupResult:
    """Discard the hits that contradict the row, and let the others vote on the skeleton and the isomer."""
    matches, mismatches = [], {}
    structures: dict[str, Structure] = {}
    for hit in hits:
        if hit.evidence.weight and (structure := _standardize_hit(hit.smiles, is_match)):
            if is_match(structure):
                matches.append(hit._replace(molecule=structure.molecule))
                structures.setdefault(structure.molecule, structure)
            else:
                mismatches[structure.formula] = structure
    winners = select_winning_hits(matches, lambda hit: hit.skeleton)
    is_in_edition = any(hit.source != DICTIONARY_SOURCE for hit in winners or hits)
    result = LookupResult(EDITION_SOURCE if is_in_edition else DICTIONARY_SOURCE, len(hits))
    if not winners:
        return result._replace(mismatches=tuple(mismatches.values()))
    if len(alternatives := {hit.skeleton: structures[hit.molecule] for hit in winners}) > 1:
        return result._replace(alternatives=tuple(alternatives.values()))

    best_tier = min(hit.evidence.tier for hit in winners)
    best_hits = [hit for hit in winners if hit.evidence.tier == best_tier]
    dictionary_hits = [hit for hit in winners if hit.source == DICTIONARY_SOURCE]
    if best_tier == Evidence.SOURCE_NAME.tier and len({hit.molecule for hit in dictionary_hits}) == 1:
        best_hits += dictionary_hits  # it may have the stereochemistry that the sources omit
    isomers = _select_isomers(identifier, best_hits, structures)
    is_disputed = best_tier > 0 and any(
        hit.evidence is Evidence.SOURCE_NAME and hit.skeleton not in alternatives for hit in matches
    )
    weakness = describe_weak_evidence(winners)
    notes = [
        weakness,
        len(isomers) > 1 and f"it names {len(isomers)} stereoisomers, so only what they share is kept",
        is_disputed and "a source gives this name to another structure",
    ]
    structure = isomers[0]
    if len(isomers) > 1:
        structure = standardize_structure(keep_common_stereo([isomer.smiles for isomer in isomers]))
    return result._replace(
        structure=structure, note="; ".join(note for note in notes if note), is_weak=bool(weakness)
    )


def _select_isomers(
    identifier: str, hits: list[NameHit], structures: dict[str, Structure]
) -> list[Structure]:
    """Return the best-supported of the most specific isomers, or each tied one, the lightest first."""
    smiles = {hit.molecule: structures[hit.molecule].smiles for hit in hits}
    if not _RACEMATE_PATTERN.match(identifier):  # a structure that omits stereochemistry contradicts none
        omitted = {
            key for key in smiles if any(is_less_specific(smiles[key], text) for text in smiles.values())
        }
        hits = [hit for hit in hits if hit.molecule not in omitted]
        if not lacks_main_name(hits):  # the dictionary lists "carvone" as a synonym of both enantiomers
            hits = select_winning_hits(hits, lambda hit: hit.molecule)
    isomers = [structures[molecule] for molecule in sorted({hit.molecule for hit in hits})]
    return sorted(isomers, key=lambda isomer: isomer.isotope_label_count)


def _standardize_hit(smiles: str, is_match: StructureFilter) -> Structure | None:
    """Return the hit's structure, or None for one that is not supported, such as a metal complex."""
    if "." not in smiles:
        return structure if isinstance(structure := _standardize_cached(smiles), Structure) else None
    try:
        return standardize_structure(smiles, is_match)
    except StructureError:
        return None
