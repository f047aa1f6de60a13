"""Rank the candidates that match a feature's m/z, by measured CCS if available and otherwise predicted."""

from typing import cast

import numpy as np
import pandas as pd

from ccsbench.annotation.candidates import iter_listed_candidates, iter_measured_candidates
from ccsbench.annotation.feature_reader import read_features
from ccsbench.annotation.mz_search import CANDIDATE_KEY, MzTolerance, match_mz
from ccsbench.annotation.ranking import MatchTolerances, rank_candidates
from ccsbench.chem.adducts import AdductError, parse_adduct
from ccsbench.chem.ions import compute_ion_id, validate_adduct_losses
from ccsbench.chem.properties import classify_smiles
from ccsbench.data.edition.measurement_index import (
    DEFAULT_AGREEMENT_LIMIT,
    MeasurementIndex,
    find_measurement_index,
    require_measurement_index,
)
from ccsbench.data.edition.reader import EditionLike
from ccsbench.data.library.filters import Choices, MeasurementFilter, create_measurement_filter
from ccsbench.data.sources.pubchem import PubChemClient
from ccsbench.inference.batch_runner import use_scheduler
from ccsbench.inference.calibrate import CalibrationLike, apply_calibration
from ccsbench.inference.calibration import CCS_COLUMNS, Calibration
from ccsbench.inference.name_resolver import NameResolver
from ccsbench.inference.output_columns import MEASURED_COLUMNS
from ccsbench.inference.predictor import Adducts, Predictor, create_predictor, normalize_adduct_names
from ccsbench.inference.reference_values import expand_reference_values
from ccsbench.io import TableSource
from ccsbench.io.structure_files import CHUNK_ROWS, StructureSource
from ccsbench.io.writers import validate_output_table, write_table
from ccsbench.utils.files import PathLike
from ccsbench.utils.frames import concatenate_notes, is_member
from ccsbench.utils.parallel import map_parallel

OUTPUT_COLUMNS = [
    "feature_row", "feature_id", "feature_mz", "feature_rt", "feature_ccs", "rank", "status", "score", "name",
    "adduct", "mz", "ppm", *CCS_COLUMNS, "ccs_error_percent", "formula", "smiles", "inchikey",
    "candidate_row", "note", *MEASURED_COLUMNS, "ccs_basis", "ccs_tolerance_percent", "rt_error",
    "similarity", "peak", "peak_count", "is_doubtful", "cas", "feature_name",
]  # fmt: skip
_FEATURE_COLUMNS = ["feature_mz", "feature_ccs", "feature_rt"]


