"""The per-instrument correction: its parameters, its file format, and the Huber regression that fits it."""

import hashlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ccsbench.errors import StoredFileError
from ccsbench.models import CALIBRATION_FORMAT, CONFIG_FILENAME, compute_model_digest
from ccsbench.stats.huber_regression import fit_huber_ridge
from ccsbench.utils.files import PathLike, check_format_version, read_json, write_json

FORMAT_VERSION = 2
CCS_COLUMNS = ["ccs_pred", "ccs_low", "ccs_high"]

MIN_COMPOUNDS = 5
MAX_FOLDS = 25
MIN_COMPOUNDS_FOR_QUANTILE = 40
# Standard deviations in log CCS: of one standard's error, and of the prior of each coefficient.
NOISE_SD = 0.015
OFFSET_PRIOR_SD = 0.05
SLOPE_PRIOR_SD = 0.02
ADDUCT_PRIOR_SD = 0.006


@dataclass(frozen=True)
class Calibration:
    """A correction of one model's predictions for one instrument.

    log(corrected / predicted) = offset + the adduct's offset + slope × log(predicted / centre).
    The field names are the keys of the calibration file.
    """

    model_digest: str
    offset: float = 0.0
    slope: float = 0.0
    centre: float = 200.0
    ccs_range: tuple[float, float] = (200.0, 200.0)  # of the standards; the slope is not extrapolated
    adduct_offsets: dict[str, float] = field(default_factory=dict)
    interval_factor: float = 1.0
    summary: dict[str, Any] = field(default_factory=dict)  # the cross-validation results
    # The inputs for a refit when the pretrained weights change.
    standards: list[tuple[str, str, float]] = field(default_factory=list)  # SMILES, adduct and CCS
    narrow: bool = False
    is_for_shipped_model: bool = False

    def compute_log_correction(self, ccs: pd.Series, adducts: pd.Series) -> pd.Series:
        """Return log(corrected / uncorrected) for each ion."""
        size_term = self.slope * np.log(ccs.clip(*self.ccs_range) / self.centre)
        return self.offset + size_term + adducts.map(self.adduct_offsets).astype(float).fillna(0)

    def apply(self, predictions: pd.DataFrame, adducts: pd.Series) -> pd.DataFrame:
        """Return the corrected `CCS_COLUMNS`, with each interval rescaled around its prediction."""
        ccs = predictions["ccs_pred"]
        ratios = predictions[CCS_COLUMNS].div(ccs, axis=0) ** self.interval_factor
        return ratios.mul(ccs * np.exp(self.compute_log_correction(ccs, adducts)), axis=0)

    def write(self, path: PathLike) -> None:
        """Write the calibration to a JSON file."""
        document = {item.name: getattr(self, item.name) for item in fields(Calibration)}
        write_json(path, {"format": CALIBRATION_FORMAT, "format_version": FORMAT_VERSION, **document})


def read_calibration(path: PathLike, model_directory: Path) -> Calibration:
    """Read a calibration file that is to be applied to the model in `model_directory`."""
    from pydantic import TypeAdapter, ValidationError

    document = read_json(path)
    if not isinstance(document, dict) or document.get("format") != CALIBRATION_FORMAT:
        raise StoredFileError(f"{path} is not a calibration file: expected format {CALIBRATION_FORMAT!r}.")
    if document.get("format_version") == 1:
        document = _migrate_from_version_1(document, model_directory)
    check_format_version(path, document.get("format_version"), FORMAT_VERSION)
    try:
        return TypeAdapter(Calibration).validate_python(document)
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise StoredFileError(f"{path} is corrupt: the key {key!r} is missing or invalid.") from None


def _migrate_from_version_1(document: dict[str, Any], model_directory: Path) -> dict[str, Any]:
    """Upgrade a version 1 document, whose model digest covered only the configuration and the arrays."""
    paths = [
        path
        for path in sorted(model_directory.rglob("[!.]*"))
        if path.name == CONFIG_FILENAME or path.suffix in (".safetensors", ".npz", ".npy")
    ]
    old_digest = hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in paths))
    migrated = document | {"format_version": 2}
    if document.get("model_digest") == old_digest.hexdigest()[:16]:
        migrated["model_digest"] = compute_model_digest(model_directory)
    return migrated


def fit_correction(standards: pd.DataFrame, model_digest: str) -> Calibration:
    """Fit the standards' log `error` by Huber regression, with a ridge prior on each coefficient."""
    log_ccs = np.log(standards["ccs_pred"].to_numpy())
    adduct_indices, adducts = pd.factorize(standards["adduct_used"], sort=True)
    design_matrix = np.column_stack(
        [np.ones(len(log_ccs)), log_ccs - log_ccs.mean(), np.eye(len(adducts))[adduct_indices]]
    )
    prior_sds = np.array([OFFSET_PRIOR_SD, SLOPE_PRIOR_SD, *[ADDUCT_PRIOR_SD] * len(adducts)])
    penalty = (NOISE_SD / prior_sds) ** 2
    # Replicates of an ion share the model's error, so their weights sum to one.
    weights = 1 / standards.groupby("id")["error"].transform("size").to_numpy()
    coefficients = fit_huber_ridge(
        design_matrix,
        standards["error"].to_numpy(),
        penalty,
        width=1.345 * NOISE_SD,
        rounds=10,
        weights=weights,
    )
    return Calibration(
        model_digest,
        offset=float(coefficients[0]),
        slope=float(coefficients[1]),
        centre=float(np.exp(log_ccs.mean())),
        ccs_range=(float(standards["ccs_pred"].min()), float(standards["ccs_pred"].max())),
        adduct_offsets=dict(zip(adducts, map(float, coefficients[2:]), strict=True)),
    )


def compute_out_of_fold_corrections(standards: pd.DataFrame, model_digest: str) -> pd.Series:
    """Return each standard's out-of-fold log correction, with the folds grouped by compound."""
    folds = pd.factorize(standards["compound"], sort=True)[0] % MAX_FOLDS
    corrections = [
        fit_correction(standards[folds != fold], model_digest).compute_log_correction(
            held_out["ccs_pred"], held_out["adduct_used"]
        )
        for fold, held_out in standards.groupby(folds)
    ]
    return pd.concat(corrections).reindex(standards.index)


def compute_interval_factor(scaled_errors: pd.Series, compounds: pd.Series) -> float:
    """Return the multiple of the model's interval that should cover 95% of new errors.

    `scaled_errors` are absolute errors in units of the interval's half-width. The factor is a conformal
    quantile for many compounds, a Student's t bound for few, and 1 below `MIN_COMPOUNDS`.
    """
    scaled_errors = scaled_errors.dropna()
    compound_count = compounds[scaled_errors.index].nunique()
    if compound_count < MIN_COMPOUNDS:
        return 1.0
    if compound_count >= MIN_COMPOUNDS_FOR_QUANTILE:
        return float(np.quantile(scaled_errors, 0.95 * (1 + 1 / compound_count), method="higher"))

    from scipy.special import stdtrit

    return float(stdtrit(compound_count - 1, 0.975) * np.sqrt(np.mean(scaled_errors**2)))
