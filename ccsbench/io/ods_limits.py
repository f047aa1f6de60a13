"""Limits on an OpenDocument workbook, whose repeat counts let a tiny file expand to gigabytes."""

from pathlib import Path
from typing import IO
from xml.parsers import expat

from ccsbench.errors import InputError

MAX_REPEATED_CHARACTERS = 5_000_000  # what repeat counts may add; each copy of a cell counts as at least one
_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")


def validate_ods_size(content: IO[bytes], path: Path, max_area: int) -> None:
    """Raise `InputError` if the sheets in `content` span over `max_area` cells, or repeat too much text."""
    counter = _SizeCounter(path, max_area)
    parser = expat.ParserCreate()
    parser.StartElementHandler = counter.start_element
    parser.EndElementHandler = counter.end_element
    parser.CharacterDataHandler = counter.add_text
    try:
        parser.ParseFile(content)
    except expat.ExpatError as error:
        raise InputError(f"{path} is not a readable workbook: {error}.") from None


class _SizeCounter:
    """The XML handlers that track the expanded size. Empty cells count only before a filled one."""

    def __init__(self, path: Path, max_area: int) -> None:
        self._path, self._max_area = path, max_area
        self._closed_area = self._repeated_characters = 0  # the reader loads every sheet at once
        self._width = self._height = self._row = self._column = self._cell_length = 0
        self._row_repeats = self._cell_repeats = 1
        self._is_filled = False

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._closed_area += self._width * self._height
            self._width = self._height = self._row = 0
        elif tag == "table:table-row":
            self._row_repeats = self._parse_count(attributes, "table:number-rows-repeated")
            self._row, self._column = self._row + self._row_repeats, 0
        elif tag in _CELL_TAGS:
            self._cell_repeats = self._parse_count(attributes, "table:number-columns-repeated")
            self._column += self._cell_repeats
            self._is_filled = any(name.startswith(("office:", "table:formula")) for name in attributes)
            self._cell_length = sum(
                len(attributes.get(name, "")) for name in ("office:string-value", "table:formula")
            )
        elif tag == "text:s":  # a run of spaces
            space_count = self._parse_count(attributes, "text:c")
            self._cell_length += space_count
            self._add_repeated_characters(space_count)

    def add_text(self, text: str) -> None:
        self._cell_length += len(text)

    def end_element(self, tag: str) -> None:
        if tag not in _CELL_TAGS or not self._is_filled:
            return
        self._width, self._height = max(self._width, self._column), self._row
        if self._closed_area + self._width * self._height > self._max_area:
            raise InputError(
                f"{self._path} has cells out to column {self._width:,} and row {self._height:,}, so it "
                f"spans over {self._max_area:,} cells. Delete any stray cell, or save the table as CSV."
            )
        self._add_repeated_characters(
            (self._row_repeats * self._cell_repeats - 1) * max(self._cell_length, 1)
        )

    def _add_repeated_characters(self, count: int) -> None:
        self._repeated_characters += count
        if self._repeated_characters > MAX_REPEATED_CHARACTERS:
            raise InputError(
                f"{self._path} repeats its cells to over {MAX_REPEATED_CHARACTERS:,} characters, by row "
                f"{self._row:,}. Delete the repeated cells, or save the table as CSV."
            )

    def _parse_count(self, attributes: dict[str, str], name: str) -> int:
        text = attributes.get(name, "1")
        if not (text.isdecimal() and len(text) < 20):
            raise InputError(f"{self._path} is not a readable workbook: {name} is {text[:20]!r}.")
        return max(int(text), 1)
