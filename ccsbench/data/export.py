"""Export a split as CSV files, or in the input format of a published tool."""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ccsbench.chem.adducts import MAIN_ADDUCTS
from ccsbench.data.edition.reader import Edition, EditionLike, open_edition
from ccsbench.data.edition.schema import FOLDS
from ccsbench.data.suite import is_pooled_split, list_training_splits
from ccsbench.errors import InvalidArgumentError, OutputError, format_truncated_list
from ccsbench.io import write_table
from ccsbench.io.tool_formats import INPUT_FORMATS, ToolFormat
from ccsbench.utils.directories import create_staging_directory, require_directory_path
from ccsbench.utils.files import PathLike, compute_file_digest, read_json, write_json
from ccsbench.utils.output_types import OutputType

logger = logging.getLogger(__name__)

MANIFEST_FILENAME = OutputType.EXPORT.filename
_MANIFEST_HEADER = {"format": OutputType.EXPORT.format_name, "format_version": 1}
EXPORT_COLUMNS = ["id", "smiles", "adduct", "ccs"]
GRACE_TABLE_PATH = "data/data.csv"
GRACE_SPLITS = ("random", "scaffold", "adduct_sensitive")  # the only split names that GRACE accepts

FoldTables = dict[str, pd.DataFrame]
FileContents = dict[str, pd.DataFrame | dict[str, Any]]  # by path, relative to the output directory


def export(
    split: str,
    out: PathLike | None = None,
    *,
    format: str = "csv",
    replace: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
) -> dict[str, Any]:
    """Export the folds of a split as DataFrames, and optionally as files.

    Args:
        split: The split to export. `cv` and `suite` export each of their training splits to a subdirectory.
        out: The output directory.
        format: `csv`, or the input format of `graphccs`, `sigmaccs` or `grace`.
        replace: Overwrite files of the same names that `export` did not write, or that were modified.
        edition: The name or directory of an edition, or an `Edition`. Default: `core`, or the only one built.
        data_dir: The directory of editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        The DataFrames `train`, `validation` and `test`, each with `id`, `smiles`, `adduct` and `ccs`. For
        `cv` and `suite`, one such dictionary per training split.

    Raises:
        InvalidArgumentError: If `format` is unknown, or the tool supports no adduct of a fold.
        NotFoundError: If the edition or the split does not exist.
        OutputError: If `out` is a file, or holds files that would be lost and `replace` is false.

    Example:
        >>> list(ccsbench.export("scaffold", "folds", edition="sample")["train"].columns)
        ['id', 'smiles', 'adduct', 'ccs']
    """
    if format not in _FILE_BUILDERS:
        raise InvalidArgumentError.from_value("format", format, f"one of {', '.join(_FILE_BUILDERS)}")
    edition = open_edition(edition, data_dir)
    if is_pooled_split(split):
        require_directory_path(out or "")
        return {
            name: export(name, out and Path(out, name), format=format, replace=replace, edition=edition)
            for name in list_training_splits(edition, split)
        }
    folds = {fold: edition.fold(split, fold)[EXPORT_COLUMNS] for fold in FOLDS}
    if format != "csv":
        folds = {fold: _filter_main_adducts(records, fold, format) for fold, records in folds.items()}
    if out is not None:
        provenance = {**edition.identity, "split": split, "layout": format}
        require_directory_path(out)
        _write_files(_FILE_BUILDERS[format](folds, split, edition), Path(out), provenance, replace)
    return folds


def _filter_main_adducts(records: pd.DataFrame, fold: str, tool: str) -> pd.DataFrame:
    """Return the records with one of `MAIN_ADDUCTS`. The tools silently treat any other as one of these."""
    is_supported = records["adduct"].isin(MAIN_ADDUCTS)
    if not is_supported.any():
        raise InvalidArgumentError(
            f"The {fold} fold has no adduct that `format={tool!r}` supports ({', '.join(MAIN_ADDUCTS)})."
        )
    if not is_supported.all():
        logger.warning(
            f"Excluded {(~is_supported).sum():,} rows of the {fold} fold: "
            f"{tool} does not support their adducts."
        )
    return records[is_supported].reset_index(drop=True)


def _build_csv_files(folds: FoldTables, split: str, edition: Edition) -> FileContents:
    return {f"{fold}.csv": records for fold, records in folds.items()}


def _build_indexed_files(
    folds: FoldTables, edition: Edition, table_path: str, split_path: str
) -> FileContents:
    """Return one table of all records, and a JSON file with each fold's row indices.

    GRACE, and its authors' forks of GraphCCS and SigmaCCS, read this format. They cache by row index, so the
    table is the same for every split of an edition.
    """
    external_records = [edition.fold("external", "test")] if "external" in edition.splits else []
    records = pd.concat([edition.records(), *external_records])[EXPORT_COLUMNS].drop_duplicates(["id", "ccs"])
    records = records[records["adduct"].isin(MAIN_ADDUCTS)]
    record_index = pd.MultiIndex.from_frame(records[["id", "ccs"]])
    fold_indices = {
        key: record_index.get_indexer(pd.MultiIndex.from_frame(fold_records[["id", "ccs"]])).tolist()
        for key, fold_records in zip(("train", "val", "test"), folds.values(), strict=True)
    }
    return {table_path: INPUT_FORMATS["grace"].format_records(records), split_path: fold_indices}


