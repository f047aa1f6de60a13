"""Predict CCS for structures: into a DataFrame, or streamed into a table or library."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.chem.mobility import mobility_from_ccs
from ccsbench.data.edition.measurement_index import (
    MeasurementIndex,
    find_measurement_index,
    require_measurement_index,
)
from ccsbench.data.edition.reader import EditionLike
from ccsbench.data.sources.pubchem import PubChemClient
from ccsbench.errors import InvalidArgumentError
from ccsbench.inference.batch_runner import open_work_directory, predict_chunks, use_scheduler
from ccsbench.inference.calibrate import CalibrationLike, apply_calibration
from ccsbench.inference.ion_requests import PredictionStatus, get_adduct_charges
from ccsbench.inference.library_entries import LibraryEntryBuilder
from ccsbench.inference.library_formats import LIBRARY_FORMATS
from ccsbench.inference.library_writer import LibraryWriter
from ccsbench.inference.measured_values import add_measured_values, find_ion_peaks
from ccsbench.inference.name_resolver import NameResolver
from ccsbench.inference.output_columns import PredictionChunk, join_output_columns
from ccsbench.inference.predictor import Adducts, Predictor, create_predictor
from ccsbench.io.column_detection import StructureTable
from ccsbench.io.structure_files import (
    StructureSource,
    convert_structures_to_frame,
    is_file_source,
    read_structures,
)
from ccsbench.io.writers import validate_output_table, write_chunks
from ccsbench.utils.files import PathLike, commit_temporary_file
from ccsbench.utils.output_validation import infer_format_from_suffix

OUTPUT_FORMATS = ("table", *LIBRARY_FORMATS)


@dataclass(frozen=True)
class PredictionJob:
    """The settings of a prediction, apart from its input and output."""

    predictor: Predictor
    name_resolver: NameResolver = field(default_factory=lambda: NameResolver(None))
    measurement_index: MeasurementIndex | None = None
    neighbour_index: MeasurementIndex | None = None
    include_mobility: bool = False
    column: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    uses_listed_values: bool = False  # the caller also reads the input's CCS values and retention times

    def iter_chunks(
        self, source: StructureSource, checkpoint_directory: Path | None = None, *, preload: bool = False
    ) -> Iterator[PredictionChunk]:
        """Yield the predictions for `source` chunk by chunk, in input order.

        With `preload`, all of `source` is read first, so that the progress has a total.
        """
        tables = read_structures(source, self.column, self.name_resolver.headers, all_sheets=True)
        if self.uses_listed_values:
            tables = map(_log_measurement_columns, tables)
        chunks = list(tables) if preload else tables
        with use_scheduler(self.scheduler):
            for table, ions in predict_chunks(
                chunks, self.predictor, self.name_resolver, self.workers, checkpoint_directory
            ):
                include_adduct = bool(self.predictor.adducts) or table.adduct_column is None
                yield PredictionChunk(table, self._add_optional_columns(ions), include_adduct)

    def _add_optional_columns(self, ions: pd.DataFrame) -> pd.DataFrame:
        if self.include_mobility:
            charges = get_adduct_charges(ions["adduct_used"])
            ions = ions.assign(inverse_k0=mobility_from_ccs(ions["ccs_pred"], ions["mz"], charges).round(4))
        if self.neighbour_index:
            from ccsbench.inference.nearest_neighbours import add_nearest_neighbours  # it loads SciPy

            ions = add_nearest_neighbours(ions, self.neighbour_index)
        if self.measurement_index:
            ions = add_measured_values(ions, find_ion_peaks(ions, self.measurement_index))
        return ions


def _log_measurement_columns(table: StructureTable) -> StructureTable:
    """Return `table`, after logging its columns before the prediction can report them as unused."""
    table.log_measurement_columns()
    return table


def _open_lookups(
    edition: EditionLike, data_dir: PathLike | None, measured: bool, neighbours: bool, pubchem: bool
) -> tuple[NameResolver, MeasurementIndex | None, MeasurementIndex | None]:
    """Return a job's name resolver, and its indexes of measured values and of neighbours."""
    open_index = require_measurement_index if neighbours else find_measurement_index
    measurement_index = open_index(edition, data_dir)
    return (
        NameResolver(measurement_index, PubChemClient() if pubchem else None),
        measurement_index if measured else None,
        measurement_index if neighbours else None,
    )


