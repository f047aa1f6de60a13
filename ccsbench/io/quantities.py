"""Parsing of CCS, mobility and retention time, with the unit from a header, a cell or a unit column."""

import re
from enum import StrEnum
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import normalize_adduct_name
from ccsbench.io import column_aliases
from ccsbench.io.table import PLAIN_NUMBER_PATTERN, Table, normalize_header, remove_missing_markers


class Quantity(StrEnum):
    """A measured property of an ion."""

    CCS = "CCS"
    MOBILITY = "mobility"
    RETENTION_TIME = "retention time"


class Unit(NamedTuple):
    """A unit, and its conversion to Å², 1/K0 or minutes: `factor * value ** exponent`."""

    name: str
    pattern: str  # matches the output of `normalize_header`
    factor: float = 1
    exponent: int = 1


SQUARE_ANGSTROMS = Unit(
    "Å²", "(?:sq|square)?(?:a|ang|angstro?e?ms?)(?:2|sq|squared)?|ų|u"
)  # Ų is mis-decoded
INVERSE_K0 = Unit("1/K0", "(?:1k[0o]|ook0|inversek0)(?:vs(?:ec)?(?:per)?cm2)?|vs(?:ec)?(?:per)?cm2|vssc|tims")
DRIFT_TIME = Unit("drift time", "ms|msec|milliseconds?|drifttime(?:ms|msec)?|dtims|twims|bins?", nan)
MINUTES = Unit("minutes", "min|mins|minutes?|m")
SECONDS = Unit("seconds", "s|secs?|seconds?", 1 / 60)
UNITS = {
    Quantity.CCS: (SQUARE_ANGSTROMS, Unit("nm²", "nm2", 100)),
    Quantity.MOBILITY: (INVERSE_K0, Unit("K0", "k0|cm2vs|cm2v1s1", exponent=-1), DRIFT_TIME),
    Quantity.RETENTION_TIME: (MINUTES, SECONDS, Unit("hours", "h|hrs?|hours?", 60)),
}

_QUALIFIERS = f"(?:{column_aliases.QUANTITY_QUALIFIER_PATTERN})*"
_HEADER_PATTERNS = [
    (
        quantity,
        implied_unit,
        re.compile(
            f"{_QUALIFIERS}(?:{stem}){_QUALIFIERS}(?:(?:in)?(?P<gas>{column_aliases.GAS_PATTERN}))?"
            f"{_QUALIFIERS}(?:(?:in)?(?P<unit>{'|'.join(unit.pattern for unit in UNITS[quantity])}))?"
        ),
    )
    for quantity, implied_unit, stem in (
        (Quantity.CCS, None, column_aliases.CCS_PATTERN),
        (Quantity.MOBILITY, INVERSE_K0, column_aliases.INVERSE_K0_PATTERN),
        (Quantity.MOBILITY, None, column_aliases.MOBILITY_PATTERN),
        (Quantity.RETENTION_TIME, None, column_aliases.RETENTION_TIME_PATTERN),
    )
]
_MAX_HEADER_LENGTH = 120
_MAX_UNIT_LENGTH = 12
_HEADER_ADDUCT = re.compile(
    r"(?i)[\[(]\d?M(?:\s*[+−–-][^\[\]()]*)?[\])](?:\d?[+−–-]\d?)?"
    r"|(?<![a-z])\d?M(?:[+−–-](?:(?!ccs)[a-z0-9])+)+[+−–-]?"
)
_ADDUCT_IN_WORDS = re.compile(r"(?i)^m((?:plus|minus)\w+?)(?=ccs|$)")  # as in mPlusHCCS

_NUMBER = r"[+−-]?(?:[0-9]|[.,][0-9])[0-9.,]*(?:[ '\u00a0\u202f][0-9]{3}[0-9.,]*)?(?:[eE][+-]?[0-9]+)?"
_NUMBER_WITH_UNIT = re.compile(rf"({_NUMBER})(?:\s*(?:±|\+/?-)\s*[0-9.,]+)?\s*(.*)")
_DECIMAL = r"[0-9]+(?:[.,][0-9]+)?"
_CLOCK_TIME = re.compile(rf"(?:([0-9]{{1,3}}):)?([0-9]{{1,4}}):({_DECIMAL})(?:\s*min)?")
_RANGE = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*[-–]\s*([0-9]+(?:\.[0-9]+)?)(.*)")


class QuantityColumn(NamedTuple):
    """What a header states about its column."""

    header: str
    quantity: Quantity
    unit: Unit | None = None
    adduct: str = ""  # as the header spells it
    gas: str = ""
    unit_header: str | None = None  # the column that holds each row's unit


class ParsedCells(NamedTuple):
    """The values in a quantity's cells, before conversion."""

    numbers: pd.Series  # NaN for an empty or invalid cell, and for a placeholder such as 0 or -1
    units: list[Unit | None]  # None where nothing states the unit
    is_invalid: np.ndarray