def _build_grace_files(folds: FoldTables, split: str, edition: Edition) -> FileContents:
    if split not in GRACE_SPLITS:
        logger.warning(f"GRACE does not accept the split name {split!r}, so it is written as 'random'.")
        split = "random"
    return _build_indexed_files(folds, edition, GRACE_TABLE_PATH, _get_grace_split_path(split)) | {
        "test.csv": INPUT_FORMATS["grace"].format_records(folds["test"])  # for its external evaluation script
    }


def _build_tool_files(
    tool_format: ToolFormat, folds: FoldTables, split: str, edition: Edition
) -> FileContents:
    tables: FileContents = {
        f"{fold}.csv": tool_format.format_records(records) for fold, records in folds.items()
    }
    return tables | _build_indexed_files(folds, edition, "data.csv", "split.json")


_FILE_BUILDERS: dict[str, Callable[[FoldTables, str, Edition], FileContents]] = {
    "csv": _build_csv_files,
    "graphccs": partial(_build_tool_files, INPUT_FORMATS["graphccs"]),
    "sigmaccs": partial(_build_tool_files, INPUT_FORMATS["sigmaccs"]),
    "grace": _build_grace_files,
}


def _write_files(files: FileContents, directory: Path, provenance: dict[str, Any], replace: bool) -> None:
    """Replace the previous export in `directory`, and keep unrelated files.

    An interruption can leave files missing, but never leaves the files of two splits mixed.
    """
    if directory.is_file():
        raise OutputError(f"`out={str(directory)!r}` is a file; expected a directory.")
    directory.mkdir(parents=True, exist_ok=True)
    with create_staging_directory(directory, directory / ".export.partial") as staging_directory:
        previous_files = _list_unmodified_export_files(directory)
        conflicting_files = [
            name
            for name in (*files, MANIFEST_FILENAME)
            if (directory / name).exists() and name not in previous_files
        ]
        if conflicting_files and not replace:
            raise OutputError(
                f"{directory} has files that were modified, or that `export` did not write: "
                f"{format_truncated_list(conflicting_files)}. "
                "Choose another directory, or pass `replace=True`."
            )
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                write_table(content, staging_directory / name)
            else:
                write_json(staging_directory / name, content)
        digests = {name: compute_file_digest(staging_directory / name) for name in files}
        _delete_stale_grace_caches(directory, digests, replace)
        for name in {*previous_files, *conflicting_files} - {MANIFEST_FILENAME}:
            (directory / name).unlink()
        write_json(directory / MANIFEST_FILENAME, {**_MANIFEST_HEADER, **provenance, "files": digests})
        for name in files:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging_directory / name).replace(directory / name)


def _delete_stale_grace_caches(directory: Path, digests: dict[str, str], replace: bool) -> None:
    """Delete the conformers and ridge models that GRACE would reuse by row index, unaware of the new data."""
    changed_files = [
        name
        for name, digest in digests.items()
        if not (directory / name).is_file() or compute_file_digest(directory / name) != digest
    ]
    stale_splits = [split for split in GRACE_SPLITS if _get_grace_split_path(split) in changed_files]
    if GRACE_TABLE_PATH in changed_files:
        stale_splits = ["*"]
        conformer_directory = directory / "data" / "cache"
        if any(conformer_directory.glob("*")):
            if not replace:
                raise OutputError(
                    f"{conformer_directory} holds GRACE's conformers for other rows. "
                    "Choose another directory, or pass `replace=True` to delete them."
                )
            shutil.rmtree(conformer_directory)
    stale_paths = [
        path
        for split in stale_splits
        for file_type in ("preds", "model")
        for path in directory.glob(f"data/ridge_{file_type}_{split}.*")
    ]
    for path in stale_paths:
        path.unlink()
    if stale_paths:
        logger.info(
            f"Deleted {format_truncated_list(stale_paths)}: GRACE fitted that ridge model on another export, "
            "and will refit it."
        )


def _get_grace_split_path(split: str) -> str:
    return f"data/splits/{split}/split.json"


def _list_unmodified_export_files(directory: Path) -> list[str]:
    """Return the previous export's manifest, and its files inside `directory` whose digests still match."""
    if not OutputType.EXPORT.is_stored_in(directory):
        return []
    names = [MANIFEST_FILENAME]
    for name, digest in read_json(directory / MANIFEST_FILENAME)["files"].items():
        path = directory / name
        is_inside = path.resolve().is_relative_to(directory.resolve())
        if is_inside and path.is_file() and compute_file_digest(path) == digest:
            names.append(name)
    return names
