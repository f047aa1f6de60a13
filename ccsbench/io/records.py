"""Conversion of records with named fields, as spectral libraries and SDF files have, to tables."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from ccsbench.errors import InputError
from ccsbench.io.delimited import MAX_CELL_LENGTH, iter_text_lines
from ccsbench.io.quantities import get_header_key
from ccsbench.io.table import MOLBLOCK_COLUMN, Table

MAX_FIELDS = 1_000
Record = dict[str, str]
NumberedRecords = Iterator[tuple[int, Record]]

_SDF_FIELD = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n((?:.*\S.*\n)*)", re.M)


def iter_record_chunks(
    read_records: Callable[[], NumberedRecords], path: Path, chunk_size: int
) -> Iterator[Table]:
    """Yield the records as tables of up to `chunk_size` rows. A field name keeps its first spelling.

    `read_records` is called twice: records can differ in their fields, and all chunks need the same columns.
    """
    column_by_key: dict[str, str] = {}
    for _, record in read_records():
        for name in record:
            column_by_key.setdefault(get_header_key(name), name)
        if len(column_by_key) > MAX_FIELDS:
            raise InputError(f"{path} has over {MAX_FIELDS:,} different data fields.")
    if not column_by_key:
        raise InputError(f"{path} is empty.")
    records = read_records()
    while chunk := dict(islice(records, chunk_size)):
        rows = [
            {get_header_key(name): value for name, value in reversed(record.items()) if value}
            for record in chunk.values()
        ]
        cells = [[row.get(key, "") for key in column_by_key] for row in rows]
        yield Table(pd.DataFrame(cells, list(chunk), list(column_by_key.values()), dtype=str), str(path))


def iter_sdf_records(path: Path) -> NumberedRecords:
    """Yield each record's number, with its molblock, title and data fields."""
    lines: list[str] = []
    record_number, length = 1, 0
    for line in iter_text_lines(path):
        if line.startswith("$$$$"):
            yield record_number, _parse_sdf_record(lines)
            record_number, lines, length = record_number + 1, [], 0
            continue
        lines.append(line.rstrip("\r\n"))
        length += len(line)
        if length > MAX_CELL_LENGTH:
            raise InputError(f"{path}, record {record_number}: it has over {MAX_CELL_LENGTH:,} characters.")
    if "".join(lines).strip():
        yield record_number, _parse_sdf_record(lines)


def _parse_sdf_record(lines: list[str]) -> Record:
    molblock, terminator, data = "\n".join([*lines, ""]).partition("\nM  END")
    fields = {name: " ".join(value.split()) for name, value in _SDF_FIELD.findall(data)}
    return {MOLBLOCK_COLUMN: molblock + terminator, "title": lines[0].strip() if lines else "", **fields}
