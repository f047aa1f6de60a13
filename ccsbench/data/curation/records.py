"""The output tables of curation: the records, and the provenance of every raw row."""

from collections import Counter
from collections.abc import Iterable, Mapping
from operator import attrgetter

import pandas as pd

from ccsbench.chem.properties import MoleculeProperties
from ccsbench.chem.structures import Structure
from ccsbench.data.curation.curation_row import CurationRow
from ccsbench.data.curation.deduplication import CCSLabel
from ccsbench.data.curation.lipid_names import is_structure_inferred
from ccsbench.data.edition.schema import PROVENANCE_SCHEMA, RECORD_SCHEMA
from ccsbench.data.sources.rows import join_unique_values


def select_common_tautomers(rows: list[CurationRow], preferred: Iterable[Structure] = ()) -> None:
    """Give each molecule one tautomer: the `preferred` one, or else the most frequent in `rows`."""
    smiles_counts = Counter(row.structure.smiles for row in rows)
    rarest_first = sorted(
        (row.structure for row in rows),
        key=lambda structure: (smiles_counts[structure.smiles], structure.smiles),
    )
    structure_by_key = {structure.inchikey: structure for structure in (*rarest_first, *preferred)}
    for row in rows:
        row.structure = structure_by_key[row.structure.inchikey]


def build_record_table(
    ions: Iterable[tuple[list[CurationRow], CCSLabel]], properties_by_smiles: Mapping[str, MoleculeProperties]
) -> pd.DataFrame:
    """Return a record for each ion, from its rows and label. The caller fills in `group`."""
    records = pd.DataFrame(
        [_build_record(rows, label, properties_by_smiles) for rows, label in ions],
        columns=RECORD_SCHEMA.names,
    )
    return records.sort_values(["id", "ccs", "platforms"], ignore_index=True)


def _build_record(
    rows: list[CurationRow], label: CCSLabel, properties_by_smiles: Mapping[str, MoleculeProperties]
) -> dict[str, object]:
    kept_row = next(row for row in rows if row.status == "kept")
    structure, properties = kept_row.structure, properties_by_smiles[kept_row.structure.smiles]
    # A row with less stereochemistry may be named for a racemate, or for all stereoisomers.
    specific_rows = [row for row in rows if not row.lacks_stereo]
    names = _list_names(specific_rows) or _list_names(rows)
    return {
        "id": kept_row.id,
        "smiles": structure.smiles,
        "inchikey": structure.inchikey,
        "skeleton": structure.skeleton,
        "adduct": kept_row.adduct.name,
        "mz": round(kept_row.adduct.compute_mz(structure.mass), 5),
        "formula": structure.formula,
        "mass": round(structure.mass, 5),
        "scaffold": properties.scaffold,
        "chemical_class": properties.chemical_class,
        "group": "",
        "inferred": _is_inferred(rows, names, properties),
        "name": kept_row.raw.name if kept_row.raw.name in names else next(iter(names), ""),
        "sources": join_unique_values(row.raw.source for row in rows),
        "platforms": join_unique_values(row.raw.platform for row in rows),
        "studies": join_unique_values(row.raw.study for row in rows),
        **label._asdict(),
    }


def _list_names(rows: list[CurationRow]) -> list[str]:
    return sorted({row.raw.name for row in rows} - {""})


def _is_inferred(rows: list[CurationRow], names: list[str], properties: MoleculeProperties) -> bool:
    if all(row.raw.inferred or row.is_structure_from_name for row in rows):
        return True
    if names:
        return is_structure_inferred(rows[0].structure.smiles, names)
    # Derived tables drop the names, and most of the lipids that they copy were named by composition.
    return properties.chain_lipid and all(row.raw.derived for row in rows)


def build_provenance_table(rows: list[CurationRow]) -> pd.DataFrame:
    """Return the source values and the curation outcome of every row."""
    outcome_columns = ("status", "reason", "detail", "id")
    get_values = attrgetter(
        *(column if column in outcome_columns else f"raw.{column}" for column in PROVENANCE_SCHEMA.names)
    )
    return pd.DataFrame(list(map(get_values, rows)), columns=PROVENANCE_SCHEMA.names)
