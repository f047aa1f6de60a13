"""The base class of `ensemble` and `fast`: from a residual and its expected error to a row of results."""

from abc import abstractmethod
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ccsbench.models import Model
from ccsbench.utils.files import read_json, write_json

from ..common.adduct_support import UNKNOWN_ADDUCT_PREFIX
from ..common.serialization import load_dataclass_arrays, save_dataclass_arrays
from .adduct_transfer import (
    AdductPairs,
    AdductTransferModel,
    fit_adduct_transfer,
    get_invalid_adduct_reasons,
    select_reference_adduct,
)
from .applicability_domain import ApplicabilityDomain
from .conformal import IntervalCalibration, build_shift_terms
from .descriptors import LOG_VOLUME
from .features import IonFeatures, featurise_ions
from .size_regression import RESIDUAL_UNIT, SizeRegression
from .training_similarity import FingerprintIndex

ION_BATCH_SIZE = 4000
EXTRAPOLATED_HALF_WIDTH = 0.3  # in log CCS; no data calibrates it
_MAX_TRANSFER_RECORDS_PER_ADDUCT = 150


class CalibratedModel(Model):
    """A size regression and a residual model, with conformal intervals and transfer to rare adducts."""

    retired_settings = ("allow_shift",)
    feature_workers: ClassVar[int | None] = None  # processes that featurise the ions to predict
    domain: ApplicabilityDomain
    size_regression: SizeRegression
    calibration: IntervalCalibration
    # A stored model may lack these. It then refuses adducts that it did not learn, and gives no similarity.
    adduct_transfer: AdductTransferModel | None = None
    fingerprint_index: FingerprintIndex | None = None

    @property
    def adducts(self) -> list[str]:
        """The adducts that are learned directly."""
        return self.domain.adducts

    @abstractmethod
    def _predict_batch(self, ions: IonFeatures, similarity: np.ndarray) -> np.ndarray:
        """Return the first two rows of `predict_residuals`. `similarity` has a value for each molecule."""

    def predict_residuals(self, ions: IonFeatures) -> np.ndarray:
        """Predict the residuals of the size regression.

        Returns:
            Three rows, with a column for each ion: the residual and its expected error, both in
            `RESIDUAL_UNIT`, and the Tanimoto similarity to the nearest training molecule.
        """
        results = []
        for start in range(0, len(ions), ION_BATCH_SIZE):
            batch = ions.select(slice(start, start + ION_BATCH_SIZE))
            similarity = np.full(len(batch.molecules), np.nan)
            if self.fingerprint_index:
                similarity = self.fingerprint_index.compute_nearest_similarity(batch.molecules)
            results.append(
                np.vstack([self._predict_batch(batch, similarity), similarity[batch.molecule_index]])
            )
        return np.hstack([np.empty((3, 0)), *results])

    def compute_conformal_scores(self, validation: pd.DataFrame) -> np.ndarray:
        """Return the signed error divided by the expected error, for each record with a learned adduct."""
        validation = validation[validation["adduct"].isin(self.adducts)]
        if validation.empty:
            return np.empty(0)
        ions = featurise_ions(validation, self.adducts)
        predicted, expected_error, _ = self.predict_residuals(ions)
        measured = self.size_regression.compute_residuals(ions, validation["ccs"].to_numpy(float))
        return (measured - predicted) / expected_error

    def predict(self, ions: pd.DataFrame) -> pd.DataFrame:
        if ions.empty:
            return ions[[]].assign(ccs_pred=0.0, status="", ccs_low=0.0, ccs_high=0.0, similarity=0.0)
        adducts = ions["adduct"].to_numpy(object)
        reference_adducts = {
            name: select_reference_adduct(name, self.adducts)
            for name in set(adducts).difference(self.adducts)
        }
        features = featurise_ions(
            ions.replace({"adduct": reference_adducts}), self.adducts, self.feature_workers
        )
        log_ccs, half_width, similarity = self._predict_learned_adducts(features)
        statuses = self.domain.get_statuses(features)
        is_extrapolated = statuses != "ok"

        rare = np.flatnonzero(ions["adduct"].isin(list(reference_adducts)))
        if len(rare) and (transfer := self.adduct_transfer):
            pairs = self._build_adduct_pairs(adducts[rare], features.select(rare), log_ccs[rare])
            refusals, warnings = get_invalid_adduct_reasons(pairs), transfer.get_warnings(pairs)
            log_ccs[rare] += np.where(refusals == "", transfer.predict_log_shift(pairs), np.nan)
            half_width[rare] = np.hypot(half_width[rare], transfer.compute_half_width(pairs))
            has_warning = (warnings != "") & ~is_extrapolated[rare]
            statuses[rare] = np.select([refusals != "", has_warning], [refusals, warnings], statuses[rare])
            is_extrapolated[rare] |= transfer.is_extrapolated(pairs)
        elif len(rare):
            log_ccs[rare], statuses[rare] = np.nan, UNKNOWN_ADDUCT_PREFIX + adducts[rare]

        half_width = np.maximum(half_width, EXTRAPOLATED_HALF_WIDTH * is_extrapolated)
        ccs, low, high = np.exp([log_ccs, log_ccs - half_width, log_ccs + half_width])
        return ions[[]].assign(
            ccs_pred=ccs, status=statuses, ccs_low=low, ccs_high=high, similarity=similarity
        )

    def _fit_adduct_transfer(self, records: pd.DataFrame) -> None:
        """Fit the transfer model to the rare adducts' records, and to the learned ones' as if rare."""
        reference_adducts = records["adduct"].map(
            {name: select_reference_adduct(name, self.adducts) for name in set(records["adduct"])}
        )
        shuffled = records.assign(reference_adduct=reference_adducts).sample(frac=1, random_state=self.seed)
        subset = shuffled.groupby("adduct").head(_MAX_TRANSFER_RECORDS_PER_ADDUCT)
        features = featurise_ions(subset.assign(adduct=subset["reference_adduct"]), self.adducts)
        log_ccs, _, _ = self._predict_learned_adducts(features)
        pairs = self._build_adduct_pairs(subset["adduct"].to_numpy(object), features, log_ccs)
        self.adduct_transfer = fit_adduct_transfer(pairs, subset["ccs"].to_numpy(float))

    def _predict_learned_adducts(self, ions: IonFeatures) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return log CCS, the interval's half-width, and the similarity to the nearest training molecule."""
        residual, expected_error, similarity = self.predict_residuals(ions)
        if self.calibration.shift.any():
            size = self.size_regression.standardize_descriptors(ions)[ions.molecule_index, LOG_VOLUME]
            residual += build_shift_terms(ions.adduct_index, len(self.adducts), size) @ self.calibration.shift
        return (
            self.size_regression.predict_log_ccs(ions) + RESIDUAL_UNIT * residual,
            RESIDUAL_UNIT * self.calibration.factor * expected_error,
            similarity,
        )

    def _build_adduct_pairs(
        self, adducts: np.ndarray, reference_ions: IonFeatures, reference_log_ccs: np.ndarray
    ) -> AdductPairs:
        reference_adducts = np.array(self.adducts, object)[reference_ions.adduct_index]
        descriptors = reference_ions.descriptors[reference_ions.molecule_index]
        return AdductPairs(adducts, reference_adducts, reference_log_ccs, descriptors)

    def write_weights(self, directory: Path) -> None:
        # The file names are part of the format: their sort order enters the model digest.
        write_json(directory / "domain.json", asdict(self.domain))
        save_dataclass_arrays(directory / "trend.safetensors", self.size_regression)
        save_dataclass_arrays(directory / "calibration.safetensors", self.calibration)
        if self.adduct_transfer and self.fingerprint_index:
            write_json(directory / "borrowing.json", asdict(self.adduct_transfer))
            save_dataclass_arrays(directory / "familiarity.safetensors", self.fingerprint_index)

    def read_weights(self, directory: Path) -> None:
        self.domain = ApplicabilityDomain(**read_json(directory / "domain.json"))
        self.size_regression = load_dataclass_arrays(directory / "trend.safetensors", SizeRegression)
        self.calibration = load_dataclass_arrays(directory / "calibration.safetensors", IntervalCalibration)
        transfer_path, index_path = directory / "borrowing.json", directory / "familiarity.safetensors"
        if transfer_path.exists() or index_path.exists():
            self.adduct_transfer = AdductTransferModel(**read_json(transfer_path))
            self.fingerprint_index = load_dataclass_arrays(index_path, FingerprintIndex)

    def describe(self) -> dict[str, Any]:
        return {"adducts": self.adducts}
