"""Curation steps 3 and 4: check that a row's structure is consistent with the measured ion."""

import math
from collections import defaultdict

from ccsbench.chem.adducts import Adduct, AdductError
from ccsbench.chem.ion_resolution import IonPolicy, IonRequest, resolve_ion
from ccsbench.chem.structures import Structure
from ccsbench.data.curation.curation_row import CurationRow, filter_unrejected
from ccsbench.data.curation.deduplication import DUPLICATE_TOLERANCE

# METLIN's boundary between monomers and dimers: CCS against m/z.
DIMER_SLOPE, DIMER_INTERCEPT = 0.2692, 121.5385
# CCS against Labute surface area, by least squares on `core`. Fixed, so that table size has no effect.
TREND_INTERCEPT, TREND_FACTOR, TREND_EXPONENT = 76.2, 2.10, 0.792
EXPANSION_PER_EXTRA_CHARGE = 0.1  # repulsion unfolds multiply charged peptides
MAX_TREND_DEVIATION = 0.35
_WRONG_STRUCTURE_REASONS = ("charge_mismatch", "mz_mismatch", "formula_mismatch")


def check_consistency(row: CurationRow) -> None:
    """Reject the row if its structure contradicts its adduct, m/z or formula, or if it is a dimer.

    The adduct is relabelled where the structure carries the charge.
    """
    resolved = _resolve_row_adduct(row.structure, row)
    if not isinstance(resolved, Adduct):
        return row.reject(*resolved)
    if resolved != row.adduct:
        row.add_note(f"relabelled {resolved.name}, since the structure carries the charge")
        row.adduct = resolved
    if row.raw.may_be_dimer and resolved.multimer == 1:
        dimer_threshold = DIMER_SLOPE * resolved.compute_mz(row.structure.mass) + DIMER_INTERCEPT
        if row.raw.ccs > dimer_threshold:
            row.reject("dimer")
    return None


def matches_row(structure: Structure, row: CurationRow) -> bool:
    """Return whether `structure` is consistent with the row's adduct, m/z and formula."""
    return isinstance(_resolve_row_adduct(structure, row), Adduct)


def _resolve_row_adduct(structure: Structure, row: CurationRow) -> Adduct | tuple[str, str]:
    """Return the adduct that `structure` forms, or the reason and detail of the mismatch."""
    try:
        ion = resolve_ion(
            IonRequest(structure, row.adduct, row.raw.mz, row.raw.formula), IonPolicy.REQUIRE_MZ
        )
    except AdductError as error:
        return "charge_mismatch", str(error)
    return ion.mismatch or ion.adduct


def reject_inherited_errors(rows: list[CurationRow]) -> None:
    """Reject each derived row that copies a row with a wrong structure.

    Its value may be an average, so it is also rejected if every verifiable row of its ion was.
    """
    rejected_values: dict[tuple[str, str], list[float]] = defaultdict(list)
    for row in rows:
        if row.reason in _WRONG_STRUCTURE_REASONS:
            rejected_values[_get_ion_key(row)].append(row.raw.ccs)
    accepted = filter_unrejected(rows)
    confirmed_ions = {
        _get_ion_key(row) for row in accepted if not row.raw.derived or not math.isnan(row.raw.mz)
    }
    for row in accepted:
        if row.raw.derived and (values := rejected_values.get(_get_ion_key(row))):
            is_copy = any(abs(value - row.raw.ccs) < DUPLICATE_TOLERANCE for value in values)
            if is_copy or _get_ion_key(row) not in confirmed_ions:
                row.reject("copies_rejected_row")


def _get_ion_key(row: CurationRow) -> tuple[str, str]:
    """Return the skeleton and adduct name. The skeleton is used since a copy may lack stereochemistry."""
    ion = resolve_ion(IonRequest(row.structure, row.adduct), IonPolicy.AS_STATED)
    return row.structure.skeleton, ion.adduct.name


def check_plausibility(row: CurationRow, surface_area: float) -> None:
    """Reject the row if its CCS is far from the trend for its surface area.

    Mass is not used: iodinated and perfluorinated compounds are dense, and their low values are correct.
    """
    expected_ccs = TREND_INTERCEPT + TREND_FACTOR * (surface_area * row.adduct.multimer) ** TREND_EXPONENT
    expected_ccs *= 1 + EXPANSION_PER_EXTRA_CHARGE * (abs(row.adduct.charge) - 1)
    if abs(row.raw.ccs / expected_ccs - 1) > MAX_TREND_DEVIATION:
        row.reject("implausible_ccs", f"an ion of this size has about {expected_ccs:.0f} Å²")
