"""Selection of the sheets of a workbook that hold data, and joining of them by their columns' meaning."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ccsbench.chem.adducts import normalize_adduct_name
from ccsbench.io import column_aliases
from ccsbench.io.delimited import HEADER_SEARCH_ROWS, Row, find_header
from ccsbench.io.ion_columns import find_adduct_column
from ccsbench.io.quantities import get_header_key, parse_quantity_header
from ccsbench.io.table import Table, normalize_header

logger = logging.getLogger(__name__)

_JOINED_ALIASES = (
    column_aliases.SMILES, column_aliases.INCHI, column_aliases.INCHIKEY, column_aliases.NAME_OR_TITLE,
    column_aliases.FORMULA, column_aliases.MZ, column_aliases.CHARGE, column_aliases.POLARITY,
    column_aliases.GAS,
)  # fmt: skip
_NAME_KEYS = frozenset(map(normalize_header, column_aliases.NAME_OR_TITLE))


def select_data_sheets(
    rows_by_sheet: Mapping[str, list[Row]], expected_keys: frozenset[str], path: Path
) -> list[str]:
    """Return the names of the sheets that are most like a table of data, and log the others."""
    scores = {
        name: _score_sheet(rows[:HEADER_SEARCH_ROWS], expected_keys) for name, rows in rows_by_sheet.items()
    }
    best_score = max(scores.values())
    for name, score in scores.items():
        if score < best_score:
            logger.warning(
                "%s, sheet %s is not read: it has no header row with the needed columns.", path, name
            )
    return [name for name, score in scores.items() if score == best_score]


def _score_sheet(rows: list[Row], expected_keys: frozenset[str]) -> int:
    """Return 2 for a table of data, 1 for what may be notes, and 0 if no header is expected."""
    header_index, match_count = find_header(rows, expected_keys)
    if not match_count:
        return 0
    header = [cell for cell in rows[header_index] if cell.strip()]
    if match_count > 1 or len(header) == 1:
        return 2
    # Notes pair a label with its text: `Title | Our library`, or a column's header with its definition.
    label_count = sum(normalize_header(cell) in expected_keys for row in rows for cell in row[:2])
    has_name = not _NAME_KEYS.isdisjoint(map(normalize_header, header))
    return 1 if label_count > 1 or (has_name and not any(map(parse_quantity_header, header))) else 2


def add_sheet_adduct(table: Table, sheet_name: str) -> Table:
    """Return `table` with an `adduct` column, if only the name of its sheet states the adduct."""
    adduct = normalize_adduct_name(sheet_name)
    has_adduct_header = any(column and column.adduct for column in map(parse_quantity_header, table.frame))
    if not adduct or has_adduct_header or find_adduct_column(table):
        return table
    return replace(table, frame=table.frame.assign(adduct=adduct))


def join_sheets(chunks_by_sheet: Mapping[str, list[Table]]) -> Iterator[Table]:
    """Yield every chunk with the columns of all sheets, and with a `sheet` column.

    Columns with one meaning take the first sheet's header. A quantity in another unit stays a column of its
    own, so that its cells are unchanged.
    """
    # Only the first chunk is searched for an unlabelled adduct column.
    first_chunk = next(iter(chunks_by_sheet.values()))[0]
    header_by_meaning: dict[object, str] = {
        column_aliases.ADDUCT: find_adduct_column(first_chunk) or "adduct"
    }
    renames_by_sheet: dict[str, dict[str, str]] = {}
    for sheet_name, chunks in chunks_by_sheet.items():
        renames = renames_by_sheet[sheet_name] = {}
        for header, meaning in _find_meanings(chunks[0]).items():
            joined_header = header_by_meaning.setdefault(meaning, header)
            is_taken = joined_header in chunks[0].frame or joined_header in renames.values()
            renames[header] = header if is_taken else joined_header
    headers = list(
        dict.fromkeys(header for renames in renames_by_sheet.values() for header in renames.values())
    )
    for sheet_name, chunks in chunks_by_sheet.items():
        for table in chunks:
            frame = table.frame.rename(columns=renames_by_sheet[sheet_name])
            frame = frame.reindex(columns=headers, fill_value="").astype(str)
            has_sheet_column = "sheet" in map(normalize_header, headers)
            yield replace(table, frame=frame if has_sheet_column else frame.assign(sheet=sheet_name))


def _find_meanings(table: Table) -> dict[str, object]:
    """Return, for each header, a value that is equal for the columns of one field or quantity."""
    meanings: dict[str, object] = {header: get_header_key(header) for header in table.frame}
    for column in filter(None, map(parse_quantity_header, table.frame)):
        if not column.adduct:
            meanings[column.header] = column.quantity, column.unit, column.gas
    for aliases in _JOINED_ALIASES:
        if header := table.find_column(*aliases):
            meanings[header] = aliases
    if header := find_adduct_column(table):
        meanings[header] = column_aliases.ADDUCT
    return meanings
