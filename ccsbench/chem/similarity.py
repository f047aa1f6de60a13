"""Tanimoto similarity on Morgan count fingerprints. Bit vectors cannot separate C16 from C24 lipids."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from scipy import sparse

from ccsbench.chem.isotopes import remove_isotope_labels
from ccsbench.utils.parallel import map_parallel

_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2)
_DENSE_TOKEN_COUNT = 192
_PAIRS_PER_BLOCK = 2_000_000

Fingerprint = np.ndarray


def compute_morgan_tokens(mol: Chem.Mol) -> Fingerprint:
    """Return the unfolded Morgan count fingerprint (radius 2, no chirality) as an array of tokens.

    The k-th occurrence of a feature is a separate token. The number of tokens that two molecules share is
    then the sum of their minimum counts, which a dot product computes.
    """
    counts = _MORGAN.GetSparseCountFingerprint(mol).GetNonzeroElements()
    return np.array([feature << 16 | k for feature, count in counts.items() for k in range(count)], np.uint64)


def compute_smiles_fingerprint(smiles: str) -> Fingerprint:
    """Return the Morgan tokens of a standardized SMILES, ignoring isotope labels."""
    return compute_morgan_tokens(Chem.MolFromSmiles(remove_isotope_labels(smiles)))


def compute_nearest_similarity(query: Sequence[str], reference: Sequence[str]) -> np.ndarray:
    """Return the maximum Tanimoto similarity of each standardized SMILES in `query` to `reference`."""
    unique_smiles = list(dict.fromkeys([*query, *reference]))
    fingerprints = dict(
        zip(
            unique_smiles,
            map_parallel(compute_smiles_fingerprint, unique_smiles, "Fingerprints"),
            strict=True,
        )
    )
    return compute_max_tanimoto(
        [fingerprints[smiles] for smiles in query], [fingerprints[smiles] for smiles in set(reference)]
    )


def compute_max_tanimoto(query: Sequence[Fingerprint], reference: Sequence[Fingerprint]) -> np.ndarray:
    """Return the maximum Tanimoto similarity of each fingerprint in `query`; 0 if `reference` is empty."""
    if not len(query) or not len(reference):
        return np.zeros(len(query))
    # Among references of equal size, the nearest has the largest intersection, so only it needs a division.
    sorted_reference = sorted(reference, key=len)
    sizes, starts = np.unique(_count_tokens(sorted_reference), return_index=True)
    max_intersections = np.vstack(
        [
            np.maximum.reduceat(block, starts, 1)
            for block in _iter_intersection_blocks(query, sorted_reference)
        ]
    )
    return _compute_tanimoto(max_intersections, _count_tokens(query), sizes).max(axis=1).astype(float)


def iter_similarity_blocks(
    query: Sequence[Fingerprint], reference: Sequence[Fingerprint]
) -> Iterator[np.ndarray]:
    """Yield the query-by-reference Tanimoto matrix in blocks of consecutive rows."""
    start, query_sizes, reference_sizes = 0, _count_tokens(query), _count_tokens(reference)
    for intersections in _iter_intersection_blocks(query, reference):
        yield _compute_tanimoto(
            intersections, query_sizes[start : start + len(intersections)], reference_sizes
        )
        start += len(intersections)


def _count_tokens(fingerprints: Sequence[Fingerprint]) -> np.ndarray:
    return np.array(list(map(len, fingerprints)), np.float32)


def _compute_tanimoto(
    intersections: np.ndarray, query_sizes: np.ndarray, reference_sizes: np.ndarray
) -> np.ndarray:
    """Return the Tanimoto similarities, overwriting `intersections`."""
    union = query_sizes[:, None] + reference_sizes
    union -= intersections
    return np.divide(intersections, union, out=intersections)


def _iter_intersection_blocks(
    query: Sequence[Fingerprint], reference: Sequence[Fingerprint]
) -> Iterator[np.ndarray]:
    """Yield the number of tokens that each query shares with each reference, in blocks of rows."""
    sizes = np.array([len(tokens) for tokens in (*query, *reference)])
    columns, _ = pd.factorize(np.concatenate([*query, *reference]))
    matrix = sparse.csr_array((np.ones(len(columns), np.float32), columns, np.r_[0, sizes.cumsum()]))
    query_matrix, reference_matrix = matrix[: len(query)], matrix[len(query) :]
    # Common tokens multiply fastest as dense matrices, and rare tokens as sparse ones.
    pair_counts = query_matrix.sum(axis=0) * reference_matrix.sum(axis=0)
    order = np.argsort(-pair_counts)[: np.count_nonzero(pair_counts)]
    common, rare = order[:_DENSE_TOKEN_COUNT], order[_DENSE_TOKEN_COUNT:]
    query_common, reference_common = query_matrix[:, common], reference_matrix[:, common].toarray().T
    query_rare, reference_rare = query_matrix[:, rare], reference_matrix[:, rare].T.tocsr()
    block_size = max(1, _PAIRS_PER_BLOCK // len(reference))
    for start in range(0, len(query), block_size):
        rows = slice(start, start + block_size)
        intersections = query_common[rows].toarray() @ reference_common
        rare_product = (query_rare[rows] @ reference_rare).tocoo()
        intersections[rare_product.row, rare_product.col] += rare_product.data
        yield intersections
