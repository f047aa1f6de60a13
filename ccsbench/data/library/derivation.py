"""Derive an edition's table of measurements from its provenance."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from ccsbench.chem.adducts import Adduct
from ccsbench.chem.ions import compute_ion_id
from ccsbench.chem.lipids.parser import is_sum_composition
from ccsbench.chem.properties import classify_smiles
from ccsbench.chem.stereo import is_less_specific
from ccsbench.chem.structures import Structure
from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.data.edition.manifest import SourceEntry
from ccsbench.data.edition.reader import USER_SOURCE_TERMS
from ccsbench.data.edition.schema import ION_COLUMNS, MEASUREMENT_SCHEMA
from ccsbench.data.library.citations import format_citation
from ccsbench.data.library.copies import find_original_rows
from ccsbench.data.sources.rows import join_unique_values
from ccsbench.errors import format_truncated_list
from ccsbench.utils.frames import is_member

logger = logging.getLogger(__name__)

_LESS_STEREO_DETAIL = "less stereochemistry than"  # in the stored `detail` of a row that curation merged


NamedIon = tuple[Structure, Adduct, str]


class _Molecule(NamedTuple):
    """The columns that differ between the ions of stereoisomers."""

    smiles: str
    inchikey: str
    inferred: bool


def is_valid_measurement(provenance: pd.DataFrame) -> pd.Series:
    """Return whether each row measures an identified ion, even if the benchmark does not use its value."""
    return (provenance["id"] != "") & (provenance["reason"] != "implausible_ccs")


def iter_unlabelled_ions(rows: Iterable[CurationRow]) -> Iterator[NamedIon]:
    """Yield the ion of each identified row that curation rejected, and that may therefore have no record."""
    return ((row.structure, row.adduct, row.raw.name) for row in rows if row.id and row.status == "rejected")


def derive_measurements(
    provenance: pd.DataFrame,
    labelled_tables: Iterable[pd.DataFrame],
    other_ions: Iterable[NamedIon],
    sources: Mapping[str, SourceEntry],
    base: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return one row of `MEASUREMENT_SCHEMA` for each independent measurement.

    Args:
        provenance: The rows of the sources.
        labelled_tables: The edition's records and external test rows.
        other_ions: The ions of the ids in `provenance` that `labelled_tables` lack.
        sources: The manifest's sources.
        base: The measurements of a base edition, which the result starts with.
    """
    labelled_ions = pd.concat([table[ION_COLUMNS] for table in labelled_tables]).drop_duplicates("id")
    ions, record_ids = _tabulate_ions(other_ions, labelled_ions), labelled_ions["id"]
    rows = provenance[is_valid_measurement(provenance)].drop(columns=["adduct", "mz", "formula"])
    if len(unknown := rows[~is_member(rows["id"], ions["id"])]):
        locations = format_truncated_list(unknown["file"] + ", row " + unknown["row"].astype(str), 3)
        logger.warning(
            f"{len(unknown):,} values are not in the library, since the edition does not store their "
            f"structures ({locations}). Build it again to include them."
        )
    rows = rows.merge(ions[ION_COLUMNS], on="id")
    rows = rows.assign(lacks_stereo=rows["detail"].str.contains(_LESS_STEREO_DETAIL, regex=False))
    label_ids = rows["id"].where(rows["status"] != "rejected")
    rows = _assign_stereoisomers_by_name(rows, base)
    rows["record_id"] = label_ids.fillna(rows["id"].where(is_member(rows["id"], record_ids), ""))
    user_sources = [name for name, source in sources.items() if source["terms"] == USER_SOURCE_TERMS]
    measurements = _merge_copies(rows, find_original_rows(rows, user_sources))
    origins = list(zip(measurements["source"].tolist(), measurements["study"].tolist(), strict=True))
    citations = {(name, study): format_citation(name, study, sources[name]) for name, study in set(origins)}
    measurements["citation"] = pd.array([citations[origin] for origin in origins], str)
    # An ion takes its name from its first row, and a row with less stereochemistry may name a racemate.
    names = measurements["name"]
    measurements = measurements.assign(is_unnamed=names == "", is_upper_case=names.str.upper() == names)
    measurements = measurements.sort_values(["id", "is_unnamed", "lacks_stereo", "is_upper_case", "ccs"])
    measurements = measurements[MEASUREMENT_SCHEMA.names]
    return pd.concat([*([] if base is None else [base]), measurements], ignore_index=True)


