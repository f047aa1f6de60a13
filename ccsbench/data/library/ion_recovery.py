"""Recover the ions that have no record, from the provenance, which stores only their ids."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

import pandas as pd

from ccsbench.chem.adducts import Adduct, AdductError, parse_adduct
from ccsbench.chem.ions import compute_ion_id
from ccsbench.chem.lipids.parser import build_lipid_smiles, has_known_lipid_class
from ccsbench.chem.polarity import parse_row_adduct
from ccsbench.chem.structures import Structure, standardize_structure
from ccsbench.data.library.derivation import NamedIon
from ccsbench.errors import CCSBenchError
from ccsbench.utils.frames import is_member

# The provenance omits a source's charge column, so an adduct such as [M+H] is tried with each of these.
_CHARGES = ("", "+1", "-1", "+2", "-2", "+3", "-3", "+4", "-4")


def iter_recovered_ions(provenance: pd.DataFrame, known_ids: Iterable[str]) -> Iterator[NamedIon]:
    """Yield the ion of each id in `provenance` that is not one of `known_ids`.

    An id is a hash of a structure and an adduct, so it verifies each reconstruction.
    """
    rows = provenance[~is_member(provenance["id"], ["", *known_ids])]
    standardize = cache(_list_structures)
    named = provenance[is_member(provenance["name"], set(rows["name"]) - {""})]
    texts_by_name: dict[str, list[str]] = {}
    for name, text in named[["name", "structure"]].drop_duplicates().to_numpy(object):
        texts_by_name.setdefault(name, []).append(text)
    pending_ids = set(rows["id"])
    for ion_id, name, text, spelling in rows[["id", "name", "structure", "adduct"]].to_numpy(object):
        if ion_id not in pending_ids:
            continue
        # Curation may have taken the structure from the lipid name, or from another row of the compound.
        texts = [text, name, *texts_by_name.get(name, ())]
        ions = (
            (structure, adduct, name)
            for text in filter(None, texts)
            for structure in standardize(text)
            for adduct in _list_adducts(spelling)
            if compute_ion_id(structure.inchikey, adduct.name) == ion_id
        )
        if ion := next(ions, None):
            pending_ids.remove(ion_id)
            yield ion


def _list_structures(text: str) -> list[Structure]:
    """Return the standardized structure of a notation or lipid name, or each fragment of a mixture."""
    structures: list[Structure] = []

    def collect_fragment(fragment: Structure) -> bool:
        structures.append(fragment)
        return False

    with suppress(CCSBenchError):
        notation = build_lipid_smiles(text) if has_known_lipid_class(text) else text
        structures.append(standardize_structure(notation, collect_fragment))
    return structures


@cache
def _list_adducts(spelling: str) -> list[Adduct]:
    """Return the adducts that curation can assign to a row with this spelling, including relabelled ones."""
    adducts = []
    for charge in _CHARGES:
        with suppress(AdductError):
            adducts.append(parse_row_adduct(spelling, charge, ""))
    bare_ions = [Adduct(1, (), adduct.charge) for adduct in adducts]
    return list(dict.fromkeys([*adducts, *bare_ions, parse_adduct("[M+H]+"), parse_adduct("[M-H]-")]))
