"""Classify the columns of a prediction table as predictions, labels or metadata."""

import re
from collections.abc import Sequence

from ccsbench.errors import PredictionError, format_truncated_list
from ccsbench.io import Table, column_aliases, normalize_header

EXPECTED_HEADERS = (
    *column_aliases.ION_ID,
    *column_aliases.STRUCTURE,
    *column_aliases.INCHIKEY,
    *column_aliases.ADDUCT,
    *column_aliases.PREDICTION,
    *column_aliases.LABEL,
)

# These patterns match the output of `normalize_header`.
_LABEL_PATTERN = re.compile(
    r"true|ture(?=ccs)|truth|meas|experiment|^exp(tl?)?(ccs|$)|ccsexp|observ|obs(ccs|$)|actual|label|target"
    r"|reference|^refccs|ccsref|(dt|tw|tims)(ims)?ccs|ccs(dt|tw|tims|n2)"
)
_METADATA_PATTERN = re.compile(
    r"|unnamed\d*|x\d?|index|idx|row(number)?|no|n|seed|fold|.*(pubchem|cas|record|row|ion|compound)(id|no)|c?id"
    r"|.*mz|.*mass|.*weight|mw|rt|retentiontime|charge|z|nvalues|spread|similarity"
    r"|.*(low|lower|high|upper|std|sd|stdev|error|err|residual|delta|diff|uncertainty|variance)(ccs|pct)?"
)
_SEED_PATTERN = re.compile(r"(.*)seed(\d+)|((?:ccs)?pred(?:icted|iction|ict)?(?:ccs)?)(\d+)")
_MIN_NUMERIC_FRACTION = 0.5


def resolve_column(table: Table, name: str) -> str:
    """Return the column that is called `name` exactly, or else after normalising the headers."""
    return name if name in table.frame.columns else table.require_column(name)


def is_label_column(column: str) -> bool:
    """Return whether the header denotes measured values."""
    key = normalize_header(column)
    return key in map(normalize_header, column_aliases.LABEL) or (
        "pred" not in key and bool(_LABEL_PATTERN.search(key))
    )


def is_prediction_column(column: str) -> bool:
    """Return whether the header explicitly denotes predictions or a seed."""
    return "pred" in normalize_header(column) or parse_seed_number(column) is not None


def find_label_column(table: Table, label_column: str | None, prediction_columns: Sequence[str]) -> str:
    """Return the column of measured CCS: `label_column` if it is set, or else the only one detected."""
    if label_column is not None:
        candidates = [resolve_column(table, label_column)]
    else:
        candidates = [column for column in _find_numeric_columns(table) if is_label_column(column)]
    candidates = [column for column in candidates if column not in prediction_columns]
    if len(candidates) != 1:
        problem = (
            f"several label columns ({format_truncated_list(candidates)})"
            if candidates
            else "no label column"
        )
        raise PredictionError(
            f"{table.name} has {problem}. Select the measured CCS with `label_column=NAME`."
        )
    return candidates[0]


def find_prediction_columns(
    table: Table, label_column: str | None = None, allow_any_name: bool = False
) -> list[str]:
    """Return every column that could hold predictions, in table order.

    Args:
        table: The prediction table.
        label_column: A column to exclude.
        allow_any_name: Accept a sole numeric column whatever its header. Chemprop names its predictions
            after the labels.

    Raises:
        PredictionError: If there is no such column.
    """
    prediction_keys = {normalize_header(header) for header in column_aliases.PREDICTION}
    eligible = [
        column
        for column in table.frame.columns
        if not label_column or normalize_header(column) != normalize_header(label_column)
    ]
    declared = [column for column in eligible if normalize_header(column) in prediction_keys]
    numeric = _find_numeric_columns(table)
    inferred = [
        column
        for column in numeric
        if column in eligible and column not in declared and not is_label_column(column)
    ]
    if declared or any(map(is_prediction_column, inferred)):  # then other numeric columns are metadata
        inferred = [
            column for column in inferred if is_prediction_column(column) or "ccs" in normalize_header(column)
        ]
    if declared or inferred:
        return [column for column in eligible if column in declared + inferred]
    if allow_any_name and len(numeric) == 1:
        return numeric
    if labels := [column for column in table.frame.columns if is_label_column(column)]:
        hint = f"{labels[0]!r} names the measured values. Write the model's output to a column ccs_pred."
    else:
        headers = format_truncated_list(table.frame.columns, 12)
        hint = f"Its columns are: {headers}. Select one with `column=NAME`."
    raise PredictionError(f"{table.name} has no column of predictions, such as ccs_pred. {hint}")


def parse_seed_number(name: str) -> int | None:
    """Return the seed in a column or directory name such as `seed_1` or `ccs_pred_1`, or None."""
    match = _SEED_PATTERN.fullmatch(normalize_header(name))
    return int(match[2] or match[4]) if match else None


def group_columns_by_model(columns: Sequence[str]) -> dict[str, list[str]]:
    """Return the columns by model name. Seed columns, such as `seed_0` and `seed_1`, form one model."""
    columns_by_model: dict[str, list[str]] = {}
    for column in columns:
        model_name = column if parse_seed_number(column) is None else re.sub(r"\d+\W*$", "*", column)
        columns_by_model.setdefault(model_name, []).append(column)
    return columns_by_model


def _find_numeric_columns(table: Table) -> list[str]:
    """Return the columns that hold mostly numbers, except metadata such as m/z."""
    numeric_columns = []
    for column, column_values in table.frame.items():
        if not _METADATA_PATTERN.fullmatch(normalize_header(column)):
            number_count = column_values.str.fullmatch(r"[+-]?[0-9][0-9.,]*([eE][+-]?[0-9]+)?").sum()
            if number_count > _MIN_NUMERIC_FRACTION * column_values.str.contains("[0-9]").sum():
                numeric_columns.append(column)
    return numeric_columns
