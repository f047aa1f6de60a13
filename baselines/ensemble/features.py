"""Ions as arrays. Each distinct molecule is featurised once, whatever its adducts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator

from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.utils.parallel import map_batches_parallel

from .descriptors import compute_descriptors
from .graphs import build_stacked_graphs

_MORGAN_GENERATOR = rdFingerprintGenerator.GetMorganGenerator(radius=2)
_ATOM_PAIR_BATCH_SIZE = 40_000  # keeps a batch's arrays in the CPU cache


class MoleculeFeatures(NamedTuple):
    descriptors: np.ndarray
    fragments: np.ndarray  # ids of Morgan environments of radius 0 to 2, unfolded
    counts: np.ndarray  # of each fragment
    elements: frozenset[int]

    def to_tokens(self) -> np.ndarray:
        return expand_count_tokens(self.fragments, self.counts)


@dataclass(frozen=True)
class IonFeatures:
    molecules: list[MoleculeFeatures]
    molecule_index: np.ndarray  # for each ion, into `molecules`
    adduct_index: np.ndarray  # for each ion, into the model's adducts

    def __len__(self) -> int:
        return len(self.molecule_index)

    @cached_property
    def descriptors(self) -> np.ndarray:
        """A row for each molecule."""
        return np.array([molecule.descriptors for molecule in self.molecules])

    def select(self, indices: np.ndarray | slice) -> "IonFeatures":
        """Return the ions at `indices`, with only their molecules."""
        retained, molecule_index = np.unique(self.molecule_index[indices], return_inverse=True)
        return IonFeatures(
            [self.molecules[index] for index in retained], molecule_index, self.adduct_index[indices]
        )


def expand_count_tokens(fragments: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a fingerprint for `ccsbench.chem.similarity`, with a token for each copy of a fragment."""
    copy_index = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    return (fragments.repeat(counts) << 16 | copy_index).astype(np.uint64)


def featurise_ions(ions: pd.DataFrame, adducts: list[str], workers: int | None = None) -> IonFeatures:
    """Return the features of `ions`. An adduct that is not in `adducts` gets the index -1."""
    molecule_index, _ = pd.factorize(ions["smiles"])
    distinct = ions.drop_duplicates("smiles")
    structures = distinct["mol"].fillna(distinct["smiles"]) if "mol" in ions else distinct["smiles"]
    molecules = map_batches_parallel(featurise_molecules, structures.tolist(), "Features", workers, 1500)
    return IonFeatures(molecules, molecule_index, pd.Index(adducts).get_indexer(ions["adduct"]))


def featurise_molecules(structures: Sequence[str | Chem.Mol]) -> list[MoleculeFeatures]:
    """Return the features of each standardised SMILES or parsed molecule, in order."""
    mols = [
        Chem.MolFromSmiles(remove_isotope_labels(structure)) if isinstance(structure, str) else structure
        for structure in structures
    ]
    features_by_index: dict[int, MoleculeFeatures] = {}
    for indices in _iter_equal_size_batches(mols):
        batch = [mols[index] for index in indices]
        graphs = build_stacked_graphs(batch)
        fingerprints = [
            _MORGAN_GENERATOR.GetSparseCountFingerprint(mol).GetNonzeroElements() for mol in batch
        ]
        for index, descriptors, fingerprint, elements in zip(
            indices,
            compute_descriptors(batch, graphs),
            fingerprints,
            graphs.atoms.element.tolist(),
            strict=True,
        ):
            fragments, counts = (
                np.fromiter(fingerprint, np.int64),
                np.fromiter(fingerprint.values(), np.int64),
            )
            features_by_index[index] = MoleculeFeatures(descriptors, fragments, counts, frozenset(elements))
    return [features_by_index[index] for index in range(len(mols))]


def _iter_equal_size_batches(mols: list[Chem.Mol]) -> Iterator[list[int]]:
    """Yield the indices of batches of molecules with equal atom counts."""
    atom_counts = np.array([mol.GetNumAtoms() for mol in mols])
    for atom_count in np.unique(atom_counts):
        indices = np.flatnonzero(atom_counts == atom_count)
        batch_count = min(len(indices), 1 + len(indices) * atom_count**2 // _ATOM_PAIR_BATCH_SIZE)
        yield from (batch.tolist() for batch in np.array_split(indices, batch_count))
