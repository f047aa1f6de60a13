"""Assemble a custom edition from user tables, standalone or on top of a base edition.

The labels and held-out folds of a base edition do not change, so that scores remain comparable.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ccsbench.data.builder.edition_specs import EDITIONS, SPLIT_RULE_CLASSES, STANDALONE_EDITION_SPEC
from ccsbench.data.builder.external_sets import build_external_set, check_external_rows
from ccsbench.data.builder.folds import FixedFolds, make_splits, tabulate_folds_by_id
from ccsbench.data.builder.row_outcomes import report_library_outcomes, report_test_set_outcomes
from ccsbench.data.curation import deduplication, quality_metrics
from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.lipid_names import build_missing_lipid_structures
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.curation.records import build_provenance_table
from ccsbench.data.curation.stereo_merge import find_more_specific_stereoisomers
from ccsbench.data.curation.structure_lookup import resolve_missing_structures
from ccsbench.data.edition.manifest import EditionMetadata, SourceEntry
from ccsbench.data.edition.measurement_index import MeasurementIndex
from ccsbench.data.edition.reader import USER_SOURCE_TERMS, Edition
from ccsbench.data.edition.schema import FOLDS, RECORD_SCHEMA
from ccsbench.data.edition.writer import EditionData
from ccsbench.data.library.derivation import derive_measurements, iter_unlabelled_ions
from ccsbench.data.library.storage import read_measurements
from ccsbench.data.sources.rows import RawRow
from ccsbench.data.sources.user_table import read_user_table
from ccsbench.data.splits.groups import compute_leakage_groups
from ccsbench.errors import InvalidArgumentError
from ccsbench.io import TableSource

_RESERVED_SET_NAMES = {
    "external",
    "records",
    "all",
    "cv",
    "suite",
    "validation",
    "instrument_control",
    *SPLIT_RULE_CLASSES,
} | {name for spec in EDITIONS.values() for name in spec.external_sets}


@dataclass
class UserTables:
    """The raw rows of a custom edition, and those of its external test sets by name."""

    name: str
    rows: list[RawRow]
    external: dict[str, list[RawRow]]


def read_user_tables(
    name: str, tables: Sequence[TableSource], external: Mapping[str, TableSource], columns: Mapping[str, str]
) -> UserTables:
    """Validate the names of the external sets, and return the raw rows of all tables."""
    for set_name in external:
        if not re.fullmatch("[a-z][a-z0-9_]{0,31}", set_name) or set_name in _RESERVED_SET_NAMES:
            raise InvalidArgumentError(
                f"Invalid set name {set_name!r} in `external=...`: expected a lower-case word that no split "
                "or official test set uses, such as ts3."
            )
    rows = [row for table in tables for row in read_user_table(table, name, columns)]
    return UserTables(
        name, rows, {key: read_user_table(table, key, columns) for key, table in external.items()}
    )


def assemble_custom_edition(
    user_tables: UserTables, base: Edition | None, pubchem: bool, workers: int | None
) -> EditionData:
    """Curate and split the user's rows, add them to `base` if there is one, and return the edition."""
    spec_name = base.manifest["settings"].get("rules", base.name) if base else None
    spec = EDITIONS[spec_name] if spec_name else STANDALONE_EDITION_SPEC
    resolve_structures = partial(_resolve_structures, base=base, pubchem=pubchem)
    curator = Curator(None, workers=workers, resolve_structures=resolve_structures)
    base_records = base.records() if base else pd.DataFrame(columns=RECORD_SCHEMA.names)
    external = (
        [base.fold(name, "test") for name in base.get_test_sets("external")]
        if base and "external" in base.splits
        else []
    )
    curator.register_molecules(pd.concat([base_records, *external])["smiles"] if base else ())

    rows = curator.check_rows(user_tables.rows)
    _compare_with_edition(rows, base_records)
    records = curator.build_records([row for row in rows if not row.status])
    report_library_outcomes(user_tables.name, rows, required=base is None)
    if base:
        records = pd.concat([base_records, records] if len(records) else [base_records]).sort_values(
            "id", ignore_index=True
        )
    records["group"] = compute_leakage_groups(records, curator.properties_by_smiles)
    all_rows = list(rows)
    for name, raw_rows in user_tables.external.items():
        external_rows = check_external_rows(name, raw_rows, curator)
        external.append(build_external_set(name, external_rows, records, curator))
        report_test_set_outcomes(name, external_rows)
        all_rows += external_rows

    fixed_folds = _load_base_folds(base, base_records["id"]) if base else {}
    split_rules = [rule for rule in spec.splits if rule.name in fixed_folds or (not base and len(records))]
    splits = make_splits(split_rules, records, external, curator.properties_by_smiles, fixed_folds)
    for name, base_split in base.manifest["splits"].items() if base else ():
        splits[name].summary = base_split["summary"]  # an earlier revision may have had another rule
    provenance, metadata = (
        build_provenance_table(all_rows),
        _build_metadata(user_tables, base, spec_name, rows),
    )
    measurements = derive_measurements(
        provenance,
        [records, *external],
        iter_unlabelled_ions(all_rows),
        metadata["sources"],
        read_measurements(base) if base else None,
    )
    if base:
        provenance = pd.concat([base.provenance(), provenance], ignore_index=True)
    return EditionData(records, provenance, measurements, splits, metadata)


