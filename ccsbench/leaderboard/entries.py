"""Locate, read and serialize leaderboard entries."""

import hashlib
import io
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from ccsbench.data.suite import SUITE
from ccsbench.errors import NotFoundError, StoredFileError, SubmissionError, format_truncated_list
from ccsbench.evaluation.evaluation_set import AlignedPredictions, EvaluationSet
from ccsbench.evaluation.predictions.alignment import MAX_CCS
from ccsbench.evaluation.predictions.diagnostics import suggest_matching_fold
from ccsbench.leaderboard.metadata import (
    FORMAT_VERSION,
    EntryMetadata,
    EntryRun,
    create_slug,
    migrate_metadata,
    validate_metadata,
)
from ccsbench.utils.directories import restore_interrupted_swap
from ccsbench.utils.files import PathLike, check_format_version, read_json
from ccsbench.utils.output_types import OutputType

METADATA_FILENAME = OutputType.ENTRY.filename
REVIEWED_FILENAME = "reviewed.txt"
MAX_METADATA_BYTES = 500_000
MAX_ENTRY_BYTES = 50_000_000
PREDICTION_DECIMALS = 3
_BOUND_SUFFIXES = ("_low", "_high")


@dataclass(frozen=True)
class LeaderboardStore:
    """Directories of entries. A later directory shadows an earlier one, and the last receives new entries."""

    directories: tuple[Path, ...]

    @classmethod
    def from_directory(cls, directory: PathLike | None = None) -> "LeaderboardStore":
        """Open `directory`, or a clone's ./leaderboard, or else the installed entries and ./leaderboard."""
        local_directory = Path(directory or "leaderboard")
        if directory or (local_directory / REVIEWED_FILENAME).is_file():
            return cls((local_directory,))
        return cls((Path(str(files("ccsbench_leaderboard"))), local_directory))

    def exists(self) -> bool:
        return any(directory.is_dir() for directory in self.directories)

    def list_entry_directories(self) -> dict[str, Path]:
        """Return the directory of each entry by slug, in alphabetical order."""
        if not self.exists():
            raise NotFoundError(f"There is no leaderboard in {self.directories[-1]}.")
        entry_directories: dict[str, Path] = {}
        for directory in self.directories:
            for backup_path in directory.glob(".*.previous"):
                restore_interrupted_swap(directory / backup_path.stem[1:])
            entry_directories |= {path.name: path for path in directory.glob("[!._]*") if path.is_dir()}
        return dict(sorted(entry_directories.items()))

    def load_entry(self, name: str) -> "Entry | None":
        """Return the entry with this name or slug, or None if there is none."""
        directory = self._find_entry_directory(slug) if (slug := create_slug(name)) else None
        return Entry.open(directory) if directory and (directory / METADATA_FILENAME).exists() else None

    def read_reviewed_digests(self) -> set[str]:
        """Return the SHA-256 digests of the flagged prediction files that a maintainer has accepted."""
        paths = [path for directory in self.directories if (path := directory / REVIEWED_FILENAME).is_file()]
        lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
        return {line.partition("#")[0].strip() for line in lines}

    def _find_entry_directory(self, slug: str) -> Path | None:
        paths = (directory / slug for directory in reversed(self.directories))
        return next((path for path in paths if path.exists()), None)


