"""The public function `ccsbench.build`."""

import gc
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from importlib.metadata import version
from pathlib import Path

from ccsbench.data.builder import custom_edition, frozen_splits, official_edition
from ccsbench.data.builder.edition_specs import EDITIONS, get_edition_spec
from ccsbench.data.builder.report import render_data_report
from ccsbench.data.edition.manifest import BuildInfo
from ccsbench.data.edition.reader import (
    DEFAULT_EDITION,
    Edition,
    get_data_directory,
    is_edition,
    list_built_editions,
    open_edition,
)
from ccsbench.data.edition.writer import EditionData, compute_edition_digest, write_edition
from ccsbench.data.sources.catalogue import fetch_raw_files, load_source_catalogue
from ccsbench.errors import InvalidArgumentError, OutputError
from ccsbench.io import TableSource
from ccsbench.utils.directories import write_directory_atomically
from ccsbench.utils.files import PathLike, write_text

logger = logging.getLogger(__name__)

_LIBRARIES = ("ccsbench", "rdkit", "pandas", "pyarrow", "diptest")


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Disable the cyclic garbage collector inside the block.

    A build holds a million small objects and no cycles. Scanning them takes an eighth of its time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def build(
    edition: str | None = None,
    *,
    raw_dir: PathLike | None = None,
    data_dir: PathLike | None = None,
    add: TableSource | Sequence[TableSource] = (),
    name: str | None = None,
    alone: bool = False,
    external: Mapping[str, TableSource] | None = None,
    columns: Mapping[str, str] | None = None,
    pubchem: bool = False,
    verify: bool = True,
    replace: bool = False,
    workers: int | None = None,
) -> Edition:
    """Build an official edition, or a custom edition from user tables.

    Args:
        edition: `core` (the default), `paper`, `full` or `sample`; with `add`, the base edition.
        raw_dir: Directory of the raw files. Default: `CCSBENCH_RAW_DIR`, or download them.
        data_dir: Directory of the editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        add: One or more user tables.
        name: Name of the custom edition.
        alone: Build from `add` only, without a base edition.
        external: User tables to add as external test sets, by name.
        columns: The header of each field, such as `ccs`, that has a non-standard header.
        pubchem: Send the identifiers of rows without a structure to PubChem.
        verify: Require local raw files to match the catalogue's checksums.
        replace: Overwrite a different edition, or another revision, of the same name.
        workers: Number of processes. Default: one for each core.

    Returns:
        The edition that was written.

    Raises:
        InvalidArgumentError: An argument, or a combination of arguments, is not valid.
        NotFoundError: The edition or a local raw file does not exist.
        InputError: A raw file fails its checksum, or a user table has no usable row.
        DownloadError: A raw file cannot be downloaded, or PubChem is unavailable.
        OutputError: The output directory is locked, or holds data that would be lost.

    Example:
        >>> table = {"smiles": ["NCC(=O)O"], "adduct": ["[M+Na]+"], "ccs": [121.0]}
        >>> len(ccsbench.build(add=table, name="mine", alone=True, data_dir="editions").records())
        1
    """
    tables = list(add) if isinstance(add, list | tuple) else [add]
    if not tables and not external:
        if name or alone or columns or pubchem:
            raise InvalidArgumentError(
                "`name=...`, `alone=True`, `columns=...` and `pubchem=True` apply only to a user table. "
                "Pass one with `add=FILE`."
            )
        return _build_official(edition or DEFAULT_EDITION, raw_dir, data_dir, verify, replace, workers)

    if not name or not re.fullmatch(r"\w[\w-]{0,63}", name) or name.lower() in EDITIONS:
        raise InvalidArgumentError.from_value(
            "name", name, f"1 to 64 letters, digits, - and _, other than {', '.join(EDITIONS)}"
        )
    if alone and (edition or not tables):
        raise InvalidArgumentError(
            "`alone=True` requires `add=FILE`, and cannot be combined with `edition=...`."
        )
    user_tables = custom_edition.read_user_tables(name, tables, external or {}, columns or {})
    built_names = list_built_editions(data_dir)
    official_names = [built_name for built_name in built_names if built_name in EDITIONS]
    base_name = edition or (official_names[0] if len(official_names) == 1 else DEFAULT_EDITION)
    if not alone and base_name in EDITIONS and base_name not in built_names:
        _build_official(base_name, raw_dir, data_dir, verify, False, workers)
    base = None if alone else open_edition(base_name, data_dir)
    directory = get_data_directory(data_dir) / name
    _require_inputs_outside(directory, [*tables, *(external or {}).values(), base and base.folder])
    with (
        write_directory_atomically(directory, "an edition", is_edition) as staging_directory,
        _disable_garbage_collection(),
    ):
        edition_data = custom_edition.assemble_custom_edition(user_tables, base, pubchem, workers)
        digests = edition_data.compute_digests()
        if (
            is_edition(directory)
            and not replace
            and open_edition(directory.resolve()).digest != compute_edition_digest(digests)
        ):
            raise OutputError(
                f"{directory} holds another edition. Choose another `name=...`, or pass `replace=True`."
            )
        _write_edition_files(staging_directory, name, edition_data, digests, ["it holds tables of your own"])
    return open_edition(name, data_dir)


