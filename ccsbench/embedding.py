"""Generate the shared 3D conformers, with a report for each input row: `ccsbench.conformers`."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import Conformers, ConformerSettings
from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.chem.notation import parse_structure
from ccsbench.data.edition.reader import EditionLike, open_edition
from ccsbench.errors import CCSBenchError, InputError
from ccsbench.io.conformer_files import COORDINATE_FORMATS, write_conformers
from ccsbench.io.structure_files import StructureSource, is_file_source, iter_numbered_structures
from ccsbench.io.writers import TABLE_FORMATS, write_table
from ccsbench.utils.dask_backend import use_dask_cluster
from ccsbench.utils.files import PathLike
from ccsbench.utils.output_validation import infer_format_from_suffix, validate_output_path
from ccsbench.utils.parallel import map_parallel

_MOLECULE_BATCH_SIZE = 20_000
_CONFORMER_BATCH_SIZE = 5_000


def conformers(
    structures: StructureSource | None = None,
    out: PathLike | None = None,
    *,
    count: int = 1,
    limit: int | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Generate 3D conformers and store them in the cache.

    Args:
        structures: Anything that `predict` reads. Default: every molecule of an edition and its external
            sets.
        out: An `.sdf` or `.parquet` file for the result with its coordinates, or another table for the
            result alone.
        count: The number of conformers per molecule.
        limit: Process only this many rows, from the start.
        edition: The name or directory of an edition, or an `Edition`. Default: `core`, or the only one
            built.
        data_dir: The directory of the editions. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        workers: The number of processes. Default: one for each core.
        scheduler: The address of a Dask scheduler, to run on its cluster.

    Returns:
        A DataFrame with `row`, `smiles`, `conformers` (the number generated), `route` (the embedding method,
        or the reason for a failure) and `force_field`.

    Raises:
        InputError: `structures` is empty or cannot be read.
        InvalidArgumentError: `count` is not between 1 and 100.

    Example:
        >>> ccsbench.conformers(["CCO"])["conformers"].tolist()
        [1]
    """
    if out is not None:
        validate_output_path(out, "the result", (*TABLE_FORMATS, ".sdf"), [structures])
    with use_dask_cluster(scheduler):
        if structures is None:
            edition = open_edition(edition, data_dir)
            tables = [edition.records(), *(edition.fold(split, "test") for split in edition.splits)]
            smiles = pd.concat(tables)["smiles"].unique()[:limit]
            inputs = pd.DataFrame({"row": range(1, len(smiles) + 1), "smiles": smiles, "route": ""})
        else:
            inputs = _standardize_rows(structures, limit, workers)
        unlabelled_smiles = inputs["smiles"].map(remove_isotope_labels)
        unique_smiles = unlabelled_smiles[unlabelled_smiles != ""].unique()
        summaries: dict[str, tuple[int, str, str]] = {}
        for start in range(0, len(unique_smiles), _MOLECULE_BATCH_SIZE):
            batch = unique_smiles[start : start + _MOLECULE_BATCH_SIZE]
            conformers_by_smiles = get_or_generate_conformers(batch, ConformerSettings(count), workers)
            summaries |= {
                text: (len(result), result.route, result.force_field)
                for text, result in conformers_by_smiles.items()
            }
    rows = [
        (row, text, *summaries.get(key, (0, failure_reason, "")))
        for (row, text, failure_reason), key in zip(
            inputs.itertuples(index=False), unlabelled_smiles, strict=True
        )
    ]
    report = pd.DataFrame(rows, columns=["row", "smiles", "conformers", "route", "force_field"])
    if out is not None and infer_format_from_suffix(out) in COORDINATE_FORMATS:
        embedded = report.assign(smiles_embedded=unlabelled_smiles.to_numpy())
        write_conformers(_iter_cached_batches(embedded, ConformerSettings(count)), out)
    elif out is not None:
        write_table(report, out)
    return report


def _iter_cached_batches(report: pd.DataFrame, settings: ConformerSettings) -> Iterator[pd.DataFrame]:
    """Yield the report in batches of bounded memory, with each row's cached `Conformers` in `result`."""
    batch_size = _CONFORMER_BATCH_SIZE // settings.count
    for start in range(0, len(report), batch_size):
        batch = report[start : start + batch_size]
        cached = get_or_generate_conformers(batch.loc[batch["conformers"] > 0, "smiles_embedded"], settings)
        yield batch.assign(result=[cached.get(text, Conformers("")) for text in batch["smiles_embedded"]])


def _standardize_rows(structures: StructureSource, limit: int | None, workers: int | None) -> pd.DataFrame:
    texts = dict(islice(iter_numbered_structures(structures), limit))
    if not texts:
        raise InputError(f"{structures if is_file_source(structures) else 'The input'} has no structures.")
    results = map_parallel(_try_standardize_smiles, list(texts.values()), "Structures", workers)
    return pd.DataFrame(results, pd.Index(texts, name="row"), ["smiles", "route"]).reset_index()


def _try_standardize_smiles(text: str) -> tuple[str, str]:
    """Return the standardized SMILES and an error message, one of which is empty."""
    try:
        return parse_structure(text)[0].smiles, ""
    except CCSBenchError as error:
        return "", str(error)
