"""Resolve a row's structure and adduct to one ion, for curation, prediction, annotation and scoring."""

from collections import Counter
from enum import Enum, auto
from math import nan
from typing import NamedTuple

from ccsbench.chem.adducts import Adduct, AdductError
from ccsbench.chem.ions import (
    Mismatch,
    compute_ion_id,
    count_elements,
    find_formula_mismatch,
    matches_mz,
    validate_adduct_losses,
)
from ccsbench.chem.structures import Structure


class IonPolicy(Enum):
    """The treatment of an adduct that the structure cannot form, such as [M+H]+ of choline."""

    AS_STATED = auto()  # keep it, as the `paper` edition does
    REQUIRE_MZ = auto()  # relabel it as the bare ion only if the row's m/z confirms that
    RELABEL = auto()  # also relabel [M+H]+ or [M-H]- in a row that has no m/z


class IonRequest(NamedTuple):
    """A row's standardized structure and parsed adduct, with its optional m/z and formula."""

    structure: Structure
    adduct: Adduct
    mz: float = nan
    formula: str = ""


class Ion(NamedTuple):
    """A structure, its adduct, and the first mismatch with the request's m/z or formula."""

    structure: Structure
    adduct: Adduct
    mismatch: Mismatch | None = None

    @property
    def id(self) -> str:
        """The id of this ion's record."""
        return compute_ion_id(self.structure.inchikey, self.adduct.name)

    @property
    def mz(self) -> float:
        """The monoisotopic m/z."""
        return self.adduct.compute_mz(self.structure.mass)


def resolve_ion(request: IonRequest, policy: IonPolicy) -> Ion:
    """Return the requested ion, with its adduct relative to the standardized structure.

    Raises:
        AdductError: The structure cannot form the adduct. `AS_STATED` checks nothing, and never raises.
    """
    structure = request.structure
    if policy is IonPolicy.AS_STATED:
        return Ion(structure, _adjust_for_neutralization(structure, request.adduct))
    adduct = _adjust_for_neutralization(structure, _convert_salt_adduct(structure, request.adduct))
    if structure.charge:
        adduct = _require_bare_ion(request._replace(adduct=adduct), policy)
    else:
        validate_adduct_losses(structure.formula, adduct)
    return Ion(structure, adduct, _find_mismatch(request._replace(adduct=adduct)))


def list_equivalent_ions(request: IonRequest) -> list[Ion]:
    """Return the ion under each adduct that an edition may store it with, the resolved one first."""
    stated_ion = resolve_ion(request, IonPolicy.AS_STATED)
    try:
        ion = resolve_ion(request, IonPolicy.RELABEL)
    except AdductError:
        return [stated_ion]
    adducts = [ion.adduct, stated_ion.adduct]
    if charge := request.structure.charge:
        adducts.append(Adduct(1, (("H", charge),), charge))
    return [Ion(request.structure, adduct) for adduct in dict.fromkeys(adducts)]


def _require_bare_ion(request: IonRequest, policy: IonPolicy) -> Adduct:
    """Return the only ion of a permanently charged structure, such as [M]+, if the request can denote it."""
    structure, adduct, mz, _ = request
    bare_ion = Adduct(1, (), structure.charge)
    if mz > 0:
        can_relabel = matches_mz(structure, bare_ion, mz)
    else:
        can_relabel = policy is IonPolicy.RELABEL and adduct.can_label_permanent_ion
    if adduct == bare_ion or (adduct.charge == bare_ion.charge and can_relabel):
        return bare_ion
    raise AdductError(
        f"the structure is permanently charged, so its ion is {bare_ion.name}, not {adduct.name}"
    )


def _adjust_for_neutralization(structure: Structure, adduct: Adduct) -> Adduct:
    """Add the protons that neutralization removed: [M]+ of a protonated input becomes [M+H]+."""
    if adduct.atoms or not structure.protons_removed:
        return adduct
    if adduct.charge != structure.protons_removed + structure.charge:
        return adduct
    return Adduct(adduct.multimer, (("H", structure.protons_removed),), adduct.charge)


def _convert_salt_adduct(structure: Structure, adduct: Adduct) -> Adduct:
    """Convert an adduct that is relative to the input salt, such as [M-Cl]+, to one of the parent."""
    if structure.written_formula == structure.formula or adduct.multimer > 1:
        return adduct
    parent, salt = count_elements(structure.formula), count_elements(structure.written_formula)
    if not any(count < 0 and element in salt.keys() - parent.keys() for element, count in adduct.atoms):
        return adduct
    atoms = Counter(dict(adduct.atoms))
    atoms.update(salt)
    atoms.subtract(parent)
    return Adduct(1, tuple(sorted(item for item in atoms.items() if item[1])), adduct.charge)


def _find_mismatch(request: IonRequest) -> Mismatch | None:
    structure, adduct, mz, formula = request
    if mz > 0 and not matches_mz(structure, adduct, mz):
        expected_mz = adduct.compute_mz(structure.mass)
        return Mismatch(
            "mz_mismatch", f"the row's m/z, {mz:.4f}, does not fit this ion, which has {expected_mz:.4f}"
        )
    return find_formula_mismatch(structure, formula)
