"""An edition in memory, the digests of what scores depend on, and the writer of its directory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ccsbench.data.edition import schema
from ccsbench.data.edition.dataset_metadata import build_croissant_metadata, render_dataset_card
from ccsbench.data.edition.manifest import BuildInfo, EditionMetadata, Manifest, SplitEntry
from ccsbench.data.edition.reader import MANIFEST_FILENAME
from ccsbench.utils.files import write_json, write_text
from ccsbench.utils.output_types import OutputType


@dataclass
class SplitData:
    """The folds of one split, with its leakage report and manifest fields."""

    folds: dict[str, pd.DataFrame]
    summary: str
    trains_on: str  # the split whose training and validation folds these are
    reports: list[str]  # the splits that are scored separately when this one is requested
    leakage: dict[str, Any]
    withheld: list[str] = field(default_factory=list)  # ids of the records in no fold
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class EditionData:
    """An edition that has been assembled but not yet written."""

    records: pd.DataFrame
    provenance: pd.DataFrame
    measurements: pd.DataFrame
    splits: dict[str, SplitData]
    metadata: EditionMetadata

    def compute_digests(self) -> dict[str, str]:
        """Return digests of the ids, rounded labels and folds. They are independent of SMILES spelling."""
        digests = {
            "ids": _hash_lines(self.records["id"].tolist()),
            "labels": _hash_lines(_format_labels(self.records)),
        }
        for name, split in self.splits.items():
            digests[f"split {name}"] = _hash_lines(
                f"{fold} {label}" for fold, rows in split.folds.items() for label in _format_labels(rows)
            )
        return digests


def compute_edition_digest(digests: dict[str, str]) -> str:
    """Combine the result of `EditionData.compute_digests` into one SHA-256 hex digest."""
    return _hash_lines(f"{name} {digest}" for name, digest in digests.items())


def _format_labels(rows: pd.DataFrame) -> list[str]:
    return [f"{id_} {ccs:.2f}" for id_, ccs in zip(rows["id"].tolist(), rows["ccs"].tolist(), strict=True)]


def _hash_lines(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def write_edition(directory: Path, edition_data: EditionData, build_info: BuildInfo) -> Manifest:
    """Write the edition into the empty `directory`, and return its manifest."""
    checksums: dict[str, str] = {}

    def write_file(name: str, data: bytes) -> str:
        checksums[name] = hashlib.sha256(data).hexdigest()
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(data)
        return name

    def write_content_addressed(stem: str, data: bytes) -> str:
        # `datasets` caches by file name, so new rows need a new name.
        return write_file(f"data/{stem}-{hashlib.sha256(data).hexdigest()[:12]}.parquet", data)

    records = serialize_parquet(edition_data.records, schema.RECORD_SCHEMA)
    write_file("records.parquet", records)
    write_file("provenance.parquet", serialize_parquet(edition_data.provenance, schema.PROVENANCE_SCHEMA))
    splits: dict[str, SplitEntry] = {}
    for name, split in edition_data.splits.items():
        shared_files = {} if split.trains_on == name else splits[split.trains_on]["files"] | {"test": None}
        files = {
            fold: shared_files.get(fold)
            or write_content_addressed(f"{name}-{fold}", serialize_parquet(rows, schema.FOLD_SCHEMA))
            for fold, rows in split.folds.items()
        }
        splits[name] = _build_split_entry(split, files)
        ids = {fold: rows["id"].unique().tolist() for fold, rows in split.folds.items()}
        write_json(directory / "splits" / f"{name}.json", ids)
        write_json(directory / "leakage" / f"{name}.json", split.leakage | {"withheld": split.withheld})

    manifest: Manifest = {
        "format": OutputType.EDITION.format_name,
        "format_version": schema.FORMAT_VERSION,
        **build_info,
        **edition_data.metadata,
        "records": len(edition_data.records),
        "records_file": write_content_addressed("records", records),
        "measurements_file": write_content_addressed(
            "measurements", serialize_parquet(edition_data.measurements, schema.MEASUREMENT_SCHEMA)
        ),
        "splits": splits,
        "checksums": checksums,
    }
    write_text(directory / "README.md", render_dataset_card(manifest))
    write_json(directory / "croissant.json", build_croissant_metadata(manifest))
    write_json(directory / MANIFEST_FILENAME, manifest)
    return manifest


def _build_split_entry(split: SplitData, files: dict[str, str]) -> SplitEntry:
    entry: SplitEntry = {
        "summary": split.summary,
        "trains_on": split.trains_on,
        "reports": split.reports,
        "sizes": {fold: len(rows) for fold, rows in split.folds.items()} | {"withheld": len(split.withheld)},
        "files": files,
    }
    return cast(SplitEntry, {**entry, **split.details})


def serialize_parquet(rows: pd.DataFrame, columns: pa.Schema) -> bytes:
    """Return the content of a Parquet file with the `columns` of `rows`."""
    table = pa.Table.from_pandas(rows, columns, preserve_index=False).replace_schema_metadata()
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue().to_pybytes()
