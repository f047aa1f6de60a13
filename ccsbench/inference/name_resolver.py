"""Resolve the names and identifiers of input rows to structures: offline, and on request through PubChem."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from math import nan
from typing import NamedTuple

import pandas as pd

from ccsbench.chem.adducts import AdductError
from ccsbench.chem.identifiers import (
    INCHIKEY_PATTERN,
    NOTATION_PATTERN,
    describe_cas_problem,
    find_cas_numbers,
    is_abbreviation,
    is_notation_like,
)
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, resolve_ion
from ccsbench.chem.ions import count_elements, find_formula_mismatch
from ccsbench.chem.lipids.parser import is_lipid_name
from ccsbench.chem.polarity import parse_row_adduct
from ccsbench.chem.structures import Structure, try_standardize_structure
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.names.dictionary import DICTIONARY_SOURCE
from ccsbench.data.names.lookup import LookupResult, look_up_in_pubchem, look_up_offline
from ccsbench.data.names.name_index import NameIndex
from ccsbench.data.sources.pubchem import PubChemClient
from ccsbench.errors import format_truncated_list
from ccsbench.io import column_aliases
from ccsbench.io.table import MISSING_VALUES

# Names that consist of SMILES tokens, such as 58-08-2, PFOS, Pfos, PCB-153 and B12.
_SMILES_LIKE_NAME_PATTERN = r"[0-9][^\n]*|[A-Za-z]{2,6}|[A-Z]*[ABD-Z][A-Z]*-?[0-9]{1,3}|C[0-9]{5}"
_SMILES_ONLY_CHARACTER_PATTERN = re.compile(r"[=#@\\]")
_SALT_NAME_PATTERN = re.compile(
    r"(?i)chloride|bromide|iodide|hcl|sodium|potassium|hydrate|salt|[a-z] [a-z]+ate\b"
)


class _NameResolution(NamedTuple):
    structure: str = ""
    lookup_note: str = ""
    lookup_error: str = ""


class _NameQuery(NamedTuple):
    """The cells of a request that identify its compound, and those that can contradict a look-up."""

    structure: str
    inchikey: str
    name: str
    formula: str
    cas: str = ""
    adduct: str = ""
    charge: str = ""
    polarity: str = ""
    mz: float = nan


@dataclass(frozen=True)
class NameResolver:
    """A look-up of structures in the measured ions, and then in PubChem or else the compound dictionary."""

    measurement_index: MeasurementIndex | None
    pubchem: PubChemClient | None = None

    @property
    def headers(self) -> tuple[str, ...]:
        """The headers of the identifier columns that can replace a structure column."""
        return (*column_aliases.INCHIKEY, *column_aliases.CAS, *column_aliases.NAME_OR_TITLE)

    def resolve_names(self, requests: pd.DataFrame) -> pd.DataFrame:
        """Return `requests` with the `structure` filled in for each row that gives only an identifier.

        The added `lookup_note` names the source of the structure, and `lookup_error` says why there is none.
        An identifier in the structure column becomes the row's `name`, unless it has one.
        """
        texts = requests["structure"].mask(requests["structure"].str.lower().isin(MISSING_VALUES), "")
        resolutions = [(notation, "", "") for notation in requests["structure"].tolist()]
        names = requests["name"].tolist()
        is_notation = texts.str.fullmatch(NOTATION_PATTERN) & ~texts.str.fullmatch(_SMILES_LIKE_NAME_PATTERN)
        queries = requests.filter(_NameQuery._fields).assign(structure=texts.array).reset_index(drop=True)
        for row_index, cells in queries[~is_notation.to_numpy()].to_dict("index").items():
            query = _NameQuery(**cells)
            identifiers = [query.inchikey, *find_cas_numbers(query.cas), query.name]
            if _is_structure(query) or not (query.structure or any(identifiers)):
                continue
            resolutions[row_index] = self._resolve_identifiers(
                [query.structure] if query.structure else list(filter(None, identifiers)), query
            )
            names[row_index] = query.name or query.structure or query.cas
        result = requests.assign(**pd.DataFrame(resolutions, requests.index, _NameResolution._fields, str))
        return _add_cas_notes(result.assign(name=pd.array(names, str)))

    def _resolve_identifiers(self, identifiers: list[str], query: _NameQuery) -> _NameResolution:
        """Resolve the first of `identifiers` that denotes one structure which the row does not contradict."""
        errors = []
        for identifier in identifiers:
            label = repr(identifier[:80])
            for result in self._iter_results(identifier, query):
                if structure := result.structure:
                    note = f"{label} was taken as {structure.inchikey}, from {result.source}"
                    return _NameResolution(structure.smiles, "; ".join(filter(None, (note, result.note))))
                errors.append(_describe_failure(label, result, query))
                if result.alternatives:
                    break
        error = next(filter(None, errors), "") or self._describe_unknown_name(identifiers[-1])
        return _NameResolution(lookup_error=error)

    def _iter_results(self, identifier: str, query: _NameQuery) -> Iterator[LookupResult]:
        """Yield each source's result lazily, so that PubChem is queried only if needed."""
        is_match = partial(_matches_query, query=query)
        result = look_up_offline(identifier, self._name_index, is_match)
        if not (self.pubchem and result.source == DICTIONARY_SOURCE):  # the dictionary is an older extract
            yield result
        if self.pubchem and not _get_cas_problem(identifier):
            yield look_up_in_pubchem(identifier, self.pubchem, is_match)

    def _describe_unknown_name(self, identifier: str) -> str:
        if problem := _get_cas_problem(identifier):
            return problem
        label = repr(identifier[:80])
        kind = "is not a valid SMILES, nor a name"
        if is_abbreviation(identifier):
            kind = "was read as an abbreviation, and is not one"
        elif INCHIKEY_PATTERN.fullmatch(identifier) or find_cas_numbers(identifier):
            kind = "is not an identifier"
        if self.pubchem:
            return f"{label} {kind} that a built edition or PubChem knows"
        return f"{label} {kind} that is known offline; give a SMILES, or add --pubchem"

    @cached_property
    def _name_index(self) -> NameIndex:
        return self.measurement_index.names if self.measurement_index else NameIndex()


