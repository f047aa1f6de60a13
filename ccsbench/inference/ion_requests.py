"""Resolve each input row to the ions that it requests, or to the reason why it identifies none."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from math import isnan, nan
from typing import NamedTuple

import pandas as pd
from rdkit import Chem

from ccsbench.chem.adducts import MAIN_ADDUCTS, Adduct, AdductError, parse_adduct
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, resolve_ion
from ccsbench.chem.ions import infer_adduct
from ccsbench.chem.notation import parse_structure
from ccsbench.chem.polarity import POLARITY_NAMES, parse_row_adduct, parse_stated_charge
from ccsbench.chem.structures import Structure
from ccsbench.errors import CCSBenchError, InputError

ParsedStructure = tuple[Structure, Chem.Mol]


class PredictionStatus(StrEnum):
    """The prefix of the `status` output column."""

    OK = "ok"
    WARNING = "warning"
    REFUSED = "refused"


class ResolvedIon(NamedTuple):
    """One requested ion. `id` is empty if the request could not be resolved."""

    adduct: str  # as spelled in the request
    problem: str = ""  # with an id, a mismatch with the row's m/z or formula; without, the error
    note: str = ""
    smiles_used: str = ""
    adduct_used: str = ""
    id: str = ""
    inchikey: str = ""
    formula: str = ""
    mass: float = nan
    mz: float = nan
    mol: object = None  # the RDKit molecule, so that a model need not parse `smiles_used` again


def resolve_ions(requests: pd.DataFrame, adducts: Sequence[str] = (), polarity_sign: int = 0) -> pd.DataFrame:
    """Return one `ResolvedIon` row per requested ion, indexed by its request.

    A non-zero `polarity_sign` refuses ions of the opposite polarity.
    """
    structure_cache: dict[str, ParsedStructure] = {}  # a table often lists a structure under several adducts
    row_numbers, ions = [], []
    for row_number, request in zip(requests.index, requests.to_dict("records"), strict=True):
        for ion in _iter_request_ions(request, adducts, polarity_sign, structure_cache):
            row_numbers.append(row_number)
            ions.append(ion)
    frame = pd.DataFrame(ions, pd.Index(row_numbers, dtype=int), ResolvedIon._fields)
    return frame.astype(ResolvedIon.__annotations__)


def filter_by_polarity(adducts: Sequence[str], polarity_sign: int) -> tuple[str, ...]:
    """Return the adducts whose charge has the sign `polarity_sign`, or all of them if it is zero."""
    return tuple(name for name in adducts if polarity_sign * parse_adduct(name).charge >= 0)


def get_adduct_charges(adducts: pd.Series) -> pd.Series:
    """Return each adduct's charge, or NaN for an empty name."""
    return adducts.map({name: parse_adduct(name).charge for name in adducts.unique() if name}).astype(float)


def _iter_request_ions(
    request: dict, adducts: Sequence[str], polarity_sign: int, structure_cache: dict[str, ParsedStructure]
) -> Iterator[ResolvedIon]:
    notation, mz = request["structure"], request.get("mz", nan)
    requested_adducts = [request["adduct"]] if request.get("adduct") else adducts
    for spelling in requested_adducts or _select_default_adducts(request, polarity_sign):
        try:
            adduct = parse_row_adduct(spelling, request.get("charge", ""), request.get("polarity", ""))
            if request["lookup_error"]:
                raise InputError(request["lookup_error"])
            structure, mol = structure_cache.get(notation) or parse_structure(notation, adduct, mz)
            if isnan(mz) or "." not in notation:  # otherwise m/z selects the component
                structure_cache[notation] = structure, mol
            has_single_ion = structure.charge and not requested_adducts
            if has_single_ion:
                adduct = Adduct(1, (), structure.charge)
                spelling = adduct.name
            if polarity_sign * adduct.charge < 0:
                raise AdductError(
                    f"{adduct.name} is not {POLARITY_NAMES[polarity_sign]}, the polarity asked for"
                )
            # Relabelling must not repeat an ion that is requested under its own name.
            is_requested = structure.charge and Adduct(1, (), structure.charge).name in requested_adducts
            policy = IonPolicy.REQUIRE_MZ if is_requested else IonPolicy.RELABEL
            yield _create_ion(
                spelling, IonRequest(structure, adduct, mz, request["formula"]), policy, mol, request
            )
            if has_single_ion:
                return
        except CCSBenchError as error:
            yield ResolvedIon(spelling, str(error))


def _select_default_adducts(request: dict, polarity_sign: int) -> Sequence[str]:
    """Return the adducts for a row that names none: the one that gives its m/z, or those of its polarity.

    An empty cell of an adduct column stays empty, and is refused, if the row has neither.
    """
    try:
        row_sign = parse_stated_charge(request.get("charge", ""), request.get("polarity", "")).sign
        if (mz := request.get("mz", nan)) > 0:
            structure, _ = parse_structure(request["structure"])
            if adduct := infer_adduct(structure.mass, mz, row_sign):
                return [adduct.name]
    except CCSBenchError:
        row_sign = 0
    if "adduct" in request and not row_sign:
        return [""]
    return filter_by_polarity(MAIN_ADDUCTS, row_sign or polarity_sign)


def _create_ion(
    spelling: str, ion_request: IonRequest, policy: IonPolicy, mol: Chem.Mol, request: dict
) -> ResolvedIon:
    ion, requested_adduct = resolve_ion(ion_request, policy), ion_request.adduct
    structure, adduct, notes = ion.structure, ion.adduct, ion.structure.notes
    problem = ion.mismatch.detail if ion.mismatch else ""
    if (
        structure.charge
        and requested_adduct.atoms
        and requested_adduct.can_label_permanent_ion
        and isnan(ion_request.mz)
    ):
        problem = problem or f"the structure is permanently charged, so it was predicted as {adduct.name}"
    notes += tuple(filter(None, (request["lookup_note"], request.get("reader_note"))))
    if adduct != requested_adduct:
        notes += (
            f"{requested_adduct.name} of the structure as drawn is {adduct.name} of the standard structure",
        )
    return ResolvedIon(
        adduct=spelling,
        problem=problem,
        note="; ".join(notes),
        smiles_used=structure.smiles,
        adduct_used=adduct.name,
        id=ion.id,
        inchikey=structure.inchikey,
        formula=structure.formula,
        mass=round(structure.mass, 5),
        mz=round(ion.mz, 5),
        mol=None if structure.isotope_label_count else mol,
    )
