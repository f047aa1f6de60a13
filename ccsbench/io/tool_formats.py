"""The column names of published CCS predictors, for reading their output and writing their input."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from ccsbench.errors import InvalidArgumentError


@dataclass(frozen=True)
class ToolFormat:
    """The headers of one tool's input or output table."""

    smiles: str
    adduct: str
    label: str
    prediction: str | None = None
    row_number: str | None = None

    def format_records(self, records: pd.DataFrame) -> pd.DataFrame:
        """Return the SMILES, adduct and CCS of `records` under this format's headers."""
        headers = {"smiles": self.smiles, "adduct": self.adduct, "ccs": self.label}
        table = records[list(headers)].rename(columns=headers).reset_index(drop=True)
        return table.reset_index(names=self.row_number) if self.row_number else table


INPUT_FORMATS = {
    "graphccs": ToolFormat("SMILES", "Adduct", "Label"),
    "sigmaccs": ToolFormat("SMILES", "Adduct", "True CCS"),
    "grace": ToolFormat("smiles", "adducts", "label", row_number="index"),
}
OUTPUT_FORMATS = {
    "graphccs": ToolFormat("SMILES", "Adduct", "Label", "predict", row_number="index"),
    "sigmaccs": ToolFormat("SMILES", "Adduct", "Ture CCS", "Predicted CCS"),  # the misspelling is SigmaCCS's
    "grace": ToolFormat("SMILES", "Adduct", "True CCS", "Predicted CCS"),
}


def get_output_format(tool: str) -> ToolFormat:
    """Return the output format of `tool`, or raise `InvalidArgumentError` if it is unknown."""
    if tool not in OUTPUT_FORMATS:
        raise InvalidArgumentError.from_value("layout", tool, f"one of {', '.join(OUTPUT_FORMATS)}")
    return OUTPUT_FORMATS[tool]


def format_tool_predictions(records: pd.DataFrame, predictions: ArrayLike, tool: str) -> pd.DataFrame:
    """Return `records` and their predictions as a table in the output format of `tool`."""
    tool_format = get_output_format(tool)
    table = tool_format.format_records(records)
    table[tool_format.prediction] = pd.Series(predictions).to_numpy(float)
    return table
