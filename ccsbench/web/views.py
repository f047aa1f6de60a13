"""Describe each task's result as JSON for the page: its summary, rows, columns and plot."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ccsbench.inference.ion_requests import PredictionStatus
from ccsbench.io import Table, column_aliases
from ccsbench.io.column_detection import merge_names

MAX_VIEW_ROWS = 200_000  # a browser runs out of memory with many more


class Column(NamedTuple):
    """A field of the rows, in the table or in the selected row's details. It is omitted if it is empty."""

    key: str
    title: str
    decimals: int | None = None  # None for text
    is_signed: bool = False


class Plot(NamedTuple):
    """The fields that are plotted. Each status is a series, and `measured_key` adds another."""

    x_key: str
    y_key: str
    measured_key: str | None = None
    group_key: str | None = None  # rows with the same value share one point


_NAME, _ADDUCT, _STATUS = Column("name", "Compound"), Column("adduct", "Adduct"), Column("status", "Status")
_MZ, _FORMULA, _NOTE = Column("mz", "m/z", 4), Column("formula", "Formula"), Column("note", "Note")
_PPM, _CCS_ERROR = Column("ppm", "Δm/z (ppm)", 1, True), Column("ccs_error_percent", "ΔCCS (%)", 1, True)
_PREDICTED, _INTERVAL = Column("ccs_pred", "Predicted CCS", 1), Column("interval", "95% interval")
_MEASURED, _IDENTIFIERS = (
    Column("ccs_measured", "Measured CCS", 1),
    [Column("cas", "CAS"), Column("smiles", "SMILES")],
)


def create_search_view(hits: pd.DataFrame) -> str:
    """Return the JSON for the result of `search`."""
    rows = hits.assign(
        name=hits["name"].mask(hits["name"] == "", hits["inchikey"]),
        value_count=hits["measurements"].map(len),
        status=np.select(
            [hits["is_own"], hits["is_doubtful"], hits["peak_count"] > 1],
            ["your own", "doubtful", "several peaks"],
            "measured",
        ),
    )
    ions, compounds = (
        _format_count(hits["id"].nunique(), "ion"),
        _format_count(hits["inchikey"].nunique(), "compound"),
    )
    summary = (
        f"Found {ions} of {compounds}." if len(hits) else "No measured ion fits. Predict takes any structure."
    )
    ccs = Column("ccs", "CCS", 1)
    columns = [
        _NAME, _ADDUCT, ccs, _MZ, _CCS_ERROR, _PPM, Column("rt", "RT (min)", 2), _FORMULA,
        Column("value_count", "Values", 0), _STATUS,
    ]  # fmt: skip
    details = [_MZ, ccs, _FORMULA, _NOTE, Column("inchikey", "InChIKey"), *_IDENTIFIERS]
    return _serialize_view(summary, rows, columns, details, Plot("mz", "ccs"))


def create_prediction_view(predictions: pd.DataFrame) -> str:
    """Return the JSON for the result of `predict`."""
    # The output columns start at the m/z. One has a suffix where an input column has its name.
    output_start = predictions.columns.get_loc("ccs_pred") - 1
    outputs = predictions.iloc[:, output_start:].rename(
        columns=lambda name: re.sub("(_ccsbench)+$", "", name)
    )
    inputs = Table(predictions.iloc[:, :output_start], "")
    names = merge_names(inputs)
    identifier_columns = inputs.find_columns(
        *column_aliases.STRUCTURE, *column_aliases.INCHIKEY, *column_aliases.CAS
    )
    for column in (*identifier_columns, predictions.columns[0]):
        names = names.mask(names == "", predictions[column])
    rows = outputs.assign(
        name=names,
        smiles=outputs["smiles_used"],
        adduct=outputs["adduct_used"].mask(outputs["adduct_used"] == "", inputs.get_text_column("adduct")),
        interval=_format_intervals(outputs),
        status=outputs["status"].str.replace(":.*", "", regex=True),
        reason=outputs["status"].str.replace("^[a-z]+(: )?", "", regex=True),
    )
    refused_count = (rows["status"] == PredictionStatus.REFUSED).sum()
    summary = f"Predicted {_format_count(len(rows) - refused_count, 'ion')}"
    summary += f", and refused {refused_count:,}." if refused_count else "."
    reason = Column("reason", "Reason")
    columns = [_NAME, _ADDUCT, _PREDICTED, _INTERVAL, _MEASURED, _MZ, _STATUS, reason]
    details = [reason, _PREDICTED, _INTERVAL, _MEASURED, _NOTE, *_IDENTIFIERS]
    return _serialize_view(summary, rows, columns, details, Plot("mz", "ccs_pred", "ccs_measured"))


