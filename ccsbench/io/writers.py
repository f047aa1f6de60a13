"""Writing of tables, with protection against spreadsheet formula injection."""

import gzip
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd

from ccsbench.errors import InputError, OutputError
from ccsbench.io import column_aliases
from ccsbench.io.delimited import FORMULA_PREFIX_PATTERN
from ccsbench.io.table import MISSING_VALUES, Table, normalize_header
from ccsbench.utils.files import PathLike, write_file_atomically
from ccsbench.utils.output_validation import infer_format_from_suffix, validate_output_path

TABLE_FORMATS = (".csv", ".tsv", ".smi", ".xlsx", ".parquet")
MAX_SHEET_ROWS = 1_048_575
_SIGNED_NUMBER = r"[+-]([0-9.,]*([eE][+-]?[0-9]+)?)"  # a signed number, or a bare sign
# Excludes 007, 12E5 and 16 or more digits: those are identifiers, which a spreadsheet would alter.
_QUANTITY = r"-?(0|[1-9][0-9]{0,14})([.,][0-9]+([eE][+-]?[0-9]+)?|[eE][+-][0-9]+)?"


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table atomically: parquet, xlsx, TSV or .smi by suffix, otherwise CSV. Text may be gzipped."""
    validate_output_table(path)
    with write_file_atomically(path) as temporary_path:
        write_chunks([frame], temporary_path)


def validate_output_table(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Reject an output path that has an unsupported suffix, is not writable, or is one of `inputs`."""
    validate_output_path(path, "a table", TABLE_FORMATS, inputs)


def write_chunks(frames: Iterable[pd.DataFrame], path: Path) -> None:
    """Write frames with the same columns as one table, not atomically. Only xlsx holds all in memory."""
    file_format = infer_format_from_suffix(path)
    if file_format == ".xlsx":
        _write_sheet(frames, path)
    elif file_format == ".parquet":
        _write_parquet(iter(frames), path)
    else:
        separator = "\t" if file_format in (".tsv", ".smi") else ","
        frames = map(_move_smiles_first, frames) if file_format == ".smi" else frames
        with open_text_output(path) as stream:
            stream.writelines(
                format_delimited_text(frame, index == 0, separator) for index, frame in enumerate(frames)
            )


def _move_smiles_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the SMILES column first, since programs read the first word of a .smi line as the structure."""
    keys = {normalize_header(str(column)): column for column in frame.columns}
    for column in (
        keys[key] for key in map(normalize_header, (*column_aliases.SMILES, "smiles_used")) if key in keys
    ):
        cells = frame[column].fillna("").astype(str)
        if cells.str.fullmatch(r"\S+( \|.*\|)?").all() and not cells.str.startswith("InChI=").any():
            return frame[[column, *frame.columns.drop(column)]]
    raise OutputError("A .smi file needs a SMILES in every row, but some rows have none. Write a .tsv file.")


def open_text_output(path: Path) -> TextIO:
    """Open `path` for writing UTF-8 text, gzipped if its suffix is `.gz`."""
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")


def format_delimited_text(frame: pd.DataFrame, header: bool, separator: str = ",") -> str:
    """Return CSV text, with an apostrophe before each cell or header that would be read as a formula."""
    escaped = frame.apply(_escape_formulas) if len(frame) else frame
    escaped = escaped.set_axis(_escape_formulas(pd.Series(frame.columns, dtype=object)).tolist(), axis=1)
    return escaped.to_csv(sep=separator, header=header, index=False, lineterminator="\n")


def _escape_formulas(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype(str)
    is_formula = text.str.match(FORMULA_PREFIX_PATTERN, na=False) & ~text.str.fullmatch(
        _SIGNED_NUMBER, na=False
    )
    return cells.astype(object).mask(is_formula, "'" + text) if is_formula.any() else cells


def _write_sheet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    buffered_frames, row_count = [], 0
    for frame in frames:
        buffered_frames.append(frame)
        row_count += len(frame)
        if row_count > MAX_SHEET_ROWS:
            raise OutputError(f"Over {MAX_SHEET_ROWS:,} rows do not fit on a sheet; write CSV or parquet.")
    # In memory, because XlsxWriter wraps a disk-full OSError in its own exception.
    buffer, options = (
        io.BytesIO(),
        {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True},
    )
    sheet = pd.concat(buffered_frames, ignore_index=True).apply(_convert_numeric_text)
    sheet.to_excel(buffer, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    path.write_bytes(buffer.getbuffer())


def _convert_numeric_text(cells: pd.Series) -> pd.Series:
    """Convert a text column that holds only quantities to numbers; input columns are read as text."""
    if not pd.api.types.is_string_dtype(cells) or cells.isna().any():
        return cells
    is_number = cells.str.fullmatch(_QUANTITY).astype(bool)
    if not (is_number | cells.str.lower().isin(MISSING_VALUES)).all():
        return cells
    try:
        numbers = Table(cells.to_frame("cells"), "").parse_numeric_column("cells")
    except InputError:  # ambiguous decimal marks
        return cells
    return cells.astype(object).mask(is_number, numbers)


def _write_parquet(frames: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first_frame = next(frames)
    inferred_schema = pa.Schema.from_pandas(first_frame, preserve_index=False)
    # A column that is empty in the first frame may have text in a later one.
    fields = [
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field for field in inferred_schema
    ]
    with pq.ParquetWriter(path, pa.schema(fields, inferred_schema.metadata)) as writer:
        for frame in chain([first_frame], frames):
            writer.write_table(pa.Table.from_pandas(frame, writer.schema, preserve_index=False))
