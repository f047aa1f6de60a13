"""Read predictions from tables, arrays and run directories, in the formats that tools write."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ccsbench.chem.adducts import parse_adduct_headers
from ccsbench.errors import InvalidArgumentError, NotFoundError, PredictionError, format_truncated_list
from ccsbench.evaluation.predictions.column_detection import (
    EXPECTED_HEADERS,
    find_label_column,
    find_prediction_columns,
    group_columns_by_model,
    is_prediction_column,
    parse_seed_number,
    resolve_column,
)
from ccsbench.io import Table, TableSource, column_aliases, read_table
from ccsbench.io.ion_columns import find_adduct_column
from ccsbench.models import CONFIG_FILENAME, is_model_directory
from ccsbench.training.run_directory import (
    NATIVE_PREDICTION_FILENAMES,
    RunSignature,
    require_run_files,
    require_same_model,
)
from ccsbench.utils.files import is_input_file, read_json

PredictionSource: TypeAlias = TableSource | pd.Series | np.ndarray
PredictionSources: TypeAlias = PredictionSource | Sequence[PredictionSource]

_ION_ID_PATTERN = "ccs[0-9a-f]{14}"


@dataclass(frozen=True)
class RunPredictions:
    """The predictions of one seed of one model, before alignment with a fold.

    Attributes:
        origin: The name of the source in messages.
        rows: The rows by row number. They have `value` and its `text`; `id`, `structure`, `inchikey` and
            `adduct`, each empty if the source lacks it; `measured` if the source's labels were read; and
            `low` and `high` if it has prediction intervals.
        path: The file that was read, if any.
        seed: The seed number, if the source states it.
        is_positional: Whether the rows identify no ions, and are aligned by position.
        inferred_column: The column, if it was selected only because no other could hold the predictions.
        declared_outside_data: The text of the table's column `outside_data`, if any.
    """

    origin: str
    rows: pd.DataFrame
    path: Path | None = None
    seed: int | None = None
    is_positional: bool = False
    inferred_column: str | None = None
    declared_outside_data: str = ""

    @property
    def run_directory(self) -> Path | None:
        """The output directory of `ccsbench train` that these predictions are from, if any."""
        if self.path is None or self.path.name not in NATIVE_PREDICTION_FILENAMES.values():
            return None
        return self.path.parent if is_model_directory(self.path.parent) else None

    @property
    def outside_data(self) -> Any:
        """The outside CCS labels that the table or its run directory declares, or None."""
        training = read_json(self.run_directory / CONFIG_FILENAME)["training"] if self.run_directory else {}
        return self.declared_outside_data or training.get("outside_data")


@dataclass(frozen=True)
class PredictionReader:
    """A reader of prediction sources, with the options of `ccsbench.evaluate` of the same names."""

    columns: Sequence[str] = ()
    fold: str = "test"
    own_labels: bool = False
    label_column: str | None = None

    def read_runs(
        self, sources: PredictionSources, may_vary: tuple[str, ...] = ("seed",)
    ) -> list[RunPredictions]:
        """Read all `sources` as runs of one model, whose signatures differ only in the fields `may_vary`."""
        runs = []
        for source in ensure_source_list(sources):
            models = self.read_models(source)
            if len(models) > 1 and not self.columns:
                raise PredictionError(
                    f"{get_source_name(source)} has several columns that could be the prediction: "
                    f"{format_truncated_list(models, 12)}. Select one with `column=NAME`, or score all with "
                    "`ccsbench compare`."
                )
            runs += [run for model_runs in models.values() for run in model_runs]
        if not runs:
            raise InvalidArgumentError("The list of predictions is empty; expected at least one source.")
        require_same_run_signature(runs, may_vary)
        return runs

    def read_models(self, source: PredictionSource) -> dict[str, list[RunPredictions]]:
        """Return the runs of each model in `source`, by column name."""
        if isinstance(source, np.ndarray):
            return {"": [_read_array(source, "the array")]}
        if isinstance(source, pd.Series):
            if not source.index.astype(str).str.fullmatch(_ION_ID_PATTERN).all():
                raise PredictionError(
                    "A Series of predictions needs the ion ids as its index. "
                    "To align by position, pass its array."
                )
            source = source.rename("ccs_pred").rename_axis("id").reset_index()
        if isinstance(source, pd.DataFrame | Mapping):
            return self._read_table_models(read_table(source))
        if not isinstance(source, str | os.PathLike):
            raise InvalidArgumentError(
                f"Predictions must be a DataFrame, a NumPy array or a path, not a {type(source).__name__}."
            )
        path = Path(source)
        if not (path.is_dir() or is_input_file(path)):
            raise NotFoundError(f"{path} does not exist.")
        if path.is_dir():
            return {"": self.read_runs(require_run_files(path, self.fold))}
        if path.suffix.lower() == ".npy":
            models = {"": [_read_array_file(path)]}
        else:
            models = self._read_table_models(read_table(path, (*EXPECTED_HEADERS, *self.columns)))
        directory_seed = parse_seed_number(path.parent.name)
        return {
            name: [
                replace(run, path=path, seed=directory_seed if run.seed is None else run.seed) for run in runs
            ]
            for name, runs in models.items()
        }

    def _read_table_models(self, table: Table) -> dict[str, list[RunPredictions]]:
        if table.frame.empty:
            raise PredictionError(f"{table.name} has a header but no rows.")
        ion_keys = _read_ion_keys(table)
        requested_columns = [resolve_column(table, name) for name in self.columns]
        if not (ion_keys["adduct"] != "").any() and (adducts := parse_adduct_headers(table.frame.columns)):
            columns = requested_columns or list(adducts)
            if set(columns) <= set(adducts):
                adduct_by_column = {column: adducts[column] for column in columns}
                return {"": [self._read_wide_table(table, ion_keys, adduct_by_column)]}
        is_positional = not (self.own_labels or _can_identify_ions(ion_keys))
        columns = requested_columns or find_prediction_columns(
            table, self.label_column, allow_any_name=is_positional
        )
        if self.own_labels:
            ion_keys["measured"] = table.parse_numeric_column(
                find_label_column(table, self.label_column, columns)
            )
        return {
            model_name: [
                replace(run, is_positional=is_positional)
                for column in model_columns
                for run in self._read_column(
                    table, ion_keys.assign(**_read_bounds(table, column, columns)), column
                )
            ]
            for model_name, model_columns in group_columns_by_model(columns).items()
        }

    def _read_column(self, table: Table, ion_keys: pd.DataFrame, column: str) -> list[RunPredictions]:
        """Return `column` as one run or, if the table has a `seed` column, as one run per seed."""
        run = RunPredictions(
            origin=f"{table.name}, column {column!r}",
            rows=_add_predicted_values(ion_keys, table, column),
            seed=parse_seed_number(column),
            inferred_column=None if self.columns or is_prediction_column(column) else column,
            declared_outside_data=max(table.frame.get("outside_data", [""])),
        )
        if (seed_column := table.find_column(*column_aliases.SEED)) is None:
            return [run]
        return [
            replace(
                run, origin=f"{run.origin}, seed {seed}", rows=rows, seed=parse_seed_number(f"seed{seed}")
            )
            for seed, rows in run.rows.groupby(table.frame[seed_column])
        ]

    def _read_wide_table(
        self, table: Table, ion_keys: pd.DataFrame, adduct_by_column: dict[str, str]
    ) -> RunPredictions:
        """Return a table with one prediction column per adduct as one run."""
        if self.own_labels:
            raise PredictionError(
                f"{table.name} has one column per adduct and no labels. "
                "Pass `split=NAME` instead of `own_labels=True`."
            )
        table.require_column(*column_aliases.STRUCTURE, *column_aliases.INCHIKEY)
        adduct_rows = [
            _add_predicted_values(ion_keys.assign(id="", adduct=adduct), table, column)
            for column, adduct in adduct_by_column.items()
        ]
        return RunPredictions(
            table.name, pd.concat(adduct_rows), inferred_column=None if self.columns else "[M…]"
        )


def require_same_run_signature(runs: Sequence[RunPredictions], may_vary: tuple[str, ...]) -> None:
    """Raise an error if the signatures of the run directories differ in a field outside `may_vary`."""
    signatures = {
        str(directory): RunSignature.from_directory(directory)
        for run in runs
        if (directory := run.run_directory)
    }
    require_same_model(signatures, may_vary, "Pass the runs of one model only, or use `ccsbench compare`.")


def ensure_source_list(sources: PredictionSources) -> list[PredictionSource]:
    """Return `sources` as a list. A list of numbers is one source: an array of predictions."""
    if not isinstance(sources, list | tuple):
        return [sources]
    return [np.array(sources)] if sources and isinstance(sources[0], Real) else list(sources)


def get_source_name(source: PredictionSource) -> str:
    """Return the name of `source` in messages."""
    if not isinstance(source, str | os.PathLike):
        return "the array" if isinstance(source, np.ndarray) else "the DataFrame"
    return str(source)


def _read_ion_keys(table: Table) -> pd.DataFrame:
    ids = table.get_text_column(*column_aliases.ION_ID).str.lower()
    return pd.DataFrame(
        {
            "id": ids.where(ids.str.fullmatch(_ION_ID_PATTERN), ""),  # GraphCCS's `id` is a row number
            "structure": table.get_text_column(*column_aliases.STRUCTURE),
            "inchikey": table.get_text_column(*column_aliases.INCHIKEY),
            "adduct": table.frame.get(find_adduct_column(table), ""),
        }
    )


def _can_identify_ions(ion_keys: pd.DataFrame) -> bool:
    has_values = (ion_keys != "").any()
    return has_values["id"] or (has_values["adduct"] and (has_values["structure"] or has_values["inchikey"]))


def _read_bounds(table: Table, column: str, prediction_columns: Sequence[str]) -> dict[str, pd.Series]:
    """Return the `low` and `high` bounds of the prediction interval of `column`; empty if it has none."""
    is_primary = len(prediction_columns) == 1 or column == table.find_column("ccs_pred")
    prefixes = (column, "ccs") if is_primary else (column,)
    bound_columns = {
        bound: table.find_column(*(f"{prefix}_{bound}" for prefix in prefixes)) for bound in ("low", "high")
    }
    if all(bound_columns.values()) != any(bound_columns.values()):
        raise PredictionError(
            f"{table.name} has only one end of an interval; expected both ccs_low and ccs_high."
        )
    return {bound: table.parse_numeric_column(name) for bound, name in bound_columns.items() if name}


def _add_predicted_values(ion_keys: pd.DataFrame, table: Table, column: str) -> pd.DataFrame:
    return ion_keys.assign(value=table.parse_numeric_column(column, coerce=True), text=table.frame[column])


def _read_array_file(path: Path) -> RunPredictions:
    """Read a `.npy` file, with the labels from GRACE's `_targets` file if there is one."""
    if "_targets" in path.name:
        raise PredictionError(
            f"{path} holds labels; GRACE's predictions are in the corresponding _preds file."
        )
    array = _load_array(path)
    labels_path = path.with_name(re.sub("_preds", "_targets", path.name))
    if (
        labels_path != path
        and labels_path.is_file()
        and (labels := _load_array(labels_path)).shape == array.shape
    ):
        array = np.column_stack([labels, array])
    return _read_array(array, str(path))


def _load_array(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # never unpickles, and reads lazily
    except (ValueError, EOFError) as error:
        raise PredictionError(f"{path} is not an array of numbers: {error}") from None


def _read_array(array: np.ndarray, origin: str) -> RunPredictions:
    has_valid_shape = array.ndim and array.size and array.shape[1:] in ((), (1,), (2,))
    if array.dtype.kind not in "fiu" or not has_valid_shape:
        raise PredictionError(
            f"{origin} has shape {array.shape} and dtype {array.dtype}; "
            "expected n predictions, or n pairs of label and prediction."
        )
    *labels, values = np.array(array, float).reshape(len(array), -1).T
    rows = pd.DataFrame({"value": values, "text": values.astype(str)}, index=range(1, len(values) + 1))
    rows = rows.assign(id="", structure="", inchikey="", adduct="")
    return RunPredictions(origin, rows.assign(measured=labels[0]) if labels else rows, is_positional=True)
