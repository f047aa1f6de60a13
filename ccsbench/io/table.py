"""A table of text cells with its source name and row numbers, for error messages."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ccsbench.errors import InputError, format_truncated_list

DATAFRAME_NAME = "the DataFrame"
MOLBLOCK_COLUMN = "<molblock>"  # holds an SDF record's molblock; never written to output
PLAIN_NUMBER_PATTERN = r"(-?[0-9]+\.?[0-9]*)?"  # or an empty cell
MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nd", "n.d.", "-", "–", "—")
# The bytes of "Å²" in Windows-1252 are also those of "Ų" in UTF-8.
_AREA_UNIT = re.compile(r"(?i)[(\[/]\s*((å|a|ang|[aå]ngstr[oö]ms?)\s*\^?[²2]|Ų)\s*[)\]]?$")
_NUMBER = r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
_DECIMAL_COMMA = "[+-]?[0-9]*,[0-9]+(e[+-]?[0-9]+)?"
_AMBIGUOUS_COMMA = "[1-9],[0-9]{3}"


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return a comparison key: `header` without case, spacing, punctuation, accents or an Å² unit."""
    without_unit = _AREA_UNIT.sub("", unicodedata.normalize("NFC", header).strip())
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", without_unit).casefold())


def remove_missing_markers(cells: pd.Series) -> pd.Series:
    """Return `cells` with missing-value markers such as `N/A` emptied."""
    markers = [cell for cell in cells.unique().tolist() if cell and cell.lower() in MISSING_VALUES]
    return cells.mask(cells.isin(markers), "") if markers else cells


