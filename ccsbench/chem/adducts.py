"""Parsing of adduct notation into a multimer count, net atoms and a charge."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from ccsbench.chem.formulas import compute_formula_mass, format_formula, parse_formula
from ccsbench.errors import CCSBenchError, InputError

MAIN_ADDUCTS = ("[M+H]+", "[M-H]-", "[M+Na]+")
COMMON_ADDUCTS = (
    "[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+", "[M+H-H2O]+",
    "[M-H]-", "[M+HCOO]-", "[M+CH3COO]-", "[M+Cl]-", "[M+Na-2H]-",
)  # fmt: skip
ELECTRON_MASS = 0.00054858
MAX_ADDUCT_LENGTH = 100

# Canonical names of the well-known ions. Any other name is generated from the net atoms.
_CONVENTIONAL_NAMES = (
    "[M+NH4]+", "[M+H-H2O]+", "[M+H-2H2O]+", "[M+H-3H2O]+", "[M+H-NH3]+", "[M+Na-H2O]+", "[M+HCOO]-",
    "[M+CH3COO]-", "[M+CF3COO]-", "[M-H-H2O]-", "[M+H2O-H]-", "[M+ACN+H]+", "[M+H-CO2]+", "[M-H-CO2]-",
)  # fmt: skip
_ABBREVIATIONS = {
    "FA": "CH2O2", "HFA": "CH2O2", "Hac": "C2H4O2", "HAc": "C2H4O2", "AcOH": "C2H4O2", "HOAc": "C2H4O2",
    "OAc": "C2H3O2", "AcO": "C2H3O2", "TFA": "C2HF3O2", "ACN": "C2H3N", "MeCN": "C2H3N", "MeOH": "CH4O",
    "IsoProp": "C3H8O", "DMSO": "C2H6OS", "Acetate": "C2H3O2", "Formate": "CHO2",
}  # fmt: skip
_ACID_OR_ANION_TERMS = {"FA", "TFA"}
_KNOWN_CHARGES = {
    **dict.fromkeys(["H", "Li", "Na", "K", "Rb", "Cs", "H4N"], 1),
    **dict.fromkeys(["F", "Cl", "Br", "I", "HO", "CHO2", "C2H3O2", "C2F3O2"], -1),
    **dict.fromkeys(["H2O", "H4O2", "H3N", "CO2", "CH2O2", "C2H4O2", "C2HF3O2"], 0),
    **dict.fromkeys(["C2H3N", "CH4O", "C3H8O", "C2H6OS"], 0),
}
_AMBIGUOUS_TERM_MESSAGES = {
    "H20": "it has a zero for the letter O; write H2O",
    "OAcO": "OAcO is not acetate; write [M+CH3COO]- for acetate or [M+C2H3O3]- for +75.01",
    "Ac": "Ac can be acetate, acetyl or actinium; write [M+CH3COO]- for acetate",
    "NA": "NA is unknown; write Na for sodium",
}
_LOWER_CASE_TERMS = {
    term.lower(): term
    for term in ("H", "Li", "Na", "K", "NH4", "NH3", "Cl", "Br", "H2O", "HCOO", "CH3COO", *_ABBREVIATIONS)
}
_PUNCTUATION_TRANSLATION = str.maketrans(dict.fromkeys("−–—‐‑", "-") | dict.fromkeys("*•·.", ""))
_SIGN = r"[0-9]{0,2}[+-]|[+-][0-9]{1,2}|\++|-+"
_BRACKETED = re.compile(rf"[\[(]?(?P<body>[^\[\]()]+)[\])](?P<sign>{_SIGN})?(?:\[(?P<loss>[+-]\w+)\])?")
_BODY = re.compile(r"(?P<n>[1-9]?)M(?P<terms>(?:[+-][A-Za-z0-9]+)*)(?P<sign>\+*|-*)")
_MISSING_M = re.compile(r"^(?=[+-][0-9]?[A-Z][\w+-]*$)")  # as in +HCOO
_SIGN_IN_WORDS = re.compile(r"(?i)^m(?=plus|minus)|plus|minus")  # as in mPlusHCCS
_TERM = re.compile(r"([+-])([0-9]{0,2})([A-Za-z0-9]*)")
_HEADER_AFFIXES = re.compile(
    r"(?i)pred[a-z]*|(dt|tw|tims)?ccs[ _]?(n2)?|[(\[]?([åa]\^?[²2]|Ų)[)\]]?\s*$|[_:]"
)


class AdductError(InputError):
    """An adduct does not identify exactly one ion.

    Editions store these messages in their provenance table, so rewording one changes their digests.
    """


@dataclass(frozen=True)
class Adduct:
    """An adduct in canonical form: different notations of one ion compare equal."""

    multimer: int
    atoms: tuple[tuple[str, int], ...]
    charge: int

    @cached_property
    def shift(self) -> float:
        """The mass that the adduct adds to its molecules, in Da, corrected for electrons."""
        return compute_formula_mass(dict(self.atoms)) - self.charge * ELECTRON_MASS

    @property
    def can_label_permanent_ion(self) -> bool:
        """Whether software uses this adduct for a permanent ion of its charge, as it uses [M+H]+ for [M]+."""
        return self.multimer == 1 and self.atoms in ((), (("H", self.charge),))

    def compute_mz(self, mass: float) -> float:
        """Return the ion's m/z for a molecule of monoisotopic `mass`."""
        return (self.multimer * mass + self.shift) / abs(self.charge)

    @cached_property
    def name(self) -> str:
        """The canonical notation, such as `[M+H]+`."""
        terms = _build_conventional_terms().get(self.atoms) or _format_terms(self.atoms)
        multimer = self.multimer if self.multimer > 1 else ""
        charge_magnitude = abs(self.charge) if abs(self.charge) > 1 else ""
        return f"[{multimer}M{terms}]{charge_magnitude}{'+' if self.charge > 0 else '-'}"


