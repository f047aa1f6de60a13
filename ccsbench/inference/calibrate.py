"""Fit a per-instrument correction from measured standards, if cross-validation shows a gain."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.chem.identifiers import SKELETON_SLICE
from ccsbench.chem.mobility import ccs_from_mobility
from ccsbench.data.edition.measurement_index import find_measurement_index
from ccsbench.data.sources.pubchem import PubChemClient
from ccsbench.errors import InputError, InvalidArgumentError, OutputError, format_truncated_list
from ccsbench.inference.calibration import (
    MIN_COMPOUNDS,
    Calibration,
    compute_interval_factor,
    compute_out_of_fold_corrections,
    fit_correction,
    read_calibration,
)
from ccsbench.inference.ion_requests import PredictionStatus, get_adduct_charges
from ccsbench.inference.name_resolver import NameResolver
from ccsbench.inference.predictor import Predictor, create_predictor
from ccsbench.io.ion_reader import EXCLUSION_NOTES
from ccsbench.io.structure_files import StructureSource, read_structures
from ccsbench.models import CALIBRATION_FORMAT, DEFAULT_MODEL, get_model_directory
from ccsbench.utils.files import PathLike, has_format_marker
from ccsbench.utils.output_validation import validate_output_path
from ccsbench.utils.progress import track_progress

logger = logging.getLogger(__name__)

MIN_KNOWN_SIMILARITY = 0.995  # at this Tanimoto similarity, a standard counts as a training molecule
MAX_LOG_DEVIATION = 0.15  # from the median error; more indicates a wrong structure or a dimer
MAX_LOG_OFFSET = 0.25  # instruments differ by a few percent; helium, or another unit, by far more

CalibrationLike = Calibration | PathLike | None


def calibrate(
    standards: StructureSource,
    out: PathLike | None = None,
    *,
    model: PathLike | None = None,
    column: str | None = None,
    narrow: bool = False,
    pubchem: bool = False,
    data_dir: PathLike | None = None,
) -> Calibration:
    """Fit a correction for one instrument, to pass to `predict` or `annotate`.

    Args:
        standards: A table or library of structures or names, with `adduct` and measured `ccs` or `1/K0`.
        out: A .json file to write the calibration to.
        model: A directory that `train` wrote. Default: the pretrained `fast` model.
        column: The header of the structure column, if it is not detected.
        narrow: Allow narrower intervals, as far as the standards outside the training set justify.
        pubchem: Query PubChem for the names and InChIKeys that no built edition contains.
        data_dir: The directory of the editions that resolve names. Default: `CCSBENCH_DATA_DIR`, or
            `./ccsbench-data`.

    Returns:
        The calibration. Its `summary` has the cross-validated error before and after the correction.

    Raises:
        InputError: The standards lack a required column, have fewer than 5 usable compounds, or are not
            cross sections in nitrogen.
        OutputError: `out` cannot be written, or is an existing file other than a calibration.

    Example:
        >>> standards = ccsbench.load(edition="sample").head(20)
        >>> ccsbench.calibrate(standards).summary["standards"]
        20
    """
    if out is not None:
        validate_output_path(out, "a calibration", [".json"], [standards])
        _validate_overwrite(Path(out))
    name_resolver = NameResolver(find_measurement_index(None, data_dir), PubChemClient() if pubchem else None)
    calibration = _fit_calibration(standards, create_predictor(model), name_resolver, column, narrow)
    if out is not None:
        calibration.write(out)
    return calibration


def _validate_overwrite(path: Path) -> None:
    if path.is_file() and path.stat().st_size and not has_format_marker(path, CALIBRATION_FORMAT):
        raise OutputError(f"{path} exists and is not a calibration file. Choose another output path.")


def apply_calibration(predictor: Predictor, source: CalibrationLike) -> Predictor:
    """Return `predictor` with the calibration from `source`, which is a `Calibration`, a path or None.

    A calibration for earlier pretrained weights is refitted from the standards that it stores.
    """
    if source is None:
        return predictor
    if isinstance(source, Calibration):
        calibration = source
    else:
        calibration = read_calibration(source, get_model_directory(predictor.model))
    if calibration.model_digest != predictor.digest:
        is_pretrained = predictor.model == DEFAULT_MODEL
        if not (is_pretrained and calibration.is_for_shipped_model):
            path = "FILE.json" if source is calibration else source
            model_option = "" if is_pretrained else f" --model {predictor.model}"
            raise InvalidArgumentError(
                f"The calibration was fitted for other weights than those of the model {predictor.model}. "
                f"Refit it: ccsbench calibrate STANDARDS --out {path}{model_option}"
            )
        logger.warning("The pretrained weights have changed; refitting the calibration from its standards.")
        standards = pd.DataFrame(calibration.standards, columns=["smiles", "adduct", "ccs"])
        calibration = _fit_calibration(
            standards, create_predictor(), NameResolver(None), None, calibration.narrow
        )
    return replace(predictor, calibration=calibration)


def _fit_calibration(
    source: StructureSource,
    predictor: Predictor,
    name_resolver: NameResolver,
    column: str | None,
    narrow: bool,
) -> Calibration:
    """Fit the interval factor, and the correction if its cross-validated gain exceeds one standard error."""
    source_name, predictions = _predict_standards(source, predictor, name_resolver, column)
    standards, exclusions = _select_usable_standards(predictions, source_name)
    out_of_fold_corrections = compute_out_of_fold_corrections(standards, predictor.digest)
    errors_before, errors_after = (
        100 * np.abs(np.exp(correction - standards["error"]) - 1)
        for correction in (0, out_of_fold_corrections)
    )
    gains = (errors_before - errors_after).groupby(standards["compound"]).mean()
    has_gain = bool(gains.mean() > gains.sem() and errors_after.mean() < errors_before.mean())

    calibration = fit_correction(standards, predictor.digest) if has_gain else Calibration(predictor.digest)
    residuals = standards["error"] - (out_of_fold_corrections if has_gain else 0)
    scaled_errors = residuals.abs() / np.log(standards["ccs_high"] / standards["ccs_pred"])
    is_known = standards["similarity"] >= MIN_KNOWN_SIMILARITY
    overall_factor = compute_interval_factor(scaled_errors, standards["compound"])
    unseen_factor = compute_interval_factor(scaled_errors[~is_known], standards["compound"])
    # Errors on training molecules are optimistic, so they may widen an interval but never narrow it.
    interval_factor = max(unseen_factor, overall_factor if overall_factor > 1 else 0, 0 if narrow else 1)
    summary: dict[str, Any] = {
        "standards": len(standards),
        "compounds": len(gains),
        "corrected": has_gain,
        "mpd_before": round(float(errors_before.mean()), 3),
        "mpd_after": round(float(errors_after.mean()), 3),
        "gain_standard_error": round(float(gains.sem()), 3),
        "left_out": exclusions,
        "known": standards.loc[is_known, ["row", "name"]].to_dict("records"),
    }
    return replace(
        calibration,
        interval_factor=interval_factor,
        summary=summary,
        standards=list(standards[["smiles_used", "adduct_used", "ccs"]].itertuples(False, None)),
        narrow=narrow,
        is_for_shipped_model=predictor.model == DEFAULT_MODEL,
    )


def _predict_standards(
    source: StructureSource, predictor: Predictor, name_resolver: NameResolver, column: str | None
) -> tuple[str, pd.DataFrame]:
    """Return the source's display name, and its predicted ions with their measured `ccs`."""
    chunks = []
    with track_progress("Predicting standards", None) as advance:
        for table in read_structures(source, column, name_resolver.headers, all_sheets=True):
            if not (table.adduct_column or table.ion_reader.columns.header_adducts):
                table.require_column("adduct")
            if not table.ion_reader.columns.has_ccs_or_mobility:
                table.require_column("ccs")
            measurements = table.build_measurements()
            requests = measurements.reset_index(drop=True)
            # A standard is one ion, so one without an adduct must not become the defaults of its polarity.
            requests.loc[requests["adduct"] == "", ["charge", "polarity"]] = ""
            ions = predictor(name_resolver.resolve_names(requests))
            converted_ccs = ccs_from_mobility(
                measurements["inverse_k0"].to_numpy(), ions["mz"], get_adduct_charges(ions["adduct_used"])
            )
            chunks.append(
                ions.assign(
                    ccs=pd.Series(measurements["ccs"].to_numpy(), ions.index).fillna(converted_ccs),
                    exclusion=measurements["exclusion"].array,
                    row=measurements.index,
                    name=measurements["name"].array,
                    sheet=table.get_text_column("sheet").loc[measurements.index].array,
                )
            )
            advance(len(table.frame))
    return table.name.partition(", sheet ")[0], pd.concat(chunks, ignore_index=True)


