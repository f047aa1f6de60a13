"""Reading of delimited text files, with detection of the encoding, the separator and the header row."""

import codecs
import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import cast

from ccsbench.errors import InputError
from ccsbench.io.table import normalize_header
from ccsbench.utils.files import open_input

MAX_CELL_LENGTH = 1_000_000
MAX_LINE_LENGTH = 10_000_000
MAX_UNPACKED_BYTES = 500_000_000
HEADER_SEARCH_ROWS = 60
SEPARATORS = (",", "\t", ";", "|", " ")
FORMULA_PREFIX_PATTERN = "[=+@\t\r-]"  # a spreadsheet evaluates a cell that starts with one of these
_FORMULA_ESCAPE = re.compile(f"^'(?={FORMULA_PREFIX_PATTERN})")
_CODE_FENCE = re.compile(r"(`{3,}|~{3,})[\w ]*")  # around a table that was copied from Markdown
_MARKDOWN_HEADER_RULE = re.compile(r"(?=.*---)[-: ]+")
_BLOCK_LENGTH = 500_000

Row = list[str]


def find_header(rows: Sequence[Row], expected_keys: frozenset[str]) -> tuple[int, int]:
    """Return the header row's index, and the number of `expected_keys` that it contains."""
    match_counts = [len(expected_keys & {normalize_header(cell[:100]) for cell in row[:200]}) for row in rows]
    if any(match_counts):
        return match_counts.index(max(match_counts)), max(match_counts)
    cell_counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # A title row has far fewer non-empty cells than the data rows.
    modal_counts = Counter(count for count in cell_counts if count).most_common(1)
    return next(
        (index for index, count in enumerate(cell_counts) if modal_counts and 2 * count > modal_counts[0][0]),
        0,
    ), 0


def iter_content_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number and the stripped text of each line that is neither empty nor a code fence."""
    lines = enumerate(map(str.strip, iter_text_lines(path)), 1)
    return ((line_number, line) for line_number, line in lines if line and not _CODE_FENCE.fullmatch(line))


def iter_text_lines(path: Path) -> Iterator[str]:
    """Yield the decoded lines of a text file, which may be gzipped or the only member of a zip archive."""
    try:
        yield from _iter_decoded_lines(path)
    except (UnicodeError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None


def _iter_decoded_lines(path: Path) -> Iterator[str]:
    from ftfy import guess_bytes

    with _open_bytes(path) as stream:
        # ftfy decodes blocks of whole lines, so that any file streams. UTF-16 cannot be split bytewise.
        is_utf_16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        reader = io.TextIOWrapper(stream, "utf-16" if is_utf_16 else "latin-1", newline="")
        while block := reader.read(_BLOCK_LENGTH) + (last_line := reader.readline(MAX_LINE_LENGTH)):
            if len(last_line) == MAX_LINE_LENGTH:
                raise InputError(f"{path} has a line of over {MAX_LINE_LENGTH:,} characters.")
            if "\0" in block:
                raise InputError(f"{path} is not a text table. Save it as CSV UTF-8, xlsx or parquet.")
            text = block if is_utf_16 else guess_bytes(block.encode("latin-1"))[0]
            yield from io.StringIO(text.removeprefix("\ufeff"), newline="")


def iter_delimited_rows(path: Path, expected_keys: frozenset[str]) -> Iterator[Row]:
    """Yield each row's cells, split at the detected separator."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    row_number = 0
    try:
        lines = iter_text_lines(path)
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        separator = max(SEPARATORS, key=lambda candidate: _score_separator(head, candidate, expected_keys))
        for row in _parse_rows(chain(head, lines), separator, strict=True):
            row_number += 1
            yield row
    except csv.Error as error:
        raise InputError(f"{path}, row {row_number + 1}: {error}. Check its quotation marks.") from None


def _parse_rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[Row]:
    """Yield cells without the apostrophes that escape formulas. Markdown's markup gives an empty row."""
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
        text = "".join(row)
        if _CODE_FENCE.fullmatch(text) or (separator == "|" and _MARKDOWN_HEADER_RULE.fullmatch(text)):
            yield []
        else:
            yield [_FORMULA_ESCAPE.sub("", cell) for cell in row] if "'" in text else row


def _score_separator(head: list[str], separator: str, expected_keys: frozenset[str]) -> tuple[int, int]:
    rows = list(_parse_rows(head, separator, strict=False))
    header_index, match_count = find_header(rows, expected_keys)
    if separator == " ":  # spaces also separate words, so require equal row widths and two known headers
        has_equal_widths = len({len(row) for row in rows[header_index:] if row}) == 1
        return (match_count if has_equal_widths and match_count > 1 else 0), 0
    return match_count, len(rows[header_index]) if rows else 0


@contextmanager
def _open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    if path.suffix.lower() != ".zip":
        with gzip.open(path) if path.suffix.lower() == ".gz" else open_input(path) as stream:
            yield cast(io.BufferedReader, stream)
        return
    with open_archive(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX") and name[-1] != "/"]
        if len(members) != 1:
            raise InputError(f"{path} contains {len(members)} files, expected 1; extract the table first.")
        with archive.open(members[0]) as member:
            yield cast(io.BufferedReader, member)


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip archive, or raise `InputError` if its uncompressed size exceeds `MAX_UNPACKED_BYTES`."""
    archive = zipfile.ZipFile(path)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        archive.close()
        raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; save it as CSV.")
    return archive
