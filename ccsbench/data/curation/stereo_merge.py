"""Curation step 6: merge an ion into the one that it matches with more stereochemistry specified."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from ccsbench.chem.stereo import is_less_specific
from ccsbench.data.curation import deduplication
from ccsbench.data.curation.curation_row import CurationRow

RowsById = Mapping[str, list[CurationRow]]  # the rows behind each ion's label


def merge_less_specific_ions(ions: RowsById) -> dict[str, list[CurationRow]]:
    """Return the most specific ions, with the rows merged into them. No such ion is rejected here."""
    stereoisomers = find_more_specific_stereoisomers(
        (id_, rows[0].structure.skeleton, rows[0].adduct.name, rows[0].structure.smiles)
        for id_, rows in ions.items()
    )
    incoming_rows = defaultdict(list)
    for id_, isomers in stereoisomers.items():
        for row in ions[id_]:
            if selected_id := _select_stereoisomer(
                row, {isomer_id: ions[isomer_id] for isomer_id in isomers}
            ):
                incoming_rows[selected_id].append(row)
            else:
                row.reject("ambiguous_stereoisomer")
    return {
        id_: _merge_agreeing_rows(rows, incoming_rows.get(id_, []))
        for id_, rows in ions.items()
        if id_ not in stereoisomers
    }


def find_more_specific_stereoisomers(ions: Iterable[tuple[str, str, str, str]]) -> dict[str, list[str]]:
    """Map each under-specified ion's id to the ids of the most specific stereoisomers that it could be.

    Each of `ions` is a tuple of id, skeleton, adduct and SMILES.
    """
    families: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for id_, skeleton, adduct, smiles in ions:
        families[skeleton, adduct][id_] = smiles
    stereoisomers = {
        id_: specific_ids
        for family in families.values()
        if len(family) > 1
        for id_, smiles in family.items()
        if (specific_ids := [other for other in sorted(family) if is_less_specific(smiles, family[other])])
    }
    return {
        id_: [other for other in specific_ids if other not in stereoisomers]
        for id_, specific_ids in stereoisomers.items()
    }


def _select_stereoisomer(row: CurationRow, isomers: RowsById) -> str | None:
    """Return the id of the isomer with the strongest evidence, or None on a tie."""
    evidence = {id_: _score_evidence(row, rows) for id_, rows in isomers.items()}
    best_ids = [id_ for id_ in isomers if evidence[id_] == max(evidence.values())]
    return best_ids[0] if len(best_ids) == 1 else None


def _score_evidence(row: CurationRow, isomer_rows: list[CurationRow]) -> tuple[int, bool, bool]:
    """Return a sort key in which an equal value ranks above an equal name, and that above a shared study."""
    name, studies = _normalize_name(row.raw.name), set(row.raw.study.split(";")) - {""}
    same_value = any(
        abs(other.raw.ccs - row.raw.ccs) < deduplication.DUPLICATE_TOLERANCE for other in isomer_rows
    )
    same_name = bool(name) and any(_normalize_name(other.raw.name) == name for other in isomer_rows)
    same_study = any(studies & set(other.raw.study.split(";")) for other in isomer_rows)
    return same_value + same_name, same_value, same_study


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())


def _merge_agreeing_rows(ion_rows: list[CurationRow], incoming_rows: list[CurationRow]) -> list[CurationRow]:
    """Return `ion_rows` plus the `incoming_rows` that agree with them, and reject the others.

    A value that disagrees may belong to yet another stereoisomer, so it does not count against the ion.
    """
    if not incoming_rows:
        return ion_rows
    rows, values = (
        list(ion_rows),
        [row.raw.ccs for row in ion_rows if not row.raw.derived] or [row.raw.ccs for row in ion_rows],
    )
    median_ccs = median(values)
    for row in sorted(incoming_rows, key=lambda row: (round(abs(row.raw.ccs - median_ccs), 6), row.raw.ccs)):
        row.id, row.structure, row.lacks_stereo = ion_rows[0].id, ion_rows[0].structure, True
        row.add_note("its drawing has less stereochemistry than the record's")
        if deduplication.is_in_agreement(deduplication.deduplicate_values([*values, row.raw.ccs])):
            rows.append(row)
            values += [] if row.raw.derived else [row.raw.ccs]
        else:
            row.reject("disagrees_with_stereoisomer")
    return rows
