"""Locate a built edition and read its tables."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ccsbench.data.edition.manifest import EditionIdentity, Manifest, SplitEntry
from ccsbench.data.edition.schema import FORMAT_VERSION, PROVENANCE_DEFAULTS
from ccsbench.errors import NotFoundError, StoredFileError
from ccsbench.utils.directories import restore_interrupted_swap
from ccsbench.utils.files import PathLike, check_format_version, read_json
from ccsbench.utils.output_types import OutputType

DEFAULT_EDITION = "core"
MANIFEST_FILENAME = OutputType.EDITION.filename
_EDITION_CONTENTS = ("records.parquet", "provenance.parquet", "croissant.json")
# Stored in manifests as the only marker of a user's source, so it must not be reworded.
USER_SOURCE_TERMS = "Set by its owner."


@dataclass(frozen=True)
class Edition:
    """A built edition. Its tables are read on demand.

    `folder` is its directory, and `manifest` is the content of its manifest.json.
    """

    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest["edition"]

    @property
    def revision(self) -> int:
        return self.manifest.get("revision", 1)  # the first release did not write the field

    @property
    def digest(self) -> str:
        return self.manifest["digest"]

    @property
    def identity(self) -> EditionIdentity:
        """The name, revision and digest, as recorded in the files that derive from this edition."""
        return {"edition": self.name, "revision": self.revision, "digest": self.digest}

    @property
    def official(self) -> bool:
        """Whether its ids, labels and folds are the frozen ones."""
        return self.manifest["official"]

    @property
    def splits(self) -> list[str]:
        """The name of every split, the single external sets included."""
        return list(self.manifest["splits"])

    @property
    def noise_floor(self) -> float | None:
        """The MPD that a perfect model would score against single measurements, where it is known."""
        return self.manifest["noise"]["floor"]

    @property
    def user_sources(self) -> list[str]:
        """The names of the sources that are user tables."""
        return [
            name for name, source in self.manifest["sources"].items() if source["terms"] == USER_SOURCE_TERMS
        ]

    def get_training_split(self, split: str) -> str:
        """Return the split whose training fold `split` uses, such as `external` for `ts1`."""
        return self._get_split_entry(split)["trains_on"]

    def get_test_sets(self, split: str) -> list[str]:
        """Return the splits to report for `split`: itself and any control, or each external set."""
        return self._get_split_entry(split)["reports"]

    def records(self, columns: list[str] | None = None) -> pd.DataFrame:
        """Read the curated records.

        Args:
            columns: The columns to read. Default: all.

        Returns:
            One row for each ion.

        Raises:
            StoredFileError: The file cannot be read.
        """
        return self.read_table("records.parquet", columns)

    def provenance(self, columns: list[str] | None = None) -> pd.DataFrame:
        """Read the curation outcomes.

        Args:
            columns: The columns to read. Default: all.

        Returns:
            One row for each raw row, with its `status` and `reason`.

        Raises:
            StoredFileError: The file cannot be read.
        """
        rows = self.read_table("provenance.parquet", columns)
        missing_columns = [name for name in columns or PROVENANCE_DEFAULTS if name not in rows]
        return rows.assign(**{name: PROVENANCE_DEFAULTS[name] for name in missing_columns})

    def fold(self, split: str, fold: str) -> pd.DataFrame:
        """Read one fold of a split.

        Args:
            split: One of `splits`.
            fold: `train`, `validation` or `test`.

        Returns:
            The fold's records. An external test fold has a row per measurement, so an id can recur.

        Raises:
            NotFoundError: The split or the fold does not exist.
            StoredFileError: The file cannot be read.
        """
        files = self._get_split_entry(split)["files"]
        if fold not in files:
            raise NotFoundError(f"There is no fold {fold!r}; choose from {', '.join(files)}.")
        return self.read_table(files[fold])

    def leakage(self, split: str) -> dict[str, Any]:
        """Read the leakage report of a split.

        Args:
            split: One of `splits`.

        Returns:
            The overlap of the `validation` and `test` folds with training, and the `withheld` ids.

        Raises:
            NotFoundError: The split does not exist.
        """
        self._get_split_entry(split)
        return read_json(self.folder / "leakage" / f"{split}.json")

    def _get_split_entry(self, split: str) -> SplitEntry:
        if split not in self.manifest["splits"]:
            raise NotFoundError(
                f"Edition {self.name} has no split {split!r}; choose from {', '.join(self.splits)}."
            )
        return self.manifest["splits"][split]

    def read_table(self, filename: str, columns: list[str] | None = None) -> pd.DataFrame:
        """Return a Parquet file of the edition, or raise `StoredFileError`."""
        try:
            return pq.ParquetFile(self.folder / filename).read(columns).to_pandas()
        except (OSError, pa.ArrowInvalid) as error:
            raise StoredFileError(
                f"{self.folder / filename} cannot be read ({error}). Rebuild the edition."
            ) from None


EditionLike = Edition | PathLike | None


def get_data_directory(data_dir: PathLike | None = None) -> Path:
    """Return `data_dir`, or else `CCSBENCH_DATA_DIR`, or else `ccsbench-data`."""
    return Path(data_dir or os.environ.get("CCSBENCH_DATA_DIR") or "ccsbench-data")


def is_edition(directory: Path) -> bool:
    """Return whether `directory` holds an edition, even one with a damaged or missing manifest."""
    return _has_manifest(directory) or all((directory / name).exists() for name in _EDITION_CONTENTS)


def _has_manifest(directory: Path) -> bool:
    return OutputType.EDITION.is_stored_in(directory)


def list_built_editions(data_dir: PathLike | None = None) -> list[str]:
    """Return the sorted names of the editions in the data directory."""
    directories = get_data_directory(data_dir).glob("[!.]*")
    return sorted(directory.name for directory in directories if is_edition(directory))


def open_edition(edition: EditionLike = None, data_dir: PathLike | None = None) -> Edition:
    """Open a built edition, for its `records()`, `fold(split, fold)`, `leakage(split)` and `manifest`.

    Args:
        edition: An edition's name or directory, or an `Edition`. Default: `core`, or the only one built.
        data_dir: Directory of the editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.

    Returns:
        The edition.

    Raises:
        NotFoundError: The edition is not built.
        StoredFileError: Its manifest is corrupt, or has an unsupported format version.

    Example:
        >>> ccsbench.open_edition("sample").splits[:2]
        ['random', 'scaffold']
    """
    if isinstance(edition, Edition):
        return edition
    data_directory = get_data_directory(data_dir)
    restore_interrupted_swap(data_directory / (edition or DEFAULT_EDITION))
    built_names = list_built_editions(data_directory)
    name = edition or (built_names[0] if len(built_names) == 1 else DEFAULT_EDITION)
    for directory in (data_directory / name, Path(name)):
        if is_edition(directory):
            if not _has_manifest(directory):
                raise StoredFileError(
                    f"{directory / MANIFEST_FILENAME} is damaged or missing. Restore it, rebuild the "
                    f"edition with `ccsbench build --replace`, or move {directory} out of the data directory."
                )
            manifest = read_json(directory / MANIFEST_FILENAME)
            check_format_version(
                directory / MANIFEST_FILENAME, manifest.get("format_version"), FORMAT_VERSION
            )
            return Edition(directory, manifest)
    alternative = (
        f"choose a built one with `edition=NAME` ({', '.join(built_names)})"
        if built_names
        else "try `ccsbench demo`"
    )
    raise NotFoundError(
        f"There is no edition {str(name)!r} in {data_directory}. "
        f"Run `ccsbench build --edition {name}`, or {alternative}."
    )