def predict(
    source: StructureSource,
    adducts: Adducts = None,
    *,
    polarity: str | None = None,
    model: PathLike | None = None,
    calibration: CalibrationLike = None,
    column: str | None = None,
    measured: bool = True,
    neighbours: bool = False,
    mobility: bool = False,
    pubchem: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Predict the CCS of structures, with a 95% interval.

    Args:
        source: A SMILES, InChI, name, InChIKey or RDKit molecule; a list or Series of them; a DataFrame or
            a dictionary of columns; or the path of a table or of a .smi, SDF, MSP or MGF file.
        adducts: An adduct or a list of adducts, applied to every row; or a Series or array with one per row.
            Default: the adduct column, or `[M+H]+`, `[M-H]-` and `[M+Na]+`.
        polarity: `positive` or `negative`, to predict only ions of that polarity.
        model: A directory that `train` wrote. Default: the pretrained `fast` model.
        calibration: A calibration that `calibrate` returned, or the path of its file.
        column: The header of the structure column, if it is not detected.
        measured: Whether to add the measured values that a built edition has.
        neighbours: Add the most similar molecule that a built edition has, with its measured CCS.
        mobility: Add the predicted 1/K0, in nitrogen at 305 K, as `inverse_k0`.
        pubchem: Query PubChem for the names and InChIKeys that no built edition contains.
        edition: The only edition to take values and names from. Default: the largest built, and your own.
        data_dir: The editions' directory. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        workers: The number of processes. Default: one per core.
        scheduler: The address of a Dask scheduler, to run on its cluster.

    Returns:
        Every row of `source`, in order and once per adduct, with `mz`, `ccs_pred`, `ccs_low`, `ccs_high` and
        `status`. A DataFrame or Series keeps its index. An invalid row has the reason as its `status`.

    Raises:
        InvalidArgumentError: `adducts`, `polarity`, `model` and `calibration` are invalid or inconsistent.
        InputError: `source` cannot be read, or has no structure column.
        NotFoundError: A named file, model or edition does not exist.

    Example:
        >>> rows = ccsbench.predict(["Cn1cnc2c1c(=O)n(C)c(=O)n2C", "PC 34:1"], "[M+H]+")
        >>> rows["mz"].round(2).tolist(), rows["status"].tolist()
        ([195.09, 760.59], ['ok', 'ok'])
    """
    source, adducts = _normalize_inputs(source, adducts)
    predictor = apply_calibration(create_predictor(model, adducts, polarity), calibration)
    lookups = _open_lookups(edition, data_dir, measured, neighbours, pubchem)
    job = PredictionJob(predictor, *lookups, mobility, column, workers, scheduler)
    chunks = list(job.iter_chunks(source, preload=True))
    if not isinstance(source, pd.DataFrame):  # a file, or a plain list
        return pd.concat([chunk.to_frame() for chunk in chunks], ignore_index=True)
    ions = pd.concat([chunk.ions for chunk in chunks])
    input_rows = source.iloc[ions.index - 1]  # row numbers start at 1
    return join_output_columns(input_rows, ions, chunks[0].include_adduct).set_axis(input_rows.index)


def predict_file(
    source: StructureSource,
    out: PathLike,
    adducts: Adducts = None,
    *,
    format: str | None = None,
    polarity: str | None = None,
    model: PathLike | None = None,
    calibration: CalibrationLike = None,
    column: str | None = None,
    measured: bool = True,
    neighbours: bool = False,
    mobility: bool = False,
    pubchem: bool = False,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Predict CCS as `predict` does, but stream the result into a file in constant memory.

    An interrupted run resumes. A library cannot hold refused rows, so they go to `OUT.refused.csv`.

    Args:
        source: As in `predict`.
        out: The file to write, or `-` for standard output.
        adducts: As in `predict`.
        format: `table`, `mzmine`, `msdial`, `msp`, `skyline` or `patroon`. Default: from the suffix of `out`.
        polarity: `positive` or `negative`, to predict only ions of that polarity.
        model: A directory that `train` wrote. Default: the pretrained `fast` model.
        calibration: A calibration that `calibrate` returned, or the path of its file.
        column: The header of the structure column, if it is not detected.
        measured: Whether to add the measured values that a built edition has. A library also takes the
            CCS values of `source`.
        neighbours: Add the most similar molecule that a built edition has, with its measured CCS.
        mobility: Add the predicted 1/K0, in nitrogen at 305 K, as `inverse_k0`.
        pubchem: Query PubChem for the names and InChIKeys that no built edition contains.
        edition: The only edition to take values and names from. Default: the largest built, and your own.
        data_dir: The editions' directory. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        workers: The number of processes. Default: one per core.
        scheduler: The address of a Dask scheduler, to run on its cluster.

    Returns:
        The counts `rows`, `ions`, `ok`, `warning` and `refused`; `out`; the `files` written; and
        `refused_file`, the path of a library's table of refused rows, or None.

    Raises:
        InvalidArgumentError: `format` is unknown, or an argument is invalid as in `predict`.
        InputError: `source` cannot be read, or a library would have no entry.
        NotFoundError: A named file, model or edition does not exist.
        OutputError: `out` cannot be written, or another process is writing it.

    Example:
        >>> ccsbench.predict_file("PC 34:1", "lipids.csv", format="mzmine")["files"]
        ['lipids_negative.csv', 'lipids_positive.csv']
    """
    output_path = Path(out)
    format_name = format or ("msp" if infer_format_from_suffix(output_path) == ".msp" else "table")
    if format_name not in OUTPUT_FORMATS:
        raise InvalidArgumentError.from_value("format", format_name, f"one of {', '.join(OUTPUT_FORMATS)}")
    inputs = [source, calibration]
    library_writer = (
        LibraryWriter(format_name, output_path, inputs) if format_name in LIBRARY_FORMATS else None
    )
    if library_writer is None:
        validate_output_table(output_path, inputs)
    source, adducts = _normalize_inputs(source, adducts)
    predictor = apply_calibration(create_predictor(model, adducts, polarity), calibration)
    lookups = _open_lookups(edition, data_dir, measured, neighbours, pubchem)
    job = PredictionJob(predictor, *lookups, mobility, column, workers, scheduler)

    counts = Counter(dict.fromkeys(["rows", "ions", *map(str, PredictionStatus)], 0))
    with open_work_directory(output_path) as work_directory:
        if library_writer:
            entry_builder = LibraryEntryBuilder(
                job.measurement_index,
                use_listed_ccs=measured,
                use_public_ccs=calibration is None,
                has_single_adduct=len(predictor.adducts) == 1,
            )
            chunks = replace(job, measurement_index=None, uses_listed_values=True).iter_chunks(
                source, work_directory
            )
            written_paths, refusals_path = library_writer.write(
                _count_outcomes(chunks, counts), work_directory, entry_builder
            )
        else:
            chunks = _count_outcomes(job.iter_chunks(source, work_directory), counts)
            temporary_path = work_directory / f"temporary{''.join(output_path.suffixes[-2:])}"
            write_chunks((chunk.to_frame() for chunk in chunks), temporary_path)
            commit_temporary_file(temporary_path, output_path)
            written_paths, refusals_path = [output_path], None
    return {
        "out": str(output_path),
        "files": list(map(str, written_paths)),
        **counts,
        "refused_file": refusals_path and str(refusals_path),
    }


def _normalize_inputs(source: StructureSource, adducts: Adducts) -> tuple[StructureSource, Adducts]:
    """Convert a Series or dictionary `source` to a DataFrame, and per-row `adducts` to a column of it."""
    if not isinstance(adducts, pd.Series | np.ndarray):
        if isinstance(source, pd.Series | Mapping):
            return convert_structures_to_frame(source), adducts
        return source, adducts
    frame = None if is_file_source(source) else convert_structures_to_frame(source)
    if frame is None or len(frame) != len(adducts):
        source_description = "a file" if frame is None else f"{len(frame):,} rows"
        raise InvalidArgumentError(
            f"A Series or array of adducts needs one for each row, but there are {len(adducts):,} for "
            f"{source_description}. A list applies to every row."
        )
    are_indexed = isinstance(adducts, pd.Series) and isinstance(source, pd.Series | pd.DataFrame)
    if are_indexed and not frame.index.equals(pd.Series(adducts).index):
        raise InvalidArgumentError("`source` and `adducts` have different indexes.")
    return frame.assign(adduct=np.asarray(adducts)), None


def _count_outcomes(chunks: Iterator[PredictionChunk], counts: Counter[str]) -> Iterator[PredictionChunk]:
    """Yield `chunks` unchanged, adding their rows, ions and outcomes to `counts`."""
    for chunk in chunks:
        counts.update(chunk.ions["outcome"].tolist(), rows=len(chunk.table.frame), ions=len(chunk.ions))
        yield chunk
