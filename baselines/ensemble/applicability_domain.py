"""The applicability domain: the adducts, elements and sizes outside which a prediction is extrapolated."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from rdkit import Chem

from .descriptors import LOG_VOLUME
from .features import IonFeatures

MIN_MOLECULES_WITH_ELEMENT = 5
VOLUME_MARGIN = 0.2  # in log volume


@dataclass(frozen=True)
class ApplicabilityDomain:
    """What a model was trained on. The field names are keys in `domain.json`."""

    adducts: list[str]
    elements: list[str]
    log_volumes: list[list[float]]  # the minimum and maximum for each adduct

    def get_statuses(self, ions: IonFeatures) -> np.ndarray:
        """Return "ok" for each ion inside the domain, and otherwise the reason that it is outside."""
        statuses = np.full(len(ions), "ok", object)
        volume = ions.descriptors[ions.molecule_index, LOG_VOLUME]
        min_volume, max_volume = np.array(self.log_volumes)[ions.adduct_index].T
        for is_outside, relation in ((volume < min_volume, "smaller"), (volume > max_volume, "larger")):
            statuses[is_outside] = (
                f"the molecule is {relation} than any that the model learned with this adduct"
            )
        known_elements = set(map(Chem.GetPeriodicTable().GetAtomicNumber, self.elements))
        by_molecule = [
            " or ".join(_get_symbols(molecule.elements - known_elements)) for molecule in ions.molecules
        ]
        unknown = np.array(by_molecule, object)[ions.molecule_index]
        return np.where(unknown == "", statuses, "the model learned too few molecules with " + unknown)


def fit_applicability_domain(ions: IonFeatures, adducts: list[str]) -> ApplicabilityDomain:
    counts = Counter(element for molecule in ions.molecules for element in molecule.elements)
    volume = ions.descriptors[ions.molecule_index, LOG_VOLUME]
    by_adduct = [volume[ions.adduct_index == index] for index in range(len(adducts))]
    return ApplicabilityDomain(
        adducts,
        _get_symbols(element for element, count in counts.items() if count >= MIN_MOLECULES_WITH_ELEMENT),
        [
            [float(volumes.min() - VOLUME_MARGIN), float(volumes.max() + VOLUME_MARGIN)]
            for volumes in by_adduct
        ],
    )


def _get_symbols(atomic_numbers: Iterable[int]) -> list[str]:
    return sorted(Chem.GetPeriodicTable().GetElementSymbol(number) for number in atomic_numbers)