@lru_cache(maxsize=4096)
def parse_adduct(text: str, charge: int | None = None) -> Adduct:
    """Parse any common notation of an adduct.

    Args:
        text: The notation, such as `[M+H]+` or `M+Na`.
        charge: A signed charge that the source states separately from `text`.

    Raises:
        AdductError: `text` is malformed or ambiguous, or contradicts `charge`.
    """
    try:
        return _parse_adduct_text(text, charge)
    except CCSBenchError as error:
        raise AdductError(f"adduct {text[:MAX_ADDUCT_LENGTH]!r}: {error}") from None


def normalize_adduct_name(text: str) -> str:
    """Return the canonical name of an adduct, or an empty string if `text` is not an adduct."""
    try:
        return parse_adduct(text).name
    except AdductError:
        return ""


def parse_adduct_headers(headers: Iterable[str]) -> dict[str, str]:
    """Map each wide-table header, such as `[M+H]+`, `CCS [M+H]+` or `mPlusHCCS`, to its adduct name."""
    signs = {"m": "M", "plus": "+", "minus": "-"}
    symbolic_headers = {
        header: _SIGN_IN_WORDS.sub(lambda word: signs[word[0].lower()], header) for header in headers
    }
    names = {
        header: normalize_adduct_name(_HEADER_AFFIXES.sub("", text))
        for header, text in symbolic_headers.items()
    }
    adducts = {header: name for header, name in names.items() if name}
    # In a table that has `CCS [M+H]+`, a bare `[M+H]+` column holds the m/z.
    return {header: name for header, name in adducts.items() if "ccs" in header.lower()} or adducts


