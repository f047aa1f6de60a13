"""The output columns of a prediction, and how they are joined to the input columns."""

from typing import NamedTuple

import pandas as pd

from ccsbench.inference.calibration import CCS_COLUMNS
from ccsbench.io import normalize_header
from ccsbench.io.column_detection import StructureTable
from ccsbench.io.table import MOLBLOCK_COLUMN

PREDICTION_COLUMNS = [*CCS_COLUMNS, "status"]
MEASURED_COLUMNS = ["ccs_measured", "measured_sources", "measured_citations"]
NEIGHBOUR_COLUMNS = [f"neighbour_{name}" for name in ("name", "smiles", "similarity", "adduct", "ccs")]
_OPTIONAL_COLUMNS = ["similarity", "inverse_k0", *MEASURED_COLUMNS, *NEIGHBOUR_COLUMNS]


class PredictionChunk(NamedTuple):
    """A chunk of the input with its predicted ions."""

    table: StructureTable
    ions: pd.DataFrame  # indexed by the table's row numbers
    include_adduct: bool  # whether the output adds an `adduct` column

    def to_frame(self) -> pd.DataFrame:
        """Return one output row per ion."""
        return join_output_columns(self.table.frame.loc[self.ions.index], self.ions, self.include_adduct)


def join_output_columns(input_rows: pd.DataFrame, ions: pd.DataFrame, include_adduct: bool) -> pd.DataFrame:
    """Return `input_rows`, which has one row per ion, followed by the output columns of `ions`.

    `PREDICTION_COLUMNS` and an added `adduct` are reserved names: an input column that collides with one
    gains the prefix `input_`. In any other collision, the output column gains the suffix `_ccsbench`.
    """
    adduct_columns = ["adduct"] if include_adduct else []
    reserved_columns = [*adduct_columns, *PREDICTION_COLUMNS]
    output_columns = [*adduct_columns, "mz", *PREDICTION_COLUMNS, "note", "smiles_used", "adduct_used"]
    output_columns += [column for column in _OPTIONAL_COLUMNS if column in ions]
    input_rows = input_rows.drop(columns=MOLBLOCK_COLUMN, errors="ignore")
    input_headers = {normalize_header(str(column)) for column in input_rows.columns}
    reserved_headers = set(map(normalize_header, reserved_columns))

    def make_unique(name: str, template: str) -> str:
        while normalize_header(name) in input_headers:
            name = template.format(name)
        return name

    def rename_input_column(name: str) -> str:
        return make_unique(name, "input_{}") if normalize_header(str(name)) in reserved_headers else name

    def rename_output_column(name: str) -> str:
        return name if name in reserved_columns else make_unique(name, "{}_ccsbench")

    input_rows = input_rows.rename(columns=rename_input_column)
    output_rows = ions[output_columns].rename(columns=rename_output_column)
    return pd.concat([input_rows.reset_index(drop=True), output_rows.reset_index(drop=True)], axis=1)
