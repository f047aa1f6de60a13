"""Metrics of the predicted differences between related ions. A low MPD can result from size alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.chem.identifiers import MOLECULE_SLICE, SKELETON_SLICE
from ccsbench.stats.metrics import compute_spearman, infer_rounding_step

MIN_SPEARMAN_PAIR_COUNT = 5
ISOMER_DIFFERENCE_THRESHOLDS = (1, 3)  # percent; below 1%, two laboratories would not agree on the order
_MAX_IONS_PER_KEY = 300  # bounds the quadratic number of pairs of one formula and adduct
_TIE_TOLERANCE = 5e-4  # Å²; float32 arithmetic separates two equal predictions by less


class _AveragedIons(NamedTuple):
    """Ions sorted by molecule and adduct, each with the mean of its repeated measurements."""

    row_index: np.ndarray
    molecule: np.ndarray
    adduct: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray

    def compute_differences(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the measured and the predicted CCS at the indices `second`, minus those at `first`."""
        return self.measured[second] - self.measured[first], self.predicted[second] - self.predicted[first]


def score_adduct_shifts(rows: pd.DataFrame, predictions: np.ndarray) -> pd.DataFrame:
    """Score the predicted change in CCS between two adducts of one molecule.

    Args:
        rows: The records, with `inchikey`, `adduct` and `ccs`.
        predictions: The predicted CCS, of shape (rows, seeds).

    Returns:
        One row per pair of adducts, with the `sign_agreement` and the `spearman` correlation of the changes.
        `commoner_sign` is the agreement of always predicting the majority sign.
    """
    ions = _average_ions(rows, predictions)
    all_first, all_second = _find_index_pairs(ions.molecule)  # the adducts of one molecule are sorted
    adduct_codes, adduct_names = pd.factorize(ions.adduct, sort=True)
    pair_codes = adduct_codes[all_first] * len(adduct_names) + adduct_codes[all_second]
    rounding_step, scores = infer_rounding_step(predictions), []
    for pair_code in np.unique(pair_codes):
        first, second = all_first[pair_codes == pair_code], all_second[pair_codes == pair_code]
        measured_shift, predicted_shift = ions.compute_differences(first, second)
        is_nonzero = measured_shift != 0
        if not is_nonzero.any():
            continue
        # If a model adds one constant per adduct, its shifts differ only by rounding, and have no ranking.
        has_variance = np.ptp(predicted_shift, axis=0) > 2.5 * rounding_step
        spearman = np.nan
        if has_variance.all() and len(first) >= MIN_SPEARMAN_PAIR_COUNT:
            spearman = float(np.mean([compute_spearman(measured_shift, run) for run in predicted_shift.T]))
        positive_fraction = np.mean(measured_shift[is_nonzero] > 0)
        majority_fraction = max(positive_fraction, 1 - positive_fraction)
        agreement = _compute_sign_agreement(measured_shift[is_nonzero], predicted_shift[is_nonzero])
        adducts = ions.adduct[first[0]], ions.adduct[second[0]]
        scores.append((*adducts, len(first), agreement, majority_fraction, spearman))
    table = pd.DataFrame(
        scores, columns=["from", "to", "pairs", "sign_agreement", "commoner_sign", "spearman"]
    )
    return table.sort_values("pairs", ascending=False, kind="stable", ignore_index=True)


def score_isomer_order(rows: pd.DataFrame, predictions: np.ndarray) -> pd.DataFrame:
    """Score the predicted order of isomers that share an adduct and differ in measured CCS.

    Returns:
        One row per isomer type and threshold, with the fraction `ordered_correctly`. Chance is 0.5.
    """
    is_reported = ~rows["inferred"].to_numpy(bool) if "inferred" in rows else np.ones(len(rows), bool)
    ions = _average_ions(rows, predictions, is_reported)
    first, second = _find_index_pairs(rows["formula"].to_numpy(object)[ions.row_index] + " " + ions.adduct)
    measured_difference, predicted_difference = ions.compute_differences(first, second)
    percent_difference = 200 * np.abs(measured_difference) / (ions.measured[first] + ions.measured[second])
    skeletons = ions.molecule.astype(f"U{SKELETON_SLICE.stop}")
    is_stereoisomer = skeletons[first] == skeletons[second]
    scores = []
    for isomer_type, has_type in (
        ("structural isomers", ~is_stereoisomer),
        ("stereoisomers", is_stereoisomer),
    ):
        for threshold in ISOMER_DIFFERENCE_THRESHOLDS:
            if (mask := has_type & (percent_difference > threshold)).any():
                agreement = _compute_sign_agreement(measured_difference[mask], predicted_difference[mask])
                scores.append((isomer_type, threshold, int(mask.sum()), agreement))
    return pd.DataFrame(scores, columns=["kind", "differ_by_over", "pairs", "ordered_correctly"])


def _average_ions(
    rows: pd.DataFrame, predictions: np.ndarray, mask: np.ndarray | bool = True
) -> _AveragedIons:
    row_indices = np.flatnonzero(rows["inchikey"].notna().to_numpy() & mask)
    molecules = rows["inchikey"].str[MOLECULE_SLICE].to_numpy(object)[row_indices]
    adducts = rows["adduct"].to_numpy(object)[row_indices]
    _, first, ion_codes = np.unique((molecules + adducts).astype(str), return_index=True, return_inverse=True)
    ccs_values = pd.DataFrame(np.column_stack([rows["ccs"], predictions])[row_indices])
    means = ccs_values.groupby(ion_codes).mean().to_numpy()
    return _AveragedIons(row_indices[first], molecules[first], adducts[first], means[:, 0], means[:, 1:])


def _find_index_pairs(keys: np.ndarray) -> np.ndarray:
    """Return the index pairs that share a key, in an array of shape (2, pairs) with the lower index first."""
    codes = pd.factorize(keys)[0]
    order = np.argsort(codes, kind="stable")
    order = order[np.arange(len(order)) - np.searchsorted(codes[order], codes[order]) < _MAX_IONS_PER_KEY]
    pairs = [np.empty((2, 0), int)]
    for offset in range(1, min(np.bincount(codes).max(initial=0), _MAX_IONS_PER_KEY)):
        candidates = np.array([order[:-offset], order[offset:]])
        pairs.append(candidates[:, codes[candidates[0]] == codes[candidates[1]]])
    return np.hstack(pairs)


def _compute_sign_agreement(measured_difference: np.ndarray, predicted_difference: np.ndarray) -> float:
    """Return the fraction of differences with the correct sign. A predicted tie counts as 0.5."""
    is_correct = np.sign(predicted_difference) == np.sign(measured_difference)[:, None]
    return float(np.where(np.abs(predicted_difference) < _TIE_TOLERANCE, 0.5, is_correct).mean())