@dataclass(frozen=True)
class Entry:
    """A stored entry: its metadata, and one prediction file for each run."""

    directory: Path
    metadata: EntryMetadata

    @classmethod
    def open(cls, directory: Path) -> "Entry":
        """Read and validate an entry. Any file that the metadata does not list, such as code, is an error."""
        file_sizes, path = _get_file_sizes(directory), directory / METADATA_FILENAME
        if METADATA_FILENAME not in file_sizes:
            raise StoredFileError(f"{path} is missing.")
        if file_sizes[METADATA_FILENAME] > MAX_METADATA_BYTES or sum(file_sizes.values()) > MAX_ENTRY_BYTES:
            raise SubmissionError(
                f"{directory} is too large: the limit is {MAX_ENTRY_BYTES // 10**6} MB for an entry, "
                f"and {MAX_METADATA_BYTES // 1000} kB for its {METADATA_FILENAME}."
            )
        try:
            fields = read_json(path)
        except RecursionError:
            fields = None
        if not isinstance(fields, dict):
            raise StoredFileError(f"{path} is not a JSON object.")
        fields = migrate_metadata(fields)
        check_format_version(path, fields.get("format_version"), FORMAT_VERSION)
        metadata = validate_metadata(fields, str(path))
        if metadata.slug != directory.name:
            raise SubmissionError(
                f"{directory} must be named {metadata.slug}, to match the name in {METADATA_FILENAME}."
            )
        expected_files = {METADATA_FILENAME, *(run.relative_path for run in metadata.runs)}
        if missing := sorted(expected_files - set(file_sizes)):
            raise StoredFileError(
                f"{directory} lacks {format_truncated_list(missing)}, which {METADATA_FILENAME} lists."
            )
        if unexpected := sorted(set(file_sizes) - expected_files):
            raise SubmissionError(
                f"{directory} has {format_truncated_list(unexpected)}, "
                f"which {METADATA_FILENAME} does not list."
            )
        if not metadata.runs:
            raise SubmissionError(f"{path} lists no predictions.")
        return cls(directory, metadata)

    def get_run_path(self, run: EntryRun) -> Path:
        return self.directory / run.relative_path

    def read_run_bytes(self, run: EntryRun) -> bytes:
        """Return the prediction file's content with LF line endings, since git may check out CRLF."""
        return self.get_run_path(run).read_bytes().replace(b"\r\n", b"\n")

    def verify_checksum(self, run: EntryRun, content: bytes) -> None:
        if compute_sha256(content) != run.sha256:
            raise StoredFileError(
                f"{self.get_run_path(run)} was altered or truncated after it was submitted: its SHA-256 "
                f"checksum differs from the one in {METADATA_FILENAME}. Submit it again with `replace=True`."
            )

    def load_run_predictions(self, run: EntryRun, evaluation_set: EvaluationSet) -> AlignedPredictions:
        """Return the validated predictions of `run`, aligned with `evaluation_set`."""
        path, content = self.get_run_path(run), self.read_run_bytes(run)
        value_columns = _list_seed_columns(run.seeds)
        bound_columns = _list_seed_columns(run.seeds, _BOUND_SUFFIXES)
        dtypes = {"id": str} | dict.fromkeys(value_columns + bound_columns, float)
        try:
            table = pd.read_csv(io.BytesIO(content), dtype=dtypes)
        except ValueError as error:
            raise StoredFileError(f"{path} is damaged: {str(error).strip()[:200]}") from None
        required_columns = ["id", *value_columns]
        if list(table.columns) not in (required_columns, required_columns + bound_columns):
            raise StoredFileError(
                f"{path} must have exactly the columns {','.join(required_columns)}, "
                "optionally followed by their interval bounds."
            )
        row_indices = _find_row_indices(table["id"].tolist(), evaluation_set, path)
        values, bounds = table[value_columns].to_numpy(float), None
        is_valid = (values > 0) & (values < MAX_CCS)
        if bound_columns[0] in table:
            bounds = np.array(np.hsplit(table[bound_columns].to_numpy(float), 2))
            is_valid &= (bounds[0] <= bounds[1]) & np.isfinite(bounds).all(axis=0)
        if not is_valid.all():
            row_number = is_valid.all(axis=1).argmin() + 2
            raise StoredFileError(f"{path}, row {row_number}: a prediction is missing or is not a valid CCS.")
        self.verify_checksum(run, content)  # last, because the row checks give more specific errors
        return AlignedPredictions(evaluation_set, values, bounds=bounds).select_rows(
            evaluation_set, row_indices
        )

    def load_split_predictions(self, evaluation_set: EvaluationSet) -> dict[str, AlignedPredictions]:
        """Return the entry's predictions for each test set of a split. A pooled split gives one item."""
        edition, split = evaluation_set.edition, evaluation_set.split
        assert edition is not None and split is not None
        if split == SUITE and self.metadata.outside_data:
            evaluation_set = EvaluationSet.from_suite(edition, split, outside_data=True)
        parts = evaluation_set.parts
        runs = {run.split: run for run in self.metadata.runs if run.digest == edition.digest}
        predictions = {
            name: self.load_run_predictions(runs[name], EvaluationSet.from_edition(edition, name))
            for name in parts or edition.get_test_sets(split)
            if name in runs
        }
        if not predictions or len(predictions) < len(parts):
            raise NotFoundError(
                f"The entry {self.metadata.name!r} has no predictions for {edition.name}/{split} "
                f"(revision {edition.revision})."
            )
        return (
            {split: AlignedPredictions.from_test_sets(evaluation_set, predictions)} if parts else predictions
        )


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """One run of an entry, with its predictions aligned with the test set.

    `modified_at` is the modification time of the entry's metadata. It orders runs of equal `submitted_at`.
    """

    metadata: EntryMetadata
    run: EntryRun
    predictions: AlignedPredictions
    modified_at: float = math.inf

    @property
    def entry_key(self) -> tuple[str, str]:
        """The entry's slug and the edition's digest. Runs that share them are pooled and held together."""
        return self.metadata.slug, self.run.digest


