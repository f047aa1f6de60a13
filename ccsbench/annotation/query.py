"""Find the measured ions that a typed name, identifier, formula or structure denotes."""

import logging
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ccsbench.chem.formulas import CHARGE_SUFFIX_PATTERN, format_formula, parse_formula
from ccsbench.chem.identifiers import (
    MOLECULE_SLICE,
    NO_STEREO_BLOCK,
    describe_cas_problem,
    is_abbreviation,
    is_notation_like,
)
from ccsbench.chem.lipids.parser import is_lipid_name
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.names.dictionary import DICTIONARY_SOURCE
from ccsbench.data.names.hits import Evidence, NameHit, describe_weak_evidence, select_winning_hits
from ccsbench.data.names.source_identifiers import is_source_identifier
from ccsbench.errors import CCSBenchError

logger = logging.getLogger(__name__)

_INCHIKEY_PREFIX_PATTERN = re.compile("[A-Z]{14}(-[A-Z]{10}(-[A-Z])?)?")
_FORMULA_PATTERN = re.compile(r"([A-Z][a-z]?[0-9]* ?)+[+-]?")
# Text that is both a formula and a SMILES, such as CCO and C1CCCCC1.
_SMILES_LIKE_FORMULA_PATTERN = re.compile("[^H0-9]*|[^H]*?([0-9])[^H0-9]+\\1[^H0-9]*")
_CAS_LIKE_PATTERN = re.compile(r"[0-9]+([-/])[0-9]+\1[0-9]+")
_MAX_ABBREVIATION_LENGTH = 3  # in any case; a longer one is in upper case


def find_by_query(measurement_index: MeasurementIndex, query: str) -> pd.DataFrame:
    """Return the rows of `measurement_index.ions` that `query` denotes, with a `note` on an inexact match.

    `query` is tried as an InChIKey, lipid, formula, name, structure and part of a name. Only a lipid or a
    structure loads RDKit.
    """
    ions, names = measurement_index.ions, measurement_index.names
    if _INCHIKEY_PREFIX_PATTERN.fullmatch(query.upper()):
        matches = ions[ions["inchikey"].str.startswith(query.upper()[MOLECULE_SLICE])]
        if len(matches):
            return matches.assign(note="")
    is_identifier = is_source_identifier(query)
    hits = names.find_hits(query, extended=is_identifier)
    if is_lipid_name(query):
        return _find_by_lipid_name(ions, query, hits)
    if is_identifier or any(hit.source != DICTIONARY_SOURCE for hit in hits):
        return _find_by_name(ions, query, hits)
    # A formula or SMILES takes precedence over the dictionary, which has some among its synonyms.
    if len(matches := _find_by_formula(ions, query)):
        return matches.assign(note="")
    if is_notation_like(query) and (matches := _find_by_structure(ions, query)) is not None:
        return matches
    if hits:
        return _find_by_name(ions, query, hits)
    if _CAS_LIKE_PATTERN.fullmatch(query):
        logger.warning(f"No match: {describe_cas_problem(query)}.")
        return _select_molecules(ions, {})
    is_short = len(query) <= _MAX_ABBREVIATION_LENGTH or is_abbreviation(query)
    hits = names.find_containing(query, whole_word=is_short)
    return _select_molecules(ions, {hit.molecule: _format_partial_note(hit) for hit in hits})


def _find_by_name(ions: pd.DataFrame, query: str, hits: list[NameHit]) -> pd.DataFrame:
    """Return the ions of the winning structures, and of those that a source names so against the vote."""
    winners = select_winning_hits(hits, lambda hit: hit.skeleton)
    notes = {
        hit.molecule: "other evidence gives this name to another structure"
        for hit in hits
        if hit.evidence is Evidence.SOURCE_NAME
    }
    notes |= {
        hit.molecule: _format_partial_note(hit) for hit in winners if hit.evidence is Evidence.PARTIAL_NAME
    }
    exact_hits = [hit for hit in winners if hit.evidence is not Evidence.PARTIAL_NAME]
    # The dictionary lists "glucose" for the stereo-free hexopyranose too, and "alanine" for each enantiomer.
    has_stereo = any(not hit.molecule.endswith(NO_STEREO_BLOCK) for hit in winners)
    weakness = describe_weak_evidence(winners)
    for hit in exact_hits:
        if hit.source != DICTIONARY_SOURCE or hit.evidence is Evidence.PREFERRED_NAME:
            notes[hit.molecule] = weakness
        elif not (has_stereo and hit.molecule.endswith(NO_STEREO_BLOCK)):
            notes.setdefault(hit.molecule, f"the name is a synonym of {hit.name!r}")
    matches = _drop_misnamed_stereoisomers(_select_molecules(ions, notes), query, exact_hits)
    if len(matches) or not winners:
        return matches
    best_hit = max(winners, key=lambda hit: hit.evidence.weight)
    is_skeleton_measured = (ions["skeleton"] == best_hit.skeleton).any()
    if is_skeleton_measured and (isomers := _find_by_structure(ions, best_hit.smiles)) is not None:
        matches = isomers
    if matches.empty:
        logger.info(f"{query!r} is {best_hit.name} ({best_hit.smiles}), which has no measured value.")
    return matches


