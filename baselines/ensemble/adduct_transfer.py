"""Transfer to rare and unseen adducts: a reference adduct's CCS, shifted by how the two ions differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem

from ccsbench.chem.adducts import parse_adduct
from ccsbench.chem.structures import NON_METALS
from ccsbench.stats.huber_regression import fit_huber_ridge

from .descriptors import LOG_DENSITY, LOG_VOLUME, NITROGEN_FRACTION, ROTOR_FRACTION
from .graphs import ATOM_VOLUMES, HYDROGEN_VOLUME

# The prior mean and standard deviation of each term's coefficient. The keys are stored.
_PRIORS = {
    "polarisation": (1.0, 0.2),
    "gain": (0.3, 0.15),
    "loss": (0.55, 0.15),
    "metal": (0.3, 0.2),
    "multimer": (0.48, 0.05),
    "multimer by size": (0.0, 0.03),
    "charge": (0.15, 0.1),
    "charge by size": (0.0, 0.05),
    "charge by rotors": (0.0, 0.05),
    "charge by nitrogen": (0.0, 0.05),
}
RESIDUAL_STD = 0.015  # in log CCS, per charge: what a record adds to the error of the reference adduct
OFFSET_STD = 0.02  # of an adduct's own offset, per charge and per molecule in the ion
POLARISATION_LIMIT = 102  # Å² per charge: a point ion's cross section in nitrogen at 300 K (Langevin)
MIN_VOLUME_PER_CHARGE = 5  # in carbon atoms
SUFFICIENT_RECORD_COUNT = 30  # of an adduct: fewer give a warning, and more add no weight
_ALKALI_METALS = ("Li", "Na", "K", "Rb", "Cs")


class AdductComposition(NamedTuple):
    """Arrays with a value for each ion."""

    multimer: np.ndarray
    charge: np.ndarray  # absolute
    volume_change: np.ndarray  # from non-metal atoms
    metal_mass: np.ndarray  # gained


class AdductPairs(NamedTuple):
    """Ions, each paired with the same molecule's ion of a learned reference adduct."""

    adducts: np.ndarray
    reference_adducts: np.ndarray
    reference_log_ccs: np.ndarray  # as predicted
    descriptors: np.ndarray

    @property
    def volume(self) -> np.ndarray:
        return np.exp(self.descriptors[:, LOG_VOLUME], dtype=float)


@dataclass(frozen=True)
class AdductTransferModel:
    """A regression of the shift from the reference adduct. The field names are keys in `borrowing.json`."""

    coefficients: dict[str, float]
    offsets: dict[str, float]  # by adduct
    records: dict[str, int]  # counts, by adduct
    least_charged_volume: float | None  # below it, a multiply charged ion is extrapolated

    def predict_log_shift(self, pairs: AdductPairs) -> np.ndarray:
        """Return each ion's log CCS minus that of its reference ion."""
        offsets = pd.Series(self.offsets, dtype=float).reindex(pairs.adducts, fill_value=0).to_numpy()
        return _build_design_matrix(pairs) @ [self.coefficients[name] for name in _PRIORS] + offsets

    def compute_half_width(self, pairs: AdductPairs) -> np.ndarray:
        """Return the half-width to add in quadrature to the reference ion's. Records narrow it."""
        ion = _stack_compositions(pairs.adducts)
        log_volume_ratio = _compute_log_volume_ratio(ion, pairs.volume)
        offset_std = OFFSET_STD * ion.charge * ion.multimer + 0.1 * np.abs(log_volume_ratio)
        # An adduct's records mostly come from one study, so they never determine its offset exactly.
        effective_counts = np.minimum(self._get_record_counts(pairs), SUFFICIENT_RECORD_COUNT)
        return 2 * np.hypot(RESIDUAL_STD * ion.charge, offset_std / np.sqrt(1 + effective_counts / 10))

    def is_extrapolated(self, pairs: AdductPairs) -> np.ndarray:
        is_multiply_charged = _stack_compositions(pairs.adducts).charge > 1
        return is_multiply_charged & (pairs.volume < (self.least_charged_volume or np.inf))

    def get_warnings(self, pairs: AdductPairs) -> np.ndarray:
        """Return a warning for each ion, or an empty string where enough records support it."""
        counts = self._get_record_counts(pairs)
        count_warnings = [
            f"the model learned {'few' if count else 'no'} {adduct} ions, "
            f"so this is estimated from {reference_adduct}"
            if count < SUFFICIENT_RECORD_COUNT
            else ""
            for adduct, reference_adduct, count in zip(
                pairs.adducts, pairs.reference_adducts, counts, strict=True
            )
        ]
        size_warning = "the model learned no multiply charged ion as small as this"
        return np.where(self.is_extrapolated(pairs), size_warning, np.array(count_warnings, object))

    def _get_record_counts(self, pairs: AdductPairs) -> np.ndarray:
        return pd.Series(self.records, dtype=int).reindex(pairs.adducts, fill_value=0).to_numpy()