def serialize_predictions(predictions: AlignedPredictions, seeds: list[int]) -> bytes:
    """Return the content of an entry's prediction file: CSV with one row for each id, sorted by id."""
    table = pd.DataFrame(predictions.values, predictions.evaluation_set.rows["id"], _list_seed_columns(seeds))
    if predictions.bounds is not None:
        table[_list_seed_columns(seeds, _BOUND_SUFFIXES)] = np.hstack(list(predictions.bounds))
    table = table[~table.index.duplicated()].sort_index()
    return table.round(PREDICTION_DECIMALS).to_csv(lineterminator="\n").encode()


def compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _list_seed_columns(seeds: list[int], suffixes: tuple[str, ...] = ("",)) -> list[str]:
    return [f"seed_{seed}{suffix}" for suffix in suffixes for seed in seeds]


def _find_row_indices(file_ids: list[str], evaluation_set: EvaluationSet, path: Path) -> np.ndarray:
    """Return the index in the file of each row of `evaluation_set`. The two must have the same ids."""
    index_by_id = {id_: index for index, id_ in enumerate(file_ids)}
    expected_ids = evaluation_set.rows["id"].tolist()
    missing, unexpected = set(expected_ids) - index_by_id.keys(), index_by_id.keys() - set(expected_ids)
    if unexpected:
        hint = suggest_matching_fold(set(index_by_id), evaluation_set)
        raise StoredFileError(
            f"{path} has {len(unexpected):,} ids that are not in {evaluation_set.title}, and lacks "
            f"{len(missing):,} that are. {hint or 'It may be truncated, or belong to another edition.'}"
        )
    if missing:
        raise StoredFileError(
            f"{path} is truncated or incomplete: {len(missing):,} ids of {evaluation_set.title} are missing "
            f"({format_truncated_list(sorted(missing), 3)})."
        )
    if len(index_by_id) < len(file_ids):
        raise StoredFileError(f"{path} has {len(file_ids) - len(index_by_id):,} repeated ids.")
    return np.array([index_by_id[id_] for id_ in expected_ids])


def _get_file_sizes(directory: Path) -> dict[str, int]:
    """Return the size in bytes of each file of an entry, by relative path. Reject symbolic links."""
    paths = [path for path in directory.rglob("*") if path.name != ".DS_Store"]
    if links := [path for path in (directory, *paths) if path.is_symlink()]:
        raise SubmissionError(f"{links[0]} is a symbolic link; an entry may hold only regular files.")
    return {path.relative_to(directory).as_posix(): path.stat().st_size for path in paths if path.is_file()}
