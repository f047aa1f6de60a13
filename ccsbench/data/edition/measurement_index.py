"""An index of the measured ions in the built editions. A user's values take precedence over public ones."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import pandas as pd

from ccsbench.data.edition.reader import (
    Edition,
    EditionLike,
    get_data_directory,
    list_built_editions,
    open_edition,
)
from ccsbench.data.edition.schema import ION_COLUMNS
from ccsbench.data.library.filters import MeasurementFilter
from ccsbench.data.library.peaks import assign_peaks, summarize_peaks
from ccsbench.data.library.storage import read_measurements
from ccsbench.data.names.name_index import NameIndex
from ccsbench.errors import NotFoundError
from ccsbench.utils.files import PathLike
from ccsbench.utils.frames import is_member

DEFAULT_AGREEMENT_LIMIT = 5.0  # percent; the value of `full`, for an edition with too few repeated ions
_EDITIONS_BY_SIZE = ("full", "core", "paper", "sample")
_SOURCE_ROW_COLUMNS = ["id", "name", "cas", "source", "file", "row", "reason"]


@dataclass(frozen=True, eq=False)
class MeasurementIndex:
    """The public measurements of one edition, and the user's measurements in several."""

    editions: list[Edition]  # the first gives the public values

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """The independent measurements, the user's first. `is_own` marks those."""
        return self._combine_editions(read_measurements)

    @cached_property
    def source_rows(self) -> pd.DataFrame:
        """The provenance of the identified rows, including those that republish a measurement."""
        rows = self._combine_editions(lambda edition: edition.provenance(_SOURCE_ROW_COLUMNS))
        return rows[rows["id"] != ""]

    @cached_property
    def ions(self) -> pd.DataFrame:
        """The measured ions, indexed by id. An ion without a name takes that of its molecule."""
        ions = self.measurements[[*ION_COLUMNS, "name", "is_own"]].drop_duplicates("id").set_index("id")
        codes, _ = pd.factorize(ions["inchikey"])
        molecule_names = ions["name"].mask(ions["name"] == "").groupby(codes).transform("first")
        return ions.assign(name=ions["name"].mask(ions["name"] == "", molecule_names.fillna("")))

    def select_measurements(
        self, ion_ids: Collection[str], criteria: MeasurementFilter | None = None
    ) -> pd.DataFrame:
        """Return the measurements of these ions that meet `criteria`, each with the number of its `peak`."""
        rows = self.measurements[is_member(self.measurements["id"], ion_ids)]
        return assign_peaks(criteria.apply(rows) if criteria else rows, self.agreement_limit)

    def find_peaks(self, ion_ids: Collection[str], criteria: MeasurementFilter | None = None) -> pd.DataFrame:
        """Return the peaks of these ions, as `summarize_peaks` does."""
        return summarize_peaks(self.select_measurements(ion_ids, criteria))

    def _combine_editions(self, read_rows: Callable[[Edition], pd.DataFrame]) -> pd.DataFrame:
        """Return the rows of every user source, once each, followed by the first edition's public rows."""
        tables = [read_rows(edition) for edition in self.editions]
        own_flags = [
            rows["source"].isin(edition.user_sources)
            for rows, edition in zip(tables, self.editions, strict=True)
        ]
        if not any(flags.any() for flags in own_flags):
            return tables[0].assign(is_own=False)
        own_rows = pd.concat([rows[flags] for rows, flags in zip(tables, own_flags, strict=True)])
        # An edition that is built on a custom edition repeats its rows.
        own_rows = own_rows[~own_rows.drop(columns="record_id", errors="ignore").duplicated()]
        public_rows = tables[0][~own_flags[0]]
        return pd.concat([own_rows.assign(is_own=True), public_rows.assign(is_own=False)], ignore_index=True)

    @property
    def agreement_limit(self) -> float:
        """The difference in percent within which 95% of two laboratories' values for an ion lie."""
        overall = self.editions[0].manifest["noise"]["overall"]
        return overall["p95"] if overall else DEFAULT_AGREEMENT_LIMIT

    @cached_property
    def names(self) -> NameIndex:
        """The index of the molecules' names and identifiers."""
        return NameIndex(self.ions, self.source_rows)


def find_measurement_index(
    edition: EditionLike = None, data_dir: PathLike | None = None
) -> MeasurementIndex | None:
    """Return the index of `edition`, or else of the largest public edition and all custom ones.

    The result is None if no edition is built.
    """
    if edition is not None:
        return _get_shared_index([open_edition(edition, data_dir)])
    editions = [open_edition(name, data_dir) for name in list_built_editions(data_dir)]
    editions.sort(key=_rank_edition)
    selected = editions[:1] + [edition for edition in editions[1:] if edition.user_sources]
    return _get_shared_index(selected) if selected else None


def _get_shared_index(editions: list[Edition]) -> MeasurementIndex:
    """Return the previous call's index, with its loaded tables, unless an edition or a manifest differs."""
    return _create_index(*((edition.folder.absolute(), json.dumps(edition.manifest)) for edition in editions))


@lru_cache(maxsize=1)
def _create_index(*editions: tuple[Path, str]) -> MeasurementIndex:
    return MeasurementIndex([Edition(directory, json.loads(manifest)) for directory, manifest in editions])


def _rank_edition(edition: Edition) -> tuple[bool, int, bool]:
    """Return a sort key that puts the edition with the most public values first."""
    base_name = edition.manifest["settings"].get("rules") or edition.name
    size_rank = (
        _EDITIONS_BY_SIZE.index(base_name) if base_name in _EDITIONS_BY_SIZE else len(_EDITIONS_BY_SIZE)
    )
    has_public_values = len(edition.user_sources) < len(edition.manifest["sources"])
    return not has_public_values, size_rank, bool(edition.user_sources)


def require_measurement_index(
    edition: EditionLike = None, data_dir: PathLike | None = None
) -> MeasurementIndex:
    """Return the result of `find_measurement_index`, or raise `NotFoundError` if there is none."""
    if index := find_measurement_index(edition, data_dir):
        return index
    raise NotFoundError(
        f"There are no measured values, since no edition is built in {get_data_directory(data_dir)}. "
        "Run `ccsbench build --edition full`."
    )
