"""Ion identity and consistency checks. An ion is a standardized structure with an adduct."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

from ccsbench.chem.adducts import COMMON_ADDUCTS, Adduct, AdductError, parse_adduct
from ccsbench.chem.formulas import count_isotope_labels, parse_formula
from ccsbench.chem.identifiers import MOLECULE_SLICE
from ccsbench.chem.structures import Structure
from ccsbench.errors import CCSBenchError

MZ_TOLERANCE = 0.6  # sources round m/z, and a few use average masses
_INFERENCE_TOLERANCE = 0.02  # in m/z; stricter, since no stated adduct supports the match


class Mismatch(NamedTuple):
    """A disagreement between a row's value and its structure. Editions store both fields."""

    reason: str
    detail: str


def compute_ion_id(inchikey: str, adduct: str) -> str:
    """Return the record id, a hash of the InChIKey and the canonical `Adduct.name`.

    The `ccs` prefix stops spreadsheets from parsing the id as a number.
    """
    return "ccs" + hashlib.sha256(f"{inchikey[MOLECULE_SLICE]} {adduct}".encode()).hexdigest()[:14]


def matches_mz(structure: Structure, adduct: Adduct, mz: float) -> bool:
    """Check whether the ion's m/z is within `MZ_TOLERANCE` of `mz`."""
    return abs(adduct.compute_mz(structure.mass) - mz) <= MZ_TOLERANCE


def infer_adduct(mass: float, mz: float, polarity_sign: int = 0) -> Adduct | None:
    """Return the common adduct of `polarity_sign` that gives `mz` for a molecule of `mass`, or None."""
    for adduct in map(parse_adduct, COMMON_ADDUCTS):
        if adduct.charge * polarity_sign >= 0 and abs(adduct.compute_mz(mass) - mz) <= _INFERENCE_TOLERANCE:
            return adduct
    return None


def validate_adduct_losses(formula: str, adduct: Adduct) -> None:
    """Raise `AdductError` if the adduct loses more atoms of an element than the molecule has."""
    for element, count in adduct.atoms:
        if count < 0 and adduct.multimer * count_elements(formula).get(element, 0) < -count:
            raise AdductError(f"{formula} has too little {element} to form {adduct.name}")


def find_formula_mismatch(structure: Structure, formula: str) -> Mismatch | None:
    """Return the mismatch between `formula` and the structure, or None.

    The formula may be that of the input salt, and may leave isotopes unmarked.
    """
    if not (stated_counts := count_elements(formula)):
        return None
    message_prefix = f"the row's formula, {formula[:60]}, and its structure disagree: the structure"
    if stated_counts not in (count_elements(structure.formula), count_elements(structure.written_formula)):
        return Mismatch("formula_mismatch", f"{message_prefix} is {structure.formula}")
    if count_isotope_labels(formula) not in (0, structure.isotope_label_count):
        return Mismatch(
            "formula_mismatch", f"{message_prefix} has {structure.isotope_label_count} isotope labels"
        )
    return None


@lru_cache(maxsize=100_000)
def count_elements(formula: str) -> dict[str, int]:
    """Return the element counts, or an empty dictionary if `formula` is not valid."""
    try:
        return dict(parse_formula(formula))
    except CCSBenchError:
        return {}
