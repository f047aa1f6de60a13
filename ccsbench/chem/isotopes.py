"""Removal of isotope labels from model inputs.

A label changes an ion's mass and identity but not its size, so models must not see it.
"""

from ccsbench.chem.identifiers import ISOTOPE_LABEL_PATTERN


def remove_isotope_labels(smiles: str) -> str:
    """Return the standardized SMILES of the unlabelled isotopologue of a standardized SMILES."""
    if not ISOTOPE_LABEL_PATTERN.search(smiles):
        return smiles

    from ccsbench.chem.structures import (
        standardize_structure,  # a machine that trains from arrays has no RDKit
    )

    return standardize_structure(ISOTOPE_LABEL_PATTERN.sub("[", smiles)).smiles
