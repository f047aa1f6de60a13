"""Detect the rows that republish another row's measurement."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

import pandas as pd

from ccsbench.data.curation.deduplication import DUPLICATE_TOLERANCE

# Tables compiled from the other sources. Their values may be means of several measurements.
DERIVED_SOURCES = ("graphccs", "sigmaccs", "ccsbase2")
# Databases round or recalibrate a study's value, which moves it by less than this fraction.
MAX_REPROCESSING_SHIFT = 0.01


class _Value(NamedTuple):
    row_index: int
    id: str
    ccs: float
    rt: float
    source: str
    studies: frozenset[str]
    platforms: frozenset[str]


def find_original_rows(rows: pd.DataFrame, user_sources: Collection[str]) -> pd.Series:
    """Return the index of each row's original, which is its own index unless it is a copy.

    A row of one of `user_sources` is compared only with rows of the same source.
    """
    owners = rows["source"].where(rows["source"].isin(user_sources), "")
    groups = rows.groupby([owners, "skeleton", "adduct"], sort=False).ngroup()
    repeated = rows.assign(group=groups, rt=rows["rt"].fillna(0))[groups.duplicated(keep=False)]
    values_by_group: dict[int, list[_Value]] = {}
    columns = ["group", "id", "ccs", "rt", "source", "study", "platform"]
    for row_index, group, ion_id, ccs, rt, source, study, platform in zip(
        repeated.index, *(repeated[column].tolist() for column in columns), strict=True
    ):
        value = _Value(row_index, ion_id, ccs, rt, source, _split_items(study), _split_items(platform))
        values_by_group.setdefault(group, []).append(value)
    original_by_copy = dict(pair for values in values_by_group.values() for pair in _iter_copies(values))
    return pd.Series([original_by_copy.get(index, index) for index in rows.index], rows.index, int)


@cache
def _split_items(text: str) -> frozenset[str]:
    return frozenset(filter(None, text.split(";")))


def _iter_copies(values: list[_Value]) -> Iterable[tuple[int, int]]:
    """Yield the row indexes of each copy and its original, among the values of one skeleton and adduct."""
    originals: list[_Value] = []
    for value in sorted(values, key=_rank_provenance):
        matches = [other for other in originals if _is_copy(value, other)] or _find_averaged(value, originals)
        if matches:
            nearest = min(matches, key=lambda other: (other.id != value.id, abs(other.ccs - value.ccs)))
            yield value.row_index, nearest.row_index
        else:
            originals.append(value)


def _rank_provenance(value: _Value) -> tuple[bool, bool, bool]:
    """Return a sort key that puts the rows with the most specific provenance first."""
    return value.source in DERIVED_SOURCES, len(value.studies) != 1, not value.platforms


def _is_copy(value: _Value, original: _Value) -> bool:
    """Check whether `value` repeats `original`. Two studies, or two platforms, are always independent."""
    is_equal = abs(value.ccs - original.ccs) < DUPLICATE_TOLERANCE
    if value.source in DERIVED_SOURCES and is_equal:
        return True  # these tables often drop the stereochemistry and the platform
    if value.id != original.id or value.rt != original.rt:
        return False
    if value.studies and original.studies:
        is_reprocessed = (
            value.source != original.source and abs(value.ccs / original.ccs - 1) < MAX_REPROCESSING_SHIFT
        )
        return value.studies <= original.studies and (is_equal or is_reprocessed)
    if value.platforms and original.platforms and value.platforms.isdisjoint(original.platforms):
        return False
    return is_equal


def _find_averaged(value: _Value, originals: list[_Value]) -> list[_Value]:
    """Return the `originals` of which `value` may be the mean, or an empty list if it adds information."""
    same_ion = [other for other in originals if other.id == value.id]
    if value.source in DERIVED_SOURCES:
        others = [other.ccs for other in same_ion or originals]
        return same_ion or originals if others and min(others) <= value.ccs <= max(others) else []
    components = [other for other in same_ion if other.studies & value.studies]
    covered_studies = frozenset().union(*(other.studies for other in components))
    return components if len(value.studies) > 1 and value.studies <= covered_studies else []