@dataclass(frozen=True)
class Table:
    """A table, or one chunk of it, whose columns are looked up by header aliases."""

    frame: pd.DataFrame  # stripped text, indexed by the row number that a spreadsheet shows
    name: str

    def find_column(self, *aliases: str) -> str | None:
        """Return the column that matches the earliest of `aliases`, or None.

        Raises:
            InputError: Several columns match that alias, and their contents differ.
        """
        keys = {column: normalize_header(column) for column in self.frame.columns}
        for alias in aliases:
            matches = [column for column, key in keys.items() if key == normalize_header(alias)]
            # "CCS [M+H]+" and "CCS [M-H]-" differ only in punctuation.
            matches = [column for column in matches if column.rstrip().lower() == alias.lower()] or matches
            if any(not self.frame[other].equals(self.frame[matches[0]]) for other in matches[1:]):
                raise InputError(
                    f"{self.name} has different columns with the header {alias!r}; rename all but one."
                )
            if matches:
                return matches[0]
        return None

    def find_columns(self, *aliases: str) -> list[str]:
        """Return the column that matches each of `aliases`, in their order, where there is one."""
        keys = set(map(normalize_header, self.frame.columns))
        columns = (self.find_column(alias) for alias in aliases if normalize_header(alias) in keys)
        return list(dict.fromkeys(filter(None, columns)))

    def merge_text_columns(self, columns: Sequence[str]) -> pd.Series:
        """Return each row's first cell in `columns` that is not a missing-value marker, or an empty one."""
        merged = self.get_cleaned_text_column(columns[0] if columns else None)
        for column in columns[1:]:
            merged = merged.mask(merged == "", self.get_cleaned_text_column(column))
        return merged

    def require_column(self, *aliases: str) -> str:
        """Return the result of `find_column`, or raise `InputError` if no column matches."""
        column = self.find_column(*aliases)
        if column is None:
            column_list = format_truncated_list(self.frame.columns, 12)
            raise InputError(f"{self.name} has no {aliases[0]!r} column. Its columns are: {column_list}.")
        return column

    def get_text_column(self, *aliases: str) -> pd.Series:
        """Return the column that matches `aliases`, or empty strings if there is none."""
        column = self.find_column(*aliases)
        return pd.Series("", index=self.frame.index, dtype=str) if column is None else self.frame[column]

    def get_cleaned_text_column(self, column: str | None) -> pd.Series:
        """Return `column` with missing-value markers such as `N/A` emptied; empty strings for None."""
        return self.get_text_column() if column is None else remove_missing_markers(self.frame[column])

    def parse_optional_numeric_column(self, *aliases: str) -> pd.Series:
        """Return the column that matches `aliases` as floats, or NaN if there is none."""
        column = self.find_column(*aliases)
        return (
            pd.Series(np.nan, index=self.frame.index) if column is None else self.parse_numeric_column(column)
        )

    def create_row_error(self, row: object, message: str) -> InputError:
        """Return an error whose message starts with the table's name and the row number."""
        return InputError(f"{self.name}, row {row}: {message}")

    def parse_numeric_column(self, column: str, *, coerce: bool = False) -> pd.Series:
        """Return `column` as floats. Decimal points and decimal commas are both accepted.

        A missing value becomes NaN. Other non-numeric text raises `InputError`, or becomes NaN with `coerce`.
        """
        return self.parse_numeric_cells(self.frame[column], column, coerce=coerce)

    def parse_numeric_cells(self, cells: pd.Series, column: str, *, coerce: bool = False) -> pd.Series:
        """Return `cells`, which come from `column`, as `parse_numeric_column` would."""
        if cells.str.fullmatch(PLAIN_NUMBER_PATTERN).all():  # the usual case, and several times faster
            return pd.Series([float(cell or "nan") for cell in cells.tolist()], cells.index, float)
        text = cells.str.lower().str.replace("−", "-")
        text = text.str.replace("([0-9])[ '\u00a0\u202f]([0-9]{3})", r"\1\2", regex=True)
        if text.str.contains(",", regex=False).any():
            text = self._normalize_decimal_marks(text, column)
        is_number = text.str.fullmatch(_NUMBER).astype(bool)
        is_invalid = ~is_number & ~text.isin(MISSING_VALUES)
        if is_invalid.any() and not coerce:
            row, cell = next(iter(cells[is_invalid].items()))
            raise self.create_row_error(row, f"{cell[:40]!r} in column {column!r} is not a number.")
        return pd.Series(text.where(is_number, "nan").to_numpy(object).astype(np.float64), index=cells.index)

    def _normalize_decimal_marks(self, text: pd.Series, column: str) -> pd.Series:
        # Masses and cross sections stay below 10,000, so only "1,234" and "1.234" are ambiguous.
        text = text.str.replace(r"^([0-9]{1,3}),([0-9]{3}\.[0-9]+)$", r"\1\2", regex=True)
        text = text.str.replace(r"^([0-9]{1,3})\.([0-9]{3},[0-9]+)$", r"\1\2", regex=True)
        has_comma = text.str.fullmatch(_DECIMAL_COMMA).astype(bool)
        has_ambiguous_comma = text.str.fullmatch(_AMBIGUOUS_COMMA).astype(bool)
        commas_are_decimal = (has_comma & ~has_ambiguous_comma).any() or (
            has_ambiguous_comma.any() and self._has_decimal_commas()
        )
        is_ambiguous = (
            text.str.fullmatch(r"[1-9]\.[0-9]{3}").astype(bool) if commas_are_decimal else has_ambiguous_comma
        )
        if is_ambiguous.any():
            row, cell = next(iter(text[is_ambiguous].items()))
            raise self.create_row_error(
                row,
                f"{cell!r} in column {column!r} could have a decimal mark or a thousands separator. "
                "Save the numbers with decimal points and no thousands separators.",
            )
        return text.mask(has_comma, text.str.replace(",", "."))

    def _has_decimal_commas(self) -> bool:
        """Check whether some cell of the table has an unambiguous decimal comma, and none a decimal point."""
        cells = pd.concat([column_cells for _, column_cells in self.frame.items()], ignore_index=True)
        has_comma = cells.str.fullmatch(_DECIMAL_COMMA) & ~cells.str.fullmatch(_AMBIGUOUS_COMMA)
        return bool(has_comma.any() and not cells.str.fullmatch(r"[+-]?[0-9]*\.[0-9]+").any())
