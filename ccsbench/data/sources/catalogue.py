"""The catalogue of sources: their readers, citations and terms, and verified copies of their files."""

import csv
import os
import pkgutil
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from importlib.resources import files
from pathlib import Path

from ccsbench.data.sources.rows import RawRow
from ccsbench.errors import DownloadError, InputError, NotFoundError
from ccsbench.utils.files import PathLike, compute_file_digest, get_cache_directory, write_file_atomically
from ccsbench.utils.progress import track_progress

RAW_SOURCES_DIRECTORY = Path(str(files("ccsbench_raw_sources")))


@dataclass(frozen=True)
class RawFile:
    """A pinned download: one row of files.tsv."""

    file: str
    sha256: str
    url: str


@dataclass(frozen=True)
class SourceInfo:
    """A source's citation, terms and file patterns. The fields are keys in manifest.json."""

    title: str
    citation: str
    terms: str
    files: list[str]


@cache
def _load_entries() -> dict[str, dict]:
    return tomllib.loads((RAW_SOURCES_DIRECTORY / "sources.toml").read_text(encoding="utf-8"))


@cache
def load_source_catalogue() -> dict[str, SourceInfo]:
    """Return the sources of sources.toml by name."""
    return {
        name: SourceInfo(entry["title"], entry["citation"], entry["terms"], entry["files"])
        for name, entry in _load_entries().items()
    }


def read_source(name: str, raw_directory: Path) -> list[RawRow]:
    """Return the rows of a source, from the reader that sources.toml names for it."""
    return pkgutil.resolve_name(_load_entries()[name]["reader"])(raw_directory)


def list_raw_files(sources: Iterable[str]) -> list[RawFile]:
    """Return the pinned files that these sources need."""
    patterns = [pattern for source in sources for pattern in load_source_catalogue()[source].files]
    lines = (RAW_SOURCES_DIRECTORY / "files.tsv").read_text(encoding="utf-8").splitlines()
    all_files = (RawFile(**row) for row in csv.DictReader(lines, delimiter="\t"))
    return [
        raw_file for raw_file in all_files if any(fnmatch(raw_file.file, pattern) for pattern in patterns)
    ]


def list_identifier_columns() -> list[tuple[RawFile, list[str]]]:
    """Return each file that has CAS numbers or accessions, with the headers of their columns."""
    return [
        (raw_file, entry["identifiers"][raw_file.file])
        for name, entry in _load_entries().items()
        for raw_file in list_raw_files([name])
        if raw_file.file in entry.get("identifiers", ())
    ]


def find_local_raw_file(raw_file: RawFile) -> Path | None:
    """Return the verified copy in `CCSBENCH_RAW_DIR` or the download cache, or None if it is absent."""
    path = Path(os.environ.get("CCSBENCH_RAW_DIR") or get_cache_directory("raw")) / raw_file.file
    return path if path.is_file() and _has_valid_checksum(path, raw_file) else None


def fetch_raw_files(sources: Iterable[str], raw_dir: PathLike | None = None, *, verify: bool = True) -> Path:
    """Return a directory with the files of `sources`.

    It is `raw_dir` or `CCSBENCH_RAW_DIR` if either is set, and otherwise the download cache.

    Raises:
        NotFoundError: A local file is missing.
        InputError: `verify` is set, and a local file fails its checksum.
        DownloadError: A download fails.
    """
    raw_files = list_raw_files(sources)
    local_directory = raw_dir or os.environ.get("CCSBENCH_RAW_DIR")
    if not local_directory:
        return download_raw_files(raw_files, get_cache_directory("raw"))
    for raw_file in raw_files:
        path = Path(local_directory) / raw_file.file
        if not path.is_file():
            raise NotFoundError(f"{path} is missing. It comes from {raw_file.url}")
        if verify and not _has_valid_checksum(path, raw_file):
            raise InputError(
                f"{path} is truncated or altered: its SHA-256 checksum is not {raw_file.sha256}. "
                f"Download it again from {raw_file.url} or pass `verify=False` to use it as it is."
            )
    return Path(local_directory)


def download_raw_files(raw_files: Iterable[RawFile], directory: Path) -> Path:
    """Download each file that is missing from `directory` or fails its checksum, and return `directory`."""
    missing = [
        raw_file
        for raw_file in raw_files
        if not (
            (directory / raw_file.file).is_file() and _has_valid_checksum(directory / raw_file.file, raw_file)
        )
    ]
    with track_progress("Downloading files", len(missing)) as advance:
        for raw_file in missing:
            with write_file_atomically(directory / raw_file.file) as temporary_path:
                temporary_path.write_bytes(_download_content(raw_file))
                if not _has_valid_checksum(temporary_path, raw_file):
                    raise DownloadError(
                        f"{raw_file.url} sent a truncated or altered file: its SHA-256 differs."
                    )
            advance(1)
    return directory


def _download_content(raw_file: RawFile) -> bytes:
    from ccsbench.utils import http

    mirror = os.environ.get("CCSBENCH_MIRROR_URL")
    url = f"{mirror.rstrip('/')}/{raw_file.file}" if mirror else raw_file.url
    advice = "Completed files are kept: run the command again later, or pass local copies as `raw_dir=...`."
    try:
        response = http.send_request(url)
    except http.RequestError as error:
        if error.is_unreachable:
            advice = (
                "Without a network, either pass local copies as `raw_dir=...` or CCSBENCH_RAW_DIR, "
                "or run `ccsbench demo`, which needs no download."
            )
        raise DownloadError(f"Could not download {raw_file.file} from {url} ({error}). {advice}") from None
    if response.status != 200:
        raise DownloadError(
            f"Could not download {raw_file.file} from {url} (HTTP {response.status}). {advice}"
        )
    return response.data


def _has_valid_checksum(path: Path, raw_file: RawFile) -> bool:
    return compute_file_digest(path) == raw_file.sha256
