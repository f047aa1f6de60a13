"""Select measurements by source, chemical class and platform."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from ccsbench.errors import InvalidArgumentError, format_truncated_list

Choices: TypeAlias = str | Iterable[str] | None

CHEMICAL_CLASSES = (
    "aliphatic", "amino acid", "benzenoid", "carbohydrate", "flavonoid", "heterocycle", "lipid", "nucleoside",
    "peptide", "perfluorinated", "steroid",
)  # fmt: skip


@dataclass(frozen=True)
class MeasurementFilter:
    """The accepted values of each criterion, in lower case. An empty set accepts every value."""

    sources: frozenset[str]  # names of sources, or of studies
    chemical_classes: frozenset[str]
    platforms: frozenset[str]

    def apply(self, measurements: pd.DataFrame) -> pd.DataFrame:
        """Return the measurements that meet every criterion."""
        rows = measurements
        if self.sources:
            rows = rows[_has_item(rows["sources"], self.sources) | _has_item(rows["study"], self.sources)]
        if self.chemical_classes:
            rows = rows[rows["chemical_class"].isin(self.chemical_classes)]
        return rows[_has_item(rows["platform"], self.platforms)] if self.platforms else rows


def create_measurement_filter(
    measurements: pd.DataFrame | None, source: Choices, chemical_class: Choices, platform: Choices
) -> MeasurementFilter:
    """Create a filter. Raise `InvalidArgumentError` for a source or platform that `measurements` lack."""

    def list_values(*columns: str) -> list[str]:
        if measurements is None:
            return []
        cells = [sorted(measurements[column].unique()) for column in columns]
        return list(
            dict.fromkeys(item for texts in cells for text in texts for item in text.split(";") if item)
        )

    return MeasurementFilter(
        _parse_choices("source", source, list_values("sources", "study") if source else []),
        _parse_choices("chemical_class", chemical_class, CHEMICAL_CLASSES),
        _parse_choices("platform", platform, list_values("platform") if platform else []),
    )


def _parse_choices(parameter: str, choices: Choices, valid_values: Iterable[str]) -> frozenset[str]:
    texts = [choices] if isinstance(choices, str) else list(choices or ())
    valid_keys = set(map(str.lower, valid_values))
    for text in filter(None, texts):
        if text.strip().lower() not in valid_keys:
            options = format_truncated_list(valid_values, 16)
            raise InvalidArgumentError.from_value(
                parameter, text, f"one of {options}" if options else "none, since no measurement states one"
            )
    return frozenset(text.strip().lower() for text in texts if text)


def _has_item(column: pd.Series, items: frozenset[str]) -> pd.Series:
    """Return whether each ";"-delimited cell contains one of `items`."""
    return column.isin([cell for cell in column.unique() if not items.isdisjoint(cell.lower().split(";"))])
