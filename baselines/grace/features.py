"""Featurisation of SMILES into the arrays that `batching.ConformerDataset` reads. It requires RDKit."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from rdkit import Chem

from ccsbench.chem.charges import compute_gasteiger_charges
from ccsbench.chem.conformer_cache import get_or_generate_conformers
from ccsbench.chem.conformers import Conformers, ConformerSettings
from ccsbench.utils.parallel import map_parallel

from ..ridge import compute_ridge_descriptors
from .batching import SYMBOLS, UNK

_ELEMENTS = ["*", *map(Chem.GetPeriodicTable().GetElementSymbol, range(1, 119))]
_TOKEN_BY_ATOMIC_NUMBER = np.array(
    [SYMBOLS.index(symbol) if symbol in SYMBOLS else UNK for symbol in _ELEMENTS], np.uint8
)


def featurise_ions(ions: pd.DataFrame, settings: ConformerSettings) -> dict[str, np.ndarray]:
    """Return the feature arrays of each distinct molecule; `molecule` maps an ion to its molecule index."""
    molecule_indices, smiles = pd.factorize(ions["smiles"])
    conformers = get_or_generate_conformers(smiles, settings)
    features = map_parallel(_compute_descriptors_and_charges, list(smiles), "Descriptors")
    charges = [
        atom_charges[: len(ensemble.elements)]
        for (_, atom_charges), ensemble in zip(features, conformers.values(), strict=True)
    ]
    statuses = [
        "ok" if ensemble else f"no conformer ({ensemble.route}): ridge prediction"
        for ensemble in conformers.values()
    ]
    return {
        **build_conformer_arrays(conformers),
        "charges": np.concatenate(charges),
        "descriptors": np.array([values for values, _ in features]),
        "molecule": molecule_indices,
        "status": np.array(statuses)[molecule_indices],
    }


def build_conformer_arrays(conformers: Mapping[str, Conformers]) -> dict[str, np.ndarray]:
    """Return the concatenated tokens, centred coordinates and energies, with per-molecule counts."""
    ensembles = list(conformers.values())
    centred = [
        ensemble.coordinates - ensemble.coordinates.mean(axis=1, keepdims=True)
        for ensemble in ensembles
        if ensemble
    ]
    return {
        "atoms": np.array([len(ensemble.elements) for ensemble in ensembles]),
        "conformers": np.array([len(ensemble) for ensemble in ensembles]),
        "tokens": _TOKEN_BY_ATOMIC_NUMBER[np.concatenate([ensemble.elements for ensemble in ensembles])],
        "coordinates": np.concatenate(
            [np.empty((0, 3), np.float32), *(ensemble.reshape(-1, 3) for ensemble in centred)]
        ),
        "energies": np.concatenate([ensemble.energies for ensemble in ensembles]),
    }


def _compute_descriptors_and_charges(smiles: str) -> tuple[list[float], np.ndarray]:
    """Return the ridge descriptors, and the Gasteiger charges with explicit hydrogens."""
    charges = compute_gasteiger_charges(Chem.AddHs(Chem.MolFromSmiles(smiles)))
    return compute_ridge_descriptors(smiles)[1:], charges.astype(np.float32)