def annotate(
    features: TableSource,
    candidates: StructureSource | None = None,
    out: PathLike | None = None,
    *,
    ppm: float | None = None,
    mz_tolerance: float | None = None,
    ccs_tolerance: float | None = None,
    rt_tolerance: float = 0.5,
    polarity: str | None = None,
    adducts: Adducts = None,
    ignore_adducts: bool = False,
    source: Choices = None,
    chemical_class: Choices = None,
    platform: Choices = None,
    model: PathLike | None = None,
    calibration: CalibrationLike = None,
    column: str | None = None,
    edition: EditionLike = None,
    data_dir: PathLike | None = None,
    measured: bool = True,
    pubchem: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Rank candidate structures for measured features, by m/z, CCS and retention time.

    Args:
        features: An export of mzmine, MS-DIAL or MetaboScape, or a table with `mz` and `ccs` or `1/K0`.
        candidates: Any input that `predict` accepts. Default: the measured ions of the built editions.
        out: A table to write the result to.
        ppm: The m/z tolerance, in parts per million. Default: 10 ppm or 0.002, whichever is more.
        mz_tolerance: The m/z tolerance, in m/z units. With `ppm`, the larger of the two applies.
        ccs_tolerance: In percent, for every candidate. Default: a prediction's own interval, and for a
            measured peak slightly less than the agreement between laboratories.
        rt_tolerance: In minutes. It applies where the candidate list or your standards give a time.
        polarity: `positive` or `negative`, for features that state no polarity.
        adducts: The adducts to search for a feature that states none. Default: the common ones. A single
            one is also that of any listed CCS that has none.
        ignore_adducts: Take only the polarity from the features' own adducts.
        source: Use only the measurements of these sources or studies, such as `metlin` or a DOI.
        chemical_class: Consider only candidates of these classes, such as `lipid`.
        platform: Use only the measurements on these platforms, such as `DTIMS`.
        model: A directory that `train` wrote. Default: the pretrained `fast` model.
        calibration: A calibration that `calibrate` returned, or the path of its file.
        column: The header of the structure column, if it is not detected.
        edition: The only edition to take values and names from. Default: the largest built, and your own.
        data_dir: The editions' directory. Default: `CCSBENCH_DATA_DIR`, or `./ccsbench-data`.
        measured: Whether to score listed candidates by their measured CCS, where there is one.
        pubchem: Query PubChem for the names and InChIKeys that no built edition contains.
        workers: The number of processes. Default: one per core.
        scheduler: The address of a Dask scheduler, to run on its cluster.

    Returns:
        Every feature, in order, with one row per candidate that matches its m/z, the most likely first.
        `ccs_measured` is the candidate's peak that fits best. Unreadable candidates are listed last.

    Raises:
        InvalidArgumentError: A tolerance is out of range, a source, class or platform is unknown, or too
            many pairs match by m/z.
        InputError: The features have no m/z or no polarity, no candidate is readable, or the retention
            times of the two tables are in different units.
        NotFoundError: A named file, model or edition does not exist.
        OutputError: `out` cannot be written.

    Example:
        >>> features = {"mz": [760.585], "ccs": [284.0], "adduct": ["[M+H]+"]}
        >>> ccsbench.annotate(features, ["PC 34:1", "PC 34:2"])["name"].tolist()
        ['PC 34:1']
    """
    if out is not None:
        validate_output_table(out, [features, candidates, calibration])
    predictor = apply_calibration(create_predictor(model), calibration)
    open_index = require_measurement_index if candidates is None else find_measurement_index
    measurement_index = open_index(edition, data_dir)
    tolerances = MatchTolerances(
        mz=MzTolerance.from_options(ppm, mz_tolerance),
        rt_minutes=rt_tolerance,
        measured_ccs_percent=measurement_index.agreement_limit
        if measurement_index
        else DEFAULT_AGREEMENT_LIMIT,
        fixed_ccs_percent=ccs_tolerance,
    )
    measurements = measurement_index.measurements if measurement_index and (source or platform) else None
    criteria = create_measurement_filter(measurements, source, chemical_class, platform)
    adduct_names = normalize_adduct_names(adducts)
    feature_table = read_features(features, polarity, adduct_names, ignore_adducts)
    with use_scheduler(scheduler):
        if candidates is None:
            pairs, unreadable = _match_measured_ions(
                feature_table, cast(MeasurementIndex, measurement_index), criteria, tolerances.mz
            )
        else:
            name_resolver = NameResolver(measurement_index, PubChemClient() if pubchem else None)
            candidate_chunks = iter_listed_candidates(
                candidates, column, name_resolver, adduct_names, workers
            )
            pairs, unreadable = match_mz(feature_table, candidate_chunks, tolerances.mz)
            pairs = _filter_by_class(pairs, criteria.chemical_classes)
        pairs = _add_predictions(pairs, predictor, workers)
    if candidates is None:
        references = _prioritize_known_compounds(
            expand_reference_values(pairs, measurement_index, criteria, exact=True)
        )
    elif measured:
        references = expand_reference_values(pairs, measurement_index, criteria).assign(priority=0)
    else:
        references = expand_reference_values(pairs.assign(listed_ccs=np.nan), None).assign(priority=0)
    references = _add_reference_ccs(_number_listed_peaks(references), predictor.calibration)
    references = references.join(feature_table[_FEATURE_COLUMNS], on="feature_row")
    annotations = _build_output_table(rank_candidates(references, tolerances), feature_table, unreadable)
    if out is not None:
        write_table(annotations, out)
    return annotations


def _match_measured_ions(
    features: pd.DataFrame,
    measurement_index: MeasurementIndex,
    criteria: MeasurementFilter,
    tolerance: MzTolerance,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run `match_mz` on the measured molecules, and keep the ions with a value that meets `criteria`."""
    pairs, unreadable = match_mz(features, iter_measured_candidates(measurement_index), tolerance)
    ion_ids = list(map(compute_ion_id, pairs["inchikey"].tolist(), pairs["adduct"].tolist()))
    is_measured = is_member(
        pd.Series(ion_ids, pairs.index, str), criteria.apply(measurement_index.measurements)["id"]
    )
    return pairs[is_measured], unreadable


def _filter_by_class(pairs: pd.DataFrame, chemical_classes: frozenset[str]) -> pd.DataFrame:
    """Return the pairs whose structure has one of `chemical_classes`, or all of them if it is empty."""
    if not chemical_classes:
        return pairs
    class_by_smiles = {smiles: classify_smiles(smiles) for smiles in pairs["smiles"].unique() if smiles}
    return pairs[pairs["smiles"].map(class_by_smiles).isin(chemical_classes)]


def _prioritize_known_compounds(references: pd.DataFrame) -> pd.DataFrame:
    """Set `priority`: the user's standards, under their own names, then named compounds, then the others."""
    has_own_name = references["is_own"] & (references["peak_name"] != "")
    return references.assign(
        name=references["name"].mask(has_own_name, references["peak_name"]),
        priority=np.select([references["is_own"], references["name"] != ""], [0, 1], 2),
    )


def _number_listed_peaks(references: pd.DataFrame) -> pd.DataFrame:
    """Fill in `peak` and `peak_count` for the values that the candidate list gives."""
    listed_values = references.dropna(subset="listed_ccs").groupby(CANDIDATE_KEY)["listed_ccs"]
    return references.fillna(
        {"peak": listed_values.rank(method="dense"), "peak_count": listed_values.transform("nunique")}
    )


def _add_predictions(pairs: pd.DataFrame, predictor: Predictor, workers: int | None) -> pd.DataFrame:
    """Return `pairs` with predictions, and without the ions that cannot form."""
    key_columns = ["smiles", "formula", "adduct"]
    # Sorting keeps a molecule's ions in one chunk, so that it is featurized once.
    ions = pairs.drop_duplicates(key_columns).sort_values("smiles")[[*key_columns, "inchikey"]]
    ions = ions.loc[list(map(_can_form_ion, ions["formula"].tolist(), ions["adduct"].tolist()))]
    ion_ids = [
        inchikey and compute_ion_id(inchikey, adduct)
        for inchikey, adduct in ions[["inchikey", "adduct"]].to_numpy()
    ]
    ions = ions.assign(
        id=pd.array(ion_ids, str), smiles_used=ions["smiles"], adduct_used=ions["adduct"], problem=""
    )
    batch_size = 2 * CHUNK_ROWS
    chunks = [ions[start : start + batch_size] for start in range(0, len(ions) or 1, batch_size)]
    predictions = pd.concat(
        map_parallel(predictor.add_predictions, chunks, "Predicting", workers, chunk_size=1)
    )
    predictions["status"] = predictions["status"].mask(predictions["id"] == "", "")
    return pairs.merge(predictions.drop(columns=["inchikey", "problem"]), on=key_columns)


def _add_reference_ccs(references: pd.DataFrame, calibration: Calibration | None) -> pd.DataFrame:
    """Add `ccs_reference`, the measured value to score against. `calibration` corrects the public ones."""
    ccs, adducts = references["ccs_measured"].mask(references["is_predicted"]), references["adduct"]
    correction = (
        calibration.compute_log_correction(ccs, adducts) * ~references["is_own"] if calibration else 0
    )
    return references.assign(ccs_reference=ccs * np.exp(correction))


def _can_form_ion(formula: str, adduct: str) -> bool:
    try:
        validate_adduct_losses(formula, parse_adduct(adduct))
    except AdductError:
        return False
    return True


def _build_output_table(
    pairs: pd.DataFrame, features: pd.DataFrame, unreadable: pd.DataFrame
) -> pd.DataFrame:
    """Return the ranked pairs, plus a row for each unmatched feature and each unreadable candidate."""
    feature_rows = features.rename_axis("feature_row").reset_index()
    feature_rows = feature_rows.merge(pairs.drop(columns=_FEATURE_COLUMNS), "left", "feature_row")
    feature_rows["note"] = concatenate_notes(feature_rows["note_x"], feature_rows["note_y"].fillna(""))
    skip_reasons = feature_rows["skip_reason"]
    feature_rows["status"] = (
        feature_rows["status"].fillna("no candidate").mask(skip_reasons != "", skip_reasons)
    )
    unreadable_rows = unreadable[["name", "candidate_row"]].assign(
        status="unreadable candidate", note=unreadable["problem"]
    )
    columns = [name for name in OUTPUT_COLUMNS if name in feature_rows]
    annotations = pd.concat([feature_rows, unreadable_rows], ignore_index=True)[columns]
    return annotations.astype(
        dict.fromkeys(["feature_row", "rank", "candidate_row", "peak", "peak_count"], "Int64")
        | {"is_doubtful": "boolean"}
    )
