"""Parsing and cross-validation of a row's adduct, charge and polarity."""

import re
from functools import lru_cache
from typing import NamedTuple

from ccsbench.chem.adducts import Adduct, AdductError, normalize_adduct_name, parse_adduct
from ccsbench.errors import InvalidArgumentError

POLARITY_NAMES = {1: "positive", -1: "negative"}
_SIGNS = {
    **dict.fromkeys(["positive", "pos", "p", "+", "+ve", "+1", "1", "1+", "plus"], 1),
    **dict.fromkeys(["negative", "neg", "n", "-", "-ve", "-1", "1-", "minus"], -1),
}
_POLARITY_AFFIXES = re.compile(
    r"[hnd]?esi|electrospray|es|ap[cp]i|maldi|[ec]i|ioni[sz]ation|ions?|mode|scan|polarity|[\s()\[\]_.:/]"
    r"|(?<=[a-z])-(?=[a-z])"
)
_MINUS_SIGNS = str.maketrans("−–", "--")
_CHARGE = re.compile(r"([+-]?)([0-9]{0,2})(?:[.,]0*)?([+-]?)")


class ChargeConflictError(AdductError):
    """A row's adduct, charge and polarity contradict each other."""


class StatedCharge(NamedTuple):
    """A row's charge magnitude and sign, each 0 if unspecified. Many tables give an unsigned charge."""

    size: int
    sign: int

    def accepts_charge(self, charge: int) -> bool:
        """Check whether the signed `charge` agrees with the magnitude and sign that are specified."""
        return self.size in (0, abs(charge)) and self.sign * charge >= 0


def _remove_polarity_affixes(text: str) -> str:
    return _POLARITY_AFFIXES.sub("", text.lower().translate(_MINUS_SIGNS).removesuffix(".0"))


def is_valid_polarity(text: str) -> bool:
    """Check whether `text` is a polarity, or states none, as an empty cell or `ESI` does."""
    return _remove_polarity_affixes(text) in ("", *_SIGNS)


def is_valid_charge(text: str) -> bool:
    """Check whether `text` is a single charge, or is empty."""
    return bool(_match_charge(text))


def _match_charge(text: str) -> re.Match[str] | None:
    return _CHARGE.fullmatch(text.translate(_MINUS_SIGNS).replace(" ", ""))


def parse_polarity_sign(text: str) -> int:
    """Return 1 or -1, or 0 if `text` is not a polarity."""
    return _SIGNS.get(_remove_polarity_affixes(text), 0)


def parse_polarity_option(polarity: str | None) -> int:
    """Return the sign of a `polarity` argument: 1 or -1, or 0 for None."""
    if polarity is not None and not parse_polarity_sign(polarity):
        raise InvalidArgumentError.from_value("polarity", polarity, "positive or negative")
    return parse_polarity_sign(polarity or "")


@lru_cache(maxsize=4096)
def parse_stated_charge(charge: str, polarity: str) -> StatedCharge:
    """Combine a row's charge and polarity cells, or raise `ChargeConflictError` if their signs differ."""
    match = _match_charge(charge)
    magnitude = int(match[2] or 0) if match else 0
    sign = parse_polarity_sign(match[1] or match[3]) if match and magnitude else 0
    if sign * parse_polarity_sign(polarity) < 0:
        raise _create_conflict_error(charge=charge, polarity=polarity)
    return StatedCharge(magnitude, sign or parse_polarity_sign(polarity))


@lru_cache(maxsize=4096)
def parse_row_adduct(adduct_text: str, charge: str = "", polarity: str = "") -> Adduct:
    """Parse a row's adduct. `charge` and `polarity` supply a missing charge, and must agree with any other.

    Raises:
        ChargeConflictError: The three values contradict each other.
        AdductError: `adduct_text` is empty or not valid.
    """
    try:
        stated_charge = parse_stated_charge(charge, polarity)
    except ChargeConflictError:
        raise _create_conflict_error(adduct=adduct_text, charge=charge, polarity=polarity) from None
    if not adduct_text:
        raise AdductError("no adduct")
    if normalize_adduct_name(adduct_text):
        adduct = parse_adduct(adduct_text)
    else:
        is_bare_cation = stated_charge.size and adduct_text.strip("[]()") == "M"
        adduct = parse_adduct(
            adduct_text, (stated_charge.sign or bool(is_bare_cation)) * (stated_charge.size or 1) or None
        )
    if not stated_charge.accepts_charge(adduct.charge):
        raise _create_conflict_error(adduct=adduct_text, charge=charge, polarity=polarity)
    return adduct


def _create_conflict_error(**cells: str) -> ChargeConflictError:
    *leading, last = (f"{name} {text[:40]}" for name, text in cells.items() if text)
    return ChargeConflictError(f"the row's {', '.join(leading)} and {last} contradict each other")