def _parse_adduct_text(text: str, stated_charge: int | None) -> Adduct:
    multimer, terms, written_charge = _tokenize_adduct(text)
    atoms: Counter[str] = Counter()
    summed_charge: int | None = 0
    for count, term in terms:
        term_atoms, term_charge = _parse_term(term)
        atoms.update({element: count * atom_count for element, atom_count in term_atoms.items()})
        summed_charge = (
            None if summed_charge is None or term_charge is None else summed_charge + count * term_charge
        )

    implied_charge = written_charge or summed_charge
    if implied_charge and stated_charge and implied_charge != stated_charge:
        raise AdductError(f"it contradicts the stated charge {stated_charge:+d}")
    charge = implied_charge or stated_charge
    if not charge:
        raise AdductError("its charge is undetermined; write it in full, as in [M+H]+, [M+HCOO]- or [M]+")
    if charge == -1 and summed_charge == 0 and any(term in _ACID_OR_ANION_TERMS for _, term in terms):
        atoms["H"] -= 1
    return Adduct(multimer, tuple(sorted(item for item in atoms.items() if item[1])), charge)


def _tokenize_adduct(text: str) -> tuple[int, list[tuple[int, str]], int | None]:
    """Return the multimer count, the `(signed count, term)` pairs and the explicit charge, if any."""
    if len(text) > MAX_ADDUCT_LENGTH:
        raise AdductError(f"it is longer than {MAX_ADDUCT_LENGTH} characters")
    text = "".join(unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_TRANSLATION).split())
    text = _MISSING_M.sub("M", text.removeprefix("ION="))
    if "/" in text:
        raise AdductError("it names two ions; give each its own row")
    if text.islower():
        text = re.sub(r"[a-z][a-z0-9]*", lambda word: _LOWER_CASE_TERMS.get(word[0], word[0].upper()), text)
    bracketed = _BRACKETED.fullmatch(text)
    body = _BODY.fullmatch(bracketed["body"] if bracketed else text)
    if not body:
        raise AdductError("it is not written like [M+H]+")
    if body["sign"] and body["terms"][-1:].isdigit() and not body["terms"].endswith("NH4"):
        raise AdductError("its last digit could be a count or a charge; add brackets, as in [M+2H]2+")
    sign, loss = (bracketed["sign"], bracketed["loss"]) if bracketed else (None, None)
    terms = [
        (int(direction + (count or "1")), term)
        for direction, count, term in _TERM.findall(body["terms"] + (loss or ""))
    ]
    return int(body["n"] or 1), terms, _parse_charge_suffix(sign or body["sign"])


def _parse_charge_suffix(sign: str) -> int | None:
    digits = sign.strip("+-")
    magnitude = int(digits) if digits else len(sign)
    return (-magnitude if "-" in sign else magnitude) or None


def _parse_term(term: str) -> tuple[Counter[str], int | None]:
    """Return a term's element counts and its charge, which is None if unknown."""
    if not term:
        raise AdductError("a bare number could be a charge or an isotope peak; write [M]+ or [M+2H]2+")
    if term in _AMBIGUOUS_TERM_MESSAGES:
        raise AdductError(_AMBIGUOUS_TERM_MESSAGES[term])
    if term == "e":
        return Counter(), -1
    abbreviation = term.capitalize() if term.islower() else term
    atoms = parse_formula(_ABBREVIATIONS.get(abbreviation, term))
    return atoms, _KNOWN_CHARGES.get(format_formula(+atoms))


@cache
def _build_conventional_terms() -> dict[tuple[tuple[str, int], ...], str]:
    return {parse_adduct(text).atoms: text[2:-2] for text in _CONVENTIONAL_NAMES}


def _format_terms(atoms: tuple[tuple[str, int], ...]) -> str:
    text = ""
    for sign, counts in (("+", +Counter(dict(atoms))), ("-", -Counter(dict(atoms)))):
        if all(element in _KNOWN_CHARGES for element in counts):
            text += "".join(f"{sign}{n if n > 1 else ''}{element}" for element, n in counts.items())
        else:
            text += sign + format_formula(counts)
    return text