def _resolve_structures(rows: list[CurationRow], base: Edition | None, pubchem: bool) -> None:
    """Build the lipids from their names, as `predict` does, and look up the other rows' structures."""
    build_missing_lipid_structures(rows)
    unresolved = [row for row in rows if not row.structure]
    resolve_missing_structures(unresolved, MeasurementIndex([base]) if base else None, pubchem)


def _compare_with_edition(rows: list[CurationRow], records: pd.DataFrame) -> None:
    """Merge or reject each row whose ion is already in `records`, by agreement with its label."""
    labels = dict(zip(records["id"], records["ccs"], strict=True))
    user_ions = [
        (row.id, row.structure.skeleton, row.adduct.name, row.structure.smiles)
        for row in filter_unrejected(rows)
    ]
    related = records[records["skeleton"].isin({skeleton for _, skeleton, _, _ in user_ions})]
    stereoisomers = find_more_specific_stereoisomers(
        [*user_ions, *related[["id", "skeleton", "adduct", "smiles"]].itertuples(False, None)]
    )
    for row in filter_unrejected(rows):
        specific_ids = [id_ for id_ in stereoisomers.get(row.id, ()) if id_ in labels]
        if specific_ids and row.id not in labels:
            row.id = min(specific_ids, key=lambda id_: abs(labels[id_] - row.raw.ccs))
            row.add_note("its drawing has less stereochemistry than the edition's")
        if label := labels.get(row.id):
            if deduplication.is_in_agreement([label, row.raw.ccs]):
                row.status, row.reason = "merged", "agrees_with_edition"
            else:
                difference = 100 * (row.raw.ccs / label - 1)
                row.reject("disagrees_with_edition", f"{difference:+.1f}% from the edition's {label:g} Å²")


def _load_base_folds(base: Edition, ids: pd.Series) -> FixedFolds:
    splits = {name: {fold: base.fold(name, fold) for fold in FOLDS} for name in base.splits}
    return dict(tabulate_folds_by_id(splits, ids).items())


def _build_metadata(
    user_tables: UserTables, base: Edition | None, spec_name: str | None, rows: list[CurationRow]
) -> EditionMetadata:
    tables = {user_tables.name: user_tables.rows, **user_tables.external}
    user_sources: dict[str, SourceEntry] = {
        name: {
            "title": name,
            "citation": ", ".join(sorted({row.file for row in raw_rows})),
            "terms": USER_SOURCE_TERMS,
        }
        for name, raw_rows in tables.items()
        if raw_rows
    }
    return {
        "revision": base.revision if base else 1,
        "sources": (base.manifest["sources"] if base else {}) | user_sources,
        "settings": {"rules": spec_name, "base": base.identity if base else None},
        "noise": base.manifest["noise"] if base else quality_metrics.estimate_noise(rows),
        "class_agreement": base.manifest["class_agreement"] if base else None,
    }
