"""Read annotation candidates from a user's list, or from the measured molecules."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import Adduct, AdductError, parse_adduct
from ccsbench.chem.formulas import (
    CHARGE_SUFFIX_PATTERN,
    compute_formula_mass,
    count_isotope_labels,
    parse_formula,
)
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, resolve_ion
from ccsbench.chem.ions import MZ_TOLERANCE, find_formula_mismatch, infer_adduct
from ccsbench.chem.mobility import ccs_from_mobility
from ccsbench.chem.notation import parse_structure
from ccsbench.chem.polarity import ChargeConflictError, parse_polarity_sign, parse_row_adduct
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.errors import CCSBenchError, InputError, format_truncated_list
from ccsbench.inference.batch_runner import iter_chunk_batches
from ccsbench.inference.ion_requests import ParsedStructure, filter_by_polarity
from ccsbench.inference.name_resolver import NameResolver
from ccsbench.io import column_aliases
from ccsbench.io.ion_reader import EXCLUSION_NOTES
from ccsbench.io.structure_files import StructureSource, read_structures
from ccsbench.utils.parallel import iter_parallel
from ccsbench.utils.progress import track_progress

logger = logging.getLogger(__name__)

_UNUSED_CCS_NOTE = "the listed CCS is not used"


class AnnotationCandidate(NamedTuple):
    """A compound to match features against. `problem` is the error if its row is unreadable."""

    name: str
    problem: str = ""
    smiles: str = ""
    inchikey: str = ""
    formula: str = ""
    mass: float = np.nan
    charge: int = 0
    note: str = ""
    rt: float = np.nan
    listed_adduct: str = ""
    listed_ccs: float = np.nan  # the list's measured value for `listed_adduct`


def iter_listed_candidates(
    source: StructureSource,
    column: str | None,
    name_resolver: NameResolver,
    adducts: tuple[str, ...],
    workers: int | None,
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `source` in batches, with the fields of `AnnotationCandidate` and `candidate_row`.

    A CCS that the list gives without an adduct belongs to the only one of `adducts` that fits its row.
    """
    unused_ccs_rows: list[int] = []
    identifier_headers = (*name_resolver.headers, *column_aliases.FORMULA)
    tables = read_structures(source, column, identifier_headers, all_sheets=True)
    with track_progress("Reading candidates", None) as advance:
        for batch, worker_count in iter_chunk_batches(tables, workers):
            chunks = []
            batch_requests = [name_resolver.resolve_names(table.build_measurements()) for table in batch]
            for chunk in iter_parallel(
                partial(_parse_candidates, adducts=adducts), batch_requests, worker_count
            ):
                chunks.append(chunk)
                unused_ccs_rows += chunk["candidate_row"][
                    chunk["note"].str.contains(_UNUSED_CCS_NOTE)
                ].tolist()
                advance(len(chunk))
            yield pd.concat(chunks)
    if unused_ccs_rows:
        logger.warning(
            "The CCS in row %s of the candidates is not used, since it has no valid adduct. Add an adduct "
            "column, or pass `adducts=ADDUCT`.",
            format_truncated_list(unused_ccs_rows),
        )


def iter_measured_candidates(measurement_index: MeasurementIndex) -> Iterator[pd.DataFrame]:
    """Yield all measured molecules as one batch, with the columns of `iter_listed_candidates`."""
    molecules = measurement_index.ions.drop_duplicates("inchikey")
    charge_suffixes = molecules["formula"].str.extract(CHARGE_SUFFIX_PATTERN).fillna("")
    signs, magnitudes = charge_suffixes[0], charge_suffixes[1].replace("", "1")
    charges = (signs + magnitudes).where(signs != "", "0").astype(int)
    candidates = molecules[["name", "smiles", "inchikey", "formula", "mass"]].assign(charge=charges)
    defaults = {
        name: value for name, value in AnnotationCandidate._field_defaults.items() if name not in candidates
    }
    yield candidates.assign(**defaults, candidate_row=np.nan)