def _drop_misnamed_stereoisomers(matches: pd.DataFrame, query: str, hits: list[NameHit]) -> pd.DataFrame:
    """Drop each stereoisomer that loses the vote and has another name, as betamethasone for dexamethasone."""
    stereo_hits = [hit for hit in hits if not hit.molecule.endswith(NO_STEREO_BLOCK)]
    winners = select_winning_hits(stereo_hits, lambda hit: hit.molecule)
    centre_counts = {len(re.findall("@+", hit.smiles)) for hit in winners}
    # One with fewer or more stereocentres may be the same compound, drawn in other detail.
    losers = {hit.molecule for hit in stereo_hits if len(re.findall("@+", hit.smiles)) in centre_counts}
    losers -= {hit.molecule for hit in winners}
    molecules = matches["inchikey"].str[MOLECULE_SLICE]
    has_name = matches["name"].str.contains(query, case=False, regex=False)
    return matches[~molecules.isin(list(losers - set(molecules[has_name])))]


def _find_by_lipid_name(ions: pd.DataFrame, query: str, hits: list[NameHit]) -> pd.DataFrame:
    """Return the ions whose structure fits the name. One outside our grammar finds only that exact name."""
    from ccsbench.chem.lipids.matching import LipidQuery

    try:
        lipid = LipidQuery(query)
    except CCSBenchError:
        return _find_by_name(ions, query, hits)
    named_molecules = {hit.molecule for hit in hits}
    isomers = ions[ions["formula"] == lipid.formula]
    is_match = [
        lipid.matches_structure(smiles, is_named=inchikey[MOLECULE_SLICE] in named_molecules)
        for smiles, inchikey in isomers[["smiles", "inchikey"]].to_numpy(object)
    ]
    return isomers.loc[is_match].assign(note="")


def _select_molecules(ions: pd.DataFrame, note_by_molecule: Mapping[str, str]) -> pd.DataFrame:
    molecules = ions["inchikey"].str[MOLECULE_SLICE]
    is_match = molecules.isin(list(note_by_molecule))
    return ions[is_match].assign(note=pd.array([note_by_molecule[key] for key in molecules[is_match]], str))


def _format_partial_note(hit: NameHit) -> str:
    return f"a partial match to {hit.name!r}"


def _find_by_formula(ions: pd.DataFrame, query: str) -> pd.DataFrame:
    if not _FORMULA_PATTERN.fullmatch(query) or _SMILES_LIKE_FORMULA_PATTERN.fullmatch(query):
        return ions[:0]
    try:
        formula = format_formula(parse_formula(query))
    except CCSBenchError:
        return ions[:0]
    return ions[ions["formula"].str.replace(CHARGE_SUFFIX_PATTERN, "", regex=True) == formula]


def _find_by_structure(ions: pd.DataFrame, query: str) -> pd.DataFrame | None:
    """Return the ions with the same or compatible stereochemistry, or None if `query` is not a structure."""
    from ccsbench.chem.notation import parse_structure
    from ccsbench.chem.stereo import is_stereo_compatible

    try:
        structure, _ = parse_structure(query)
    except CCSBenchError:
        return None
    hits = ions[ions["skeleton"] == structure.skeleton]
    is_exact = hits["inchikey"].str.startswith(structure.molecule)
    is_compatible = hits["smiles"].map(lambda smiles: is_stereo_compatible(smiles, structure.smiles))
    hits = hits.assign(note=np.where(is_exact, "", "its stereochemistry is drawn in other detail"))
    return hits[is_exact | is_compatible.astype(bool)]
