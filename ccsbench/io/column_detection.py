"""A table of structures, and the requests and measurements that its rows describe."""

from dataclasses import dataclass

import pandas as pd

from ccsbench.chem.lipids.parser import has_known_lipid_class, is_lipid_name
from ccsbench.errors import InputError, format_truncated_list
from ccsbench.io import Table, column_aliases
from ccsbench.io.ion_columns import ION_FIELD_ALIASES
from ccsbench.io.ion_reader import IonReader
from ccsbench.io.quantities import Quantity
from ccsbench.io.table import MOLBLOCK_COLUMN


@dataclass(frozen=True)
class StructureTable(Table):
    """One chunk of a table of structures. All chunks use the columns that were detected in the first."""

    structure_column: str | None  # set only if the user specified it
    ion_reader: IonReader

    @property
    def adduct_column(self) -> str | None:
        """The first column of adducts, or None."""
        return next(iter(self.ion_reader.columns.headers_by_field["adduct"]), None)

    def get_structures(self) -> pd.Series:
        """Return `structure_column`, or else each row's molblock, SMILES, InChI or lipid name, in order."""
        if self.structure_column:
            return self.frame[self.require_column(self.structure_column)]
        structures, names = self.merge_text_columns(_find_structure_columns(self)), merge_names(self)
        is_missing = structures == ""
        lipid_rows = [row for row, name in names[is_missing].items() if is_lipid_name(name)]
        return structures.mask(structures.index.isin(lipid_rows), names)

    def build_requests(self, include_adducts: bool = True) -> pd.DataFrame:
        """Return the columns `structure`, `inchikey`, `cas`, `name` and `formula`.

        With `include_adducts`, a table that has an adduct column also gives the columns of
        `IonReader.read_ions`. Any other gives `polarity`: its charge may be that of the drawn structure.
        """
        ion_fields = ["adduct", "charge", "polarity", "mz"] if self.adduct_column else ["polarity"]
        ion_fields = ion_fields if include_adducts else []
        ignored_fields = [*(name for name in ION_FIELD_ALIASES if name not in ion_fields), *Quantity]
        self.ion_reader.log_columns(self, self._get_compound_headers(), ignored_fields)
        requests = self._build_compounds()
        if any(self.ion_reader.columns.headers_by_field[name] for name in ion_fields):
            return requests.join(self.ion_reader.read_ions(self, ion_fields))
        return requests

    def build_measurements(self) -> pd.DataFrame:
        """Return the compounds' columns joined to those of `IonReader.read_measurements`."""
        self.log_measurement_columns()
        measurements = self.ion_reader.read_measurements(self)
        return pd.concat([self._build_compounds().loc[measurements.index], measurements], axis=1)

    def log_measurement_columns(self) -> None:
        """Log the columns that `build_measurements` reads. Only a table's first such message is logged."""
        self.ion_reader.log_columns(self, self._get_compound_headers())

    def _build_compounds(self) -> pd.DataFrame:
        structures, names = self.get_structures(), merge_names(self)
        lipid_rows = [row for row, text in structures[names == ""].items() if has_known_lipid_class(text)]
        return pd.DataFrame(
            {
                "structure": structures,
                "inchikey": self.merge_text_columns(self.find_columns(*column_aliases.INCHIKEY)),
                "cas": self.merge_text_columns(self.find_columns(*column_aliases.CAS)),
                "name": names.mask(names.index.isin(lipid_rows), structures),
                "formula": self.merge_text_columns(self.find_columns(*column_aliases.FORMULA)),
            }
        )

    def _get_compound_headers(self) -> dict[str, list[str]]:
        return {
            "structure": [self.structure_column] if self.structure_column else _find_structure_columns(self),
            "name": self.find_columns(*column_aliases.NAME_OR_TITLE),
        }


def merge_names(table: Table) -> pd.Series:
    """Return each row's first non-empty name. A compound may be called `NA`, so markers are kept."""
    columns = table.find_columns(*column_aliases.NAME_OR_TITLE)
    names = table.frame[columns[0]] if columns else table.get_text_column()
    for column in columns[1:]:
        names = names.mask(names == "", table.frame[column])
    return names


def require_structure_column(table: Table) -> None:
    """Raise `InputError` unless the table has molblocks, SMILES, InChIs or lipid names."""
    has_lipids = table.find_column(*column_aliases.NAME_OR_TITLE) and any(
        map(has_known_lipid_class, table.get_text_column(*column_aliases.NAME_OR_TITLE))
    )
    if not (_find_structure_columns(table) or has_lipids):
        raise InputError(
            f"{table.name} has no column of SMILES, InChIs or lipid names. Rename the column to 'smiles' "
            "or, to predict, pass `column=NAME`. "
            f"Its columns are: {format_truncated_list(table.frame.columns, 12)}."
        )


def _find_structure_columns(table: Table) -> list[str]:
    molblock_columns = [MOLBLOCK_COLUMN] if MOLBLOCK_COLUMN in table.frame else []
    return molblock_columns + table.find_columns(*column_aliases.STRUCTURE)
