"""Raw rows: measured values as their sources state them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ccsbench.io import Table

DRIFT_TUBE, TRAVELLING_WAVE, TRAPPED_ION = "DTIMS", "TWIMS", "TIMS"
_PLATFORM_ALIASES = {
    "DT": DRIFT_TUBE,
    "DRIFT TUBE": DRIFT_TUBE,
    "TW": TRAVELLING_WAVE,
    "TWIM": TRAVELLING_WAVE,
}


class Measurement(NamedTuple):
    """One study's value for an ion."""

    study: str
    platform: str
    ccs: float


@dataclass(slots=True)
class RawRow:
    """One measured value before curation. Fields that `PROVENANCE_SCHEMA` lists are stored by name."""

    source: str
    file: str
    row: int
    ccs: float
    adduct: str
    structure: str = ""  # SMILES or InChI
    name: str = ""
    inchikey: str = ""
    cas: str = ""
    formula: str = ""
    mz: float = math.nan
    rt: float = math.nan  # minutes
    charge: str = ""  # with or without its sign
    polarity: str = ""
    platform: str = ""  # several are joined by ";", like studies
    study: str = ""
    measurements: tuple[Measurement, ...] = ()  # those behind an averaged value
    stated_class: str = ""
    inferred: bool = False  # the structure is one representative of the name
    derived: bool = False  # from a table that republishes other sources
    may_be_dimer: bool = False  # METLIN labels dimers with their monomer's adduct
    rejection_reason: str = ""  # set where the source says that this is not a measurement of the ion
    note: str = ""


def create_raw_rows(table: Table, source: str, **fields: Any) -> list[RawRow]:
    """Return a `RawRow` for each row of `table`. Each of `fields` is a column, a list or a scalar."""
    frame = pd.DataFrame(fields, index=table.frame.index)
    file = Path(table.name).name
    values = zip(frame.index.tolist(), *(frame[field].tolist() for field in fields), strict=True)
    return [
        RawRow(source, file, row_number, **dict(zip(fields, row_values, strict=True)))
        for row_number, *row_values in values
    ]


def normalize_platform(text: str) -> str:
    """Return the standard abbreviation of a platform, or else `text` in upper case."""
    return _PLATFORM_ALIASES.get(text.upper(), text.upper())


def join_unique_values(values: Iterable[str]) -> str:
    """Return the distinct items of several ";"-delimited values, sorted and joined by ";"."""
    return ";".join(sorted({part for value in values for part in value.split(";") if part}))