def create_annotation_view(annotations: pd.DataFrame) -> str:
    """Return the JSON for the result of `annotate`."""
    is_unreadable = annotations["feature_row"].isna()
    text = annotations[["feature_id", "feature_name", "name", "formula"]].fillna("")
    feature_labels = (text["feature_id"] + " " + text["feature_name"]).str.strip()
    feature_labels = feature_labels.mask(
        feature_labels == "", "Row " + annotations["feature_row"].astype(str)
    )
    rows = annotations.assign(
        feature=feature_labels.mask(is_unreadable, ""),
        name=text["name"].mask(text["name"] == "", text["formula"]),
        interval=_format_intervals(annotations),
        rt=annotations["feature_rt"] - annotations["rt_error"],
    )
    features = rows[~is_unreadable].drop_duplicates("feature_row")
    match_count, mz_only_count = ((features["status"] == status).sum() for status in ("match", "m/z only"))
    summary = f"Matched {match_count:,} of {_format_count(len(features), 'feature')} by m/z and CCS"
    summary += f", and {mz_only_count:,} by m/z only." if mz_only_count else "."
    feature, score = Column("feature", "Feature"), Column("score", "Score", 2)
    rt_error = Column("rt_error", "ΔRT (min)", 2, True)
    columns = [
        feature, Column("rank", "Rank", 0), Column("name", "Candidate"), _STATUS, score, _PPM, _CCS_ERROR,
        rt_error, _ADDUCT, Column("feature_mz", "m/z", 4), Column("feature_ccs", "CCS", 1),
        Column("feature_rt", "RT (min)", 2),
    ]  # fmt: skip
    details = [
        feature, _STATUS, score, Column("mz", "Candidate m/z", 4), _PPM, _MEASURED, _PREDICTED, _INTERVAL,
        _CCS_ERROR, Column("ccs_tolerance_percent", "Tolerance (%)", 1), Column("ccs_basis", "CCS compared"),
        Column("rt", "Candidate RT (min)", 2), rt_error, _NOTE, _FORMULA, *_IDENTIFIERS,
    ]  # fmt: skip
    unreadable_candidates = [
        f"Row {row.candidate_row}{f' ({row.name})' if row.name else ''}: {row.note}"
        for row in rows[is_unreadable].itertuples()
    ]
    plot = Plot("feature_mz", "feature_ccs", group_key="feature_row")
    return _serialize_view(summary, rows, columns, details, plot, unreadable_candidates)


def _serialize_view(
    summary: str,
    rows: pd.DataFrame,
    columns: Sequence[Column],
    details: Sequence[Column],
    plot: Plot,
    unreadable_candidates: Sequence[str] = (),
) -> str:
    if len(rows) > MAX_VIEW_ROWS:
        summary += f" The page holds the first {MAX_VIEW_ROWS:,} rows, and the unfiltered download has all."
    keys = dict.fromkeys([*(column.key for column in (*columns, *details)), *plot])
    shown_rows = rows[:MAX_VIEW_ROWS].filter(keys).replace("", None).dropna(axis="columns", how="all")
    view: dict[str, Any] = {
        "summary": summary,
        "row_count": len(rows),
        "columns": [column._asdict() for column in columns if column.key in shown_rows],
        "details": [column._asdict() for column in details],
        "plot": plot._asdict(),
        "unreadable_candidates": unreadable_candidates,
    }
    return f'{{"view": {json.dumps(view)}, "table": {shown_rows.to_json(orient="split", index=False)}}}'


def _format_intervals(rows: pd.DataFrame) -> pd.Series:
    bounds = rows[["ccs_low", "ccs_high"]].dropna().itertuples(name=None)
    return pd.Series({index: f"{low:.1f} – {high:.1f}" for index, low, high in bounds}, dtype=str)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
