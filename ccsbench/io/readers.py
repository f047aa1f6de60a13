"""Reading of CSV, TSV, workbooks, parquet, JSON Lines, spectral libraries, SDF and DataFrames as tables."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from ccsbench.errors import InputError, NotFoundError
from ccsbench.io.delimited import HEADER_SEARCH_ROWS, Row, find_header, iter_delimited_rows
from ccsbench.io.excel import read_workbook_sheets
from ccsbench.io.json_lines import is_json_lines, iter_json_lines_chunks
from ccsbench.io.quantities import merge_unit_row
from ccsbench.io.records import iter_record_chunks, iter_sdf_records
from ccsbench.io.sheets import add_sheet_adduct, join_sheets, select_data_sheets
from ccsbench.io.spectral_libraries import iter_mgf_records, iter_msp_records, iter_mztab_records
from ccsbench.io.table import DATAFRAME_NAME, MISSING_VALUES, Table, normalize_header
from ccsbench.utils.files import PathLike, is_input_file

logger = logging.getLogger(__name__)

TableSource: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Any]
AnyTable = TypeVar("AnyTable", bound=Table)
ColumnFilter = Callable[[str], bool] | None

MAX_CELLS = 30_000_000  # for a table that is read into memory at once
CHUNK_ROWS = 20_000
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
_SUMMARY_LABEL = re.compile(r"(?i)\s*((grand |sub-?)?totals?|sum|mean|average|median)\b")
_SUMMARY_FIGURES = re.compile(r"(?i)(?:[\d\s.,:%±−+()'-]|(?<=\d)e(?=[\d+-])|\bn ?=)*+")
_RECORD_READERS = {
    ".msp": iter_msp_records,
    ".mgf": iter_mgf_records,
    ".mztab": iter_mztab_records,
    **dict.fromkeys([".sdf", ".sd", ".mol"], iter_sdf_records),
}


def read_table(
    source: TableSource, expected_headers: Iterable[str] = (), column_filter: ColumnFilter = None
) -> Table:
    """Read a whole table as text cells.

    Args:
        source: A path, a DataFrame or a dictionary of columns.
        expected_headers: Headers that the caller can use. The row with the most of them is the header row.
        column_filter: A predicate on a header that selects the columns to read. Default: all.

    Returns:
        The table, indexed by the row numbers that a spreadsheet shows.

    Raises:
        NotFoundError: The file does not exist.
        InputError: The source is malformed, empty or too large, or has a table on several sheets.
    """
    return concatenate_chunks(read_chunks(source, expected_headers, column_filter=column_filter))


def read_sheets(
    source: TableSource, expected_headers: Iterable[str] = (), column_filter: ColumnFilter = None
) -> list[Table]:
    """Return a table for each visible sheet of data. Any other source is one table."""
    return [
        concatenate_chunks(chunks)
        for chunks in _open_sheets(source, expected_headers, CHUNK_ROWS, column_filter).values()
    ]


def read_chunks(
    source: TableSource,
    expected_headers: Iterable[str] = (),
    chunk_size: int = CHUNK_ROWS,
    column_filter: ColumnFilter = None,
) -> Iterator[Table]:
    """Iterate over one table in chunks of `chunk_size` rows. Text and parquet files use constant memory."""
    sheets = _open_sheets(source, expected_headers, chunk_size, column_filter)
    if len(sheets) > 1:
        raise InputError(
            f"{source} has a table on several sheets ({', '.join(sheets)}); save one as a separate file."
        )
    return next(iter(sheets.values()))


def read_sheet_chunks(
    source: TableSource, expected_headers: Iterable[str], chunk_size: int
) -> Iterator[Table]:
    """Iterate over the chunks of every visible sheet of data. Several sheets add a `sheet` column."""
    sheets = _open_sheets(source, expected_headers, chunk_size, None)
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    return join_sheets({name: list(chunks) for name, chunks in sheets.items()})


def get_format_suffix(path: Path) -> str:
    """Return the suffix of `path` in lower case, ignoring that of a compression format."""
    return Path(re.sub(r"\.(gz|zip)$", "", path.name.lower())).suffix


def convert_to_frame(source: object) -> pd.DataFrame:
    """Return a DataFrame unchanged, or convert a dictionary of columns or of scalars to one."""
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, Mapping):
        raise InputError(f"Expected a path, a DataFrame or a dictionary, got {type(source).__name__}.")
    try:
        return pd.DataFrame(
            source, index=None if any(map(pd.api.types.is_list_like, source.values())) else [0]
        )
    except ValueError as error:
        raise InputError(f"The dictionary cannot be converted to a table: {error}.") from None


def _open_sheets(
    source: TableSource, expected_headers: Iterable[str], chunk_size: int, column_filter: ColumnFilter
) -> dict[str, Iterator[Table]]:
    """Return a chunk iterator for each sheet, by name. A source that is not a workbook has one sheet."""
    if not isinstance(source, str | os.PathLike):
        frame = convert_to_frame(source)
        frames = (
            frame.iloc[start : start + chunk_size] for start in range(0, max(len(frame), 1), chunk_size)
        )
        return {"": _iter_frame_chunks(frames, DATAFRAME_NAME, column_filter)}
    path, expected_keys = Path(source), frozenset(map(normalize_header, expected_headers))
    if not is_input_file(path):
        if path.is_dir():
            raise InputError(f"{path} is a directory, not a table.")
        raise NotFoundError(f"{path} does not exist.")
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return {"": _iter_frame_chunks(_iter_parquet_frames(path, chunk_size), str(path), column_filter)}
    if iter_records := _RECORD_READERS.get(get_format_suffix(path)):
        return {"": iter_record_chunks(partial(iter_records, path), path, chunk_size)}
    if is_json_lines(path, get_format_suffix(path)):
        return {"": iter_json_lines_chunks(path, chunk_size)}
    if path.suffix.lower() not in _WORKBOOK_SUFFIXES:
        delimited_rows = iter_delimited_rows(path, expected_keys)
        return {"": _iter_row_chunks(delimited_rows, str(path), expected_keys, chunk_size, column_filter)}
    rows_by_sheet = read_workbook_sheets(path) or {"": []}
    sheets: dict[str, Iterator[Table]] = {}
    for name in select_data_sheets(rows_by_sheet, expected_keys, path):
        table_name = f"{path}, sheet {name}" if len(rows_by_sheet) > 1 else str(path)
        chunks = _iter_row_chunks(
            iter(rows_by_sheet[name]), table_name, expected_keys, chunk_size, column_filter
        )
        sheets[name] = map(partial(add_sheet_adduct, sheet_name=name), chunks)
    return sheets


def _iter_row_chunks(
    rows: Iterator[Row],
    name: str,
    expected_keys: frozenset[str],
    chunk_size: int,
    column_filter: ColumnFilter,
) -> Iterator[Table]:
    head = list(islice(rows, HEADER_SEARCH_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        raise InputError(f"{name} is empty.")
    header_index, _ = find_header(head, expected_keys)
    header = head[header_index]
    header_with_units = merge_unit_row(header, next(iter(head[header_index + 1 :]), []))
    data_index = header_index + (2 if header_with_units else 1)
    columns = {
        index: column
        for index, column in enumerate(_deduplicate_headers(header_with_units or header))
        if not column_filter or column_filter(column)
    }
    # Agilent's PCDL writes a display header, `###Formula,…`, and then a machine header, `#Formula,…`.
    second_header = {cell[2:] for cell in header if cell.startswith("###")}

    def iter_data_rows() -> Iterator[tuple[int, Row]]:
        for row_number, row in enumerate(chain(head[data_index:], rows), data_index + 1):
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    f"{name}, row {row_number}: it has {len(row)} cells under a header of {len(header)}. "
                    "Look for a missing header, or an unquoted separator such as a decimal comma."
                )
            text = " ".join(row).strip()
            if _SUMMARY_LABEL.match(text) and _is_summary_row(row):
                logger.warning("%s, row %d is not read: it is a row of totals or averages.", name, row_number)
            elif text and row != header and not second_header.intersection(row):
                row += [""] * (len(header) - len(row))
                yield row_number, [row[index].strip() for index in columns]

    data_rows = iter_data_rows()
    chunk = dict(islice(data_rows, chunk_size))
    while True:
        yield Table(pd.DataFrame(list(chunk.values()), list(chunk), list(columns.values()), dtype=str), name)
        if not (chunk := dict(islice(data_rows, chunk_size))):
            return


def _is_summary_row(row: Row) -> bool:
    """Check whether `row` has a label such as `Total`, and otherwise only numbers: no structure or adduct."""
    text = " ".join(cell for cell in row if cell.strip().lower() not in MISSING_VALUES)
    label = _SUMMARY_LABEL.match(text)
    return bool(label and _SUMMARY_FIGURES.fullmatch(text, label.end()))


def _iter_parquet_frames(path: Path, chunk_size: int) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            batches = file.iter_batches(chunk_size) if file.metadata.num_rows else [file.read()]
            yield from (batch.to_pandas() for batch in batches)
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a readable parquet file: {error}") from None


def _iter_frame_chunks(
    frames: Iterable[pd.DataFrame], name: str, column_filter: ColumnFilter
) -> Iterator[Table]:
    first_row = 1
    for frame in frames:
        if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
            frame = frame.reset_index()
        frame = frame.set_axis(_deduplicate_headers([str(column) for column in frame.columns]), axis=1)
        frame.index = index = range(first_row, first_row + len(frame))
        text_columns = {
            column: cells.astype(str).mask(cells.isna(), "").str.strip()
            for column, cells in frame.items()
            if not column_filter or column_filter(column)
        }
        yield Table(pd.DataFrame(text_columns, index=index), name)
        first_row += len(frame)


def _deduplicate_headers(header: Row) -> Row:
    """Append spaces to repeated headers, so that they are distinct but `Table.find_column` sees all."""
    occurrences: Counter[str] = Counter()
    unique_headers = []
    for cell in header:
        name = " ".join(cell.split())
        unique_headers.append(name + " " * occurrences[name])
        occurrences[name] += 1
    return unique_headers


def concatenate_chunks(chunks: Iterator[AnyTable]) -> AnyTable:
    """Return the chunks as one table, or raise `InputError` if it exceeds `MAX_CELLS`."""
    frames, cell_count = [], 0
    for chunk in chunks:
        frames.append(chunk.frame)
        cell_count += chunk.frame.size
        if cell_count > MAX_CELLS:
            raise InputError(f"{chunk.name} has over {MAX_CELLS:,} cells; remove unused columns.")
    return replace(chunk, frame=pd.concat(frames) if len(frames) > 1 else frames[0])