def _is_structure(query: _NameQuery) -> bool:
    """Check whether the structure cell is meant as a structure. A formula can confirm that BPS is one."""
    text = query.structure
    if not re.fullmatch(_SMILES_LIKE_NAME_PATTERN, text) or is_lipid_name(text):
        return is_lipid_name(text) or bool(_SMILES_ONLY_CHARACTER_PATTERN.search(text))
    if not isinstance(structure := try_standardize_structure(text), Structure):
        return False
    is_confirmed = bool(count_elements(query.formula)) and not find_formula_mismatch(structure, query.formula)
    return is_notation_like(text) or is_confirmed


def _matches_query(structure: Structure, query: _NameQuery) -> bool:
    """Check `structure` against the row's formula and m/z, where it has them."""
    if find_formula_mismatch(structure, query.formula):
        # Editions store a salt as its parent.
        stated_counts, parent_counts = count_elements(query.formula), count_elements(structure.formula)
        has_parent = all(
            stated_counts.get(key, 0) >= count for key, count in parent_counts.items() if key != "H"
        )
        if not (has_parent and _SALT_NAME_PATTERN.search(query.structure or query.name)):
            return False
    with suppress(AdductError):  # an invalid adduct is reported later
        if query.mz > 0:
            request = IonRequest(
                structure, parse_row_adduct(query.adduct, query.charge, query.polarity), query.mz
            )
            return not resolve_ion(request, IonPolicy.RELABEL).mismatch
    return True


def _describe_failure(label: str, result: LookupResult, query: _NameQuery) -> str:
    """Return why `result` has no structure, or an empty string if it simply has no hit."""
    if alternatives := [structure.smiles for structure in result.alternatives]:
        return (
            f"{label} names {len(alternatives)} structures in {result.source}; "
            f"give the SMILES of one: {format_truncated_list(alternatives, 3)}"
        )
    if formulas := [structure.formula for structure in result.mismatches]:
        stated = [query.formula and f"formula {query.formula[:60]}", query.mz > 0 and f"m/z {query.mz:.4f}"]
        return (
            f"{label} is {format_truncated_list(formulas, 3)} in {result.source}, which does not fit the "
            f"row's {' and '.join(text for text in stated if text)}; give a SMILES"
        )
    return f"the {result.source} look-up of {label} failed ({result.failure})" if result.failure else ""


def _get_cas_problem(identifier: str) -> str:
    """Return the problem of an identifier without letters, which can only be meant as a CAS number."""
    return describe_cas_problem(identifier) if re.fullmatch(r"[0-9]+[-/.][0-9/.: -]+", identifier) else ""


def _add_cas_notes(requests: pd.DataFrame) -> pd.DataFrame:
    """Append the problem of each invalid `cas` cell to `lookup_note`, even where the row has a structure."""
    if "cas" not in requests:
        return requests
    problems = requests["cas"].map({cell: describe_cas_problem(cell) for cell in requests["cas"].unique()})
    problems = problems.astype(str)
    is_unidentified = (requests["structure"] == "") & (requests["lookup_error"] == "")
    return requests.assign(
        lookup_note=(requests["lookup_note"] + "; " + problems).str.strip("; "),
        lookup_error=requests["lookup_error"].mask(is_unidentified, problems),
    )