def _select_usable_standards(
    predictions: pd.DataFrame, source_name: str
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Return the standards to fit, with their log `error`, and the row and reason of each excluded one."""
    is_measured = (
        np.isfinite(predictions["ccs"]) & (predictions["ccs"] > 0) & (predictions["exclusion"] == "")
    )
    log_errors = np.log(predictions["ccs"].where(is_measured) / predictions["ccs_pred"])
    median_error = log_errors.dropna().median() if log_errors.notna().any() else 0
    is_outlier = (log_errors - median_error).abs() > MAX_LOG_DEVIATION
    is_invalid = (predictions["outcome"] == PredictionStatus.REFUSED) | (predictions["problem"] != "")
    reasons = pd.Series("", index=predictions.index)
    reasons[is_outlier] = "its CCS is over 15% out of line with the others"
    reasons[~is_measured] = "no measured CCS"
    reasons = reasons.mask(predictions["exclusion"] != "", predictions["exclusion"].replace(EXCLUSION_NOTES))
    reasons = reasons.mask(is_invalid, predictions["status"])

    excluded = predictions.assign(reason=reasons)[reasons != ""]
    location_columns = ["row", "sheet"] if excluded["sheet"].ne("").any() else ["row"]
    exclusions = excluded[[*location_columns, "reason"]].to_dict("records")
    exclusion_summary = format_truncated_list(
        f"{item.get('sheet', '')} row {item['row']} ({item['reason']})".strip() for item in exclusions
    )

    compounds = predictions["inchikey"].str[SKELETON_SLICE]
    standards = predictions.assign(error=log_errors, compound=compounds)[reasons == ""]
    compound_count = standards["compound"].nunique()
    if compound_count < MIN_COMPOUNDS:
        raise InputError(
            f"{source_name} has {compound_count} usable compounds, and a calibration needs {MIN_COMPOUNDS}."
            + (f" Excluded: {exclusion_summary}." if exclusions else "")
        )
    if abs(median_error) > MAX_LOG_OFFSET:
        raise InputError(
            f"The CCS values in {source_name} are {np.exp(median_error):.3g} times the predictions, which is "
            "too large for an instrument offset. Expected cross sections in Å², measured in nitrogen."
        )
    if exclusions:
        logger.warning("Excluded from %s: %s.", source_name, exclusion_summary)
    return standards, exclusions