@lru_cache(maxsize=4096)
def parse_quantity_header(header: str) -> QuantityColumn | None:
    """Return what `header` states, or None if it names no measured quantity.

    A header that is only an adduct, such as `[M+H]+`, names a CCS.
    """
    if len(header) > _MAX_HEADER_LENGTH:
        return None
    adduct, remainder = _split_adduct(header)
    key = normalize_header(remainder)
    if adduct and not key:  # without brackets, it may be a name such as m-xylene
        is_adduct = adduct.startswith("[") or normalize_adduct_name(adduct)
        return QuantityColumn(header, Quantity.CCS, None, adduct) if is_adduct else None
    for quantity, implied_unit, pattern in _HEADER_PATTERNS:
        if match := pattern.fullmatch(key):
            unit = find_unit(quantity, match["unit"] or "") or implied_unit
            return QuantityColumn(header, quantity, unit, adduct, match["gas"] or "")
    return None


def _split_adduct(header: str) -> tuple[str, str]:
    """Return the adduct in `header`, which may be empty, and the rest of the header."""
    header = _ADDUCT_IN_WORDS.sub(
        lambda match: "[M" + re.sub("(?i)minus", "-", re.sub("(?i)plus", "+", match[1])) + "]", header
    )
    match = _HEADER_ADDUCT.search(header)
    if not match or (match[0][1:-1].lower() == "m" and not normalize_adduct_name(match[0])):
        return "", header
    return "M".join(re.split("[Mm]", match[0], maxsplit=1)), header.replace(match[0], " ")


@lru_cache(maxsize=4096)
def get_header_key(header: str) -> str:
    """Return a key that is equal for spellings of one header, and differs between adducts."""
    adduct, remainder = _split_adduct(header[:_MAX_HEADER_LENGTH])
    if not adduct:
        return normalize_header(header)
    return f"{normalize_header(remainder)} {normalize_adduct_name(adduct) or adduct}"


def find_unit(quantity: Quantity, text: str) -> Unit | None:
    """Return the unit of `quantity` that `text` spells, or None."""
    key = normalize_header(text.strip("[]() "))
    return next((unit for unit in UNITS[quantity] if re.fullmatch(unit.pattern, key)), None)


def merge_unit_row(header: list[str], row: list[str]) -> list[str] | None:
    """Return `header` with the units that the next `row` gives its quantities, or None for a data row."""
    if any(re.fullmatch(_NUMBER, cell.strip()) or len(cell) > _MAX_UNIT_LENGTH for cell in row):
        return None
    merged_header, has_unit = list(header), False
    for index, (column, cell) in enumerate(zip(map(parse_quantity_header, header), row, strict=False)):
        if column and (unit := find_unit(column.quantity, cell)):
            has_unit = True
            if unit != column.unit:
                merged_header[index] += f" ({cell.strip('[]() ')})"
    return merged_header if has_unit else None


def parse_quantity_cells(table: Table, column: QuantityColumn, cells: pd.Series) -> ParsedCells:
    """Return the numbers and units in `cells`, which are some or all of `column`.

    A unit in the cell takes priority over the unit column, and that over the header.
    """
    cells = remove_missing_markers(cells)
    number_texts, unit_texts = cells, [""] * len(cells)
    if not cells.str.fullmatch(PLAIN_NUMBER_PATTERN).all():
        parts = [_split_cell(cell, column.quantity) for cell in cells.tolist()]
        number_texts = pd.Series([number for number, _ in parts], cells.index, str)
        unit_texts = [unit for _, unit in parts]
    if column.unit_header:
        row_units = table.get_cleaned_text_column(column.unit_header).loc[cells.index].tolist()
        unit_texts = [text or row_unit for text, row_unit in zip(unit_texts, row_units, strict=True)]
    unit_by_text = {
        text: find_unit(column.quantity, text) if text else column.unit for text in set(unit_texts)
    }
    numbers = table.parse_numeric_cells(number_texts, column.header, coerce=True).to_numpy()
    has_unknown_unit = np.array([bool(text) and not unit_by_text[text] for text in unit_texts], bool)
    is_invalid = (cells != "").to_numpy() & (np.isnan(numbers) | has_unknown_unit)
    is_value = np.isfinite(numbers) & (numbers > 0) & ~is_invalid
    return ParsedCells(
        pd.Series(np.where(is_value, numbers, nan), cells.index),
        [unit_by_text[text] for text in unit_texts],
        is_invalid,
    )


def _split_cell(cell: str, quantity: Quantity) -> tuple[str, str]:
    """Return the text of a cell's number and of its unit. The number is empty if the cell has none."""
    if quantity == Quantity.RETENTION_TIME:
        if match := _CLOCK_TIME.fullmatch(cell):
            seconds = 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
            return _format_number(seconds), SECONDS.name
        if match := _RANGE.fullmatch(cell):  # the first and last scan of a merged spectrum
            return _format_number((float(match[1]) + float(match[2])) / 2), match[3].strip()
    match = _NUMBER_WITH_UNIT.fullmatch(cell)
    return (match[1], match[2]) if match else ("", "")


def _format_number(value: float) -> str:
    return f"{value:.6f}"  # three decimals could be taken for a group of thousands


def convert_to_standard_unit(cells: ParsedCells, default_unit: Unit) -> pd.Series:
    """Return the values in Å², 1/K0 or minutes, with `default_unit` for those that have no stated unit."""
    factors = np.array([(unit or default_unit).factor for unit in cells.units], float)
    exponents = np.array([(unit or default_unit).exponent for unit in cells.units], float)
    values = factors * cells.numbers.to_numpy() ** exponents
    return pd.Series(np.where(factors == 1, values, values.round(6)), cells.numbers.index)