def _tabulate_ions(ions: Iterable[NamedIon], known_ions: pd.DataFrame) -> pd.DataFrame:
    """Return the `ION_COLUMNS` of `known_ions`, and of the new ones among `ions`."""
    molecules = known_ions[["inchikey", "smiles", "chemical_class"]].drop_duplicates("inchikey")
    smiles_and_class = {key: (smiles, name) for key, smiles, name in molecules.to_numpy(object)}
    known_ids, rows = set(known_ions["id"].tolist()), []
    for structure, adduct, name in ions:
        if (ion_id := compute_ion_id(structure.inchikey, adduct.name)) in known_ids:
            continue
        known_ids.add(ion_id)
        if structure.inchikey not in smiles_and_class:
            smiles_and_class[structure.inchikey] = structure.smiles, classify_smiles(structure.smiles)
        smiles, chemical_class = smiles_and_class[structure.inchikey]
        rows.append(
            {
                "id": ion_id,
                "smiles": smiles,
                "inchikey": structure.inchikey,
                "skeleton": structure.skeleton,
                "formula": structure.formula,
                "mass": round(structure.mass, 5),
                "adduct": adduct.name,
                "mz": round(adduct.compute_mz(structure.mass), 5),
                "chemical_class": chemical_class,
                "inferred": is_sum_composition(name),
            }
        )
    tables = [known_ions, pd.DataFrame(rows, columns=ION_COLUMNS)]
    return pd.concat([table for table in tables if len(table)] or tables[:1])


def _assign_stereoisomers_by_name(rows: pd.DataFrame, base: pd.DataFrame | None) -> pd.DataFrame:
    """Move each row that lacks stereochemistry to the only stereoisomer with its name, if there is one.

    Curation compares the ions of one adduct only, so it can merge a compound into its epimer.
    """
    evidence = pd.concat([rows[~rows["lacks_stereo"]], *([] if base is None else [base])])
    evidence = evidence.loc[evidence["name"] != "", ["skeleton", "name", *_Molecule._fields]]
    molecules = pd.concat([rows, evidence])[["skeleton", "inchikey"]].drop_duplicates()
    has_isomers = is_member(
        evidence["skeleton"], molecules.loc[molecules["skeleton"].duplicated(), "skeleton"]
    )
    isomers_by_name: dict[tuple[str, str], dict[str, _Molecule]] = {}
    for skeleton, name, smiles, inchikey, inferred in evidence[has_isomers].to_numpy(object):
        isomers = isomers_by_name.setdefault((skeleton, name.casefold()), {})
        isomers.setdefault(inchikey, _Molecule(smiles, inchikey, inferred))

    targets = {key: _find_most_specific(list(isomers.values())) for key, isomers in isomers_by_name.items()}
    moved_rows = {}
    candidates = rows[is_member(rows["skeleton"], {skeleton for skeleton, _ in targets})]
    columns = ["skeleton", "name", "smiles", "inchikey", "adduct", "lacks_stereo"]
    for row_index, values in zip(candidates.index, candidates[columns].to_numpy(object), strict=True):
        skeleton, name, smiles, inchikey, adduct, lacks_stereo = values
        target = targets.get((skeleton, name.casefold()))
        if (
            target
            and target.inchikey != inchikey
            and (lacks_stereo or is_less_specific(smiles, target.smiles))
        ):
            moved_rows[row_index] = (compute_ion_id(target.inchikey, adduct), *target, True)
    moved = pd.DataFrame.from_dict(moved_rows, "index", columns=["id", *_Molecule._fields, "lacks_stereo"])
    rows = rows.copy()
    rows.update(moved)
    return rows


def _find_most_specific(isomers: list[_Molecule]) -> _Molecule | None:
    """Return the isomer that specifies all the others' stereochemistry, or None if there is none."""
    most_specific = [
        isomer
        for isomer in isomers
        if not any(is_less_specific(isomer.smiles, other.smiles) for other in isomers if other != isomer)
    ]
    return most_specific[0] if len(most_specific) == 1 else None


def _merge_copies(rows: pd.DataFrame, original_indexes: pd.Series) -> pd.DataFrame:
    """Return the original rows, with the `sources` of their copies and the fields that only a copy has."""
    originals = rows[original_indexes == rows.index].assign(sources=rows["source"])
    copies = rows.assign(original_index=original_indexes)[original_indexes != rows.index]
    copy_sources: dict[int, list[str]] = {}
    for original_index, source in copies[["original_index", "source"]].to_numpy(object):
        copy_sources.setdefault(original_index, []).append(source)
    originals["sources"] = pd.array(
        [
            join_unique_values([source, *copy_sources[index]]) if index in copy_sources else source
            for index, source in zip(originals.index, originals["source"].tolist(), strict=True)
        ],
        str,
    )
    is_equal = copies["ccs"].round(1) == rows["ccs"].round(1).loc[copies["original_index"]].to_numpy()
    is_same_ion = copies["id"] == rows["id"].loc[copies["original_index"]].to_numpy()
    for column in ("name", "cas", "platform", "study"):
        donors = copies[is_same_ion & (copies[column] != "") & (is_equal | (column in ("name", "cas")))]
        values = donors.groupby("original_index")[column].first().reindex(originals.index, fill_value="")
        originals[column] = originals[column].mask(originals[column] == "", values)
    return originals
