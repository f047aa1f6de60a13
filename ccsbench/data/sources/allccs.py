"""AllCCS's unified values, with the single measurements behind each."""

from collections import defaultdict
from pathlib import Path

from ccsbench.data.sources.rows import Measurement, RawRow, create_raw_rows, join_unique_values
from ccsbench.io import Table, read_table


def read_allccs(directory: Path) -> list[RawRow]:
    """Return the unified rows, each with the measurements, studies and platforms behind it."""
    table = read_table(directory / "allccs.csv", ["allccs id", "adduct", "ccs"])
    rows, measurements = parse_export(table, "allccs"), _read_measurements(directory)
    for row, identifier in zip(rows, table.get_text_column("allccs id"), strict=True):
        row.measurements = tuple(sorted(measurements.get((identifier, row.adduct), ())))
        row.study = join_unique_values(measurement.study for measurement in row.measurements)
        row.platform = join_unique_values(measurement.platform for measurement in row.measurements)
    return rows


def parse_export(table: Table, source: str) -> list[RawRow]:
    """Return the rows of an AllCCS export, with predicted and conflicting values marked for rejection."""
    # A value marked Conflict is the mean of measurements that disagree.
    is_conflict = table.get_text_column("confidence level").str.lower() == "conflict"
    is_predicted = table.get_text_column("type").str.lower().str.contains("predicted")
    return create_raw_rows(
        table,
        source,
        ccs=table.parse_numeric_column(table.require_column("ccs")),
        adduct=table.frame[table.require_column("adduct")],
        structure=table.frame[table.require_column("structure")],
        mz=table.parse_numeric_column(table.require_column("m/z")),
        name=table.get_text_column("name"),
        formula=table.get_text_column("formula"),
        rejection_reason=is_conflict.map({True: "conflict_in_source", False: ""}).mask(
            is_predicted, "predicted_value"
        ),
    )


def _read_measurements(directory: Path) -> dict[tuple[str, str], list[Measurement]]:
    """Return the single measurements by AllCCS id and adduct."""
    table = read_table(directory / "allccs_measurements.csv", ["id", "adduct", "ccs"])
    studies = table.get_text_column("doi").str.replace(r"^.*doi\.org/", "", regex=True).str.lower()
    measurements = map(
        Measurement,
        studies,
        table.get_text_column("type"),
        table.parse_numeric_column(table.require_column("ccs")),
    )
    by_ion = defaultdict(list)
    for identifier, adduct, measurement in zip(
        table.get_text_column("id"), table.get_text_column("adduct"), measurements, strict=True
    ):
        by_ion[identifier, adduct].append(measurement)
    return by_ion
