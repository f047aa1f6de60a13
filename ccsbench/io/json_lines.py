"""Reading of JSON Lines files (jsonlines.org), in which each line is an object and becomes a row."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccsbench.errors import InputError
from ccsbench.io.delimited import iter_content_lines
from ccsbench.io.quantities import get_header_key, parse_quantity_header
from ccsbench.io.records import MAX_FIELDS, NumberedRecords, Record, iter_record_chunks
from ccsbench.io.table import Table

logger = logging.getLogger(__name__)

_SUFFIXES = (".jsonl", ".ndjson", ".json")
_METADATA_KEYS = ("metadata", "params")  # the objects in which matchms and Pyteomics keep a spectrum's fields
_DECODER = json.JSONDecoder(object_pairs_hook=tuple)  # a dictionary would hide a repeated key


def is_json_lines(path: Path, suffix: str) -> bool:
    """Check the format's `suffix` or, if that names no format, whether the file starts with an object."""
    if suffix not in ("", ".txt"):
        return suffix in _SUFFIXES
    _, line = next(iter_content_lines(path), (0, ""))
    return line.startswith("{") and line[1:].lstrip().startswith('"')


def iter_json_lines_chunks(path: Path, chunk_size: int) -> Iterator[Table]:
    """Yield tables of up to `chunk_size` rows, indexed by line number. Each unread field is logged once."""
    reported_names: set[str] = set()

    def iter_records() -> NumberedRecords:
        for line_number, line in iter_content_lines(path):
            try:
                record, unread_names = _parse_record(line)
            except (ValueError, RecursionError) as error:
                cause = f"it is not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
                raise InputError(
                    f"{path}, row {line_number}: {cause}. Expected JSON Lines: one whole object on each line."
                ) from None
            for name in unread_names:
                if name not in reported_names and len(reported_names) < MAX_FIELDS:
                    reported_names.add(name)
                    logger.warning("%s: the arrays in field %r are not read.", path, name)
            yield line_number, record

    return iter_record_chunks(iter_records, path, chunk_size)


def _parse_record(line: str) -> tuple[Record, list[str]]:
    """Return the cells of one object by field name, and the names of the fields that are not read."""
    if not isinstance(members := _DECODER.decode(line), tuple):
        raise ValueError("it is not a JSON object")
    record: Record = {}
    cell_by_key: dict[str, str] = {}
    unread_names = []
    for name, value in _iter_fields(members):
        if (cell := _format_cell(name, value)) is None:
            unread_names.append(name)
        elif not cell:
            record.setdefault(name, "")
        elif cell_by_key.setdefault(get_header_key(name), cell) == cell:
            record[name] = cell
        else:
            raise ValueError(f"it has the field {name!r} twice, with different values")
    "".join([*record, *record.values()]).encode()  # rejects an escaped lone surrogate, which is not text
    return record, unread_names


def _iter_fields(members: tuple[tuple[str, Any], ...], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each name and value. A nested object's members get dotted names, such as `ion.adduct`."""
    for key, value in members:
        if isinstance(value, tuple):
            yield from _iter_fields(value, prefix if key in _METADATA_KEYS else f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _format_cell(name: str, value: Any) -> str | None:
    """Return `value` as text, or None for an array such as a peak list, which would dominate the memory."""
    if not isinstance(value, list):
        return "" if value is None or value != value else str(value).strip()  # null or NaN
    item_types = (str, int, float, type(None)) if parse_quantity_header(name) else (str, type(None))
    if not all(isinstance(item, item_types) for item in value):
        return None
    return ";".join(filter(None, (_format_cell(name, item) for item in value)))
