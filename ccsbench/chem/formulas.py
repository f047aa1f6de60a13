"""Parsing, formatting and masses of molecular formulas, represented as element counts."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache

from ccsbench.errors import InputError

CHARGE_SUFFIX_PATTERN = "([+-])([0-9]*)$"  # RDKit's suffix: the sign, then any magnitude above 1
_TERM = re.compile(r"([A-Z][a-z]?)([0-9]{0,5})")
_ISOTOPE_LABEL = re.compile(r"\[[0-9]+([A-Z][a-z]?)([0-9]*)\]")
_LABELLED_TERM = re.compile(r"(?:\[[0-9]+[A-Z][a-z]?|[DT](?![a-z])|['\"])\]?([0-9]*)")
_FORMULA_TRANSLATION = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789", "'\"")  # Skyline marks isotopes with quotes
_CHARGE = re.compile(r"[+-]+[0-9]?$")
_HYDROGEN_ISOTOPES = {"D": "H", "T": "H"}


@cache
def _load_monoisotopic_masses() -> dict[str, float]:
    from rdkit import Chem

    periodic_table = Chem.GetPeriodicTable()
    return {
        periodic_table.GetElementSymbol(atomic_number): periodic_table.GetMostCommonIsotopeMass(atomic_number)
        for atomic_number in range(1, 99)
    }


def parse_formula(text: str) -> Counter[str]:
    """Return a formula's element counts. Isotopes count as their element, and a charge is ignored."""
    normalized = _CHARGE.sub(
        "", _ISOTOPE_LABEL.sub(r"\1\2", "".join(text.split()).translate(_FORMULA_TRANSLATION))
    )
    if not normalized or _TERM.sub("", normalized):
        raise InputError(f"{text!r} is not a molecular formula")
    counts: Counter[str] = Counter()
    for symbol, count in _TERM.findall(normalized):
        element = _HYDROGEN_ISOTOPES.get(symbol, symbol)
        if element not in _load_monoisotopic_masses():
            raise InputError(f"{text!r} has the unknown element {symbol!r}")
        counts[element] += int(count or 1)
    return counts


def count_isotope_labels(formula: str) -> int:
    """Return the number of atoms that a formula marks as isotopes."""
    return sum(int(count or 1) for count in _LABELLED_TERM.findall(formula))


def format_formula(counts: Mapping[str, int]) -> str:
    """Return the formula with carbon first, then hydrogen, then the other elements alphabetically."""
    order = sorted(counts, key=lambda element: (element != "C", element != "H", element))
    return "".join(f"{element}{counts[element] if counts[element] > 1 else ''}" for element in order)


def compute_formula_mass(counts: Mapping[str, int]) -> float:
    """Return the monoisotopic mass, in Da. Counts may be negative."""
    return sum(_load_monoisotopic_masses()[element] * count for element, count in counts.items())
