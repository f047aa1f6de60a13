"""The CAS numbers and accessions in the sources' raw files, which editions do not store."""

import json
import re
from pathlib import Path

from ccsbench.chem.identifiers import find_cas_numbers, is_cas_number
from ccsbench.data.sources.catalogue import RawFile, find_local_raw_file, list_identifier_columns
from ccsbench.io import read_table
from ccsbench.utils.cache import open_cache

# AllCCS, CCSbase, HMDB, LIPID MAPS and KEGG.
_ACCESSION_PATTERN = re.compile(r"(?i)AllCCS[0-9]+|CCSBASE_\w+|HMDB[0-9]+|LM[A-Z]{2}[0-9]\w+|C[0-9]{5}")
_HMDB_PADDING_PATTERN = re.compile("(?<=^HMDB)0+")  # accessions had five digits, and now have seven


def is_source_identifier(text: str) -> bool:
    """Check whether `text` has the form of a CAS number, or of an accession that a source gives."""
    return is_cas_number(text) or bool(_ACCESSION_PATTERN.fullmatch(text))


def normalize_identifier(text: str) -> str:
    """Return the key under which `load_identifier_rows` lists an identifier."""
    return _HMDB_PADDING_PATTERN.sub("", text.upper())


def load_identifier_rows(filenames: set[str]) -> dict[str, list[tuple[str, int]]]:
    """Return the file name and row number of each identifier in those raw files that are on this machine."""
    rows: dict[str, list[tuple[str, int]]] = {}
    for raw_file, columns in list_identifier_columns():
        if raw_file.file in filenames:
            for identifier, row_number in _load_file_identifiers(raw_file, columns):
                rows.setdefault(identifier, []).append((raw_file.file, row_number))
    return rows


def _load_file_identifiers(raw_file: RawFile, columns: list[str]) -> list[tuple[str, int]]:
    key = f"{raw_file.sha256} {columns}"
    with open_cache("names", "source_identifiers") as cache:
        if stored := cache.read([key]).get(key):
            return json.loads(stored)
        if (path := find_local_raw_file(raw_file)) is None:
            return []
        identifiers = _read_identifiers(path, columns)
        cache.write({key: json.dumps(identifiers).encode()})
    return identifiers


def _read_identifiers(path: Path, columns: list[str]) -> list[tuple[str, int]]:
    frame = read_table(path, columns, column_filter=columns.__contains__).frame
    return [
        (normalize_identifier(identifier), row_number)
        for column in columns
        for row_number, cell in zip(frame.index.tolist(), frame[column].tolist(), strict=True)
        for identifier in (*find_cas_numbers(cell), *_ACCESSION_PATTERN.findall(cell))
    ]