def _parse_candidates(requests: pd.DataFrame, adducts: tuple[str, ...]) -> pd.DataFrame:
    parse_cached = cache(parse_structure)  # a library lists a compound once for each adduct
    candidates = [_parse_candidate(request, adducts, parse_cached) for request in requests.to_dict("records")]
    frame = pd.DataFrame(candidates, columns=AnnotationCandidate._fields)
    return frame.astype(AnnotationCandidate.__annotations__).assign(candidate_row=requests.index)


def _parse_candidate(
    request: dict, adducts: tuple[str, ...], parse: Callable[[str], ParsedStructure]
) -> AnnotationCandidate:
    try:
        candidate = _parse_compound(request, parse)._replace(rt=request["rt"])
    except CCSBenchError as error:
        return AnnotationCandidate(request["name"], str(error))
    candidate = _add_notes(candidate, request["reader_note"], EXCLUSION_NOTES.get(request["exclusion"], ""))
    has_measurement = not request["exclusion"] and (request["ccs"] > 0 or request["inverse_k0"] > 0)
    try:
        adduct = _find_listed_adduct(request, candidate, adducts)
        if candidate.smiles:
            structure, _ = parse(request["structure"])
            adduct = resolve_ion(IonRequest(structure, adduct), IonPolicy.RELABEL).adduct
    except ChargeConflictError as conflict:
        return AnnotationCandidate(request["name"], str(conflict))
    except AdductError as error:  # its adduct is optional, since the search uses the features' adducts
        return _add_notes(candidate, f"{_UNUSED_CCS_NOTE}: {error}" if has_measurement else "")
    converted_ccs = ccs_from_mobility(request["inverse_k0"], adduct.compute_mz(candidate.mass), adduct.charge)
    ccs = request["ccs"] if request["ccs"] > 0 else round(converted_ccs, 2)
    return candidate._replace(listed_adduct=adduct.name, listed_ccs=ccs if has_measurement else np.nan)


def _find_listed_adduct(request: dict, candidate: AnnotationCandidate, adducts: tuple[str, ...]) -> Adduct:
    """Return the row's adduct, or else the one that its structure, its m/z or `adducts` implies."""
    if request["adduct"]:
        return parse_row_adduct(request["adduct"], request["charge"], request["polarity"])
    if candidate.charge:
        return Adduct(1, (), candidate.charge)
    sign = parse_polarity_sign(request["polarity"])
    if adduct := infer_adduct(candidate.mass, request["mz"], sign):
        return adduct
    options = [parse_adduct(name) for name in filter_by_polarity(adducts, sign)]
    if len(options) != 1 or abs(options[0].compute_mz(candidate.mass) - request["mz"]) > MZ_TOLERANCE:
        raise AdductError("it has no adduct")
    return options[0]


def _add_notes(candidate: AnnotationCandidate, *notes: str) -> AnnotationCandidate:
    return candidate._replace(note="; ".join(filter(None, (candidate.note, *notes))))


def _parse_compound(request: dict, parse: Callable[[str], ParsedStructure]) -> AnnotationCandidate:
    """Return a candidate without adduct data, from its structure or else from its formula."""
    name, formula = request["name"], request["formula"]
    if not request["structure"] and formula and not count_isotope_labels(formula):
        mass = compute_formula_mass(parse_formula(formula))
        candidate = AnnotationCandidate(name, formula=formula, mass=mass)
        return _add_notes(candidate, "it has a formula but no structure", request["lookup_error"])
    if request["lookup_error"]:
        raise InputError(request["lookup_error"])
    structure, _ = parse(request["structure"])
    mismatch = find_formula_mismatch(structure, formula)
    notes = [*structure.notes, request["lookup_note"], mismatch and f"warning: {mismatch.detail}"]
    return AnnotationCandidate(
        name,
        smiles=structure.smiles,
        inchikey=structure.inchikey,
        formula=structure.formula,
        mass=structure.mass,
        charge=structure.charge,
        note="; ".join(filter(None, notes)),
    )
