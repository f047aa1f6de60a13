"""Assemble an official edition from its raw files."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import cast

from ccsbench.data.builder.edition_specs import EditionSpec
from ccsbench.data.builder.external_sets import (
    GROUP_DISJOINT_SETS,
    build_external_set,
    check_external_rows,
    reject_rows_in_test_groups,
    select_rows_in_groups,
    tabulate_molecules,
)
from ccsbench.data.builder.folds import FixedFolds, make_splits
from ccsbench.data.curation import quality_metrics
from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.pipeline import Curator
from ccsbench.data.curation.records import build_provenance_table
from ccsbench.data.edition.manifest import EditionMetadata, SourceEntry
from ccsbench.data.edition.writer import EditionData
from ccsbench.data.library.derivation import derive_measurements, iter_unlabelled_ions
from ccsbench.data.sources.catalogue import list_raw_files, load_source_catalogue, read_source
from ccsbench.data.splits.groups import compute_leakage_groups


def assemble_official_edition(
    spec: EditionSpec, raw_directory: Path, fixed_folds: FixedFolds, workers: int | None = None
) -> EditionData:
    """Read, curate and split the sources of `spec`, and return the edition in memory."""
    curator = Curator(spec.adducts, spec.as_in_paper, workers, spec.infer_lipid_structures)
    rows = curator.check_rows(row for source in spec.sources for row in read_source(source, raw_directory))
    rows_by_external_set = {
        name: check_external_rows(name, read_source(name, raw_directory), curator)
        for name in spec.external_sets
    }
    if spec.restricted_sources:
        _reject_external_groups(rows, spec.restricted_sources, rows_by_external_set, curator)
    records = curator.build_records(rows)
    records["group"] = compute_leakage_groups(records, curator.properties_by_smiles)
    sources = (*spec.sources, *spec.external_sets)
    metadata: EditionMetadata = {
        "revision": spec.revision,
        "sources": {name: cast(SourceEntry, asdict(load_source_catalogue()[name])) for name in sources},
        "settings": {
            "adducts": None if spec.adducts is None else list(spec.adducts),
            "as_in_paper": spec.as_in_paper,
            "external_sets": list(spec.external_sets),
            "raw_files": {raw.file: raw.sha256 for raw in list_raw_files(sources)},
        },
        "noise": quality_metrics.estimate_noise(rows),
        "class_agreement": quality_metrics.compute_class_agreement(rows, records),
    }
    external = []
    reserved_rows: list[CurationRow] = []
    for name, external_rows in rows_by_external_set.items():
        if name in GROUP_DISJOINT_SETS:
            reject_rows_in_test_groups(filter_unrejected(external_rows), reserved_rows, curator)
        external.append(build_external_set(name, external_rows, records, curator))
        reserved_rows += filter_unrejected(external_rows) if name in GROUP_DISJOINT_SETS else []
        rows += external_rows
    splits = make_splits(spec.splits, records, external, curator.properties_by_smiles, fixed_folds)
    provenance = build_provenance_table(rows)
    measurements = derive_measurements(
        provenance, [records, *external], iter_unlabelled_ions(rows), metadata["sources"]
    )
    return EditionData(records, provenance, measurements, splits, metadata)


def _reject_external_groups(
    rows: list[CurationRow],
    sources: Collection[str],
    rows_by_external_set: Mapping[str, list[CurationRow]],
    curator: Curator,
) -> None:
    """Reject the rows of `sources` that would add an external set's group that no other source has."""
    restricted_rows = [row for row in filter_unrejected(rows) if row.raw.source in sources]
    other_molecules = tabulate_molecules(
        row for row in filter_unrejected(rows) if row.raw.source not in sources
    )
    shared_row_ids = set(map(id, select_rows_in_groups(other_molecules, restricted_rows, curator)))
    test_rows = [
        row for external_rows in rows_by_external_set.values() for row in filter_unrejected(external_rows)
    ]
    reject_rows_in_test_groups(
        [row for row in restricted_rows if id(row) not in shared_row_ids], test_rows, curator
    )