def fit_adduct_transfer(pairs: AdductPairs, ccs: np.ndarray) -> AdductTransferModel:
    """Fit a Huber regression that shrinks each coefficient towards its prior mean."""
    codes, adducts = pd.factorize(pairs.adducts, sort=True)
    counts, charge = np.bincount(codes), _stack_compositions(pairs.adducts).charge
    prior_means, prior_stds = np.array([*_PRIORS.values(), *[(0, OFFSET_STD)] * len(adducts)]).T
    design = np.hstack([_build_design_matrix(pairs), np.eye(len(adducts))[codes]])
    weights = np.minimum(SUFFICIENT_RECORD_COUNT / counts[codes], 1) / charge**2
    target = np.log(ccs) - pairs.reference_log_ccs - design @ prior_means
    deviations = fit_huber_ridge(design, target, (0.03 / prior_stds) ** 2, 0.03, 4, weights)
    coefficients = (prior_means + deviations).tolist()
    return AdductTransferModel(
        dict(zip(_PRIORS, coefficients, strict=False)),
        dict(zip(adducts, coefficients[len(_PRIORS) :], strict=True)),
        dict(zip(adducts, counts.tolist(), strict=True)),
        0.8 * float(pairs.volume[charge > 1].min()) if (charge > 1).any() else None,
    )


def select_reference_adduct(adduct: str, learned_adducts: list[str]) -> str:
    """Return the standard adduct of the same type as `adduct`, or else the simplest of `learned_adducts`."""
    *_, metal_mass = _compute_composition(adduct)
    standard = "[M-H]-" if parse_adduct(adduct).charge < 0 else "[M+Na]+" if metal_mass > 0 else "[M+H]+"
    if standard in learned_adducts:
        return standard
    return min(learned_adducts, key=lambda name: np.abs(_compute_composition(name)).sum())


def get_invalid_adduct_reasons(pairs: AdductPairs) -> np.ndarray:
    """Return the reason that each ion cannot exist, or an empty string if it can."""
    ion = _stack_compositions(pairs.adducts)
    ion_volume = ion.multimer * pairs.volume + ion.volume_change
    is_overcharged = (ion.charge > 1) & (ion_volume < MIN_VOLUME_PER_CHARGE * ion.charge)
    masks_by_reason: Mapping[str, np.ndarray] = {
        "its atoms cannot carry the charge of ": np.array(list(map(_has_inconsistent_charge, pairs.adducts))),
        "nothing is left of the molecule as ": ion_volume < 0.5,
        "the molecule is too small to hold the charges of ": is_overcharged,
    }
    return np.select(
        list(masks_by_reason.values()), [reason + pairs.adducts for reason in masks_by_reason], ""
    )


@cache
def _has_inconsistent_charge(name: str) -> bool:
    """Return whether the charge contradicts its carriers, as in [M+Na]- and [M+H]-.

    A molecule can lose a hydride, so [M-H]+ is consistent.
    """
    adduct = parse_adduct(name)
    atoms = dict(adduct.atoms)
    if not atoms.keys() <= {"H", *_ALKALI_METALS}:
        return False
    carrier_charge = sum(atoms.values())
    return carrier_charge != adduct.charge if atoms.keys() - {"H"} else adduct.charge < 0 < carrier_charge


def _build_design_matrix(pairs: AdductPairs) -> np.ndarray:
    return _compute_terms(pairs, pairs.adducts) - _compute_terms(pairs, pairs.reference_adducts)


def _compute_terms(pairs: AdductPairs, adducts: np.ndarray) -> np.ndarray:
    """Return a column for each key of `_PRIORS`, in order."""
    ion, volume = _stack_compositions(adducts), pairs.volume
    log_volume_ratio = _compute_log_volume_ratio(ion, volume)
    mass = volume * np.exp(pairs.descriptors[:, LOG_DENSITY])
    log_multimer, log_charge = np.log(ion.multimer), np.log(ion.charge)
    return np.column_stack(
        [
            np.log1p((ion.charge**4 - 1) * (POLARISATION_LIMIT / np.exp(pairs.reference_log_ccs)) ** 4) / 4,
            np.maximum(log_volume_ratio, 0),
            np.minimum(log_volume_ratio, 0),
            np.log1p(np.maximum(ion.metal_mass, 0) / mass),
            log_multimer,
            log_multimer * np.log(volume / 30),
            log_charge**2,
            log_charge * np.log(np.maximum(volume, 50) / 120),
            (ion.charge > 1) * (pairs.descriptors[:, ROTOR_FRACTION] - 0.5),
            (ion.charge > 1) * (5 * pairs.descriptors[:, NITROGEN_FRACTION] - 0.5),
        ]
    )


def _compute_log_volume_ratio(ion: AdductComposition, molecule_volume: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(1 + ion.volume_change / (ion.multimer * molecule_volume), 0.01))


def _stack_compositions(adducts: np.ndarray) -> AdductComposition:
    return AdductComposition(
        *np.array([_compute_composition(name) for name in adducts], float).reshape(-1, 4).T
    )


@cache
def _compute_composition(name: str) -> tuple[float, float, float, float]:
    """Return the fields of `AdductComposition` for one adduct."""
    adduct, periodic_table = parse_adduct(name), Chem.GetPeriodicTable()
    volume_change = metal_mass = 0.0
    for element, count in adduct.atoms:
        atomic_number = periodic_table.GetAtomicNumber(element)
        if atomic_number in NON_METALS:
            volume_change += count * (HYDROGEN_VOLUME if atomic_number == 1 else ATOM_VOLUMES[atomic_number])
        else:
            metal_mass += count * periodic_table.GetAtomicWeight(atomic_number)
    return adduct.multimer, abs(adduct.charge), volume_change, metal_mass
