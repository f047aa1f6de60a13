"""Compute the keys by which structures can overlap a fold, in chunks that discard their fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ccsbench.chem.notation import convert_to_line_notation
from ccsbench.chem.properties import (
    compute_group_key,
    compute_molecule_properties,
    compute_scaffold,
    compute_tautomer_hash,
    has_steroid_rings,
    is_chain_lipid,
    remove_stereo_and_isotopes,
)
from ccsbench.chem.similarity import Fingerprint, compute_morgan_tokens, iter_similarity_blocks
from ccsbench.chem.structures import Structure, standardize_with_mol
from ccsbench.data.splits.leakage import compute_overlap_keys
from ccsbench.data.splits.transfer_splits import HELD_OUT_CLASS
from ccsbench.errors import CCSBenchError
from ccsbench.utils.parallel import choose_worker_count, iter_parallel, map_parallel
from ccsbench.utils.progress import track_progress

OVERLAP_TYPES = ("molecule", "skeleton", "group", "tautomer", "scaffold")
_CHUNK_SIZE = 1500


class OverlapKeys(NamedTuple):
    """The overlap keys of one structure, or the `problem` that prevents parsing it."""

    structure: Structure | None = None
    problem: str = ""
    molecule: str = ""
    skeleton: str = ""
    group: str = ""
    tautomer: str = ""
    scaffold: str = ""
    formula: str = ""
    chemical_class: str = ""  # set only for the class that the `class` split holds out


@dataclass(frozen=True)
class _OverlapWorker:
    """A picklable function that compares one chunk of structures with the molecules of several folds."""

    fold_formulas: frozenset[str]
    fold_fingerprints: list[Fingerprint]
    molecule_indices_by_fold: list[np.ndarray]  # into `fold_fingerprints`
    should_classify: bool

    def __call__(self, notations: Sequence[str]) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """Return the chunk's keys, and the maximum similarities by (structure, fold) and by fold molecule."""
        keys, fingerprints = zip(*map(self._compute_keys, notations), strict=True)
        table = pd.DataFrame(keys, index=notations)
        chunk_maxima = np.full((len(table), len(self.molecule_indices_by_fold)), np.nan)
        fold_maxima = np.zeros(len(self.fold_fingerprints))
        if valid_fingerprints := [fingerprint for fingerprint in fingerprints if fingerprint is not None]:
            block_maxima = []
            for block in iter_similarity_blocks(valid_fingerprints, self.fold_fingerprints):
                block_maxima.append(
                    [block[:, indices].max(axis=1) for indices in self.molecule_indices_by_fold]
                )
                fold_maxima = np.maximum(fold_maxima, block.max(axis=0))
            chunk_maxima[table["problem"] == ""] = np.hstack(block_maxima).T
        return table, chunk_maxima.round(6), fold_maxima

    def _compute_keys(self, notation: str) -> tuple[OverlapKeys, Fingerprint | None]:
        try:
            structure, mol = standardize_with_mol(convert_to_line_notation(notation))
        except CCSBenchError as error:
            return OverlapKeys(problem=str(error)), None
        flat_mol = remove_stereo_and_isotopes(mol)
        # Only an isomer of a fold molecule can be its tautomer, or share its lipid group.
        is_isomer = structure.formula in self.fold_formulas
        is_held_out_class = self.should_classify and has_steroid_rings(structure.smiles)
        keys = OverlapKeys(
            structure,
            molecule=structure.molecule,
            skeleton=structure.skeleton,
            group=compute_group_key(
                structure.skeleton, structure.formula, is_isomer and is_chain_lipid(flat_mol)
            ),
            tautomer=compute_tautomer_hash(flat_mol) if is_isomer else "",
            scaffold=compute_scaffold(flat_mol),
            formula=structure.formula,
            chemical_class=HELD_OUT_CLASS if is_held_out_class else "",
        )
        return keys, compute_morgan_tokens(flat_mol)


def compute_structure_overlap(
    notations: Sequence[str], folds: Sequence[pd.DataFrame], should_classify: bool, workers: int | None
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """Compute the `OVERLAP_TYPES` keys of distinct structures and of the records of `folds`, in one pass.

    Returns:
        For each fold, the keys indexed by notation, and its records with their keys. In both, `similarity` is
        the maximum Tanimoto similarity to the other table.
    """
    records = pd.concat(folds)
    fold_smiles = pd.Index(records["smiles"].unique())
    fold_properties = map_parallel(
        compute_molecule_properties, list(fold_smiles), "Held-out molecules", workers, chunk_size=_CHUNK_SIZE
    )
    properties_by_smiles = dict(zip(fold_smiles, fold_properties, strict=True))
    molecule_indices = [fold_smiles.get_indexer(fold["smiles"]) for fold in folds]
    worker = _OverlapWorker(
        frozenset(records["formula"]),
        [properties.fingerprint for properties in fold_properties],
        list(map(np.unique, molecule_indices)),
        should_classify,
    )
    chunks = [notations[start : start + _CHUNK_SIZE] for start in range(0, len(notations), _CHUNK_SIZE)]
    tables, table_maxima, fold_maxima = [], [], np.zeros(len(fold_smiles))
    with track_progress("Auditing structures", len(notations)) as advance:
        for table, chunk_maxima, molecule_maxima in iter_parallel(
            worker, chunks, choose_worker_count(len(chunks), workers)
        ):
            tables.append(table)
            table_maxima.append(chunk_maxima)
            fold_maxima = np.maximum(fold_maxima, molecule_maxima)
            advance(len(table))
    table_keys = pd.concat(tables)
    return [
        (
            table_keys.assign(similarity=similarities),
            fold.assign(
                **compute_overlap_keys(fold, properties_by_smiles), similarity=fold_maxima.round(6)[indices]
            ),
        )
        for fold, indices, similarities in zip(
            folds, molecule_indices, np.vstack(table_maxima).T, strict=True
        )
    ]