def _build_official(
    name: str,
    raw_dir: PathLike | None,
    data_dir: PathLike | None,
    verify: bool,
    replace: bool,
    workers: int | None,
) -> Edition:
    spec = get_edition_spec(name)
    sources = (*spec.sources, *spec.external_sets)
    directory = get_data_directory(data_dir) / name
    if is_edition(directory) and not replace:
        _require_same_revision(open_edition(directory.resolve()), name, spec.revision)
    raw_directory = fetch_raw_files(sources, raw_dir, verify=verify)
    _require_inputs_outside(directory, [raw_directory])
    with (
        write_directory_atomically(directory, "an edition", is_edition) as staging_directory,
        _disable_garbage_collection(),
    ):
        logger.info(f"Building {name}. Its values remain under their sources' terms:")
        for source_info in map(load_source_catalogue().__getitem__, sources):
            logger.info(f"  {source_info.title} ({source_info.citation}). {source_info.terms}")
        edition_data = official_edition.assemble_official_edition(
            spec, raw_directory, frozen_splits.load_frozen_folds(name), workers
        )
        digests = edition_data.compute_digests()
        _write_edition_files(
            staging_directory,
            name,
            edition_data,
            digests,
            frozen_splits.describe_differences(name, edition_data.records, digests),
        )
    return open_edition(name, data_dir)


def _require_same_revision(stored: Edition, name: str, revision: int) -> None:
    """Raise `OutputError` unless the stored edition has this `name` and `revision`."""
    if (stored.name, stored.revision) != (name, revision):
        backup_directory = stored.folder.with_name(f"{stored.name}-r{stored.revision}")
        raise OutputError(
            f"{stored.folder} holds revision {stored.revision} of {stored.name}, which this release cannot "
            f"build again; it builds revision {revision} of {name}. To keep it, rename it to "
            f"{backup_directory} and use it with `edition={backup_directory.name}`. "
            "To overwrite it, pass `replace=True`."
        )


def _write_edition_files(
    directory: Path, name: str, edition_data: EditionData, digests: dict[str, str], differences: list[str]
) -> None:
    build_info: BuildInfo = {
        "edition": name,
        "digest": compute_edition_digest(digests),
        "official": not differences,
        "differences": differences,
        "built": date.today().isoformat(),
        "libraries": {library: version(library) for library in _LIBRARIES},
        "digests": digests,
    }
    manifest = write_edition(directory, edition_data, build_info)
    write_text(directory / "report.html", render_data_report(edition_data, manifest))


def _require_inputs_outside(directory: Path, inputs: Sequence[object]) -> None:
    """Raise `OutputError` if replacing `directory` would delete one of the `inputs`."""
    for source in inputs:
        if isinstance(source, str | Path) and Path(source).resolve().is_relative_to(directory.resolve()):
            raise OutputError(
                f"{source} is an input, and the build would replace {directory}. Choose another `name=...`."
            )
